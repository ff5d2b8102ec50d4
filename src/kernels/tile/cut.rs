//! How much of each axis a tile takes, and how it lies in shared memory.

use super::super::{THREADS, WORD_BYTES};
use crate::geometry::{CopyAxis, MOST_AXES, Mapping};

/// The bytes of a run, and the axes.
const MOST_LEVELS: usize = MOST_AXES + 1;
/// The device reads and writes memory in sectors of this size.
const SECTOR_BYTES: usize = 32;
/// A write to part of a sector makes the device read the rest. So such rows are made so many times as long as the source's, up to
/// this size, once those have two sectors.
const RAGGED_WEIGHT: usize = 4;
const RAGGED_ROW_BYTES: usize = 512;
/// Shared memory has 32 banks of 4 B.
pub(super) const BANKS_BYTES: usize = 128;
/// With the tables, which take at most 9 KiB, this is within what any device gives a block.
const SHARED_BYTES: usize = 36 << 10;

/// A copy's axes in the destination's order, and how much of each a tile takes.
pub(super) struct Cut {
    dst: usize,
    pub element_bytes: usize,
    pub rank: usize,
    pub axes: [CopyAxis; MOST_LEVELS],
    pub extents: [usize; MOST_LEVELS],
    /// The axes by their stride in the source. Only the first `stored_rank` have one.
    src_order: [u8; MOST_LEVELS],
    stored_rank: usize,
}

/// How a tile lies in shared memory.
pub(super) struct Stored {
    pub row_bytes: usize,
    pub row_words: usize,
    /// How many axes, in the source's order, lie within a row.
    pub row_rank: usize,
    pub strides: [u32; MOST_LEVELS],
    pub bytes: usize,
}

impl Cut {
    /// A tile that is long in both orders, of at most `most_bytes` that are read as at most `most_words`.
    pub fn new(mapping: &Mapping, most_bytes: usize, most_words: usize) -> Self {
        let mut cut = Self {
            element_bytes: mapping.unit_bytes(WORD_BYTES),
            dst: mapping.starts[1],
            rank: 0,
            axes: [CopyAxis { length: 1, strides: [0; 2] }; MOST_LEVELS],
            extents: [1; MOST_LEVELS],
            src_order: std::array::from_fn(|axis| axis as u8),
            stored_rank: 0,
        };
        for axis in mapping.in_units(cut.element_bytes) {
            (cut.axes[cut.rank], cut.rank) = (axis, cut.rank + 1);
            cut.stored_rank += usize::from(axis.strides[0] != 0);
        }
        cut.src_order[..cut.rank].sort_unstable_by_key(|&axis| {
            cut.axes[usize::from(axis)].strides[0].unsigned_abs().wrapping_sub(1)
        });
        cut.grow(|cut| cut.bytes() <= most_bytes && cut.fits(most_words));
        cut.trim();
        cut
    }

    pub fn bytes(&self) -> usize {
        self.extents[..self.rank].iter().product::<usize>() * self.element_bytes
    }

    /// The axes that the source has, in its order.
    pub fn stored_axes(&self) -> impl Iterator<Item = usize> {
        self.src_order[..self.stored_rank].iter().map(|&axis| axis.into())
    }

    /// In the destination's order and in the source's: the first axis that the tile does not span, and the elements
    /// that it has up to there.
    pub fn frontiers(&self) -> [Option<(usize, usize)>; 2] {
        [self.frontier(0..self.rank), self.frontier(self.stored_axes())]
    }

    fn frontier(&self, order: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
        let mut elements = 1;
        order
            .inspect(|&axis| elements *= self.extents[axis])
            .find(|&axis| self.extents[axis] < self.axes[axis].length)
            .map(|axis| (axis, elements))
    }

    /// Whether the destination's rows start within sectors. Axes with short strides count as part of a row.
    fn is_ragged(&self) -> bool {
        let far = self.axes[..self.rank]
            .iter()
            .map(|axis| axis.strides[1] as usize)
            .filter(|&stride| stride > 2 * BANKS_BYTES);
        !far.fold(self.dst, |bits, stride| bits | stride).is_multiple_of(SECTOR_BYTES)
    }

    /// Lengthens the side that is shorter: to twice its size while that `fits`, and then by less and less.
    fn grow(&mut self, fits: impl Fn(&Self) -> bool) {
        const FINEST: u32 = 3;
        let mut fineness = [0; 2];
        let is_ragged = self.is_ragged();
        loop {
            let frontiers = self.frontiers();
            let [dst_bytes, src_bytes] =
                frontiers.map(|side| side.map_or(0, |(_, elements)| elements * self.element_bytes));
            let favours_dst = is_ragged && dst_bytes < RAGGED_ROW_BYTES && src_bytes >= 2 * SECTOR_BYTES;
            let weights = [1, if favours_dst { RAGGED_WEIGHT } else { 1 }];
            let open = (0..2).filter(|&side| fineness[side] <= FINEST);
            let open = open.filter_map(|side| Some((side, frontiers[side]?)));
            let Some((side, (axis, _))) =
                open.min_by_key(|&(side, (_, elements))| (fineness[side], elements * weights[side]))
            else {
                return;
            };
            let extent = self.extents[axis];
            self.extents[axis] = self.axes[axis].length.min(extent + extent.div_ceil(1 << fineness[side]));
            if !fits(self) {
                (self.extents[axis], fineness[side]) = (extent, fineness[side] + 1);
            }
        }
    }

    /// Makes the tiles overlap less. They stay whole sectors where that wastes little.
    fn trim(&mut self) {
        let sector = (SECTOR_BYTES / self.element_bytes).max(1);
        for (extent, axis) in self.extents.iter_mut().zip(&self.axes[..self.rank]) {
            let keeps_sectors = axis.length.is_multiple_of(sector) || axis.length / 16 >= *extent;
            let multiple = if keeps_sectors && *extent >= sector { sector } else { 1 };
            let most = *extent - *extent % multiple;
            *extent = axis.length.div_ceil(axis.length.div_ceil(most)).next_multiple_of(multiple);
        }
    }

    /// Whether shared memory and the tables have room, and offsets within a tile fit in 32 bits.
    fn fits(&self, most_words: usize) -> bool {
        let reach = |(axis, extent): (&CopyAxis, &usize)| {
            axis.strides[0].unsigned_abs().max(axis.strides[1].unsigned_abs()).saturating_mul(extent - 1)
        };
        self.axes[..self.rank].iter().zip(&self.extents).map(reach).fold(0, usize::saturating_add) < 1 << 30
            && self.stored(WORD_BYTES - 1, most_words).is_some()
    }

    /// A row that is not aligned needs `padding`, so that no word holds parts of two.
    pub fn stored(&self, padding: usize, most_words: usize) -> Option<Stored> {
        let mut row_bytes = self.element_bytes;
        let mut row_rank = 0;
        let mut strides = [0; MOST_LEVELS];
        let stride_of = |axis: usize| self.axes[axis].strides[0].unsigned_abs();
        for axis in self.stored_axes() {
            if stride_of(axis) >= row_bytes + WORD_BYTES {
                break;
            }
            strides[axis] = stride_of(axis) as u32;
            (row_bytes, row_rank) = (row_bytes + stride_of(axis) * (self.extents[axis] - 1), row_rank + 1);
        }
        let mut span = row_bytes + padding;
        let mut rows = 1;
        for axis in self.stored_axes().skip(row_rank) {
            let stride = span + stride_of(axis).wrapping_sub(span) % WORD_BYTES;
            strides[axis] = stride as u32;
            (span, rows) = (span + stride * (self.extents[axis] - 1), rows * self.extents[axis]);
        }
        let row_words = (row_bytes + padding).div_ceil(WORD_BYTES);
        let bytes = (span + padding).next_multiple_of(BANKS_BYTES);
        let stored = Stored { row_bytes, row_words, row_rank, strides, bytes };
        (rows <= THREADS && rows * row_words <= most_words && bytes <= SHARED_BYTES).then_some(stored)
    }

    pub const fn is_reversed(&self, axis: usize) -> bool {
        self.axes[axis].strides[0] < 0
    }

    /// How far the tile reaches back from its first element, where the axes have these strides.
    pub fn behind(&self, stride: impl Fn(usize) -> usize) -> usize {
        let reversed = (0..self.rank).filter(|&axis| self.is_reversed(axis));
        reversed.map(|axis| stride(axis) * (self.extents[axis] - 1)).sum()
    }
}
