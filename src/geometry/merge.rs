//! Merging axes that follow each other with no gap.

use super::extent::Extent;
use super::pitched::Pitched;
use crate::violation::Violation;

/// One axis of `N` layouts of one shape: its length, and its stride in bytes in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SharedAxis<const N: usize> {
    pub length: usize,
    pub strides: [isize; N],
}

impl<const N: usize> SharedAxis<N> {
    /// Whether `outer` takes up where this axis ends, in every layout.
    #[inline]
    fn leads_to(&self, outer: &Self) -> bool {
        let length = isize::try_from(self.length).ok();
        self.strides
            .iter()
            .zip(outer.strides)
            .all(|(stride, next)| length.and_then(|length| stride.checked_mul(length)) == Some(next))
    }
}

/// Leaves as few `axes` as name the same bytes in the same order, and gives their number. They come innermost
/// first, around a contiguous run of `run_bytes`, which takes in those that continue it.
#[inline]
pub(crate) fn merge<const N: usize>(run_bytes: &mut usize, axes: &mut [SharedAxis<N>]) -> usize {
    let mut kept = 0_usize;
    for index in 0..axes.len() {
        let axis = axes[index];
        let run = SharedAxis { length: *run_bytes, strides: [1; N] };
        // A layout's bytes fit in `usize`, so nothing saturates.
        match axes[..kept].last_mut() {
            _ if axis.length == 1 => {}
            None if run.leads_to(&axis) => *run_bytes = run_bytes.saturating_mul(axis.length),
            Some(inner) if inner.leads_to(&axis) => inner.length = inner.length.saturating_mul(axis.length),
            _ => (axes[kept], kept) = (axis, kept.saturating_add(1)),
        }
    }
    kept
}

/// The same bytes of a box that is not empty, in the same order, with as few axes as it allows. Elements become bytes.
pub(crate) fn merge_axes(layout: Pitched) -> Result<Pitched, Violation> {
    let Extent { height, depth, .. } = layout.extent();
    let mut width = layout.row_bytes();
    let axis = |length, step: usize| SharedAxis { length, strides: [step.cast_signed()] };
    let mut axes = [axis(height, layout.pitch_bytes()), axis(depth, layout.slice_bytes())];
    let kept = merge(&mut width, &mut axes);
    match axes[..kept] {
        [] => Pitched::packed(1, width),
        [SharedAxis { length, strides: [pitch] }] => {
            Pitched::new(1, (width, length), pitch.cast_unsigned(), length)
        }
        _ => layout.cast(1),
    }
}
