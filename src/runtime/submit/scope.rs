//! Queued work on borrowed host memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::Pod;

use super::batch::Batch;
use super::loan::Loans;
use super::path::Target;
use super::stream::Stream;
use crate::block::{CopyBlock, Memcpy, Transfer};
use crate::runtime::error::Error;
use crate::view::space::{Lasts, Unique};
use crate::view::{IntoView, View, ViewMut};

/// A stream that can also queue copies of host memory that outlives `'scope`. See [`Stream::scope`].
pub struct Scope<'scope, 'env: 'scope> {
    stream: &'env Stream,
    loans: Loans,
    /// Invariant in both, so that neither can be shortened to let a borrow end early.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl Stream {
    /// Runs `work`, which may queue copies of borrowed host memory, and waits for the stream on every way
    /// out, a panic included. For an error type of your own, use [`try_scope`](Self::try_scope).
    ///
    /// A fault in a kernel, or the driver's shutdown at exit, gives an error. The process aborts only where the
    /// device might still write to memory that the program is about to reuse: if the wait fails twice for an
    /// unknown cause, or if a fault comes while a copy writes a slice that the device reaches in place: one of page-locked
    /// or managed memory, or any on a device with `PAGEABLE_MEMORY_ACCESS`. Pass a pinned buffer itself, and not its slice, and it never aborts.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// let (input, mut output, mut device) = ([1, 2, 3], [0; 3], ctx.buffer::<i32>(3)?);
    /// ctx.stream()?.scope(|stream| {
    ///     stream.copy(&input, &mut device)?;
    ///     stream.copy(&device, &mut output)
    /// })?;
    /// assert_eq!(output, input);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// The error of `work`, or else that of the wait. [`Error::Capturing`] if the stream is capturing.
    pub fn scope<'env, R>(
        &'env self,
        work: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.try_scope(work)
    }

    /// [`scope`](Self::scope) for `work` that returns your own error type. If the wait fails too, the error of `work`
    /// comes first.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// let (input, mut device) = ([1, 2, 3], ctx.buffer::<i32>(3)?);
    /// ctx.stream()?.try_scope(|stream| {
    ///     stream.copy(&input, &mut device)?;
    ///     Ok::<u32, Box<dyn std::error::Error>>("7".parse()?)
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_scope<'env, R, E: From<Error>>(
        &'env self,
        work: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R, E>,
    ) -> Result<R, E> {
        // A capturing stream could not be waited for, so it is refused before anything is borrowed.
        self.queue.stream.enter(|_, _| Ok(()))?;
        let scope = Scope { stream: self, loans: Loans::default(), lifetimes: PhantomData };
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&scope)));
        let waited = self.synchronize().inspect_err(|_| scope.loans.settle_or_abort(self.context()));
        let value = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(waited.map(|()| value)?)
    }
}

impl<'scope> Scope<'scope, '_> {
    /// [`Stream::copy`], for borrowed host memory too.
    pub fn copy<'s, 'd, T: Pod, S: Lasts<'s, 'scope>, D: Lasts<'d, 'scope>>(
        &self,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        // SAFETY: borrowed host memory outlives the scope, which waits for the stream.
        unsafe { self.target().copy(&transfer) }
    }

    /// [`Stream::submit`], for borrowed host memory too.
    pub fn submit<'s, 'd, R: CopyBlock, T: Pod, S: Lasts<'s, 'scope>, D: Lasts<'d, 'scope>>(
        &self,
        block: Memcpy<R, View<'s, T, S>, ViewMut<'d, T, D>>,
    ) -> Result<(), Error> {
        let (src, dst) = block.into_views();
        self.copy(src, dst)
    }

    /// [`Stream::submit_batch`], for borrowed host memory too.
    pub fn submit_batch(&self, batch: Batch<'_, 'scope>) -> Result<(), Error> {
        // SAFETY: borrowed host memory outlives the scope, which waits for the stream.
        unsafe { batch.submit(self.target()) }
    }

    pub(crate) const fn target(&self) -> Target<'_> {
        Target::Scope(&self.stream.queue, &self.loans)
    }
}

impl<'scope, 'env: 'scope> fmt::Debug for Scope<'scope, 'env> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("stream", self.stream).finish_non_exhaustive()
    }
}

impl Deref for Scope<'_, '_> {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        self.stream
    }
}
