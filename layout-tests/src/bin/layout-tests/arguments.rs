//! The command line.

use std::path::PathBuf;

use lexopt::prelude::*;

pub const USAGE: &str = "\
Checks the mirrors, constants and function table of cuda-params against cuda.h.

Usage: layout-tests [OPTIONS] [PATH...]

PATH is a cuda.h, an include folder or a toolkit root. With none, the pinned headers
are fetched with pip and checked.

Options:
  --strict         also fail on enum values and flags that the crate lacks
  --target TRIPLE  lay the header out for another target, through clang
  --json           print the results as JSON
  --show BLOCK     draw one struct's bytes (of the newest pinned header, with no PATH)
  --write FILE     check the newest pinned header, then write its numbers to FILE
  -h, --help       print this text
  -V, --version    print the version

Environment: CC, CLANG, PYTHON, LAYOUT_TESTS_CACHE, and pip's own settings.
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
                Short('h') | Long("help") => return Ok(Self { action: Action::Help, ..parsed }),
                Short('V') | Long("version") => return Ok(Self { action: Action::Version, ..parsed }),
                _ => return Err(argument.unexpected()),
            }
        }
        parsed.action = actions.pop().unwrap_or_default();
        if !actions.is_empty() {
            return Err("give only one of --json, --show and --write".into());
        }
        if matches!(parsed.action, Action::Write(_)) && !(parsed.paths.is_empty() && parsed.target.is_none())
        {
            return Err("--write measures the newest pinned header, and takes no PATH or --target".into());
        }
        Ok(parsed)
    }
}
