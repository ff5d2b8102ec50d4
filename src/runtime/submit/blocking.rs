//! Copies and fills that have finished when they return.

use bytemuck::Pod;

use super::path::Target;
use crate::block::{CopyBlock, Memcpy, Transfer};
use crate::geometry::{Extent, Origin};
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::view::space::{Device, Space, Unique};
use crate::view::{IntoView, View, ViewMut};

impl Context {
    /// Copies `src` to `dst`, whichever memory and contexts they are in, and waits.
    /// The driver moves the bytes. For speed with narrow rows or pageable memory, use the `Copier`.
    ///
    /// Both have one extent, except that linear memory with no gaps may be one row of as many elements,
    /// such as a slice, or differ by axes of length 1.
    ///
    /// ```
    /// use cuda_params::{Context, View};
    ///
    /// let ctx = Context::host()?;
    /// let (picture, mut tile) = ([0_u8, 1, 2, 3, 4, 5, 6, 7, 8], ctx.pitched::<u8>((2, 2))?);
    /// ctx.copy(View::packed(&picture, (3, 3))?.crop((1, 1), (2, 2))?, &mut tile)?;
    /// let mut seen = [0; 4];
    /// ctx.copy(&tile, &mut seen)?; // a slice takes the other end's shape
    /// assert_eq!(seen, [4, 5, 7, 8]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::ExtentMismatch`](crate::Rule::ExtentMismatch) or [`Rule::BufferTooShort`](crate::Rule::BufferTooShort)
    /// if the ends differ in size. With an array at an end, also [`Rule::ElementSize`](crate::Rule::ElementSize),
    /// [`Rule::LayersOfOneArray`](crate::Rule::LayersOfOneArray) and the other rules of array copies.
    /// [`Error::WrongBackend`] if the host back end meets a GPU.
    #[doc(alias(
        "cuMemcpy",
        "cuMemcpyHtoD",
        "cuMemcpyDtoH",
        "cuMemcpyDtoD",
        "cuMemcpy2D",
        "cuMemcpy2DUnaligned"
    ))]
    #[doc(alias(
        "cuMemcpy3D",
        "cuMemcpyHtoA",
        "cuMemcpyAtoH",
        "cuMemcpyDtoA",
        "cuMemcpyAtoD",
        "cuMemcpyAtoA"
    ))]
    #[doc(alias("cuMemcpyPeer", "cuMemcpy3DPeer", "cudaMemcpy", "cudaMemcpy2D", "cudaMemcpy3D"))]
    #[doc(alias("cudaMemcpyPeer", "cudaMemcpy2DToArray", "cudaMemcpy2DFromArray"))]
    #[doc(alias("cudaMemcpy2DArrayToArray"))]
    pub fn copy<'s, 'd, T: Pod>(
        &self,
        src: impl IntoView<'s, Element = T>,
        dst: impl IntoView<'d, Unique, Element = T>,
    ) -> Result<(), Error> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        // SAFETY: the views are borrowed until the copy has finished.
        unsafe { Target::Blocking(self).copy(&transfer) }
    }

    /// Carries out a checked copy.
    ///
    /// # Errors
    /// Those of [`copy`](Self::copy) that depend on the device.
    pub fn submit<R: CopyBlock, T: Pod, S: Space, D: Space>(
        &self,
        block: Memcpy<R, View<'_, T, S>, ViewMut<'_, T, D>>,
    ) -> Result<(), Error> {
        let (src, dst) = block.into_views();
        self.copy(src, dst)
    }

    /// Copies a box of `memory` to another place in it. If the two overlap, the result is that of
    /// `memmove`, by way of a temporary buffer.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// let mut row = ctx.upload(&[1_u8, 2, 3, 4])?;
    /// ctx.copy_within(&mut row, 0, 1, 3)?;
    /// assert_eq!(ctx.download(&row)?, [1, 1, 2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`](crate::Rule::OutOfBounds) if either box leaves `memory`.
    pub fn copy_within<'a>(
        &self,
        memory: impl IntoView<'a, Unique>,
        from: impl Into<Origin>,
        to: impl Into<Origin>,
        extent: impl Into<Extent>,
    ) -> Result<(), Error> {
        let region = memory.into_view().region();
        // SAFETY: the view is borrowed exclusively until the copy has finished.
        unsafe { Target::Blocking(self).copy_within(region, from.into(), to.into(), extent.into()) }
    }

    /// Sets every element of `dst` to `value`. See [`Memset`](crate::Memset) for the values that the driver can write.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// let mut picture = ctx.pitched::<u16>((3, 2))?;
    /// ctx.fill(picture.view_mut().crop((1, 0), (1, 2))?, 7)?;
    /// assert_eq!(ctx.download(&picture)?, [0, 7, 0, 0, 7, 0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`Memset::new`](crate::Memset::new), and [`Error::WrongContext`].
    #[doc(alias(
        "cuMemsetD8",
        "cuMemsetD16",
        "cuMemsetD32",
        "cuMemsetD2D8",
        "cuMemsetD2D16",
        "cuMemsetD2D32"
    ))]
    #[doc(alias("cudaMemset", "cudaMemset2D", "cudaMemset3D"))]
    pub fn fill<'a, T: Pod>(
        &self,
        dst: impl IntoView<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<(), Error> {
        Target::Blocking(self).fill(dst, value)
    }

    /// The elements of `src`, packed.
    ///
    /// # Errors
    /// [`Error::OutOfHostMemory`], and those of [`copy`](Self::copy).
    pub fn download<'a, T: Pod>(&self, src: impl IntoView<'a, Element = T>) -> Result<Vec<T>, Error> {
        let src = src.into_view();
        let (count, mut elements) = (src.extent().count()?, Vec::new());
        elements
            .try_reserve_exact(count)
            .map_err(|_| Error::OutOfHostMemory(count.saturating_mul(size_of::<T>())))?;
        elements.resize(count, T::zeroed());
        self.copy(src, &mut elements)?;
        Ok(elements)
    }
}
