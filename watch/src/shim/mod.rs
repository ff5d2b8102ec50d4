//! The stand-in's side: it checks a call's blocks, reports, and passes the call on as it came.

mod block;
mod calls;
mod driver;
mod host;
mod send;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use block::Block;
use cuda_params::raw::{CUDA_ERROR_INVALID_VALUE, CUDA_SUCCESS, CUresult};
use cuda_params::{Ground, Rule, Severity, Violation};

use crate::message::Message;

static IS_OFF: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread is within a checked call. The driver may call its own exports.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which must not unwind. It leaves `errno` as it was, and cannot be where the thread is cancelled.
fn unnoticed<R>(work: impl FnOnce() -> R) -> R {
    const PTHREAD_CANCEL_DISABLE: i32 = 1;
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: i32, old: &mut i32) -> i32;
    }
    // SAFETY: it is this thread's own.
    let (errno, mut state) = (unsafe { *libc::__errno_location() }, 0);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut state);
    let result = work();
    pthread_setcancelstate(state, &mut 0);
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    result
}

/// Runs the stand-in's own code. A panic turns checking off for good, with one message.
fn guarded<R>(work: impl FnOnce() -> R) -> Option<R> {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    if IS_OFF.load(Relaxed) {
        return None;
    }
    if !HAS_STARTED.load(Relaxed) && !HAS_STARTED.swap(true, Relaxed) {
        // This library has a standard library of its own, so the hook is not the program's.
        panic::set_hook(Box::new(|panic| {
            if !IS_OFF.swap(true, Relaxed) {
                send::message(&Message::Fault(panic.to_string()));
            }
        }));
        unnoticed(|| send::message(&Message::Started));
    }
    unnoticed(|| panic::catch_unwind(AssertUnwindSafe(work)).ok())
}

/// Whether a finding stands only if the driver refuses the call. Another driver or device may take what the rules were
/// seen to refuse, and a copy's address may be a graph's allocation, which the driver does not know yet.
fn awaits_the_driver(finding: &Violation, block: &Block) -> bool {
    let is_unknown =
        finding.rule == Rule::NotDeviceMemory || (finding.rule, finding.limit) == (Rule::PastAllocation, 0);
    !host::is_on() && if is_unknown { block.moves_memory() } else { finding.rule.ground() == Ground::Refused }
}

/// Checks what `read` finds among a call's arguments, and makes the call.
///
/// # Safety
/// The block's array handles are those that the driver is about to use.
unsafe fn watch<'a>(
    name: &str,
    read: impl FnOnce() -> Option<Block<'a>>,
    call: impl FnOnce() -> CUresult,
) -> CUresult {
    if IS_INSIDE.replace(true) {
        return call();
    }
    // What the driver may accept is reported first, since the call may crash or never return.
    let checked = guarded(|| {
        let block = read()?;
        // SAFETY: the caller's promise.
        let findings = unsafe { block.findings(driver::current_context().as_ref()) };
        let at_once = findings.iter().filter(|finding| !awaits_the_driver(finding, &block));
        at_once.for_each(|finding| send::finding(finding, name, &block));
        Some((block, findings))
    });
    let result = call();
    if let Some((block, findings)) = checked.flatten().filter(|_| result != CUDA_SUCCESS) {
        guarded(|| {
            let later = findings.iter().filter(|finding| awaits_the_driver(finding, &block));
            later.for_each(|finding| send::finding(finding, name, &block));
            if result == CUDA_ERROR_INVALID_VALUE
                && findings.iter().all(|each| each.rule.severity() < Severity::Error)
            {
                send::unexplained(name, &block);
            }
        });
    }
    IS_INSIDE.set(false);
    result
}

#[test]
fn a_fault_of_its_own_turns_checking_off_and_the_call_goes_on() {
    let reads = Cell::new(0);
    for _ in 0..2 {
        let read = || {
            reads.set(reads.get() + 1);
            panic!("on purpose")
        };
        // SAFETY: there is no block.
        assert_eq!(unsafe { watch("cuMemcpy2D", read, || CUresult(77)) }, CUresult(77));
    }
    assert_eq!(reads.get(), 1);
}
