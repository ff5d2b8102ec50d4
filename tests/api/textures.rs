//! Texture and surface objects, as far as no kernel is needed.

use cuda_params::host::Probe;
use cuda_params::*;

use crate::common::{Outcome, context};
use crate::{refusal, rule};

#[test]
fn all_four_resources_read_back_into_the_safe_enum() -> Outcome {
    let ctx = context();
    let format = Format::of::<[i16; 2]>();
    let sampler = Sampler::new();
    let array = ctx.array::<[i16; 2]>((8, 4))?;
    let linear = ctx.buffer::<[i16; 2]>(10)?;
    let pitched = ctx.pitched::<[i16; 2]>((8, 4))?;
    let mipmap = ctx.create_array(&ArrayDesc::builder(format, (8, 4)).all_levels().surface().build()?)?;
    assert_eq!(array.texture(sampler)?.resource()?, array.as_raw());
    assert_eq!(mipmap.texture(sampler)?.resource()?, mipmap.as_raw());
    assert_eq!(
        linear.linear_texture(sampler)?.resource()?,
        Resource::Linear { address: linear.device_ptr(), format, size_bytes: 40 }
    );
    let expected =
        Resource::Pitch2D { address: pitched.device_ptr(), format, width: 8, height: 4, pitch_bytes: 512 };
    assert_eq!(pitched.texture(sampler)?.resource()?, expected);
    assert_eq!(mipmap.surface(2)?.resource()?, mipmap.level_texture(2, sampler)?.resource()?);
    let unknown = raw::CUDA_RESOURCE_DESC { resType: raw::CUresourcetype(4), ..Default::default() };
    assert_eq!(rule(Resource::try_from(&unknown)), Rule::UnknownValue);
    Ok(())
}

#[test]
fn every_sampler_setting_reaches_the_driver() -> Outcome {
    let desc =
        ArrayDesc::builder(Format::of::<[u8; 4]>(), Shape::Layered2D(16, 16, 4)).all_levels().build()?;
    let mipmap = context().create_array(&desc)?;
    let sampler = Sampler::new().border([0.25, 0.5, 0.75, 1.0]).address_xyz([
        AddressMode::Mirror,
        AddressMode::Border,
        AddressMode::Wrap,
    ]);
    let sampler =
        sampler.filter(Filter::Linear).level_filter(Filter::Linear).srgb().exact_trilinear().anisotropy(8);
    let sampler = sampler.level_bias(0.5).level_clamp(1.0, 2.0).view_levels(1..4).view_layers(2..4);
    let texture = mipmap.texture(sampler)?;
    let built = sampler.build(mipmap.resource_desc())?;
    // The driver does not give the border colour back; the sampling tests see it.
    let read_back = raw::CUDA_TEXTURE_DESC { borderColor: [0.25, 0.5, 0.75, 1.0], ..texture.texture_desc()? };
    assert_eq!((read_back, texture.view_desc()?.as_ref()), (*built.as_raw(), built.view()));
    let view = built.view().ok_or("no view")?;
    assert_eq!([view.firstMipmapLevel, view.lastMipmapLevel, view.firstLayer, view.lastLayer], [1, 3, 2, 3]);
    assert_eq!(mipmap.texture(Sampler::new())?.view_desc()?, None);
    Ok(())
}

#[test]
fn a_texture_tells_what_to_fetch() -> Outcome {
    let ctx = context();
    let plain = Sampler::new();
    assert_eq!(ctx.array::<u8>(4)?.texture(plain)?.fetch(), Fetch::Unsigned);
    assert_eq!(ctx.array::<i32>(4)?.texture(plain)?.fetch(), Fetch::Signed);
    assert_eq!(ctx.array::<F16>(4)?.texture(plain)?.fetch(), Fetch::Float);
    assert_eq!(ctx.array::<u8>(4)?.texture(plain.normalized_values())?.fetch(), Fetch::Float);
    assert_eq!(ctx.array::<u32>(4)?.texture(plain.view_format(Format::of::<f32>()))?.fetch(), Fetch::Float);
    Ok(())
}

#[test]
fn the_default_sampler_suits_every_format_that_can_be_sampled() -> Outcome {
    let ctx = context();
    for format in
        Format::all().filter(|format| format.planes() == 0 && format.encoding() != Encoding::PackedVideo)
    {
        let array = ctx.create_array(&ArrayDesc::builder(format, (8, 8)).build()?)?;
        assert_eq!(array.texture(Sampler::new()).map(drop), Ok(()), "{format:?}");
    }
    Ok(())
}

#[test]
fn a_pitch_or_base_that_textures_cannot_take_is_refused_with_the_fix() -> Outcome {
    let ctx = context();
    let packed = ctx.buffer::<f32>((30, 4))?;
    let refused = refusal(packed.texture(Sampler::new()));
    assert_eq!(refused.to_string(), "pitch 120 B is not a multiple of 32 B, as textures require; use 128 B");
    let shifted = ResourceDesc::linear(packed.view().reshape(120)?.crop(1, 8)?)?;
    assert_eq!(rule(ctx.texture(shifted, Sampler::new())), Rule::TextureAlignment);
    Ok(())
}

#[test]
fn a_texture_keeps_its_memory_alive_unless_that_is_only_borrowed() -> Outcome {
    let ctx = Context::host()?;
    let probe = Probe::start();
    let buffer = ctx.pitched::<u8>((64, 4))?;
    let texture = ctx
        .texture(ResourceDesc::pitched(buffer.view().crop((0, 1), (8, 2))?)?, Sampler::new())?
        .into_static()?;
    // SAFETY: the buffer outlives the view.
    let borrowed = unsafe { View::<u8, _>::from_device_ptr(buffer.device_ptr(), buffer.layout())? };
    assert_eq!(
        ctx.texture(ResourceDesc::pitched(borrowed)?, Sampler::new())?.into_static().unwrap_err(),
        Error::NotOwned
    );
    drop(buffer);
    assert_eq!(probe.live_objects(), 2);
    drop(texture);
    assert_eq!((probe.live_objects(), probe.faults()), (0, vec![]));
    Ok(())
}

#[test]
fn a_setting_that_the_hardware_would_ignore_or_misread_is_refused() -> Outcome {
    let ctx = context();
    let plain = Sampler::new();
    let floats = ctx.array::<f32>((8, 8))?;
    let bytes = ctx.array::<i8>((8, 8))?;
    let linear = ctx.buffer::<f32>(8)?;
    let ignored = [
        floats.texture(plain.srgb()),
        ctx.array::<u16>((8, 8))?.texture(plain.srgb()),
        floats.texture(plain.level_bias(f32::NAN)),
        linear.linear_texture(plain.filter(Filter::Linear)),
        linear.linear_texture(plain.normalized_coordinates()),
        linear.linear_texture(plain.address(AddressMode::Wrap)),
        linear.linear_texture(plain.border([1.0; 4])),
    ];
    assert_eq!(ignored.map(rule), [Rule::SamplerIgnored; 7]);
    assert_eq!(rule(floats.texture(plain.anisotropy(17))), Rule::OutOfRange);
    let misread = [
        bytes.texture(plain.border([1.0; 4])),
        bytes.texture(plain.border_integers([1 << 31; 4])),
        floats.texture(plain.border_integers([1; 4])),
    ];
    assert_eq!(misread.map(rule), [Rule::BorderKind; 3]);
    let border = plain.border_integers([-1, 0, 1, 2]).build(bytes.resource_desc())?.as_raw().borderColor;
    assert_eq!(border.map(f32::to_bits), [u32::MAX, 0, 1, 2]);
    Ok(())
}

#[test]
fn an_array_that_is_refused_a_type_comes_back() -> Outcome {
    let ctx = context();
    let mut array = ctx.array::<u8>(2)?;
    ctx.copy(&[1, 2], &mut array)?;
    let array = array.into_any().typed::<f32>().unwrap_err().value;
    assert_eq!(ctx.download(&array.typed::<u8>()?)?, [1, 2]);
    Ok(())
}
