//! Tensors go into and come out of arrays.

use cuda_params::{Array, Context, Extent, Origin, Shape, Strided, StridedMut, View};
use fastrand::Rng;
use ndarray::{ArrayViewMut, s};

use crate::common::{Outcome, context, cramped_and_roomy, on_gpu, random};
use crate::recipe::{Recipe, Wish};
use crate::store::{Memory, Store, assert_same, in_any_space};

type Texel = [u16; 2];
const TEXEL_BYTES: usize = size_of::<Texel>();

/// Copies random tensors in each kind of memory to a box of the array, and the box to others.
fn both_ways(context: &Context, shape: Shape, origin: Origin, part: Extent, rounds: u64) -> Outcome {
    let streams = cramped_and_roomy(context, None)?;
    let whole = shape.extent();
    let mut array: Array<Texel> = context.array(shape)?;
    let mut texels = vec![0; whole.count()? * TEXEL_BYTES];
    let noise = random::<u8>((2 * texels.len()).max(1 << 20), 1);
    for (round, memory) in (0..rounds).flat_map(|round| Memory::ALL.map(|memory| (round, memory))) {
        let rng = &mut Rng::with_seed(4 * round + memory as u64);
        let stream = &streams[usize::from(round % 2 == 0)];
        let is_queued = rng.bool();
        let shape = &[part.depth, part.height, part.width];
        let wish =
            Wish { shape, element_bytes: TEXEL_BYTES, may_repeat: true, is_flat: false, is_tight: false };
        let src = Recipe::random(rng, wish, &noise);
        let dst = Recipe::random(rng, Wish { may_repeat: false, ..wish }, &noise);

        let mut plan = None;
        in_any_space!(Store::new(context, memory, &noise[..src.room_bytes])?.bytes(), |room| {
            let from = src.tensor(room, |tensor, shape| tensor.broadcast(shape))?;
            let mut to = array.view_mut().crop(origin, part)?;
            plan = plan.or(Some(stream.context().plan(from, &mut to)?.to_string()));
            if is_queued {
                stream.scope(|scope| scope.copy(from, to))
            } else {
                stream.context().copy(from, to)
            }
        })?;
        let all =
            ArrayViewMut::from_shape((whole.depth, whole.height, whole.width, TEXEL_BYTES), &mut texels);
        let mut inner = all.unwrap().slice_move(s![origin.z.., origin.y.., origin.x.., ..]);
        inner.slice_collapse(s![..part.depth, ..part.height, ..part.width, ..]);
        inner.assign(&src.array(&noise));
        let mut expected = vec![0xa5; dst.room_bytes + 64];
        let mut store = Store::new(context, memory, &expected)?;
        dst.assign(&mut expected, inner.view().into_dyn());
        assert_same(bytemuck::cast_slice(&context.download(&array)?), &texels, (round, memory, plan, &src));

        let plan = in_any_space!(store.bytes_mut(), |room| {
            let (from, mut to) = (array.view().crop(origin, part)?, dst.tensor(room, |_, _| unreachable!())?);
            let plan = stream.context().plan(from, &mut to)?.to_string();
            if is_queued {
                stream.scope(|scope| scope.copy(from, to))?
            } else {
                stream.context().copy(from, to)?
            };
            plan
        });
        assert_same(&store.read(context)?, &expected, (round, memory, plan, &dst));
    }
    Ok(())
}

macro_rules! arrays {
    ($($name:ident: $shape:expr, $origin:expr, $part:expr;)*) => {$(
        #[test]
        fn $name() -> Outcome {
            both_ways(&context(), Shape::from($shape), $origin.into(), $part.into(), if on_gpu() { 8 } else { 2 })
        }
    )*};
}

// All but the last are larger than a buffer of the least staging memory, and are cut along another axis.
arrays! {
    a_row: 5000_usize, 3, 4990;
    a_picture: (130, 70), 0, (130, 70);
    a_crop_of_a_picture: (130, 70), (7, 2), (101, 67);
    a_crop_of_a_volume: (40, 20, 12), (1, 2, 3), (37, 17, 8);
    layers: Shape::Layered2D(90, 50, 3), (0, 0, 1), (90, 50, 2);
    a_column_of_a_volume: (5, 6, 7), (4, 0, 0), (1, 6, 7);
}

#[test]
#[ignore = "needs a GPU"]
fn a_picture_larger_than_the_default_staging_memory() -> Outcome {
    both_ways(&crate::common::gpu(), (2100, 2050).into(), (1, 1).into(), (2099, 2049).into(), 1)
}

#[test]
fn planes_become_the_layers_of_an_array() -> Outcome {
    let context = context();
    let pixels = Vec::from_iter(0..12_u8);
    let mut layers = context.array::<u8>(Shape::Layered2D(2, 2, 3))?;
    let planes = Strided::from(View::packed(&pixels, (3, 2, 2))?).permute([2, 0, 1])?;
    context.copy(planes, &mut layers)?;
    assert_eq!(context.download(&layers)?, [0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11]);
    Ok(())
}

#[test]
fn wide_rows_of_odd_length_leave_an_array() -> Outcome {
    const WIDTH: usize = 32_771;
    let context = context();
    let bytes = random::<u8>(2 * WIDTH, 2);
    let mut flipped = vec![0; 2 * WIDTH];
    let mut array = context.array::<u8>((WIDTH, 2))?;
    context.copy(&bytes, &mut array)?;
    context.copy(&array, StridedMut::packed(&mut flipped, [2, WIDTH])?.flip(0)?)?;
    assert!(flipped == [&bytes[WIDTH..], &bytes[..WIDTH]].concat());
    Ok(())
}
