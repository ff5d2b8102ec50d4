//! `ndarray` views as host views and tensors.

use bytemuck::Pod;
use ndarray::{ArrayView, ArrayViewMut, Dimension};

use crate::geometry::{Axis, Pitched};
use crate::view::{Strided, StridedMut, View, ViewMut};
use crate::violation::{Rule, Violation};

fn layout<T>(shape: &[usize], strides: &[isize]) -> Result<Pitched, Violation> {
    Rule::TooManyAxes.at_most("the array's rank", shape.len(), Axis::ALL.len())?;
    let mut strides_bytes = [0; 3];
    for (bytes, stride) in strides_bytes.iter_mut().zip(strides) {
        // Only the stride of an axis of length 1, which is ignored, can be too large for this.
        *bytes = stride.saturating_mul(size_of::<T>().cast_signed());
    }
    Pitched::from_axes(size_of::<T>(), shape, &strides_bytes[..shape.len()])
}

/// Takes up to three axes with any strides that [`Pitched::from_strides`] does, and has the extent that it gives.
impl<'a, T: Pod, D: Dimension> TryFrom<ArrayView<'a, T, D>> for View<'a, T> {
    type Error = Violation;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self, Violation> {
        // SAFETY: the layout names exactly the array's elements, which may be read for `'a`.
        unsafe { Self::from_host_ptr(array.as_ptr(), layout::<T>(array.shape(), array.strides())?) }
    }
}

/// Takes up to three axes with any strides that [`Pitched::from_strides`] does. The last axis is x.
impl<'a, T: Pod, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for ViewMut<'a, T> {
    type Error = Violation;

    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self, Violation> {
        let layout = layout::<T>(array.shape(), array.strides())?;
        // SAFETY: the layout names exactly the array's elements, which are ours alone for `'a`.
        unsafe { Self::from_host_ptr(array.as_mut_ptr(), layout) }
    }
}

/// Takes any view of up to 16 axes.
impl<'a, T: Pod, D: Dimension> TryFrom<ArrayView<'a, T, D>> for Strided<'a, T> {
    type Error = Violation;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self, Violation> {
        // SAFETY: these are the array's elements, which may be read for `'a`.
        unsafe { Self::from_host_ptr(array.as_ptr(), array.shape(), array.strides()) }
    }
}

/// Takes any view of up to 16 axes.
impl<'a, T: Pod, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for StridedMut<'a, T> {
    type Error = Violation;

    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self, Violation> {
        // SAFETY: these are the array's elements, which are ours alone for `'a`.
        unsafe { Self::from_host_ptr(array.as_mut_ptr(), array.shape(), array.strides()) }
    }
}
