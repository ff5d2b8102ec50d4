//! Which byte of one tensor goes to which byte of another, as plain numbers.
//!
//! The numbers describe memory that exists, so none of the sums here can overflow.
#![expect(clippy::arithmetic_side_effects, reason = "`Axes` has checked each span and size")]

use core::ops::Range;

use super::axes::{Axes, MOST_AXES};
use super::fitting;
use super::merge::{SharedAxis, merge};
use super::pitched::Pitched;
use super::{Extent, MOST_PITCH};
use crate::violation::Side;

/// An axis of a copy. Like all pairs here, its strides are the source's and then the destination's.
pub(crate) type CopyAxis = SharedAxis<2>;

/// A copy that is not empty, as contiguous runs of bytes and the axes along which they repeat.
///
/// It is in the order of one side: that side's strides are not negative, and grow from the first axis to the
/// last, except that those of 0 come last. Each axis is longer than 1, and none could be merged with the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mapping {
    /// The addresses of the first run.
    pub starts: [usize; 2],
    pub run_bytes: usize,
    rank: usize,
    axes: [CopyAxis; MOST_AXES],
}

const NO_AXIS: CopyAxis = CopyAxis { length: 1, strides: [0; 2] };

impl Mapping {
    /// In the destination's order. The tensors are not empty, and differ in shape only by axes of length 1.
    #[inline]
    pub fn new(starts: [usize; 2], src: &Axes, dst: &Axes) -> Self {
        let axes = src.long_axes().rev().zip(dst.long_axes().rev());
        let axes = axes.map(|((length, from), (_, to))| CopyAxis { length, strides: [from, to] });
        Self::of_axes(starts, dst.element_bytes(), axes)
    }

    /// The boxes are not empty, and have one extent and one element size.
    #[inline]
    pub fn of_boxes(starts: [usize; 2], boxes: [&Pitched; 2]) -> Self {
        let axis = |length, step: fn(&Pitched) -> usize| CopyAxis {
            length,
            strides: boxes.map(|each| step(each).cast_signed()),
        };
        let Extent { height, depth, .. } = boxes[0].extent();
        let axes = [axis(height, Pitched::pitch_bytes), axis(depth, Pitched::slice_bytes)];
        Self::of_axes(starts, boxes[0].row_bytes(), axes.into_iter().filter(|axis| axis.length > 1))
    }

    /// In the destination's order. Each axis is longer than 1.
    #[inline]
    pub fn of_axes(starts: [usize; 2], run_bytes: usize, axes: impl Iterator<Item = CopyAxis>) -> Self {
        let mut mapping = Self { starts, run_bytes, rank: 0, axes: [NO_AXIS; MOST_AXES] };
        for axis in axes {
            (mapping.axes[mapping.rank], mapping.rank) = (axis, mapping.rank + 1);
        }
        mapping.sort(Side::Destination);
        mapping
    }

    /// The copy repeated along more axes, unless that makes too many. It is in the destination's order.
    pub fn repeated(&self, more: &[CopyAxis]) -> Option<Self> {
        let axes = self.axes().iter().chain(more).copied();
        (self.rank + more.len() <= MOST_AXES).then(|| Self::of_axes(self.starts, self.run_bytes, axes))
    }

    /// The part whose index is 0 along all axes but the `kept` ones.
    pub fn only(&self, kept: [Option<usize>; 2]) -> Self {
        Self::of_axes(self.starts, self.run_bytes, kept.into_iter().flatten().map(|axis| self.axes[axis]))
    }

    /// The axes, innermost first.
    #[inline]
    pub fn axes(&self) -> &[CopyAxis] {
        &self.axes[..self.rank]
    }

    /// The same copy in the order of `side`.
    pub fn in_order_of(mut self, side: Side) -> Self {
        self.sort(side);
        self
    }

    fn sort(&mut self, side: Side) {
        let side = side as usize;
        for axis in self.axes[..self.rank].iter_mut().filter(|axis| axis.strides[side] < 0) {
            self.starts = advanced(self.starts, axis, axis.length - 1);
            axis.strides = axis.strides.map(|stride| -stride);
        }
        self.axes[..self.rank]
            .sort_unstable_by_key(|axis| axis.strides[side].cast_unsigned().wrapping_sub(1));
        self.merge();
    }

    fn merge(&mut self) {
        let rank = merge(&mut self.run_bytes, &mut self.axes[..self.rank]);
        self.axes[rank..self.rank].fill(NO_AXIS);
        self.rank = rank;
    }

    fn merged(mut self) -> Self {
        self.merge();
        self
    }

    /// Whether they differ only in where they start.
    pub fn is_like(&self, other: &Self) -> bool {
        self.run_bytes == other.run_bytes && self.axes() == other.axes()
    }

    pub fn run_count(&self) -> usize {
        self.axes().iter().map(|axis| axis.length).product()
    }

    /// The bytes that are written, or those that are read if a broadcast axis counts once.
    #[inline]
    pub fn bytes(&self, side: Side) -> usize {
        let axes = self.axes().iter().filter(|axis| axis.strides[side as usize] != 0);
        axes.fold(self.run_bytes, |bytes, axis| bytes * axis.length)
    }

    /// The addresses from the lowest byte on one side to the highest.
    pub fn span(&self, side: Side) -> Range<usize> {
        let start = self.starts[side as usize];
        let mut span = start..start + self.run_bytes;
        for axis in self.axes() {
            let reach = axis.strides[side as usize] * (axis.length - 1).cast_signed();
            let end = if reach < 0 { &mut span.start } else { &mut span.end };
            *end = end.wrapping_add_signed(reach);
        }
        span
    }

    /// The lowest address on one side, and a box from there that holds all its bytes. Only the gaps of the
    /// widest stride are left out.
    pub fn cover(&self, side: Side) -> (usize, Pitched) {
        let span = self.span(side);
        let widest =
            self.axes().iter().map(|axis| (axis.strides[side as usize].unsigned_abs(), axis.length)).max();
        let (pitch, rows) = widest.unwrap_or((0, 1));
        let rows = Pitched::new(1, (span.len() - pitch * (rows - 1), rows), pitch, rows);
        (span.start, rows.unwrap_or(Pitched::of_bytes(span.len())))
    }

    /// The largest power of two, up to `most`, that divides the address of every run on one side.
    pub fn alignment(&self, side: Side, most: usize) -> usize {
        let strides = self.axes().iter().map(|axis| axis.strides[side as usize].cast_unsigned());
        1 << strides.fold(self.starts[side as usize] | most, |bits, more| bits | more).trailing_zeros()
    }

    /// The largest power of two, up to `most`, that divides the addresses and the size of every run.
    pub fn unit_bytes(&self, most: usize) -> usize {
        let bits =
            self.alignment(Side::Source, most) | self.alignment(Side::Destination, most) | self.run_bytes;
        1 << bits.trailing_zeros()
    }

    /// The box on each side that has the axes with these numbers as its rows and its slices, if a block can say that.
    #[inline]
    pub fn boxes(&self, along: [Option<usize>; 2]) -> Option<[Pitched; 2]> {
        let [rows, slices] = along.map(|axis| axis.map(|axis| &self.axes[axis]));
        let [height, depth] = [rows, slices].map(|axis| axis.map_or(1, |axis| axis.length));
        let layout = |side: usize| {
            let pitch = rows.or(slices).map_or(Some(self.run_bytes), |axis| as_pitch(axis.strides[side]))?;
            let slice_height = slices.map_or(Some(height), |axis| {
                let step = usize::try_from(axis.strides[side]).ok()?;
                step.is_multiple_of(pitch).then_some(step / pitch)
            })?;
            let is_countable = slice_height.saturating_mul(depth) <= MOST_PITCH;
            Pitched::new(1, (self.run_bytes, height, depth), pitch, slice_height)
                .ok()
                .filter(|_| is_countable)
        };
        Some([layout(0)?, layout(1)?])
    }

    /// The addresses of each run whose index is 0 along the axes that are `left_out`.
    pub fn starts_without<const N: usize>(
        &self,
        left_out: [Option<usize>; N],
    ) -> impl Iterator<Item = [usize; 2]> {
        let mut indices = [0; MOST_AXES];
        core::iter::successors(Some(self.starts), move |&last| {
            let mut next = last;
            for (number, (axis, index)) in self.axes().iter().zip(&mut indices).enumerate() {
                if *index + 1 < axis.length && !left_out.contains(&Some(number)) {
                    *index += 1;
                    return Some(advanced(next, axis, 1));
                }
                next = advanced(next, axis, core::mem::take(index).wrapping_neg());
            }
            None
        })
    }

    /// The addresses of the run with this number.
    pub fn starts_of(&self, mut run: usize) -> [usize; 2] {
        self.axes().iter().fold(self.starts, |starts, axis| {
            let index = run % axis.length;
            run /= axis.length;
            advanced(starts, axis, index)
        })
    }

    /// The copy in two steps, by way of packed bytes at `middle` that lie in the order of `side`. A source's
    /// broadcast axes take no room there. `self` is in that order, and the steps are in their destinations'.
    pub fn by_way_of(&self, side: Side, middle: usize) -> [Self; 2] {
        let mut steps = [*self; 2];
        let mut bytes = self.run_bytes;
        (steps[0].starts[1], steps[1].starts[0]) = (middle, middle);
        for (index, axis) in self.axes().iter().enumerate() {
            let is_stored = axis.strides[side as usize] != 0;
            let stride = if is_stored { bytes.cast_signed() } else { 0 };
            (steps[0].axes[index].strides[1], steps[1].axes[index].strides[0]) = (stride, stride);
            steps[0].axes[index].length = if is_stored { axis.length } else { 1 };
            bytes *= steps[0].axes[index].length;
        }
        steps.map(|step| step.in_order_of(Side::Destination))
    }

    /// The run, as an axis of bytes, and then the axes.
    pub fn levels(&self) -> impl Iterator<Item = CopyAxis> + Clone {
        [CopyAxis { length: self.run_bytes, strides: [1; 2] }].into_iter().chain(self.axes().iter().copied())
    }

    /// The [`levels`](Self::levels) that are longer than 1, with the run counted in units that divide it.
    pub fn in_units(&self, unit_bytes: usize) -> impl Iterator<Item = CopyAxis> {
        let run = CopyAxis { length: self.run_bytes / unit_bytes, strides: [unit_bytes.cast_signed(); 2] };
        [run].into_iter().chain(self.axes().iter().copied()).filter(|axis| axis.length > 1)
    }

    /// The part from `start` on of one of the [`levels`](Self::levels).
    fn narrowed(mut self, level: usize, start: usize, length: usize) -> Self {
        let axis = self.levels().nth(level).unwrap_or(NO_AXIS);
        self.starts = advanced(self.starts, &axis, start);
        *level.checked_sub(1).map_or(&mut self.run_bytes, |axis| &mut self.axes[axis].length) = length;
        self
    }

    /// The parts before and from `index` on one of the [`levels`](Self::levels). Neither is empty.
    pub fn split_at(&self, level: usize, index: usize) -> [Self; 2] {
        let length = self.levels().nth(level).map_or(0, |axis| axis.length);
        [(0, index), (index, length - index)]
            .map(|(start, length)| self.narrowed(level, start, length).merged())
    }

    /// The copy in pieces that follow each other on `side`, in whose order it is. `most_bytes` gives the bound
    /// on the next piece's [`bytes`](Self::bytes), from the bytes before it.
    pub fn chunks<F: Fn(usize) -> usize>(self, side: Side, most_bytes: F) -> impl Iterator<Item = Self> {
        let total = self.bytes(side);
        let mut done = 0;
        core::iter::from_fn(move || {
            if done == total {
                return None;
            }
            let most = most_bytes(done);
            let mut chunk = self;
            let mut each = 1;
            let mut is_cut = false;
            let stored = self.levels().enumerate().take_while(|(_, axis)| axis.strides[side as usize] != 0);
            for (level, CopyAxis { length, .. }) in stored {
                let index = done / each % length;
                let count = if is_cut { 1 } else { fitting(most / each, length - index) };
                chunk = chunk.narrowed(level, index, count);
                (each, is_cut) = (each * length, is_cut || count < length);
            }
            done += chunk.bytes(side);
            Some(chunk.merged())
        })
    }
}

fn as_pitch(stride: isize) -> Option<usize> {
    usize::try_from(stride).ok().filter(|pitch| (1..=MOST_PITCH).contains(pitch))
}

/// The addresses `steps` further along `axis`. A count that has wrapped round goes back.
fn advanced(starts: [usize; 2], axis: &CopyAxis, steps: usize) -> [usize; 2] {
    [0, 1].map(|side| starts[side].wrapping_add(axis.strides[side].cast_unsigned().wrapping_mul(steps)))
}

#[cfg(test)]
pub(crate) mod tests;
