//! The kernels of pitched.cu, and how a box is described to them.

mod strided;
mod tile;
mod walk;

use bytemuck::{Pod, Zeroable, bytes_of};

use crate::block::{StridedCopy, Transfer};
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::runtime::kernel::{Grid, Kernel};
use crate::runtime::submit::{Call, Use};
use crate::view::{Region, StridedRegion};
use strided::StridedKernels;

// The constants and the structs have twins in pitched.cu.
const THREADS: usize = 256;
const ITEMS_PER_THREAD: usize = 4;
const BYTE_GROUP: usize = 4;
const REALIGN: usize = 0;
/// With a shape, so many fit in the 4 KiB that a launch has for its arguments.
pub(super) const LISTED_MEMBERS: usize = 240;

/// From this many units in a row on, whole words save more than the row's two ragged ends cost.
const REALIGN_UNITS: usize = 32;
/// Below this unit a warp moves too little at once to fill the bus.
const BUS_UNIT_BYTES: usize = 4;

/// Up to this pitch, several rows share each word.
const TILED_PITCH: usize = WORD_BYTES / 2;
/// A smaller copy is over before its tile is planned.
const TILED_BYTES: usize = 1 << 20;

/// These fill the bus, and leave the rest of the device to others.
const BUS_BLOCKS: usize = 128;
const MOST_BLOCKS: usize = i32::MAX as usize;

/// The widest load and store.
pub(super) const WORD_BYTES: usize = 16;

/// A box as a list of items, row after row.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Shape {
    unit: usize,
    width: usize,
    items: usize,
    per_row: usize,
    per_row_inverse: usize,
    rows: usize,
    rows_inverse: usize,
    src_pitch: usize,
    src_slice: usize,
    src_span: usize,
    dst_pitch: usize,
    dst_slice: usize,
}

/// One block's share of one member of a batch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Task {
    pub src: usize,
    pub dst: usize,
    /// The address of its [`Shape`], or 0 for the launch's usual one.
    pub shape: usize,
    pub part: u32,
    pub parts: u32,
}

/// The addresses of the members of one launch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct List {
    src: [usize; LISTED_MEMBERS],
    dst: [usize; LISTED_MEMBERS],
}

/// The largest power of two, up to a word, that divides the address of each row.
fn row_alignment(region: &Region) -> usize {
    let (layout, extent) = (&region.layout, region.layout.extent());
    let pitch = if extent.height > 1 { layout.pitch_bytes() } else { 0 };
    let slice = if extent.depth > 1 { layout.slice_bytes() } else { 0 };
    1 << (region.base | pitch | slice | WORD_BYTES).trailing_zeros()
}

/// The widest access that suits every row of both ends.
pub(super) fn unit_bytes(src: &Region, dst: &Region) -> usize {
    1 << (row_alignment(src) | row_alignment(dst) | src.layout.row_bytes()).trailing_zeros()
}

/// Whether the kernel would reach a pinned end that has no gaps in pieces that fill the bus. Realigned reads
/// do; realigned writes are ragged at each end of a row.
pub(super) fn fills_bus(transfer: &Transfer) -> bool {
    let (src, dst) = (transfer.src(), transfer.dst());
    unit_bytes(src, dst) >= BUS_UNIT_BYTES || (src.is_on_host() && Shape::of(src, dst).unit == REALIGN)
}

/// Whether it pays to read whole words and pack them in shared memory.
fn suits_tiles(transfer: &Transfer) -> bool {
    let (src, dst) = (&transfer.src().layout, &transfer.dst().layout);
    !transfer.has_host_end()
        && src.pitch_bytes() <= TILED_PITCH
        && dst.is_contiguous()
        && dst.packed_bytes() >= TILED_BYTES
}

impl Shape {
    /// The ends are those of a linear copy that is not empty. The shape suits any copy of the same layouts whose addresses
    /// are the same modulo a word.
    pub fn of(from: &Region, to: &Region) -> Self {
        let (src, dst, extent) = (from.layout, to.layout, from.layout.extent());
        let (width, unit) = (src.row_bytes(), unit_bytes(from, to));
        let keeps_unit =
            unit == WORD_BYTES || (unit >= BUS_UNIT_BYTES && (from.is_on_host() || to.is_on_host()));
        let (unit, per_row) = if !keeps_unit && width / unit >= REALIGN_UNITS {
            let most_lead = WORD_BYTES - row_alignment(to);
            (REALIGN, (most_lead + width).div_ceil(WORD_BYTES))
        } else {
            (unit, width.div_ceil(if unit == 1 { BYTE_GROUP } else { unit }))
        };
        Self {
            unit,
            width,
            items: per_row * extent.height * extent.depth,
            per_row,
            per_row_inverse: usize::MAX / per_row,
            rows: extent.height,
            rows_inverse: usize::MAX / extent.height,
            src_pitch: src.pitch_bytes(),
            src_slice: src.slice_bytes(),
            src_span: src.span_bytes(),
            dst_pitch: dst.pitch_bytes(),
            dst_slice: dst.slice_bytes(),
        }
    }

    /// The blocks that finish the box in one step each. Fewer take more steps.
    pub const fn blocks(&self) -> usize {
        self.items.div_ceil(THREADS * ITEMS_PER_THREAD)
    }
}

pub(super) struct Kernels {
    copy_box: Kernel,
    copy_batch: Kernel,
    copy_list: Kernel,
    pub strided: StridedKernels,
}

impl Kernels {
    pub fn load(context: &Context) -> Result<Self, Error> {
        // SAFETY: clang made the text from pitched.cu.
        let module = unsafe { context.load_ptx(include_str!("pitched.ptx"))? };
        Ok(Self {
            copy_box: module.kernel("copy_box")?,
            copy_batch: module.kernel("copy_batch")?,
            copy_list: module.kernel("copy_list")?,
            strided: StridedKernels::load(context)?,
        })
    }

    /// The uses of their modules, which work that launches them must name.
    pub fn uses(&self) -> [Use<'_>; 2] {
        [self.copy_box.used(), self.strided.used()]
    }

    /// Queues a copy as one launch.
    ///
    /// # Safety
    /// As for [`Call::copy`]. The call is in the kernels' context and names their [uses](Self::uses), and they
    /// can reach both ends at their addresses.
    pub unsafe fn copy(&self, call: &Call, transfer: &Transfer) -> Result<(), Error> {
        let (src, dst) = (transfer.src(), transfer.dst());
        if suits_tiles(transfer) {
            let copy = StridedCopy::new(&StridedRegion::of_box(src), &StridedRegion::of_box(dst));
            // SAFETY: the caller's promise.
            return unsafe { self.strided.copy(call, &copy.mapping) };
        }
        let shape = Shape::of(src, dst);
        let blocks = shape.blocks().min(if transfer.has_host_end() { BUS_BLOCKS } else { MOST_BLOCKS });
        let arguments = &[bytes_of(&src.base), bytes_of(&dst.base), bytes_of(&shape)];
        // SAFETY: these are the kernel's arguments; it writes only the box of `dst`, and reads only within the
        // span of `src`.
        unsafe { self.copy_box.issue(call, Grid::new(blocks, THREADS), arguments) }
    }

    /// Queues the `count` tasks at the address `table` as one launch.
    ///
    /// # Safety
    /// Each task is a share of a copy as [`copy`](Self::copy) demands it. Its shape is the `usual` one, or lies
    /// in the table too. The table stays as it is until the launch has finished.
    pub unsafe fn copy_tasks(
        &self,
        call: &Call,
        table: usize,
        count: usize,
        usual: Shape,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            self.copy_batch.issue(call, Grid::new(count, THREADS), &[bytes_of(&table), bytes_of(&usual)])
        }
    }

    /// Queues copies of one shape as one launch of `parts` blocks each, with their addresses as its arguments.
    ///
    /// # Safety
    /// Each is a copy as [`copy`](Self::copy) demands it. There are 1 to `LISTED_MEMBERS`.
    pub unsafe fn copy_list(
        &self,
        call: &Call,
        members: impl ExactSizeIterator<Item = [usize; 2]>,
        shape: Shape,
        parts: usize,
    ) -> Result<(), Error> {
        let (mut list, grid) = (List::zeroed(), Grid::new((parts, members.len()), THREADS));
        for (index, [src, dst]) in members.enumerate() {
            (list.src[index], list.dst[index]) = (src, dst);
        }
        // SAFETY: the caller's promise.
        unsafe { self.copy_list.issue(call, grid, &[bytes_of(&list), bytes_of(&shape)]) }
    }
}
