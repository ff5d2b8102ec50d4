//! Opening a context, and making it current for the length of a call.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::device::Device;
use super::thread::{current, pop, relaxed, retry_once, with_pushed};
use crate::driver::{Driver, DriverError};
use crate::host;
use crate::raw::{CUcontext, ContextFlags};
use crate::rules::Limits;
use crate::runtime::error::Error;
use crate::runtime::out;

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
pub struct Context(Arc<Inner>);

struct Inner {
    device: Device,
    handle: CUcontext,
    limits: Limits,
    origin: Origin,
    /// The calls of `synchronize` that have begun, and the number of the last of them to succeed.
    waits_begun: AtomicU64,
    waits_ended: AtomicU64,
}

enum Origin {
    Primary,
    Created,
    Foreign(KeepAlive),
}

impl Context {
    /// Retains the primary context of a GPU, which the CUDA runtime and most other crates use too.
    ///
    /// # Errors
    /// [`Error::NoDevice`], and [`Error::Driver`] if there is no driver.
    #[doc(alias("cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease", "cudaSetDevice"))]
    pub fn new(ordinal: usize) -> Result<Self, Error> {
        let device = Device::get(ordinal)?;
        let limits = device.limits()?;
        // SAFETY: the call only writes the handle; `Inner` releases it once.
        let handle = out(|handle| unsafe { device.driver.cuDevicePrimaryCtxRetain(handle, device.handle) })?;
        Ok(Self::of(device, handle, limits, Origin::Primary))
    }

    /// A new context on the [host back end](crate::host), which needs no GPU and runs no kernels.
    pub fn host() -> Result<Self, Error> {
        Self::create(&Device::of(host::driver(), 0)?, ContextFlags::empty())
    }

    /// Like [`host`](Self::host), but lacking what a driver for this CUDA version lacks (`11080` for 11.8).
    pub fn host_of_version(version: u32) -> Result<Self, Error> {
        Self::create(&Device::of(host::driver_of_version(version), 0)?, ContextFlags::empty())
    }

    /// A new context that shares nothing with the primary one.
    #[doc(alias("cuCtxCreate", "cuCtxDestroy"))]
    pub fn create(device: &Device, flags: ContextFlags) -> Result<Self, Error> {
        let (driver, limits) = (device.driver, device.limits()?);
        relaxed(driver, || {
            // SAFETY: the call writes the handle and pushes it; `Inner` destroys it once.
            let handle = out(|handle| unsafe { driver.cuCtxCreate(handle, flags, device.handle) })?;
            let context = Self::of(*device, handle, limits, Origin::Created);
            // SAFETY: this undoes the push above.
            retry_once(|| unsafe { pop(driver) })?;
            Ok(context)
        })
    }

    /// Wraps a GPU context that another crate made. `keep_alive` is dropped after the last use of the
    /// handle, so pass the context's owner or a clone of it.
    ///
    /// # Safety
    /// `handle` is a context that is not destroyed or reset until `keep_alive` is dropped.
    pub unsafe fn from_raw(handle: CUcontext, keep_alive: impl Send + Sync + 'static) -> Result<Self, Error> {
        let driver = Driver::load()?;
        // SAFETY: the caller vouches for the handle, and the inner call only writes the device.
        let device =
            unsafe { with_pushed(driver, handle, || Ok(out(|device| driver.cuCtxGetDevice(device))?))? };
        let device = Device { driver, handle: device };
        Ok(Self::of(device, handle, device.limits()?, Origin::Foreign(Box::new(keep_alive))))
    }

    fn of(device: Device, handle: CUcontext, limits: Limits, origin: Origin) -> Self {
        let (waits_begun, waits_ended) = Default::default();
        Self(Arc::new(Inner { device, handle, limits, origin, waits_begun, waits_ended }))
    }

    /// A new context, as if its device had other limits.
    #[cfg(test)]
    pub(crate) fn with_limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut Arc::get_mut(&mut self.0).expect("the context is new").limits);
        self
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUcontext {
        self.0.handle
    }

    /// The function table, for calls of your own.
    pub fn driver(&self) -> &'static Driver {
        self.0.device.driver
    }

    /// The context's device.
    #[doc(alias("cuCtxGetDevice"))]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The limits of the context's device.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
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

    /// Waits for all the work in the context.
    ///
    /// Unlike any other wait, this fails while a stream of the context is capturing, and the driver ends that
    /// capture with an error. Where another thread may be capturing, wait for a stream instead.
    #[doc(alias("cuCtxSynchronize", "cudaDeviceSynchronize"))]
    pub fn synchronize(&self) -> Result<(), Error> {
        let number = self.0.waits_begun.fetch_add(1, SeqCst) + 1;
        // SAFETY: waiting has no preconditions.
        self.call(|driver| unsafe { driver.cuCtxSynchronize() })?;
        self.0.waits_ended.fetch_max(number, SeqCst);
        Ok(())
    }

    pub(crate) fn waits_begun(&self) -> u64 {
        self.0.waits_begun.load(SeqCst)
    }

    pub(super) fn waits_ended(&self) -> u64 {
        self.0.waits_ended.load(SeqCst)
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
        self.0.device.check_same_backend(&other.0.device)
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
    // SAFETY: the caller's promise.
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
