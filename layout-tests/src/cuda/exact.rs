//! Compares the crate's own types with `cuda.h`, in both directions.
//!
//! Here the same bytes are not enough: names, signs and `const` count too, and a `CUarray` is no `CUcontext`.

use cuda_params::raw::{
    HostPtr,
    layout::{self, CType, Kind, Layout},
};

use crate::{
    Report,
    report::ABSENT,
    types::{Id, Member, Type, Types},
};

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub types: &'a Types,
}

impl Comparison<'_> {
    /// Compares a struct with the header's struct of the same name.
    pub fn block(self, rust: &Layout, report: &mut Report) {
        let whole = (rust.name, "");
        let Some((id, align)) = self.types.record(rust.name) else {
            return report.differ(whole, "the struct", "declared", ABSENT);
        };
        report.blocks += 1;
        if rust.size != self.types.size(id) {
            report.differ(whole, "size", rust.size, self.types.size(id));
        }
        if rust.align < align {
            report.differ(whole, "alignment", rust.align, align);
        }
        if !self.same_kind(rust, id) {
            report.differ(whole, "type", describe(rust), self.types.describe(id));
        }
        self.fields(&Place { block: rust.name, path: String::new(), rust: 0, header: 0 }, rust, id, report);
    }

    fn fields(self, outer: &Place, rust: &Layout, id: Id, report: &mut Report) {
        let mut members = self.types.fields(id);
        for field in rust.fields().iter().filter(|field| !matches!(field.layout.kind, Kind::Padding)) {
            let found =
                members.iter().position(|(member, _)| member.name == field.name).map(|n| members.remove(n));
            let place = outer.enter(field.name, field.offset, found.map_or(0, |(_, offset)| offset));
            match (found, field.since) {
                (Some((member, offset)), since) => {
                    report.found(&format!("{}.{}", place.block, place.path), since.unwrap_or(0));
                    // The fields inside a misplaced one have all moved with it, which is not news.
                    if field.offset != offset {
                        report.differ(place.name(), "offset", place.rust, place.header);
                    }
                    self.field(&place, &field.layout, member, report);
                }
                (None, Some(since)) if !report.expects(since) => {}
                (None, _) => {
                    let rust = format!("{} at offset {}", c_name(&field.layout), place.rust);
                    report.differ(place.name(), "the field", rust, ABSENT);
                }
            }
        }
        for (member, offset) in members {
            let place = outer.enter(&member.name, 0, offset);
            let header = format!("{} at offset {}", self.types.c_name(member.id), place.header);
            report.differ(place.name(), "the field", ABSENT, header);
        }
    }

    fn field(self, place: &Place, rust: &Layout, member: &Member, report: &mut Report) {
        report.fields += 1;
        let size = self.types.size(member.id);
        if member.bit_field.is_some() {
            return report.differ(place.name(), "type", describe(rust), "a bit-field");
        } else if rust.size != size {
            report.differ(place.name(), "size", rust.size, size);
        } else if !self.same_type(rust, member.id) {
            return report.differ(place.name(), "type", describe(rust), self.types.describe(member.id));
        }

        let rust = flatten(rust).0;
        let id = self.types.flatten(member.id).0;
        let has_own_check = layout::mirrors().any(|mirror| mirror.layout.name == rust.name);
        if !has_own_check
            && !rust.fields().is_empty()
            && matches!(self.types.resolved(id), Type::Record { .. })
        {
            self.fields(place, rust, id, report);
        }
    }

    /// Whether the two are the same type, leaving aside what is inside structs and unions.
    pub fn same_type(self, rust: &Layout, id: Id) -> bool {
        let (rust, rust_lengths) = flatten(rust);
        let (id, lengths) = self.types.flatten(id);
        let sized_elsewhere = matches!(rust.kind, Kind::Struct(_) | Kind::Union(_) | Kind::Opaque);
        rust_lengths == lengths
            && (sized_elsewhere || rust.size == self.types.size(id))
            && self.same_kind(rust, id)
            && self.same_name(rust, id)
    }

    fn same_kind(self, rust: &Layout, id: Id) -> bool {
        match (rust.kind, self.types.resolved(id)) {
            // Plain `char` is signed on some targets and unsigned on others.
            (Kind::Unsigned | Kind::Signed, Type::Integer { name, .. }) if name == "char" => false,
            (Kind::Unsigned, Type::Integer { signed, .. }) => !signed,
            (Kind::Signed, Type::Integer { signed, .. }) => *signed,
            (Kind::Float, Type::Float { .. }) | (Kind::Enum, Type::Enum { .. }) => true,
            (Kind::Handle, Type::Pointer { to, .. }) => {
                rust.name != HostPtr::LAYOUT.name || matches!(self.types.resolved(*to), Type::Void)
            }
            (Kind::Pointer(target) | Kind::ConstPointer(target), Type::Pointer { to, .. }) => {
                matches!(rust.kind, Kind::ConstPointer(_)) == self.types.is_const(*to)
                    && self.same_type(&target(), *to)
            }
            (Kind::Opaque, Type::Void) => rust.name == "void",
            (Kind::Opaque, Type::Integer { name, .. }) => rust.name == name,
            (Kind::Struct(_), Type::Record { union, .. }) => !union,
            (Kind::Struct(_), Type::Incomplete { .. }) => true,
            (Kind::Union(_), Type::Record { union, .. }) => *union,
            _ => false,
        }
    }

    /// Whether `id` is the driver's type that `rust` is named after, if it is named after one.
    fn same_name(self, rust: &Layout, id: Id) -> bool {
        if !rust.name.starts_with("CU") {
            return true;
        }
        let Some(named) = self.types.named(rust.name) else { return false };
        // Many typedefs end at one integer type, so meeting there proves nothing.
        let distinct = |id: &Id| !matches!(self.types.get(*id), Type::Integer { .. });
        self.types
            .aliases(named)
            .filter(distinct)
            .any(|alias| self.types.aliases(id).any(|other| other == alias))
    }
}

/// A field's name and its offset on each side.
struct Place {
    block: &'static str,
    path: String,
    rust: usize,
    header: usize,
}

impl Place {
    fn enter(&self, field: &str, rust: usize, header: usize) -> Self {
        let path = if self.path.is_empty() { field.into() } else { format!("{}.{field}", self.path) };
        Self { block: self.block, path, rust: self.rust + rust, header: self.header + header }
    }

    fn name(&self) -> (&str, &str) {
        (self.block, &self.path)
    }
}

/// The element of an array of arrays, and their lengths from the outside in.
pub fn flatten(mut layout: &Layout) -> (&Layout, Vec<usize>) {
    let mut lengths = Vec::new();
    while let Kind::Array(element, length) = layout.kind {
        lengths.push(length);
        layout = element;
    }
    (layout, lengths)
}

/// The C type that a Rust type stands for.
pub fn c_name(layout: &Layout) -> String {
    let (element, lengths) = flatten(layout);
    let name = match element.kind {
        Kind::Pointer(target) => format!("{} *", c_name(&target())),
        Kind::ConstPointer(target) => format!("const {} *", c_name(&target())),
        Kind::Union(_) if element.name.is_empty() => "union".into(),
        _ => element.name.into(),
    };
    lengths.iter().fold(name, |text, length| format!("{text}[{length}]"))
}

pub fn describe(layout: &Layout) -> String {
    let kind = match flatten(layout).0.kind {
        Kind::Signed => "signed",
        Kind::Unsigned => "unsigned",
        Kind::Float => "floating",
        Kind::Enum => "enum",
        Kind::Handle | Kind::Pointer(_) | Kind::ConstPointer(_) => "pointer",
        Kind::Union(_) => "union",
        Kind::Struct(_) => "struct",
        _ => "other",
    };
    format!("{} ({kind})", c_name(layout))
}
