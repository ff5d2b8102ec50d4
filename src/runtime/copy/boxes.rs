//! Many boxes of one view, as an end of a copy.

use std::any::TypeId;
use std::collections::HashMap;
use std::fmt;

use bytemuck::Pod;

use super::end::{AnyEnd, End, IntoEnd};
use crate::geometry::{Axis, Extent, Origin, no_overflow};
use crate::view::ViewBase;
use crate::view::space::{Access, Shared, Space, Unique};
use crate::violation::{Rule, Violation};

/// Boxes in one view, from [`ViewBase::boxes`].
///
/// As an end of a copy, boxes of one size are a stack: one behind the other, along z. Those of unlike sizes are one row, with
/// the elements of each in turn. They pair with a row, or with boxes of the same sizes.
pub struct Boxes<'a, T, S, A = Shared> {
    view: ViewBase<'a, T, S, A>,
    list: BoxList,
}

#[derive(Debug)]
enum BoxList {
    Even(Extent, Vec<Origin>),
    /// With the number of their elements.
    Uneven(Vec<(Origin, Extent)>, usize),
}

/// One size for all [`boxes`](ViewBase::boxes), or a slice with the size of each: an [`Extent`], or a tuple of two or three lengths.
pub trait BoxSizes {
    #[doc(hidden)]
    fn one_or_each(self) -> Result<Extent, Vec<Extent>>;
}

impl<E: Into<Extent>> BoxSizes for E {
    fn one_or_each(self) -> Result<Extent, Vec<Extent>> {
        Ok(self.into())
    }
}

// A list of bare numbers is left out, since `[2, 2]` would be taken for one size.
macro_rules! size_lists {
    ($($size:ty),*) => {$(
        size_lists!(@ [] &[$size]);
        size_lists!(@ [] &Vec<$size>);
        size_lists!(@ [const N: usize] &[$size; N]);
        size_lists!(@ [const N: usize] [$size; N]);
    )*};
    (@ [$($generics:tt)*] $list:ty) => {
        impl<$($generics)*> BoxSizes for $list {
            fn one_or_each(self) -> Result<Extent, Vec<Extent>> {
                Err(self.iter().map(|&size| size.into()).collect())
            }
        }
    };
}

size_lists!(Extent, (usize, usize), (usize, usize, usize));

impl<'a, T: Pod, S: Space, A: Access> ViewBase<'a, T, S, A> {
    /// A box at each of the `origins`, as one end of a copy. `sizes` is one size, or a slice with one for each. Those that are
    /// read may overlap.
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
    ///
    /// let edges = picture.view().boxes([(3, 1), (1, 2)], [(0, 0), (2, 1)])?;
    /// assert_eq!(ctx.download(edges)?, [9, 9, 2, 5, 8]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`] if a box leaves the view, [`Rule::WrongCount`], and in a `ViewMut`, [`Rule::BoxesOverlap`].
    #[doc(alias("gather", "scatter"))]
    pub fn boxes(
        self,
        sizes: impl BoxSizes,
        origins: impl IntoIterator<Item: Into<Origin>>,
    ) -> Result<Boxes<'a, T, S, A>, Violation> {
        let origins = Vec::from_iter(origins.into_iter().map(Into::into));
        let is_written = TypeId::of::<A>() == TypeId::of::<Unique>();
        let size = match sizes.one_or_each() {
            Ok(size) => size,
            Err(sizes) => {
                Rule::WrongCount.equal("the number of sizes", sizes.len(), origins.len())?;
                if sizes.windows(2).any(|pair| pair[0] != pair[1]) {
                    let boxes = Vec::from_iter(origins.into_iter().zip(sizes));
                    let mut count = 0_usize;
                    for &(origin, size) in &boxes {
                        self.extent().check_contains(origin, size)?;
                        count = no_overflow("the elements of all boxes", count.checked_add(size.count()?))?;
                    }
                    if is_written {
                        check_uneven_apart(
                            &boxes,
                            (0..boxes.len()).filter(|&number| !boxes[number].1.is_empty()).collect(),
                        )?;
                    }
                    return Ok(Boxes { view: self, list: BoxList::Uneven(boxes, count) });
                }
                sizes.first().copied().unwrap_or(Extent::from(0))
            }
        };
        origins.iter().try_for_each(|&origin| self.extent().check_contains(origin, size))?;
        if is_written && !size.is_empty() {
            check_apart(&origins, size)?;
        }
        Ok(Boxes { view: self, list: BoxList::Even(size, origins) })
    }
}

macro_rules! ends {
    ($($access:ident: $type:ty, [$($borrow:tt)?];)*) => {$(
        impl<'a, T: Pod, S: Space> IntoEnd<'a, $access> for $type {
            type Element = T;
            type Space = S;

            fn into_end(self) -> AnyEnd<'a> {
                let whole = self.view.region();
                AnyEnd(match $($borrow)? self.list {
                    BoxList::Even(size, origins) => End::Boxes { whole, size: size.to_owned(), origins: origins.into() },
                    BoxList::Uneven(boxes, count) => End::Uneven { whole, boxes: boxes.into(), count: count.to_owned() },
                })
            }
        }
    )*};
}

ends! {
    Shared: Boxes<'a, T, S>, [];
    Shared: &'a Boxes<'_, T, S>, [&];
    Shared: &'a Boxes<'_, T, S, Unique>, [&];
    Unique: Boxes<'a, T, S, Unique>, [];
    Unique: &'a mut Boxes<'_, T, S, Unique>, [&];
}

impl<T, S, A> fmt::Debug for Boxes<'_, T, S, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Boxes").field(&self.view).field(&self.list).finish()
    }
}

/// Refuses `boxes` with these `numbers`, none empty, that overlap. A plane parts them while that leaves fewer pairs to compare.
fn check_uneven_apart(boxes: &[(Origin, Extent)], mut numbers: Vec<usize>) -> Result<(), Violation> {
    const FEW: usize = 16;
    let range = |number: usize, axis| {
        boxes[number].0.along(axis)..boxes[number].0.along(axis) + boxes[number].1.along(axis)
    };
    let scratch = numbers.len() / 2;
    let pairs = numbers.len().pow(2);
    for axis in Axis::ALL.into_iter().filter(|_| pairs > FEW * FEW) {
        let median = *numbers.select_nth_unstable_by_key(scratch, |&number| range(number, axis).start).1;
        for plane in [range(median, axis).start, range(median, axis).end] {
            let before =
                Vec::from_iter(numbers.iter().copied().filter(|&number| range(number, axis).start < plane));
            let after =
                Vec::from_iter(numbers.iter().copied().filter(|&number| range(number, axis).end > plane));
            if before.len().pow(2) + after.len().pow(2) <= pairs / 8 * 7 {
                return check_uneven_apart(boxes, before).and_then(|()| check_uneven_apart(boxes, after));
            }
        }
    }
    for (place, &one) in numbers.iter().enumerate() {
        let meet = |other, axis| {
            range(one, axis).start < range(other, axis).end && range(other, axis).start < range(one, axis).end
        };
        if let Some(&other) =
            numbers[..place].iter().find(|&&other| Axis::ALL.into_iter().all(|axis| meet(other, axis)))
        {
            return Err(Rule::BoxesOverlap.with("box", one.max(other), one.min(other)));
        }
    }
    Ok(())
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
