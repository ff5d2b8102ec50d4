//! Safe parameter blocks for the CUDA driver.
#![cfg_attr(not(any(feature = "std", test)), no_std)]
#![warn(missing_docs)]
// The lower floors keep what the runtime needs of them, whether or not it is built.
#![cfg_attr(not(feature = "driver"), allow(dead_code, unused_imports))]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("cuda-params mirrors the 64-bit CUDA driver ABI and needs a 64-bit target");

pub mod raw;

mod block;
#[cfg(feature = "copier")]
pub mod copier;
mod format;
mod geometry;
mod interop;
mod rules;
#[cfg(feature = "driver")]
mod runtime;
mod view;

pub use block::*;
#[cfg(feature = "cuda-driver-sys")]
pub use interop::cuda_driver_sys;
#[cfg(feature = "cudarc")]
pub use interop::cudarc;
#[cfg(feature = "image")]
pub use interop::image::ImagePixel;
#[cfg(feature = "opencl")]
pub use interop::opencl;
#[cfg(feature = "driver")]
pub use runtime::*;
pub use view::{Frame, IntoView, View, ViewBase, ViewMut, space};

pub use format::{Bf16, Channel, Encoding, F16, Format, Scalar, Texel};
pub use geometry::{Axis, Extent, Origin, Pitched, Shape};
pub use rules::{
    ArrayInfo, Check, Fetch, Ground, Limits, Resource, Rule, Side, Violation, check_batch_member, check_copy,
    check_surface, check_texture,
};

mod sealed {
    pub trait Sealed {}
}

#[cfg(feature = "driver")]
pub mod driver;
#[cfg(feature = "driver")]
pub mod host;
