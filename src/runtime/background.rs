//! The threads that wait on behalf of futures, and that free what a capture has let go.
//!
//! A driver callback would do without them, but each pending one blocks one of the device's few hardware queues, and
//! so holds up other streams. Jobs form lanes, one for each stream. A stream finishes its work in order, so one thread
//! serves a whole lane. Threads start when they are needed, and end after a second with no job.
//!
//! The threads are limited in number, and a job that sleeps in the driver may never wake. So one more thread polls the
//! jobs that no thread is free for.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::error::Error;
use super::sync::{Condvar, Mutex, lock};

/// With more lanes than this waiting at once, the others are polled.
const MOST_THREADS: usize = 64;
/// A job that is due before the one that its lane is waiting in gets a further thread, up to this many.
const MOST_THREADS_PER_LANE: usize = 4;
const IDLE_LIFETIME: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

struct Job {
    /// Whether `run` would return without sleeping.
    is_ready: Arc<dyn Fn() -> bool + Send + Sync>,
    run: Box<dyn FnOnce() + Send>,
}

impl Job {
    fn run(self) {
        drop(self.is_ready);
        // A job runs other people's wakers and drops, and the rest of its lane must outlive their panics.
        // A panic's payload may panic again when it is dropped.
        std::mem::forget(catch_unwind(AssertUnwindSafe(self.run)));
    }
}

#[derive(Default)]
struct Lane {
    /// By their place in the lane, and then by their arrival.
    jobs: BTreeMap<(u64, u64), Job>,
    /// The places of the jobs that threads are in.
    running: Vec<u64>,
    is_listed: bool,
}

impl Lane {
    /// The first job, if it is due before those that threads are in.
    fn unserved(&self) -> Option<(&(u64, u64), &Job)> {
        self.jobs
            .first_key_value()
            .filter(|((place, _), _)| self.running.iter().all(|running| place < running))
    }

    fn needs_thread(&self) -> bool {
        self.running.len() < MOST_THREADS_PER_LANE && self.unserved().is_some()
    }
}

struct Pool {
    lanes: BTreeMap<u64, Lane>,
    /// The lanes that need a thread.
    listed: VecDeque<u64>,
    arrivals: u64,
    threads: usize,
    /// The threads that are in no job.
    idle: usize,
    has_poller: bool,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    lanes: BTreeMap::new(),
    listed: VecDeque::new(),
    arrivals: 0,
    threads: 0,
    idle: 0,
    has_poller: false,
});
static LANE_LISTED: Condvar = Condvar::new();

impl Pool {
    /// Lists the lane if it needs a thread, and forgets it if it is spent.
    fn update(&mut self, number: u64) {
        let Some(lane) = self.lanes.get_mut(&number) else { return };
        if lane.needs_thread() && !std::mem::replace(&mut lane.is_listed, true) {
            self.listed.push_back(number);
        } else if lane.jobs.is_empty() && lane.running.is_empty() {
            self.lanes.remove(&number);
        }
    }

    /// A job for the poller, unless a thread has taken it meanwhile.
    fn take(&mut self, number: u64, key: (u64, u64)) -> Option<Job> {
        let lane = self.lanes.get_mut(&number)?;
        let job = lane.jobs.remove(&key);
        if lane.is_listed && !lane.needs_thread() {
            lane.is_listed = false;
            self.listed.retain(|&listed| listed != number);
        }
        self.update(number);
        job
    }

    fn start_next(&mut self) -> Option<(u64, u64, Job)> {
        let number = self.listed.pop_front()?;
        let lane = self.lanes.get_mut(&number)?;
        let ((place, _), job) = lane.jobs.pop_first()?;
        lane.is_listed = false;
        lane.running.push(place);
        Some((number, place, job))
    }
}

/// Runs `job` on another thread, after the jobs of its `lane` that have a lower `place`.
///
/// # Errors
/// If there is no thread, and none can be started. The job is dropped then.
pub(super) fn run(
    lane: u64,
    place: u64,
    is_ready: impl Fn() -> bool + Send + Sync + 'static,
    job: impl FnOnce() + Send + 'static,
) -> Result<(), Error> {
    let job = Job { is_ready: Arc::new(is_ready), run: Box::new(job) };
    let mut pool = lock(&POOL);
    pool.arrivals += 1;
    let key = (place, pool.arrivals);
    pool.lanes.entry(lane).or_default().jobs.insert(key, job);
    pool.update(lane);
    if pool.listed.len() > pool.idle && pool.threads < MOST_THREADS {
        match thread::Builder::new().name("cuda-params".into()).spawn(|| serve(lock(&POOL))) {
            Ok(_) => (pool.threads, pool.idle) = (pool.threads + 1, pool.idle + 1),
            Err(error) if pool.threads == 0 => {
                // With no thread this is the only job. Its drop may call the driver, so it comes after the lock's.
                let only = pool.lanes.remove(&lane);
                pool.listed.clear();
                drop((pool, only));
                return Err(Error::System { action: "start a thread", cause: error.kind() });
            }
            Err(_) => {}
        }
    }
    if !pool.listed.is_empty() {
        LANE_LISTED.notify_one();
    }
    let is_lane_full = pool.lanes.get(&lane).is_some_and(|lane| !lane.is_listed && lane.unserved().is_some());
    if (is_lane_full || pool.listed.len() > pool.idle) && !pool.has_poller {
        pool.has_poller = thread::Builder::new().name("cuda-params".into()).spawn(poll).is_ok();
    }
    Ok(())
}

/// Runs a `job` that lets go of something, and may block. If there is no thread for it, it is dropped.
pub(crate) fn release(job: impl FnOnce() + Send + 'static) {
    /// No stream has this number.
    const LANE: u64 = u64::MAX;
    let _ = run(LANE, 0, || false, job);
}

/// Runs the unserved jobs that are ready, until there is no unserved one.
fn poll() {
    loop {
        let mut pool = lock(&POOL);
        let unserved = pool.lanes.iter().filter_map(|(&number, lane)| {
            lane.unserved().map(|(&key, job)| (number, key, job.is_ready.clone()))
        });
        let unserved = Vec::from_iter(unserved);
        pool.has_poller = !unserved.is_empty();
        drop(pool);
        if unserved.is_empty() {
            return;
        }
        let ready =
            unserved.into_iter().filter_map(|(number, key, is_ready)| is_ready().then_some((number, key)));
        let jobs = ready.filter_map(|(number, key)| lock(&POOL).take(number, key));
        if jobs.map(Job::run).count() == 0 {
            thread::sleep(POLL_INTERVAL);
        }
    }
}

fn serve(mut pool: MutexGuard<'static, Pool>) {
    loop {
        let waited = LANE_LISTED.wait_timeout_while(pool, IDLE_LIFETIME, |pool| pool.listed.is_empty());
        pool = waited.unwrap_or_else(PoisonError::into_inner).0;
        pool.idle -= 1;
        let Some((number, place, job)) = pool.start_next() else {
            pool.threads -= 1;
            return;
        };
        if !pool.listed.is_empty() {
            LANE_LISTED.notify_one();
        }
        drop(pool);
        job.run();
        pool = lock(&POOL);
        pool.idle += 1;
        pool.lanes.entry(number).or_default().running.retain(|&running| running != place);
        pool.update(number);
    }
}
