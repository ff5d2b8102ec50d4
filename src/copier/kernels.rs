//! The kernels of kernels.cu, and how a box is described to them.

use bytemuck::{Pod, Zeroable};

use super::boxes::slice_bytes;
use crate::block::Transfer;
use crate::runtime::{Context, Error, Grid, Kernel, Stream};
use crate::view::space::Device;
use crate::view::{Memory, Region, View, ViewMut};

// The constants and the two structs have twins in kernels.cu.
const THREADS: usize = 256;
const ITEMS_PER_THREAD: usize = 4;
const BYTE_GROUP: usize = 4;
const REALIGN: usize = 0;

/// From this many units in a row on, whole words save more than the row's two ragged ends cost.
const REALIGN_UNITS: usize = 32;
/// Below this unit a warp moves too little at once to fill the bus.
const BUS_UNIT_BYTES: usize = 4;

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

/// The largest power of two, up to a word, that divides the address of each row.
fn row_alignment(region: &Region) -> usize {
    let (layout, extent) = (&region.layout, region.layout.extent());
    let pitch = if extent.height > 1 { layout.pitch_bytes() } else { 0 };
    let slice = if extent.depth > 1 { slice_bytes(layout) } else { 0 };
    1 << (region.base | pitch | slice | WORD_BYTES).trailing_zeros()
}

/// The widest access that suits every row of both ends.
pub(super) fn unit_bytes(Transfer { src, dst }: &Transfer) -> usize {
    1 << (row_alignment(src) | row_alignment(dst) | src.layout.row_bytes()).trailing_zeros()
}

const fn crosses_bus(transfer: &Transfer) -> bool {
    transfer.src.is_on_host() || transfer.dst.is_on_host()
}

/// Whether the kernel would reach a pinned end that has no gaps in pieces that fill the bus. Realigned reads
/// do; realigned writes are ragged at each end of a row.
pub(super) fn fills_bus(transfer: &Transfer) -> bool {
    unit_bytes(transfer) >= BUS_UNIT_BYTES
        || (transfer.src.is_on_host() && Shape::of(transfer).unit == REALIGN)
}

impl Shape {
    /// `transfer` is linear and not empty. The shape suits any copy of the same layouts whose addresses
    /// are the same modulo a word.
    pub fn of(transfer: &Transfer) -> Self {
        let (src, dst, extent) = (transfer.src.layout, transfer.dst.layout, transfer.extent());
        let (width, unit) = (src.row_bytes(), unit_bytes(transfer));
        let keeps_unit = unit == WORD_BYTES || (unit >= BUS_UNIT_BYTES && crosses_bus(transfer));
        let (unit, per_row) = if !keeps_unit && width / unit >= REALIGN_UNITS {
            let most_lead = WORD_BYTES - row_alignment(&transfer.dst);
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
            src_slice: slice_bytes(&src),
            src_span: src.span_bytes(),
            dst_pitch: dst.pitch_bytes(),
            dst_slice: slice_bytes(&dst),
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
}

impl Kernels {
    pub fn load(context: &Context) -> Result<Self, Error> {
        // SAFETY: clang made the text from kernels.cu.
        let module = unsafe { context.load_ptx(include_str!("kernels.ptx"))? };
        Ok(Self { copy_box: module.kernel("copy_box")?, copy_batch: module.kernel("copy_batch")? })
    }

    /// Queues a copy as one launch.
    ///
    /// # Safety
    /// The copy is not empty, and kernels of the stream's context can reach both ends at their addresses.
    pub unsafe fn copy(&self, stream: &Stream, transfer: &Transfer) -> Result<(), Error> {
        let shape = Shape::of(transfer);
        let blocks = shape.blocks().min(if crosses_bus(transfer) { BUS_BLOCKS } else { MOST_BLOCKS });
        let addressed = |region| Region { memory: Memory::Device, ..region };
        // SAFETY: the views only carry the regions' addresses and owners to the launch. These are the
        // kernel's arguments; it writes only the box of `dst`, and reads only within the span of `src`.
        unsafe {
            let src = View::<u8, Device>::from_region(addressed(transfer.src));
            let dst = ViewMut::<u8, Device>::from_region(addressed(transfer.dst));
            stream.launch(&self.copy_box, Grid::new(blocks, THREADS), (src, dst, shape))
        }
    }

    /// Queues the first `count` tasks of `table` as one launch.
    ///
    /// # Safety
    /// Each task is a share of a copy as [`copy`](Self::copy) demands it, whose uses the caller enqueues.
    /// Its shape is the `usual` one, or lies in `table` too.
    pub unsafe fn copy_tasks(
        &self,
        stream: &Stream,
        table: View<u8, crate::space::Pinned>,
        count: usize,
        usual: Shape,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { stream.launch(&self.copy_batch, Grid::new(count, THREADS), (table, usual)) }
    }
}
