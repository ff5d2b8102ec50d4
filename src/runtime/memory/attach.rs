//! Handing a managed buffer to a stream.

use bytemuck::Pod;

use super::buffer::ManagedBuffer;
use crate::raw::AttachFlags;
use crate::runtime::error::Error;
use crate::runtime::submit::{Stream, Use};
use crate::runtime::track::Usage;

impl Stream {
    /// Queues a change of who may touch a managed buffer.
    ///
    /// # Safety
    /// Until the buffer is attached `GLOBAL` again, it is used only as `flags` allows.
    #[doc(alias("cuStreamAttachMemAsync", "cudaStreamAttachMemAsync"))]
    pub unsafe fn attach<T: Pod>(
        &self,
        buffer: &mut ManagedBuffer<T>,
        flags: AttachFlags,
    ) -> Result<(), Error> {
        if buffer.layout().is_empty() {
            return Ok(());
        }
        self.dispatch().submit(&[Use::whole(&buffer.object, Usage::Write)], |call| {
            // SAFETY: this is a whole managed allocation, which will be used only as `flags` allows.
            Ok(unsafe {
                call.context().driver().cuStreamAttachMemAsync(call.stream(), buffer.device_ptr(), 0, flags)
            }?)
        })
    }
}
