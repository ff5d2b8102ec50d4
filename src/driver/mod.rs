//! The driver's functions as a typed table, loaded at run time.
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
mod error;
mod functions;
mod loader;

pub use declare::Signature;
pub use error::DriverError;
pub use functions::Driver;
