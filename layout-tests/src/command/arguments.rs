//! The command line.

use std::{ffi::OsString, path::PathBuf};

use lexopt::prelude::*;

use crate::{names::Pairs, rust::cargo::Selection, types::Location};

pub const USAGE: &str = "\
Checks what Rust shares with C, C++ or CUDA: types, enums, constants, functions and statics.

Usage: layout-tests [--rust RUST] [OPTIONS] [FILE...]
       layout-tests [OPTIONS] [PATH...]

The first form checks your code against your headers and source files, pairing by name.
Whatever faces C is compared, or waived, or fails. RUST is a package's folder, its
Cargo.toml, or one .rs file. With no RUST and no FILE, it is the package around you.
A package's settings are in its Cargo.toml, and the options add to them:

    [package.metadata.layout-tests]
    headers = [\"include/api.h\", \"<cuda.h>\"]
    sources = [\"kernels/*.cu\"]

  --pair RUST=C    pair names that differ: Params=ns::Args, Params.len=count, *.len=count
  --prefix TEXT    let names start with TEXT on one side only
  --waive NAME     pass the findings about NAME, NAME.member or 'NAME: alignment'
  --only NAME      check only this item or module
  --write FILE     if all agree, write the layouts to FILE as compile-time assertions
  --check FILE     also fail if the assertions in FILE are stale
  -I DIR, -D NAME  passed to the C compiler, as is the ARG of --arg ARG
  --cplusplus      read each FILE as C++, whatever its name
  --package NAME, --bin NAME, --features LIST, --all-features, --no-default-features
                   passed to Cargo; the package may be a dependency
  --cfg NAME       passed to rustc
  --skip-build-script PACKAGE
                   build as if that script did nothing

The second form checks the mirrors, constants and function table of cuda-params against
cuda.h. PATH is a cuda.h, an include folder or a toolkit root. With none, and outside
any other package, the pinned headers are fetched with pip and checked.

  --strict         also fail on enum values and flags that the crate lacks
  --show BLOCK     draw one struct's bytes (of the newest pinned header, with no PATH)
  --write FILE     check the newest pinned header, then write its numbers to FILE

Both forms:
  --target TRIPLE  lay the header out for another target through clang, and RUST too
  --json           print the results as JSON
  -h, --help       print this text
  -V, --version    print the version

Environment: CC, CXX, CLANG, CUDA_PATH, RUSTC, PYTHON, LAYOUT_TESTS_CACHE, and pip's own settings.
Exit status: 0 if all agree, 1 on a mismatch, 2 if a check could not be made.
";

#[derive(Default)]
pub enum Action {
    #[default]
    Table,
    Json,
    Show(String),
    Write(PathBuf),
    Help,
    Version,
}

#[derive(Default)]
pub struct Arguments {
    pub action: Action,
    pub paths: Vec<PathBuf>,
    pub target: Option<String>,
    pub strict: bool,
    pub rust: Option<PathBuf>,
    pub own: OwnCode,
}

/// The options and settings for a user's own code.
#[derive(Default, PartialEq)]
pub struct OwnCode {
    pub files: Vec<PathBuf>,
    /// The headers that were named in angle brackets.
    pub libraries: Vec<PathBuf>,
    pub compiler_arguments: Vec<OsString>,
    pub cplusplus: bool,
    /// The Rust files to read in place of the package.
    pub modules: Vec<PathBuf>,
    pub cargo: Selection,
    /// The items and modules that the settings limit every run to.
    pub scope: Vec<String>,
    /// Those that this run is limited to.
    pub only: Vec<String>,
    pub pairs: Pairs,
    pub prefixes: Vec<String>,
    pub waivers: Vec<String>,
    /// A file that must be what `--write` would write.
    pub assertions: Option<PathBuf>,
    /// Where the settings start.
    pub settings: Option<Location>,
}

impl Arguments {
    pub fn parse() -> Result<Self, lexopt::Error> {
        let mut parser = lexopt::Parser::from_env();
        let mut parsed = Self::default();
        let mut actions = Vec::new();
        while let Some(argument) = parser.next()? {
            match argument {
                Value(path) => parsed.paths.push(path.into()),
                Long("strict") => parsed.strict = true,
                Long("target") if parsed.target.is_some() => {
                    return Err("give one --target for each run".into());
                }
                Long("target") => parsed.target = Some(parser.value()?.string()?),
                Long("json") => actions.push(Action::Json),
                Long("show") => actions.push(Action::Show(parser.value()?.string()?)),
                Long("write") => actions.push(Action::Write(parser.value()?.into())),
                Long("rust") if parsed.rust.is_some() => return Err("give one --rust for each run".into()),
                Long("rust") => parsed.rust = Some(parser.value()?.into()),
                Long("pair") => {
                    let pair = parser.value()?.string()?;
                    let (rust, c) = pair.split_once('=').ok_or(format!("--pair takes RUST=C, not {pair}"))?;
                    parsed.own.pairs.insert(rust.replace("r#", ""), c.into());
                }
                Long("prefix") => parsed.own.prefixes.push(parser.value()?.string()?),
                Long("waive") => parsed.own.waivers.push(parser.value()?.string()?),
                Long("check") => parsed.own.assertions = Some(parser.value()?.into()),
                Long("bin") => parsed.own.cargo.binary = Some(parser.value()?.string()?),
                Long("cfg") => parsed.own.cargo.cfg.push(parser.value()?.string()?),
                Long("skip-build-script") => parsed.own.cargo.skipped.push(parser.value()?.string()?),
                Long("only") => parsed.own.only.push(parser.value()?.string()?),
                Short(letter @ ('I' | 'D')) => {
                    parsed.own.compiler_arguments.extend([format!("-{letter}").into(), parser.value()?]);
                }
                Long("arg") => parsed.own.compiler_arguments.push(parser.value()?),
                Long("cplusplus") => parsed.own.cplusplus = true,
                Long("package") => parsed.own.cargo.package = Some(parser.value()?.string()?),
                Long("features") => parsed.own.cargo.features.push(parser.value()?.string()?),
                Long(flag @ ("all-features" | "no-default-features")) => {
                    parsed.own.cargo.arguments.push(format!("--{flag}").into())
                }
                Short('h') | Long("help") => return Ok(Self { action: Action::Help, ..parsed }),
                Short('V') | Long("version") => return Ok(Self { action: Action::Version, ..parsed }),
                _ => return Err(argument.unexpected()),
            }
        }
        parsed.action = actions.pop().unwrap_or_default();
        if !actions.is_empty() {
            return Err("give only one of --json, --show and --write".into());
        }
        parsed.conflict().map_or(Ok(()), Err)?;
        Ok(parsed)
    }

    fn conflict(&self) -> Option<&'static str> {
        Some(match (&self.rust, &self.action) {
            (Some(_), Action::Show(_)) => "--show draws a struct of cuda.h, and takes no --rust",
            (None, Action::Write(_)) if !self.paths.is_empty() => {
                "--write measures the newest pinned header, and takes no PATH"
            }
            _ => return None,
        })
    }
}
