//! Keeps an array and its texture in one struct, and refills the array each frame.

mod common;

use cuda_params::{Array, Error, Grid, Sampler, Texture};

struct Screen {
    pixels: Array<[u8; 4]>,
    texture: Texture<'static>,
}

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let sample = common::kernel(&ctx, "sample_rgba")?;
    let stream = ctx.stream()?;
    let mut seen = ctx.buffer::<[u8; 4]>((64, 48))?;

    let pixels = ctx.array((64, 48))?;
    let mut screen = Screen { texture: pixels.texture(Sampler::new())?, pixels };
    for frame in 1..=3 {
        let picture = vec![[frame; 4]; 64 * 48];
        ctx.copy(&picture, &mut screen.pixels)?;
        match &sample {
            // SAFETY: the kernel takes a texture, and a packed picture with its size.
            Some(sample) => unsafe {
                stream.launch(
                    sample,
                    Grid::covering((64, 48), (16, 16)),
                    (&screen.texture, &mut seen, 64_u32, 48_u32),
                )?;
            },
            None => stream.copy(&screen.pixels, &mut seen)?,
        }
        assert_eq!(ctx.download(&seen)?, picture);
        println!("frame {frame} shows");
    }
    Ok(())
}
