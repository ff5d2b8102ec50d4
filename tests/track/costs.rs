//! How much a history holds, and how much work it does.

use crate::streams::{Fence, Stream};
use crate::sync::{alone, holds_a_lock};
use crate::track::{Access, Fence as _, Footprint, Reservation, Tracker, Usage};

fn byte(usage: Usage, at: usize) -> Access {
    Access { usage, footprint: Footprint::range(2 * at, 1) }
}

/// Gives the number of waits.
fn queue(tracker: &Tracker<Fence>, access: Access, fence: &Fence, poll: impl Fn(&Fence)) -> usize {
    let reservation = Reservation::new(vec![(tracker, access)], Some(fence.stream()), false);
    let waits = reservation.earlier().len();
    reservation.record(Some(fence), poll);
    waits
}

#[test]
fn distinct_uses_on_one_stream_take_bounded_memory() {
    alone(|| {
        let tracker = Tracker::default();
        let stream = Stream::new(0, 0);
        for at in 0..10_000 {
            let usage = [Usage::Read, Usage::Write, Usage::Watch][at % 3];
            queue(&tracker, byte(usage, at), &stream.next_fence(), |_| ());
            assert!(stream.live_fences() < 1000, "after {at} uses");
        }
    });
}

#[test]
fn a_write_replaces_the_uses_that_it_covers() {
    alone(|| {
        let tracker = Tracker::default();
        let first = Stream::new(0, 0);
        let second = Stream::new(1, 0);
        queue(&tracker, byte(Usage::Read, 0), &first.next_fence(), |_| ());
        queue(&tracker, byte(Usage::Write, 1), &first.next_fence(), |_| ());
        queue(&tracker, Access::whole(Usage::Write), &second.next_fence(), |_| ());
        assert_eq!([first.live_fences(), second.live_fences()], [0, 1]);
    });
}

#[test]
fn a_wait_forgets_the_uses_that_it_finished() {
    alone(|| {
        let tracker = Tracker::default();
        let stream = Stream::new(0, 0);
        for (at, usage) in [Usage::Read, Usage::Write, Usage::Watch].into_iter().enumerate() {
            queue(&tracker, byte(usage, at), &stream.next_fence(), |_| ());
        }
        let wait = |earlier: &[Fence]| {
            earlier.iter().for_each(Fence::finish);
            Ok::<_, ()>(())
        };
        tracker.wait_before(&Access::whole(Usage::Exclusive), wait).unwrap();
        assert_eq!(stream.live_fences(), 0);
    });
}

#[test]
fn polling_forgets_finished_uses_that_nobody_waits_for() {
    alone(|| {
        let tracker = Tracker::default();
        let streams = Vec::from_iter((0..500).map(|n| Stream::new(n, 0)));
        for stream in &streams {
            queue(&tracker, Access::whole(Usage::Read), &stream.next_fence(), |fence| {
                assert!(!holds_a_lock(), "a fence was polled under a lock");
                fence.finish();
            });
        }
        assert!(streams.iter().map(Stream::live_fences).sum::<usize>() < 32);
    });
}

#[test]
fn the_work_for_reader_streams_is_linear() {
    alone(|| {
        let [few, many] = [400, 4000].map(|readers| {
            let tracker = Tracker::default();
            let writer = Stream::new(readers, 0);
            let streams = Vec::from_iter((0..readers).map(|number| Stream::new(number, 0)));
            let queue_on = |stream, usage| {
                queue(&tracker, Access::whole(usage), &Stream::next_fence(stream), |fence| {
                    _ = fence.is_finished()
                })
            };
            queue_on(&writer, Usage::Write);
            streams.iter().for_each(|stream| assert_eq!(queue_on(stream, Usage::Read), 1));
            assert_eq!(queue_on(&writer, Usage::Write), streams.len());
            streams.iter().chain([&writer]).map(|stream| stream.calls()).sum::<u64>() / readers
        });
        assert!(many <= 2 * few, "the calls for each reader grow from {few} to {many}");
    });
}
