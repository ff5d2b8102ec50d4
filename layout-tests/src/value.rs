//! The value of a constant, in either language.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Integer,
    Real,
    Text,
}

/// Sizes count bytes.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Integer {
        value: i128,
        size: usize,
    },
    Real {
        value: f64,
        size: usize,
    },
    /// Without the zero that ends it in C.
    Text(Vec<u8>),
}

impl Value {
    pub fn class(&self) -> Class {
        match self {
            Self::Integer { .. } => Class::Integer,
            Self::Real { .. } => Class::Real,
            Self::Text(_) => Class::Text,
        }
    }

    /// Signs do not count, so `u32::MAX` agrees with an `int` of -1. Reals agree as far as the shorter holds them.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (&Self::Integer { value: a, size }, &Self::Integer { value: b, size: other }) => {
                (a ^ b).trailing_zeros() as usize >= 8 * size.max(other)
            }
            (&Self::Real { value: a, size }, &Self::Real { value: b, size: other }) => {
                a == b || a.is_nan() && b.is_nan() || size.min(other) == 4 && a as f32 == b as f32
            }
            _ => self == other,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer { value, .. } => write!(f, "{value}"),
            Self::Real { value, size: 4 } => write!(f, "{:?}", *value as f32),
            Self::Real { value, .. } => write!(f, "{value:?}"),
            Self::Text(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
        }
    }
}
