//! Writes compile-time assertions of layouts that agree with a header.

use std::path::Path;

use super::pairing::Checked;
use crate::{
    names::rust_identifier,
    rust::{items::Item, probe::Declared},
    types::Types,
};

/// The file's text, and the module that must include it.
pub fn write(rust: &Types, items: &[Item], checked: &Checked, header: &Path) -> (String, String) {
    let paired = checked.rows.iter().filter(|row| row.result.is_ok()).map(|row| row.item);
    let inner =
        items.iter().filter(|item| item.declared == Declared::ReprC && checked.seen.contains(&item.id));
    let mut items: Vec<_> = paired.chain(inner).collect();
    items.sort_by_key(|item| item.path());
    items.dedup_by_key(|item| item.path());

    let mut module: Vec<_> = items.first().map(|item| item.modules().collect()).unwrap_or_default();
    for item in &items {
        module.truncate(module.iter().zip(item.modules()).take_while(|(a, b)| *a == b).count());
    }
    let place = ["crate"].iter().chain(&module).copied().collect::<Vec<_>>().join("::");
    // In its debug form, a file's name cannot end the comment.
    let mut text = format!(
        "// Layouts that agree with {:?}. Written by `layout-tests --write`; do not edit.\n\
         // Use it with `include!` in the module `{place}`.\n",
        header.file_name().unwrap_or_default()
    );
    for item in items {
        let path: Vec<_> =
            item.modules().skip(module.len()).chain([item.name.as_str()]).map(rust_identifier).collect();
        text += &of_type(rust, item, &path.join("::"), path.len() == 1);
    }
    (text, place)
}

fn of_type(rust: &Types, item: &Item, path: &str, is_local: bool) -> String {
    let name = &item.name;
    let assertion = |value: String, number: usize, demand: String| {
        format!("const _: () = assert!({value} == {number}, \"{demand}, as in the header\");\n")
    };
    let size = rust.size(item.id);
    let mut text = "\n".to_owned();
    text += &assertion(
        format!("::core::mem::size_of::<{path}>()"),
        size,
        format!("{name} must be {size} B long"),
    );
    if let Some(align) = rust.align(item.id).filter(|_| rust.is_record(item.id)) {
        text += &assertion(
            format!("::core::mem::align_of::<{path}>()"),
            align,
            format!("{name} must be aligned to {align}"),
        );
    }
    let is_own = rust.declared_as(item.id).any(|found| found.scope == item.scope);
    for member in rust.members(item.id).iter().filter(|member| is_own && rust.size(member.id) > 0) {
        let (label, offset, size) =
            (format!("{name}.{}", member.rust_name()), member.offset.unwrap_or(0), rust.size(member.id));
        if member.private && !is_local {
            text += &format!("// {label} is private to its module, so it cannot be asserted here.\n");
            continue;
        }
        let field = rust_identifier(member.rust_name());
        text += &assertion(
            format!("::core::mem::offset_of!({path}, {field})"),
            offset,
            format!("{label} must be at offset {offset}"),
        );
        // To name a union's field takes `unsafe`, which the crate may forbid.
        if !rust.is_union(item.id) {
            let measure =
                "const fn size<T, F>(_: fn(&T) -> *const F) -> usize { ::core::mem::size_of::<F>() }";
            let value = format!("{{ {measure} size(|it: &{path}| ::core::ptr::addr_of!(it.{field})) }}");
            text += &assertion(value, size, format!("{label} must be {size} B long"));
        }
    }
    text
}
