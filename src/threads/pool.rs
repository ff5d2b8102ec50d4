//! Threads that share the pieces of one job at a time with their caller.
//!
//! Each thread has a lane of pieces, and takes from the other lanes once its own is empty. It touches a job
//! only after it has claimed a piece, and the caller stays until every claimed piece is done. So the caller
//! never waits for a thread to wake, and a late thread finds nothing to claim.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::Instant;

use super::cache;
use super::pace::{PATIENCE, Pace, STRAGGLING, UnderWay};

/// Work that costs less is over before a sleeping thread could help, though the thread may help with the next.
const WAKING_COST: usize = 512 << 10;
/// The least work that is worth a thread that is awake, and the least that is worth a claim.
const LANE_COST: usize = 32 << 10;
const PIECE_COST: usize = 16 << 10;
const MOST_PIECES_EACH: usize = 32;
/// So many threads pack dense memory about as fast as the bus takes it.
const BUS_LANES: usize = 10;
/// A waker pays for each thread that it wakes. So the caller wakes one, and each worker this many.
const WAKES_EACH: usize = 4;

/// A copy within host memory that threads can share.
pub(crate) trait Pieces: Sync {
    /// What it costs, in bytes of a plain copy.
    fn cost(&self) -> usize;

    /// Copies one of `count` pieces, which share no byte and together make the copy.
    ///
    /// # Safety
    /// The host may read the source and write the destination, and no one else copies this piece. This
    /// thread calls `finish_streaming` before anything else touches the piece.
    unsafe fn copy_piece(&self, index: usize, count: usize);
}

pub(crate) struct Pool {
    shared: Arc<Shared>,
    /// They start when they are first wanted.
    workers: Mutex<Vec<JoinHandle<()>>>,
    started_lanes: AtomicUsize,
    /// Whether a caller's job has the workers.
    is_taken: AtomicBool,
    /// A forked child has the workers' handles, but not the workers.
    process: u32,
}

#[derive(Clone, Copy)]
struct Job {
    pieces: *const dyn Pieces,
    lanes: usize,
    pieces_each: usize,
}

/// Keeps what one thread writes from slowing the readers of its neighbours.
#[derive(Default)]
#[repr(align(128))]
struct Alone<T>(T);

#[derive(Default)]
struct Lane {
    /// Whoever lowers it from a positive value has claimed a piece.
    unclaimed: Alone<AtomicIsize>,
    is_awake: AtomicBool,
    thread: OnceLock<Thread>,
}

#[derive(Default)]
struct Shared {
    job: Alone<UnsafeCell<Option<Job>>>,
    unfinished: Alone<AtomicUsize>,
    /// The first is the caller's.
    lanes: Vec<Lane>,
    /// The lanes whose threads should be awake.
    wanted: AtomicUsize,
    stop: AtomicBool,
    pace: Alone<Pace>,
}

// SAFETY: `job` is written only while no piece is unfinished, and read only by the holder of one.
unsafe impl Sync for Shared {}
// SAFETY: the job's pointer stands for a shared borrow of something that is `Sync`.
unsafe impl Send for Job {}

impl Pool {
    /// A pool of up to `threads` with the caller.
    pub fn new(threads: usize) -> Self {
        let lanes = (0..threads).map(|_| Lane::default()).collect();
        let shared = Arc::new(Shared { lanes, ..Shared::default() });
        let (workers, is_taken) = Default::default();
        Self { shared, workers, started_lanes: AtomicUsize::new(1), is_taken, process: std::process::id() }
    }

    /// If the system refuses a thread, the others take its lane's pieces.
    fn start_workers(&self, lanes: usize) {
        for lane in self.started_lanes.fetch_max(lanes, Relaxed)..lanes {
            let theirs = self.shared.clone();
            let builder = thread::Builder::new().name("cuda-copy".into());
            let Ok(worker) = builder.spawn(move || theirs.serve(lane)) else { return };
            self.shared.lanes[lane].thread.get_or_init(|| worker.thread().clone());
            // Another caller may have tried to wake it already.
            worker.thread().unpark();
            self.workers.lock().unwrap_or_else(PoisonError::into_inner).push(worker);
        }
    }

    pub fn pace(&self) -> &Pace {
        &self.shared.pace.0
    }

    fn lanes_for(&self, cost: usize) -> usize {
        if self.pace().is_crowded() { 1 } else { (cost / LANE_COST).clamp(1, self.shared.lanes.len()) }
    }

    /// Waits for the pieces that workers hold. It sleeps before long, since one of them may need this core.
    fn wait_for_workers(&self) {
        let is_done = || self.shared.unfinished.0.load(Acquire) == 0;
        let start = Instant::now();
        while !spin_until(is_done, || start.elapsed() < STRAGGLING) {
            thread::sleep(PATIENCE);
        }
        self.pace().note_wait(start.elapsed());
    }

    /// Keeps the workers that are woken for a copy awake between its jobs.
    pub fn begin_copy(&self) -> UnderWay<'_> {
        self.pace().begin()
    }

    /// Starts to wake as many workers as work of this cost can keep busy.
    ///
    /// If the work `follows_bus`, more than a few would mostly spin, which only a stream of copies is worth.
    pub fn wake_workers(&self, cost: usize, follows_bus: bool) {
        let is_back_to_back = self.pace().is_back_to_back();
        if cost >= WAKING_COST || is_back_to_back {
            let wanted = self.lanes_for(cost).min(if follows_bus && !is_back_to_back {
                BUS_LANES
            } else {
                usize::MAX
            });
            if self.shared.wanted.load(Relaxed) != wanted {
                self.start_workers(wanted);
                self.shared.wanted.store(wanted, Relaxed);
            }
            self.shared.wake_after(0);
        }
    }

    /// Wakes workers, and carries out `pieces`.
    ///
    /// # Safety
    /// The pieces' memory is valid, and nothing else touches what they write.
    pub unsafe fn run_all(&self, pieces: &impl Pieces) {
        let _under_way = self.begin_copy();
        self.wake_workers(pieces.cost(), false);
        // SAFETY: the pieces' memory is valid, and no two write the same bytes.
        unsafe { self.run(pieces, || ()) }
    }

    /// Carries out `pieces`. The calling thread runs `first`, and then helps. While the workers have another
    /// caller's job, it does all the pieces itself.
    ///
    /// # Safety
    /// Until this returns or unwinds, the host may read the source and write the destination.
    pub unsafe fn run<R>(&self, pieces: &impl Pieces, first: impl FnOnce() -> R) -> R {
        struct Join<'a>(&'a Pool, usize);

        impl Drop for Join<'_> {
            fn drop(&mut self) {
                self.0.shared.work(0, self.1);
                self.0.wait_for_workers();
                self.0.is_taken.store(false, Release);
            }
        }

        let shared = &*self.shared;
        let lanes = self.lanes_for(pieces.cost());
        if lanes == 1 || self.is_taken.swap(true, Acquire) {
            let result = first();
            // SAFETY: the pieces' memory is valid, and nobody else has these pieces.
            unsafe { pieces.copy_piece(0, 1) };
            cache::finish_streaming();
            return result;
        }

        let pieces_each = (pieces.cost() / lanes / PIECE_COST).clamp(1, MOST_PIECES_EACH);
        // SAFETY: `is_taken` keeps other callers out, and the last job has no unfinished piece. The pointer's
        // lifetime is erased, and `Join` keeps the borrow until the last piece is finished.
        unsafe {
            let pieces =
                std::mem::transmute::<*const (dyn Pieces + '_), *const (dyn Pieces + 'static)>(pieces);
            *shared.job.0.get() = Some(Job { pieces, lanes, pieces_each });
        }
        shared.unfinished.0.store(lanes * pieces_each, Relaxed);
        let _join = Join(self, lanes);
        shared.lanes[..lanes]
            .iter()
            .for_each(|lane| lane.unclaimed.0.store(pieces_each.cast_signed(), Release));
        first()
    }
}

impl Lane {
    fn has_work(&self) -> bool {
        self.unclaimed.0.load(Relaxed) > 0
    }

    /// The pieces that were left, this one included.
    fn claim(&self) -> Option<usize> {
        let left = if self.has_work() { self.unclaimed.0.fetch_sub(1, Acquire) } else { 0 };
        usize::try_from(left).ok().filter(|&left| left > 0)
    }
}

impl Shared {
    /// Copies pieces until none is left in the first `lanes`, starting in its `own`.
    fn work(&self, own: usize, lanes: usize) {
        let mut done = 0;
        for lane in (own..lanes).chain(0..own) {
            while let Some(left) = self.lanes[lane].claim() {
                // SAFETY: this thread alone holds the piece, and `run` keeps the job valid until it is
                // counted as finished below.
                unsafe {
                    if let Some(Job { pieces, lanes, pieces_each }) = *self.job.0.get() {
                        (*pieces).copy_piece((lane + 1) * pieces_each - left, lanes * pieces_each);
                    }
                }
                done += 1;
            }
        }
        if done > 0 {
            cache::finish_streaming();
            self.unfinished.0.fetch_sub(done, Release);
        }
    }

    fn serve(&self, own: usize) {
        let lane = &self.lanes[own];
        loop {
            while !lane.is_awake.load(Acquire) && !self.stop.load(Acquire) {
                thread::park();
            }
            if self.stop.load(Acquire) {
                return;
            }
            self.wake_after(own);
            // A thread that comes late finds its own lane emptied, and can still help with the others.
            self.work(own, self.lanes.len());
            while self.finds_work_in(lane) {
                self.wake_after(own);
                self.work(own, self.lanes.len());
            }
            lane.is_awake.store(false, Release);
        }
    }

    fn finds_work_in(&self, lane: &Lane) -> bool {
        let start = Instant::now();
        spin_until(|| lane.has_work(), || self.pace.0.expects_work() && start.elapsed() < PATIENCE)
    }

    /// Wakes the wanted threads that are this lane's to wake.
    fn wake_after(&self, own: usize) {
        let next = own.checked_sub(1).map_or(1..2, |rank| 2 + rank * WAKES_EACH..2 + own * WAKES_EACH);
        for lane in self.lanes.iter().take(next.end.min(self.wanted.load(Relaxed))).skip(next.start) {
            if !lane.is_awake.load(Relaxed) && !lane.is_awake.swap(true, Release) {
                lane.thread.get().into_iter().for_each(Thread::unpark);
            }
        }
    }
}

/// Whether `is_ready` came true in time. It does not yield, which on a busy core would cost a whole time slice.
fn spin_until(is_ready: impl Fn() -> bool, goes_on: impl Fn() -> bool) -> bool {
    while goes_on() {
        for _ in 0..32 {
            if is_ready() {
                return true;
            }
            std::hint::spin_loop();
        }
    }
    is_ready()
}

impl Drop for Pool {
    fn drop(&mut self) {
        let workers = self.workers.get_mut().unwrap_or_else(PoisonError::into_inner);
        if self.process != std::process::id() {
            return workers.drain(..).for_each(std::mem::forget);
        }
        self.shared.stop.store(true, Release);
        workers.iter().for_each(|worker| worker.thread().unpark());
        workers.drain(..).for_each(|worker| _ = worker.join());
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::geometry::{Mapping, Pitched};
    use crate::threads::Shuffle;

    #[test]
    fn a_job_is_finished_on_every_way_out_and_then_the_workers_sleep() {
        let pool = Pool::new(7);
        let src = Vec::from_iter(0..1_u32 << 18);
        for panics in [false, true, false] {
            let mut dst = vec![0_u32; src.len()];
            let starts = [src.as_ptr().expose_provenance(), dst.as_mut_ptr().expose_provenance()];
            let packing =
                Shuffle { mapping: Mapping::of_boxes(starts, [&Pitched::of_slice(&src); 2]), streams: true };
            let _under_way = pool.begin_copy();
            pool.wake_workers(packing.cost(), false);
            // SAFETY: nothing else touches the vectors during the call.
            let run = || unsafe { pool.run(&packing, || assert!(!panics, "on purpose")) };
            assert_eq!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).is_err(), panics);
            assert!(dst == src);
        }
        let is_asleep = || pool.shared.lanes.iter().all(|lane| !lane.is_awake.load(Acquire));
        let start = Instant::now();
        while !is_asleep() {
            assert!(start.elapsed() < Duration::from_secs(60));
            thread::sleep(PATIENCE);
        }
    }
}
