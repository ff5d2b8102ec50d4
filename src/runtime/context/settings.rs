//! A context's state and settings.

use std::ops::RangeInclusive;

use super::handle::Context;
use super::{frees, thread};
use crate::raw::{CUfunc_cache, CUlimit, CUsharedconfig, ContextFlags};
use crate::runtime::error::Error;
use crate::runtime::out;

/// What [`Context::memory_info`] tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// The device memory that nobody has allocated.
    pub free_bytes: usize,
    /// All that the context can reach.
    pub total_bytes: usize,
}

impl Context {
    /// Whether this context is current on the calling thread.
    #[doc(alias("cuCtxGetCurrent"))]
    pub fn is_current(&self) -> Result<bool, Error> {
        Ok(thread::current(self.driver())? == self.as_raw())
    }

    /// The flags that the context was made with.
    #[doc(alias("cuCtxGetFlags"))]
    pub fn flags(&self) -> Result<ContextFlags, Error> {
        // SAFETY: the call only writes the flags.
        self.call(|driver| out(|flags| unsafe { driver.cuCtxGetFlags(flags) }))
    }

    /// The version of the API that made the context, such as `3020`.
    #[doc(alias("cuCtxGetApiVersion"))]
    pub fn api_version(&self) -> Result<u32, Error> {
        // SAFETY: the context is alive, and the call only writes the version.
        Ok(out(|version| unsafe { self.driver().cuCtxGetApiVersion(self.as_raw(), version) })?)
    }

    /// The device's free and total memory.
    #[doc(alias("cuMemGetInfo", "cudaMemGetInfo"))]
    pub fn memory_info(&self) -> Result<MemoryInfo, Error> {
        frees::free_first_ready(self.as_raw());
        let mut free = 0;
        // SAFETY: the call only writes the two sizes.
        let total = self.call(|driver| out(|total| unsafe { driver.cuMemGetInfo(&mut free, total) }))?;
        Ok(MemoryInfo { free_bytes: free, total_bytes: total })
    }

    /// One of the context's resource limits.
    #[doc(alias("cuCtxGetLimit", "cudaDeviceGetLimit"))]
    pub fn resource_limit(&self, limit: CUlimit) -> Result<usize, Error> {
        // SAFETY: the call only writes the value, and refuses an unknown limit.
        self.call(|driver| out(|value| unsafe { driver.cuCtxGetLimit(value, limit) }))
    }

    /// Asks for a resource limit, which the driver may round.
    #[doc(alias("cuCtxSetLimit", "cudaDeviceSetLimit"))]
    pub fn set_resource_limit(&self, limit: CUlimit, value: usize) -> Result<(), Error> {
        // SAFETY: the driver refuses a limit that it cannot change now.
        self.call(|driver| unsafe { driver.cuCtxSetLimit(limit, value) })
    }

    /// The preferred split between L1 cache and shared memory.
    #[doc(alias("cuCtxGetCacheConfig"))]
    pub fn cache_config(&self) -> Result<CUfunc_cache, Error> {
        // SAFETY: the call only writes the setting.
        self.call(|driver| out(|config| unsafe { driver.cuCtxGetCacheConfig(config) }))
    }

    /// Sets the preferred split between L1 cache and shared memory.
    #[doc(alias("cuCtxSetCacheConfig"))]
    pub fn set_cache_config(&self, config: CUfunc_cache) -> Result<(), Error> {
        // SAFETY: it is only a preference.
        self.call(|driver| unsafe { driver.cuCtxSetCacheConfig(config) })
    }

    /// The width of a shared-memory bank.
    #[doc(alias("cuCtxGetSharedMemConfig"))]
    pub fn bank_config(&self) -> Result<CUsharedconfig, Error> {
        // SAFETY: the call only writes the setting.
        self.call(|driver| out(|config| unsafe { driver.cuCtxGetSharedMemConfig(config) }))
    }

    /// Asks for a width of shared-memory banks. Devices whose width is fixed succeed and change nothing.
    #[doc(alias("cuCtxSetSharedMemConfig"))]
    pub fn set_bank_config(&self, config: CUsharedconfig) -> Result<(), Error> {
        // SAFETY: it is only a preference.
        self.call(|driver| unsafe { driver.cuCtxSetSharedMemConfig(config) })
    }

    /// The priorities that a stream can have. Lower numbers run first, so the start is the most urgent.
    #[doc(alias("cuCtxGetStreamPriorityRange", "cudaDeviceGetStreamPriorityRange"))]
    pub fn stream_priorities(&self) -> Result<RangeInclusive<i32>, Error> {
        let mut least = 0;
        // SAFETY: the call only writes the two priorities.
        let greatest =
            self.call(|driver| out(|most| unsafe { driver.cuCtxGetStreamPriorityRange(&mut least, most) }))?;
        Ok(greatest..=least)
    }

    /// Lets this context's kernels reach `peer`'s memory. Copies do not need it, but run faster with it.
    #[doc(alias("cuCtxEnablePeerAccess", "cudaDeviceEnablePeerAccess"))]
    pub fn enable_peer_access(&self, peer: &Self) -> Result<(), Error> {
        self.check_same_backend(peer)?;
        // SAFETY: both contexts are alive, and zero is the only valid flag.
        self.call(|driver| unsafe { driver.cuCtxEnablePeerAccess(peer.as_raw(), 0) })
    }

    /// Waits for this context's work, then undoes [`enable_peer_access`](Self::enable_peer_access).
    #[doc(alias("cuCtxDisablePeerAccess"))]
    pub fn disable_peer_access(&self, peer: &Self) -> Result<(), Error> {
        self.check_same_backend(peer)?;
        self.wait_for_all()?;
        // SAFETY: both contexts are alive, and no safe call relies on the mapping.
        self.call(|driver| unsafe { driver.cuCtxDisablePeerAccess(peer.as_raw()) })
    }
}
