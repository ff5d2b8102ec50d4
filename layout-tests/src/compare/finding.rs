//! What the comparison of two types found.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::slot::{Slot, join};
use crate::types::Id;

/// A type that holds another twice has twice its faults, and so on upwards, so they are cut off.
const MAX_FAULTS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Size,
    Alignment,
    Offset,
    Type,
    Name,
    /// Only one side has the field.
    Absent,
    /// It leads to types that differ, and that are judged by themselves.
    Target,
    Stated(Rc<Stated>),
}

/// A fault that lies in no bytes, in the words of whoever found it.
#[derive(Debug, PartialEq, Eq)]
pub struct Stated {
    property: &'static str,
    /// Rust's and the header's.
    pub values: [String; 2],
    pub fix: String,
}

impl Fault {
    pub fn property(&self) -> &'static str {
        match self {
            Self::Size => "size",
            Self::Alignment => "alignment",
            Self::Offset => "offset",
            Self::Type => "type",
            Self::Name => "name",
            Self::Absent => "the field",
            Self::Target => "target",
            Self::Stated(stated) => stated.property,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub fault: Fault,
    /// In Rust's names, as far as Rust has them. Empty for the type as a whole.
    pub path: String,
    pub rust: Option<Slot>,
    pub header: Option<Slot>,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub faults: Vec<Finding>,
    pub notes: BTreeSet<String>,
    /// The targets that are still to be compared, each with the finding to make if they differ.
    pub pointers: BTreeMap<(Id, Id), Finding>,
    /// How many fields were paired.
    pub fields: usize,
}

impl Finding {
    pub fn new(fault: Fault, rust: Option<&Slot>, header: Option<&Slot>) -> Self {
        let path = rust.or(header).map(|slot| slot.path.clone()).unwrap_or_default();
        Self { fault, path, rust: rust.cloned(), header: header.cloned() }
    }

    pub fn stated(
        property: &'static str,
        [rust, header]: [&Slot; 2],
        values: [String; 2],
        fix: String,
    ) -> Self {
        Self::new(Fault::Stated(Rc::new(Stated { property, values, fix })), Some(rust), Some(header))
    }

    /// The first byte that means something else on the two sides.
    pub fn first_difference(&self) -> Option<usize> {
        let slots = self.rust.iter().chain(&self.header);
        match self.fault {
            Fault::Alignment | Fault::Target | Fault::Stated(_) => None,
            Fault::Size if slots.clone().all(|slot| slot.owner.is_none()) => slots.map(Slot::end).min(),
            _ => slots.map(|slot| slot.offset).min(),
        }
    }

    fn within(&self, rust: &Slot, header: &Slot) -> Self {
        // What was found about a type as a whole is about the field that holds it.
        let moved = |slot: &Option<Slot>, outer: &Slot| match slot {
            Some(slot) if slot.owner.is_none() => Some(outer.clone()),
            _ => slot.clone().map(|slot| slot.within(outer)),
        };
        let path = join(&rust.path, &self.path);
        let rust = moved(&self.rust, rust);
        let header = moved(&self.header, header);
        Self { fault: self.fault.clone(), path, rust, header }
    }
}

impl Findings {
    pub fn agree(&self) -> bool {
        self.faults.is_empty()
    }

    pub fn add(&mut self, finding: Finding) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(finding);
        } else {
            self.note(format!("only the first {MAX_FAULTS} mismatches of a type are listed"));
        }
    }

    pub fn differ(&mut self, fault: Fault, rust: &Slot, header: &Slot) {
        self.add(Finding::new(fault, Some(rust), Some(header)));
    }

    pub fn note(&mut self, note: String) {
        self.notes.insert(note);
    }

    /// Adds what was found in the same bytes.
    pub fn extend(&mut self, other: &Self) {
        self.extend_with(other, Finding::clone);
    }

    /// Adds what was found inside two slots.
    pub fn extend_within(&mut self, inner: &Self, rust: &Slot, header: &Slot) {
        self.extend_with(inner, |finding| finding.within(rust, header));
    }

    fn extend_with(&mut self, other: &Self, moved: impl Fn(&Finding) -> Finding) {
        other.faults.iter().for_each(|finding| self.add(moved(finding)));
        self.notes.extend(other.notes.iter().cloned());
        for (targets, pointer) in &other.pointers {
            self.pointers.entry(*targets).or_insert_with(|| moved(pointer));
        }
        self.fields = self.fields.saturating_add(other.fields);
    }
}
