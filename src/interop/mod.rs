//! One module for each foreign crate, behind the feature of its name.

#[cfg(feature = "arbitrary")]
mod arbitrary;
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
