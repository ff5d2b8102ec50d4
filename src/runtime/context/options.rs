//! What a context may use for its copies.

use std::fmt;

use crate::violation::{Rule, Violation};

pub(super) const PINNED_BUFFERS: usize = 8;
/// A copy between an array and a tensor on the host uses two at once.
pub(super) const DEVICE_BUFFERS: usize = 2;
/// More than this cannot make the bus faster.
const DEFAULT_MOST_THREADS: usize = 16;
const MOST_THREADS: usize = 1024;
const PAGE_BYTES: usize = 4096;
/// One page for each pinned buffer, and as much on the device.
const LEAST_STAGING_BYTES: usize = 2 * PINNED_BUFFERS * PAGE_BYTES;
/// Offsets within a buffer then fit in 32 bits.
const MOST_STAGING_BYTES: usize = 16 << 30;

/// A way to carry out a copy. [`Context::plan`](crate::Context::plan) says which one a copy takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Route {
    /// The driver's own call. It carries any copy, though a tensor may take a call for each row.
    Driver,
    /// One kernel launch, within the device or to and from pinned buffers.
    Kernel,
    /// By way of device memory, which holds the elements in the order of the end that is further away. So that end
    /// crosses as it lies, and a kernel does the rest.
    Packed,
    /// Threads pack or unpack a slice in pinned chunks, which cross to or from the device meanwhile.
    Pipeline,
    /// Threads copy within host memory, in blocks that fit the cache.
    Threads,
}

impl Route {
    /// Every route.
    pub const ALL: &[Self] = &[Self::Driver, Self::Kernel, Self::Packed, Self::Pipeline, Self::Threads];
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Limits on what copies may use, for [`Context::with_options`](crate::Context::with_options).
///
/// ```
/// use cuda_params::{Context, CopyOptions};
///
/// let ctx = Context::host()?.with_options(CopyOptions::new().threads(4).staging_bytes(16 << 20))?;
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct CopyOptions {
    threads: Option<usize>,
    staging_bytes: usize,
    pub(super) has_kernels: bool,
    pub(in crate::runtime) forced: Option<Route>,
}

impl Default for CopyOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl CopyOptions {
    /// Those that a context opens with.
    pub const fn new() -> Self {
        Self { threads: None, staging_bytes: 64 << 20, has_kernels: true, forced: None }
    }

    /// The most threads that pack one copy, from 1 to 1024. The calling thread is one of them, so 1 starts
    /// none. The default is one for each core, up to 16.
    pub const fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The most staging memory, whatever the size of a copy: half pinned, half on the device. The default is
    /// 64 MiB, the least 64 KiB and the most 16 GiB.
    pub const fn staging_bytes(self, staging_bytes: usize) -> Self {
        Self { staging_bytes, ..self }
    }

    /// Whether copies may launch kernels, as they do by default. Without them no copy of ours needs room on a
    /// multiprocessor, and narrow rows and tensors are much slower.
    pub const fn kernels(self, has_kernels: bool) -> Self {
        Self { has_kernels, ..self }
    }

    /// Makes each copy take `route` if that can carry it, and the driver's if not. It is for measurements.
    pub const fn force(self, route: Route) -> Self {
        Self { forced: Some(route), ..self }
    }

    pub(super) fn check(&self) -> Result<(), Violation> {
        Rule::ZeroSize.at_least("thread count", self.threads.unwrap_or(1), 1_u32)?;
        Rule::OutOfRange.at_most("thread count", self.threads.unwrap_or(1), MOST_THREADS)?;
        Rule::OutOfRange.at_most("staging memory", self.staging_bytes, MOST_STAGING_BYTES)?;
        Rule::BufferTooShort.at_least("staging memory", self.staging_bytes, LEAST_STAGING_BYTES)
    }

    pub(super) fn thread_count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.threads.unwrap_or_else(|| cores().min(DEFAULT_MOST_THREADS))
    }

    pub(super) fn pinned_buffer_bytes(&self) -> usize {
        self.staging_bytes / LEAST_STAGING_BYTES * PAGE_BYTES
    }
}
