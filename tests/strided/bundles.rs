//! Small members of a batch that have a pageable end or an array are packed and sent together.

use cuda_params::host::Probe;
use cuda_params::space::{Lasts, Space};
use cuda_params::{Axis, Batch, Context, Error, Extent, IntoView, Stream, View, ViewMut};
use fastrand::Rng;

use crate::common::{Outcome, context, cramped_and_roomy, has_kernels, on_gpu, random};
use crate::store::assert_same;

/// Copies the tiles of `src` to those of `dst` in one batch, and gives the host back end's count of copy calls.
fn tile_by_tile<S: for<'a> Lasts<'a, 'a>, D: for<'a> Lasts<'a, 'a>>(
    context: &Context,
    src: View<u8, S>,
    dst: ViewMut<u8, D>,
) -> Result<usize, Error> {
    let mut batch = Batch::new();
    src.tiles((16, 16))?.zip(dst.tiles((16, 16))?).try_for_each(|(src, dst)| batch.push(src, dst))?;
    assert_eq!(batch.len(), 16_384);
    let probe = Probe::start();
    context.copy_batch(batch)?;
    Ok(probe.calls().iter().filter(|call| call.contains("Memcpy")).count())
}

#[test]
fn thousands_of_small_tiles_take_a_few_calls() -> Outcome {
    const SIZE: (usize, usize) = (2048, 2048);
    let context = context();
    let pixels = random::<u8>(SIZE.0 * SIZE.1, 1);
    let picture = View::packed(&pixels, SIZE)?;
    let mut stack = context.buffer::<u8>((16, 16, 16_384))?;
    let mut atlas = context.array::<u8>(SIZE)?;
    let mut back = [vec![0; pixels.len()], vec![0; pixels.len()]];
    let calls = [
        tile_by_tile(&context, picture, stack.view_mut())?,
        tile_by_tile(&context, stack.view(), ViewMut::packed(&mut back[0], SIZE)?)?,
        tile_by_tile(&context, picture, atlas.view_mut())?,
        tile_by_tile(&context, atlas.view(), ViewMut::packed(&mut back[1], SIZE)?)?,
    ];
    // With an array, joining the tiles takes a kernel.
    let joined = &calls[..if has_kernels() { 4 } else { 2 }];
    assert!(on_gpu() || joined.iter().all(|calls| (0..10).contains(calls)), "{calls:?}");
    let rows = (0..16_384 * 16).map(|row| (row / 16 / 128 * 16 + row % 16) * SIZE.0 + row / 16 % 128 * 16);
    let tiles = Vec::from_iter(rows.map(|start| &pixels[start..start + 16])).concat();
    assert_same(&context.download(&stack)?, &tiles, "the stack");
    assert_same(&context.download(&atlas)?, &pixels, "the atlas");
    assert_same(&back[0], &pixels, "from the stack");
    assert_same(&back[1], &pixels, "from the atlas");
    Ok(())
}

const WHOLE: (usize, usize, usize) = (96, 64, 4);
const COUNT: usize = WHOLE.0 * WHOLE.1 * WHOLE.2;

/// Cuts a view into tiles: in a grid, in the rows of an atlas, into whole rows, or anyhow. One seed gives the
/// same tiles of any view, in the same order.
fn cut<S: Space>(whole: ViewMut<u16, S>, seed: u64) -> Vec<ViewMut<u16, S>> {
    fn split<'a, S: Space>(
        rng: &mut Rng,
        parts: Vec<ViewMut<'a, u16, S>>,
        axis: Axis,
        most: usize,
    ) -> Vec<ViewMut<'a, u16, S>> {
        let mut pieces = Vec::new();
        for mut rest in parts {
            while !rest.is_empty() {
                let piece = rng.usize(1..=most);
                let length = rest.extent().along(axis);
                let (first, after) = rest.split_at(axis, piece.min(length)).unwrap();
                pieces.push(first);
                rest = after;
            }
        }
        pieces
    }
    let rng = &mut Rng::with_seed(seed);
    let mut tiles = if seed.is_multiple_of(4) {
        whole.tiles((rng.usize(5..40), rng.usize(4..20), rng.usize(1..3))).unwrap().collect()
    } else {
        let slabs = split(rng, vec![whole], Axis::Z, 2);
        let rows = split(rng, slabs, Axis::Y, if seed % 4 == 1 { 3 } else { 24 });
        if seed % 4 == 1 { rows } else { split(rng, rows, Axis::X, if seed % 4 == 2 { 16 } else { 96 }) }
    };
    if rng.u8(..3) == 0 {
        rng.shuffle(&mut tiles);
    }
    // Some are left out, so that there are gaps to check.
    let sparseness = rng.choice([3, 50, 1000]).unwrap();
    tiles.retain(|_| rng.usize(..sparseness) > 0);
    tiles
}

/// The tiles, or as many packed ones in a row.
fn ends<S: Space>(whole: ViewMut<u16, S>, seed: u64, stack: Option<Stack<S>>) -> Vec<ViewMut<u16, S>> {
    match stack {
        Some(stack) => stack(whole, seed),
        None => cut(whole, seed),
    }
}

type Stack<S> = fn(ViewMut<u16, S>, u64) -> Vec<ViewMut<u16, S>>;

fn stacked<S: cuda_params::space::Linear>(whole: ViewMut<u16, S>, seed: u64) -> Vec<ViewMut<u16, S>> {
    let mut model = vec![0; COUNT];
    let extents =
        Vec::from_iter(cut(ViewMut::packed(&mut model, WHOLE).unwrap(), seed).iter().map(ViewMut::extent));
    let mut rest = Some(whole.reshape(COUNT).unwrap());
    let slot = |extent: Extent| {
        let (slot, after) = rest.take()?.split_at(Axis::X, extent.count().ok()?).ok()?;
        rest = Some(after);
        slot.reshape(extent).ok()
    };
    extents.into_iter().map(slot).collect::<Option<_>>().unwrap()
}

struct Bench {
    context: Context,
    streams: [Stream; 2],
}

impl Bench {
    /// Holds batches of random tiles to a plain loop. An end with a `Stack` is a stack in every other batch.
    fn check<S: for<'a> Lasts<'a, 'a>, D: for<'a> Lasts<'a, 'a>>(
        &self,
        (mut src, src_stack): (ViewMut<u16, S>, Option<Stack<S>>),
        (mut dst, dst_stack): (ViewMut<u16, D>, Option<Stack<D>>),
    ) -> Outcome {
        let mut values = random::<u16>(COUNT, 1);
        let junk = random::<u16>(COUNT, 2);
        let host = Context::host()?;
        self.context.copy(&values, &mut src)?;
        for seed in 0..if on_gpu() { 24 } else { 8 } {
            let rng = &mut Rng::with_seed(!seed);
            let stacks = (src_stack.filter(|_| rng.bool()), dst_stack.filter(|_| rng.bool()));
            let mut expected = junk.clone();
            let from = ends(ViewMut::packed(&mut values, WHOLE)?, seed, stacks.0.and(Some(stacked)));
            let to = ends(ViewMut::packed(&mut expected, WHOLE)?, seed, stacks.1.and(Some(stacked)));
            from.into_iter().zip(to).try_for_each(|(from, to)| host.copy(from, to))?;

            self.context.copy(&junk, &mut dst)?;
            let what = format!(
                "seed {seed}, stacks {:?}, {src:?} to {dst:?}",
                (stacks.0.is_some(), stacks.1.is_some())
            );
            let mut batch = Batch::new();
            let stream = &self.streams[rng.usize(..2)];
            let tiles =
                ends(src.view_mut(), seed, stacks.0).into_iter().zip(ends(dst.view_mut(), seed, stacks.1));
            tiles.into_iter().try_for_each(|(from, to)| batch.push(from, to))?;
            match rng.bool() {
                true => stream.context().copy_batch(batch)?,
                false => stream.scope(|scope| scope.copy_batch(batch))?,
            }
            let found = self.context.download(&dst)?;
            assert_same(bytemuck::cast_slice(&found), bytemuck::cast_slice(&expected), what);
        }
        Ok(())
    }
}

macro_rules! pairs {
    ($($name:ident: $one:ident $one_stack:expr, $other:ident $other_stack:expr;)*) => {$(
        #[test]
        fn $name() -> Outcome {
            let context = context();
            let bench = Bench { streams: cramped_and_roomy(&context, None)?, context };
            let (mut one, mut other) = (pairs!(@new bench $one), pairs!(@new bench $other));
            bench.check((pairs!(@view one $one), $one_stack), (pairs!(@view other $other), $other_stack))?;
            bench.check((pairs!(@view other $other), $other_stack), (pairs!(@view one $one), $one_stack))
        }
    )*};
    (@new $bench:ident pageable) => { vec![0_u16; COUNT] };
    (@new $bench:ident $kind:ident) => { $bench.context.$kind::<u16>(WHOLE)? };
    (@view $memory:ident pageable) => { ViewMut::packed(&mut $memory, WHOLE)? };
    (@view $memory:ident $kind:ident) => { (&mut $memory).into_view() };
}

pairs! {
    pageable_tiles_and_a_buffer: pageable Some(stacked), buffer Some(stacked);
    pageable_tiles_and_a_pitched_buffer: pageable Some(stacked), pitched None;
    pageable_tiles_and_an_array: pageable Some(stacked), array None;
    pinned_tiles_and_an_array: pinned Some(stacked), array None;
    device_tiles_and_an_array: buffer Some(stacked), array None;
}
