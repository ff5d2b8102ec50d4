//! The C boundary: pointer arguments, the lock, blocking, and panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::{Duration, Instant};

use super::probe::fault;
use super::state::State;
use super::{Answer, require};
use crate::driver::Driver;
use crate::raw::*;

/// How long a wait gives other threads to write a value that a stream waits for.
const PATIENCE: Duration = Duration::from_secs(5);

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
    Driver::SIGNATURES.iter().any(|signature| signature.method == method && signature.version <= version)
}

/// Runs one call under the lock, then blocks for the work that it asked to wait for.
pub(super) fn serve(body: impl FnOnce(&mut State) -> Answer) -> CUresult {
    let call = || {
        let mut state = State::lock();
        let newest_before = state.queue.newest();
        let answer = body(&mut state);
        let mut failed = state.queue.take_failure();
        let mut blocked_since = None;
        if let Some(task) = state.awaited.take() {
            let is_own_work = task > newest_before;
            while !state.queue.run_up_to(task) {
                failed |= state.queue.take_failure();
                if blocked_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                    fault(format_args!("a stream waits for a value that nothing writes"));
                    if is_own_work {
                        // Its addresses are good only until this call returns.
                        state.queue.cancel(task);
                    }
                    return Err(CUDA_ERROR_TIMEOUT);
                }
                drop(state);
                thread::sleep(Duration::from_millis(1));
                state = State::lock();
            }
        }
        if state.queue.take_failure() || failed { Err(CUDA_ERROR_ILLEGAL_ADDRESS) } else { answer }
    };
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(CUDA_ERROR_UNKNOWN)).err().unwrap_or(CUDA_SUCCESS)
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
