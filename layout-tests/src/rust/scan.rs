//! Lists what a crate's source declares, and puts a probe after each declaration, so that rustc describes it.
//!
//! The source is only scanned for names: rustc decides which of them exist, and what they mean. A probe has its
//! declaration's `cfg`, and the number of its [`Entry`] in its name. An entry whose probe rustc does not describe was
//! left out of the build.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use proc_macro2::{Delimiter, TokenTree};

use super::{
    entry::{Declared, Entry},
    imports::{Definitions, PREFIX},
    macros::Macros,
    syntax::{self, Item, all_words, group, inside, is_sign, spell, word},
};

/// How the name of each probe starts.
pub const PROBE: &str = "layout_tests_probe_";
/// Stands for `CARGO_MANIFEST_DIR` in an `include!`, so that the copy of a file is read.
pub const MANIFEST_VARIABLE: &str = "LAYOUT_TESTS_MANIFEST_DIR";

/// A change to a file's text that keeps the numbers of its lines.
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
    /// The numbers of the entries that it probes.
    pub entries: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Module,
    Function,
    /// The body of an `impl` or a trait, or a macro's rules, which may expand to one. It may take no probe of a constant.
    Other,
}

/// What surrounds some items.
#[derive(Clone)]
struct Place {
    modules: String,
    /// Where the files of its modules are.
    folder: PathBuf,
    level: Level,
    is_template: bool,
    /// In the arguments of a macro that might not take a probe: the byte after its call, and the call's conditions.
    after_macro: Option<(usize, String)>,
    is_repr_c: bool,
}

#[derive(Default)]
pub struct Scanner {
    pub entries: Vec<Entry>,
    /// The files that `mod name;` may stand for, each with the modules of its items.
    pub module_files: Vec<(PathBuf, String)>,
    pub macros: Macros,
    file: PathBuf,
    edits: Vec<Edit>,
}

impl Scanner {
    /// The edits that add probes to a file, in order. They also remove its compile-time assertions, whose failure would hide
    /// the comparison.
    pub fn scan(&mut self, file: &Path, modules: &str, tokens: &[TokenTree]) -> Vec<Edit> {
        self.file = file.into();
        let is_named_for_its_module =
            modules.rsplit("::").nth(1).is_some_and(|name| file.file_stem().is_some_and(|stem| stem == name));
        let folder = if is_named_for_its_module { file.with_extension("") } else { file.with_file_name("") };
        let modules = modules.into();
        self.items(
            tokens,
            &Place {
                modules,
                folder,
                level: Level::Module,
                is_template: false,
                after_macro: None,
                is_repr_c: false,
            },
        );
        self.edits.sort_by_key(|edit| edit.range.start);
        std::mem::take(&mut self.edits)
    }

    fn items(&mut self, tokens: &[TokenTree], place: &Place) {
        for item in syntax::items(tokens).filter(|item| !item.is_for_tests()) {
            let words = Vec::from_iter(item.rest.iter().take(4).map(word));
            let body = item.rest.last().and_then(|last| group(last, Delimiter::Brace)).map(inside);
            match (&Vec::from_iter(words.iter().map(String::as_str))[..], body) {
                (["mod", name, ""], Some(body)) => {
                    let modules = format!("{}{name}::", place.modules);
                    self.items(
                        &body,
                        &Place {
                            modules,
                            folder: place.folder.join(name),
                            level: Level::Module,
                            ..place.clone()
                        },
                    );
                }
                (["mod", name, ";"], _) => self.module_file(&item, name.trim_start_matches("r#"), place),
                (["extern", ""] | ["extern", _, ""], Some(body)) => self.block(&item, &body, place),
                (["macro_rules", "!", name, ""], _) => self.rules(&item, name, place),
                (["const", "_", ":", ""], _) => self.assertion(&item, place),
                (["const", "$", _, ":"], _) => self.constant_of_macro(&item, 2, place),
                (["const", _, ":", ..], _) if place.is_template => self.constant_of_macro(&item, 1, place),
                (["const", _, ":", ..], _) => self.constant(&item, &item, &[], place),
                (["impl" | "trait", ..], Some(body)) => self.implementation(&item, &body, place),
                (["struct" | "union" | "enum", ..], _) => self.new_type(&item, place),
                (["type", ..], _) if place.level == Level::Module && place.after_macro.is_none() => {
                    self.new_type(&item, place)
                }
                _ => self.other(&item, place),
            }
        }
    }

    fn implementation(&mut self, item: &Item, body: &[TokenTree], place: &Place) {
        let head = &item.rest[1..item.rest.len() - 1];
        let owner = head.rsplit(|token| word(token) == "for").next().unwrap_or_default();
        let is_inherent =
            word(&item.rest[0]) == "impl" && owner.len() == head.len() && owner.iter().all(is_in_path);
        let inner = Place { level: Level::Other, ..place.clone() };
        for member in syntax::items(body).filter(|member| !member.is_for_tests()) {
            match member.rest {
                [first, _, colon, ..] if word(first) == "const" && is_sign(colon, ':') => {
                    self.constant(&member, item, owner, if is_inherent { place } else { &inner });
                }
                _ => self.other(&member, &inner),
            }
        }
    }

    fn other(&mut self, item: &Item, place: &Place) {
        match item.rest.split_at(item.rest.iter().take_while(|token| is_in_path(token)).count()) {
            ([.., name], [bang, TokenTree::Group(arguments), ..]) if is_sign(bang, '!') => {
                self.call(item, name, &inside(arguments), place)
            }
            // The items that a macro repeats.
            ([], [dollar, TokenTree::Group(repeated), after @ ..]) if is_sign(dollar, '$') => {
                self.items(&inside(repeated), place);
                self.items(after.get(1..).unwrap_or_default(), place);
            }
            _ => {
                self.export(item, place);
                self.groups(item, place);
            }
        }
    }

    fn call(&mut self, item: &Item, name: &TokenTree, arguments: &[TokenTree], place: &Place) {
        let called = word(name);
        let is_hideable = place.level == Level::Module && place.after_macro.is_none() && !place.is_template;
        if self.macros.hiding_link_names.contains(&called)
            && all_words(arguments).contains(&"link_name".into())
        {
            self.add(Declared::Macro, name, place);
        } else if is_hideable && (called == "include" || self.macros.facing_c.contains(&called)) {
            let number = self.add(Declared::Macro, name, place);
            self.follow(item, &format!("fn {PROBE}{number}() {{}}"), number, place);
        }
        match called.as_str() {
            "cfg_if" => {
                let branches = arguments.iter().filter_map(|token| group(token, Delimiter::Brace));
                branches.for_each(|branch| self.items(&inside(branch), place));
            }
            "include" => self.redirect(arguments),
            "bitflags" => self.flags(item, arguments, place),
            _ if called == "paste" || self.macros.wrappers.contains(&called) => self.items(arguments, place),
            _ => {
                let after_macro = place.after_macro.clone().or(Some((item.end(), item.conditions())));
                self.items(
                    arguments,
                    &Place { after_macro, is_repr_c: called == "c_struct", ..place.clone() },
                );
            }
        }
    }

    fn redirect(&mut self, tokens: &[TokenTree]) {
        for token in tokens {
            match token {
                TokenTree::Group(inner) => self.redirect(&inside(inner)),
                _ if word(token) == "\"CARGO_MANIFEST_DIR\"" => {
                    self.edits.push(Edit {
                        range: token.span().byte_range(),
                        text: format!("{MANIFEST_VARIABLE:?}"),
                        entries: 0..0,
                    });
                }
                _ => {}
            }
        }
    }

    fn groups(&mut self, item: &Item, place: &Place) {
        for token in item.rest {
            if let TokenTree::Group(inner) = token {
                let level =
                    if inner.delimiter() == Delimiter::Brace { Level::Function } else { Level::Other };
                self.items(&inside(inner), &Place { level, ..place.clone() });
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
            is_local: place.level != Level::Module && !place.is_template,
            is_probed: false,
        });
        self.entries.len() - 1
    }

    /// Adds `text` at `byte`. It probes the entries from `first` on.
    fn insert(&mut self, byte: usize, text: String, first: usize) {
        self.entries[first..].iter_mut().for_each(|entry| entry.is_probed = true);
        self.edits.push(Edit { range: byte..byte, text, entries: first..self.entries.len() });
    }

    /// Puts `probe` after `item`, where it sees the same names.
    fn follow(&mut self, item: &Item, probe: &str, first: usize, place: &Place) {
        if place.after_macro.is_none() {
            self.insert(item.end(), format!(" {}const _: () = {{ {probe} }};", item.conditions()), first);
        }
    }

    fn module_file(&mut self, item: &Item, name: &str, place: &Place) {
        let files = match item.attribute("path").as_deref() {
            Some([_, path, ..]) => [&place.folder, &self.file.with_file_name("")]
                .map(|folder| folder.join(path.trim_matches('"'))),
            _ => [format!("{name}.rs"), format!("{name}/mod.rs")].map(|file| place.folder.join(file)),
        };
        self.module_files.extend(files.map(|file| (file, format!("{}{name}::", place.modules))));
    }

    fn new_type(&mut self, item: &Item, place: &Place) {
        let skipped = if item.rest.get(1).is_some_and(|token| is_sign(token, '$')) { 2 } else { 1 };
        let Some([name, rest @ ..]) = item.rest.get(skipped..) else { return };
        let hints = item.attribute("repr").unwrap_or_default();
        let is_integer = |hint: &str| {
            hint.strip_prefix(['u', 'i']).is_some_and(|bits| bits == "size" || bits.parse::<u8>().is_ok())
        };
        let keyword = word(&item.rest[0]);
        let declared = match () {
            () if place.is_repr_c
                || hints.iter().any(|hint| hint == "C" || hint == "$" || is_integer(hint)) =>
            {
                Declared::ReprC
            }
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
        if (place.is_template || place.level == Level::Other) && declared != Declared::ReprC {
            return;
        }
        let number = self.add(declared, name, place);
        let probe = format!("fn {PROBE}{number}(_: *const {target}) {{}}");
        match place.after_macro.clone() {
            None => self.follow(item, &probe, number, place),
            // A name that the module turns out not to have finds the probe's own empty struct instead.
            Some((end, conditions)) if place.level == Level::Module && !place.is_template => {
                let stand_in = format!("pub struct {name}; fn probe() {{ use super::*; {probe} }}");
                self.insert(end, format!(" {conditions}mod {PROBE}of_{number} {{ {stand_in} }}"), number);
            }
            Some(_) => {}
        }
    }

    /// `outer` is the `impl` of its `owner`, or itself if that is empty.
    fn constant(&mut self, item: &Item, outer: &Item, owner: &[TokenTree], place: &Place) {
        let [_, name @ TokenTree::Ident(_), _, rest @ ..] = item.rest else { return };
        let (kind, value) =
            rest.split_at(rest.iter().position(|token| is_sign(token, '=')).unwrap_or(rest.len()));
        if value.is_empty() || place.is_template {
            return;
        }
        let path = spell(owner);
        let is_flag = !owner.is_empty() && ["Self", &path].contains(&&*spell(kind));
        // A table may be huge, and has no one value to compare.
        let is_table = kind.first().is_some_and(|first| group(first, Delimiter::Bracket).is_some());
        let (kind, value) = match owner {
            _ if is_flag => (path.clone(), format!("{path}::{name}")),
            _ if is_table || all_words(kind).contains(&"Self".into()) => ("()".into(), "()".into()),
            [] => (spell(kind), word(name)),
            _ => (spell(kind), format!("{path}::{name}")),
        };
        let number = self.add(if is_flag { Declared::Flag } else { Declared::Constant }, name, place);
        self.entries[number].owner = owner.iter().take_while(|token| is_in_path(token)).last().map(word);
        if place.level != Level::Other {
            self.follow(outer, &value_probe(number, item, &kind, &value), number, place);
        }
        self.groups(item, place);
    }

    /// Each expansion may have another name, which is `length` tokens long. So the probe holds a static of that name.
    fn constant_of_macro(&mut self, item: &Item, length: usize, place: &Place) {
        let (name, rest) = item.rest[1..].split_at(length);
        let Some(equals) = rest.iter().position(|token| is_sign(token, '=')) else { return };
        let kind = spell(&rest[1..equals]);
        if rest.get(1).is_some_and(|first| group(first, Delimiter::Bracket).is_some()) {
            return;
        }
        let number = self.add(Declared::Constant, &name[length - 1], place);
        let name = spell(name);
        let named = format!("#[used] static mut {name}: {kind} = {PREFIX}value;");
        let probe = format!("fn {PROBE}{number}() {{ const {PREFIX}value: {kind} = {name}; {{ {named} }} }}");
        self.follow(item, &probe, number, place);
    }

    fn flags(&mut self, call: &Item, sets: &[TokenTree], place: &Place) {
        for set in syntax::items(sets).filter(|_| !place.is_template) {
            let [_, owner @ TokenTree::Ident(_), .., TokenTree::Group(body)] = set.rest else { continue };
            for flag in syntax::items(&inside(body)) {
                let Some(name) = flag.rest.get(1).filter(|name| word(name) != "_") else { continue };
                let number = self.add(Declared::Flag, name, place);
                self.entries[number].owner = Some(word(owner));
                let probe = value_probe(number, &flag, &word(owner), &format!("{owner}::{name}"));
                self.follow(call, &(set.conditions() + &probe), number, place);
            }
        }
    }

    fn assertion(&mut self, item: &Item, place: &Place) {
        let is_unit =
            |token| group(token, Delimiter::Parenthesis).is_some_and(|unit| unit.stream().is_empty());
        // Such a block may also hold implementations that the crate needs.
        let is_needed = |value| all_words(value).iter().any(|word| word == "impl" || word == "extern");
        match item.rest {
            [_, _, _, unit, equals, value @ .., end]
                if is_unit(unit) && !place.is_template && !is_needed(value) =>
            {
                let lines = "\n".repeat(end.span().start().line - equals.span().start().line);
                let range = equals.span().byte_range().end..end.span().byte_range().start;
                self.edits.push(Edit { range, text: format!("(){lines}"), entries: 0..0 });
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
        let mut definitions = Definitions { twins: &self.macros.with_twins, unknown: Vec::new() };
        let defined = definitions.of_items(body);
        let unknown = definitions.unknown;
        unknown.iter().for_each(|name| _ = self.add(Declared::Macro, name, place));
        let first = self.entries.len();
        let mut probe = String::new();
        if !unknown.is_empty() {
            probe += &format!("macro_rules! {PREFIX}skip {{ ($($any:tt)*) => {{}} }}");
        }
        for inner in syntax::items(body).filter(|inner| !inner.is_for_tests() && !place.is_template) {
            let mut rest = inner.rest.iter().filter(|token| !matches!(word(token).as_str(), "safe" | "mut"));
            match (rest.next(), rest.next()) {
                (Some(keyword), Some(name)) if word(keyword) == "fn" => {
                    self.add(Declared::Function, name, place);
                }
                (Some(keyword), Some(name)) if word(keyword) == "static" => {
                    self.add(Declared::Static, name, place);
                }
                (Some(name), Some(bang)) if is_sign(bang, '!') => {
                    probe += &format!(
                        "{}fn {PROBE}{}() {{}}",
                        inner.conditions(),
                        self.add(Declared::Macro, name, place)
                    );
                }
                _ => {}
            }
        }
        let number = self.add(Declared::Block, &item.rest[0], place);
        // Whole declarations that a macro was handed cannot be turned into definitions.
        let words = all_words(body);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        if !has(&["$"]) || has(&["fn", "static", "!"]) {
            self.follow(item, &format!("{probe} fn {PROBE}{number}() {{ {defined} }}"), first, place);
        }
    }

    fn rules(&mut self, item: &Item, name: &str, place: &Place) {
        let TokenTree::Group(rules) = &item.rest[3] else { return };
        let rules = inside(rules);
        let first = self.entries.len();
        for pair in rules.windows(2).filter(|pair| is_sign(&pair[0], '>')) {
            if let TokenTree::Group(expansion) = &pair[1] {
                self.items(
                    &inside(expansion),
                    &Place { is_template: true, level: Level::Other, ..place.clone() },
                );
            }
        }
        // What its rules declare has no one name.
        self.entries[first..].iter_mut().for_each(|entry| entry.owner = Some(name.into()));
        if self.macros.with_twins.contains(name) && place.after_macro.is_none() {
            let twin = Definitions { twins: &self.macros.with_twins, unknown: Vec::new() }.of_rules(&rules);
            self.insert(
                item.end(),
                format!(" {}macro_rules! {PREFIX}{name} {{ {twin} }}", item.conditions()),
                self.entries.len(),
            );
        }
    }

    /// rustc describes these without a probe.
    fn export(&mut self, item: &Item, place: &Place) {
        let is_keyword = |token: &TokenTree| matches!(word(token).as_str(), "fn" | "static");
        let is_exported = item.attribute("no_mangle").or(item.attribute("export_name")).is_some();
        let Some(at) = is_exported.then(|| item.rest.iter().position(is_keyword)).flatten() else { return };
        let has = |wanted: &str| item.rest[..=at].iter().any(|token| word(token) == wanted);
        let declared = match () {
            () if has("static") => Declared::Static,
            () if has("extern") && !has("\"Rust\"") => Declared::Function,
            () => Declared::RustFunction,
        };
        if let Some(name) = item.rest[at + 1..].iter().find(|token| word(token) != "mut") {
            let number = self.add(declared, name, place);
            self.entries[number].is_probed = true;
        }
    }
}

fn is_in_path(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Ident(_)) || is_sign(token, ':')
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
