//! Compares a union with a union, or with the fields that stand for one of its arms.

use std::mem;

use super::{
    Comparison, Fault, Finding, Findings, Side,
    members::{Unpaired, is_spare},
    slot::Slot,
};
use crate::{Error, names::fold};

/// What trying one arm costs, in visits of a member.
const STEPS_OF_A_TRIAL: usize = 20;

impl Comparison<'_> {
    /// Rust may leave arms out, but each that it has must be in the header.
    pub(super) fn arms(&mut self, mut arms: Unpaired, found: &mut Findings) -> Result<(), Error> {
        let count = arms.header.len();
        // An arm called `reserved` is an arm like any other, if both sides have it as a struct.
        let is_struct = |side: Side, arm: &Slot| arm.is_padding() && side.types.is_record(arm.shape.id);
        for ours in arms.rust.iter().filter(|arm| is_struct(self.rust, arm)).collect::<Vec<_>>() {
            if let Some(theirs) =
                arms.header.iter().find(|arm| arm.name == ours.name && is_struct(self.header, arm))
            {
                self.pair(ours, theirs, found)?;
            }
        }
        self.pair_by_name(&mut arms, found)?;
        self.pair_by_place(&mut arms, false, found)?;
        let has_bits = arms.header.iter().any(|arm| arm.bit_field);
        let extra = arms.rust.iter().filter(|arm| arm.size > 0 && !is_spare(self.rust, arm));
        for arm in extra.filter(|arm| !(has_bits && self.rust.is_words(arm))) {
            found.add(Finding::new(Fault::Absent, Some(arm), None));
        }
        for arm in arms.header.iter().filter(|arm| !arm.is_padding()) {
            if arms.header.len() == count && !has_bits {
                found.add(Finding::new(Fault::Absent, None, Some(arm)));
            } else {
                found.note(format!(
                    "the arm {} was not compared: Rust lacks it",
                    self.arm_label(self.header, arm)
                ));
            }
        }
        Ok(())
    }

    /// Takes out one union that the other side has other fields for, and compares those with its arms.
    pub(super) fn choose_arm(&mut self, slots: &mut Unpaired, found: &mut Findings) -> Result<bool, Error> {
        for side in [self.header, self.rust] {
            let (own, others) = if side.is_rust {
                (&mut slots.rust, &mut slots.header)
            } else {
                (&mut slots.header, &mut slots.rust)
            };
            let is_due = |slot: &Slot| {
                // A larger struct or array around the union has to be opened first.
                let mut rivals =
                    others.iter().filter(|other| !other.is_padding() && other.overlaps(slot)).peekable();
                side.is_union(slot)
                    && !slot.is_padding()
                    && rivals.peek().is_some()
                    && rivals.all(|other| slot.offset <= other.offset && other.end() <= slot.end())
            };
            let Some(at) = own.iter().position(is_due) else { continue };
            let union = own.remove(at);
            let (fields, rest) = mem::take(others).into_iter().partition(|other| other.overlaps(&union));
            *others = rest;
            self.try_arms(side, &union, fields, found)?;
            return Ok(true);
        }
        Ok(false)
    }

    fn try_arms(
        &mut self,
        side: Side,
        union: &Slot,
        fields: Vec<Slot>,
        found: &mut Findings,
    ) -> Result<(), Error> {
        let mut arms = side.opened(union);
        let needed = arms.iter().map(Slot::end).max().unwrap_or(0);
        arms.retain(|arm| !arm.is_padding() && arm.size > 0);
        let is_namesake = |arm: &Slot| {
            let inner = side.types.fields(arm.shape.id).into_iter().filter(|_| !arm.is_named());
            let mut names = inner.map(|(field, _)| &field.name).chain([&arm.name]).map(|name| fold(name));
            names.any(|name| fields.iter().any(|field| field.is_named() && fold(&field.name) == name))
        };
        let (namesakes, rest): (Vec<_>, Vec<_>) = arms.into_iter().partition(is_namesake);
        let is_witnessed = !namesakes.is_empty();
        let candidates = if is_witnessed { namesakes } else { rest.iter().map(Slot::nameless).collect() };

        let mut trials = Vec::new();
        for arm in &candidates {
            let own = vec![arm.clone()];
            let others = fields.clone();
            let slots = if side.is_rust {
                Unpaired { rust: own, header: others }
            } else {
                Unpaired { rust: others, header: own }
            };
            let mut trial = Findings::default();
            self.spend(STEPS_OF_A_TRIAL)?;
            self.members(slots, &mut trial)?;
            trials.push((trial, arm));
        }
        trials.sort_by_key(|(trial, _)| trial.faults.len());

        let Some(last) = fields.iter().max_by_key(|field| field.end()) else { return Ok(()) };
        let (rust, header) = if side.is_rust { (union, last) } else { (last, union) };
        let is_storage =
            !side.is_rust && fields.iter().all(|field| field.is_padding() || self.rust.is_words(field));
        let agreeing = trials.iter().take_while(|(trial, _)| trial.agree()).count();
        match trials.first_mut() {
            _ if last.end() < needed && !side.is_rust => found.differ(Fault::Size, rust, header),
            Some((trial, arm)) if agreeing > 0 || is_witnessed => {
                if agreeing > 1 && !mem::take(&mut trial.pointers).is_empty() {
                    found.note(format!(
                        "the pointers in {} were not followed: several arms fit",
                        side.label(union)
                    ));
                }
                found.note(format!("of a union's arms, only {} was compared", self.arm_label(side, arm)));
                found.extend(trial);
            }
            _ if is_storage => {
                let name = self.rust.label(last);
                found.note(format!(
                    "only the size of a union was compared: Rust has plain integers for it ({name})"
                ));
            }
            _ => found.differ(Fault::Type, rust, header),
        }
        Ok(())
    }

    fn arm_label(&self, side: Side, arm: &Slot) -> String {
        if arm.name.is_empty() { "an anonymous one".into() } else { side.label(arm) }
    }
}
