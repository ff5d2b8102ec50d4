//! Watches, and fails on request, the calls that one thread makes.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::raw::{CUDA_SUCCESS, CUresult};

#[derive(Debug, Default)]
struct Record {
    calls: Vec<&'static str>,
    failures: Vec<(usize, CUresult)>,
    live_objects: usize,
    faults: Vec<String>,
}

#[derive(Clone, Debug, Default)]
struct SharedRecord(Arc<Mutex<Record>>);

impl SharedRecord {
    fn lock(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

thread_local! {
    static WATCHERS: RefCell<Vec<SharedRecord>> = const { RefCell::new(Vec::new()) };
}

fn for_each_watcher(visit: impl FnMut(&SharedRecord)) {
    // A thread that is ending has no probes left.
    WATCHERS.try_with(|watchers| watchers.borrow().iter().for_each(visit)).ok();
}

/// Watches the calls that this thread makes to the host back end, until it is dropped.
///
/// Other threads are neither seen nor affected, so tests can run in parallel. Probes may nest.
#[derive(Debug)]
pub struct Probe {
    record: SharedRecord,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Probe {
    /// Starts watching this thread.
    #[must_use]
    pub fn start() -> Self {
        let record = SharedRecord::default();
        WATCHERS.try_with(|watchers| watchers.borrow_mut().push(record.clone())).ok();
        Self { record, stays_on_its_thread: PhantomData }
    }

    /// The names of the functions called since the start, failed calls included.
    pub fn calls(&self) -> Vec<&'static str> {
        self.record.lock().calls.clone()
    }

    /// Makes the call with this index in [`calls`](Self::calls) fail with `code` and have no effect.
    pub fn fail_call(&self, index: usize, code: CUresult) {
        self.record.lock().failures.push((index, code));
    }

    /// The objects that this thread has made since the start and that no thread has freed.
    /// One that only went with its context still counts, unless that context had failed.
    pub fn live_objects(&self) -> usize {
        self.record.lock().live_objects
    }

    /// The misuses that this thread's calls have brought to light, each with the function's name.
    pub fn faults(&self) -> Vec<String> {
        self.record.lock().faults.clone()
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let is_another = |record: &SharedRecord| !Arc::ptr_eq(&record.0, &self.record.0);
        WATCHERS.try_with(|watchers| watchers.borrow_mut().retain(is_another)).ok();
    }
}

/// Runs before every call.
pub(super) fn gate(function: &'static str) -> CUresult {
    let mut answer = CUDA_SUCCESS;
    for_each_watcher(|record| {
        let mut record = record.lock();
        if let Some(&(_, code)) = record.failures.iter().find(|(index, _)| *index == record.calls.len()) {
            answer = code;
        }
        record.calls.push(function);
    });
    answer
}

pub(super) fn fault(what: fmt::Arguments<'_>) {
    for_each_watcher(|record| {
        let mut record = record.lock();
        let function = record.calls.last().copied().unwrap_or_default();
        record.faults.push(format!("{function}: {what}"));
    });
}

/// Counts one object as live until it is returned. Dropping it leaves the object counted.
#[derive(Default)]
pub(super) struct Ticket(Vec<SharedRecord>);

impl Ticket {
    pub fn issue() -> Self {
        let mut records = Vec::new();
        for_each_watcher(|record| {
            record.lock().live_objects += 1;
            records.push(record.clone());
        });
        Self(records)
    }

    pub fn hand_back(self) {
        self.0.iter().for_each(|record| record.lock().live_objects -= 1);
    }
}
