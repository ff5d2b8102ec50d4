//! Many boxes of one view into a stack.

use bytemuck::Pod;

use super::kernels::Shape;
use super::{Copier, table};
use crate::block::Transfer;
use crate::geometry::{Extent, Origin};
use crate::runtime::error::Error;
use crate::runtime::submit::{Batch, Stream, Target, Use};
use crate::runtime::track::Usage;
use crate::view::space::{Owned, Unique};
use crate::view::{IntoView, Region, View, ViewMut};
use crate::violation::{Rule, Side, Violation};

impl Copier {
    /// Copies the box at each of the `origins` of `src` into `stack`, one behind the other, and waits.
    ///
    /// A box has the stack's width and height, and an equal share of its depth. Boxes may overlap. If one lies
    /// outside `src`, nothing is copied. The result is that of a [`Batch`] of crops, without the cost of two
    /// views for each.
    ///
    /// ```
    /// use cuda_params::{Context, View, copier::Copier};
    ///
    /// let ctx = Context::host()?;
    /// let picture = ctx.upload(View::packed(&[0_u8, 1, 2, 3, 4, 5, 6, 7, 8], (3, 3))?)?;
    /// let mut stack = ctx.buffer::<u8>((2, 2, 2))?;
    /// Copier::new(&ctx)?.gather(&picture, [(1, 1), (0, 0)], &mut stack)?;
    /// assert_eq!(ctx.download(&stack)?, [4, 5, 7, 8, 0, 1, 3, 4]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    pub fn gather<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        src: impl IntoView<'s, Element = T, Space = S>,
        origins: impl IntoIterator<Item: Into<Origin>>,
        stack: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        let origins: Vec<_> = origins.into_iter().map(Into::into).collect();
        self.submit_gather(Target::Blocking(&self.context), src.into_view(), &origins, stack.into_view())
    }

    /// Queues [`gather`](Self::gather).
    pub fn queue_gather<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        stream: &Stream,
        src: impl IntoView<'s, Element = T, Space = S>,
        origins: impl IntoIterator<Item: Into<Origin>>,
        stack: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        let origins: Vec<_> = origins.into_iter().map(Into::into).collect();
        self.submit_gather(stream.target(), src.into_view(), &origins, stack.into_view())
    }

    fn submit_gather<T: Pod, S: Owned, D: Owned>(
        &self,
        target: Target,
        src: View<T, S>,
        origins: &[Origin],
        stack: ViewMut<T, D>,
    ) -> Result<(), Error> {
        self.check(&target)?;
        let (from, to) = (src.region(), stack.region());
        let each = box_extent(stack.extent(), origins.len()).map_err(Violation::at(Side::Destination))?;
        let addresses = addresses(&from, &to, origins, each).map_err(Violation::at(Side::Source))?;
        if stack.is_empty() {
            return Ok(());
        }
        let first =
            Transfer::new(from.crop(origins[0], each)?, to.crop(Origin::default(), each)?)?.merged()?;
        if let (Ok(kernels), true) =
            (&self.kernels, self.joins_launch(&first, self.planned(&first, self.forced).route()))
        {
            // A shape for addresses that have all the low bits of the real ones suits every box.
            let [src, dst] =
                addresses.iter().fold([0; 2], |bits, pair| [bits[0] | pair[0], bits[1] | pair[1]]);
            let shape =
                Shape::of(&Region { base: src, ..*first.src() }, &Region { base: dst, ..*first.dst() });
            let uses = [Use::of(&from, Usage::Read), Use::of(&to, Usage::Write), kernels.used()];
            // SAFETY: each box lies in `src`, each has its own part of `stack`, and the kernel reaches both.
            return target.submit(&uses, |call| unsafe {
                table::launch(kernels, &self.pinned, call, &[(shape, &addresses[..])], |&pair| pair)
            });
        }
        let mut batch = Batch::new();
        for (&origin, slot) in origins.iter().zip(stack.tiles(each)?) {
            batch.push(src.crop(origin, each)?, slot)?;
        }
        // SAFETY: no end is borrowed host memory.
        unsafe { self.submit_batch(target, &batch) }
    }
}

fn box_extent(stack: Extent, count: usize) -> Result<Extent, Violation> {
    match stack.depth.checked_div(count) {
        Some(depth) if depth * count == stack.depth => Ok(Extent { depth, ..stack }),
        None if stack.is_empty() => Ok(stack),
        _ => Err(Rule::WrongCount.with(
            "depth",
            stack.depth,
            count.saturating_mul(stack.depth.div_ceil(count.max(1))),
        )),
    }
}

/// Checks each box, and gives its address in the source and in the stack. In an array they mean nothing.
fn addresses(
    src: &Region,
    dst: &Region,
    origins: &[Origin],
    each: Extent,
) -> Result<Vec<[usize; 2]>, Violation> {
    let (size, step) = (src.layout.extent(), dst.layout.slice_bytes().wrapping_mul(each.depth));
    let mut addresses = Vec::with_capacity(origins.len());
    for (index, &origin) in origins.iter().enumerate() {
        size.check_contains(origin, each)?;
        // A box that is inside has an offset, and nothing wraps, unless it is empty and never copied.
        let offset = src.layout.offset_of(origin).unwrap_or(0);
        addresses.push([src.base.wrapping_add(offset), dst.base.wrapping_add(step.wrapping_mul(index))]);
    }
    Ok(addresses)
}
