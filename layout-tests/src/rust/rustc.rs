//! Compiles a copy of a crate, with probes in it, as far as LLVM's text format.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{self, Component, Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use super::{
    copies::{Copies, place_of},
    imports::PREFIX,
    items::Crate,
    scan::MANIFEST_VARIABLE,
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
        let mut command = Command::new(rustc);
        let mut option = OsString::from(format!("--emit={emit}="));
        option.push(file);
        command.args(arguments).args(["--cap-lints=allow", "--out-dir"]).arg(scratch).arg(option);
        command
    };
    let rule = scratch.join("files.d");
    let draft = scratch.join("draft.ll");
    let folder = scratch.join("copies");
    // Errors wait for the second run, in which assertions that have gone stale are left out.
    let listed = compile(command("dep-info", &rule).arg(&root), &root);
    let files = make_rule::prerequisites(&rule).map_err(|missing| listed.err().unwrap_or(missing))?;
    let mut copies = Copies::new(&root, &files, &folder)?;

    let mut build = command("llvm-ir", &draft);
    build.args([
        "-Cdebuginfo=2",
        "-Copt-level=0",
        "-Ccodegen-units=1",
        "-Clink-dead-code",
        "--error-format=json",
    ]);
    build.arg(place_of(&root, &folder)?);
    for (variable, copy) in [("OUT_DIR", "OUT_DIR"), ("CARGO_MANIFEST_DIR", MANIFEST_VARIABLE)] {
        if let Some(original) = env::var_os(variable).filter(|original| {
            files.iter().any(|file| path::absolute(file).is_ok_and(|file| file.starts_with(original)))
        }) {
            build.env(copy, place_of(Path::new(&original), &folder)?);
        }
    }
    // A probe may break code that compiles without it. What it stood for is then reported as not compared.
    loop {
        copies.write()?;
        match compile(&mut build, &root) {
            Err(Error::Compile { compiler, path, output }) => {
                let messages = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
                let errors = Vec::from_iter(messages.filter(|message| message["level"] == "error"));
                if !copies.drop_refused(&errors) {
                    let text =
                        errors.iter().filter_map(|error| error["rendered"].as_str()).collect::<String>();
                    let output =
                        if text.is_empty() { output } else { text }.replace(&*folder.to_string_lossy(), "");
                    return Err(Error::Compile { compiler, path, output });
                }
            }
            result => break result.map(drop)?,
        }
    }
    let entries = serde_json::to_vec(&copies.entries).map_err(Into::into);
    entries.and_then(|bytes| fs::write(scratch.join(ENTRIES), bytes)).map_err(Error::at(scratch))?;
    fs::rename(&draft, scratch.join(PRODUCT)).map_err(Error::at(&draft))
}
