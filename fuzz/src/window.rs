//! The reference: where a box's bytes lie, in numbers too wide to wrap.

use std::ops::Range;

use cuda_params::{Axis, Extent, Origin, Pitched, Violation};

use crate::draw::Part;

/// The largest size or address.
pub const MOST: u128 = usize::MAX as u128;

/// A box in linear memory, which need not be a valid one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: u128,
    pub element: usize,
    pub extent: Extent,
    pub pitch: usize,
    pub slice_height: usize,
}

impl Window {
    pub fn packed(start: u128, element: usize, extent: Extent) -> Self {
        Self {
            start,
            element,
            extent,
            pitch: extent.width.saturating_mul(element),
            slice_height: extent.height,
        }
    }

    /// What the crate says of a layout.
    pub fn of(start: u128, layout: Pitched) -> Self {
        let pitch = layout.pitch_bytes();
        let slice_height = layout.slice_height();
        Self { start, element: layout.element_bytes(), extent: layout.extent(), pitch, slice_height }
    }

    pub fn layout(self) -> Result<Pitched, Violation> {
        Pitched::new(self.element, self.extent, self.pitch, self.slice_height)
    }

    pub fn count(self) -> u128 {
        Axis::ALL.into_iter().fold(1, |count, axis| count.saturating_mul(self.extent.along(axis) as u128))
    }

    pub fn is_empty(self) -> bool {
        self.count() == 0 || self.element == 0
    }

    pub fn row_bytes(self) -> u128 {
        self.extent.width as u128 * self.element as u128
    }

    pub fn address(self, at: Origin) -> u128 {
        let row = at.z as u128 * self.slice_height as u128 + at.y as u128;
        let in_row = at.x as u128 * self.element as u128;
        row.saturating_mul(self.pitch as u128).saturating_add(in_row).saturating_add(self.start)
    }

    /// The address after the last byte.
    pub fn end(self) -> u128 {
        let Extent { width, height, depth } = self.extent;
        if self.is_empty() { self.start } else { self.address((width, height - 1, depth - 1).into()) }
    }

    pub fn span(self) -> u128 {
        self.end() - self.start
    }

    /// Whether no two elements share a byte, and the span is a size.
    pub fn is_valid(self) -> bool {
        self.pitch as u128 >= self.row_bytes()
            && self.slice_height >= self.extent.height
            && self.span() <= MOST
    }

    pub fn is_contiguous(self) -> bool {
        self.count().saturating_mul(self.element as u128) == self.span()
    }

    pub fn is_row(self) -> bool {
        (self.extent.height, self.extent.depth) == (1, 1)
    }

    pub fn crop(self, (origin, extent): Part) -> Option<Self> {
        let fits =
            |axis| origin.along(axis) as u128 + extent.along(axis) as u128 <= self.extent.along(axis) as u128;
        let inner = Self { extent, ..self };
        let start = if inner.is_empty() { self.start } else { self.address(origin) };
        Axis::ALL.into_iter().all(fits).then_some(Self { start, ..inner })
    }

    pub fn rows(self) -> impl Iterator<Item = Range<u128>> {
        let slices = if self.is_empty() { 0 } else { self.extent.depth };
        (0..slices)
            .flat_map(move |z| (0..self.extent.height).map(move |y| self.address((0, y, z).into())))
            .map(move |first| first..first + self.row_bytes())
    }

    /// Whether the boxes share a byte within their first rows; there may be too many to try them all.
    pub fn meets_early(self, other: Self) -> bool {
        let rows: Vec<_> = other.rows().take(32).collect();
        self.rows().take(32).any(|a| rows.iter().any(|b| a.start < b.end && b.start < a.end))
    }

    /// The box's bytes, packed.
    pub fn read(self, memory: &[u8]) -> Vec<u8> {
        Vec::from_iter(self.rows().map(|row| &memory[row.start as usize..row.end as usize])).concat()
    }

    pub fn write(self, memory: &mut [u8], packed: &[u8]) {
        for (row, bytes) in self.rows().zip(packed.chunks(self.row_bytes().max(1) as usize)) {
            memory[row.start as usize..row.end as usize].copy_from_slice(bytes);
        }
    }

    /// The address of each byte, in the order of the elements.
    pub fn bytes(self) -> impl Iterator<Item = usize> {
        self.rows().flatten().map(|address| address as usize)
    }
}
