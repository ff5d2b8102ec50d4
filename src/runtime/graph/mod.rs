//! Work that is recorded once and launched often: in a graph of ours, or in someone else's capture.

mod builder;
mod capture;
mod edges;
mod executable;
mod launched;
mod memory;
mod owned;
mod recorder;
mod summary;

pub use builder::GraphBuilder;
pub use capture::Captured;
pub use launched::{Graph, NodeId};
pub use recorder::Recorder;
