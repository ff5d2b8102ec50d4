//! The fastest route for a checked copy, and copies of tensors. It needs the feature `copier`.
//!
//! [`Context::copy`] leaves a copy to the driver, which pays for each row and stages pageable memory on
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
mod builder;
mod bundle;
mod cache;
mod ends;
mod fill;
mod gather;
mod kernels;
mod pace;
mod pack;
mod packed;
mod pairing;
mod pipeline;
mod plan;
mod pool;
mod record;
mod rows;
mod staging;
mod strided;
mod table;

use std::fmt;

use bytemuck::Pod;

pub use builder::CopierBuilder;
use kernels::Kernels;
use plan::{End, PlanOptions};
pub use plan::{Plan, Route};
use pool::Pool;
use staging::Staging;

use crate::block::{AnyCopy, Transfer};
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::runtime::memory::kind;
use crate::runtime::submit::{Batch, Call, Scope, Stream, Target, Use};
use crate::runtime::track::Usage;
use crate::view::space::{Lasts, Unique};
use crate::view::{IntoTensor, Region};
use crate::violation::Side;

/// Copies views by the fastest route, with kernels, threads and staging memory of its own.
///
/// Make one for a context and keep it. Its threads sleep while it is idle, and it allocates no staging
/// memory after it is built. Threads and streams may share it. A copy never waits for staging memory that
/// another stream is using: it takes a slower route.
///
/// Its copies are ordered with other uses of their buffers as plain copies are. Blocking ones run on the
/// legacy stream, as the plain ones do. Every slice counts as pageable memory, so pass a pinned buffer
/// itself and not its slice.
///
/// ```
/// use cuda_params::{Context, Strided, copier::Copier};
///
/// let ctx = Context::host()?;
/// let (copier, rgb, mut planes) = (Copier::new(&ctx)?, [1_u8, 2, 3, 4, 5, 6], ctx.buffer::<u8>(6)?);
/// copier.copy(Strided::packed(&rgb, [1, 2, 3])?.permute([2, 0, 1])?, &mut planes)?;
/// assert_eq!(ctx.download(&planes)?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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
    ///
    /// # Errors
    /// Those of [`copy`](Self::copy).
    pub fn plan<'s, 'd, T: Pod>(
        &self,
        src: impl IntoTensor<'s, Element = T>,
        dst: impl IntoTensor<'d, Unique, Element = T>,
    ) -> Result<Plan, Error> {
        self.planned_any(&self.prepare(src, dst)?)
    }

    /// [`Context::copy`] by the fastest route. It has finished when it returns.
    ///
    /// Either end or both may be a [`Strided`](crate::Strided) view. The ends then have one shape, apart from
    /// leading axes of length 1, or one end is flat (a single row with no gaps) and takes the other's shape,
    /// row-major.
    ///
    /// An extent lists its axes the other way round: a view or a buffer of `(width, height, depth)` has the shape
    /// `[depth, height, width]`. When a tensor is compared with one of those, all axes of length 1 are ignored.
    ///
    /// ```
    /// use cuda_params::{Context, Strided, copier::Copier};
    ///
    /// let ctx = Context::host()?;
    /// let (rows, mut device) = ([1, 2, 3, 4, 5, 6], ctx.buffer::<i32>(6)?);
    /// Copier::new(&ctx)?.copy(Strided::packed(&rows, [2, 3])?.permute([1, 0])?, &mut device)?;
    /// assert_eq!(ctx.download(&device)?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::ShapeMismatch`] for a strided view whose shape is not the other end's, and whatever
    /// [`Context::copy`] refuses.
    pub fn copy<'s, 'd, T: Pod>(
        &self,
        src: impl IntoTensor<'s, Element = T>,
        dst: impl IntoTensor<'d, Unique, Element = T>,
    ) -> Result<(), Error> {
        // SAFETY: the views are borrowed until the copy has finished.
        unsafe { self.submit(Target::Blocking(&self.context), &self.prepare(src, dst)?) }
    }

    /// Carries out a batch, and waits for it. Members within the device, and small ones between it and pinned
    /// memory, share one launch. Small ones with pageable memory or an array are packed and sent together, and gain
    /// most if each continues the one before it, as tiles in rows do. Each other member takes its own route.
    ///
    /// # Errors
    /// Those of [`copy`](Self::copy), for any member. Nothing is copied then.
    pub fn copy_batch(&self, batch: Batch<'_, '_>) -> Result<(), Error> {
        // SAFETY: the batch keeps its borrows until it has finished.
        unsafe { self.submit_batch(Target::Blocking(&self.context), &batch) }
    }

    /// [`Stream::copy`] by the fastest route, on a stream of the copier's context.
    ///
    /// Like the driver's own copies of pageable memory, it may wait for its own stream: a download until it has
    /// finished, an upload if it runs out of staging memory, and a strided copy within the host before it starts.
    /// Behind earlier work, a small pageable download takes the pipeline whatever its [`plan`](Self::plan), since
    /// in the driver it would hold up other streams.
    ///
    /// # Errors
    /// Those of [`copy`](Self::copy). [`Error::WrongContext`] for a stream of another context, and
    /// [`Error::Capturing`].
    pub fn queue<'s, 'd, T: Pod, S: Lasts<'s, 'static>, D: Lasts<'d, 'static>>(
        &self,
        stream: &Stream,
        src: impl IntoTensor<'s, Element = T, Space = S>,
        dst: impl IntoTensor<'d, Unique, Element = T, Space = D>,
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
    ///
    /// # Errors
    /// Those of [`queue`](Self::queue).
    pub fn queue_scoped<'scope, 's, 'd, T: Pod, S: Lasts<'s, 'scope>, D: Lasts<'d, 'scope>>(
        &self,
        scope: &Scope<'scope, '_>,
        src: impl IntoTensor<'s, Element = T, Space = S>,
        dst: impl IntoTensor<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        // SAFETY: borrowed host memory outlives the scope, which waits for the stream.
        unsafe { self.submit(scope.target(), &self.prepare(src, dst)?) }
    }

    /// Queues [`copy_batch`](Self::copy_batch).
    ///
    /// # Errors
    /// Those of [`copy_batch`](Self::copy_batch). [`Error::WrongContext`] for a stream of another context, and
    /// [`Error::Capturing`].
    pub fn queue_batch(&self, stream: &Stream, batch: Batch<'_, 'static>) -> Result<(), Error> {
        // SAFETY: borrowed host memory is borrowed for ever.
        unsafe { self.submit_batch(stream.target(), &batch) }
    }

    /// [`queue_batch`](Self::queue_batch), for borrowed host memory too.
    ///
    /// # Errors
    /// Those of [`queue_batch`](Self::queue_batch).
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
        src: impl IntoTensor<'s, Element = T>,
        dst: impl IntoTensor<'d, Unique, Element = T>,
    ) -> Result<AnyCopy<'a>, Error> {
        let copy = pairing::pair(src, dst)?;
        Target::Blocking(&self.context).check(&uses(&copy))?;
        Ok(if let AnyCopy::Block(transfer) = copy { AnyCopy::Block(transfer.merged()?) } else { copy })
    }

    fn options(&self, forced: Option<Route>) -> PlanOptions<'_> {
        PlanOptions { no_kernels: self.kernels.as_ref().err(), forced }
    }

    fn planned(&self, transfer: &Transfer, forced: Option<Route>) -> Plan {
        Plan::new(transfer, ends::classify(self.context(), transfer.ends()), self.options(forced))
    }

    /// This also refuses a copy with an array whose steps would break a rule.
    fn planned_any(&self, copy: &AnyCopy) -> Result<Plan, Error> {
        match copy {
            AnyCopy::Block(transfer) => Ok(self.planned(transfer, self.forced)),
            AnyCopy::Strided(copy) => Ok(self.planned_strided(copy, self.forced)),
            AnyCopy::Array(copy) => self.planned_array(copy),
        }
    }

    fn kernels_reach(&self, region: &Region) -> bool {
        matches!(ends::end(self.context(), region), End::Device | End::Pinned)
    }

    fn kernel_uses(&self) -> impl Iterator<Item = Use<'_>> {
        self.kernels.iter().flat_map(Kernels::uses)
    }

    fn check(&self, target: &Target) -> Result<(), Error> {
        self.context.check_same(target.context(), "stream")
    }

    /// # Safety
    /// As for [`Target::copy`], and a block is merged.
    unsafe fn submit(&self, target: Target, copy: &AnyCopy) -> Result<(), Error> {
        self.check(&target)?;
        let (plan, is_blocking) = (self.planned_any(copy)?, matches!(target, Target::Blocking(_)));
        if let AnyCopy::Block(transfer) = copy {
            if plan.route() == Route::Driver && (is_blocking || !plan.takes_driver_staging()) {
                // SAFETY: the caller's promise.
                return unsafe { target.copy(transfer) };
            }
            transfer.check(self.context.limits())?;
        }
        // SAFETY: the caller's promise, and the call names the uses.
        target.submit(&Vec::from_iter(self.kernel_uses().chain(uses(copy))), |call| unsafe {
            let AnyCopy::Block(transfer) = copy else { return self.take_any(call, copy) };
            match self.route_on_stream(&plan, call, transfer)? {
                Route::Pipeline => self.pipe_box(call, transfer, is_blocking),
                route => self.take(route, call, transfer),
            }
        })
    }

    /// The route that a merged copy takes now, on the call's stream.
    ///
    /// Behind earlier work, one that takes the driver's staging buffers would keep them from other streams for
    /// long, so it takes the pipeline. But the pipeline has to wait for a download. If that wait may never end,
    /// a small one is left to the driver, and so is one into a slice that the driver can fill without waiting.
    /// While other programs keep the cores busy, the driver also gets the copies that only threads make faster.
    fn route_on_stream(&self, plan: &Plan, call: &Call, transfer: &Transfer) -> Result<Route, Error> {
        let host = plan.far_side();
        let is_pageable = || self.context.is_pageable(transfer.end(host).device_ptr());
        let may_not_end = || Ok::<_, Error>(host == Side::Destination && call.may_stall()?);
        Ok(match plan.route() {
            Route::Pipeline if may_not_end()? && !is_pageable()? => Route::Driver,
            _ if plan.needs_threads() && self.pool.pace().is_crowded() && !call.is_behind()? => Route::Driver,
            _ if plan.takes_driver_staging() && call.is_behind()? && is_pageable()? && !may_not_end()? => {
                Route::Pipeline
            }
            route => route,
        })
    }

    /// Queues a copy that has been [planned](Self::planned_any).
    ///
    /// # Safety
    /// As for [`Call::copy`]. The call is in the copier's context and names its kernels' uses.
    unsafe fn take_any(&self, call: &Call, copy: &AnyCopy) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            match copy {
                AnyCopy::Block(transfer) => self.take_block(self.forced, call, transfer),
                AnyCopy::Strided(copy) => self.take_strided(self.forced, call, copy),
                AnyCopy::Array(copy) => self.take_array(call, copy),
            }
        }
    }

    /// # Safety
    /// As for [`take_any`](Self::take_any), and the copy is merged.
    unsafe fn take_block(
        &self,
        forced: Option<Route>,
        call: &Call,
        transfer: &Transfer,
    ) -> Result<(), Error> {
        let route = self.route_on_stream(&self.planned(transfer, forced), call, transfer)?;
        // SAFETY: the caller's promise, and the pipeline carries any small pageable copy.
        unsafe { self.take(route, call, transfer) }
    }

    /// Queues a merged copy.
    ///
    /// # Safety
    /// As for [`Call::copy`]. The call is in the copier's context and names its kernels' uses, and `route`
    /// carries the copy.
    unsafe fn take(&self, route: Route, call: &Call, transfer: &Transfer) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            match (route, &self.kernels) {
                (Route::Kernel, Ok(kernels)) => kernels.copy(call, transfer),
                (Route::Packed, Ok(kernels)) => packed::copy(kernels, &self.on_device, call, transfer),
                (Route::Pipeline, _) => self.pipe_box(call, transfer, false),
                _ => call.copy(transfer),
            }
        }
    }
}

fn uses<'a>(copy: &AnyCopy<'a>) -> [Use<'a>; 2] {
    let [src, dst] = copy.covers();
    [Use::of(&src, Usage::Read), Use::of(&dst, Usage::Write)]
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
