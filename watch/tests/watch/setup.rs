//! Building a program, and running it under the command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// The programs need no newer driver than this.
const HEADER: &str = "13.0.";

pub fn on_gpu() -> bool {
    std::env::var_os("CUDA_PARAMS_TEST_BACKEND").is_some_and(|name| name == "gpu")
}

/// The command, with no arguments.
pub fn bare() -> Command {
    Command::new(
        std::env::var_os("CUDA_PARAMS_TEST_WATCH").unwrap_or(env!("CARGO_BIN_EXE_cuda-params-watch").into()),
    )
}

/// The command, for the back end under test.
pub fn watcher() -> Command {
    let mut command = bare();
    command.args((!on_gpu()).then_some("--host"));
    command
}

pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    output
}

#[derive(Clone, Copy)]
pub struct Source {
    pub name: &'static str,
    pub text: &'static str,
}

/// A file of `tests/programs`.
macro_rules! source {
    ($name:literal) => {
        $crate::setup::Source { name: $name, text: include_str!(concat!("../programs/", $name)) }
    };
}

/// A file in a folder of its own.
pub struct Program {
    pub path: PathBuf,
    folder: TempDir,
}

impl Program {
    pub fn source(name: &str, text: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        Self { path, folder }
    }

    pub fn compile(self, compiler: &mut Command) -> Self {
        let path = self.folder.path().join("program");
        succeed(compiler.current_dir(&self.folder).arg(&self.path).args(["-g", "-o"]).arg(&path));
        Self { path, ..self }
    }

    /// It links against the command's stub, as programs do against the toolkit's.
    pub fn c(Source { name, text }: Source, flags: &[&str]) -> Self {
        let pinned = layout_tests::PINNED.iter().find(|pinned| pinned.release.starts_with(HEADER));
        let header = pinned.unwrap().fetch().unwrap();
        let source = Self::source(name, text);
        fs::write(source.folder.path().join("common.h"), include_str!("../programs/common.h")).unwrap();
        succeed(bare().current_dir(&source.folder).args(["--write-stub", "libcuda.so"]));
        let mut compiler = Command::new("cc");
        let link = ["-Wl,--no-as-needed", "-L.", "-lcuda"];
        source.compile(compiler.args(flags).arg("-I").arg(header.with_file_name("")).args(link))
    }
}

pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub json: Value,
}

impl Run {
    pub fn of(options: &[&str], program: impl AsRef<Path>, arguments: &[&str]) -> Self {
        Self::under(watcher(), options, program, arguments)
    }

    pub fn under(
        mut command: Command,
        options: &[&str],
        program: impl AsRef<Path>,
        arguments: &[&str],
    ) -> Self {
        let file = Program::source("report.json", "");
        command.args(options).arg("--json").arg(&file.path).arg("--").arg(program.as_ref()).args(arguments);
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let json = serde_json::from_slice(&fs::read(&file.path).unwrap()).expect(&stderr);
        Self { status: output.status.code(), stdout, stderr, json }
    }

    pub fn findings(&self) -> &[Value] {
        self.json["findings"].as_array().unwrap()
    }
}
