//! The command line.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use cuda_params::Rule;
use cuda_params_watch::message::UNEXPLAINED;
use lexopt::prelude::*;

const USAGE: &str = "usage: cuda-params-watch [OPTION...] -- PROGRAM [ARG...]

Runs a CUDA program, and reports on stderr the bad parameter structs that it gives the driver.

  --host              serve the host back end in place of a driver; it runs no kernels
  --error-exitcode N  exit with N if there was an error, and not with the program's status
  --silence RULE,...  leave out these rules; may be repeated
  --json FILE         also write the findings to FILE

Its own failures give status 125, or 126 and 127 if the program cannot run or is not found.";

#[derive(Default)]
pub struct Options {
    pub host: bool,
    pub error_exitcode: Option<u8>,
    pub silenced: Vec<String>,
    pub json: Option<PathBuf>,
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

fn print_and_exit(text: &str) -> ! {
    let _ = writeln!(std::io::stdout(), "{text}");
    std::process::exit(0)
}

impl Options {
    pub fn parse() -> Result<Self, lexopt::Error> {
        let (mut options, mut parser) = (Self::default(), lexopt::Parser::from_env());
        while let Some(argument) = parser.next()? {
            match argument {
                Long("host") => options.host = true,
                Long("error-exitcode") => options.error_exitcode = Some(parser.value()?.parse()?),
                Long("json") => options.json = Some(parser.value()?.into()),
                Long("silence") => {
                    for name in parser.value()?.string()?.split(',') {
                        if name != UNEXPLAINED && Rule::ALL.iter().all(|rule| rule.id() != name) {
                            return Err(format!("no rule is named {name:?}").into());
                        }
                        options.silenced.push(name.into());
                    }
                }
                Short('h') | Long("help") => print_and_exit(USAGE),
                Short('V') | Long("version") => {
                    print_and_exit(concat!("cuda-params-watch ", env!("CARGO_PKG_VERSION")))
                }
                Value(program) => {
                    return Ok(Self { program, arguments: parser.raw_args()?.collect(), ..options });
                }
                _ => return Err(argument.unexpected()),
            }
        }
        Err("no program is given".into())
    }
}
