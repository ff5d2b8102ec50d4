//! The reference: who last used each byte, and which work comes after which. It forgets nothing.

use std::sync::Arc;

use fastrand::Rng;

use crate::streams::{Fence, Stream};
use crate::track::{Access, Fence as _, Footprint, Reservation, Tracker, Usage};

pub const ALLOCATIONS: usize = 3;
pub const STREAMS: usize = 4;

pub type Trackers = [Tracker<Fence>; ALLOCATIONS];
/// A serial for each stream.
type Clock = [u64; STREAMS];

#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub start: usize,
    pub width: usize,
    pub pitch: usize,
    pub count: usize,
}

impl Rows {
    pub const fn range(start: usize, width: usize) -> Self {
        Self { start, width, pitch: width, count: 1 }
    }

    pub const fn span(self) -> usize {
        (self.count - 1) * self.pitch + self.width
    }

    pub const fn footprint(self) -> Footprint {
        Footprint::range(self.start, self.span()).rows(self.pitch, self.width)
    }

    pub fn bytes(self) -> impl Iterator<Item = usize> {
        (0..self.count).map(move |row| self.start + row * self.pitch).flat_map(move |at| at..at + self.width)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub allocation: usize,
    pub usage: Usage,
    pub rows: Rows,
}

impl Use {
    /// A use that a stream can make of the first `bytes` of an allocation.
    pub fn draw(rng: &mut Rng, bytes: usize, has_columns: bool) -> Self {
        let mut rows = if has_columns && rng.bool() {
            let pitch = [4, 4, 6, 8][rng.usize(..4)];
            Rows { start: 0, width: rng.usize(1..=pitch), pitch, count: rng.usize(1..=bytes / pitch) }
        } else {
            let longest = bytes >> rng.usize(..4);
            Rows::range(0, rng.usize(..=longest))
        };
        rows.start = rng.usize(..=bytes - rows.span());
        let usage = [Usage::Read, Usage::Read, Usage::Write, Usage::Write, Usage::Watch][rng.usize(..5)];
        Self { allocation: rng.usize(..ALLOCATIONS), usage, rows }
    }

    pub const fn access(&self) -> Access {
        Access { usage: self.usage, footprint: self.rows.footprint() }
    }

    /// The usages of the same bytes that this must come after.
    const fn after(&self) -> &'static [Usage] {
        match self.usage {
            Usage::Read | Usage::Watch => &[Usage::Write],
            Usage::Write => &[Usage::Read, Usage::Write],
            Usage::Exclusive => &[Usage::Read, Usage::Write, Usage::Watch],
        }
    }

    fn conflicts_with(&self, earlier: &Self) -> bool {
        self.allocation == earlier.allocation
            && self.after().contains(&earlier.usage)
            && self.rows.bytes().any(|at| earlier.rows.bytes().any(|other| at == other))
    }
}

/// Reserves `uses` for a stream, or for the host.
pub fn reserve<'a>(trackers: &'a Trackers, uses: &[Use], stream: Option<usize>) -> Reservation<'a, Fence> {
    let uses = uses.iter().map(|used| (&trackers[used.allocation], used.access()));
    Reservation::new(uses.collect(), stream.map(|stream| stream as u64), false)
}

struct Work {
    uses: Vec<Use>,
    /// What a wait for this work settles. That stops at another context, since the wait may fail.
    settles: Clock,
}

pub struct Model {
    streams: [Arc<Stream>; STREAMS],
    /// Each stream's work, by serial.
    queued: [Vec<Work>; STREAMS],
    finished: Clock,
    /// By byte, allocation and usage.
    last_uses: Vec<[[Clock; 3]; ALLOCATIONS]>,
}

fn join(clock: &mut Clock, other: &Clock) {
    clock.iter_mut().zip(other).for_each(|(own, other)| *own = (*own).max(*other));
}

impl Model {
    pub fn new(bytes: usize, contexts: u64) -> Self {
        Self {
            streams: std::array::from_fn(|number| Stream::new(number as u64, number as u64 % contexts)),
            queued: Default::default(),
            finished: Clock::default(),
            last_uses: vec![Default::default(); bytes],
        }
    }

    fn work(&self, fence: &Fence) -> &Work {
        &self.queued[fence.stream() as usize][fence.serial() as usize - 1]
    }

    fn end_of(&self, stream: usize) -> Clock {
        self.queued[stream].last().map_or(Clock::default(), |work| work.settles)
    }

    fn assert_ordered(&self, uses: &[Use], mut before: Clock) {
        join(&mut before, &self.finished);
        for used in uses {
            for at in used.rows.bytes() {
                for &usage in used.after() {
                    let last = &self.last_uses[at][used.allocation][usage as usize];
                    assert!(
                        (0..STREAMS).all(|stream| last[stream] <= before[stream]),
                        "{used:?} comes after {before:?}, but byte {at} has a {usage:?} at {last:?}"
                    );
                }
            }
        }
    }

    /// Whether the wait for `fence` is for running work that conflicts with `uses`.
    pub fn needs(&self, uses: &[Use], fence: &Fence) -> bool {
        let conflicts = |earlier| uses.iter().any(|used| used.conflicts_with(earlier));
        !fence.is_finished() && self.work(fence).uses.iter().any(conflicts)
    }

    /// Queues work behind waits for the `earlier` fences, which must order it after every conflict.
    pub fn queue(&mut self, stream: usize, uses: &[Use], earlier: &[Fence]) -> Fence {
        let mut before = self.end_of(stream);
        let mut settles = self.end_of(stream);
        let fence = self.streams[stream].next_fence();
        for earlier in earlier {
            join(&mut before, &self.work(earlier).settles);
            if fence.settles(earlier) {
                join(&mut settles, &self.work(earlier).settles);
            }
        }
        self.assert_ordered(uses, before);
        settles[stream] = fence.serial();
        for used in uses {
            for at in used.rows.bytes() {
                self.last_uses[at][used.allocation][used.usage as usize][stream] = settles[stream];
            }
        }
        self.queued[stream].push(Work { uses: uses.to_vec(), settles });
        fence
    }

    /// Waits for the `earlier` fences, which must finish every conflict, and uses the memory from the host.
    pub fn block(&mut self, uses: &[Use], earlier: &[Fence]) {
        earlier.iter().for_each(|fence| self.finish(fence.stream() as usize, fence.serial()));
        self.assert_ordered(uses, Clock::default());
    }

    /// Lets a stream come some of its way.
    pub fn advance(&mut self, rng: &mut Rng) {
        let stream = rng.usize(..STREAMS);
        if !self.queued[stream].is_empty() {
            self.finish(stream, rng.u64(1..=self.queued[stream].len() as u64));
        }
    }

    /// The fences of other streams do not learn that their work has finished with this.
    fn finish(&mut self, stream: usize, serial: u64) {
        self.streams[stream].pass(serial);
        join(&mut self.finished, &self.queued[stream][serial as usize - 1].settles);
    }
}
