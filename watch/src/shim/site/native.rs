//! The return addresses on this thread's stack.
//!
//! The unwinder takes tens of microseconds. So each thread remembers where it found things: for a return address in a
//! slot of the stack, the slot of the next one. A stack that has been seen before is then read in one look-up a frame.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Module;

const MOST_FRAMES: usize = 32;
/// A thread that knows so many links starts afresh.
const MOST_LINKS: usize = 1 << 15;
/// The slot after the outermost frame.
const END: usize = 0;

/// Innermost first, and without the stand-in's own.
#[derive(Default)]
pub struct Callers {
    addresses: [usize; MOST_FRAMES],
    count: usize,
}

struct Links {
    stack: Range<usize>,
    /// From a slot and the return address in it to the next slot.
    next: FxHashMap<(usize, usize), usize>,
}

struct Frame {
    address: usize,
    /// The stack pointer in this frame. The slot with `address` lies just below.
    stack_pointer: usize,
    /// A signal came at `address`, which is then no return address.
    is_interrupted: bool,
}

/// Visits frames while `visit` asks for more.
fn unwind(mut visit: &mut dyn FnMut(Frame) -> bool) {
    const GO_ON: i32 = 0;
    const STOP: i32 = 5;
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> i32,
            data: *mut c_void,
        ) -> i32;
        fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: &mut i32) -> usize;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    }

    unsafe extern "C" fn step(context: *mut c_void, visit: *mut c_void) -> i32 {
        let mut is_interrupted = 0;
        // SAFETY: the unwinder passes its context, and the pointer that it was given.
        let (address, stack_pointer, visit) = unsafe {
            let visit = &mut *visit.cast::<&mut dyn FnMut(Frame) -> bool>();
            (_Unwind_GetIPInfo(context, &mut is_interrupted), _Unwind_GetCFA(context), visit)
        };
        let frame = Frame { address, stack_pointer, is_interrupted: is_interrupted != 0 };
        if address != 0 && visit(frame) { GO_ON } else { STOP }
    }

    // SAFETY: `step` takes the pointer for what it is.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}

/// # Safety
/// `slot` is aligned, and lies in the part of this thread's stack that is in use.
unsafe fn word_at(slot: usize) -> usize {
    // SAFETY: that memory is mapped, and the word is only compared.
    unsafe { std::ptr::with_exposed_provenance::<usize>(slot).read_volatile() }
}

impl Callers {
    pub fn addresses(&self) -> &[usize] {
        &self.addresses[..self.count]
    }

    #[inline(never)]
    pub fn here() -> Self {
        thread_local! {
            static LINKS: RefCell<Links> = RefCell::new(Links { stack: own_stack(), next: FxHashMap::default() });
        }
        let anchor = 0_usize;
        let start = std::ptr::from_ref(std::hint::black_box(&anchor)).expose_provenance();
        let remembered = LINKS.try_with(|links| {
            // A coroutine's stack may be freed, and its links would then lead anywhere.
            let mut links = links.try_borrow_mut().ok().filter(|links| links.stack.contains(&start))?;
            Some(links.follow(start).unwrap_or_else(|| links.learn(start)))
        });
        remembered.ok().flatten().unwrap_or_else(|| {
            let mut callers = Self::default();
            unwind(&mut |frame| callers.add(frame.address));
            callers
        })
    }

    pub fn of_fault() -> Self {
        let (mut callers, mut is_past_handler) = (Self::default(), false);
        unwind(&mut |frame| {
            is_past_handler |= frame.is_interrupted;
            // A return address lies just after its instruction.
            !is_past_handler || callers.add(frame.address + usize::from(frame.is_interrupted))
        });
        callers
    }

    /// Whether there is room for more.
    #[inline]
    fn add(&mut self, address: usize) -> bool {
        if !Module::own().range.contains(&address) {
            self.addresses[self.count] = address;
            self.count += 1;
        }
        self.count < MOST_FRAMES
    }
}

impl Links {
    fn follow(&self, start: usize) -> Option<Callers> {
        let (mut callers, mut slot) = (Callers::default(), *self.next.get(&(start, 0))?);
        while slot != END {
            // SAFETY: each link leads to an aligned slot further up this thread's stack, and `start` is in use.
            let address = unsafe { word_at(slot) };
            slot = *self.next.get(&(slot, address))?;
            if !callers.add(address) {
                break;
            }
        }
        Some(callers)
    }

    fn learn(&mut self, start: usize) -> Callers {
        if self.next.len() > MOST_LINKS {
            self.next.clear();
        }
        let (mut callers, mut last) = (Callers::default(), Some((start, 0)));
        unwind(&mut |Frame { address, stack_pointer, .. }| {
            if stack_pointer <= start && callers.count == 0 {
                return true;
            }
            last = last.filter(|_| stack_pointer <= self.stack.end).and_then(|last| {
                let mut slots = (last.0..stack_pointer).step_by(size_of::<usize>()).skip(1).rev();
                // SAFETY: these are aligned as `start` is, and lie between it and the end of the stack.
                let slot = slots.find(|&slot| unsafe { word_at(slot) } == address)?;
                self.next.insert(last, slot);
                Some((slot, address))
            });
            callers.add(address)
        });
        // A stack that was cut short ends here too, unless more of it is known.
        last.into_iter().for_each(|last| _ = self.next.entry(last).or_insert(END));
        callers
    }
}

fn own_stack() -> Range<usize> {
    let (mut attributes, mut start, mut bytes) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the first call fills the attributes that the others take.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut bytes);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start.addr()..start.addr() + bytes
}
