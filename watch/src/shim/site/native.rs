//! The return addresses on this thread's stack.
//!
//! The unwinder takes tens of microseconds. So each thread remembers where it found things: for a return address in a
//! slot of the stack, the slot of the next one. A stack that has been seen before is then read from those slots.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Module;
use crate::shim::per_thread::PerThread;

const MOST_FRAMES: usize = 32;
/// A thread that knows so many links starts afresh.
const MOST_LINKS: usize = 1 << 15;

/// Innermost first, and without the stand-in's own.
#[derive(Default)]
pub struct Callers {
    addresses: [usize; MOST_FRAMES],
    count: usize,
}

/// A return address that was found in a slot.
#[derive(Clone, Copy)]
struct Link {
    address: usize,
    /// It is 0 after the outermost frame, and unknown where a stack was cut short.
    next_slot: Option<usize>,
    /// The link that was last found in the next slot. It is mostly right, and spares a look-up.
    guess: Option<usize>,
}

struct Links {
    stack: Range<usize>,
    all: Vec<Link>,
    /// By the slot and the address.
    indices: FxHashMap<(usize, usize), usize>,
}

impl Default for Links {
    fn default() -> Self {
        Self { stack: own_stack(), all: Vec::new(), indices: FxHashMap::default() }
    }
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
        static LINKS: PerThread<Links> = PerThread::new();
        let anchor = 0_usize;
        let start = std::ptr::from_ref(std::hint::black_box(&anchor)).expose_provenance();
        let remembered = LINKS.with(|links| {
            // A coroutine's stack may be freed, and its links would then lead anywhere.
            links.stack.contains(&start).then(|| links.follow(start).unwrap_or_else(|| links.learn(start)))
        });
        remembered.flatten().unwrap_or_else(|| {
            let mut callers = Self::default();
            unwind(&mut |frame| callers.add(frame.address));
            callers
        })
    }

    pub fn of_fault() -> Self {
        let mut callers = Self::default();
        let mut is_past_handler = false;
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
    fn follow(&mut self, start: usize) -> Option<Callers> {
        let mut callers = Callers::default();
        let mut index = *self.indices.get(&(start, 0))?;
        while let slot @ 1.. = self.all[index].next_slot? {
            // SAFETY: each link leads to an aligned slot further up this thread's stack, and `start` is in use.
            let address = unsafe { word_at(slot) };
            let guessed = self.all[index].guess.filter(|&guess| self.all[guess].address == address);
            let next = guessed.or_else(|| self.indices.get(&(slot, address)).copied())?;
            self.all[index].guess = Some(next);
            index = next;
            if !callers.add(address) {
                break;
            }
        }
        Some(callers)
    }

    fn link(&mut self, (slot, address): (usize, usize)) -> &mut Link {
        let index = *self.indices.entry((slot, address)).or_insert_with(|| {
            self.all.push(Link { address, next_slot: None, guess: None });
            self.all.len() - 1
        });
        &mut self.all[index]
    }

    fn learn(&mut self, start: usize) -> Callers {
        if self.all.len() > MOST_LINKS {
            self.all.clear();
            self.indices.clear();
        }
        let mut callers = Callers::default();
        let mut last = Some((start, 0));
        unwind(&mut |Frame { address, stack_pointer, .. }| {
            if stack_pointer <= start && callers.count == 0 {
                return true;
            }
            last = last.filter(|_| stack_pointer <= self.stack.end).and_then(|last| {
                let mut slots = (last.0..stack_pointer).step_by(size_of::<usize>()).skip(1).rev();
                // SAFETY: these are aligned as `start` is, and lie between it and the end of the stack.
                let slot = slots.find(|&slot| unsafe { word_at(slot) } == address)?;
                *self.link(last) = Link { address: last.1, next_slot: Some(slot), guess: None };
                Some((slot, address))
            });
            callers.add(address)
        });
        if let Some(last) = last.map(|last| self.link(last)).filter(|_| callers.count < MOST_FRAMES) {
            last.next_slot = Some(0);
        }
        callers
    }
}

fn own_stack() -> Range<usize> {
    let mut attributes = MaybeUninit::uninit();
    let mut start = std::ptr::null_mut();
    let mut bytes = 0;
    // SAFETY: the first call fills the attributes that the others take.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut bytes);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start.addr()..start.addr() + bytes
}
