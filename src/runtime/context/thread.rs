//! The calling thread's current context and capture mode, changed for the length of a call.

use crate::driver::{Driver, DriverError};
use crate::raw::{CU_STREAM_CAPTURE_MODE_RELAXED, CUcontext};
use crate::runtime::error::Error;
use crate::runtime::out;

/// Runs `calls` with `context` current.
///
/// # Safety
/// `context` is alive.
#[inline]
pub(super) unsafe fn with_pushed<R>(
    driver: &Driver,
    context: CUcontext,
    calls: impl FnOnce() -> Result<R, Error>,
) -> Result<R, Error> {
    // SAFETY: the context is alive.
    unsafe { driver.cuCtxPushCurrent(context)? };
    // SAFETY: this undoes the push above.
    then_undo(calls, || unsafe { pop(driver) })
}

/// Runs `calls` in relaxed capture mode. In any other, a wait, an allocation or a free fails while some thread
/// is capturing, and ruins that capture.
#[inline]
pub(super) fn relaxed<R>(driver: &Driver, calls: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    // SAFETY: the call only swaps the mode.
    let exchange = |mut mode| unsafe { driver.cuThreadExchangeStreamCaptureMode(&mut mode) }.map(|()| mode);
    let found = exchange(CU_STREAM_CAPTURE_MODE_RELAXED)?;
    then_undo(calls, || exchange(found).map(drop))
}

/// # Safety
/// The caller pushed the current context.
#[inline]
pub(super) unsafe fn pop(driver: &Driver) -> Result<(), DriverError> {
    // SAFETY: the context on top is the one that was pushed here.
    out(|popped| unsafe { driver.cuCtxPopCurrent(popped) }).map(drop)
}

pub(super) fn current(driver: &Driver) -> Result<CUcontext, DriverError> {
    // SAFETY: the call only writes the handle.
    out(|current| unsafe { driver.cuCtxGetCurrent(current) })
}

/// Tries again after a failure, which would leave the thread changed, and reports the first.
#[inline]
pub(super) fn retry_once(undo: impl Fn() -> Result<(), DriverError>) -> Result<(), DriverError> {
    undo().inspect_err(|_| _ = undo())
}

/// Runs `calls`, and then `undo`, after a panic too.
#[inline]
fn then_undo<R>(
    calls: impl FnOnce() -> Result<R, Error>,
    undo: impl Fn() -> Result<(), DriverError>,
) -> Result<R, Error> {
    struct OnUnwind<F: Fn() -> Result<(), DriverError>>(F);

    impl<F: Fn() -> Result<(), DriverError>> Drop for OnUnwind<F> {
        fn drop(&mut self) {
            let _ = retry_once(&self.0);
        }
    }

    let guard = OnUnwind(&undo);
    let result = calls();
    std::mem::forget(guard);
    match retry_once(undo) {
        Ok(()) => result,
        Err(error) => result.and(Err(error.into())),
    }
}
