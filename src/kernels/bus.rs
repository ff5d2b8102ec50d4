//! How much of the device a copy across the bus takes.
//!
//! Each multiprocessor that it holds is lost to the user's kernels. And stores beyond what the bus can take back up into the
//! memory system, where they slow those kernels severalfold. So a long copy that is queued, and so is meant to run beside
//! them, keeps only about enough in flight to fill the bus. One that its caller waits for has room to spare.

use super::{MOST_THREADS, WORD_BYTES};
use crate::geometry::Selection;

pub(super) const MOST_BLOCKS: usize = 16;
/// These nearly fill the bus if they move whole words of long runs.
const LEAST_BLOCKS: usize = 2;
/// A copy up to this size is over before it could cost others much.
const BRIEF_BYTES: usize = 4 << 20;
/// Runs below each of these sizes need twice the blocks, since each waits for its page or its request.
const SHORT_RUN_BYTES: [usize; 2] = [16 << 10, 1 << 10];
/// A block pauses between the copies of a batch, which shorter ones must make up for.
const LONG_COPY_BYTES: usize = 1 << 20;

/// Whether and how a copy crosses the bus.
#[derive(Clone, Copy, Default)]
pub(crate) struct Crossing {
    pub is_on_host: [bool; 2],
    pub is_awaited: bool,
}

impl Crossing {
    pub(super) const fn crosses_bus(self) -> bool {
        self.is_on_host[0] || self.is_on_host[1]
    }

    /// The blocks and the threads for copies `like` this one, in a launch that moves `bytes` across the bus.
    pub(super) fn grid(self, like: &Selection, bytes: usize) -> [usize; 2] {
        if bytes <= BRIEF_BYTES {
            return [MOST_BLOCKS, MOST_THREADS];
        }
        let each = like.least_aligned(WORD_BYTES);
        let doublings = SHORT_RUN_BYTES.iter().filter(|&&short| each.run_bytes < short).count()
            + usize::from(self.is_awaited);
        let for_runs = (LEAST_BLOCKS << doublings) * WORD_BYTES / each.unit_bytes(WORD_BYTES);
        // A thread waits for its loads, but not for its stores.
        let threads = if self.is_on_host[0] || self.is_awaited { MOST_THREADS } else { MOST_THREADS / 2 };
        [for_runs.max(LONG_COPY_BYTES / like.bytes()).min(MOST_BLOCKS), threads]
    }
}
