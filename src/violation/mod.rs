//! The list of rules, and how a refusal is told.
#![warn(clippy::arithmetic_side_effects)]

mod compare;
mod declare;
mod refusal;
mod severity;
mod table;

pub(crate) use compare::fits_32_bits;
pub use declare::{Ground, Unit};
pub use refusal::{Side, Violation};
pub use severity::Severity;
pub use table::Rule;
