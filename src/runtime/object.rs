//! One driver object, which is freed once nothing holds it and no queued work uses it.

use std::any::Any;
use std::mem;
use std::sync::Arc;

use super::pending::{Pending, Usage, Use};
use super::{Context, Error, KeepAlive};
use crate::driver::{Driver, DriverError};
use crate::raw::*;
use crate::view::Owner;

/// What there is to free.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Handle {
    /// Empty, or someone else's.
    Nothing,
    Device(CUdeviceptr),
    Managed(CUdeviceptr),
    Pinned(HostPtr),
    Array(CUarray),
    Mipmap(CUmipmappedArray),
    Texture(CUtexObject),
    Surface(CUsurfObject),
    Module(CUmodule),
    Graph(CUgraphExec),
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
                Self::Array(array) => driver.cuArrayDestroy(array),
                Self::Mipmap(mipmap) => driver.cuMipmappedArrayDestroy(mipmap),
                Self::Texture(texture) => driver.cuTexObjectDestroy(texture),
                Self::Surface(surface) => driver.cuSurfObjectDestroy(surface),
                Self::Module(module) => driver.cuModuleUnload(module),
                Self::Graph(graph) => driver.cuGraphExecDestroy(graph),
            }
        }
    }
}

pub(crate) struct Object {
    pub handle: Handle,
    pub pending: Pending,
    /// What the object relies on: a texture's memory, or a foreign handle's owner.
    keep_alive: Option<KeepAlive>,
    pub context: Context,
}

impl Object {
    /// # Safety
    /// `handle` is alive in `context`, and nothing else frees it.
    pub unsafe fn new(context: &Context, handle: Handle, keep_alive: Option<KeepAlive>) -> Arc<Self> {
        Arc::new(Self { context: context.clone(), handle, pending: Pending::default(), keep_alive })
    }

    /// An object with nothing to free, which still tracks its uses.
    pub fn unowned(context: &Context, keep_alive: Option<KeepAlive>) -> Arc<Self> {
        // SAFETY: nothing is freed.
        unsafe { Self::new(context, Handle::Nothing, keep_alive) }
    }

    /// Makes an object with `create`, and owns it from that moment on, whatever fails later.
    ///
    /// # Safety
    /// `create` returns a new object, which `handle` names.
    pub unsafe fn create<H: Copy>(
        context: &Context,
        keep_alive: Option<KeepAlive>,
        handle: impl FnOnce(H) -> Handle,
        create: impl FnOnce(&Driver) -> Result<H, DriverError>,
    ) -> Result<(Arc<Self>, H), Error> {
        context.call(|driver| {
            let created = create(driver)?;
            // SAFETY: the caller's promise.
            Ok((unsafe { Self::new(context, handle(created), keep_alive) }, created))
        })
    }

    /// The object behind a view's owner, unless another crate owns the memory.
    pub fn behind(owner: &dyn Owner) -> Option<&Arc<Self>> {
        owner.as_any().downcast_ref()
    }

    /// Whether safe code can hold the memory as a slice.
    pub const fn is_host_visible(&self) -> bool {
        matches!(self.handle, Handle::Pinned(_) | Handle::Managed(_))
    }

    fn free(&self) -> Result<(), Error> {
        self.pending.wait(Usage::Exclusive)?;
        if let Handle::Nothing = self.handle {
            return Ok(());
        }
        // SAFETY: this is the last holder, and its queued work has finished.
        self.context.call(|driver| unsafe { self.handle.free(driver) })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if self.free().is_err() {
            // The device may still be using the object, so all that it stands on is leaked with it.
            mem::forget((self.keep_alive.take(), self.context.clone()));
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

/// The memory behind a texture or a tensor map.
#[derive(Clone)]
pub(super) enum Backing<'a> {
    Kept(Arc<Object>),
    Borrowed(Option<&'a dyn Owner>),
}

impl<'a> Backing<'a> {
    /// Refuses memory of another context, which the hardware could not reach through a descriptor.
    pub fn new(context: &Context, owner: Option<&'a dyn Owner>) -> Result<Self, Error> {
        Use { owner, usage: Usage::Read }.check_context(context)?;
        Ok(owner.and_then(Object::behind).map_or(Self::Borrowed(owner), |object| Self::Kept(object.clone())))
    }

    pub fn owner(&self) -> Option<&dyn Owner> {
        match self {
            Self::Kept(object) => Some(object),
            Self::Borrowed(owner) => *owner,
        }
    }

    pub fn keep_alive(&self) -> Option<KeepAlive> {
        match self {
            Self::Kept(object) => Some(Box::new(object.clone())),
            Self::Borrowed(_) => None,
        }
    }

    pub fn into_static(self) -> Result<Backing<'static>, Error> {
        match self {
            Self::Kept(object) => Ok(Backing::Kept(object)),
            Self::Borrowed(_) => Err(Error::NotOwned),
        }
    }
}
