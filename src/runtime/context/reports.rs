//! The places in pinned memory where kernels report bad indices, and who has to look there.
//!
//! Each call and graph node with unchecked indices has a place. A stream watches those of its work. Memory
//! watches those of the work that wrote it, or that wrote what it was made from. The first wait to look takes the error.
//! If that blocks another thread than the one that queued the work, it leaves a copy for that one.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use super::handle::KeepAlive;
use crate::kernels::{self, BadIndex, REPORT_BYTES};
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};

pub(super) const PAGE_BYTES: usize = 4096;
/// A thread that only queues work never takes its copies, so the oldest go.
const MOST_LEFT: usize = 256;

/// Unlike `thread::current`, this works while a thread ends.
fn this_thread() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: u64 = NEXT.fetch_add(1, SeqCst));
    NUMBER.with(|number| *number)
}

/// All the places of a context.
#[derive(Default)]
pub(crate) struct Reports {
    is_used: AtomicBool,
    places: Mutex<Places>,
}

#[derive(Default)]
struct Places {
    all: Vec<Place>,
    /// The errors that other threads have taken, each with its place's number and the thread that it is left for.
    left: VecDeque<(usize, u64, Error)>,
    /// The numbers of those that nobody holds, oldest first, since a stream that is gone may have work left.
    free: VecDeque<usize>,
    pages: Vec<KeepAlive>,
}

struct Place {
    address: usize,
    /// A wait for the context leaves those of blocking calls alone.
    work: Work,
    /// The last to queue work that reports here.
    thread: u64,
}

/// One place. After its drop, a wait for the context still finds what it holds.
pub(crate) struct Report {
    reports: Arc<Reports>,
    number: usize,
    pub address: usize,
    /// Whether a graph writes it, which may be launched again and unseen.
    is_recorded: bool,
    is_retired: AtomicBool,
}

/// The right to give a report's address to kernels. It is kept until they have finished.
pub(crate) struct Reporter(pub Arc<Report>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    Blocking,
    Queued,
    Recorded,
}

impl Places {
    fn is_clear(&self, number: usize) -> bool {
        // SAFETY: the pages last as long as `self`.
        !unsafe { kernels::has_report(self.all[number].address) }
            && self.left.iter().all(|left| left.0 != number)
    }

    /// Takes what a kernel has written, or what was left for `thread`.
    fn take(&mut self, number: usize, thread: u64) -> Option<Error> {
        let left = self.left.iter().position(|left| (left.0, left.1) == (number, thread));
        if let Some((.., error)) = left.and_then(|position| self.left.remove(position)) {
            return Some(error);
        }
        let place = &self.all[number];
        // SAFETY: the pages last as long as `self`.
        let BadIndex { side, place: position, value, length } =
            unsafe { kernels::take_report(place.address) }?;
        let error = Error::BadIndex { side, place: position, value, length };
        if place.thread != thread {
            self.left.retain(|left| (left.0, left.1) != (number, place.thread));
            self.left.push_back((number, place.thread, error.clone()));
            self.left.drain(..self.left.len().saturating_sub(MOST_LEFT));
        }
        Some(error)
    }
}

impl Reports {
    /// # Safety
    /// `new_page` gives [`PAGE_BYTES`] of pinned zeros, which last as long as their owner.
    pub(super) unsafe fn take(
        self: &Arc<Self>,
        work: Work,
        new_page: impl Fn() -> Result<(KeepAlive, usize), Error>,
    ) -> Result<Reporter, Error> {
        loop {
            let mut places = lock(&self.places);
            let empty = places.free.iter().position(|&number| places.is_clear(number));
            if let Some(number) = empty.and_then(|position| places.free.remove(position)) {
                let address = places.all[number].address;
                places.all[number] = Place { address, work, thread: this_thread() };
                self.is_used.store(true, SeqCst);
                let is_recorded = work == Work::Recorded;
                let report =
                    Report { reports: self.clone(), number, address, is_recorded, is_retired: false.into() };
                return Ok(Reporter(Arc::new(report)));
            }
            drop(places);
            let (page, base) = new_page()?;
            let Places { all, free, pages, .. } = &mut *lock(&self.places);
            free.extend(all.len()..all.len() + PAGE_BYTES / REPORT_BYTES);
            all.extend((base..base + PAGE_BYTES).step_by(REPORT_BYTES).map(|address| Place {
                address,
                work: Work::Blocking,
                thread: 0,
            }));
            pages.push(page);
        }
    }

    /// Whether any work has ever had a place.
    #[inline]
    pub fn is_used(&self) -> bool {
        self.is_used.load(SeqCst)
    }

    /// Takes a bad index that any queued work has met.
    pub fn check(&self) -> Result<(), Error> {
        let mut places = lock(&self.places);
        let thread = this_thread();
        let numbers = 0..places.all.len();
        let take = |number: usize| {
            (places.all[number].work != Work::Blocking).then(|| places.take(number, thread))?
        };
        numbers.into_iter().find_map(take).map_or(Ok(()), Err)
    }
}

impl Report {
    /// Takes the bad index that it holds.
    pub fn check(&self) -> Result<(), Error> {
        lock(&self.reports.places).take(self.number, this_thread()).map_or(Ok(()), Err)
    }

    /// A task moves between threads, so its future stands for the one that queued the work.
    pub fn check_for_future(&self) -> Result<(), Error> {
        let mut places = lock(&self.reports.places);
        let thread = places.all[self.number].thread;
        places.take(self.number, thread).map_or(Ok(()), Err)
    }

    /// This thread launches a graph that reports here.
    pub fn note_launch(&self) {
        lock(&self.reports.places).all[self.number].thread = this_thread();
    }

    fn is_clear(&self) -> bool {
        lock(&self.reports.places).is_clear(self.number)
    }

    fn is_spent(&self) -> bool {
        self.is_retired.load(SeqCst) && self.is_clear()
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        lock(&self.reports.places).free.push_back(self.number);
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.0.is_retired.store(true, SeqCst);
    }
}

/// The reports that a wait for a stream, or for some memory, looks at.
#[derive(Default)]
pub(crate) struct Watched {
    is_used: AtomicBool,
    /// Each with the serials of the stream's work that it bears on.
    reports: Mutex<Vec<(Arc<Report>, RangeInclusive<u64>)>>,
}

impl Watched {
    /// The serials of what has no place in a stream, such as memory or someone else's graph.
    pub const ALWAYS: RangeInclusive<u64> = 0..=u64::MAX;

    pub fn add(&self, reports: &[Arc<Report>], serials: RangeInclusive<u64>) {
        if reports.is_empty() {
            return;
        }
        let mut all = lock(&self.reports);
        all.extend(reports.iter().map(|report| (report.clone(), serials.clone())));
        // The caller's reports hold the pages, so no drop here frees them.
        all.retain(|(report, _)| !report.is_spent());
        all.sort_by_key(|(report, _)| report.address);
        all.dedup_by(|(new, serials), (known, kept)| {
            let is_same = Arc::ptr_eq(new, known);
            if is_same {
                *kept = *kept.start().min(serials.start())..=*kept.end().max(serials.end());
            }
            is_same
        });
        self.is_used.store(true, SeqCst);
    }

    /// Those that bear on the work up to this `serial`.
    #[inline]
    pub fn up_to(&self, serial: u64) -> Vec<Arc<Report>> {
        if !self.is_used.load(SeqCst) {
            return Vec::new();
        }
        lock(&self.reports)
            .iter()
            .filter(|(_, serials)| *serials.start() <= serial)
            .map(|(report, _)| report.clone())
            .collect()
    }

    /// Takes a bad index of a stream's work up to this `serial`, which has finished.
    #[inline]
    pub fn check_up_to(&self, serial: u64) -> Result<(), Error> {
        let reports = self.up_to(serial);
        if reports.is_empty() {
            return Ok(());
        }
        let checked = reports.iter().try_for_each(|report| report.check());
        lock(&self.reports).retain(|(report, serials)| *serials.end() > serial || !report.is_clear());
        checked
    }

    /// Those of some memory. Once the work that wrote it `has_finished`, only graphs and bad indices need watching.
    #[inline]
    pub fn of_memory(&self, has_finished: impl FnOnce() -> bool) -> Vec<Arc<Report>> {
        let mut reports = self.up_to(u64::MAX);
        if !reports.is_empty() && has_finished() {
            let over =
                Vec::from_iter(reports.extract_if(.., |report| !report.is_recorded && report.is_clear()));
            // Both lists are sorted by address. Another thread may have added unfinished work since.
            lock(&self.reports).retain(|(report, _)| {
                over.binary_search_by_key(&report.address, |over| over.address).is_err()
            });
        }
        reports
    }
}
