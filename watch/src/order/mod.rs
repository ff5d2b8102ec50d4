//! Which work comes after which, by what the program asked for. Timing plays no part, and nothing here calls the driver.
//!
//! Each stream has a [`Clock`], which says what its next work comes after. Stream order, the legacy stream's rules and
//! events advance it. Work stays in its stream's [`Queue`] until the host has waited for it; what one thread has waited
//! for, all count as knowing. New work conflicts with queued work that its clock does not cover, if they share a byte
//! and one may write it.
//!
//! A *barrier* is work whose order cannot be followed, such as a host function or a wait for a value. It may tell the
//! host of anything before it, so all such work is *settled*: taken as done. It may wait for anything, even for work
//! that is queued later, so work behind it is not judged until the host has waited for it.
//!
//! A kernel that has the address of pinned memory may do the same through a flag there. Few do, and libraries launch
//! such kernels all the time. So it only casts *doubt*: a conflict that it could explain is still named, but not as certain.
//!
//! Memory is bounded by forgetting the oldest work. That may hide a conflict, but never makes one.

mod clock;
mod queue;
mod region;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;

use clock::{Clock, QueueId, Tick};
use queue::{MOST_USES, Queue};
pub use region::Region;
use rustc_hash::FxHashMap;

/// The work of so many streams is remembered at a time.
const MOST_QUEUES: usize = 64;
/// A clock may have so many entries more than there are queues, before those of no use are dropped.
const SPARE_ENTRIES: usize = 16;
/// Idle streams are dropped from the table whenever it has doubled, from this size on.
const FEWEST_STREAMS_TO_TIDY: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    pub context: usize,
    pub kind: StreamKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StreamKind {
    Legacy,
    /// The default stream of the thread with this number.
    PerThread(u32),
    /// A stream with this handle that takes turns with the legacy stream.
    Blocking(usize),
    NonBlocking(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// A kernel has the address among its arguments.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub region: Region,
    pub access: Access,
    pub is_host_memory: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Work<'a> {
    /// A copy or a fill.
    Copy(&'a [Use]),
    /// The addresses among a kernel's arguments.
    Kernel(&'a [u64]),
}

/// New work and earlier work that nothing orders.
pub struct Conflict<P> {
    pub earlier: P,
    /// What the earlier and the new work do.
    pub accesses: [Access; 2],
    /// Whether a kernel may order the two through pinned memory.
    pub is_in_doubt: bool,
    /// A byte that both use: in this array, or else in linear memory.
    pub array: Option<usize>,
    pub address: u64,
}

impl<P> Conflict<P> {
    pub fn has_kernel(&self) -> bool {
        self.accesses.contains(&Access::Unknown)
    }
}

/// Names a piece of queued work.
#[derive(Clone, Copy)]
pub struct Ticket(QueueId, Tick);

/// All that a wait would wait for, if it began now.
pub struct Awaited {
    clock: Clock,
    /// For a wait for a whole context: that, and the newest work.
    context: Option<(usize, Tick)>,
    /// Whether it is for an event that cannot be followed.
    is_unknown: bool,
}

#[derive(Default)]
struct Context {
    /// What the legacy stream's next work comes after.
    blocking: Clock,
    /// What a wait for the context waits for.
    all: Clock,
    /// When a queue was last forgotten that had a barrier, or wrote host memory.
    lost: Option<Tick>,
}

/// The model of one process. `P` says where a piece of work came from.
pub struct Order<P> {
    now: Tick,
    streams: FxHashMap<Stream, (QueueId, Clock)>,
    newest_id: QueueId,
    streams_after_tidying: usize,
    contexts: FxHashMap<usize, Context>,
    /// An absent event is not tracked. `None` was last recorded in a way that cannot be followed. An empty clock was never
    /// recorded, or has nothing to wait for.
    events: FxHashMap<usize, Option<Clock>>,
    /// Sorted by id. Each has work that the host has not waited for.
    queues: Vec<Queue<P>>,
    /// The newest work when the host last waited for a kernel that casts doubt, which may have waited for any of it.
    in_doubt_up_to: Tick,
}

impl<P> Default for Order<P> {
    fn default() -> Self {
        Self {
            now: 0,
            streams: FxHashMap::default(),
            newest_id: 0,
            streams_after_tidying: 0,
            contexts: FxHashMap::default(),
            events: FxHashMap::default(),
            queues: Vec::new(),
            in_doubt_up_to: 0,
        }
    }
}

fn index_of<P>(queues: &[Queue<P>], id: QueueId) -> Result<usize, usize> {
    queues.binary_search_by_key(&id, |queue| queue.id)
}

/// Drops the entries for work that the host has waited for, or that is forgotten.
fn prune<P>(clock: &mut Clock, queues: &[Queue<P>]) {
    let mut rest = queues.iter().peekable();
    clock.retain(|id, tick| {
        while rest.next_if(|queue| queue.id < id).is_some() {}
        rest.peek().is_some_and(|queue| queue.id == id && tick > queue.waited)
    });
}

/// Keeps a clock about as short as the list of queues.
fn shorten<P>(clock: &mut Clock, queues: &[Queue<P>]) {
    if clock.entries().len() > queues.len() + SPARE_ENTRIES {
        prune(clock, queues);
    }
}

impl<P: Clone> Order<P> {
    /// Queues work, and adds its conflicts to `conflicts`. It gets no ticket if it could not be judged.
    pub fn submit(
        &mut self,
        stream: Stream,
        work: Work,
        place: &P,
        conflicts: &mut Vec<Conflict<P>>,
    ) -> Option<Ticket> {
        let (id, mut clock) = self.take_clock(stream);
        let is_judged = self.judge(&clock, work, conflicts);
        let share = MOST_USES / (self.queues.len() + usize::from(index_of(&self.queues, id).is_err()));
        let queue = self.advance(id, stream.context);
        clock.raise(id, queue.newest);
        if let Work::Copy(uses) = work {
            let host_writes = uses.iter().filter(|each| each.is_host_memory && each.access == Access::Write);
            host_writes.for_each(|each| queue.note_host_write(each.region.span()));
        }
        if is_judged {
            queue.remember(work, place, share);
        }
        self.put_clock(stream, id, clock);
        is_judged.then_some(Ticket(id, self.now))
    }

    /// Adds the conflicts of work that is done by the time its call returns. False if it could not be judged.
    pub fn check(&self, stream: Stream, work: Work, conflicts: &mut Vec<Conflict<P>>) -> bool {
        self.judge(&self.stream_end(stream).clock, work, conflicts)
    }

    /// Queues work that uses no memory. On the legacy stream, even that orders other streams.
    pub fn touch(&mut self, stream: Stream) {
        let (id, clock) = self.take_clock(stream);
        self.put_clock(stream, id, clock);
    }

    pub fn barrier(&mut self, stream: Stream) {
        self.settle_all();
        let (id, mut clock) = self.take_clock(stream);
        let queue = self.advance(id, stream.context);
        queue.barriers.extend_to(queue.newest);
        clock.raise(id, queue.newest);
        self.put_clock(stream, id, clock);
    }

    /// The stream's newest work is a kernel that has an address within this pinned memory.
    pub fn cast_doubt(&mut self, stream: Stream, pinned: Range<u64>) {
        if let Some(index) = self.streams.get(&stream).and_then(|(id, _)| index_of(&self.queues, *id).ok()) {
            let queue = &mut self.queues[index];
            queue.note_host_write(pinned);
            queue.doubts.extend_to(queue.newest);
        }
    }

    /// Whether a kernel may have told the host, or another stream, that this work is done.
    pub fn is_in_doubt(&self, Ticket(_, tick): Ticket) -> bool {
        tick <= self.in_doubt_up_to || self.queues.iter().any(|queue| queue.doubts.are_open())
    }

    /// Takes all queued work as done.
    pub fn settle_all(&mut self) {
        self.queues.iter_mut().for_each(|queue| queue.settle(queue.newest));
    }

    /// Forgets the uses of memory that has been given out anew.
    pub fn forget(&mut self, range: &Range<u64>) {
        self.queues.iter_mut().for_each(|queue| queue.forget(range));
    }

    /// Its queued work stays.
    pub fn destroy_stream(&mut self, stream: Stream) {
        self.streams.remove(&stream);
    }

    pub fn destroy_context(&mut self, context: usize) {
        self.wait(&self.context_end(context));
        self.streams.retain(|stream, _| stream.context != context);
        self.contexts.remove(&context);
    }

    pub fn create_event(&mut self, event: usize) {
        self.events.insert(event, Some(Clock::default()));
    }

    pub fn destroy_event(&mut self, event: usize) {
        self.events.remove(&event);
    }

    pub fn record(&mut self, event: usize, stream: Stream) {
        if !self.events.contains_key(&event) {
            return self.barrier(stream);
        }
        let (id, clock) = self.take_clock(stream);
        self.events.insert(event, Some(clock.clone()));
        self.put_clock(stream, id, clock);
    }

    /// The event is recorded at a point that cannot be followed.
    pub fn record_unknown(&mut self, event: usize) {
        self.events.entry(event).and_modify(|clock| *clock = None);
    }

    pub fn wait_event(&mut self, stream: Stream, event: usize) {
        let Awaited { clock: recorded, is_unknown: false, .. } = self.event_end(event) else {
            return self.barrier(stream);
        };
        let (id, mut clock) = self.take_clock(stream);
        clock.join(&recorded);
        self.put_clock(stream, id, clock);
    }

    pub fn stream_end(&self, stream: Stream) -> Awaited {
        let mut clock = self.streams.get(&stream).map(|(_, clock)| clock.clone()).unwrap_or_default();
        self.apply_legacy_rules(stream, &mut clock);
        Awaited { clock, context: None, is_unknown: false }
    }

    pub fn event_end(&self, event: usize) -> Awaited {
        let clock = self.events.get(&event).cloned().flatten();
        Awaited { is_unknown: clock.is_none(), clock: clock.unwrap_or_default(), context: None }
    }

    pub fn context_end(&self, context: usize) -> Awaited {
        let clock = self.contexts.get(&context).map(|context| context.all.clone()).unwrap_or_default();
        Awaited { clock, context: Some((context, self.now)), is_unknown: false }
    }

    /// The host has waited.
    pub fn wait(&mut self, awaited: &Awaited) {
        let mut has_passed_a_barrier = awaited.is_unknown;
        for (id, tick) in awaited.clock.entries() {
            if let Ok(index) = index_of(&self.queues, id) {
                has_passed_a_barrier |= self.queues[index].barriers.start_by(tick);
                if self.queues[index].doubts.start_by(tick) {
                    self.in_doubt_up_to = self.now;
                }
                self.queues[index].wait(tick);
            }
        }
        self.queues.retain(|queue| queue.waited < queue.newest);
        if let Some((context, newest)) = awaited.context {
            let lost = self
                .contexts
                .get_mut(&context)
                .and_then(|context| context.lost.take_if(|lost| *lost <= newest));
            has_passed_a_barrier |= lost.is_some();
        }
        if has_passed_a_barrier {
            self.settle_all();
        }
    }

    /// Whether the host cannot know yet that this work is done.
    pub fn is_pending(&self, Ticket(id, tick): Ticket) -> bool {
        index_of(&self.queues, id).is_ok_and(|index| tick > self.queues[index].settled)
    }

    /// Whether queued work may write to this range of host memory.
    pub fn may_write_host(&self, region: &Region) -> bool {
        let may_write = |queue: &Queue<P>| {
            queue.barriers.are_open()
                || queue.host_writes.as_ref().is_some_and(|(range, _)| region.spans(range))
        };
        self.has_lost_track() || self.queues.iter().any(may_write)
    }

    fn has_lost_track(&self) -> bool {
        self.contexts.values().any(|context| context.lost.is_some())
    }

    fn judge(&self, clock: &Clock, work: Work, conflicts: &mut Vec<Conflict<P>>) -> bool {
        let mut known = clock.reader();
        let is_held_back =
            |queue: &Queue<P>| queue.barriers.are_open() && queue.barriers.start_by(known(queue.id));
        if self.has_lost_track() || self.queues.iter().any(is_held_back) {
            return false;
        }
        let mut known = clock.reader();
        for queue in &self.queues {
            let known = known(queue.id);
            if known < queue.newest {
                for (tick, conflict) in queue.conflicts(work, known).into_iter().flatten() {
                    conflicts
                        .push(Conflict { is_in_doubt: self.is_in_doubt(Ticket(queue.id, tick)), ..conflict });
                }
            }
        }
        true
    }

    fn apply_legacy_rules(&self, stream: Stream, clock: &mut Clock) {
        let earlier = match stream.kind {
            StreamKind::Legacy => self.contexts.get(&stream.context).map(|context| &context.blocking),
            StreamKind::NonBlocking(_) => None,
            _ => self.streams.get(&Stream { kind: StreamKind::Legacy, ..stream }).map(|(_, clock)| clock),
        };
        earlier.into_iter().for_each(|earlier| clock.join(earlier));
    }

    /// The stream's queue, and the clock of its next work. [`Self::put_clock`] must follow.
    fn take_clock(&mut self, stream: Stream) -> (QueueId, Clock) {
        let (id, clock) = self.streams.entry(stream).or_insert_with(|| {
            self.newest_id += 1;
            (self.newest_id, Clock::default())
        });
        let id = *id;
        let mut clock = std::mem::take(clock);
        self.apply_legacy_rules(stream, &mut clock);
        (id, clock)
    }

    fn put_clock(&mut self, stream: Stream, id: QueueId, mut clock: Clock) {
        shorten(&mut clock, &self.queues);
        let context = self.contexts.entry(stream.context).or_default();
        context.all.join(&clock);
        shorten(&mut context.all, &self.queues);
        if matches!(stream.kind, StreamKind::Blocking(_) | StreamKind::PerThread(_)) {
            context.blocking.join(&clock);
            shorten(&mut context.blocking, &self.queues);
        }
        self.streams.insert(stream, (id, clock));
        // Nothing tells when a thread's default stream is gone.
        if self.streams.len() > 2 * self.streams_after_tidying.max(FEWEST_STREAMS_TO_TIDY) {
            self.streams.retain(|_, (_, clock)| {
                prune(clock, &self.queues);
                clock.entries().len() > 0
            });
            self.streams_after_tidying = self.streams.len();
        }
    }

    /// Gives a queue the next tick.
    fn advance(&mut self, id: QueueId, context: usize) -> &mut Queue<P> {
        if self.queues.len() == MOST_QUEUES && index_of(&self.queues, id).is_err() {
            self.forget_oldest_queue();
        }
        let index = index_of(&self.queues, id).unwrap_or_else(|index| {
            self.queues.insert(index, Queue::new(id, context, self.now));
            index
        });
        self.now += 1;
        self.queues[index].newest = self.now;
        &mut self.queues[index]
    }

    fn forget_oldest_queue(&mut self) {
        let is_needed = |queue: &Queue<P>| queue.barriers.are_open() || queue.host_writes.is_some();
        let oldest = self.queues.iter().enumerate().min_by_key(|(_, queue)| (is_needed(queue), queue.newest));
        let queue = self.queues.remove(oldest.map_or(0, |(index, _)| index));
        if is_needed(&queue) {
            self.contexts.entry(queue.context).or_default().lost = Some(self.now);
        }
    }
}

impl fmt::Display for StreamKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Legacy => write!(f, "the legacy default stream"),
            Self::PerThread(thread) => write!(f, "the default stream of thread {thread}"),
            Self::Blocking(handle) => write!(f, "stream {handle:#x}"),
            Self::NonBlocking(handle) => write!(f, "non-blocking stream {handle:#x}"),
        }
    }
}
