//! Kernels sample textures and write surfaces, and the CPU computes what they must see.

use cuda_params::*;

use crate::common::{Outcome, gpu, random};
use crate::kernels::{SAMPLING, kernel};

#[path = "../kernels/sampling.rs"]
mod arguments;
use arguments::{Kind, Point};

const BORDER: f32 = -3.0;

struct Gpu {
    ctx: Context,
    sample: Kernel,
}

impl Gpu {
    fn new() -> Result<Self, Error> {
        let ctx = gpu();
        Ok(Self { sample: kernel(&ctx, SAMPLING, "sample")?, ctx })
    }

    /// Each point's leading channels must be the expected ones.
    #[track_caller]
    fn expect<const N: usize>(
        &self,
        texture: &Texture,
        kind: Kind,
        cases: &[(Point, [f32; N])],
        within: f32,
    ) -> Outcome {
        let points = self.ctx.upload(&cases.iter().map(|case| case.0).collect::<Vec<_>>())?;
        let mut out = self.ctx.buffer::<[f32; 4]>(cases.len())?;
        let fetch = [Fetch::Float, Fetch::Unsigned, Fetch::Signed]
            .iter()
            .position(|&fetch| fetch == texture.fetch())
            .unwrap();
        let args = (texture, kind as u32, fetch as u32, &points, &mut out);
        // SAFETY: the kernel takes these, and one block for each point.
        unsafe { self.ctx.stream()?.launch(&self.sample, Grid::new(cases.len(), 1), args)? };
        for ((point, expected), seen) in cases.iter().zip(self.ctx.download(&out)?) {
            let close = expected.iter().zip(seen).all(|(expected, seen)| (expected - seen).abs() <= within);
            assert!(
                close,
                "{kind:?} at {point:?}: {seen:?}, not {expected:?}; {:?}",
                texture.texture_desc()?
            );
        }
        Ok(())
    }

    fn array<T: Texel>(
        &self,
        builder: ArrayBuilder,
        texel: impl Fn(u32, usize) -> T,
    ) -> Result<Array<T>, Error> {
        let mut array = self.ctx.create_array(&builder.build()?)?.typed()?;
        for level in 0..array.info().levels.unwrap_or(1) {
            let view = array.level_mut(level)?;
            self.ctx.copy(
                &(0..view.extent().count()?).map(|index| texel(level, index)).collect::<Vec<_>>(),
                view,
            )?;
        }
        Ok(array)
    }

    /// An array whose texels are 1000 times their level plus their index.
    fn numbered(&self, shape: Shape, levels: Option<u32>) -> Result<Array<f32>, Error> {
        let builder = ArrayDesc::builder(Format::of::<f32>(), shape);
        self.array(levels.map_or(builder, |levels| builder.levels(levels)), |level, index| {
            (level as usize * 1000 + index) as f32
        })
    }
}

/// The texels that a coordinate, in pixels, touches along one axis, with their weights. `None` is the border.
fn taps(coordinate: f32, size: usize, address: AddressMode, filter: Filter) -> Vec<(Option<usize>, f32)> {
    let resolve = |index: f32| {
        let index = index as isize;
        let size = size as isize;
        let mirrored = index.rem_euclid(2 * size);
        usize::try_from(match address {
            AddressMode::Clamp => index.clamp(0, size - 1),
            AddressMode::Wrap => index.rem_euclid(size),
            AddressMode::Mirror => mirrored.min(2 * size - 1 - mirrored),
            _ => {
                if index < size {
                    index
                } else {
                    -1
                }
            }
        })
        .ok()
    };
    let left = (coordinate - 0.5).floor();
    let weight = (coordinate - 0.5).rem_euclid(1.0);
    match filter {
        Filter::Point => vec![(resolve(coordinate.floor()), 1.0)],
        _ => vec![(resolve(left), 1.0 - weight), (resolve(left + 1.0), weight)],
    }
}

/// What a fetch gives from texels that hold their own index.
fn expected(sizes: &[usize], pixel: &[f32], layer: usize, address: AddressMode, filter: Filter) -> f32 {
    let mut blend = vec![(Some(layer), 1.0)];
    for (&size, &coordinate) in sizes.iter().zip(pixel).rev() {
        let along = taps(coordinate, size, address, filter);
        let step = |(outer, weight): (Option<usize>, f32)| {
            along.iter().map(move |&(index, share)| {
                (outer.zip(index).map(|(outer, index)| outer * size + index), weight * share)
            })
        };
        blend = blend.into_iter().flat_map(step).collect();
    }
    blend.into_iter().map(|(index, weight)| weight * index.map_or(BORDER, |index| index as f32)).sum()
}

#[test]
#[ignore = "needs a GPU"]
fn each_kind_address_mode_and_filter() -> Outcome {
    let gpu = Gpu::new()?;
    let mut rng = fastrand::Rng::with_seed(11);
    let mut pitched = gpu.ctx.pitched::<f32>((8, 4))?;
    gpu.ctx.copy(&gpu.numbered(Shape::D2(8, 4), None)?, &mut pitched)?;
    for (kind, shape, sizes, layers) in [
        (Kind::D1, Some(Shape::D1(8)), &[8][..], 1),
        (Kind::D2, Some(Shape::D2(8, 4)), &[8, 4], 1),
        (Kind::D2, None, &[8, 4], 1),
        (Kind::D3, Some(Shape::D3(8, 4, 2)), &[8, 4, 2], 1),
        (Kind::Layered1D, Some(Shape::Layered1D(8, 3)), &[8], 3),
        (Kind::Layered2D, Some(Shape::Layered2D(8, 4, 3)), &[8, 4], 3),
    ] {
        let array = shape.map(|shape| gpu.numbered(shape, None)).transpose()?;
        let in_pixels = [AddressMode::Clamp, AddressMode::Border].map(|address| (address, false));
        let normalized = [AddressMode::Clamp, AddressMode::Border, AddressMode::Wrap, AddressMode::Mirror]
            .map(|address| (address, true));
        for (address, is_normalized) in in_pixels.into_iter().chain(normalized) {
            for filter in [Filter::Point, Filter::Linear] {
                let sampler = Sampler::new().border([BORDER; 4]).address(address).filter(filter);
                let sampler = if is_normalized { sampler.normalized_coordinates() } else { sampler };
                let texture = array
                    .as_ref()
                    .map_or_else(|| pitched.texture(sampler), |array| array.texture(sampler))?;
                let case = |_| {
                    // Odd quarters never lie on an edge, and even their 3D weights fit the hardware's 8 bits.
                    let pixel: Vec<_> = sizes
                        .iter()
                        .map(|&size| (rng.usize(..size * 6) * 2 + 1) as f32 / 4.0 - size as f32)
                        .collect();
                    let layer = rng.usize(..layers);
                    let mut point = [0.0; 5];
                    point[3] = layer as f32;
                    for (axis, &size) in sizes.iter().enumerate() {
                        point[axis] = pixel[axis] / if is_normalized { size as f32 } else { 1.0 };
                    }
                    (point, [expected(sizes, &pixel, layer, address, filter)])
                };
                gpu.expect(&texture, kind, &(0..200).map(case).collect::<Vec<_>>(), 1e-3)?;
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn linear_memory_is_fetched_by_index() -> Outcome {
    let gpu = Gpu::new()?;
    let values = random::<[i16; 4]>(50, 12);
    let cases: Vec<_> =
        (0..50).map(|index| ([index as f32, 0.0, 0.0, 0.0, 0.0], values[index].map(f32::from))).collect();
    gpu.expect(&gpu.ctx.upload(&values)?.linear_texture(Sampler::new())?, Kind::Index, &cases, 0.0)
}

#[test]
#[ignore = "needs a GPU"]
fn cube_faces_and_layers_are_in_the_order_of_z() -> Outcome {
    let gpu = Gpu::new()?;
    for (kind, shape, cubes) in
        [(Kind::Cube, Shape::Cubemap(3), 1), (Kind::LayeredCube, Shape::LayeredCubemap(3, 2), 2)]
    {
        let middle = |face: usize| {
            let mut point = [0.0, 0.0, 0.0, (face / 6) as f32, 0.0];
            point[face % 6 / 2] = if face.is_multiple_of(2) { 1.0 } else { -1.0 };
            (point, [(face * 9 + 4) as f32])
        };
        let array = gpu.numbered(shape, None)?;
        let cases = (0..cubes * 6).map(middle).collect::<Vec<_>>();
        for sampler in
            [Sampler::new(), Sampler::new().filter(Filter::Linear), Sampler::new().normalized_coordinates()]
        {
            gpu.expect(&array.texture(sampler)?, kind, &cases, 1e-3)?;
        }
    }
    // On the edge between +X and +Y, a seamless filter takes half from each.
    let faces = gpu
        .array(ArrayDesc::builder(Format::of::<f32>(), Shape::Cubemap(4)), |_, index| (index / 16) as f32)?;
    let seamless =
        faces.texture(Sampler::new().filter(Filter::Linear).normalized_coordinates().seamless())?;
    gpu.expect(&seamless, Kind::Cube, &[([1.0, 0.999, 0.0, 0.0, 0.0], [1.0])], 0.05)
}

#[test]
#[ignore = "needs a GPU"]
fn levels_blend_shift_and_clamp() -> Outcome {
    let gpu = Gpu::new()?;
    let builder = ArrayDesc::builder(Format::of::<f32>(), (16, 16)).all_levels();
    let mipmap = gpu.array(builder, |level, _| level as f32)?;
    let blending = Sampler::new().level_filter(Filter::Linear).exact_trilinear();
    for (sampler, levels) in [
        (Sampler::new(), [(0.0, 0.0), (2.25, 2.0), (9.0, 4.0)]),
        (blending, [(0.5, 0.5), (2.25, 2.25), (9.0, 4.0)]),
        (Sampler::new().level_clamp(1.0, 3.0), [(0.0, 1.0), (2.0, 2.0), (4.0, 3.0)]),
        (Sampler::new().level_bias(1.0), [(0.0, 1.0), (2.0, 3.0), (4.0, 4.0)]),
        (Sampler::new().view_levels(2..4), [(0.0, 2.0), (1.0, 3.0), (4.0, 3.0)]),
    ] {
        gpu.expect(
            &mipmap.texture(sampler)?,
            Kind::D2,
            &levels.map(|(asked, seen)| ([0.5, 0.5, 0.0, 0.0, asked], [seen])),
            1e-3,
        )?;
    }
    gpu.expect(&mipmap.level_texture(3, Sampler::new())?, Kind::D2, &[([0.0; 5], [3.0])], 0.0)
}

#[test]
#[ignore = "needs a GPU"]
fn a_view_shifts_layers_and_gather_takes_four_texels() -> Outcome {
    let gpu = Gpu::new()?;
    let layers = gpu.numbered(Shape::Layered2D(2, 2, 4), None)?.texture(Sampler::new().view_layers(2..4))?;
    gpu.expect(&layers, Kind::Layered2D, &[([0.0; 5], [8.0]), ([1.5, 1.5, 0.0, 1.0, 0.0], [15.0])], 0.0)?;
    let array =
        gpu.array(ArrayDesc::builder(Format::of::<f32>(), (4, 4)).gather(), |_, index| index as f32)?;
    gpu.expect(
        &array.texture(Sampler::new())?,
        Kind::Gather,
        &[([2.0, 2.0, 0.0, 0.0, 0.0], [9.0, 10.0, 6.0, 5.0])],
        0.0,
    )
}

#[test]
#[ignore = "needs a GPU"]
fn values_convert_as_format_and_sampler_say() -> Outcome {
    fn check<T: Texel, const N: usize>(
        gpu: &Gpu,
        format: Format,
        texel: T,
        sampler: Sampler,
        seen: [f32; N],
    ) -> Outcome {
        let array = gpu.array(ArrayDesc::builder(format, (4, 4)), |_, _| texel)?;
        gpu.expect(&array.texture(sampler)?, Kind::D2, &[([1.5, 1.5, 0.0, 0.0, 0.0], seen)], 0.01)
    }
    let gpu = Gpu::new()?;
    let plain = Sampler::new();
    let rgba = Format::of::<[u8; 4]>();
    check(&gpu, rgba, [0_u8, 51, 128, 255], plain, [0.0, 51.0, 128.0, 255.0])?;
    check(&gpu, rgba, [0_u8, 51, 102, 255], plain.normalized_values(), [0.0, 0.2, 0.4, 1.0])?;
    check(&gpu, rgba, [0_u8, 128, 255, 51], plain.srgb(), [0.0, 0.216, 1.0, 0.2])?;
    check(&gpu, Format::of::<i8>(), -127_i8, plain.normalized_values(), [-1.0])?;
    check(&gpu, Format::of::<F16>(), F16(0xC100), plain, [-2.5])?;
    check(&gpu, Format::of::<u32>(), 1.5_f32.to_bits(), plain.view_format(Format::of::<f32>()), [1.5])?;
    check(&gpu, Format::named(raw::CU_AD_FORMAT_UNORM_INT16X2)?, [0xFFFF_u16, 0x4000], plain, [1.0, 0.25])?;
    check(&gpu, Format::named(raw::CU_AD_FORMAT_SNORM_INT8X1)?, -127_i8, plain, [-1.0])?;
    check(
        &gpu,
        Format::named(raw::CU_AD_FORMAT_UNORM_INT_101010_2)?,
        1023_u32 | 3 << 30,
        plain,
        [1.0, 0.0, 0.0, 1.0],
    )?;

    // A BC1 block of red and blue, in which every texel takes the second colour.
    let bc1 = Format::named(raw::CU_AD_FORMAT_BC1_UNORM)?;
    let block = [0x001F_F800_u32, 0x5555_5555];
    let blue = [0.0, 0.0, 1.0, 1.0];
    check(&gpu, bc1, block, plain, blue)?;
    check(&gpu, Format::named(raw::CU_AD_FORMAT_BC1_UNORM_SRGB)?, block, plain, blue)?;
    check(&gpu, Format::of::<[u32; 2]>(), block, plain.view_format(bc1), blue)
}

#[test]
#[ignore = "needs a GPU"]
fn a_plane_of_a_video_array_is_sampled() -> Outcome {
    let gpu = Gpu::new()?;
    let mut frame =
        gpu.ctx.create_array(&ArrayDesc::builder(Format::named(raw::CU_AD_FORMAT_NV12)?, (4, 4)).build()?)?;
    gpu.ctx.copy(&[[1_u8, 2], [3, 4], [5, 6], [7, 8]], frame.plane_mut(1)?)?;
    gpu.expect(
        &frame.plane_texture(1, Sampler::new())?,
        Kind::D2,
        &[([0.5, 1.5, 0.0, 0.0, 0.0], [5.0, 6.0])],
        0.0,
    )
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_writes_surfaces() -> Outcome {
    let ctx = gpu();
    let number = kernel(&ctx, SAMPLING, "number")?;
    for (kind, shape) in [
        (Kind::D1, Shape::D1(10)),
        (Kind::D2, Shape::D2(10, 6)),
        (Kind::D3, Shape::D3(10, 6, 4)),
        (Kind::Layered1D, Shape::Layered1D(10, 3)),
        (Kind::Layered2D, Shape::Layered2D(10, 6, 3)),
    ] {
        let builder = ArrayDesc::builder(Format::of::<u32>(), shape).surface();
        for (builder, level) in [(builder, 0), (builder.levels(2), 1)] {
            let array = ctx.create_array(&builder.build()?)?.typed::<u32>()?;
            let extent = array.level(level)?.extent();
            // SAFETY: the kernel takes a surface of this kind, and one block for each texel.
            unsafe {
                ctx.stream()?.launch(
                    &number,
                    Grid::new(extent, 1),
                    (&mut array.surface(level)?, kind as u32),
                )?
            };
            assert!(
                ctx.download(array.level(level)?)?.into_iter().eq(0..extent.count()? as u32),
                "{shape:?} level {level}"
            );
        }
    }
    Ok(())
}
