//! The driver's functions as a typed table, loaded at run time. Without the feature `driver` only [`SIGNATURES`] is here.
//!
//! Every call is `unsafe` and has the contract that the CUDA driver API documents for it.
//!
//! ```no_run
//! let driver = cuda_params::driver::Driver::load()?;
//! let mut count = 0;
//! // SAFETY: `count` is writable.
//! unsafe { driver.cuDeviceGetCount(&mut count)? };
//! # Ok::<(), cuda_params::driver::DriverError>(())
//! ```

#[macro_use]
mod declare;
#[cfg(feature = "driver")]
mod error;
mod functions;
#[cfg(feature = "driver")]
mod loader;

pub use declare::Signature;
#[cfg(feature = "driver")]
pub use error::DriverError;
#[cfg(feature = "driver")]
pub use functions::Driver;
pub use functions::SIGNATURES;
