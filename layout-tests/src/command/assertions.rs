//! Writes compile-time assertions of layouts that agree with a header.

use std::{collections::HashSet, fs, path::Path};

use crate::{
    Error,
    c::File,
    names::rust_identifier,
    pairing::{Checked, Kind, Verdict},
    rust::{Crate, Declared, Item},
    types::{Id, Location, Type, Types},
    value::Value,
};

pub struct Written {
    pub text: String,
    /// The module that must include it.
    pub module: String,
}

impl Written {
    /// How `file` differs from it, and where. Comments, and how the file was saved or formatted, do not count.
    pub fn staleness(&self, file: &Path) -> Result<Option<(String, Location)>, Error> {
        let stored = fs::read_to_string(file).map_err(Error::at(file))?;
        let assertions = |text: &str| {
            let mut all = Vec::<(u64, String)>::new();
            let mut depth = 0;
            let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
            for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with("//")) {
                match all.last_mut().filter(|(_, last)| depth > 0 || !last.ends_with(';')) {
                    Some((_, last)) => *last += line,
                    None => all.push((number, line.into())),
                }
                depth +=
                    line.matches(['(', '{']).count() as isize - line.matches([')', '}']).count() as isize;
            }
            all
        };
        let key = |text: &str| text.replace([' ', ','], "");
        let [stored, fresh] = [stored.as_str(), &self.text].map(assertions);
        let [stored_keys, fresh_keys] =
            [&stored, &fresh].map(|all| HashSet::<_>::from_iter(all.iter().map(|(_, text)| key(text))));
        let at = |line| Location { file: fs::canonicalize(file).unwrap_or(file.into()).into(), line };
        let stale = stored.iter().find(|(_, text)| !fresh_keys.contains(&key(text)));
        let missing = fresh.iter().find(|(_, text)| !stored_keys.contains(&key(text)));
        Ok(match (stale, missing) {
            (Some((line, _)), _) => Some(("its assertions are stale, from this one on".into(), at(*line))),
            (None, Some((_, text))) => Some((format!("its assertions are stale: it lacks `{text}`"), at(1))),
            (None, None) => None,
        })
    }
}

pub fn write(krate: &Crate, checked: &Checked, files: &[File]) -> Written {
    let agreeing = |kinds: &'static [Kind]| {
        checked
            .rows
            .iter()
            .filter(|row| row.verdict == Verdict::Agrees && kinds.contains(&row.kind))
            .map(|row| row.item)
    };
    let waived: HashSet<_> =
        checked.rows.iter().filter(|row| row.verdict == Verdict::Waived).map(|row| row.item.path()).collect();
    let is_seen = |item: &&Item| {
        item.declared == Declared::ReprC && item.id.is_some_and(|id| checked.seen.contains(&id))
    };
    let inner =
        krate.items.iter().filter(is_seen).filter(|item| item.id.is_some_and(|id| krate.types.size(id) > 0));
    let mut items: Vec<_> = agreeing(&[Kind::Type, Kind::Enum]).chain(inner).collect();
    items.retain(|item| {
        item.declared != Declared::Generic && !item.is_local && !waived.contains(&item.path())
    });
    items.sort_by_key(|item| item.path());
    items.dedup_by_key(|item| item.path());
    let constants =
        Vec::from_iter(agreeing(&[Kind::Constant]).filter(|item| item.declared == Declared::Constant));

    let mut module: Vec<_> =
        items.first().or(constants.first()).map(|item| item.modules().collect()).unwrap_or_default();
    for item in &items {
        module.truncate(module.iter().zip(item.modules()).take_while(|(a, b)| *a == b).count());
    }
    let place = ["crate"].iter().chain(&module).copied().collect::<Vec<_>>().join("::");
    // In its debug form, a file's name cannot end the comment.
    let mut text = format!(
        "// Layouts that agree with {}. Written by `layout-tests --write`; do not edit.\n\
         // Use it with `include!` in the module `{place}`.\n",
        crate::names::some_of(
            files.iter().map(|file| format!("{:?}", file.path.file_name().unwrap_or_default()))
        )
    );
    for item in items {
        let path: Vec<_> =
            item.modules().skip(module.len()).chain([item.name.as_str()]).map(rust_identifier).collect();
        text += &of_type(&krate.types, item, &path.join("::"), path.len() == 1);
    }
    // A constant in another module may be private.
    for item in constants.into_iter().filter(|item| item.modules().eq(module.iter().copied())) {
        if let (Some(Value::Integer { value, .. }), Some(Type::Integer { .. })) =
            (&item.value, item.id.map(|id| krate.types.get(id)))
        {
            text +=
                &assertion(format!("{} as i128", item.name), value, format!("{} must be {value}", item.name));
        }
    }
    Written { text, module: place }
}

fn assertion(value: String, number: impl std::fmt::Display, demand: String) -> String {
    format!("const _: () = assert!({value} == {number}, \"{demand}, as in the header\");\n")
}

/// The type of a field as any module can write it, if it is made of numbers or addresses.
fn plain_type(rust: &Types, id: Id) -> Option<String> {
    match rust.get(id) {
        Type::Integer { name, .. } | Type::Float { name, .. } => Some(name.clone()),
        Type::Pointer { name, .. } => ["*const ", "*mut "]
            .iter()
            .find(|start| name.starts_with(*start))
            .map(|start| format!("{start}_")),
        Type::Array { of, lengths } => {
            Some(lengths.iter().rfold(plain_type(rust, *of)?, |text, n| format!("[{text}; {n}]")))
        }
        _ => None,
    }
}

fn of_type(rust: &Types, item: &Item, path: &str, is_local: bool) -> String {
    let name = &item.name;
    let id = item.id.unwrap_or_default();
    let size = rust.size(id);
    let mut text = "\n".to_owned();
    text += &assertion(
        format!("::core::mem::size_of::<{path}>()"),
        size,
        format!("{name} must be {size} B long"),
    );
    if let Some(align) = rust.align(id).filter(|_| rust.is_record(id)) {
        text += &assertion(
            format!("::core::mem::align_of::<{path}>()"),
            align,
            format!("{name} must be aligned to {align}"),
        );
    }
    if let (Type::Enum { values, .. }, false) = (rust.get(id), item.declared == Declared::Alias) {
        for (variant, value) in values {
            text += &assertion(
                format!("{path}::{} as i64", rust_identifier(variant)),
                value,
                format!("{name}.{variant} must be {value}"),
            );
        }
    }
    let is_own = rust
        .declared_as(id)
        .any(|found| found.scope.split_once("::").is_some_and(|(_, modules)| modules == item.modules));
    for member in rust.members(id).iter().filter(|member| is_own && rust.size(member.id) > 0) {
        let label = format!("{name}.{}", member.rust_name());
        let offset = member.offset.unwrap_or(0);
        let size = rust.size(member.id);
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
        if !rust.is_union(id) {
            let measure =
                "const fn size<T, F>(_: fn(&T) -> *const F) -> usize { ::core::mem::size_of::<F>() }";
            let value = format!("{{ {measure} size(|it: &{path}| ::core::ptr::addr_of!(it.{field})) }}");
            text += &assertion(value, size, format!("{label} must be {size} B long"));
            if let Some(kind) = plain_type(rust, member.id) {
                let address = format!("|it: &{path}| ::core::ptr::addr_of!(it.{field})");
                text += &format!(
                    "const _: () = {{ let _as_in_the_header: fn(&{path}) -> *const {kind} = {address}; }};\n"
                );
            }
        }
    }
    text
}
