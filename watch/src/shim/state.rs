//! What the stand-in remembers of its process.
//!
//! One lock guards it. Whoever holds that calls neither the driver nor the loader, and sends nothing, so it never waits
//! for the program.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::allocations::Allocations;
use super::notice::{EarlierCall, Notices};
use super::objects::Objects;
use super::pinned::QueuedCopies;
use crate::order::{Awaited, Order, Stream};

#[derive(Default)]
pub struct State {
    pub order: Order<Arc<EarlierCall>>,
    pub allocations: Allocations,
    pub objects: Objects,
    pub pinned: QueuedCopies,
    /// The program has asked that blocking copies and fills always wait until they are done.
    pub syncs_memory_operations: bool,
    /// A green context shares its waits with another context.
    pub has_green_contexts: bool,
    /// The driver does not know a graph's allocations until it runs.
    pub has_graph_memory: bool,
}

/// Null, or leaked.
static STATE: AtomicPtr<Mutex<State>> = AtomicPtr::new(null_mut());

#[cold]
fn create() {
    static IS_READY_FOR_FORK: AtomicBool = AtomicBool::new(false);
    /// Another thread may have held the lock, and a child has none of its parent's streams.
    extern "C" fn start_afresh() {
        STATE.store(null_mut(), Release);
    }
    if !IS_READY_FOR_FORK.swap(true, AcqRel) {
        // SAFETY: the handler only stores to an atomic, and this library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(start_afresh)) };
    }
    let _ = STATE.compare_exchange(null_mut(), Box::leak(Box::default()), AcqRel, Acquire);
}

impl State {
    pub fn lock() -> MutexGuard<'static, Self> {
        loop {
            // SAFETY: the pointer is null, or from a box that is never freed.
            match unsafe { STATE.load(Acquire).as_ref() } {
                Some(state) => return state.lock().unwrap_or_else(PoisonError::into_inner),
                None => create(),
            }
        }
    }

    // Once the host may know that a copy is done, it may touch its memory. So these three end the watch on it.

    pub fn wait(&mut self, awaited: &Awaited, notices: &mut Notices) {
        self.order.wait(awaited);
        self.pinned.finish_done(&self.order, notices);
    }

    pub fn settle_all(&mut self, notices: &mut Notices) {
        self.order.settle_all();
        self.pinned.finish_done(&self.order, notices);
    }

    pub fn barrier(&mut self, stream: Stream, notices: &mut Notices) {
        self.order.barrier(stream);
        self.pinned.finish_done(&self.order, notices);
    }
}
