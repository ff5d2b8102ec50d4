//! A floor imports only floors below it, and sibling modules never import each other in a circle.
//!
//! An import is a `use` or an inline path, and counts for every module that its name passes through.
//! Test code is exempt. Not seen: method calls, macros called by bare name, and names that a macro exports.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Item, ItemUse, UseTree, Visibility};

/// From the bottom up. The modules of one floor are siblings like any others.
const FLOORS: &str = "sealed raw; violation; geometry format; rules; view; block kernels threads; driver host; runtime; interop";

/// The segments of a path. That of a module starts below `crate`.
type Name = Vec<String>;
type Modules = BTreeMap<Name, Module>;

#[derive(Default)]
struct Module {
    /// The path behind each name that a `use` binds.
    bound: BTreeMap<String, Name>,
    paths: Vec<Name>,
    exports_glob: bool,
}

impl Module {
    fn add_use(&mut self, mut path: Name, tree: &UseTree, exported: bool) {
        let (last, name) = match tree {
            UseTree::Path(p) => {
                return self.add_use([path, vec![p.ident.to_string()]].concat(), &p.tree, exported);
            }
            UseTree::Group(g) => return g.items.iter().for_each(|t| self.add_use(path.clone(), t, exported)),
            UseTree::Name(n) => (n.ident.to_string(), None),
            UseTree::Rename(r) => (r.ident.to_string(), Some(r.rename.to_string())),
            UseTree::Glob(_) => ("*".into(), None),
        };
        self.exports_glob |= exported && last == "*";
        path.extend((last != "self").then_some(last));
        self.bound.insert(name.unwrap_or_else(|| path[path.len() - 1].clone()), path.clone());
        self.paths.push(path);
    }

    /// Takes every `a::b` in a macro, whose body need not parse.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let mut path = Name::new();
        let mut colons = 0;
        for token in tokens {
            match token {
                TokenTree::Punct(p) if p.as_char() == ':' => colons += 1,
                token => {
                    if std::mem::take(&mut colons) != 2 {
                        self.paths.extend(Some(std::mem::take(&mut path)).filter(|path| path.len() > 1));
                    }
                    match token {
                        TokenTree::Ident(ident) => path.push(ident.to_string()),
                        TokenTree::Group(group) => self.add_tokens(group.stream()),
                        _ => {}
                    }
                }
            }
        }
        self.paths.extend((path.len() > 1).then_some(path));
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(Name::new(), &item.tree, !matches!(item.vis, Visibility::Inherited));
    }
    fn visit_path(&mut self, path: &syn::Path) {
        let name: Name = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.paths.extend((name.len() > 1 && path.leading_colon.is_none()).then_some(name));
        visit::visit_path(self, path);
    }
    fn visit_macro(&mut self, call: &syn::Macro) {
        self.add_tokens(call.to_token_stream());
    }
    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        if !is_test_code(statement) {
            visit::visit_stmt(self, statement);
        }
    }
    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        if !is_test_code(item) {
            visit::visit_impl_item(self, item);
        }
    }
    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn is_test_code(code: &impl ToTokens) -> bool {
    let words = code.to_token_stream().into_iter().map(|token| token.to_string().replace(' ', ""));
    words.take_while(|word| word.starts_with(['#', '['])).any(|word| word == "[cfg(test)]")
}

fn parse(folder: &str, file: &str) -> Option<syn::File> {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join(file)).ok()?;
    Some(syn::parse_file(&text).expect(file))
}

fn read(folder: &str, name: Name, items: Vec<Item>) -> Modules {
    let mut modules = Modules::new();
    let mut module = Module::default();
    for item in items.into_iter().filter(|item| !is_test_code(item)) {
        let Item::Mod(child) = item else {
            module.visit_item(&item);
            continue;
        };
        // Such a module is another package's.
        if child.attrs.iter().any(|attribute| attribute.path().is_ident("path")) {
            continue;
        }
        let name = [name.clone(), vec![child.ident.to_string()]].concat();
        let stem = name.join("/");
        let file = || {
            parse(folder, &format!("{stem}.rs"))
                .or_else(|| parse(folder, &format!("{stem}/mod.rs")))
                .expect(&stem)
        };
        modules.extend(read(folder, name, child.content.map_or_else(|| file().items, |(_, items)| items)));
    }
    modules.insert(name, module);
    modules
}

/// The modules that `path`, written in `at`, leads to: the one that it names, then those behind each `use`.
fn follow(modules: &Modules, mut at: Name, path: &[String]) -> Vec<Name> {
    for (index, segment) in path.iter().enumerate() {
        let child = [at.clone(), vec![segment.clone()]].concat();
        let bound = &modules[&at].bound;
        let behind = |path: &[String]| follow(modules, at.clone(), path);
        match (segment.as_str(), bound.get(segment)) {
            ("self", _) => {}
            ("crate", _) => at.clear(),
            ("super", _) => drop(at.pop()),
            ("*", _) => {
                let named = bound.iter().filter(|(name, _)| *name != "*");
                return named.flat_map(|(_, path)| behind(path)).chain([at.clone()]).collect();
            }
            _ if modules.contains_key(&child) => at = child,
            // A path that starts with the name that it binds is another crate's.
            (_, Some(target)) if target[0] != *segment => {
                return [vec![at.clone()], behind(&[target, &path[index + 1..]].concat())].concat();
            }
            _ => break,
        }
    }
    vec![at]
}

#[test]
fn modules_keep_to_their_floors() {
    let root = parse("src", "lib.rs").unwrap();
    let mut faults = BTreeSet::new();
    for attribute in root.attrs.iter().filter(|attribute| !attribute.path().is_ident("doc")) {
        let text = attribute.to_token_stream().to_string().replace(' ', "");
        faults.extend(
            (text.contains("allow(") || text.contains("expect(")).then(|| format!("crate-wide {text}")),
        );
    }
    let modules = read("src", Name::new(), root.items);
    let floor = |name: &Name| {
        let index = FLOORS.split(';').position(|floor| floor.split(' ').any(|module| module == name[0]));
        index.unwrap_or_else(|| panic!("`{}` is on no floor", name[0]))
    };
    let within = |name: &Name, folder: &str| (name.join("/") + "/").starts_with(folder);

    for (from, module) in &modules {
        faults.extend(module.exports_glob.then(|| format!("glob re-export in src/{}", from.join("/"))));
        for path in &module.paths {
            let import = format!("{} names {}", from.join("/"), path.join("::"));
            for to in follow(&modules, from.clone(), path) {
                if within(from, "runtime/track/")
                    && !within(&to, "runtime/track/")
                    && to != ["runtime", "sync"]
                {
                    faults.insert(format!("outside track: {import}"));
                }
                if !from.is_empty() && !to.is_empty() && floor(&to) > floor(from) {
                    faults.insert(format!("higher floor: {import}"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", Vec::from_iter(faults).join("\n"));
}

#[test]
fn no_package_has_a_circle() {
    let in_package = |folder| {
        let modules = read(folder, Name::new(), parse(folder, "lib.rs").unwrap().items);
        circles(&modules).into_iter().map(move |circle| format!("{folder}: {circle}"))
    };
    let folders = ["src", "layout-tests/src", "watch/src", "fuzz/src", "fuzz/differential/src"];
    let all = Vec::from_iter(folders.into_iter().flat_map(in_package));
    assert!(all.is_empty(), "\n{}", all.join("\n"));
}

fn circles(modules: &Modules) -> BTreeSet<String> {
    // For each module, the siblings that it imports, with one example.
    let mut siblings = BTreeMap::<&[String], BTreeMap<Name, String>>::new();
    for (from, module) in modules {
        for path in &module.paths {
            for to in follow(modules, from.clone(), path) {
                let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) else { continue };
                let imports = siblings.entry(&from[..=fork]).or_default();
                imports.entry(to[..=fork].to_vec()).or_insert(format!(
                    "{} names {}",
                    from.join("/"),
                    path.join("::")
                ));
            }
        }
    }

    let mut circles = BTreeSet::new();
    // Breadth first, so that each circle shown is a shortest one.
    for &start in siblings.keys() {
        let mut queue = VecDeque::from([(start, vec![])]);
        let mut seen = BTreeSet::new();
        while let Some((at, route)) = queue.pop_front() {
            for (to, import) in siblings.get(at).into_iter().flatten().filter(|(to, _)| seen.insert(*to)) {
                let mut route = [route.as_slice(), &[import.as_str()]].concat();
                if to == start {
                    route.sort();
                    circles.insert(route.join("; "));
                }
                queue.push_back((to, route));
            }
        }
    }
    circles
}
