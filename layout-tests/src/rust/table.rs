//! The types that `c_struct!` describes.

use std::collections::HashMap;

use cuda_params::raw::layout::{Kind, Layout};

use crate::{
    Error,
    types::{Declaration, Id, MAX_DEPTH, Member, Type, Types, VOID},
};

/// The layouts as types, and the id of each. They keep their C names.
pub fn read(layouts: &[Layout]) -> Result<(Types, Vec<Id>), Error> {
    let mut reader = Reader::default();
    let add = |reader: &mut Reader, layout: &Layout| {
        reader.add(layout, MAX_DEPTH).ok_or_else(|| Error::TooDeep { name: layout.name.into() })
    };
    let ids = layouts.iter().map(|layout| add(&mut reader, layout)).collect::<Result<_, _>>()?;
    while let Some((id, target)) = reader.waiting.pop() {
        let of = add(&mut reader, &target())?;
        reader.types.by_id.insert(id, Type::Qualified { of, constant: false });
    }
    Ok((reader.types, ids))
}

#[derive(Default)]
struct Reader {
    types: Types,
    /// Structs by the address of their fields, and pointers' targets by that of their function.
    known: HashMap<(usize, &'static str, usize, usize), Id>,
    /// Targets are read later, since a struct may point to itself.
    waiting: Vec<(Id, fn() -> Layout)>,
}

impl Reader {
    /// `None` if the type has more levels than `room`.
    fn add(&mut self, layout: &Layout, room: usize) -> Option<Id> {
        let name = layout.name.to_owned();
        let size = layout.size;
        let found = match layout.kind {
            Kind::Opaque if name == "void" => return Some(VOID),
            Kind::Unsigned | Kind::Opaque => Type::Integer { name, size, signed: false },
            Kind::Signed => Type::Integer { name, size, signed: true },
            Kind::Float => Type::Float { name, size },
            Kind::Enum => Type::Enum { name, size, values: Vec::new() },
            Kind::Handle => Type::Pointer { name, to: VOID, size },
            Kind::Pointer(target) | Kind::ConstPointer(target) => {
                let constant = matches!(layout.kind, Kind::ConstPointer(_));
                let of = self.target(target);
                Type::Pointer { name, to: self.insert(Type::Qualified { of, constant }), size }
            }
            Kind::Array(element, length) => {
                Type::Array { of: self.add(element, room.checked_sub(1)?)?, lengths: vec![length] }
            }
            Kind::Struct(_) | Kind::Union(_) => return self.record(layout, room.checked_sub(1)?),
            _ => Type::Other { name, size },
        };
        Some(self.named(layout, found))
    }

    fn record(&mut self, layout: &Layout, room: usize) -> Option<Id> {
        let key = (layout.fields().as_ptr().addr(), layout.name, layout.size, layout.align);
        if let Some(id) = self.known.get(&key) {
            return Some(*id);
        }
        let mut members = Vec::new();
        // A field with a date is an arm that only later versions of `cuda.h` lay over another field.
        for field in layout
            .fields()
            .iter()
            .filter(|field| field.since.is_none() && !matches!(field.layout.kind, Kind::Padding))
        {
            let id = self.add(&field.layout, room)?;
            members.push(Member {
                name: field.name.into(),
                offset: Some(field.offset),
                id,
                ..Member::default()
            });
        }
        let union = matches!(layout.kind, Kind::Union(_));
        let id =
            self.named(layout, Type::Record { name: layout.name.into(), size: layout.size, union, members });
        self.known.insert(key, id);
        Some(id)
    }

    fn target(&mut self, target: fn() -> Layout) -> Id {
        let key = (target as usize, "", 0, 0);
        self.known.get(&key).copied().unwrap_or_else(|| {
            let id = self.insert(Type::Void);
            self.known.insert(key, id);
            self.waiting.push((id, target));
            id
        })
    }

    /// Behind a typedef, a type is spelled by its bare name.
    fn named(&mut self, layout: &Layout, found: Type) -> Id {
        let id = self.insert(found);
        self.types.alignments.insert(id, layout.align);
        if layout.name.is_empty() {
            return id;
        }
        self.types
            .declarations
            .insert(id, Declaration { name: layout.name.into(), ..Declaration::default() });
        self.insert(Type::Typedef { name: layout.name.into(), of: id })
    }

    fn insert(&mut self, found: Type) -> Id {
        let id = self.types.by_id.len() + 1;
        self.types.by_id.insert(id, found);
        id
    }
}
