//! What the crate says to a case.

use cuda_params::{Rule, Violation};

/// The rule by which the crate refuses a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Refusal {
    pub rule: Rule,
    pub field: &'static str,
}

impl Refusal {
    pub(crate) const fn new(rule: Rule, field: &'static str) -> Self {
        Self { rule, field }
    }
}

impl From<Violation> for Refusal {
    fn from(violation: Violation) -> Self {
        Self::new(violation.rule, violation.field)
    }
}

/// What the crate says to a case.
pub type Verdict = Result<(), Refusal>;
