//! What a crate that was compiled with probes declares.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

use super::{
    entry::{Declared, Entry},
    imports::{LINK_NAME, PREFIX, STATIC, VARIADIC},
    scan::PROBE,
};
use crate::{
    types::{
        Declaration, Id, Location, Type, Types,
        llvm::{Definition, Module},
    },
    value::Value,
};

/// A function in the crate's root, whose scope tells the crate's name.
pub const ROOT: &str = "layout_tests_root";

pub struct Crate {
    pub types: Types,
    pub items: Vec<Item>,
    /// The other programs of its package.
    pub unread: Vec<String>,
}

pub struct Item {
    /// The modules around it, such as `ffi::`.
    pub modules: String,
    /// That of a type's constant is `Type::NAME`.
    pub name: String,
    pub declared: Declared,
    /// Its type. `None` if it was left out of the build.
    pub id: Option<Id>,
    /// The linker's name for a function or a static.
    pub symbol: String,
    pub value: Option<Value>,
    /// Whether it is declared in a function, where no other code can name it.
    pub is_local: bool,
    /// Whether rustc would describe it, were it in the build.
    pub is_probed: bool,
    /// Its line, or one before it.
    pub location: Option<Location>,
}

impl Item {
    fn new(entry: &Entry, modules: &str, id: Option<Id>) -> Self {
        Self {
            modules: modules.into(),
            name: entry.owner.iter().fold(entry.name.clone(), |name, owner| format!("{owner}::{name}")),
            declared: entry.declared,
            id,
            symbol: entry.name.clone(),
            value: None,
            is_local: entry.is_local,
            is_probed: entry.is_probed,
            location: Some(Location { file: entry.file.as_path().into(), line: entry.line }),
        }
    }

    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.modules.split_terminator("::")
    }

    /// The path from the crate's root, such as `ffi::Params`.
    pub fn path(&self) -> String {
        format!("{}{}", self.modules, self.name)
    }

    /// Whether `name` is this item, or a module around it.
    pub fn is_in(&self, name: &str) -> bool {
        let name = name.trim_start_matches("crate::");
        let is_start_of = |path: &str| {
            path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
        };
        is_start_of(&self.name) || is_start_of(&self.path())
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.declared, Declared::Constant | Declared::Flag)
    }

    pub fn is_symbol(&self) -> bool {
        matches!(
            self.declared,
            Declared::Function | Declared::RustFunction | Declared::Static | Declared::Macro
        )
    }
}

/// The modules in a scope such as `app::ffi::_::layout_tests_probe_3::`.
fn modules_of(scope: &str) -> String {
    let names = scope.split_terminator("::").skip(1);
    names
        .take_while(|name| *name != "_" && !name.starts_with(PROBE))
        .map(|name| format!("{name}::"))
        .collect()
}

impl Crate {
    pub fn new(Module { types, functions, statics }: Module, entries: &[Entry]) -> Self {
        let mut krate = Self { types, items: Vec::new(), unread: Vec::new() };
        let entry = |name: &str| entries.get(name.strip_prefix(PROBE)?.parse::<usize>().ok()?);
        let mut built = Vec::new();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        let symbols = entries.iter().filter(|entry| {
            matches!(entry.declared, Declared::Function | Declared::RustFunction | Declared::Static)
        });
        symbols.for_each(|entry| by_name.entry(entry.name.as_str()).or_default().push(entry));
        let remarks: HashMap<_, _> =
            statics.iter().map(|found| ((&*found.scope, &*found.name), found)).collect();

        for (found, is_static) in
            functions.iter().map(|found| (found, false)).chain(statics.iter().map(|found| (found, true)))
        {
            let modules = modules_of(&found.scope);
            let block = found.scope.split_terminator("::").last().and_then(entry);
            let namesakes = by_name.get(found.name.as_str()).map_or(&[][..], Vec::as_slice);
            let item = match (entry(&found.name), block) {
                (Some(entry), _) if entry.declared == Declared::Macro => {
                    built.push(entry);
                    None
                }
                (Some(entry), _) if is_static => {
                    built.push(entry);
                    Some(Item { value: krate.value(found), ..Item::new(entry, &modules, Some(found.id)) })
                }
                (Some(entry), _) if entry.declared == Declared::Constant => None,
                (None, Some(entry)) if entry.declared == Declared::Constant => Some(Item {
                    name: found.name.clone(),
                    value: krate.value(found),
                    ..Item::new(entry, &modules, Some(found.id))
                }),
                (Some(entry), _) => krate.probed_type(entry, found, &modules).inspect(|_| built.push(entry)),
                (None, Some(block)) if !is_static => {
                    let own = namesakes
                        .iter()
                        .filter(|own| (&own.file, &own.modules) == (&block.file, &block.modules))
                        .find(|own| own.line >= block.line);
                    built.extend(own);
                    let remark =
                        |name| remarks.get(&(&*format!("{}{}::", found.scope, found.name), name)).copied();
                    let symbol = remark(LINK_NAME)
                        .map(|name| String::from_utf8_lossy(&name.target).trim_start_matches('\u{1}').into());
                    let mut item = krate.symbol(
                        found,
                        own.copied().or(Some(block)),
                        &modules,
                        remark(VARIADIC).is_some(),
                    );
                    item.symbol = symbol.unwrap_or(item.symbol);
                    Some(item)
                }
                _ => found.symbol.as_ref().map(|symbol| {
                    let own = namesakes.iter().find(|own| own.modules == modules).or(namesakes.first());
                    built.extend(own);
                    Item { symbol: symbol.clone(), ..krate.symbol(found, own.copied(), &modules, false) }
                }),
            };
            krate.items.extend(item);
        }
        functions
            .iter()
            .filter(|found| found.name == ROOT)
            .for_each(|found| krate.add_used_types(&found.scope));
        krate.add_left_out(entries, &built);
        krate.items.sort_by(|a, b| (&a.modules, &a.name).cmp(&(&b.modules, &b.name)));
        // A name that a macro declares under two conditions has two probes.
        krate.items.dedup_by(|a, b| (&a.modules, &a.name, a.id) == (&b.modules, &b.name, b.id));
        krate
    }

    /// What the first argument of a function points to.
    fn first_target(&self, function: Id) -> Option<Id> {
        let Type::Function { arguments, .. } = self.types.resolved(function) else { return None };
        // A pointer to an unsized type is a struct.
        let pointer = self.types.members(*arguments.first()?).first().map_or(arguments[0], |data| data.id);
        self.types.target(pointer)
    }

    fn probed_type(&self, entry: &Entry, probe: &Definition, modules: &str) -> Option<Item> {
        let id = self.first_target(probe.id)?;
        let declared = self.types.declared_as(id).next();
        let mut item = Item::new(entry, modules, Some(id));
        if entry.is_template {
            item.name =
                if entry.declared == Declared::Generic { entry.name.clone() } else { declared?.name.clone() };
        }
        declared.is_none_or(|found| !found.scope.contains(PROBE)).then_some(item)
    }

    fn symbol(
        &mut self,
        found: &Definition,
        entry: Option<&Entry>,
        modules: &str,
        is_variadic: bool,
    ) -> Item {
        let (declared, of) = match self.types.resolved(found.id) {
            _ if found.arguments.first().is_some_and(|name| name == STATIC) => {
                (Declared::Static, self.first_target(found.id).unwrap_or_default())
            }
            Type::Function { returns, arguments, .. } => {
                let function =
                    Type::Function { returns: *returns, arguments: arguments.clone(), variadic: is_variadic };
                let is_rusts = entry.is_some_and(|entry| entry.declared == Declared::RustFunction);
                (if is_rusts { Declared::RustFunction } else { Declared::Function }, self.types.add(function))
            }
            _ => (Declared::Static, found.id),
        };
        let as_written = |name: &String| {
            name.strip_prefix(PREFIX)
                .and_then(|rest| rest.split_once('_'))
                .map_or(name.clone(), |it| it.1.into())
        };
        let declaration =
            Declaration { scope: format!("crate::{modules}"), name: found.name.clone(), location: None };
        Item {
            modules: modules.into(),
            name: found.name.clone(),
            declared,
            id: Some(self.types.declare(declaration, of, found.arguments.iter().map(as_written).collect())),
            symbol: found.name.clone(),
            value: None,
            is_local: false,
            is_probed: true,
            location: entry.map(|entry| Location { file: entry.file.as_path().into(), line: entry.line }),
        }
    }

    /// The value of a number, of a string, or of a wrapper around one.
    fn value(&self, found: &Definition) -> Option<Value> {
        let only_member = |id: &Id| match Vec::from_iter(
            self.types.members(*id).iter().filter(|it| self.types.size(it.id) > 0),
        )[..]
        {
            [only] => Some(only.id),
            _ => None,
        };
        let id = std::iter::successors(Some(found.id), only_member).last()?;
        let size = self.types.size(id);
        let mut bytes = [0; 16];
        bytes.get_mut(..found.bytes.len())?.copy_from_slice(&found.bytes);
        let bits = i128::from_le_bytes(bytes);
        let spare = 128_usize.checked_sub(8 * size)?;
        let name = self.types.c_name(id);
        let is_text = ["&str", "&CStr", "&[u8]", "&[u8; "].iter().any(|start| name.starts_with(start));
        Some(match self.types.resolved(id) {
            _ if is_text => Value::Text(found.target.strip_suffix(&[0]).unwrap_or(&found.target).into()),
            Type::Float { size: 4, .. } => Value::Real { value: f32::from_bits(bits as u32).into(), size },
            Type::Float { size: 8, .. } => Value::Real { value: f64::from_bits(bits as u64), size },
            Type::Integer { signed: true, .. } => Value::Integer { value: bits << spare >> spare, size },
            Type::Enum { values, .. } => {
                let is_it = |value: &i128| (value ^ bits) << spare == 0;
                Value::Integer { value: values.iter().map(|it| it.1.into()).find(is_it)?, size }
            }
            Type::Integer { .. } | Type::Pointer { .. } if size > 0 && !found.is_address => {
                Value::Integer { value: bits, size }
            }
            _ => return None,
        })
    }

    /// A struct that a macro of another crate makes has no probe, but rustc describes it if some code uses it.
    fn add_used_types(&mut self, root: &str) {
        let probed: HashSet<_> = self.items.iter().map(Item::path).collect();
        for (&id, found) in self.types.declarations.iter().filter(|(_, found)| found.scope.starts_with(root))
        {
            let is_plain = found.qualified().chars().all(|c| c.is_alphanumeric() || "_:".contains(c));
            let is_variant = self.types.named(found.scope.trim_end_matches(':')).is_some();
            let modules = found.scope[root.len()..].to_owned();
            let name = found.name.clone();
            let is_new = !found.scope.contains(PROBE) && !probed.contains(&format!("{modules}{name}"));
            if is_plain && !is_variant && is_new && self.types.is_record(id) {
                let declared = Declared::ByMacro;
                let symbol = String::new();
                self.items.push(Item {
                    modules,
                    name,
                    declared,
                    id: Some(id),
                    symbol,
                    value: None,
                    is_local: false,
                    is_probed: true,
                    location: None,
                });
            }
        }
    }

    /// Adds what may face C, unless its module has another of that name and kind among the `built`.
    fn add_left_out(&mut self, entries: &[Entry], built: &[&Entry]) {
        fn key(entry: &Entry) -> impl Hash + Eq {
            // Each call of a macro declares something else.
            let line = (entry.declared == Declared::Macro).then_some(entry.line);
            (&entry.file, &entry.modules, &entry.owner, &entry.name, entry.declared, line)
        }

        let mut known: HashSet<_> = built.iter().map(|entry| key(entry)).collect();
        for entry in entries {
            let item = Item::new(entry, &entry.modules, None);
            match entry.declared {
                Declared::Plain | Declared::ByMacro => {}
                // Its macro expands in an `impl`, where most constants are Rust's own.
                Declared::Constant if entry.is_template => {}
                _ if entry.is_template && !entry.is_probed => {
                    let name = entry.owner.clone().unwrap_or_default();
                    self.items.push(Item { name, declared: Declared::Macro, ..item });
                }
                _ if entry.is_template || entry.declared == Declared::Block => {}
                _ => self.items.extend(known.insert(key(entry)).then_some(item)),
            }
        }
    }
}
