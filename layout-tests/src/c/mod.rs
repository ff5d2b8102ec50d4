//! What the C compiler and nvcc make of a header.

mod compiler;
mod index;
mod nvcc;
mod probe;
mod recent;
mod source;

pub use compiler::{Compiler, Options};
pub use probe::{is_internal, lay_out};
pub use recent::read;
pub use source::Source;
