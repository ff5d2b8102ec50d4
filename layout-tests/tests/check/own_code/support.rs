//! A folder of a user's files, and ways to check them.

use std::{fs, path::PathBuf, process::Command};

use layout_tests::{Header, Report};
use serde_json::Value;
use tempfile::TempDir;

use crate::toolkit::{Run, run, scratch};

/// Declares `repr(C)` structs.
macro_rules! repr_c {
    ($($item:item)*) => { $(#[repr(C)] $item)* };
}
pub(super) use repr_c;

pub struct Project {
    folder: TempDir,
    header: PathBuf,
}

impl Project {
    pub fn new(header: &str, text: &str) -> Self {
        let folder = scratch();
        Self { header: folder.path().join(header), folder }.with(header, text)
    }

    /// A C header that has the usual includes in its first line.
    pub fn c(text: &str) -> Self {
        Self::new("types.h", &format!("#include \"usual.h\"\n{text}"))
            .with("usual.h", "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n")
    }

    pub fn with(self, name: &str, text: &str) -> Self {
        fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        fs::write(self.file(name), text).unwrap();
        self
    }

    /// With the workspace's lock file, which picks the versions of its dependencies.
    pub fn locked(self) -> Self {
        self.with(
            "Cargo.lock",
            &fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../Cargo.lock")).unwrap(),
        )
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn header(&self) -> Header {
        Header::new(&self.header)
    }

    #[track_caller]
    pub fn check<T>(&self, name: &str) -> Report {
        self.header().check_type::<T>(name).unwrap_or_else(|error| panic!("{error}"))
    }

    #[track_caller]
    pub fn agrees<T>(&self, name: &str) -> Report {
        let report = self.check::<T>(name);
        assert!(report.passes(true) && report.blocks == 1, "{report}");
        report
    }

    /// Asserts that `T` fails, and that the report has this text.
    #[track_caller]
    pub fn differs<T>(&self, name: &str, text: &str) -> Report {
        let report = self.check::<T>(name);
        assert!(!report.passes(false) && report.to_string().contains(text), "expected {text:?}:\n{report}");
        report
    }

    /// Runs `layout-tests --rust RUST HEADER` in the folder.
    pub fn run(&self, rust: &str, arguments: &[&str]) -> Run {
        self.run_with(rust, arguments, &[])
    }

    pub fn run_with(&self, rust: &str, arguments: &[&str], variables: &[(&str, &str)]) -> Run {
        run(|command| {
            self.enter(command)
                .envs(variables.iter().copied())
                .args(["--rust", rust])
                .args(arguments)
                .arg(&self.header)
        })
    }

    /// Runs `layout-tests` in the folder.
    pub fn run_bare(&self, arguments: &[&str]) -> Run {
        run(|command| self.enter(command).args(arguments))
    }

    fn enter<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.current_dir(self.folder.path()).env_remove("CARGO_TARGET_DIR")
    }

    /// Asserts that `rust` fails with each message, once the text before that replaces the one before it.
    #[track_caller]
    pub fn assert_caught(&self, rust: &str, changes: &[(&str, &str, &str)]) {
        for (old, new, message) in changes {
            assert!(rust.contains(old), "there is no {old}");
            fs::write(self.file("changed.rs"), rust.replacen(old, new, 1)).unwrap();
            self.run("changed.rs", &[]).expect(1, message);
        }
    }
}

/// The one header's part of the output of `--json`.
#[track_caller]
pub fn json(run: &Run) -> Value {
    serde_json::from_str::<Value>(&run.out).unwrap_or_else(|_| panic!("{run:#?}"))["headers"][0].take()
}

#[track_caller]
pub fn assert_noted(report: &Report, text: &str) {
    assert!(report.notes.iter().any(|note| note.contains(text)), "no note has {text:?}:\n{report}");
}
