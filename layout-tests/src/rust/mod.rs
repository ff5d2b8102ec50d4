//! What rustc makes of a user's types, functions and constants.

pub mod cargo;
mod copies;
pub mod declared;
mod entry;
mod imports;
mod items;
mod macros;
pub mod program;
pub mod rustc;
mod scan;
mod syntax;
pub mod table;

pub use entry::Declared;
pub use items::{Crate, Item};
