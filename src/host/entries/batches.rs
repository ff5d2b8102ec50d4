//! Batches of copies, which count elements.

use crate::host::boundary::{In, Out};
use crate::host::state::State;
use crate::host::stream::is_legacy;
use crate::host::transfer::{BlockEnd, Transfer};
use crate::host::work::Work;
use crate::host::{Answer, OrInvalid, require};
use crate::raw::*;

fn element_bytes(state: &mut State, operand: &CUmemcpy3DOperand) -> Answer<Option<usize>> {
    if operand.r#type != CU_MEMCPY_OPERAND_TYPE_ARRAY {
        return require(operand.r#type == CU_MEMCPY_OPERAND_TYPE_POINTER).map(|()| None);
    }
    let array = state.arrays.get(operand.op.array().array.0)?;
    Ok(Some(array.storage.as_ref().or_invalid()?.element_bytes))
}

fn end(operand: &CUmemcpy3DOperand, element_bytes: usize, height: usize) -> Answer<BlockEnd> {
    let bytes = |elements: usize| elements.checked_mul(element_bytes).or_invalid();
    if operand.r#type == CU_MEMCPY_OPERAND_TYPE_ARRAY {
        let OperandArray { array, offset } = operand.op.array();
        return Ok(BlockEnd { origin: [bytes(offset.x)?, offset.y, offset.z], ..BlockEnd::array(array, 0) });
    }
    let OperandPointer { ptr, rowLength, layerHeight, .. } = operand.op.ptr();
    require(layerHeight == 0 || layerHeight >= height)?;
    Ok(BlockEnd { pitch: bytes(rowLength)?, slice_height: layerHeight, ..BlockEnd::unified(ptr) })
}

fn member(state: &mut State, op: &CUDA_MEMCPY3D_BATCH_OP) -> Answer<Work> {
    let CUextent3D { width, height, depth } = op.extent;
    require(![width, height, depth].contains(&0))?;
    require(
        op.srcAccessOrder != CU_MEMCPY_SRC_ACCESS_ORDER_INVALID && op.srcAccessOrder.constant().is_some(),
    )?;
    let sizes = (element_bytes(state, &op.src)?, element_bytes(state, &op.dst)?);
    require(sizes.0.zip(sizes.1).is_none_or(|(src, dst)| src == dst))?;
    let element = sizes.0.or(sizes.1).unwrap_or(1);
    let size = [width.checked_mul(element).or_invalid()?, height, depth];
    let transfer =
        Transfer { src: end(&op.src, element, height)?, dst: end(&op.dst, element, height)?, size };
    match state.copy_work(&transfer)? {
        Work::Copy { src, dst, .. } if op.srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL => {
            Work::staged(src, dst)
        }
        work => Ok(work),
    }
}

fn batch(
    state: &mut State,
    (ops, count): (In<CUDA_MEMCPY3D_BATCH_OP>, usize),
    flags: ULongLong,
    stream: CUstream,
    blame: impl Fn(usize),
) -> Answer {
    blame(usize::MAX);
    state.current()?;
    require(count > 0 && flags.0 == 0 && !is_legacy(stream))?;
    let members = (0..count).map(|index| member(state, &ops.at(index)?).inspect_err(|_| blame(index)));
    // Members have no order, so one that counts on an earlier one had better not get it.
    members.collect::<Answer<Vec<_>>>()?.into_iter().rev().try_for_each(|work| state.submit(stream, work))
}

entries! {
    fn cuMemcpy3DBatchAsync(
        state,
        count: usize,
        ops: Out<CUDA_MEMCPY3D_BATCH_OP>,
        failed: Out<usize>,
        flags: ULongLong,
        stream: CUstream
    ) {
        batch(state, (ops.input(), count), flags, stream, |index| failed.offer(index))
    }

    fn cuMemcpy3DBatchAsync_v2(
        state,
        count: usize,
        ops: Out<CUDA_MEMCPY3D_BATCH_OP>,
        flags: ULongLong,
        stream: CUstream
    ) {
        batch(state, (ops.input(), count), flags, stream, drop)
    }
}
