//! What the tokens before a `;` or a `{` declare. Only names are taken from here: types come from the compiler.

use super::tokens::Token;

/// Words after which parentheses hold no parameters.
const OPERATORS: &[&str] = &[
    "__attribute__",
    "__attribute",
    "__declspec",
    "alignas",
    "_Alignas",
    "decltype",
    "__decltype",
    "typeof",
    "__typeof",
    "__typeof__",
    "noexcept",
    "throw",
    "asm",
    "__asm",
    "__asm__",
    "explicit",
    "requires",
    "sizeof",
    "static_assert",
    "_Static_assert",
    "_Atomic",
    "__underlying_type",
];

const QUALIFIERS: &[&str] = &[
    "const",
    "volatile",
    "restrict",
    "__restrict",
    "__restrict__",
    "register",
    "struct",
    "union",
    "enum",
    "class",
    "typename",
    "_Nonnull",
    "_Nullable",
];

const TYPES: &[&str] = &[
    "void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "bool", "_Bool",
    "_Complex",
];

/// One of the names that a declaration introduces. Both numbers are those of tokens.
#[derive(Default)]
pub struct Declarator {
    pub name: Option<usize>,
    /// The parenthesis that opens its parameters, if it is a function.
    pub parameters: Option<usize>,
    pub has_value: bool,
}

#[derive(Default)]
pub struct Head<'a> {
    /// The words and signs outside all brackets, and before any `=`.
    words: Vec<&'a str>,
    /// The words in its attributes.
    attributes: Vec<&'a str>,
    /// The earlier ones of `int a, b`.
    pub earlier: Vec<Declarator>,
    pub last: Declarator,
    /// Whether a `<` was never closed, and so may have been a comparison.
    pub is_unclear: bool,
}

impl<'a> Head<'a> {
    pub fn read(tokens: &[Token<'a>], start: usize, end: usize) -> Self {
        let mut head = Self::default();
        let mut at = start;
        let mut angles = 0;
        while at < end {
            let token = &tokens[at];
            let before = &tokens[at.saturating_sub(1).max(start)];
            let mut next = token.end + 1;
            match token.text {
                "," if angles == 0 && !head.has(":") => head.earlier.push(std::mem::take(&mut head.last)),
                _ if head.last.has_value => {}
                "<" if before.is_word() => angles += 1,
                ">" if angles > 0 => angles -= 1,
                _ if angles > 0 => {}
                "=" => head.last.has_value = true,
                "operator" => {
                    let open = (at + 2..end).find(|&at| tokens[at].text == "(");
                    head.last = Declarator { parameters: open, ..Declarator::default() };
                    next = open.map_or(end, |open| tokens[open].end + 1);
                }
                "(" if OPERATORS.contains(&before.text) => {
                    head.attributes.extend(tokens[at..next].iter().map(|token| token.text));
                }
                "(" if head.last.parameters.is_some() => {}
                // As in `int (*handler)(int)` and `int (max)(int, int)`.
                "(" if next < end
                    && matches!(tokens[next].text, "(" | "[")
                    && !is_attribute(tokens, next) =>
                {
                    head.last = Self::read(tokens, at + 1, next - 1).last;
                    if next - at > 3 {
                        next = tokens[next].end + 1;
                    }
                }
                "(" => head.last.parameters = Some(at),
                text => {
                    let is_name =
                        token.is_word() && !OPERATORS.contains(&text) && !QUALIFIERS.contains(&text);
                    if is_name && text != "final" && head.last.parameters.is_none() && !head.has(":") {
                        head.last.name = Some(at);
                    }
                    head.words.push(text);
                }
            }
            at = next;
        }
        head.is_unclear = angles > 0;
        head
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    pub fn has_attribute(&self, word: &str) -> bool {
        self.attributes.contains(&word)
    }
}

fn is_attribute(tokens: &[Token], at: usize) -> bool {
    tokens[at].text == "[" && tokens.get(at + 1).is_some_and(|next| next.text == "[")
}

/// The name of each parameter in the parentheses at `open`. It is empty where there is none.
pub fn parameter_names(tokens: &[Token], open: usize) -> Vec<String> {
    let head = Head::read(tokens, open + 1, tokens[open].end);
    let name = |declarator: &Declarator| {
        let at = declarator.name?;
        let mut before =
            tokens[open..at].iter().rev().map(|token| token.text).filter(|text| !QUALIFIERS.contains(text));
        let follows_a_type = !matches!(before.next(), Some("(" | "," | "::"));
        let is_type =
            TYPES.contains(&tokens[at].text) || matches!(tokens[at + 1].text, "*" | "&" | "<" | "const");
        (follows_a_type && !is_type).then(|| tokens[at].text.to_owned())
    };
    head.earlier.iter().chain([&head.last]).map(|declarator| name(declarator).unwrap_or_default()).collect()
}
