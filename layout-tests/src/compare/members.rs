//! Pairs the members of two structs, however each side groups them.

use std::{
    collections::{HashMap, VecDeque},
    mem,
};

use super::{
    Comparison, Fault, Finding, Findings, Side,
    slot::{Slot, Witness},
};
use crate::{
    Error,
    names::{fold, may_be_data, without_arguments},
    types::{Id, Type},
};

/// The slots of each side that have no partner yet.
pub struct Unpaired {
    pub rust: Vec<Slot>,
    pub header: Vec<Slot>,
}

impl Unpaired {
    /// Takes out the pairs, which are given by their places in the two lists.
    fn take(&mut self, pairs: &[(usize, usize)]) -> Vec<(Slot, Slot)> {
        let [mut rust, mut header] = [&mut self.rust, &mut self.header]
            .map(|slots| mem::take(slots).into_iter().map(Some).collect::<Vec<_>>());
        let taken = pairs.iter().filter_map(|&(a, b)| Some((rust[a].take()?, header[b].take()?))).collect();
        (self.rust, self.header) =
            (rust.into_iter().flatten().collect(), header.into_iter().flatten().collect());
        taken
    }
}

impl Comparison<'_> {
    /// Compares two structs, or two unions.
    pub(super) fn records(&mut self, rust: Id, header: Id, found: &mut Findings) -> Result<(), Error> {
        if self.header.types.members(header).iter().any(|member| member.offset.is_none()) {
            let name = self.header.types.c_name(header);
            found.note(format!("the virtual base classes of {name} were not compared"));
        }
        let slots = Unpaired { rust: self.rust.members(rust), header: self.header.members(header) };
        if self.rust.types.is_union(rust) { self.arms(slots, found) } else { self.members(slots, found) }
    }

    /// Compares a struct or union with something else that fills the same bytes.
    pub(super) fn regrouped(
        &mut self,
        rust: &Slot,
        header: &Slot,
        found: &mut Findings,
    ) -> Result<(), Error> {
        let parts = |side: Side, slot: &Slot| match side.single(slot) {
            Some((_, Type::Record { union: false, .. })) => side.opened(slot),
            _ => vec![slot.clone()],
        };
        self.members(Unpaired { rust: parts(self.rust, rust), header: parts(self.header, header) }, found)
    }

    pub(super) fn members(&mut self, mut slots: Unpaired, found: &mut Findings) -> Result<(), Error> {
        loop {
            self.pair_by_name(&mut slots, found)?;
            slots.rust.retain(|slot| slot.size > 0 || slot.name.starts_with("__bindgen_anon"));
            self.spend(slots.rust.len().saturating_add(slots.header.len()))?;
            if self.open_for_names(&mut slots) {
                continue;
            }
            self.pair_by_place(&mut slots, true, found)?;
            slots.rust.retain(|slot| slot.size > 0);
            if !self.choose_arm(&mut slots, found)? && !self.open_overlapping(&mut slots, found)? {
                break;
            }
        }
        self.cover_bit_fields(&mut slots, found)?;
        self.report_unpaired(&slots, found);
        Ok(())
    }

    /// A name pairs only where it is the one of its kind on each side. The exact name is tried first, then the
    /// whole path, so that `origin_x` finds `origin.x`, and then the name in any spelling.
    pub(super) fn pair_by_name(&mut self, slots: &mut Unpaired, found: &mut Findings) -> Result<(), Error> {
        let keys: [fn(&Slot) -> String; 3] =
            [|slot| slot.name.clone(), |slot| fold(&slot.path.replace('.', "")), |slot| fold(&slot.name)];
        self.rename(slots);
        for key in keys {
            if slots.rust.is_empty() || slots.header.is_empty() {
                break;
            }
            let [ours, theirs] = [&slots.rust, &slots.header].map(|slots| unique(slots, key));
            let mut pairs: Vec<_> =
                ours.iter().filter_map(|(key, ours)| Some(((*ours)?, (*theirs.get(key)?)?))).collect();
            pairs.retain(|&(ours, theirs)| {
                !is_padding_bytes(self.rust, &slots.rust[ours])
                    && !is_padding_bytes(self.header, &slots.header[theirs])
            });
            pairs.sort_unstable();
            for (rust, header) in slots.take(&pairs) {
                found.fields = found.fields.saturating_add(1);
                // The fields inside a misplaced one have all moved with it, which is not news.
                if rust.offset != header.offset && rust.size.max(header.size) > 0 {
                    found.differ(Fault::Offset, &rust, &header);
                }
                self.pair(&rust, &header, found)?;
            }
        }
        Ok(())
    }

    /// Gives each Rust field the name that the user has paired it with.
    fn rename(&self, Unpaired { rust, header }: &mut Unpaired) {
        for slot in rust.iter_mut().filter(|_| !self.rules.pairs.is_empty()) {
            let Some(owner) = slot.owner.and_then(|id| self.rust.types.declarations.get(&id)) else {
                continue;
            };
            let field = slot.path.rsplit('.').next().unwrap_or_default();
            let has = |name: &str| header.iter().any(|other| fold(&other.name) == fold(name));
            if let Some(name) = self.rules.member_name(without_arguments(&owner.name), field, has) {
                (slot.name, slot.witness) = (name.clone(), Witness::Strong);
            }
        }
    }

    /// Opens the anonymous structs and base classes that hold a name which the other side has at hand.
    fn open_for_names(&self, slots: &mut Unpaired) -> bool {
        let open = |side: Side, slots: &mut Vec<Slot>, others: &[Slot]| {
            let wanted = unique(others, |slot| fold(&slot.name));
            open_each(slots, |slot| {
                let (id, Type::Record { union: false, .. }) = side.single(slot)? else { return None };
                let holds =
                    || side.types.fields(id).iter().any(|(field, _)| wanted.contains_key(&fold(&field.name)));
                (slot.witness == Witness::Nameless && holds()).then(|| side.opened(slot))
            })
        };
        open(self.header, &mut slots.header, &slots.rust) | open(self.rust, &mut slots.rust, &slots.header)
    }

    /// Pairs slots that cover the same bytes. In a union, all do, so only the nameless ones are paired, in order.
    pub(super) fn pair_by_place(
        &mut self,
        slots: &mut Unpaired,
        in_struct: bool,
        found: &mut Findings,
    ) -> Result<(), Error> {
        let usable = |slot: &Slot| !slot.is_padding() && !slot.bit_field && (in_struct || !slot.is_named());
        let mut places = HashMap::<_, VecDeque<_>>::new();
        for (n, slot) in slots.header.iter().enumerate().filter(|(_, slot)| usable(slot)) {
            places.entry(slot.offset).or_default().push_back(n);
        }
        let partner = |(n, ours): (usize, &Slot)| {
            let candidates = places.get_mut(&ours.offset).filter(|_| !ours.is_padding())?;
            let fits = |theirs: &usize| {
                let theirs = &slots.header[*theirs];
                match (self.rust.is_union(ours), self.header.is_union(theirs)) {
                    (true, true) => true,
                    (a, b) => ours.size == theirs.size && (a == b || !in_struct || both_strong(ours, theirs)),
                }
            };
            Some((n, candidates.remove(candidates.iter().position(fits)?)?))
        };
        let pairs: Vec<_> = slots.rust.iter().enumerate().filter_map(partner).collect();
        for (rust, header) in slots.take(&pairs) {
            if !both_strong(&rust, &header) {
                self.pair(&rust, &header, found)?;
            } else if rust.name.starts_with('_') {
                found.add(Finding::new(Fault::Absent, None, Some(&header)));
            } else {
                found.differ(Fault::Name, &rust, &header);
                self.pair(&rust, &header, found)?;
            }
        }
        Ok(())
    }

    /// Opens the structs and cuts the arrays that lie over a part of what the other side has.
    fn open_overlapping(&mut self, slots: &mut Unpaired, found: &mut Findings) -> Result<bool, Error> {
        let mut steps = 0_usize;
        let mut open = |side: Side, slots: &mut Vec<Slot>, others: &[Slot]| {
            open_each(slots, |slot| {
                let kind = side.single(slot).map(|(_, kind)| kind);
                if is_spare(side, slot)
                    || slot.bit_field
                    || !matches!(kind, None | Some(Type::Record { union: false, .. }))
                {
                    return None;
                }
                steps = steps.saturating_add(others.len());
                let rivals: Vec<_> =
                    others.iter().filter(|other| !other.is_padding() && other.overlaps(slot)).collect();
                let parts = match kind {
                    None if rivals.iter().all(|rival| rival.bit_field) => None,
                    None => side.cut(slot, &rivals),
                    _ => (!slot.is_named() || !rivals.is_empty()).then(|| side.opened(slot)),
                };
                let is_wrapped = slot.owner.is_some_and(|owner| side.types.size(owner) == slot.size);
                if parts.is_some() && slot.witness == Witness::Strong && !is_wrapped {
                    found.note(format!("{} has no namesake, so it was compared in parts", side.label(slot)));
                }
                parts
            })
        };
        let opened = open(self.header, &mut slots.header, &slots.rust)
            || open(self.rust, &mut slots.rust, &slots.header);
        self.spend(steps).map(|()| opened)
    }

    fn report_unpaired(&self, slots: &Unpaired, found: &mut Findings) {
        for slot in
            slots.rust.iter().filter(|slot| !is_spare(self.rust, slot) && slot.witness != Witness::Element)
        {
            found.add(Finding::new(Fault::Absent, Some(slot), None));
        }
        for slot in &slots.header {
            let name = self.header.label(slot);
            match slot.witness {
                Witness::Padding if may_be_data(&slot.name) && !is_padding_bytes(self.header, slot) => {
                    if !slots.rust.iter().any(|ours| is_spare(self.rust, ours) && ours.overlaps(slot)) {
                        found.add(Finding::new(Fault::Absent, None, Some(slot)));
                    }
                }
                Witness::Padding => {}
                Witness::Nameless if slot.size == 0 => {}
                _ if slot.size == 0 => {
                    found.note(format!("{name} was not compared: it has no size, and Rust lacks it"))
                }
                _ => found.add(Finding::new(Fault::Absent, None, Some(slot))),
            }
        }
    }
}

/// Whether the slot needs no partner. In Rust, an underscore in front marks a field as unused.
pub fn is_spare(side: Side, slot: &Slot) -> bool {
    let is_base = slot.name.starts_with("_base");
    slot.is_padding() || side.is_rust && slot.is_named() && slot.name.starts_with('_') && !is_base
}

/// An array of bytes called `pad` is no data.
fn is_padding_bytes(side: Side, slot: &Slot) -> bool {
    slot.is_padding() && slot.size > 1 && side.elements(slot.shape).count == slot.size
}

fn both_strong(rust: &Slot, header: &Slot) -> bool {
    rust.witness == Witness::Strong && header.witness == Witness::Strong
}

/// Each slot's place by its key, or `None` where several share the key.
fn unique(slots: &[Slot], key: fn(&Slot) -> String) -> HashMap<String, Option<usize>> {
    let mut places = HashMap::new();
    for (n, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.answers_to_its_name()) {
        places.entry(key(slot)).and_modify(|place| *place = None).or_insert(Some(n));
    }
    places
}

/// Replaces each slot that has parts by them, and says whether any had.
fn open_each(slots: &mut Vec<Slot>, mut parts: impl FnMut(&Slot) -> Option<Vec<Slot>>) -> bool {
    let mut opened = false;
    for slot in mem::take(slots) {
        let parts = parts(&slot);
        opened |= parts.is_some();
        slots.extend(parts.unwrap_or_else(|| vec![slot]));
    }
    opened
}
