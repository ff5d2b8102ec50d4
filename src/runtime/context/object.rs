//! One driver object, which is freed once nothing holds it and no queued work uses it.

use std::any::Any;
use std::mem;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use super::handle::{Context, KeepAlive};
use super::mark::Mark;
use crate::driver::{Driver, DriverError};
use crate::raw::*;
use crate::runtime::error::Error;
use crate::runtime::track::{Access, Tracker, Usage};
use crate::view::Owner;

/// What there is to free.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Handle {
    /// Empty, or someone else's.
    Nothing,
    Device(CUdeviceptr),
    Managed(CUdeviceptr),
    Pinned(HostPtr),
    /// Host memory of the user's, which is page-locked until this is freed.
    Registered(HostPtr),
    Array(CUarray),
    Mipmap(CUmipmappedArray),
    Texture(CUtexObject),
    Surface(CUsurfObject),
    Module(CUmodule),
    Template(CUgraph),
    Graph(CUgraphExec),
    Import(CUexternalMemory),
    Semaphore(CUexternalSemaphore),
}

impl Handle {
    /// # Safety
    /// The object is alive in the current context, and nothing will use it again.
    unsafe fn free(self, driver: &Driver) -> Result<(), DriverError> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Nothing => Ok(()),
                Self::Device(address) | Self::Managed(address) => driver.cuMemFree(address),
                Self::Pinned(address) => driver.cuMemFreeHost(address.as_ptr()),
                Self::Registered(address) => driver.cuMemHostUnregister(address.as_ptr()),
                Self::Array(array) => driver.cuArrayDestroy(array),
                Self::Mipmap(mipmap) => driver.cuMipmappedArrayDestroy(mipmap),
                Self::Texture(texture) => driver.cuTexObjectDestroy(texture),
                Self::Surface(surface) => driver.cuSurfObjectDestroy(surface),
                Self::Module(module) => driver.cuModuleUnload(module),
                Self::Template(graph) => driver.cuGraphDestroy(graph),
                Self::Graph(graph) => driver.cuGraphExecDestroy(graph),
                Self::Import(memory) => driver.cuDestroyExternalMemory(memory),
                Self::Semaphore(semaphore) => driver.cuDestroyExternalSemaphore(semaphore),
            }
        }
    }
}

/// What an object relies on.
#[derive(Default)]
pub(crate) enum Holds {
    #[default]
    Nothing,
    /// The memory of a texture or a surface, or the import behind a mapping.
    Objects(#[expect(dead_code, reason = "only dropped")] Vec<Arc<Object>>),
    /// The owner of a foreign handle.
    Owner(KeepAlive),
}

pub(crate) struct Object {
    pub handle: Handle,
    pub tracker: Tracker<Mark>,
    /// What to add to a host address in pinned memory for the device's address of that byte, wrapping round.
    pub device_offset: OnceLock<usize>,
    /// The number of the graph that owns this pinned or managed memory, or 0.
    pub graph: AtomicU64,
    holds: Holds,
    pub context: Context,
}

impl Object {
    /// # Safety
    /// `handle` is alive in `context`, and nothing else frees it.
    pub unsafe fn new(context: &Context, handle: Handle, holds: Holds) -> Arc<Self> {
        let (tracker, device_offset, graph) = Default::default();
        Arc::new(Self { context: context.clone(), handle, tracker, device_offset, graph, holds })
    }

    /// An object with nothing to free, which still tracks its uses.
    pub fn unowned(context: &Context, holds: Holds) -> Arc<Self> {
        // SAFETY: nothing is freed.
        unsafe { Self::new(context, Handle::Nothing, holds) }
    }

    /// Makes an object with `create`, and owns it from that moment on, whatever fails later.
    ///
    /// # Safety
    /// `create` returns a new object, which `handle` names.
    pub unsafe fn create<H: Copy>(
        context: &Context,
        holds: Holds,
        handle: impl FnOnce(H) -> Handle,
        create: impl FnOnce(&Driver) -> Result<H, DriverError>,
    ) -> Result<(Arc<Self>, H), Error> {
        context.call(|driver| {
            let created = create(driver)?;
            // SAFETY: the caller's promise.
            Ok((unsafe { Self::new(context, handle(created), holds) }, created))
        })
    }

    /// The object behind a view's owner, unless another crate owns the memory.
    #[inline]
    pub fn behind(owner: &dyn Owner) -> Option<&Arc<Self>> {
        owner.as_any().downcast_ref()
    }

    /// Whether safe code can hold the memory as a slice.
    pub const fn is_host_visible(&self) -> bool {
        matches!(self.handle, Handle::Pinned(_) | Handle::Registered(_) | Handle::Managed(_))
    }

    /// Whether it is device memory that was allocated for it alone, so that the gaps between its rows are its own too.
    pub const fn is_own_allocation(&self) -> bool {
        matches!((self.handle, &self.holds), (Handle::Device(_), Holds::Nothing))
    }

    /// Whether the host is apt to wait for its uses one by one: to lend it, or to free it, where the driver
    /// does not wait for the whole device anyway.
    pub const fn is_awaited_by_host(&self) -> bool {
        self.is_host_visible()
            || matches!(self.holds, Holds::Owner(_))
            || matches!(self.handle, Handle::Texture(_) | Handle::Surface(_) | Handle::Semaphore(_))
    }

    /// The address by which kernels reach the byte that a view has at `address`.
    pub fn device_address(&self, address: usize) -> CUdeviceptr {
        CUdeviceptr(address.wrapping_add(self.device_offset.get().copied().unwrap_or(0)) as u64)
    }

    /// Blocks until the host may do `usage`. The caller's borrow keeps conflicting uses from being queued.
    pub fn wait(&self, usage: Usage) -> Result<(), Error> {
        self.tracker.wait_before(&Access::whole(usage), |marks| {
            // One context may be dead while another still runs, so each is waited for, and the graver error kept.
            let errors = marks.iter().filter_map(|mark| mark.wait().err());
            errors.min_by_key(Error::is_fatal).map_or(Ok(()), Err)
        })
    }

    /// # Safety
    /// This is the last holder, its queued work has finished, and after a success only its drop follows.
    pub unsafe fn free(&mut self) -> Result<(), Error> {
        if !matches!(self.handle, Handle::Nothing) {
            // SAFETY: the caller's promise.
            self.context.call(|driver| unsafe { self.handle.free(driver) })?;
            self.handle = Handle::Nothing;
        }
        Ok(())
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let waited = self.wait(Usage::Exclusive);
        let may_be_in_use = waited.as_ref().is_err_and(Error::is_fault);
        // SAFETY: nothing else holds the object, and the wait has succeeded.
        match (waited.and_then(|()| unsafe { self.free() }), mem::take(&mut self.holds)) {
            // The device may still be using the object, so all that it stands on is leaked with it. After a fatal
            // error only the handle is, until its own context is released.
            (Err(error), holds) if !error.is_fatal() => mem::forget((holds, self.context.clone())),
            // Pages that stay registered must not be reused, or copies from their addresses would read the old ones.
            (Err(_), holds) if matches!(self.handle, Handle::Registered(_)) => mem::forget(holds),
            // The owner might free page-locked memory, which copies go on writing after a fault.
            (_, Holds::Owner(owner)) if may_be_in_use => mem::forget(owner),
            (_, Holds::Owner(owner)) => self.context.drop_foreign(owner),
            _ => {}
        }
    }
}

impl Owner for Arc<Object> {
    fn context(&self) -> CUcontext {
        self.context.as_raw()
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}
