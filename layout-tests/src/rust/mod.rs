//! What rustc makes of a user's types.

pub mod cargo;
pub mod items;
pub mod probe;
pub mod program;
pub mod rustc;
pub mod table;
