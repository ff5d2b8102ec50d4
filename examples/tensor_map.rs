//! Makes a tensor map for a bf16 tile and loads through it. The kernel needs compute capability 9.0.

mod common;

use cuda_params::{Bf16, Error, Grid, Tiling};

/// Where the box starts, as `kernels/tma.cu` takes it.
type Corner = [i32; 5];

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let values: Vec<Bf16> = (0..511 * 64).map(Bf16).collect();

    let mut matrix = ctx.pitched::<Bf16>((511, 64))?;
    ctx.copy(&values, &mut matrix)?;
    let map = matrix.load_map(Tiling::new([64, 32]))?;
    let (mut tile, bytes) = (ctx.buffer::<Bf16>((64, 32))?, map.box_bytes());
    let Some(load) = common::kernel(&ctx, "load_box")? else { return Ok(()) };
    let corner: Corner = [128, 16, 0, 0, 0];
    let args = (&map, 2_u32, corner, &mut tile, bytes as u32);
    // SAFETY: the kernel takes a map, its rank, a corner, and room for one box with its size.
    unsafe { ctx.stream()?.launch(&load, Grid::new(1, 128).shared_bytes(bytes), args)? };

    assert_eq!(ctx.download(&tile)?, ctx.download(matrix.view().crop((128, 16), (64, 32))?)?);
    println!("loaded a box of {bytes} B");
    Ok(())
}
