//! The number of a CUDA release.

use std::fmt;

/// A CUDA version as the driver reports it: 12.8 is `12080`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    pub(crate) const OLDEST: Self = Self(cuda_params::raw::layout::OLDEST_VERSION);
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.0 / 1000, self.0 % 1000 / 10))
    }
}
