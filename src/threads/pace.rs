//! When the pool's workers are worth waking and keeping awake, judged by how the last copies went.
//!
//! A worker that spins answers at once, and one that sleeps costs nothing. So workers spin during a copy, and
//! after it only if copies come back to back.
//!
//! When other programs keep the cores busy, a worker may lose its core while it holds a piece, and the caller
//! then waits for milliseconds. If that happens again soon, callers work alone for a while.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// The longest that a worker looks for the next job, and the longest pause between copies that are back to back.
pub(super) const PATIENCE: Duration = Duration::from_micros(200);
/// No piece takes this long on a core of its own.
pub(super) const STRAGGLING: Duration = Duration::from_millis(1);
/// After so many jobs with no straggler, one is taken for chance.
const CALM_JOBS: u64 = 32;
/// Callers work alone for so many times as long as a straggler made one wait, which bounds the time lost.
const ALONE_FOR_WAITS: u32 = 128;
const LONGEST_ALONE: Duration = Duration::from_secs(1);

/// Threads update it without a lock. A lost update only makes a guess worse.
pub(crate) struct Pace {
    created: Instant,
    under_way: AtomicUsize,
    is_back_to_back: AtomicBool,
    /// These two are microseconds after `created`.
    back_to_back_until: AtomicU64,
    alone_until: AtomicU64,
    calm_jobs: AtomicU64,
}

/// A copy that is under way.
pub(crate) struct UnderWay<'a>(&'a Pace);

impl Default for Pace {
    fn default() -> Self {
        let (under_way, is_back_to_back, back_to_back_until, alone_until) = Default::default();
        let created = Instant::now();
        let calm_jobs = AtomicU64::new(CALM_JOBS);
        Self { created, under_way, is_back_to_back, back_to_back_until, alone_until, calm_jobs }
    }
}

impl Pace {
    fn micros_in(&self, later: Duration) -> u64 {
        (self.created.elapsed() + later).as_micros() as u64
    }

    pub fn begin(&self) -> UnderWay<'_> {
        if self.under_way.fetch_add(1, Relaxed) == 0 {
            self.is_back_to_back
                .store(self.micros_in(Duration::ZERO) < self.back_to_back_until.load(Relaxed), Relaxed);
        }
        UnderWay(self)
    }

    /// Whether the latest copy came right after the one before it.
    pub fn is_back_to_back(&self) -> bool {
        self.is_back_to_back.load(Relaxed)
    }

    pub fn expects_work(&self) -> bool {
        self.under_way.load(Relaxed) > 0 || self.is_back_to_back()
    }

    /// Whether callers should work alone.
    pub fn is_crowded(&self) -> bool {
        self.micros_in(Duration::ZERO) < self.alone_until.load(Relaxed)
    }

    /// Notes how long a caller waited for the workers at the end of a job.
    pub fn note_wait(&self, wait: Duration) {
        let is_calm = self.calm_jobs.load(Relaxed) >= CALM_JOBS;
        if wait >= STRAGGLING {
            self.calm_jobs.store(0, Relaxed);
        } else if !is_calm {
            // Spinning workers read this cache line, so it is written only when it must be.
            self.calm_jobs.fetch_add(1, Relaxed);
        }
        if wait >= STRAGGLING && !is_calm {
            self.alone_until.store(self.micros_in(LONGEST_ALONE.min(wait * ALONE_FOR_WAITS)), Relaxed);
        }
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.back_to_back_until.store(self.0.micros_in(PATIENCE), Relaxed);
        self.0.under_way.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_straggler_soon_after_another_sends_the_workers_home() {
        let pace = Pace::default();
        let is_sent_home = || pace.alone_until.load(Relaxed) > 0;
        pace.note_wait(STRAGGLING);
        (0..CALM_JOBS).for_each(|_| pace.note_wait(Duration::ZERO));
        pace.note_wait(STRAGGLING);
        assert!(!is_sent_home());
        pace.note_wait(STRAGGLING);
        assert!(is_sent_home());
    }

    #[test]
    fn no_work_is_expected_after_a_lone_copy() {
        let pace = Pace::default();
        for _ in 0..2 {
            let copy = pace.begin();
            assert!(pace.expects_work());
            drop(copy);
            assert!(!pace.expects_work());
            std::thread::sleep(2 * PATIENCE);
        }
    }
}
