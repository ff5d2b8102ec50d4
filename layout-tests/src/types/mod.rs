//! Types as a compiler laid them out, read from its debug information. C and Rust share the model.

pub mod dwarf;
mod entry;
pub mod llvm;
mod model;
mod spelling;

pub use model::{Declaration, Id, Location, MAX_DEPTH, Member, Type, Types, VOID};
