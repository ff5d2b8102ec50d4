//! Resources, samplers, views and surfaces.

use cuda_params::{Check, Fetch, Format, Resource, SurfaceArgs, TextureArgs};

use crate::*;

const ARRAY: Resource = Resource::Array(CUarray(1));
const MIPMAP: Resource = Resource::MipmappedArray(CUmipmappedArray(1));
const NORMALIZED: TextureFlags = TextureFlags::NORMALIZED_COORDINATES;

fn format((code, channels): Pixel) -> Format {
    Format::new(code, channels).unwrap()
}

fn linear(pixel: Pixel, size_bytes: usize) -> Resource {
    Resource::Linear { address: CUdeviceptr(512), format: format(pixel), size_bytes }
}

fn pitched(address: u64, width: usize, height: usize, pitch_bytes: usize) -> Resource {
    Resource::Pitch2D { address: CUdeviceptr(address), format: format(F32), width, height, pitch_bytes }
}

/// Through the mirror, which must give the same resource back.
fn check(resource: Resource) -> Result<(), Violation> {
    let block = CUDA_RESOURCE_DESC::from(resource);
    assert_eq!(Resource::try_from(&block), Ok(resource));
    block.check(H100)
}

fn sampler(flags: TextureFlags) -> CUDA_TEXTURE_DESC {
    CUDA_TEXTURE_DESC {
        addressMode: [CU_TR_ADDRESS_MODE_CLAMP; 3],
        flags,
        maxMipmapLevelClamp: 9.0,
        ..Default::default()
    }
}

fn sample(resource: Resource, array: Option<ArrayInfo>, texture: CUDA_TEXTURE_DESC) -> Result<(), Violation> {
    (TextureArgs { resource: &resource.into(), texture: &texture, view: None }, array.as_ref()).check(H100)
}

#[test]
fn resources() {
    passes(check(ARRAY).and(check(MIPMAP)));
    refuses(check(Resource::Array(CUarray(0))), Rule::NullAddress, "array is null");
    refuses(
        check(Resource::MipmappedArray(CUmipmappedArray(0))),
        Rule::NullAddress,
        "mipmapped array is null",
    );
    let block = CUDA_RESOURCE_DESC::from(ARRAY);
    refuses(
        with(block, |b| b.resType.0 = 4).check(H100),
        Rule::UnknownValue,
        "resource type 4 is not a known value",
    );
    refuses(
        with(block, |b| b.flags = 1).check(H100),
        Rule::ReservedNotZero,
        "resource flags is reserved but not zero",
    );
}

#[test]
fn linear_resources() {
    passes(check(linear(F32, 4)));
    refuses(check(linear(F32, 3)), Rule::EmptyTexture, "texture size 3 holds no texel; use at least 4");
    for (pixel, texel, most) in
        [(U8, 1, 1 << 30), (F32, 4, 1 << 30), ((F32.0, 2), 8, 1 << 29), ((F32.0, 4), 16, 1 << 28)]
    {
        passes(check(linear(pixel, (most + 1) * texel - 1)));
        let text = format!("width is {}, above this device's limit of {most}", most + 1);
        refuses(check(linear(pixel, (most + 1) * texel)), Rule::TooLarge, &text);
    }
    let text = "format CU_AD_FORMAT_UNORM_INT8X1 cannot be sampled from linear or pitched memory";
    refuses(check(linear((CU_AD_FORMAT_UNORM_INT8X1, 1), 4)), Rule::LinearTextureFormat, text);

    let packed = linear((CU_AD_FORMAT_UNORM_INT_101010_2, 4), 4);
    passes(check(packed));
    assert_eq!(
        packed.check(&with(*H100, |l| l.driver_version = 12_000)).unwrap_err().rule,
        Rule::NeedsNewerDriver
    );
    let channels = |count| {
        with(CUDA_RESOURCE_DESC::from(packed), |b| {
            b.res = with(b.res.linear(), |arm| arm.numChannels = count).into()
        })
        .check(H100)
    };
    refuses(channels(2), Rule::Undocumented, "channel count 0x2 has no documented meaning here");
    refuses(channels(3), Rule::BuiltInChannels, "channel count is 3, but the format has 4 built in");
}

#[test]
fn pitched_resources() {
    passes(check(pitched(512, 131_072, 65_000, 2_097_120)).and(check(pitched(512, 8, 1, 32))));
    passes(pitched(4, 3, 1, 12).check(&Limits::ANY_DEVICE));
    refuses(check(pitched(0, 8, 1, 32)), Rule::NullAddress, "address is null");
    let text = "address 0x100 is not a multiple of 512 B, as textures require";
    refuses(check(pitched(256, 8, 1, 32)), Rule::TextureAlignment, text);
    refuses(check(pitched(512, 0, 1, 32)), Rule::EmptyTexture, "texture width 0 holds no texel");
    refuses(check(pitched(512, 8, 0, 32)), Rule::EmptyTexture, "texture height 0 holds no texel");
    refuses(
        check(pitched(512, 131_073, 1, 1 << 20)),
        Rule::TooLarge,
        "width is 131073, above this device's limit of 131072",
    );
    refuses(
        check(pitched(512, 8, 65_001, 32)),
        Rule::TooLarge,
        "height is 65001, above this device's limit of 65000",
    );
    refuses(
        check(pitched(512, 8, 1, 1 << 21)),
        Rule::TooLarge,
        "pitch is 2097152 B, above this device's limit of 2097120 B",
    );
    let text = "pitch 120 B is not a multiple of 32 B, as textures require; use 128 B";
    refuses(check(pitched(512, 8, 1, 120)), Rule::TexturePitchAlignment, text);
    let text = "texture pitch 32 B is below the 36 B that a row takes";
    refuses(check(pitched(512, 9, 1, 32)), Rule::TexturePitchBelowRow, text);
}

#[test]
fn samplers() {
    let changed = |change: fn(&mut CUDA_TEXTURE_DESC)| with(sampler(TextureFlags::all()), change).check(H100);
    passes(changed(|t| t.minMipmapLevelClamp = 9.0));
    refuses(changed(|t| t.addressMode[0].0 = 4), Rule::UnknownValue, "address mode 4 is not a known value");
    refuses(
        changed(|t| t.addressMode[2].0 = 4),
        Rule::Undocumented,
        "address mode 0x4 has no documented meaning here",
    );
    refuses(changed(|t| t.filterMode.0 = 2), Rule::UnknownValue, "filter mode 2 is not a known value");
    refuses(
        changed(|t| t.mipmapFilterMode.0 = 2),
        Rule::UnknownValue,
        "mipmap filter mode 2 is not a known value",
    );
    refuses(
        changed(|t| t.reserved[11] = 1),
        Rule::ReservedNotZero,
        "the texture descriptor's tail is reserved but not zero",
    );
    let bits = |bits| sampler(TextureFlags::from_bits_retain(bits)).check(H100);
    refuses(bits(0x85), Rule::UnknownFlags, "texture flags has the unknown bits 0x80");
    refuses(bits(0x09), Rule::Undocumented, "texture flags 0x8 has no documented meaning here");
    let text = "lower level clamp 9.5 is not at or below the upper clamp, 9";
    refuses(changed(|t| t.minMipmapLevelClamp = 9.5), Rule::LevelClampOrder, text);
    assert_eq!(changed(|t| t.minMipmapLevelClamp = f32::NAN).unwrap_err().rule, Rule::LevelClampOrder);
}

#[test]
fn a_filtered_1d_array_takes_no_border_along_y() {
    let linear = CU_TR_FILTER_MODE_LINEAR;
    let point = CU_TR_FILTER_MODE_POINT;
    for (size, flags, filter, axis, is_refused) in [
        ([4, 0, 0], PLAIN, linear, 1, true),
        ([4, 0, 2], LAYERED, linear, 1, true),
        ([4, 0, 0], PLAIN, point, 1, false),
        ([4, 0, 0], PLAIN, linear, 0, false),
        ([4, 4, 0], PLAIN, linear, 1, false),
    ] {
        let texture = with(sampler(NORMALIZED), |t| {
            (t.filterMode, t.addressMode[axis]) = (filter, CU_TR_ADDRESS_MODE_BORDER);
        });
        let rule = sample(ARRAY, Some(info(size, F32, flags)), texture).err().map(|refusal| refusal.rule);
        assert_eq!(rule, is_refused.then_some(Rule::BorderOnMissingAxis));
    }
}

#[test]
fn wrapping_needs_normalized_coordinates_on_the_axes_in_use() {
    let array = |size, flags| Some(info(size, F32, flags));
    for (resource, array, axes) in [
        (linear(F32, 4), None, 0),
        (pitched(512, 8, 1, 32), array([4, 4, 4], PLAIN), 2),
        (ARRAY, None, 1),
        (ARRAY, array([4, 0, 2], LAYERED), 1),
        (ARRAY, array([4, 4, 0], PLAIN), 2),
        (ARRAY, array([4, 4, 2], LAYERED), 2),
        (ARRAY, array([4, 4, 4], PLAIN), 3),
        (ARRAY, array([4, 4, 6], CUBE), 0),
    ] {
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            let mode =
                |mode, flags| sample(resource, array, with(sampler(flags), |t| t.addressMode[axis] = mode));
            passes(
                mode(CU_TR_ADDRESS_MODE_BORDER, TextureFlags::empty())
                    .and(mode(CU_TR_ADDRESS_MODE_WRAP, NORMALIZED)),
            );
            for wraps in [CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_MIRROR] {
                let refusal = mode(wraps, TextureFlags::empty()).err().map(|v| (v.rule, v.field.to_owned()));
                assert_eq!(
                    refusal,
                    (axis < axes).then(|| (Rule::AddressModeNeedsNormalized, format!("{name} address mode")))
                );
            }
        }
    }
}

#[test]
fn samplers_against_their_arrays() {
    let plain = sampler(TextureFlags::empty());
    refuses(
        sample(MIPMAP, None, plain),
        Rule::MipmapNeedsNormalized,
        "a mipmapped texture's flags lack NORMALIZED_COORDINATES",
    );
    let levels = |levels, clamp| {
        let texture = with(sampler(NORMALIZED), |t| t.maxMipmapLevelClamp = clamp);
        sample(MIPMAP, Some(mipmapped(info([4, 4, 0], F32, PLAIN), levels)), texture)
    };
    passes(levels(1, 0.0).and(levels(2, 0.5)));
    let text = "maxMipmapLevelClamp is 0, which hides every level but the first; use 1, or make the texture on level 0";
    refuses(levels(2, 0.0), Rule::MipmapClampZero, text);

    let seamless = |resource, array| sample(resource, array, sampler(TextureFlags::SEAMLESS_CUBEMAP));
    passes(seamless(ARRAY, None).and(seamless(ARRAY, Some(info([4, 4, 6], F32, CUBES)))));
    let text = "SEAMLESS_CUBEMAP is set on a texture that is not a cubemap";
    refuses(seamless(ARRAY, Some(info([4, 4, 6], F32, LAYERED))), Rule::SeamlessNeedsCubemap, text);
    refuses(seamless(linear(F32, 4), None), Rule::SeamlessNeedsCubemap, text);

    let of = |pixel, flags| sample(ARRAY, Some(info([4, 4, 0], pixel, PLAIN)), sampler(flags));
    let none = TextureFlags::empty();
    let words = (CU_AD_FORMAT_SIGNED_INT32, 1);
    let srgb = (CU_AD_FORMAT_BC7_UNORM_SRGB, 4);
    passes(
        of(U8, none)
            .and(of(BC7, none))
            .and(of(words, TextureFlags::READ_AS_INTEGER))
            .and(of(srgb, TextureFlags::SRGB)),
    );
    // The CUDA runtime makes these, to read the integers as they are.
    passes(of(words, none).and(sample(linear(words, 4), None, plain)));
    refuses(of(srgb, none), Rule::SrgbFlag, "format CU_AD_FORMAT_BC7_UNORM_SRGB stores sRGB values");
    refuses(
        of(AYUV, none),
        Rule::PackedVideoTexture,
        "format CU_AD_FORMAT_AYUV is packed video, which cannot be sampled as it is",
    );
    refuses(of(NV12, none), Rule::PlanarAccess, "format CU_AD_FORMAT_NV12 is stored in 2 planes");

    let plane = |pixel, axis: usize| {
        let texture = with(plain, |t| t.addressMode[axis] = CU_TR_ADDRESS_MODE_BORDER);
        sample(ARRAY, info([4, 4, 0], pixel, VIDEO).plane(0).ok(), texture)
    };
    passes(plane(NV12, 2).and(plane((CU_AD_FORMAT_NV16, 3), 1)));
    refuses(
        plane(NV12, 1),
        Rule::Nv12AddressMode,
        "y address mode is not CLAMP, which the planes of an NV12 array require",
    );
}

#[test]
fn the_type_that_a_fetch_returns() {
    let fetch = |code| {
        [TextureFlags::empty(), TextureFlags::READ_AS_INTEGER]
            .map(|flags| Fetch::of(format((code, 1)), flags))
    };
    assert_eq!(fetch(U8.0), [Fetch::Float, Fetch::Unsigned]);
    assert_eq!(fetch(CU_AD_FORMAT_SIGNED_INT16), [Fetch::Float, Fetch::Signed]);
    assert_eq!([fetch(F32.0), fetch(CU_AD_FORMAT_UNORM_INT8X1)], [[Fetch::Float; 2]; 2]);
}

fn view([width, height, depth]: [usize; 3], format: CUresourceViewFormat) -> CUDA_RESOURCE_VIEW_DESC {
    CUDA_RESOURCE_VIEW_DESC { format, width, height, depth, ..Default::default() }
}

fn through(view: CUDA_RESOURCE_VIEW_DESC, array: ArrayInfo) -> Result<(), Violation> {
    let resource = if array.levels.is_some() { MIPMAP } else { ARRAY };
    (
        TextureArgs { resource: &resource.into(), texture: &sampler(NORMALIZED), view: Some(&view) },
        Some(&array),
    )
        .check(H100)
}

const FLOATS: CUresourceViewFormat = CU_RES_VIEW_FORMAT_FLOAT_1X32;

#[test]
fn views_alone() {
    let changed =
        |change: fn(&mut CUDA_RESOURCE_VIEW_DESC)| with(view([BITS_32; 3], FLOATS), change).check(H100);
    passes(changed(|_| {}));
    refuses(changed(|v| v.format.0 = 0), Rule::ViewWithoutFormat, "view format is NONE");
    refuses(changed(|v| v.format.0 = 35), Rule::UnknownValue, "view format 35 is not a known value");
    let too_large = [changed(|v| v.width += 1), changed(|v| v.height += 1), changed(|v| v.depth += 1)];
    assert_eq!(too_large.map(|outcome| outcome.unwrap_err().rule), [Rule::Truncated; 3]);
    refuses(changed(|v| v.firstMipmapLevel = 1), Rule::ViewRange, "view first level is 1, above 0");
    refuses(changed(|v| v.firstLayer = 1), Rule::ViewRange, "view first layer is 1, above 0");
    refuses(
        changed(|v| v.reserved[15] = 1),
        Rule::ReservedNotZero,
        "the view descriptor's tail is reserved but not zero",
    );
    let on_linear = TextureArgs {
        resource: &linear(F32, 4).into(),
        texture: &sampler(NORMALIZED),
        view: Some(&view([1, 0, 0], FLOATS)),
    }
    .check(H100);
    refuses(on_linear, Rule::ViewNeedsArray, "a resource view is given for linear or pitched memory");
}

#[test]
fn view_formats_and_sizes() {
    let of = |size, format, pixel| through(view(size, format), info([4, 2, 0], pixel, PLAIN));
    let blocks = CU_RES_VIEW_FORMAT_UNSIGNED_BC7;
    let words = (CU_AD_FORMAT_UNSIGNED_INT32, 4);
    passes(of([4, 2, 0], FLOATS, (U8.0, 4)).and(of([4, 2, 0], FLOATS, AYUV)).and(of(
        [16, 8, 0],
        blocks,
        words,
    )));
    let text = "view format CU_AD_FORMAT_FLOAT cannot reinterpret an array of CU_AD_FORMAT_UNSIGNED_INT8";
    refuses(of([4, 2, 0], FLOATS, U8), Rule::ViewFormat, text);
    for (format, pixel) in [(blocks, (F32.0, 4)), (blocks, BC7), (CU_RES_VIEW_FORMAT_FLOAT_4X32, BC7)] {
        assert_eq!(of([4, 2, 0], format, pixel).unwrap_err().rule, Rule::ViewFormat);
    }
    refuses(of([4, 8, 0], blocks, words), Rule::ViewExtent, "view width is 4, but the array calls for 16");
    refuses(of([4, 1, 0], FLOATS, F32), Rule::ViewExtent, "view height is 1, but the array calls for 2");
    refuses(of([4, 2, 1], FLOATS, F32), Rule::ViewExtent, "view depth is 1, but the array calls for 0");
    passes(of([4, 2, 0], CU_RES_VIEW_FORMAT_UINT_1X32, F32));
}

#[test]
fn view_levels_and_layers() {
    let layers = |size, flags, range| {
        through(with(view(size, FLOATS), |v| (v.firstLayer, v.lastLayer) = range), info(size, F32, flags))
    };
    for (size, flags) in [([4, 0, 3], LAYERED), ([4, 4, 3], LAYERED), ([4, 4, 18], CUBES)] {
        passes(layers(size, flags, (0, 2)));
        refuses(
            layers(size, flags, (0, 3)),
            Rule::ViewPastArray,
            "view last layer is 3, but the array's is 2",
        );
    }
    passes(layers([4, 4, 3], LAYERED, (1, 2)).and(layers([4, 0, 0], PLAIN, (0, 0))));
    refuses(
        layers([4, 4, 18], CUBES, (1, 2)),
        Rule::ViewFirstCube,
        "view first layer is 1 on a layered cubemap",
    );
    refuses(layers([4, 4, 6], CUBE, (0, 1)), Rule::ViewRange, "view last layer is 1, above 0");

    let mipmap = mipmapped(info([4, 4, 0], F32, PLAIN), 3);
    let levels = |range| with(view([4, 4, 0], FLOATS), |v| (v.firstMipmapLevel, v.lastMipmapLevel) = range);
    passes(through(levels((1, 2)), mipmap));
    refuses(
        through(levels((1, 3)), mipmap),
        Rule::ViewPastArray,
        "view last level is 3, but the array's is 2",
    );
    let clamped = with(sampler(NORMALIZED), |t| t.maxMipmapLevelClamp = 0.0);
    let hiding = |range| {
        (
            TextureArgs { resource: &MIPMAP.into(), texture: &clamped, view: Some(&levels(range)) },
            Some(&mipmap),
        )
            .check(H100)
    };
    passes(hiding((2, 2)));
    assert_eq!(hiding((1, 2)).map_err(|v| (v.rule, v.limit)), Err((Rule::MipmapClampZero, 1)));
}

#[test]
fn a_view_of_a_normalized_array_reads_its_integers() {
    let array = mipmapped(info([4, 4, 0], (CU_AD_FORMAT_UNORM_INT8X2, 2), PLAIN), 2);
    // SAFETY: the descriptors are never given to a driver.
    let resource = unsafe { cuda_params::ResourceDesc::from_mipmap_handle(CUmipmappedArray(1), &array) };
    let texture = cuda_params::Sampler::new().view_levels(1..2).build(resource).unwrap();
    assert_eq!(
        (texture.view().unwrap().format, texture.fetch()),
        (CU_RES_VIEW_FORMAT_UINT_2X8, Fetch::Float)
    );
}

#[test]
fn surfaces() {
    let on = |resource: Resource, array: Option<ArrayInfo>| {
        (SurfaceArgs { resource: &resource.into() }, array.as_ref()).check(H100)
    };
    let of = |pixel, flags| on(ARRAY, Some(info([4, 4, 0], pixel, flags)));
    passes(on(ARRAY, None).and(of(F32, SURFACE)));
    refuses(on(MIPMAP, None), Rule::SurfaceNeedsArray, "a surface's resource is not an array");
    refuses(on(Resource::Array(CUarray(0)), None), Rule::NullAddress, "array is null");
    refuses(of(F32, PLAIN), Rule::SurfaceFlag, "the array's flags lack SURFACE_LDST");
    refuses(of(BC7, PLAIN), Rule::SurfaceFormat, "format CU_AD_FORMAT_BC7_UNORM cannot back a surface");
    refuses(of(NV12, SURFACE), Rule::PlanarAccess, "format CU_AD_FORMAT_NV12 is stored in 2 planes");
}

/// A range shows only through `explain`, which holds it against its allocation.
#[cfg(feature = "driver")]
#[test]
fn the_bytes_that_textures_and_tensors_cover() {
    let context = cuda_params::Context::host().unwrap();
    let buffer = context.buffer::<u8>(64).unwrap();
    let address = buffer.device_ptr();
    let needs = |outcome: Result<(), cuda_params::Error>| match outcome {
        Err(cuda_params::Error::Refused(violation)) if violation.rule == Rule::PastAllocation => {
            violation.value
        }
        other => panic!("{other:?}"),
    };
    // SAFETY: the blocks hold no handle.
    let texture = |resource: Resource| needs(unsafe { context.explain(&CUDA_RESOURCE_DESC::from(resource)) });
    assert_eq!(texture(Resource::Linear { address, format: format(F32), size_bytes: 68 }), 68);
    assert_eq!(texture(pitched(address.0, 5, 3, 32)), 84);
    let tensor = with(crate::tensor_maps::good(), |args| args.globalAddress = address);
    // SAFETY: the block holds no handle.
    assert_eq!(needs(unsafe { context.explain(&tensor) }), 4 * 512 + 3 * 128 + 40 * 2);
}
