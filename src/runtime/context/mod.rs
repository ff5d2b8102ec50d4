//! Contexts, and the driver's objects that live in one.

mod device;
mod handle;
mod mark;
mod object;
mod pointers;
mod raw_event;
mod raw_stream;
mod settings;
mod thread;

pub use device::Device;
pub(super) use device::text;
pub use handle::Context;
pub(super) use mark::{EventCache, Mark, Point, Position, Progress};
pub(crate) use object::{Handle, Holds, Object};
pub(crate) use raw_event::RawEvent;
pub(crate) use raw_stream::{RawStream, StreamOwner};
pub use settings::MemoryInfo;
