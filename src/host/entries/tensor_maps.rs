//! Tensor maps, in an encoding of the back end's own: equal arguments give equal bytes.

use std::ffi::c_void;

use crate::host::boundary::{In, Out};
use crate::host::state::State;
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

/// The arguments that every encoder takes.
struct Tensor {
    map: Out<CUtensorMap>,
    data_type: CUtensorMapDataType,
    rank: u32,
    base: Out<c_void>,
    sizes: In<u64>,
    strides: In<u64>,
    steps: In<u32>,
    interleave: CUtensorMapInterleave,
    swizzle: CUtensorMapSwizzle,
    promotion: CUtensorMapL2promotion,
    fill: CUtensorMapFloatOOBfill,
}

impl Tensor {
    fn is_interleaved(&self) -> bool {
        self.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE
    }

    /// Checks and encodes all but the box, whose rows have `row` elements. That leaves words 12 to 15 free.
    fn encode(&self, state: &mut State, row: u32) -> Answer<[u64; 16]> {
        state.current_if_any()?;
        let Self { data_type, rank, interleave, swizzle, promotion, fill, .. } = *self;
        let alignment = if interleave == CU_TENSOR_MAP_INTERLEAVE_32B { 32 } else { 16 };
        let is_float = data_type.0 >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16.0;
        require([interleave.constant(), promotion.constant(), fill.constant()].iter().all(Option::is_some))?;
        require(swizzle.0 <= CU_TENSOR_MAP_SWIZZLE_128B.0 && (1..=256).contains(&row))?;
        require(is_float || fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)?;
        require((if self.is_interleaved() { 3 } else { 1 }..=5).contains(&rank))?;
        require(
            self.map.address().is_multiple_of(64) && (self.base.address() as u64).is_multiple_of(alignment),
        )?;
        let row_bytes = row * element_bytes(data_type)?;
        let fits_swizzle = swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || row_bytes <= 16 << swizzle.0;
        require(row_bytes.is_multiple_of(16) && (self.is_interleaved() || fits_swizzle))?;

        let mut opaque = [0; 16];
        let options = [data_type.0, rank, interleave.0, swizzle.0, promotion.0, fill.0];
        opaque[0] = self.base.address() as u64;
        opaque[1] = options.into_iter().fold(0, |packed, option| packed << 8 | u64::from(option));
        for axis in 0..rank as usize {
            let size = self.sizes.at(axis)?;
            let step = self.steps.at(axis)?;
            let stride = if axis == 0 { 0 } else { self.strides.at(axis - 1)? };
            require((1..=1 << 32).contains(&size) && (1..=8).contains(&step))?;
            require(stride % alignment == 0 && stride < 1 << 40)?;
            (opaque[2 + 2 * axis], opaque[3 + 2 * axis]) = (size, stride << 16 | u64::from(step));
        }
        Ok(opaque)
    }

    fn finish(&self, opaque: [u64; 16], box_elements: u64) -> Answer {
        require(
            box_elements * u64::from(element_bytes(self.data_type)?) <= LIMITS.shared_memory_bytes as u64,
        )?;
        self.map.set(CUtensorMap { opaque })
    }

    /// `corners` gives the lower and the upper one of each spatial axis, and `kind` tells the encoders apart.
    fn im2col(
        &self,
        state: &mut State,
        [channels, pixels, kind]: [u32; 3],
        corners: impl Fn(usize) -> Answer<[i32; 2]>,
    ) -> Answer {
        let mut opaque = self.encode(state, channels)?;
        require(self.rank >= 3 && (1..=1024).contains(&pixels))?;
        let limit = [32768, 128, 16][self.rank as usize - 3];
        for axis in 0..self.rank as usize - 2 {
            let [lower, upper] = corners(axis)?;
            let size = self.sizes.at(axis + usize::from(!self.is_interleaved()))?;
            require((-limit..limit).contains(&lower) && (-limit..limit).contains(&upper))?;
            require((size as i32).wrapping_add(upper) > lower)?;
            opaque[12 + axis] = u64::from(lower.cast_unsigned()) << 32 | u64::from(upper.cast_unsigned());
        }
        opaque[15] =
            [kind, channels, pixels].into_iter().fold(0, |packed, part| packed << 16 | u64::from(part));
        self.finish(opaque, u64::from(channels * pixels))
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
        let tensor = Tensor { map, data_type, rank, base, sizes, strides, steps, interleave, swizzle, promotion, fill };
        let (mut opaque, mut elements) = (tensor.encode(state, box_sizes.get()?)?, 1);
        for axis in 0..rank as usize {
            let size = box_sizes.at(axis)?;
            require((1..=256).contains(&size))?;
            elements *= u64::from(size.div_ceil(tensor.steps.at(axis)?));
            opaque[12] = opaque[12] << 9 | u64::from(size);
        }
        tensor.finish(opaque, elements)
    }

    fn cuTensorMapEncodeIm2col(
        state,
        map: Out<CUtensorMap>,
        data_type: CUtensorMapDataType,
        rank: u32,
        base: Out<c_void>,
        sizes: In<u64>,
        strides: In<u64>,
        lower: In<i32>,
        upper: In<i32>,
        channels: u32,
        pixels: u32,
        steps: In<u32>,
        interleave: CUtensorMapInterleave,
        swizzle: CUtensorMapSwizzle,
        promotion: CUtensorMapL2promotion,
        fill: CUtensorMapFloatOOBfill
    ) {
        let tensor = Tensor { map, data_type, rank, base, sizes, strides, steps, interleave, swizzle, promotion, fill };
        tensor.im2col(state, [channels, pixels, 1], |axis| Ok([lower.at(axis)?, upper.at(axis)?]))
    }

    // Like an H100's driver, it encodes a map that the device cannot use.
    fn cuTensorMapEncodeIm2colWide(
        state,
        map: Out<CUtensorMap>,
        data_type: CUtensorMapDataType,
        rank: u32,
        base: Out<c_void>,
        sizes: In<u64>,
        strides: In<u64>,
        lower: i32,
        upper: i32,
        channels: u32,
        pixels: u32,
        steps: In<u32>,
        interleave: CUtensorMapInterleave,
        mode: CUtensorMapIm2ColWideMode,
        swizzle: CUtensorMapSwizzle,
        promotion: CUtensorMapL2promotion,
        fill: CUtensorMapFloatOOBfill
    ) {
        let tensor = Tensor { map, data_type, rank, base, sizes, strides, steps, interleave, swizzle, promotion, fill };
        require(mode.constant().is_some())?;
        tensor.im2col(state, [channels, pixels, 2 + mode.0], |axis| Ok(if axis == 0 { [lower, upper] } else { [0; 2] }))
    }

    fn cuTensorMapReplaceAddress(state, map: Out<CUtensorMap>, base: Out<c_void>) {
        state.current_if_any()?;
        let mut replaced = map.input().get()?;
        require(!base.is_null() && base.address().is_multiple_of(16))?;
        replaced.opaque[0] = base.address() as u64;
        map.set(replaced)
    }

    // The class has no effect on this device.
    fn cuTensorMapSetAllocationClass(_, map: Out<CUtensorMap>, class: CUtensorMapAllocClass, effective: Out<CUtensorMapAllocClass>) {
        effective.offer(CU_TENSOR_MAP_ALLOC_CLASS_SMALL);
        require(!map.is_null() && class.constant().is_some())
    }
}
