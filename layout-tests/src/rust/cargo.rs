//! Reads a Cargo package.
//!
//! Only Cargo knows the arguments that the package is compiled with, so this program stands between it and rustc.
//! It passes every other crate through, and describes the marked one instead of building it.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::Path,
    process::{Command, ExitCode},
};

use serde_json::Value;

use super::{Crate, rustc};
use crate::{Error, process::compile};

/// Holds the scratch folder while Cargo runs.
const SCRATCH_VARIABLE: &str = "LAYOUT_TESTS_WRAPPING";
/// Lists the packages whose build scripts do nothing.
const SKIPPED_VARIABLE: &str = "LAYOUT_TESTS_SKIPPING";
const MARK: &str = "--cfg=layout_tests_probe";
/// The file in the scratch folder that says why the marked crate could not be described.
const FAILURE: &str = "failure.txt";
const EMPTY_SCRIPT: &str = "build.rs";

/// What to tell Cargo about the package.
#[derive(Default, PartialEq)]
pub struct Selection {
    pub package: Option<String>,
    /// The program to read in place of its library.
    pub binary: Option<String>,
    pub features: Vec<String>,
    /// Such as `--all-features`.
    pub arguments: Vec<OsString>,
    /// Conditions that a build script would set.
    pub cfg: Vec<String>,
    /// The packages whose build scripts are not to run.
    pub skipped: Vec<String>,
}

/// The package's library, or else of its first binary.
pub fn read(
    manifest: &Path,
    selection: &Selection,
    target: Option<&str>,
    scratch: &Path,
) -> Result<Crate, Error> {
    let manifest = fs::canonicalize(manifest).map_err(Error::at(manifest))?;
    let cargo = |subcommand| {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        // Cargo and rustup look for their settings from the current folder.
        command
            .args([subcommand, "--quiet", "--manifest-path"])
            .arg(&manifest)
            .current_dir(manifest.parent().unwrap_or(&manifest));
        command
    };
    let metadata = compile(cargo("metadata").args(["--no-deps", "--format-version=1"]), &manifest)?;
    let metadata: Value = serde_json::from_slice(&metadata).unwrap_or_default();

    fs::write(scratch.join(EMPTY_SCRIPT), "fn main() {}").map_err(Error::at(scratch))?;
    let mut build = cargo("rustc");
    let (usual, others) = targets(&metadata, &manifest, selection.package.as_deref())?;
    build.arg(selection.binary.as_ref().map_or(usual, |name| format!("--bin={name}")));
    build.args(selection.package.iter().map(|name| format!("--package={name}")));
    build.args(selection.features.iter().map(|names| format!("--features={names}")));
    if let Some(usual) = metadata["target_directory"].as_str().filter(|_| !selection.skipped.is_empty()) {
        // Cargo would take the empty scripts for the real ones in any later build.
        let name = selection.skipped.join("+").replace(['/', '\\'], "_");
        build.arg("--target-dir").arg(Path::new(usual).join("layout-tests").join(format!("without-{name}")));
    }
    build
        .env(SKIPPED_VARIABLE, selection.skipped.join(" "))
        .args(target.map(|triple| format!("--target={triple}")))
        .args(&selection.arguments)
        .args(["--", MARK])
        .args(selection.cfg.iter().map(|condition| format!("--cfg={condition}")));
    build.env("RUSTC_WRAPPER", env::current_exe().map_err(Error::at(Path::new("layout-tests")))?);
    let built = compile(build.env(SCRATCH_VARIABLE, scratch), &manifest).map_err(from_first_error);
    if let Ok(cause) = fs::read_to_string(scratch.join(FAILURE)) {
        return Err(Error::Input { path: manifest, cause });
    }
    let krate = rustc::read_product(scratch).map_err(|missing| built.err().unwrap_or(missing))?;
    Ok(Crate { unread: if selection.binary.is_none() { others } else { Vec::new() }, ..krate })
}

/// Warnings about other crates would push the error out of the lines that are shown.
fn from_first_error(error: Error) -> Error {
    let Error::Compile { compiler, path, output } = error else { return error };
    let start = if output.starts_with("error") { 0 } else { output.find("\nerror").map_or(0, |at| at + 1) };
    let script = output
        .split_once("failed to run custom build command for `")
        .and_then(|(_, rest)| rest.split(' ').next());
    let advice = script.map_or(String::new(), |name| {
        format!(
            "help: to do without that script, add `skip-build-scripts = [{name:?}]` to the settings, or give \
             --skip-build-script {name}\n"
        )
    });
    Error::Compile { compiler, path, output: advice + &output[start..] }
}

/// The argument for the package's library, or else for its first program, and the names of its other programs.
fn targets(metadata: &Value, manifest: &Path, name: Option<&str>) -> Result<(String, Vec<String>), Error> {
    let is_chosen = |package: &&Value| match name {
        Some(name) => package["name"] == name,
        None => {
            package["manifest_path"].as_str().and_then(|path| fs::canonicalize(path).ok()).as_deref()
                == Some(manifest)
        }
    };
    let package = metadata["packages"].as_array().into_iter().flatten().find(is_chosen);
    if package.is_none() && name.is_none() {
        return Err(Error::Input {
            path: manifest.into(),
            cause: "it is a workspace; choose a member with --package".into(),
        });
    }
    let targets = package.and_then(|package| package["targets"].as_array()).map_or(&[][..], Vec::as_slice);
    let has_library =
        targets.iter().any(|target| target["kind"][0].as_str().is_some_and(|kind| kind.ends_with("lib")));
    let mut binaries = targets
        .iter()
        .filter(|target| target["kind"][0] == "bin")
        .filter_map(|target| target["name"].as_str());
    let first = if has_library { None } else { binaries.next() };
    Ok((first.map_or("--lib".into(), |name| format!("--bin={name}")), binaries.map(str::to_owned).collect()))
}

/// Does rustc's job, if Cargo has started this program for it.
pub fn stand_in() -> Option<ExitCode> {
    let scratch = env::var_os(SCRATCH_VARIABLE)?;
    let mut arguments = env::args_os().skip(1);
    let program = arguments.next()?;
    let mut arguments = arguments.collect::<Vec<_>>();
    let variable = |name| env::var(name).unwrap_or_default();
    if variable("CARGO_CRATE_NAME").starts_with("build_script_")
        && variable(SKIPPED_VARIABLE).split(' ').any(|name| name == variable("CARGO_PKG_NAME"))
    {
        let source = arguments.iter_mut().find(|argument| argument.to_string_lossy().ends_with(".rs"));
        source.into_iter().for_each(|source| *source = Path::new(&scratch).join(EMPTY_SCRIPT).into());
    }
    if !arguments.iter().any(|argument| argument == MARK) {
        let status = Command::new(&program).args(arguments).status();
        return Some(match status {
            Ok(status) if status.success() => ExitCode::SUCCESS,
            Ok(_) => ExitCode::FAILURE,
            Err(cause) => {
                eprintln!("error: {}: {cause}", program.display());
                ExitCode::FAILURE
            }
        });
    }
    if let Err(error) = describe(&program, arguments, Path::new(&scratch))
        && fs::write(Path::new(&scratch).join(FAILURE), error.to_string()).is_err()
    {
        eprintln!("error: {error}");
    }
    // Nothing was built, and Cargo must not remember otherwise.
    Some(ExitCode::FAILURE)
}

fn describe(program: &OsStr, arguments: Vec<OsString>, scratch: &Path) -> Result<(), Error> {
    let mut kept = Vec::new();
    let mut root = None;
    let mut arguments = arguments.into_iter().peekable();
    while let Some(argument) = arguments.next() {
        let is_incremental = |next: &OsString| next.to_string_lossy().starts_with("incremental=");
        match &*argument.to_string_lossy() {
            "--out-dir" => drop(arguments.next()),
            "-C" if arguments.next_if(is_incremental).is_some() => {}
            text if ["--emit=", "--error-format=", "--json="].iter().any(|start| text.starts_with(start)) => {
            }
            text if root.is_none() && text.ends_with(".rs") => root = Some(argument),
            _ => kept.push(argument),
        }
    }
    let other = Some(scratch.join(rustc::OTHER_ROOT)).filter(|file| file.is_file());
    rustc::describe(program, &kept, &other.unwrap_or(root.unwrap_or_default().into()), scratch)
}
