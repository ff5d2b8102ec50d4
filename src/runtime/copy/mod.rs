//! Copies and fills of any ends, on any target.
//!
//! ```text
//! two ends -> pairing.rs -> a `Move` -> plan/ picks a route -> routes/ queues its steps
//! ```
//!
//! A `Move` is runs of bytes along sorted and merged axes. A pitched box, a tensor and a part of an array all become one.
//! A route that goes by way of staging memory makes each of its steps a `Move` too, and has it planned in turn.

mod batch;
mod blocks;
mod boxes;
mod end;
mod fill;
mod indexed;
mod list;
mod moves;
mod pairing;
mod plan;
mod routes;
mod selected;
mod staging;
mod target;
mod work;

pub use batch::Batch;
pub use boxes::{BoxSizes, Boxes};
pub(crate) use end::End;
pub use end::IntoEnd;
pub use plan::Plan;
pub use selected::{Index, Selected};
pub use target::Target;
pub(crate) use target::{AnyDispatch, Dispatches, verbs};
