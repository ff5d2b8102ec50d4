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
    /// Copies `src` to `dst`, whichever memory and contexts they are in, with one of the driver's copies.
    ///
    /// Both have one extent, except that linear memory with no gaps may be one row of as many elements,
    /// such as a slice, or differ by axes of length 1.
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
    pub fn submit<R: CopyBlock, T: Pod, S: Space, D: Space>(
        &self,
        block: Memcpy<R, View<'_, T, S>, ViewMut<'_, T, D>>,
    ) -> Result<(), Error> {
        let (src, dst) = block.into_views();
        self.copy(src, dst)
    }

    /// Copies a box of `memory` to another place in it. If the two overlap, the result is that of
    /// `memmove`, by way of a temporary buffer.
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
    pub fn fill<'a, T: Pod>(
        &self,
        dst: impl IntoView<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<(), Error> {
        Target::Blocking(self).fill(dst, value)
    }

    /// The elements of `src`, packed.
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
