//! Any copy within host memory, in pieces that threads can share and in blocks that fit the cache.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::cache::LINE_BYTES;
use super::pool::Pieces;
use super::rows::{Run, STREAMED_ROW_BYTES};
use crate::geometry::{CopyAxis, Mapping};
use crate::raw::HostPtr;
use crate::violation::Side;

/// Both sides of a block of this size stay in a core's first cache.
const BLOCK_BYTES: usize = 16 << 10;
/// Fewer rows do not repay the start of a loop over them.
const FEW_ROWS: usize = 16;

const GATHERED_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub(crate) struct Shuffle {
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
        if count > 1 && is_in_order(&self.mapping) {
            let bytes = self.mapping.bytes(Side::Destination);
            let size = bytes.div_ceil(count).next_multiple_of(LINE_BYTES);
            // SAFETY: the pieces share no byte, and lie in the copy.
            return unsafe {
                self.copy_in_order(&self.mapping, (index * size).min(bytes)..((index + 1) * size).min(bytes))
            };
        }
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
            // SAFETY: the pieces share no byte, and lie in the copy.
            unsafe { self.copy(&piece) };
        }
    }
}

/// Many small copies. A piece is some of them.
#[derive(Default)]
pub(crate) struct Shuffles {
    /// Each kind of copy, and the number of the first that is of that kind.
    kinds: Vec<(usize, Shuffle)>,
    starts: Vec<[usize; 2]>,
    cost: usize,
}

impl Shuffles {
    /// Adds the copy `like` at each of these `starts`.
    pub fn push(&mut self, like: &Mapping, starts: impl ExactSizeIterator<Item = [usize; 2]>) {
        self.cost = self.cost.saturating_add(cost(like).saturating_mul(starts.len()));
        self.kinds.push((self.starts.len(), Shuffle { mapping: *like, streams: false }));
        self.starts.extend(starts);
    }
}

impl Pieces for Shuffles {
    fn cost(&self) -> usize {
        self.cost
    }

    unsafe fn copy_piece(&self, index: usize, count: usize) {
        for number in index * self.starts.len() / count..(index + 1) * self.starts.len() / count {
            let (_, mut shuffle) = self.kinds[self.kinds.partition_point(|(first, _)| *first <= number) - 1];
            shuffle.mapping.starts = self.starts[number];
            // SAFETY: the copy belongs to this piece alone.
            unsafe { shuffle.copy(&shuffle.mapping) };
        }
    }
}

/// What a copy costs the host, in bytes of a plain one: each run touches whole cache lines.
pub(crate) fn cost(mapping: &Mapping) -> usize {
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

/// Whether the destination's order reads the source well too.
fn is_in_order(mapping: &Mapping) -> bool {
    let strides = mapping.axes().iter().map(|axis| axis.strides[0].unsigned_abs());
    let densest = strides.filter(|&stride| stride != 0).min();
    let leads = |rows: &CopyAxis| rows.length >= FEW_ROWS && Some(rows.strides[0].unsigned_abs()) <= densest;
    mapping.run_bytes >= LINE_BYTES || mapping.axes().first().is_none_or(leads)
}

/// The first `rows` runs along `axis` from these `starts`, cut to `width`.
fn run(starts: [usize; 2], axis: Option<&CopyAxis>, rows: usize, width: usize) -> Run {
    let [src_pitch, dst_pitch] = axis.map_or([width; 2], |axis| axis.strides.map(isize::cast_unsigned));
    Run {
        src: HostPtr(starts[0]).as_ptr(),
        dst: HostPtr(starts[1]).as_ptr(),
        src_pitch,
        dst_pitch,
        width,
        rows,
    }
}

/// The rows that make up `bytes`, each lot with its first byte. Both count the copy's bytes run after run.
fn runs(mapping: &Mapping, mut bytes: Range<usize>) -> impl Iterator<Item = (usize, Run)> {
    let width = mapping.run_bytes;
    let rows = mapping.axes().first();
    let height = rows.map_or(1, |rows| rows.length);
    std::iter::from_fn(move || {
        let first = bytes.clone().next()?;
        let number = first / width;
        let x = first % width;
        let part = bytes.len().min(width - x);
        let count = if part < width { 1 } else { (bytes.len() / width).min(height - number % height) };
        bytes.start += part * count;
        Some((first, run(mapping.starts_of(number).map(|start| start + x), rows, count, part)))
    })
}

/// The host may read the source of each `part` and write its destination, which no other thread touches.
impl Shuffle {
    unsafe fn copy(&self, part: &Mapping) {
        let axes = part.axes();
        let bytes = part.bytes(Side::Destination);
        // SAFETY: the halves and the rows make up `part`.
        unsafe {
            if is_in_order(part) {
                return self.copy_in_order(part, 0..bytes);
            }
            if let Some(halves) = (bytes > BLOCK_BYTES).then(|| halves(part)).flatten() {
                return halves.iter().for_each(|half| self.copy(half));
            }
            let longest = (0..axes.len()).max_by_key(|&axis| axes[axis].length);
            let along = longest.filter(|_| axes[0].length < FEW_ROWS).unwrap_or(0);
            for starts in part.starts_without([Some(along)]) {
                run(starts, Some(&axes[along]), axes[along].length, part.run_bytes).copy(self.streams);
            }
        }
    }

    /// Short rows are collected in the cache, so that they too can be streamed out as whole lines.
    unsafe fn copy_in_order(&self, part: &Mapping, bytes: Range<usize>) {
        let is_ragged = part.run_bytes < STREAMED_ROW_BYTES && !part.run_bytes.is_multiple_of(LINE_BYTES);
        if !(self.streams && is_ragged && part.span(Side::Destination).len() == part.bytes(Side::Destination))
        {
            // SAFETY: the rows lie in `part`.
            return runs(part, bytes).for_each(|(_, run)| unsafe { run.copy(self.streams) });
        }
        let mut block = [MaybeUninit::<u8>::uninit(); GATHERED_BYTES];
        let block = block.as_mut_ptr().cast::<u8>();
        for start in bytes.clone().step_by(GATHERED_BYTES) {
            let width = GATHERED_BYTES.min(bytes.end - start);
            // SAFETY: the rows fill the first `width` bytes of the block, and the destination has no gaps.
            unsafe {
                for (offset, run) in runs(part, start..start + width) {
                    Run { dst: block.add(offset - start), dst_pitch: run.width, ..run }.copy(false);
                }
                Run { src: block, ..run([0, part.starts[1] + start], None, 1, width) }.copy(true);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{Pitched, random_copy};
    use crate::threads::cache::finish_streaming;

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
            let shuffle = Shuffle { mapping, streams: rng.bool() };
            let count = rng.usize(1..20);
            // SAFETY: the copy lies in the two vectors, which nothing else borrows.
            (0..count).for_each(|index| unsafe { shuffle.copy_piece(index, count) });
            finish_streaming();
            assert!(dst == expected, "{mapping:?} in {count} pieces");
        }
    }

    #[test]
    fn pieces_copy_rows_of_every_width_and_nothing_else() {
        let mut rng = fastrand::Rng::with_seed(2);
        for width in (1..200).chain(1..32).chain([256, 512, 513, 1024, 5000]).flat_map(|width| [width; 4]) {
            let rows = rng.usize(1..80);
            let slices = rng.usize(1..4);
            let round = [1, 64][rng.usize(..2)];
            let [(src, from_offset, from), (mut dst, to_offset, to)] = [(); 2].map(|()| {
                let pitch = (width + rng.usize(0..3) * rng.usize(0..40)).next_multiple_of(round);
                let layout = Pitched::new(1, (width, rows, slices), pitch, rows + rng.usize(0..2)).unwrap();
                let mut bytes = vec![0; layout.span_bytes() + 2 * LINE_BYTES];
                rng.fill(&mut bytes);
                let offset = if round == 1 { rng.usize(..64) } else { bytes.as_ptr().align_offset(round) };
                (bytes, offset, layout)
            });
            let mut expected = dst.clone();
            for (z, y) in (0..slices).flat_map(|z| (0..rows).map(move |y| (z, y))) {
                let start = |layout: Pitched| z * layout.slice_bytes() + y * layout.pitch_bytes();
                expected[to_offset + start(to)..][..width]
                    .copy_from_slice(&src[from_offset + start(from)..][..width]);
            }
            let starts = [
                src[from_offset..].as_ptr().expose_provenance(),
                dst[to_offset..].as_mut_ptr().expose_provenance(),
            ];
            let shuffle = Shuffle { mapping: Mapping::of_boxes(starts, [&from, &to]), streams: rng.bool() };
            let count = rng.usize(1..9);
            // SAFETY: both vectors are borrowed by nothing else.
            (0..count).rev().for_each(|index| unsafe { shuffle.copy_piece(index, count) });
            finish_streaming();
            assert!(dst == expected, "{from:?} to {to:?} in {count} pieces");
        }
    }
}
