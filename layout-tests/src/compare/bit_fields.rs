//! Finds the Rust fields that stand for bit-fields.

use std::mem;

use super::{Comparison, Fault, Findings, members::Unpaired, slot::Slot};
use crate::{Error, names::fold};

impl Comparison<'_> {
    /// Rust has no bit-fields, so any integers that cover their bytes stand for them.
    pub(super) fn cover_bit_fields(
        &mut self,
        slots: &mut Unpaired,
        found: &mut Findings,
    ) -> Result<(), Error> {
        let (bits, others): (Vec<_>, _) =
            mem::take(&mut slots.header).into_iter().partition(|slot| slot.bit_field);
        slots.header = others;
        self.spend(bits.len().saturating_mul(slots.rust.len()))?;
        let is_word = |slot: &Slot| {
            !slot.is_padding() && bits.iter().any(|field| field.overlaps(slot)) && self.rust.is_words(slot)
        };
        let (words, others): (Vec<_>, _) = mem::take(&mut slots.rust).into_iter().partition(is_word);
        slots.rust = others;
        for field in bits {
            let covered = |byte| words.iter().any(|word| (word.offset..word.end()).contains(&byte));
            let namesake = words.iter().find(|word| word.is_named() && fold(&word.name) == fold(&field.name));
            match namesake {
                Some(word) if !word.overlaps(&field) => found.differ(Fault::Offset, word, &field),
                _ if (field.offset..field.end()).all(covered) => {
                    let owner = self.header.label(&Slot { name: String::new(), ..field });
                    let owner = if owner.is_empty() { "an anonymous struct" } else { &owner };
                    found.note(format!(
                        "the bit-fields of {owner} were compared as whole bytes, not bit by bit"
                    ));
                }
                _ => slots.header.push(field),
            }
        }
        Ok(())
    }
}
