//! `copy`, `submit` and their kin without their types: each checks its work, and hands it to any target.
//!
//! # Safety
//! The ends that the unsafe functions here take come from views that the caller holds, and a slice lasts as
//! [`Dispatch::submit`] demands.

use super::batch::Batch;
use super::end::End;
use super::indexed::IndexedMove;
use super::moves::{Members, Move};
use super::pairing::{Paired, pair};
use super::plan::{self, Plan, Role};
use super::routes;
use crate::block::{AnyBlock, Transfer};
use crate::geometry::{Axis, Extent, Origin, Pitched};
use crate::runtime::context::{Context, Object};
use crate::runtime::error::Error;
use crate::runtime::submit::{Call, Dispatch, Use};
use crate::runtime::track::Usage;
use crate::view::Region;
use crate::violation::{Rule, Side, Violation};

#[inline(always)]
fn uses<'a>([src, dst]: [&Region<'a>; 2]) -> [Use<'a>; 2] {
    [Use::of(src, Usage::Read), Use::of(dst, Usage::Write)]
}

/// The `uses` of some ends, and those of their indices.
pub(super) fn with_indices<'a>(uses: &[Use<'a>], ends: &[&End<'a>]) -> Vec<Use<'a>> {
    let lists = ends.iter().filter_map(|end| end.unchecked_indices());
    uses.iter().copied().chain(lists.map(|list| Use::of(&list, Usage::Read))).collect()
}

/// Applies the rules of arrays, so that no step of any route is refused.
#[inline]
fn check(all: &[Members], indexed: &[IndexedMove], context: &Context) -> Result<(), Violation> {
    let has_array = |ends: &[Region; 2]| ends.iter().any(Region::is_array);
    let check = |copy: &Move| copy.first_block()?.check(context.limits());
    all.iter()
        .filter(|members| has_array(&members.like.ends))
        .try_for_each(|members| check(&members.like))?;
    indexed.iter().filter(|indexed| has_array(&indexed.ends)).try_for_each(|indexed| check(&indexed.each()))
}

/// The ends and the lists lie in the call's uses, or are temporaries.
#[inline]
unsafe fn run(
    call: &Call,
    all: &mut [Members],
    indexed: &mut [IndexedMove],
    role: Role,
) -> Result<(), Error> {
    all.iter_mut().try_for_each(|members| members.like.look_up(call.context(), call.has_borrows()))?;
    indexed.iter_mut().try_for_each(|indexed| indexed.look_up(call.context(), call.has_borrows()))?;
    // SAFETY: the ends have been looked up, and last.
    unsafe {
        if indexed.is_empty() {
            routes::run_all(call, all, role)
        } else {
            routes::indexed::copy(call, all, indexed, role)
        }
    }
}

/// Checks the copies between these ends, and then queues one after the other. The ends and the lists lie in the call's uses, or are
/// temporaries.
pub(super) unsafe fn run_in_turn(call: &Call, steps: &[[&End; 2]]) -> Result<(), Error> {
    let mut steps =
        steps.iter().filter_map(|[src, dst]| pair(src, dst).transpose()).collect::<Result<Vec<_>, _>>()?;
    steps.iter_mut().map(Paired::parts).try_for_each(|(all, indexed)| check(all, indexed, call.context()))?;
    // SAFETY: the ends and the lists lie in the call's uses, or are temporaries.
    steps
        .iter_mut()
        .map(Paired::parts)
        .try_for_each(|(all, indexed)| unsafe { run(call, all, indexed, Role::Member) })
}

impl<'a> Dispatch<'a> {
    /// A blocking copy is made in the context that holds all of its ends that are off the host. There it needs no peer call,
    /// which does not promise to be done with host memory when it returns.
    #[inline]
    fn at_home(self, ends: [&Region<'a>; 2]) -> Result<Self, Error> {
        let Self::Blocking(context) = self else { return Ok(self) };
        let mut homes =
            ends.iter().filter(|end| !end.is_on_host()).map(|end| end.owner.and_then(Object::behind));
        match homes.next().flatten().map(|object| &object.context) {
            Some(home)
                if home != context
                    && homes.all(|other| other.is_some_and(|other| other.context == *home)) =>
            {
                context.check_same_backend(home).map(|()| Self::Blocking(home))
            }
            _ => Ok(self),
        }
    }

    pub(crate) unsafe fn copy(self, src: &End<'a>, dst: &End<'a>) -> Result<(), Error> {
        // Describing the commonest copy would cost more than all else that is done for it.
        if let (End::Box(src), End::Box(dst)) = (src, dst)
            && let block = Transfer::new(*src, *dst)?
            && !block.is_empty()
            && plan::is_one_flat_call(&block, self.context())
        {
            // SAFETY: no rule of a device bears on it, and its ends are the uses.
            return self
                .at_home(block.ends())?
                .submit(&uses(block.ends()), |call| unsafe { call.copy_alone(&block, None) });
        }
        let mut paired = pair(src, dst)?;
        let Some(paired) = &mut paired else { return self.check(&uses([&src.memory(), &dst.memory()])) };
        let uses = uses(paired.ends());
        let target = self.at_home(paired.ends())?;
        let (all, indexed) = paired.parts();
        check(all, indexed, target.context())?;
        let uses = if indexed.is_empty() { &uses[..] } else { &with_indices(&uses, &[src, dst]) };
        // SAFETY: the ends and the lists are the uses.
        target.submit(uses, |call| unsafe { run(call, all, indexed, Role::Whole) })
    }

    pub(in crate::runtime) fn plan(self, src: &End<'a>, dst: &End<'a>) -> Result<Plan, Error> {
        self.check(&with_indices(&uses([&src.memory(), &dst.memory()]), &[src, dst]))?;
        let mut paired = pair(src, dst)?;
        let Some(paired) = &mut paired else { return Ok(Plan::new(&[], self.context())) };
        let context = self.at_home(paired.ends())?.context();
        let (all, indexed) = paired.parts();
        check(all, indexed, context)?;
        context.enter(|_| {
            all.iter_mut().try_for_each(|members| members.like.look_up(context, true))?;
            indexed.iter_mut().try_for_each(|indexed| indexed.look_up(context, true))
        })?;
        Ok(indexed
            .first()
            .map_or_else(|| Plan::new(all, context), |indexed| Plan::of_picked(indexed, context)))
    }

    pub(crate) unsafe fn copy_batch(self, batch: Batch) -> Result<(), Error> {
        if batch.is_empty() {
            return Ok(());
        }
        let uses = batch.uses();
        let mut indexed = batch.indexed();
        let mut all = batch.members()?;
        check(&all, &indexed, self.context())?;
        // SAFETY: the ends and the lists lie in the uses, and views that are held together cannot conflict.
        self.submit(&uses, |call| unsafe { run(call, &mut all, &mut indexed, Role::Whole) })
    }

    /// Copies a box of `memory`, which the caller may write, to another place in it, as `memmove` would.
    pub(crate) unsafe fn copy_within(
        self,
        memory: &End<'a>,
        from: Origin,
        to: Origin,
        extent: Extent,
    ) -> Result<(), Error> {
        let src = memory.crop(from, extent).map_err(Violation::at(Side::Source))?;
        let dst = memory.crop(to, extent).map_err(Violation::at(Side::Destination))?;
        let is_checked = memory.unchecked_indices().is_none();
        if is_checked
            && Axis::ALL
                .into_iter()
                .any(|axis| from.along(axis).abs_diff(to.along(axis)) >= extent.along(axis))
        {
            // SAFETY: no element is named twice in `memory`, so the ends share no byte.
            match unsafe { self.copy(&src, &dst) } {
                Err(Error::Refused(refusal)) if refusal.rule == Rule::LayersOfOneArray => {}
                direct => return direct,
            }
        }
        let bytes = Pitched::packed(src.element_bytes(), src.extent())?.span_bytes();
        let Some(ends) = src.whole_cover()?.zip(dst.whole_cover()?) else {
            return self.check(&uses([&memory.memory(); 2]));
        };
        self.submit(&with_indices(&uses([&ends.0, &ends.1]), &[memory]), |call| {
            call.with_temporary(bytes, |temporary| {
                let scratch = End::packed(temporary, &src)?;
                // A place whose source is skipped keeps what it had.
                let steps = [[&dst, &scratch], [&src, &scratch], [&scratch, &dst]];
                // SAFETY: the ends are the uses, and the temporary is filled before the last step.
                unsafe { run_in_turn(call, &steps[usize::from(is_checked)..]) }
            })
        })
    }

    /// Hands `block`, which says the same as `transfer`, to its own call. `None` stands for a member of a batch.
    pub(crate) unsafe fn submit_block(
        self,
        transfer: &Transfer<'a>,
        block: Option<AnyBlock>,
    ) -> Result<(), Error> {
        let ends = transfer.ends();
        if transfer.is_empty() {
            return self.check(&uses(ends));
        }
        let target = self.at_home(ends)?;
        transfer.check(target.context().limits())?;
        // SAFETY: the block is checked, and its ends are the uses.
        target.submit(&uses(ends), |call| unsafe {
            if block.is_some() {
                call.copy_alone(transfer, block)
            } else {
                call.copy_in_any_order([*transfer])
            }
        })
    }

    pub(crate) unsafe fn submit_batch(self, batch: &Batch) -> Result<(), Error> {
        let blocks = batch.blocks()?;
        blocks.iter().try_for_each(|block| block.check(self.context().limits()))?;
        if blocks.is_empty() {
            return Ok(());
        }
        // SAFETY: the blocks are checked, and lie in the uses. Views that are held together cannot conflict.
        self.submit(&batch.uses(), |call| unsafe { call.copy_in_any_order(blocks) })
    }
}
