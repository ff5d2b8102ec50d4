//! Turns the declarations of an `extern` block into definitions, since rustc describes only those.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::syntax::{all_words, group, inside, is_sign, spell, word};

/// How the name of a macro's twin starts, and that of an argument.
pub const PREFIX: &str = "layout_tests_";
/// The one argument of the function that stands for a static.
pub const STATIC: &str = "layout_tests_static";
/// Statics in a definition's body say what else its declaration did.
pub const LINK_NAME: &str = "layout_tests_link_name";
pub const VARIADIC: &str = "layout_tests_variadic";

pub struct Definitions<'a> {
    /// The macros that declare functions, each of which has a twin that defines them.
    pub twins: &'a HashSet<String>,
    /// The names of the macros that were met, and that have none.
    pub unknown: Vec<TokenTree>,
}

fn code(text: &str) -> TokenStream {
    text.parse().expect("it is made of whole tokens")
}

impl Definitions<'_> {
    /// The rules of a macro's twin.
    pub fn of_rules(&mut self, rules: &[TokenTree]) -> String {
        let twin = |(at, token): (usize, &TokenTree)| match token {
            TokenTree::Group(expansion) if at > 0 && is_sign(&rules[at - 1], '>') => self.of_group(expansion),
            _ => token.clone(),
        };
        spell(&Vec::from_iter(rules.iter().enumerate().map(twin)))
    }

    fn of_group(&mut self, group: &Group) -> TokenTree {
        Group::new(group.delimiter(), self.of_items(&inside(group))).into()
    }

    pub fn of_items(&mut self, mut tokens: &[TokenTree]) -> TokenStream {
        let mut all = TokenStream::new();
        let mut body = String::new();
        while let [first, rest @ ..] = tokens {
            let length = rest.iter().position(|token| is_sign(token, ';'));
            tokens = rest;
            match (word(first).as_str(), rest, length) {
                ("#", [TokenTree::Group(attribute), after @ ..], _) if is_link_name(attribute) => {
                    body += &link_name(&inside(attribute));
                    tokens = after;
                }
                ("$", [name @ TokenTree::Ident(_), after @ ..], _) => {
                    all.extend([first.clone(), name.clone()]);
                    tokens = after;
                }
                ("$", [TokenTree::Group(repeated), after @ ..], _) => {
                    all.extend([first.clone(), self.of_group(repeated)]);
                    tokens = after;
                }
                ("safe", _, _) => {}
                ("fn" | "static", _, Some(length)) => {
                    let declared = &rest[..length];
                    let body = std::mem::take(&mut body);
                    all.extend(code(&if word(first) == "fn" {
                        function(declared, &body)
                    } else {
                        variable(declared, &body)
                    }));
                    tokens = &rest[length + 1..];
                }
                (name, [bang, TokenTree::Group(arguments), after @ ..], _)
                    if is_sign(bang, '!') && name != "#" =>
                {
                    let has_functions = all_words(&inside(arguments)).iter().any(|word| word == "fn");
                    if self.twins.contains(name) {
                        all.extend(code(&format!("{PREFIX}{name}")));
                    } else if has_functions {
                        all.extend([first.clone(), bang.clone(), self.of_group(arguments)]);
                        tokens = after;
                    } else {
                        self.unknown.push(first.clone());
                        all.extend(code(&format!("{PREFIX}skip")));
                    }
                }
                _ => all.extend([
                    group(first, Delimiter::Brace).map_or(first.clone(), |branch| self.of_group(branch))
                ]),
            }
        }
        all
    }
}

fn is_link_name(attribute: &Group) -> bool {
    all_words(&inside(attribute)).iter().any(|word| word == "link_name")
}

/// Of `link_name = "x"`, or of `cfg_attr(windows, link_name = "x")`.
fn link_name(attribute: &[TokenTree]) -> String {
    match attribute {
        [_, TokenTree::Group(arguments)] => {
            let arguments = inside(arguments);
            let mut parts = arguments.split(|token| is_sign(token, ','));
            let condition = spell(parts.next().unwrap_or_default());
            let names = parts.filter(|part| all_words(part).iter().any(|word| word == "link_name"));
            names.map(|part| format!("#[cfg({condition})] {{ {} }}", link_name(part))).collect()
        }
        [_, _, value @ ..] => format!("#[used] static {LINK_NAME}: &str = {};", spell(value)),
        _ => String::new(),
    }
}

/// `declared` follows `fn`.
fn function(declared: &[TokenTree], body: &str) -> String {
    let is_list = |&at: &usize| {
        group(&declared[at], Delimiter::Parenthesis).is_some() && !is_sign(&declared[at - 1], '$')
    };
    let Some((at, TokenTree::Group(list))) = (1..declared.len()).find(is_list).map(|at| (at, &declared[at]))
    else {
        return format!("fn {};", spell(declared));
    };
    let mut arguments = inside(list);
    let dots = arguments.iter().position(|token| is_sign(token, '.'));
    if let Some(dots) = dots {
        arguments.truncate(arguments[..dots].iter().rposition(|token| is_sign(token, ',')).unwrap_or(0));
    }
    // In a definition a name must be new, and no constant may have it.
    for at in 0..arguments.len().saturating_sub(2) {
        let is_first = at == 0
            || is_sign(&arguments[at - 1], ',')
            || group(&arguments[at - 1], Delimiter::Bracket).is_some();
        if is_first && is_sign(&arguments[at + 1], ':') && !is_sign(&arguments[at + 2], ':') {
            let name = format!("{PREFIX}{at}_{}", word(&arguments[at]).trim_start_matches("r#"));
            arguments.splice(at..=at, code(&name));
        }
    }
    let variadic = if dots.is_some() { format!("#[used] static {VARIADIC}: u8 = 1;") } else { String::new() };
    let name = spell(&declared[..at]);
    let result = spell(&declared[at + 1..]);
    format!("fn {name}({}) {result} {{ {body} {variadic} loop {{}} }}", spell(&arguments))
}

/// `declared` follows `static`.
fn variable(declared: &[TokenTree], body: &str) -> String {
    let declared = &declared[usize::from(declared.first().is_some_and(|first| word(first) == "mut"))..];
    let colon = declared.iter().position(|token| is_sign(token, ':')).unwrap_or(0);
    let name = spell(&declared[..colon]);
    let kind = spell(declared.get(colon + 1..).unwrap_or_default());
    format!("fn {name}({STATIC}: *const {kind}) {{ {body} }}")
}
