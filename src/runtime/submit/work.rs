//! Copies and fills as work, for any target.

use bytemuck::Pod;

use super::path::Target;
use super::uses::Use;
use crate::block::{Memset, Transfer};
use crate::geometry::{Extent, Origin, Pitched};
use crate::runtime::error::Error;
use crate::runtime::track::Usage;
use crate::view::space::{Device, Unique};
use crate::view::{IntoView, Region};
use crate::violation::{Rule, Side, Violation};

impl Target<'_> {
    /// Copies with one driver call.
    ///
    /// # Safety
    /// The regions come from views that the caller holds, and borrowed host memory lasts as
    /// [`submit`](Self::submit) demands.
    #[inline]
    pub unsafe fn copy(self, transfer: &Transfer) -> Result<(), Error> {
        let uses = Use::both(transfer);
        if transfer.is_empty() {
            return self.check(&uses);
        }
        // Only the plain calls promise to be done with host memory when they return, so a blocking copy with a
        // host end is made in its other end's context, where it needs no peer call.
        let home = match (transfer.src().is_on_host(), transfer.dst().is_on_host()) {
            (true, false) => uses[1].object(),
            (false, true) => uses[0].object(),
            _ => None,
        };
        let target = match (self, home) {
            (Self::Blocking(context), Some(home)) => {
                context.check_same_backend(&home.context)?;
                Target::Blocking(&home.context)
            }
            (target, _) => target,
        };
        transfer.check(target.context().limits())?;
        // SAFETY: the caller's promise, and the ends are the uses.
        target.submit(&uses, |call| unsafe { call.copy_alone(transfer) })
    }

    pub fn fill<'a, T: Pod>(
        self,
        dst: impl IntoView<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<(), Error> {
        let fill = Memset::new(dst, value)?;
        let uses = [Use::of(&fill.dst, Usage::Write)];
        uses[0].check_context(self.context())?;
        if fill.dst.layout.is_empty() {
            return self.check(&uses);
        }
        // SAFETY: the fill is checked, and its view is the use.
        self.submit(&uses, |call| unsafe { call.fill(&fill) })
    }

    /// Copies a box of `region` to another place in it, as `memmove` would.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy), and the caller may write the region.
    pub(in crate::runtime) unsafe fn copy_within(
        self,
        region: Region,
        from: Origin,
        to: Origin,
        extent: Extent,
    ) -> Result<(), Error> {
        let src = region.crop(from, extent).map_err(Violation::at(Side::Source))?;
        let dst = region.crop(to, extent).map_err(Violation::at(Side::Destination))?;
        if !src.place().overlaps(&dst.place()) {
            match Transfer::new(src, dst) {
                Err(refusal) if refusal.rule == Rule::LayersOfOneArray => {}
                // SAFETY: the caller's promise.
                direct => return unsafe { self.copy(&direct?) },
            }
        }
        let layout = Pitched::packed(src.layout.element_bytes(), extent)?;
        self.submit(&[Use::of(&src, Usage::Read), Use::of(&dst, Usage::Write)], |call| {
            call.with_temporary(layout.span_bytes(), |temporary| {
                let middle = temporary.arrange(0, layout)?;
                let steps = [Transfer::new(src, middle)?, Transfer::new(middle, dst)?];
                steps.iter().try_for_each(|step| step.check(call.context().limits()))?;
                // SAFETY: the caller's promise, and the first step fills the temporary.
                steps.iter().try_for_each(|step| unsafe { call.copy_alone(step) })
            })
        })
    }
}
