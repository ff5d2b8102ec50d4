//! Seeded random maps stay inside their views, and on a GPU each byte goes where the model says.
//!
//! `CUDA_PARAMS_TEST_CASES` sets their number.

use std::collections::{BTreeMap, HashSet};

use cuda_params::raw::*;
use cuda_params::space::Device;
use cuda_params::*;
use fastrand::Rng;

use crate::common::{Outcome, context, on_gpu, random};
use crate::tma::Request;

const ARENA_BYTES: usize = 96 << 10;
const GUARD_BYTES: usize = 1024;
/// With its guards, a box fits in the shared memory that any launch gets.
const MOST_BOX_BYTES: usize = 40 << 10;
/// The data types, by their size.
const TYPES: [(usize, &[u32]); 4] =
    [(1, &[0]), (2, &[1, 6, 9]), (4, &[2, 3, 7, 10, 11, 12]), (8, &[4, 5, 8])];

/// A view and a map over it. Lists are innermost first, and count elements.
#[derive(Debug)]
struct Case {
    element: usize,
    data_type: CUtensorMapDataType,
    interleave: CUtensorMapInterleave,
    swizzle: CUtensorMapSwizzle,
    promotion: CUtensorMapL2promotion,
    fills_nan: bool,
    stores: bool,
    first: usize,
    shape: Vec<usize>,
    strides: Vec<usize>,
    /// For im2col, the first two are the channels and the pixels.
    box_size: Vec<u32>,
    steps: Vec<u32>,
    /// For each spatial axis of an im2col map: the filter, its dilation, and the padding before and after.
    convolution: Vec<[u32; 4]>,
}

impl Case {
    /// Most are right, and the rest are near misses.
    fn draw(rng: &mut Rng) -> Self {
        let stores = rng.bool();
        let is_im2col = rng.u8(..5) < 2;
        let (element, types) = TYPES[rng.usize(..4)];
        let rank = rng.usize(if is_im2col { 3 } else { 1 }..=5);
        let data_type = types[rng.usize(..types.len())];
        let interleave = if rank >= 3 { rng.u32(..6).saturating_sub(3) } else { 0 };
        let swizzle = rng.u32(..4);
        let piece = 16 / element;
        let group = 16 * interleave as usize / element;
        let mut rarely = {
            let mut rng = rng.fork();
            move || rng.u8(..24) == 0
        };

        let mut shape = Vec::from_iter((0..rank).map(|_| rng.usize(1..=[0, 9, 40, 12, 6, 4][rank])));
        shape[0] = match rng.usize(1..=10) {
            groups if group > 0 => groups * group,
            pieces if rarely() || !stores && rng.bool() => rng.usize(1..=pieces * piece),
            pieces => pieces * piece,
        };
        let alignment = piece.max(group);
        let mut order = Vec::from_iter(1..rank);
        let mut strides = vec![1; rank];
        let mut span = shape[0];
        rng.shuffle(&mut order);
        for axis in order {
            let apart = span.next_multiple_of(alignment) + alignment * rng.usize(..4).saturating_sub(1);
            strides[axis] = if rarely() { alignment * rng.usize(..3) } else { apart };
            span += strides[axis] * (shape[axis] - 1);
        }

        let mut box_size = Vec::from_iter((0..rank).map(|_| rng.u32(1..=[0, 1, 40, 12, 5, 4][rank])));
        let mut steps = Vec::from_iter((0..rank).map(|_| if rng.u8(..3) == 0 { rng.u32(1..=8) } else { 1 }));
        box_size[0] = piece as u32 * rng.u32(1..=if group > 0 { 2 } else { [16, 2, 4, 8][swizzle as usize] });
        if !rarely() {
            *if group > 0 { &mut box_size[rank - 2] } else { &mut steps[0] } = 1;
        }
        let mut convolution = Vec::new();
        if is_im2col {
            box_size[0] = if group > 0 && !rarely() { group as u32 } else { box_size[0] };
            box_size[1] = if rarely() { rng.u32(1..=1024) } else { rng.u32(1..=64) };
            convolution.extend((2..rank).map(|_| {
                let filter = rng.u32(1..=3);
                let dilation = rng.u32(1..=2);
                let reach = (filter - 1) * dilation;
                let pads =
                    if stores && !rarely() { [0, rng.u32(..=reach)] } else { [rng.u32(..4), rng.u32(..4)] };
                [filter, dilation, pads[0], pads[1]]
            }));
        }
        Self {
            element,
            data_type: CUtensorMapDataType(data_type),
            interleave: CUtensorMapInterleave(interleave),
            swizzle: CUtensorMapSwizzle(swizzle),
            promotion: CUtensorMapL2promotion(rng.u32(..4)),
            fills_nan: data_type >= 6 && rng.bool(),
            stores,
            first: GUARD_BYTES / element + alignment * rng.usize(..9),
            shape,
            strides,
            box_size,
            steps,
            convolution,
        }
    }

    /// The offset in the arena of each element of the view.
    fn elements(&self) -> HashSet<usize> {
        let places = self.shape.iter().zip(&self.strides).fold(vec![self.first], |inner, (&size, stride)| {
            (0..size).flat_map(|index| inner.iter().map(move |place| place + index * stride)).collect()
        });
        places.into_iter().map(|place| place * self.element).collect()
    }

    /// Any corner near the tensor. The model refuses those at which the kernel would fault.
    fn corner(&self, rng: &mut Rng) -> Vec<i32> {
        let piece = 16 / self.element;
        let group = 16 * self.interleave.0 as usize / self.element;
        let mut near = |size: usize| {
            if rng.u8(..8) == 0 { rng.i32(-3..size as i32 + 2) } else { rng.i32(0..size as i32) }
        };
        let first = match self.shape[0].checked_div(group) {
            Some(groups) => near(groups),
            None => near(self.shape[0].div_ceil(piece)) * piece as i32,
        };
        [first].into_iter().chain(self.shape[1..].iter().map(|&size| near(size))).collect()
    }
}

enum Map {
    Load(TensorMap<'static, Load>),
    Store(TensorMap<'static, Store>),
}

/// Applies the options that both builders have, and makes the map with `$make`.
macro_rules! finish {
    ($case:expr, $arena:expr, $builder:expr, $make:ident) => {{
        let (case, ctx) = ($case, $arena.context().clone());
        let builder = $builder.data_type(case.data_type).interleave(case.interleave).swizzle(case.swizzle);
        let builder = if case.fills_nan { builder.nan_fill() } else { builder }.l2_promotion(case.promotion);
        let shape = Vec::from_iter(case.shape.iter().rev().copied());
        let strides = Vec::from_iter(case.strides.iter().rev().map(|&stride| stride as isize));
        let room: ViewMut<T, Device> = $arena.view_mut().crop(0, ARENA_BYTES - GUARD_BYTES)?.cast()?;
        Ok(if case.stores {
            Map::Store(
                ctx.$make(builder.for_store(StridedMut::new(room, case.first, shape, strides)?)?)?
                    .into_static()?,
            )
        } else {
            Map::Load(
                ctx.$make(builder.for_load(Strided::new(&room, case.first, shape, strides)?)?)?
                    .into_static()?,
            )
        })
    }};
}

fn tiled<T: TensorElement, const RANK: usize>(
    case: &Case,
    arena: &mut DeviceBuffer<u8>,
) -> Result<Map, Error> {
    let list = |list: &[u32]| <[u32; RANK]>::try_from(list).unwrap();
    finish!(case, arena, Tiling::new(list(&case.box_size)).element_strides(list(&case.steps)), tensor_map)
}

fn im2col<T: TensorElement, const AXES: usize>(
    case: &Case,
    arena: &mut DeviceBuffer<u8>,
) -> Result<Map, Error> {
    let part = |part: usize| std::array::from_fn(|axis| case.convolution[AXES - 1 - axis][part]);
    let convolution = Im2col::<AXES>::new(part(0)).dilation(part(1)).uneven_padding(part(2), part(3));
    let convolution = convolution.stride(std::array::from_fn(|axis| case.steps[1 + axis]));
    finish!(case, arena, convolution.channels(case.box_size[0]).pixels(case.box_size[1]), im2col_map)
}

fn map_of<T: TensorElement>(case: &Case, arena: &mut DeviceBuffer<u8>) -> Result<Map, Error> {
    match case.convolution.len() {
        0 => [tiled::<T, 1>, tiled::<T, 2>, tiled::<T, 3>, tiled::<T, 4>, tiled::<T, 5>]
            [case.shape.len() - 1](case, arena),
        axes => [im2col::<T, 1>, im2col::<T, 2>, im2col::<T, 3>][axes - 1](case, arena),
    }
}

#[test]
fn random_maps_move_what_the_model_says_and_nothing_else() -> Outcome {
    let wanted = std::env::var("CUDA_PARAMS_TEST_CASES")
        .map_or(Ok(if on_gpu() { 20_000 } else { 1000 }), |n| n.parse())?;
    let ctx = context();
    let mut rng = Rng::with_seed(14);
    let mut seen = BTreeMap::new();
    let mut refused = 0;
    let stream = ctx.stream()?;
    let mut arena = ctx.buffer(ARENA_BYTES)?;
    let mut tile = ctx.buffer::<u8>(48 << 10)?;
    let kernels = on_gpu().then(|| ["load_box", "store_box"].map(|name| crate::kernel(&ctx, name).unwrap()));
    let noise = random::<u8>(ARENA_BYTES, 1);
    let tile_noise = random::<u8>(48 << 10, 2);
    // A TF32 load rounds, so it gets numbers that need no rounding.
    let exact =
        Vec::from_iter(random::<u32>(ARENA_BYTES / 4, 3).iter().map(|bits| bits & 0xbeff_e000 | 1 << 24));
    while seen.values().sum::<usize>() < wanted {
        let case = Case::draw(&mut rng);
        let make = [map_of::<u8>, map_of::<u16>, map_of::<u32>, map_of::<u64>][case.element.ilog2() as usize];
        let map = match make(&case, &mut arena) {
            Err(Error::Refused(_)) => {
                refused += 1;
                continue;
            }
            map => map?,
        };
        let layout = match &map {
            Map::Load(map) => *map.box_layout(),
            Map::Store(map) => *map.box_layout(),
        };
        let offsets =
            Vec::from_iter(case.convolution.iter().map(|axis| (rng.u32(..axis[0]) * axis[1]) as u16));
        let moves_at = |corner: Vec<i32>| {
            let moves = if case.stores {
                layout.store(&corner).map(Vec::from_iter)
            } else {
                layout.load(&corner, &offsets).map(Vec::from_iter)
            };
            moves.ok().map(|moves| (corner, moves))
        };
        let tries = (0..30).filter(|_| layout.shared_bytes() <= MOST_BOX_BYTES);
        let Some((corner, moves)) = tries.map(|_| case.corner(&mut rng)).find_map(moves_at) else { continue };
        *seen
            .entry((case.shape.len(), offsets.len(), case.stores, case.interleave.0, case.swizzle.0))
            .or_insert(0) += 1;

        let inside = case.elements();
        let base = case.first * case.element;
        let element = case.element;
        let places = HashSet::<usize>::from_iter(moves.iter().map(|each| each.shared));
        assert!(
            moves.iter().filter_map(|each| each.global).all(|at| inside.contains(&(base + at))),
            "{case:?}"
        );
        assert!(
            places.iter().all(|at| at % element == 0 && at + element <= layout.shared_bytes()),
            "{case:?}"
        );
        assert_eq!([places.len(), moves.len()], [layout.barrier_bytes() / element; 2], "{case:?}");
        let Some([load, store]) = &kernels else { continue };

        // The box lies at an odd multiple of its alignment, between guards.
        let start = layout.shared_alignment() * ((GUARD_BYTES / layout.shared_alignment()) | 1);
        let tile_bytes = start + layout.shared_bytes() + GUARD_BYTES;
        let request = Request {
            start: start as u32,
            tile_bytes: tile_bytes as u32,
            ..Request::new(&layout, &corner, &offsets)
        };
        let rounds = case.data_type.0 >= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32.0;
        let mut global = if rounds { bytemuck::cast_slice(&exact) } else { &noise[..] }.to_vec();
        let mut shared = tile_noise[..tile_bytes].to_vec();
        ctx.copy(&global, &mut arena)?;
        ctx.copy(&shared, tile.view_mut().crop(0, tile_bytes)?)?;
        // SAFETY: both kernels take a map, a request and a tile of the size that it names.
        unsafe {
            match &map {
                Map::Load(map) => stream.launch(load, request.grid(), (map, request, &mut tile))?,
                Map::Store(map) => stream.launch(store, request.grid(), (map, request, &tile))?,
            }
        }
        let fill = [layout.fill(); 4];
        for each in moves {
            let in_tile = &mut shared[start + each.shared..][..element];
            match each.global.map(|at| &mut global[base + at..][..element]) {
                Some(in_tensor) if case.stores => in_tensor.copy_from_slice(in_tile),
                Some(in_tensor) => in_tile.copy_from_slice(in_tensor),
                None if case.stores => {}
                None => in_tile.copy_from_slice(&bytemuck::bytes_of(&fill)[..element]),
            }
        }
        let landed =
            ctx.download(&arena).and_then(|all| Ok((all, ctx.download(tile.view().crop(0, tile_bytes)?)?)));
        assert!(landed.as_ref() == Ok(&(global, shared)), "{:?}, {request:?}, {case:?}", landed.err());
    }
    println!("{wanted} maps of {} kinds ran, and {refused} were refused", seen.len());
    // Tiled ranks 1 and 2, and ranks 3 to 5 with each interleave, tiled and im2col; both ways, with each swizzle.
    assert!(
        seen.len() >= (2 + 3 * 3 * 2) * 2 * 4 * wanted.min(5000) / 5000 && refused > wanted / 20,
        "{seen:?}"
    );
    Ok(())
}
