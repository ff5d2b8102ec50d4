//! One set of rules, which either stops at a block's first fault or finds them all.

use super::Limits;
use crate::violation::Violation;

/// Where the violations of one block go.
pub(crate) enum Found<'a> {
    /// The first that [`Check`](super::Check) refuses is given back as an error.
    First,
    /// Each is reported, and perhaps more than once.
    All(&'a mut dyn FnMut(Violation)),
}

impl Found<'_> {
    /// Takes the verdict of a rule that later ones can do without. A rule that they rest on uses `?` alone.
    #[inline]
    pub fn note(&mut self, verdict: Result<(), Violation>) -> Result<(), Violation> {
        self.keep(verdict).map(drop)
    }

    /// [`note`](Self::note) for a value that only some later rules need.
    #[inline]
    pub fn keep<T>(&mut self, verdict: Result<T, Violation>) -> Result<Option<T>, Violation> {
        match (verdict, self) {
            (Ok(value), _) => Ok(Some(value)),
            (Err(violation), Self::First) => Err(violation),
            (Err(violation), Self::All(report)) => {
                report(violation);
                Ok(None)
            }
        }
    }

    /// Applies the rules of one of several blocks.
    pub fn rules_of(&mut self, block: &impl Rules, limits: &Limits) -> Result<(), Violation> {
        let last = block.apply(limits, self);
        self.note(last)
    }

    /// Applies rules that refuse nothing, but only if someone listens.
    #[inline]
    pub fn warn(&mut self, rules: impl FnOnce(&mut dyn FnMut(Violation))) {
        if let Self::All(report) = self {
            rules(report);
        }
    }
}

/// A block with several rules that do not rest on each other.
pub(crate) trait Rules {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation>;
}

/// Implements `Check` by `Rules`.
macro_rules! check_by_rules {
    ($($type:ty),*) => {$(
        impl $crate::rules::Check for $type {
            fn check(&self, limits: &$crate::rules::Limits) -> Result<(), $crate::violation::Violation> {
                $crate::rules::Rules::apply(self, limits, &mut $crate::rules::Found::First)
            }

            fn findings(&self, limits: &$crate::rules::Limits, report: &mut dyn FnMut($crate::violation::Violation)) {
                let last = $crate::rules::Rules::apply(self, limits, &mut $crate::rules::Found::All(report));
                last.err().into_iter().for_each(report);
            }
        }
    )*};
}

pub(crate) use check_by_rules;
