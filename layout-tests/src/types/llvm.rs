//! Reads types, functions and statics from LLVM's text format.
//!
//! For Windows MSVC, rustc writes no DWARF, but this metadata is there for every target.

use std::collections::HashMap;

use gimli::{DwAte, DwTag, constants as dw};

use super::{Id, Types, VOID, entry::Entry};

/// The text of each node after `!12 = `, by its number.
struct Nodes<'a>(HashMap<usize, &'a str>);

/// A node such as `!DIBasicType(name: "u8", size: 8)`.
struct Node<'a> {
    kind: &'a str,
    fields: Vec<(&'a str, &'a str)>,
}

/// What rustc made of a crate.
pub struct Module {
    pub types: Types,
    pub functions: Vec<Definition>,
    pub statics: Vec<Definition>,
}

#[derive(Default)]
pub struct Definition {
    pub scope: String,
    pub name: String,
    pub id: Id,
    /// Its name for the linker, unless that is mangled.
    pub symbol: Option<String>,
    /// The names of a function's arguments.
    pub arguments: Vec<String>,
    /// The first of a static's bytes that are plain numbers.
    pub bytes: Vec<u8>,
    /// Whether a static holds the address of another thing, and the bytes of that.
    pub is_address: bool,
    pub target: Vec<u8>,
}

/// Of the definitions with mangled names, only those with `mark` in their paths are read.
pub fn read(text: &str, mark: &str) -> Module {
    let definitions = text.lines().filter_map(|line| {
        let (number, node) = line.strip_prefix('!')?.split_once(" = ")?;
        Some((number.parse().ok()?, node.strip_prefix("distinct ").unwrap_or(node)))
    });
    let nodes = Nodes(definitions.collect());
    let mut types = Types { rust: true, ..Types::default() };
    let mut scopes = HashMap::new();
    for (&number, text) in &nodes.0 {
        let kinds = ["!DIBasicType", "!DICompositeType", "!DIDerivedType", "!DISubroutineType"];
        if kinds.iter().any(|kind| text.starts_with(kind)) && !text.contains("tag: DW_TAG_member,") {
            let node = Node::parse(text);
            let parent = node.reference("scope");
            let scope = scopes.entry(parent).or_insert_with(|| nodes.scope(parent));
            nodes.entry(number, &node).add_to(&mut types, scope, 0);
        }
    }
    let (functions, statics) = nodes.definitions(text, mark);
    Module { types, functions, statics }
}

/// The bytes in `c"..."`, after the `=` of a static.
fn bytes_in(definition: &str) -> Vec<u8> {
    definition.split_once(" c\"").and_then(|(_, rest)| unescape(rest.split('"').next()?)).unwrap_or_default()
}

/// A byte that is not plain ASCII is written as a backslash and two hexadecimal digits, and a backslash as two.
fn unescape(mut text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = text.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let code;
        (code, text) = escaped.split_at_checked(if escaped.starts_with('\\') { 1 } else { 2 })?;
        bytes.push(if code == "\\" { b'\\' } else { u8::from_str_radix(code, 16).ok()? });
    }
    bytes.extend(text.as_bytes());
    Some(bytes)
}

/// Node 0 may be a type, but [`VOID`] is none.
fn id(number: Option<usize>) -> Id {
    number.map_or(VOID, |number| number + 1)
}

impl<'a> Nodes<'a> {
    fn node(&self, number: usize) -> Option<Node<'a>> {
        self.0.get(&number).map(|text| Node::parse(text))
    }

    /// The items of a list such as `!{null, !7}`.
    fn list(&self, number: Option<usize>) -> impl Iterator<Item = Option<usize>> {
        let text = number.and_then(|number| self.0.get(&number)?.strip_prefix("!{")?.strip_suffix('}'));
        text.unwrap_or_default().split_terminator(", ").map(reference)
    }

    fn definitions(&self, text: &str, mark: &str) -> (Vec<Definition>, Vec<Definition>) {
        let globals: HashMap<_, _> = text
            .lines()
            .filter(|line| line.starts_with('@'))
            .filter_map(|line| line.split_once(" = "))
            .collect();
        let is_wanted = |text: &str| {
            text.contains(mark)
                || !["linkageName: \"_ZN", "linkageName: \"_R"].iter().any(|it| text.contains(it))
        };
        let definition = |number: usize| {
            let node = Node::parse(self.0.get(&number).filter(|text| is_wanted(text))?);
            let scope = self.scope(node.reference("scope"));
            let name = node.name()?;
            let symbol = node.get("linkageName").map_or(name.clone(), str::to_owned);
            let is_exported = !symbol.contains(mark) && !scope.is_empty() && !name.contains('<');
            Some((
                Definition {
                    scope,
                    name,
                    id: id(node.reference("type")),
                    symbol: is_exported.then_some(symbol),
                    ..Definition::default()
                },
                node,
            ))
        };
        let described = |line: &str| reference(line.rsplit_once(" !dbg ")?.1.split([' ', ',']).next()?);
        let function = |line: &str| {
            let (mut found, node) = definition(described(line)?)?;
            for variable in self.list(node.reference("retainedNodes")).filter_map(|number| self.node(number?))
            {
                if let Some(place) = variable.number("arg").filter(|&place| place > 0) {
                    found.arguments.resize(found.arguments.len().max(place), String::new());
                    found.arguments[place - 1] = variable.name().unwrap_or_default();
                }
            }
            Some(found)
        };
        let variable = |line: &&str| {
            let (found, _) = definition(self.node(described(line)?)?.reference("var")?)?;
            let address = line.split(" c\"").next()?.split([' ', ',']).find(|word| word.starts_with('@'));
            let target = address.and_then(|name| globals.get(name)).map_or(Vec::new(), |line| bytes_in(line));
            Some(Definition { bytes: bytes_in(line), is_address: address.is_some(), target, ..found })
        };
        (
            text.lines().filter(|line| line.starts_with("define ")).filter_map(function).collect(),
            globals.values().filter_map(variable).collect(),
        )
    }

    fn scope(&self, innermost: Option<usize>) -> String {
        let chain = std::iter::successors(innermost.and_then(|number| self.node(number)), |node| {
            self.node(node.reference("scope")?)
        });
        chain.filter_map(|node| node.name()).fold(String::new(), |inner, name| format!("{name}::{inner}"))
    }

    fn entry(&self, number: usize, node: &Node) -> Entry {
        let bytes = |key| node.number(key).map(|bits| bits / 8);
        let flagged = |flag| node.get("flags").is_some_and(|flags| flags.split(" | ").any(|set| set == flag));
        let mut entry = Entry {
            id: id(Some(number)),
            tag: node.tag(),
            name: node.name().unwrap_or_default(),
            of: id(node.reference("baseType")),
            size: bytes("size"),
            align: bytes("align"),
            offset: bytes("offset").unwrap_or(0),
            length: node.number("count").unwrap_or(0),
            value: node.get("value").and_then(|value| value.parse::<i128>().ok()).unwrap_or(0) as i64,
            encoding: node.get("encoding").and_then(|name| constant(name, DwAte, DwAte::static_string)),
            declaration: flagged("DIFlagStaticMember") || flagged("DIFlagFwdDecl"),
            private: flagged("DIFlagPrivate"),
            ..Entry::default()
        };
        let mut signature = self.list(node.reference("types")).map(id);
        if let Some(returns) = signature.next() {
            let argument = |of| Entry { tag: Some(dw::DW_TAG_formal_parameter), of, ..Entry::default() };
            (entry.of, entry.children) = (returns, signature.map(argument).collect());
        }
        for number in self.list(node.reference("elements")).flatten() {
            let Some(child) = self.node(number) else { continue };
            let child = self.entry(number, &child);
            // DWARF puts an entry around each variant, which LLVM adds later.
            entry.children.push(match entry.tag {
                Some(dw::DW_TAG_variant_part) => {
                    Entry { tag: Some(dw::DW_TAG_variant), children: vec![child], ..Entry::default() }
                }
                _ => child,
            });
        }
        entry
    }
}

impl<'a> Node<'a> {
    fn parse(text: &'a str) -> Self {
        let (kind, mut rest) =
            text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or_default();
        let mut fields = Vec::new();
        while let Some((key, after)) = rest.split_once(": ") {
            // A string may hold commas, but holds a quotation mark only as `\22`.
            let (value, later) = match after.strip_prefix('"') {
                Some(string) => string.split_once('"').unwrap_or((string, "")),
                None => after.split_once(',').unwrap_or((after, "")),
            };
            fields.push((key, value));
            rest = later.trim_start_matches([',', ' ']);
        }
        Self { kind, fields }
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        self.fields.iter().find(|field| field.0 == key).map(|field| field.1)
    }

    fn number(&self, key: &str) -> Option<usize> {
        self.get(key)?.parse().ok()
    }

    fn reference(&self, key: &str) -> Option<usize> {
        reference(self.get(key)?)
    }

    fn name(&self) -> Option<String> {
        String::from_utf8(unescape(self.get("name")?)?).ok()
    }

    fn tag(&self) -> Option<DwTag> {
        match self.kind {
            "!DIBasicType" => Some(dw::DW_TAG_base_type),
            "!DISubroutineType" => Some(dw::DW_TAG_subroutine_type),
            "!DIEnumerator" => Some(dw::DW_TAG_enumerator),
            "!DISubrange" => Some(dw::DW_TAG_subrange_type),
            _ => constant(self.get("tag")?, |code| DwTag(code.into()), DwTag::static_string),
        }
    }
}

fn reference(text: &str) -> Option<usize> {
    text.strip_prefix('!')?.parse().ok()
}

/// The DWARF constant called `name`.
fn constant<T>(name: &str, of_code: fn(u8) -> T, name_of: fn(&T) -> Option<&'static str>) -> Option<T> {
    (0..=u8::MAX).map(of_code).find(|constant| name_of(constant) == Some(name))
}
