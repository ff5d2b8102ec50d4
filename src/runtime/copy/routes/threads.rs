//! Within host memory, on the host's threads.

use crate::runtime::copy::moves::Move;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;
use crate::threads::Shuffle;

/// It waits for the stream first. Both ends are on the host.
pub unsafe fn copy(call: &Call, copy: &Move) -> Result<(), Error> {
    call.wait()?;
    // SAFETY: the work that conflicts has finished, and the ends are borrowed.
    unsafe {
        call.context().copy_resources().pool.run_all(&Shuffle { mapping: copy.mapping, streams: false })
    };
    Ok(())
}
