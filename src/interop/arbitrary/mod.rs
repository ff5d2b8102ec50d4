//! Fuzzing for your own builders of the driver's structs, with no GPU.
//!
//! A *request* is a valid wish, in elements, that implements [`Arbitrary`](arbitrary::Arbitrary). Your code makes the driver's
//! struct for it. The request's `judge` then says whether that struct keeps the rules and means the same bytes, and names
//! the field if not. [`search`] does so in a plain test, and shrinks what it finds.
//!
//! ```
//! use cuda_params::interop::arbitrary::{Array2D, search};
//! use cuda_params::raw::CUDA_ARRAY_DESCRIPTOR;
//!
//! let finding = search(1000, |request: &Array2D| {
//!     let (size, format) = (request.shape.extent(), request.format);
//!     let (Format, NumChannels) = (format.code(), format.channels());
//!     request.judge(&CUDA_ARRAY_DESCRIPTOR { Width: size.width, Height: size.height, Format, NumChannels })
//! });
//! // A 1D array has no height.
//! assert_eq!(finding.unwrap_err().fault.unwrap().to_string(), "Height is 1, but the request needs 0");
//! ```
//!
//! | Request | Judges |
//! |---|---|
//! | [`Copy2D`], [`Copy3D`] | `CUDA_MEMCPY2D`, `CUDA_MEMCPY3D` |
//! | [`Array2D`], [`Array3D`] | `CUDA_ARRAY_DESCRIPTOR`, `CUDA_ARRAY3D_DESCRIPTOR` |
//! | [`ResourceRequest`] | `CUDA_RESOURCE_DESC` |
//!
//! Requests keep to [`Limits::SM_90`](crate::Limits::SM_90), and often come close to them. Their addresses and handles are made up, so never hand
//! such a struct to a driver.
//!
//! The mirrors and the crate's plain data implement `Arbitrary` too, for code that reads structs. Those are often invalid.

mod array;
mod copy;
mod draw;
mod fault;
mod plain_data;
mod resource;
mod search;

pub use array::{Array2D, Array3D, ArrayRequest};
pub use copy::{Copy2D, Copy3D, CopyEnd, CopyRequest, Memory};
pub use fault::Fault;
pub use resource::ResourceRequest;
pub use search::{Finding, search};

/// Lets a judge take a reference to a mirror, as it takes one to another crate's struct.
macro_rules! from_references {
    ($($block:ident)*) => {$(
        impl From<&Self> for crate::raw::$block {
            fn from(block: &Self) -> Self {
                *block
            }
        }
    )*};
}

from_references!(CUDA_MEMCPY2D CUDA_MEMCPY3D CUDA_ARRAY_DESCRIPTOR CUDA_ARRAY3D_DESCRIPTOR CUDA_RESOURCE_DESC);

#[cfg(all(doctest, feature = "cudarc", feature = "cuda-driver-sys"))]
mod other_crates;
