//! Handing a file descriptor to the driver, so that it is closed exactly once.
//!
//! An import that succeeds takes the descriptor over. One that fails closes it after some errors and not after
//! others, and nothing documents which. So the driver gets a duplicate, and the original tells what became of it.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use crate::driver::DriverError;
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};

// These numbers hold on each Linux architecture that CUDA runs on.
const F_GETFL: c_int = 3;
const F_SETFL: c_int = 4;
const F_DUPFD_CLOEXEC: c_int = 1030;
const O_NONBLOCK: c_int = 0o4000;

unsafe extern "C" {
    fn fcntl(fd: c_int, command: c_int, ...) -> c_int;
}

/// A duplicate that the driver has not accepted.
struct Offered<'a> {
    number: RawFd,
    original: &'a OwnedFd,
}

impl Offered<'_> {
    /// Once the driver has closed it, another thread may open a file under the same number. Only duplicates share
    /// their status flags, so a change to the original's tells the two apart.
    fn is_still_open(&self) -> bool {
        let original = self.original.as_raw_fd();
        // SAFETY: reading the flags of any number is harmless, and the original is ours and gets its flags back.
        unsafe {
            let own = fcntl(original, F_GETFL);
            let before = fcntl(self.number, F_GETFL);
            let could_change = fcntl(original, F_SETFL, own ^ O_NONBLOCK) == 0;
            let after = fcntl(self.number, F_GETFL);
            fcntl(original, F_SETFL, own);
            before == own && (after == own ^ O_NONBLOCK || !could_change)
        }
    }
}

impl Drop for Offered<'_> {
    fn drop(&mut self) {
        if self.is_still_open() {
            // SAFETY: it is our duplicate, and the driver has not taken it.
            drop(unsafe { OwnedFd::from_raw_fd(self.number) });
        }
    }
}

/// New descriptors get the lowest free number. This one lies well above that, so that a clone of `fd` which another
/// thread makes does not get its number the moment that the driver has closed it.
fn duplicate(fd: &OwnedFd) -> std::io::Result<RawFd> {
    const NUMBERS_LEFT_FREE: c_int = 32;
    let lowest_free = fd.try_clone()?.as_raw_fd();
    // SAFETY: the descriptor is open, and the call only makes another.
    let number = unsafe { fcntl(fd.as_raw_fd(), F_DUPFD_CLOEXEC, lowest_free + NUMBERS_LEFT_FREE) };
    if number < 0 { Err(std::io::Error::last_os_error()) } else { Ok(number) }
}

/// Runs `import` in `context` on a number that the driver may close. `fd` is closed on every way out.
pub(super) fn hand_over<T>(
    context: &Context,
    fd: OwnedFd,
    import: impl FnOnce(RawFd) -> Result<T, DriverError>,
) -> Result<T, Error> {
    // Otherwise another import of the same file could get the number, and pass for our duplicate.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    context.enter(|_| {
        let _turn = lock(&ONE_AT_A_TIME);
        let number = duplicate(&fd).map_err(|error| Error::System {
            action: "duplicate the file descriptor",
            cause: error.kind(),
        })?;
        let offered = Offered { number, original: &fd };
        let imported = import(number)?;
        std::mem::forget(offered);
        Ok(imported)
    })
}
