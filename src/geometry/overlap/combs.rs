//! Whether two boxes of unlike strides share a byte.
//!
//! A *comb* is a line of equal runs of bytes at one stride: the rows of a slice, or one row of every slice.
//! Euclid's algorithm tells whether two combs meet, however many teeth they have. A box is a line of combs.
#![expect(clippy::arithmetic_side_effects, reason = "the numbers are below 2^66, and are held in 128 bits")]

use core::ops::Range;

use crate::geometry::pitched::Pitched;

/// Boxes that could need more comparisons of combs than this count as overlapping.
const MAX_COMB_PAIRS: i128 = 1 << 20;

/// `count` things of `length` bytes, each `stride` bytes after the one before.
#[derive(Clone, Copy)]
struct Line {
    length: i128,
    stride: i128,
    count: i128,
}

impl Line {
    const fn span(self) -> i128 {
        (self.count - 1) * self.stride + self.length
    }

    /// Which of the things meet the bytes `start..start + length`, counted from the start of the first.
    fn meeting(self, start: i128, length: i128) -> Range<i128> {
        let first = (start - self.length).div_euclid(self.stride) + 1;
        let last = (start + length - 1).div_euclid(self.stride);
        first.max(0)..self.count.min(last + 1)
    }
}

/// The teeth of one comb of a box, and the line of its combs.
fn cut(layout: &Pitched, into_slices: bool) -> (Line, Line) {
    let extent = layout.extent();
    let pitch = layout.pitch_bytes();
    let rows = (pitch, extent.height);
    // It saturates only for a single slice, whose stride means nothing.
    let slices = (pitch.saturating_mul(layout.slice_height()), extent.depth);
    let line = |length, (stride, count): (usize, usize)| Line {
        length,
        stride: stride as i128,
        count: count as i128,
    };
    let (inner, outer) = if into_slices { (rows, slices) } else { (slices, rows) };
    let teeth = line(layout.row_bytes() as i128, inner);
    (teeth, line(teeth.span(), outer))
}

/// `high` starts `distance` bytes after `low`, and neither is empty.
pub(super) fn overlap(low: &Pitched, high: &Pitched, distance: usize) -> bool {
    // The slices of a box follow each other, so few pairs of them meet. Other combs may all meet.
    let slice_pairs = low.extent().depth as i128 + high.extent().depth as i128;
    let [a, b] = [low, high].map(|layout| cut(layout, layout.extent().depth <= layout.extent().height));
    let other_pairs = a.1.count * b.1.count;
    if slice_pairs.min(other_pairs) > MAX_COMB_PAIRS {
        return true;
    }
    let [(low_teeth, lows), (high_teeth, highs)] =
        if slice_pairs < other_pairs { [cut(low, true), cut(high, true)] } else { [a, b] };
    (0..highs.count).map(|comb| distance as i128 + comb * highs.stride).any(|start| {
        lows.meeting(start, highs.length)
            .any(|comb| combs_meet(low_teeth, high_teeth, start - comb * lows.stride))
    })
}

/// `b` starts `distance` bytes after `a`.
fn combs_meet(a: Line, b: Line, distance: i128) -> bool {
    // A tooth that reaches into the span of `b` meets it if it would meet an endless `b`.
    let teeth = a.meeting(distance, b.span());
    let last_byte = teeth.start * a.stride + a.length - 1 - distance;
    lands_in_window(last_byte, a.stride, teeth.end - teeth.start, b.stride, a.length + b.length - 1)
}

/// Whether one of `count` numbers, from `first` on and `step` apart, is below `window` modulo `period`.
fn lands_in_window(mut first: i128, mut step: i128, mut count: i128, mut period: i128, window: i128) -> bool {
    while count > 0 {
        (first, step) = (first.rem_euclid(period), step % period);
        if first < window {
            return true;
        }
        // Only the first number after each wrap can land. Those fall by `period` modulo `step`; mirrored in
        // the window, they rise by it.
        count = (first + (count - 1) * step) / period;
        (first, step, period) = (window - 1 - (first - period), period, step);
    }
    false
}
