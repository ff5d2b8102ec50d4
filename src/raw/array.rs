//! The array descriptors.

use super::handles::Padding;

c_enums! {
    /// How one texel is stored.
    enum CUarray_format {
        CU_AD_FORMAT_UNSIGNED_INT8 = 0x1,
        CU_AD_FORMAT_UNSIGNED_INT16 = 0x2,
        CU_AD_FORMAT_UNSIGNED_INT32 = 0x3,
        CU_AD_FORMAT_SIGNED_INT8 = 0x8,
        CU_AD_FORMAT_SIGNED_INT16 = 0x9,
        CU_AD_FORMAT_SIGNED_INT32 = 0xa,
        CU_AD_FORMAT_HALF = 0x10,
        CU_AD_FORMAT_FLOAT = 0x20,
        CU_AD_FORMAT_NV12 = 0xb0,
        CU_AD_FORMAT_UNORM_INT8X1 = 0xc0,
        CU_AD_FORMAT_UNORM_INT8X2 = 0xc1,
        CU_AD_FORMAT_UNORM_INT8X4 = 0xc2,
        CU_AD_FORMAT_UNORM_INT16X1 = 0xc3,
        CU_AD_FORMAT_UNORM_INT16X2 = 0xc4,
        CU_AD_FORMAT_UNORM_INT16X4 = 0xc5,
        CU_AD_FORMAT_SNORM_INT8X1 = 0xc6,
        CU_AD_FORMAT_SNORM_INT8X2 = 0xc7,
        CU_AD_FORMAT_SNORM_INT8X4 = 0xc8,
        CU_AD_FORMAT_SNORM_INT16X1 = 0xc9,
        CU_AD_FORMAT_SNORM_INT16X2 = 0xca,
        CU_AD_FORMAT_SNORM_INT16X4 = 0xcb,
        CU_AD_FORMAT_BC1_UNORM = 0x91,
        CU_AD_FORMAT_BC1_UNORM_SRGB = 0x92,
        CU_AD_FORMAT_BC2_UNORM = 0x93,
        CU_AD_FORMAT_BC2_UNORM_SRGB = 0x94,
        CU_AD_FORMAT_BC3_UNORM = 0x95,
        CU_AD_FORMAT_BC3_UNORM_SRGB = 0x96,
        CU_AD_FORMAT_BC4_UNORM = 0x97,
        CU_AD_FORMAT_BC4_SNORM = 0x98,
        CU_AD_FORMAT_BC5_UNORM = 0x99,
        CU_AD_FORMAT_BC5_SNORM = 0x9a,
        CU_AD_FORMAT_BC6H_UF16 = 0x9b,
        CU_AD_FORMAT_BC6H_SF16 = 0x9c,
        CU_AD_FORMAT_BC7_UNORM = 0x9d,
        CU_AD_FORMAT_BC7_UNORM_SRGB = 0x9e,
        CU_AD_FORMAT_P010 = 0x9f @ 12080,
        CU_AD_FORMAT_P016 = 0xa1 @ 12080,
        CU_AD_FORMAT_NV16 = 0xa2 @ 12080,
        CU_AD_FORMAT_P210 = 0xa3 @ 12080,
        CU_AD_FORMAT_P216 = 0xa4 @ 12080,
        CU_AD_FORMAT_YUY2 = 0xa5 @ 12080,
        CU_AD_FORMAT_Y210 = 0xa6 @ 12080,
        CU_AD_FORMAT_Y216 = 0xa7 @ 12080,
        CU_AD_FORMAT_AYUV = 0xa8 @ 12080,
        CU_AD_FORMAT_Y410 = 0xa9 @ 12080,
        CU_AD_FORMAT_Y416 = 0xb1 @ 12080,
        CU_AD_FORMAT_Y444_PLANAR8 = 0xb2 @ 12080,
        CU_AD_FORMAT_Y444_PLANAR10 = 0xb3 @ 12080,
        CU_AD_FORMAT_YUV444_8bit_SemiPlanar = 0xb4 @ 12080,
        CU_AD_FORMAT_YUV444_16bit_SemiPlanar = 0xb5 @ 12080,
        CU_AD_FORMAT_UNORM_INT_101010_2 = 0x50 @ 12080,
        CU_AD_FORMAT_UINT8_PACKED_422 = 0x51 @ 13020,
        CU_AD_FORMAT_UINT8_PACKED_444 = 0x52 @ 13020,
        CU_AD_FORMAT_UINT8_SEMIPLANAR_420 = 0x53 @ 13020,
        CU_AD_FORMAT_UINT16_SEMIPLANAR_420 = 0x54 @ 13020,
        CU_AD_FORMAT_UINT8_SEMIPLANAR_422 = 0x55 @ 13020,
        CU_AD_FORMAT_UINT16_SEMIPLANAR_422 = 0x56 @ 13020,
        CU_AD_FORMAT_UINT8_SEMIPLANAR_444 = 0x57 @ 13020,
        CU_AD_FORMAT_UINT16_SEMIPLANAR_444 = 0x58 @ 13020,
        CU_AD_FORMAT_UINT8_PLANAR_420 = 0x59 @ 13020,
        CU_AD_FORMAT_UINT16_PLANAR_420 = 0x5a @ 13020,
        CU_AD_FORMAT_UINT8_PLANAR_422 = 0x5b @ 13020,
        CU_AD_FORMAT_UINT16_PLANAR_422 = 0x5c @ 13020,
        CU_AD_FORMAT_UINT8_PLANAR_444 = 0x5d @ 13020,
        CU_AD_FORMAT_UINT16_PLANAR_444 = 0x5e @ 13020,
    }
}

c_flags! {
    /// The shape and the permitted uses of an array.
    flags ArrayFlags("CUDA_ARRAY3D_") {
        LAYERED = 0x01,
        SURFACE_LDST = 0x02,
        CUBEMAP = 0x04,
        TEXTURE_GATHER = 0x08,
        DEPTH_TEXTURE = 0x10,
        COLOR_ATTACHMENT = 0x20,
        SPARSE = 0x40,
        DEFERRED_MAPPING = 0x80,
        VIDEO_ENCODE_DECODE = 0x100 @ 12080,
    }
}

mirrors! {
    /// A 1D or 2D array. Sizes count texels.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_ARRAY_DESCRIPTOR {
        Width: usize,
        /// Zero for a 1D array.
        Height: usize,
        Format: CUarray_format,
        NumChannels: u32,
    }

    /// An array of any shape. Sizes count texels.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_ARRAY3D_DESCRIPTOR {
        Width: usize,
        /// Zero for a 1D array, layered or not.
        Height: usize,
        /// Slices, layers or cube faces; zero for a plain 1D or 2D array.
        Depth: usize,
        Format: CUarray_format,
        NumChannels: u32,
        Flags: ArrayFlags,
        _pad0: Padding,
    }
}

impl From<CUDA_ARRAY_DESCRIPTOR> for CUDA_ARRAY3D_DESCRIPTOR {
    fn from(array: CUDA_ARRAY_DESCRIPTOR) -> Self {
        let CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels } = array;
        Self { Width, Height, Format, NumChannels, ..Self::default() }
    }
}
