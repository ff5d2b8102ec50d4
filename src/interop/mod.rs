//! One module for each foreign crate, behind the feature of its name.

#[cfg(feature = "arbitrary")]
mod arbitrary;
#[cfg(feature = "opencl")]
pub mod opencl;
