//! From the per-axis strides of array libraries to the pitch and slice height of a block.

use super::{Axis, Extent, Pitched, no_overflow};
use crate::violation::{Rule, Violation};

impl Pitched {
    /// The layout whose steps along x, y and z are `strides_bytes`, if one block can express it.
    ///
    /// The stride of an axis of length 1 means nothing and is ignored. A single slice whose elements
    /// do not touch becomes a box one element wide: width turns into height, and height into depth.
    ///
    /// # Errors
    /// [`Rule::NegativeStride`], [`Rule::BroadcastStride`], [`Rule::TransposedStrides`], [`Rule::InnerStride`] and
    /// [`Rule::SliceStrideNotRows`]. A `Strided` view takes all of those.
    pub fn from_strides(
        element_bytes: usize,
        extent: impl Into<Extent>,
        strides_bytes: [isize; 3],
    ) -> Result<Self, Violation> {
        let extent = extent.into();
        if extent.is_empty() {
            return Self::packed(element_bytes, extent);
        }
        let mut steps = [None; 3];
        for ((axis, stride), step) in Axis::ALL.into_iter().zip(strides_bytes).zip(&mut steps) {
            let name = ["x stride", "y stride", "z stride"][axis as usize];
            *step = match usize::try_from(stride) {
                _ if extent.along(axis) == 1 => None,
                Ok(0) => return Err(Rule::BroadcastStride.on(name)),
                Ok(stride) => Some(stride),
                Err(_) => return Err(Rule::NegativeStride.with(name, stride.unsigned_abs(), 0_usize)),
            };
        }
        let mut inner = 0;
        for step in steps.into_iter().flatten() {
            Rule::TransposedStrides.at_least("outer stride", step, inner)?;
            inner = step;
        }
        match steps {
            [Some(x), y, None] if x != element_bytes => {
                Self::from_steps(element_bytes, (1, extent.width, extent.height).into(), Some(x), y)
            }
            [Some(x), ..] if x != element_bytes => Err(Rule::InnerStride.with("x stride", x, element_bytes)),
            [_, y, z] => Self::from_steps(element_bytes, extent, y, z),
        }
    }

    /// [`from_strides`](Self::from_strides) for up to three axes, outermost first.
    pub(crate) fn from_axes(
        element_bytes: usize,
        shape: &[usize],
        strides_bytes: &[isize],
    ) -> Result<Self, Violation> {
        let mut extent = Extent::from(1);
        let mut steps = [0; 3];
        for (axis, (&size, &stride)) in Axis::ALL.into_iter().zip(shape.iter().zip(strides_bytes).rev()) {
            (extent, steps[axis as usize]) = (extent.with(axis, size), stride);
        }
        Self::from_strides(element_bytes, extent, steps)
    }

    fn from_steps(
        element_bytes: usize,
        extent: Extent,
        row_step: Option<usize>,
        slice_step: Option<usize>,
    ) -> Result<Self, Violation> {
        let row_bytes = no_overflow("row size", extent.width.checked_mul(element_bytes))?;
        // With one row a slice, the slices themselves are the rows.
        let pitch = row_step.or(slice_step).unwrap_or(row_bytes);
        let slice_height = match slice_step {
            Some(step) => {
                Rule::SliceStrideNotRows.multiple_of("slice stride", step, pitch)?;
                no_overflow("slice height", step.checked_div(pitch))?
            }
            None => extent.height,
        };
        Self::new(element_bytes, extent, pitch, slice_height)
    }
}
