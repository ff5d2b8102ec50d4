//! The builders of tensor maps.

mod element;
mod im2col;
mod options;
mod placing;
mod tiling;

pub use element::TensorElement;
pub use im2col::{Im2col, Im2colDesc};
pub use options::{Direction, Load, Store, Swizzle};
#[cfg(feature = "driver")]
pub(crate) use placing::{Fit, Placed, move_to};
pub use tiling::{TensorMapDesc, Tiling};
