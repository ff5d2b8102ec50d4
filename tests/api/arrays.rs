//! Arrays of every format and shape.

use cuda_params::*;

use crate::common::{Outcome, context, random};
use crate::rule;

fn level_bytes(info: &ArrayInfo, level: u32) -> usize {
    info.format.elements(info.shape.level(level).extent()).count().unwrap()
        * info.format.element_bytes().unwrap()
}

/// The array as the driver describes it.
fn read_back(array: &AnyArray) -> Result<ArrayInfo, Error> {
    // SAFETY: `array` outlives the wrapper.
    let wrapper = unsafe {
        match array.as_raw() {
            Resource::MipmappedArray(mipmap) => AnyArray::from_raw_mipmap(array.context(), mipmap, ())?,
            Resource::Array(handle) => AnyArray::from_raw(array.context(), handle, ())?,
            other => panic!("{other:?}"),
        }
    };
    Ok(*wrapper.info())
}

#[test]
fn every_format_and_shape_starts_zeroed_and_keeps_each_level() -> Outcome {
    let ctx = context();
    let shapes = [
        Shape::D1(10),
        Shape::D2(10, 6),
        Shape::D3(10, 6, 5),
        Shape::Layered1D(10, 3),
        Shape::Layered2D(10, 6, 3),
        Shape::Cubemap(10),
        Shape::LayeredCubemap(10, 2),
    ];
    let mut made = 0;
    for format in Format::all().filter(|format| format.planes() == 0) {
        let builders = shapes.into_iter().map(|shape| ArrayDesc::builder(format, shape));
        let descs = builders.flat_map(|builder| [builder.build(), builder.levels(3).build()]).flatten();
        for desc in descs.filter(|desc| desc.info().check(ctx.limits()).is_ok()) {
            let info = desc.info();
            let levels = desc.info().levels.unwrap_or(1);
            let mut array = ctx.create_array(&desc).map_err(|error| format!("{info:?}: {error}"))?;
            assert_eq!(read_back(&array)?, *info);
            for level in 0..levels {
                let mut bytes = vec![1; level_bytes(info, level)];
                array.read_level(level, &mut bytes)?;
                assert!(bytes.iter().all(|&byte| byte == 0), "{info:?} level {level}");
                array.write_level(level, &random(bytes.len(), level.into()))?;
            }
            for level in 0..levels {
                let mut bytes = vec![0; level_bytes(info, level)];
                array.read_level(level, &mut bytes)?;
                assert!(bytes == random::<u8>(bytes.len(), level.into()), "{info:?} level {level}");
            }
            assert_eq!(rule(array.read_level(levels, &mut [])), Rule::NoSuchIndex);
            made += 1;
        }
    }
    assert!(made > 600, "{made}");
    Ok(())
}

#[test]
fn a_large_array_is_zeroed_piece_by_piece() -> Outcome {
    let ctx = context();
    for shape in [Shape::D2(2048, 2100), Shape::D3(1024, 1024, 5)] {
        let array = ctx.array::<u32>(shape)?;
        let last = array.view().slice(Axis::Y, array.extent().height - 1)?;
        assert!(ctx.download(last)?.iter().all(|&texel| texel == 0));
    }
    Ok(())
}

fn check_plane<T: Texel + PartialEq>(array: &mut AnyArray, index: usize, extent: Extent) -> Outcome {
    let ctx = array.context().clone();
    let values = random::<T>(extent.count()?, index as u64);
    assert_eq!(array.plane::<T>(index)?.extent(), extent, "{array:?}");
    assert!(ctx.download(array.plane::<T>(index)?)?.iter().all(|texel| *texel == T::zeroed()), "{array:?}");
    ctx.copy(&values, array.plane_mut(index)?)?;
    assert!(ctx.download(array.plane::<T>(index)?)? == values, "{array:?} plane {index}");
    Ok(())
}

#[test]
fn planar_formats_are_reached_through_their_planes() -> Outcome {
    let ctx = context();
    let mut made = 0;
    let descs = Format::all()
        .filter(|format| format.planes() > 0)
        .flat_map(|format| ArrayDesc::builder(format, (16, 12)).build());
    for desc in descs.filter(|desc| desc.info().check(ctx.limits()).is_ok()) {
        let format = desc.info().format;
        let mut array = ctx.create_array(&desc)?;
        for index in 0..format.planes() {
            let (plane, extent) = format.plane(index, (16, 12).into())?;
            match (plane.scalar(), plane.channels()) {
                (Scalar::U8, 1) => check_plane::<u8>(&mut array, index, extent)?,
                (Scalar::U8, _) => check_plane::<[u8; 2]>(&mut array, index, extent)?,
                (_, 1) => check_plane::<u16>(&mut array, index, extent)?,
                _ => check_plane::<[u16; 2]>(&mut array, index, extent)?,
            }
        }
        assert_eq!(rule(array.plane::<u8>(3)), Rule::NoSuchIndex);
        assert_eq!(rule(array.typed::<u8>()), Rule::PlanarAccess);
        made += 1;
    }
    assert!(made >= 8, "{made}");
    Ok(())
}

#[test]
fn a_format_that_the_driver_lacks_names_the_version_to_install() -> Outcome {
    let desc = ArrayDesc::builder(Format::named(raw::CU_AD_FORMAT_P010)?, (16, 16)).build()?;
    let refused = crate::refusal(Context::host_of_version(11080)?.create_array(&desc));
    assert!(refused.rule == Rule::NeedsNewerDriver && refused.to_string().contains("CUDA 12.8"), "{refused}");
    Ok(())
}

#[test]
fn building_knows_no_device_and_creating_applies_its_limits() -> Outcome {
    let desc = ArrayDesc::builder(Format::of::<u8>(), (1 << 20, 2)).build()?;
    let refused = crate::refusal(context().create_array(&desc));
    assert_eq!((refused.rule, refused.field, refused.limit), (Rule::TooLarge, "width", 131_072));
    assert_eq!(rule(ArrayDesc::builder(Format::of::<u8>(), (4, 0)).build()), Rule::ZeroSize);
    assert_eq!((desc.to_raw_2d()?.Width, desc.to_raw_2d()?.Height), (1 << 20, 2));
    assert_eq!(
        rule(ArrayDesc::builder(Format::of::<u8>(), (4, 4)).surface().build()?.to_raw_2d()),
        Rule::DescriptorNot2D
    );
    Ok(())
}

#[test]
fn a_level_takes_exactly_its_bytes() -> Outcome {
    let mut array = context().array::<u16>((4, 2))?.into_any();
    assert_eq!(rule(array.write_level(0, &[0; 15])), Rule::BufferTooShort);
    assert_eq!(rule(array.write_level(0, &[0; 17])), Rule::WrongCount);
    Ok(())
}
