//! Everything that an OpenCL call can fail with.

use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED, error_text};

use crate::violation::Violation;

/// Why an OpenCL call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request breaks a rule. Nothing was queued.
    #[error(transparent)]
    Refused(#[from] Violation),
    /// The OpenCL library could not be loaded.
    #[error("no OpenCL library: install an ICD loader, or name one in OPENCL_DYLIB_PATH")]
    MissingLibrary,
    /// The driver would not tell a property of a device or a buffer.
    #[error("cannot read {query}: {} ({code})", error_text(*code))]
    Query {
        /// The query's name, such as `CL_DEVICE_NAME`.
        query: &'static str,
        /// The driver's answer.
        code: i32,
    },
    /// A call returned an error code.
    #[error("{function} failed with {} ({code})", error_text(*code))]
    Call {
        /// The function's name.
        function: &'static str,
        /// What it returned.
        code: i32,
    },
    /// The host could not allocate memory.
    #[error("the host cannot allocate {0} B")]
    OutOfHostMemory(usize),
}

impl Error {
    pub(super) fn query(query: &'static str, ClError(code): ClError) -> Self {
        Self::Query { query, code }.or_missing_library(code)
    }

    pub(super) fn call(function: &'static str, ClError(code): ClError) -> Self {
        Self::Call { function, code }.or_missing_library(code)
    }

    fn or_missing_library(self, code: i32) -> Self {
        if code == DLOPEN_RUNTIME_LOAD_FAILED { Self::MissingLibrary } else { self }
    }
}
