//! Queues the upload, a kernel and the download of one buffer, with no wait between them.

mod common;

use cuda_params::{Error, Grid};

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let Some(square) = common::kernel(&ctx, "square")? else { return Ok(()) };
    let input: Vec<f32> = (0..1000_u16).map(f32::from).collect();
    let mut output = vec![0.0; 1000];

    let mut values = ctx.buffer::<f32>(1000)?;
    ctx.stream()?.scope(|stream| {
        stream.copy(&input, &mut values)?;
        // SAFETY: the kernel takes a pointer and its length.
        unsafe { stream.launch(&square, Grid::covering(1000, 256), (&mut values, 1000_u32))? };
        stream.copy(&values, &mut output)
    })?;

    assert!(input.iter().zip(&output).all(|(before, after)| before * before == *after));
    println!("999 squared is {}", output[999]);
    Ok(())
}
