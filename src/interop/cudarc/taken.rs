//! cudarc's allocations as buffers of our own.

use bytemuck::Pod;
use cudarc::driver::CudaSlice;

use crate::geometry::{Extent, Pitched, no_overflow};
use crate::raw::CUdeviceptr;
use crate::runtime::context::{Context, Handle, Holds, Object};
use crate::runtime::error::{Error, Rejected};
use crate::runtime::memory::{Buffer, DeviceBuffer};
use crate::runtime::submit::{Dispatch, Use};
use crate::runtime::track::Usage;
use crate::view::space::Device;
use crate::view::{Memory, ViewMut};
use crate::violation::Rule;

#[expect(clippy::result_large_err, reason = "the error hands the slice back")]
impl Context {
    /// Takes over a cudarc allocation as a buffer with no gaps. It can then live in a struct, back a `'static`
    /// texture or be used in a graph, on any stream. The call waits for cudarc's queued work on the memory.
    ///
    /// ```no_run
    /// use cuda_params::{Context, Sampler};
    ///
    /// let gpu = cudarc::driver::CudaContext::new(0)?;
    /// let slice = gpu.default_stream().alloc_zeros::<f32>(512 * 256)?;
    /// let texture = Context::from_cudarc(&gpu)?.take_cudarc(slice, (512, 256))?.texture(Sampler::new())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::BufferTooShort`], [`Error::WrongContext`], and [`Error::Capturing`] while the slice's stream is
    /// capturing. The error hands the slice back.
    pub fn take_cudarc<T: Pod>(
        &self,
        slice: CudaSlice<T>,
        extent: impl Into<Extent>,
    ) -> Result<DeviceBuffer<T>, Rejected<CudaSlice<T>>> {
        self.take(slice, Pitched::packed(size_of::<T>(), extent).map_err(Error::from))
    }

    /// [`take_cudarc`](Self::take_cudarc) for rows that are `pitch_bytes` apart. The slice must hold the last row's
    /// padding too, as every pitched buffer does.
    pub fn take_cudarc_pitched<T: Pod>(
        &self,
        slice: CudaSlice<T>,
        extent: impl Into<Extent>,
        pitch_bytes: usize,
    ) -> Result<DeviceBuffer<T>, Rejected<CudaSlice<T>>> {
        let extent = extent.into();
        let bytes = slice.num_bytes();
        let layout = Pitched::new(size_of::<T>(), extent, pitch_bytes, extent.height).and_then(|layout| {
            let padded =
                no_overflow("span", Extent { width: 1, ..extent }.count()?.checked_mul(pitch_bytes))?;
            Rule::BufferTooShort.at_least("buffer", bytes, padded).map(|()| layout)
        });
        self.take(slice, layout.map_err(Error::from))
    }

    fn take<T: Pod>(
        &self,
        mut slice: CudaSlice<T>,
        layout: Result<Pitched, Error>,
    ) -> Result<DeviceBuffer<T>, Rejected<CudaSlice<T>>> {
        let settled = layout.and_then(|layout| {
            let mut borrowed = self.borrow_cudarc_mut(&mut slice)?;
            let region = ViewMut::<T, Device>::with_layout(&mut borrowed, 0, layout)?.region();
            // An empty piece of blocking work waits for all that cudarc has queued on the memory.
            Dispatch::Blocking(self).submit(&[Use::of(&region, Usage::Write)], |_| Ok(()))?;
            Ok(layout)
        });
        let layout = match settled {
            Ok(layout) => layout,
            Err(error) => return Err(Rejected { error, value: slice }),
        };
        // cudarc would free the memory on its stream, which may be capturing by then. Our own free takes it too.
        let mut base = CUdeviceptr(0);
        self.drop_foreign(Leak(Some(slice), &mut base));
        // SAFETY: the allocation is idle, holds the box, and is ours alone now.
        Ok(unsafe {
            Buffer::new(
                Object::new(self, Handle::Device(base), Holds::Nothing),
                Memory::Device,
                base.0 as usize,
                layout,
            )
        })
    }
}

/// Gives up a slice when it is dropped, and notes its address.
struct Leak<'a, T>(Option<CudaSlice<T>>, &'a mut CUdeviceptr);

impl<T> Drop for Leak<'_, T> {
    fn drop(&mut self) {
        self.1.0 = self.0.take().map_or(0, CudaSlice::leak);
    }
}
