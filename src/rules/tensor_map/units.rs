//! The sizes behind a tensor map's enums.

use crate::geometry::no_overflow;
use crate::raw::*;
use crate::violation::{Rule, Violation};

/// The hardware moves whole pieces of this many bytes.
pub(super) const PIECE_BYTES: usize = 16;

impl CUtensorMapDataType {
    /// Bits that one value takes in global memory.
    pub(crate) fn bits(self) -> Result<usize, Violation> {
        Ok(match self {
            CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B | CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B => 4,
            CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B => 6,
            CU_TENSOR_MAP_DATA_TYPE_UINT8 => 8,
            CU_TENSOR_MAP_DATA_TYPE_UINT16
            | CU_TENSOR_MAP_DATA_TYPE_FLOAT16
            | CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 => 16,
            CU_TENSOR_MAP_DATA_TYPE_UINT32
            | CU_TENSOR_MAP_DATA_TYPE_INT32
            | CU_TENSOR_MAP_DATA_TYPE_FLOAT32
            | CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ
            | CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
            | CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ => 32,
            CU_TENSOR_MAP_DATA_TYPE_UINT64
            | CU_TENSOR_MAP_DATA_TYPE_INT64
            | CU_TENSOR_MAP_DATA_TYPE_FLOAT64 => 64,
            Self(unknown) => return Err(Rule::UnknownValue.with("data type", unknown, 0_u32)),
        })
    }

    pub(super) fn is_float(self) -> bool {
        (CU_TENSOR_MAP_DATA_TYPE_FLOAT16.0..=CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ.0).contains(&self.0)
    }

    /// Bytes that `count` values take in global memory.
    pub(crate) fn bytes(self, count: usize) -> Result<usize, Violation> {
        Ok(no_overflow("row size", count.checked_mul(self.bits()?))?.div_ceil(8))
    }

    /// Whether each 16 values take a whole piece in shared memory.
    pub(super) fn is_padded(self) -> bool {
        matches!(self, CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B | CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B)
    }
}

impl CUtensorMapInterleave {
    /// The bytes of the group of channels that is one step along axis 0.
    pub(crate) fn group_bytes(self) -> Option<usize> {
        match self {
            CU_TENSOR_MAP_INTERLEAVE_16B => Some(16),
            CU_TENSOR_MAP_INTERLEAVE_32B => Some(32),
            _ => None,
        }
    }
}

/// A swizzle permutes the atoms of each span, by the number of its line.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    pub span_bytes: usize,
    atom_bytes: usize,
    /// Whether the halves of each piece also change places, in every second line.
    flips: bool,
}

impl CUtensorMapSwizzle {
    pub(super) fn pattern(self) -> Option<Pattern> {
        let (span_bytes, atom_bytes) = match self {
            CU_TENSOR_MAP_SWIZZLE_32B => (32, 16),
            CU_TENSOR_MAP_SWIZZLE_64B => (64, 16),
            CU_TENSOR_MAP_SWIZZLE_128B => (128, 16),
            CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B | CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B => (128, 32),
            CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B => (128, 64),
            _ => return None,
        };
        Some(Pattern { span_bytes, atom_bytes, flips: self == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B })
    }
}

#[expect(clippy::arithmetic_side_effects, reason = "the sizes are the constants above")]
impl Pattern {
    /// A line of shared memory, and the least alignment of a box.
    pub const LINE_BYTES: usize = 128;

    pub const fn period_bytes(self) -> usize {
        self.span_bytes / self.atom_bytes * Self::LINE_BYTES
    }

    pub const fn apply(self, offset: usize) -> usize {
        let line = offset % self.period_bytes() / Self::LINE_BYTES;
        offset ^ (line * self.atom_bytes) ^ if self.flips { line % 2 * PIECE_BYTES / 2 } else { 0 }
    }
}
