//! A minimal kernel launch.

use std::ffi::c_void;
use std::ptr;

use super::arguments::{KernelArgs, Parameters};
use super::module::Kernel;
use crate::geometry::{Axis, Extent};
use crate::runtime::error::Error;
use crate::runtime::submit::{Call, Stream, Use};
use crate::runtime::track::Usage;
use crate::violation::{Rule, Violation};

/// The blocks and threads of a launch.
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
    pub unsafe fn launch<'a>(
        &self,
        kernel: &'a Kernel,
        grid: Grid,
        args: impl KernelArgs<'a>,
    ) -> Result<(), Error> {
        self.context().check_same(&kernel.module.context, "kernel")?;
        if grid.blocks.is_empty() {
            return Ok(());
        }
        let Parameters { mut words, starts, sizes, mut uses } = args.collect();
        if let Ok(parameters) = &kernel.parameters {
            parameters.check(&sizes)?;
        }
        uses.push(kernel.used());
        let first = words.as_mut_ptr();
        let mut pointers: Vec<_> = starts.iter().map(|&start| first.wrapping_add(start).cast()).collect();
        // SAFETY: the caller's promise, and the arguments' memory is among the uses.
        self.target().submit(&uses, |call| unsafe { kernel.issue(call, grid, &mut pointers) })
    }
}

impl Kernel {
    /// A launch's use of the kernel's module, which keeps that loaded.
    pub(crate) fn used(&self) -> Use<'_> {
        Use::whole(&self.module, Usage::Read)
    }

    /// # Safety
    /// The call is in the kernel's context, and `arguments` point to what the kernel declares. Its module and
    /// the memory that it touches are among the call's uses, or are temporaries that last.
    pub(crate) unsafe fn issue(
        &self,
        call: &Call,
        grid: Grid,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        let axes = |field, extent: Extent| {
            Ok::<_, Violation>([
                narrow(field, extent.width)?,
                narrow(field, extent.height)?,
                narrow(field, extent.depth)?,
            ])
        };
        let ([gx, gy, gz], [bx, by, bz]) =
            (axes("block count", grid.blocks)?, axes("thread count", grid.threads)?);
        let (shared, arguments) = (narrow("shared memory", grid.shared_bytes)?, arguments.as_mut_ptr());
        // SAFETY: the caller's promise; the driver copies the arguments before it returns.
        Ok(unsafe {
            call.context().driver().cuLaunchKernel(
                self.as_raw(),
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared,
                call.stream(),
                arguments,
                ptr::null_mut(),
            )
        }?)
    }
}
