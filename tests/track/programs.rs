//! Seeded random programs of one thread, against the model.

use fastrand::Rng;

use crate::model::{ALLOCATIONS, Model, Rows, STREAMS, Trackers, Use, reserve};
use crate::streams::Fence;
use crate::sync::alone;
use crate::track::{Fence as _, Usage};

const BYTES: usize = 32;

/// Runs a program that is too short for any merging. `check` sees each piece of work with its waits.
fn run(seed: u64, has_columns: bool, check: impl Fn(&Model, &[Use], Option<usize>, &[Fence])) {
    let mut rng = Rng::with_seed(seed);
    let trackers = Trackers::default();
    let mut model = Model::new(BYTES, 1 + seed % 2);
    for _ in 0..120 {
        let mut uses = Vec::from_iter((0..rng.usize(1..=3)).map(|_| Use::draw(&mut rng, BYTES, has_columns)));
        let choice = rng.usize(..24);
        let stream = rng.usize(..STREAMS);
        match choice {
            0 => model.advance(&mut rng),
            1 => drop(reserve(&trackers, &uses, Some(stream))),
            2 => {
                let reservation = reserve(&trackers, &uses, None);
                check(&model, &uses, None, reservation.earlier());
                model.block(&uses, reservation.earlier());
                reservation.record(None, |_| ());
            }
            3 | 4 => {
                uses[0].usage = if rng.bool() { Usage::Exclusive } else { Usage::Read };
                let outcome = if choice == 3 { Ok(()) } else { Err("the wait failed") };
                let result = trackers[uses[0].allocation].wait_before(&uses[0].access(), |earlier| {
                    check(&model, &uses[..1], None, earlier);
                    outcome.map(|()| model.block(&uses[..1], earlier))
                });
                assert_eq!(result, outcome);
            }
            _ => {
                let reservation = reserve(&trackers, &uses, Some(stream));
                check(&model, &uses, Some(stream), reservation.earlier());
                let fence = model.queue(stream, &uses, reservation.earlier());
                reservation.record(Some(&fence), |_| ());
            }
        }
    }
    free_all(&trackers, &mut model, BYTES);
}

pub fn free_all(trackers: &Trackers, model: &mut Model, bytes: usize) {
    for (allocation, tracker) in trackers.iter().enumerate() {
        let free = Use { allocation, usage: Usage::Exclusive, rows: Rows::range(0, bytes) };
        let wait = |earlier: &[Fence]| {
            model.block(&[free], earlier);
            Ok::<_, ()>(())
        };
        tracker.wait_before(&free.access(), wait).unwrap();
    }
}

#[test]
fn every_conflict_is_ordered_by_one_wait_for_each_other_stream_at_most() {
    alone(|| {
        for seed in 0..60 {
            run(seed, true, |_, _, own, earlier| {
                let waits = |stream| earlier.iter().filter(|fence| fence.stream() == stream as u64).count();
                assert!((0..STREAMS).all(|stream| waits(stream) <= usize::from(Some(stream) != own)));
            });
        }
    });
}

#[test]
fn ranges_wait_only_for_running_conflicts() {
    alone(|| {
        for seed in 100..140 {
            run(seed, false, |model, uses, _, earlier| {
                assert!(earlier.iter().all(|fence| model.needs(uses, fence)), "a needless wait for {uses:?}");
            });
        }
    });
}

#[test]
fn merging_loses_no_conflict() {
    const BYTES: usize = 4096;
    alone(|| {
        for (seed, usage) in [Usage::Read, Usage::Write, Usage::Watch].into_iter().enumerate() {
            let mut rng = Rng::with_seed(seed as u64);
            let trackers = Trackers::default();
            let mut model = Model::new(BYTES, 2);
            let allocation = seed % ALLOCATIONS;
            let mut uses = Vec::from_iter((0..BYTES / 4).map(|index| {
                let rows = Rows { start: 4 * index, width: 1, pitch: 2, count: rng.usize(1..=2) };
                Use { allocation, usage, rows }
            }));
            rng.shuffle(&mut uses);
            for &used in &uses {
                let stream = rng.usize(..2);
                let reservation = reserve(&trackers, &[used], Some(stream));
                let fence = model.queue(stream, &[used], reservation.earlier());
                reservation.record(Some(&fence), |_| ());
            }
            // Oldest first, since a wait for a later use would hide the loss of an earlier one.
            let mut has_merged = false;
            for used in uses {
                let free = [Use { usage: Usage::Exclusive, ..used }];
                let reservation = reserve(&trackers, &free, None);
                has_merged |= reservation.earlier().iter().any(|fence| !model.needs(&free, fence));
                model.block(&free, reservation.earlier());
            }
            assert!(has_merged, "the program is too short to merge");
        }
    });
}
