//! What a judge says of a wrong struct.

use std::fmt;

use crate::Violation;
use crate::raw::{CUarray_format, CUmemorytype, CUresourcetype};

/// The field of a struct that breaks a rule, or that makes it mean other bytes than its request.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// Its name in C, such as `srcPitch` or `res.pitch2D.width`.
    pub field: &'static str,
    /// Its value.
    pub found: u64,
    /// The value that the request asks for. `None` if the struct means the right bytes, and only breaks a rule.
    pub expected: Option<u64>,
    /// The first rule that the struct breaks. With `None`, the driver takes the struct and silently does something else.
    pub violation: Option<Violation>,
    notation: Notation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Notation {
    Decimal,
    Hex,
    MemoryType,
    ResourceType,
    Format,
}

/// A field of the struct that is being judged, beside the value that its request asks for.
#[derive(Clone, Copy)]
pub(super) struct Field {
    name: &'static str,
    found: u64,
    expected: u64,
    notation: Notation,
}

impl Field {
    pub const fn new(name: &'static str, found: u64, expected: u64, notation: Notation) -> Self {
        Self { name, found, expected, notation }
    }

    pub const fn count(name: &'static str, found: usize, expected: usize) -> Self {
        Self::new(name, found as u64, expected as u64, Notation::Decimal)
    }

    pub const fn address(name: &'static str, found: usize, expected: usize) -> Self {
        Self::new(name, found as u64, expected as u64, Notation::Hex)
    }

    pub const fn format(name: &'static str, found: CUarray_format, expected: CUarray_format) -> Self {
        Self::new(name, found.0 as u64, expected.0 as u64, Notation::Format)
    }

    pub const fn differs(&self) -> bool {
        self.found != self.expected
    }

    /// The fault of a field that changes what the struct means.
    pub const fn is_wrong(self, violation: Option<Violation>) -> Fault {
        let Self { name, found, expected, notation } = self;
        Fault { field: name, found, expected: Some(expected), violation, notation }
    }

    /// The fault of a field in a struct that means the right bytes.
    pub const fn breaks(self, violation: Violation) -> Fault {
        Fault { expected: None, ..self.is_wrong(Some(violation)) }
    }
}

/// Blames the first of the fields that `decide` the meaning and differ. If there is none, a broken rule is laid at the field that
/// `culprit` gives.
pub(super) fn verdict(
    decide: impl IntoIterator<Item = Field>,
    rules: Result<(), Violation>,
    culprit: impl FnOnce(&Violation) -> Field,
) -> Result<(), Fault> {
    match decide.into_iter().find(Field::differs) {
        Some(field) => Err(field.is_wrong(rules.err())),
        None => rules.map_err(|violation| culprit(&violation).breaks(violation)),
    }
}

impl Notation {
    fn show(self, value: u64) -> String {
        match self {
            Self::Decimal => value.to_string(),
            Self::Hex => format!("{value:#x}"),
            Self::MemoryType => format!("{:?}", CUmemorytype(value as u32)),
            Self::ResourceType => format!("{:?}", CUresourcetype(value as u32)),
            Self::Format => format!("{:?}", CUarray_format(value as u32)),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {}", self.field, self.notation.show(self.found))?;
        if let Some(expected) = self.expected {
            write!(f, ", but the request needs {}", self.notation.show(expected))?;
        }
        self.violation.map_or(Ok(()), |violation| write!(f, ": {violation}"))
    }
}

/// The same as `Display`, since `unwrap` and a test's `?` print this.
impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Fault {}
