//! The command line.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use lexopt::prelude::*;

use super::suppressions::Suppressions;

const USAGE: &str = "usage: cuda-params-watch [OPTION...] -- PROGRAM [ARG...]
       cuda-params-watch --write-stub FILE

Runs a CUDA program, and reports on stderr its missing waits, and its bad copies, textures and launches.

  --error-exitcode N   exit with N if there was an error, or if part of the run was not watched
  --guard              also name the line that touches pinned memory under a queued copy
  --silence RULE,...   leave out these rules; may be repeated
  --suppressions FILE  leave out what FILE lists, in lines such as `Overlap function:scroll_*`,
                       `Unordered file:old/*.py` and `* module:libvendor.so*`; may be repeated
  --json FILE          also write the findings to FILE
  --host               serve the host back end in place of a driver; it runs no kernels

To build a C program with no driver installed, write a stub to link it against:

  cuda-params-watch --write-stub libcuda.so && cc -g program.c -L. -lcuda

Its own failures give status 125, or 126 and 127 if the program cannot run or is not found.";

pub enum Job {
    Watch(Options),
    WriteStub(PathBuf),
}

#[derive(Default)]
pub struct Options {
    pub host: bool,
    pub error_exitcode: Option<u8>,
    pub guard: bool,
    pub suppressions: Suppressions,
    pub json: Option<PathBuf>,
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

fn print_and_exit(text: &str) -> ! {
    let _ = writeln!(std::io::stdout(), "{text}");
    std::process::exit(0)
}

impl Job {
    pub fn parse() -> Result<Self, lexopt::Error> {
        let mut options = Options::default();
        let mut parser = lexopt::Parser::from_env();
        let mut is_first = true;
        while let Some(argument) = parser.next()? {
            match argument {
                Long("host") => options.host = true,
                Long("guard") => options.guard = true,
                Long("suppressions") => options.suppressions.add_file(parser.value()?.as_ref())?,
                Long("error-exitcode") => options.error_exitcode = Some(parser.value()?.parse()?),
                Long("json") => options.json = Some(parser.value()?.into()),
                Long("silence") => {
                    parser
                        .value()?
                        .string()?
                        .split(',')
                        .try_for_each(|rule| options.suppressions.add_rule(rule))?;
                }
                Long("write-stub") => {
                    let path = parser.value()?.into();
                    return match is_first && parser.next()?.is_none() {
                        true => Ok(Self::WriteStub(path)),
                        false => Err("--write-stub takes one file, and no other argument".into()),
                    };
                }
                Short('h') | Long("help") => print_and_exit(USAGE),
                Short('V') | Long("version") => {
                    print_and_exit(concat!("cuda-params-watch ", env!("CARGO_PKG_VERSION")))
                }
                Value(program) => {
                    let arguments = parser.raw_args()?.collect();
                    return Ok(Self::Watch(Options { program, arguments, ..options }));
                }
                _ => return Err(argument.unexpected()),
            }
            is_first = false;
        }
        Err("no program is given".into())
    }
}
