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
        let (axis, run) = (axes[index], SharedAxis { length: *run_bytes, strides: [1; N] });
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

/// The same bytes of each box, in the same order, with as few axes as all of them allow. Elements become bytes.
///
/// The boxes have one extent and one element size, and are not empty. No pitch or row count is made that
/// is above `most`.
pub(crate) fn merge_axes<const N: usize>(
    mut boxes: [Pitched; N],
    most: usize,
) -> Result<[Pitched; N], Violation> {
    let Some(first) = boxes.first() else { return Ok(boxes) };
    let (Extent { height, depth, .. }, mut width) = (first.extent(), first.row_bytes());
    let axis = |length, step: fn(&Pitched) -> usize| SharedAxis {
        length,
        strides: boxes.each_ref().map(|each| step(each).cast_signed()),
    };
    let mut axes = [axis(height, Pitched::pitch_bytes), axis(depth, Pitched::slice_bytes)];
    let kept = merge(&mut width, &mut axes);
    let rows = match axes[..kept] {
        [] => Some((1, [width; N])),
        [SharedAxis { length, strides }] => Some((length, strides.map(isize::cast_unsigned)))
            .filter(|(rows, pitches)| pitches.iter().chain([rows]).all(|&size| size <= most)),
        _ => None,
    };
    for (index, layout) in boxes.iter_mut().enumerate() {
        *layout = match rows {
            Some((rows, pitches)) => Pitched::new(1, (width, rows), pitches[index], rows)?,
            None => layout.cast(1)?,
        };
    }
    Ok(boxes)
}
