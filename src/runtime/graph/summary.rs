//! What many recorded steps do with each object, summed up for a launch.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::runtime::context::Object;
use crate::runtime::submit::{Chain, OrderedBy, Use};
use crate::runtime::track::{Access, Usage};

/// For each object, one read and one write that span all of their kind. It keeps the objects alive.
#[derive(Default)]
pub(super) struct UseSummary(BTreeMap<Key, Sum>);

/// An object's address, and whether it is written.
pub(super) type Key = (usize, bool);

struct Sum {
    object: Arc<Object>,
    /// It does not shrink until the last of the uses is removed.
    hull: Access,
    count: usize,
}

fn key(object: &Arc<Object>, access: &Access) -> Key {
    (UseSummary::address(object), access.usage == Usage::Write)
}

impl UseSummary {
    pub fn address(object: &Arc<Object>) -> usize {
        Arc::as_ptr(object).addr()
    }

    pub const fn keys_at(address: usize) -> [Key; 2] {
        [(address, false), (address, true)]
    }

    fn sums_at(&self, address: usize) -> impl Iterator<Item = &Sum> {
        let [read, written] = Self::keys_at(address);
        self.0.range(read..=written).map(|(_, sum)| sum)
    }

    pub fn object_at(&self, address: usize) -> Option<&Arc<Object>> {
        self.sums_at(address).next().map(|sum| &sum.object)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Arc<Object>, &Access)> {
        self.0.values().map(|sum| (&sum.object, &sum.hull))
    }

    pub fn select(&self, is_chosen: impl Fn(&Arc<Object>, &Access) -> bool) -> Vec<Key> {
        self.0.iter().filter(|(_, sum)| is_chosen(&sum.object, &sum.hull)).map(|(&key, _)| key).collect()
    }

    /// Moves the sums of these `keys` to a summary that has none of them.
    pub fn hand_over(&mut self, keys: impl IntoIterator<Item = Key>, to: &mut Self) {
        to.0.extend(keys.into_iter().filter_map(|key| self.0.remove_entry(&key)));
    }

    pub fn add(&mut self, chain: &Chain) {
        for (object, access) in &chain.uses {
            let sum = self.0.entry(key(object, access)).or_insert_with(|| Sum {
                object: object.clone(),
                hull: *access,
                count: 0,
            });
            if !sum.hull.footprint.covers(&access.footprint) {
                sum.hull.footprint = sum.hull.footprint.hull(access.footprint);
            }
            sum.count += 1;
        }
    }

    /// Takes out a chain that was added.
    pub fn remove(&mut self, chain: &Chain) {
        for (object, access) in &chain.uses {
            let key = key(object, access);
            match self.0.get_mut(&key) {
                Some(sum) if sum.count > 1 => sum.count -= 1,
                _ => _ = self.0.remove(&key),
            }
        }
    }

    /// Never false if this use conflicts with one that was added.
    pub fn may_conflict(&self, object: &Arc<Object>, access: &Access) -> bool {
        self.sums_at(Self::address(object)).any(|sum| access.follows(&sum.hull))
    }

    /// The uses of one launch, which holds no borrow, by their objects' addresses. There is room for one more.
    pub fn uses(&self) -> Vec<Use<'_>> {
        let mut uses = Vec::with_capacity(self.0.len() + 1);
        for (object, hull) in self.iter() {
            uses.push(Use { ordered_by: OrderedBy::Object(object), access: *hull, is_borrowed: false });
        }
        uses
    }
}
