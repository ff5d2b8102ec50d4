//! Pairs constants with macros, enumerators and constants of C.
//!
//! Nothing in Rust marks a constant as C's. So one faces C if it has a namesake there, or if others of its family have.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{Choice, Pairing};
use crate::{
    Error, Mismatch,
    c::{Answers, Constant, View},
    names::{self, fold},
    report::Spot,
    rust::{Declared, Item},
    types::{Location, Type},
    value::{Class, Value},
};

/// A constant, or one variant of an enum that has no namesake.
struct Member<'a, 'b> {
    item: &'a Item,
    /// Empty for a constant.
    variant: &'a str,
    value: Option<Value>,
    /// Its partner's name, as [`Constant::name`] has it.
    partner: Option<String>,
    choice: Option<Choice<'b>>,
}

pub struct Members<'a, 'b> {
    all: Vec<Member<'a, 'b>>,
    /// The constants of each view of each file, by their names.
    theirs: Vec<Vec<HashMap<String, Constant>>>,
    /// Enums that have only some of the enumerators of one in C: how many they have, where that is, and what they lack.
    incomplete: Vec<(&'a Item, usize, Location, Vec<String>)>,
}

impl Member<'_, '_> {
    fn name(&self) -> &str {
        if self.variant.is_empty() {
            self.item.name.rsplit("::").next().unwrap_or_default()
        } else {
            self.variant
        }
    }

    /// The type that it is one of the values of.
    fn set(&self) -> Option<&str> {
        let owner = self.item.name.split("::").next();
        owner.filter(|_| self.item.declared != Declared::Constant)
    }

    /// That of a plain constant is the first word of its name, in its module.
    fn family(&self) -> Option<(&str, &str)> {
        let first_word = || Some(self.item.name.split_once('_')?.0);
        Some((&self.item.modules, self.set().or_else(first_word)?))
    }
}

impl Members<'_, '_> {
    pub fn wanted(&self) -> BTreeSet<(String, Class)> {
        let is_asked = |name: &String| {
            self.theirs.iter().flatten().any(|all| all.get(name).is_some_and(|found| found.value.is_none()))
        };
        self.all
            .iter()
            .filter_map(|member| {
                Some((member.partner.clone().filter(is_asked)?, member.value.as_ref()?.class()))
            })
            .collect()
    }
}

/// The constants of C, under each form that their names answer to.
#[derive(Default)]
struct Index<'a> {
    exact: HashMap<&'a str, &'a str>,
    /// Where the enum of each enumerator is.
    enums: HashMap<&'a str, &'a Location>,
    /// The folded end of a name, with its folded start, the whole name, and whether a user's own file has it.
    endings: HashMap<String, BTreeSet<(String, &'a str, bool)>>,
}

impl<'a> Index<'a> {
    fn new(constants: impl Iterator<Item = &'a Constant>) -> Self {
        let (mut index, mut known) = (Self::default(), HashSet::new());
        for Constant { name, origin, value } in constants.filter(|found| known.insert(&found.name)) {
            index.exact.insert(name, name);
            index.enums.extend(value.is_some().then_some((name.as_str(), &origin.location)));
            if origin.is_own {
                index.exact.entry(name.rsplit("::").next().unwrap_or_default()).or_insert(name);
            }
            for (start, end) in names::splits(name) {
                index.endings.entry(fold(end)).or_default().insert((fold(start), name, origin.is_own));
            }
        }
        index
    }

    fn ending_in(&self, name: &str) -> impl Iterator<Item = &(String, &'a str, bool)> + use<'a, '_> {
        self.endings.get(&fold(name)).into_iter().flatten()
    }

    /// Case, underscores, namespaces and the `k` of `kTile` do not count, but only in the user's own files.
    fn namesake(&self, name: &str) -> Option<&'a str> {
        let is_whole = |(start, whole, is_own): &&(String, &str, bool)| {
            *is_own
                && ["", "k"].iter().any(|k| {
                    start.strip_suffix(k) == Some(&fold(whole.rsplit_once("::").map_or("", |it| it.0)))
                })
        };
        self.exact.get(name).copied().or_else(|| self.ending_in(name).find(is_whole).map(|found| found.1))
    }

    /// What the names of a set's values start with in C. Most of `names` must have it, and no other start may fit as well.
    fn start_of(&self, set: &str, names: &[&str]) -> Option<String> {
        let mut counts = BTreeMap::<_, (usize, bool)>::new();
        for (start, _, is_own) in names.iter().flat_map(|name| self.ending_in(name)) {
            let (count, has_own) = counts.entry(start.as_str()).or_default();
            (*count, *has_own) = (*count + 1, *has_own || *is_own);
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

impl<'a, 'b> Pairing<'a, 'b> {
    pub(super) fn pair_constants(&self) -> Result<Members<'a, 'b>, Error> {
        let mut all = Vec::new();
        for &item in self.items {
            let member = |variant, value, choice| Member { item, variant, value, partner: None, choice };
            match item.id.map(|id| self.krate.types.get(id)) {
                _ if item.is_constant() => all.push(member("", item.value.clone(), self.chosen(item))),
                Some(&Type::Enum { ref values, size, .. }) if self.is_loose_enum(item) => {
                    all.extend(values.iter().map(|(name, value)| {
                        let choice =
                            self.rules.member_name(&item.name, name, |_| true).map(|text| Choice::new(text));
                        member(name, Some(Value::Integer { value: (*value).into(), size }), choice)
                    }));
                }
                _ => {}
            }
        }
        let of_view = |view: &View| {
            view.constants().filter(|_| !all.is_empty()).map(|found| (found.name.clone(), found)).collect()
        };
        let theirs: Vec<Vec<HashMap<_, _>>> =
            self.files.iter().map(|file| file.views.iter().map(of_view).collect()).collect();
        let mut constants = Vec::from_iter(theirs.iter().flatten().flat_map(HashMap::values));
        constants.sort_by_key(|found| (!found.origin.is_own, &found.name));
        let index = Index::new(constants.iter().copied());
        constants.dedup_by_key(|found| &found.name);
        let mut incomplete = Vec::new();

        for set in all.chunk_by_mut(|one, next| one.set().is_some() && one.family() == next.family()) {
            let given = set[0].set().and_then(|name| self.rules.pairs.get(&format!("{name}.*")));
            let names = Vec::from_iter(set.iter().map(Member::name));
            let start = given
                .map(|start| fold(start.trim_end_matches('*')))
                .or_else(|| index.start_of(set[0].set()?, &names));
            let with_start = |name: &str| {
                index.ending_in(name).find(|found| Some(&found.0) == start.as_ref()).map(|found| found.1)
            };
            // Not all of an enum's names need start alike: `cudaSuccess` stands beside `cudaErrorUnknown`.
            let family = names.iter().find_map(|name| index.enums.get(with_start(name)?));
            for member in &mut *set {
                let is_sibling = |name: &&str| family.is_some() && index.enums.get(name) == family;
                let in_set = || {
                    with_start(member.name()).or(index
                        .ending_in(member.name())
                        .map(|found| found.1)
                        .filter(is_sibling)
                        .min_by_key(|name| name.len()))
                };
                let found = match (member.choice, member.set()) {
                    (Some(choice), _) => Some(index.namesake(choice.name).ok_or_else(|| {
                        self.refusal(format!(
                            "it has no constant {}, which {} is paired with",
                            choice.name,
                            member.name()
                        ))
                    })?),
                    // A short name such as `A` or `None` says nothing without its set.
                    (None, Some(_)) => in_set().or(index
                        .exact
                        .get(member.name())
                        .copied()
                        .filter(|name| names::words(name).count() > 2)),
                    (None, None) => {
                        self.rules.spellings(member.name()).iter().find_map(|name| index.namesake(name))
                    }
                };
                member.partner = found.map(str::to_owned);
            }
            if let (Some(family), Some(start), Declared::ReprC) = (family, &start, set[0].item.declared) {
                let is_lacking = |found: &&&Constant| {
                    let is_covered = |member: &Member| {
                        member.partner.as_ref() == Some(&found.name)
                            || member.value.iter().zip(&found.value).any(|(a, b)| a.agrees_with(b))
                    };
                    found.origin.location == **family
                        && fold(&found.name).starts_with(start)
                        && !names::is_sentinel(&found.name)
                        && !set.iter().any(is_covered)
                };
                let lacking = Vec::from_iter(
                    constants
                        .iter()
                        .filter(|found| found.value.is_some())
                        .filter(is_lacking)
                        .map(|found| found.name.clone()),
                );
                incomplete.extend(
                    (!lacking.is_empty()).then(|| (set[0].item, set.len(), (*family).clone(), lacking)),
                );
            }
        }
        Ok(Members { all, theirs, incomplete })
    }

    /// Whether it is an enum whose numbers matter, and for which C may have only constants.
    fn is_loose_enum(&self, item: &Item) -> bool {
        let is_an_enum = |(name, types): (&str, &crate::types::Types)| {
            types.named(name).is_some_and(|id| matches!(types.resolved(id), Type::Enum { .. }))
        };
        let has_namesake =
            || self.files.iter().any(|file| self.namesake(item, file).ok().flatten().is_some_and(is_an_enum));
        item.declared == Declared::Numbered || item.declared == Declared::ReprC && !has_namesake()
    }

    pub(super) fn judge_constants(&mut self, members: &Members<'a, '_>, answers: &[Vec<Answers>]) {
        // The bits of each family that have partners.
        let mut families = HashMap::<_, (usize, usize, i128)>::new();
        for (family, member) in members.all.iter().filter_map(|member| Some((member.family()?, member))) {
            let (paired, all, bits) = families.entry(family).or_default();
            *all += 1;
            *paired += usize::from(member.partner.is_some());
            if let (Some(Value::Integer { value, .. }), Some(_)) = (&member.value, &member.partner) {
                *bits |= value;
            }
        }
        let mut unshared = Vec::new();
        for member @ Member { item, variant, .. } in &members.all {
            let (paired, all, bits) = member.family().map_or((0, 0, 0), |family| families[&family]);
            let is_made_of_others = item.declared == Declared::Flag
                && matches!(member.value, Some(Value::Integer { value, .. }) if value & !bits == 0);
            let faces_c = if member.set().is_some() { paired > 0 } else { 2 * paired > all };
            match (&member.partner, &member.value) {
                _ if item.id.is_some_and(|id| !variant.is_empty() && self.seen.enums.contains(&id)) => {}
                (Some(_), _) if item.id.is_none() => self.leave_unbuilt(item),
                (Some(partner), Some(value)) => self.judge_constant(member, partner, value, members, answers),
                (Some(partner), None) => {
                    self.leave(
                        item,
                        variant,
                        (
                            format!("C has {partner}, but only numbers and strings can be compared"),
                            "rename it".into(),
                        ),
                    );
                }
                (None, Some(_)) if faces_c && !is_made_of_others => {
                    let reason = format!(
                        "{} constant of this name, though others of its family are there",
                        self.subject()
                    );
                    self.leave(item, variant, (reason, "pair it with the name that C has for it".into()));
                }
                (None, Some(_)) if variant.is_empty() && !faces_c => unshared.push(item.name.clone()),
                (None, _) => {}
            }
        }
        for (item, count, location, lacking) in &members.incomplete {
            if item.id.is_some_and(|id| !self.seen.enums.contains(&id)) {
                let mismatch =
                    Mismatch::new((&item.name, ""), "the number of variants", count, count + lacking.len());
                let mismatch =
                    mismatch.with_fix(self.rules.how_to_complete(&item.name, lacking.iter().cloned()));
                self.differ(
                    item,
                    &lacking[0],
                    mismatch,
                    Spot::new(Some(location.clone()), lacking[0].rsplit("::").next()),
                );
            }
        }
        if !unshared.is_empty() {
            self.reporter.note(format!(
                "these constants have no namesake, and were taken for Rust's own: {}",
                names::some_of(unshared)
            ));
        }
    }

    fn judge_constant(
        &mut self,
        member: &Member<'a, '_>,
        partner: &str,
        ours: &Value,
        members: &Members,
        answers: &[Vec<Answers>],
    ) {
        let (item, key) = (member.item, (partner.to_owned(), ours.class()));
        let mut found = Vec::new();
        for ((file, constants), views) in self.files.iter().zip(&members.theirs).zip(answers) {
            let with_value = constants.iter().zip(views).filter_map(|(constants, view)| {
                let constant = constants
                    .get(partner)
                    .filter(|_| member.choice.is_none_or(|choice| choice.allows(file)))?;
                Some((constant, constant.value.as_ref().or(view.values.get(&key)), view.side))
            });
            let with_value = Vec::from_iter(with_value);
            let is_everywhere = with_value.iter().all(|it| it.1 == with_value[0].1);
            found.extend(
                with_value
                    .into_iter()
                    .map(|(constant, value, side)| (constant, value, Some(side).filter(|_| !is_everywhere))),
            );
        }
        if found.is_empty() || found.iter().any(|(_, value, _)| value.is_none()) {
            let class = ["an integer", "a number", "a string"][ours.class() as usize];
            self.leave(
                item,
                member.variant,
                (
                    format!("the compiler would not give {partner} as {class}"),
                    "give it the type that it has in C".into(),
                ),
            );
        }
        for (constant, theirs, side) in
            found.into_iter().filter_map(|(constant, value, side)| Some((constant, value?, side)))
        {
            if ours.agrees_with(theirs) {
                self.note_compared(item, self.kind(item), partner, true);
                continue;
            }
            let mismatch = Mismatch::new((&item.name, member.variant), "value", ours, theirs)
                .with_fix(format!("make it {theirs}"));
            let spot = Spot::new(Some(constant.origin.location.clone()), partner.rsplit("::").next());
            self.differ(item, partner, side.into_iter().fold(mismatch, Mismatch::only_on), spot);
        }
    }
}
