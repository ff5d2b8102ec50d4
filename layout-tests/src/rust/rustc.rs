//! Compiles a copy of a crate, with probes in it, as far as LLVM's text format.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{self, Component, Path, PathBuf},
    process::Command,
};

use super::{
    imports::{self, PREFIX},
    items::{Crate, ROOT},
    scan::{self, Scanner},
};
use crate::{Error, make_rule, process::compile, types::llvm};

/// The file in the scratch folder that describes the crate, once all has gone well.
const PRODUCT: &str = "crate.ll";
/// The one that lists what its source declares.
const ENTRIES: &str = "entries.json";
/// The one that stands in for the first file of a package, if it is there.
pub const OTHER_ROOT: &str = "root.rs";

/// A crate that needs no other but the standard library, as bindgen's output does. `cfg` holds conditions such as `unix`.
pub fn read_alone(root: &Path, cfg: &[String], target: Option<&str>, scratch: &Path) -> Result<Crate, Error> {
    fs::read(root).map_err(Error::at(root))?;
    let flags = env::var("RUSTFLAGS").unwrap_or_default();
    let arguments = ["--crate-name=bindings", "--crate-type=lib", "--edition=2021"]
        .into_iter()
        .chain(flags.split_whitespace());
    let options = target
        .map(|triple| format!("--target={triple}"))
        .into_iter()
        .chain(cfg.iter().map(|it| format!("--cfg={it}")));
    let arguments = Vec::from_iter(arguments.map(OsString::from).chain(options.map(OsString::from)));
    describe(&env::var_os("RUSTC").unwrap_or("rustc".into()), &arguments, root, scratch)?;
    read_product(scratch)
}

/// Whether rustc failed for want of a module or a crate.
pub fn lacks_imports(error: &Error) -> bool {
    ["[E0432]", "[E0433]"].iter().any(|code| error.to_string().contains(code))
}

/// Writes a crate that has only these `files`. Each is the module that its path from `source_folder` names.
pub fn write_root(files: &[PathBuf], source_folder: &Path, scratch: &Path) -> Result<PathBuf, Error> {
    #[derive(Default)]
    struct Module(Option<PathBuf>, BTreeMap<String, Module>);

    fn spell(Module(file, inner): &Module) -> String {
        let own =
            file.iter().map(|file| format!("#[path = {file:?}] mod {PREFIX}file; pub use {PREFIX}file::*;"));
        let inner = inner.iter().map(|(name, module)| match module {
            Module(Some(file), inner) if inner.is_empty() => {
                format!("#[path = {file:?}] pub mod r#{name};\n")
            }
            _ => format!("#[path = \"\"] pub mod r#{name} {{ {} }}\n", spell(module)),
        });
        own.chain(inner).collect()
    }

    let mut root = Module::default();
    for file in files {
        let path = file
            .strip_prefix(source_folder)
            .unwrap_or(Path::new(file.file_name().unwrap_or_default()))
            .with_extension("");
        let names =
            path.iter().map(|name| name.to_string_lossy().replace(|c: char| !c.is_alphanumeric(), "_"));
        let module = names
            .filter(|name| name != "mod")
            .fold(&mut root, |module, name| module.1.entry(name).or_default());
        // A relative path leads from the copy of this crate to the copy of the file.
        let file = fs::canonicalize(file).map_err(Error::at(file))?;
        let upwards = scratch.components().skip(1).map(|_| Component::ParentDir);
        module.0 = Some(upwards.chain(file.components().skip(1)).collect());
    }
    let file = scratch.join(OTHER_ROOT);
    fs::write(&file, spell(&root)).map_err(Error::at(&file))?;
    Ok(file)
}

pub fn read_product(scratch: &Path) -> Result<Crate, Error> {
    let read = |name| fs::read(scratch.join(name)).map_err(Error::at(&scratch.join(name)));
    let module = llvm::read(&String::from_utf8_lossy(&read(PRODUCT)?), PREFIX);
    let entries: Vec<_> =
        serde_json::from_slice(&read(ENTRIES)?).map_err(|cause| Error::at(scratch)(cause.into()))?;
    Ok(Crate::new(module, &entries))
}

/// Writes [`PRODUCT`] and [`ENTRIES`] for the crate whose first file is `root`.
pub fn describe(rustc: &OsStr, arguments: &[OsString], root: &Path, scratch: &Path) -> Result<(), Error> {
    let root = path::absolute(root).map_err(Error::at(root))?;
    let command = |emit: &str, file: &Path| {
        let (mut command, mut option) = (Command::new(rustc), OsString::from(format!("--emit={emit}=")));
        option.push(file);
        command.args(arguments).args(["--cap-lints=allow", "--out-dir"]).arg(scratch).arg(option);
        command
    };
    let (rule, draft, copies) = (scratch.join("files.d"), scratch.join("draft.ll"), scratch.join("copies"));
    // Errors wait for the second run, in which assertions that have gone stale are left out.
    let listed = compile(command("dep-info", &rule).arg(&root), &root);
    let files = make_rule::prerequisites(&rule).map_err(|missing| listed.err().unwrap_or(missing))?;
    let entries = serde_json::to_vec(&copy_with_probes(&root, &files, &copies)?.entries);
    entries
        .map_err(Into::into)
        .and_then(|bytes| fs::write(scratch.join(ENTRIES), bytes))
        .map_err(Error::at(scratch))?;

    let mut build = command("llvm-ir", &draft);
    build
        .args(["-Cdebuginfo=2", "-Copt-level=0", "-Ccodegen-units=1", "-Clink-dead-code"])
        .arg(place_of(&root, &copies)?);
    if let Some(generated) =
        env::var_os("OUT_DIR").filter(|folder| files.iter().any(|file| file.starts_with(folder)))
    {
        build.env("OUT_DIR", place_of(Path::new(&generated), &copies)?);
    }
    compile(&mut build, &root).map_err(|error| match error {
        Error::Compile { compiler, path, output } => {
            Error::Compile { compiler, path, output: output.replace(&*copies.to_string_lossy(), "") }
        }
        other => other,
    })?;
    fs::rename(&draft, scratch.join(PRODUCT)).map_err(Error::at(&draft))
}

/// Copies the `files` of the build. The files of modules that a `cfg` leaves out are scanned too.
fn copy_with_probes(root: &Path, files: &[PathBuf], copies: &Path) -> Result<Scanner, Error> {
    let source = |file: &Path| {
        let text = fs::read_to_string(file)
            .ok()
            .filter(|_| file == root || file.extension().is_some_and(|end| end == "rs"))?;
        let text = text.trim_start_matches('\u{feff}').to_owned();
        Some((scan::tokens(&text)?, text))
    };
    let (mut scanner, mut sources) = (Scanner::default(), HashMap::new());
    for file in files {
        let (real, copy) = (fs::canonicalize(file).map_err(Error::at(file))?, place_of(file, copies)?);
        fs::read(file).and_then(|bytes| fs::write(&copy, bytes)).map_err(Error::at(file))?;
        if let Some((tokens, text)) = source(file) {
            imports::add_twins(&tokens, &mut scanner.twins);
            sources.insert(real, (tokens, text, Some(copy)));
        }
    }
    // The tree of modules goes first, since it tells where each file's items belong.
    let mut waiting =
        Vec::from_iter(files.iter().rev().chain([&root.into()]).map(|file| (file.clone(), String::new())));
    let mut done = std::collections::HashSet::new();
    while let Some((file, modules)) = scanner.module_files.pop().or_else(|| waiting.pop()) {
        let Some(real) = fs::canonicalize(&file).ok().filter(|real| done.insert(real.clone())) else {
            continue;
        };
        let found =
            sources.remove(&real).or_else(|| source(&file).map(|(tokens, text)| (tokens, text, None)));
        let Some((tokens, text, copy)) = found else { continue };
        let last = if file == root { format!("\nfn {ROOT}() {{}}") } else { String::new() };
        let probed = scanner.probed(&real, &modules, &text, &tokens) + &last;
        copy.iter().try_for_each(|copy| fs::write(copy, &probed).map_err(Error::at(copy)))?;
    }
    Ok(scanner)
}

/// Where the copy of `file` goes. Every folder on the way is made, so that relative paths work between copies.
fn place_of(file: &Path, copies: &Path) -> Result<PathBuf, Error> {
    let mut place = copies.to_owned();
    for component in path::absolute(file).map_err(Error::at(file))?.components() {
        fs::create_dir_all(&place).map_err(Error::at(&place))?;
        match component {
            Component::Normal(name) => place.push(name),
            Component::ParentDir if place != copies => drop(place.pop()),
            _ => {}
        }
    }
    Ok(place)
}
