//! Any strided copy within host memory, in pieces that threads can share and in blocks that fit the cache.

use crate::copier::cache::LINE_BYTES;
use crate::copier::pool::Pieces;
use crate::copier::rows::Run;
use crate::geometry::{CopyAxis, Mapping};
use crate::raw::HostPtr;
use crate::violation::Side;

/// Both sides of a block of this size stay in a core's first cache.
const BLOCK_BYTES: usize = 16 << 10;
/// Fewer rows do not repay the start of a loop over them.
const FEW_ROWS: usize = 16;

pub(super) struct Shuffle {
    /// In the destination's order.
    pub mapping: Mapping,
    /// Whether to write past the caches, because this core will not read the bytes soon.
    pub streams: bool,
}

impl Pieces for Shuffle {
    fn cost(&self) -> usize {
        cost(&self.mapping)
    }

    unsafe fn copy_piece(&self, mut index: usize, mut count: usize) {
        let mut piece = self.mapping;
        while count > 1 {
            let Some([first, second]) = halves(&piece) else { break };
            let share = first.bytes(Side::Destination) as f64 / piece.bytes(Side::Destination) as f64;
            let in_first = ((count as f64 * share).round() as usize).clamp(1, count - 1);
            (piece, index, count) = if index < in_first {
                (first, index, in_first)
            } else {
                (second, index - in_first, count - in_first)
            };
        }
        // Of the pieces that are left with one byte between them, the first takes it.
        if index == 0 {
            // SAFETY: the caller's promise.
            unsafe { self.copy(&piece) };
        }
    }
}

/// What a copy costs the host, in bytes of a plain one: each run touches whole cache lines.
pub(super) fn cost(mapping: &Mapping) -> usize {
    let pitch = mapping
        .axes()
        .first()
        .map_or(0, |axis| axis.strides[0].unsigned_abs().max(axis.strides[1].unsigned_abs()));
    let each = pitch.clamp(mapping.run_bytes, mapping.run_bytes.saturating_add(2 * LINE_BYTES));
    (mapping.bytes(Side::Destination) / mapping.run_bytes).saturating_mul(each)
}

/// Cuts the copy where that splits the fewest cache lines: across the axis that is longest on its denser side.
fn halves(mapping: &Mapping) -> Option<[Mapping; 2]> {
    let reach = |axis: &CopyAxis| {
        let strides = axis.strides.map(isize::unsigned_abs).into_iter().filter(|&stride| stride != 0);
        strides.min().unwrap_or(0).saturating_mul(axis.length)
    };
    let (level, axis) = mapping
        .levels()
        .enumerate()
        .filter(|level| level.1.length > 1)
        .max_by_key(|level| reach(&level.1))?;
    Some(mapping.split_at(level, axis.length / 2))
}

impl Shuffle {
    /// # Safety
    /// As for `copy_piece`.
    unsafe fn copy(&self, part: &Mapping) {
        let axes = part.axes();
        let densest =
            axes.iter().map(|axis| axis.strides[0].unsigned_abs()).filter(|&stride| stride != 0).min();
        let is_in_order =
            |rows: &CopyAxis| rows.length >= FEW_ROWS && Some(rows.strides[0].unsigned_abs()) <= densest;
        let is_streamed = part.run_bytes >= LINE_BYTES || axes.first().is_none_or(is_in_order);
        if !is_streamed
            && part.bytes(Side::Destination) > BLOCK_BYTES
            && let Some(halves) = halves(part)
        {
            // SAFETY: the caller's promise.
            return halves.iter().for_each(|half| unsafe { self.copy(half) });
        }
        let along = (0..axes.len()).max_by_key(|&axis| match axis {
            0 if is_streamed || axes[0].length >= FEW_ROWS => usize::MAX,
            _ => axes[axis].length,
        });
        let CopyAxis { length: rows, strides } =
            along.map_or(CopyAxis { length: 1, strides: [0; 2] }, |axis| axes[axis]);
        let [src_pitch, dst_pitch] = strides.map(isize::cast_unsigned);
        for [src, dst] in part.starts_without(along) {
            let (src, dst) = (HostPtr(src).as_ptr(), HostPtr(dst).as_ptr());
            // SAFETY: the caller's promise, and these rows are runs of the copy.
            unsafe { Run { src, dst, src_pitch, dst_pitch, width: part.run_bytes, rows }.copy(self.streams) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::copier::cache::finish_streaming;
    use crate::geometry::random_copy;

    #[test]
    fn pieces_copy_the_elements_and_nothing_else() {
        let mut rng = fastrand::Rng::with_seed(4);
        for round in 0..500 {
            let (mut mapping, moves) = random_copy(&mut rng, if round % 10 == 0 { 20_000 } else { 200 });
            let [(from, mut src), (to, mut dst)] = [Side::Source, Side::Destination].map(|side| {
                let (lowest, cover) = mapping.cover(side);
                let mut bytes = vec![0; cover.span_bytes()];
                rng.fill(&mut bytes);
                (lowest, bytes)
            });
            let mut expected = dst.clone();
            moves.into_iter().for_each(|(dst, at)| expected[dst - to] = src[at - from]);
            let [src_start, dst_start] =
                [&mut src, &mut dst].map(|bytes| HostPtr::from(bytes.as_mut_ptr()).0);
            mapping.starts = [mapping.starts[0] - from + src_start, mapping.starts[1] - to + dst_start];
            let (shuffle, count) = (Shuffle { mapping, streams: rng.bool() }, rng.usize(1..20));
            // SAFETY: the copy lies in the two vectors, which nothing else borrows.
            (0..count).for_each(|index| unsafe { shuffle.copy_piece(index, count) });
            finish_streaming();
            assert!(dst == expected, "{mapping:?} in {count} pieces");
        }
    }
}
