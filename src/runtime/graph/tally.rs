//! What many recorded steps do with each object, summed up for a launch.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::runtime::context::Object;
use crate::runtime::submit::{Chain, OrderedBy, Use};
use crate::runtime::track::{Access, Usage};

/// For each object, one read and one write that span all of their kind. It keeps the objects alive.
#[derive(Default)]
pub(super) struct Tally(BTreeMap<Key, Sum>);

/// An object's address, and whether it is written.
type Key = (usize, bool);

struct Sum {
    object: Arc<Object>,
    /// It does not shrink until the last of the uses is removed.
    hull: Access,
    count: usize,
}

fn key(object: &Arc<Object>, access: &Access) -> Key {
    (Arc::as_ptr(object).addr(), access.usage == Usage::Write)
}

impl Tally {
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
        let (address, _) = key(object, access);
        self.0.range((address, false)..=(address, true)).any(|(_, sum)| access.follows(&sum.hull))
    }

    /// The uses of one launch, which holds no borrow, by their objects' addresses. There is room for one more.
    pub fn uses(&self) -> Vec<Use<'_>> {
        let mut uses = Vec::with_capacity(self.0.len() + 1);
        for Sum { object, hull, .. } in self.0.values() {
            uses.push(Use { ordered_by: OrderedBy::Object(object), access: *hull, is_borrowed: false });
        }
        uses
    }
}
