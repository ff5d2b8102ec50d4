//! The rules of the 2D, 3D and peer copy blocks.

use super::{Found, Limits, Rules, check_by_rules};
use crate::geometry::{Axis, Extent, Origin, Pitched, boxes_overlap, no_overflow, pitched_overlap};
use crate::raw::*;
use crate::violation::{Rule, Side, Violation, fits_32_bits};

/// The fields of one end of a copy block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RawEnd {
    pub side: Side,
    pub memory_type: CUmemorytype,
    pub host: HostPtr,
    pub device: CUdeviceptr,
    pub array: CUarray,
    /// `x` counts bytes.
    pub origin: Origin,
    pub pitch: usize,
    pub slice_height: usize,
}

/// The bytes that one end touches. Every `x` and width counts bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Linear { address: usize, layout: Pitched },
    Array { array: CUarray, origin: Origin, extent: Extent },
}

impl RawEnd {
    /// The source and the destination of a block.
    pub fn both(copy: &CUDA_MEMCPY3D) -> [Self; 2] {
        let source = Self {
            side: Side::Source,
            memory_type: copy.srcMemoryType,
            host: copy.srcHost,
            device: copy.srcDevice,
            array: copy.srcArray,
            origin: (copy.srcXInBytes, copy.srcY, copy.srcZ).into(),
            pitch: copy.srcPitch,
            slice_height: copy.srcHeight,
        };
        let destination = Self {
            side: Side::Destination,
            memory_type: copy.dstMemoryType,
            host: copy.dstHost,
            device: copy.dstDevice,
            array: copy.dstArray,
            origin: (copy.dstXInBytes, copy.dstY, copy.dstZ).into(),
            pitch: copy.dstPitch,
            slice_height: copy.dstHeight,
        };
        [source, destination]
    }

    /// Where a non-empty box of `extent` lies at this end.
    pub fn place(&self, extent: Extent) -> Result<Place, Violation> {
        let place = match self.memory_type {
            CU_MEMORYTYPE_HOST => self.linear("host pointer", self.host.0, extent),
            CU_MEMORYTYPE_DEVICE | CU_MEMORYTYPE_UNIFIED => {
                self.linear("device pointer", self.device.0 as usize, extent)
            }
            CU_MEMORYTYPE_ARRAY => Place::in_array(self.array, self.origin, extent),
            CUmemorytype(unknown) => Err(Rule::UnknownMemoryType.with("memory type", unknown, 0_u32)),
        };
        place.map_err(Violation::at(self.side))
    }

    /// The pitch and the slice height, as the driver takes them: zero is the least that holds the box.
    pub const fn spacing(&self, extent: Extent) -> [usize; 2] {
        [
            if self.pitch == 0 { self.origin.x.saturating_add(extent.width) } else { self.pitch },
            if self.slice_height == 0 {
                self.origin.y.saturating_add(extent.height)
            } else {
                self.slice_height
            },
        ]
    }

    /// A field that was never filled in is 0, which the driver takes as packed.
    fn warn_of_zeros(&self, extent: Extent, report: &mut dyn FnMut(Violation)) {
        let Extent { height, depth, .. } = extent;
        let [pitch, slice_height] = self.spacing(extent);
        for (rule, field, value, implied, matters) in [
            (Rule::ImpliedPitch, "pitch", self.pitch, pitch, height > 1 || depth > 1),
            (Rule::ImpliedSliceHeight, "slice height", self.slice_height, slice_height, depth > 1),
        ] {
            if value == 0 && matters && self.memory_type != CU_MEMORYTYPE_ARRAY {
                report(Violation::at(self.side)(rule.with(field, value, implied)));
            }
        }
    }

    fn linear(&self, pointer: &'static str, base: usize, extent: Extent) -> Result<Place, Violation> {
        Rule::NullAddress.at_least(pointer, base, 1_usize)?;
        let row_end = no_overflow("x + width", self.origin.x.checked_add(extent.width))?;
        let slice_end = no_overflow("y + height", self.origin.y.checked_add(extent.height))?;
        let [pitch, slice_height] = self.spacing(extent);
        Rule::PitchBelowRow.at_least("pitch", pitch, row_end)?;
        Rule::SliceHeightBelowRows.at_least("slice height", slice_height, slice_end)?;

        let layout = Pitched::new(1, extent, pitch, slice_height)?;
        let start = layout.offset_of(self.origin).and_then(|offset| offset.checked_add(base));
        let place = Place::linear(no_overflow("address", start)?, layout)?;
        check_row_index(self.origin, &layout)?;
        Ok(place)
    }
}

/// Refuses a box whose last row the driver cannot number: across slices it counts rows in 32 bits.
pub(super) fn check_row_index(origin: Origin, layout: &Pitched) -> Result<(), Violation> {
    let last = |axis| origin.along(axis).saturating_add(layout.extent().along(axis)).saturating_sub(1);
    match last(Axis::Z) {
        0 => Ok(()),
        z => fits_32_bits(
            "index of the last row",
            z.saturating_mul(layout.slice_height()).saturating_add(last(Axis::Y)),
        ),
    }
}

impl Place {
    #[inline]
    pub fn linear(address: usize, layout: Pitched) -> Result<Self, Violation> {
        no_overflow("address", address.checked_add(layout.span_bytes()))?;

        Ok(Self::Linear { address, layout })
    }

    pub fn in_array(array: CUarray, origin: Origin, extent: Extent) -> Result<Self, Violation> {
        Rule::NullAddress.at_least("array", array.0, 1_usize)?;
        Extent::from((usize::MAX, usize::MAX, usize::MAX)).check_contains(origin, extent)?;
        Ok(Self::Array { array, origin, extent })
    }

    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Linear { address: a, layout: a_layout },
                Self::Linear { address: b, layout: b_layout },
            ) => pitched_overlap((*a, a_layout), (*b, b_layout)),
            (
                &Self::Array { array: a, origin: a_origin, extent: a_extent },
                &Self::Array { array: b, origin: b_origin, extent: b_extent },
            ) => a == b && boxes_overlap((a_origin, a_extent), (b_origin, b_extent)),
            _ => false,
        }
    }

    /// Refuses a pitch that is too large for a copy to or from an array.
    #[inline]
    pub fn check_array_pitch(ends: [Self; 2], limits: &Limits) -> Result<(), Violation> {
        let (side, layout) = match ends {
            [Self::Linear { layout, .. }, Self::Array { .. }] => (Side::Source, layout),
            [Self::Array { .. }, Self::Linear { layout, .. }] => (Side::Destination, layout),
            _ => return Ok(()),
        };
        Rule::ArrayCopyPitch
            .at_most("pitch", layout.pitch_bytes(), limits.max_pitch_bytes)
            .map_err(Violation::at(side))
    }

    /// Refuses a source and a destination that share a byte.
    #[inline]
    pub fn check_apart(&self, other: &Self) -> Result<(), Violation> {
        if self.overlaps(other) { Err(Rule::Overlap.on("source and destination")) } else { Ok(()) }
    }
}

impl CUDA_MEMCPY3D {
    /// The size of the copy, with the width in bytes.
    pub(crate) fn extent_bytes(&self) -> Extent {
        (self.WidthInBytes, self.Height, self.Depth).into()
    }
}

check_by_rules!(CUDA_MEMCPY3D);

// Builders skip these rules for a copy that `Transfer::is_ordinary`, since its views keep them all.
impl Rules for CUDA_MEMCPY3D {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        let extent = self.extent_bytes();
        if extent.is_empty() {
            if extent.width > 0 || extent.height > 1 || extent.depth > 1 {
                let has_size =
                    |axis: Axis| Rule::EmptyCopy.at_least(axis.size_name(), extent.along(axis), 1_u32);
                found.warn(|report| Axis::ALL.into_iter().try_for_each(has_size).unwrap_or_else(report));
            }
            return Ok(());
        }
        let ends = RawEnd::both(self);
        if let [Some(source), Some(destination)] =
            [found.keep(ends[0].place(extent))?, found.keep(ends[1].place(extent))?]
        {
            found.note(source.check_apart(&destination))?;
            found.note(Place::check_array_pitch([source, destination], limits))?;
        }
        found.warn(|report| ends.iter().for_each(|end| end.warn_of_zeros(extent, report)));
        found.note(Rule::UnusedNotZero.equal("srcLOD", self.srcLOD, 0_u32))?;
        found.note(Rule::UnusedNotZero.equal("dstLOD", self.dstLOD, 0_u32))?;
        found.note(Rule::UnusedNotZero.equal("reserved0", self.reserved0.0, 0_u32))?;
        Rule::UnusedNotZero.equal("reserved1", self.reserved1.0, 0_u32)
    }
}

check_by_rules!(CUDA_MEMCPY2D);

impl Rules for CUDA_MEMCPY2D {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        CUDA_MEMCPY3D::from(*self).apply(limits, found)
    }
}

check_by_rules!(CUDA_MEMCPY3D_PEER);

impl Rules for CUDA_MEMCPY3D_PEER {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        CUDA_MEMCPY3D::from(*self).apply(limits, found)
    }
}
