//! Rust source as tokens, cut into items. It reads the insides of macros too, which no parser of the language can.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// The tokens up to a semicolon or to closing braces.
pub struct Item<'a> {
    /// What is in the brackets of each attribute.
    pub attributes: Vec<Vec<TokenTree>>,
    /// From its first keyword on, without `pub` and `unsafe`.
    pub rest: &'a [TokenTree],
}

/// Empty for a group.
pub fn word(token: &TokenTree) -> String {
    if matches!(token, TokenTree::Group(_)) { String::new() } else { token.to_string() }
}

pub fn is_sign(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == sign)
}

pub fn group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    if let TokenTree::Group(group) = token {
        Some(group).filter(|it| it.delimiter() == delimiter)
    } else {
        None
    }
}

pub fn inside(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

pub fn spell(tokens: &[TokenTree]) -> String {
    TokenStream::from_iter(tokens.iter().cloned()).to_string()
}

/// Every word and sign, in groups too.
pub fn all_words(tokens: &[TokenTree]) -> Vec<String> {
    let mut words = Vec::new();
    let mut waiting = Vec::from_iter(tokens.iter().rev().cloned());
    while let Some(token) = waiting.pop() {
        match token {
            TokenTree::Group(group) => waiting.extend(inside(&group).into_iter().rev()),
            _ => words.push(token.to_string()),
        }
    }
    words
}

pub fn items(mut tokens: &[TokenTree]) -> impl Iterator<Item = Item<'_>> {
    std::iter::from_fn(move || {
        let mut attributes = Vec::new();
        loop {
            tokens = match tokens {
                [hash, bang, _, rest @ ..] if is_sign(hash, '#') && is_sign(bang, '!') => rest,
                [hash, TokenTree::Group(attribute), rest @ ..] if is_sign(hash, '#') => {
                    attributes.push(inside(attribute));
                    rest
                }
                [TokenTree::Ident(first), scope, rest @ ..]
                    if first == "pub" && group(scope, Delimiter::Parenthesis).is_some() =>
                {
                    rest
                }
                [TokenTree::Ident(first), rest @ ..] if first == "pub" || first == "unsafe" => rest,
                // In a macro, attributes and `pub` may be its arguments.
                [dollar, TokenTree::Group(repeated), _, rest @ ..]
                    if is_sign(dollar, '$')
                        && matches!(&inside(repeated)[..], [hash, _] if is_sign(hash, '#')) =>
                {
                    rest
                }
                [dollar, TokenTree::Ident(_), rest @ ..]
                    if is_sign(dollar, '$') && matches!(rest.first(), Some(TokenTree::Ident(_))) =>
                {
                    rest
                }
                _ => break,
            };
        }
        let has_value = match word(tokens.first()?).as_str() {
            "const" => tokens.get(2).is_some_and(|colon| is_sign(colon, ':')),
            first => matches!(first, "static" | "type" | "let" | "use"),
        };
        let is_last =
            |token: &TokenTree| is_sign(token, ';') || !has_value && group(token, Delimiter::Brace).is_some();
        let rest;
        (rest, tokens) =
            tokens.split_at(tokens.iter().position(is_last).map_or(tokens.len(), |last| last + 1));
        Some(Item { attributes, rest })
    })
}

impl Item<'_> {
    fn named(&self, name: &'static str) -> impl Iterator<Item = &[TokenTree]> {
        self.attributes
            .iter()
            .map(Vec::as_slice)
            .filter(move |tokens| tokens.first().is_some_and(|first| word(first) == name))
    }

    /// Its `cfg` attributes, as source code.
    pub fn conditions(&self) -> String {
        self.named("cfg").map(|tokens| format!("#[{}] ", spell(tokens))).collect()
    }

    /// Whether only a build of tests or of documentation has it.
    pub fn is_for_tests(&self) -> bool {
        let needs_tests = |words: Vec<String>| {
            let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
            has(&["test", "doc", "doctest"]) && !has(&["any", "not"])
        };
        self.named("test").next().is_some() || self.named("cfg").map(all_words).any(needs_tests)
    }

    /// The words of its attributes, those inside `cfg_attr` too, that follow `name`.
    pub fn attribute(&self, name: &str) -> Option<Vec<String>> {
        let lists =
            self.attributes.iter().filter(|tokens| tokens.first().is_some_and(|first| word(first) != "doc"));
        let after =
            |words: Vec<String>| Some(words[words.iter().position(|word| word == name)? + 1..].to_vec());
        lists.map(|tokens| all_words(tokens)).filter_map(after).reduce(|first, more| [first, more].concat())
    }

    /// Whether a macro may replace it with something else.
    pub fn may_be_rewritten(&self) -> bool {
        let plain = [
            "cfg",
            "cfg_attr",
            "doc",
            "derive",
            "repr",
            "link",
            "allow",
            "expect",
            "warn",
            "deny",
            "must_use",
            "non_exhaustive",
            "deprecated",
            "rustfmt",
            "serde",
            "$",
        ];
        self.attributes
            .iter()
            .filter_map(|tokens| tokens.first())
            .any(|first| !plain.contains(&word(first).as_str()))
    }

    /// The byte at which it ends.
    pub fn end(&self) -> usize {
        self.rest.last().map_or(0, |last| last.span().byte_range().end)
    }
}
