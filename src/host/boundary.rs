//! The C boundary: pointer arguments, the lock, blocking, and panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::MutexGuard;
use std::thread;
use std::time::{Duration, Instant};

use super::probe::fault;
use super::queue::TaskId;
use super::state::State;
use super::{Answer, require};
use crate::driver::SIGNATURES;
use crate::raw::*;

/// How long a wait gives other threads to write a value that a stream waits for.
const PATIENCE: Duration = Duration::from_secs(5);
/// The host writes such a value with no call, so a wait has to poll. Its pauses double within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// Defines a module's `install`, which puts these bodies into the table under their names.
macro_rules! entries {
    ($(fn $name:ident($state:tt $(, $argument:ident: $type:ty)*) $body:block)*) => {
        pub(super) fn install(driver: &mut $crate::driver::Driver, version: u32) {
            use $crate::host::boundary::{Argument, exists_in, serve};
            $(if exists_in(version, stringify!($name)) {
                unsafe extern "system" fn entry($($argument: <$type as Argument>::Raw),*) -> CUresult {
                    $(
                        // SAFETY: the entry's caller upholds the function's documented contract.
                        let $argument = unsafe { <$type as Argument>::from_raw($argument) };
                    )*
                    serve(|$state| $body)
                }
                driver.$name = Some(entry);
            })*
        }
    };
}

pub(super) fn exists_in(version: u32, method: &str) -> bool {
    SIGNATURES.iter().any(|signature| signature.method == method && signature.version <= version)
}

/// Runs one call under the lock, then blocks for the work that it asked to wait for.
pub(super) fn serve(body: impl FnOnce(&mut State) -> Answer) -> CUresult {
    let mut own_task = None;
    let call = || {
        let mut state = State::lock();
        let newest_before = state.queue.newest();
        let mut answer = body(&mut state);
        let mut met_freed_memory = state.settle();
        if let Some(task) = state.awaited.take() {
            let afterwards = state.afterwards.take();
            own_task = Some(task).filter(|task| *task > newest_before);
            state = block_for(state, task, &mut met_freed_memory)?;
            own_task = None;
            answer = match afterwards {
                Some(act) => act(&mut state),
                None => answer.and(state.queue.result(task)),
            };
        }
        if met_freed_memory { Err(CUDA_ERROR_ILLEGAL_ADDRESS) } else { answer }
    };
    let answer = catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(CUDA_ERROR_UNKNOWN));
    if let Some(unfinished) = own_task {
        // Its addresses are good only until this call returns.
        State::lock().queue.cancel(unfinished);
    }
    answer.err().unwrap_or(CUDA_SUCCESS)
}

/// Returns once `task` is no longer held. Other threads get the lock while it waits for a value.
fn block_for(
    mut state: MutexGuard<'static, State>,
    task: TaskId,
    met_freed_memory: &mut bool,
) -> Answer<MutexGuard<'static, State>> {
    let mut blocked_since = None;
    let mut pause = SHORTEST_PAUSE;
    loop {
        let is_done = state.queue.run_up_to(task);
        *met_freed_memory |= state.settle();
        if is_done {
            return Ok(state);
        }
        drop(state);
        if blocked_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            fault(format_args!("a stream waits for a value that nothing writes"));
            return Err(CUDA_ERROR_TIMEOUT);
        }
        thread::sleep(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
        state = State::lock();
    }
}

/// What an entry's body sees in place of a C argument.
pub(super) trait Argument {
    type Raw;

    /// # Safety
    /// A pointer is null, or valid for what the function's contract says the driver does with it.
    unsafe fn from_raw(raw: Self::Raw) -> Self;
}

impl<T: bytemuck::Pod> Argument for T {
    type Raw = T;

    unsafe fn from_raw(raw: T) -> T {
        raw
    }
}

/// A `*const T` argument.
pub(super) struct In<T>(*const T);

impl<T> Argument for In<T> {
    type Raw = *const T;

    unsafe fn from_raw(raw: *const T) -> Self {
        Self(raw)
    }
}

impl<T> In<T> {
    pub fn address(&self) -> usize {
        self.0.expose_provenance()
    }
}

impl<T: Copy> In<T> {
    pub fn get(&self) -> Answer<T> {
        self.at(0)
    }

    /// One element of a list whose length, by the function's contract, is above `index`.
    pub fn at(&self, index: usize) -> Answer<T> {
        require(!self.0.is_null())?;
        // SAFETY: `from_raw`'s caller vouches that the list is readable.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }
}

/// A `*mut T` argument.
pub(super) struct Out<T>(*mut T);

impl<T> Argument for Out<T> {
    type Raw = *mut T;

    unsafe fn from_raw(raw: *mut T) -> Self {
        Self(raw)
    }
}

impl<T> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn set(&self, value: T) -> Answer {
        self.make(|| Ok(value))
    }

    /// Stores what `make` gives, and makes nothing if there is nowhere to store it.
    pub fn make(&self, make: impl FnOnce() -> Answer<T>) -> Answer {
        require(!self.is_null())?;
        // SAFETY: `from_raw`'s caller vouches that the output is writable.
        make().map(|value| unsafe { self.0.write_unaligned(value) })
    }

    /// Stores an output that the caller may decline with null.
    pub fn offer(&self, value: T) {
        self.set(value).ok();
    }

    /// One element of a list whose length, by the function's contract, is above `index`.
    pub fn element(&self, index: usize) -> Self {
        Self(if self.is_null() { self.0 } else { self.0.wrapping_add(index) })
    }

    /// A `void *` as the type that the function's contract gives it.
    pub fn cast<U>(&self) -> Out<U> {
        Out(self.0.cast())
    }

    pub fn input(&self) -> In<T> {
        In(self.0)
    }

    pub fn address(&self) -> usize {
        self.0.expose_provenance()
    }
}
