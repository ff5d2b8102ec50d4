//! Makes a tensor map for a bf16 tile and loads through it. The kernel needs compute capability 9.0.

mod common;

use common::tma::Request;
use cuda_params::{Bf16, Error, Tiling};

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let values: Vec<Bf16> = (0..511 * 64).map(Bf16).collect();

    let mut matrix = ctx.pitched::<Bf16>((511, 64))?;
    ctx.copy(&values, &mut matrix)?;
    let map = matrix.load_map(Tiling::new([64, 32]))?;
    let mut tile = ctx.buffer::<Bf16>((64, 32))?;
    let bytes = map.box_bytes();
    let Some(load) = common::kernel(&ctx, "load_box")? else { return Ok(()) };
    let request = Request::new(map.box_layout(), &[128, 16], &[]);
    // SAFETY: the kernel takes a map, a request and a tile of the size that it names.
    unsafe { ctx.stream()?.launch(&load, request.grid(), (&map, request, &mut tile))? };

    assert_eq!(ctx.download(&tile)?, ctx.download(matrix.view().crop((128, 16), (64, 32))?)?);
    println!("loaded a box of {bytes} B");
    Ok(())
}
