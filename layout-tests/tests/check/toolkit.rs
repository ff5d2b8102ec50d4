//! A copy of a real header that a test may damage, and a way to run the command.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use layout_tests::{CudaHeader, Pinned, Report};
use tempfile::TempDir;

pub fn fetch(pinned: &Pinned) -> PathBuf {
    pinned.fetch().unwrap_or_else(|error| panic!("{error}"))
}

pub fn check(path: &Path, target: Option<&str>) -> Report {
    CudaHeader::open(path, target).unwrap_or_else(|error| panic!("{error}")).check()
}

/// A folder whose path has a space in it.
pub fn scratch() -> TempDir {
    tempfile::Builder::new().prefix("layout tests ").tempdir().unwrap()
}

/// A toolkit root with the newest pinned headers in `include`.
pub struct Toolkit(TempDir);

impl Toolkit {
    pub fn new() -> Self {
        let toolkit = Self(scratch());
        let header = fetch(&Pinned::NEWEST);
        fs::create_dir(toolkit.file("")).unwrap();
        for name in ["cuda.h", "cudaTypedefs.h"] {
            fs::copy(header.with_file_name(name), toolkit.file(name)).unwrap();
        }
        toolkit
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.root().join("include").join(name)
    }

    pub fn rewrite(self, name: &str, change: impl FnOnce(String) -> String) -> Self {
        fs::write(self.file(name), change(fs::read_to_string(self.file(name)).unwrap())).unwrap();
        self
    }

    /// Replaces the first `old` that follows `anchor`.
    pub fn edit_in(self, name: &str, anchor: &str, old: &str, new: &str) -> Self {
        self.rewrite(name, |mut text| {
            let start = text.find(anchor).unwrap_or_else(|| panic!("{name} has no {anchor}"));
            let at = start + text[start..].find(old).unwrap_or_else(|| panic!("no {old} follows {anchor}"));
            text.replace_range(at..at + old.len(), new);
            text
        })
    }

    pub fn edit(self, anchor: &str, old: &str, new: &str) -> Self {
        self.edit_in("cuda.h", anchor, old, new)
    }

    pub fn check(&self) -> Report {
        check(self.root(), None)
    }
}

#[track_caller]
pub fn assert_mismatches(report: &Report, expected: &[&str]) {
    let found: Vec<_> = report.mismatches.iter().map(ToString::to_string).collect();
    assert_eq!(found, expected);
    assert_eq!(report.passes(false), expected.is_empty());
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

pub fn run(set_up: impl FnOnce(&mut Command) -> &mut Command) -> Run {
    let output = set_up(&mut Command::new(env!("CARGO_BIN_EXE_layout-tests"))).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

impl Run {
    /// Asserts the exit status, and that the text is on standard error if that is 2, or else on standard output.
    #[track_caller]
    pub fn expect(&self, status: i32, text: &str) -> &Self {
        let stream = if status == 2 { &self.err } else { &self.out };
        assert!(self.status == status && stream.contains(text), "expected {status} and {text:?}: {self:#?}");
        self
    }
}
