//! What is left to free once nothing holds an object.

use std::mem;
use std::sync::Arc;

use super::handle::{Context, KeepAlive};
use super::raw_stream::RawStream;
use super::resource::Handle;
use super::stalls::DeviceWait;
use super::thread::retry_once;
use crate::raw::{CU_POINTER_ATTRIBUTE_RANGE_SIZE, CUdeviceptr, StreamFlags};
use crate::runtime::error::Error;

/// What an object relies on.
#[derive(Default)]
pub(crate) enum Holds {
    #[default]
    Nothing,
    /// The memory of a texture or a surface, or the import behind a mapping.
    Object(#[expect(dead_code, reason = "only dropped")] Arc<dyn Send + Sync>),
    /// The owner of a foreign handle.
    Owner(KeepAlive),
}

/// A driver object that no new work can use. Its drop lets go of what it holds, as far as that is safe.
pub(super) struct Remains {
    pub context: Context,
    handle: Handle,
    holds: Holds,
    /// Whether another library may have queued work on it that the crate has not seen.
    is_exported: bool,
    waited: Result<(), Error>,
    freed: Result<(), Error>,
}

impl Remains {
    /// # Safety
    /// `handle` is alive in `context`, and nothing else frees it or queues work on it.
    pub unsafe fn new(context: Context, handle: Handle, holds: Holds, is_exported: bool) -> Self {
        Self { context, handle, holds, is_exported, waited: Ok(()), freed: Ok(()) }
    }

    /// The memory, if the driver can free it with no wait for the device.
    pub const fn in_stream_order(&self) -> Option<CUdeviceptr> {
        match self.handle {
            Handle::Device(address) if !self.is_exported => Some(address),
            _ => None,
        }
    }

    pub const fn waits_for_device(&self) -> bool {
        self.handle.waits_for_device() && self.in_stream_order().is_none()
    }

    pub const fn is_exported(&self) -> bool {
        self.is_exported
    }

    /// Whether its drop lets go of something else.
    pub const fn holds_more(&self) -> bool {
        !matches!(self.holds, Holds::Nothing)
    }

    /// The memory of the host's that it takes.
    pub fn host_bytes(&self) -> u64 {
        let first = match self.handle {
            Handle::Pinned(address) | Handle::Registered(address) => CUdeviceptr(address.0 as u64),
            Handle::Managed(address) => address,
            _ => return 0,
        };
        self.context.pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, first).ok().flatten().unwrap_or(0)
    }

    /// Frees the object, or leaks it after a failure. False if a stalled stream is in the way, and it is to be tried again.
    ///
    /// # Safety
    /// `waited` is the result of a wait for all the work that uses it. No earlier call has returned true.
    pub unsafe fn free(&mut self, waited: Result<(), Error>) -> bool {
        (self.freed, self.waited) = (waited.clone(), waited);
        if self.waited.is_err() || matches!(self.handle, Handle::Nothing) {
            return true;
        }
        // SAFETY: the memory is alive and idle.
        if let Some(freed) = self.in_stream_order().and_then(|address| unsafe { self.free_in_order(address) })
        {
            self.freed = freed;
            return true;
        }
        let right = self.handle.waits_for_device().then(|| DeviceWait::unless_stalled(&self.context));
        if let Some(None) = right {
            return false;
        }
        // SAFETY: the object is alive and idle.
        self.freed = self.context.call(|driver| unsafe { self.handle.free(driver) });
        true
    }

    /// `None` if the driver does not take the free, as on a device without memory pools.
    ///
    /// The driver gives the memory back only when the stream is waited for, and never if it is destroyed first. So the
    /// free has a stream of its own.
    ///
    /// # Safety
    /// `address` is an idle allocation, which is not used again unless this gives `None`.
    unsafe fn free_in_order(&self, address: CUdeviceptr) -> Option<Result<(), Error>> {
        let mut is_taken = false;
        let driver = self.context.driver();
        let freed = self.context.enter(|_| {
            let stream = RawStream::create(&self.context, StreamFlags::NON_BLOCKING, 0)?;
            // SAFETY: nothing uses the allocation, and the stream is alive.
            unsafe { driver.cuMemFreeAsync(address, stream.handle)? };
            is_taken = true;
            // SAFETY: the stream is alive.
            Ok(retry_once(|| unsafe { driver.cuStreamSynchronize(stream.handle) })?)
        });
        is_taken.then_some(freed)
    }
}

impl Drop for Remains {
    fn drop(&mut self) {
        match (&self.freed, mem::take(&mut self.holds)) {
            // The device may still be using the object, so all that it stands on is leaked with it. After a fatal
            // error only the handle is, until its own context is released.
            (Err(error), holds) if !error.is_fatal() => mem::forget((holds, self.context.clone())),
            // Pages that stay registered must not be reused, or copies from their addresses would read the old ones.
            (Err(_), holds) if matches!(self.handle, Handle::Registered(_)) => mem::forget(holds),
            // The owner might free page-locked memory, which copies go on writing after a fault.
            (_, Holds::Owner(owner)) if self.waited.as_ref().is_err_and(Error::is_fault) => {
                mem::forget(owner)
            }
            (_, Holds::Owner(owner)) => self.context.drop_foreign(owner),
            _ => {}
        }
    }
}
