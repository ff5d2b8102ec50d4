//! The owners: contexts, streams, buffers, arrays, textures, graphs and modules.
//!
//! Each folder uses only those before it: `track`, `context`, `submit`, `copy`, `memory`, `kernel`, then `graph` and `explain`.

pub(crate) mod background;
pub(crate) mod context;
pub(crate) mod copy;
pub(crate) mod error;
pub(crate) mod explain;
pub(crate) mod graph;
pub(crate) mod kernel;
pub(crate) mod memory;
pub(crate) mod submit;
pub(crate) mod sync;
pub(crate) mod track;

use crate::driver::{Driver, DriverError};
use crate::raw::{HostAllocFlags, HostPtr};

/// The value that a driver call writes through its out-pointer.
fn out<T: Default>(call: impl FnOnce(*mut T) -> Result<(), DriverError>) -> Result<T, DriverError> {
    let mut value = T::default();
    call(&raw mut value)?;
    Ok(value)
}

/// New pinned memory, which every context reaches. A context is current, and the call does not wait for its device.
fn allocate_pinned(driver: &Driver, bytes: usize, flags: HostAllocFlags) -> Result<HostPtr, DriverError> {
    // SAFETY: the call only writes the address.
    out(|base| unsafe { driver.cuMemHostAlloc(base, bytes, flags | HostAllocFlags::PORTABLE) })
        .map(HostPtr::from)
}

/// Whether the work that a query asked about has finished.
fn is_ready(query: Result<(), DriverError>) -> Result<bool, DriverError> {
    match query {
        Err(error) if error.code() == Some(crate::raw::CUDA_ERROR_NOT_READY) => Ok(false),
        other => other.map(|()| true),
    }
}
