//! How much of the device a copy across the bus takes.
//!
//! Each multiprocessor that it holds is lost to the user's kernels. And stores beyond what the bus can take back up into the
//! memory system, where they slow those kernels severalfold. So a long copy keeps just enough in flight to fill the bus.

use super::{MOST_THREADS, WORD_BYTES};
use crate::geometry::Selection;

pub(super) const MOST_BLOCKS: usize = 16;
/// These fill the bus if they move whole words of long runs.
const LEAST_BLOCKS: usize = 2;
/// A copy up to this size is over before it could cost others much.
const BRIEF_BYTES: usize = 4 << 20;
/// Shorter runs take more requests for their bytes.
const LONG_RUN_BYTES: usize = 1024;
/// A block pauses between the copies of a batch, which shorter ones must make up for.
const LONG_COPY_BYTES: usize = 1 << 20;

/// The blocks and the threads for copies `like` this one, in a launch that moves `bytes` across the bus.
pub(super) fn grid(like: &Selection, is_on_host: [bool; 2], bytes: usize) -> [usize; 2] {
    if bytes <= BRIEF_BYTES {
        return [MOST_BLOCKS, MOST_THREADS];
    }
    let each = like.least_aligned(WORD_BYTES);
    let for_runs = knob!("BUS", LEAST_BLOCKS) * WORD_BYTES / each.unit_bytes(WORD_BYTES)
        * if each.run_bytes < LONG_RUN_BYTES { knob!("SHORT", 4) } else { 1 };
    // A thread waits for its loads, but not for its stores.
    let threads = if is_on_host[0] { MOST_THREADS } else { knob!("BUST", MOST_THREADS / 2) };
    [for_runs.max(LONG_COPY_BYTES / like.bytes()).min(MOST_BLOCKS), threads]
}
