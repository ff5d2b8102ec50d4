//! The copier's work as part of a graph or a capture.

use bytemuck::Pod;

use super::Copier;
use crate::geometry::Origin;
use crate::runtime::error::Error;
use crate::runtime::graph::Recorder;
use crate::runtime::submit::Batch;
use crate::view::space::{Device, Owned, Unique};
use crate::view::{IntoTensor, IntoView};
use crate::violation::Side;

impl Copier {
    /// Records [`copy`](Self::copy) for a graph or a capture, which may outlive the copier.
    ///
    /// Recorded work takes only routes on the device, and none of the copier's staging buffers. Where a route needs
    /// device memory in between, the graph gets its own.
    ///
    /// ```
    /// use cuda_params::{Context, Strided, copier::Copier};
    ///
    /// let ctx = Context::host()?;
    /// let (copier, rows, mut columns) = (Copier::new(&ctx)?, ctx.upload(&[1, 2, 3, 4, 5, 6])?, ctx.buffer::<i32>(6)?);
    /// let mut builder = ctx.graph();
    /// builder.node(|node| copier.record(node, Strided::packed(&rows, [2, 3])?.permute([1, 0])?, &mut columns))?;
    /// builder.build()?.launch(&ctx.stream()?)?;
    /// assert_eq!(ctx.download(&columns)?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `copy`, and those that [`Recorder`] lists.
    pub fn record<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        recorder: &Recorder,
        src: impl IntoTensor<'s, Element = T, Space = S>,
        dst: impl IntoTensor<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        // SAFETY: no end is borrowed host memory.
        unsafe { self.submit(recorder.target(), &self.prepare(src, dst)?) }
    }

    /// Records [`copy_batch`](Self::copy_batch). A member with borrowed host memory is refused.
    pub fn record_batch(&self, recorder: &Recorder, batch: Batch<'_, '_>) -> Result<(), Error> {
        // SAFETY: a recorder refuses borrowed host memory.
        unsafe { self.submit_batch(recorder.target(), &batch) }
    }

    /// Records [`fill`](Self::fill).
    pub fn record_fill<'a, T: Pod>(
        &self,
        recorder: &Recorder,
        dst: impl IntoTensor<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<(), Error> {
        self.submit_fill(recorder.target(), dst.into_tensor().0, bytemuck::bytes_of(&value))
    }

    /// Records [`gather`](Self::gather).
    pub fn record_gather<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        recorder: &Recorder,
        src: impl IntoView<'s, Element = T, Space = S>,
        origins: impl IntoIterator<Item: Into<Origin>>,
        stack: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        self.submit_boxes(recorder.target(), src, origins, stack, Side::Source)
    }

    /// Records [`scatter`](Self::scatter).
    pub fn record_scatter<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        recorder: &Recorder,
        stack: impl IntoView<'s, Element = T, Space = S>,
        origins: impl IntoIterator<Item: Into<Origin>>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        self.submit_boxes(recorder.target(), stack, origins, dst, Side::Destination)
    }
}
