//! Loading kernels, and launching them.

mod arguments;
mod launch;
mod module;
mod parameter_list;

pub(crate) use arguments::Parameters;
pub use arguments::{Indirect, KernelArg, KernelArgs};
pub use launch::Grid;
pub use module::{Carveout, Kernel, Module};
