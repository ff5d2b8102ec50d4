//! Threads that reserve and record, in the orders that a scheduler picks.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use shuttle::rand::{Rng as _, thread_rng};
use shuttle::scheduler::{DfsScheduler, PctScheduler, RandomScheduler};
use shuttle::sync::Barrier;
use shuttle::thread;

use crate::model::{Model, Rows, STREAMS, Trackers, Use, reserve};
use crate::programs::free_all;
use crate::sync::{alone, explore};
use crate::track::{Fence as _, Reservation, Usage};

pub const BYTES: usize = 8;

/// The model's lock is not the scheduler's, so no thread is switched out while it holds it.
pub type Shared = Arc<(Trackers, Mutex<Model>)>;

pub fn shared() -> Shared {
    Arc::new((Trackers::default(), Mutex::new(Model::new(BYTES, 2))))
}

pub fn spawn(shared: &Shared, work: impl FnOnce(&Shared) + Send + 'static) -> thread::JoinHandle<()> {
    let shared = shared.clone();
    thread::spawn(move || work(&shared))
}

pub fn queue(shared: &Shared, uses: &[Use], stream: usize) {
    let reservation = reserve(&shared.0, uses, Some(stream));
    let fence = shared.1.lock().unwrap().queue(stream, uses, reservation.earlier());
    reservation.record(Some(&fence), |_| ());
}

pub const fn first(usage: Usage, rows: Rows) -> [Use; 1] {
    [Use { allocation: 0, usage, rows }]
}

const ALL: Rows = Rows::range(0, BYTES);

pub fn random_thread(shared: &Shared) -> thread::JoinHandle<()> {
    let mut rng = Rng::with_seed(thread_rng().r#gen());
    spawn(shared, move |shared| {
        for _ in 0..3 {
            let uses = Vec::from_iter((0..rng.usize(1..=4)).map(|_| Use::draw(&mut rng, BYTES, true)));
            match (rng.usize(..8), rng.usize(..STREAMS)) {
                (0, stream) => drop(reserve(&shared.0, &uses, Some(stream))),
                (1, _) => {
                    let reservation = reserve(&shared.0, &uses, None);
                    shared.1.lock().unwrap().block(&uses, reservation.earlier());
                    reservation.record(None, |_| ());
                }
                (_, stream) => queue(shared, &uses, stream),
            }
        }
    })
}

pub fn finish(shared: &Shared, threads: impl IntoIterator<Item = thread::JoinHandle<()>>) {
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    let mut model = std::mem::replace(&mut *shared.1.lock().unwrap(), Model::new(0, 1));
    free_all(&shared.0, &mut model, BYTES);
}

fn random_threads() {
    let shared = shared();
    finish(&shared, [(); 3].map(|()| random_thread(&shared)));
}

#[test]
fn conflicts_are_ordered_without_deadlock_under_random_schedules() {
    explore(RandomScheduler::new_from_seed(1, 400), random_threads);
}

#[test]
fn conflicts_are_ordered_without_deadlock_when_a_thread_falls_far_behind() {
    explore(PctScheduler::new_from_seed(2, 3, 400), random_threads);
}

#[test]
fn reserves_that_do_not_conflict_are_held_at_once() {
    let column = |start| Rows { start, width: 2, pitch: 4, count: 2 };
    for [one, other] in [
        [first(Usage::Read, ALL), first(Usage::Read, ALL)],
        [first(Usage::Read, ALL), first(Usage::Watch, ALL)],
        [first(Usage::Write, Rows::range(0, 4)), first(Usage::Write, Rows::range(4, 4))],
        [first(Usage::Write, column(0)), first(Usage::Write, column(2))],
    ] {
        explore(DfsScheduler::new(None, false), move || {
            let shared = shared();
            let both_held = Arc::new(Barrier::new(2));
            let hold = move |shared: &Shared, uses: [Use; 1]| {
                let _reservation = reserve(&shared.0, &uses, None);
                both_held.wait().is_leader()
            };
            let theirs = shared.clone();
            let hold_too = hold.clone();
            let thread = thread::spawn(move || hold_too(&theirs, one));
            assert_ne!(hold(&shared, other), thread.join().unwrap());
        });
    }
}

#[test]
fn a_dropped_reservation_lets_the_next_go_and_loses_no_earlier_use() {
    explore(DfsScheduler::new(None, false), || {
        let shared = shared();
        let write = first(Usage::Write, ALL);
        queue(&shared, &write, 0);
        let given_up = reserve(&shared.0, &write, Some(2));
        let reader = spawn(&shared, |shared| {
            let reservation = reserve(&shared.0, &first(Usage::Read, ALL), Some(1));
            assert_eq!(Vec::from_iter(reservation.earlier().iter().map(|fence| fence.stream())), [0]);
        });
        drop(given_up);
        reader.join().unwrap();
    });
}

#[test]
fn readers_of_one_stream_may_record_in_any_order() {
    alone(|| {
        let trackers = Trackers::default();
        let mut model = Model::new(BYTES, 1);
        let read = first(Usage::Read, ALL);
        let held = [(); 2].map(|()| (reserve(&trackers, &read, Some(0)), model.queue(0, &read, &[])));
        held.into_iter().rev().for_each(|(reservation, fence)| reservation.record(Some(&fence), |_| ()));
        let writer = reserve(&trackers, &first(Usage::Write, ALL), Some(1));
        assert_eq!(Vec::from_iter(writer.earlier().iter().map(|fence| fence.serial())), [2]);
    });
}

#[test]
fn borrowed_reserves_are_held_at_once_and_a_wide_write_replaces_no_use_that_it_did_not_wait_for() {
    alone(|| {
        let trackers = Trackers::default();
        let mut model = Model::new(BYTES, 1);
        let borrowed = |rows, stream| {
            Reservation::new(vec![(&trackers[0], first(Usage::Write, rows)[0].access())], Some(stream), true)
        };
        // The first footprint spans the second, though the bytes that they write are apart.
        let wide = borrowed(ALL, 0);
        let narrow = borrowed(Rows::range(2, 2), 1);
        narrow.record(Some(&model.queue(1, &first(Usage::Write, Rows::range(2, 2)), &[])), |_| ());
        wide.record(Some(&model.queue(0, &first(Usage::Write, Rows::range(4, 4)), &[])), |_| ());
        free_all(&trackers, &mut model, BYTES);
    });
}
