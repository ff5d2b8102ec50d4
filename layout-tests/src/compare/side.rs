//! One language's types, seen as slots.

use super::slot::{Shape, Slot, Witness};
use crate::{
    names,
    types::{Id, Member, Type, Types},
};

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub types: &'a Types,
    pub is_rust: bool,
}

/// A shape as a row of elements that are no arrays.
pub struct Elements {
    pub element: Id,
    pub count: usize,
    /// The bytes from one item to the next along each axis, the outermost first.
    pub strides: Vec<usize>,
}

impl<'a> Side<'a> {
    pub fn whole(self, id: Id) -> Slot {
        self.run(Shape { id, count: 1 })
    }

    pub fn run(self, shape: Shape) -> Slot {
        Slot {
            path: String::new(),
            name: String::new(),
            witness: Witness::Nameless,
            offset: 0,
            size: self.types.size(shape.id).saturating_mul(shape.count),
            shape,
            bit_field: false,
            owner: None,
            location: self.types.location(shape.id).cloned(),
        }
    }

    /// The members of a struct or union. A virtual base class is left out.
    pub fn members(self, id: Id) -> Vec<Slot> {
        let builtin =
            self.types.declared_as(id).any(|found| !self.is_rust && names::is_cuda_builtin(&found.name));
        let slot = |member: &Member| {
            let name = if self.is_rust { member.rust_name() } else { &member.name };
            let witness = match name {
                _ if names::is_invented(name) => Witness::Nameless,
                _ if names::is_padding(name) => Witness::Padding,
                // Such names belong to the compiler: gcc and clang differ on those of `max_align_t`.
                _ if builtin || !self.is_rust && name.starts_with("__") => Witness::Weak,
                _ => Witness::Strong,
            };
            let whole = self.whole(member.id);
            Some(Slot {
                path: name.into(),
                name: name.into(),
                witness,
                offset: member.offset?,
                size: member.bit_field.unwrap_or(whole.size),
                bit_field: member.bit_field.is_some(),
                owner: Some(id),
                location: member.location.clone().or_else(|| self.types.location(id).cloned()),
                ..whole
            })
        };
        self.types.members(id).iter().filter_map(slot).collect()
    }

    /// The type without typedefs, and without the Rust wrappers that add nothing to its bytes: tuple newtypes,
    /// `Option` of a pointer, `NonNull`, `MaybeUninit`, cells and atomics.
    pub fn unwrapped(self, id: Id) -> Id {
        let inner = |id: &Id| self.wrapped(*id).map(|inner| self.types.resolve(inner));
        std::iter::successors(Some(self.types.resolve(id)), inner).last().unwrap_or(id)
    }

    fn wrapped(self, id: Id) -> Option<Id> {
        let fills = |member: &&Member| self.types.size(member.id) == self.types.size(id);
        match self.types.get(id) {
            Type::Record { members, size: 1.., .. } if self.is_rust => {
                let is_std = names::is_in_std(&self.types.declarations.get(&id)?.scope);
                members
                    .iter()
                    .find(fills)
                    .filter(|member| is_std || member.name == "__0")
                    .map(|member| member.id)
            }
            Type::Variants { name, variants, .. }
                if name.trim_start_matches("core::option::").starts_with("Option<") =>
            {
                // For MSVC, each variant lies in a further struct.
                let inner = |id: Id| self.types.members(id).first().map(|member| member.id);
                let is_some =
                    |id: &Id| matches!(self.types.get(*id), Type::Record { name, .. } if name == "Some");
                let some = variants.iter().flat_map(|id| [Some(*id), inner(*id)]).flatten().find(is_some)?;
                self.types.members(some).iter().find(fills).map(|member| member.id)
            }
            _ => None,
        }
    }

    pub fn elements(self, shape: Shape) -> Elements {
        let mut element = self.unwrapped(shape.id);
        let mut count = shape.count;
        let mut strides = Vec::new();
        if count > 1 {
            strides.push(self.types.size(element));
        }
        while let Type::Array { of, lengths } = self.types.get(element) {
            let mut stride = self.types.size(element);
            for &length in lengths.iter().filter(|length| **length != 1) {
                count = count.saturating_mul(length);
                stride = stride.checked_div(length).unwrap_or(0);
                strides.push(stride);
            }
            element = self.unwrapped(*of);
        }
        Elements { element, count, strides }
    }

    /// The type of a slot that holds one value.
    pub fn single(self, slot: &Slot) -> Option<(Id, &'a Type)> {
        let Elements { element, count, .. } = self.elements(slot.shape);
        (count == 1 && !slot.bit_field).then(|| (element, self.types.get(element)))
    }

    pub fn is_union(self, slot: &Slot) -> bool {
        matches!(self.single(slot), Some((_, Type::Record { union: true, .. })))
    }

    /// The members of the struct or union in `slot`, in its place.
    pub fn opened(self, slot: &Slot) -> Vec<Slot> {
        let members = self.single(slot).map(|(id, _)| self.members(id)).unwrap_or_default();
        members.into_iter().map(|member| member.within(slot)).collect()
    }

    /// An array, cut wherever one of `others` starts or ends. `None` if there is no such place.
    pub fn cut(self, slot: &Slot, others: &[&Slot]) -> Option<Vec<Slot>> {
        let Elements { element, count, .. } = self.elements(slot.shape);
        let size = self.types.size(element);
        let edges = others.iter().flat_map(|other| [other.offset, other.end()]);
        let inside = edges
            .filter(|edge| count > 1 && (slot.offset..slot.end()).contains(edge))
            .map(|edge| edge - slot.offset);
        let mut cuts: Vec<_> =
            inside.flat_map(|edge| [edge / size, edge.div_ceil(size)]).chain([0, count]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let piece = |ends: &[usize]| {
            let run = self.run(Shape { id: element, count: ends[1] - ends[0] });
            let path = format!("[{}]", ends[0]);
            let offset = ends[0].saturating_mul(size);
            Slot { path, offset, witness: Witness::Element, owner: slot.owner, location: None, ..run }
                .within(slot)
        };
        (cuts.len() > 2).then(|| cuts.windows(2).map(piece).collect())
    }

    /// Whether the slot holds only integers, as the storage of bit-fields or of a union does.
    pub fn is_words(self, slot: &Slot) -> bool {
        let element = self.elements(slot.shape).element;
        match self.types.get(element) {
            Type::Integer { .. } | Type::Enum { .. } => true,
            Type::Record { .. } => {
                let members = self.members(element);
                matches!(members.iter().filter(|member| member.size > 0).collect::<Vec<_>>()[..], [only] if self.is_words(only))
            }
            _ => false,
        }
    }

    /// Whether a Rust type only stands in for one whose contents it does not know.
    pub fn is_opaque(self, id: Id) -> bool {
        let is_unused = |member: &Member| member.rust_name().starts_with('_');
        match self.types.get(self.unwrapped(id)) {
            Type::Enum { name, .. } if name == "c_void" => true,
            // bindgen gives a class that it knows nothing of one byte, `_address`.
            Type::Record { members, size: 1, .. } => members.iter().all(is_unused),
            _ => self.types.size(id) == 0,
        }
    }

    /// Whether a Rust type holds nothing but the address of something opaque.
    pub fn is_handle(self, id: Id) -> bool {
        let only = match self
            .types
            .members(id)
            .iter()
            .filter(|member| self.types.size(member.id) > 0)
            .collect::<Vec<_>>()[..]
        {
            [only] => only.id,
            _ => id,
        };
        self.types.target(self.unwrapped(only)).is_some_and(|target| self.is_opaque(target))
    }

    /// Whether a Rust type shares only its name with a struct of the `header`: it is opaque, or a handle, or a tag.
    pub fn is_only_a_name(self, id: Id, header: &Types, theirs: Id) -> bool {
        let fields = header.fields(theirs);
        let is_a_field = |member: &Member| {
            fields.iter().any(|(field, _)| names::fold(&field.name) == names::fold(&member.name))
        };
        // A struct that starts with an address may have been left unfinished.
        let is_start =
            fields.first().is_some_and(|(field, _)| header.target(field.id).is_some() && !field.private);
        let is_handle = self.is_handle(id) && !is_start && !self.types.members(id).iter().any(is_a_field);
        header.is_record(theirs)
            && (self.is_opaque(id) && self.types.size(id) != header.size(theirs)
                || is_handle && header.size(theirs) != self.types.size(id))
    }

    pub fn taken_for_a_name(self, id: Id, header: &str) -> String {
        format!(
            "{} has none of the fields of {header}, so it was taken for a handle or a tag",
            self.types.short_name(id)
        )
    }

    /// The type in a slot, its element, and the type that it was taken from.
    pub fn involved(self, slot: &Slot) -> impl Iterator<Item = Id> {
        let held = [slot.shape.id, self.types.flatten(slot.shape.id).0, self.elements(slot.shape).element];
        held.into_iter().chain(slot.owner).map(|id| self.types.resolve(id))
    }

    /// `Type.field`, for a note that holds wherever the type is used.
    pub fn label(self, slot: &Slot) -> String {
        let owner = slot.owner.and_then(|id| self.types.declared_as(id).find(|found| !found.name.is_empty()));
        super::slot::join(owner.map_or("", |found| names::without_arguments(&found.name)), &slot.name)
    }
}
