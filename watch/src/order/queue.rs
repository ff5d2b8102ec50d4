//! One stream's work that the host has not waited for.

use std::collections::VecDeque;
use std::ops::Range;

use super::clock::{QueueId, Tick};
use super::{Access, Conflict, Region, Use, Work};

/// So many uses by copies and fills are remembered, shared out among the queues. Kernels get as many again.
pub const MOST_USES: usize = 2048;

struct Entry<T, P> {
    what: T,
    tick: Tick,
    place: P,
}

pub struct Queue<P> {
    pub id: QueueId,
    pub context: usize,
    pub newest: Tick,
    /// The host has waited for the work up to here.
    pub waited: Tick,
    /// The host may know that the work up to here is done. It is never below `waited`.
    pub settled: Tick,
    /// The first and the last barrier that may still hold work back.
    pub barriers: Option<(Tick, Tick)>,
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
            barriers: None,
            host_writes: None,
            uses: VecDeque::new(),
            addresses: VecDeque::new(),
        }
    }

    /// Its newest copy and its newest kernel that come after `known` and conflict with `work`.
    pub fn conflicts(&self, work: Work, known: Tick) -> [Option<Conflict<P>>; 2] {
        let conflict = |place: &P, accesses, region: &Region, address| {
            Some(Conflict { earlier: place.clone(), accesses, array: region.array(), address })
        };
        match work {
            Work::Copy(uses) => [
                newer(&self.uses, known).find_map(|Entry { what: old, place, .. }| {
                    uses.iter().filter(|new| [old.access, new.access] != [Access::Read; 2]).find_map(|new| {
                        let address = old.region.shared_byte(&new.region)?;
                        conflict(place, [old.access, new.access], &new.region, address)
                    })
                }),
                newer(&self.addresses, known).find_map(|&Entry { what: address, ref place, .. }| {
                    let new = uses.iter().find(|new| new.region.holds(address))?;
                    conflict(place, [Access::Unknown, new.access], &new.region, address)
                }),
            ],
            Work::Kernel(addresses) => [
                newer(&self.uses, known).find_map(|Entry { what: old, place, .. }| {
                    let address = addresses.iter().find(|&&address| old.region.holds(address))?;
                    conflict(place, [old.access, Access::Unknown], &old.region, *address)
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

    /// Whether work that comes after `tick` may be behind one of its barriers.
    pub fn holds_back(&self, tick: Tick) -> bool {
        self.barriers.is_some_and(|(first, _)| first <= tick)
    }

    /// The host has waited for its work up to `tick`.
    pub fn wait(&mut self, tick: Tick) {
        self.settle(tick);
        self.waited = self.waited.max(tick);
        self.barriers =
            self.barriers.filter(|&(_, last)| last > tick).map(|(first, last)| (first.max(tick + 1), last));
        self.host_writes.take_if(|(_, last)| *last <= tick);
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.uses.len() + self.addresses.len()
    }
}
