//! Lists what a crate's source declares, and puts a probe after each declaration, so that rustc describes it.
//!
//! The source is only scanned for names: rustc decides which of them exist, and what they mean. A probe has its
//! declaration's `cfg`, and the number of its [`Entry`] in its name. An entry whose probe rustc does not describe was
//! left out of the build.

use std::{
    collections::HashSet,
    ops::Range,
    path::{Path, PathBuf},
};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::{Deserialize, Serialize};

use super::{
    imports::{Definitions, PREFIX},
    syntax::{self, Item, all_words, group, inside, is_sign, spell, word},
};

/// How the name of each probe starts.
pub const PROBE: &str = "layout_tests_probe_";

/// How the source declares a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Declared {
    /// A type with Rust's own layout.
    Plain,
    /// Such an enum whose variants are given numbers.
    Numbered,
    /// A type whose attributes a macro hides.
    ByMacro,
    /// A type alias or a transparent wrapper.
    Alias,
    /// `repr(C)`, or an enum with an integer's `repr`.
    ReprC,
    /// `repr(C)` with type parameters, so that it has no one layout.
    Generic,
    Constant,
    /// A constant of `bitflags!`, or one of a type that has that very type.
    Flag,
    /// An `extern` block. Its probe holds a definition of each thing in it.
    Block,
    Function,
    Static,
    /// A function with a name for the linker, but Rust's own calling convention.
    RustFunction,
    /// A call in an `extern` block of a macro that is not at hand.
    Macro,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub declared: Declared,
    pub name: String,
    /// The type that a constant belongs to.
    pub owner: Option<String>,
    /// As far as the names of files and modules tell, such as `ffi::raw::`.
    pub modules: String,
    pub file: PathBuf,
    pub line: u64,
    /// Whether it stands in a macro's rules, which may be expanded any number of times.
    pub is_template: bool,
    pub is_local: bool,
}

/// What surrounds some items.
#[derive(Clone)]
struct Place {
    modules: String,
    /// False in the body of a function or of an `impl`.
    is_module: bool,
    is_template: bool,
    /// In the arguments of a macro, which might not take a probe, this is the byte after its call.
    after_macro: Option<(usize, String)>,
    is_repr_c: bool,
}

#[derive(Default)]
pub struct Scanner {
    pub entries: Vec<Entry>,
    /// The files that `mod name;` may stand for, each with the modules of its items.
    pub module_files: Vec<(PathBuf, String)>,
    pub twins: HashSet<String>,
    file: PathBuf,
    edits: Vec<(Range<usize>, String)>,
}

pub fn tokens(text: &str) -> Option<Vec<TokenTree>> {
    Some(text.parse::<TokenStream>().ok()?.into_iter().collect())
}

impl Scanner {
    /// `text`, whose `tokens` these are, with probes and without compile-time assertions, whose failure would hide the
    /// comparison. Lines keep their numbers.
    pub fn probed(&mut self, file: &Path, modules: &str, text: &str, tokens: &[TokenTree]) -> String {
        self.file = file.into();
        let modules = modules.into();
        self.items(
            tokens,
            &Place { modules, is_module: true, is_template: false, after_macro: None, is_repr_c: false },
        );
        self.edits.sort_by_key(|(range, _)| range.start);
        let (mut probed, mut done) = (String::new(), 0);
        for (range, replacement) in self.edits.drain(..) {
            probed.extend([&text[done..range.start], &replacement]);
            done = range.end;
        }
        probed + &text[done..]
    }

    fn items(&mut self, tokens: &[TokenTree], place: &Place) {
        for item in syntax::items(tokens).filter(|item| !item.is_for_tests()) {
            let words = Vec::from_iter(item.rest.iter().take(4).map(word));
            let body = item.rest.last().and_then(|last| group(last, Delimiter::Brace)).map(inside);
            match (&Vec::from_iter(words.iter().map(String::as_str))[..], body) {
                (["mod", name, ""], Some(body)) => {
                    self.items(
                        &body,
                        &Place {
                            modules: format!("{}{name}::", place.modules),
                            is_module: true,
                            ..place.clone()
                        },
                    );
                }
                (["mod", name, ";"], _) => self.module_file(&item, name.trim_start_matches("r#"), place),
                (["extern", ""] | ["extern", _, ""], Some(body)) => self.block(&item, &body, place),
                (["macro_rules", "!", name, ""], _) => self.rules(&item, name, place),
                (["const", "_", ":", ""], _) => self.assertion(&item, place),
                (["const", _, ":", ..], _) if place.is_module => self.constant(&item, &item, None, place),
                (["impl", _, ""], Some(body)) if place.is_module => {
                    for inner in syntax::items(&body) {
                        match inner.rest {
                            [first, _, colon, ..] if word(first) == "const" && is_sign(colon, ':') => {
                                self.constant(&inner, &item, Some(&item.rest[1]), place);
                            }
                            _ => self.groups(&inner, place),
                        }
                    }
                }
                (["struct" | "union" | "enum", ..], _) => self.new_type(&item, place),
                (["type", ..], _) if place.is_module && place.after_macro.is_none() => {
                    self.new_type(&item, place)
                }
                _ => self.other(&item, place),
            }
        }
    }

    fn other(&mut self, item: &Item, place: &Place) {
        let is_path = |token: &TokenTree| matches!(token, TokenTree::Ident(_)) || is_sign(token, ':');
        match item.rest.split_at(item.rest.iter().take_while(|token| is_path(token)).count()) {
            ([.., name], [bang, TokenTree::Group(arguments), ..]) if is_sign(bang, '!') => {
                let after_macro = place.after_macro.clone().or(Some((item.end(), item.conditions())));
                match word(name).as_str() {
                    "cfg_if" => {
                        let branches = inside(arguments);
                        let branches = branches.iter().filter_map(|token| group(token, Delimiter::Brace));
                        branches.for_each(|branch| self.items(&inside(branch), place));
                    }
                    "bitflags" if place.is_module => self.flags(item, &inside(arguments), place),
                    name => self.items(
                        &inside(arguments),
                        &Place { after_macro, is_repr_c: name == "c_struct", ..place.clone() },
                    ),
                }
            }
            // The items that a macro repeats.
            ([], [dollar, TokenTree::Group(repeated), after @ ..]) if is_sign(dollar, '$') => {
                self.items(&inside(repeated), place);
                self.items(
                    &after[after.iter().take_while(|token| "*+?".contains(&word(token))).count().min(1)..],
                    place,
                );
            }
            _ => {
                self.export(item, place);
                self.groups(item, place);
            }
        }
    }

    fn groups(&mut self, item: &Item, place: &Place) {
        for token in item.rest {
            if let TokenTree::Group(inner) = token {
                self.items(&inside(inner), &Place { is_module: false, ..place.clone() });
            }
        }
    }

    fn add(&mut self, declared: Declared, name: &TokenTree, place: &Place) -> usize {
        self.entries.push(Entry {
            declared,
            name: word(name).trim_start_matches("r#").into(),
            owner: None,
            modules: place.modules.clone(),
            file: self.file.clone(),
            line: name.span().start().line as u64,
            is_template: place.is_template,
            is_local: !place.is_module && !place.is_template,
        });
        self.entries.len() - 1
    }

    /// Puts `probe` after `item`, where it sees the same names.
    fn follow(&mut self, item: &Item, probe: &str, place: &Place) {
        if place.after_macro.is_none() {
            self.edits.push((
                item.end()..item.end(),
                format!(" {}const _: () = {{ {probe} }};", item.conditions()),
            ));
        }
    }

    fn module_file(&mut self, item: &Item, name: &str, place: &Place) {
        let given = item.attribute("path").and_then(|words| Some(words.get(1)?.trim_matches('"').to_owned()));
        let names = given.map_or(vec![format!("{name}.rs"), format!("{name}/mod.rs")], |path| vec![path]);
        // The items of a file that is named for its module have that module's folder.
        let stem = self.file.file_stem().unwrap_or_default().to_string_lossy();
        let is_named =
            place.modules.split("::").any(|module| module == stem) && item.attribute("path").is_none();
        let folder = if is_named { self.file.with_extension("") } else { self.file.with_file_name("") };
        self.module_files
            .extend(names.iter().map(|file| (folder.join(file), format!("{}{name}::", place.modules))));
    }

    fn new_type(&mut self, item: &Item, place: &Place) {
        let skipped = if item.rest.get(1).is_some_and(|token| is_sign(token, '$')) { 2 } else { 1 };
        let Some([name @ TokenTree::Ident(_), rest @ ..]) = item.rest.get(skipped..) else { return };
        let hints = item.attribute("repr").unwrap_or_default();
        let is_repr_c = |hint: &String| {
            hint == "C"
                || hint.starts_with(['u', 'i']) && (hint[1..].parse::<u8>().is_ok() || hint.ends_with("size"))
        };
        let keyword = word(&item.rest[0]);
        let declared = match () {
            () if place.is_repr_c || hints.iter().any(is_repr_c) => Declared::ReprC,
            () if keyword == "type" || hints.iter().any(|hint| hint == "transparent") => Declared::Alias,
            () if place.is_template || place.after_macro.is_some() || item.may_be_rewritten() => {
                Declared::ByMacro
            }
            () if keyword == "enum" && all_words(rest).iter().any(|word| word == "=") => Declared::Numbered,
            () => Declared::Plain,
        };
        let (declared, target) = match (has_type_parameters(rest), declared) {
            (false, declared) => (declared, spell(&item.rest[1..=skipped])),
            (true, Declared::ReprC) => (Declared::Generic, "()".into()),
            (true, _) => return,
        };
        if place.is_template && declared != Declared::ReprC || place.after_macro.is_some() && !place.is_module
        {
            return;
        }
        let probe = format!("fn {PROBE}{}(_: *const {target}) {{}}", self.add(declared, name, place));
        let after =
            place.after_macro.clone().or(item.may_be_rewritten().then(|| (item.end(), item.conditions())));
        match after {
            None => self.follow(item, &probe, place),
            // A name that the module turns out not to have finds the probe's own empty struct instead.
            Some((end, conditions)) if place.is_module && !place.is_template => {
                let stand_in = format!("pub struct {name}; fn probe() {{ use super::*; {probe} }}");
                self.edits.push((
                    end..end,
                    format!(" {conditions}mod {PROBE}of_{} {{ {stand_in} }}", self.entries.len()),
                ));
            }
            Some(_) => {}
        }
    }

    /// `outer` is the `impl` of its `owner`, or else itself.
    fn constant(&mut self, item: &Item, outer: &Item, owner: Option<&TokenTree>, place: &Place) {
        let [_, name @ TokenTree::Ident(_), _, rest @ ..] = item.rest else { return };
        let kind = rest.split(|token| is_sign(token, '=')).next().unwrap_or_default();
        if place.is_template || place.after_macro.is_some() || item.may_be_rewritten() || item.is_for_tests()
        {
            return;
        }
        let is_flag = owner.is_some_and(
            |owner| matches!(kind, [only] if ["Self".into(), word(owner)].contains(&word(only))),
        );
        // A table may be huge, and has no one value to compare.
        let (kind, value) = match owner {
            _ if all_words(kind).contains(&"Self".into()) && !is_flag
                || group(&rest[0], Delimiter::Bracket).is_some() =>
            {
                ("()".into(), "()".into())
            }
            Some(owner) => (if is_flag { word(owner) } else { spell(kind) }, format!("{owner}::{name}")),
            None => (spell(kind), word(name)),
        };
        let number = self.add(if is_flag { Declared::Flag } else { Declared::Constant }, name, place);
        self.entries[number].owner = owner.map(word);
        self.follow(outer, &value_probe(number, item, &kind, &value), place);
        self.groups(item, place);
    }

    fn flags(&mut self, call: &Item, sets: &[TokenTree], place: &Place) {
        for set in syntax::items(sets).filter(|_| !place.is_template && place.after_macro.is_none()) {
            let [_, owner @ TokenTree::Ident(_), .., TokenTree::Group(body)] = set.rest else { continue };
            for flag in syntax::items(&inside(body)) {
                let Some(name) = flag.rest.get(1).filter(|name| word(name) != "_") else { continue };
                let number = self.add(Declared::Flag, name, place);
                self.entries[number].owner = Some(word(owner));
                let probe = value_probe(number, &flag, &word(owner), &format!("{owner}::{name}"));
                self.follow(call, &(set.conditions() + &probe), place);
            }
        }
    }

    fn assertion(&mut self, item: &Item, place: &Place) {
        let is_unit =
            |token| group(token, Delimiter::Parenthesis).is_some_and(|unit| unit.stream().is_empty());
        match item.rest {
            // Such a block may also hold implementations that the crate needs.
            [_, _, _, unit, equals, value @ .., end]
                if is_unit(unit)
                    && !place.is_template
                    && !all_words(value).iter().any(|word| word == "impl" || word == "extern") =>
            {
                let lines = end.span().start().line - equals.span().start().line;
                self.edits.push((
                    equals.span().byte_range().end..end.span().byte_range().start,
                    format!("(){}", "\n".repeat(lines)),
                ));
            }
            _ => self.groups(item, place),
        }
    }

    fn block(&mut self, item: &Item, body: &[TokenTree], place: &Place) {
        if matches!(word(&item.rest[1]).as_str(), "\"Rust\"" | "\"C++\"")
            || item.attribute("wasm_bindgen").is_some()
        {
            return;
        }
        for inner in syntax::items(body).filter(|inner| !inner.is_for_tests()) {
            let mut rest = inner.rest.iter().filter(|token| !matches!(word(token).as_str(), "safe" | "mut"));
            match (rest.next().map(word).as_deref(), rest.next()) {
                (Some("fn"), Some(name)) => drop(self.add(Declared::Function, name, place)),
                (Some("static"), Some(name)) => drop(self.add(Declared::Static, name, place)),
                _ => {}
            }
        }
        let mut definitions = Definitions { twins: &self.twins, unknown: Vec::new() };
        let (defined, unknown) = (definitions.of_items(body), definitions.unknown);
        unknown.iter().for_each(|name| _ = self.add(Declared::Macro, name, place));
        let number = self.add(Declared::Block, &item.rest[0], place);
        let skip = if unknown.is_empty() {
            String::new()
        } else {
            format!("macro_rules! {PREFIX}skip {{ ($($any:tt)*) => {{}} }}")
        };
        if !item.may_be_rewritten() && (unknown.is_empty() || !place.is_template) {
            self.follow(item, &format!("{skip} fn {PROBE}{number}() {{ {defined} }}"), place);
        }
    }

    fn rules(&mut self, item: &Item, name: &str, place: &Place) {
        let TokenTree::Group(rules) = &item.rest[3] else { return };
        let rules = inside(rules);
        for pair in rules.windows(2).filter(|pair| is_sign(&pair[0], '>')) {
            if let TokenTree::Group(expansion) = &pair[1] {
                self.items(
                    &inside(expansion),
                    &Place { is_template: true, is_module: false, ..place.clone() },
                );
            }
        }
        if self.twins.contains(name) && place.after_macro.is_none() {
            let twin = Definitions { twins: &self.twins, unknown: Vec::new() }.of_rules(&rules);
            self.edits.push((
                item.end()..item.end(),
                format!(" {}macro_rules! {PREFIX}{name} {{ {twin} }}", item.conditions()),
            ));
        }
    }

    /// rustc describes these without a probe.
    fn export(&mut self, item: &Item, place: &Place) {
        if item.attribute("no_mangle").or(item.attribute("export_name")).is_none() {
            return;
        }
        let Some(at) = item.rest.iter().position(|token| matches!(word(token).as_str(), "fn" | "static"))
        else {
            return;
        };
        let declared = match word(&item.rest[at]).as_str() {
            "static" => Declared::Static,
            _ if item.rest[..at].iter().any(|token| word(token) == "extern") => Declared::Function,
            _ => Declared::RustFunction,
        };
        item.rest[at + 1..]
            .iter()
            .find(|token| word(token) != "mut")
            .into_iter()
            .for_each(|name| _ = self.add(declared, name, place));
    }
}

fn value_probe(number: usize, item: &Item, kind: &str, value: &str) -> String {
    format!("{}#[used] static mut {PROBE}{number}: {kind} = {value};", item.conditions())
}

/// Lifetimes do not count, since they do not bear on a layout.
fn has_type_parameters(after_name: &[TokenTree]) -> bool {
    let words = after_name.iter().map(word);
    after_name.first().is_some_and(|first| is_sign(first, '<'))
        && words
            .clone()
            .take_while(|word| word != ">")
            .zip(words.skip(1))
            .any(|(word, next)| (word == "<" || word == ",") && next != "'")
}
