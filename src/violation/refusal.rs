//! A refusal as plain data, and its one-line text.

use core::fmt;

use super::declare::Unit;
use super::table::Rule;
use crate::raw::CUarray_format;

/// One end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The end that is read.
    Source,
    /// The end that is written.
    Destination,
}

impl Side {
    pub(crate) const fn other(self) -> Self {
        match self {
            Self::Source => Self::Destination,
            Self::Destination => Self::Source,
        }
    }

    /// The source and the destination, from this side's end and the other's.
    #[cfg(feature = "driver")]
    #[inline]
    pub(crate) const fn pair<T>(self, own: T, other: T) -> [T; 2] {
        match self {
            Self::Source => [own, other],
            Self::Destination => [other, own],
        }
    }
}

/// A broken rule, with the numbers that broke it. It prints as one line that ends with the fix.
///
/// ```
/// use cuda_params::{Rule, Unit, View};
///
/// let refusal = View::pitched(&[[0_u8; 4]; 32], (8, 4), 31).unwrap_err();
/// assert_eq!((refusal.rule, refusal.value, refusal.limit, refusal.unit), (Rule::PitchBelowRow, 31, 32, Unit::Bytes));
/// assert_eq!(refusal.to_string(), "pitch 31 B is below the 32 B that a row takes; use at least 32 B");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Violation {
    /// The rule that was broken. Match on it to handle one refusal.
    pub rule: Rule,
    /// The end of the copy, if the rule concerns one.
    pub side: Option<Side>,
    /// The field or quantity at fault, in the words of the message.
    pub field: &'static str,
    /// Its value; zero if the rule has none to show.
    pub value: u64,
    /// The bound, multiple or value that the rule asks for; zero if it has none.
    pub limit: u64,
    /// What both of those count.
    pub unit: Unit,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Source { "source" } else { "destination" })
    }
}

impl Violation {
    /// For `map_err`: lays the fault at one end of a copy.
    #[inline]
    pub(crate) fn at(side: Side) -> impl Fn(Self) -> Self {
        move |violation| Self { side: Some(side), ..violation }
    }

    /// For `map_err`, with the few rules that concern both counts and bytes.
    #[inline]
    pub(crate) const fn in_bytes(self) -> Self {
        Self { unit: Unit::Bytes, ..self }
    }

    fn write_template(&self, template: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = template;
        while let Some((text, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}').ok_or(fmt::Error)?;
            f.write_str(text)?;
            self.write_placeholder(name, f)?;
            rest = after;
        }
        f.write_str(rest)
    }

    fn write_placeholder(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = |code: u64| CUarray_format(u32::try_from(code).unwrap_or(u32::MAX));
        match name {
            "field" => match self.side {
                Some(side) => write!(f, "{side} {}", self.field),
                None => f.write_str(self.field),
            },
            "value" => write!(f, "{}", self.value),
            "limit" => write!(f, "{}", self.limit),
            "unit" => f.write_str(if self.unit == Unit::Bytes { " B" } else { "" }),
            "value:signed" => write!(f, "{}", self.value.cast_signed()),
            "value:hex" => write!(f, "{:#x}", self.value),
            "value:format" => write!(f, "{:?}", format(self.value)),
            "limit:format" => write!(f, "{:?}", format(self.limit)),
            "value:float" => write!(f, "{}", f64::from_bits(self.value) as f32),
            "limit:float" => write!(f, "{}", f64::from_bits(self.limit) as f32),
            "limit:version" => write!(f, "{}.{}", self.limit / 1000, self.limit % 1000 / 10),
            "value:dlpack" => write_dlpack_type(self.value, f),
            "limit:dlpack" => write_dlpack_type(self.limit, f),
            "rounded" => {
                write!(f, "{}", self.value.checked_next_multiple_of(self.limit).unwrap_or(self.limit))
            }
            _ => Err(fmt::Error),
        }
    }
}

/// `number` holds DLPack's type code above a byte with the type's bits.
fn write_dlpack_type(number: u64, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let code = number >> 8;
    let bits = number & 0xff;
    match ["int", "uint", "float", "handle", "bfloat", "complex", "bool"].get(code as usize) {
        Some(name) => write!(f, "{name}{bits}"),
        None => write!(f, "code {code} with {bits} bits"),
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_template(self.rule.meaning(), f)?;
        f.write_str("; ")?;
        self.write_template(self.rule.fix(), f)
    }
}

impl core::error::Error for Violation {}
