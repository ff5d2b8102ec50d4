//! Streams that run nothing, and marks that count their calls and watch where they are dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::sync::holds_a_lock;
use crate::track;

#[derive(Default)]
pub struct Stream {
    pub number: u64,
    pub context: u64,
    tickets: AtomicU64,
    /// The last ticket that is known to have finished.
    passed: AtomicU64,
    calls: AtomicU64,
}

impl Stream {
    pub fn new(number: u64, context: u64) -> Arc<Self> {
        Arc::new(Self { number, context, ..Self::default() })
    }

    pub fn next_mark(self: &Arc<Self>) -> Mark {
        Mark { stream: self.clone(), ticket: self.tickets.fetch_add(1, Relaxed) + 1 }
    }

    pub fn pass(&self, ticket: u64) {
        self.passed.fetch_max(ticket, Relaxed);
    }

    /// The marks that exist, if the caller has the only other handle.
    pub fn live_marks(self: &Arc<Self>) -> usize {
        Arc::strong_count(self) - 1
    }

    /// How often its marks have been asked anything.
    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }
}

#[derive(Clone)]
pub struct Mark {
    stream: Arc<Stream>,
    ticket: u64,
}

impl Mark {
    pub fn finish(&self) {
        self.stream.pass(self.ticket);
    }

    fn asked(&self) -> &Stream {
        self.stream.calls.fetch_add(1, Relaxed);
        &self.stream
    }
}

impl track::Mark for Mark {
    fn stream(&self) -> u64 {
        self.asked().number
    }

    fn ticket(&self) -> u64 {
        self.asked();
        self.ticket
    }

    fn is_finished(&self) -> bool {
        self.asked().passed.load(Relaxed) >= self.ticket
    }

    fn settles(&self, earlier: &Self) -> bool {
        self.asked().context == earlier.stream.context
    }

    /// Every second one can, so that both ways are taken.
    fn move_to(&mut self, later: &Self) -> bool {
        let can = later.ticket.is_multiple_of(2);
        if can {
            self.ticket = later.ticket;
        }
        can
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || !holds_a_lock(), "a mark was dropped under a lock");
    }
}
