//! Sorting the members of a batch into one launch and the other routes.

use super::boxes::{merged, packed_bytes};
use super::kernels::{Shape, WORD_BYTES};
use super::plan::{self, End, Route};
use super::{Copier, ends, table};
use crate::block::Transfer;
use crate::runtime::{Batch, Error, Stream, lock};
use crate::view::Region;

/// Below this size, a call of its own costs a member more than a better route can save.
const OWN_CALL_BYTES: usize = 1 << 20;

impl Copier {
    /// Queues a batch. `before_driver` sees each member that the driver may be left to copy later.
    ///
    /// # Safety
    /// The borrowed host memory of those members stays borrowed until the stream has passed the batch.
    pub(super) unsafe fn enqueue_batch(
        &self,
        stream: &Stream,
        batch: &Batch,
        waits: bool,
        before_driver: impl Fn(&Transfer),
    ) -> Result<(), Error> {
        self.check(stream)?;
        let (mut runs, mut alone) = (Vec::new(), Vec::new());
        for run in batch.transfers().chunk_by(are_alike) {
            let first = merged(&run[0])?;
            let route = self.planned(&first, self.forced).route();
            if batch.len() > 1 && self.joins_launch(&first, route) {
                runs.push((Shape::of(&first), run));
            } else {
                alone.extend(run.iter().map(|member| (route, member)));
            }
        }
        let by_driver = || alone.iter().filter(|(route, _)| *route == Route::Driver);
        by_driver().for_each(|(_, member)| before_driver(member));
        // SAFETY: the caller's promise, and the batch holds its members' views.
        unsafe {
            if by_driver().count() == batch.len() {
                return batch.enqueue(stream);
            }
            if let (Ok(kernels), false) = (&self.kernels, runs.is_empty()) {
                let ring = &mut lock(&self.host_side).ring;
                let addresses = |member: &Transfer| [member.src.base, member.dst.base];
                stream.queue.enqueue(batch.uses(), |_, _| {
                    table::launch(kernels, ring, stream, &runs, addresses, waits)
                })?;
            }
            alone.iter().try_for_each(|(route, member)| self.take(*route, stream, &merged(member)?, false))
        }
    }

    /// Whether a merged member whose own plan is `route` goes into the shared launch.
    pub(super) fn joins_launch(&self, member: &Transfer, route: Route) -> bool {
        let is_cheaper = || {
            let ends = ends::classify(self.context(), member);
            plan::carries(Route::Kernel, ends)
                && (!ends.contains(&End::Pinned) || packed_bytes(&member.src.layout) < OWN_CALL_BYTES)
        };
        route == Route::Kernel || (self.forced.is_none() && self.kernels.is_ok() && is_cheaper())
    }
}

/// Whether two members are sure to have one plan and one [`Shape`].
#[inline]
fn are_alike(one: &Transfer, other: &Transfer) -> bool {
    let alike = |one: &Region, other: &Region| {
        // Only an owner vouches that two addresses are memory of one kind.
        one.owner.zip(other.owner).is_some_and(|(one, other)| std::ptr::addr_eq(one, other))
            && (one.base ^ other.base).is_multiple_of(WORD_BYTES)
            && one.memory == other.memory
            && one.layout == other.layout
    };
    alike(&one.src, &other.src) && alike(&one.dst, &other.dst)
}
