//! Getting work to the driver, in order. `path.rs` is the one way there; the public methods are shells over it.

mod call;
mod completion;
mod copies;
mod event;
mod foreign;
mod node;
mod path;
mod per_thread;
mod queue;
mod recording;
mod scope;
mod slices;
mod stream;
mod uses;
mod values;

pub(crate) use call::{Backlog, Call};
pub use completion::Completion;
pub use event::Event;
#[cfg(feature = "cudarc")]
pub(crate) use foreign::ForeignWork;
pub(super) use node::Node;
pub(crate) use path::Dispatch;
pub(super) use path::wait_for_conflicts;
pub(super) use queue::Queue;
pub(super) use recording::{Chain, Launcher, Recording};
pub use scope::Scope;
pub use stream::Stream;
pub(crate) use uses::{OrderedBy, Use};
pub use values::WaitUntil;
