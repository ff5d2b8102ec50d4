//! Sizes and positions, counted in elements.

use core::fmt;

use super::no_overflow;
use crate::violation::{Rule, Violation};

/// The size of a box in elements. It converts from `w`, `(w, h)` and `(w, h, d)`; missing axes are 1.
///
/// ```
/// use cuda_params::Extent;
///
/// assert_eq!(Extent::from((640, 480)), Extent { width: 640, height: 480, depth: 1 });
/// ```
#[doc(alias("cudaExtent", "make_cudaExtent"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    /// Elements in a row.
    pub width: usize,
    /// Rows in a slice.
    pub height: usize,
    /// Slices, layers or cube faces.
    pub depth: usize,
}

/// A position in elements. It converts from `x`, `(x, y)` and `(x, y, z)`; missing axes are 0.
#[doc(alias("cudaPos"))]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// Elements into the row.
    pub x: usize,
    /// Rows into the slice.
    pub y: usize,
    /// Slices, layers or cube faces.
    pub z: usize,
}

/// One of the three directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// Along a row.
    X,
    /// From row to row.
    Y,
    /// From slice to slice.
    Z,
}

impl Axis {
    /// The axes, innermost first.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    pub(crate) const fn size_name(self) -> &'static str {
        ["width", "height", "depth"][self as usize]
    }

    const fn end_name(self) -> &'static str {
        ["x + width", "y + height", "z + depth"][self as usize]
    }
}

macro_rules! triple {
    ($name:ident { $a:ident, $b:ident, $c:ident } missing $missing:literal) => {
        impl $name {
            /// From the pair of `u32` that image crates give, such as `image.dimensions()`.
            // `From<(u32, u32)>` would make the type of a literal `(640, 480)` ambiguous in every call.
            #[inline]
            pub const fn from_u32(($a, $b): (u32, u32)) -> Self {
                Self { $a: $a as usize, $b: $b as usize, $c: $missing }
            }

            /// The value along one axis.
            #[inline]
            pub const fn along(self, axis: Axis) -> usize {
                [self.$a, self.$b, self.$c][axis as usize]
            }

            /// A copy with the value along one axis replaced.
            #[inline]
            #[must_use]
            pub const fn with(self, axis: Axis, value: usize) -> Self {
                match axis {
                    Axis::X => Self { $a: value, ..self },
                    Axis::Y => Self { $b: value, ..self },
                    Axis::Z => Self { $c: value, ..self },
                }
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from($a: usize) -> Self {
                Self { $a, $b: $missing, $c: $missing }
            }
        }

        impl From<(usize, usize)> for $name {
            #[inline]
            fn from(($a, $b): (usize, usize)) -> Self {
                Self { $a, $b, $c: $missing }
            }
        }

        impl From<(usize, usize, usize)> for $name {
            #[inline]
            fn from(($a, $b, $c): (usize, usize, usize)) -> Self {
                Self { $a, $b, $c }
            }
        }
    };
}

triple!(Extent { width, height, depth } missing 1);
triple!(Origin { x, y, z } missing 0);

impl Extent {
    /// Whether the box holds no element.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }

    /// The number of elements in the box.
    ///
    /// # Errors
    /// [`Rule::SizeOverflow`].
    #[inline]
    pub fn count(self) -> Result<usize, Violation> {
        if self.is_empty() {
            return Ok(0);
        }
        let count = self.width.checked_mul(self.height).and_then(|area| area.checked_mul(self.depth));
        no_overflow("width x height x depth", count)
    }

    /// Refuses a box at `origin` that does not lie inside this one.
    #[inline]
    pub(crate) fn check_contains(self, origin: Origin, inner: Self) -> Result<(), Violation> {
        for axis in Axis::ALL {
            let end = no_overflow(axis.end_name(), origin.along(axis).checked_add(inner.along(axis)))?;
            Rule::OutOfBounds.at_most(axis.end_name(), end, self.along(axis))?;
        }
        Ok(())
    }

    /// What is left of the box from `origin` on; nothing along an axis where `origin` lies outside.
    #[inline]
    pub(crate) fn after(self, origin: Origin) -> Self {
        Self {
            width: self.width.saturating_sub(origin.x),
            height: self.height.saturating_sub(origin.y),
            depth: self.depth.saturating_sub(origin.z),
        }
    }
}

macro_rules! origins_by_reference {
    ($($type:ty),*) => {$(
        impl From<&$type> for Origin {
            #[inline]
            fn from(origin: &$type) -> Self {
                (*origin).into()
            }
        }
    )*};
}

origins_by_reference!(Origin, usize, (usize, usize), (usize, usize, usize));

impl Origin {
    /// This position moved by `step`.
    #[inline]
    pub(crate) fn plus(self, step: Self) -> Result<Self, Violation> {
        let along = |axis| no_overflow("origin", self.along(axis).checked_add(step.along(axis)));
        Ok(Self { x: along(Axis::X)?, y: along(Axis::Y)?, z: along(Axis::Z)? })
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {}", self.width, self.height)?;
        if self.depth == 1 { Ok(()) } else { write!(f, " x {}", self.depth) }
    }
}
