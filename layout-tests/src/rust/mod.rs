//! What rustc makes of a user's types, functions and constants.

pub mod cargo;
pub mod declared;
mod imports;
mod items;
pub mod program;
pub mod rustc;
mod scan;
mod syntax;
pub mod table;

pub use items::{Crate, Item};
pub use scan::Declared;
