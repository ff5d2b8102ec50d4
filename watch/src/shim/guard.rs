//! `--guard`: protects the pages of pinned memory under a queued copy, so that the host's touch faults where it happens.
//!
//! The handler reports, gives the pages back and lets the instruction run again. Other faults go on to the handler that
//! was there before. Only pages that lie wholly within the copy are protected, so their fault is never a neighbour's.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::notice::{EarlierCall, Notice};
use super::site::Site;
use super::{IS_INSIDE, catching_panics, send, unnoticed};
use crate::message::Message;
use crate::order::{Access, Use};
use crate::rules::OwnRule;

/// The cause of a fault on a page that is mapped.
const SEGV_ACCERR: i32 = 2;

struct Pages {
    range: Range<usize>,
    access: Access,
    origin: Arc<EarlierCall>,
    was_touched: AtomicBool,
}

pub struct Guard(Arc<Pages>);

/// Nobody touches the program's memory while holding this, so the handler may take it.
static PROTECTED: Mutex<Vec<Arc<Pages>>> = Mutex::new(Vec::new());
static OLD_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

fn protected() -> MutexGuard<'static, Vec<Arc<Pages>>> {
    PROTECTED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pages {
    fn allow(&self, access: i32) -> bool {
        // SAFETY: these pages hold only a copy's bytes, and the handler gives them back to whoever touches them.
        unsafe {
            libc::mprotect(std::ptr::without_provenance_mut(self.range.start), self.range.len(), access) == 0
        }
    }

    fn give_back(&self) {
        self.allow(libc::PROT_READ | libc::PROT_WRITE);
    }
}

/// Gives back the first pages that `pick` chooses.
fn release(pick: impl Fn(&Arc<Pages>) -> bool) -> Option<Arc<Pages>> {
    let mut all = protected();
    let index = all.iter().position(pick)?;
    all[index].give_back();
    Some(all.swap_remove(index))
}

/// For when checking stops. A panic may have come while the lock was held.
pub fn release_all() {
    PROTECTED.try_lock().into_iter().for_each(|mut all| all.drain(..).for_each(|pages| pages.give_back()));
}

impl Guard {
    pub fn new(used: &Use, origin: &Arc<EarlierCall>) -> Option<Self> {
        if send::shared().is_guarding.load(Relaxed) == 0 || used.region.has_gaps() {
            return None;
        }
        // SAFETY: the call has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let span = used.region.span();
        let range = (span.start as usize).next_multiple_of(page)..span.end as usize / page * page;
        if range.is_empty() || !is_handler_ours() {
            return None;
        }
        let pages =
            Arc::new(Pages { range, access: used.access, origin: origin.clone(), was_touched: false.into() });
        let mut all = protected();
        all.push(pages.clone());
        pages.allow(if used.access == Access::Read { libc::PROT_READ } else { libc::PROT_NONE });
        Some(Self(pages))
    }

    /// Whether a touch has been reported.
    pub fn release(self) -> bool {
        release(|pages| Arc::ptr_eq(pages, &self.0));
        self.0.was_touched.load(Relaxed)
    }
}

fn action() -> libc::sigaction {
    let mut action = MaybeUninit::zeroed();
    // SAFETY: zeros are a value of the struct that the call fills.
    unsafe {
        libc::sigaction(libc::SIGSEGV, null(), action.as_mut_ptr());
        action.assume_init()
    }
}

/// Installs the handler at the first call.
fn is_handler_ours() -> bool {
    static HAS_TOLD: AtomicBool = AtomicBool::new(false);
    let found = action();
    let ours = handle as *const () as usize;
    if OLD_ACTION.set(found).is_ok() {
        // The old handler keeps the stack and the mask that it asked for.
        let sa_flags = found.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO;
        // SAFETY: the handler has the signature that the flag promises, and this library is never unloaded.
        return unsafe {
            libc::sigaction(
                libc::SIGSEGV,
                &libc::sigaction { sa_sigaction: ours, sa_flags, ..found },
                null_mut(),
            )
        } == 0;
    }
    if found.sa_sigaction != ours && !HAS_TOLD.swap(true, Relaxed) {
        let process = std::process::id();
        send::message(&Message::Unseen(format!(
            "--guard is off in process {process}, which has replaced the fault handler"
        )));
    }
    found.sa_sigaction == ours
}

/// A touch of guarded memory comes from the program's own instruction, and never from within the allocator. So, unlike
/// most handlers, this one may allocate.
unsafe extern "C" fn handle(signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) {
    thread_local! {
        static LAST_UNKNOWN: Cell<usize> = const { Cell::new(0) };
    }
    // SAFETY: the kernel passes a fault's record.
    let (code, address) = unsafe { ((*info).si_code, (*info).si_addr().addr()) };
    if code == SEGV_ACCERR {
        if let Some(pages) = unnoticed(|| release(|pages| pages.range.contains(&address))) {
            // Within a call it is the driver that touches them, as the host back end does to make the copy.
            if !IS_INSIDE.get() {
                catching_panics(|| on_own_stack(|| report(&pages, address)));
            }
            return;
        }
        // Another thread may have given the page back just now, so the instruction gets one more try.
        if LAST_UNKNOWN.replace(address) != address {
            return;
        }
        LAST_UNKNOWN.set(0);
    }
    // SAFETY: these are the arguments of this handler.
    unsafe { pass_on(signal, info, context) }
}

/// The program may have given its handlers a stack of a few KiB.
fn on_own_stack(work: impl FnOnce()) {
    let mut all = MaybeUninit::uninit();
    // SAFETY: the first call fills the set. The handler's return restores the mask.
    unsafe {
        // Another signal would take the stack that this handler has left for unused.
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), null_mut());
    }
    stacker::grow(256 << 10, work);
}

fn report(pages: &Pages, address: usize) {
    pages.was_touched.store(true, Relaxed);
    let site = Site::of_fault();
    let (touch, copy) =
        if pages.access == Access::Read { ("writes", "reads") } else { ("touches", "writes") };
    let call = pages.origin.site.call;
    let problem = format!(
        "the host {touch} pinned memory at {address:#x} that an earlier {call} {copy}, with no wait between"
    );
    let fix = "wait for that copy's stream, or for an event after it, first";
    Notice::of_host(OwnRule::HostTouch, problem, fix, &pages.origin).send(&site, String::new());
}

/// # Safety
/// The arguments are those that the kernel gave a handler of `SIGSEGV`.
unsafe fn pass_on(signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Plain = unsafe extern "C" fn(i32);
    type WithInfo = unsafe extern "C" fn(i32, *mut libc::siginfo_t, *mut c_void);
    let Some(old) = OLD_ACTION.get() else { return };
    // SAFETY: the old handler has the signature that its flags say.
    unsafe {
        let was_sent = (*info).si_code <= 0;
        if old.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        match old.sa_sigaction {
            libc::SIG_IGN if was_sent => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                // A fault comes again by itself.
                libc::signal(signal, libc::SIG_DFL);
                was_sent.then(|| libc::raise(signal));
            }
            handler if old.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, WithInfo>(handler)(signal, info, context)
            }
            handler => std::mem::transmute::<usize, Plain>(handler)(signal),
        }
    }
}
