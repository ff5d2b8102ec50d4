//! A copier's settings.

use std::num::NonZero;

use super::Copier;
use super::kernels::Kernels;
use super::pool::Pool;
use super::staging::Staging;
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::violation::Rule;

const PINNED_BUFFERS: usize = 8;
/// A copy between an array and a tensor on the host uses two at once.
const DEVICE_BUFFERS: usize = 2;
const DEFAULT_STAGING_BYTES: usize = 64 << 20;
/// More than this cannot make the bus faster.
const DEFAULT_MOST_THREADS: usize = 16;
const MOST_THREADS: usize = 1024;
const PAGE_BYTES: usize = 4096;

/// The settings of a [`Copier`], from [`Copier::builder`].
///
/// ```
/// let ctx = cuda_params::Context::host()?;
/// let copier = cuda_params::copier::Copier::builder(&ctx).threads(4).staging_bytes(16 << 20).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until it builds"]
pub struct CopierBuilder {
    context: Context,
    threads: usize,
    staging_bytes: usize,
}

impl CopierBuilder {
    pub(super) fn new(context: &Context) -> Self {
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(DEFAULT_MOST_THREADS);
        Self { context: context.clone(), threads, staging_bytes: DEFAULT_STAGING_BYTES }
    }

    /// The most threads that pack one copy, from 1 to 1024. The calling thread is one of them, so 1 starts
    /// none. The default is one for each core, up to 16.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The most staging memory, whatever the size of a copy: half pinned, half on the device. The default is
    /// 64 MiB, and the least 64 KiB.
    pub fn staging_bytes(self, staging_bytes: usize) -> Self {
        Self { staging_bytes, ..self }
    }

    /// Loads the kernels, allocates the staging memory and starts the threads. Kernels that do not load are
    /// no error: their copies take the driver's route, and their [`Plan`](super::Plan) says why.
    ///
    /// The driver waits for the whole device to load kernels and to free memory, so build a copier early and keep it.
    ///
    /// # Errors
    /// [`Rule::ZeroSize`], [`Rule::BufferTooShort`] or [`Rule::OutOfRange`] for a setting that is too small or too
    /// large.
    pub fn build(self) -> Result<Copier, Error> {
        let Self { context, threads, staging_bytes } = self;
        let pages = 2 * PINNED_BUFFERS * PAGE_BYTES;
        Rule::ZeroSize.at_least("thread count", threads, 1_u32)?;
        Rule::OutOfRange.at_most("thread count", threads, MOST_THREADS)?;
        Rule::BufferTooShort.at_least("staging memory", staging_bytes, pages)?;
        let pinned_bytes = staging_bytes / pages * PAGE_BYTES;
        let device_bytes = PINNED_BUFFERS / DEVICE_BUFFERS * pinned_bytes;
        let kernels = Kernels::load(&context);
        let device_buffers = if kernels.is_ok() { DEVICE_BUFFERS } else { 0 };
        Ok(Copier {
            forced: None,
            kernels,
            on_device: Staging::new(&context, device_buffers, device_bytes, || context.buffer(device_bytes))?,
            pinned: Staging::new(&context, PINNED_BUFFERS, pinned_bytes, || context.pinned(pinned_bytes))?,
            pool: Pool::new(threads),
            context,
        })
    }
}
