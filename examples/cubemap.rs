//! Fills a mipmapped cubemap and samples it in a kernel.

mod common;

use cuda_params::{ArrayDesc, Axis, Error, Format, Grid, Sampler, Shape};

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let shade = |level: u32, face: usize| (level as usize * 10 + face) as f32;

    let desc = ArrayDesc::builder(Format::of::<f32>(), Shape::Cubemap(16)).levels(5).build()?;
    let mut sky = ctx.create_array(&desc)?.typed::<f32>()?;
    for level in 0..5 {
        for face in 0..6 {
            let texels = sky.level_mut(level)?.slice(Axis::Z, face)?;
            ctx.copy(&vec![shade(level, face); texels.extent().count()?], texels)?;
        }
    }
    let texture = sky.texture(Sampler::new())?;
    let mut seen = ctx.buffer::<f32>((6, 5))?;
    let Some(sample) = common::kernel(&ctx, "sample_faces")? else { return Ok(()) };
    // SAFETY: the kernel takes a cubemap of floats, and writes one float for each thread.
    unsafe { ctx.stream()?.launch(&sample, Grid::new(1, (6, 5)), (&texture, &mut seen))? };

    for (level, faces) in (0..).zip(ctx.download(&seen)?.chunks(6)) {
        assert!((0..6).all(|face| faces[face] == shade(level, face)));
        println!("level {level}: {faces:?}");
    }
    Ok(())
}
