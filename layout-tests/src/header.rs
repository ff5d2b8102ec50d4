//! The check of a user's own types.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use cuda_params::raw::layout::Layout;

use crate::{
    Error, Mismatch, Report,
    c::{self, Options, Source},
    explain::{self, Root},
    names::Pairs,
    report::ABSENT,
    rust::{program, table},
    types::{Id, Type, Types},
};

/// A C, C++ or CUDA header that shares types with Rust.
///
/// Types are compared by what their bytes mean: the offset, size and class (integer or address, or float) of
/// each scalar, and the size and alignment of the whole. Fields must have the same names, in any case and with
/// any underscores. Pointers are followed. What cannot be compared is listed in [`Report::notes`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Header {
    path: PathBuf,
    options: Options,
    pairs: Pairs,
}

impl Header {
    /// The header at `path`; in a test, a relative path starts at the package's folder.
    /// It is C++ if its name ends in `.cuh`, `.cu`, `.hpp`, `.hh` or `.hxx`, or if it compiles only as C++.
    ///
    /// A header that needs CUDA's own declarations is read by nvcc, which is fetched if none is installed.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let cplusplus =
            path.extension().is_some_and(|end| ["cuh", "cu", "hpp", "hh", "hxx"].iter().any(|e| end == *e));
        Self { path, options: Options { cplusplus, ..Options::default() }, pairs: Pairs::new() }
    }

    /// Reads the header as C++, whatever its name.
    pub fn cplusplus(mut self) -> Self {
        self.options.cplusplus = true;
        self
    }

    /// Lays the header out for another target, through clang. Of the C library, only the headers that
    /// clang ships (`stdint.h`, `stddef.h` and the like) can then be included.
    ///
    /// Rust's types keep the layout that they have in this program. `layout-tests --rust` lays out both sides.
    pub fn target(mut self, triple: impl Into<String>) -> Self {
        self.options.target = Some(triple.into());
        self
    }

    /// Passes an argument to the compiler, such as `-Iinclude`, `-DTILE=16` or nvcc's `-arch=sm_90`.
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.options.arguments.push(argument.into());
        self
    }

    /// Says that a Rust field or type has another name in the header.
    ///
    /// ```
    /// let header = layout_tests::Header::new("kernels/scene.cuh")
    ///     .pair("Ray.length", "tmax")
    ///     .pair("Ray", "optix::RayData");
    /// ```
    pub fn pair(mut self, rust: impl AsRef<str>, header: impl Into<String>) -> Self {
        self.pairs.insert(rust.as_ref().replace("r#", ""), header.into());
        self
    }

    /// Compares `T`, and the types that it holds or points to, with the header's type `c_name`, which may be
    /// qualified (`ns::Name`).
    ///
    /// ```no_run
    /// #[repr(C)]
    /// struct Tile { x: i32, y: i32 }
    ///
    /// let report = layout_tests::Header::new("examples/blur.h").check_type::<Tile>("Tile")?;
    /// assert!(report.passes(true), "{report}");
    /// # Ok::<(), layout_tests::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the header does not compile, or `c_name` could mean two of its types. Also if this program was built
    /// without full debug information, from which `T`'s layout is read. Cargo's default for tests has it.
    pub fn check_type<T>(&self, c_name: &str) -> Result<Report, Error> {
        let (unit, id) = program::find::<T>()?;
        self.compare(&unit.types, [(id, c_name)])
    }

    /// Compares each struct of [`c_struct!`](cuda_params::c_struct) with the header's struct of the same name,
    /// as [`check_type`](Self::check_type) does. It needs no debug information.
    pub fn check(&self, structs: &[Layout]) -> Result<Report, Error> {
        let (types, ids) = table::read(structs)?;
        let names =
            structs.iter().map(|layout| self.pairs.get(layout.name).map_or(layout.name, String::as_str));
        self.compare(&types, ids.into_iter().zip(names))
    }

    /// [`check`](Self::check) for a test.
    ///
    /// # Panics
    /// With every mismatch, or with the reason why the check could not be made.
    #[track_caller]
    pub fn assert_matches(&self, structs: &[Layout]) {
        self.assert_passes(self.check(structs));
    }

    /// [`check_type`](Self::check_type) for a test.
    ///
    /// # Panics
    /// With every mismatch, or with the reason why the check could not be made.
    #[track_caller]
    pub fn assert_type<T>(&self, c_name: &str) {
        self.assert_passes(self.check_type::<T>(c_name));
    }

    #[track_caller]
    fn assert_passes(&self, outcome: Result<Report, Error>) {
        match outcome {
            Ok(report) => {
                assert!(report.passes(true), "Rust and {} disagree:\n{report}", self.path.display())
            }
            Err(error) => panic!("{error}"),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn pairs(&self) -> &Pairs {
        &self.pairs
    }

    pub(crate) fn read(&self) -> Result<Arc<Source>, Error> {
        c::read(&self.path, &self.options)
    }

    fn compare<'a>(
        &self,
        rust: &Types,
        wanted: impl IntoIterator<Item = (Id, &'a str)>,
    ) -> Result<Report, Error> {
        let source = self.read()?;
        let mut report = Report { header: self.path.clone(), ..Report::default() };
        let mut roots = Vec::new();
        for (id, name) in wanted {
            let header = source.index.find(name, &source.host)?;
            let kind = header.and_then(|name| source.host.named(name)).map(|id| source.host.resolved(id));
            let fix = match (header, kind) {
                (_, Some(Type::Incomplete { .. })) => {
                    "check against the header that defines it; this one only declares it"
                }
                (Some(header), _) => {
                    roots.push(Root { rust: id, header });
                    continue;
                }
                _ if name.contains('<') => {
                    "give the template instance a typedef in the header, and use that name"
                }
                _ => "use the name of a struct, union, enum or typedef that the header defines",
            };
            let absent = Mismatch::new((name, ""), "the struct", "declared", ABSENT);
            report.mismatches.push(Mismatch { fix: Some(fix.into()), ..absent });
        }
        explain::judge(rust, &roots, &source, &self.pairs, &mut report)?;
        if let Some(target) = &self.options.target {
            let note = "Rust's types were laid out for this program; `layout-tests --rust` lays them out";
            report.notes.push(format!("{note} for {target}"));
        }
        Ok(report)
    }
}
