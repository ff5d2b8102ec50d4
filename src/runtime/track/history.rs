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
pub(crate) trait Fence: Clone {
    /// A number that no other stream has.
    fn stream(&self) -> u64;

    /// A stream passes its fences in the order of their serials.
    fn serial(&self) -> u64;

    /// Whether the work is already known to have finished.
    fn is_finished(&self) -> bool;

    /// Whether the work may be behind a wait for other work that has yet to be queued.
    fn may_stall(&self) -> bool {
        false
    }

    /// Whether a wait for this fence settles an `earlier` one that it came after, even if the wait fails.
    fn settles(&self, earlier: &Self) -> bool;

    /// Becomes a `later` fence of its stream, if that takes no clone and no drop. Says whether it did.
    fn move_to(&mut self, _later: &Self) -> bool {
        false
    }
}

/// Leaves one fence for each stream: the one that is passed last. They end up sorted by stream.
#[inline]
pub(crate) fn keep_latest<M: Fence>(fences: &mut Vec<M>) {
    if fences.len() < 2 {
        return;
    }
    fences.sort_unstable_by_key(|fence| (fence.stream(), Reverse(fence.serial())));
    fences.dedup_by_key(|fence| fence.stream());
}

/// Leaves the later of two fences of one stream in `held`, and gives the other. Threads that share a stream may
/// record in another order than that of their serials.
fn keep_later<M: Fence>(held: &mut M, fence: M) -> M {
    if held.serial() < fence.serial() { std::mem::replace(held, fence) } else { fence }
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
    fences: BTreeMap<Key, M>,
    /// A bit for each power that may be among the keys.
    powers: u64,
}

impl<M: Fence> Uses<M> {
    const fn new(usage: Usage) -> Self {
        Self { usage, last: None, fences: BTreeMap::new(), powers: 0 }
    }

    /// Visits the uses in the map that overlap `footprint`. Gives the number of other footprints that it looked at.
    fn search(&self, footprint: &Footprint, mut visit: impl FnMut(&Key, &M)) -> usize {
        let mut powers = self.powers;
        let mut misses = 0;
        while powers != 0 {
            let power = powers.trailing_zeros();
            powers &= powers - 1;
            let longest = usize::MAX >> (usize::BITS - 1 - power);
            let at = |start| Key { power, footprint: Footprint::range(start, 0), stream: 0 };
            let end = at(footprint.end);
            let mut missed = None;
            let mut run = self.fences.range(at(footprint.start.saturating_sub(longest))..end);
            while let Some((key, fence)) = run.next() {
                if key.footprint.overlaps(footprint) {
                    visit(key, fence);
                } else if missed.replace(key.footprint) == Some(key.footprint) {
                    // Any number of streams may use the same bytes.
                    run = self.fences.range((Excluded(Key { stream: u64::MAX, ..*key }), Excluded(end)));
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
        if let Some((_, fence)) =
            self.last.take_if(|(key, fence)| key.footprint.overlaps(footprint) && is_spent(key, fence))
        {
            forgotten.push(fence);
        }
        if self.powers != 0 {
            let mut spent = Vec::new();
            self.search(footprint, |key, fence| spent.extend(is_spent(key, fence).then_some(*key)));
            forgotten.extend(spent.iter().filter_map(|key| self.fences.remove(key)));
            if self.fences.is_empty() {
                self.powers = 0;
            }
        }
    }

    #[inline]
    fn insert(&mut self, footprint: Footprint, fence: M, forgotten: &mut Vec<M>) {
        let key = Key::new(footprint, fence.stream());
        match &mut self.last {
            Some((last, held)) if *last == key => forgotten.push(keep_later(held, fence)),
            last => {
                if let Some((key, fence)) = last.replace((key, fence)) {
                    self.file(key, fence, forgotten);
                }
            }
        }
    }

    fn file(&mut self, key: Key, fence: M, forgotten: &mut Vec<M>) {
        self.powers |= 1 << key.power;
        match self.fences.entry(key) {
            Entry::Vacant(place) => _ = place.insert(fence),
            Entry::Occupied(place) => forgotten.push(keep_later(place.into_mut(), fence)),
        }
    }

    fn tidy(&mut self, forgotten: &mut Vec<M>) {
        let (finished, mut running): (Vec<_>, Vec<_>) = std::mem::take(&mut self.fences)
            .into_iter()
            .chain(self.last.take())
            .partition(|(_, fence)| fence.is_finished());
        forgotten.extend(finished.into_iter().map(|(_, fence)| fence));
        self.powers = 0;
        running.sort_unstable_by_key(|(key, fence)| (key.stream, Reverse(fence.serial())));
        for stream in running.chunk_by(|one, other| one.0.stream == other.0.stream) {
            // A merged use may span the very word that its stream waits for, and whoever writes that would wait for it.
            let stalled = stream.iter().rposition(|(_, fence)| fence.may_stall()).map_or(0, |last| last + 1);
            let (latest, oldest) = stream.split_at(stream.len().min(KEPT_APART).max(stalled));
            let hull = oldest.iter().map(|(key, _)| key.footprint).reduce(Footprint::hull);
            let merged = hull.map(|hull| (hull, &oldest[0].1));
            for (footprint, fence) in latest.iter().map(|(key, fence)| (key.footprint, fence)).chain(merged) {
                self.insert(footprint, fence.clone(), forgotten);
            }
        }
        forgotten.extend(running.into_iter().map(|(_, fence)| fence));
    }
}

/// The uses of one allocation that may still be running.
///
/// Dropping a fence may run other people's code. So none is dropped here: it goes to the caller's `forgotten`.
pub(crate) struct History<M> {
    /// Apart, so that a reader does not look at the other readers.
    kinds: [Uses<M>; 3],
    tidy_at: usize,
}

impl<M: Fence> Default for History<M> {
    fn default() -> Self {
        Self { kinds: [Usage::Read, Usage::Write, Usage::Watch].map(Uses::new), tidy_at: FEW_USES }
    }
}

impl<M: Fence> History<M> {
    /// Adds the fences of the unfinished uses that `access` must come after, except those of its `own` stream.
    /// Gives the number of footprints that it looked at in vain.
    #[inline]
    pub fn before(&self, access: &Access, own: Option<u64>, earlier: &mut Vec<M>) -> usize {
        let mut misses = 0;
        let mut visit = |key: &Key, fence: &M| {
            if Some(key.stream) != own && key.footprint.overlaps(&access.footprint) && !fence.is_finished() {
                earlier.push(fence.clone());
            }
        };
        for uses in self.kinds.iter().filter(|uses| access.usage.follows(uses.usage)) {
            uses.last.iter().for_each(|(key, fence)| visit(key, fence));
            if uses.powers != 0 {
                misses += uses.search(&access.footprint, &mut visit);
            }
        }
        misses
    }

    /// Notes in place an access that repeats the only one, as a loop over the same buffers makes them. Says
    /// whether it could.
    #[inline]
    pub fn repeat(&mut self, access: &Access, fence: &M) -> bool {
        let only = self
            .kinds
            .iter()
            .all(|uses| uses.powers == 0 && uses.last.is_some() == (uses.usage == access.usage));
        let last = self.kinds.iter_mut().find_map(|uses| uses.last.as_mut()).filter(|_| only);
        last.is_some_and(|(key, held)| {
            key.footprint == access.footprint
                && key.stream == fence.stream()
                && held.serial() <= fence.serial()
                && held.move_to(fence)
        })
    }

    /// Notes an access that ends at `fence`, or has finished. It replaces only uses that it `came_after`.
    #[inline(never)]
    pub fn record(
        &mut self,
        access: &Access,
        fence: Option<&M>,
        came_after: impl Fn(&M) -> bool,
        forgotten: &mut Vec<M>,
    ) {
        debug_assert!(
            fence.is_none() || access.usage != Usage::Exclusive,
            "only the host uses memory exclusively"
        );
        for uses in &mut self.kinds {
            let usage = uses.usage;
            let is_spent = |key: &Key, earlier: &M| {
                earlier.is_finished()
                    || fence.is_some_and(|fence| fence.settles(earlier))
                        && came_after(earlier)
                        && access.replaces(&Access { usage, footprint: key.footprint })
            };
            if access.usage.follows(usage) {
                uses.remove(&access.footprint, is_spent, forgotten);
            }
            if let Some(fence) = fence.filter(|_| usage == access.usage) {
                uses.insert(access.footprint, fence.clone(), forgotten);
            }
        }
    }

    /// Every fence that is held.
    pub fn fences(&self) -> impl Iterator<Item = &M> {
        self.kinds
            .iter()
            .flat_map(|uses| uses.fences.values().chain(uses.last.iter().map(|(_, fence)| fence)))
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
        self.kinds.iter().map(|uses| uses.fences.len() + usize::from(uses.last.is_some())).sum()
    }
}
