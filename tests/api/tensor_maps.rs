//! Kernels load and store through tensor maps.

use cuda_params::*;

use crate::common::{Outcome, context, gpu, random};
use crate::kernels::{TMA, kernel};
use crate::rule;

/// As in `tma.cu`.
type Corner = [i32; 5];

fn corner<const RANK: usize>(at: [i32; RANK]) -> Corner {
    std::array::from_fn(|axis| at.get(axis).copied().unwrap_or(0))
}

fn load<T: TensorElement, const RANK: usize>(
    ctx: &Context,
    map: &TensorMap<Load>,
    at: [i32; RANK],
) -> Result<Vec<T>, Error> {
    let (bytes, load) = (map.box_bytes(), kernel(ctx, TMA, "load_box")?);
    let mut out = ctx.buffer::<T>(bytes / size_of::<T>())?;
    let args = (map, RANK as u32, corner(at), &mut out, bytes as u32);
    // SAFETY: the kernel takes a map, its rank, a corner, and room for one box with its size.
    unsafe { ctx.stream()?.launch(&load, Grid::new(1, 64).shared_bytes(bytes), args)? };
    ctx.download(&out)
}

fn store<T: TensorElement>(
    ctx: &Context,
    map: &TensorMap<Store>,
    at: [i32; 2],
    values: &[T],
) -> Result<(), Error> {
    let (bytes, store, values) = (map.box_bytes(), kernel(ctx, TMA, "store_box")?, ctx.upload(values)?);
    let args = (map, 2_u32, corner(at), &values, bytes as u32);
    // SAFETY: the kernel takes a map, its rank, a corner, and one box with its size.
    unsafe { ctx.stream()?.launch(&store, Grid::new(1, 64).shared_bytes(bytes), args) }
}

/// A box of 4 x 2 x 2 ... at (4, 1, 1, ...) in a packed tensor of 8 x 3 x 3 ...
fn check_rank<const RANK: usize>(ctx: &Context) -> Outcome {
    let pick = |first: u32, rest: u32| {
        std::array::from_fn::<_, RANK, _>(|axis| if axis == 0 { first } else { rest })
    };
    let stride = |axis: usize| if axis == 0 { 1 } else { 8 * 3_u32.pow(axis as u32 - 1) };
    let tensor = ctx.upload(&(0..stride(RANK)).collect::<Vec<_>>())?;
    let tiling = Tiling::new(pick(4, 2))
        .shape(pick(8, 3).map(u64::from), std::array::from_fn(|axis| 4 * u64::from(stride(axis))));
    let expected = (0..4 << (RANK - 1)).map(|index: u32| {
        4 + index % 4 + (1..RANK).map(|axis| (1 + (index >> (axis + 1) & 1)) * stride(axis)).sum::<u32>()
    });
    assert_eq!(
        load::<u32, RANK>(ctx, &tensor.load_map(tiling)?, pick(4, 1).map(u32::cast_signed))?,
        expected.collect::<Vec<_>>()
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn shapes_of_every_rank_load_their_box() -> Outcome {
    let ctx = gpu();
    [check_rank::<1>, check_rank::<2>, check_rank::<3>, check_rank::<4>, check_rank::<5>]
        .iter()
        .try_for_each(|check| check(&ctx))
}

#[test]
#[ignore = "needs a GPU"]
fn a_view_bounds_its_loads() -> Outcome {
    let ctx = gpu();
    let mut volume = ctx.pitched::<f32>((16, 6, 4))?;
    ctx.copy(&(1..=384_u16).map(f32::from).collect::<Vec<_>>(), &mut volume)?;
    let (part, tiling) = (volume.view().crop((4, 1, 1), (6, 4, 2))?, Tiling::new([4, 1, 2]));
    assert_eq!(
        load::<f32, 3>(&ctx, &ctx.tensor_map(tiling.for_load(part)?)?, [4, 3, 0])?,
        [169.0, 170.0, 0.0, 0.0, 265.0, 266.0, 0.0, 0.0]
    );
    let with_nan = load::<f32, 3>(&ctx, &ctx.tensor_map(tiling.nan_fill().for_load(part)?)?, [4, 3, 0])?;
    assert!(with_nan[1] == 170.0 && with_nan[2].is_nan());
    let every_other_row = volume.load_map(Tiling::new([4, 4, 1]).element_strides([1, 2, 1]))?;
    assert_eq!(
        load::<f32, 3>(&ctx, &every_other_row, [0, 0, 0])?,
        [1.0, 2.0, 3.0, 4.0, 33.0, 34.0, 35.0, 36.0]
    );
    let one_row = ctx.tensor_map(Tiling::new([4, 1]).for_load(volume.view().crop((0, 1), 16)?)?)?;
    assert_eq!(load::<f32, 2>(&ctx, &one_row, [4, 0])?, [21.0, 22.0, 23.0, 24.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_swizzle_permutes_pieces_within_rows() -> Outcome {
    let (ctx, pieces) = (gpu(), random::<[u8; 16]>(64, 13));
    let matrix = ctx.upload(View::packed(pieces.as_flattened(), (128, 8))?)?;
    let seen =
        load::<u8, 2>(&ctx, &matrix.load_map(Tiling::new([128, 8]).swizzle(Swizzle::Bytes128))?, [0, 0])?;
    assert!(seen.chunks(16).enumerate().all(|(index, piece)| piece == pieces[index ^ (index / 8)]));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_store_stays_inside_its_view() -> Outcome {
    let (ctx, values) = (gpu(), random::<u16>(32 * 4, 14));
    let mut matrix = ctx.buffer::<u16>((64, 8))?;
    let map = ctx.tensor_map(Tiling::new([32, 4]).for_store(matrix.view_mut().crop((8, 1), (24, 5))?)?)?;
    store(&ctx, &map, [8, 2], &values)?;
    let mut expected = vec![0; 64 * 8];
    for row in 0..3 {
        expected[(3 + row) * 64 + 16..][..16].copy_from_slice(&values[row * 32..][..16]);
    }
    assert_eq!(ctx.download(&matrix)?, expected);

    let mut narrow = ctx.pitched::<u16>((25, 4))?;
    store(&ctx, &narrow.store_map(Tiling::new([32, 4]))?, [0, 0], &values)?;
    assert!(ctx.download(&narrow)?.chunks(25).eq(values.chunks(32).map(|row| &row[..25])));
    Ok(())
}

#[test]
fn the_box_sets_the_rank_and_the_view_must_fit_it() -> Outcome {
    let volume = context().buffer::<f32>((8, 4, 2))?;
    let args = *Tiling::new([4, 2, 2, 1]).for_load(&volume)?.as_raw();
    assert_eq!((args.tensorRank, args.globalDim, args.globalStrides), (4, [8, 4, 2, 1, 0], [32, 128, 0, 0]));
    assert_eq!(rule(Tiling::new([4, 2]).for_load(&volume)), Rule::TooManyAxes);
    assert_eq!(
        rule(Tiling::new([4, 2, 2]).data_type(raw::CU_TENSOR_MAP_DATA_TYPE_FLOAT64).for_load(&volume)),
        Rule::ElementSize
    );
    volume.load_map(Tiling::new([4, 2, 2]).data_type(raw::CU_TENSOR_MAP_DATA_TYPE_TFLOAT32))?;
    Ok(())
}
