//! The cases of `cargo test --test kernels`: a copy or a batch, through the planner and the kernels' own source.

#[path = "../../tests/kernels/case.rs"]
mod case;
#[path = "../../tests/kernels/check.rs"]
mod check;
#[path = "../../tests/kernels/cpu/mod.rs"]
#[expect(dead_code, reason = "this package has its own compiler")]
mod cpu;

use arbitrary::{Result, Unstructured};

use crate::{Tally, watched};

/// Compiles the kernels. From then on every context of the process has them, and the other properties expect none.
pub fn set_up() {
    cpu::define_with(concat!(env!("CARGO_MANIFEST_DIR"), "/..").as_ref(), env!("KERNEL_COMPILER"));
}

/// Makes one call, after [`set_up`].
pub fn property(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    let case = case::Case::draw(u)?;
    watched(|| {
        let variants = tally.note(check::check(&case)).expect("every case is valid");
        variants.into_iter().for_each(|variant| tally.reach(variant));
        Ok(())
    })
}
