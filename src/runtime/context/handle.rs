//! A handle to a context, and making it current for the length of a call.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::device::Device;
use super::thread::{current, pop, relaxed, retry_once, with_pushed};
use crate::driver::{Driver, DriverError};
use crate::raw::CUcontext;
use crate::rules::Limits;
use crate::runtime::error::Error;

/// Something that is dropped once the driver is done with a foreign handle.
pub(crate) type KeepAlive = Box<dyn Send + Sync>;

/// A CUDA context, on a GPU or on the host back end. Clones share it, and it lives until they and
/// everything made from them are gone.
///
/// Its calls work from any thread, and leave that thread's current context and capture mode as they found
/// them. A blocking call has finished when it returns. They also work while another thread captures a stream.
/// Only if that stream lacks `NON_BLOCKING`, and its capture begins during a blocking call, do both fail.
///
/// ```
/// use cuda_params::{Context, View};
///
/// let ctx = Context::host()?; // or `Context::new(0)` for the first GPU
/// let pixels: Vec<u16> = (0..12).collect();
/// let mut tile = ctx.pitched::<u16>((2, 2))?;
/// ctx.copy(View::packed(&pixels, (4, 3))?.crop((1, 1), (2, 2))?, &mut tile)?;
/// assert_eq!(ctx.download(&tile)?, [5, 6, 9, 10]);
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[derive(Clone)]
pub struct Context {
    /// What `copy_resources.rs` builds on a context. Only the handles that it holds itself lack it. It is dropped first, while the
    /// context is sure to be alive.
    copy_resources: Option<Arc<dyn Any + Send + Sync>>,
    inner: Arc<Inner>,
}

struct Inner {
    device: Device,
    handle: CUcontext,
    limits: Limits,
    origin: Origin,
    /// The calls of `synchronize` that have begun, and the number of the last of them to succeed.
    waits_begun: AtomicU64,
    waits_ended: AtomicU64,
}

pub(super) enum Origin {
    Primary,
    Created,
    Foreign(KeepAlive),
}

impl Context {
    pub(super) fn of(device: Device, handle: CUcontext, limits: Limits, origin: Origin) -> Self {
        let (waits_begun, waits_ended) = Default::default();
        Self {
            copy_resources: None,
            inner: Arc::new(Inner { device, handle, limits, origin, waits_begun, waits_ended }),
        }
    }

    /// Another handle to this context, with other copy resources or none.
    pub(super) fn holding(&self, copy_resources: Option<Arc<dyn Any + Send + Sync>>) -> Self {
        Self { copy_resources, inner: self.inner.clone() }
    }

    #[inline]
    pub(super) fn held<E: Any>(&self) -> Option<&E> {
        self.copy_resources.as_ref()?.downcast_ref()
    }

    /// The context is new, and has no copy resources.
    #[cfg(test)]
    pub(super) fn limits_mut(&mut self) -> &mut Limits {
        &mut Arc::get_mut(&mut self.inner).expect("the context is new").limits
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUcontext {
        self.inner.handle
    }

    /// The function table, for calls of your own.
    pub fn driver(&self) -> &'static Driver {
        self.inner.device.driver
    }

    /// The context's device.
    #[doc(alias("cuCtxGetDevice"))]
    pub fn device(&self) -> Device {
        self.inner.device
    }

    /// The limits of the context's device.
    pub fn limits(&self) -> &Limits {
        &self.inner.limits
    }

    /// Runs `calls` with this context current on the calling thread, for driver calls of your own.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// // SAFETY: waiting has no preconditions.
    /// ctx.with_current(|driver| Ok(unsafe { driver.cuCtxSynchronize() }?))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias("cuCtxPushCurrent", "cuCtxPopCurrent", "cuCtxSetCurrent"))]
    pub fn with_current<R>(
        &self,
        calls: impl FnOnce(&'static Driver) -> Result<R, Error>,
    ) -> Result<R, Error> {
        // SAFETY: `self` keeps the context alive.
        unsafe { with_pushed(self.driver(), self.as_raw(), || calls(self.driver())) }
    }

    pub(crate) fn wait_for_all(&self) -> Result<(), Error> {
        let number = self.inner.waits_begun.fetch_add(1, SeqCst) + 1;
        // SAFETY: waiting has no preconditions.
        self.call(|driver| unsafe { driver.cuCtxSynchronize() })?;
        self.inner.waits_ended.fetch_max(number, SeqCst);
        Ok(())
    }

    pub(crate) fn waits_begun(&self) -> u64 {
        self.inner.waits_begun.load(SeqCst)
    }

    pub(super) fn waits_ended(&self) -> u64 {
        self.inner.waits_ended.load(SeqCst)
    }

    /// Runs the crate's own `calls` with this context current, where they cannot ruin a capture.
    #[inline]
    pub(crate) fn enter<R>(
        &self,
        calls: impl FnOnce(&'static Driver) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.with_current(|driver| relaxed(driver, || calls(driver)))
    }

    /// [`enter`](Self::enter) for one driver call.
    pub(crate) fn call<R>(
        &self,
        call: impl FnOnce(&'static Driver) -> Result<R, DriverError>,
    ) -> Result<R, Error> {
        self.enter(|driver| Ok(call(driver)?))
    }

    /// Drops the owner of a foreign handle. That may make its own context current, as cudarc's do, and free
    /// memory beside a capture.
    pub(crate) fn drop_foreign(&self, owner: impl Sized) {
        let _ = self.enter(move |_| {
            drop(owner);
            Ok(())
        });
    }

    /// Refuses a `thing` that belongs to another context.
    pub(crate) fn check_same(&self, other: &Self, thing: &'static str) -> Result<(), Error> {
        self.check_same_backend(other)?;
        if self == other { Ok(()) } else { Err(Error::WrongContext(thing)) }
    }

    pub(crate) fn check_same_backend(&self, other: &Self) -> Result<(), Error> {
        self.inner.device.check_same_backend(&other.inner.device)
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let Device { driver, handle: device } = self.device;
        let origin = std::mem::replace(&mut self.origin, Origin::Primary);
        // SAFETY: everything made in the context holds a clone of it, so nothing of ours is left.
        let _ = relaxed(driver, || unsafe {
            match origin {
                Origin::Primary => driver.cuDevicePrimaryCtxRelease(device)?,
                Origin::Created => driver.cuCtxDestroy(self.handle)?,
                Origin::Foreign(owner) => drop_context_owner(driver, self.handle, owner),
            }
            Ok(())
        });
    }
}

/// [`Context::drop_foreign`] for the owner of `context` itself. It may destroy the context, which pops it.
///
/// # Safety
/// `owner` keeps `context` alive.
unsafe fn drop_context_owner(driver: &Driver, context: CUcontext, owner: KeepAlive) {
    let found = current(driver);
    // SAFETY: `owner` keeps the context alive.
    let is_pushed =
        found.is_ok_and(|found| found != context && unsafe { driver.cuCtxPushCurrent(context) }.is_ok());
    drop(owner);
    if is_pushed && current(driver) != found {
        // SAFETY: this undoes the push above.
        let _ = retry_once(|| unsafe { pop(driver) });
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.as_raw() == other.as_raw() && self.device() == other.device()
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("handle", &self.as_raw())
            .field("host", &self.device().is_host())
            .finish()
    }
}
