//! One row for each format.

use Encoding::{Compressed, Normalized, PackedNormalized, PackedVideo, Plain};

use crate::raw::{self, CUarray_format};
use crate::violation::{Rule, Violation};

/// The type of one stored unit of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    /// `u8`.
    U8,
    /// `u16`.
    U16,
    /// `u32`.
    U32,
    /// `i8`.
    I8,
    /// `i16`.
    I16,
    /// `i32`.
    I32,
    /// `f16`.
    F16,
    /// `f32`.
    F32,
}

impl Scalar {
    /// The unit's size.
    pub const fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
        }
    }

    /// Whether the unit is a floating-point number.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }

    /// Whether the unit is a signed integer.
    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32)
    }
}

/// How a format's stored bits become values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// One, two or four numbers, as they are.
    Plain,
    /// Integers that a fetch scales to `[0, 1]` or `[-1, 1]`.
    Normalized,
    /// Normalised channels that share one integer.
    PackedNormalized,
    /// Blocks of 4 x 4 texels.
    Compressed,
    /// Video with luma and chroma in one plane.
    PackedVideo,
    /// Video with luma and chroma in separate planes.
    #[non_exhaustive]
    Planar {
        /// Two if the chroma channels share a plane, otherwise three.
        planes: u8,
        /// Pixels that share one chroma sample, across and down.
        chroma_step: (u8, u8),
    },
}

const fn planar(planes: u8, across: u8, down: u8) -> Encoding {
    Encoding::Planar { planes, chroma_step: (across, down) }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Row {
    pub code: CUarray_format,
    pub encoding: Encoding,
    pub scalar: Scalar,
    /// Scalars in one element, unless the channel count decides that.
    pub units: u32,
    /// The channel count that is built into the format.
    pub channels: Option<u32>,
}

impl Row {
    pub fn find(code: CUarray_format) -> Result<&'static Self, Violation> {
        Self::ALL.iter().find(|row| row.code == code).ok_or(Rule::UnknownValue.with("format", code.0, 0_u32))
    }

    /// The plain rows come first, in the order of `Scalar`.
    pub const fn plain(scalar: Scalar) -> &'static Self {
        &Self::ALL[scalar as usize]
    }
}

macro_rules! rows {
    ($($code:ident: $encoding:expr, $scalar:ident x $units:literal, $channels:expr;)*) => {
        impl Row {
            pub const ALL: &[Self] = &[$(Self {
                code: raw::$code,
                encoding: $encoding,
                scalar: Scalar::$scalar,
                units: $units,
                channels: $channels,
            },)*];
        }
    };
}

// code: encoding, storage of one element, built-in channels
rows! {
    CU_AD_FORMAT_UNSIGNED_INT8: Plain, U8 x 1, None;
    CU_AD_FORMAT_UNSIGNED_INT16: Plain, U16 x 1, None;
    CU_AD_FORMAT_UNSIGNED_INT32: Plain, U32 x 1, None;
    CU_AD_FORMAT_SIGNED_INT8: Plain, I8 x 1, None;
    CU_AD_FORMAT_SIGNED_INT16: Plain, I16 x 1, None;
    CU_AD_FORMAT_SIGNED_INT32: Plain, I32 x 1, None;
    CU_AD_FORMAT_HALF: Plain, F16 x 1, None;
    CU_AD_FORMAT_FLOAT: Plain, F32 x 1, None;
    CU_AD_FORMAT_UNORM_INT8X1: Normalized, U8 x 1, Some(1);
    CU_AD_FORMAT_UNORM_INT8X2: Normalized, U8 x 2, Some(2);
    CU_AD_FORMAT_UNORM_INT8X4: Normalized, U8 x 4, Some(4);
    CU_AD_FORMAT_UNORM_INT16X1: Normalized, U16 x 1, Some(1);
    CU_AD_FORMAT_UNORM_INT16X2: Normalized, U16 x 2, Some(2);
    CU_AD_FORMAT_UNORM_INT16X4: Normalized, U16 x 4, Some(4);
    CU_AD_FORMAT_SNORM_INT8X1: Normalized, I8 x 1, Some(1);
    CU_AD_FORMAT_SNORM_INT8X2: Normalized, I8 x 2, Some(2);
    CU_AD_FORMAT_SNORM_INT8X4: Normalized, I8 x 4, Some(4);
    CU_AD_FORMAT_SNORM_INT16X1: Normalized, I16 x 1, Some(1);
    CU_AD_FORMAT_SNORM_INT16X2: Normalized, I16 x 2, Some(2);
    CU_AD_FORMAT_SNORM_INT16X4: Normalized, I16 x 4, Some(4);
    CU_AD_FORMAT_UNORM_INT_101010_2: PackedNormalized, U32 x 1, Some(4);
    CU_AD_FORMAT_BC1_UNORM: Compressed, U32 x 2, Some(4);
    CU_AD_FORMAT_BC1_UNORM_SRGB: Compressed, U32 x 2, Some(4);
    CU_AD_FORMAT_BC2_UNORM: Compressed, U32 x 4, Some(4);
    CU_AD_FORMAT_BC2_UNORM_SRGB: Compressed, U32 x 4, Some(4);
    CU_AD_FORMAT_BC3_UNORM: Compressed, U32 x 4, Some(4);
    CU_AD_FORMAT_BC3_UNORM_SRGB: Compressed, U32 x 4, Some(4);
    CU_AD_FORMAT_BC4_UNORM: Compressed, U32 x 2, Some(1);
    CU_AD_FORMAT_BC4_SNORM: Compressed, U32 x 2, Some(1);
    CU_AD_FORMAT_BC5_UNORM: Compressed, U32 x 4, Some(2);
    CU_AD_FORMAT_BC5_SNORM: Compressed, U32 x 4, Some(2);
    CU_AD_FORMAT_BC6H_UF16: Compressed, U32 x 4, Some(3);
    CU_AD_FORMAT_BC6H_SF16: Compressed, U32 x 4, Some(3);
    CU_AD_FORMAT_BC7_UNORM: Compressed, U32 x 4, Some(4);
    CU_AD_FORMAT_BC7_UNORM_SRGB: Compressed, U32 x 4, Some(4);
    CU_AD_FORMAT_YUY2: PackedVideo, U8 x 4, Some(4);
    CU_AD_FORMAT_Y210: PackedVideo, U16 x 2, Some(2);
    CU_AD_FORMAT_Y216: PackedVideo, U16 x 2, Some(2);
    CU_AD_FORMAT_AYUV: PackedVideo, U8 x 4, Some(4);
    CU_AD_FORMAT_Y410: PackedVideo, U32 x 1, Some(1);
    CU_AD_FORMAT_Y416: PackedVideo, U16 x 4, Some(4);
    CU_AD_FORMAT_UINT8_PACKED_422: PackedVideo, U8 x 4, Some(4);
    CU_AD_FORMAT_UINT8_PACKED_444: PackedVideo, U8 x 4, Some(4);
    CU_AD_FORMAT_NV12: planar(2, 2, 2), U8 x 1, Some(3);
    CU_AD_FORMAT_P010: planar(2, 2, 2), U16 x 1, Some(3);
    CU_AD_FORMAT_P016: planar(2, 2, 2), U16 x 1, Some(3);
    CU_AD_FORMAT_NV16: planar(2, 2, 1), U8 x 1, Some(3);
    CU_AD_FORMAT_P210: planar(2, 2, 1), U16 x 1, Some(3);
    CU_AD_FORMAT_P216: planar(2, 2, 1), U16 x 1, Some(3);
    CU_AD_FORMAT_Y444_PLANAR8: planar(3, 1, 1), U8 x 1, Some(3);
    CU_AD_FORMAT_Y444_PLANAR10: planar(3, 1, 1), U16 x 1, Some(3);
    CU_AD_FORMAT_YUV444_8bit_SemiPlanar: planar(2, 1, 1), U8 x 1, Some(3);
    CU_AD_FORMAT_YUV444_16bit_SemiPlanar: planar(2, 1, 1), U16 x 1, Some(3);
    CU_AD_FORMAT_UINT8_SEMIPLANAR_420: planar(2, 2, 2), U8 x 1, Some(3);
    CU_AD_FORMAT_UINT16_SEMIPLANAR_420: planar(2, 2, 2), U16 x 1, Some(3);
    CU_AD_FORMAT_UINT8_SEMIPLANAR_422: planar(2, 2, 1), U8 x 1, Some(3);
    CU_AD_FORMAT_UINT16_SEMIPLANAR_422: planar(2, 2, 1), U16 x 1, Some(3);
    CU_AD_FORMAT_UINT8_SEMIPLANAR_444: planar(2, 1, 1), U8 x 1, Some(3);
    CU_AD_FORMAT_UINT16_SEMIPLANAR_444: planar(2, 1, 1), U16 x 1, Some(3);
    CU_AD_FORMAT_UINT8_PLANAR_420: planar(3, 2, 2), U8 x 1, Some(3);
    CU_AD_FORMAT_UINT16_PLANAR_420: planar(3, 2, 2), U16 x 1, Some(3);
    CU_AD_FORMAT_UINT8_PLANAR_422: planar(3, 2, 1), U8 x 1, Some(3);
    CU_AD_FORMAT_UINT16_PLANAR_422: planar(3, 2, 1), U16 x 1, Some(3);
    CU_AD_FORMAT_UINT8_PLANAR_444: planar(3, 1, 1), U8 x 1, Some(3);
    CU_AD_FORMAT_UINT16_PLANAR_444: planar(3, 1, 1), U16 x 1, Some(3);
}
