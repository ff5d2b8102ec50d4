//! The fastest route for a checked copy.
//!
//! [`Context::copy`] is exactly one driver call. The driver pays for each row and stages pageable memory on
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
mod plan;
mod pool;
mod ring;
mod rows;
mod staged;
mod table;

use std::fmt;
use std::sync::Mutex;

use bytemuck::Pod;

use boxes::merged;
pub use builder::CopierBuilder;
use kernels::Kernels;
use plan::Means;
pub use plan::{Plan, Route};
use staged::HostSide;

use crate::block::Transfer;
use crate::runtime::{Batch, Context, DeviceBuffer, Error, Scope, Stream, lock};
use crate::view::IntoView;
use crate::view::space::{Lasts, Unique};

/// Copies views by the fastest route, with kernels, threads and staging memory of its own.
///
/// Make one for a context and keep it. Its threads sleep while it is idle, and it allocates no staging
/// memory after it is built. Threads may share it; copies that need its staging memory take turns.
///
/// Its copies are ordered with other uses of their buffers as plain copies are. Blocking ones run on the
/// legacy stream, as the plain ones do. Every slice counts as pageable memory, so pass a pinned buffer
/// itself and not its slice. The [module](self) has an example.
pub struct Copier {
    legacy: Stream,
    forced: Option<Route>,
    kernels: Result<Kernels, Error>,
    /// Locked after `host_side`, where both are.
    device_staging: Mutex<DeviceBuffer<u8>>,
    host_side: Mutex<HostSide>,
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
        self.legacy.context()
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
        self.run(&self.prepare(src, dst)?)
    }

    /// Carries out a batch, and waits for it. Members within the device, and small ones between it and pinned
    /// memory, share one launch; each other member takes its own route.
    pub fn copy_batch(&self, batch: Batch<'_, '_>) -> Result<(), Error> {
        // SAFETY: the batch keeps its borrows until the scope has waited.
        self.legacy
            .scope(|scope| unsafe { self.enqueue_batch(scope, &batch, true, |member| scope.note(member)) })
    }

    /// [`Stream::copy`] by the fastest route, on a stream of the copier's context.
    ///
    /// Like the driver's own copies of pageable memory, the pipeline may block: an upload returns once it
    /// has read its source, and a download once it has finished. A batch waits for a free staging buffer.
    pub fn queue<'s, 'd, T: Pod, S: Lasts<'s, 'static>, D: Lasts<'d, 'static>>(
        &self,
        stream: &Stream,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        // SAFETY: borrowed host memory is borrowed for ever.
        unsafe { self.enqueue(stream, &self.prepare(src, dst)?, |_| ()) }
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
        unsafe { self.enqueue(scope, &self.prepare(src, dst)?, |transfer| scope.note(transfer)) }
    }

    /// Queues [`copy_batch`](Self::copy_batch).
    pub fn queue_batch(&self, stream: &Stream, batch: Batch<'_, 'static>) -> Result<(), Error> {
        // SAFETY: borrowed host memory is borrowed for ever.
        unsafe { self.enqueue_batch(stream, &batch, false, |_| ()) }
    }

    /// [`queue_batch`](Self::queue_batch), for borrowed host memory too.
    pub fn queue_batch_scoped<'scope>(
        &self,
        scope: &Scope<'scope, '_>,
        batch: Batch<'_, 'scope>,
    ) -> Result<(), Error> {
        // SAFETY: borrowed host memory outlives the scope, which waits for the stream.
        unsafe { self.enqueue_batch(scope, &batch, false, |member| scope.note(member)) }
    }

    /// The checked and merged copy.
    fn prepare<'a, 's: 'a, 'd: 'a, T: Pod>(
        &self,
        src: impl IntoView<'s, Element = T>,
        dst: impl IntoView<'d, Unique, Element = T>,
    ) -> Result<Transfer<'a>, Error> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        transfer.uses().iter().try_for_each(|used| used.check_backend(self.context()))?;
        Ok(merged(&transfer)?)
    }

    fn planned(&self, transfer: &Transfer, forced: Option<Route>) -> Plan {
        let means = Means { no_kernels: self.kernels.as_ref().err(), forced };
        Plan::new(transfer, ends::classify(self.context(), transfer), means)
    }

    fn check(&self, stream: &Stream) -> Result<(), Error> {
        self.context().check_same(stream.context(), "stream")?;
        // A capturing stream is refused before a scope hears of the copy, or a thread packs any of it.
        stream.queue.with_stream(|_, _| Ok(()))
    }

    /// Carries out a merged copy whose regions come from views that the caller holds.
    fn run(&self, transfer: &Transfer) -> Result<(), Error> {
        let route = self.planned(transfer, self.forced).route();
        if route == Route::Driver {
            return self.context().transfer(transfer);
        }
        // SAFETY: it is the plan's route, and not the driver's, so the device never sees borrowed memory.
        let queued = unsafe { self.take(route, &self.legacy, transfer, true) };
        let has_waited = queued.is_ok() && route == Route::Pipeline && transfer.dst.is_on_host();
        if has_waited { queued } else { queued.and(self.legacy.synchronize()) }
    }

    /// # Safety
    /// As for `enqueue_batch`, with one merged member.
    unsafe fn enqueue(
        &self,
        stream: &Stream,
        transfer: &Transfer,
        before_driver: impl Fn(&Transfer),
    ) -> Result<(), Error> {
        self.check(stream)?;
        let route = self.planned(transfer, self.forced).route();
        if route == Route::Driver {
            before_driver(transfer);
        }
        // SAFETY: the caller's promise.
        unsafe { self.take(route, stream, transfer, false) }
    }

    /// Queues a merged copy. `waits` says that the caller is about to wait for the stream.
    ///
    /// # Safety
    /// The regions come from views that the caller holds, and `route` is that of a plan for them. On the
    /// driver's route, borrowed host memory stays borrowed until the stream has passed the copy.
    unsafe fn take(
        &self,
        route: Route,
        stream: &Stream,
        transfer: &Transfer,
        waits: bool,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise; a plan names only a route that carries its copy.
        unsafe {
            match (route, &self.kernels) {
                (Route::Kernel, Ok(kernels)) => kernels.copy(stream, transfer),
                (Route::Packed, Ok(kernels)) => {
                    staged::pack_on_device(kernels, &mut lock(&self.device_staging), stream, transfer)
                }
                (Route::Pipeline, _) if transfer.src.is_on_host() => self.upload(stream, transfer, waits),
                (Route::Pipeline, _) => self.download(stream, transfer),
                _ => stream.transfer(transfer),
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
