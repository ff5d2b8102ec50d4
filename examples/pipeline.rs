//! Runs a double-buffered pipeline over pinned buffers: the host fills one while the device works on the other.

mod common;

use cuda_params::{Error, Grid};

const LENGTH: usize = 1 << 16;

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let Some(square) = common::kernel(&ctx, "square")? else { return Ok(()) };
    let slot = || Ok::<_, Error>((ctx.stream()?, ctx.pinned::<f32>(LENGTH)?, ctx.buffer::<f32>(LENGTH)?));
    let mut slots = [slot()?, slot()?];

    for frame in 0..20_u8 {
        let (stream, pinned, device) = &mut slots[usize::from(frame % 2)];
        // This waits only for the frame before last, whose result it then holds.
        let pixels = pinned.as_mut_slice()?;
        assert!(pixels.iter().all(|&pixel| pixel == f32::from(frame.saturating_sub(2)).powi(2)));
        pixels.fill(frame.into());
        stream.copy(&*pinned, &mut *device)?;
        // SAFETY: the kernel takes a pointer and its length.
        unsafe { stream.launch(&square, Grid::covering(LENGTH, 256), (&mut *device, LENGTH as u32))? };
        stream.copy(&*device, pinned)?;
    }

    println!("the last frame gave {}", slots[1].1.as_slice()?[0]);
    Ok(())
}
