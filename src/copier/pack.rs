//! Copying rows between two boxes of host memory, in pieces that threads can share.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::cache::LINE_BYTES;
use super::pool::Pieces;
use super::rows::{Run, STREAMED_ROW_BYTES};
use crate::block::Transfer;
use crate::geometry::Pitched;
use crate::raw::HostPtr;
use crate::runtime::submit::TransferList;
use crate::violation::Violation;

const GATHERED_BYTES: usize = 4096;

/// A copy between two boxes of host memory, as plain numbers.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    src: (usize, Pitched),
    dst: (usize, Pitched),
    /// Whether to write past the caches, because this core will not read the bytes soon.
    streams: bool,
}

/// What moving a box costs the host, in bytes of a plain copy: each row touches whole cache lines.
pub(super) fn cost(layout: &Pitched) -> usize {
    let (width, extent) = (layout.row_bytes(), layout.extent());
    let row = layout.pitch_bytes().min(width.saturating_add(2 * LINE_BYTES));
    row.saturating_mul(extent.height).saturating_mul(extent.depth)
}

impl Packing {
    /// `transfer` is linear and not empty.
    pub fn new(transfer: &Transfer, streams: bool) -> Result<Self, Violation> {
        let merged = transfer.merged()?;
        let (src, dst) = (merged.src(), merged.dst());
        Ok(Self { src: (src.base, src.layout), dst: (dst.base, dst.layout), streams })
    }
}

impl Pieces for Packing {
    fn cost(&self) -> usize {
        cost(&self.src.1).max(cost(&self.dst.1))
    }

    unsafe fn copy_piece(&self, index: usize, count: usize) {
        let bytes = self.src.1.packed_bytes();
        let size = bytes.div_ceil(count).next_multiple_of(LINE_BYTES);
        let piece = (index * size).min(bytes)..((index + 1) * size).min(bytes);
        let width = self.src.1.row_bytes();
        let is_ragged = width < STREAMED_ROW_BYTES && !width.is_multiple_of(LINE_BYTES);
        // SAFETY: the caller's promise, and the piece lies in the box.
        unsafe {
            if self.streams && is_ragged && self.dst.1.is_contiguous() {
                self.gather(piece);
            } else {
                self.runs(piece).for_each(|(_, run)| run.copy(self.streams));
            }
        }
    }
}

/// Many small copies within host memory. A piece is some of them.
pub(super) struct Packings {
    /// The layouts of each group of members, and the number of its first.
    groups: Vec<(usize, Packing)>,
    addresses: Vec<[usize; 2]>,
    cost: usize,
}

impl Packings {
    pub fn new(members: &TransferList) -> Result<Self, Violation> {
        let mut all = Self { groups: Vec::new(), addresses: Vec::with_capacity(members.len()), cost: 0 };
        for group in members.groups() {
            let packing = Packing::new(group.like, false)?;
            all.groups.push((all.addresses.len(), packing));
            all.addresses.extend(group.addresses);
            all.cost = all.cost.saturating_add(packing.cost().saturating_mul(group.addresses.len()));
        }
        Ok(all)
    }
}

impl Pieces for Packings {
    fn cost(&self) -> usize {
        self.cost
    }

    unsafe fn copy_piece(&self, index: usize, count: usize) {
        for member in index * self.addresses.len() / count..(index + 1) * self.addresses.len() / count {
            let (_, mut packing) =
                self.groups[self.groups.partition_point(|(first, _)| *first <= member) - 1];
            [packing.src.0, packing.dst.0] = self.addresses[member];
            // SAFETY: the caller's promise.
            unsafe { packing.copy_piece(0, 1) };
        }
    }
}

impl Packing {
    /// Collects short rows in the cache, so that they too can be streamed out as whole lines.
    ///
    /// # Safety
    /// As for `copy_piece`, and the destination has no gaps.
    unsafe fn gather(&self, bytes: Range<usize>) {
        let mut block = [MaybeUninit::<u8>::uninit(); GATHERED_BYTES];
        let block = block.as_mut_ptr().cast::<u8>();
        for start in bytes.clone().step_by(GATHERED_BYTES) {
            let width = GATHERED_BYTES.min(bytes.end - start);
            // SAFETY: the caller's promise; the runs fill the first `width` bytes of the block.
            unsafe {
                for (offset, run) in self.runs(start..start + width) {
                    Run { dst: block.add(offset - start), dst_pitch: run.width, ..run }.copy(false);
                }
                let dst = HostPtr(self.dst.0 + start).as_ptr();
                Run { src: block, dst, src_pitch: width, dst_pitch: width, width, rows: 1 }.copy(true);
            }
        }
    }

    /// The runs that make up `bytes`, each with its first byte. Both count the box's bytes row after row.
    fn runs(&self, mut bytes: Range<usize>) -> impl Iterator<Item = (usize, Run)> {
        let (width, height) = (self.src.1.row_bytes(), self.src.1.extent().height);
        std::iter::from_fn(move || {
            let first = bytes.clone().next()?;
            let (row, x) = (first / width, first % width);
            let (z, y) = (row / height, row % height);
            let address = |(base, layout): (usize, Pitched)| {
                HostPtr(base + z * layout.slice_bytes() + y * layout.pitch_bytes() + x).as_ptr::<u8>()
            };
            let part = bytes.len().min(width - x);
            let run = Run {
                src: address(self.src),
                dst: address(self.dst),
                src_pitch: self.src.1.pitch_bytes(),
                dst_pitch: self.dst.1.pitch_bytes(),
                width: part,
                rows: if part < width { 1 } else { (bytes.len() / width).min(height - y) },
            };
            bytes.start += run.width * run.rows;
            Some((first, run))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{View, ViewMut};

    #[test]
    fn pieces_copy_the_rows_and_nothing_else() {
        let mut rng = fastrand::Rng::with_seed(2);
        for width in (1..200).chain(1..32).chain([256, 512, 513, 1024, 5000]).flat_map(|width| [width; 4]) {
            let (rows, slices, round) = (rng.usize(1..80), rng.usize(1..4), [1, 64][rng.usize(..2)]);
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
            let transfer = Transfer::new(
                View::<u8>::with_layout(&src, from_offset, from).unwrap().region(),
                ViewMut::<u8>::with_layout(&mut dst, to_offset, to).unwrap().region(),
            )
            .unwrap();
            let (packing, count) = (Packing::new(&transfer, rng.bool()).unwrap(), rng.usize(1..9));
            // SAFETY: both vectors are borrowed by nothing else.
            (0..count).rev().for_each(|index| unsafe { packing.copy_piece(index, count) });
            super::super::cache::finish_streaming();
            assert!(dst == expected, "{from:?} to {to:?} in {count} pieces");
        }
    }
}
