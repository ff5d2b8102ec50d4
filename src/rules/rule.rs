//! What is recorded about a rule, and the comparisons that break one.

use super::{Rule, Violation};

/// Why a rule exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ground {
    /// The driver was seen to refuse such a block.
    Refused,
    /// The header forbids it, as quoted here in our words, though the driver may let it pass.
    Header(&'static str),
    /// The driver accepts it, and the result is wrong in the way told here.
    WrongResult(&'static str),
    /// The request makes no block: it does not describe memory that the caller has.
    Request,
}

impl Ground {
    /// Whether the rule refuses blocks that a driver may accept.
    pub const fn is_stricter_than_driver(self) -> bool {
        matches!(self, Self::Header(_) | Self::WrongResult(_))
    }
}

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

numbers!(u32 u64 usize);

impl Rule {
    /// A violation that has no numbers to show.
    #[inline]
    pub(crate) const fn on(self, field: &'static str) -> Violation {
        Violation { rule: self, side: None, field, value: 0, limit: 0 }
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

macro_rules! rules {
    ($($name:ident: $meaning:literal, $fix:literal, $ground:expr;)*) => {
        /// A rule that a view or a block can break. In the texts, braces stand for the fields of the
        /// [`Violation`](crate::Violation). A rule keeps its name; its texts and its place in the order may change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Rule {$(
            #[doc = concat!($meaning, "; ", $fix, ".")]
            $name,
        )*}

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The rule's name.
            pub const fn id(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }

            /// The template that says what is wrong.
            pub const fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning,)* }
            }

            /// The template that says what to do.
            pub const fn fix(self) -> &'static str {
                match self { $(Self::$name => $fix,)* }
            }

            /// Why the rule exists.
            pub const fn ground(self) -> Ground {
                match self { $(Self::$name => $ground,)* }
            }
        }
    };
}

pub(super) use rules;
