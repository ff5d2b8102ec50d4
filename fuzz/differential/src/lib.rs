//! Holds the rules against a real driver, and the bytes that it delivers against the host back end's.
//!
//! A case is one call's blocks, with addresses and handles that stand for memory which a
//! [rig](rig::Rig) provides. So a case and the driver's [answer](record::Answer) make one line of text that
//! can be judged again on any machine.

mod array_spec;
mod arrays;
mod dice;
pub mod kinds;
mod memory;
pub mod record;
pub mod rig;
pub mod tally;
mod transfer;
pub mod verdict;

/// Any failure of the runner itself.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
