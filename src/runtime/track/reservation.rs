//! Asking and recording as one step, among threads.

use std::ptr;
use std::sync::{Arc, PoisonError};

use super::super::sync::{Condvar, Mutex, lock};
use super::access::Access;
use super::history::{Fence, History, keep_latest};
use super::lease::{Grants, Lease};

/// The history of an allocation that threads share.
pub(crate) struct Tracker<M> {
    state: Mutex<State<M>>,
    released: Condvar,
}

struct State<M> {
    history: History<M>,
    grants: Grants<M>,
    /// The accesses that are reserved or asked for, oldest first.
    reserves: Vec<Reserved>,
    waiting_threads: usize,
    has_met_second_stream: bool,
}

struct Reserved {
    number: usize,
    is_borrowed: bool,
    access: Access,
}

impl<M: Fence> Default for Tracker<M> {
    fn default() -> Self {
        let (history, reserves) = Default::default();
        let state = State {
            history,
            grants: Grants::new(),
            reserves,
            waiting_threads: 0,
            has_met_second_stream: false,
        };
        Self { state: Mutex::new(state), released: Condvar::new() }
    }
}

impl<M: Fence> Tracker<M> {
    /// The fences that `access` must come after, for a caller whose borrow keeps new uses away.
    pub fn before(&self, access: &Access) -> Vec<M> {
        let mut earlier = Vec::new();
        let state = lock(&self.state);
        state.history.before(access, None, &mut earlier);
        state.grants.before(access, &mut earlier);
        drop(state);
        keep_latest(&mut earlier);
        earlier
    }

    /// Hands those to `wait`, and then forgets the uses that have finished.
    pub fn wait_before<E>(&self, access: &Access, wait: impl FnOnce(&[M]) -> Result<(), E>) -> Result<(), E> {
        let earlier = self.before(access);
        let mut forgotten = Vec::new();
        wait(&earlier)?;
        lock(&self.state).history.record(access, None, |_| false, &mut forgotten);
        Ok(())
    }

    /// Lets later runs of `lease` make `access` with no reservation, until `tag` is recalled. Says whether it did. The caller
    /// has reserved the access, for a run that has ended.
    pub fn grant(&self, lease: &Arc<Lease<M>>, tag: usize, access: Access) -> bool {
        lock(&self.state).grants.add(lease, tag, access)
    }

    /// Ends the grants of `lease`, for its holder between runs.
    pub fn revoke(&self, lease: &Arc<Lease<M>>) {
        let mut forgotten = Vec::new();
        let State { grants, history, .. } = &mut *lock(&self.state);
        grants.revoke(lease, history, &mut forgotten);
    }

    /// Brings the history up to date with the grants that conflict.
    #[cold]
    fn recall(&self, conflicts: impl Fn(&Access) -> bool, forgotten: &mut Vec<M>) {
        let recall = |forgotten: &mut _| {
            let State { grants, history, .. } = &mut *lock(&self.state);
            grants.recall(&conflicts, history, forgotten)
        };
        while let Some(busy) = recall(forgotten) {
            busy.wait_for_fence(forgotten);
        }
    }

    fn tidy(&self, poll: impl Fn(&M)) {
        let mut fences = Vec::from_iter(lock(&self.state).history.fences().cloned());
        // Uses that may stall are never merged, so a stream's latest, which is apt to be running, is not enough to ask.
        let mut stalled = Vec::from_iter(fences.iter().filter(|fence| fence.may_stall()).cloned());
        stalled.sort_unstable_by_key(|fence| (fence.stream(), fence.serial()));
        let middles = stalled.chunk_by(|one, other| one.stream() == other.stream());
        middles.for_each(|stream| poll(&stream[stream.len() / 2]));
        keep_latest(&mut fences);
        fences.iter().for_each(poll);
        lock(&self.state).history.tidy(&mut fences);
    }
}

/// The right to queue one piece of work. Dropping it gives that up, and records nothing.
pub(crate) struct Reservation<'a, M: Fence> {
    /// Sorted by tracker. Every reservation takes its trackers in that order, so none waits for another in a circle.
    uses: Vec<(&'a Tracker<M>, Access)>,
    is_held: bool,
    earlier: Vec<M>,
    is_shared: bool,
    /// They are dropped once the reservation is released.
    forgotten: Vec<M>,
}

impl<'a, M: Fence> Reservation<'a, M> {
    /// Waits until no earlier reservation conflicts. The work is to go to `stream`, or to none that has fences.
    /// It `is_borrowed` if it holds a borrow of all that it uses.
    pub fn new(uses: Vec<(&'a Tracker<M>, Access)>, stream: Option<u64>, is_borrowed: bool) -> Self {
        let mut reservation =
            Self { uses, is_held: true, earlier: Vec::new(), is_shared: false, forgotten: Vec::new() };
        reservation.uses.sort_unstable_by_key(|(tracker, _)| ptr::from_ref(*tracker));
        let number = reservation.number();
        for (tracker, accesses) in by_tracker(&reservation.uses) {
            let mut state = lock(&tracker.state);
            accesses
                .clone()
                .for_each(|&access| state.reserves.push(Reserved { number, is_borrowed, access }));
            let meets =
                |theirs: &Access| accesses.clone().any(|own| own.follows(theirs) || theirs.follows(own));
            let conflicts = |theirs: &Reserved| !(is_borrowed && theirs.is_borrowed) && meets(&theirs.access);
            while state.reserves.iter().take_while(|theirs| theirs.number != number).any(conflicts) {
                state.waiting_threads += 1;
                state = tracker.released.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.waiting_threads -= 1;
            }
            if state.grants.any(meets) {
                // A new grant needs a reservation, and one that conflicts now waits for this.
                drop(state);
                tracker.recall(meets, &mut reservation.forgotten);
                state = lock(&tracker.state);
            }
            let known = reservation.earlier.len();
            accesses.for_each(|access| _ = state.history.before(access, stream, &mut reservation.earlier));
            state.has_met_second_stream |= reservation.earlier.len() > known;
            reservation.is_shared |= state.has_met_second_stream;
        }
        keep_latest(&mut reservation.earlier);
        reservation
    }

    /// The fences on other streams that the work must come after, one for each stream.
    pub fn earlier(&self) -> &[M] {
        &self.earlier
    }

    /// Whether a use of one of the allocations has ever had to wait for another stream.
    pub const fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Notes that the work came after the [`earlier`](Self::earlier) fences, and ends at `fence` or has finished.
    ///
    /// Nobody may ever wait for the uses of a history that keeps growing. So `poll` sees their fences, with no
    /// lock or reservation held, and may find that they have finished.
    pub fn record(mut self, fence: Option<&M>, poll: impl Fn(&M)) {
        let mut forgotten = Vec::new();
        let mut untidy = Vec::<&Tracker<M>>::new();
        let earlier = std::mem::take(&mut self.earlier);
        let came_after = |other: &M| {
            let awaited =
                earlier.binary_search_by_key(&other.stream(), M::stream).ok().map(|index| &earlier[index]);
            let latest = awaited.or(fence.filter(|fence| fence.stream() == other.stream()));
            latest.is_some_and(|latest| latest.serial() >= other.serial())
        };
        self.release(|tracker, history, access| {
            if fence.is_some_and(|fence| history.repeat(access, fence)) {
                return;
            }
            history.record(access, fence, came_after, &mut forgotten);
            if history.is_untidy() && untidy.last().is_none_or(|last| !ptr::eq(*last, tracker)) {
                untidy.push(tracker);
            }
        });
        untidy.into_iter().for_each(|tracker| tracker.tidy(&poll));
    }

    /// The list's address, which no other live reservation has.
    fn number(&self) -> usize {
        self.uses.as_ptr().addr()
    }

    fn release(&mut self, mut record: impl FnMut(&'a Tracker<M>, &mut History<M>, &Access)) {
        if !std::mem::take(&mut self.is_held) {
            return;
        }
        for (tracker, accesses) in by_tracker(&self.uses) {
            let mut state = lock(&tracker.state);
            accesses.for_each(|access| record(tracker, &mut state.history, access));
            state.reserves.retain(|reserved| reserved.number != self.number());
            if state.waiting_threads > 0 {
                tracker.released.notify_all();
            }
        }
    }
}

impl<M: Fence> Drop for Reservation<'_, M> {
    fn drop(&mut self) {
        self.release(|_, _, _| ());
    }
}

fn by_tracker<'a, 'u, M>(
    uses: &'u [(&'a Tracker<M>, Access)],
) -> impl Iterator<Item = (&'a Tracker<M>, impl Iterator<Item = &'u Access> + Clone)> {
    let groups = uses.chunk_by(|one, other| ptr::eq(one.0, other.0));
    groups.map(|group| (group[0].0, group.iter().map(|(_, access)| access)))
}
