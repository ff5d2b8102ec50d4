//! Opening a context, and making it current for the length of a call.

use std::fmt;
use std::sync::Arc;

use super::{Device, Error, KeepAlive, out};
use crate::driver::{Driver, DriverError};
use crate::host;
use crate::raw::{CUcontext, ContextFlags};
use crate::rules::Limits;

/// A CUDA context, on a GPU or on the host back end. Clones share it, and it lives until they and
/// everything made from them are gone.
///
/// Its calls work from any thread and leave that thread's current context as they found it.
/// A blocking call has finished when it returns.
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
}

enum Origin {
    Primary,
    Created,
    Foreign(#[expect(dead_code, reason = "only dropped")] KeepAlive),
}

impl Context {
    /// Retains the primary context of a GPU, which the CUDA runtime and most other crates use too.
    pub fn new(ordinal: usize) -> Result<Self, Error> {
        let device = Device::get(ordinal)?;
        let limits = device.limits()?;
        // SAFETY: the call only writes the handle; `Inner` releases it once.
        let handle = out(|handle| unsafe { device.driver.cuDevicePrimaryCtxRetain(handle, device.handle) })?;
        Ok(Self(Arc::new(Inner { device, handle, limits, origin: Origin::Primary })))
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
    pub fn create(device: &Device, flags: ContextFlags) -> Result<Self, Error> {
        let (driver, limits) = (device.driver, device.limits()?);
        // SAFETY: the call writes the handle and pushes it; `Inner` destroys it once.
        let handle = out(|handle| unsafe { driver.cuCtxCreate(handle, flags, device.handle) })?;
        let context = Self(Arc::new(Inner { device: *device, handle, limits, origin: Origin::Created }));
        // SAFETY: this undoes the push above.
        unsafe { pop(driver)? };
        Ok(context)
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
        let origin = Origin::Foreign(Box::new(keep_alive));
        Ok(Self(Arc::new(Inner { device, handle, limits: device.limits()?, origin })))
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
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The limits of the context's device.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// Runs `calls` with this context current on the calling thread, for driver calls of your own.
    pub fn with_current<R>(
        &self,
        calls: impl FnOnce(&'static Driver) -> Result<R, Error>,
    ) -> Result<R, Error> {
        // SAFETY: `self` keeps the context alive.
        unsafe { with_pushed(self.driver(), self.as_raw(), || calls(self.driver())) }
    }

    /// One driver call with this context current.
    pub(crate) fn call<R>(
        &self,
        call: impl FnOnce(&'static Driver) -> Result<R, DriverError>,
    ) -> Result<R, Error> {
        self.with_current(|driver| Ok(call(driver)?))
    }

    /// Refuses a `thing` that belongs to another context.
    pub(crate) fn check_same(&self, other: &Self, thing: &'static str) -> Result<(), Error> {
        self.check_same_backend(other)?;
        if self == other { Ok(()) } else { Err(Error::WrongContext(thing)) }
    }

    pub(super) fn check_same_backend(&self, other: &Self) -> Result<(), Error> {
        self.0.device.check_same_backend(&other.0.device)
    }
}

/// # Safety
/// `context` is alive.
unsafe fn with_pushed<R>(
    driver: &Driver,
    context: CUcontext,
    calls: impl FnOnce() -> Result<R, Error>,
) -> Result<R, Error> {
    struct PopOnUnwind<'a>(&'a Driver);

    impl Drop for PopOnUnwind<'_> {
        fn drop(&mut self) {
            // SAFETY: this undoes the push below.
            let _ = unsafe { pop(self.0) };
        }
    }

    // SAFETY: the caller's promise.
    unsafe { driver.cuCtxPushCurrent(context)? };
    let guard = PopOnUnwind(driver);
    let result = calls();
    std::mem::forget(guard);
    // SAFETY: this undoes the push above.
    let popped = unsafe { pop(driver) };
    result.and_then(|value| Ok(popped.map(|()| value)?))
}

/// Tries twice, since a failure would leave the thread in the wrong context, and reports the first.
///
/// # Safety
/// The caller pushed the current context.
unsafe fn pop(driver: &Driver) -> Result<(), DriverError> {
    // SAFETY: the caller's promise.
    let pop = || out(|popped| unsafe { driver.cuCtxPopCurrent(popped) }).map(drop);
    pop().inspect_err(|_| _ = pop())
}

impl Drop for Inner {
    fn drop(&mut self) {
        let Device { driver, handle: device } = self.device;
        // SAFETY: everything made in the context holds a clone of it, so nothing of ours is left.
        let _ = unsafe {
            match self.origin {
                Origin::Primary => driver.cuDevicePrimaryCtxRelease(device),
                Origin::Created => driver.cuCtxDestroy(self.handle),
                Origin::Foreign(_) => Ok(()),
            }
        };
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
