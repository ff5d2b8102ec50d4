//! The tiles that `copy_tiles` moves through shared memory. The constants and the structs have twins in tiles.cuh.
//!
//! A tile spans some of each axis, chosen so that it is long in the source's order and in the destination's.
//! A block reads it as whole aligned words, and keeps it in shared memory much as it lies in the source, each
//! byte at the same place in its word. It then gathers the elements of each aligned store from there. So one
//! kernel serves transposes, short axes, reversals, steps and broadcasts, whatever the alignment of either end.

mod cut;

use bytemuck::{Pod, Zeroable};

use cut::{BANKS_BYTES, Cut, Stored};

use super::digits::{self, Digit, Divisor};
use super::{THREADS, WORD_BYTES};
use crate::geometry::Mapping;
use crate::violation::Side;

const TILE_DIGITS: usize = 30;
const LOADS_PER_THREAD: usize = 4;
/// A block has all of a tile in flight at once.
const MOST_WORDS: usize = LOADS_PER_THREAD * THREADS;
/// The most elements in one store.
const MOST_JOINED: usize = 8;

/// A tile with fewer bytes does not repay its tables.
const USEFUL_BYTES: usize = 2 << 10;
const WARP: usize = 32;

/// Some of a tile's digits, which take the indices below `total`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Walk {
    first: u32,
    rank: u32,
    total: u32,
}

/// The argument of `copy_tiles`.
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
    /// The span of one of the source's rows, with its small gaps.
    row_bytes: u32,
    /// Where in shared memory the tile's first element lies, which is not 0 if an axis is reversed.
    origin: u32,
    /// An offset in shared memory is XORed with its own higher bits, so shifted and masked.
    swizzle_shift: u32,
    swizzle_mask: u32,
    /// The elements in an aligned store, or 0 if each is written singly.
    joined: u32,
    has_singles: u32,
    /// Where in shared memory the tables lie: those of the rows, and for each column its offset and its place.
    src_table: u32,
    dst_table: u32,
    offsets: u32,
    places: u32,
    /// List `n` of the places starts at column `n`, so that those of any store are one aligned load.
    place_lists: u32,
    place_list_bytes: u32,
    row_words: Divisor,
    stores_per_row: Divisor,
    singles_per_row: Divisor,
    /// From a tile's number to its offsets in the source and the destination.
    tiles: Walk,
    /// From a row of the source to its offsets in shared memory and the source.
    src_rows: Walk,
    /// From an element of the destination's row to its offsets in shared memory and the destination.
    columns: Walk,
    /// Likewise, from a row of the destination.
    dst_rows: Walk,
    digits: [Digit; TILE_DIGITS],
}

/// An axis of a walk: its length, how many positions one step takes, and its strides.
type Steps = (usize, usize, [isize; 2]);

impl Tile {
    /// The tile and the shared memory that it needs, unless the source is too sparse to gain by one. The copy is of at
    /// most `LAUNCH_BYTES`.
    pub fn new(mapping: &Mapping, multiprocessors: usize) -> Option<(Self, usize)> {
        let bytes = mapping.bytes(Side::Destination);
        let cut = Cut::new(
            mapping,
            (bytes / (2 * multiprocessors)).clamp(2 * USEFUL_BYTES, MOST_WORDS * WORD_BYTES),
            MOST_WORDS,
        );
        if cut.bytes() < USEFUL_BYTES.min(bytes) {
            return None;
        }
        let src = mapping.span(Side::Source);
        let mut tile = Self {
            src: (mapping.starts[0] - cut.behind(|axis| cut.axes[axis].strides[0].unsigned_abs())) as u64,
            dst: mapping.starts[1] as u64,
            src_start: src.start as u64,
            src_end: src.end as u64,
            element_bytes: cut.element_bytes as u32,
            ..Self::zeroed()
        };
        // In the destination's order, so that tiles which write parts of one sector run close together.
        let axes = cut.axes[..cut.rank]
            .iter()
            .zip(cut.extents)
            .map(|(axis, extent)| (axis.length, extent, axis.strides));
        tile.tiles = tile.walk_after(Walk::zeroed(), axes)?;
        let stored = tile.plan_loads(&cut)?;
        tile.plan_stores(&cut, &stored)?;
        tile.plan_swizzle(&cut, &stored);
        let shared_bytes = tile.plan_tables(stored.bytes);
        Some((tile, shared_bytes))
    }

    /// Puts the tables behind a tile of `bytes`, and gives their end. What shared memory they leave, the device uses to
    /// keep more loads in flight.
    fn plan_tables(&mut self, mut bytes: usize) -> usize {
        self.place_lists = if self.has_singles == 1 { self.joined.max(1) } else { 1 };
        self.place_list_bytes = (2 * self.columns.total).next_multiple_of(WORD_BYTES as u32);
        for (table, table_bytes) in [
            (&mut self.places, self.place_lists * self.place_list_bytes),
            (&mut self.src_table, 8 * self.src_rows.total),
            (&mut self.dst_table, 8 * self.dst_rows.total),
            (&mut self.offsets, 4 * self.columns.total),
        ] {
            (*table, bytes) = (bytes as u32, bytes + table_bytes as usize);
        }
        bytes
    }

    pub const fn count(&self) -> usize {
        self.tiles.total as usize
    }

    fn digits(&self, walk: Walk) -> &[Digit] {
        &self.digits[walk.first as usize..][..walk.rank as usize]
    }

    /// A walk over `axes`, whose digits follow those of `previous`.
    fn walk_after(&mut self, previous: Walk, axes: impl Iterator<Item = Steps>) -> Option<Walk> {
        let mut walk = Walk { first: previous.first + previous.rank, rank: 0, total: 1 };
        for (length, step, strides) in axes.filter(|&(length, step, _)| length > step) {
            let digit = Digit::new(length, step, strides);
            *self.digits.get_mut((walk.first + walk.rank) as usize)? = digit;
            (walk.rank, walk.total) = (walk.rank + 1, walk.total * digit.divisor.count);
        }
        Some(walk)
    }

    fn plan_loads(&mut self, cut: &Cut) -> Option<Stored> {
        for padding in [0, WORD_BYTES - 1] {
            let stored = cut.stored(padding, MOST_WORDS)?;
            let rows = cut.stored_axes().skip(stored.row_rank).map(|axis| {
                (cut.extents[axis], 1, [stored.strides[axis] as isize, cut.axes[axis].strides[0].abs()])
            });
            self.src_rows = self.walk_after(self.tiles, rows)?;
            let low_bits = digits::low_bits(self.digits(self.tiles), 0)
                | digits::low_bits(self.digits(self.src_rows), 1);
            if padding > 0 || (self.src as usize | low_bits).is_multiple_of(WORD_BYTES) {
                (self.row_bytes, self.row_words) = (stored.row_bytes as u32, Divisor::new(stored.row_words));
                self.origin = cut.behind(|axis| stored.strides[axis] as usize) as u32;
                return Some(stored);
            }
        }
        None
    }

    /// A row of the destination has no gaps if that leaves few enough rows, and then its stores find their own
    /// alignment. Otherwise stores are joined only if they are all aligned.
    fn plan_stores(&mut self, cut: &Cut, stored: &Stored) -> Option<()> {
        let joined = (WORD_BYTES / cut.element_bytes).min(MOST_JOINED);
        let contiguous =
            (self.plan_rows(cut, stored, joined, false).filter(|&columns| columns >= 4 * joined))
                .or_else(|| self.plan_rows(cut, stored, joined, true))?;
        let columns = self.columns.total as usize;
        let mut low_bits = self.dst as usize | (contiguous * cut.element_bytes);
        low_bits |=
            digits::low_bits(self.digits(self.tiles), 1) | digits::low_bits(self.digits(self.dst_rows), 1);
        let mut span = 1;
        for digit in self.digits(self.columns) {
            low_bits |= if span >= contiguous { digits::low_bits(&[*digit], 1) } else { 0 };
            span *= digit.divisor.count as usize;
        }
        let (joined, singles) = if joined > 1 && low_bits.is_multiple_of(joined * cut.element_bytes) {
            (joined, 0)
        } else if contiguous == columns && columns >= 2 * joined && cut.element_bytes <= 2 {
            (joined, joined + columns % joined)
        } else {
            (0, columns)
        };
        (self.joined, self.has_singles) = (joined as u32, (singles > 0).into());
        self.stores_per_row = Divisor::new(columns / joined.max(1));
        self.singles_per_row = Divisor::new(singles.max(1));
        Some(())
    }

    /// Deals the tile's axes to columns and rows, and says how many columns follow each other with no gap.
    fn plan_rows(&mut self, cut: &Cut, stored: &Stored, joined: usize, may_have_gaps: bool) -> Option<usize> {
        let mut room = if may_have_gaps { THREADS } else { WARP * joined };
        let mut across = cut.extents.map(|_| 1);
        let mut columns = 1;
        let mut contiguous = 1;
        for axis in (0..cut.rank).filter(|&axis| cut.extents[axis] > 1) {
            let extent = cut.extents[axis];
            let continues =
                contiguous == columns && cut.axes[axis].strides[1] as usize == columns * cut.element_bytes;
            if !continues && !may_have_gaps {
                break;
            }
            // The groups are even, and whole stores if there is room for that.
            let multiple = joined >> columns.trailing_zeros().min(joined.ilog2());
            let multiple = if room >= multiple { multiple } else { 1 };
            let groups = extent.div_ceil(room - room % multiple);
            across[axis] =
                if extent <= room { extent } else { extent.div_ceil(groups).next_multiple_of(multiple) };
            (columns, room) = (columns * across[axis], room / across[axis]);
            contiguous = if continues { columns } else { contiguous };
            if across[axis] < extent {
                break;
            }
        }
        let strides = |axis: usize| {
            let shared = stored.strides[axis] as isize;
            [if cut.is_reversed(axis) { -shared } else { shared }, cut.axes[axis].strides[1]]
        };
        self.columns =
            self.walk_after(self.src_rows, (0..cut.rank).map(|axis| (across[axis], 1, strides(axis))))?;
        let rows = (0..cut.rank).map(|axis| (cut.extents[axis], across[axis], strides(axis)));
        self.dst_rows = self.walk_after(self.columns, rows)?;
        (self.dst_rows.total as usize <= THREADS).then_some(contiguous)
    }

    fn plan_swizzle(&mut self, cut: &Cut, stored: &Stored) {
        // Neighbouring lanes read `apart` elements apart, along the first axis that is long enough. The bits that
        // then tell lanes apart go to those that pick a bank, if they lie above them.
        let apart = self.joined.max(1) as usize;
        let bank_bytes = cut.element_bytes.max(4);
        let along = (0..cut.rank).find(|&axis| cut.extents[axis] > apart).unwrap_or(0);
        let lane_step = (stored.strides[along] as usize * apart).max(1);
        let least_shift = (BANKS_BYTES / bank_bytes).ilog2();
        self.swizzle_shift = lane_step.trailing_zeros().saturating_sub(bank_bytes.ilog2()).max(least_shift);
        self.swizzle_mask = (BANKS_BYTES - bank_bytes) as u32;
        // That guess is poor where the rows' own offsets already spread the lanes. The last shift leaves the tile as it is.
        let reads = [0, apart / 2].map(|element| self.first_reads(element));
        let cost = |&shift: &u32| reads.iter().map(|reads| self.bank_conflicts(reads, shift)).sum::<u8>();
        let shifts = [self.swizzle_shift].into_iter().chain(least_shift..least_shift + 7).chain([u16::BITS]);
        self.swizzle_shift = shifts.min_by_key(cost).unwrap_or(self.swizzle_shift);
        // The kernel shifts two offsets of 16 bits at once, and one must not reach the other.
        self.swizzle_mask &= 0xFFFF >> self.swizzle_shift;
    }

    /// Where the first warp reads one `element` of each of its stores, in order.
    fn first_reads(&self, element: usize) -> [u32; WARP] {
        let mut places = std::array::from_fn(|lane| {
            let mut row = lane as u32;
            let column = self.stores_per_row.take_digit(&mut row) * self.joined.max(1) + element as u32;
            let [row, column] = [(self.dst_rows, row), (self.columns, column)]
                .map(|(walk, index)| digits::locate(self.digits(walk), index % walk.total)[0]);
            (i64::from(self.origin) + row + column) as u32 & !3
        });
        places.sort_unstable();
        places
    }

    /// The most different words that these `reads` ask of one bank, if they are swizzled with this `shift`.
    fn bank_conflicts(&self, reads: &[u32; WARP], shift: u32) -> u8 {
        let mut counts = [0; BANKS_BYTES / 4];
        for same in reads.chunk_by(|one, next| one == next) {
            counts[(same[0] ^ (same[0] >> shift & self.swizzle_mask)) as usize % BANKS_BYTES / 4] += 1;
        }
        counts.into_iter().max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests;
