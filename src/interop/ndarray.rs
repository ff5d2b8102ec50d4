//! `ndarray` views as host views. The last axis is x.

use bytemuck::Pod;
use ndarray::{ArrayView, ArrayViewMut, Dimension};

use crate::geometry::{Axis, Extent, Pitched};
use crate::view::{View, ViewMut};
use crate::violation::{Rule, Violation};

fn layout<T>(shape: &[usize], strides: &[isize]) -> Result<Pitched, Violation> {
    Rule::TooManyAxes.at_most("the array's rank", shape.len(), Axis::ALL.len())?;
    let (mut extent, mut strides_bytes) = (Extent::from(1), [0; 3]);
    for (axis, (&size, &stride)) in Axis::ALL.into_iter().zip(shape.iter().zip(strides).rev()) {
        extent = extent.with(axis, size);
        // Only the stride of an axis of length 1, which is ignored, can be too large for this.
        strides_bytes[axis as usize] = stride.saturating_mul(size_of::<T>().cast_signed());
    }
    Pitched::from_strides(size_of::<T>(), extent, strides_bytes)
}

/// Takes up to three axes with any strides that [`Pitched::from_strides`] does.
impl<'a, T: Pod, D: Dimension> TryFrom<ArrayView<'a, T, D>> for View<'a, T> {
    type Error = Violation;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self, Violation> {
        // SAFETY: the layout names exactly the array's elements, which may be read for `'a`.
        unsafe { Self::from_host_ptr(array.as_ptr(), layout::<T>(array.shape(), array.strides())?) }
    }
}

/// Takes up to three axes with any strides that [`Pitched::from_strides`] does.
impl<'a, T: Pod, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for ViewMut<'a, T> {
    type Error = Violation;

    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self, Violation> {
        let layout = layout::<T>(array.shape(), array.strides())?;
        // SAFETY: the layout names exactly the array's elements, which are ours alone for `'a`.
        unsafe { Self::from_host_ptr(array.as_mut_ptr(), layout) }
    }
}
