//! Tensor maps, in an encoding of the back end's own: equal arguments give equal bytes.

use std::ffi::c_void;

use crate::host::boundary::{In, Out};
use crate::host::{Answer, LIMITS, require};
use crate::raw::*;

/// The device has no sub-byte types.
fn element_bytes(data_type: CUtensorMapDataType) -> Answer<u32> {
    match data_type {
        CU_TENSOR_MAP_DATA_TYPE_UINT8 => Ok(1),
        CU_TENSOR_MAP_DATA_TYPE_UINT16
        | CU_TENSOR_MAP_DATA_TYPE_FLOAT16
        | CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 => Ok(2),
        CU_TENSOR_MAP_DATA_TYPE_UINT64 | CU_TENSOR_MAP_DATA_TYPE_INT64 | CU_TENSOR_MAP_DATA_TYPE_FLOAT64 => {
            Ok(8)
        }
        _ => require(data_type.0 <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ.0).map(|()| 4),
    }
}

entries! {
    fn cuTensorMapEncodeTiled(
        state,
        map: Out<CUtensorMap>,
        data_type: CUtensorMapDataType,
        rank: u32,
        base: Out<c_void>,
        sizes: In<u64>,
        strides: In<u64>,
        box_sizes: In<u32>,
        steps: In<u32>,
        interleave: CUtensorMapInterleave,
        swizzle: CUtensorMapSwizzle,
        promotion: CUtensorMapL2promotion,
        fill: CUtensorMapFloatOOBfill
    ) {
        state.current_if_any()?;
        let element = element_bytes(data_type)?;
        let interleaved = interleave != CU_TENSOR_MAP_INTERLEAVE_NONE;
        let alignment = if interleave == CU_TENSOR_MAP_INTERLEAVE_32B { 32 } else { 16 };
        let is_float = data_type.0 >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16.0;
        require([interleave.constant(), promotion.constant(), fill.constant()].iter().all(Option::is_some))?;
        require(swizzle.0 <= CU_TENSOR_MAP_SWIZZLE_128B.0)?;
        require(is_float || fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)?;
        require((if interleaved { 3 } else { 1 }..=5).contains(&rank))?;
        require(map.address().is_multiple_of(64) && (base.address() as u64).is_multiple_of(alignment))?;

        let mut opaque = [0; 16];
        let options = [data_type.0, rank, interleave.0, swizzle.0, promotion.0, fill.0];
        opaque[0] = base.address() as u64;
        opaque[1] = options.into_iter().fold(0, |packed, option| packed << 8 | u64::from(option));
        let mut box_bytes = u64::from(element);
        for axis in 0..rank as usize {
            let (size, box_size, step) = (sizes.at(axis)?, box_sizes.at(axis)?, steps.at(axis)?);
            let stride = if axis == 0 { 0 } else { strides.at(axis - 1)? };
            require((1..=1 << 32).contains(&size) && (1..=256).contains(&box_size))?;
            require((1..=8).contains(&step) && stride % alignment == 0 && stride < 1 << 40)?;
            box_bytes *= u64::from(box_size.div_ceil(step));
            opaque[2 + 2 * axis] = size << 16 | u64::from(box_size);
            opaque[3 + 2 * axis] = stride << 16 | u64::from(step);
        }
        let row = box_sizes.get()? * element;
        let fits_swizzle = swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || row <= 16 << swizzle.0;
        require(interleaved || row % 16 == 0 && fits_swizzle)?;
        require(box_bytes <= LIMITS.shared_memory_bytes as u64)?;
        map.set(CUtensorMap { opaque })
    }
}
