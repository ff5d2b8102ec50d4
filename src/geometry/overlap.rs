//! Whether two boxes share a byte.

mod combs;

use super::{Axis, Extent, Origin, Pitched};

/// Whether two boxes of one array intersect.
pub(crate) fn boxes_overlap(a: (Origin, Extent), b: (Origin, Extent)) -> bool {
    Axis::ALL.into_iter().all(|axis| {
        let range = |(origin, extent): (Origin, Extent)| {
            (origin.along(axis), origin.along(axis).saturating_add(extent.along(axis)))
        };
        let (a_start, a_end) = range(a);
        let (b_start, b_end) = range(b);
        a_start.max(b_start) < a_end.min(b_end)
    })
}

/// Whether two boxes in linear memory, each given by its first byte's address, share a byte.
///
/// The answer is exact, so that interleaved faces of one volume do not overlap. To bound the cost there is
/// one exception: boxes of unlike strides overlap if their spans do, when they have over 2^20 slices between
/// them and the lesser of height and depth of each multiply to over 2^20 too.
#[inline]
pub(crate) fn pitched_overlap(a: (usize, &Pitched), b: (usize, &Pitched)) -> bool {
    let (low, high) = if a.0 <= b.0 { (a.1, b.1) } else { (b.1, a.1) };
    let distance = a.0.abs_diff(b.0);
    distance < low.span_bytes() && !high.is_empty() && interleaved_overlap(low, high, distance)
}

/// `high` starts `distance` bytes into the span of `low`. Boxes of one volume take constant time.
fn interleaved_overlap(low: &Pitched, high: &Pitched, distance: usize) -> bool {
    let lows = low.extent();
    let highs = high.extent();
    // If `low` is one slice, the first row of `high` decides. If only `high` is, it takes the height of `low`'s.
    let slice_height = match (lows.depth, highs.depth) {
        (1, _) => usize::MAX,
        (_, 1) => low.slice_height(),
        _ if low.slice_height() == high.slice_height() => low.slice_height(),
        _ => return combs::overlap(low, high, distance),
    };
    if low.pitch_bytes() != high.pitch_bytes() || slice_height < lows.height.max(highs.height) {
        return combs::overlap(low, high, distance);
    }
    // Along each axis `high` meets `low` where it starts, or in the next period once it has wrapped.
    let meetings = |position: usize, period: usize, low_length: usize, high_length: usize| {
        let index = position.checked_div(period);
        let within = position.checked_rem(period).unwrap_or(0);
        let here = index.filter(|_| within < low_length);
        let next = index.and_then(|index| index.checked_add(1));
        here.into_iter().chain(next.filter(|_| period.abs_diff(within) < high_length))
    };
    // `high` starts within the span, so if it wraps past the last slice of `low`, it has met that slice too.
    meetings(distance, low.pitch_bytes(), low.row_bytes(), high.row_bytes())
        .any(|row| meetings(row, slice_height, lows.height, highs.height).next().is_some())
}
