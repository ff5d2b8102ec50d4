//! One module for each foreign crate, behind the feature of its name.
//!
//! The features `ash`, `half`, `image` and `ndarray` have no module. They add conversions to the crate's own types:
//! `ImageDesc::from_vulkan`, and `TryFrom` for [`View`](crate::View) and [`Strided`](crate::Strided).

#[cfg(feature = "arbitrary")]
pub mod arbitrary;
#[cfg(feature = "ash")]
mod ash;
#[cfg(any(feature = "cuda-driver-sys", feature = "cudarc"))]
mod bindings;
#[cfg(feature = "cuda-driver-sys")]
pub mod cuda_driver_sys;
#[cfg(feature = "cudarc")]
pub mod cudarc;
#[cfg(feature = "dlpack")]
pub mod dlpack;
#[cfg(feature = "half")]
mod half;
#[cfg(feature = "image")]
mod image;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "opencl")]
pub mod opencl;

#[cfg(feature = "image")]
pub use self::image::ImagePixel;

/// The snippets in the manual that need a feature are tests too.
#[cfg(doctest)]
#[cfg_attr(feature = "arbitrary", doc = include_str!("../../docs/fuzzing.md"))]
#[cfg_attr(feature = "cudarc", doc = include_str!("../../docs/interop.md"))]
#[cfg_attr(feature = "opencl", doc = include_str!("../../docs/opencl.md"))]
struct Manual;
