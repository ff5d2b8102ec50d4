//! Sorting the members of a batch into one launch and the other routes.

use super::kernels::{Kernels, Shape, WORD_BYTES};
use super::plan::{self, End, Route};
use super::{Copier, ends, table};
use crate::block::Transfer;
use crate::runtime::error::Error;
use crate::runtime::submit::{Batch, Target};
use crate::view::Region;

/// Below this size, a call of its own costs a member more than a better route can save.
const OWN_CALL_BYTES: usize = 1 << 20;

impl Copier {
    /// # Safety
    /// Borrowed host memory lasts as [`Target::submit`] demands.
    pub(super) unsafe fn submit_batch(&self, target: Target, batch: &Batch) -> Result<(), Error> {
        self.check(&target)?;
        let (mut runs, mut by_driver, mut alone) = (Vec::new(), Vec::new(), Vec::new());
        for run in batch.transfers().chunk_by(are_alike) {
            let first = run[0].merged()?;
            let plan = self.planned(&first, self.forced);
            let route = plan.route();
            if batch.len() > 1 && self.joins_launch(&first, route) {
                runs.push((Shape::of(first.src(), first.dst()), run));
            } else if route == Route::Driver {
                by_driver.extend(run.iter().map(|member| (plan.takes_driver_staging(), member)));
            } else {
                alone.extend(run.iter().map(|member| (route, member)));
            }
        }
        let kernels = self.kernels.as_ref().ok();
        // SAFETY: the caller's promise; the batch holds its members' views, and each takes a route that carries it.
        batch.submit_with(target, kernels.map(Kernels::used), |call| unsafe {
            let mut batched = Vec::with_capacity(by_driver.len());
            for (may_hold_up_others, member) in by_driver {
                if may_hold_up_others && self.would_hold_up_others(call, member)? {
                    alone.push((Route::Pipeline, member));
                } else {
                    batched.push(member);
                }
            }
            if let Some(kernels) = kernels {
                table::launch(kernels, &self.pinned, call, &runs, |member| {
                    [member.src().base, member.dst().base]
                })?;
            }
            call.copy_in_any_order(batched)?;
            alone.iter().try_for_each(|(route, member)| self.take(*route, call, &member.merged()?))
        })
    }

    /// Whether a merged member whose own plan is `route` goes into the shared launch.
    pub(super) fn joins_launch(&self, member: &Transfer, route: Route) -> bool {
        let is_cheaper = || {
            let ends = ends::classify(self.context(), member);
            plan::carries(Route::Kernel, ends)
                && (!ends.contains(&End::Pinned) || member.src().layout.packed_bytes() < OWN_CALL_BYTES)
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
    alike(one.src(), other.src()) && alike(one.dst(), other.dst())
}
