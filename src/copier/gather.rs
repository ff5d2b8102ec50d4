//! Many boxes of one view into a stack, and back.

use std::collections::HashMap;

use bytemuck::Pod;

use super::Copier;
use crate::block::Transfer;
use crate::geometry::{Axis, Extent, Origin};
use crate::runtime::error::Error;
use crate::runtime::submit::{Batch, Stream, Target, TransferList};
use crate::view::space::{Owned, Unique};
use crate::view::{IntoView, Region};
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
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`] if a box leaves `src`, and [`Rule::WrongCount`] if the stack's depth is no multiple of the
    /// number of boxes.
    pub fn gather<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        src: impl IntoView<'s, Element = T, Space = S>,
        origins: impl IntoIterator<Item: Into<Origin>>,
        stack: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        self.submit_boxes(Target::Blocking(&self.context), src, origins, stack, Side::Source)
    }

    /// Queues [`gather`](Self::gather).
    ///
    /// # Errors
    /// Those of [`gather`](Self::gather). [`Error::WrongContext`] for a stream of another context, and
    /// [`Error::Capturing`].
    pub fn queue_gather<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        stream: &Stream,
        src: impl IntoView<'s, Element = T, Space = S>,
        origins: impl IntoIterator<Item: Into<Origin>>,
        stack: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        self.submit_boxes(stream.target(), src, origins, stack, Side::Source)
    }

    /// The reverse of [`gather`](Self::gather): copies the boxes of `stack` to the `origins` of `dst`, and waits.
    ///
    /// ```
    /// use cuda_params::{Context, View, copier::Copier};
    ///
    /// let ctx = Context::host()?;
    /// let stack = ctx.upload(View::packed(&[1_u8, 2, 3, 4], (2, 1, 2))?)?;
    /// let mut picture = ctx.buffer::<u8>((3, 2))?;
    /// Copier::new(&ctx)?.scatter(&stack, [(1, 1), (0, 0)], &mut picture)?;
    /// assert_eq!(ctx.download(&picture)?, [3, 4, 0, 0, 1, 2]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a box lies outside `dst`, or two overlap ([`Rule::BoxesOverlap`]). Nothing is copied then.
    pub fn scatter<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        stack: impl IntoView<'s, Element = T, Space = S>,
        origins: impl IntoIterator<Item: Into<Origin>>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        self.submit_boxes(Target::Blocking(&self.context), stack, origins, dst, Side::Destination)
    }

    /// Queues [`scatter`](Self::scatter).
    ///
    /// # Errors
    /// Those of [`scatter`](Self::scatter). [`Error::WrongContext`] for a stream of another context, and
    /// [`Error::Capturing`].
    pub fn queue_scatter<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        stream: &Stream,
        stack: impl IntoView<'s, Element = T, Space = S>,
        origins: impl IntoIterator<Item: Into<Origin>>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        self.submit_boxes(stream.target(), stack, origins, dst, Side::Destination)
    }

    /// The `origins` lie in the end on the `scattered` side, and the other is the stack.
    pub(super) fn submit_boxes<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &self,
        target: Target,
        src: impl IntoView<'s, Element = T, Space = S>,
        origins: impl IntoIterator<Item: Into<Origin>>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
        scattered: Side,
    ) -> Result<(), Error> {
        self.check(&target)?;
        let origins = Vec::from_iter(origins.into_iter().map(Into::into));
        let [whole, stack] = scattered.pair(src.into_view().region(), dst.into_view().region());
        let members = members(&whole, &origins, &stack, scattered)?;
        // SAFETY: no end is borrowed host memory.
        unsafe { self.submit_batch(target, &Batch::of_blocks(members)) }
    }
}

/// The copy of each box. None writes what another touches.
fn members<'a>(
    whole: &Region<'a>,
    origins: &[Origin],
    stack: &Region<'a>,
    scattered: Side,
) -> Result<TransferList<'a>, Violation> {
    let each = box_extent(stack.layout.extent(), origins.len()).map_err(Violation::at(scattered.other()))?;
    let size = whole.layout.extent();
    origins
        .iter()
        .try_for_each(|&origin| size.check_contains(origin, each))
        .map_err(Violation::at(scattered))?;
    if stack.layout.is_empty() {
        return Ok(TransferList::default());
    }
    if scattered == Side::Destination {
        check_apart(origins, each)?;
    }
    let member = |(index, &origin): (usize, &Origin)| {
        let [src, dst] =
            scattered.pair(whole.crop(origin, each)?, stack.crop((0, 0, index * each.depth).into(), each)?);
        Transfer::new(src, dst)
    };
    if whole.is_array() || stack.is_array() {
        return origins.iter().enumerate().map(member).collect();
    }
    // Each box is inside its view, so nothing wraps.
    let step = stack.layout.slice_bytes().wrapping_mul(each.depth);
    let addresses = origins.iter().enumerate().map(|(index, &origin)| {
        scattered.pair(whole.base + whole.layout.offset_inside(origin), stack.base + step.wrapping_mul(index))
    });
    let mut members = TransferList::default();
    members.push_group(member((0, &origins[0]))?, addresses);
    Ok(members)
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

/// Refuses boxes of one size, which is not empty, that overlap.
fn check_apart(origins: &[Origin], each: Extent) -> Result<(), Violation> {
    let is_past = |one: &Origin, next: &Origin| {
        let axis = Axis::ALL.into_iter().rev().find(|&axis| one.along(axis) != next.along(axis));
        axis.is_some_and(|axis| next.along(axis) >= one.along(axis) + each.along(axis))
    };
    if origins.is_sorted_by(is_past) {
        return Ok(());
    }
    // In a grid of cells of a box's size, no two origins share a cell, and a box meets only its neighbours'.
    let mut cells = HashMap::<[usize; 3], usize>::with_capacity(origins.len());
    for (index, origin) in origins.iter().enumerate() {
        let cell = Axis::ALL.map(|axis| origin.along(axis) / each.along(axis));
        let near = |axis: Axis| {
            let reach = usize::from(each.along(axis) > 1);
            cell[axis as usize].saturating_sub(reach)..=cell[axis as usize] + reach
        };
        let neighbours = near(Axis::X)
            .flat_map(|x| near(Axis::Y).flat_map(move |y| near(Axis::Z).map(move |z| [x, y, z])));
        let overlaps = |other: &usize| {
            Axis::ALL
                .into_iter()
                .all(|axis| origins[*other].along(axis).abs_diff(origin.along(axis)) < each.along(axis))
        };
        if let Some(other) = neighbours.filter_map(|cell| cells.get(&cell).copied()).find(overlaps) {
            return Err(Rule::BoxesOverlap.with("box", index, other));
        }
        cells.insert(cell, index);
    }
    Ok(())
}
