//! Launching the kernels of strided.cu.

use bytemuck::{Pod, Zeroable, bytes_of};

use super::tile::Tile;
use super::walk::Walk;
use super::{ITEMS_PER_THREAD, THREADS, WORD_BYTES};
use crate::geometry::Mapping;
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::runtime::kernel::{Grid, Kernel};
use crate::runtime::submit::{Call, Use};
use crate::violation::Side;

/// One launch writes no more, so that it can count in 32 bits. Its addresses have 64.
const LAUNCH_BYTES: usize = 1 << 30;
/// Aligned runs of this size use the memory well as they are.
const DIRECT_RUN_BYTES: usize = 128;
const VALUE_BYTES: usize = 1024;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Value {
    bytes: [u8; VALUE_BYTES],
}

pub(in crate::copier) struct StridedKernels {
    copy_units: Kernel,
    copy_tiles: Kernel,
    put_value: Kernel,
}

impl StridedKernels {
    pub fn load(context: &Context) -> Result<Self, Error> {
        // SAFETY: clang made the text from strided.cu.
        let module = unsafe { context.load_ptx(include_str!("strided.ptx"))? };
        Ok(Self {
            copy_units: module.kernel("copy_units")?,
            copy_tiles: module.kernel("copy_tiles")?,
            put_value: module.kernel("put_value")?,
        })
    }

    pub fn used(&self) -> Use<'_> {
        self.copy_units.used()
    }

    /// Queues a copy, as one launch for each GiB.
    ///
    /// # Safety
    /// As for `Kernels::copy`.
    pub unsafe fn copy(&self, call: &Call, mapping: &Mapping) -> Result<(), Error> {
        mapping.in_order_of(Side::Destination).chunks(Side::Destination, |_| LAUNCH_BYTES).try_for_each(
            |part| {
                let unit_bytes = part.unit_bytes(WORD_BYTES);
                let is_direct = unit_bytes == WORD_BYTES && part.run_bytes >= DIRECT_RUN_BYTES;
                // SAFETY: the caller's promise, and these are the kernels' arguments. Both write only the destination's
                // elements, and read only within the source's span.
                unsafe {
                    if let Some((tile, shared_bytes)) = (!is_direct).then(|| Tile::new(&part)).flatten() {
                        let grid = Grid::new(tile.blocks(), THREADS).shared_bytes(shared_bytes);
                        return self.copy_tiles.issue(call, grid, &[bytes_of(&tile)]);
                    }
                    let mut units = Walk::new();
                    part.in_units(unit_bytes).for_each(|axis| units.push(axis.length, 1, axis.strides));
                    let grid =
                        Grid::new((units.total as usize).div_ceil(THREADS * ITEMS_PER_THREAD), THREADS);
                    let ([src, dst], unit_bytes) = (part.starts, unit_bytes as u32);
                    let arguments =
                        &[bytes_of(&src), bytes_of(&dst), bytes_of(&unit_bytes), bytes_of(&units)];
                    self.copy_units.issue(call, grid, arguments)
                }
            },
        )
    }

    /// Queues a write of `bytes` to `dst`. They travel in the launches' arguments, so they need not last.
    ///
    /// # Safety
    /// As for `Kernels::copy`, with that many bytes at `dst` as the destination.
    pub unsafe fn put(&self, call: &Call, dst: usize, bytes: &[u8]) -> Result<(), Error> {
        (dst..).step_by(VALUE_BYTES).zip(bytes.chunks(VALUE_BYTES)).try_for_each(|(dst, part)| {
            let (mut value, count) = (Value::zeroed(), part.len() as u32);
            value.bytes[..part.len()].copy_from_slice(part);
            let arguments = &[bytes_of(&dst), bytes_of(&count), bytes_of(&value)];
            // SAFETY: the caller's promise, and these are the kernel's arguments.
            unsafe { self.put_value.issue(call, Grid::new(1, THREADS), arguments) }
        })
    }
}
