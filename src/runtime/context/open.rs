//! The ways to open a context.

use super::copy_resources::CopyResources;
use super::device::Device;
use super::handle::{Context, KeepAlive, Origin};
use super::options::CopyOptions;
use super::thread::{pop, relaxed, retry_once, with_pushed};
use crate::driver::Driver;
use crate::raw::{CUcontext, ContextFlags};
use crate::runtime::error::Error;
use crate::runtime::out;

impl Context {
    /// Retains the primary context of a GPU, which the CUDA runtime and most other crates use too.
    ///
    /// The first handle to a context loads the kernels that copies use, which waits for the work that is already in it.
    /// If they do not load, copies take slower routes.
    ///
    /// # Errors
    /// [`Error::NoDevice`], and [`Error::Driver`] if there is no driver.
    #[doc(alias("cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease", "cudaSetDevice"))]
    pub fn new(ordinal: usize) -> Result<Self, Error> {
        let device = Device::get(ordinal)?;
        let limits = device.limits()?;
        let (_, was_open) = device.primary_state()?;
        // SAFETY: the call only writes the handle; `Inner` releases it once.
        let handle = out(|handle| unsafe { device.driver.cuDevicePrimaryCtxRetain(handle, device.handle) })?;
        Ok(Self::of(device, handle, limits, Origin::Primary).with_copy_resources(!was_open))
    }

    /// A new context on the [host back end](crate::host), which needs no GPU and runs no kernels.
    #[cfg(feature = "host")]
    pub fn host() -> Result<Self, Error> {
        Self::create(&Device::of(crate::host::driver(), 0)?, ContextFlags::empty())
    }

    /// Like [`host`](Self::host), but lacking what a driver for this CUDA version lacks (`11080` for 11.8).
    #[cfg(feature = "host")]
    pub fn host_of_version(version: u32) -> Result<Self, Error> {
        Self::create(&Device::of(crate::host::driver_of_version(version), 0)?, ContextFlags::empty())
    }

    /// A new context that shares nothing with the primary one.
    #[doc(alias("cuCtxCreate", "cuCtxDestroy"))]
    pub fn create(device: &Device, flags: ContextFlags) -> Result<Self, Error> {
        let driver = device.driver;
        let limits = device.limits()?;
        relaxed(driver, || {
            // SAFETY: the call writes the handle and pushes it; `Inner` destroys it once.
            let handle = out(|handle| unsafe { driver.cuCtxCreate(handle, flags, device.handle) })?;
            let context = Self::of(*device, handle, limits, Origin::Created);
            // SAFETY: this undoes the push above.
            retry_once(|| unsafe { pop(driver) })?;
            Ok(context.with_copy_resources(true))
        })
    }

    /// Wraps a GPU context that another crate made. `keep_alive` is dropped after the last use of the
    /// handle, so pass the context's owner or a clone of it. Like [`new`](Self::new), it may wait for the context's work.
    ///
    /// # Safety
    /// `handle` is a context that is not destroyed or reset until `keep_alive` is dropped.
    pub unsafe fn from_raw(handle: CUcontext, keep_alive: impl Send + Sync + 'static) -> Result<Self, Error> {
        // SAFETY: the handle is a live context for as long as `keep_alive` lives.
        Ok(unsafe { Self::wrap(handle, Box::new(keep_alive)) }?.with_copy_resources(false))
    }

    /// [`from_raw`](Self::from_raw) and [`with_options`](Self::with_options) in one. If the options turn kernels off, it
    /// neither waits for the context nor puts anything into it.
    ///
    /// # Safety
    /// `handle` is a context that is neither destroyed nor reset while `keep_alive` lives.
    pub unsafe fn from_raw_with_options(
        handle: CUcontext,
        keep_alive: impl Send + Sync + 'static,
        options: CopyOptions,
    ) -> Result<Self, Error> {
        // SAFETY: the handle is a live context for as long as `keep_alive` lives.
        unsafe { Self::wrap(handle, Box::new(keep_alive)) }?.with_options(options)
    }

    /// # Safety
    /// `handle` is a context that is neither destroyed nor reset while `keep_alive` lives.
    unsafe fn wrap(handle: CUcontext, keep_alive: KeepAlive) -> Result<Self, Error> {
        let driver = Driver::load()?;
        // SAFETY: the caller vouches for the handle, and the inner call only writes the device.
        let device =
            unsafe { with_pushed(driver, handle, || Ok(out(|device| driver.cuCtxGetDevice(device))?))? };
        let device = Device { driver, handle: device };
        Ok(Self::of(device, handle, device.limits()?, Origin::Foreign(keep_alive)))
    }

    fn with_copy_resources(self, is_opener: bool) -> Self {
        self.holding(Some(CopyResources::shared(&self, is_opener)))
    }

    /// Another handle to this context, whose copies keep to `options`. So do those of its streams and graphs. It has threads
    /// and staging memory of its own, so keep it.
    ///
    /// # Errors
    /// [`Rule::ZeroSize`](crate::Rule::ZeroSize), [`Rule::BufferTooShort`](crate::Rule::BufferTooShort) or
    /// [`Rule::OutOfRange`](crate::Rule::OutOfRange) for an option that is too small or too large.
    pub fn with_options(&self, options: CopyOptions) -> Result<Self, Error> {
        options.check()?;
        Ok(self.holding(Some(CopyResources::with_options(self, options))))
    }

    /// A new context, as if its device had other limits.
    #[cfg(test)]
    pub(crate) fn with_limits(self, change: impl FnOnce(&mut crate::Limits)) -> Self {
        let mut bare = self.holding(None);
        drop(self);
        change(bare.limits_mut());
        bare.with_copy_resources(true)
    }
}
