//! Semaphores that another API has exported, whose signals and waits are queued like other work.

use std::fmt;
#[cfg(target_os = "linux")]
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use super::allocation::Allocation;
use crate::driver::DriverError;
use crate::raw::{CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC, CUexternalSemaphore, CUexternalSemaphoreHandleType};
use crate::rules::{ExternalHandle, SemaphoreValue};
use crate::runtime::context::{Context, Handle, Holds, Object};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::runtime::submit::{Stream, Use};
use crate::runtime::track::Usage;

/// A binary or timeline semaphore of another API, from [`Context::import_semaphore`].
///
/// Each signal and wait names the memory that the semaphore guards. Uses of that memory on any stream, and
/// blocking calls, then come before the signal and after the wait. Dropping the semaphore or that memory blocks
/// until its queued waits are over.
///
/// ```no_run
/// use cuda_params::{Context, raw};
///
/// # fn exported() -> (std::os::fd::OwnedFd, cuda_params::Array<f32>) { unimplemented!() }
/// let (ctx, (fd, image)) = (Context::new(0)?, exported());
/// // SAFETY: Vulkan exported this timeline semaphore.
/// let frames = unsafe { ctx.import_semaphore(fd, raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD)? };
/// let (stream, mut copy) = (ctx.stream()?, ctx.buffer::<f32>(image.extent())?);
/// stream.wait_semaphore(&frames, 1, &[&image])?; // Vulkan has drawn it
/// stream.copy(&image, &mut copy)?;
/// stream.signal_semaphore(&frames, 2, &[&image])?; // Vulkan may draw again
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[doc(alias("cuDestroyExternalSemaphore"))]
#[doc(alias("CUexternalSemaphore", "cudaExternalSemaphore_t"))]
pub struct Semaphore {
    object: Arc<Object>,
    handle: CUexternalSemaphore,
    kind: CUexternalSemaphoreHandleType,
}

impl Context {
    /// Imports the semaphore behind a file descriptor, which is closed whether that works or not.
    ///
    /// # Errors
    /// Those of [`ExternalHandle::semaphore_desc`]. The driver refuses a descriptor of no semaphore.
    ///
    /// # Safety
    /// `fd` was exported from this context's device, as a semaphore of type `kind`. The program keeps to the other
    /// API's rules for it: a count only grows, and a binary semaphore's signal is queued before its wait.
    #[cfg(target_os = "linux")]
    #[doc(alias("cuImportExternalSemaphore", "cudaImportExternalSemaphore"))]
    pub unsafe fn import_semaphore(
        &self,
        fd: OwnedFd,
        kind: CUexternalSemaphoreHandleType,
    ) -> Result<Semaphore, Error> {
        let mut block = ExternalHandle::Fd(fd.as_raw_fd()).semaphore_desc(kind)?;
        super::descriptor::hand_over(self, fd, |number| {
            block.handle = number.into();
            // SAFETY: the descriptor is that of such a semaphore, and the driver may close this descriptor.
            unsafe { Semaphore::new(self, &block) }
        })
    }

    /// [`import_semaphore`](Self::import_semaphore) for a Windows handle or an NvSci object, which stays yours to
    /// close. For a file descriptor use `import_semaphore`, since the driver may close one. Untested on a driver.
    ///
    /// # Safety
    /// As for `import_semaphore`, and `handle` is valid for as long as `cuImportExternalSemaphore` demands. Each
    /// [`SemaphoreValue::NvSciSync`] that is used with it points to a fence.
    pub unsafe fn import_semaphore_handle(
        &self,
        handle: ExternalHandle,
        kind: CUexternalSemaphoreHandleType,
    ) -> Result<Semaphore, Error> {
        let block = handle.semaphore_desc(kind)?;
        // SAFETY: the handle is that of such a semaphore, and is valid for the import.
        self.call(|_| unsafe { Semaphore::new(self, &block) })
    }
}

impl Semaphore {
    /// # Safety
    /// `context` is current, and `block` is checked and names a semaphore as `import_semaphore` demands.
    unsafe fn new(
        context: &Context,
        block: &CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC,
    ) -> Result<Self, DriverError> {
        // SAFETY: the block's handle is valid, and the call returns a new object.
        unsafe {
            let handle = out(|handle| context.driver().cuImportExternalSemaphore(handle, block))?;
            Ok(Self {
                object: Object::new(context, Handle::Semaphore(handle), Holds::Nothing),
                handle,
                kind: block.r#type,
            })
        }
    }

    /// The driver's handle.
    pub const fn as_raw(&self) -> CUexternalSemaphore {
        self.handle
    }

    /// The context that imported the semaphore.
    pub fn context(&self) -> &Context {
        &self.object.context
    }

    /// The other API may write the `guarded` memory. A signal must not wait for an earlier wait on the semaphore.
    fn uses<'a>(&'a self, stream: &Stream, guarded: &[&'a dyn Allocation]) -> Result<Vec<Use<'a>>, Error> {
        stream.context().check_same(self.context(), "semaphore")?;
        let memory = guarded.iter().map(|memory| memory.foreign_write().0);
        Ok(memory.chain([Use::whole(&self.object, Usage::Watch)]).collect())
    }
}

impl Stream {
    /// Makes later work on this stream, and later uses of the `guarded` memory anywhere, wait for `semaphore`.
    ///
    /// # Errors
    /// [`Rule::SemaphoreKind`](crate::Rule::SemaphoreKind) if `value` does not suit the semaphore's type.
    #[doc(alias("cuWaitExternalSemaphoresAsync", "cudaWaitExternalSemaphoresAsync"))]
    pub fn wait_semaphore(
        &self,
        semaphore: &Semaphore,
        value: impl Into<SemaphoreValue>,
        guarded: &[&dyn Allocation],
    ) -> Result<(), Error> {
        let block = value.into().wait_params(semaphore.kind)?;
        self.submit_wait(&semaphore.uses(self, guarded)?, |driver, stream| {
            // SAFETY: the semaphore lives until the wait is over, and the block suits its type.
            unsafe { driver.cuWaitExternalSemaphoresAsync(&semaphore.handle, &block, 1, stream) }
        })
    }

    /// Signals `semaphore` after the work on this stream, and after the queued uses of the `guarded` memory anywhere.
    ///
    /// # Errors
    /// [`Rule::SemaphoreKind`](crate::Rule::SemaphoreKind) if `value` does not suit the semaphore's type.
    #[doc(alias("cuSignalExternalSemaphoresAsync", "cudaSignalExternalSemaphoresAsync"))]
    pub fn signal_semaphore(
        &self,
        semaphore: &Semaphore,
        value: impl Into<SemaphoreValue>,
        guarded: &[&dyn Allocation],
    ) -> Result<(), Error> {
        let block = value.into().signal_params(semaphore.kind)?;
        self.dispatch().submit(&semaphore.uses(self, guarded)?, |call| {
            // SAFETY: the semaphore lives until the signal is over, and the block suits its type.
            Ok(unsafe {
                call.context().driver().cuSignalExternalSemaphoresAsync(
                    &semaphore.handle,
                    &block,
                    1,
                    call.stream(),
                )
            }?)
        })
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore").field("handle", &self.handle).field("type", &self.kind).finish()
    }
}
