//! Says what to write in Rust.

use crate::{
    compare::{Block, Fault, Finding, RESULT, Slot},
    names::{is_cuda_builtin, rust_identifier, without_arguments},
    rules::Rules,
    types::{Id, Type, Types},
};

pub fn suggest(rust: &Types, header: &Types, block: &Block, finding: &Finding, rules: &Rules) -> String {
    let name_of = |slot: &Slot| rust.c_name(slot.owner.unwrap_or(block.pair.rust));
    let (ours, theirs) = match (&finding.rust, &finding.header) {
        (Some(ours), Some(theirs)) => (ours, theirs),
        (None, Some(theirs)) if theirs.bit_field => {
            return format!("cover bytes {} to {} with an integer field", theirs.offset, theirs.end() - 1);
        }
        (None, Some(theirs)) => {
            return format!(
                "add `{}` at offset {}, in place of any padding",
                field(header, theirs, theirs),
                theirs.offset
            );
        }
        (ours, None) => {
            let name = ours.as_ref().map_or("", |slot| &slot.name);
            return format!("remove `{name}`, or name it `_pad` if it is padding");
        }
    };
    let is_argument =
        theirs.owner.is_some_and(|owner| matches!(header.resolved(owner), Type::Function { .. }));
    match &finding.fault {
        Fault::Stated(stated) => stated.fix.clone(),
        Fault::Size | Fault::Type if is_argument => match rust_type(header, theirs.shape.id) {
            _ if theirs.size == 0 => "return nothing".into(),
            wanted if finding.path.ends_with(RESULT) => format!("return `{wanted}`"),
            wanted if ours.name.is_empty() => format!("use `{wanted}`"),
            _ => format!("write `{}`", field(header, ours, theirs)),
        },
        Fault::Size | Fault::Offset if is_reordered(rust, ours.owner.unwrap_or(block.pair.rust)) => {
            format!("add `#[repr(C)]` to {}, whose fields Rust has reordered", name_of(ours))
        }
        Fault::Alignment => {
            let align = header.align(theirs.shape.id).unwrap_or(0);
            match rust.is_record(ours.shape.id) {
                true => format!("write `#[repr(C, align({align}))]` on {}, and no `packed`", name_of(ours)),
                false => wrap(rust, ours, align),
            }
        }
        Fault::Size if ours.owner.is_none() => {
            match theirs.owner.is_none() && header.is_record(theirs.shape.id) {
                true if block.findings.faults.len() > 1 => "mend the other mismatches first".into(),
                true => resize(rust, header, ours, theirs),
                false => format!("use `{}`", rust_type(header, theirs.shape.id)),
            }
        }
        Fault::Size if rust.is_record(ours.shape.id) && header.is_record(theirs.shape.id) => {
            format!(
                "make {} {} bytes long, with the fields of {}",
                rust.c_name(ours.shape.id),
                theirs.size,
                header.c_name(theirs.shape.id)
            )
        }
        Fault::Size | Fault::Type if ours.name.is_empty() => {
            format!("use `{}`", rust_type(header, theirs.shape.id))
        }
        Fault::Size | Fault::Type => format!("write `{}`", field(header, ours, theirs)),
        Fault::Offset => match block.findings.faults.iter().find(|earlier| moves(earlier, ours)) {
            Some(own) if own.path == finding.path => suggest(rust, header, block, own, rules),
            Some(earlier) => format!("mend `{}` first, which moves this field", earlier.path),
            None => move_field(rust, header, ours, theirs),
        },
        Fault::Name => {
            let key = format!(
                "{}.{}",
                without_arguments(&name_of(ours)),
                finding.path.rsplit('.').next().unwrap_or_default()
            );
            let name = &theirs.name;
            format!("rename it `{}`, or say {}", rust_identifier(name), rules.how_to_pair(&key, name))
        }
        Fault::Absent | Fault::Target => "mend the type that it leads to".into(),
    }
}

fn is_reordered(rust: &Types, id: Id) -> bool {
    !rust.members(id).iter().map(|member| member.offset).is_sorted()
}

/// Whether `finding` is about a field that is too long, too short or missing, and lies before `slot`.
fn moves(finding: &Finding, slot: &Slot) -> bool {
    matches!(finding.fault, Fault::Size | Fault::Absent)
        && !finding.path.is_empty()
        && finding.first_difference().is_some_and(|byte| byte <= slot.offset)
}

fn resize(rust: &Types, header: &Types, ours: &Slot, theirs: &Slot) -> String {
    match (theirs.size.checked_sub(ours.size), header.align(theirs.shape.id)) {
        (Some(missing), _) => format!("end it with `_pad: [u8; {missing}]`"),
        (None, Some(align)) if rust.align(ours.shape.id) > Some(align) => {
            format!(
                "remove any `align`, or write `#[repr(C, packed({align}))]`: the header aligns it to {align}"
            )
        }
        (None, _) => format!("remove {} bytes of padding from its end", ours.size - theirs.size),
    }
}

fn move_field(rust: &Types, header: &Types, ours: &Slot, theirs: &Slot) -> String {
    let aligns = rust.align(ours.shape.id).zip(header.align(theirs.shape.id));
    let packed = theirs.owner.and_then(|id| header.align(id));
    match (aligns, packed) {
        (Some((have, need)), _)
            if have < need && ours.offset.checked_next_multiple_of(need) == Some(theirs.offset) =>
        {
            format!(
                "{} has an alignment of {need}, so {}",
                header.c_name(theirs.shape.id),
                wrap(rust, ours, need)
            )
        }
        (Some((have, _)), Some(packed)) if packed < have && theirs.offset < ours.offset => {
            format!("the header packs the struct, so write `#[repr(C, packed({packed}))]`")
        }
        _ => {
            let members = theirs.owner.map_or(&[][..], |id| header.members(id));
            let before = members.iter().take_while(|member| member.name != theirs.name).last();
            let place = before.filter(|member| !member.name.is_empty());
            let place = place.map_or(String::new(), |member| format!(", after `{}`", member.name));
            format!("put `{}` at offset {}{place}", ours.name, theirs.offset)
        }
    }
}

fn wrap(rust: &Types, slot: &Slot, align: usize) -> String {
    format!("use a type such as `#[repr(C, align({align}))] struct Aligned({});`", rust.c_name(slot.shape.id))
}

/// A field with the name of `named` and the type of `typed`.
fn field(header: &Types, named: &Slot, typed: &Slot) -> String {
    let name =
        if named.name.is_empty() { "inner" } else { named.path.rsplit('.').next().unwrap_or_default() };
    format!("{}: {}", rust_identifier(name), rust_type(header, typed.shape.id))
}

/// The Rust type that has the bytes of a C type.
fn rust_type(header: &Types, id: Id) -> String {
    let typedef = |wanted: &[&str]| header.declared_as(id).any(|found| wanted.contains(&found.name.as_str()));
    let bits = header.size(id).saturating_mul(8);
    let named = header.declared_as(id).map(|found| found.name.as_str()).find(|name| !name.is_empty());
    match header.resolved(id) {
        _ if typedef(&["size_t", "uintptr_t"]) => "usize".into(),
        _ if typedef(&["ptrdiff_t", "intptr_t", "ssize_t"]) => "isize".into(),
        _ if typedef(&["__half", "_Float16"]) => "half::f16".into(),
        _ if typedef(&["__nv_bfloat16"]) => "half::bf16".into(),
        Type::Void | Type::Incomplete { .. } => "c_void".into(),
        Type::Integer { name, .. } if name == "char" => "c_char".into(),
        Type::Integer { name, .. } if name == "_Bool" || name == "bool" => "bool".into(),
        // The width of `long` depends on the target.
        Type::Integer { name, signed, .. } if name.matches("long").count() == 1 && named.is_none() => {
            if *signed { "c_long" } else { "c_ulong" }.into()
        }
        Type::Integer { signed: true, .. } => format!("i{bits}"),
        Type::Enum { values, .. } if values.iter().any(|(_, value)| *value < 0) => format!("i{bits}"),
        Type::Float { size: 4 | 8, .. } => format!("f{bits}"),
        Type::Integer { .. } | Type::Enum { .. } | Type::Float { .. } => format!("u{bits}"),
        Type::Complex { .. } => format!("[f{}; 2]", bits / 2),
        Type::Pointer { to, .. } => match header.resolved(*to) {
            Type::Function { returns, arguments, .. } => {
                let arguments: Vec<_> = arguments.iter().map(|id| rust_type(header, *id)).collect();
                let result =
                    (header.size(*returns) > 0).then(|| format!(" -> {}", rust_type(header, *returns)));
                format!(
                    "Option<unsafe extern \"C\" fn({}){}>",
                    arguments.join(", "),
                    result.unwrap_or_default()
                )
            }
            _ => {
                format!("*{} {}", if header.is_const(*to) { "const" } else { "mut" }, rust_type(header, *to))
            }
        },
        Type::Array { of, lengths } => {
            lengths.iter().rfold(rust_type(header, *of), |text, n| format!("[{text}; {n}]"))
        }
        Type::Record { members, .. } if named.is_some_and(is_cuda_builtin) && !members.is_empty() => {
            format!("[{}; {}]", rust_type(header, members[0].id), members.len())
        }
        _ => named.map_or_else(|| format!("[u8; {}]", header.size(id)), str::to_owned),
    }
}
