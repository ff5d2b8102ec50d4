//! What the examples share.
#![allow(dead_code, reason = "each example uses a part")]

pub mod tma;

use cuda_params::{Context, Error, Kernel};

/// The first GPU, or else the host back end. It says which.
pub fn open() -> Result<Context, Error> {
    let ctx = Context::new(0).or_else(|error| {
        println!("no GPU ({error})");
        Context::host()
    })?;
    println!("back end: {}", ctx.device().name()?);
    Ok(ctx)
}

/// One of the kernels in `kernels/`. The host back end runs none, which it says.
pub fn kernel(ctx: &Context, name: &str) -> Result<Option<Kernel>, Error> {
    if ctx.device().is_host() {
        println!("skipping the kernel `{name}`: it needs a GPU");
        return Ok(None);
    }
    let ptx = if name.ends_with("_box") {
        include_str!("../kernels/tma.ptx")
    } else {
        include_str!("../kernels/examples.ptx")
    };
    // SAFETY: nvcc made the text.
    unsafe { ctx.load_ptx(ptx) }?.kernel(name).map(Some)
}
