//! The kernels that tests launch, and the tests of launching itself.

use cuda_params::{Carveout, Context, Error, Grid, Kernel, Rule, raw};

use crate::common::{Outcome, gpu};
use crate::rule;

pub const EXAMPLES: &str = include_str!("../../examples/kernels/examples.ptx");
pub const SAMPLING: &str = include_str!("../kernels/sampling.ptx");

pub fn kernel(ctx: &Context, ptx: &str, name: &str) -> Result<Kernel, Error> {
    // SAFETY: nvcc made the text.
    unsafe { ctx.load_ptx(ptx) }?.kernel(name)
}

#[test]
fn the_host_back_end_says_that_it_runs_no_kernels() -> Outcome {
    assert_eq!(kernel(&Context::host()?, EXAMPLES, "square").unwrap_err(), Error::NoKernels);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_bad_module_or_name_says_why() {
    let ctx = gpu();
    let broken = kernel(&ctx, &EXAMPLES.replace("mul.f32", "mull.f32"), "square").unwrap_err();
    assert!(broken.to_string().contains("mull"), "{broken}");
    assert_eq!(kernel(&ctx, EXAMPLES, "cube").unwrap_err(), Error::NoKernel("cube".into()));
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_orders_and_outlives_its_kernel_and_buffers() -> Outcome {
    let ctx = gpu();
    let first = ctx.stream()?;
    let second = ctx.stream()?;
    let count = 1 << 24;
    let mut values = ctx.buffer::<f32>(count)?;
    let mut pinned = ctx.pinned::<f32>(count)?;
    let square = kernel(&ctx, EXAMPLES, "square")?;
    first.fill(&mut values, 2.0)?;
    for stream in [&second, &first, &second] {
        // SAFETY: the kernel takes a pointer and its length.
        unsafe { stream.launch(&square, Grid::covering(count, 256), (&mut values, count as u32))? };
    }
    first.copy(&values, &mut pinned)?;
    drop((square, values, first, second));
    assert!(pinned.as_slice()?.iter().all(|&value| value == 256.0));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn kernel_settings_take_effect() -> Outcome {
    let square = kernel(&gpu(), EXAMPLES, "square")?;
    for (carveout, percent) in [
        (Carveout::MostShared, 100),
        (Carveout::MostL1, 0),
        (Carveout::Percent(40), 40),
        (Carveout::Default, -1),
    ] {
        square.set_carveout(carveout)?;
        assert_eq!(square.attribute(raw::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)?, percent);
    }
    assert_eq!(rule(square.set_carveout(Carveout::Percent(101))), Rule::OutOfRange);
    square.set_cache_config(raw::CU_FUNC_CACHE_PREFER_L1)?;
    square.set_bank_config(raw::CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE)?;
    Ok(())
}
