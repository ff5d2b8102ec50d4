//! The rules of tiled tensor maps.

use super::{Check, Limits, known};
use crate::geometry::{mul_add, no_overflow};
use crate::raw::*;
use crate::violation::{Rule, Violation};

const DIMENSIONS: [&str; 5] = ["dimension 0", "dimension 1", "dimension 2", "dimension 3", "dimension 4"];
const STRIDES: [&str; 4] = ["stride of axis 1", "stride of axis 2", "stride of axis 3", "stride of axis 4"];
const BOXES: [&str; 5] = ["box size 0", "box size 1", "box size 2", "box size 3", "box size 4"];

/// The copy engine moves whole pieces of this many bytes.
const PIECE_BYTES: usize = 16;

impl CUtensorMapDataType {
    /// Bits that one value takes in global memory, and whether it is floating-point.
    fn traits(self) -> Result<(usize, bool), Violation> {
        Ok(match self {
            CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B | CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B => (4, false),
            CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B => (6, false),
            CU_TENSOR_MAP_DATA_TYPE_UINT8 => (8, false),
            CU_TENSOR_MAP_DATA_TYPE_UINT16 => (16, false),
            CU_TENSOR_MAP_DATA_TYPE_UINT32 | CU_TENSOR_MAP_DATA_TYPE_INT32 => (32, false),
            CU_TENSOR_MAP_DATA_TYPE_UINT64 | CU_TENSOR_MAP_DATA_TYPE_INT64 => (64, false),
            CU_TENSOR_MAP_DATA_TYPE_FLOAT16 | CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 => (16, true),
            CU_TENSOR_MAP_DATA_TYPE_FLOAT32
            | CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ
            | CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
            | CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ => (32, true),
            CU_TENSOR_MAP_DATA_TYPE_FLOAT64 => (64, true),
            Self(unknown) => return Err(Rule::UnknownValue.with("data type", unknown, 0_u32)),
        })
    }

    /// Bytes that `count` values take in global memory.
    pub(crate) fn bytes(self, count: u64) -> Result<usize, Violation> {
        Ok(no_overflow("row size", (count as usize).checked_mul(self.traits()?.0))?.div_ceil(8))
    }

    fn is_padded(self) -> bool {
        matches!(self, CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B | CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B)
    }
}

impl TensorMapTiledArgs {
    fn rank(&self) -> usize {
        self.tensorRank as usize
    }

    fn is_interleaved(&self) -> bool {
        self.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE
    }

    /// Bytes from the base to the end of the last element.
    pub(crate) fn span_bytes(&self) -> Result<usize, Violation> {
        let outer = self.globalDim.iter().take(self.rank()).skip(1).zip(self.globalStrides);
        let mut span = self.tensorDataType.bytes(self.globalDim[0])?;
        for (&size, stride) in outer {
            span = no_overflow("span", mul_add(size.saturating_sub(1) as usize, stride as usize, span))?;
        }
        Ok(span)
    }

    /// Bytes of shared memory that one box takes.
    pub(crate) fn box_bytes(&self) -> Result<usize, Violation> {
        let mut values = 1_u64;
        for (axis, (&size, step)) in self.boxDim.iter().zip(self.elementStrides).take(self.rank()).enumerate()
        {
            let step = if axis == 0 && !self.is_interleaved() { 1 } else { step.max(1) };
            values = values.saturating_mul(size.div_ceil(step).into());
        }
        if self.tensorDataType.is_padded() { Ok(values as usize) } else { self.tensorDataType.bytes(values) }
    }

    /// The further rules of a map that a kernel stores through.
    pub fn check_store(&self) -> Result<(), Violation> {
        Rule::TensorStoreTail.multiple_of(
            "row size",
            self.tensorDataType.bytes(self.globalDim[0])?,
            PIECE_BYTES,
        )
    }

    fn check_tensor(&self) -> Result<(), Violation> {
        let lowest_rank = if self.is_interleaved() { 3 } else { 1 };
        if !(lowest_rank..=DIMENSIONS.len()).contains(&self.rank()) {
            return Err(Rule::TensorRank.with("rank", self.tensorRank, DIMENSIONS.len()));
        }
        let wide = self.interleave == CU_TENSOR_MAP_INTERLEAVE_32B || self.tensorDataType.is_padded();
        let alignment = if wide { 32 } else { PIECE_BYTES };
        Rule::TensorAlignment.multiple_of("address", self.globalAddress.0, alignment)?;
        for (name, size) in DIMENSIONS.into_iter().zip(self.globalDim).take(self.rank()) {
            Rule::ZeroSize.at_least(name, size, 1_u32)?;
            Rule::TensorRange.at_most(name, size, 1_u64 << 32)?;
        }
        for (name, stride) in STRIDES.into_iter().zip(self.globalStrides).take(self.rank().saturating_sub(1))
        {
            Rule::TensorStride.multiple_of(name, stride, alignment)?;
            Rule::TensorRange.at_most(name, stride, (1_u64 << 40) - 1)?;
        }
        Rule::TensorRange.at_most("address", self.globalAddress.0, (1_u64 << 57) - 1)?;
        Rule::UncheckedNull.at_least("address", self.globalAddress.0, 1_u32)
    }

    fn check_box(&self, limits: &Limits) -> Result<(), Violation> {
        for ((name, size), step) in
            BOXES.into_iter().zip(self.boxDim).zip(self.elementStrides).take(self.rank())
        {
            Rule::ZeroSize.at_least(name, size, 1_u32)?;
            Rule::TensorRange.at_most(name, size, 256_u32)?;
            Rule::ZeroSize.at_least("element stride", step, 1_u32)?;
            Rule::TensorRange.at_most("element stride", step, 8_u32)?;
        }
        let row_bytes = self.tensorDataType.bytes(self.boxDim[0].into())?;
        Rule::TensorBoxRow.multiple_of("box row", row_bytes, PIECE_BYTES)?;
        if !self.is_interleaved() {
            let span = match self.swizzle {
                CU_TENSOR_MAP_SWIZZLE_NONE => usize::MAX,
                CU_TENSOR_MAP_SWIZZLE_32B => 32,
                CU_TENSOR_MAP_SWIZZLE_64B => 64,
                _ => 128,
            };
            Rule::TensorSwizzleSpan.at_most("box row", row_bytes, span)?;
        }
        let is_dense = self.elementStrides.iter().take(self.rank()).all(|&step| step == 1);
        let too_large = if is_dense { Rule::TooLarge } else { Rule::TensorStridedBox };
        too_large.at_most("box size in bytes", self.box_bytes()?, limits.shared_memory_bytes)
    }

    fn check_packing(&self) -> Result<(), Violation> {
        if self.tensorDataType == CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B {
            Rule::TensorPacking.equal("dimension 0 modulo 2", self.globalDim[0] % 2, 0_u32)?;
        }
        if self.tensorDataType.is_padded() {
            Rule::TensorPacking.equal("dimension 0 modulo 128", self.globalDim[0] % 128, 0_u32)?;
            Rule::TensorPacking.equal(BOXES[0], self.boxDim[0], 128_u32)?;
            let six_bits = self.tensorDataType == CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B;
            match self.swizzle {
                _ if six_bits && self.is_interleaved() => {
                    return Err(Rule::TensorPacking.with("interleave", self.interleave.0, 0_u32));
                }
                CU_TENSOR_MAP_SWIZZLE_NONE
                | CU_TENSOR_MAP_SWIZZLE_128B
                | CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B => {}
                CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B if six_bits => {}
                other => {
                    return Err(Rule::TensorPacking.with("swizzle", other.0, CU_TENSOR_MAP_SWIZZLE_128B.0));
                }
            }
        }
        Ok(())
    }
}

impl Check for TensorMapTiledArgs {
    fn check(&self, limits: &Limits) -> Result<(), Violation> {
        let (bits, is_float) = self.tensorDataType.traits()?;
        known("interleave", self.interleave.0, self.interleave.constant())?;
        known("swizzle", self.swizzle.0, self.swizzle.constant())?;
        known("L2 promotion", self.l2Promotion.0, self.l2Promotion.constant())?;
        known("out-of-bounds fill", self.oobFill.0, self.oobFill.constant())?;
        if !limits.tensor_maps {
            return Err(Rule::NotOnThisDevice.with("a tensor map of rank", self.tensorRank, 0_u32));
        }
        if limits.compute_capability_major < 10 {
            if bits < 8 {
                return Err(Rule::NotOnThisDevice.with("data type", self.tensorDataType.0, 0_u32));
            }
            Rule::NotOnThisDevice.at_most("swizzle", self.swizzle.0, CU_TENSOR_MAP_SWIZZLE_128B.0)?;
        }
        if self.oobFill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE && !is_float {
            return Err(Rule::TensorNanFill.on("out-of-bounds fill"));
        }
        self.check_tensor()?;
        self.check_box(limits)?;
        self.check_packing()
    }
}
