//! Drops the alpha channel of a picture on its way to the device, then cuts it into tiles in one launch.
//!
//! `cargo run --example routes` runs it on the host back end; `-- --gpu` on the first GPU.

use cuda_params::{Batch, Context, Error, View};

const WIDTH: usize = 640;
const HEIGHT: usize = 480;

fn main() -> Result<(), Error> {
    let ctx = if std::env::args().any(|flag| flag == "--gpu") { Context::new(0) } else { Context::host() }?;

    // Each pixel is a row of 3 B, and the driver pays for each row.
    let rgba: Vec<u8> = (0..WIDTH * HEIGHT).flat_map(|n| [n as u8, (n / WIDTH) as u8, 7, 255]).collect();
    let rgb = View::pitched(&rgba, (3, WIDTH * HEIGHT), 4)?;
    let mut bytes = ctx.buffer::<u8>(3 * WIDTH * HEIGHT)?;
    println!("{}", ctx.plan(rgb, &mut bytes)?);
    ctx.copy(rgb, &mut bytes)?;

    let picture = bytes.view().cast::<[u8; 3]>()?.reshape((WIDTH, HEIGHT))?;
    let mut stack = ctx.buffer::<[u8; 3]>((32, 32, WIDTH * HEIGHT / (32 * 32)))?;
    let mut batch = Batch::new();
    for (tile, slot) in picture.tiles((32, 32))?.zip(stack.view_mut().tiles((32, 32))?) {
        batch.push(tile, slot)?;
    }
    ctx.copy_batch(batch)?;

    let corner = ctx.download(stack.view().crop((0, 0, 21), (1, 1, 1))?)?;
    assert_eq!(corner, [[32, 32, 7]]);
    println!("tile 21 starts with {:?}", corner[0]);
    Ok(())
}
