//! Getting work to the driver, in order. `path.rs` is the one way there; the public methods are shells over it.

mod batch;
mod blocking;
mod call;
mod copies;
mod draft;
mod event;
mod graph;
mod list;
mod loan;
mod path;
mod queue;
mod scope;
mod stream;
mod uses;
mod values;
mod work;

pub use batch::Batch;
pub(crate) use call::Call;
pub use event::Event;
pub use graph::{Graph, GraphBuilder};
#[cfg(feature = "copier")]
pub(crate) use list::{Group, TransferList};
pub(crate) use path::Target;
pub use scope::Scope;
pub use stream::Stream;
pub(crate) use uses::Use;
pub use values::WaitUntil;
