//! The deprecated texture and surface references, which only a GPU driver has.
#![allow(deprecated)]

use cuda_params::raw::*;

use crate::calls::blank;
use crate::kernels::{floats, launch, load_kernel, read_floats};
use crate::scene::*;
use crate::textures::{TEXELS, texel_array};

const REFERENCES_PTX: &str = concat!(include_str!("references.ptx"), "\0");
/// `CU_TRSA_OVERRIDE_FORMAT`, which binding an array to a texture reference demands.
const OVERRIDE_FORMAT: u32 = 1;

/// Make what it binds first, so that the reference is destroyed before that.
fn reference(scene: &Scene) -> CUtexref {
    make!(scene, cuTexRefCreate(_), cuTexRefDestroy)
}

#[track_caller]
fn assert_reads_texels(scene: &Scene, kernel: CUfunction) {
    let out = floats(scene, TEXELS.len());
    launch(scene, kernel, TEXELS.len(), &mut [out.0]);
    assert_eq!(read_floats(out, TEXELS.len()), TEXELS);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_samples_a_bound_texture() {
    let scene = checks("cuModuleGetTexRef cuTexRefSetArray");
    let array = texel_array(&scene);
    let (module, kernel) = load_kernel(&scene, REFERENCES_PTX, c"read_texture");
    let texture = get!(cuModuleGetTexRef(_, module, c"texture_in".as_ptr().cast()));
    call!(cuTexRefSetArray(texture, array, OVERRIDE_FORMAT));
    assert_reads_texels(&scene, kernel);
}

fn bound_surface(scene: &Scene) -> (CUsurfref, CUarray, CUfunction) {
    let array = texel_array(scene);
    let (module, kernel) = load_kernel(scene, REFERENCES_PTX, c"read_surface");
    let surface = get!(cuModuleGetSurfRef(_, module, c"surface_in".as_ptr().cast()));
    call!(cuSurfRefSetArray(surface, array, 0));
    (surface, array, kernel)
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_reads_a_bound_surface() {
    let scene = checks("cuModuleGetSurfRef cuSurfRefSetArray");
    assert_reads_texels(&scene, bound_surface(&scene).2);
}

#[test]
#[ignore = "needs a GPU"]
fn surface_array() {
    let scene = checks("cuSurfRefGetArray");
    let (surface, array, _) = bound_surface(&scene);
    assert_eq!(get!(cuSurfRefGetArray(_, surface)), array);
}

#[test]
#[ignore = "needs a GPU"]
fn array() {
    let scene = checks("cuTexRefCreate cuTexRefSetArray cuTexRefGetArray");
    let array = texel_array(&scene);
    let texture = reference(&scene);
    call!(cuTexRefSetArray(texture, array, OVERRIDE_FORMAT));
    assert_eq!(get!(cuTexRefGetArray(_, texture)), array);
}

#[test]
#[ignore = "needs a GPU"]
fn mipmapped_array() {
    let scene = checks("cuTexRefSetMipmappedArray cuTexRefGetMipmappedArray");
    let wanted = descriptor(CU_AD_FORMAT_FLOAT, [8, 8, 0]);
    let mipmap = make!(scene, cuMipmappedArrayCreate(_, &wanted, 3), cuMipmappedArrayDestroy);
    let texture = reference(&scene);
    call!(cuTexRefSetMipmappedArray(texture, mipmap, OVERRIDE_FORMAT));
    assert_eq!(get!(cuTexRefGetMipmappedArray(_, texture)), mipmap);
}

#[test]
#[ignore = "needs a GPU"]
fn linear_address() {
    let scene = checks("cuTexRefSetAddress cuTexRefGetAddress");
    let memory = scene.device(&[0; 1024]);
    let texture = reference(&scene);
    call!(cuTexRefSetFormat(texture, CU_AD_FORMAT_FLOAT, 1));
    let offset = get!(cuTexRefSetAddress(_, texture, memory, 1024));
    assert_eq!((offset, get!(cuTexRefGetAddress(_, texture))), (0, memory));
}

#[test]
#[ignore = "needs a GPU"]
fn pitched_address() {
    let scene = checks("cuTexRefSetAddress2D");
    let memory = scene.device(&[0; 4096]);
    let texture = reference(&scene);
    let picture = CUDA_ARRAY_DESCRIPTOR { Width: 16, Height: 8, Format: CU_AD_FORMAT_FLOAT, NumChannels: 1 };
    call!(cuTexRefSetAddress2D(texture, &picture, memory, 512));
    assert_eq!(get!(cuTexRefGetAddress(_, texture)), memory);
}

#[test]
#[ignore = "needs a GPU"]
fn format() {
    let scene = checks("cuTexRefSetFormat cuTexRefGetFormat");
    let texture = reference(&scene);
    let mut channels = blank();
    call!(cuTexRefSetFormat(texture, CU_AD_FORMAT_SIGNED_INT16, 2));
    assert_eq!(
        (get!(cuTexRefGetFormat(_, &mut channels, texture)), channels),
        (CU_AD_FORMAT_SIGNED_INT16, 2)
    );
}

#[test]
#[ignore = "needs a GPU"]
fn address_modes() {
    let scene = checks("cuTexRefSetAddressMode cuTexRefGetAddressMode");
    let texture = reference(&scene);
    let modes = [CU_TR_ADDRESS_MODE_MIRROR, CU_TR_ADDRESS_MODE_BORDER];
    for (axis, mode) in (0..).zip(modes) {
        call!(cuTexRefSetAddressMode(texture, axis, mode));
    }
    assert_eq!([0, 1].map(|axis| get!(cuTexRefGetAddressMode(_, texture, axis))), modes);
}

#[test]
#[ignore = "needs a GPU"]
fn mipmap_level_clamp() {
    let scene = checks("cuTexRefSetMipmapLevelClamp cuTexRefGetMipmapLevelClamp");
    let texture = reference(&scene);
    let mut max = blank();
    call!(cuTexRefSetMipmapLevelClamp(texture, 1.0, 3.0));
    assert_eq!((get!(cuTexRefGetMipmapLevelClamp(_, &mut max, texture)), max), (1.0, 3.0));
}

#[test]
#[ignore = "needs a GPU"]
fn border_color() {
    let scene = checks("cuTexRefSetBorderColor cuTexRefGetBorderColor");
    let texture = reference(&scene);
    let mut color = [0.25, 0.5, 0.75, 1.0];
    let mut found = [0.0; 4];
    for axis in 0..3 {
        call!(cuTexRefSetAddressMode(texture, axis, CU_TR_ADDRESS_MODE_BORDER));
    }
    call!(cuTexRefSetBorderColor(texture, color.as_mut_ptr()));
    call!(cuTexRefGetBorderColor(found.as_mut_ptr(), texture));
    assert_eq!(found, color);
}

#[test]
#[ignore = "needs a GPU"]
fn filter_mode() {
    let scene = checks("cuTexRefSetFilterMode cuTexRefGetFilterMode");
    let texture = reference(&scene);
    call!(cuTexRefSetFilterMode(texture, CU_TR_FILTER_MODE_LINEAR));
    assert_eq!(get!(cuTexRefGetFilterMode(_, texture)), CU_TR_FILTER_MODE_LINEAR);
}

#[test]
#[ignore = "needs a GPU"]
fn mipmap_filter_mode() {
    let scene = checks("cuTexRefSetMipmapFilterMode cuTexRefGetMipmapFilterMode");
    let texture = reference(&scene);
    call!(cuTexRefSetMipmapFilterMode(texture, CU_TR_FILTER_MODE_LINEAR));
    assert_eq!(get!(cuTexRefGetMipmapFilterMode(_, texture)), CU_TR_FILTER_MODE_LINEAR);
}

#[test]
#[ignore = "needs a GPU"]
fn mipmap_level_bias() {
    let scene = checks("cuTexRefSetMipmapLevelBias cuTexRefGetMipmapLevelBias");
    let texture = reference(&scene);
    call!(cuTexRefSetMipmapLevelBias(texture, 1.5));
    assert_eq!(get!(cuTexRefGetMipmapLevelBias(_, texture)), 1.5);
}

#[test]
#[ignore = "needs a GPU"]
fn max_anisotropy() {
    let scene = checks("cuTexRefSetMaxAnisotropy cuTexRefGetMaxAnisotropy");
    let texture = reference(&scene);
    call!(cuTexRefSetMaxAnisotropy(texture, 8));
    assert_eq!(get!(cuTexRefGetMaxAnisotropy(_, texture)), 8);
}

#[test]
#[ignore = "needs a GPU"]
fn flags() {
    let scene = checks("cuTexRefSetFlags cuTexRefGetFlags");
    let texture = reference(&scene);
    call!(cuTexRefSetFlags(texture, TextureFlags::NORMALIZED_COORDINATES));
    assert_eq!(get!(cuTexRefGetFlags(_, texture)), TextureFlags::NORMALIZED_COORDINATES);
}
