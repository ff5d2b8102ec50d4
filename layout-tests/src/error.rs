//! Why a check could not be made.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{Version, types::MAX_DEPTH};

/// Why a check could not be made. A check that was made and failed is a [`Report`](crate::Report).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("no cuda.h in {}; give a cuda.h, an include folder or a toolkit root", .0.display())]
    NoHeader(PathBuf),
    #[error("{} is not the CUDA driver's cuda.h: it does not define CUDA_VERSION and CUresult", .0.display())]
    NotCuda(PathBuf),
    #[error("{} is from CUDA {version}; the oldest supported version is {}", path.display(), Version::OLDEST)]
    TooOld { path: PathBuf, version: Version },
    #[error("cannot run the C compiler ({tried}); install one, or name it in {variable}")]
    NoCompiler { tried: String, variable: &'static str },
    #[error("{compiler} cannot compile {}:\n{}", path.display(), first_lines(output))]
    Compile { compiler: String, path: PathBuf, output: String },
    #[error(
        "cannot read the debug information that {compiler} wrote ({cause}); use gcc, or clang 12 or later"
    )]
    DebugInfo { compiler: String, cause: String },
    #[error(
        "cannot fetch {requirement}: {cause}\n\
         The pinned headers need Python with pip (PYTHON names the interpreter) and a package index. Offline, \
         set PIP_NO_INDEX=1 and PIP_FIND_LINKS to a folder that holds the x86-64 Linux wheel, or copy its \
         cuda.h and cudaTypedefs.h into {}",
        folder.display()
    )]
    Fetch { requirement: String, cause: String, folder: PathBuf },
    #[error("{} has no struct {name}; the mirrors are {known}", path.display())]
    UnknownBlock { path: PathBuf, name: String, known: String },
    #[error("{name} may be any of {candidates}; give the qualified name")]
    Ambiguous { name: String, candidates: String },
    #[error(
        "it needs the CUDA toolkit's headers, but {cause}; install the toolkit, or name its folder in CUDA_PATH"
    )]
    Toolkit { cause: String },
    #[error("cannot read the layout of {name} from this program: {cause}\n{remedy}")]
    NoTypeInfo { name: String, cause: String, remedy: &'static str },
    #[error("{name} has types nested more than {MAX_DEPTH} deep, which is the limit")]
    TooDeep { name: String },
    #[error(
        "{name} is grouped so differently in Rust and in the header that comparing takes over {limit} steps, which is the limit"
    )]
    TooComplex { name: String, limit: usize },
    #[error("{}: {cause}", path.display())]
    Input { path: PathBuf, cause: String },
}

/// Later messages are mostly echoes of the first.
fn first_lines(messages: &str) -> String {
    let lines: Vec<_> = messages.lines().take(24).collect();
    lines.join("\n")
}

impl Error {
    /// Attaches a path to an I/O error.
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
