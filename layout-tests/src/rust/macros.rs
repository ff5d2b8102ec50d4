//! What the macros that a crate defines are like.

use std::collections::HashSet;

use proc_macro2::TokenTree;

use super::syntax::{all_words, inside, word};

#[derive(Default)]
pub struct Macros {
    /// Those whose expansion could stand in an `extern` block. Each gets a twin that defines what it declares.
    pub with_twins: HashSet<String>,
    /// Those that make `extern` blocks, or types with a `repr`.
    pub facing_c: HashSet<String>,
    /// Those that make `extern` blocks, and would pass a `link_name` on unread, as any other attribute.
    pub hiding_link_names: HashSet<String>,
    /// Those that take any list of items, and so take probes among them.
    pub wrappers: HashSet<String>,
}

impl Macros {
    pub fn add(&mut self, tokens: &[TokenTree]) {
        for (at, token) in tokens.iter().enumerate() {
            match (token, &tokens[at + 1..]) {
                (TokenTree::Ident(first), [_, name, TokenTree::Group(rules), ..])
                    if first == "macro_rules" =>
                {
                    let words = all_words(&inside(rules));
                    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
                    let may_declare = has(&["fn", "static", "!"])
                        && !has(&["let", "impl", "struct", "match", "if", "macro_rules"]);
                    let matcher = words.iter().take_while(|word| *word != "=").skip(3);
                    self.with_twins.extend(may_declare.then(|| word(name)));
                    self.facing_c.extend(has(&["extern", "repr"]).then(|| word(name)));
                    self.hiding_link_names
                        .extend((has(&["extern"]) && !has(&["link_name"])).then(|| word(name)));
                    self.wrappers.extend(matcher.eq([":", "item", "*"]).then(|| word(name)));
                }
                (TokenTree::Group(inner), _) => self.add(&inside(inner)),
                _ => {}
            }
        }
    }
}
