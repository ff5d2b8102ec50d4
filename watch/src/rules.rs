//! The watcher's own rules, for mistakes that no single block shows. docs/watch.md describes them.

use cuda_params::Severity;

macro_rules! own_rules {
    ($($name:ident: $severity:ident,)*) => {
        #[derive(Clone, Copy)]
        pub enum OwnRule {
            $($name,)*
        }

        impl OwnRule {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub const fn id(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            pub const fn severity(self) -> Severity {
                match self {
                    $(Self::$name => Severity::$severity,)*
                }
            }
        }
    };
}

own_rules! {
    Unordered: Error,
    UnorderedKernel: Warning,
    SourceChanged: Error,
    HostTouch: Error,
    PastHostBuffer: Error,
    AllocationPitch: Warning,
    DestroyedArray: Error,
    DanglingTexture: Warning,
    Unexplained: Warning,
}

/// Whether a finding can have this rule.
pub fn exists(name: &str) -> bool {
    OwnRule::ALL.iter().any(|rule| rule.id() == name)
        || cuda_params::Rule::ALL.iter().any(|rule| rule.id() == name)
}
