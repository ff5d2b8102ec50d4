//! Finds the constant of C that a name in Rust stands for.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::{
    Error,
    c::Constant,
    names::{self, fold},
    types::Location,
};

#[derive(Default)]
pub struct Index<'a> {
    /// By the folded end of their names, and then by the folded start.
    endings: HashMap<String, BTreeMap<String, Vec<&'a Constant>>>,
    /// The enumerators, by the place of their enum.
    enums: HashMap<&'a Location, Vec<&'a Constant>>,
}

fn scope_and_name(constant: &Constant) -> (&str, &str) {
    constant.name.rsplit_once("::").unwrap_or(("", &constant.name))
}

impl<'a> Index<'a> {
    /// Of the system's constants it takes those of GPU libraries, so that Rust's own `PATH_MAX` is left alone.
    pub fn new(constants: impl Iterator<Item = &'a Constant>) -> Self {
        let is_of_a_gpu = |name: &str| {
            ["cu", "nv", "hip", "optix"].iter().any(|start| name.to_lowercase().starts_with(start))
        };
        let mut constants =
            Vec::from_iter(constants.filter(|found| found.origin.is_own || is_of_a_gpu(&found.name)));
        constants.sort_by_key(|found| (!found.origin.is_own, &found.name));
        let mut index = Self::default();
        let mut known = HashSet::new();
        for constant in constants.into_iter().filter(|found| known.insert(&found.name)) {
            if constant.value.is_some() {
                index.enums.entry(&constant.origin.location).or_default().push(constant);
            }
            for (start, end) in names::splits(&constant.name) {
                index.endings.entry(fold(end)).or_default().entry(fold(start)).or_default().push(constant);
            }
        }
        index
    }

    pub fn ending_in(&self, name: &str) -> impl Iterator<Item = &'a Constant> + use<'a, '_> {
        self.endings.get(&fold(name)).into_iter().flat_map(BTreeMap::values).flatten().copied()
    }

    /// `start` is folded.
    pub fn with_start(&self, start: &str, name: &str) -> Option<&'a Constant> {
        let all = self.endings.get(&fold(name))?.get(start)?;
        all.iter().find(|found| found.name.ends_with(name)).or(all.first()).copied()
    }

    /// All the enumerators of its enum, if it is one.
    pub fn siblings(&self, constant: &Constant) -> &[&'a Constant] {
        self.enums
            .get(&constant.origin.location)
            .filter(|_| constant.value.is_some())
            .map_or(&[], Vec::as_slice)
    }

    /// Case, underscores and the `k` of `kTile` do not count. The type or the module `around` it may be a part of C's name, and
    /// tells the constants of two namespaces apart.
    pub fn namesake(&self, around: &str, name: &str) -> Result<Option<&'a Constant>, Error> {
        let [wanted, around] = [name, around].map(fold);
        let is_whole = |found: &&Constant| {
            let own = scope_and_name(found).1;
            fold(&found.name) == wanted
                || [own, own.strip_prefix('k').unwrap_or(own)].map(fold).contains(&wanted)
        };
        let mut all = Vec::from_iter(self.ending_in(name).filter(is_whole));
        let closeness = |found: &Constant| {
            let (scope, own) = scope_and_name(found);
            (
                !around.is_empty() && fold(scope).ends_with(&around),
                scope.is_empty(),
                own == name,
                found.origin.is_own,
            )
        };
        let best = all.iter().map(|found| closeness(found)).max();
        all.retain(|found| Some(closeness(found)) == best);
        // bindgen puts the name of an enum before those of its values.
        let of_bindgen = || {
            let mut parts = names::splits(name)
                .filter(|(start, _)| start.contains(char::is_lowercase) && start.ends_with('_'));
            parts.find_map(|(_, end)| self.with_start("", end).filter(|found| found.value.is_some()))
        };
        match all[..] {
            [] => Ok(self.with_start(&around, name).filter(|found| found.origin.is_own).or_else(of_bindgen)),
            [only] => Ok(Some(only)),
            _ => Err(Error::Ambiguous {
                name: name.into(),
                candidates: names::some_of(all.iter().map(|found| found.name.clone())),
            }),
        }
    }

    /// What the names of a set's values start with in C. Half of `names` must have it, and no other start may fit as well.
    pub fn start_of(&self, set: &str, names: &[&str]) -> Option<String> {
        let plain = fold(set);
        if !names.is_empty() && names.iter().all(|name| self.with_start(&plain, name).is_some()) {
            return Some(plain);
        }
        let mut counts = HashMap::<_, (usize, bool)>::new();
        for (start, all) in names.iter().filter_map(|name| self.endings.get(&fold(name))).flatten() {
            let (count, is_own) = counts.entry(start.as_str()).or_default();
            *count += 1;
            *is_own |= all[0].origin.is_own;
        }
        let words = Vec::from_iter(
            names::words(set).map(|word| fold(word.trim_end_matches('s'))).filter(|word| word.len() > 2),
        );
        let rated = counts.into_iter().filter_map(|(start, (count, is_own))| {
            let shared = words.iter().filter(|word| start.contains(*word)).count();
            let is_likely =
                words.iter().any(|word| word != "flag" && start.contains(word)) || is_own && count > 1;
            (2 * count >= names.len() && is_likely)
                .then_some(((count, shared, is_own, usize::MAX - start.len()), start))
        });
        let mut rated = Vec::from_iter(rated);
        rated.sort_unstable();
        let (best, start) = rated.pop()?;
        rated.last().is_none_or(|(second, _)| *second != best).then(|| start.into())
    }
}
