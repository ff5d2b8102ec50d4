//! Where the elements of a tensor lie in linear memory.

use core::ops::Range;

use super::{Extent, Pitched, no_overflow};
use crate::violation::{Rule, Violation};

pub(crate) const MOST_AXES: usize = 16;

/// The length and the signed stride of each axis, outermost first.
///
/// Its span and the bytes of all its elements fit in `isize`. A stride that leads to no element is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axes {
    element_bytes: usize,
    rank: usize,
    shape: [usize; MOST_AXES],
    strides_bytes: [isize; MOST_AXES],
}

/// Some of a tensor's elements, and the bytes from its first element to their first.
pub(crate) type Part = (isize, Axes);

/// The product, unless it is above `isize::MAX`.
fn signed_product(field: &'static str, first: usize, factors: &[usize]) -> Result<usize, Violation> {
    let product = factors.iter().try_fold(first, |product, &factor| product.checked_mul(factor));
    no_overflow(field, product.filter(|&product| isize::try_from(product).is_ok()))
}

impl Axes {
    /// `stride_bytes` is asked only for axes that need one, and gives `None` for an overflow.
    fn from_fn(
        element_bytes: usize,
        shape: &[usize],
        stride_bytes: impl Fn(usize) -> Option<isize>,
    ) -> Result<Self, Violation> {
        let rank = shape.len();
        Rule::StridedRank.at_most("rank", rank, MOST_AXES)?;
        let mut axes = Self { element_bytes, rank, shape: [1; MOST_AXES], strides_bytes: [0; MOST_AXES] };
        axes.shape[..rank].copy_from_slice(shape);
        if !shape.contains(&0) {
            signed_product("the size of all elements", element_bytes.max(1), shape)?;
        }
        if !axes.is_empty() {
            let mut span = Some(element_bytes);
            for (axis, &length) in shape.iter().enumerate().filter(|&(_, &length)| length > 1) {
                let stride = stride_bytes(axis).ok_or(Rule::SizeOverflow.on("stride"))?;
                axes.strides_bytes[axis] = stride;
                span = span
                    .and_then(|span| super::mul_add(length.saturating_sub(1), stride.unsigned_abs(), span));
            }
            signed_product("span", no_overflow("span", span)?, &[])?;
        }
        Ok(axes)
    }

    /// Strides count elements.
    pub fn new(element_bytes: usize, shape: &[usize], strides: &[isize]) -> Result<Self, Violation> {
        Rule::WrongCount.equal("the number of strides", strides.len(), shape.len())?;
        Self::from_fn(element_bytes, shape, |axis| strides[axis].checked_mul(element_bytes.try_into().ok()?))
    }

    /// Row-major, with no gaps.
    pub fn packed(element_bytes: usize, shape: &[usize]) -> Result<Self, Violation> {
        Self::from_fn(element_bytes, shape, |axis| {
            let inner = shape[axis..].iter().skip(1);
            inner.fold(element_bytes, |bytes, &length| bytes.saturating_mul(length)).try_into().ok()
        })
    }

    /// Depth, height and width. The box lies in memory that exists, so its span fits.
    pub fn of_box(layout: &Pitched) -> Self {
        let Extent { width, height, depth } = layout.extent();
        let element_bytes = layout.element_bytes();
        let mut axes = Self { element_bytes, rank: 3, shape: [1; MOST_AXES], strides_bytes: [0; MOST_AXES] };
        axes.shape[..3].copy_from_slice(&[depth, height, width]);
        let steps = [layout.slice_bytes(), layout.pitch_bytes(), element_bytes];
        axes.strides_bytes[..3].copy_from_slice(&steps.map(usize::cast_signed));
        axes.without_idle_strides()
    }

    /// The box with the same elements in the same order. The last axis is x.
    pub fn to_box(self) -> Result<Pitched, Violation> {
        let axes = match self.shape() {
            [outer @ .., height, width] if outer.len() > 1 => {
                let depth = signed_product("depth", 1, outer)?;
                self.reshape(&[depth, *height, *width])
                    .map_err(|_| Rule::TooManyAxes.with("rank", self.rank, 3_u32))?
            }
            _ => self,
        };
        Pitched::from_axes(self.element_bytes, axes.shape(), axes.strides_bytes())
    }

    pub const fn element_bytes(&self) -> usize {
        self.element_bytes
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank]
    }

    pub fn strides_bytes(&self) -> &[isize] {
        &self.strides_bytes[..self.rank]
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        self.shape().iter().fold(1, |count, &length| count.saturating_mul(length))
    }

    /// Whether it holds no byte.
    pub fn is_empty(&self) -> bool {
        self.element_bytes == 0 || self.shape().contains(&0)
    }

    /// The length and the stride of each axis that has more than one element.
    pub fn long_axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + Clone {
        self.shape().iter().copied().zip(self.strides_bytes().iter().copied()).filter(|axis| axis.0 > 1)
    }

    /// The bytes that the elements span, counted from the first element.
    pub fn reach(&self) -> Range<isize> {
        let mut reach = 0..if self.is_empty() { 0 } else { self.element_bytes.cast_signed() };
        for (length, stride) in self.long_axes() {
            let end = if stride < 0 { &mut reach.start } else { &mut reach.end };
            *end = end.saturating_add(distance(length.saturating_sub(1), stride));
        }
        reach
    }

    /// Refuses strides that may name a byte twice. Each must step over all the axes with smaller ones, which is
    /// what every way of taking a part keeps true.
    pub fn check_distinct(&self) -> Result<(), Violation> {
        let mut order: [usize; MOST_AXES] = core::array::from_fn(|axis| axis);
        let order = &mut order[..self.rank];
        order.sort_unstable_by_key(|&axis| self.strides_bytes[axis].unsigned_abs());
        let mut span = self.element_bytes;
        for axis in order.iter().copied().filter(|&axis| self.shape[axis] > 1 && !self.is_empty()) {
            let stride = self.strides_bytes[axis].unsigned_abs();
            Rule::RepeatedElement.at_least(STRIDE_NAMES[axis], stride, span)?;
            span = span.saturating_add(stride.saturating_mul(self.shape[axis].saturating_sub(1)));
        }
        Ok(())
    }

    /// Refuses a first element at `base` if some element would lie at null or outside the address space.
    pub fn check_placed_at(&self, base: usize) -> Result<(), Violation> {
        if self.is_empty() {
            return Ok(());
        }
        let reach = self.reach();
        Rule::NullAddress.at_least(
            "address",
            no_overflow("address", base.checked_add_signed(reach.start))?,
            1_u32,
        )?;
        no_overflow("address", base.checked_add_signed(reach.end)).map(drop)
    }

    /// The length of `axis`, if there is one.
    pub fn length(&self, axis: usize) -> Result<usize, Violation> {
        self.shape().get(axis).copied().ok_or(Rule::NoSuchIndex.with("axis", axis, self.rank))
    }

    pub fn permute(&self, order: &[usize]) -> Result<Self, Violation> {
        Rule::WrongCount.equal("the number of axes in the order", order.len(), self.rank)?;
        let mut permuted = *self;
        for (place, &axis) in order.iter().enumerate() {
            permuted.shape[place] = self.length(axis)?;
            permuted.strides_bytes[place] = self.strides_bytes[axis];
            if order[..place].contains(&axis) {
                return Err(Rule::RepeatedAxis.with("axis", axis, 0_u32));
            }
        }
        Ok(permuted)
    }

    pub fn flip(&self, axis: usize) -> Result<Part, Violation> {
        let last = self.length(axis)?.saturating_sub(1);
        let mut flipped = *self;
        flipped.strides_bytes[axis] = self.strides_bytes[axis].saturating_neg();
        Ok((distance(last, self.strides_bytes[axis]), flipped))
    }

    pub fn step(&self, axis: usize, step: usize) -> Result<Self, Violation> {
        let length = self.length(axis)?;
        let mut stepped = *self;
        Rule::ZeroSize.at_least("step", step, 1_u32)?;
        stepped.shape[axis] = length.div_ceil(step);
        // This saturates only if one element is left.
        stepped.strides_bytes[axis] = distance(step, self.strides_bytes[axis]);
        Ok(stepped.without_idle_strides())
    }

    pub fn slice(&self, axis: usize, range: Range<usize>) -> Result<Part, Violation> {
        Rule::OutOfBounds.at_most("the range's end", range.end, self.length(axis)?)?;
        Rule::OutOfRange.at_most("the range's start", range.start, range.end)?;
        let mut part = *self;
        part.shape[axis] = range.len();
        let offset = if part.is_empty() { 0 } else { distance(range.start, self.strides_bytes[axis]) };
        Ok((offset, part.without_idle_strides()))
    }

    /// The first position of `axis`, `count` times over.
    #[cfg(feature = "driver")]
    pub fn repeating(&self, axis: usize, count: usize) -> Result<Self, Violation> {
        let mut shape = self.shape;
        shape[axis] = count;
        let stride = |each: usize| Some(if each == axis { 0 } else { self.strides_bytes[each] });
        Self::from_fn(self.element_bytes, &shape[..self.rank], stride)
    }

    /// As NumPy does it: the shapes line up at their last axes.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self, Violation> {
        let too_few = Rule::WrongCount.with("the new rank", shape.len(), self.rank);
        let added = shape.len().checked_sub(self.rank).ok_or(too_few)?;
        for (&old, &new) in self.shape().iter().zip(&shape[added..]).filter(|&(&old, _)| old != 1) {
            Rule::BroadcastLength.equal("an axis of length", old, new)?;
        }
        let stride = |axis: usize| axis.checked_sub(added).map_or(0, |old| self.strides_bytes[old]);
        Self::from_fn(self.element_bytes, shape, |axis| Some(stride(axis)))
    }

    /// The same elements in the same row-major order, if strides can say that.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self, Violation> {
        let mut reshaped = Self::packed(self.element_bytes, shape)?;
        Rule::WrongCount.equal("the new element count", reshaped.count(), self.count())?;
        if self.is_empty() {
            return Ok(reshaped);
        }
        // From the inside out, `left` evenly spaced groups of elements are still to be dealt to new axes.
        let mut old = self.long_axes().rev();
        let mut left = 1_usize;
        let mut stride = 0_isize;
        for (axis, &length) in shape.iter().enumerate().rev().filter(|&(_, &length)| length > 1) {
            while !left.is_multiple_of(length) {
                match old.next() {
                    Some(next) if left == 1 => (left, stride) = next,
                    Some((more, outer)) if outer == distance(left, stride) => {
                        left = left.saturating_mul(more)
                    }
                    _ => return Err(Rule::UnevenAxes.with("axis", axis, 0_u32)),
                }
            }
            reshaped.strides_bytes[axis] = stride;
            (left, stride) = (left.checked_div(length).unwrap_or(1), distance(length, stride));
        }
        Ok(reshaped)
    }

    fn without_idle_strides(mut self) -> Self {
        let is_empty = self.is_empty();
        for (length, stride) in self.shape[..self.rank].iter().zip(&mut self.strides_bytes) {
            if is_empty || *length == 1 {
                *stride = 0;
            }
        }
        self
    }
}

macro_rules! stride_names {
    ($($axis:literal)*) => { [$(concat!("the stride of axis ", $axis)),*] };
}

const STRIDE_NAMES: [&str; MOST_AXES] = stride_names!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

/// The bytes that `steps` strides cover. Within an axis it does not saturate.
fn distance(steps: usize, stride: isize) -> isize {
    isize::try_from(steps).unwrap_or(isize::MAX).saturating_mul(stride)
}
