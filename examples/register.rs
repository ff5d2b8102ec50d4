//! Page-locks a `Vec` where it lies, and times its upload against pageable and pinned memory.

mod common;

use std::time::Instant;

use cuda_params::Error;

/// The median seconds of several runs.
fn time(mut upload: impl FnMut() -> Result<(), Error>) -> Result<f64, Error> {
    let mut times = Vec::new();
    for _ in 0..9 {
        let start = Instant::now();
        upload()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64())
}

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let count = if ctx.device().is_host() { 1 << 16 } else { 1 << 26 };
    let words = Vec::from_iter(0..count as u32);
    let mut device = ctx.buffer::<u32>(count)?;
    let pinned = ctx.pinned::<u32>(count)?;
    let address = words.as_ptr();
    let pageable_seconds = time(|| ctx.copy(&words, &mut device))?;
    let pinned_seconds = time(|| ctx.copy(&pinned, &mut device))?;

    let mut registered = ctx.register(words)?;
    let registered_seconds = time(|| ctx.copy(&registered, &mut device))?;
    registered.as_mut_slice()?.fill(0);
    ctx.stream()?.copy(&device, &mut registered)?;
    let words = registered.into_inner()?;
    assert!(words.as_ptr() == address && words.iter().copied().eq(0..count as u32));

    for (name, seconds) in
        [("pageable", pageable_seconds), ("pinned", pinned_seconds), ("registered", registered_seconds)]
    {
        let speed = size_of_val(words.as_slice()) as f64 / seconds / 1e9;
        println!("{name:>10}: {speed:5.1} GB/s, {:.2} times the pinned time", seconds / pinned_seconds);
    }
    Ok(())
}
