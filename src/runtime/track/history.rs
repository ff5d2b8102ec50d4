//! The uses of one allocation that may still be running.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use super::access::{Access, Footprint, Usage};

/// A history of fewer uses is not worth tidying.
const FEW_USES: usize = 16;
/// So many of a stream's latest uses of one kind are never merged.
const KEPT_APART: usize = 128;

/// The place in a stream at which a piece of work ends.
pub(crate) trait Mark: Clone {
    /// A number that no other stream has.
    fn stream(&self) -> u64;

    /// A stream passes its marks in the order of their tickets.
    fn ticket(&self) -> u64;

    /// Whether the work is already known to have finished.
    fn is_finished(&self) -> bool;

    /// Whether a wait for this mark settles an `earlier` one that it came after, even if the wait fails.
    fn settles(&self, earlier: &Self) -> bool;
}

/// Leaves one mark for each stream: the one that is passed last. They end up sorted by stream.
pub(crate) fn keep_latest<M: Mark>(marks: &mut Vec<M>) {
    marks.sort_unstable_by_key(|mark| (mark.stream(), Reverse(mark.ticket())));
    marks.dedup_by_key(|mark| mark.stream());
}

/// Uses sort by their span's power of two, and then by their start. So those that can reach a byte are one
/// short run for each power.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    power: u32,
    footprint: Footprint,
    stream: u64,
}

impl Key {
    fn new(footprint: Footprint, stream: u64) -> Self {
        Self { power: footprint.span().max(1).ilog2(), footprint, stream }
    }
}

/// The uses of one kind.
struct Uses<M> {
    usage: Usage,
    marks: BTreeMap<Key, M>,
    /// A bit for each power that may be among the keys.
    powers: u64,
}

impl<M: Mark> Uses<M> {
    const fn new(usage: Usage) -> Self {
        Self { usage, marks: BTreeMap::new(), powers: 0 }
    }

    /// The uses that `access` must come after.
    fn before(&self, access: &Access) -> impl Iterator<Item = (&Key, &M)> {
        let footprint = access.footprint;
        let mut powers = if access.usage.follows(self.usage) { self.powers } else { 0 };
        let runs = std::iter::from_fn(move || {
            let power = (powers != 0).then(|| powers.trailing_zeros())?;
            powers &= powers - 1;
            let longest = usize::MAX >> (usize::BITS - 1 - power);
            let at = |start| Key { power, footprint: Footprint::range(start, 0), stream: 0 };
            Some(Range { start: at(footprint.start.saturating_sub(longest)), end: at(footprint.end) })
        });
        runs.flat_map(|run| self.marks.range(run)).filter(move |(key, _)| key.footprint.overlaps(&footprint))
    }

    fn insert(&mut self, footprint: Footprint, mut mark: M, forgotten: &mut Vec<M>) {
        let key = Key::new(footprint, mark.stream());
        self.powers |= 1 << key.power;
        match self.marks.entry(key) {
            Entry::Vacant(place) => _ = place.insert(mark),
            Entry::Occupied(mut place) => {
                // Threads that share a stream may record in another order than that of their tickets.
                if place.get().ticket() < mark.ticket() {
                    mark = place.insert(mark);
                }
                forgotten.push(mark);
            }
        }
    }

    fn tidy(&mut self, forgotten: &mut Vec<M>) {
        let (finished, mut running): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.marks).into_iter().partition(|(_, mark)| mark.is_finished());
        forgotten.extend(finished.into_iter().map(|(_, mark)| mark));
        self.powers = 0;
        running.sort_unstable_by_key(|(key, mark)| (key.stream, Reverse(mark.ticket())));
        for stream in running.chunk_by(|one, other| one.0.stream == other.0.stream) {
            let (latest, oldest) = stream.split_at(stream.len().min(KEPT_APART));
            let hull = oldest.iter().map(|(key, _)| key.footprint).reduce(Footprint::hull);
            let merged = hull.map(|hull| (hull, &oldest[0].1));
            for (footprint, mark) in latest.iter().map(|(key, mark)| (key.footprint, mark)).chain(merged) {
                self.insert(footprint, mark.clone(), forgotten);
            }
        }
        forgotten.extend(running.into_iter().map(|(_, mark)| mark));
    }
}

/// The uses of one allocation that may still be running.
///
/// Dropping a mark may run other people's code. So none is dropped here: it goes to the caller's `forgotten`.
pub(crate) struct History<M> {
    /// Apart, so that a reader does not look at the other readers.
    kinds: [Uses<M>; 3],
    tidy_at: usize,
}

impl<M: Mark> Default for History<M> {
    fn default() -> Self {
        Self { kinds: [Usage::Read, Usage::Write, Usage::Watch].map(Uses::new), tidy_at: FEW_USES }
    }
}

impl<M: Mark> History<M> {
    /// The marks of the unfinished uses that `access` must come after.
    pub fn before(&self, access: &Access) -> impl Iterator<Item = &M> {
        let uses = self.kinds.iter().flat_map(|uses| uses.before(access));
        uses.map(|(_, mark)| mark).filter(|mark| !mark.is_finished())
    }

    /// Notes an access that ends at `mark`, or has finished. It replaces only uses that it `came_after`.
    pub fn record(
        &mut self,
        access: &Access,
        mark: Option<&M>,
        came_after: impl Fn(&M) -> bool,
        forgotten: &mut Vec<M>,
    ) {
        for uses in &mut self.kinds {
            let is_replaced = |key: &Key, earlier: &M| {
                mark.is_some_and(|mark| mark.settles(earlier))
                    && came_after(earlier)
                    && access.replaces(&Access { usage: uses.usage, footprint: key.footprint })
            };
            // The insertion replaces this one in place.
            let own = mark.filter(|_| uses.usage == access.usage);
            let own_key = own.map(|mark| Key::new(access.footprint, mark.stream()));
            let is_spent = |&(key, earlier): &(&Key, &M)| {
                Some(*key) != own_key && (earlier.is_finished() || is_replaced(key, earlier))
            };
            let spent: Vec<_> = uses.before(access).filter(is_spent).map(|(key, _)| *key).collect();
            forgotten.extend(spent.iter().filter_map(|key| uses.marks.remove(key)));
            if let Some(mark) = own {
                uses.insert(access.footprint, mark.clone(), forgotten);
            }
        }
    }

    /// Every mark that is held.
    pub fn marks(&self) -> impl Iterator<Item = &M> {
        self.kinds.iter().flat_map(|uses| uses.marks.values())
    }

    /// Whether it has doubled since it was last tidied.
    pub fn is_untidy(&self) -> bool {
        self.len() >= self.tidy_at
    }

    /// Forgets the finished uses, and merges each stream's oldest.
    pub fn tidy(&mut self, forgotten: &mut Vec<M>) {
        self.kinds.iter_mut().for_each(|uses| uses.tidy(forgotten));
        self.tidy_at = FEW_USES.max(2 * self.len());
    }

    fn len(&self) -> usize {
        self.kinds.iter().map(|uses| uses.marks.len()).sum()
    }
}
