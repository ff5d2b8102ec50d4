//! Texture objects, surface objects and tensor maps.

use std::ptr::null;

use cuda_params::raw::*;

use crate::kernels::{floats, launch, load_kernel, read_floats};
use crate::scene::*;

const OBJECTS_PTX: &str = concat!(include_str!("objects.ptx"), "\0");
pub const TEXELS: [f32; 4] = [1.5, 2.5, 3.5, 4.5];

/// A 1D array of `TEXELS` that surfaces may write.
pub fn texel_array(scene: &Scene) -> CUarray {
    let row = descriptor(CU_AD_FORMAT_FLOAT, [TEXELS.len(), 0, 0]);
    let array = scene.array(CUDA_ARRAY3D_DESCRIPTOR { Flags: ArrayFlags::SURFACE_LDST, ..row });
    call!(cuMemcpyHtoA(array, 0, TEXELS.as_ptr().cast(), size_of_val(&TEXELS)));
    call!(cuCtxSynchronize());
    array
}

fn of_array(array: CUarray) -> CUDA_RESOURCE_DESC {
    CUDA_RESOURCE_DESC {
        resType: CU_RESOURCE_TYPE_ARRAY,
        res: ResourceArray { hArray: array }.into(),
        ..Default::default()
    }
}

fn flat_array(scene: &Scene) -> CUDA_RESOURCE_DESC {
    of_array(scene.array(descriptor(CU_AD_FORMAT_FLOAT, [16, 8, 0])))
}

fn clamping() -> CUDA_TEXTURE_DESC {
    CUDA_TEXTURE_DESC { addressMode: [CU_TR_ADDRESS_MODE_CLAMP; 3], ..Default::default() }
}

#[test]
fn a_texture_keeps_its_resource() {
    let scene = checks("cuTexObjectCreate cuTexObjectGetResourceDesc");
    let pitched = ResourcePitch2D {
        devPtr: scene.device(&[0; 4096]),
        format: CU_AD_FORMAT_FLOAT,
        numChannels: 2,
        width: 10,
        height: 8,
        pitchInBytes: 512,
    };
    let resource =
        CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_PITCH2D, res: pitched.into(), ..Default::default() };
    let texture = make!(scene, cuTexObjectCreate(_, &resource, &clamping(), null()), cuTexObjectDestroy);
    let found = get!(cuTexObjectGetResourceDesc(_, texture));
    assert_eq!((found.resType, found.res.pitch2D()), (CU_RESOURCE_TYPE_PITCH2D, pitched));
}

#[test]
fn a_texture_keeps_its_sampling() {
    let scene = checks("cuTexObjectGetTextureDesc");
    let sampling = CUDA_TEXTURE_DESC {
        addressMode: [CU_TR_ADDRESS_MODE_MIRROR, CU_TR_ADDRESS_MODE_BORDER, CU_TR_ADDRESS_MODE_CLAMP],
        filterMode: CU_TR_FILTER_MODE_LINEAR,
        flags: TextureFlags::NORMALIZED_COORDINATES,
        ..Default::default()
    };
    let resource = flat_array(&scene);
    let texture = make!(scene, cuTexObjectCreate(_, &resource, &sampling, null()), cuTexObjectDestroy);
    let found = get!(cuTexObjectGetTextureDesc(_, texture));
    let same_modes =
        found.addressMode[..2] == sampling.addressMode[..2] && found.filterMode == sampling.filterMode;
    assert!(same_modes && found.flags.contains(sampling.flags), "{found:?}");
}

#[test]
fn a_texture_keeps_its_view() {
    let scene = checks("cuTexObjectGetResourceViewDesc");
    let view = CUDA_RESOURCE_VIEW_DESC {
        format: CU_RES_VIEW_FORMAT_FLOAT_1X32,
        width: 16,
        height: 8,
        ..Default::default()
    };
    let resource = flat_array(&scene);
    let texture = make!(scene, cuTexObjectCreate(_, &resource, &clamping(), &view), cuTexObjectDestroy);
    let found = get!(cuTexObjectGetResourceViewDesc(_, texture));
    assert_eq!((found.format, found.width, found.height), (view.format, 16, 8), "{found:?}");
}

#[test]
fn a_surface_keeps_its_resource() {
    let scene = checks("cuSurfObjectCreate cuSurfObjectGetResourceDesc");
    let array = texel_array(&scene);
    let surface = make!(scene, cuSurfObjectCreate(_, &of_array(array)), cuSurfObjectDestroy);
    let found = get!(cuSurfObjectGetResourceDesc(_, surface));
    assert_eq!((found.resType, found.res.array().hArray), (CU_RESOURCE_TYPE_ARRAY, array));
}

/// Runs a kernel that reads one texel a thread through an object.
fn read_through(scene: &Scene, kernel: &std::ffi::CStr, object: u64) -> Vec<f32> {
    let out = floats(scene, TEXELS.len());
    launch(scene, load_kernel(scene, OBJECTS_PTX, kernel).1, TEXELS.len(), &mut [out.0, object]);
    read_floats(out, TEXELS.len())
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_samples_a_texture() {
    let scene = checks("cuTexObjectCreate");
    let resource = of_array(texel_array(&scene));
    let texture = make!(scene, cuTexObjectCreate(_, &resource, &clamping(), null()), cuTexObjectDestroy);
    assert_eq!(read_through(&scene, c"read_texture", texture.0), TEXELS);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_reads_a_surface() {
    let scene = checks("cuSurfObjectCreate");
    let resource = of_array(texel_array(&scene));
    let surface = make!(scene, cuSurfObjectCreate(_, &resource), cuSurfObjectDestroy);
    assert_eq!(read_through(&scene, c"read_surface", surface.0), TEXELS);
}

fn encode(memory: CUdeviceptr, stride: u64, box_height: u32) -> Result<CUtensorMap, CUresult> {
    let mut map = CUtensorMap::default();
    let sizes = [32_u64, 8];
    let box_sizes = [8, box_height];
    let steps = [1_u32, 1];
    let code = code!(cuTensorMapEncodeTiled(
        &mut map,
        CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        2,
        HostPtr(memory.0 as usize).as_ptr(),
        sizes.as_ptr(),
        &stride,
        box_sizes.as_ptr(),
        steps.as_ptr(),
        CU_TENSOR_MAP_INTERLEAVE_NONE,
        CU_TENSOR_MAP_SWIZZLE_NONE,
        CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    ));
    if code == CUDA_SUCCESS { Ok(map) } else { Err(code) }
}

#[test]
fn a_tensor_map_follows_its_arguments() {
    let scene = checks("cuTensorMapEncodeTiled cuTensorMapReplaceAddress");
    let memory = scene.device(&[0; 4096]);
    let mut map = encode(memory, 128, 4).unwrap();
    assert_eq!(encode(memory, 128, 4), Ok(map));
    for other in [encode(past(memory, 128), 128, 4), encode(memory, 256, 4), encode(memory, 128, 2)] {
        assert_ne!(other.unwrap(), map);
    }
    assert_eq!(encode(memory, 136, 4), Err(CUDA_ERROR_INVALID_VALUE));

    let mut move_by =
        |bytes| code!(cuTensorMapReplaceAddress(&mut map, HostPtr(memory.0 as usize + bytes).as_ptr()));
    assert_eq!([move_by(8), move_by(128)], [CUDA_ERROR_INVALID_VALUE, CUDA_SUCCESS]);
    assert_eq!(encode(past(memory, 128), 128, 4), Ok(map));
}

#[test]
fn an_im2col_map_follows_its_corners() {
    let scene = checks("cuTensorMapEncodeIm2col cuTensorMapEncodeIm2colWide");
    let base = scene.device(&[0; 4096]);
    let sizes = [16_u64, 4, 2];
    let strides = [64_u64, 256];
    let steps = [1_u32; 3];
    macro_rules! encode {
        ($function:ident, $lower:expr, $upper:expr $(, $mode:expr)?) => {{
            let mut map = CUtensorMap::default();
            let code = code!($function(
                &mut map,
                CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
                3,
                HostPtr(base.0 as usize).as_ptr(),
                sizes.as_ptr(),
                strides.as_ptr(),
                $lower,
                $upper,
                16,
                8,
                steps.as_ptr(),
                CU_TENSOR_MAP_INTERLEAVE_NONE,
                $($mode,)?
                CU_TENSOR_MAP_SWIZZLE_64B,
                CU_TENSOR_MAP_L2_PROMOTION_NONE,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            ));
            (code == CUDA_SUCCESS).then_some(map)
        }};
    }
    let plain = |upper: i32| encode!(cuTensorMapEncodeIm2col, &-1, &upper);
    let wide = |upper: i32| encode!(cuTensorMapEncodeIm2colWide, -1, upper, CU_TENSOR_MAP_IM2COL_WIDE_MODE_W);
    for encode in [&plain as &dyn Fn(i32) -> _, &wide] {
        assert_eq!(encode(-4), encode(-4));
        assert_ne!(encode(-4).unwrap(), encode(0).unwrap());
        assert_eq!(encode(-5), None);
    }
}

#[test]
fn the_allocation_class_has_no_effect_on_the_host_back_end() {
    let mut map = CUtensorMap { opaque: [7; 16] };
    let mut class = CU_TENSOR_MAP_ALLOC_CLASS_AUTO;
    let newest = cuda_params::host::driver_of_version(13050);
    // SAFETY: both pointers are to locals.
    unsafe { newest.cuTensorMapSetAllocationClass(&mut map, CU_TENSOR_MAP_ALLOC_CLASS_LARGE, &mut class) }
        .unwrap();
    assert_eq!((map.opaque, class), ([7; 16], CU_TENSOR_MAP_ALLOC_CLASS_SMALL));
}
