//! Uses that stand from one run of some work to the next, so that a run need not reserve them.

use std::sync::{Arc, PoisonError};

use super::super::sync::{Condvar, Mutex, lock};
use super::access::Access;
use super::history::{Fence, History};

/// Every reservation looks through an allocation's grants, so it gives no more than these.
const MOST_GRANTS: usize = 64;

/// Work that runs again and again with the same accesses. Its holder puts each run after the one before, so the
/// latest fence stands for all of them.
pub(crate) struct Lease<M> {
    state: Mutex<State<M>>,
    marked: Condvar,
}

struct State<M> {
    latest: Option<M>,
    /// A run has begun, and has no fence yet.
    is_being_queued: bool,
    /// A thread sleeps until that run has its fence.
    is_awaited: bool,
    /// The tags of the grants that other work has met.
    recalled: Vec<usize>,
}

impl<M: Fence> State<M> {
    fn running(&self) -> Option<&M> {
        self.latest.as_ref().filter(|fence| !fence.is_finished())
    }
}

impl<M> Default for Lease<M> {
    fn default() -> Self {
        let state = State { latest: None, is_being_queued: false, is_awaited: false, recalled: Vec::new() };
        Self { state: Mutex::new(state), marked: Condvar::new() }
    }
}

impl<M: Fence> Lease<M> {
    /// The holder must revoke these grants, and reserve their accesses from now on.
    pub fn take_recalled(&self) -> Vec<usize> {
        std::mem::take(&mut lock(&self.state).recalled)
    }

    /// Begins a run, unless a grant has been recalled meanwhile. Others may wait for the run's end while they hold
    /// reservations, so the holder has made its own already.
    pub fn begin(&self) -> bool {
        let mut state = lock(&self.state);
        state.is_being_queued = state.recalled.is_empty();
        state.is_being_queued
    }

    /// Notes that every run so far ends by `fence`. Gives the fence before it, for the caller to drop.
    pub fn end(&self, fence: &M) -> Option<M> {
        let mut state = lock(&self.state);
        state.is_being_queued = false;
        if std::mem::take(&mut state.is_awaited) {
            self.marked.notify_all();
        }
        state.latest.replace(fence.clone())
    }

    /// Sleeps through the run that is being queued, or wakes early. The next may have begun, so the caller looks again.
    pub(super) fn wait_for_fence(self: Arc<Self>, forgotten: &mut Vec<M>) {
        let mut state = lock(&self.state);
        if state.is_being_queued {
            state.is_awaited = true;
            state = self.marked.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        drop(state);
        // The holder may have gone meanwhile.
        forgotten.extend(Arc::into_inner(self).and_then(|lease| lock(&lease.state).latest.take()));
    }
}

struct Grant<M> {
    lease: Arc<Lease<M>>,
    tag: usize,
    access: Access,
}

/// The accesses of one allocation that leases hold. Its history lacks their later runs.
///
/// A holder revokes its grants before it drops its lease, so none of these is the last handle.
pub(super) struct Grants<M>(Vec<Grant<M>>);

impl<M: Fence> Grants<M> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Says whether there was room.
    pub fn add(&mut self, lease: &Arc<Lease<M>>, tag: usize, access: Access) -> bool {
        let has_room = self.0.len() < MOST_GRANTS;
        if has_room {
            self.0.push(Grant { lease: lease.clone(), tag, access });
        }
        has_room
    }

    #[inline]
    pub fn any(&self, conflicts: impl Fn(&Access) -> bool) -> bool {
        self.0.iter().any(|grant| conflicts(&grant.access))
    }

    /// Adds the fences of the unfinished runs that `access` must come after. A run that is being queued has none yet.
    pub fn before(&self, access: &Access, earlier: &mut Vec<M>) {
        let followed = self.0.iter().filter(|grant| access.follows(&grant.access));
        earlier.extend(followed.filter_map(|grant| lock(&grant.lease.state).running().cloned()));
    }

    /// Moves the grants that conflict into `history`, and tells their holders. It stops at a lease whose run has
    /// no fence yet, and gives that.
    pub fn recall(
        &mut self,
        conflicts: impl Fn(&Access) -> bool,
        history: &mut History<M>,
        forgotten: &mut Vec<M>,
    ) -> Option<Arc<Lease<M>>> {
        while let Some(grant) = self.0.iter().find(|grant| conflicts(&grant.access)) {
            let lease = grant.lease.clone();
            let mut state = lock(&lease.state);
            // From here on no run begins without a reservation on this allocation.
            state.recalled.push(grant.tag);
            let is_being_queued = state.is_being_queued;
            drop(state);
            if is_being_queued {
                return Some(lease);
            }
            self.revoke(&lease, history, forgotten);
        }
        None
    }

    /// Moves the grants of `lease` into `history`. No run that relies on them is being queued.
    pub fn revoke(&mut self, lease: &Arc<Lease<M>>, history: &mut History<M>, forgotten: &mut Vec<M>) {
        let state = lock(&lease.state);
        for grant in self.0.extract_if(.., |grant| Arc::ptr_eq(&grant.lease, lease)) {
            history.record(&grant.access, state.running(), |_| false, forgotten);
        }
    }
}
