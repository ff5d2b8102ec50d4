//! Reads types from the metadata of LLVM's text format.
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

pub fn read(text: &str) -> Types {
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
    types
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

    /// A byte that is not plain ASCII is written as a backslash and two hexadecimal digits.
    fn name(&self) -> Option<String> {
        let mut pieces = self.get("name")?.split('\\');
        let mut bytes = pieces.next()?.as_bytes().to_vec();
        for piece in pieces {
            let (digits, rest) = piece.split_at_checked(2)?;
            bytes.push(u8::from_str_radix(digits, 16).ok()?);
            bytes.extend(rest.as_bytes());
        }
        String::from_utf8(bytes).ok()
    }

    fn tag(&self) -> Option<DwTag> {
        match self.kind {
            "!DIBasicType" => Some(dw::DW_TAG_base_type),
            "!DISubroutineType" => Some(dw::DW_TAG_subroutine_type),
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
