//! What is recorded about a rule.

/// What the numbers of a [`Violation`](crate::Violation) count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Bytes.
    Bytes,
    /// What its message says: elements, rows or levels, or nothing at all, as for a format's code.
    Other,
}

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
    /// The request makes no block: it does not describe memory that the caller has. Or it is a warning that `check` lets pass.
    Request,
}

impl Ground {
    /// Whether the rule refuses blocks that a driver may accept.
    pub const fn is_stricter_than_driver(self) -> bool {
        matches!(self, Self::Header(_) | Self::WrongResult(_))
    }
}

/// The unit that a rule's message gives its numbers.
pub(super) const fn unit_of(template: &str) -> Unit {
    let mut rest = template.as_bytes();
    while let [_, after @ ..] = rest {
        if let [b'}', b' ', b'B', ..] = rest {
            return Unit::Bytes;
        }
        rest = after;
    }
    Unit::Other
}

/// A ground as a paragraph of a rule's documentation.
macro_rules! ground_text {
    (Refused) => {
        "The driver refuses such a call too, with a bare error code."
    };
    (Request) => {
        ""
    };
    (Header $why:literal) => {
        concat!("The driver may take it, but `cuda.h` forbids it: ", $why, ".")
    };
    (WrongResult $why:literal) => {
        concat!("The driver takes it and goes wrong: ", $why, ".")
    };
}

macro_rules! rules {
    ($($(#[doc = $about:literal])+ $name:ident: $meaning:literal, $fix:literal, $ground:ident $(($why:literal))?;)*) => {
        /// A rule that a view or a block can break. A rule keeps its name; its texts and its place in the order may change.
        ///
        /// In the messages and fixes below, braces stand for the fields of the [`Violation`](crate::Violation), and
        /// `{rounded}` is its value rounded up to a multiple of its limit.
        ///
        /// ```
        /// use cuda_params::{Rule, View};
        ///
        /// let refusal = View::packed(&[0_u8; 10], (4, 3)).unwrap_err();
        /// assert_eq!((refusal.rule, refusal.limit), (Rule::BufferTooShort, 12));
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Rule {$(
            $(#[doc = $about])+
            #[doc = concat!("\n ", ground_text!($ground $($why)?), "\n\n - Message: ", $meaning, "\n - Fix: ", $fix)]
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

            #[inline]
            pub(super) const fn unit(self) -> super::Unit {
                match self { $(Self::$name => const { super::declare::unit_of($meaning) },)* }
            }

            /// Why the rule exists.
            pub const fn ground(self) -> Ground {
                match self { $(Self::$name => Ground::$ground $(($why))?,)* }
            }
        }
    };
}

pub(super) use {ground_text, rules};
