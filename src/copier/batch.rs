//! Sorting the members of a batch into one launch, bundles and the other routes.

use bytemuck::Pod;

use super::bundle::{self, Bundle};
use super::plan::{self, End, Plan, Route};
use super::{Copier, ends, pairing, table};
use crate::block::Transfer;
use crate::runtime::error::Error;
use crate::runtime::submit::{Batch, Call, Group, Target, TransferList};
use crate::view::IntoTensor;
use crate::view::space::{Lasts, Unique};
use crate::violation::Side;

/// Below this size, a call of its own costs a member more than a better route can save.
const OWN_CALL_BYTES: usize = 1 << 20;
const SIDES: [Side; 2] = [Side::Source, Side::Destination];

impl<'a, 'scope> Batch<'a, 'scope> {
    /// [`push`](Self::push) with a [`Strided`](crate::Strided) view at either end or both, as [`Copier::copy`]
    /// takes them. A batch with a member that no block can say must go through a copier.
    ///
    /// # Errors
    /// [`Error::ShapeMismatch`], and whatever `push` refuses.
    pub fn push_strided<'s: 'a, 'd: 'a, T: Pod, S: Lasts<'s, 'scope>, D: Lasts<'d, 'scope>>(
        &mut self,
        src: impl IntoTensor<'s, Element = T, Space = S>,
        dst: impl IntoTensor<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        self.push_any(pairing::pair(src, dst)?);
        Ok(())
    }
}

/// The blocks of a batch, by how they travel.
#[derive(Default)]
struct Sorted<'l, 'a> {
    launched: Vec<Group<'l, 'a>>,
    /// Small members by their pageable side, and then by whether the other end is an array.
    pageable: [[Vec<Group<'l, 'a>>; 2]; 2],
    /// Small members between an array and memory that kernels reach.
    with_arrays: Vec<Bundle<'l, 'a>>,
    alone: Vec<(Plan, Transfer<'a>)>,
}

impl Copier {
    /// # Safety
    /// Borrowed host memory lasts as [`Target::submit`] demands.
    pub(super) unsafe fn submit_batch(&self, target: Target, batch: &Batch) -> Result<(), Error> {
        self.check(&target)?;
        batch.strided().iter().try_for_each(|member| self.planned_any(member).map(drop))?;
        let (sorted, is_blocking) = (self.sorted(batch.blocks())?, matches!(target, Target::Blocking(_)));
        let launched: usize = sorted.launched.iter().map(|group| group.addresses.len()).sum();
        // SAFETY: the caller's promise, and the batch holds its members' views.
        batch.submit_with(target, self.kernel_uses(), |call| unsafe {
            if let Ok(kernels) = &self.kernels {
                let is_awaited = is_blocking && launched == batch.len();
                table::launch(kernels, &self.pinned, call, sorted.launched.iter().copied(), is_awaited)?;
            }
            self.take_unlaunched(call, &sorted)?;
            batch.strided().iter().try_for_each(|member| self.take_any(call, member))
        })
    }

    fn sorted<'l, 'a>(&self, members: &'l TransferList<'a>) -> Result<Sorted<'l, 'a>, Error> {
        let (mut sorted, mut with_arrays) = (Sorted::default(), <[Vec<_>; 2]>::default());
        let mut set_aside = Vec::new();
        for group in members.groups() {
            let (ends, bytes) =
                (ends::classify(self.context(), group.like.ends()), group.like.src().layout.packed_bytes());
            let is_small = members.len() > 1 && bytes < OWN_CALL_BYTES;
            let may_pack = is_small && bytes <= self.pinned.buffer_bytes / 2;
            let loose = SIDES.into_iter().find(|&side| {
                let fixed = ends[side.other() as usize];
                fixed == End::Array || (fixed, ends[side as usize]) == (End::Device, End::Pageable)
            });
            let list = match (loose.map(|side| (side as usize, ends[side as usize])), self.forced) {
                (Some((side, End::Pageable)), None | Some(Route::Pipeline)) if may_pack => {
                    &mut sorted.pageable[side][usize::from(ends.contains(&End::Array))]
                }
                (Some((side, End::Device | End::Pinned)), None) if may_pack && self.kernels.is_ok() => {
                    &mut with_arrays[side]
                }
                _ => {
                    let is_cheaper =
                        plan::carries(Route::Kernel, ends) && (is_small || !ends.contains(&End::Pinned));
                    let may_launch = members.len() > 1 && self.kernels.is_ok();
                    let route = self.planned(&group.like.merged()?, self.forced).route();
                    if may_launch && (route == Route::Kernel || self.forced.is_none() && is_cheaper) {
                        sorted.launched.push(group);
                    } else {
                        set_aside.extend(group.iter());
                    }
                    continue;
                }
            };
            list.push(group);
        }
        for list in sorted.pageable.iter_mut().flatten().filter(|list| bundle::each(list).nth(1).is_none()) {
            set_aside.extend(bundle::each(&std::mem::take(list)));
        }
        for (list, loose) in with_arrays.iter().zip(SIDES) {
            for bundle in Bundle::of(list, loose, self.on_device.buffer_bytes) {
                // A joined box may break a rule that its members keep.
                let steps = bundle.fixed_steps(self.on_device.imagined());
                let is_allowed = steps
                    .is_ok_and(|steps| steps.iter().all(|step| step.check(self.context.limits()).is_ok()));
                if bundle.saves_calls() && is_allowed {
                    sorted.with_arrays.push(bundle);
                } else {
                    set_aside.extend(bundle.members());
                }
            }
        }
        for member in set_aside {
            let member = member.merged()?;
            sorted.alone.push((self.planned(&member, self.forced), member));
        }
        Ok(sorted)
    }

    /// # Safety
    /// As for [`take`](Self::take), for each member, and none touches what another writes.
    unsafe fn take_unlaunched(&self, call: &Call, sorted: &Sorted) -> Result<(), Error> {
        let (mut by_driver, mut others) = (Vec::new(), Vec::new());
        for (plan, member) in &sorted.alone {
            match self.route_on_stream(plan, call, member)? {
                Route::Driver => by_driver.push(*member),
                route => others.push((route, member)),
            }
        }
        // SAFETY: the caller's promise, and each member takes a route that carries it.
        unsafe {
            if let Ok(kernels) = &self.kernels {
                sorted.with_arrays.iter().try_for_each(|bundle| self.relay_bundle(kernels, call, bundle))?;
            }
            call.copy_in_any_order(by_driver)?;
            for (lists, host) in sorted.pageable.iter().zip(SIDES) {
                lists
                    .iter()
                    .filter(|list| !list.is_empty())
                    .try_for_each(|list| self.pipe_bundles(call, list, host))?;
            }
            others.iter().try_for_each(|(route, member)| self.take(*route, call, member))
        }
    }
}
