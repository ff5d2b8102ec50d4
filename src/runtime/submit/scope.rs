//! Queued work on borrowed host memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use super::call::ScopeEnd;
use super::path::Dispatch;
use super::queue::Queue;
use super::stream::Stream;
use crate::runtime::error::Error;
use crate::runtime::sync::lock;

/// A stream that can also queue copies of host memory that outlives `'scope`. See [`Stream::scope`].
pub struct Scope<'scope, 'env: 'scope> {
    stream: &'env Stream,
    /// That of the thread which opened it.
    queue: &'env Queue,
    end: ScopeEnd,
    /// Invariant in both, so that neither can be shortened to let a borrow end early.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl Stream {
    /// Runs `work`, which may queue copies of borrowed host memory, and waits for the stream on every way
    /// out, a panic included. For an error type of your own, use [`try_scope`](Self::try_scope).
    ///
    /// A fault in a kernel, or the driver's shutdown at exit, gives an error. The process aborts only where the
    /// device might still use a slice whose borrow is about to end: if the wait fails twice for an unknown cause, or if a
    /// fault comes while a [submitted](crate::Target::submit) block writes a slice that the device reaches in place.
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
        self.queue().stream.enter(|_, _| Ok(()))?;
        let scope =
            Scope { stream: self, queue: self.queue(), end: ScopeEnd::default(), lifetimes: PhantomData };
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&scope)));
        let end = scope.queue.end().0;
        let waited = scope.finish();
        let value = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(waited.and_then(|()| scope.queue.progress.watched.check_up_to(end.serial)).map(|()| value)?)
    }
}

impl Scope<'_, '_> {
    pub(crate) const fn dispatch(&self) -> Dispatch<'_> {
        Dispatch::Scope(self.queue, &self.end)
    }

    /// Waits for the stream, and then finishes the copies that were left for that.
    fn finish(&self) -> Result<(), Error> {
        let wait =
            || self.queue.synchronize().inspect_err(|_| self.end.slices.settle_or_abort(self.context()));
        let (memory, steps): (Vec<_>, Vec<_>) =
            std::mem::take(&mut *lock(&self.end.unfinished)).into_iter().unzip();
        let mut result = wait();
        if result.is_ok() && !steps.is_empty() {
            let issued =
                self.dispatch().submit(&[], |call| steps.into_iter().try_for_each(|step| step(call)));
            result = issued.and(wait());
        }
        if result.as_ref().is_err_and(|error| !error.is_fatal()) {
            // The device may still be using it.
            std::mem::forget(memory);
        }
        result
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
