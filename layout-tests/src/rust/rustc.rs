//! Compiles a copy of a crate, with probes in it, as far as LLVM's text format.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{self, Component, Path, PathBuf},
    process::Command,
};

use super::probe::Prober;
use crate::{
    Error, make_rule,
    process::compile,
    types::{Types, llvm},
};

/// The file in the scratch folder that describes the types, once all has gone well.
pub const PRODUCT: &str = "types.ll";

/// The types of a file that needs no crate but the standard library, as bindgen's output does.
pub fn read_file(file: &Path, target: Option<&str>, scratch: &Path) -> Result<Types, Error> {
    fs::read(file).map_err(Error::at(file))?;
    let flags = env::var("RUSTFLAGS").unwrap_or_default();
    let arguments = ["--crate-name=bindings", "--crate-type=lib", "--edition=2021"]
        .into_iter()
        .chain(flags.split_whitespace());
    let arguments: Vec<_> = arguments
        .map(OsString::from)
        .chain(target.map(|triple| format!("--target={triple}").into()))
        .collect();
    describe(&env::var_os("RUSTC").unwrap_or("rustc".into()), &arguments, file, scratch)?;
    read_product(scratch)
}

pub fn read_product(scratch: &Path) -> Result<Types, Error> {
    let product = scratch.join(PRODUCT);
    Ok(llvm::read(&String::from_utf8_lossy(&fs::read(&product).map_err(Error::at(&product))?)))
}

/// Writes [`PRODUCT`] for the crate whose first file is `root`.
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

    let mut prober = Prober::default();
    for file in &files {
        let (bytes, copy) = (fs::read(file).map_err(Error::at(file))?, place_of(file, &copies)?);
        let is_rust = *file == root || file.extension().is_some_and(|end| end == "rs");
        let probed = str::from_utf8(&bytes)
            .ok()
            .filter(|_| is_rust)
            .and_then(|text| prober.probed(text, *file == root));
        fs::write(&copy, probed.map_or(bytes, String::into_bytes)).map_err(Error::at(&copy))?;
    }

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
