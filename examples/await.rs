//! Runs frames through the device from several tokio tasks on one thread. No task blocks it while the device works.

mod common;

use cuda_params::{Context, Error, Grid, Kernel};

const LENGTH: usize = 1 << 16;
const TASKS: u16 = 4;
const FRAMES: u16 = 50;

/// Squares its frames on a stream of its own. The host back end runs no kernel, so there they come back unchanged.
async fn pipeline(
    ctx: Context,
    square: Option<Kernel>,
    frames: impl Iterator<Item = u16>,
) -> Result<usize, Error> {
    let stream = ctx.stream()?;
    let mut pinned = ctx.pinned::<f32>(LENGTH)?;
    let mut device = ctx.buffer::<f32>(LENGTH)?;
    let mut checked = 0;
    for frame in frames {
        let pixel = |index: usize| f32::from(frame) + (index % 1000) as f32;
        pinned.as_mut_slice()?.iter_mut().enumerate().for_each(|(index, value)| *value = pixel(index));
        stream.copy(&pinned, &mut device)?;
        if let Some(square) = &square {
            // SAFETY: the kernel takes a pointer and its length.
            unsafe { stream.launch(square, Grid::covering(LENGTH, 256), (&mut device, LENGTH as u32))? };
        }
        stream.copy(&device, &mut pinned)?;

        pinned.completion().await?;
        let expected = |index| pixel(index) * if square.is_some() { pixel(index) } else { 1.0 };
        assert!(pinned.as_slice()?.iter().copied().eq((0..LENGTH).map(expected)), "frame {frame} is wrong");
        checked += 1;
    }
    Ok(checked)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ctx = common::open()?;
    let square = common::kernel(&ctx, "square")?;
    let mut tasks = tokio::task::JoinSet::new();
    for first in 0..TASKS {
        tasks.spawn(pipeline(ctx.clone(), square.clone(), (first..TASKS * FRAMES).step_by(TASKS.into())));
    }
    let checked = tasks.join_all().await.into_iter().sum::<Result<usize, _>>()?;
    println!("{checked} frames came back right");
    Ok(())
}
