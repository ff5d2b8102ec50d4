//! The tile that one block of `copy_tiles` moves through shared memory.
//!
//! A tile spans some of each axis, chosen so that it is long in the source's order and in the destination's.
//! The block reads it as whole aligned words, and keeps it in shared memory much as it lies in the source, each
//! byte at the same place in its word. It then gathers the elements of each wide store from there. So one
//! kernel serves transposes, short axes, reversals, steps and broadcasts, whatever the source's alignment.

use bytemuck::{Pod, Zeroable};

use super::walk::{Divisor, MOST_DIGITS, Walk};
use super::{THREADS, WORD_BYTES};
use crate::geometry::{CopyAxis, Mapping};
use crate::violation::Side;

/// Larger tiles leave too few blocks on a multiprocessor to hide each other's barriers.
const TILE_BYTES: usize = 16 << 10;
const SHARED_BYTES: usize = 32 << 10;
/// A tile with fewer bytes does not repay its tables.
const USEFUL_BYTES: usize = 2 << 10;
/// The device reads and writes memory in sectors of this size.
const SECTOR_BYTES: usize = 32;
/// Shared memory has 32 banks of 4 B.
const BANK_BYTES: usize = 4;
const BANKS_BYTES: usize = 32 * BANK_BYTES;
/// The sizes of element and store that the kernel has, widest store first. Any element is a store too.
const WIDE_STORES: [(usize, usize); 6] = [(1, 8), (1, 4), (2, 16), (2, 4), (4, 16), (8, 16)];

/// The argument of `copy_tiles`. It has a twin in strided.cu.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tile {
    /// The lowest address that the first tile reads, and the first that it writes.
    src: u64,
    dst: u64,
    /// No byte outside these is read.
    src_start: u64,
    src_end: u64,
    element_bytes: u32,
    store_bytes: u32,
    /// The span of one of the source's rows, with its small gaps.
    row_bytes: u32,
    /// Where in shared memory the tile's first element lies, which is not 0 if an axis is reversed.
    origin: u32,
    /// An offset in shared memory is XORed with its own higher bits, so shifted and masked.
    swizzle_shift: u32,
    swizzle_mask: u32,
    row_words: Divisor,
    stores_per_row: Divisor,
    /// From a block's number to its tile's offsets in the source and the destination.
    tiles: Walk,
    /// From a row of the source to its offsets in shared memory and the source.
    src_rows: Walk,
    /// From an element of the destination's row to its offsets in shared memory and the destination.
    columns: Walk,
    /// Likewise, from a row of the destination.
    dst_rows: Walk,
}

/// A copy's axes in the destination's order, and how much of each a tile takes.
#[derive(Clone, Copy)]
struct Cut {
    element_bytes: usize,
    rank: usize,
    axes: [CopyAxis; MOST_DIGITS],
    extents: [usize; MOST_DIGITS],
    /// The axes by their stride in the source, with those of 0 last.
    src_order: [usize; MOST_DIGITS],
}

/// How a tile lies in shared memory.
struct Stored {
    row_bytes: usize,
    /// How many axes, in the source's order, lie within a row.
    row_rank: usize,
    strides: [usize; MOST_DIGITS],
    bytes: usize,
}

impl Cut {
    fn new(mapping: &Mapping) -> Self {
        let element_bytes = mapping.unit_bytes(WORD_BYTES);
        let (mut axes, mut rank) = ([CopyAxis { length: 1, strides: [0; 2] }; MOST_DIGITS], 0);
        for axis in mapping.in_units(element_bytes) {
            (axes[rank], rank) = (axis, rank + 1);
        }
        let mut src_order = std::array::from_fn(|axis| axis);
        src_order[..rank].sort_unstable_by_key(|&axis| axes[axis].strides[0].unsigned_abs().wrapping_sub(1));
        Self { element_bytes, rank, axes, extents: [1; MOST_DIGITS], src_order }
    }

    fn bytes(&self) -> usize {
        self.extents.iter().product::<usize>() * self.element_bytes
    }

    /// The axes that the source has, in its order.
    fn stored_axes(&self) -> impl Iterator<Item = usize> {
        self.src_order[..self.rank].iter().copied().filter(|&axis| self.axes[axis].strides[0] != 0)
    }

    /// The first axis in `order` that the tile does not span, and the elements that it has up to there.
    fn frontier(&self, order: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
        let mut elements = 1;
        order
            .inspect(|&axis| elements *= self.extents[axis])
            .find(|&axis| self.extents[axis] < self.axes[axis].length)
            .map(|axis| (elements, axis))
    }

    /// Doubles the side that is shorter, for as long as the tile fits.
    fn grow(&mut self) {
        let mut is_open = [true; 2];
        loop {
            let frontiers = [self.frontier(0..self.rank), self.frontier(self.stored_axes())];
            let open = (0..2).filter(|&side| is_open[side]).filter_map(|side| Some((frontiers[side]?, side)));
            let Some(((_, axis), side)) = open.min_by_key(|&((elements, _), _)| elements) else { return };
            let extent = self.extents[axis];
            self.extents[axis] = self.axes[axis].length.min(2 * extent);
            if !self.fits() {
                (self.extents[axis], is_open[side]) = (extent, false);
            }
        }
    }

    /// Makes as many tiles overlap less, in whole sectors.
    fn trim(&mut self) {
        let sector = (SECTOR_BYTES / self.element_bytes).max(1);
        for (extent, axis) in self.extents.iter_mut().zip(self.axes) {
            let even = axis.length.div_ceil(axis.length.div_ceil(*extent));
            *extent = even.next_multiple_of(sector).min(*extent);
        }
    }

    /// Whether shared memory and the tables have room, and offsets within a tile fit in 32 bits.
    fn fits(&self) -> bool {
        let reach = |(axis, extent): (&CopyAxis, usize)| {
            axis.strides[0].unsigned_abs().max(axis.strides[1].unsigned_abs()).saturating_mul(extent - 1)
        };
        self.bytes() <= TILE_BYTES
            && self.axes.iter().zip(self.extents).map(reach).fold(0, usize::saturating_add) < 1 << 30
            && self.stored(WORD_BYTES - 1).is_some()
    }

    /// A row that is not aligned needs `padding`, so that no word holds parts of two.
    fn stored(&self, padding: usize) -> Option<Stored> {
        let (mut row_bytes, mut row_rank, mut strides) = (self.element_bytes, 0, [0; MOST_DIGITS]);
        let stride_of = |axis: usize| self.axes[axis].strides[0].unsigned_abs();
        for axis in self.stored_axes() {
            if stride_of(axis) >= row_bytes + WORD_BYTES {
                break;
            }
            strides[axis] = stride_of(axis);
            (row_bytes, row_rank) = (row_bytes + strides[axis] * (self.extents[axis] - 1), row_rank + 1);
        }
        let (mut span, mut rows) = (row_bytes + padding, 1);
        for axis in self.stored_axes().skip(row_rank) {
            strides[axis] = span + stride_of(axis).wrapping_sub(span) % WORD_BYTES;
            (span, rows) = (span + strides[axis] * (self.extents[axis] - 1), rows * self.extents[axis]);
        }
        let bytes = (span + padding).next_multiple_of(BANKS_BYTES);
        (rows <= THREADS && bytes <= SHARED_BYTES).then_some(Stored { row_bytes, row_rank, strides, bytes })
    }

    fn is_reversed(&self, axis: usize) -> bool {
        self.axes[axis].strides[0] < 0
    }

    /// How far the tile reaches back from its first element, where the axes have these strides.
    fn behind(&self, stride: impl Fn(usize) -> usize) -> usize {
        let reversed = (0..self.rank).filter(|&axis| self.is_reversed(axis));
        reversed.map(|axis| stride(axis) * (self.extents[axis] - 1)).sum()
    }
}

impl Tile {
    /// The tile and the shared memory that it needs, unless the source is too sparse to gain by one. The copy
    /// is in the destination's order, and writes less than 2 GiB.
    pub fn new(mapping: &Mapping) -> Option<(Self, usize)> {
        let mut cut = Cut::new(mapping);
        cut.grow();
        if cut.bytes() < USEFUL_BYTES.min(mapping.bytes(Side::Destination)) {
            return None;
        }
        cut.trim();
        let (src_start, cover) = mapping.cover(Side::Source);
        let src = mapping.starts[0] - cut.behind(|axis| cut.axes[axis].strides[0].unsigned_abs());
        let mut tile = Self {
            src: src as u64,
            dst: mapping.starts[1] as u64,
            src_start: src_start as u64,
            src_end: (src_start + cover.span_bytes()) as u64,
            element_bytes: cut.element_bytes as u32,
            tiles: Walk::new(),
            ..Self::zeroed()
        };
        for (axis, extent) in cut.axes.iter().zip(cut.extents) {
            tile.tiles.push(axis.length, extent, axis.strides);
        }
        let stored = tile.plan_loads(&cut)?;
        tile.plan_stores(&cut, &stored)?;
        Some((tile, stored.bytes))
    }

    pub const fn blocks(&self) -> usize {
        self.tiles.total as usize
    }

    fn plan_loads(&mut self, cut: &Cut) -> Option<Stored> {
        let with_padding = |padding| {
            let (stored, mut rows) = (cut.stored(padding)?, Walk::new());
            for axis in cut.stored_axes().skip(stored.row_rank) {
                rows.push(
                    cut.extents[axis],
                    1,
                    [stored.strides[axis].cast_signed(), cut.axes[axis].strides[0].abs()],
                );
            }
            Some((stored, rows, padding))
        };
        let is_aligned = |rows: &Walk| {
            (self.src as usize | self.tiles.low_bits(0) | rows.low_bits(1)).is_multiple_of(WORD_BYTES)
        };
        let (stored, rows, padding) = with_padding(0)
            .filter(|(_, rows, _)| is_aligned(rows))
            .or_else(|| with_padding(WORD_BYTES - 1))?;
        (self.src_rows, self.row_bytes) = (rows, stored.row_bytes as u32);
        self.row_words = Divisor::new((stored.row_bytes + padding).div_ceil(WORD_BYTES));
        self.origin = cut.behind(|axis| stored.strides[axis]) as u32;
        Some(stored)
    }

    fn plan_stores(&mut self, cut: &Cut, stored: &Stored) -> Option<()> {
        (self.columns, self.dst_rows) = (Walk::new(), Walk::new());
        // A store lies within the `contiguous` bytes at the start of a row, or in a repeat of them.
        let (mut contiguous, mut low_bits, mut room) = (cut.element_bytes, self.dst as usize, THREADS);
        for (index, (axis, extent)) in
            cut.axes.iter().zip(cut.extents).enumerate().filter(|axis| axis.1.1 > 1)
        {
            let shared = stored.strides[index].cast_signed() * if cut.is_reversed(index) { -1 } else { 1 };
            let (strides, stride) = ([shared, axis.strides[1]], axis.strides[1].cast_unsigned());
            let across = if extent <= room { extent } else { 1 << room.ilog2() };
            self.columns.push(across, 1, strides);
            self.dst_rows.push(extent, across, strides);
            room = if across < extent { 1 } else { room / across };
            if stride == contiguous && contiguous == cut.element_bytes * self.columns.total as usize / across
            {
                contiguous *= across;
            } else if across > 1 {
                low_bits |= stride;
            }
        }
        low_bits |= contiguous | self.tiles.low_bits(1) | self.dst_rows.low_bits(1);
        let suits = |&(element, store): &(usize, usize)| {
            element == cut.element_bytes && low_bits.is_multiple_of(store)
        };
        let store_bytes = WIDE_STORES.into_iter().find(suits).map_or(cut.element_bytes, |sizes| sizes.1);
        let each = store_bytes / cut.element_bytes;
        (self.store_bytes, self.stores_per_row) =
            (store_bytes as u32, Divisor::new(self.columns.total as usize / each));

        // Neighbouring lanes read `each` elements apart, along the first axis that is long enough. The bits that
        // then tell lanes apart go to those that pick a bank, if they lie above them.
        let along = (0..cut.rank).find(|&axis| cut.extents[axis] > each).unwrap_or(0);
        let lane_step = (stored.strides.get(along)? * each).max(1);
        let granule = cut.element_bytes.max(BANK_BYTES);
        self.swizzle_shift = lane_step.trailing_zeros().max(BANKS_BYTES.ilog2()) - granule.ilog2();
        self.swizzle_mask = (BANKS_BYTES - granule) as u32;
        (self.dst_rows.total as usize <= THREADS).then_some(())
    }
}

#[cfg(test)]
mod tests;
