//! Array descriptors, formats and limits.

use cuda_params::{Check, Format, Shape};

use crate::*;

fn check(size: [usize; 3], pixel: Pixel, flags: ArrayFlags) -> Result<(), Violation> {
    descriptor(size, pixel, flags).check(H100)
}

#[test]
fn shapes() {
    refuses(check([0, 1, 1], U8, PLAIN), Rule::ZeroSize, "width is 0; use at least 1");
    refuses(check([4, 4, 0], U8, LAYERED), Rule::ZeroSize, "layer count is 0");
    refuses(check([4, 0, 1], U8, PLAIN), Rule::DepthWithoutHeight, "depth is 1 but height is 0");
    refuses(check([4, 5, 6], U8, CUBE), Rule::CubemapNotSquare, "a cubemap's height is 5 but its width 4");
    refuses(check([4, 4, 12], U8, CUBE), Rule::CubemapFaces, "a cubemap's depth is 12");
    refuses(check([4, 4, 13], U8, CUBES), Rule::CubemapFaces, "a cubemap's depth is 13");
    for (axis, name) in ["width", "height", "depth"].into_iter().enumerate() {
        let sized =
            |size| descriptor(with([1; 3], |sizes| sizes[axis] = size), U8, PLAIN).check(&Limits::ANY_DEVICE);
        passes(sized(BITS_32));
        let text = format!("{name} 4294967296 does not fit in the 32 bits that the driver keeps");
        refuses(sized(BITS_32 + 1), Rule::Truncated, &text);
    }
    let flat =
        |width| CUDA_ARRAY_DESCRIPTOR { Width: width, Height: 0, Format: F32.0, NumChannels: 1 }.check(H100);
    passes(flat(131_072));
    refuses(
        flat(131_073),
        Rule::TooLarge,
        "width is 131073, above this device's limit of 131072; use at most 131072",
    );
}

/// Each limit alone is set to 12, so that a rule which reads another one shows.
#[test]
fn each_size_has_its_own_limit() {
    macro_rules! cases {
        ($($limit:ident: $size:expr, $flags:expr, $levels:expr;)*) => {$(
            let limits = with(Limits::ANY_DEVICE, |limits| {
                limits.texture_3d_depth_alternate = 0;
                limits.$limit = 12;
            });
            let sized = |n: usize| ArrayInfo::new(&descriptor(($size)(n), U8, $flags), $levels)?.check(&limits);
            passes(sized(12));
            let refusal = sized(18).unwrap_err();
            assert_eq!((refusal.rule, refusal.value, refusal.limit), (Rule::TooLarge, 18, 12), stringify!($limit));
        )*};
    }
    cases! {
        texture_1d_width: |n| [n, 0, 0], PLAIN, None;
        texture_1d_mipmapped_width: |n| [n, 0, 0], PLAIN, Some(1);
        texture_2d_width: |n| [n, 1, 0], PLAIN, None;
        texture_2d_height: |n| [1, n, 0], PLAIN, None;
        texture_2d_mipmapped_width: |n| [n, 1, 0], PLAIN, Some(1);
        texture_2d_mipmapped_height: |n| [1, n, 0], PLAIN, Some(1);
        texture_2d_gather_width: |n| [n, 1, 0], ArrayFlags::TEXTURE_GATHER, Some(1);
        texture_2d_gather_height: |n| [1, n, 0], ArrayFlags::TEXTURE_GATHER, None;
        texture_3d_width: |n| [n, 1, 1], PLAIN, None;
        texture_3d_height: |n| [1, n, 1], PLAIN, None;
        texture_3d_depth: |n| [1, 1, n], PLAIN, None;
        texture_1d_layered_width: |n| [n, 0, 1], LAYERED, None;
        texture_1d_layered_layers: |n| [1, 0, n], LAYERED, None;
        texture_2d_layered_width: |n| [n, 1, 1], LAYERED, None;
        texture_2d_layered_height: |n| [1, n, 1], LAYERED, None;
        texture_2d_layered_layers: |n| [1, 1, n], LAYERED, None;
        texture_cubemap_width: |n| [n, n, 6], CUBE, None;
        texture_cubemap_layered_width: |n| [n, n, 6], CUBES, None;
        texture_cubemap_layered_layers: |n| [1, 1, n], CUBES, None;
        surface_1d_width: |n| [n, 0, 0], SURFACE, None;
        surface_2d_width: |n| [n, 1, 0], SURFACE, None;
        surface_2d_height: |n| [1, n, 0], SURFACE, None;
        surface_3d_width: |n| [n, 1, 1], SURFACE, None;
        surface_3d_height: |n| [1, n, 1], SURFACE, None;
        surface_3d_depth: |n| [1, 1, n], SURFACE, None;
        surface_1d_layered_width: |n| [n, 0, 1], SURFACE | LAYERED, None;
        surface_1d_layered_layers: |n| [1, 0, n], SURFACE | LAYERED, None;
        surface_2d_layered_width: |n| [n, 1, 1], SURFACE | LAYERED, None;
        surface_2d_layered_height: |n| [1, n, 1], SURFACE | LAYERED, None;
        surface_2d_layered_layers: |n| [1, 1, n], SURFACE | LAYERED, None;
        surface_cubemap_width: |n| [n, n, 6], SURFACE | CUBE, None;
        surface_cubemap_layered_width: |n| [n, n, 6], SURFACE | CUBES, None;
        surface_cubemap_layered_layers: |n| [1, 1, n], SURFACE | CUBES, None;
    }
}

#[test]
fn a_narrow_volume_may_be_deeper() {
    passes(check([8192, 8192, 32_768], U8, PLAIN));
    for size in [[8193, 1, 16_385], [1, 8193, 16_385], [1, 1, 32_769]] {
        let text = format!("depth is {}, above this device's limit of 16384", size[2]);
        refuses(check(size, U8, PLAIN), Rule::TooLarge, &text);
    }
}

#[test]
fn levels() {
    let levels = |count| mipmapped(info([16, 9, 64], U8, LAYERED), count).check(H100);
    passes(levels(1).and(levels(5)));
    refuses(levels(0), Rule::LevelCount, "level count is 0, but this shape has room for 5");
    refuses(
        levels(6),
        Rule::LevelCount,
        "level count is 6, but this shape has room for 5; use 1 to 5 levels",
    );
}

#[test]
fn flags() {
    let flagged = |flags| check([4, 4, 0], U8, flags);
    let bits = |bits| flagged(ArrayFlags::from_bits_retain(bits) | SURFACE);
    refuses(bits(0x200), Rule::UnknownFlags, "array flags has the unknown bits 0x200");
    refuses(bits(1 << 31), Rule::Undocumented, "array flags 0x80000000 has no documented meaning here");
    refuses(
        flagged(ArrayFlags::DEPTH_TEXTURE),
        Rule::GraphicsFlag,
        "DEPTH_TEXTURE cannot be asked of a new array",
    );
    refuses(
        flagged(ArrayFlags::COLOR_ATTACHMENT),
        Rule::GraphicsFlag,
        "COLOR_ATTACHMENT cannot be asked of a new array",
    );
    let gather = check([4, 4, 1], U8, LAYERED | ArrayFlags::TEXTURE_GATHER);
    refuses(gather, Rule::GatherShape, "TEXTURE_GATHER is set on an array that is not plain 2D");

    let sparse = ArrayFlags::SPARSE;
    let deferred = ArrayFlags::DEFERRED_MAPPING;
    passes(flagged(sparse).and(flagged(deferred)));
    for (size, flags, name) in [
        ([4, 4, 0], SURFACE, "SURFACE_LDST"),
        ([4, 4, 0], deferred, "DEFERRED_MAPPING"),
        ([4, 4, 6], CUBE, "CUBEMAP"),
        ([4, 0, 2], LAYERED, "a 1D shape"),
    ] {
        refuses(
            check(size, U8, sparse | flags),
            Rule::SparseConflict,
            &format!("SPARSE does not go with {name}"),
        );
    }
    let old = with(*H100, |limits| (limits.sparse_arrays, limits.deferred_mapping_arrays) = (false, false));
    let on_old = |flags| descriptor([4, 4, 0], U8, flags).check(&old);
    passes(on_old(SURFACE));
    refuses(on_old(sparse), Rule::NotOnThisDevice, "array flag 64 is not available on this device");
    refuses(on_old(deferred), Rule::NotOnThisDevice, "array flag 128 is not available on this device");
}

#[test]
fn formats() {
    refuses(Format::new(CUarray_format(4), 1), Rule::UnknownValue, "format 4 is not a known value");
    refuses(
        Format::new(F32.0, 3),
        Rule::ChannelCount,
        "channel count 3 is not 1, 2 or 4; for RGB, use 4 channels",
    );
    refuses(
        Format::new(BC7.0, 3),
        Rule::BuiltInChannels,
        "channel count is 3, but the format has 4 built in",
    );
    passes(check([1, 1, 0], BC7, PLAIN));
    let text = "format CU_AD_FORMAT_BC7_UNORM is block-compressed, but the array is 1D";
    refuses(check([4, 0, 0], BC7, PLAIN), Rule::CompressedShape, text);
    refuses(
        check([4, 4, 0], BC7, SURFACE),
        Rule::SurfaceFormat,
        "format CU_AD_FORMAT_BC7_UNORM cannot back a surface",
    );
}

#[test]
fn a_format_needs_a_driver_that_may_know_it() {
    let on = |pixel, version| {
        descriptor([4, 4, 0], pixel, VIDEO).check(&with(*H100, |limits| limits.driver_version = version))
    };
    passes(on(NV12, 11_080).and(on(AYUV, 12_050)));
    let text = "format CU_AD_FORMAT_AYUV is unknown to this driver; install a driver for CUDA 12.8 or later";
    refuses(on(AYUV, 12_040), Rule::NeedsNewerDriver, text);
    let newest = (CU_AD_FORMAT_UINT8_PLANAR_420, 3);
    passes(on(newest, 13_010));
    assert!(on(newest, 13_000).unwrap_err().to_string().ends_with("CUDA 13.2 or later"));
}

#[test]
fn video() {
    refuses(check([4, 4, 0], NV12, PLAIN), Rule::VideoFlag, "format CU_AD_FORMAT_NV12 is a video format");
    let text = "format CU_AD_FORMAT_AYUV is a video format, but the array is not 2D with one level";
    refuses(check([4, 4, 2], AYUV, VIDEO), Rule::VideoShape, text);
    passes(mipmapped(info([4, 4, 2], AYUV, VIDEO | LAYERED), 1).check(H100));
    refuses(mipmapped(info([4, 4, 0], AYUV, VIDEO), 2).check(H100), Rule::VideoShape, text);
    refuses(
        check([5, 4, 0], AYUV, VIDEO),
        Rule::VideoSize,
        "width 5 is odd, which no video format allows; use 6",
    );
    refuses(check([4, 3, 0], NV12, VIDEO), Rule::VideoSize, "height 3 is odd, which no video format allows");
    let text = "format CU_AD_FORMAT_NV12 is planar, but the array is layered";
    refuses(check([4, 4, 2], NV12, VIDEO | LAYERED), Rule::LayeredPlanes, text);
    passes(check([64, 2, 0], NV12, VIDEO).and(check([66, 34, 0], NV12, VIDEO)));
    let text = "a plane's height is 16 and its rows take over 64 B, which the driver lays out wrongly";
    refuses(check([66, 32, 0], NV12, VIDEO), Rule::FlatPlane, text);
    let text = "format CU_AD_FORMAT_YUY2 gets less memory than copies into it write";
    refuses(check([4, 4, 0], (CU_AD_FORMAT_YUY2, 4), VIDEO), Rule::HalfBacked, text);
}

#[test]
fn planes() {
    let whole = info([16, 8, 0], NV12, VIDEO);
    let chroma = whole.plane(1).unwrap();
    assert_eq!(
        (chroma.shape, chroma.format, chroma.plane_of),
        (Shape::D2(8, 4), Format::of::<[u8; 2]>(), Some(whole.format))
    );
    assert_eq!(info([16, 8, 3], NV12, LAYERED).plane(0).unwrap().shape, Shape::Layered2D(16, 8, 3));
    refuses(whole.plane(2), Rule::NoSuchIndex, "plane 2 does not exist; use an index below 2");
}

#[test]
fn limits_are_read_from_attributes() {
    let value = |wanted| {
        H100.attributes().find(|&(which, _)| which == wanted).map(|(_, value)| value as i32).ok_or(wanted)
    };
    assert_eq!(Limits::from_attributes(13_000, value), Ok(*H100));
    assert!(!Limits::from_attributes(13_000, |_| Ok::<_, ()>(0)).unwrap().sparse_arrays);
    let on = |version| Limits::from_attributes(version, value).unwrap();
    assert!(on(12_000).tensor_maps && !on(11_080).tensor_maps && on(11_030).sparse_arrays);
}

#[test]
fn any_device_asks_for_no_alignment() {
    let any = Limits::ANY_DEVICE;
    assert_eq!(
        [any.texture_alignment_bytes, any.texture_pitch_alignment_bytes, any.surface_alignment_bytes],
        [1; 3]
    );
}
