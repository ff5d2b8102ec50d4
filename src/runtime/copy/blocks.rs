//! Between a `Move` and the driver's blocks.
//!
//! An array has no addresses, so a `Move` takes it for linear memory at address 0, with one spare element after each row and
//! one spare row after each slice. No axes can merge there that the driver must keep apart, and each address tells its origin.

use super::moves::{Move, SIDES};
use crate::block::Transfer;
use crate::format::Encoding;
use crate::geometry::{MOST_PITCH, Mapping, Origin, Pitched};
use crate::rules::{ArrayInfo, WIDEST_UNALIGNED_BYTES};
use crate::runtime::error::Error;
use crate::view::{Memory, Region};
use crate::violation::{Rule, Side, Violation};

fn as_linear(info: &ArrayInfo, element_bytes: usize) -> Result<Pitched, Violation> {
    let extent = info.elements();
    Pitched::new(element_bytes, extent, (extent.width + 1) * element_bytes, extent.height + 1)
}

/// The address and the layout that a box has in a `Move`.
#[inline]
pub(super) fn addressed(region: &Region) -> Result<(usize, Pitched), Violation> {
    match region.memory {
        Memory::Array { origin, info, .. } => {
            as_linear(info, region.layout.element_bytes())?.crop(origin, region.layout.extent())
        }
        _ => Ok((region.base, region.layout)),
    }
}

impl<'a> Move<'a> {
    /// The block is not empty.
    #[inline]
    pub fn of_block(block: &Transfer<'a>) -> Result<Self, Violation> {
        let (src, from) = addressed(block.src())?;
        let (dst, to) = addressed(block.dst())?;
        Ok(Self::new(Mapping::of_boxes([src, dst], [&from, &to]), block.ends().map(|end| *end)))
    }

    /// The driver copies such an array only to and from the host.
    pub fn has_packed_video(&self) -> bool {
        self.ends
            .iter()
            .filter_map(Region::array_info)
            .any(|info| info.format.encoding() == Encoding::PackedVideo)
    }

    fn array_layout(&self, side: Side) -> Option<Pitched> {
        let end = &self.ends[side as usize];
        as_linear(end.array_info()?, end.layout.element_bytes()).ok()
    }

    /// The axes that make the rows and the slices of the largest block in the copy, and its box on each side.
    #[inline]
    fn largest_block(&self) -> ([Option<usize>; 2], [Pitched; 2]) {
        let axes = self.mapping.axes();
        let with_boxes = |along| Some((along, self.mapping.boxes(along)?));
        let largest = if self.ends.iter().any(Region::is_array) {
            let arrays = SIDES.map(|side| self.array_layout(side));
            let along = |step: fn(&Pitched) -> usize| {
                let is_step = |side: usize, stride: isize| {
                    arrays[side].is_none_or(|array| step(&array) == stride as usize)
                };
                axes.iter().position(|axis| is_step(0, axis.strides[0]) && is_step(1, axis.strides[1]))
            };
            let rows = along(Pitched::pitch_bytes);
            let slices = along(Pitched::slice_bytes);
            [[rows, slices], [rows, None], [None, slices]].into_iter().find_map(with_boxes)
        } else {
            match with_boxes([0, 1].map(|axis| (axis < axes.len()).then_some(axis))) {
                Some(whole) if axes.len() <= 2 => Some(whole),
                innermost => (0..axes.len())
                    .filter_map(|axis| with_boxes([Some(axis), None]))
                    .chain(innermost)
                    .max_by_key(|(_, [src, _])| src.packed_bytes()),
            }
        };
        largest.unwrap_or(([None; 2], [Pitched::of_bytes(self.mapping.run_bytes); 2]))
    }

    /// Whether one block can say it.
    #[inline]
    pub fn is_block(&self) -> bool {
        let rank = self.mapping.axes().len();
        rank == 0 || rank <= 2 && self.largest_block().0.iter().flatten().count() == rank
    }

    /// Shows `each` the blocks that make up the copy. For some copies they are as many as the elements.
    pub fn try_for_each_block(
        &self,
        each: &mut dyn FnMut(Transfer<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.mapping.axes().iter().any(|axis| axis.length > MOST_PITCH) {
            return self.chunks(Side::Destination, |_| MOST_PITCH).try_for_each(|part| {
                Self { mapping: part.mapping.in_order_of(Side::Destination), ..part }.try_for_each_block(each)
            });
        }
        let (along, boxes) = self.largest_block();
        for starts in self.mapping.starts_without(along) {
            match self.block(starts, &boxes) {
                Err(refusal) if refusal.rule == Rule::WideUnalignedRows => {
                    let mut wide = self.mapping.only(along);
                    wide.starts = starts;
                    for mapping in wide.split_at(0, WIDEST_UNALIGNED_BYTES) {
                        Self { mapping, ..*self }.try_for_each_block(each)?;
                    }
                }
                block => each(block?)?,
            }
        }
        Ok(())
    }

    /// Its first block. If that keeps the rules of arrays, all do.
    pub fn first_block(&self) -> Result<Transfer<'a>, Violation> {
        let narrow = match self.mapping.run_bytes {
            ..=WIDEST_UNALIGNED_BYTES => self.mapping,
            _ => self.mapping.split_at(0, WIDEST_UNALIGNED_BYTES)[0],
        };
        let narrow = Self { mapping: narrow, ..*self };
        narrow.block(narrow.mapping.starts, &narrow.largest_block().1)
    }

    #[inline]
    fn block(&self, starts: [usize; 2], boxes: &[Pitched; 2]) -> Result<Transfer<'a>, Violation> {
        let array = self.ends.iter().find(|end| end.is_array());
        let end = |side: Side| {
            let end = &self.ends[side as usize];
            let start = starts[side as usize];
            let layout = boxes[side as usize];
            let Some(array) = array else { return Ok(Region { base: start, layout, ..*end }) };
            let layout = layout.cast(array.layout.element_bytes())?;
            let (Memory::Array { info, part, .. }, Some(whole)) = (end.memory, self.array_layout(side))
            else {
                return Ok(Region { base: start, layout, ..*end });
            };
            let row = start / whole.pitch_bytes();
            let x_bytes = start % whole.pitch_bytes();
            Rule::PartialElement.multiple_of("x", x_bytes, whole.element_bytes())?;
            let origin = Origin {
                x: x_bytes / whole.element_bytes(),
                y: row % whole.slice_height(),
                z: row / whole.slice_height(),
            };
            Ok(Region {
                memory: Memory::Array { origin, info, part },
                layout: Pitched::packed(whole.element_bytes(), layout.extent())?,
                ..*end
            })
        };
        Transfer::new(end(Side::Source)?, end(Side::Destination)?)
    }
}
