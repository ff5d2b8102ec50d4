//! The owners: contexts, streams, buffers, arrays, textures, graphs and modules.

mod allocate;
mod any_array;
mod array;
mod batch;
mod blocking;
mod buffer;
mod calls;
mod context;
mod device;
mod error;
mod event;
mod explain;
mod graph;
mod launch;
mod module;
mod object;
mod pending;
mod queue;
mod scope;
mod settings;
mod stream;
mod tensor_map;
mod texture;

pub use any_array::AnyArray;
pub use array::Array;
pub use batch::Batch;
pub use buffer::{Buffer, DeviceBuffer, ManagedBuffer, PinnedBuffer, kind};
pub use context::Context;
pub use device::Device;
pub use error::Error;
pub use event::Event;
pub use explain::Explain;
pub use graph::{Graph, GraphBuilder};
pub use launch::{Grid, KernelArg, KernelArgs};
pub use module::{Carveout, Kernel, Module};
pub use scope::Scope;
pub use settings::MemoryInfo;
pub use stream::{Stream, WaitUntil};
pub use tensor_map::TensorMap;
pub use texture::{Surface, Texture};
#[cfg(feature = "cudarc")]
pub(crate) use {launch::Parameters, pending::Use};

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::driver::DriverError;

/// Something that is dropped once the driver is done with a foreign handle.
type KeepAlive = Box<dyn std::any::Any + Send + Sync>;

/// The value that a driver call writes through its out-pointer.
fn out<T: Default>(call: impl FnOnce(*mut T) -> Result<(), DriverError>) -> Result<T, DriverError> {
    let mut value = T::default();
    call(&raw mut value)?;
    Ok(value)
}

/// Whether the work that a query asked about has finished.
fn is_ready(query: Result<(), DriverError>) -> Result<bool, DriverError> {
    match query {
        Err(error) if error.code() == Some(crate::raw::CUDA_ERROR_NOT_READY) => Ok(false),
        other => other.map(|()| true),
    }
}

/// No critical section here runs users' code or leaves its data half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

static_assertions::assert_impl_all!(Context: Send, Sync);
static_assertions::assert_impl_all!(Stream: Send, Sync);
static_assertions::assert_impl_all!(PinnedBuffer<u8>: Send, Sync);
static_assertions::assert_impl_all!(Array<u8>: Send, Sync);
static_assertions::assert_impl_all!(Texture<'static>: Send, Sync);
static_assertions::assert_impl_all!(Graph: Send, Sync);
static_assertions::assert_impl_all!(Error: Send, Sync, std::error::Error);
