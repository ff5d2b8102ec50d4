//! One member of a batch.

use cuda_params::driver::DriverError;
use cuda_params::raw::*;
use cuda_params::{Check, Extent, Limits};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Case, Verdict};
use crate::array_spec::ArraySpec;
use crate::dice::Dice;
use crate::record::Answer;
use crate::rig::{Outcome, Rig};
use crate::transfer::{Bench, End, Transfer};

#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Batch {
    call: usize,
    member: CUDA_MEMCPY3D_BATCH_OP,
    arrays: [ArraySpec; 2],
}

/// The largest element of the arrays, or one byte if there is none.
fn element_bytes(arrays: &[ArraySpec; 2]) -> usize {
    arrays.iter().filter_map(ArraySpec::element_bytes).max().unwrap_or(1)
}

fn operand(dice: &mut Dice, end: &End, element: usize) -> Option<CUmemcpy3DOperand> {
    let x = end.origin.x;
    let y = end.origin.y;
    let z = end.origin.z;
    let (tag, op) = if end.tag == CU_MEMORYTYPE_ARRAY {
        let offset = CUoffset3D { x: x / element, y, z };
        (CU_MEMCPY_OPERAND_TYPE_ARRAY, OperandArray { array: CUarray(end.at), offset }.into())
    } else {
        let offset =
            z.checked_mul(end.slice_height)?.checked_add(y)?.checked_mul(end.pitch)?.checked_add(x)?;
        let address =
            if end.at == 0 { 0 } else { end.at + Some(offset).filter(|&offset| offset < 1 << 20)? };
        let mut pointer = OperandPointer {
            ptr: CUdeviceptr(address as u64),
            rowLength: end.pitch / element,
            layerHeight: end.slice_height,
            ..Default::default()
        };
        if dice.one_in(10) {
            let kind = CUmemLocationType(dice.between(0, 6) as u32);
            pointer.locHint = CUmemLocation { r#type: kind, id: dice.pick(&[0, 0, 0, -1, 99]) };
        }
        let is_known = end.tag.constant().is_some();
        let unknown = CUmemcpy3DOperandType(dice.pick(&[0, 3, u32::MAX]));
        (if is_known { CU_MEMCPY_OPERAND_TYPE_POINTER } else { unknown }, pointer.into())
    };
    Some(CUmemcpy3DOperand { r#type: tag, op, ..Default::default() })
}

impl Batch {
    fn transfer(&self) -> Transfer {
        let bytes = |elements: usize| elements.saturating_mul(element_bytes(&self.arrays));
        let ends = [self.member.src, self.member.dst].map(|operand| {
            if operand.r#type == CU_MEMCPY_OPERAND_TYPE_ARRAY {
                let OperandArray { array, offset } = operand.op.array();
                let origin = (bytes(offset.x), offset.y, offset.z).into();
                return End { tag: CU_MEMORYTYPE_ARRAY, at: array.0, origin, ..End::default() };
            }
            let OperandPointer { ptr, rowLength, layerHeight, .. } = operand.op.ptr();
            let tag = CU_MEMORYTYPE_UNIFIED;
            let at = ptr.0 as usize;
            End { tag, at, pitch: bytes(rowLength), slice_height: layerHeight, ..End::default() }
        });
        let CUextent3D { width, height, depth } = self.member.extent;
        Transfer { ends, extent: (bytes(width), height, depth).into(), arrays: self.arrays }
    }

    fn call(&self, rig: &mut Rig) -> Outcome {
        let mut member = self.member;
        for operand in [&mut member.src, &mut member.dst] {
            operand.op = if operand.r#type == CU_MEMCPY_OPERAND_TYPE_ARRAY {
                let arm = operand.op.array();
                OperandArray { array: CUarray(rig.handle(arm.array.0, &self.arrays)?), ..arm }.into()
            } else {
                let arm = operand.op.ptr();
                OperandPointer { ptr: rig.device_address(arm.ptr), ..arm }.into()
            };
        }
        // SAFETY: `draw` returns only members that stay in the rig's memory, which is never freed.
        unsafe {
            match rig.driver.cuMemcpy3DBatchAsync_v2(1, &mut member, ULongLong(0), rig.stream) {
                Err(DriverError::MissingFunction { .. }) => {
                    rig.driver.cuMemcpy3DBatchAsync(1, &mut member, &mut 0, ULongLong(0), rig.stream)
                }
                outcome => outcome,
            }
        }
    }
}

impl Case for Batch {
    fn draw(dice: &mut Dice, _: &Limits) -> Option<Self> {
        let mut transfer = Transfer::draw(dice, false, true);
        for _ in 0..dice.faults() {
            transfer.spoil(dice);
        }
        let Transfer { ends, extent: Extent { width, height, depth }, arrays } = transfer;
        // The driver dereferences a null array in a batch.
        if ends.iter().any(|end| end.tag == CU_MEMORYTYPE_ARRAY && end.at == 0) {
            return None;
        }
        let element = element_bytes(&arrays);
        let mut member = CUDA_MEMCPY3D_BATCH_OP {
            src: operand(dice, &ends[0], element)?,
            dst: operand(dice, &ends[1], element)?,
            extent: CUextent3D { width: width / element, height, depth },
            srcAccessOrder: CUmemcpySrcAccessOrder(dice.pick(&[1, 1, 1, 2, 3])),
            flags: MemcpyFlags::from_bits_retain(dice.one_in(4).into()),
        };
        match dice.between(0, 40) {
            0 => member.srcAccessOrder.0 = dice.pick(&[0, 4, u32::MAX]),
            1 => member.flags = MemcpyFlags::from_bits_retain(dice.bit()),
            _ => {}
        }
        Some(Self { call: 0, member, arrays }).filter(|case| case.transfer().is_safe_to_run())
    }

    fn judge(&self, limits: &Limits) -> Verdict {
        let transfer = self.transfer();
        (&self.member, transfer.infos().each_ref().map(Option::as_ref)).check(limits)?;
        transfer.judge_memory()
    }

    fn submit(&self, bench: &mut Bench, verify: bool) -> Answer {
        bench.run(&self.transfer(), verify, |rig| self.call(rig))
    }
}
