//! The memory of a graph, and which of it a launch has to reserve.

use std::cell::Cell;
use std::sync::Arc;

use super::summary::UseSummary;
use crate::runtime::context::{Context, Fence, Holds, Object};
use crate::runtime::error::Error;
use crate::runtime::submit::{Call, Chain, Stream, Use};
use crate::runtime::track::{Access, Lease, Usage};

/// A grant that is recalled at once costs more than it saves, so only one launch in so many asks for them.
const LAUNCHES_PER_REQUEST: u64 = 64;

/// Most of a graph's memory meets no other work between launches. That part is leased, and costs a launch nothing.
pub(super) struct GraphMemory {
    /// Each launch counts as a write of this. So it comes after the one before, and the drop waits for them all before
    /// it frees anything.
    launches: Arc<Object>,
    launch_count: u64,
    lease: Arc<Lease<Fence>>,
    reserved: UseSummary,
    leased: UseSummary,
    /// Whether memory may have left the lease for good. The stream does not know that the last launch used it.
    has_let_go: bool,
}

impl GraphMemory {
    pub fn new(context: &Context) -> Self {
        let (launch_count, lease, reserved, leased, has_let_go) = Default::default();
        let launches = Object::unowned(context, Holds::Owner(Box::new(())));
        Self { launches, launch_count, lease, reserved, leased, has_let_go }
    }

    pub fn add(&mut self, chain: &Chain) {
        chain.uses.iter().for_each(|(object, _)| self.reclaim(UseSummary::address(object)));
        self.reserved.add(chain);
    }

    /// Takes out a chain that was added.
    pub fn remove(&mut self, chain: &Chain) {
        for address in chain.uses.iter().map(|(object, _)| UseSummary::address(object)) {
            self.has_let_go |= self.leased.object_at(address).is_some();
            self.reclaim(address);
        }
        self.reserved.remove(chain);
    }

    /// Never false if this use conflicts with one that was added.
    pub fn may_conflict(&self, object: &Arc<Object>, access: &Access) -> bool {
        self.reserved.may_conflict(object, access) || self.leased.may_conflict(object, access)
    }

    pub fn host_visible(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.reserved.iter().map(|(object, _)| object).filter(|object| object.is_host_visible())
    }

    /// Has `issue` queue a launch on `stream`, in order with all other uses of the memory.
    pub fn launch(
        &mut self,
        stream: &Stream,
        issue: impl Fn(&Call) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.has_let_go {
            // A wait for that memory is not to cover the launches from here on.
            stream.queue().close_run()?;
            self.has_let_go = false;
        }
        // Each further round is for a grant that another thread has just recalled, so they come to an end.
        while !self.try_launch(stream, &issue)? {}
        self.launch_count += 1;
        Ok(())
    }

    fn try_launch(
        &mut self,
        stream: &Stream,
        issue: impl Fn(&Call) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        self.lease.take_recalled().into_iter().for_each(|address| self.reclaim(address));
        // A reservation sorts its uses by address, which is quick while they stay in that order.
        let mut uses = self.reserved.uses();
        let own = Some(Arc::as_ptr(&self.launches));
        let place = uses.partition_point(|used| used.object().map(Arc::as_ptr) < own);
        uses.insert(place, Use::whole(&self.launches, Usage::Write));

        let has_begun = Cell::new(false);
        let mut granted = Vec::new();
        let mut _former_fence = None;
        let begin = |call: &Call| {
            has_begun.set(self.lease.begin());
            if has_begun.get() { issue(call) } else { Ok(()) }
        };
        let result = stream.queue().submit_and_note(&uses, begin, |fence| {
            _former_fence = self.lease.end(fence);
            if has_begun.get() && self.launch_count.is_multiple_of(LAUNCHES_PER_REQUEST) {
                // The stream has to see a use that the host may wait for, to give it an event that a future sleeps on.
                granted = self.reserved.select(|object, access| {
                    !object.is_host_visible()
                        && object.replays_before(access).is_none()
                        && object.tracker.grant(&self.lease, UseSummary::address(object), *access)
                });
            }
        });
        self.reserved.hand_over(granted, &mut self.leased);
        result.map(|()| has_begun.get())
    }

    /// Makes launches reserve the object at `address` again.
    fn reclaim(&mut self, address: usize) {
        if let Some(object) = self.leased.object_at(address) {
            object.tracker.revoke(&self.lease);
            self.leased.hand_over(UseSummary::keys_at(address), &mut self.reserved);
        }
    }
}

impl Drop for GraphMemory {
    fn drop(&mut self) {
        self.leased.iter().for_each(|(object, _)| object.tracker.revoke(&self.lease));
    }
}
