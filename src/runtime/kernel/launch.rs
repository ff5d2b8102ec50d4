//! A minimal kernel launch.

use super::arguments::KernelArgs;
use super::module::Kernel;
use crate::geometry::{Axis, Extent};
use crate::raw::{CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_KERNEL_NODE_PARAMS_v1};
use crate::runtime::error::Error;
use crate::runtime::submit::{Dispatch, Stream, Use};
use crate::runtime::track::Usage;
use crate::violation::Rule;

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
        let extent = extent.into();
        let threads = threads.into();
        let blocks = |axis| extent.along(axis).div_ceil(threads.along(axis).max(1));
        Self::new((blocks(Axis::X), blocks(Axis::Y), blocks(Axis::Z)), threads)
    }

    /// Dynamic shared memory for each block. Above the default limit, the launch raises the kernel's.
    #[must_use]
    pub const fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

impl Stream {
    /// Queues a kernel. Its buffers, textures and tensor maps are ordered and kept alive as for a copy.
    /// An empty grid does nothing.
    ///
    /// # Errors
    /// [`Error::MissingArgument`], [`Error::ExtraArgument`], [`Error::ArgumentSize`] and [`Error::ArgumentKind`] unless the
    /// arguments match the parameters in the kernel's PTX. [`Rule::LaunchLimit`] and [`Rule::ZeroSize`] for the grid.
    /// [`Error::WrongContext`] for a kernel, texture, surface or tensor map of another context, and for device memory
    /// that this one cannot reach.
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
        // SAFETY: the caller vouches that the kernel keeps within its arguments' memory.
        unsafe { self.dispatch().launch(kernel, grid, args) }
    }
}

impl Dispatch<'_> {
    /// # Safety
    /// The kernel touches only its arguments' memory, and writes only what is passed by `&mut`.
    pub(in crate::runtime) unsafe fn launch<'a>(
        self,
        kernel: &'a Kernel,
        grid: Grid,
        args: impl KernelArgs<'a>,
    ) -> Result<(), Error> {
        self.context().check_same(&kernel.module.context, "kernel")?;
        let mut parameters = args.collect();
        kernel.parameters.check(&parameters.given)?;
        parameters.check_reach(self.context())?;
        if grid.blocks.is_empty() {
            return Ok(());
        }
        let block = kernel.block(grid)?;
        parameters.uses.push(kernel.used());
        // SAFETY: the kernel keeps within its arguments' memory, and the arguments' memory is among the uses.
        self.submit(&parameters.uses, |call| unsafe { call.launch(block, &parameters.arguments()) })
    }
}

impl Kernel {
    /// A launch's use of the kernel's module, which keeps that loaded.
    pub(crate) fn used(&self) -> Use<'_> {
        Use::whole(&self.module, Usage::Read)
    }

    /// The block of a launch, if the device and the kernel allow its `grid`.
    fn block(
        &self,
        Grid { blocks, threads, shared_bytes }: Grid,
    ) -> Result<CUDA_KERNEL_NODE_PARAMS_v1, Error> {
        let limits = self.module.context.limits();
        // The driver gives each limit as an `int`, so what is within it fits.
        let within = |field, value: usize, limit: usize| {
            Rule::LaunchLimit.at_most(field, value, limit).map(|()| value as u32)
        };
        let most_shared_bytes = limits.block_shared_bytes.saturating_sub(self.static_shared_bytes);
        let block = CUDA_KERNEL_NODE_PARAMS_v1 {
            func: self.as_raw(),
            gridDimX: within("the block count along x", blocks.width, limits.grid_width)?,
            gridDimY: within("the block count along y", blocks.height, limits.grid_height)?,
            gridDimZ: within("the block count along z", blocks.depth, limits.grid_depth)?,
            blockDimX: within("the thread count along x", threads.width, limits.block_width)?,
            blockDimY: within("the thread count along y", threads.height, limits.block_height)?,
            blockDimZ: within("the thread count along z", threads.depth, limits.block_depth)?,
            sharedMemBytes: within("the dynamic shared memory in bytes", shared_bytes, most_shared_bytes)?,
            ..Default::default()
        };
        let thread_count =
            within("this kernel's thread count in a block", threads.count()?, self.most_threads)?;
        Rule::ZeroSize.at_least("the thread count", thread_count, 1_u32)?;
        if shared_bytes + self.static_shared_bytes > limits.block_default_shared_bytes {
            // Every launch asks for the same, so that none lowers it under another thread's.
            self.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most_shared_bytes as i32)?;
        }
        Ok(block)
    }
}
