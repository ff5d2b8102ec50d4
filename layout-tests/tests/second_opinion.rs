//! At compile time, the mirrors agree field by field with `cuda-driver-sys`, which bindgen made from an
//! older header. It lacks the batch blocks and the tensor map.
#![cfg(target_os = "linux")]

use cuda_driver_sys as sys;
use cuda_params::raw::{
    self,
    layout::{self, Kind, Layout},
};
use memoffset::{offset_of, offset_of_union, span_of};

const fn size_of_field<T, F>(_: fn(&T) -> &F) -> usize {
    size_of::<F>()
}

/// Our `n`th field, not counting holes or fields that later headers added.
const fn field(layout: Layout, mut n: usize) -> Option<&'static layout::Field> {
    let mut fields = layout.fields();
    while let [field, later @ ..] = fields {
        if !matches!(field.layout.kind, Kind::Padding) && field.since.is_none() {
            if n == 0 {
                return Some(field);
            }
            n -= 1;
        }
        fields = later;
    }
    None
}

/// The first name if there are two.
macro_rules! first {
    ($name:ident $($other:ident)?) => {
        stringify!($name)
    };
}

/// Every field of both structs must be listed, in order. `theirs=ours` pairs different names.
macro_rules! agree {
    ($($ours:ident = $theirs:ident { $($field:ident $(= $our_field:ident)?)* })*) => {$(
        const _: () = {
            let ours = layout::of::<raw::$ours>();
            assert!(ours.size == size_of::<sys::$theirs>(), concat!(stringify!($ours), ": size"));
            assert!(ours.align == align_of::<sys::$theirs>(), concat!(stringify!($ours), ": alignment"));
            let _lists_all_of_theirs = |sys::$theirs { $($field: _),* }| ();
            let mut n = 0;
            $(
                let offset = offset_of!(sys::$theirs, $field);
                assert!(
                    matches!(ours.offset_of(&[first!($($our_field)? $field)]), Some(named) if named == offset),
                    concat!(stringify!($ours), ".", stringify!($field), ": offset")
                );
                assert!(
                    field(ours, n).unwrap().layout.size == size_of_field(|block: &sys::$theirs| &block.$field),
                    concat!(stringify!($ours), ".", stringify!($field), ": size")
                );
                n += 1;
            )*
            assert!(field(ours, n).is_none(), concat!(stringify!($ours), " has a field that is not listed"));
        };
    )*};
}

agree! {
    CUDA_MEMCPY2D = CUDA_MEMCPY2D_st {
        srcXInBytes srcY srcMemoryType srcHost srcDevice srcArray srcPitch
        dstXInBytes dstY dstMemoryType dstHost dstDevice dstArray dstPitch
        WidthInBytes Height
    }
    CUDA_MEMCPY3D = CUDA_MEMCPY3D_st {
        srcXInBytes srcY srcZ srcLOD srcMemoryType srcHost srcDevice srcArray reserved0 srcPitch srcHeight
        dstXInBytes dstY dstZ dstLOD dstMemoryType dstHost dstDevice dstArray reserved1 dstPitch dstHeight
        WidthInBytes Height Depth
    }
    CUDA_MEMCPY3D_PEER = CUDA_MEMCPY3D_PEER_st {
        srcXInBytes srcY srcZ srcLOD srcMemoryType srcHost srcDevice srcArray srcContext srcPitch srcHeight
        dstXInBytes dstY dstZ dstLOD dstMemoryType dstHost dstDevice dstArray dstContext dstPitch dstHeight
        WidthInBytes Height Depth
    }
    CUDA_MEMSET_NODE_PARAMS = CUDA_MEMSET_NODE_PARAMS_st { dst pitch value elementSize width height }
    CUDA_ARRAY_DESCRIPTOR = CUDA_ARRAY_DESCRIPTOR_st { Width Height Format NumChannels }
    CUDA_ARRAY3D_DESCRIPTOR = CUDA_ARRAY3D_DESCRIPTOR_st { Width Height Depth Format NumChannels Flags }
    CUDA_TEXTURE_DESC = CUDA_TEXTURE_DESC_st {
        addressMode filterMode flags maxAnisotropy mipmapFilterMode mipmapLevelBias
        minMipmapLevelClamp maxMipmapLevelClamp borderColor reserved
    }
    CUDA_RESOURCE_VIEW_DESC = CUDA_RESOURCE_VIEW_DESC_st {
        format width height depth firstMipmapLevel lastMipmapLevel firstLayer lastLayer reserved
    }
    CUmemLocation = CUmemLocation_st { type_=r#type id }

    CUDA_RESOURCE_DESC = CUDA_RESOURCE_DESC_st { resType res flags }
    ResourceArray = CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_1 { hArray }
    ResourceMipmap = CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_2 { hMipmappedArray }
    ResourceLinear = CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_3 { devPtr format numChannels sizeInBytes }
    ResourcePitch2D = CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_4 {
        devPtr format numChannels width height pitchInBytes
    }
    ResourceReserved = CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_5 { reserved }
}

macro_rules! arms_agree {
    ($($arm:ident)*) => {$(
        const _: () = assert!(
            raw::measured::CUDA_RESOURCE_DESC::res::$arm
                == offset_of!(sys::CUDA_RESOURCE_DESC_st, res)
                    + offset_of_union!(sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1, $arm),
            concat!("CUDA_RESOURCE_DESC.res.", stringify!($arm), ": offset")
        );
    )*};
}

arms_agree!(array mipmap linear pitch2D reserved);

/// That this runs at all shows that it links and starts without libcuda.
#[test]
fn the_two_ends_of_a_copy_span_the_same_bytes() {
    assert_eq!(
        span_of!(raw::CUDA_MEMCPY3D, srcXInBytes..=srcHeight),
        span_of!(sys::CUDA_MEMCPY3D_st, srcXInBytes..=srcHeight)
    );
    assert_eq!(
        span_of!(raw::CUDA_MEMCPY3D, dstXInBytes..=dstHeight),
        span_of!(sys::CUDA_MEMCPY3D_st, dstXInBytes..=dstHeight)
    );
}
