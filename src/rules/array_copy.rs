//! The rules of copies that need to know the arrays at their ends.

use super::{ArrayInfo, Found, Limits, Place, RawEnd};
use crate::format::Encoding;
use crate::geometry::{Extent, Origin, Pitched, Shape, no_overflow};
use crate::raw::{CU_MEMCPY_OPERAND_TYPE_ARRAY, CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST};
use crate::raw::{CUDA_MEMCPY3D, CUDA_MEMCPY3D_BATCH_OP};
use crate::violation::{Rule, Side, Violation};

/// What the source's and the destination's handles hide.
pub(super) type Arrays<'a> = [Option<&'a ArrayInfo>; 2];

/// The rules of a copy that need its arrays.
pub(crate) fn apply_to_copy(
    copy: &CUDA_MEMCPY3D,
    arrays: Arrays,
    found: &mut Found,
) -> Result<(), Violation> {
    let extent = copy.extent_bytes();
    let [source, destination] = RawEnd::both(copy);
    if extent.is_empty() {
        return Ok(());
    }
    let tags = [source.memory_type, destination.memory_type];
    let arrays = selected(arrays, tags.map(|tag| tag == CU_MEMORYTYPE_ARRAY));
    if arrays.iter().flatten().any(|array| array.format.encoding() == Encoding::Compressed) {
        found.keep(shared_element_bytes(arrays))?;
    }
    check_ends(
        [source.place(extent)?, destination.place(extent)?],
        arrays,
        tags.contains(&CU_MEMORYTYPE_HOST),
        found,
    )
}

/// The rules of a member that need its arrays.
pub(crate) fn apply_to_member(
    member: &CUDA_MEMCPY3D_BATCH_OP,
    arrays: Arrays,
    limits: &Limits,
    found: &mut Found,
) -> Result<(), Violation> {
    let arrays =
        selected(arrays, [member.src, member.dst].map(|end| end.r#type == CU_MEMCPY_OPERAND_TYPE_ARRAY));
    let places = member.places(shared_element_bytes(arrays)?)?;
    found.note(Place::check_array_pitch(places, limits))?;
    check_ends(places, arrays, false, found)
}

fn selected([source, destination]: Arrays, is_array: [bool; 2]) -> Arrays {
    [source.filter(|_| is_array[0]), destination.filter(|_| is_array[1])]
}

/// The one size of the arrays' elements; a byte if there is no array.
fn shared_element_bytes(arrays: Arrays) -> Result<usize, Violation> {
    let [source, destination] = arrays.map(|array| array.map(ArrayInfo::element_bytes).transpose());
    match (source?, destination?) {
        (Some(source), Some(destination)) if source != destination => Err(Violation::at(Side::Destination)(
            Rule::UnlikeArrays.with("element size", destination, source),
        )),
        (source, destination) => Ok(source.or(destination).unwrap_or(1)),
    }
}

fn check_ends(
    [source, destination]: [Place; 2],
    arrays: Arrays,
    with_host: bool,
    found: &mut Found,
) -> Result<(), Violation> {
    let ends = [(Side::Source, source, destination), (Side::Destination, destination, source)];
    for ((side, place, other), info) in ends.into_iter().zip(arrays) {
        if let (Place::Array { origin, extent, .. }, Some(info)) = (place, info) {
            found.note(info.check_box(origin, extent).map_err(Violation::at(side)))?;
            if !with_host {
                found.note(info.check_on_device(side, place, other))?;
            }
        }
    }
    Ok(())
}

/// Rows up to this size may leave an array for any address.
pub(crate) const WIDEST_UNALIGNED_BYTES: usize = 32_768;

/// Refuses wide rows that leave an array at byte `x` and do not keep their place within a 4 B word.
fn check_wide_read(x: usize, address: usize, layout: &Pitched) -> Result<(), Violation> {
    let Extent { width, height, depth } = layout.extent();
    let steps = [
        address.wrapping_sub(x),
        if height > 1 { layout.pitch_bytes() } else { 0 },
        if depth > 1 { layout.pitch_bytes().wrapping_mul(layout.slice_height()) } else { 0 },
    ];
    if steps.iter().all(|step| step.is_multiple_of(4)) {
        Ok(())
    } else {
        Rule::WideUnalignedRows.at_most("width", width, WIDEST_UNALIGNED_BYTES)
    }
}

impl ArrayInfo {
    /// Refuses a box, whose `x` and width count bytes, that is not whole elements inside the array.
    pub(crate) fn check_box(&self, origin: Origin, extent: Extent) -> Result<(), Violation> {
        self.check_fully_backed()?;
        let element = self.element_bytes()?;
        let elements = |field, bytes: usize| {
            Rule::PartialElement.multiple_of(field, bytes, element)?;
            no_overflow(field, bytes.checked_div(element))
        };
        let origin = Origin { x: elements("x", origin.x)?, ..origin };
        let extent = Extent { width: elements("width", extent.width)?, ..extent };
        self.elements().check_contains(origin, extent)
    }

    /// Refuses what the driver gets wrong when neither end is host memory. `place` lies in this array.
    fn check_on_device(&self, side: Side, place: Place, other: Place) -> Result<(), Violation> {
        let copies_wide_rows = self.is_1d() && self.element_bytes()? >= 4;
        let has_2d_layers = matches!(self.shape, Shape::Layered2D(..)) || self.shape.is_cubemap();
        match (self.format.encoding(), place, other) {
            (Encoding::PackedVideo, ..) => {
                Err(Violation::at(side)(Rule::PackedVideoCopy.with("format", self.format.code().0, 0_u32)))
            }
            (_, _, Place::Linear { layout, .. })
                if matches!(self.shape, Shape::Layered1D(..)) && layout.extent().depth > 1 =>
            {
                Rule::LayerStep
                    .equal("slice height", layout.slice_height(), 1_u32)
                    .map_err(Violation::at(side.other()))
            }
            (Encoding::Compressed, ..) => Ok(()),
            (_, Place::Array { origin, .. }, Place::Linear { address, layout })
                if side == Side::Source && !copies_wide_rows =>
            {
                check_wide_read(origin.x, address, &layout).map_err(Violation::at(Side::Destination))
            }
            (_, Place::Array { array, origin, .. }, Place::Array { array: same, origin: to, .. })
                if array == same && has_2d_layers =>
            {
                Rule::LayersOfOneArray.equal("z", origin.z, to.z).map_err(Violation::at(side))
            }
            _ => Ok(()),
        }
    }
}
