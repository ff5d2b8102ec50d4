//! The routes of a copy that no block can say.
//!
//! The device turns a tensor far faster than the host does. So the end that is off the device crosses in the
//! order in which it lies, by way of a staging buffer, and a kernel does the rest.

mod array;
mod shuffle;

use shuffle::Shuffle;

use super::pipeline::{Chunk, Flow};
use super::plan::{End, Plan, Route, STAGED_BYTES};
use super::pool::Pieces;
use super::{Copier, ends};
use crate::block::StridedCopy;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;
use crate::view::Region;
use crate::violation::{Side, Violation};

impl Copier {
    pub(super) fn planned_strided(&self, copy: &StridedCopy, forced: Option<Route>) -> Plan {
        Plan::of_strided(copy, ends::classify(self.context(), copy.covers.each_ref()), self.options(forced))
    }

    /// Queues a copy by the route that is planned for it.
    ///
    /// # Safety
    /// As for [`Call::copy`]. The call is in the copier's context and names its kernels' uses.
    pub(super) unsafe fn take_strided(
        &self,
        forced: Option<Route>,
        call: &Call,
        copy: &StridedCopy,
    ) -> Result<(), Error> {
        let plan = self.planned_strided(copy, forced);
        // SAFETY: the caller's promise, and the route carries the copy.
        unsafe {
            match (plan.route(), &self.kernels) {
                (Route::Kernel, Ok(kernels)) => kernels.strided.copy(call, &copy.mapping),
                (Route::Packed, _) => self.relay(call, copy, plan.far_side(), false),
                (Route::Pipeline, _) if self.must_not_wait(call, copy, plan.far_side())? => {
                    self.relay(call, copy, Side::Destination, false)
                }
                (Route::Pipeline, _) => self.pipe_strided(call, copy, plan.far_side()),
                // The threads would have to wait for the stream.
                (Route::Threads, Ok(kernels))
                    if !call.is_blocking() && copy.covers.iter().all(|end| self.kernels_reach(end)) =>
                {
                    kernels.strided.copy(call, &copy.mapping)
                }
                // A wait for a stalled stream might never end.
                (Route::Threads, _) if !call.may_stall()? => {
                    call.wait()?;
                    self.pool.run_all(&Shuffle { mapping: copy.mapping, streams: false });
                    Ok(())
                }
                _ => copy.blocks().try_for_each(|block| call.copy(&block?)),
            }
        }
    }

    /// Whether it is a download that the driver can queue, while the pipeline's wait for it might never end.
    fn must_not_wait(&self, call: &Call, copy: &StridedCopy, host: Side) -> Result<bool, Error> {
        let is_pageable = || self.context.is_pageable(copy.covers[1].device_ptr());
        Ok(host == Side::Destination
            && call.may_stall()?
            && (copy.mapping.bytes(host) < STAGED_BYTES || !is_pageable()?))
    }

    /// Queues a step that has a staging buffer at one end, by the best route for its form.
    ///
    /// # Safety
    /// As for [`take_strided`](Self::take_strided).
    unsafe fn take_step(&self, forced: Option<Route>, call: &Call, step: &StridedCopy) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            match step.as_block() {
                Some(block) => self.take_block(forced, call, &block),
                None => self.take_strided(forced, call, step),
            }
        }
    }

    /// Queues the copy by way of device memory, which holds the `far` end's elements in their own order.
    ///
    /// # Safety
    /// As for [`take_strided`](Self::take_strided).
    unsafe fn relay(&self, call: &Call, copy: &StridedCopy, far: Side, by_kernel: bool) -> Result<(), Error> {
        let is_pinned = ends::classify(self.context(), copy.covers.each_ref())[far as usize] == End::Pinned;
        self.on_device.lend(call, copy.mapping.bytes(far), |staging| {
            if !self.kernels_reach(&staging) {
                // SAFETY: the caller's promise. A step from there would be relayed again, with no end.
                return copy.blocks().try_for_each(|block| unsafe { call.copy(&block?) });
            }
            for chunk in copy.chunks(far, |_| staging.layout.row_bytes()) {
                for (step, side) in
                    chunk.by_way_of(far, staging).iter().zip([Side::Source, Side::Destination])
                {
                    // SAFETY: the caller's promise, and the first step fills the staging memory for the second.
                    unsafe {
                        match step.as_block() {
                            _ if side != far => self.take_step(None, call, step)?,
                            Some(block) => self.cross(call, &block, by_kernel)?,
                            None => self.take_strided(
                                Some(if is_pinned { Route::Kernel } else { Route::Driver }),
                                call,
                                step,
                            )?,
                        }
                    }
                }
            }
            Ok(())
        })
    }

    /// # Safety
    /// As for [`take_strided`](Self::take_strided), and the `host` side is pageable.
    unsafe fn pipe_strided(&self, call: &Call, copy: &StridedCopy, host: Side) -> Result<(), Error> {
        // With no kernels the host's threads turn the tensor, and the device's end crosses as it lies.
        let order = if self.kernels.is_ok() { host } else { host.other() };
        let on_host = copy.mapping.in_order_of(order).by_way_of(order, 0)[host as usize];
        let flow =
            Flow { host, bytes: copy.mapping.bytes(order), cost: shuffle::cost(&on_host), is_awaited: false };
        let chunks = copy.chunks(order, flow.schedule(self.pinned.buffer_bytes));
        // SAFETY: the caller's promise, and the chunks make up the copy.
        unsafe { self.pipe(call, flow, chunks.map(|copy| Ok(StridedChunk { copy, host, order }))) }
    }
}

struct StridedChunk<'a> {
    copy: StridedCopy<'a>,
    host: Side,
    /// The side in whose order the staging buffer holds the elements.
    order: Side,
}

impl Chunk for StridedChunk<'_> {
    fn bytes(&self) -> usize {
        self.copy.mapping.bytes(self.order)
    }

    fn packing(&self, staging: Region, streams: bool) -> Result<impl Pieces, Violation> {
        Ok(Shuffle { mapping: self.copy.by_way_of(self.order, staging)[self.host as usize].mapping, streams })
    }

    unsafe fn cross(
        &self,
        copier: &Copier,
        call: &Call,
        staging: Region,
        by_kernel: bool,
    ) -> Result<(), Error> {
        let step = self.copy.by_way_of(self.order, staging)[self.host.other() as usize];
        // SAFETY: the caller's promise.
        unsafe {
            match step.as_block() {
                Some(block) => copier.cross(call, &block, by_kernel),
                None if copier.kernels.is_ok() => copier.relay(call, &step, self.host, by_kernel),
                None => copier.take_strided(Some(Route::Driver), call, &step),
            }
        }
    }

    unsafe fn queue_as_it_lies(&self, copier: &Copier, call: &Call) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { copier.relay(call, &self.copy, self.host, false) }
    }
}
