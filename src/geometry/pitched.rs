//! Where the elements of a box lie in linear memory.

use super::{Extent, Origin, mul_add, no_overflow};
use crate::violation::{Rule, Violation};

/// The layout of a box in linear memory. Its rows never overlap, and its span fits in `usize`.
///
/// Element `(x, y, z)` starts at byte `(z * slice_height + y) * pitch_bytes + x * element_bytes`.
///
/// ```
/// // 100 x 3 elements of 4 B, in rows that are 512 B apart.
/// let layout = cuda_params::Pitched::new(4, (100, 3), 512, 3)?;
/// assert_eq!((layout.row_bytes(), layout.span_bytes()), (400, 2 * 512 + 400));
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[doc(alias("cudaPitchedPtr"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pitched {
    element_bytes: usize,
    extent: Extent,
    pitch_bytes: usize,
    slice_height: usize,
}

impl Pitched {
    /// Rows that are `pitch_bytes` apart, in slices that are `slice_height` rows apart.
    ///
    /// # Errors
    /// [`Rule::PitchBelowRow`], [`Rule::SliceHeightBelowRows`] and [`Rule::SizeOverflow`].
    #[inline]
    pub fn new(
        element_bytes: usize,
        extent: impl Into<Extent>,
        pitch_bytes: usize,
        slice_height: usize,
    ) -> Result<Self, Violation> {
        let extent = extent.into();
        let row_bytes = no_overflow("row size", extent.width.checked_mul(element_bytes))?;
        Rule::PitchBelowRow.at_least("pitch", pitch_bytes, row_bytes)?;
        Rule::SliceHeightBelowRows.at_least("slice height", slice_height, extent.height)?;
        let layout = Self { element_bytes, extent, pitch_bytes, slice_height };
        let is_negative = pitch_bytes.cast_signed() < 0;
        no_overflow(
            if is_negative { "pitch is negative, so the span" } else { "span" },
            layout.checked_span(),
        )?;
        Ok(layout)
    }

    /// A box with no gaps.
    ///
    /// # Errors
    /// [`Rule::SizeOverflow`].
    #[inline]
    pub fn packed(element_bytes: usize, extent: impl Into<Extent>) -> Result<Self, Violation> {
        let extent = extent.into();
        // `new` refuses a row that overflows.
        Self::new(element_bytes, extent, extent.width.saturating_mul(element_bytes), extent.height)
    }

    /// The layout of a slice, whose size in bytes cannot overflow.
    #[inline]
    pub(crate) fn of_slice<T>(slice: &[T]) -> Self {
        let element_bytes = size_of::<T>();
        let pitch_bytes = size_of_val(slice);
        Self { element_bytes, extent: slice.len().into(), pitch_bytes, slice_height: 1 }
    }

    /// One row of bytes.
    #[cfg(feature = "driver")]
    pub(crate) fn of_bytes(bytes: usize) -> Self {
        Self { element_bytes: 1, extent: bytes.into(), pitch_bytes: bytes, slice_height: 1 }
    }

    /// The size of one element.
    #[inline]
    pub const fn element_bytes(&self) -> usize {
        self.element_bytes
    }

    /// The size of the box.
    #[inline]
    pub const fn extent(&self) -> Extent {
        self.extent
    }

    /// Bytes from one row to the next.
    #[inline]
    pub const fn pitch_bytes(&self) -> usize {
        self.pitch_bytes
    }

    /// Rows from one slice to the next.
    #[inline]
    pub const fn slice_height(&self) -> usize {
        self.slice_height
    }

    /// Bytes of elements in one row.
    #[inline]
    pub const fn row_bytes(&self) -> usize {
        // Never above the pitch, so it does not saturate.
        self.extent.width.saturating_mul(self.element_bytes)
    }

    /// Bytes from one slice to the next. It saturates only in a box of one slice, where nothing uses it.
    #[inline]
    pub(crate) const fn slice_bytes(&self) -> usize {
        self.pitch_bytes.saturating_mul(self.slice_height)
    }

    /// Bytes of elements. They never outnumber the span, so it does not saturate.
    #[inline]
    pub(crate) const fn packed_bytes(&self) -> usize {
        self.row_bytes().saturating_mul(self.extent.height).saturating_mul(self.extent.depth)
    }

    /// Whether the box holds no byte.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.extent.is_empty() || self.element_bytes == 0
    }

    /// Bytes from the first element to the end of the last. The last row needs no padding.
    #[inline]
    #[expect(
        clippy::arithmetic_side_effects,
        reason = "every constructor checks it, and cropping only shrinks it"
    )]
    pub fn span_bytes(&self) -> usize {
        let Extent { height, depth, .. } = self.extent;
        if self.is_empty() {
            0
        } else {
            self.offset_inside((0, height - 1, depth - 1).into()) + self.row_bytes()
        }
    }

    /// Whether the elements follow each other with no gap.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.is_row() || self.packed_bytes() == self.span_bytes()
    }

    #[inline]
    pub(crate) const fn is_row(&self) -> bool {
        self.extent.height == 1 && self.extent.depth == 1
    }

    #[inline]
    fn checked_span(&self) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        let last_row =
            Origin { x: 0, y: self.extent.height.checked_sub(1)?, z: self.extent.depth.checked_sub(1)? };
        self.offset_of(last_row)?.checked_add(self.row_bytes())
    }

    /// The byte at which the element at `origin` starts, wherever that lies.
    #[inline]
    pub(crate) fn offset_of(&self, origin: Origin) -> Option<usize> {
        let row = mul_add(origin.z, self.slice_height, origin.y)?;
        mul_add(row, self.pitch_bytes, origin.x.checked_mul(self.element_bytes)?)
    }

    /// [`offset_of`](Self::offset_of) for an element of a box that is not empty.
    #[inline(always)]
    #[expect(clippy::arithmetic_side_effects, reason = "the element lies within the span")]
    pub(crate) const fn offset_inside(&self, origin: Origin) -> usize {
        (origin.z * self.slice_height + origin.y) * self.pitch_bytes + origin.x * self.element_bytes
    }

    /// A box inside this one: its first byte's offset and its layout. An empty box has offset 0.
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`].
    #[inline]
    pub fn crop(
        &self,
        origin: impl Into<Origin>,
        extent: impl Into<Extent>,
    ) -> Result<(usize, Self), Violation> {
        let origin = origin.into();
        let extent = extent.into();
        self.extent.check_contains(origin, extent)?;
        let inner = Self { extent, ..*self };
        let offset = if inner.is_empty() { 0 } else { no_overflow("offset", self.offset_of(origin))? };
        Ok((offset, inner))
    }

    /// [`crop`](Self::crop) at an element of this box, to as much of `extent` as lies inside. That cannot fail.
    #[inline(always)]
    pub(crate) fn clip(&self, origin: Origin, extent: Extent) -> (usize, Self) {
        let left = self.extent.after(origin);
        let extent = Extent {
            width: extent.width.min(left.width),
            height: extent.height.min(left.height),
            depth: extent.depth.min(left.depth),
        };
        (self.offset_inside(origin), Self { extent, ..*self })
    }

    /// The same bytes as elements of another size.
    ///
    /// # Errors
    /// [`Rule::PartialElement`] unless a row is a whole number of the new elements.
    #[inline]
    pub fn cast(&self, element_bytes: usize) -> Result<Self, Violation> {
        let row_bytes = self.row_bytes();
        match (row_bytes.checked_div(element_bytes), row_bytes.checked_rem(element_bytes)) {
            (Some(width), Some(0)) => {
                Ok(Self { element_bytes, extent: Extent { width, ..self.extent }, ..*self })
            }
            _ => Err(Rule::PartialElement.with("row size", row_bytes, element_bytes)),
        }
    }

    /// The same elements in another shape, if they have no gaps.
    ///
    /// # Errors
    /// [`Rule::NotContiguous`]. [`Rule::WrongCount`] or [`Rule::BufferTooShort`] if the number of elements differs.
    #[inline]
    pub fn reshape(&self, extent: impl Into<Extent>) -> Result<Self, Violation> {
        let reshaped = Self::packed(self.element_bytes, extent)?;
        if !self.is_contiguous() {
            return Err(Rule::NotContiguous.on("view"));
        }
        Rule::BufferTooShort.at_least("buffer", self.span_bytes(), reshaped.span_bytes())?;
        Rule::WrongCount.equal("element count", self.extent.count()?, reshaped.extent.count()?)?;
        Ok(reshaped)
    }
}
