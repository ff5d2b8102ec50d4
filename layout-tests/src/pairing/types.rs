//! Pairs structs, unions, enums and aliases.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
};

use super::{MOST_HINTS, Pairing, nearest};
use crate::{
    Error, Mismatch,
    c::{Answers, File, is_internal},
    compare::Side,
    explain::{Partner, Root},
    names::{self, fold, without_arguments},
    report::Spot,
    rust::{Declared, Item},
    types::{Id, Member, Type, Types},
};

impl<'a, 'b> Pairing<'a, 'b> {
    fn types(&self) -> impl Iterator<Item = &'a Item> + use<'a, 'b> {
        self.items.iter().copied().filter(|item| !item.is_symbol() && !item.is_constant())
    }

    fn side(&self) -> Side<'a> {
        Side { types: &self.krate.types, is_rust: true }
    }

    pub(super) fn pair_types<'v>(
        &mut self,
        file: &'v File,
        views: &'v [Answers],
    ) -> Result<Vec<(&'a Item, Root<'v>)>, Error>
    where
        'a: 'v,
    {
        let repr_c = Vec::from_iter(self.krate.items.iter().filter(|item| item.declared == Declared::ReprC));
        let mirrors = Mirrors {
            ids: repr_c.iter().filter_map(|item| item.id).collect(),
            names: repr_c.iter().map(|item| fold(&item.name)).collect(),
        };
        let mut paired = Vec::new();
        let mut known = HashSet::new();
        // A struct comes before its aliases, so that it is reported under its own name.
        let (aliases, others): (Vec<_>, Vec<_>) =
            self.types().partition(|item| item.declared == Declared::Alias);
        for item in others.into_iter().chain(aliases) {
            let Some(id) = item.id else { continue };
            let pairs = match item.declared {
                Declared::Generic => self.instances(item, &views[0].types),
                _ => Vec::from_iter(self.namesake(item, file)?.map(|(name, _)| (id, name))),
            };
            for (rust, name) in pairs {
                let Some((header, theirs)) =
                    views.iter().find_map(|view| Some((&view.types, view.types.named(name)?)))
                else {
                    continue;
                };
                let is_meant = matches!(item.declared, Declared::ReprC | Declared::Generic)
                    || self.chosen(item).is_some()
                    || mirrors.resembles(item, self.side(), header, theirs, file.declares(header, theirs));
                let has_layout = !matches!(
                    header.resolved(theirs),
                    Type::Incomplete { .. } | Type::Void | Type::Function { .. }
                );
                if !is_meant || !has_layout {
                    continue;
                } else if self.side().is_only_a_name(rust, header, theirs) {
                    self.seen.rust.insert(rust);
                    self.reporter.note(self.side().taken_for_a_name(rust, name));
                } else if known.insert((self.krate.types.resolve(rust), header.resolve(theirs))) {
                    let is_nameless = self.krate.types.declared_as(rust).next().is_none();
                    paired.push((
                        item,
                        Root { rust, header: Partner::Type(name), label: is_nameless.then_some(&item.name) },
                    ));
                }
            }
        }
        Ok(paired)
    }

    pub(super) fn namesake<'f>(
        &self,
        item: &Item,
        file: &'f File,
    ) -> Result<Option<(&'f str, &'f Types)>, Error> {
        if let Some(choice) = self.chosen(item) {
            return if choice.allows(file) { file.find_type(choice.name) } else { Ok(None) };
        }
        let mut found = self.rules.spellings(&item.name).into_iter().map(|name| file.find_type(&name));
        let found = found.find(|found| !matches!(found, Ok(None))).unwrap_or(Ok(None));
        // Where two namespaces have the name, the Rust module may tell which is meant.
        let found = found.or_else(|ambiguous| {
            let path = item.path();
            let mut tails = path.rmatch_indices("::").map(|(at, _)| &path[at + 2..]).chain([path.as_str()]);
            tails.find_map(|tail| file.find_type(tail).ok().flatten()).map(Some).ok_or(ambiguous)
        });
        if item.declared == Declared::ReprC { found } else { Ok(found.ok().flatten()) }
    }

    /// The instances of a generic type that both sides use, such as `Span<f32>` and `Span<float>`.
    fn instances<'v>(&self, item: &Item, header: &'v Types) -> Vec<(Id, &'v str)> {
        let spellings =
            self.chosen(item).map_or(self.rules.spellings(&item.name), |choice| vec![choice.name.into()]);
        let is_template = |name: &str| {
            spellings.iter().any(|wanted| {
                fold(wanted) == fold(without_arguments(name).rsplit("::").next().unwrap_or_default())
            })
        };
        let theirs = Vec::from_iter(
            header
                .by_name
                .keys()
                .filter(|name| name.ends_with('>') && !is_internal(name) && is_template(name)),
        );
        let ours = self
            .krate
            .types
            .declarations
            .iter()
            .filter(|(_, found)| without_arguments(&found.name) == item.name);
        let partner = |(&id, _)| {
            let arguments = names::template_arguments(&self.krate.types.c_name(id));
            Some((id, theirs.iter().find(|name| names::template_arguments(name) == arguments)?.as_str()))
        };
        ours.filter_map(partner).collect()
    }

    /// Reports the types that were not compared. `left_over` has the structs of the files, and whether each was.
    pub(super) fn finish_types(&mut self, left_over: Vec<(String, bool)>) -> Result<(), Error> {
        let rust = &self.krate.types;
        let instances =
            self.seen.rust.iter().filter_map(|id| rust.declarations.get(id)?.name.split_once('<'));
        let generics: HashSet<_> = instances.map(|(name, _)| name).collect();
        // A function that is checked may lead to a struct of any module.
        let outside = self.krate.items.iter().filter(|item| item.declared == Declared::Plain);
        for item in self.types().filter(|item| item.declared != Declared::Plain).chain(outside) {
            let namesake = self.files.iter().find_map(|file| self.namesake(item, file).ok().flatten());
            let Some(id) = item.id else {
                let faces_c =
                    matches!(item.declared, Declared::ReprC | Declared::Generic) || namesake.is_some();
                if faces_c && !self.has_row(item) {
                    self.leave_unbuilt(item);
                }
                continue;
            };
            let is_seen = self.seen.rust.contains(&id);
            let is_enum = matches!(rust.get(id), Type::Enum { .. });
            match (item.declared, self.chosen(item)) {
                (Declared::Plain, _)
                    if is_seen && self.side().members(id).iter().filter(|slot| slot.size > 0).count() > 1 =>
                {
                    let theirs =
                        namesake.and_then(|(name, types)| types.location(types.named(name)?)).cloned();
                    let mismatch = Mismatch::new((&item.name, ""), "repr", "Rust's own", "C's");
                    let mismatch = mismatch
                        .with_fix("add `#[repr(C)]`, without which the order of its fields is not promised");
                    self.differ(
                        item,
                        namesake.map_or(&item.name, |it| it.0),
                        mismatch,
                        Spot::new(theirs, [""]),
                    );
                }
                _ if self.has_row(item) => {}
                (Declared::Generic, _)
                    if generics.contains(item.name.as_str()) || item.name.starts_with("__") => {}
                (Declared::Generic, _) => {
                    let reason = "it is generic, and no instance of it was compared".into();
                    self.leave(
                        item,
                        "",
                        (reason, "give an instance a type alias with the name that C has for it".into()),
                    );
                }
                (_, Some(choice)) if namesake.is_none() => {
                    return Err(self.refusal(format!(
                        "it has no type {}, which {} is paired with",
                        choice.name, item.name
                    )));
                }
                (Declared::ReprC, _) if is_seen && is_enum && !self.seen.enums.contains(&id) => {
                    let reason =
                        "C has an integer for it, and no constants with the names of its variants".into();
                    self.leave(item, "", (reason, "pair its variants with C's constants".into()));
                }
                (Declared::Plain, _) if is_enum && namesake.is_some() && !self.seen.enums.contains(&id) => {
                    self.reporter.note(format!(
                        "the enum {} has no `repr` and no numbers, so it was not compared",
                        item.name
                    ));
                }
                (Declared::ReprC, _)
                    if !(is_seen
                        || self.side().is_opaque(id)
                        || namesake.is_some() && self.side().is_handle(id)) =>
                {
                    let cause = match namesake {
                        Some(_) => (
                            "the header declares it, but does not define it".into(),
                            "add the file that does".into(),
                        ),
                        None => self.lacking(item),
                    };
                    self.leave(item, "", cause);
                }
                _ => {}
            }
        }
        let mut compared = BTreeMap::new();
        left_over
            .into_iter()
            .for_each(|(name, is_compared)| *compared.entry(name).or_default() |= is_compared);
        let left = Vec::from_iter(
            compared.into_iter().filter(|(_, is_compared): &(_, bool)| !is_compared).map(|(name, _)| name),
        );
        if !left.is_empty() {
            self.reporter
                .note(format!("no Rust type was compared with the header's {}", names::some_of(left)));
        }
        Ok(())
    }

    /// Why a type has no partner, and what to do.
    fn lacking(&self, item: &Item) -> (String, String) {
        if self.files.iter().all(|file| file.own_types().next().is_none()) {
            return (names::NO_TYPES.into(), "define the macro that it needs".into());
        }
        let own_types = self.files.iter().flat_map(File::own_types);
        let near = (self.reporter.report.unchecked.len() < MOST_HINTS)
            .then(|| nearest(&item.name, own_types))
            .flatten();
        let reason = format!("{} type of this name", self.subject());
        match near {
            Some(near) => (
                format!("{reason}, but {near} is near"),
                format!("say {}", self.rules.how_to_pair(&item.name, near)),
            ),
            None => (reason, "add the file that has it".into()),
        }
    }
}

/// The crate's `repr(C)` types.
struct Mirrors {
    ids: HashSet<Id>,
    /// Folded.
    names: HashSet<String>,
}

impl Mirrors {
    /// Whether a type that is not `repr(C)` is meant as the header's, and is no safe wrapper with its name.
    fn resembles(&self, item: &Item, side: Side, host: &Types, header: Id, is_own: bool) -> bool {
        let rust = side.types;
        let id = item.id.unwrap_or_default();
        if item.declared == Declared::Alias && !host.is_record(header) {
            return (is_own || host.declared_as(header).any(|found| found.name == item.name))
                && !matches!(rust.resolved(side.unwrapped(id)), Type::Record { .. } | Type::Variants { .. });
        }
        let is_instance =
            rust.declared_as(id).any(|found| found.name.contains('<') && !names::is_in_std(&found.scope));
        if item.declared == Declared::Alias
            && (is_instance || self.ids.contains(&id) || rust.flatten(id).0 != id)
        {
            return true;
        }
        let fields: HashSet<_> =
            host.fields(header).into_iter().map(|(field, _)| fold(&field.name)).collect();
        let members = rust.members(id);
        let shared = members.iter().filter(|member| fields.contains(&fold(&member.name))).count();
        let owns_memory =
            |member: &Member| rust.declared_as(member.id).any(|found| found.scope.starts_with("alloc::"));
        !members.iter().any(owns_memory)
            && !self.names.contains(&fold(&item.name))
            && shared > members.len() / 2
    }
}

/// The structs that `file` itself defines, and whether each is among the `seen`.
pub fn own_structs(file: &File, types: &Types, seen: &HashSet<Id>) -> Vec<(String, bool)> {
    let path = fs::canonicalize(&file.path).unwrap_or_default();
    let mut listed = HashSet::new();
    let is_own = |(name, id): &(&String, &Id)| {
        !is_internal(name)
            && types.is_record(**id)
            && types.location(**id).is_some_and(|at| *at.file == path)
            && listed.insert(types.resolve(**id))
    };
    types
        .by_name
        .iter()
        .filter(is_own)
        .map(|(name, &id)| (name.clone(), seen.contains(&types.resolve(id))))
        .collect()
}
