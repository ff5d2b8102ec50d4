//! The uses of one allocation that may still be running.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Bound::Excluded;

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

    /// Whether the work may be behind a wait for other work that has yet to be queued.
    fn may_stall(&self) -> bool {
        false
    }

    /// Whether a wait for this mark settles an `earlier` one that it came after, even if the wait fails.
    fn settles(&self, earlier: &Self) -> bool;

    /// Becomes a `later` mark of its stream, if that takes no clone and no drop. Says whether it did.
    fn move_to(&mut self, _later: &Self) -> bool {
        false
    }
}

/// Leaves one mark for each stream: the one that is passed last. They end up sorted by stream.
#[inline]
pub(crate) fn keep_latest<M: Mark>(marks: &mut Vec<M>) {
    if marks.len() < 2 {
        return;
    }
    marks.sort_unstable_by_key(|mark| (mark.stream(), Reverse(mark.ticket())));
    marks.dedup_by_key(|mark| mark.stream());
}

/// Leaves the later of two marks of one stream in `held`, and gives the other. Threads that share a stream may
/// record in another order than that of their tickets.
fn keep_later<M: Mark>(held: &mut M, mark: M) -> M {
    if held.ticket() < mark.ticket() { std::mem::replace(held, mark) } else { mark }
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
    /// The one that was recorded last. Most allocations have no other, and so never search the map.
    last: Option<(Key, M)>,
    marks: BTreeMap<Key, M>,
    /// A bit for each power that may be among the keys.
    powers: u64,
}

impl<M: Mark> Uses<M> {
    const fn new(usage: Usage) -> Self {
        Self { usage, last: None, marks: BTreeMap::new(), powers: 0 }
    }

    /// Visits the uses in the map that overlap `footprint`. Gives the number of other footprints that it looked at.
    fn search(&self, footprint: &Footprint, mut visit: impl FnMut(&Key, &M)) -> usize {
        let (mut powers, mut misses) = (self.powers, 0);
        while powers != 0 {
            let power = powers.trailing_zeros();
            powers &= powers - 1;
            let longest = usize::MAX >> (usize::BITS - 1 - power);
            let at = |start| Key { power, footprint: Footprint::range(start, 0), stream: 0 };
            let (end, mut missed) = (at(footprint.end), None);
            let mut run = self.marks.range(at(footprint.start.saturating_sub(longest))..end);
            while let Some((key, mark)) = run.next() {
                if key.footprint.overlaps(footprint) {
                    visit(key, mark);
                } else if missed.replace(key.footprint) == Some(key.footprint) {
                    // Any number of streams may use the same bytes.
                    run = self.marks.range((Excluded(Key { stream: u64::MAX, ..*key }), Excluded(end)));
                } else {
                    misses += 1;
                }
            }
        }
        misses
    }

    /// Takes out the uses that overlap `footprint` and are spent.
    #[inline]
    fn remove(&mut self, footprint: &Footprint, is_spent: impl Fn(&Key, &M) -> bool, forgotten: &mut Vec<M>) {
        if let Some((_, mark)) =
            self.last.take_if(|(key, mark)| key.footprint.overlaps(footprint) && is_spent(key, mark))
        {
            forgotten.push(mark);
        }
        if self.powers != 0 {
            let mut spent = Vec::new();
            self.search(footprint, |key, mark| spent.extend(is_spent(key, mark).then_some(*key)));
            forgotten.extend(spent.iter().filter_map(|key| self.marks.remove(key)));
            if self.marks.is_empty() {
                self.powers = 0;
            }
        }
    }

    #[inline]
    fn insert(&mut self, footprint: Footprint, mark: M, forgotten: &mut Vec<M>) {
        let key = Key::new(footprint, mark.stream());
        match &mut self.last {
            Some((last, held)) if *last == key => forgotten.push(keep_later(held, mark)),
            last => {
                if let Some((key, mark)) = last.replace((key, mark)) {
                    self.file(key, mark, forgotten);
                }
            }
        }
    }

    fn file(&mut self, key: Key, mark: M, forgotten: &mut Vec<M>) {
        self.powers |= 1 << key.power;
        match self.marks.entry(key) {
            Entry::Vacant(place) => _ = place.insert(mark),
            Entry::Occupied(place) => forgotten.push(keep_later(place.into_mut(), mark)),
        }
    }

    fn tidy(&mut self, forgotten: &mut Vec<M>) {
        let (finished, mut running): (Vec<_>, Vec<_>) = std::mem::take(&mut self.marks)
            .into_iter()
            .chain(self.last.take())
            .partition(|(_, mark)| mark.is_finished());
        forgotten.extend(finished.into_iter().map(|(_, mark)| mark));
        self.powers = 0;
        running.sort_unstable_by_key(|(key, mark)| (key.stream, Reverse(mark.ticket())));
        for stream in running.chunk_by(|one, other| one.0.stream == other.0.stream) {
            // A merged use may span the very word that its stream waits for, and whoever writes that would wait for it.
            let stalled = stream.iter().rposition(|(_, mark)| mark.may_stall()).map_or(0, |last| last + 1);
            let (latest, oldest) = stream.split_at(stream.len().min(KEPT_APART).max(stalled));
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
    /// Adds the marks of the unfinished uses that `access` must come after, except those of its `own` stream.
    /// Gives the number of footprints that it looked at in vain.
    #[inline]
    pub fn before(&self, access: &Access, own: Option<u64>, earlier: &mut Vec<M>) -> usize {
        let mut misses = 0;
        let mut visit = |key: &Key, mark: &M| {
            if Some(key.stream) != own && key.footprint.overlaps(&access.footprint) && !mark.is_finished() {
                earlier.push(mark.clone());
            }
        };
        for uses in self.kinds.iter().filter(|uses| access.usage.follows(uses.usage)) {
            uses.last.iter().for_each(|(key, mark)| visit(key, mark));
            if uses.powers != 0 {
                misses += uses.search(&access.footprint, &mut visit);
            }
        }
        misses
    }

    /// Notes in place an access that repeats the only one, as a loop over the same buffers makes them. Says
    /// whether it could.
    #[inline]
    pub fn repeat(&mut self, access: &Access, mark: &M) -> bool {
        let only = self
            .kinds
            .iter()
            .all(|uses| uses.powers == 0 && uses.last.is_some() == (uses.usage == access.usage));
        let last = self.kinds.iter_mut().find_map(|uses| uses.last.as_mut()).filter(|_| only);
        last.is_some_and(|(key, held)| {
            key.footprint == access.footprint
                && key.stream == mark.stream()
                && held.ticket() <= mark.ticket()
                && held.move_to(mark)
        })
    }

    /// Notes an access that ends at `mark`, or has finished. It replaces only uses that it `came_after`.
    #[inline(never)]
    pub fn record(
        &mut self,
        access: &Access,
        mark: Option<&M>,
        came_after: impl Fn(&M) -> bool,
        forgotten: &mut Vec<M>,
    ) {
        debug_assert!(
            mark.is_none() || access.usage != Usage::Exclusive,
            "only the host uses memory exclusively"
        );
        for uses in &mut self.kinds {
            let usage = uses.usage;
            let is_spent = |key: &Key, earlier: &M| {
                earlier.is_finished()
                    || mark.is_some_and(|mark| mark.settles(earlier))
                        && came_after(earlier)
                        && access.replaces(&Access { usage, footprint: key.footprint })
            };
            if access.usage.follows(usage) {
                uses.remove(&access.footprint, is_spent, forgotten);
            }
            if let Some(mark) = mark.filter(|_| usage == access.usage) {
                uses.insert(access.footprint, mark.clone(), forgotten);
            }
        }
    }

    /// Every mark that is held.
    pub fn marks(&self) -> impl Iterator<Item = &M> {
        self.kinds.iter().flat_map(|uses| uses.marks.values().chain(uses.last.iter().map(|(_, mark)| mark)))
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
        self.kinds.iter().map(|uses| uses.marks.len() + usize::from(uses.last.is_some())).sum()
    }
}
