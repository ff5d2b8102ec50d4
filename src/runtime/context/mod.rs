//! Contexts, and the driver's objects that live in one.

mod device;
mod equipment;
mod frees;
mod handle;
mod mark;
mod module;
mod object;
mod open;
mod options;
mod pointers;
mod raw_event;
mod raw_stream;
mod remains;
mod replays;
mod resource;
mod settings;
mod staging;
mod stalls;
mod thread;

pub use device::Device;
pub(super) use device::text;
pub(super) use frees::{check_held_back, free_behind_stalls, free_temporary, with_room};
pub use handle::Context;
pub(super) use mark::{EventCache, Mark, Point, Position, Progress};
pub(super) use module::Kernels;
pub(crate) use object::{Object, Window};
pub use options::{CopyOptions, Route};
pub(crate) use raw_event::RawEvent;
pub(crate) use raw_stream::{RawStream, StreamOwner};
pub(crate) use remains::Holds;
pub(super) use replays::Replays;
pub(crate) use resource::Handle;
pub use settings::MemoryInfo;
pub(super) use staging::{IfOwn, Slot, SlotState, Staging};
pub(super) use stalls::{DeviceWait, NewStall};
