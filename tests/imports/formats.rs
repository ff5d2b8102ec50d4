//! The format numbers of Vulkan and DXGI, against other crates' tables, and files that use them.

use ash::vk;
use cuda_params::raw::ArrayFlags;
use cuda_params::*;
use ddsfile::{DataFormat, Dds, DxgiFormat};

use crate::common::{Outcome, context, random, rule};
use crate::renderer::image_info;

/// A DDS file of a mipmapped cube, as another crate lays it out.
fn cube_file(format: DxgiFormat) -> Result<Dds, ddsfile::Error> {
    Dds::new_dxgi(ddsfile::NewDxgiParams {
        height: 16,
        width: 16,
        depth: None,
        format,
        mipmap_levels: Some(3),
        array_layers: Some(6),
        caps2: None,
        is_cubemap: true,
        resource_dimension: ddsfile::D3D10ResourceDimension::Texture2D,
        alpha_mode: ddsfile::AlphaMode::Straight,
    })
}

/// The format that ddsfile reads from a file with this number.
fn dxgi(number: u32) -> Result<DxgiFormat, Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    cube_file(DxgiFormat::R8_UNorm)?.write(&mut bytes)?;
    bytes[128..132].copy_from_slice(&number.to_le_bytes());
    Ok(Dds::read(bytes.as_slice())?.get_dxgi_format().ok_or("no format")?)
}

#[test]
fn each_number_has_the_same_name_in_ash_and_in_ddsfile() -> Outcome {
    for format in GraphicsFormat::all().filter(|format| format.vulkan() != 0) {
        let name = format!("{:?}", vk::Format::from(format));
        assert_eq!(
            (format!("{format:?}"), GraphicsFormat::from_vulkan(format.vulkan())),
            (name.clone(), Ok(format))
        );
        let Some(number) = format.dxgi().filter(|_| !is_video(format)) else { continue };
        let changes = [
            ("_BLOCK", ""),
            ("_RGBA", ""),
            ("H_UFLOAT", "H_UF16"),
            ("H_SFLOAT", "H_SF16"),
            ("SFLOAT", "FLOAT"),
            ("SRGB", "UNORM_SRGB"),
        ];
        let name = changes.iter().fold(name, |name, (vulkan, dxgi)| name.replace(vulkan, dxgi));
        let name = name.replace("A2B10G10R10_UNORM_PACK32", "R10G10B10A2_UNORM");
        assert_eq!(
            (format!("{:?}", dxgi(number)?).to_uppercase(), GraphicsFormat::from_dxgi(number)),
            (name, Ok(format))
        );
        let bytes = dxgi(number)?
            .get_block_size()
            .or(dxgi(number)?.get_bits_per_pixel().map(|bits| u32::from(bits) / 8));
        assert_eq!(bytes.map(|bytes| bytes as usize), format.format().element_bytes(), "{format:?}");
    }
    assert_eq!(GraphicsFormat::all().count(), 80);
    assert_eq!(
        [rule(GraphicsFormat::try_from(vk::Format::R8G8B8_UNORM)), rule(GraphicsFormat::from_dxgi(0))],
        [Rule::NoArrayFormat; 2]
    );
    Ok(())
}

pub fn is_video(format: GraphicsFormat) -> bool {
    format.format().planes() > 0 || format.format().encoding() == Encoding::PackedVideo
}

#[test]
fn video_formats_and_packed_bytes_have_array_formats() -> Outcome {
    for (name, code) in [
        (DxgiFormat::NV12, raw::CU_AD_FORMAT_NV12),
        (DxgiFormat::P010, raw::CU_AD_FORMAT_P010),
        (DxgiFormat::P016, raw::CU_AD_FORMAT_P016),
        (DxgiFormat::P208, raw::CU_AD_FORMAT_NV16),
        (DxgiFormat::YUY2, raw::CU_AD_FORMAT_YUY2),
        (DxgiFormat::Y210, raw::CU_AD_FORMAT_Y210),
        (DxgiFormat::Y216, raw::CU_AD_FORMAT_Y216),
        (DxgiFormat::AYUV, raw::CU_AD_FORMAT_AYUV),
        (DxgiFormat::Y410, raw::CU_AD_FORMAT_Y410),
        (DxgiFormat::Y416, raw::CU_AD_FORMAT_Y416),
    ] {
        let format = GraphicsFormat::from_dxgi(name as u32)?.format();
        assert_eq!(format.code(), code);
        match ArrayDesc::builder(format, (16, 16)).build() {
            Ok(desc) => drop(context().create_array(&desc)?),
            Err(refusal) => assert_eq!((name, refusal.rule), (DxgiFormat::YUY2, Rule::HalfBacked)),
        }
    }
    for (packed, bytes) in [
        (vk::Format::A8B8G8R8_UNORM_PACK32, vk::Format::R8G8B8A8_UNORM),
        (vk::Format::A8B8G8R8_SNORM_PACK32, vk::Format::R8G8B8A8_SNORM),
        (vk::Format::A8B8G8R8_UINT_PACK32, vk::Format::R8G8B8A8_UINT),
        (vk::Format::A8B8G8R8_SINT_PACK32, vk::Format::R8G8B8A8_SINT),
        (vk::Format::A8B8G8R8_SRGB_PACK32, vk::Format::R8G8B8A8_SRGB),
    ] {
        let [packed, bytes] = [GraphicsFormat::try_from(packed)?, GraphicsFormat::try_from(bytes)?];
        assert_eq!(
            (packed.format(), packed.is_srgb(), packed.is_bgra()),
            (bytes.format(), bytes.is_srgb(), false)
        );
    }
    assert_eq!(rule(GraphicsFormat::from_vulkan(0)), Rule::NoArrayFormat);
    Ok(())
}

#[test]
fn each_array_format_but_video_has_a_plain_graphics_format() {
    for format in
        Format::all().filter(|format| format.planes() == 0 && format.encoding() != Encoding::PackedVideo)
    {
        let found = GraphicsFormat::of(format).unwrap_or_else(|| panic!("{format:?}"));
        assert!(!found.is_bgra() && !found.is_depth() && found.dxgi().is_some());
        assert_eq!((found.format(), found.is_srgb()), (format, format.is_srgb()));
    }
}

#[test]
fn a_dds_cubemap_loads_face_by_face() -> Outcome {
    let ctx = context();
    for format in [DxgiFormat::BC7_UNorm, DxgiFormat::BC1_UNorm, DxgiFormat::R16G16_Float] {
        let mut file = cube_file(format)?;
        file.data = random(file.data.len(), 4);
        let desc = ArrayDesc::builder(GraphicsFormat::from_dxgi(format as u32)?.format(), Shape::Cubemap(16))
            .levels(3);
        let mut array = ctx.create_array(&desc.build()?)?;
        let mut rest = file.data.as_slice();
        let mut last_level = Vec::new();
        for (face, level) in (0..6).flat_map(|face| (0..3).map(move |level| (face, level))) {
            let bytes = rest.split_off(..array.level_bytes(level)? / 6).ok_or("the file is short")?;
            array.write_layer(level, face, bytes)?;
            last_level.extend(if level == 2 { bytes } else { &[] });
        }
        let mut seen = vec![0; last_level.len()];
        array.read_level(2, &mut seen)?;
        assert!(rest.is_empty() && seen == last_level);
        let face = &mut seen[..last_level.len() / 6];
        array.read_layer(2, 5, face)?;
        assert!(last_level.ends_with(face));
        assert_eq!(
            [rule(array.write_layer(2, 6, face)), rule(array.write_layer(1, 0, face))],
            [Rule::NoSuchIndex, Rule::BufferTooShort]
        );
    }
    Ok(())
}

#[test]
fn a_vulkan_image_gives_its_shape_and_flags() -> Outcome {
    let base = image_info(vk::Format::R16_SFLOAT, (8, 8), 1);
    let cubes = base.flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
    let line = image_info(base.format, (8, 1), 1).image_type(vk::ImageType::TYPE_1D);
    let volume = base.image_type(vk::ImageType::TYPE_3D).extent(vk::Extent3D { depth: 3, ..base.extent });
    for (info, shape) in [
        (line, Shape::D1(8)),
        (line.array_layers(2), Shape::Layered1D(8, 2)),
        (base.array_layers(6), Shape::Layered2D(8, 8, 6)),
        (cubes.array_layers(6), Shape::Cubemap(8)),
        (cubes.array_layers(7), Shape::Layered2D(8, 8, 7)),
        (cubes.array_layers(12), Shape::LayeredCubemap(8, 2)),
        (volume, Shape::D3(8, 8, 3)),
    ] {
        assert_eq!(ImageDesc::from_vulkan(&info)?.info().shape, shape);
    }
    let target = base.usage(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::COLOR_ATTACHMENT);
    assert_eq!(
        ImageDesc::from_vulkan(&target)?.info().flags,
        ArrayFlags::SURFACE_LDST | ArrayFlags::COLOR_ATTACHMENT
    );
    for (info, expected) in [
        (base.tiling(vk::ImageTiling::LINEAR), Rule::LinearTiling),
        (base.tiling(vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT), Rule::ImageKind),
        (base.samples(vk::SampleCountFlags::TYPE_4), Rule::ImageKind),
        (base.flags(vk::ImageCreateFlags::SPARSE_BINDING), Rule::ImageKind),
        (volume.format(vk::Format::D16_UNORM), Rule::ImageKind),
        (base.format(vk::Format::G8_B8R8_2PLANE_420_UNORM), Rule::ImageKind),
        (base.mip_levels(0), Rule::ImportedLevelCount),
        (base.array_layers(0), Rule::ZeroSize),
        (volume.array_layers(2), Rule::WrongCount),
        (base.image_type(vk::ImageType::TYPE_1D), Rule::WrongCount),
    ] {
        assert_eq!(rule(ImageDesc::from_vulkan(&info)), expected);
    }
    Ok(())
}
