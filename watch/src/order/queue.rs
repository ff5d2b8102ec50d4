//! One stream's work that the host has not waited for.

use std::collections::VecDeque;
use std::ops::Range;

use super::clock::{QueueId, Tick};
use super::{Access, Conflict, Use, Work};

/// So many uses by copies and fills are remembered, shared out among the queues. Kernels get as many again.
pub const MOST_USES: usize = 2048;

struct Entry<T, P> {
    what: T,
    tick: Tick,
    place: P,
}

impl<T, P: Clone> Entry<T, P> {
    #[cold]
    fn conflict(&self, accesses: [Access; 2], array: Option<usize>, address: u64) -> (Tick, Conflict<P>) {
        (self.tick, Conflict { earlier: self.place.clone(), accesses, is_in_doubt: false, array, address })
    }
}

/// The first and the last of some kind of work that the host has not waited for. More may lie between.
#[derive(Default)]
pub struct Open(Option<(Tick, Tick)>);

impl Open {
    pub fn extend_to(&mut self, tick: Tick) {
        self.0 = Some((self.0.map_or(tick, |(first, _)| first), tick));
    }

    pub const fn are_open(&self) -> bool {
        self.0.is_some()
    }

    /// Whether one may be at or before `tick`.
    pub fn start_by(&self, tick: Tick) -> bool {
        self.0.is_some_and(|(first, _)| first <= tick)
    }

    fn close_up_to(&mut self, tick: Tick) {
        self.0 = self.0.filter(|&(_, last)| last > tick).map(|(first, last)| (first.max(tick + 1), last));
    }
}

pub struct Queue<P> {
    pub id: QueueId,
    pub context: usize,
    pub newest: Tick,
    /// The host has waited for the work up to here.
    pub waited: Tick,
    /// The host may know that the work up to here is done. It is never below `waited`.
    pub settled: Tick,
    pub barriers: Open,
    /// Its kernels that cast doubt.
    pub doubts: Open,
    /// A range round all the host memory that its work writes, and the last work that does.
    pub host_writes: Option<(Range<u64>, Tick)>,
    uses: VecDeque<Entry<Use, P>>,
    addresses: VecDeque<Entry<u64, P>>,
}

fn newer<T, P>(entries: &VecDeque<Entry<T, P>>, than: Tick) -> impl Iterator<Item = &Entry<T, P>> {
    entries.iter().rev().take_while(move |entry| entry.tick > than)
}

fn drop_up_to<T, P>(entries: &mut VecDeque<Entry<T, P>>, tick: Tick) {
    entries.drain(..entries.partition_point(|entry| entry.tick <= tick));
}

fn keep_newest<T>(entries: &mut VecDeque<T>, count: usize) {
    entries.drain(..entries.len().saturating_sub(count));
}

impl<P: Clone> Queue<P> {
    pub const fn new(id: QueueId, context: usize, now: Tick) -> Self {
        Self {
            id,
            context,
            newest: now,
            waited: now,
            settled: now,
            barriers: Open(None),
            doubts: Open(None),
            host_writes: None,
            uses: VecDeque::new(),
            addresses: VecDeque::new(),
        }
    }

    /// Its newest copy and its newest kernel that come after `known` and conflict with `work`.
    pub fn conflicts(&self, work: Work, known: Tick) -> [Option<(Tick, Conflict<P>)>; 2] {
        match work {
            Work::Copy(uses) => [
                newer(&self.uses, known).find_map(|old| {
                    let writes = |new: &&Use| old.what.access == Access::Write || new.access == Access::Write;
                    let shared = |new: &Use| Some((old.what.region.shared_byte(&new.region)?, new.access));
                    let (address, access) = uses.iter().filter(writes).find_map(shared)?;
                    Some(old.conflict([old.what.access, access], old.what.region.array(), address))
                }),
                newer(&self.addresses, known).find_map(|old| {
                    let new = uses.iter().find(|new| new.region.holds(old.what))?;
                    Some(old.conflict([Access::Unknown, new.access], None, old.what))
                }),
            ],
            Work::Kernel(addresses) => [
                newer(&self.uses, known).find_map(|old| {
                    let address = addresses.iter().find(|&&address| old.what.region.holds(address))?;
                    Some(old.conflict([old.what.access, Access::Unknown], None, *address))
                }),
                None,
            ],
        }
    }

    /// Remembers its newest work, and no more than `most` uses of that kind.
    pub fn remember(&mut self, work: Work, place: &P, most: usize) {
        let tick = self.newest;
        match work {
            Work::Copy(uses) => {
                self.uses.extend(uses.iter().map(|&what| Entry { what, tick, place: place.clone() }));
                keep_newest(&mut self.uses, most);
            }
            Work::Kernel(addresses) => {
                self.addresses.extend(addresses.iter().map(|&what| Entry {
                    what,
                    tick,
                    place: place.clone(),
                }));
                keep_newest(&mut self.addresses, most);
            }
        }
    }

    pub fn note_host_write(&mut self, range: Range<u64>) {
        let old = self.host_writes.take().map_or(range.clone(), |(old, _)| old);
        self.host_writes = Some((old.start.min(range.start)..old.end.max(range.end), self.newest));
    }

    pub fn forget(&mut self, range: &Range<u64>) {
        self.uses.retain(|entry| !entry.what.region.spans(range));
        self.addresses.retain(|entry| !range.contains(&entry.what));
    }

    pub fn settle(&mut self, tick: Tick) {
        self.settled = self.settled.max(tick);
        drop_up_to(&mut self.uses, tick);
        drop_up_to(&mut self.addresses, tick);
    }

    /// The host has waited for its work up to `tick`.
    pub fn wait(&mut self, tick: Tick) {
        self.settle(tick);
        self.waited = self.waited.max(tick);
        self.barriers.close_up_to(tick);
        self.doubts.close_up_to(tick);
        self.host_writes.take_if(|(_, last)| *last <= tick);
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.uses.len() + self.addresses.len()
    }
}
