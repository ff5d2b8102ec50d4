//! Makes rustc describe every type of a crate, the private and the unused too.
//!
//! A copy of each module gets a struct whose fields name the module's types. The source is only scanned for names:
//! rustc decides which of them exist, and how they are laid out.

use std::{collections::BTreeMap, ops::Range};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The struct whose fields name a module's types.
pub const PROBE: &str = "LayoutTestsProbe";
/// How the name of the module around each [`PROBE`] starts.
pub const MODULE: &str = "layout_tests_probe_";

/// How the source declares a name, from the weakest claim to be shared with C to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Declared {
    /// With Rust's own layout, or by a macro that hides its attributes.
    Plain,
    /// A type alias or a transparent wrapper.
    Alias,
    /// `repr(C)`, or an enum with an integer's `repr`.
    ReprC,
    /// `repr(C)` with type parameters, so that it has no one layout.
    Generic,
}

impl Declared {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Alias, Self::ReprC, Self::Generic];
}

/// Adds probes to source files.
#[derive(Default)]
pub struct Prober {
    modules: usize,
    edits: Vec<(Range<usize>, String)>,
}

type Names = BTreeMap<String, Declared>;

impl Prober {
    /// `text` with probes and without compile-time assertions, whose failure would hide the comparison.
    /// Lines keep their numbers. `None` if it is not a list of items.
    pub fn probed(&mut self, text: &str, is_root: bool) -> Option<String> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let tokens: Vec<_> = text.parse::<TokenStream>().ok()?.into_iter().collect();
        let mut probed = format!("{text}\n");
        let names = self.scan(&tokens, text);
        if is_root || !names.is_empty() && !is_expression(&tokens) {
            self.add_probe(probed.len(), &names);
        }
        self.edits.sort_by_key(|(range, _)| range.start);
        let (source, mut done) = (std::mem::take(&mut probed), 0);
        for (range, replacement) in self.edits.drain(..) {
            probed.extend([source.get(done..range.start)?, &replacement]);
            done = range.end;
        }
        Some(probed + source.get(done..)?)
    }

    /// The types that one module declares. Its inner modules get their probes.
    fn scan(&mut self, tokens: &[TokenTree], text: &str) -> Names {
        let mut names = Names::new();
        for (at, token) in tokens.iter().enumerate() {
            match (word(token).as_str(), &tokens[at + 1..]) {
                ("mod", [TokenTree::Ident(_), TokenTree::Group(body), ..]) => {
                    let names = self.scan(&Vec::from_iter(body.stream()), text);
                    if !names.is_empty() {
                        self.add_probe(body.span_close().byte_range().start, &names);
                    }
                }
                ("const", [name, colon, TokenTree::Group(unit), equals, rest @ ..])
                    if [name, colon, equals].map(word) == ["_", ":", "="] && unit.stream().is_empty() =>
                {
                    let value = rest.split(|token| word(token) == ";").next().unwrap_or_default();
                    let Some(last) = value.last() else { continue };
                    let range = equals.span().byte_range().end..last.span().byte_range().end;
                    // Such a block may also hold implementations that the crate needs.
                    if let Some(value) = text.get(range.clone()).filter(|value| !has_impl(value)) {
                        self.edits.push((range, format!("(){}", "\n".repeat(value.matches('\n').count()))));
                    }
                }
                ("!", [TokenTree::Group(arguments), ..])
                    if at > 0 && matches!(tokens[at - 1], TokenTree::Ident(_)) =>
                {
                    let is_ours = word(&tokens[at - 1]) == "c_struct";
                    scan_macro(arguments.stream(), is_ours, &mut names);
                }
                _ => add_declaration(tokens, at, false, &mut names),
            }
        }
        names
    }

    /// A name that the module turns out not to have, under its `cfg`s, finds the probe's own empty struct instead.
    fn add_probe(&mut self, at: usize, names: &Names) {
        let (mut fallbacks, mut fields) = (String::new(), String::new());
        for (name, declared) in names {
            let field = format!("{declared:?}_{}", name.trim_start_matches("r#"));
            fallbacks += &format!("pub struct {name}; ");
            let target = if *declared == Declared::Generic { "()" } else { name };
            fields += &format!("{field}: fn(*const {target}), ");
        }
        self.modules += 1;
        let body = format!("use super::*; struct {PROBE} {{ {fields} }} fn keep(_: &{PROBE}) {{}}");
        self.edits.push((
            at..at,
            format!(" mod {MODULE}{} {{ {fallbacks} fn probe() {{ {body} }} }} ", self.modules),
        ));
    }
}

fn has_impl(code: &str) -> bool {
    code.split(|c: char| !c.is_alphanumeric() && !"_#.".contains(c)).any(|word| word == "impl")
}

fn word(token: &TokenTree) -> String {
    if matches!(token, TokenTree::Group(_)) { String::new() } else { token.to_string() }
}

/// Items end in a semicolon or in braces. A file that `include!` reads as an expression can take no more.
fn is_expression(tokens: &[TokenTree]) -> bool {
    !matches!(tokens.last(), Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace)
        && tokens.last().is_none_or(|last| word(last) != ";")
}

/// A macro such as `cfg_if!` or `bitflags!` may declare the types that its arguments spell out.
fn scan_macro(arguments: TokenStream, is_repr_c: bool, names: &mut Names) {
    let mut waiting = vec![arguments];
    while let Some(stream) = waiting.pop() {
        let tokens = Vec::from_iter(stream);
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => waiting.push(group.stream()),
                // It may be an associated type, with the name of a generic one.
                _ if word(token) == "type" => {}
                _ => add_declaration(&tokens, at, is_repr_c, names),
            }
        }
    }
}

/// Adds the type whose keyword is `tokens[at]`, if there is one.
fn add_declaration(tokens: &[TokenTree], at: usize, is_repr_c: bool, names: &mut Names) {
    let [keyword, TokenTree::Ident(name), rest @ ..] = &tokens[at..] else { return };
    let declared = match word(keyword).as_str() {
        "type" => Declared::Alias,
        "struct" | "union" | "enum" if is_repr_c => Declared::ReprC,
        "struct" | "union" | "enum" => representation(&tokens[..at]),
        _ => return,
    };
    let declared = match (has_type_parameters(rest), declared) {
        (false, declared) => declared,
        (true, Declared::ReprC) => Declared::Generic,
        (true, _) => return,
    };
    names.entry(name.to_string()).and_modify(|known| *known = declared.max(*known)).or_insert(declared);
}

/// Lifetimes do not count, since they do not bear on a layout.
fn has_type_parameters(after_name: &[TokenTree]) -> bool {
    let words = after_name.iter().map(word);
    after_name.first().is_some_and(|first| word(first) == "<")
        && words
            .clone()
            .take_while(|word| word != ">")
            .zip(words.skip(1))
            .any(|(word, next)| (word == "<" || word == ",") && next != "'")
}

/// What the attributes at the end of `before` say, inside `cfg_attr` too.
fn representation(before: &[TokenTree]) -> Declared {
    let in_item = |token: &&TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() != Delimiter::Brace,
        _ => word(token) != ";",
    };
    let attributes = before
        .iter()
        .rev()
        .take_while(in_item)
        .map(ToString::to_string)
        .filter(|text| !text.starts_with("[doc"));
    let text: String = attributes.collect::<String>().split_whitespace().collect();
    let hints: Vec<_> = text
        .split("repr(")
        .skip(1)
        .flat_map(|hints| hints.split([',', ')']).take_while(|hint| !hint.starts_with(']')))
        .collect();
    match () {
        () if hints.iter().any(|hint| *hint == "C" || hint.starts_with(['u', 'i'])) => Declared::ReprC,
        () if hints.contains(&"transparent") => Declared::Alias,
        () => Declared::Plain,
    }
}
