//! Asks the compiler for the types of functions and variables, and for the values of constants.

use std::collections::{BTreeSet, HashMap, HashSet};

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol};

use super::{
    outline::Declared,
    probe::{self, Alignments},
    view::{Side, View, after},
};
use crate::{
    Error,
    names::without_arguments,
    types::{Declaration, Id, Location, Type, Types},
    value::{Class, Value},
};

/// What Rust needs to know of a file, besides its types and its kernels.
#[derive(Default)]
pub struct Wanted {
    /// Functions and variables. A name may have a scope, and the arguments of a template.
    pub symbols: BTreeSet<String>,
    /// Macros and qualified names, as an outline has them.
    pub constants: BTreeSet<(String, Class)>,
}

pub struct Symbol {
    /// A typedef of its type, with its name and its place.
    pub id: Id,
    /// Whether the linker knows it by its plain name.
    pub is_linkable: bool,
    /// Whether it is `static` or in a namespace, so that another file may have the name for something else.
    pub is_private: bool,
    pub is_kernel: bool,
    /// Where the file defines a function of its name that turns out not to be it.
    pub other_definition: Option<Location>,
}

/// What a [`View`] declares, as the compiler has it.
pub struct Answers {
    pub side: Side,
    pub types: Types,
    /// By the names that they were asked for. Those that the compiler could not name are missing.
    pub symbols: HashMap<String, Symbol>,
    pub values: HashMap<(String, Class), Value>,
}

impl View {
    /// The declarations that `name` may stand for. Those with C linkage hide all others.
    pub fn declarations(&self, name: &str) -> Vec<&Declared> {
        let plain = without_arguments(name).trim().trim_start_matches("::");
        let (scope, last) = plain.split_at(plain.rfind("::").map_or(0, |at| at + 2));
        let fits = |found: &&Declared| {
            let is_template = found.function.as_ref().is_some_and(|function| function.is_template);
            format!("::{}", found.scope).ends_with(&format!("::{scope}")) && is_template == name.contains('<')
        };
        let mut all = Vec::from_iter(self.outline.declared.get(last).into_iter().flatten().filter(fits));
        if let Some(scope) = all.iter().find(|found| found.is_extern_c).map(|found| &found.scope) {
            let count = |found: &Declared| found.function.as_ref().map(|function| function.parameters.len());
            let first = all.iter().find(|found| found.is_extern_c).and_then(|found| count(found));
            all.retain(|found| found.scope == *scope && count(found) == first);
            all.sort_by_key(|found| !found.is_extern_c);
        }
        all
    }

    /// The qualified names of its own kernels that are no templates.
    pub fn kernels(&self) -> impl Iterator<Item = String> {
        self.outline.declared.iter().flat_map(|(name, all)| {
            let is_kernel = |found: &&Declared| {
                found.origin.is_own
                    && found.function.as_ref().is_some_and(|it| it.is_kernel && !it.is_template)
            };
            all.iter().filter(is_kernel).map(move |found| format!("{}{name}", found.scope))
        })
    }

    pub fn ask(&self, wanted: &Wanted) -> Result<Answers, Error> {
        let alignments = Alignments::of(&self.types);
        let symbols = wanted.symbols.iter().filter(|name| is_only_a_name(name));
        let symbols = Vec::from_iter(
            symbols.map(|name| (name, self.declarations(name))).filter(|(_, all)| !all.is_empty()),
        );
        let constants = Vec::from_iter(wanted.constants.iter().filter(|(name, _)| self.has_constant(name)));

        let mut questions = Vec::from_iter(alignments.questions(self.cplusplus));
        questions.extend(symbols.iter().enumerate().map(|(n, (name, all))| self.of_symbol(n, name, all[0])));
        if !constants.is_empty() {
            // Macros come last, since one may rename a function. The compiler blames the question and the macro alike.
            let macros = self
                .outline
                .macros
                .values()
                .filter(|found| !found.origin.location.file.starts_with("<built-in>"));
            let lines = questions.len();
            let definitions = macros.map(|found| format!("{}\n", found.definition)).collect::<String>();
            let file = self.compiler.provide("layout-macros.h", &definitions)?;
            questions.insert(lines, format!("#include <{}>", file.file_name().unwrap_or_default().display()));
        }
        questions
            .extend(constants.iter().enumerate().map(|(n, (name, class))| self.of_constant(n, name, *class)));

        let bytes = probe::ask(questions, |probes| self.compiler.object(&after(&self.outline, probes)))?;
        let mut types = self.compiler.types_in(&bytes)?;
        alignments.record(&mut types);
        let object = object::File::parse(&*bytes).map_err(|cause| self.compiler.unreadable(cause))?;
        let prefix = if object.format() == BinaryFormat::MachO { "_" } else { "" };
        let named = || {
            object.symbols().filter_map(|symbol| Some((symbol.name().ok()?.strip_prefix(prefix)?, symbol)))
        };
        let linkable: HashSet<_> =
            named().filter(|(_, symbol)| symbol.is_global()).map(|(name, _)| name).collect();
        let undefined: HashSet<_> =
            named().filter(|(_, symbol)| symbol.is_undefined()).map(|(name, _)| name).collect();
        let data: HashMap<_, _> = named()
            .filter_map(|(name, symbol)| {
                let number = name.strip_prefix("layout_probe_value_")?.parse::<usize>().ok()?;
                let section = object.section_by_index(symbol.section_index()?).ok()?;
                Some((number, section.data().ok()?.get((symbol.address() - section.address()) as usize..)?))
            })
            .collect();

        let values = constants
            .into_iter()
            .enumerate()
            .filter_map(|(n, key)| Some((key.clone(), value(key.1, data.get(&n)?)?)));
        let symbols = symbols.into_iter().enumerate().filter_map(|(n, (name, all))| {
            let id = declare(&mut types, n, name, &all)?;
            let is_kernel =
                all.iter().any(|found| found.function.as_ref().is_some_and(|function| function.is_kernel));
            Some((
                name.clone(),
                Symbol {
                    id,
                    is_linkable: linkable.contains(name.as_str()),
                    is_private: all[0].is_static || !all[0].scope.is_empty(),
                    is_kernel,
                    other_definition: self
                        .definition(name, all[0])
                        .filter(|_| undefined.contains(name.as_str())),
                },
            ))
        });
        Ok(Answers { side: self.side, symbols: symbols.collect(), values: values.collect(), types })
    }

    /// Where it defines a function for other files, with this name and in the scope of `like`.
    fn definition(&self, name: &str, like: &Declared) -> Option<Location> {
        let is_it = |found: &&Declared| {
            found.scope == like.scope && found.function.as_ref().is_some_and(|it| it.is_shared_definition)
        };
        Some(self.outline.declared.get(name)?.iter().find(is_it)?.origin.location.clone())
    }

    fn has_constant(&self, name: &str) -> bool {
        match self.outline.macros.get(name) {
            // Anything else could lead the compiler astray for many lines.
            Some(found) => found
                .body
                .as_ref()
                .is_some_and(|body| body.starts_with('"') || !body.contains(['{', '}', ';'])),
            None => is_only_a_name(name),
        }
    }

    /// A struct that points to its type, and a function that makes the object file name it.
    fn of_symbol(&self, n: usize, name: &str, found: &Declared) -> String {
        let last = without_arguments(name).trim().rsplit("::").next().unwrap_or_default();
        let arguments = &name[without_arguments(name).len()..];
        let qualified = format!("{}{last}{arguments}", found.scope);
        let is_overloaded = self.cplusplus && arguments.is_empty() && self.outline.declared[last].len() > 1;
        let (twin, typed) = match found.function.as_ref().filter(|_| is_overloaded) {
            Some(function) => {
                let [before, after] = &function.around_name;
                let namespaces = found.scope.rsplit_terminator("::");
                let twin = format!("{before} layout_probe_twin_{n} {after};");
                let twin = namespaces.fold(twin, |inner, name| format!("namespace {name} {{ {inner} }}"));
                (twin, format!("{}layout_probe_twin_{n}", found.scope))
            }
            None => (String::new(), qualified.clone()),
        };
        let pointer =
            if self.cplusplus { format!("decltype(&{typed})") } else { format!("__typeof__(&{typed})") };
        format!(
            "{twin} struct layout_probe_symbol_{n} {{ {pointer} type; }}; \
             void layout_probe_link_{n}(struct layout_probe_symbol_{n} *it) {{ it->type = &{qualified}; }}"
        )
    }

    /// Data that starts with whether the compiler knows the value. C++ would otherwise leave it to the program's start.
    fn of_constant(&self, n: usize, name: &str, class: Class) -> String {
        let number = format!("(unsigned long long)({name})");
        let linkage = if self.cplusplus { "extern \"C\"" } else { "" };
        let (element, values) = match class {
            Class::Integer => (
                "unsigned long long",
                format!(
                    "__builtin_constant_p({number}) && (__typeof__({name})){number} == ({name}), {number}, sizeof({name})"
                ),
            ),
            Class::Real => (
                "double",
                format!("__builtin_constant_p((double)({name})), (double)({name}), sizeof({name})"),
            ),
            Class::Text => return format!("{linkage} const char layout_probe_value_{n}[] = \"\" {name};"),
        };
        format!("{linkage} const {element} layout_probe_value_{n}[] = {{ {values} }};")
    }
}

/// Whether a user's text is a qualified name with at most one list of a template's arguments, and so safe to compile.
fn is_only_a_name(text: &str) -> bool {
    let mut depth = 0_usize;
    let fits = |(at, c): (usize, char)| {
        match c {
            '<' => depth += 1,
            '>' if depth > 1 || depth == 1 && at + 1 == text.len() => depth -= 1,
            _ => return c.is_alphanumeric() || "_:".contains(c) || depth > 0 && ", *-".contains(c),
        }
        true
    };
    text.char_indices().all(fits) && depth == 0
}

/// Adds the answer to [`View::of_symbol`] to the `types`, under its name.
fn declare(types: &mut Types, n: usize, name: &str, all: &[&Declared]) -> Option<Id> {
    let of = types.target(types.members(types.named(&format!("layout_probe_symbol_{n}"))?).first()?.id)?;
    let count = if let Type::Function { arguments, .. } = types.resolved(of) { arguments.len() } else { 0 };
    let names =
        |found: &Declared| found.function.as_ref().map_or(Vec::new(), |function| function.parameters.clone());
    let named = |found: &&&Declared| names(found).iter().take(count).filter(|name| !name.is_empty()).count();
    // Of equals it takes the last, which is the definition.
    let best = all.iter().filter(|found| found.scope == all[0].scope).max_by_key(named)?;
    let declaration = Declaration {
        name: name.into(),
        location: Some(best.origin.location.clone()),
        ..Declaration::default()
    };
    Some(types.declare(declaration, of, names(best)))
}

fn value(class: Class, data: &[u8]) -> Option<Value> {
    let word = |n: usize| Some(u64::from_le_bytes(*data.get(8 * n..)?.first_chunk()?));
    Some(match class {
        Class::Text => Value::Text(data.split(|&byte| byte == 0).next()?.into()),
        _ if word(0)? == 0 => return None,
        Class::Integer => Value::Integer { value: word(1)?.cast_signed().into(), size: word(2)? as usize },
        Class::Real => {
            Value::Real { value: f64::from_bits(word(1)?), size: f64::from_bits(word(2)?) as usize }
        }
    })
}
