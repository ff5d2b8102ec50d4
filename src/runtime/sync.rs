//! The locks of the runtime. `tests/track` builds `track/` on a scheduler's locks in their place.

pub(crate) use std::sync::{Condvar, Mutex};
use std::sync::{MutexGuard, PoisonError};

/// No critical section here runs users' code or leaves its data half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
