//! The check of a user's own structs.

use std::{ffi::OsString, fs, path::PathBuf};

use cuda_params::raw::layout::Layout;

use crate::{
    Error, Report,
    c::{Compiler, Options},
    compare::Comparison,
};

/// What `nvcc` defines in every file, as far as a header of structs and declarations needs it.
const CUDA_KEYWORDS: &[&str] = &[
    "__host__=",
    "__device__=",
    "__global__=",
    "__constant__=",
    "__forceinline__=inline",
    "__align__(n)=__attribute__((aligned(n)))",
];

/// A C or C++ header that shares structs with Rust.
#[derive(Clone, Debug)]
#[must_use]
pub struct Header {
    path: PathBuf,
    options: Options,
}

impl Header {
    /// The header at `path`; in a test, a relative path starts at the package's folder.
    /// It is C++ if its name ends in `.cuh`, `.cu`, `.hpp`, `.hh` or `.hxx`, and C otherwise.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let cplusplus =
            path.extension().is_some_and(|end| ["cuh", "cu", "hpp", "hh", "hxx"].iter().any(|e| end == *e));
        let arguments = CUDA_KEYWORDS.iter().map(|keyword| format!("-D{keyword}").into()).collect();
        Self { path, options: Options { cplusplus, arguments, ..Options::default() } }
    }

    /// Reads the header as C++, whatever its name.
    pub fn cplusplus(mut self) -> Self {
        self.options.cplusplus = true;
        self
    }

    /// Lays the header out for another target, through clang. Of the C library, only the headers that
    /// clang ships (`stdint.h`, `stddef.h` and the like) can then be included.
    pub fn target(mut self, triple: impl Into<String>) -> Self {
        self.options.target = Some(triple.into());
        self
    }

    /// Passes an argument to the compiler, such as `-Iinclude` or `-DTILE=16`.
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.options.arguments.push(argument.into());
        self
    }

    /// Compares each struct, and the structs inside it, with the header's struct of the same name.
    pub fn check(&self, structs: &[Layout]) -> Result<Report, Error> {
        fs::read(&self.path).map_err(Error::at(&self.path))?;
        let compiler = Compiler::new(&self.path, &self.options)?;
        // One type at least, or the compiler writes no debug information for an empty header.
        let types = compiler.types("int layout_probe;\n")?;
        let alignments = compiler.alignments(&types, structs.iter().map(|layout| layout.name))?;

        let mut report = Report { header: self.path.clone(), ..Report::default() };
        let comparison = Comparison { types: &types, exact: false };
        for layout in structs {
            comparison.block(layout, alignments.get(layout.name).copied(), &mut report);
        }
        Ok(report)
    }

    /// [`check`](Self::check) for a test.
    ///
    /// # Panics
    /// With every mismatch, or with the reason why the check could not be made.
    #[track_caller]
    pub fn assert_matches(&self, structs: &[Layout]) {
        match self.check(structs) {
            Ok(report) => {
                assert!(report.passes(true), "Rust and {} disagree:\n{report}", self.path.display())
            }
            Err(error) => panic!("{error}"),
        }
    }
}
