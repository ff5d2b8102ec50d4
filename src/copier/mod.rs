//! The fastest route for a checked copy.
//!
//! [`Context::copy`] is one copy call of the driver. The driver pays for each row and stages pageable memory on
//! one thread. A [`Copier`] takes the same views, and picks a better [`Route`] where there is one.
//!
//! ```
//! use cuda_params::copier::{Copier, Route};
//! use cuda_params::{Context, View};
//!
//! let ctx = Context::host()?; // or `Context::new(0)` for the first GPU
//! let copier = Copier::new(&ctx)?;
//! let rgba = [1_u8, 2, 3, 255].repeat(640 * 480);
//! let rgb = View::pitched(&rgba, (3, 640 * 480), 4)?; // a row of 3 B for each pixel
//! let mut device = ctx.buffer::<u8>(3 * 640 * 480)?;
//! assert_eq!(copier.plan(rgb, &mut device)?.route(), Route::Pipeline);
//! copier.copy(rgb, &mut device)?;
//! assert_eq!(ctx.download(&device)?[..6], [1, 2, 3, 1, 2, 3]);
//! # Ok::<(), cuda_params::Error>(())
//! ```

mod batch;
mod boxes;
mod builder;
mod cache;
mod ends;
mod gather;
mod kernels;
mod pack;
mod packed;
mod pipeline;
mod plan;
mod pool;
mod rows;
mod staging;
mod table;

use std::fmt;

use bytemuck::Pod;

pub use builder::CopierBuilder;
use kernels::Kernels;
use plan::PlanOptions;
pub use plan::{Plan, Route};
use pool::Pool;
use staging::Staging;

use crate::block::Transfer;
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::runtime::memory::kind;
use crate::runtime::submit::{Batch, Call, Scope, Stream, Target, Use};
use crate::view::IntoView;
use crate::view::space::{Lasts, Unique};

/// Copies views by the fastest route, with kernels, threads and staging memory of its own.
///
/// Make one for a context and keep it. Its threads sleep while it is idle, and it allocates no staging
/// memory after it is built. Threads and streams may share it. A copy never waits for staging memory that
/// another stream is using: it takes a slower route.
///
/// Its copies are ordered with other uses of their buffers as plain copies are. Blocking ones run on the
/// legacy stream, as the plain ones do. Every slice counts as pageable memory, so pass a pinned buffer
/// itself and not its slice. The [module](self) has an example.
pub struct Copier {
    forced: Option<Route>,
    kernels: Result<Kernels, Error>,
    on_device: Staging<kind::Device>,
    pinned: Staging<kind::Pinned>,
    pool: Pool,
    context: Context,
}

static_assertions::assert_impl_all!(Copier: Send, Sync);

impl Copier {
    /// A copier with the default settings.
    pub fn new(context: &Context) -> Result<Self, Error> {
        Self::builder(context).build()
    }

    /// Starts from the default settings.
    pub fn builder(context: &Context) -> CopierBuilder {
        CopierBuilder::new(context)
    }

    /// The copier's context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Makes later copies take `route`, or the fastest again for `None`. A copy that the route cannot carry
    /// takes the driver's, and its [`plan`](Self::plan) says so.
    pub const fn force(&mut self, route: Option<Route>) {
        self.forced = route;
    }

    /// The route that the copy of `src` to `dst` would take, and why. Nothing is copied.
    pub fn plan<'s, 'd, T: Pod>(
        &self,
        src: impl IntoView<'s, Element = T>,
        dst: impl IntoView<'d, Unique, Element = T>,
    ) -> Result<Plan, Error> {
        Ok(self.planned(&self.prepare(src, dst)?, self.forced))
    }

    /// [`Context::copy`] by the fastest route. It has finished when it returns.
    pub fn copy<'s, 'd, T: Pod>(
        &self,
        src: impl IntoView<'s, Element = T>,
        dst: impl IntoView<'d, Unique, Element = T>,
    ) -> Result<(), Error> {
        // SAFETY: the views are borrowed until the copy has finished.
        unsafe { self.submit(Target::Blocking(&self.context), &self.prepare(src, dst)?) }
    }

    /// Carries out a batch, and waits for it. Members within the device, and small ones between it and pinned
    /// memory, share one launch; each other member takes its own route.
    pub fn copy_batch(&self, batch: Batch<'_, '_>) -> Result<(), Error> {
        // SAFETY: the batch keeps its borrows until it has finished.
        unsafe { self.submit_batch(Target::Blocking(&self.context), &batch) }
    }

    /// [`Stream::copy`] by the fastest route, on a stream of the copier's context.
    ///
    /// Like the driver's own copies of pageable memory, it may wait for its own stream: a download until it has
    /// finished, and an upload if it runs out of staging memory. Behind earlier work, a small pageable copy takes
    /// the pipeline whatever its [`plan`](Self::plan), since in the driver it would hold up other streams.
    pub fn queue<'s, 'd, T: Pod, S: Lasts<'s, 'static>, D: Lasts<'d, 'static>>(
        &self,
        stream: &Stream,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        // SAFETY: borrowed host memory is borrowed for ever.
        unsafe { self.submit(stream.target(), &self.prepare(src, dst)?) }
    }

    /// [`queue`](Self::queue), for borrowed host memory too, as [`Scope::copy`] takes it.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// let copier = cuda_params::copier::Copier::new(&ctx)?;
    /// let (input, mut output, mut device) = ([1, 2, 3], [0; 3], ctx.buffer::<i32>(3)?);
    /// ctx.stream()?.scope(|scope| {
    ///     copier.queue_scoped(scope, &input, &mut device)?;
    ///     copier.queue_scoped(scope, &device, &mut output)
    /// })?;
    /// assert_eq!(output, input);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// The memory must outlive the scope:
    ///
    /// ```compile_fail,E0597
    /// let ctx = cuda_params::Context::host()?;
    /// let (copier, mut device) = (cuda_params::copier::Copier::new(&ctx)?, ctx.buffer::<i32>(3)?);
    /// ctx.stream()?.scope(|scope| {
    ///     let input = vec![1, 2, 3];
    ///     copier.queue_scoped(scope, &input, &mut device)
    /// })?;
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    pub fn queue_scoped<'scope, 's, 'd, T: Pod, S: Lasts<'s, 'scope>, D: Lasts<'d, 'scope>>(
        &self,
        scope: &Scope<'scope, '_>,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        // SAFETY: borrowed host memory outlives the scope, which waits for the stream.
        unsafe { self.submit(scope.target(), &self.prepare(src, dst)?) }
    }

    /// Queues [`copy_batch`](Self::copy_batch).
    pub fn queue_batch(&self, stream: &Stream, batch: Batch<'_, 'static>) -> Result<(), Error> {
        // SAFETY: borrowed host memory is borrowed for ever.
        unsafe { self.submit_batch(stream.target(), &batch) }
    }

    /// [`queue_batch`](Self::queue_batch), for borrowed host memory too.
    pub fn queue_batch_scoped<'scope>(
        &self,
        scope: &Scope<'scope, '_>,
        batch: Batch<'_, 'scope>,
    ) -> Result<(), Error> {
        // SAFETY: borrowed host memory outlives the scope, which waits for the stream.
        unsafe { self.submit_batch(scope.target(), &batch) }
    }

    /// The checked and merged copy.
    fn prepare<'a, 's: 'a, 'd: 'a, T: Pod>(
        &self,
        src: impl IntoView<'s, Element = T>,
        dst: impl IntoView<'d, Unique, Element = T>,
    ) -> Result<Transfer<'a>, Error> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        Target::Blocking(&self.context).check(&Use::both(&transfer))?;
        Ok(transfer.merged()?)
    }

    fn planned(&self, transfer: &Transfer, forced: Option<Route>) -> Plan {
        let options = PlanOptions { no_kernels: self.kernels.as_ref().err(), forced };
        Plan::new(transfer, ends::classify(self.context(), transfer), options)
    }

    fn check(&self, target: &Target) -> Result<(), Error> {
        self.context.check_same(target.context(), "stream")
    }

    /// # Safety
    /// As for [`Target::copy`], and the copy is merged.
    unsafe fn submit(&self, target: Target, transfer: &Transfer) -> Result<(), Error> {
        self.check(&target)?;
        let plan = self.planned(transfer, self.forced);
        let may_hold_up_others = !matches!(target, Target::Blocking(_)) && plan.takes_driver_staging();
        if plan.route() == Route::Driver && !may_hold_up_others {
            // SAFETY: the caller's promise.
            return unsafe { target.copy(transfer) };
        }
        transfer.check(self.context.limits())?;
        let uses =
            Vec::from_iter(Use::both(transfer).into_iter().chain(self.kernels.iter().map(Kernels::used)));
        target.submit(&uses, |call| {
            let is_diverted = may_hold_up_others && self.would_hold_up_others(call, transfer)?;
            // SAFETY: the caller's promise, and the pipeline carries any small pageable copy.
            unsafe { self.take(if is_diverted { Route::Pipeline } else { plan.route() }, call, transfer) }
        })
    }

    /// Whether a copy that takes the driver's staging buffers would keep them from other streams for long.
    /// A download that may stall is left to the driver, since the pipeline would have to wait for it.
    fn would_hold_up_others(&self, call: &Call, transfer: &Transfer) -> Result<bool, Error> {
        let is_upload = transfer.src().is_on_host();
        let host = if is_upload { transfer.src() } else { transfer.dst() };
        Ok(self.context.is_pageable(host.device_ptr())?
            && call.is_behind()?
            && (is_upload || !call.may_stall()?))
    }

    /// Queues a merged copy.
    ///
    /// # Safety
    /// As for [`Call::copy`]. The call is in the copier's context and names its kernels' use, and `route`
    /// carries the copy.
    unsafe fn take(&self, route: Route, call: &Call, transfer: &Transfer) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            match (route, &self.kernels) {
                (Route::Kernel, Ok(kernels)) => kernels.copy(call, transfer),
                (Route::Packed, Ok(kernels)) => packed::copy(kernels, &self.on_device, call, transfer),
                (Route::Pipeline, _) if transfer.src().is_on_host() => self.upload(call, transfer),
                (Route::Pipeline, _) => self.download(call, transfer),
                _ => call.copy(transfer),
            }
        }
    }
}

impl fmt::Debug for Copier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Copier")
            .field("context", self.context())
            .field("forced", &self.forced)
            .field("no_kernels", &self.kernels.as_ref().err())
            .finish_non_exhaustive()
    }
}
