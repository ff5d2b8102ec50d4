//! Compares the values of two enums.

use std::collections::{HashMap, HashSet};

use super::{Comparison, Finding, Findings, slot::Slot};
use crate::{
    names::{self, fold, without_arguments},
    types::{Id, Type},
};

type Values = [(String, i64)];

impl<'a> Comparison<'a> {
    /// The variants of both types, if both are enums.
    pub(super) fn both_variants(&self, rust: Id, header: Id) -> Option<(&'a Values, &'a Values)> {
        match (self.rust.types.get(self.rust.unwrapped(rust)), self.header.types.resolved(header)) {
            (Type::Enum { values: ours, .. }, Type::Enum { values: theirs, .. })
                if !ours.is_empty() && !theirs.is_empty() =>
            {
                Some((ours, theirs))
            }
            _ => None,
        }
    }

    pub(super) fn variants(&mut self, rust: &Slot, header: &Slot, found: &mut Findings) {
        let Some((ours, theirs)) = self.both_variants(rust.shape.id, header.shape.id) else { return };
        self.seen.enums.insert(self.rust.unwrapped(rust.shape.id));
        let owner = self.rust.types.c_name(rust.shape.id);
        let owner = without_arguments(&owner);
        // The two may differ in sign.
        let bits = |value: i64| value << (64 - 8 * rust.size.max(header.size).clamp(1, 8));
        let named = |slot: &Slot, name: &str| Slot {
            path: name.into(),
            name: name.into(),
            owner: Some(slot.shape.id),
            ..slot.clone()
        };

        let has = |name: &str| theirs.iter().any(|(other, _)| other == name);
        let names = Vec::from_iter(
            ours.iter().map(|(name, _)| self.rules.member_name(owner, name, has).unwrap_or(name).as_str()),
        );
        let partners = pair_names(&names, theirs);
        let taken: HashSet<_> = partners.iter().flatten().collect();
        let mut covered: HashSet<_> = partners.iter().flatten().map(|&at| bits(theirs[at].1)).collect();
        for ((name, value), partner) in ours.iter().zip(&partners) {
            let is_spare = |&at: &usize| !taken.contains(&at) && bits(theirs[at].1) == bits(*value);
            let finding = match (partner.map(|at| &theirs[at]), || {
                (0..theirs.len()).find(is_spare).map(|at| &theirs[at])
            }) {
                (Some((_, other)), _) if bits(*other) == bits(*value) => continue,
                (Some((other, wanted)), _) => {
                    let values = [value, wanted].map(ToString::to_string);
                    Finding::stated(
                        "value",
                        [&named(rust, name), &named(header, other)],
                        values,
                        format!("write `{name} = {wanted}`"),
                    )
                }
                (None, spare) => match spare() {
                    Some((other, _)) => {
                        covered.insert(bits(*value));
                        let fix = format!(
                            "rename it, or say {}",
                            self.rules.how_to_pair(&format!("{owner}.{name}"), other)
                        );
                        Finding::stated(
                            "name",
                            [&named(rust, name), &named(header, other)],
                            [name.clone(), other.clone()],
                            fix,
                        )
                    }
                    None => {
                        let fix = format!(
                            "remove it, or say {}",
                            self.rules.how_to_waive(&format!("{owner}.{name}"))
                        );
                        Finding::stated(
                            "the variant",
                            [&named(rust, name), header],
                            [value.to_string(), "absent".into()],
                            fix,
                        )
                    }
                },
            };
            found.add(finding);
        }

        let sentinels = names::sentinels(theirs);
        let left = theirs.iter().filter(|(_, value)| covered.insert(bits(*value)));
        let (excused, lacking): (Vec<_>, Vec<_>) =
            left.partition(|(name, _)| sentinels.contains(&name.as_str()));
        excused.iter().for_each(|(name, _)| found.note(format!("{name} was taken for no value of {owner}")));
        if let [(first, _), ..] = lacking[..] {
            let fix = self
                .rules
                .how_to_complete(owner, lacking.iter().map(|(name, value)| format!("{name} = {value}")));
            let counts = [ours.len(), ours.len() + lacking.len()].map(|count| count.to_string());
            found.add(Finding::stated("the number of variants", [rust, &named(header, first)], counts, fix));
        }
    }
}

/// For each of `ours`, the place of the enumerator whose name ends in it. What all of `ours` start with need not be there.
/// The closest names go first, so that `Error` does not take the partner of `LaunchError`.
fn pair_names(ours: &[&str], theirs: &Values) -> Vec<Option<usize>> {
    let mut endings = HashMap::<_, Vec<_>>::new();
    for (at, (name, _)) in theirs.iter().enumerate() {
        names::splits(name)
            .for_each(|(start, end)| endings.entry(fold(end)).or_default().push((start.len(), at)));
    }
    let mut candidates = Vec::new();
    for (own, name) in ours.iter().enumerate() {
        let is_common = |(start, _): &(&str, &str)| {
            start.is_empty() || ours.len() > 1 && ours.iter().all(|other| other.starts_with(start))
        };
        for (start, end) in names::splits(name).take_while(is_common) {
            let fitting = endings.get(&fold(end)).into_iter().flatten();
            candidates
                .extend(fitting.map(|&(dropped, at)| (start.len(), dropped, theirs[at].0 != *name, own, at)));
        }
    }
    candidates.sort_unstable();
    let mut partners = vec![None; ours.len()];
    let mut taken = HashSet::new();
    for (.., own, at) in candidates {
        if partners[own].is_none() && taken.insert(at) {
            partners[own] = Some(at);
        }
    }
    partners
}
