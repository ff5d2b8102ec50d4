//! The rules of one member of a batch.

use super::copy::check_row_index;
use super::{Found, Limits, Place, Rules, check_by_rules, known, known_flags};
use crate::geometry::{Axis, Extent, Origin, Pitched, no_overflow};
use crate::raw::*;
use crate::violation::{Rule, Side, Violation};

impl CUmemcpy3DOperand {
    fn check_hint(&self, limits: &Limits) -> Result<(), Violation> {
        let hint = self.op.ptr().locHint.r#type;
        let is_known = hint.constant().is_some_and(|constant| constant.since <= limits.driver_version);
        if is_known || self.r#type != CU_MEMCPY_OPERAND_TYPE_POINTER {
            Ok(())
        } else {
            Err(Rule::Undocumented.with("location hint", hint.0, 0_u32))
        }
    }

    fn place(&self, extent: Extent, element_bytes: usize) -> Result<Place, Violation> {
        let bytes = |field, elements: usize| no_overflow(field, elements.checked_mul(element_bytes));
        let in_bytes = Extent { width: bytes("width", extent.width)?, ..extent };
        match self.r#type {
            CU_MEMCPY_OPERAND_TYPE_POINTER => {
                let OperandPointer { ptr, rowLength, layerHeight, .. } = self.op.ptr();
                Rule::NullAddress.at_least("pointer", ptr.0, 1_u32)?;
                let pitch = if rowLength == 0 { in_bytes.width } else { bytes("row length", rowLength)? };
                let slice_height = if layerHeight == 0 { extent.height } else { layerHeight };
                let layout = Pitched::new(1, in_bytes, pitch, slice_height)?;
                let place = Place::linear(ptr.0 as usize, layout)?;
                check_row_index(Origin::default(), &layout).map(|()| place)
            }
            CU_MEMCPY_OPERAND_TYPE_ARRAY => {
                let OperandArray { array, offset } = self.op.array();
                Rule::UncheckedNull.at_least("array", array.0, 1_u32)?;
                Place::in_array(
                    array,
                    Origin { x: bytes("x", offset.x)?, y: offset.y, z: offset.z },
                    in_bytes,
                )
            }
            CUmemcpy3DOperandType(unknown) => Err(Rule::UnknownValue.with("operand type", unknown, 0_u32)),
        }
    }
}

impl CUDA_MEMCPY3D_BATCH_OP {
    /// The bytes that the member reads and writes, if its elements take `element_bytes`.
    pub(crate) fn places(&self, element_bytes: usize) -> Result<[Place; 2], Violation> {
        let extent = Extent::from((self.extent.width, self.extent.height, self.extent.depth));
        for axis in Axis::ALL {
            Rule::ZeroSize.at_least(axis.size_name(), extent.along(axis), 1_u32)?;
        }
        Ok([
            self.src.place(extent, element_bytes).map_err(Violation::at(Side::Source))?,
            self.dst.place(extent, element_bytes).map_err(Violation::at(Side::Destination))?,
        ])
    }
}

check_by_rules!(CUDA_MEMCPY3D_BATCH_OP);

impl Rules for CUDA_MEMCPY3D_BATCH_OP {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        // Only two pointers can overlap in a way that depends on the element size, and theirs is one byte.
        let places = found.keep(self.places(1))?;
        let order = self.srcAccessOrder;
        found.note(known(
            "source access order",
            order.0,
            order.constant().filter(|_| order != CU_MEMCPY_SRC_ACCESS_ORDER_INVALID),
        ))?;
        found.note(known_flags("flags", self.flags.bits(), MemcpyFlags::all().bits(), 0))?;
        found.note(self.src.check_hint(limits).map_err(Violation::at(Side::Source)))?;
        found.note(self.dst.check_hint(limits).map_err(Violation::at(Side::Destination)))?;
        let Some([source, destination]) = places else { return Ok(()) };
        found.note(Place::check_array_pitch([source, destination], limits))?;
        source.check_apart(&destination)
    }
}
