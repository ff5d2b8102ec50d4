//! Typed device information and rectangle copies for OpenCL, on the [`opencl3`] crate.
//!
//! The OpenCL library is loaded on first use, so a program builds and starts without one.
//!
//! ```no_run
//! use cuda_params::interop::opencl::{self, DeviceInfo};
//!
//! for device in opencl::devices()? {
//!     let info = DeviceInfo::query(&device)?;
//!     println!("{}: {} B", info.name, info.global_memory_bytes);
//! }
//! # Ok::<(), opencl::Error>(())
//! ```
#![warn(clippy::arithmetic_side_effects)]

mod blocking;
mod error;
mod info;
mod rect;
mod values;

pub use blocking::{copy, copy_within, read, write};
pub use error::Error;
pub use info::{DeviceInfo, devices};
pub use opencl3;
pub use rect::{Rect, RectCopy, RectEnd};
pub use values::{CacheKind, DeviceType, Execution, FpConfig, LocalMemoryKind, QueueProperties, Svm};
