//! Runs a compiler.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use crate::Error;

/// Runs `command`, which compiles `source`, and gives its standard output. A failure carries all its messages.
pub fn compile(command: &mut Command, source: &Path) -> Result<Vec<u8>, Error> {
    let program = command.get_program().to_owned();
    let output = command.stdin(Stdio::null()).output().map_err(Error::at(Path::new(&program)))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let messages = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
    Err(Error::Compile {
        compiler: program.to_string_lossy().into_owned(),
        path: source.to_owned(),
        output: if messages.is_empty() { output.status.to_string() } else { messages },
    })
}
