//! Queued work on borrowed host memory.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use bytemuck::Pod;

use super::{Batch, Error, Stream};
use crate::block::{CopyBlock, Memcpy, Transfer};
use crate::view::space::{Lasts, Unique};
use crate::view::{IntoView, View, ViewMut};

/// A stream that can also queue copies of host memory that outlives `'scope`. See [`Stream::scope`].
#[derive(Debug)]
pub struct Scope<'scope, 'env: 'scope> {
    stream: &'env Stream,
    borrows: AtomicBool,
    /// Invariant in both, so that neither can be shortened to let a borrow end early.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl Stream {
    /// Runs `work`, which may queue copies of borrowed host memory, and waits for the stream on every way
    /// out, a panic included. An error of your own can be a part of `R`.
    ///
    /// If the driver cannot confirm that such a copy has ended, as after a fault in a kernel, the process
    /// aborts: the device might still write to memory that the program is about to reuse.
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
    pub fn scope<'env, R>(
        &'env self,
        work: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        // A capturing stream could not be waited for, so it is refused before anything is borrowed.
        self.queue.with_stream(|_, _| Ok(()))?;
        let scope = Scope { stream: self, borrows: AtomicBool::new(false), lifetimes: PhantomData };
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&scope)));
        let waited = if scope.borrows.load(SeqCst) {
            wait_or_abort(|| self.synchronize())
        } else {
            self.synchronize()
        };
        let value = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        waited.map(|()| value)
    }
}

/// Waits for work on borrowed memory. A failed wait is an error if a second one succeeds.
pub(super) fn wait_or_abort(wait: impl Fn() -> Result<(), Error>) -> Result<(), Error> {
    wait().inspect_err(|_| {
        if let Err(error) = wait() {
            let message =
                format!("cuda-params: aborting, since a copy of borrowed memory may be running: {error}\n");
            // Unlike `eprintln!`, this cannot panic on the way to the abort.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes());
            std::process::abort();
        }
    })
}

impl<'scope> Scope<'scope, '_> {
    /// [`Stream::copy`], for borrowed host memory too.
    pub fn copy<'s, 'd, T: Pod, S: Lasts<'s, 'scope>, D: Lasts<'d, 'scope>>(
        &self,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        self.note(&transfer);
        // SAFETY: borrowed host memory outlives the scope, which waits for the stream.
        unsafe { self.stream.transfer(&transfer) }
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
        batch.transfers().iter().for_each(|transfer| self.note(transfer));
        // SAFETY: borrowed host memory outlives the scope, which waits for the stream.
        unsafe { batch.enqueue(self.stream) }
    }

    /// Call this before queueing `transfer`.
    pub(crate) fn note(&self, transfer: &Transfer) {
        if transfer.borrows_host() {
            self.borrows.store(true, SeqCst);
        }
    }
}

impl Deref for Scope<'_, '_> {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        self.stream
    }
}
