//! The comparisons that break a rule.

use super::refusal::Violation;
use super::table::Rule;

/// A number that a [`Violation`] can carry.
pub(crate) trait Number: Copy {
    fn widen(self) -> u64;
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl Number for $type {
            #[inline]
            fn widen(self) -> u64 {
                self as u64
            }
        }
    )*};
}

// A negative number keeps its bits, for `{value:signed}`. The comparisons below are for unsigned ones.
numbers!(u32 u64 usize i32 i64);

impl Rule {
    /// A violation that has no numbers to show.
    #[inline]
    pub(crate) const fn on(self, field: &'static str) -> Violation {
        Violation { rule: self, side: None, field, value: 0, limit: 0, unit: self.unit() }
    }

    #[inline]
    pub(crate) fn with(self, field: &'static str, value: impl Number, limit: impl Number) -> Violation {
        Violation { value: value.widen(), limit: limit.widen(), ..self.on(field) }
    }

    #[inline]
    pub(crate) fn at_most(
        self,
        field: &'static str,
        value: impl Number,
        limit: impl Number,
    ) -> Result<(), Violation> {
        if value.widen() <= limit.widen() { Ok(()) } else { Err(self.with(field, value, limit)) }
    }

    #[inline]
    pub(crate) fn at_least(
        self,
        field: &'static str,
        value: impl Number,
        limit: impl Number,
    ) -> Result<(), Violation> {
        if value.widen() >= limit.widen() { Ok(()) } else { Err(self.with(field, value, limit)) }
    }

    #[inline]
    pub(crate) fn equal(
        self,
        field: &'static str,
        value: impl Number,
        limit: impl Number,
    ) -> Result<(), Violation> {
        if value.widen() == limit.widen() { Ok(()) } else { Err(self.with(field, value, limit)) }
    }

    #[inline]
    pub(crate) fn multiple_of(
        self,
        field: &'static str,
        value: impl Number,
        unit: impl Number,
    ) -> Result<(), Violation> {
        if value.widen().is_multiple_of(unit.widen()) { Ok(()) } else { Err(self.with(field, value, unit)) }
    }
}

/// Refuses a size of which the driver would keep only the low half.
#[inline]
pub(crate) fn fits_32_bits(field: &'static str, size: usize) -> Result<(), Violation> {
    Rule::Truncated.at_most(field, size, u32::MAX)
}
