//! Streams that run nothing, and fences that count their calls and watch where they are dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::sync::holds_a_lock;
use crate::track;

#[derive(Default)]
pub struct Stream {
    pub number: u64,
    pub context: u64,
    serials: AtomicU64,
    /// The last serial that is known to have finished.
    passed: AtomicU64,
    calls: AtomicU64,
}

impl Stream {
    pub fn new(number: u64, context: u64) -> Arc<Self> {
        Arc::new(Self { number, context, ..Self::default() })
    }

    pub fn next_fence(self: &Arc<Self>) -> Fence {
        Fence { stream: self.clone(), serial: self.serials.fetch_add(1, Relaxed) + 1 }
    }

    pub fn pass(&self, serial: u64) {
        self.passed.fetch_max(serial, Relaxed);
    }

    /// The fences that exist, if the caller has the only other handle.
    pub fn live_fences(self: &Arc<Self>) -> usize {
        Arc::strong_count(self) - 1
    }

    /// How often its fences have been asked anything.
    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }
}

#[derive(Clone)]
pub struct Fence {
    stream: Arc<Stream>,
    serial: u64,
}

impl Fence {
    pub fn finish(&self) {
        self.stream.pass(self.serial);
    }

    fn asked(&self) -> &Stream {
        self.stream.calls.fetch_add(1, Relaxed);
        &self.stream
    }
}

impl track::Fence for Fence {
    fn stream(&self) -> u64 {
        self.asked().number
    }

    fn serial(&self) -> u64 {
        self.asked();
        self.serial
    }

    fn is_finished(&self) -> bool {
        self.asked().passed.load(Relaxed) >= self.serial
    }

    fn settles(&self, earlier: &Self) -> bool {
        self.asked().context == earlier.stream.context
    }

    /// Every second one can, so that both ways are taken.
    fn move_to(&mut self, later: &Self) -> bool {
        let can = later.serial.is_multiple_of(2);
        if can {
            self.serial = later.serial;
        }
        can
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || !holds_a_lock(), "a fence was dropped under a lock");
    }
}
