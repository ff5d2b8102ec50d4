//! How grave it is to break a rule.

use core::fmt;

use super::Rule;

/// How grave a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    /// The driver takes the block and the result is defined, but it is almost never what was meant. `check` refuses it too,
    /// unless its ground is [`Request`](crate::Ground::Request).
    Warning,
    /// The driver refuses the block, or may give a wrong result.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

impl Rule {
    /// How grave it is to break the rule. [`Check::check`](crate::Check::check) and the builders refuse warnings too,
    /// except `ImpliedPitch`, `ImpliedSliceHeight` and `EmptyCopy`.
    pub const fn severity(self) -> Severity {
        match self {
            Self::ImpliedPitch
            | Self::ImpliedSliceHeight
            | Self::EmptyCopy
            | Self::Undocumented
            | Self::UnusedNotZero
            | Self::LevelCount
            | Self::AddressModeNeedsNormalized
            | Self::MipmapClampZero
            | Self::ViewNeedsArray
            | Self::TensorIgnored => Severity::Warning,
            _ => Severity::Error,
        }
    }
}
