//! A minimal kernel launch.

use super::arguments::KernelArgs;
use super::module::Kernel;
use crate::geometry::{Axis, Extent};
use crate::raw::CUDA_KERNEL_NODE_PARAMS_v1;
use crate::runtime::error::Error;
use crate::runtime::submit::{Call, Stream, Target, Use};
use crate::runtime::track::Usage;
use crate::violation::{Rule, Violation};

/// The blocks and threads of a launch.
///
/// ```
/// use cuda_params::Grid;
///
/// assert_eq!(Grid::covering((1920, 1080), (32, 16)), Grid::new((60, 68), (32, 16)));
/// ```
#[doc(alias("dim3"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    blocks: Extent,
    threads: Extent,
    shared_bytes: usize,
}

impl Grid {
    /// So many blocks of so many threads.
    pub fn new(blocks: impl Into<Extent>, threads: impl Into<Extent>) -> Self {
        Self { blocks: blocks.into(), threads: threads.into(), shared_bytes: 0 }
    }

    /// Enough blocks of `threads` for one thread for each element of `extent`, and perhaps a few more.
    pub fn covering(extent: impl Into<Extent>, threads: impl Into<Extent>) -> Self {
        let (extent, threads) = (extent.into(), threads.into());
        let blocks = |axis| extent.along(axis).div_ceil(threads.along(axis).max(1));
        Self::new((blocks(Axis::X), blocks(Axis::Y), blocks(Axis::Z)), threads)
    }

    /// Dynamic shared memory for each block.
    #[must_use]
    pub const fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

fn narrow(field: &'static str, value: usize) -> Result<u32, Violation> {
    u32::try_from(value).map_err(|_| Rule::TooLarge.with(field, value, u32::MAX))
}

impl Stream {
    /// Queues a kernel. Its buffers, textures and tensor maps are ordered and kept alive as for a copy.
    /// An empty grid does nothing.
    ///
    /// # Errors
    /// With a driver for CUDA 12.4 or later, too few arguments are refused, and so is one that is smaller than
    /// the kernel's parameter. [`Kernel::exact_arguments`] refuses more and larger ones too.
    ///
    /// # Safety
    /// The arguments are those that the kernel declares. It stays inside their views, and uses each only
    /// as [`KernelArg`](crate::KernelArg) allows. No slice of a managed buffer is alive while a kernel reaches that buffer
    /// through a texture or a tensor map.
    #[doc(alias("cuLaunchKernel", "cudaLaunchKernel"))]
    pub unsafe fn launch<'a>(
        &self,
        kernel: &'a Kernel,
        grid: Grid,
        args: impl KernelArgs<'a>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.target().launch(kernel, grid, args) }
    }
}

impl Target<'_> {
    /// # Safety
    /// As for [`Stream::launch`].
    pub(in crate::runtime) unsafe fn launch<'a>(
        self,
        kernel: &'a Kernel,
        grid: Grid,
        args: impl KernelArgs<'a>,
    ) -> Result<(), Error> {
        self.context().check_same(&kernel.module.context, "kernel")?;
        if grid.blocks.is_empty() {
            return Ok(());
        }
        let mut parameters = args.collect();
        if let Ok(declared) = &kernel.parameters {
            declared.check(&parameters.sizes)?;
        }
        parameters.uses.push(kernel.used());
        // SAFETY: the caller's promise, and the arguments' memory is among the uses.
        self.submit(&parameters.uses, |call| unsafe { kernel.issue(call, grid, &parameters.arguments()) })
    }
}

impl Kernel {
    /// A launch's use of the kernel's module, which keeps that loaded.
    pub(crate) fn used(&self) -> Use<'_> {
        Use::whole(&self.module, Usage::Read)
    }

    /// # Safety
    /// As for [`Call::launch`].
    pub(crate) unsafe fn issue(&self, call: &Call, grid: Grid, arguments: &[&[u8]]) -> Result<(), Error> {
        let Grid { blocks, threads, shared_bytes } = grid;
        let block = CUDA_KERNEL_NODE_PARAMS_v1 {
            func: self.as_raw(),
            gridDimX: narrow("block count", blocks.width)?,
            gridDimY: narrow("block count", blocks.height)?,
            gridDimZ: narrow("block count", blocks.depth)?,
            blockDimX: narrow("thread count", threads.width)?,
            blockDimY: narrow("thread count", threads.height)?,
            blockDimZ: narrow("thread count", threads.depth)?,
            sharedMemBytes: narrow("shared memory", shared_bytes)?,
            ..Default::default()
        };
        // SAFETY: the caller's promise.
        unsafe { call.launch(block, arguments) }
    }
}
