//! Fills with any value, of any device view.

use bytemuck::Pod;

use super::Copier;
use crate::block::{Memset, StridedCopy};
use crate::geometry::{Axes, CopyAxis, Pitched};
use crate::runtime::error::Error;
use crate::runtime::submit::{Call, Stream, Target, Use};
use crate::runtime::track::Usage;
use crate::view::space::{Device, Unique};
use crate::view::{Form, IntoTensor};
use crate::view::{Region, StridedRegion};

impl Copier {
    /// Sets every element of `dst` to `value`, and waits. Unlike [`Context::fill`](crate::Context::fill) it takes
    /// a value of any size, and strided views.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// let mut pixels = ctx.buffer::<[u8; 3]>(2)?;
    /// cuda_params::copier::Copier::new(&ctx)?.fill(&mut pixels, [1, 2, 3])?;
    /// assert_eq!(ctx.download(&pixels)?, [[1, 2, 3]; 2]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::WrongContext`] for memory of another context.
    pub fn fill<'a, T: Pod>(
        &self,
        dst: impl IntoTensor<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<(), Error> {
        self.submit_fill(Target::Blocking(&self.context), dst.into_tensor().0, bytemuck::bytes_of(&value))
    }

    /// Queues [`fill`](Self::fill).
    ///
    /// # Errors
    /// Those of [`fill`](Self::fill). [`Error::WrongContext`] for a stream of another context, and
    /// [`Error::Capturing`].
    pub fn queue_fill<'a, T: Pod>(
        &self,
        stream: &Stream,
        dst: impl IntoTensor<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<(), Error> {
        self.submit_fill(stream.target(), dst.into_tensor().0, bytemuck::bytes_of(&value))
    }

    /// `dst` is device memory that may be written, and its elements have the size of `value`.
    pub(super) fn submit_fill(&self, target: Target, dst: Form, value: &[u8]) -> Result<(), Error> {
        self.check(&target)?;
        let dst = dst.tensor();
        let cover = dst.cover();
        let used = Use::of(&cover, Usage::Write);
        used.check_context(&self.context)?;
        if dst.axes.is_empty() {
            return Ok(());
        }
        let kernels = self.kernels.as_ref().ok().filter(|_| self.kernels_reach(&cover));
        let block = StridedCopy::new(&dst, &dst).as_block().map(|block| *block.dst());
        // The driver is as fast as a kernel only where there are no gaps.
        let block = block.filter(|block| kernels.is_none() || block.layout.is_contiguous());
        let plain = block.and_then(|block| Memset::of_region(block, value).ok());
        let first =
            StridedRegion { axes: Axes::packed(value.len(), &[])?.broadcast(dst.axes.shape())?, ..dst };
        let spread = StridedCopy::new(&first, &dst);
        // SAFETY: each step writes only elements of `dst`, which is the use. While the kernel spreads the first
        // element, it writes the same bytes to it.
        target.submit(&Vec::from_iter(self.kernel_uses().chain([used])), |call| unsafe {
            match (plain, kernels) {
                (Some(plain), _) => call.fill(&plain),
                (None, Some(kernels)) => {
                    kernels.strided.put(call, dst.base, value)?;
                    kernels.strided.copy(call, &spread.mapping)
                }
                (None, None) => fill_byte_by_byte(call, &spread, value),
            }
        })
    }
}

/// Has the driver fill each byte of the elements in turn, as columns one byte wide.
///
/// # Safety
/// As for [`Call::fill`], of the destination of `spread`, whose runs are single elements.
unsafe fn fill_byte_by_byte(call: &Call, spread: &StridedCopy, value: &[u8]) -> Result<(), Error> {
    let longest = spread.mapping.axes().iter().copied().enumerate().max_by_key(|(_, axis)| axis.length);
    let CopyAxis { length, strides } =
        longest.map_or(CopyAxis { length: 1, strides: [1; 2] }, |(_, axis)| axis);
    let layout = Pitched::new(1, (1, length), strides[1].cast_unsigned(), length)?;
    for [_, start] in spread.mapping.starts_without(longest.map(|(index, _)| index)) {
        for (base, byte) in (start..).zip(value.chunks(1)) {
            // SAFETY: the caller's promise.
            unsafe { call.fill(&Memset::of_region(Region { base, layout, ..spread.covers[1] }, byte)?)? };
        }
    }
    Ok(())
}
