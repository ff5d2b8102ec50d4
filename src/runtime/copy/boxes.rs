//! Many boxes of one view, as an end of a copy.

use std::any::TypeId;
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use bytemuck::Pod;

use super::end::{AnyEnd, End, IntoEnd};
use crate::geometry::{Axis, Extent, Origin};
use crate::view::ViewBase;
use crate::view::space::{Access, Shared, Space, Unique};
use crate::violation::{Rule, Violation};

/// Boxes of one size in one view, from [`ViewBase::boxes`]. As an end of a copy they are a stack: one behind the other,
/// along z.
pub struct Boxes<'a, T, S, A = Shared> {
    view: ViewBase<'a, T, S, A>,
    size: Extent,
    origins: Vec<Origin>,
}

impl<'a, T: Pod, S: Space, A: Access> ViewBase<'a, T, S, A> {
    /// The box of `size` at each of the `origins`, as one end of a copy. Those that are read may overlap.
    ///
    /// ```
    /// use cuda_params::{Context, View};
    ///
    /// let ctx = Context::host()?;
    /// let mut picture = ctx.upload(View::packed(&[0_u8, 1, 2, 3, 4, 5, 6, 7, 8], (3, 3))?)?;
    /// let stack = ctx.upload(picture.view().boxes((2, 2), [(1, 1), (0, 0)])?)?;
    /// assert_eq!(ctx.download(&stack)?, [4, 5, 7, 8, 0, 1, 3, 4]);
    ///
    /// ctx.copy(&[9, 9, 8, 8], picture.view_mut().boxes((2, 1), [(0, 0), (1, 2)])?)?;
    /// assert_eq!(ctx.download(&picture)?, [9, 9, 2, 3, 4, 5, 6, 8, 8]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`] if a box leaves the view, and in a `ViewMut`, [`Rule::BoxesOverlap`].
    #[doc(alias("gather", "scatter"))]
    pub fn boxes(
        self,
        size: impl Into<Extent>,
        origins: impl IntoIterator<Item: Into<Origin>>,
    ) -> Result<Boxes<'a, T, S, A>, Violation> {
        let (size, origins) = (size.into(), Vec::from_iter(origins.into_iter().map(Into::into)));
        origins.iter().try_for_each(|&origin| self.extent().check_contains(origin, size))?;
        if TypeId::of::<A>() == TypeId::of::<Unique>() && !size.is_empty() {
            check_apart(&origins, size)?;
        }
        Ok(Boxes { view: self, size, origins })
    }
}

macro_rules! ends {
    ($($access:ident: $type:ty, |$boxes:ident| $origins:expr;)*) => {$(
        impl<'a, T: Pod, S: Space> IntoEnd<'a, $access> for $type {
            type Element = T;
            type Space = S;

            fn into_end(self) -> AnyEnd<'a> {
                let $boxes = self;
                AnyEnd(End::Boxes { whole: $boxes.view.region(), size: $boxes.size, origins: $origins })
            }
        }
    )*};
}

ends! {
    Shared: Boxes<'a, T, S>, |boxes| Cow::Owned(boxes.origins);
    Shared: &'a Boxes<'_, T, S>, |boxes| Cow::Borrowed(&boxes.origins);
    Shared: &'a Boxes<'_, T, S, Unique>, |boxes| Cow::Borrowed(&boxes.origins);
    Unique: Boxes<'a, T, S, Unique>, |boxes| Cow::Owned(boxes.origins);
    Unique: &'a mut Boxes<'_, T, S, Unique>, |boxes| Cow::Borrowed(&boxes.origins);
}

impl<T, S, A> fmt::Debug for Boxes<'_, T, S, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Boxes")
            .field("view", &self.view)
            .field("size", &self.size)
            .field("origins", &self.origins)
            .finish()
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
