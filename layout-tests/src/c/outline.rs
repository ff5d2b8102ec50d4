//! The functions, variables and macros of a preprocessed file, and its text without the functions' bodies.
//!
//! No layout, signature or constant depends on those bodies. Without them a C++ compiler reads a file of kernels, and
//! takes a second where nvcc takes a minute. The bodies that a declaration can depend on are kept: those of
//! `constexpr` functions, and those from which a result's type is deduced.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
    path::Path,
    sync::Arc,
};

use super::{
    head::{Declarator, Head, parameter_names},
    tokens::{Macro, Origin, Tokens},
};
use crate::types::{Location, MAX_DEPTH};

/// The attributes behind CUDA's keywords. A C++ compiler refuses some of their places and arguments.
const CUDA_ATTRIBUTES: &[&str] = &[
    "host",
    "device",
    "global",
    "shared",
    "constant",
    "managed",
    "launch_bounds",
    "maxnreg",
    "cluster_dims",
    "grid_constant",
];

/// Those that are no macros. Within an attribute they are gcc's own.
const NVCC_KEYWORDS: &[&str] = &["__noinline__", "__inline_hint__", "__nv_pure__"];

/// One declaration or definition of a function or a variable.
pub struct Declared {
    /// Its namespaces and classes, such as `a::b::`.
    pub scope: String,
    pub origin: Origin,
    pub is_extern_c: bool,
    pub is_static: bool,
    pub is_constant: bool,
    pub function: Option<Function>,
}

pub struct Function {
    pub parameters: Vec<String>,
    pub is_kernel: bool,
    pub is_template: bool,
    /// Whether it has a body that other files may call.
    pub is_shared_definition: bool,
    /// Its text before and after its name, which tells it from its overloads.
    pub around_name: [String; 2],
}

#[derive(Default)]
pub struct Outline {
    /// By their names without scopes.
    pub declared: BTreeMap<String, Vec<Declared>>,
    pub macros: BTreeMap<String, Macro>,
    /// The user's own files among those that were read.
    pub files: Vec<Arc<Path>>,
    /// It is the same for two outlines if those files declare the same.
    pub fingerprint: u64,
    pub text: String,
    /// The functions of libraries, and those that only device code calls: where each starts, its last line, and its part of the text.
    spare_functions: Vec<(Location, u64, Range<usize>)>,
}

#[derive(Clone, Default)]
struct Scope {
    name: String,
    depth: usize,
    is_extern_c: bool,
    is_class: bool,
    /// Whether source code outside cannot name what is in it, as in a template.
    is_hidden: bool,
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    declared: BTreeMap<String, Vec<Declared>>,
    /// The tokens to leave out of the text.
    cuts: Vec<Range<usize>>,
    /// The definitions that only device code can call.
    device_code: Vec<Range<usize>>,
    spare_functions: Vec<(Location, u64, Range<usize>)>,
}

impl Outline {
    pub fn read(preprocessed: &str) -> Self {
        let tokens = Tokens::read(preprocessed);
        let mut reader = Reader {
            tokens,
            declared: BTreeMap::new(),
            cuts: Vec::new(),
            device_code: Vec::new(),
            spare_functions: Vec::new(),
        };
        reader.scope(0..reader.tokens.all.len(), &Scope::default());
        reader.cut_cuda_attributes();
        let fingerprint = reader.fingerprint();
        let text = reader.text(preprocessed);
        let files = reader.tokens.files.into_iter().filter(|file| file.1).map(|file| file.0).collect();
        Self {
            declared: reader.declared,
            macros: reader.tokens.macros,
            files,
            fingerprint,
            text,
            spare_functions: reader.spare_functions,
        }
    }

    /// Leaves out the spare functions that the compiler's `messages` blame, and says whether there were any.
    /// They are written for nvcc, which accepts more.
    pub fn drop_refused(&mut self, messages: &str) -> bool {
        let place = |line: &str| {
            let mut parts = line.split_once(": error:")?.0.rsplitn(3, ':').skip(1);
            Some((parts.next()?.parse::<u64>().ok()?, std::fs::canonicalize(parts.next()?).ok()?))
        };
        let blamed = Vec::from_iter(messages.lines().filter_map(place));
        let is_blamed = |(start, last, _): &mut (Location, u64, _)| {
            blamed.iter().any(|(line, file)| (start.line..=*last).contains(line) && *start.file == *file)
        };
        let refused = Vec::from_iter(self.spare_functions.extract_if(.., is_blamed));
        for (.., range) in &refused {
            let blank = |line: &str| if line.starts_with('#') { line.into() } else { " ".repeat(line.len()) };
            let spaces = Vec::from_iter(self.text[range.clone()].split('\n').map(blank)).join("\n");
            self.text.replace_range(range.clone(), &spaces);
        }
        !refused.is_empty()
    }
}

impl Reader<'_> {
    fn scope(&mut self, range: Range<usize>, scope: &Scope) {
        let mut start = range.start;
        let mut at = range.start;
        while at < range.end && scope.depth <= 2 * MAX_DEPTH {
            let text = self.tokens.all[at].text;
            let end = self.tokens.all[at].end;
            let is_over = match text {
                ";" => {
                    self.declare(&Head::read(&self.tokens.all, start, at), start..at + 1, scope);
                    true
                }
                ":" => {
                    at > start && matches!(self.tokens.all[at - 1].text, "public" | "protected" | "private")
                }
                "{" => end > at && self.braces(start, at, scope),
                _ => false,
            };
            at = end + 1;
            if is_over {
                start = at;
            }
        }
    }

    /// Reads the braces at `open`, and says whether they end the declaration that began at `start`.
    fn braces(&mut self, start: usize, open: usize, scope: &Scope) -> bool {
        let tokens = &self.tokens.all;
        let head = Head::read(tokens, start, open);
        let inside = open + 1..tokens[open].end;
        let before = &tokens[open.saturating_sub(1).max(start)];
        let inner = Scope { depth: scope.depth + 1, ..scope.clone() };
        if head.has("namespace") {
            let names = tokens[start..open].iter().skip_while(|token| token.text != "namespace").skip(1);
            let name: String = names
                .map(|token| token.text)
                .take_while(|&text| !matches!(text, "__attribute__" | "["))
                .collect();
            let name = if name.is_empty() { inner.name.clone() } else { format!("{}{name}::", inner.name) };
            self.scope(inside, &Scope { name, ..inner });
            return true;
        } else if head.has("extern") && before.text.starts_with('"') {
            self.scope(inside, &Scope { is_extern_c: before.text == "\"C\"", ..inner });
            return true;
        }
        let is_function = match head.is_unclear {
            true => matches!(before.text, ")" | "const" | "noexcept"),
            false => head.last.parameters.is_some() && !head.last.has_value,
        };
        let is_requirement = tokens[start..open]
            .windows(2)
            .any(|pair| pair[0].text == "requires" && pair[1].text == "requires")
            && !tokens[start..open].iter().any(|token| token.text == "{");
        if is_requirement || is_function && head.has(":") && (before.is_word() || before.text == ">") {
            // The braces hold the requirements of a template, or the value of a constructor's member.
            return false;
        } else if is_function {
            let is_needed = |at: usize| {
                matches!(tokens[at].text, "constexpr" | "consteval")
                    || tokens[at].text == "auto" && !head.has("->")
            };
            let whole = start..inside.end + 1;
            let name_at = head.last.parameters.unwrap_or(open);
            if (start..name_at).any(is_needed) {
                self.cut_launches(inside);
            } else {
                if head.has_attribute("device") {
                    self.device_code.push(whole.clone());
                }
                self.cuts.push(inside);
            }
            self.declare(&head, whole, scope);
            return true;
        }
        let is_class = ["struct", "class", "union"].iter().any(|key| head.has(key)) && !head.has("enum");
        if is_class && !head.last.has_value {
            let name = head.last.name.map(|at| tokens[at].text);
            let is_hidden = scope.is_hidden || name.is_none() || head.has("template");
            let name = format!("{}{}::", scope.name, name.unwrap_or_default());
            self.scope(inside, &Scope { name, is_class, is_hidden, ..inner });
        }
        false
    }

    /// Only nvcc reads `<<<grid, block>>>`.
    fn cut_launches(&mut self, body: Range<usize>) {
        let tokens = &self.tokens.all;
        let is_end =
            |at: &usize| tokens[*at..].iter().map(|token| token.text).take(4).eq([">", ">", ">", "("]);
        for start in body.clone().filter(|&at| tokens[at].text == "<<<") {
            self.cuts.extend((start..body.end).find(is_end).map(|end| start..end + 3));
        }
    }

    fn cut_cuda_attributes(&mut self) {
        let tokens = &self.tokens.all;
        for (at, four) in tokens.windows(4).enumerate() {
            if four[0].text == "__attribute__" && CUDA_ATTRIBUTES.contains(&four[3].text) {
                self.cuts.push(at..four[1].end + 1);
            } else if NVCC_KEYWORDS.contains(&four[1].text) && !matches!(four[0].text, "(" | ",") {
                self.cuts.push(at + 1..at + 2);
            }
        }
    }

    fn declare(&mut self, head: &Head, whole: Range<usize>, scope: &Scope) {
        let start = whole.start;
        let first = &self.tokens.all[whole.start];
        let last = &self.tokens.all[whole.end - 1];
        if head.last.parameters.is_some() && (!self.tokens.is_own(first) || head.has_attribute("device")) {
            // The toolkit declares the C++ library's mathematics again, in a way that only nvcc accepts.
            if scope.name.starts_with("std::") && head.has("extern") && head.has_attribute("device") {
                return self.cuts.push(whole);
            }
            let [from, to] = [first, last].map(|token| self.tokens.origin(token).location);
            self.spare_functions.push((from, to.line, first.start..last.start + 1));
        }
        let is_constant = head.has("const") || head.has("constexpr");
        let is_member = scope.is_class && !(head.has("static") && is_constant);
        if scope.is_hidden
            || is_member
            || ["typedef", "using", "friend", "namespace"].iter().any(|word| head.has(word))
        {
            return;
        }
        let tokens = &self.tokens.all;
        let spell =
            |range: Range<usize>| Vec::from_iter(tokens[range].iter().map(|token| token.text)).join(" ");
        for &Declarator { name, parameters, .. } in head.earlier.iter().chain([&head.last]) {
            let Some(name) = name.filter(|&name| name > start) else { continue };
            let is_no_object =
                matches!(tokens[name - 1].text, "struct" | "class" | "union" | "enum" | "::" | "~");
            if is_no_object || head.has("template") && (parameters.is_none() || tokens[name + 1].text == "<")
            {
                continue;
            }
            let function = parameters.map(|open| Function {
                parameters: parameter_names(tokens, open),
                is_kernel: head.has_attribute("global"),
                is_template: head.has("template"),
                is_shared_definition: last.text == "}"
                    && !["template", "static", "inline", "__inline", "__inline__", "constexpr"]
                        .iter()
                        .any(|word| head.has(word)),
                around_name: [spell(start..name), spell(name + 1..tokens[open].end + 1)],
            });
            self.declared.entry(tokens[name].text.into()).or_default().push(Declared {
                scope: scope.name.clone(),
                origin: self.tokens.origin(&tokens[name]),
                is_extern_c: head.has("\"C\"") || scope.is_extern_c && !head.has("\"C++\""),
                is_static: head.has("static"),
                is_constant: is_constant && function.is_none(),
                function,
            });
        }
    }

    fn fingerprint(&self) -> u64 {
        let mut is_idle = vec![false; self.tokens.all.len()];
        self.cuts.iter().chain(&self.device_code).for_each(|range| is_idle[range.clone()].fill(true));
        let mut hasher = DefaultHasher::new();
        for (token, is_idle) in self.tokens.all.iter().zip(is_idle) {
            if !is_idle && self.tokens.is_own(token) {
                token.text.hash(&mut hasher);
            }
        }
        let own_macros = self.tokens.macros.values().filter(|found| found.origin.is_own);
        own_macros.for_each(|found| found.definition.hash(&mut hasher));
        hasher.finish()
    }

    /// What is left out turns into spaces, so that all else keeps its line.
    fn text(&self, preprocessed: &str) -> String {
        let mut bytes = preprocessed.as_bytes().to_vec();
        let cut = self.cuts.iter().flat_map(|cut| &self.tokens.all[cut.clone()]);
        for range in
            cut.map(|token| token.start..token.start + token.text.len()).chain(self.tokens.spent.clone())
        {
            bytes[range].split_mut(|&byte| byte == b'\n').for_each(|line| line.fill(b' '));
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
