//! Failures of the driver itself, as opposed to blocks that break a rule.

use crate::raw::{CUDA_SUCCESS, CUresult};

/// The driver is missing, lacks a function, or failed a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DriverError {
    /// The driver's library could not be loaded.
    #[error("no CUDA driver: {reason}")]
    MissingLibrary {
        /// What the system's loader said.
        reason: &'static str,
    },
    /// The driver, or the host back end, does not have this function.
    #[error(
        "{function} is not available: it needs a GPU driver for CUDA {}.{} or later",
        since / 1000,
        since % 1000 / 10
    )]
    MissingFunction {
        /// The function's name.
        function: &'static str,
        /// The CUDA version that introduced it, such as `12080` for 12.8.
        since: u32,
    },
    /// A call returned an error code.
    #[error("{function} failed with {code:?}")]
    Call {
        /// The function's name.
        function: &'static str,
        /// What it returned.
        code: CUresult,
    },
}

impl DriverError {
    /// The driver's result code, if a call was made.
    pub fn code(&self) -> Option<CUresult> {
        match self {
            Self::Call { code, .. } => Some(*code),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn check(function: &'static str, code: CUresult) -> Result<(), Self> {
        if code == CUDA_SUCCESS { Ok(()) } else { Err(Self::Call { function, code }) }
    }
}
