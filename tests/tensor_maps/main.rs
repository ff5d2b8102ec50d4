//! Tensor maps, on the back end that `CUDA_PARAMS_TEST_BACKEND` names. On a GPU, a kernel is the judge.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/common/tma.rs"]
mod tma;

mod addresses;
mod builders;
mod kernels;
mod model;
mod random;

use cuda_params::{Context, Error, Kernel};

fn kernel(ctx: &Context, name: &str) -> Result<Kernel, Error> {
    // SAFETY: nvcc made the text.
    unsafe { ctx.load_ptx(include_str!("../../examples/kernels/tma.ptx")) }?.kernel(name)
}
