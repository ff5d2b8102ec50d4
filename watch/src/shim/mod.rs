//! The stand-in's side: it looks at a call before and after the driver has it, reports, and passes it on as it came.
//!
//! `calls.rs` lists the driver's functions, and turns each call into one of the types that implement [`Watched`].

mod allocations;
mod arguments;
mod block;
mod calls;
mod check;
mod display;
mod driver;
mod ends;
mod guard;
mod host;
mod launch;
mod look_up;
mod memory;
mod notice;
mod object_calls;
mod objects;
mod per_thread;
mod pinned;
mod sanitizer;
mod send;
mod site;
mod start;
mod state;
mod symbol;
mod transfer;
mod waits;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cuda_params::raw::{CUDA_ERROR_NOT_SUPPORTED, CUDA_SUCCESS, CUresult};
use notice::Notices;

use crate::message::Message;

static IS_OFF: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread is within a checked call. The driver may call its own exports.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// What one call does, as far as the watcher cares.
trait Watched {
    /// What the driver may accept is reported here, since the call may crash or never return.
    fn before(&mut self, _: &mut Notices) {}

    fn after(&mut self, _: CUresult, _: &mut Notices) {}

    /// Its arguments, for a finding.
    fn describe(&self) -> String {
        String::new()
    }
}

impl<T: Watched> Watched for Option<T> {
    fn before(&mut self, notices: &mut Notices) {
        self.iter_mut().for_each(|watched| watched.before(notices));
    }

    fn after(&mut self, result: CUresult, notices: &mut Notices) {
        self.iter_mut().for_each(|watched| watched.after(result, notices));
    }

    fn describe(&self) -> String {
        self.as_ref().map(T::describe).unwrap_or_default()
    }
}

impl<A: Watched, B: Watched> Watched for (A, B) {
    fn before(&mut self, notices: &mut Notices) {
        self.0.before(notices);
        self.1.before(notices);
    }

    fn after(&mut self, result: CUresult, notices: &mut Notices) {
        self.0.after(result, notices);
        self.1.after(result, notices);
    }

    fn describe(&self) -> String {
        self.0.describe()
    }
}

/// Whether a call's work counts as queued. What the host back end cannot run counts too, so that the verdict is a GPU's.
fn is_queued(result: CUresult) -> bool {
    result == CUDA_SUCCESS || (result == CUDA_ERROR_NOT_SUPPORTED && host::is_on())
}

/// Runs `work`, which must not unwind. It leaves `errno` as it was, and cannot be where the thread is cancelled.
fn unnoticed<R>(work: impl FnOnce() -> R) -> R {
    const PTHREAD_CANCEL_DISABLE: i32 = 1;
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: i32, old: &mut i32) -> i32;
    }
    // SAFETY: the place is this thread's own.
    let errno = unsafe { *libc::__errno_location() };
    let mut state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut state);
    let result = work();
    pthread_setcancelstate(state, &mut 0);
    // SAFETY: the place is this thread's own.
    unsafe { *libc::__errno_location() = errno };
    result
}

/// Turns checking off for good, with one message.
fn turn_off(why: String) {
    if !IS_OFF.swap(true, Relaxed) {
        guard::release_all();
        send::message(&Message::Fault(why));
    }
}

/// Runs the stand-in's own code. A panic turns checking off.
fn catching_panics<R>(work: impl FnOnce() -> R) -> Option<R> {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    if IS_OFF.load(Relaxed) {
        return None;
    }
    if !HAS_STARTED.load(Relaxed) && !HAS_STARTED.swap(true, Relaxed) {
        // This library has a standard library of its own, so the hook is not the program's.
        panic::set_hook(Box::new(|panic| {
            turn_off(format!("the watcher had a fault of its own: {panic}"));
        }));
    }
    unnoticed(|| panic::catch_unwind(AssertUnwindSafe(work)).ok())
}

/// Watches what `read` finds among a call's arguments, and makes the call.
fn watch<T: Watched>(
    name: &'static str,
    read: &mut dyn FnMut() -> Option<T>,
    call: &mut dyn FnMut() -> CUresult,
) -> CUresult {
    if IS_INSIDE.replace(true) {
        return call();
    }
    let mut notices = Notices::new(name);
    let mut watched = None;
    catching_panics(|| {
        watched = read();
        if let Some(watched) = &mut watched {
            send::shared().checked_calls.fetch_add(1, Relaxed);
            watched.before(&mut notices);
            notices.send(|| watched.describe());
        }
    });
    let result = call();
    if let Some(watched) = &mut watched {
        catching_panics(|| {
            watched.after(result, &mut notices);
            notices.send(|| watched.describe());
        });
    }
    IS_INSIDE.set(false);
    result
}

#[test]
fn a_fault_of_its_own_turns_checking_off_and_the_call_goes_on() {
    let mut reads = 0;
    for _ in 0..2 {
        let mut read = || -> Option<start::Start> {
            reads += 1;
            panic!("on purpose")
        };
        assert_eq!(watch("cuMemcpy2D", &mut read, &mut || CUresult(77)), CUresult(77));
    }
    assert_eq!(reads, 1);
    // The other tests of this program need their panics shown.
    drop(panic::take_hook());
}
