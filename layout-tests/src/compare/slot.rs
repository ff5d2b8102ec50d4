//! A run of bytes on one side of a comparison.

use crate::{
    names,
    types::{Id, Location},
};

/// `count` values of one type in a row. The count is above 1 only for a part of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub id: Id,
    pub count: usize,
}

/// What a slot's name is worth as a witness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witness {
    /// The other side must have the same name.
    Strong,
    /// It pairs with the same name but needs none, as `x` of `float2`.
    Weak,
    /// An anonymous member, a base class or a tuple's field.
    Nameless,
    /// A part of an array, which may also lie over padding.
    Element,
    /// The name says that the bytes hold nothing.
    Padding,
}

#[derive(Clone, Debug)]
pub struct Slot {
    /// From the type that is being compared, such as `origin.x`.
    pub path: String,
    /// The member's own name, or the one that the user has paired it with.
    pub name: String,
    pub witness: Witness,
    pub offset: usize,
    pub size: usize,
    pub shape: Shape,
    pub bit_field: bool,
    /// The struct or union that declares it.
    pub owner: Option<Id>,
    pub location: Option<Location>,
}

impl Slot {
    pub fn end(&self) -> usize {
        self.offset.saturating_add(self.size)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.offset < other.end() && other.offset < self.end()
    }

    pub fn is_padding(&self) -> bool {
        self.witness == Witness::Padding
    }

    pub fn is_named(&self) -> bool {
        matches!(self.witness, Witness::Strong | Witness::Weak)
    }

    /// Whether it may pair by name. Padding does only where it may as well be data.
    pub fn answers_to_its_name(&self) -> bool {
        !self.bit_field && (self.is_named() || self.is_padding() && names::may_be_data(&self.name))
    }

    /// The same bytes, with no name to disagree about.
    pub fn nameless(&self) -> Self {
        Self { witness: Witness::Nameless, ..self.clone() }
    }

    /// This slot of the type in `outer`, as a slot of the type around `outer`.
    pub fn within(self, outer: &Self) -> Self {
        Self {
            path: join(&outer.path, &self.path),
            offset: outer.offset.saturating_add(self.offset),
            location: self.location.or_else(|| outer.location.clone()),
            ..self
        }
    }
}

pub fn join(outer: &str, inner: &str) -> String {
    let dot = if outer.is_empty() || inner.is_empty() || inner.starts_with('[') { "" } else { "." };
    format!("{outer}{dot}{inner}")
}
