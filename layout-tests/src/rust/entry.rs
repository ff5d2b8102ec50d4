//! One declaration in a crate's source.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// How the source declares a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Declared {
    /// A type with Rust's own layout.
    Plain,
    /// Such an enum whose variants are given numbers.
    Numbered,
    /// A type whose attributes a macro hides.
    ByMacro,
    /// A type alias or a transparent wrapper.
    Alias,
    /// `repr(C)`, or an enum with an integer's `repr`.
    ReprC,
    /// `repr(C)` with type parameters, so that it has no one layout.
    Generic,
    Constant,
    /// A constant of `bitflags!`, or one of a type that has that very type.
    Flag,
    /// An `extern` block. Its probe holds a definition of each thing in it.
    Block,
    Function,
    Static,
    /// A function with a name for the linker, but Rust's own calling convention.
    RustFunction,
    /// A macro, or a call of one, that declares things which face C.
    Macro,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub declared: Declared,
    pub name: String,
    /// The type that a constant belongs to.
    pub owner: Option<String>,
    /// As far as the names of files and modules tell, such as `ffi::raw::`.
    pub modules: String,
    pub file: PathBuf,
    pub line: u64,
    /// Whether it stands in a macro's rules, which may be expanded any number of times.
    pub is_template: bool,
    pub is_local: bool,
    /// Whether rustc would describe it, were it in the build.
    pub is_probed: bool,
}
