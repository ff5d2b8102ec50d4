//! The function table, served from ordinary memory.
//!
//! It executes blocks by the header's address formulas, holds queued work back until something waits
//! for it, and runs no PTX. It calls none of the crate's rules, so each can catch the other out. A [`Probe`] shows what a
//! piece of code asked of it.
//!
//! ```
//! use cuda_params::{host, raw};
//!
//! let (driver, probe) = (host::driver(), host::Probe::start());
//! let (mut context, mut memory) = Default::default();
//! // SAFETY: the outputs are writable, and nothing else holds the context.
//! unsafe {
//!     driver.cuCtxCreate(&mut context, raw::ContextFlags::empty(), raw::CUdevice(0))?;
//!     driver.cuMemAlloc(&mut memory, 64)?;
//!     driver.cuCtxDestroy(context)?;
//! }
//! assert_eq!(probe.live_objects(), 1, "the memory was never freed");
//! # Ok::<(), cuda_params::driver::DriverError>(())
//! ```
//!
#![doc = include_str!("behaviour.md")]

#[macro_use]
mod boundary;
mod array;
mod block;
mod capture;
mod context;
mod entries;
mod kernel;
mod memory;
mod objects;
mod probe;
mod queue;
mod records;
mod semaphore;
mod state;
mod stream;
mod thread;
mod transfer;
mod work;

use std::sync::OnceLock;

pub use kernel::{KernelCall, define_kernel};
pub(crate) use kernel::{define_own_kernel, has_kernels};
pub use probe::Probe;
pub use transfer::stage_pageable_copies;

use crate::Limits;
use crate::driver::Driver;
use crate::raw::{CUDA_ERROR_INVALID_VALUE, CUDA_SUCCESS, CUcontext, CUresult};

/// The device that the back end stands in for.
const LIMITS: Limits = Limits::SM_90;

/// A value, or the code that the call fails with.
type Answer<T = ()> = Result<T, CUresult>;

fn require(valid: bool) -> Answer {
    valid.then_some(()).or_invalid()
}

trait OrInvalid<T> {
    /// The driver's answer to nearly every mistake.
    fn or_invalid(self) -> Answer<T>;
}

impl<T> OrInvalid<T> for Option<T> {
    fn or_invalid(self) -> Answer<T> {
        self.ok_or(CUDA_ERROR_INVALID_VALUE)
    }
}

/// The host back end, as a driver for CUDA 13.0.
pub fn driver() -> &'static Driver {
    driver_of_version(LIMITS.driver_version)
}

/// The host back end as the driver of another CUDA release, such as `12080` for 12.8: it reports that
/// version and lacks newer functions. All versions share their contexts and memory.
///
/// A number that is no release from 11.8 to 13.5 gives the release before it, or 11.8 if there is none.
/// The device of 11.8 has no memory pools: `cuMemAllocAsync` and `cuMemFreeAsync` are not supported.
pub fn driver_of_version(version: u32) -> &'static Driver {
    // A table's entries cannot capture a value, so each release has its own `cuDriverGetVersion`.
    macro_rules! newest_of {
        ($($release:literal)*) => {
            match version {
                $($release.. => release!($release),)*
                _ => release!(11080),
            }
        };
    }
    macro_rules! release {
        ($release:literal) => {{
            static DRIVER: OnceLock<Driver> = OnceLock::new();
            DRIVER.get_or_init(entries::table::<$release>)
        }};
    }
    #[allow(clippy::match_overlapping_arm)]
    {
        newest_of!(13050 13040 13030 13020 13010 13000 12090 12080 12060 12050 12040 12030 12020 12010 12000)
    }
}

/// Makes a context of the host back end fail for good, as a kernel's fault does on a GPU.
///
/// Its queued work never runs. Its blocked waits and later calls give `code`, and so does a wait for
/// another context's work that follows that work. It can still be made current and destroyed, and its
/// memory stays mapped until then. With `CUDA_ERROR_DEINITIALIZED`, which stands for the driver's
/// shutdown, it cannot be pushed or destroyed either.
///
/// Nothing happens if the context is unknown or has already failed, or if `code` is `CUDA_SUCCESS`.
/// This is no driver call, so a [`Probe`] does not see it.
pub fn fail_context(context: CUcontext, code: CUresult) {
    if code != CUDA_SUCCESS {
        state::State::lock().fail_context(context, code);
    }
}
