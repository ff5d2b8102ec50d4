//! Pairs constants with macros, enumerators and constants of C.
//!
//! Nothing in Rust marks a constant as C's. So one faces C if it has a namesake there, or if others of its family have.

use std::collections::{BTreeSet, HashMap};

use super::{Choice, Pairing, constant_names::Index};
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

    /// Whether it is a flag with no bit or with several, for which C need have no name.
    fn is_composite(&self) -> bool {
        self.item.declared == Declared::Flag
            && matches!(self.value, Some(Value::Integer { value, .. }) if value.count_ones() != 1)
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
        let index = Index::new(theirs.iter().flatten().flat_map(HashMap::values));
        let mut incomplete = Vec::new();
        for set in all.chunk_by_mut(|one, next| one.set().is_some() && one.family() == next.family()) {
            let lacking = self.pair_set(set, &index)?;
            if let Some(first) = lacking.first() {
                let names = lacking.iter().map(|found| found.name.clone()).collect();
                incomplete.push((set[0].item, set.len(), first.origin.location.clone(), names));
            }
        }
        Ok(Members { all, theirs, incomplete })
    }

    /// Pairs the values of one type, or a single constant. Gives the enumerators that an enum lacks.
    fn pair_set<'c>(&self, set: &mut [Member], index: &Index<'c>) -> Result<Vec<&'c Constant>, Error> {
        let given = set[0].set().and_then(|name| self.rules.pairs.get(&format!("{name}.*")));
        let names = Vec::from_iter(set.iter().filter(|member| !member.is_composite()).map(Member::name));
        let all_names = Vec::from_iter(set.iter().map(Member::name));
        let inferred =
            || [&names, &all_names].into_iter().find_map(|names| index.start_of(set[0].set()?, names));
        let start = given.map(|start| fold(start.trim_end_matches('*'))).or_else(inferred);
        let with_start = |name: &str| index.with_start(start.as_ref()?, name);
        // Not all of an enum's names need start alike: `cudaSuccess` stands beside `cudaErrorUnknown`.
        let siblings =
            all_names.iter().find_map(|name| with_start(name)).map_or(&[][..], |found| index.siblings(found));
        for member in &mut *set {
            let name = member.name();
            let around = member
                .item
                .name
                .split_once("::")
                .map(|it| it.0)
                .or(member.item.modules().last())
                .unwrap_or_default();
            let is_it =
                |found: &&Constant| names::splits(&found.name).any(|(_, end)| fold(end) == fold(name));
            let sibling = || siblings.iter().copied().filter(is_it).min_by_key(|found| found.name.len());
            // A short name such as `A` or `None` says nothing without its set.
            let exact = || {
                index
                    .with_start("", name)
                    .filter(|found| found.name == name && names::words(name).count() > 2)
            };
            let found = match (member.choice, member.set()) {
                (Some(choice), _) => {
                    let cause = format!("it has no constant {}, which {name} is paired with", choice.name);
                    Some(index.namesake("", choice.name)?.ok_or_else(|| self.refusal(cause))?)
                }
                (None, Some(_)) => with_start(name).or_else(sibling).or_else(exact),
                (None, None) => {
                    let mut found =
                        self.rules.spellings(name).into_iter().map(|name| index.namesake(around, &name));
                    found.find(|found| !matches!(found, Ok(None))).unwrap_or(Ok(None))?
                }
            };
            member.partner = found.map(|found| found.name.clone());
        }
        let number = |found: &&Constant| {
            if let Some(Value::Integer { value, .. }) = found.value { value as i64 } else { 0 }
        };
        let values = Vec::from_iter(siblings.iter().map(|found| (found.name.clone(), number(found))));
        let sentinels = names::sentinels(&values);
        let is_lacking = |found: &&Constant| {
            let is_it = |member: &Member| {
                member.partner.as_ref() == Some(&found.name)
                    || member.value.iter().zip(&found.value).any(|(a, b)| a.agrees_with(b))
            };
            let is_of_the_set = start.as_ref().is_some_and(|start| fold(&found.name).starts_with(start));
            is_of_the_set && !sentinels.contains(&found.name.as_str()) && !set.iter().any(is_it)
        };
        Ok(siblings
            .iter()
            .copied()
            .filter(|_| set[0].item.declared == Declared::ReprC)
            .filter(is_lacking)
            .collect())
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
            let is_made_of_others = (member.is_composite()
                || item.declared == Declared::Flag && member.name() == "DEFAULT")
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
        let item = member.item;
        let key = (partner.to_owned(), ours.class());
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
