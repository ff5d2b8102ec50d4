//! What the C compiler makes of a header.

mod compiler;
mod dwarf;
mod types;

pub use compiler::{Compiler, Options};
pub use types::{Id, Member, Type, Types};
