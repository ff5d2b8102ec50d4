//! Loading kernels, and launching them.

mod arguments;
mod launch;
mod module;
mod parameter_list;

#[cfg(feature = "cudarc")]
pub(crate) use arguments::Parameters;
pub use arguments::{KernelArg, KernelArgs};
pub use launch::Grid;
pub use module::{Carveout, Kernel, Module};
