//! Pairs functions and statics, by the names that the linker knows, and kernels with aliases of their arguments.

use std::collections::{BTreeSet, HashMap};

use super::{Choice, MOST_HINTS, Pairing, nearest};
use crate::{
    Mismatch,
    c::{Answers, File, View},
    compare::Side,
    explain::{Partner, Root},
    names::{self, fold},
    report::Spot,
    rust::{Declared, Item},
    types::Type,
};

/// A Rust item, and the function or variable that it should stand for.
pub struct Symbol<'a, 'b> {
    item: &'a Item,
    pub name: String,
    choice: Option<Choice<'b>>,
}

impl<'a, 'b> Pairing<'a, 'b> {
    fn kernels(&self) -> impl Iterator<Item = String> {
        self.files.iter().flat_map(|file| &file.views).flat_map(View::kernels)
    }

    pub(super) fn pair_symbols(&self) -> Vec<Symbol<'a, 'b>> {
        let kernels: HashMap<_, _> =
            self.kernels().map(|name| (fold(name.rsplit("::").next().unwrap_or_default()), name)).collect();
        let side = Side { types: &self.krate.types, is_rust: true };
        let mut symbols = Vec::new();
        for &item in self.items {
            let choice = self.chosen(item);
            let name = match (choice, item.id) {
                _ if item.declared == Declared::Macro => Some(String::new()),
                _ if item.is_symbol() => Some(choice.map_or(&*item.symbol, |choice| choice.name).into()),
                (_, id)
                    if item.declared == Declared::Alias
                        && id.is_none_or(|id| side.signature(id).is_some()) =>
                {
                    let is_a_type =
                        self.files.iter().any(|file| matches!(self.namesake(item, file), Ok(Some(_))));
                    let namesake = || {
                        self.rules
                            .spellings(&item.name)
                            .iter()
                            .find_map(|name| kernels.get(&fold(name)).cloned())
                    };
                    choice.map(|choice| choice.name.into()).or_else(namesake).filter(|_| !is_a_type)
                }
                _ => None,
            };
            symbols.extend(name.map(|name| Symbol { item, name, choice }));
        }
        symbols
    }

    /// Those that `file` declares. `all` has the views of every file.
    pub(super) fn symbols_in<'v>(
        &mut self,
        file: &File,
        views: &[Answers],
        symbols: &'v [Symbol<'a, '_>],
        all: &[Vec<Answers>],
    ) -> Vec<(&'a Item, Root<'v>)> {
        let mut paired = Vec::new();
        for &Symbol { item, ref name, choice } in symbols {
            let found = views.iter().find_map(|view| Some((view, view.symbols.get(name)?)));
            let (Some((view, symbol)), Some(rust), true) =
                (found, item.id, choice.is_none_or(|choice| choice.allows(file)))
            else {
                continue;
            };
            let theirs = || Spot::new(view.types.location(symbol.id).cloned(), [name]);
            if item.is_symbol() && choice.is_none() && !symbol.is_linkable {
                let is_elsewhere = all
                    .iter()
                    .flatten()
                    .any(|view| view.symbols.get(name).is_some_and(|other| other.is_linkable));
                if is_elsewhere && symbol.is_private {
                    continue;
                }
                let (linkage, fix) = match symbol.is_private {
                    true => {
                        ("its file's or its namespace's own", "declare it `extern \"C\"`, and not `static`")
                    }
                    false => ("C++'s", "declare it `extern \"C\"`, or give Rust the name of its `asm` label"),
                };
                self.differ(
                    item,
                    name,
                    Mismatch::new((&item.name, ""), "linkage", "C's", linkage).with_fix(fix),
                    theirs(),
                );
            }
            let is_function = matches!(view.types.resolved(symbol.id), Type::Function { .. });
            if item.is_symbol() && is_function == (item.declared == Declared::Static) {
                let [ours, other] = [!is_function, is_function]
                    .map(|is_function| if is_function { "a function" } else { "a variable" });
                let mismatch = Mismatch::new((&item.name, ""), "kind", ours, other)
                    .with_fix(format!("declare it as {other}"));
                self.differ(item, name, mismatch, theirs());
                continue;
            }
            if let Some(location) = symbol.other_definition.clone().filter(|_| item.is_symbol()) {
                let mismatch = Mismatch::new((&item.name, ""), "linkage", "C's", "C++'s");
                let mismatch = mismatch.with_fix(
                    "this definition is an overload; give it the arguments of its `extern \"C\"` declaration",
                );
                self.differ(item, name, mismatch, Spot::new(Some(location), [name]));
            }
            if item.declared == Declared::RustFunction {
                let mismatch = Mismatch::new((&item.name, ""), "the calling convention", "Rust's own", "C's");
                self.differ(item, name, mismatch.with_fix("write `extern \"C\" fn`"), theirs());
            }
            let label = (!item.is_symbol()).then_some(item.name.as_str());
            paired.push((item, Root { rust, header: Partner::Symbol(name), label }));
        }
        paired
    }

    /// Reports those that no file declares.
    pub(super) fn finish_symbols(&mut self, symbols: &[Symbol<'a, '_>]) {
        let views = || self.files.iter().flat_map(|file| &file.views);
        for &Symbol { item, ref name, .. } in symbols {
            let renamed = views().find_map(|view| {
                let found = view.outline.macros.get(name)?;
                Some((
                    found.body.as_ref().filter(|body| view.outline.declared.contains_key(*body))?,
                    &found.origin,
                ))
            });
            match renamed {
                _ if self.has_row(item) => {}
                _ if item.id.is_none() => self.leave_unbuilt(item),
                Some((symbol, origin)) => {
                    let fix = format!(
                        "add `#[link_name = {symbol:?}]`; the library's `{name}` may be an older function"
                    );
                    let mismatch = Mismatch::new((&item.name, ""), "the symbol", name, symbol).with_fix(fix);
                    self.differ(item, symbol, mismatch, Spot::new(Some(origin.location.clone()), [symbol]));
                }
                None if views().any(|view| !view.declarations(name).is_empty()) => {
                    self.leave(
                        item,
                        "",
                        (format!("the compiler would not give the type of {name}"), "check its name".into()),
                    );
                }
                None => {
                    let names = views().flat_map(|view| view.outline.declared.keys()).map(String::as_str);
                    let near = (self.reporter.report.unchecked.len() < MOST_HINTS)
                        .then(|| nearest(name, names))
                        .flatten();
                    let near = near.map_or(String::new(), |near| format!(", but {near} is near"));
                    let kind = if item.declared == Declared::Static { "variable" } else { "function" };
                    self.leave(
                        item,
                        "",
                        (
                            format!("{} {kind} {name}{near}", self.subject()),
                            "add the file that has it".into(),
                        ),
                    );
                }
            }
        }
        let mut kernels = BTreeSet::from_iter(self.kernels());
        symbols.iter().for_each(|symbol| _ = kernels.remove(&symbol.name));
        if !kernels.is_empty() {
            self.reporter
                .note(format!("nothing in Rust was compared with the kernels {}", names::some_of(kernels)));
        }
    }
}
