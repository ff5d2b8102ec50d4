//! Holds Rust structs against C headers, with the C compiler as the judge.
//!
//! The header is compiled with debug information, which says where the compiler put every field, and
//! that is compared with Rust's own layout in both directions. Nothing is linked or run, so any target
//! that clang knows can be checked.
//!
//! - [`Header`] checks your structs, declared with [`cuda_params::c_struct!`], against your header.
//! - [`CudaHeader`] checks all that `cuda-params` declares against a `cuda.h`, such as the [`PINNED`] ones.
//!
//! ```
//! use cuda_params::raw::layout;
//!
//! cuda_params::c_struct! {
//!     pub struct Tile { pub x: i32, pub y: i32 }
//! }
//!
//! layout_tests::Header::new("examples/blur.h").assert_matches(&[layout::of::<Tile>()]);
//! ```
#![warn(missing_docs)]

mod c;
mod compare;
mod cuda;
mod error;
mod header;
mod pinned;
mod report;

pub use cuda::CudaHeader;
pub use error::Error;
pub use header::Header;
pub use pinned::{PINNED, Pinned};
pub use report::{Mismatch, NewValue, Report, Version};
