//! Freeing objects without a wait for other people's work.
//!
//! A drop waits for the object's own work, and frees it. In two cases the free is put off:
//!
//! - Device memory whose event also covers later work on its stream is freed once that event is reached. So is memory
//!   that another library has given back on a stream that may be stalled.
//! - An object whose free waits for the device is freed once no stream of its context is [stalled](super::stalls).
//!
//! Later drops and allocations free what has become ready. So does one thread for each context that has such objects.
//! Only that thread drops what they held, since an owner's drop may take locks or panic.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use std::{mem, thread};

use super::fence::Fence;
use super::handle::Context;
use super::remains::{Holds, Remains};
use super::resource::Handle;
use super::stalls::DeviceWait;
use crate::raw::{CUDA_ERROR_OUT_OF_MEMORY, CUcontext, CUdeviceptr};
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};
use crate::runtime::track::Fence as _;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// With more frees than this held back, and more of the host's memory in them, the program is taken to be never
/// without a stall.
const MOST_HELD_BACK: (usize, u64) = (16, 1 << 30);

/// An object, and the ends of the work that uses it.
struct Free {
    fences: Vec<Fence>,
    remains: Remains,
    /// Set once it has been put off.
    host_bytes: u64,
}

#[derive(Default)]
struct Deferred {
    behind_work: VecDeque<Free>,
    behind_stalls: VecDeque<Free>,
    /// Those that have been made, and still hold something else.
    made: Vec<Free>,
    host_bytes: u64,
    /// The threads that have taken frees out of the lists.
    workers: usize,
    has_thread: bool,
}

/// By handle, since several `Context`s may share one of the driver's.
static CONTEXTS: Mutex<BTreeMap<CUcontext, Deferred>> = Mutex::new(BTreeMap::new());

/// Frees `remains` once the work that ends at `fences` has finished.
///
/// # Safety
/// No other work uses the object.
pub(super) unsafe fn free_after(fences: Vec<Fence>, remains: Remains) {
    let context = remains.context.as_raw();
    let waits_for_device = remains.waits_for_device();
    let mut free = Free { fences, remains, host_bytes: 0 };
    let may_be_stalled =
        free.remains.is_exported() && DeviceWait::unless_stalled(&free.remains.context).is_none();
    free.fences.iter_mut().for_each(|fence| fence.may_stall |= may_be_stalled);
    let has_later_work =
        free.remains.in_stream_order().is_some() && free.fences.iter().any(Fence::has_later_work);
    let would_wait_for_others = (has_later_work || may_be_stalled)
        && free.fences.iter().all(|fence| fence.lazy_event.progress.context == free.remains.context)
        && free.fences.iter().all(|fence| fence.lazy_event.close().is_ok())
        && free.fences.iter().any(Fence::is_running);
    if would_wait_for_others || !free.run() {
        return defer(context, free);
    }
    free_first_ready(context);
    if waits_for_device {
        free_behind_stalls(context);
    }
}

/// Frees device memory once its stream has reached `fence`, with no wait. With no fence, it frees it now.
///
/// # Safety
/// `address` is an allocation of `context` that nothing else frees, and no other work uses.
pub(crate) unsafe fn free_temporary(
    context: &Context,
    address: CUdeviceptr,
    fence: Option<Fence>,
) -> Result<(), Error> {
    let closed = fence.iter().try_for_each(|fence| fence.lazy_event.close().map(drop));
    // SAFETY: only this frees the allocation, and only the work before `fence` uses it.
    unsafe {
        let remains = Remains::new(context.clone(), Handle::Device(address), Holds::Nothing, false);
        match fence {
            Some(fence) if closed.is_ok() => {
                defer(context.as_raw(), Free { fences: vec![fence], remains, host_bytes: 0 })
            }
            fence => free_after(Vec::from_iter(fence), remains),
        }
    }
    closed
}

impl Free {
    /// Waits for the work, and frees the object. False if a stalled stream is in the way.
    fn run(&mut self) -> bool {
        // SAFETY: the fences cover its work, and whoever gets true drops it.
        unsafe { self.remains.free(Fence::wait_for_all(&mem::take(&mut self.fences))) }
    }
}

fn defer(context: CUcontext, mut free: Free) {
    free.host_bytes = free.remains.host_bytes();
    let mut contexts = lock(&CONTEXTS);
    let deferred = contexts.entry(context).or_default();
    deferred.host_bytes += free.host_bytes;
    if free.fences.is_empty() { &mut deferred.behind_stalls } else { &mut deferred.behind_work }
        .push_back(free);
    if !deferred.has_thread {
        // If none starts, the next free that is put off tries again.
        let thread = thread::Builder::new().name("cuda-params".into());
        deferred.has_thread = thread.spawn(move || serve(context)).is_ok();
    }
}

fn serve(context: CUcontext) {
    loop {
        thread::sleep(POLL_INTERVAL);
        // The frees of other streams are not to wait behind those of a busy one.
        let mut busy_streams = BTreeSet::new();
        let mut is_running = |fence: &Fence| {
            let stream = fence.stream();
            !fence.is_finished()
                && (busy_streams.contains(&stream) || fence.is_running() && busy_streams.insert(stream))
        };
        work_on(
            context,
            |deferred| mem::take(&mut deferred.behind_work),
            |free| !free.fences.iter().any(&mut is_running),
        );
        free_behind_stalls(context);
        drop_made(context);
        if let Entry::Occupied(entry) = lock(&CONTEXTS).entry(context)
            && let Deferred { behind_work, behind_stalls, made, workers: 0, .. } = entry.get()
            && made.is_empty()
            && behind_work.is_empty()
            && behind_stalls.is_empty()
        {
            entry.remove();
            return;
        }
    }
}

fn drop_made(context: CUcontext) {
    let next = || {
        let mut contexts = lock(&CONTEXTS);
        let deferred = contexts.get_mut(&context)?;
        deferred.made.pop().inspect(|_| deferred.workers += 1)
    };
    while let Some(free) = next() {
        // A panic's payload may panic again when it is dropped.
        mem::forget(catch_unwind(AssertUnwindSafe(|| drop(free))));
        lock(&CONTEXTS).entry(context).or_default().workers -= 1;
    }
}

/// Runs those of the frees that `take` gives which are ready, and puts the others back. Says whether it ran any.
fn work_on(
    context: CUcontext,
    take: impl FnOnce(&mut Deferred) -> VecDeque<Free>,
    mut is_ready: impl FnMut(&Free) -> bool,
) -> bool {
    let taken = lock(&CONTEXTS).get_mut(&context).map(|deferred| {
        deferred.workers += 1;
        take(deferred)
    });
    let Some(taken) = taken else { return false };
    let mut done = Vec::new();
    let mut left = Vec::new();
    for mut free in taken {
        if is_ready(&free) && free.run() { done.push(free) } else { left.push(free) }
    }
    let mut contexts = lock(&CONTEXTS);
    let deferred = contexts.entry(context).or_default();
    deferred.workers -= 1;
    for free in left.into_iter().rev() {
        if free.fences.is_empty() { &mut deferred.behind_stalls } else { &mut deferred.behind_work }
            .push_front(free);
    }
    let has_run_any = !done.is_empty();
    deferred.host_bytes -= done.iter().map(|free| free.host_bytes).sum::<u64>();
    deferred.made.extend(done.extract_if(.., |free| free.remains.holds_more()));
    // The others may be the last holders of the context, so they are dropped after the lock.
    drop(contexts);
    has_run_any
}

/// Refuses more of the host's memory to a program whose stalls keep it from ever giving any back.
pub(crate) fn check_held_back(context: &Context) -> Result<(), Error> {
    let is_too_much = || {
        lock(&CONTEXTS).get(&context.as_raw()).is_some_and(|deferred| {
            deferred.behind_stalls.len() > MOST_HELD_BACK.0 && deferred.host_bytes > MOST_HELD_BACK.1
        })
    };
    if is_too_much() {
        free_behind_stalls(context.as_raw());
    }
    if is_too_much() {
        return Err(Error::Stalled("over 1 GiB of dropped pinned or managed memory could not be freed"));
    }
    Ok(())
}

/// Frees device memory whose work has finished, from the oldest up to the first that is in use.
pub(super) fn free_first_ready(context: CUcontext) {
    let oldest = |deferred: &mut Deferred| VecDeque::from_iter(deferred.behind_work.pop_front());
    while work_on(context, oldest, |free| !free.fences.iter().any(Fence::is_running)) {}
}

/// Frees what stalls have held back, if they are over. That waits for the device.
pub(crate) fn free_behind_stalls(context: CUcontext) {
    let oldest = |deferred: &mut Deferred| VecDeque::from_iter(deferred.behind_stalls.pop_front());
    while work_on(context, oldest, |_| true) {}
}

/// Runs `allocate`, and again for as long as it runs out of memory while frees are on their way. It does not wait for
/// one that a stall holds back, since the caller may be the one to end that.
pub(crate) fn with_room<R>(
    context: &Context,
    mut allocate: impl FnMut() -> Result<R, Error>,
) -> Result<R, Error> {
    let handle = context.as_raw();
    free_first_ready(handle);
    let mut may_gain = lock(&CONTEXTS).contains_key(&handle);
    loop {
        match allocate() {
            Err(error) if may_gain && error.code() == Some(CUDA_ERROR_OUT_OF_MEMORY) => {}
            result => return result,
        }
        thread::sleep(POLL_INTERVAL);
        let is_stalled = DeviceWait::unless_stalled(context).is_none();
        free_first_ready(handle);
        free_behind_stalls(handle);
        let will_end = |free: &Free| !is_stalled || !free.fences.iter().any(|fence| fence.may_stall);
        may_gain = lock(&CONTEXTS).get(&handle).is_some_and(|deferred| {
            let has_more = !deferred.made.is_empty() || deferred.behind_work.iter().any(will_end);
            deferred.workers > 0 || deferred.has_thread && has_more
        });
    }
}
