//! The resource, texture and resource-view descriptors.

use core::fmt;

use super::array::CUarray_format;
use super::handles::{CUarray, CUdeviceptr, CUmipmappedArray, Padding};

c_enums! {
    /// The live arm of a [`CUDA_RESOURCE_DESC`].
    enum CUresourcetype {
        CU_RESOURCE_TYPE_ARRAY = 0,
        CU_RESOURCE_TYPE_MIPMAPPED_ARRAY = 1,
        CU_RESOURCE_TYPE_LINEAR = 2,
        CU_RESOURCE_TYPE_PITCH2D = 3,
    }

    /// What a fetch outside the texture returns.
    enum CUaddress_mode {
        CU_TR_ADDRESS_MODE_WRAP = 0,
        CU_TR_ADDRESS_MODE_CLAMP = 1,
        CU_TR_ADDRESS_MODE_MIRROR = 2,
        CU_TR_ADDRESS_MODE_BORDER = 3,
    }

    /// Whether a fetch blends neighbouring texels.
    enum CUfilter_mode {
        CU_TR_FILTER_MODE_POINT = 0,
        CU_TR_FILTER_MODE_LINEAR = 1,
    }

    /// The format that a resource view reads its array as.
    enum CUresourceViewFormat {
        CU_RES_VIEW_FORMAT_NONE = 0,
        CU_RES_VIEW_FORMAT_UINT_1X8 = 1,
        CU_RES_VIEW_FORMAT_UINT_2X8 = 2,
        CU_RES_VIEW_FORMAT_UINT_4X8 = 3,
        CU_RES_VIEW_FORMAT_SINT_1X8 = 4,
        CU_RES_VIEW_FORMAT_SINT_2X8 = 5,
        CU_RES_VIEW_FORMAT_SINT_4X8 = 6,
        CU_RES_VIEW_FORMAT_UINT_1X16 = 7,
        CU_RES_VIEW_FORMAT_UINT_2X16 = 8,
        CU_RES_VIEW_FORMAT_UINT_4X16 = 9,
        CU_RES_VIEW_FORMAT_SINT_1X16 = 10,
        CU_RES_VIEW_FORMAT_SINT_2X16 = 11,
        CU_RES_VIEW_FORMAT_SINT_4X16 = 12,
        CU_RES_VIEW_FORMAT_UINT_1X32 = 13,
        CU_RES_VIEW_FORMAT_UINT_2X32 = 14,
        CU_RES_VIEW_FORMAT_UINT_4X32 = 15,
        CU_RES_VIEW_FORMAT_SINT_1X32 = 16,
        CU_RES_VIEW_FORMAT_SINT_2X32 = 17,
        CU_RES_VIEW_FORMAT_SINT_4X32 = 18,
        CU_RES_VIEW_FORMAT_FLOAT_1X16 = 19,
        CU_RES_VIEW_FORMAT_FLOAT_2X16 = 20,
        CU_RES_VIEW_FORMAT_FLOAT_4X16 = 21,
        CU_RES_VIEW_FORMAT_FLOAT_1X32 = 22,
        CU_RES_VIEW_FORMAT_FLOAT_2X32 = 23,
        CU_RES_VIEW_FORMAT_FLOAT_4X32 = 24,
        CU_RES_VIEW_FORMAT_UNSIGNED_BC1 = 25,
        CU_RES_VIEW_FORMAT_UNSIGNED_BC2 = 26,
        CU_RES_VIEW_FORMAT_UNSIGNED_BC3 = 27,
        CU_RES_VIEW_FORMAT_UNSIGNED_BC4 = 28,
        CU_RES_VIEW_FORMAT_SIGNED_BC4 = 29,
        CU_RES_VIEW_FORMAT_UNSIGNED_BC5 = 30,
        CU_RES_VIEW_FORMAT_SIGNED_BC5 = 31,
        CU_RES_VIEW_FORMAT_UNSIGNED_BC6H = 32,
        CU_RES_VIEW_FORMAT_SIGNED_BC6H = 33,
        CU_RES_VIEW_FORMAT_UNSIGNED_BC7 = 34,
    }
}

c_flags! {
    /// How a texture converts coordinates and values.
    flags TextureFlags("CU_TRSF_") {
        READ_AS_INTEGER = 0x01,
        NORMALIZED_COORDINATES = 0x02,
        SRGB = 0x10,
        DISABLE_TRILINEAR_OPTIMIZATION = 0x20,
        SEAMLESS_CUBEMAP = 0x40,
    }
}

c_structs! {
    /// The `array` arm of a [`ResourceUnion`].
    #[derive(Debug, Eq, Hash)]
    struct ResourceArray {
        hArray: CUarray,
    }

    /// The `mipmap` arm of a [`ResourceUnion`].
    #[derive(Debug, Eq, Hash)]
    struct ResourceMipmap {
        hMipmappedArray: CUmipmappedArray,
    }

    /// The `linear` arm of a [`ResourceUnion`].
    #[derive(Debug, Eq, Hash)]
    struct ResourceLinear {
        devPtr: CUdeviceptr,
        format: CUarray_format,
        numChannels: u32,
        sizeInBytes: usize,
    }

    /// The `pitch2D` arm of a [`ResourceUnion`].
    #[derive(Debug, Eq, Hash)]
    struct ResourcePitch2D {
        devPtr: CUdeviceptr,
        format: CUarray_format,
        numChannels: u32,
        /// Counts texels, not bytes.
        width: usize,
        height: usize,
        pitchInBytes: usize,
    }

    /// The `reserved` arm of a [`ResourceUnion`], which sets its size.
    #[derive(Debug, Eq, Hash)]
    struct ResourceReserved {
        reserved: [i32; 32],
    }
}

c_union! {
    /// The `res` field of a [`CUDA_RESOURCE_DESC`].
    union ResourceUnion([u64; 16]) {
        array: ResourceArray,
        mipmap: ResourceMipmap,
        linear: ResourceLinear,
        pitch2D: ResourcePitch2D,
        reserved: ResourceReserved,
    }
}

mirrors! {
    /// The memory behind a texture or a surface.
    #[derive(Eq, Hash)]
    struct CUDA_RESOURCE_DESC {
        resType: CUresourcetype,
        _pad0: Padding,
        res: ResourceUnion,
        flags: u32,
        _pad1: Padding,
    }

    /// How a texture is sampled.
    #[derive(Debug)]
    struct CUDA_TEXTURE_DESC {
        addressMode: [CUaddress_mode; 3],
        filterMode: CUfilter_mode,
        flags: TextureFlags,
        maxAnisotropy: u32,
        mipmapFilterMode: CUfilter_mode,
        mipmapLevelBias: f32,
        minMipmapLevelClamp: f32,
        maxMipmapLevelClamp: f32,
        borderColor: [f32; 4],
        reserved: [i32; 12],
    }

    /// The format, levels and layers through which a texture sees its array.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_RESOURCE_VIEW_DESC {
        format: CUresourceViewFormat,
        _pad0: Padding,
        width: usize,
        height: usize,
        depth: usize,
        firstMipmapLevel: u32,
        lastMipmapLevel: u32,
        firstLayer: u32,
        lastLayer: u32,
        reserved: [u32; 16],
    }
}

impl fmt::Debug for CUDA_RESOURCE_DESC {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("CUDA_RESOURCE_DESC");
        out.field("resType", &self.resType);
        match self.resType {
            CU_RESOURCE_TYPE_ARRAY => out.field("res.array", &self.res.array()),
            CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => out.field("res.mipmap", &self.res.mipmap()),
            CU_RESOURCE_TYPE_LINEAR => out.field("res.linear", &self.res.linear()),
            CU_RESOURCE_TYPE_PITCH2D => out.field("res.pitch2D", &self.res.pitch2D()),
            _ => out.field("res", &self.res),
        };
        out.field("flags", &self.flags).finish()
    }
}
