//! Kernels load and store through tensor maps.

use cuda_params::*;

use crate::common::{Outcome, gpu, random};
use crate::kernel;
use crate::tma::Request;

fn load<T: TensorElement, const RANK: usize>(
    ctx: &Context,
    map: &TensorMap<Load>,
    at: [i32; RANK],
) -> Result<Vec<T>, Error> {
    let request = Request::new(map.box_layout(), &at, &[]);
    let load = kernel(ctx, "load_box")?;
    let mut out = ctx.buffer::<T>(map.box_layout().shared_bytes() / size_of::<T>())?;
    // SAFETY: the kernel takes a map, a request and a tile of the size that it names.
    unsafe { ctx.stream()?.launch(&load, request.grid(), (map, request, &mut out))? };
    ctx.download(&out)
}

fn store<T: TensorElement>(
    ctx: &Context,
    map: &TensorMap<Store>,
    at: [i32; 2],
    values: &[T],
) -> Result<(), Error> {
    let request = Request::new(map.box_layout(), &at, &[]);
    let store = kernel(ctx, "store_box")?;
    // SAFETY: the kernel takes a map, a request and a tile of the size that it names.
    unsafe { ctx.stream()?.launch(&store, request.grid(), (map, request, &ctx.upload(values)?)) }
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
    let part = volume.view().crop((4, 1, 1), (6, 4, 2))?;
    let tiling = Tiling::new([4, 1, 2]);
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
    let ctx = gpu();
    let pieces = random::<[u8; 16]>(64, 13);
    let matrix = ctx.upload(View::packed(pieces.as_flattened(), (128, 8))?)?;
    let seen =
        load::<u8, 2>(&ctx, &matrix.load_map(Tiling::new([128, 8]).swizzle(Swizzle::Bytes128))?, [0, 0])?;
    assert!(seen.chunks(16).enumerate().all(|(index, piece)| piece == pieces[index ^ (index / 8)]));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_store_stays_inside_its_view() -> Outcome {
    let ctx = gpu();
    let values = random::<u16>(32 * 4, 14);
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
#[ignore = "needs a GPU"]
fn a_map_at_a_new_address_loads_from_there() -> Outcome {
    let ctx = gpu();
    let first = ctx.upload(&[1_u32; 8])?;
    let second = ctx.upload(&[2_u32, 3, 4, 5, 6, 7, 8, 9])?;
    let map = first.load_map(Tiling::new([4]))?;
    assert_eq!(load::<u32, 1>(&ctx, &map.with_address(&second)?, [4])?, [6, 7, 8, 9]);
    assert_eq!(load::<u32, 1>(&ctx, &map, [4])?, [1; 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_dimension_of_2_to_the_31_loads() -> Outcome {
    let ctx = gpu();
    let map = ctx.upload(&[1_u32, 2, 3, 4])?.load_map(Tiling::new([4, 2]).shape([4, 1 << 31], [4, 0]))?;
    assert_eq!(load::<u32, 2>(&ctx, &map, [0, i32::MAX - 1])?, [1, 2, 3, 4, 1, 2, 3, 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_orders_a_load_after_a_store_and_keeps_both_maps() -> Outcome {
    let ctx = gpu();
    let values = random::<u32>(16 * 8, 7);
    let mut tensor = ctx.pitched::<u32>((64, 64))?;
    let mut out = ctx.buffer::<u32>(values.len())?;
    let mut builder = ctx.graph();
    let store = tensor.store_map(Tiling::new([16, 8]))?;
    let load = tensor.load_map(Tiling::new([16, 8]))?;
    let request = Request::new(load.box_layout(), &[32, 5], &[]);
    // SAFETY: each kernel takes a map, a request and a tile of the size that it names.
    unsafe {
        builder.launch(
            &kernel(&ctx, "store_box")?,
            request.grid(),
            (&store, request, &ctx.upload(&values)?),
        )?;
        builder.launch(&kernel(&ctx, "load_box")?, request.grid(), (&load, request, &mut out))?;
    }
    drop((tensor, store, load));
    builder.build()?.launch(&ctx.stream()?)?;
    assert_eq!(ctx.download(&out)?, values);
    Ok(())
}
