//! Carries a picture through pitched memory, an array and a texture, and back.
//!
//! `cargo run --example roundtrip -- [IMAGE] [--crop X,Y,W,H] [--out OUT.png]`

#[path = "../common/mod.rs"]
mod common;
mod options;
mod picture;

use std::process::ExitCode;

use cuda_params::{Context, Grid, Memcpy2D, Memcpy3D, Sampler, View};
use options::{Options, USAGE};

type Failure = Box<dyn std::error::Error>;
type Pixel = [u8; 4];

fn main() -> ExitCode {
    let done = Options::parse(std::env::args_os().skip(1)).and_then(|options| match options {
        Some(options) => run(&options),
        None => {
            println!("{USAGE}");
            Ok(())
        }
    });
    done.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> Result<(), Failure> {
    let image = options.image.as_deref().map_or_else(|| Ok(picture::draw()), picture::read)?;
    let pixels = image.as_chunks().0;
    let size = (image.width() as usize, image.height() as usize);
    let whole = View::<Pixel>::packed(pixels, size)?;
    let (origin, extent) = options.crop.unwrap_or(((0, 0), size));
    let crop = whole
        .crop(origin, extent)
        .map_err(|why| format!("the crop is not inside the {} picture: {why}", whole.extent()))?;

    let ctx = common::open()?;
    let result = carry(&ctx, crop)?;
    let expected =
        pixels.chunks(size.0).skip(origin.1).take(extent.1).flat_map(|row| &row[origin.0..][..extent.0]);
    if !result.iter().eq(expected) {
        return Err("the array gave back other pixels than the crop's".into());
    }
    println!("the array gave back all {} pixels", crop.extent());

    let mut short = vec![Pixel::default(); result.len() - 1];
    let refusal = ctx.copy(crop, &mut short).err().ok_or("a copy into a short buffer went through")?;
    println!("a copy into a buffer one pixel short is refused: {refusal}");

    picture::write(&options.out, &result, extent)?;
    println!("wrote {}", options.out.display());
    Ok(())
}

/// Host, pitched memory, array, and back; on a GPU through a texture too.
fn carry(ctx: &Context, crop: View<Pixel>) -> Result<Vec<Pixel>, Failure> {
    let extent = crop.extent();
    let mut pitched = ctx.pitched::<Pixel>(extent)?;
    let mut array = ctx.array::<Pixel>((extent.width, extent.height))?;

    let upload = Memcpy2D::new(crop, &mut pitched)?;
    println!("\n{:?}", upload.as_raw());
    ctx.submit(upload)?;

    let to_array = Memcpy3D::new(&pitched, &mut array)?;
    println!("\n{:?}", to_array.as_raw());
    ctx.submit(to_array)?;

    let desc = Sampler::new().build(array.resource_desc())?;
    println!("\n{:?}\n\n{:?}\n", desc.resource(), desc.as_raw());
    let texture = array.texture(Sampler::new())?;
    let result = ctx.download(&array)?;

    if let Some(sample) = common::kernel(ctx, "sample_rgba")? {
        let mut sampled = ctx.buffer::<Pixel>(extent)?;
        let args = (&texture, &mut sampled, u32::try_from(extent.width)?, u32::try_from(extent.height)?);
        // SAFETY: the kernel takes a texture, and a packed picture with its size.
        unsafe { ctx.stream()?.launch(&sample, Grid::covering(extent, (16, 16)), args)? };
        if ctx.download(&sampled)? != result {
            return Err("the kernel sampled other pixels than the array holds".into());
        }
        println!("a kernel sampled the same pixels from the texture");
    }
    Ok(result)
}

#[cfg(test)]
mod tests;
