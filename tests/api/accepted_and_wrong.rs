//! Descriptors that the driver accepts and then gets wrong. Each is refused, in a builder and hand-filled.

use cuda_params::raw::*;
use cuda_params::*;

use crate::common::{Outcome, context, random};
use crate::explain::{copy, why, why_texture};
use crate::{refusal, rule};

fn sampler(flags: TextureFlags) -> CUDA_TEXTURE_DESC {
    CUDA_TEXTURE_DESC { addressMode: [CU_TR_ADDRESS_MODE_CLAMP; 3], flags, ..Default::default() }
}

fn pitched(buffer: &DeviceBuffer<u8>, width: usize, height: usize, pitch_bytes: usize) -> CUDA_RESOURCE_DESC {
    Resource::Pitch2D { address: buffer.device_ptr(), format: Format::of::<u8>(), width, height, pitch_bytes }
        .into()
}

fn mipmap() -> Result<AnyArray, Error> {
    context().create_array(&ArrayDesc::builder(Format::of::<f32>(), (16, 16)).all_levels().build()?)
}

#[test]
fn a_download_with_the_devices_pitch() {
    let refused = refusal(ViewMut::pitched(&mut [0_u8; 256], (64, 4), 512));
    assert_eq!((refused.rule, refused.value, refused.limit), (Rule::BufferTooShort, 256, 1600));
}

#[test]
fn a_copy_onto_itself_one_row_down() -> Outcome {
    let ctx = context();
    let bytes = random::<u8>(4096 * 4097, 2);
    let mut buffer = ctx.upload(View::packed(&bytes, (4096, 4097))?)?;
    let block = CUDA_MEMCPY3D { dstY: 1, ..copy(buffer.device_ptr(), buffer.device_ptr(), 4096, 4096) };
    assert_eq!(why(&ctx, &block), Some(Rule::Overlap));
    ctx.copy_within(&mut buffer, (0, 0), (0, 1), (4096, 4096))?;
    assert!(ctx.download(&buffer)?[4096..] == bytes[..4096 * 4096]);
    Ok(())
}

#[test]
fn an_array_wider_than_32_bits() {
    assert_eq!(rule(context().array::<u8>((1 << 32) + 16)), Rule::Truncated);
}

#[test]
fn a_pitched_texture_with_more_rows_than_its_allocation() -> Outcome {
    let buffer = context().buffer::<u8>(512 * 4)?;
    assert_eq!(rule(View::pitched(&buffer, (512, 5), 512)), Rule::BufferTooShort);
    assert_eq!(why(buffer.context(), &pitched(&buffer, 512, 5, 512)), Some(Rule::PastAllocation));
    assert_eq!(why(buffer.context(), &pitched(&buffer, 512, 4, 512)), None);
    Ok(())
}

#[test]
fn a_linear_texture_twice_its_allocation() -> Outcome {
    let buffer = context().buffer::<u8>(1024)?;
    assert_eq!(rule(View::packed(&buffer, 2048)), Rule::BufferTooShort);
    let resource =
        Resource::Linear { address: buffer.device_ptr(), format: Format::of::<u8>(), size_bytes: 2048 };
    assert_eq!(why(buffer.context(), &CUDA_RESOURCE_DESC::from(resource)), Some(Rule::PastAllocation));
    Ok(())
}

#[test]
fn a_pitched_texture_with_a_pitch_below_its_row() -> Outcome {
    let buffer = context().buffer::<u8>(1024)?;
    assert_eq!(rule(View::pitched(&buffer, (64, 4), 32)), Rule::PitchBelowRow);
    assert_eq!(why(buffer.context(), &pitched(&buffer, 64, 4, 32)), Some(Rule::TexturePitchBelowRow));
    Ok(())
}

#[test]
fn wrap_or_mirror_with_pixel_coordinates() -> Outcome {
    let array = context().array::<f32>((4, 4))?;
    for mode in [AddressMode::Wrap, AddressMode::Mirror] {
        assert_eq!(rule(array.texture(Sampler::new().address(mode))), Rule::AddressModeNeedsNormalized);
    }
    assert_eq!(why_texture(&array, &CUDA_TEXTURE_DESC::default()), Some(Rule::AddressModeNeedsNormalized));
    Ok(())
}

#[test]
fn a_mipmap_with_pixel_coordinates() -> Outcome {
    let mipmap = mipmap()?;
    assert_eq!(why_texture(&mipmap, &sampler(TextureFlags::empty())), Some(Rule::MipmapNeedsNormalized));
    assert!(
        Sampler::new()
            .build(mipmap.resource_desc())?
            .as_raw()
            .flags
            .contains(TextureFlags::NORMALIZED_COORDINATES)
    );
    Ok(())
}

#[test]
fn a_mipmap_with_its_upper_clamp_left_at_zero() -> Outcome {
    let mipmap = mipmap()?;
    assert_eq!(
        why_texture(&mipmap, &sampler(TextureFlags::NORMALIZED_COORDINATES)),
        Some(Rule::MipmapClampZero)
    );
    assert_eq!(Sampler::new().build(mipmap.resource_desc())?.as_raw().maxMipmapLevelClamp, 4.0);
    Ok(())
}

#[test]
fn u32_read_as_normalised_floats() -> Outcome {
    let array = context().array::<u32>(4)?;
    assert_eq!(rule(array.texture(Sampler::new().normalized_values())), Rule::IntegerNotNormalizable);
    // The CUDA runtime makes this block to read the integers as they are.
    assert_eq!(why_texture(&array, &sampler(TextureFlags::empty())), None);
    Ok(())
}

#[test]
fn nine_levels_of_a_16_by_16_array() {
    let refused = refusal(ArrayDesc::builder(Format::of::<u8>(), (16, 16)).levels(9).build());
    assert_eq!((refused.rule, refused.value, refused.limit), (Rule::LevelCount, 9, 5));
}

#[test]
fn an_array_copy_of_parts_of_texels() -> Outcome {
    let ctx = context();
    let buffer = ctx.buffer::<u8>(64)?;
    let mut array = ctx.array::<[f32; 4]>((4, 4))?;
    assert_eq!(rule(array.view_mut().cast::<f32>()), Rule::ElementSize);
    let block = CUDA_MEMCPY3D {
        dstMemoryType: CU_MEMORYTYPE_ARRAY,
        dstArray: array.view().array(),
        ..copy(buffer.device_ptr(), CUdeviceptr(0), 16, 1)
    };
    assert_eq!(why(&ctx, &block), None);
    assert_eq!(why(&ctx, &CUDA_MEMCPY3D { dstXInBytes: 4, ..block }), Some(Rule::PartialElement));
    assert_eq!(
        why(&ctx, &CUDA_MEMCPY3D { WidthInBytes: 20, srcPitch: 20, ..block }),
        Some(Rule::PartialElement)
    );
    Ok(())
}

#[test]
fn a_surface_on_an_array_without_the_flag() -> Outcome {
    let array = context().array::<u32>((4, 4))?;
    assert_eq!(rule(array.surface(0)), Rule::SurfaceFlag);
    assert_eq!(
        // SAFETY: the array is alive.
        rule(unsafe { array.context().explain(&SurfaceArgs { resource: array.resource_desc().as_raw() }) }),
        Rule::SurfaceFlag
    );
    Ok(())
}

#[test]
fn a_tensor_map_larger_than_its_allocation_or_at_null() -> Outcome {
    let buffer = context().buffer::<u8>(1024)?;
    let tiling = Tiling::new([16, 4]);
    assert_eq!(rule(tiling.shape([64, 17], [1, 64]).for_load(&buffer)), Rule::BufferTooShort);
    let fitting = *tiling.shape([64, 16], [1, 64]).for_load(&buffer)?.as_raw();
    assert_eq!(why(buffer.context(), &fitting), None);
    assert_eq!(
        why(buffer.context(), &TensorMapTiledArgs { globalDim: [64, 17, 0, 0, 0], ..fitting }),
        Some(Rule::PastAllocation)
    );
    assert_eq!(
        why(buffer.context(), &TensorMapTiledArgs { globalAddress: CUdeviceptr(0), ..fitting }),
        Some(Rule::UncheckedNull)
    );
    Ok(())
}

#[test]
fn a_tensor_store_of_50_byte_rows() -> Outcome {
    let mut buffer = context().buffer::<u8>((128, 8))?;
    let refused = refusal(Tiling::new([64, 8]).for_store(buffer.view_mut().crop(0, (50, 8))?));
    assert_eq!((refused.rule, refused.value, refused.limit), (Rule::TensorStoreTail, 50, 16));
    Ok(())
}
