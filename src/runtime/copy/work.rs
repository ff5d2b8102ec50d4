//! The verbs without their types, as work for any target.
//!
//! # Safety
//! The ends that the unsafe functions here take come from views that the caller holds, and a slice lasts as
//! [`Dispatch::submit`] demands.

use super::batch::Batch;
use super::end::End;
use super::moves::{Members, Move};
use super::pairing::pair;
use super::plan::{Plan, Role};
use super::routes;
use crate::block::{AnyBlock, Transfer};
use crate::geometry::{Axis, Extent, Origin, Pitched};
use crate::runtime::context::{Context, Object};
use crate::runtime::error::Error;
use crate::runtime::submit::{Call, Dispatch, Use};
use crate::runtime::track::Usage;
use crate::view::Region;
use crate::violation::{Rule, Side, Violation};

fn uses<'a>([src, dst]: &[Region<'a>; 2]) -> [Use<'a>; 2] {
    [Use::of(src, Usage::Read), Use::of(dst, Usage::Write)]
}

/// Applies the rules of arrays, so that no step of any route is refused.
#[inline]
fn check(copy: &Move, context: &Context) -> Result<(), Violation> {
    if copy.ends.iter().any(Region::is_array) { copy.first_block()?.check(context.limits()) } else { Ok(()) }
}

/// The ends lie in the call's uses, or are temporaries.
#[inline]
unsafe fn run(call: &Call, all: &mut [Members], role: Role) -> Result<(), Error> {
    all.iter_mut().try_for_each(|members| members.like.look_up(call.context(), call.has_borrows()))?;
    // SAFETY: the ends have been looked up, and last.
    unsafe { routes::run_all(call, all, role) }
}

impl<'a> Dispatch<'a> {
    /// A blocking copy is made in the context that holds all of its ends that are off the host. There it needs no peer call,
    /// which does not promise to be done with host memory when it returns.
    #[inline]
    fn at_home(self, ends: &[Region<'a>; 2]) -> Result<Self, Error> {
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
        let mut paired = pair(src, dst)?;
        let Some(members) = &mut paired else { return self.check(&uses(&[src.memory(), dst.memory()])) };
        let (uses, target) = (uses(&members.like.ends), self.at_home(&members.like.ends)?);
        check(&members.like, target.context())?;
        // SAFETY: the ends are the uses.
        target.submit(&uses, |call| unsafe { run(call, std::slice::from_mut(members), Role::Whole) })
    }

    pub(in crate::runtime) fn plan(self, src: &End<'a>, dst: &End<'a>) -> Result<Plan, Error> {
        self.check(&uses(&[src.memory(), dst.memory()]))?;
        let Some(mut members) = pair(src, dst)? else { return Ok(Plan::new(None, self.context())) };
        let target = self.at_home(&members.like.ends)?;
        let context = target.context();
        check(&members.like, context)?;
        context.enter(|_| members.like.look_up(context, true))?;
        Ok(Plan::new(Some(&members), context))
    }

    pub(crate) unsafe fn copy_batch(self, batch: &Batch) -> Result<(), Error> {
        let mut all = batch.members()?;
        all.iter().try_for_each(|members| check(&members.like, self.context()))?;
        // SAFETY: the ends lie in the uses, and views that are held together cannot conflict.
        if all.is_empty() {
            Ok(())
        } else {
            self.submit(&batch.uses(), |call| unsafe { run(call, &mut all, Role::Whole) })
        }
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
        if Axis::ALL.into_iter().any(|axis| from.along(axis).abs_diff(to.along(axis)) >= extent.along(axis)) {
            // SAFETY: no element is named twice in `memory`, so the ends share no byte.
            match unsafe { self.copy(&src, &dst) } {
                Err(Error::Refused(refusal)) if refusal.rule == Rule::LayersOfOneArray => {}
                direct => return direct,
            }
        }
        let bytes = Pitched::packed(src.element_bytes(), src.extent())?.span_bytes();
        let Some(ends) = src.whole_cover()?.zip(dst.whole_cover()?) else {
            return self.check(&uses(&[memory.memory(); 2]));
        };
        self.submit(&uses(&ends.into()), |call| {
            call.with_temporary(bytes, |temporary| {
                let middle = End::packed(temporary, &src)?;
                let steps =
                    Vec::from_iter([pair(&src, &middle)?, pair(&middle, &dst)?].into_iter().flatten());
                steps.iter().try_for_each(|step| check(&step.like, call.context()))?;
                // SAFETY: the ends are the uses, and the first step fills the temporary for the second.
                steps.into_iter().try_for_each(|step| unsafe { run(call, &mut [step], Role::Member) })
            })
        })
    }

    /// Hands `block`, which says the same as `transfer`, to its own call. `None` stands for a member of a batch.
    pub(crate) unsafe fn submit_block(
        self,
        transfer: &Transfer<'a>,
        block: Option<AnyBlock>,
    ) -> Result<(), Error> {
        let ends = transfer.ends().map(|end| *end);
        if transfer.is_empty() {
            return self.check(&uses(&ends));
        }
        let target = self.at_home(&ends)?;
        transfer.check(target.context().limits())?;
        // SAFETY: the block is checked, and its ends are the uses.
        target.submit(&uses(&ends), |call| unsafe {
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
        // SAFETY: the blocks are checked, and lie in the uses. Views that are held together cannot conflict.
        if blocks.is_empty() {
            Ok(())
        } else {
            self.submit(&batch.uses(), |call| unsafe { call.copy_in_any_order(blocks) })
        }
    }
}
