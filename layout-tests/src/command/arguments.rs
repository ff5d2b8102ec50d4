//! The command line.

use std::{ffi::OsString, path::PathBuf};

use lexopt::prelude::*;

use crate::rust::cargo::Selection;

pub const USAGE: &str = "\
Checks that Rust types have the layout that a C, C++ or CUDA header gives them.

Usage: layout-tests --rust RUST [OPTIONS] HEADER
       layout-tests [OPTIONS] [PATH...]

The first form checks your types against your header, pairing them by name. RUST is a
package's folder, its Cargo.toml, or one .rs file such as bindgen's output.

  --pair RUST=C    pair names that differ: Params=ns::Args, or Params.len=count
  --only NAME      check only this type or module; may be repeated
  --write FILE     if all agree, write the layouts to FILE as compile-time assertions
  --strict         also fail if a repr(C) type could not be compared
  -I DIR, -D NAME  passed to the C compiler, as is the ARG of --arg ARG
  --cplusplus      read the header as C++, whatever its name
  --package NAME, --features LIST, --all-features, --no-default-features
                   passed to Cargo; the package may be a dependency

The second form checks the mirrors, constants and function table of cuda-params against
cuda.h. PATH is a cuda.h, an include folder or a toolkit root. With none, the pinned
headers are fetched with pip and checked.

  --strict         also fail on enum values and flags that the crate lacks
  --show BLOCK     draw one struct's bytes (of the newest pinned header, with no PATH)
  --write FILE     check the newest pinned header, then write its numbers to FILE

Both forms:
  --target TRIPLE  lay the header out for another target through clang, and RUST too
  --json           print the results as JSON
  -h, --help       print this text
  -V, --version    print the version

Environment: CC, CXX, CLANG, NVCC, RUSTC, PYTHON, LAYOUT_TESTS_CACHE, and pip's own settings.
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
    /// With it, `paths` holds exactly one header.
    pub rust: Option<PathBuf>,
    pub own: OwnTypes,
}

/// The options that go with `--rust`.
#[derive(Default, PartialEq)]
pub struct OwnTypes {
    pub pairs: Vec<(String, String)>,
    pub only: Vec<String>,
    pub compiler_arguments: Vec<OsString>,
    pub cplusplus: bool,
    pub cargo: Selection,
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
                    parsed.own.pairs.push((rust.into(), c.into()));
                }
                Long("only") => parsed.own.only.push(parser.value()?.string()?),
                Short(letter @ ('I' | 'D')) => {
                    parsed.own.compiler_arguments.extend([format!("-{letter}").into(), parser.value()?]);
                }
                Long("arg") => parsed.own.compiler_arguments.push(parser.value()?),
                Long("cplusplus") => parsed.own.cplusplus = true,
                Long("package") => parsed.own.cargo.package = Some(parser.value()?.string()?),
                Long("features") => parsed.own.cargo.arguments.extend(["--features".into(), parser.value()?]),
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
            (Some(_), _) if self.paths.len() != 1 => {
                "--rust takes one header; for several, write one that includes them"
            }
            (None, _) if self.own != OwnTypes::default() => "the options for your own types need --rust",
            (None, Action::Write(_)) if !self.paths.is_empty() || self.target.is_some() => {
                "--write measures the newest pinned header, and takes no PATH or --target"
            }
            _ => return None,
        })
    }
}
