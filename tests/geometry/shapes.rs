//! Array shapes, their descriptors and their mip levels.

use cuda_params::raw::{ArrayFlags, CUDA_ARRAY3D_DESCRIPTOR};
use cuda_params::{ArrayDesc, Format, Origin, Rule, Shape};

use crate::{broken, positions};

/// Each shape with its descriptor's sizes and flags.
fn spelled(Origin { x, y, z }: Origin) -> [(Shape, [usize; 3], ArrayFlags); 7] {
    let plain = ArrayFlags::empty();
    let layered = ArrayFlags::LAYERED;
    let cubemap = ArrayFlags::CUBEMAP;
    [
        (x.into(), [x, 0, 0], plain),
        ((x, y).into(), [x, y, 0], plain),
        ((x, y, z).into(), [x, y, z], plain),
        (Shape::Layered1D(x, z), [x, 0, z], layered),
        (Shape::Layered2D(x, y, z), [x, y, z], layered),
        (Shape::Cubemap(x), [x, x, 6], cubemap),
        (Shape::LayeredCubemap(x, z), [x, x, 6 * z], layered | cubemap),
    ]
}

fn sizes() -> impl Iterator<Item = Origin> {
    positions((9, 9, 13)).map(|Origin { x, y, z }| (x + 1, y + 1, z + 1).into())
}

#[test]
fn a_descriptor_is_read_if_some_shape_spells_it() {
    let all: std::collections::HashMap<_, _> =
        sizes().flat_map(spelled).map(|(shape, sizes, flags)| ((sizes, flags), shape)).collect();
    for Origin { x, y, z } in positions((4, 4, 14)) {
        for flags in [0, 1, 4, 5].map(ArrayFlags::from_bits_retain) {
            let descriptor =
                CUDA_ARRAY3D_DESCRIPTOR { Width: x, Height: y, Depth: z, Flags: flags, ..Default::default() };
            assert_eq!(Shape::of(&descriptor).ok(), all.get(&([x, y, z], flags)).copied(), "{descriptor:?}");
        }
    }
}

#[test]
fn a_shape_spells_its_descriptor() {
    let build = |shape| ArrayDesc::builder(Format::of::<u8>(), shape).build();
    for (shape, sizes, flags) in sizes().flat_map(spelled) {
        let raw = *build(shape).unwrap().as_raw();
        assert_eq!(([raw.Width, raw.Height, raw.Depth], raw.Flags), (sizes, flags));
        assert_eq!(shape.extent(), (sizes[0], sizes[1].max(1), sizes[2].max(1)).into());
    }
    assert_eq!(broken(build(Shape::D3(4, 4, 0))), Some(Rule::ZeroSize));
    assert_eq!(broken(build(Shape::LayeredCubemap(4, usize::MAX / 6 + 1))), Some(Rule::SizeOverflow));
}

#[test]
fn levels_halve_all_but_the_layers_down_to_one_texel() {
    let halved = |size: usize| (size / 2).max(1);
    for (start, index) in sizes().flat_map(|size| (0..7).map(move |index| (size, index))) {
        let shape = spelled(start)[index].0;
        let mut size = start;
        let mut level = 0;
        let is_volume = matches!(shape, Shape::D3(..));
        loop {
            let here = spelled(size)[index].0;
            assert_eq!(shape.level(level), here);
            size = (halved(size.x), halved(size.y), if is_volume { halved(size.z) } else { size.z }).into();
            level += 1;
            if spelled(size)[index].0 == here {
                assert_eq!((shape.max_levels(), shape.level(64)), (level, here));
                break;
            }
        }
    }
}
