//! Tensor maps, through which kernels drive the tensor memory accelerator (TMA).

use super::handles::{CUdeviceptr, Padding};

c_enums! {
    /// The type of a tensor's elements.
    enum CUtensorMapDataType {
        CU_TENSOR_MAP_DATA_TYPE_UINT8 = 0 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_UINT16 = 1 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_UINT32 = 2 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_INT32 = 3 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_UINT64 = 4 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_INT64 = 5 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_FLOAT16 = 6 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_FLOAT32 = 7 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_FLOAT64 = 8 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 = 9 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ = 10 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 = 11 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ = 12 @ 12000,
        CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B = 13 @ 12080,
        CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B = 14 @ 12080,
        CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B = 15 @ 12080,
    }

    /// How a tensor's channels are interleaved in global memory.
    enum CUtensorMapInterleave {
        CU_TENSOR_MAP_INTERLEAVE_NONE = 0 @ 12000,
        CU_TENSOR_MAP_INTERLEAVE_16B = 1 @ 12000,
        CU_TENSOR_MAP_INTERLEAVE_32B = 2 @ 12000,
    }

    /// How a box is shuffled across shared-memory banks.
    enum CUtensorMapSwizzle {
        CU_TENSOR_MAP_SWIZZLE_NONE = 0 @ 12000,
        CU_TENSOR_MAP_SWIZZLE_32B = 1 @ 12000,
        CU_TENSOR_MAP_SWIZZLE_64B = 2 @ 12000,
        CU_TENSOR_MAP_SWIZZLE_128B = 3 @ 12000,
        CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B = 4 @ 12080,
        CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B = 5 @ 12080,
        CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B = 6 @ 12080,
    }

    /// The size of the L2 requests that a load makes.
    enum CUtensorMapL2promotion {
        CU_TENSOR_MAP_L2_PROMOTION_NONE = 0 @ 12000,
        CU_TENSOR_MAP_L2_PROMOTION_L2_64B = 1 @ 12000,
        CU_TENSOR_MAP_L2_PROMOTION_L2_128B = 2 @ 12000,
        CU_TENSOR_MAP_L2_PROMOTION_L2_256B = 3 @ 12000,
    }

    /// What a load returns outside the tensor.
    enum CUtensorMapFloatOOBfill {
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE = 0 @ 12000,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA = 1 @ 12000,
    }

    /// How many pixels a wide im2col map loads: as many as it says, or 128.
    enum CUtensorMapIm2ColWideMode {
        CU_TENSOR_MAP_IM2COL_WIDE_MODE_W = 0 @ 12080,
        CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 = 1 @ 12080,
    }

    /// How much memory after a tensor's address the hardware may ask for when a box leaves the tensor.
    enum CUtensorMapAllocClass {
        CU_TENSOR_MAP_ALLOC_CLASS_AUTO = 0 @ 13050,
        CU_TENSOR_MAP_ALLOC_CLASS_SMALL = 1 @ 13050,
        CU_TENSOR_MAP_ALLOC_CLASS_LARGE = 2 @ 13050,
    }
}

mirrors! {
    /// An encoded tensor map. Headers before 13.0 align it to 64 bytes; 128 suits them all.
    #[derive(Debug, Eq, Hash)]
    #[repr(align(128))]
    struct CUtensorMap @ 12000 {
        opaque: [u64; 16],
    }
}

c_structs! {
    /// The arguments of `cuTensorMapEncodeTiled`, gathered so that they can be checked like a block.
    /// The header has no such struct. Axis 0 is the innermost.
    #[derive(Debug, Eq, Hash)]
    struct TensorMapTiledArgs {
        tensorDataType: CUtensorMapDataType,
        tensorRank: u32,
        globalAddress: CUdeviceptr,
        globalDim: [u64; 5],
        /// Entry `i` is the step along axis `i + 1`, in bytes.
        globalStrides: [u64; 4],
        boxDim: [u32; 5],
        elementStrides: [u32; 5],
        interleave: CUtensorMapInterleave,
        swizzle: CUtensorMapSwizzle,
        l2Promotion: CUtensorMapL2promotion,
        oobFill: CUtensorMapFloatOOBfill,
    }

    /// The arguments of `cuTensorMapEncodeIm2col`, gathered likewise. The axes are C, W, H, D and N, less those that
    /// the rank leaves out. In an interleaved tensor, C comes just before N.
    #[derive(Debug, Eq, Hash)]
    struct TensorMapIm2colArgs {
        tensorDataType: CUtensorMapDataType,
        tensorRank: u32,
        globalAddress: CUdeviceptr,
        globalDim: [u64; 5],
        /// Entry `i` is the step along axis `i + 1`, in bytes.
        globalStrides: [u64; 4],
        /// The first position of the filter along W, H and D.
        pixelBoxLowerCorner: [i32; 3],
        /// Its last position along each, counted from the last pixel.
        pixelBoxUpperCorner: [i32; 3],
        channelsPerPixel: u32,
        pixelsPerColumn: u32,
        elementStrides: [u32; 5],
        interleave: CUtensorMapInterleave,
        swizzle: CUtensorMapSwizzle,
        l2Promotion: CUtensorMapL2promotion,
        oobFill: CUtensorMapFloatOOBfill,
        _pad0: Padding,
    }

    /// The arguments of `cuTensorMapEncodeIm2colWide`, gathered likewise.
    #[derive(Debug, Eq, Hash)]
    struct TensorMapIm2colWideArgs {
        /// Of each corner, only W counts.
        args: TensorMapIm2colArgs,
        mode: CUtensorMapIm2ColWideMode,
        _pad0: Padding,
    }
}
