//! Work that runs on a lease, beside work that reserves.

use std::sync::Arc;

use fastrand::Rng;
use shuttle::rand::{Rng as _, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler};

use crate::model::{Rows, STREAMS, Use};
use crate::schedules::{BYTES, Shared, finish, first, queue, random_thread, shared, spawn};
use crate::streams::Fence;
use crate::sync::{alone, explore};
use crate::track::{Access, Fence as _, Lease, Reservation, Tracker, Usage};

/// Launches as a graph does. A grant's tag is its allocation.
struct Holder {
    shared: Shared,
    uses: Vec<Use>,
    reserved: Vec<Use>,
    runs: Tracker<Fence>,
    lease: Arc<Lease<Fence>>,
    /// What earlier runs waited for in another context. The device keeps that order for the runs behind them, but the
    /// model carries none from context to context.
    inherited: Vec<Fence>,
}

impl Holder {
    fn new(shared: &Shared, uses: &[Use]) -> Self {
        let (runs, lease, inherited) = Default::default();
        Self { shared: shared.clone(), uses: uses.to_vec(), reserved: uses.to_vec(), runs, lease, inherited }
    }

    /// Gives the number of uses that it had to reserve.
    fn run(&mut self, stream: usize) -> usize {
        let (trackers, model) = &*self.shared;
        loop {
            for allocation in self.lease.take_recalled() {
                trackers[allocation].revoke(&self.lease);
                self.reserved.retain(|used| used.allocation != allocation);
                self.reserved.extend(self.uses.iter().filter(|used| used.allocation == allocation));
            }
            let uses = self.reserved.iter().map(|used| (&trackers[used.allocation], used.access()));
            let uses = uses.chain([(&self.runs, Access::whole(Usage::Write))]);
            let reservation = Reservation::new(uses.collect(), Some(stream as u64), false);
            let has_begun = self.lease.begin();
            let count = self.reserved.len();
            let uses = if has_begun { &self.uses } else { &self.reserved };
            // Others get their turn while the driver would be called.
            shuttle::thread::sleep(Default::default());
            let fence =
                model.lock().unwrap().queue(stream, uses, &[reservation.earlier(), &self.inherited].concat());
            self.inherited
                .extend(reservation.earlier().iter().filter(|earlier| !fence.settles(earlier)).cloned());
            let _former = self.lease.end(&fence);
            self.reserved.retain(|used| {
                !(has_begun && trackers[used.allocation].grant(&self.lease, used.allocation, used.access()))
            });
            reservation.record(Some(&fence), |_| ());
            if has_begun {
                return count;
            }
        }
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.shared.0.iter().for_each(|tracker| tracker.revoke(&self.lease));
        }
    }
}

fn two_holders_and_a_stranger() {
    let shared = shared();
    let [one, other] = [(); 2].map(|()| {
        let mut rng = Rng::with_seed(thread_rng().r#gen());
        spawn(&shared, move |shared| {
            let mut holder = Holder::new(shared, &[(); 3].map(|()| Use::draw(&mut rng, BYTES, true)));
            // Every second stream is of the same context.
            (0..4).for_each(|_| _ = holder.run(2 * rng.usize(..STREAMS / 2)));
        })
    });
    finish(&shared, [one, other, random_thread(&shared)]);
}

#[test]
fn leased_runs_are_ordered_without_deadlock_under_random_schedules() {
    explore(RandomScheduler::new_from_seed(3, 400), two_holders_and_a_stranger);
}

#[test]
fn leased_runs_are_ordered_without_deadlock_when_a_thread_falls_far_behind() {
    explore(PctScheduler::new_from_seed(4, 3, 400), two_holders_and_a_stranger);
}

#[test]
fn a_reservation_gets_its_turn_though_the_holder_goes_on_without_that_memory() {
    explore(PctScheduler::new_from_seed(5, 4, 3000), || {
        let shared = shared();
        let write = first(Usage::Write, Rows::range(0, BYTES));
        let mut holder = Holder::new(&shared, &write);
        holder.run(0);
        let stranger = spawn(&shared, move |shared| queue(shared, &write, 2));
        holder.run(0);
        holder.uses.clear();
        holder.reserved.clear();
        shared.0[0].revoke(&holder.lease);
        (0..2).for_each(|_| _ = holder.run(0));
        finish(&shared, [stranger]);
    });
}

#[test]
fn a_wait_with_no_reservation_covers_the_latest_run_and_neither_blocks_nor_recalls() {
    alone(|| {
        let shared = shared();
        let mut holder = Holder::new(&shared, &first(Usage::Write, Rows::range(0, BYTES)));
        assert_eq!([holder.run(0), holder.run(2)], [1, 0]);
        assert!(holder.lease.begin());
        let streams = |fences: &[Fence]| Err(Vec::from_iter(fences.iter().map(Fence::stream)));
        assert_eq!(shared.0[0].wait_before(&Access::whole(Usage::Read), streams), Err(vec![0, 2]));
        assert_eq!(holder.lease.take_recalled(), [0; 0]);
    });
}

#[test]
fn a_run_reserves_only_what_has_met_a_conflict_since_the_last() {
    alone(|| {
        let shared = shared();
        let half = |start| Rows::range(start, BYTES / 2);
        let uses = [0, 1, 2].map(|allocation| Use { allocation, usage: Usage::Read, rows: half(0) });
        let mut holder = Holder::new(&shared, &uses);
        assert_eq!([holder.run(0), holder.run(2)], [3, 0]);
        queue(&shared, &first(Usage::Read, half(0)), 1);
        queue(&shared, &first(Usage::Write, half(BYTES / 2)), 1);
        assert_eq!(holder.run(0), 0);
        queue(&shared, &first(Usage::Write, half(0)), 1);
        assert_eq!([holder.run(0), holder.run(0)], [1, 0]);
    });
}

#[test]
fn a_wait_covers_the_latest_run_of_every_holder_even_of_more_than_get_a_grant() {
    alone(|| {
        let shared = shared();
        let read = first(Usage::Read, Rows::range(0, BYTES));
        let mut holders = Vec::from_iter((0..100).map(|_| Holder::new(&shared, &read)));
        holders.iter_mut().for_each(|holder| _ = holder.run(0));
        let reserves = Vec::from_iter(holders.iter_mut().rev().map(|holder| holder.run(2)));
        assert_eq!([reserves[0], reserves[99]], [1, 0]);
        finish(&shared, []);
    });
}
