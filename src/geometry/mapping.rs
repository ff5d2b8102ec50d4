//! Which byte of one tensor goes to which byte of another, as plain numbers.
//!
//! The numbers describe memory that exists, so none of the sums here can overflow.
#![expect(clippy::arithmetic_side_effects, reason = "`Axes` has checked each span and size")]

use super::MOST_PITCH;
use super::axes::{Axes, MOST_AXES};
use super::fitting;
use super::merge::{SharedAxis, merge};
use super::pitched::Pitched;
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
    pub fn new(starts: [usize; 2], src: &Axes, dst: &Axes) -> Self {
        let mut mapping =
            Self { starts, run_bytes: dst.element_bytes(), rank: 0, axes: [NO_AXIS; MOST_AXES] };
        for ((length, from), (_, to)) in src.long_axes().rev().zip(dst.long_axes().rev()) {
            mapping.axes[mapping.rank] = CopyAxis { length, strides: [from, to] };
            mapping.rank += 1;
        }
        mapping.in_order_of(Side::Destination)
    }

    /// The axes, innermost first.
    pub fn axes(&self) -> &[CopyAxis] {
        &self.axes[..self.rank]
    }

    /// The same copy in the order of `side`.
    pub fn in_order_of(mut self, side: Side) -> Self {
        let side = side as usize;
        for index in 0..self.rank {
            let axis = self.axes[index];
            if axis.strides[side] < 0 {
                self.starts = advanced(self.starts, &axis, axis.length - 1);
                self.axes[index].strides = axis.strides.map(|stride| -stride);
            }
        }
        self.axes[..self.rank]
            .sort_unstable_by_key(|axis| axis.strides[side].cast_unsigned().wrapping_sub(1));
        self.merged()
    }

    fn merged(mut self) -> Self {
        self.rank = merge(&mut self.run_bytes, &mut self.axes[..self.rank]);
        self.axes[self.rank..].fill(NO_AXIS);
        self
    }

    /// The bytes that are written, or those that are read if a broadcast axis counts once.
    pub fn bytes(&self, side: Side) -> usize {
        let axes = self.axes().iter().filter(|axis| axis.strides[side as usize] != 0);
        axes.fold(self.run_bytes, |bytes, axis| bytes * axis.length)
    }

    /// The lowest address on one side, and a box from there that holds all its bytes. Only the gaps of the
    /// widest stride are left out.
    pub fn cover(&self, side: Side) -> (usize, Pitched) {
        let (side, mut span) = (side as usize, self.run_bytes);
        let (mut lowest, mut pitch, mut rows) = (self.starts[side], 0, 1);
        for axis in self.axes() {
            let stride = axis.strides[side].unsigned_abs();
            span += stride * (axis.length - 1);
            lowest -= if axis.strides[side] < 0 { stride * (axis.length - 1) } else { 0 };
            (pitch, rows) = (pitch, rows).max((stride, axis.length));
        }
        let rows = Pitched::new(1, (span - pitch * (rows - 1), rows), pitch, rows);
        (lowest, rows.unwrap_or(Pitched::of_bytes(span)))
    }

    /// The largest power of two, up to `most`, that divides the address and the size of every run.
    pub fn unit_bytes(&self, most: usize) -> usize {
        let strides = self.axes().iter().flat_map(|axis| axis.strides.map(isize::cast_unsigned));
        1 << strides.chain(self.starts).fold(self.run_bytes | most, |bits, more| bits | more).trailing_zeros()
    }

    /// The same copy as two boxes at the `starts`, if one block can say it.
    pub fn as_boxes(&self) -> Option<[Pitched; 2]> {
        let [rows, slices] = [self.axes[0], self.axes[1]];
        let layout = |side: usize| {
            let pitch = if self.rank == 0 { self.run_bytes } else { as_pitch(rows.strides[side])? };
            let slice_height = if self.rank < 2 {
                rows.length
            } else {
                let step = usize::try_from(slices.strides[side]).ok()?;
                step.is_multiple_of(pitch).then_some(step / pitch)?
            };
            Pitched::new(1, (self.run_bytes, rows.length, slices.length), pitch, slice_height).ok()
        };
        if self.rank > 2 || rows.length > MOST_PITCH { None } else { Some([layout(0)?, layout(1)?]) }
    }

    /// Any copy as 2D boxes: their layout on each side, and the addresses of each. The longest axis that a block
    /// can step along makes the rows.
    pub fn boxes(&self) -> ([Pitched; 2], impl Iterator<Item = [usize; 2]> + use<>) {
        let as_rows = |(index, axis): (usize, &CopyAxis)| {
            let mut only = Self { rank: 1, ..*self };
            (only.axes[0], only.axes[1]) = (*axis, NO_AXIS);
            Some((axis.length, index, only.as_boxes()?))
        };
        let rows = self.axes().iter().enumerate().filter_map(as_rows).max_by_key(|rows| rows.0);
        let layouts = rows.map_or([Pitched::of_bytes(self.run_bytes); 2], |rows| rows.2);
        (layouts, self.starts_without(rows.map(|rows| rows.1)))
    }

    /// The addresses of each run, or of each whose index along `axis` is 0.
    pub fn starts_without(&self, axis: Option<usize>) -> impl Iterator<Item = [usize; 2]> + use<> {
        let (mut mapping, mut indices) = (*self, [0; MOST_AXES]);
        axis.into_iter().for_each(|axis| mapping.axes[axis].length = 1);
        core::iter::successors(Some(self.starts), move |&last| {
            let mut next = last;
            for (axis, index) in mapping.axes().iter().zip(&mut indices) {
                if *index + 1 < axis.length {
                    *index += 1;
                    return Some(advanced(next, axis, 1));
                }
                next = advanced(next, axis, core::mem::take(index).wrapping_neg());
            }
            None
        })
    }

    /// The copy in two steps, by way of packed bytes at `middle` that lie in the order of `side`. A source's
    /// broadcast axes take no room there. `self` is in that order, and the steps are in their destinations'.
    pub fn by_way_of(&self, side: Side, middle: usize) -> [Self; 2] {
        let (mut steps, mut bytes) = ([*self; 2], self.run_bytes);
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
        let (total, mut done) = (self.bytes(side), 0);
        core::iter::from_fn(move || {
            if done == total {
                return None;
            }
            let (most, mut chunk, mut each, mut is_cut) = (most_bytes(done), self, 1, false);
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
