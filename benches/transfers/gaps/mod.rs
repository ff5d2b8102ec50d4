//! The copies and the conditions in which `copy` gains least. Each part prints a table.

mod busy;
mod routes;
mod tiles;

use std::time::Instant;

use cuda_params::{Context, CopyOptions, Device, Pitched, raw};

use crate::common::Outcome;
use crate::common::memory::Memory;
use crate::shape::Shape;

const MIB: usize = 1 << 20;
const LARGEST_BYTES: usize = 64 * MIB;
const PAGEABLE_ROUTES: [&str; 2] = ["h2d", "d2h"];

fn contiguous(bytes: usize) -> Outcome<Shape> {
    Ok(Shape { name: "contiguous".into(), layout: Pitched::packed(1, bytes)?, offset: 0 })
}

/// What the crate adds to the driver's own time for opening a context. It comes before any other use of the device.
pub fn opening() -> Outcome {
    let device = Device::get(0)?;
    let driver = cuda_params::driver::Driver::load()?;
    // SAFETY: the call only writes the handle. The context stays open until the process ends.
    unsafe { driver.cuDevicePrimaryCtxRetain(&mut raw::CUcontext::default(), device.as_raw())? };
    println!("# Our handle to a context that is open; set CUDA_CACHE_DISABLE=1 for an empty JIT cache");
    println!("handle,ms");
    for handle in ["first", "after the first was dropped"] {
        let start = Instant::now();
        drop(Context::new(0)?);
        println!("{handle},{:.2}", start.elapsed().as_secs_f64() * 1e3);
    }
    println!();
    Ok(())
}

/// `context` has these `options`.
pub fn measure(context: &Context, options: CopyOptions) -> Outcome {
    let mut memory = Memory::new(context, LARGEST_BYTES, LARGEST_BYTES)?;
    busy::cores_kept(&mut memory, context)?;
    routes::automatic_and_forced(&mut memory, context, options)?;
    tiles::small(&mut memory)?;
    tiles::gather_and_scatter(&mut memory)?;
    busy::with_every_core_taken(&mut memory, context)
}
