//! Safe parameter blocks for the CUDA driver.
#![cfg_attr(not(any(feature = "driver", test)), no_std)]
#![warn(missing_docs)]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("cuda-params mirrors the 64-bit CUDA driver ABI and needs a 64-bit target");

pub mod raw;

mod format;
mod geometry;
mod rules;

pub use format::{Bf16, Channel, Encoding, F16, Format, Scalar, Texel};
pub use geometry::{Axis, Extent, Origin, Pitched, Shape};
pub use rules::{
    ArrayInfo, Check, Fetch, Ground, Limits, Resource, Rule, Side, Violation, check_surface, check_texture,
};

mod sealed {
    pub trait Sealed {}
}

#[cfg(feature = "driver")]
pub mod driver;
#[cfg(feature = "driver")]
pub mod host;
