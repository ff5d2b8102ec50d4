//! Arrays, planes and mipmaps.

use cuda_params::raw::*;

use crate::calls::blank;
use crate::scene::*;

/// 256 MiB of `f32`.
const LARGE: [usize; 3] = [8192, 8192, 0];

fn size_and_format(array: CUarray) -> ([usize; 3], CUarray_format, u32) {
    let found = get!(cuArray3DGetDescriptor(_, array));
    ([found.Width, found.Height, found.Depth], found.Format, found.NumChannels)
}

#[test]
fn a_flat_array_keeps_its_descriptor() {
    let scene = checks("cuArrayCreate cuArrayGetDescriptor");
    let wanted = CUDA_ARRAY_DESCRIPTOR { Width: 12, Height: 5, Format: CU_AD_FORMAT_HALF, NumChannels: 2 };
    let array = make!(scene, cuArrayCreate(_, &wanted), cuArrayDestroy);
    assert_eq!(get!(cuArrayGetDescriptor(_, array)), wanted);
}

#[test]
fn every_shape_keeps_its_descriptor() {
    let scene = checks("cuArray3DCreate cuArray3DGetDescriptor");
    for (size, flags) in [
        ([9, 0, 0], ArrayFlags::empty()),
        ([9, 5, 0], ArrayFlags::SURFACE_LDST),
        ([9, 5, 3], ArrayFlags::empty()),
        ([9, 0, 3], ArrayFlags::LAYERED),
        ([9, 5, 3], ArrayFlags::LAYERED),
        ([8, 8, 6], ArrayFlags::CUBEMAP),
        ([8, 8, 12], ArrayFlags::CUBEMAP | ArrayFlags::LAYERED),
    ] {
        let wanted = CUDA_ARRAY3D_DESCRIPTOR { Flags: flags, ..descriptor(CU_AD_FORMAT_FLOAT, size) };
        let array = scene.array(wanted);
        assert_eq!(
            CUDA_ARRAY3D_DESCRIPTOR { _pad0: wanted._pad0, ..get!(cuArray3DGetDescriptor(_, array)) },
            wanted
        );
    }
}

#[test]
fn bad_descriptors_are_refused() {
    let _scene = scene();
    let float = |size| descriptor(CU_AD_FORMAT_FLOAT, size);
    for bad in [
        CUDA_ARRAY3D_DESCRIPTOR { NumChannels: 3, ..float([8, 8, 0]) },
        CUDA_ARRAY3D_DESCRIPTOR { Flags: ArrayFlags::TEXTURE_GATHER, ..float([8, 8, 8]) },
        float([8, 0, 8]),
        float([1 << 20, 1, 0]),
    ] {
        assert_eq!(code!(cuArray3DCreate(&mut blank(), &bad)), CUDA_ERROR_INVALID_VALUE, "{bad:?}");
    }
}

#[test]
fn nv12_has_a_luma_and_a_chroma_plane() {
    let scene = checks("cuArrayGetPlane");
    let picture = descriptor(CU_AD_FORMAT_NV12, [16, 16, 0]);
    let array = scene.array(CUDA_ARRAY3D_DESCRIPTOR {
        NumChannels: 3,
        Flags: ArrayFlags::VIDEO_ENCODE_DECODE,
        ..picture
    });
    let planes = [0, 1].map(|index| size_and_format(get!(cuArrayGetPlane(_, array, index))));
    let byte = CU_AD_FORMAT_UNSIGNED_INT8;
    assert_eq!(planes, [([16, 16, 0], byte, 1), ([8, 8, 0], byte, 2)]);
}

#[test]
fn mip_levels_halve() {
    let scene = checks("cuMipmappedArrayCreate cuMipmappedArrayGetLevel");
    let wanted = descriptor(CU_AD_FORMAT_FLOAT, [10, 4, 0]);
    let mipmap = make!(scene, cuMipmappedArrayCreate(_, &wanted, 4), cuMipmappedArrayDestroy);
    let sizes = [0, 1, 2, 3].map(|level| size_and_format(get!(cuMipmappedArrayGetLevel(_, mipmap, level))).0);
    assert_eq!(sizes, [[10, 4, 0], [5, 2, 0], [2, 1, 0], [1, 1, 0]]);
}

/// The host's figure leaves arrays out; there the scene checks for leaks.
#[track_caller]
fn returns_memory(destroy: impl FnOnce()) {
    let before = free_bytes();
    destroy();
    let after = free_bytes();
    assert!(!on_gpu() || after >= before + (128 << 20), "{before} B free, then {after} B");
}

#[test]
fn destroying_an_array_returns_its_memory() {
    let _scene = checks("cuArrayDestroy");
    let array = get!(cuArray3DCreate(_, &descriptor(CU_AD_FORMAT_FLOAT, LARGE)));
    returns_memory(|| call!(cuArrayDestroy(array)));
}

#[test]
fn destroying_a_mipmap_returns_its_memory() {
    let _scene = checks("cuMipmappedArrayDestroy");
    let mipmap = get!(cuMipmappedArrayCreate(_, &descriptor(CU_AD_FORMAT_FLOAT, LARGE), 2));
    returns_memory(|| call!(cuMipmappedArrayDestroy(mipmap)));
}
