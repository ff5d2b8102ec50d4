//! A view without its types, which is what blocks and the runtime work on.

use core::fmt;

use super::owner::Owner;
use crate::geometry::{Axis, Extent, Origin, Pitched, no_overflow};
use crate::raw::{CUarray, CUdeviceptr};
use crate::rules::{ArrayInfo, Place};
use crate::violation::{Rule, Violation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Memory<'a> {
    Host,
    #[cfg_attr(not(feature = "driver"), expect(dead_code, reason = "the runtime makes it"))]
    Pinned,
    Device,
    Array {
        origin: Origin,
        info: &'a ArrayInfo,
        /// Which of its owner's levels or planes it is.
        part: u8,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub memory: Memory<'a>,
    /// The address of the first element, or the array's handle.
    pub base: usize,
    /// In an array, only the element size and the extent mean anything.
    pub layout: Pitched,
    pub owner: Option<&'a dyn Owner>,
}

impl<'a> Region<'a> {
    /// What the array is, if the region lies in one.
    #[inline]
    pub const fn array_info(&self) -> Option<&'a ArrayInfo> {
        match self.memory {
            Memory::Array { info, .. } => Some(info),
            _ => None,
        }
    }

    #[inline]
    pub const fn device_ptr(&self) -> CUdeviceptr {
        CUdeviceptr(self.base as u64)
    }

    #[inline]
    pub const fn is_array(&self) -> bool {
        matches!(self.memory, Memory::Array { .. })
    }

    #[cfg(feature = "driver")]
    #[inline]
    pub const fn is_on_host(&self) -> bool {
        matches!(self.memory, Memory::Host | Memory::Pinned)
    }

    #[inline]
    pub fn crop(self, origin: Origin, extent: Extent) -> Result<Self, Violation> {
        let (offset, layout) = self.layout.crop(origin, extent)?;
        Ok(match self.memory {
            Memory::Array { origin: start, info, part } => {
                Self { memory: Memory::Array { origin: start.plus(origin)?, info, part }, layout, ..self }
            }
            _ => Self { base: no_overflow("address", self.base.checked_add(offset))?, layout, ..self },
        })
    }

    #[inline]
    pub fn tiles(self, tile: Extent) -> Result<impl Iterator<Item = Self>, Violation> {
        for axis in Axis::ALL {
            Rule::ZeroSize.at_least(axis.size_name(), tile.along(axis), 1_u32)?;
        }
        Ok(Tiles { whole: self, tile, next: (!self.layout.is_empty()).then(Origin::default) })
    }

    /// Lays a box over this linear region's bytes, which must have no gaps.
    #[inline]
    pub fn arrange(self, offset_bytes: usize, layout: Pitched) -> Result<Self, Violation> {
        if !self.layout.is_contiguous() {
            return Err(Rule::NotContiguous.on("buffer"));
        }
        let end = no_overflow("span", offset_bytes.checked_add(layout.span_bytes()))?;
        Rule::BufferTooShort.at_least("buffer", self.layout.span_bytes(), end)?;
        Ok(Self { base: no_overflow("address", self.base.checked_add(offset_bytes))?, layout, ..self })
    }

    /// Where the box starts in its array, with `x` in bytes; zero in linear memory.
    #[inline]
    pub fn origin_bytes(&self) -> Origin {
        match self.memory {
            // An origin lies within a row of the array, whose size in bytes was checked.
            Memory::Array { origin, .. } => {
                Origin { x: origin.x.saturating_mul(self.layout.element_bytes()), ..origin }
            }
            _ => Origin::default(),
        }
    }

    #[inline]
    pub fn place(&self) -> Place {
        if self.is_array() {
            let extent = Extent { width: self.layout.row_bytes(), ..self.layout.extent() };
            Place::Array { array: CUarray(self.base), origin: self.origin_bytes(), extent }
        } else {
            Place::Linear { address: self.base, layout: self.layout }
        }
    }
}

/// A type of its own, so that a loop over many small tiles keeps it in registers.
#[derive(Clone, Copy)]
struct Tiles<'a> {
    whole: Region<'a>,
    tile: Extent,
    next: Option<Origin>,
}

impl<'a> Iterator for Tiles<'a> {
    type Item = Region<'a>;

    #[inline(always)]
    #[expect(clippy::arithmetic_side_effects, reason = "each tile lies in a box whose span was checked")]
    fn next(&mut self) -> Option<Region<'a>> {
        let Self { whole, tile, .. } = *self;
        let at = self.next?;
        let left = whole.layout.extent().after(at);
        self.next = match at {
            Origin { x, .. } if tile.width < left.width => Some(Origin { x: x + tile.width, ..at }),
            Origin { y, z, .. } if tile.height < left.height => Some(Origin { x: 0, y: y + tile.height, z }),
            Origin { z, .. } => (tile.depth < left.depth).then(|| Origin { x: 0, y: 0, z: z + tile.depth }),
        };
        let (offset, layout) = whole.layout.clip(at, tile);
        Some(match whole.memory {
            Memory::Array { origin, info, part } => {
                let origin = Origin { x: origin.x + at.x, y: origin.y + at.y, z: origin.z + at.z };
                Region { memory: Memory::Array { origin, info, part }, layout, ..whole }
            }
            _ => Region { base: whole.base + offset, layout, ..whole },
        })
    }
}

impl fmt::Debug for Region<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("memory", &self.memory)
            .field("base", &format_args!("{:#x}", self.base))
            .field("layout", &self.layout)
            .finish()
    }
}
