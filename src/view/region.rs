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
            Memory::Array { origin: start, info } => {
                Self { memory: Memory::Array { origin: start.plus(origin)?, info }, layout, ..self }
            }
            _ => Self { base: no_overflow("address", self.base.checked_add(offset))?, layout, ..self },
        })
    }

    #[inline]
    pub fn tiles(self, tile: Extent) -> Result<impl Iterator<Item = Self>, Violation> {
        for axis in Axis::ALL {
            Rule::ZeroSize.at_least(axis.size_name(), tile.along(axis), 1_u32)?;
        }
        let whole = self.layout.extent();
        let next = move |at: &Origin| {
            let step =
                |axis| at.along(axis).checked_add(tile.along(axis)).filter(|&to| to < whole.along(axis));
            step(Axis::X)
                .map(|x| Origin { x, ..*at })
                .or_else(|| step(Axis::Y).map(|y| Origin { x: 0, y, z: at.z }))
                .or_else(|| step(Axis::Z).map(|z| Origin { x: 0, y: 0, z }))
        };
        let origins = core::iter::successors((!self.layout.is_empty()).then(Origin::default), next);
        // Each tile is clipped to the box, so no crop is refused.
        Ok(origins.filter_map(move |origin| {
            let clip = |axis| tile.along(axis).min(whole.after(origin).along(axis));
            self.crop(origin, (clip(Axis::X), clip(Axis::Y), clip(Axis::Z)).into()).ok()
        }))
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

impl fmt::Debug for Region<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("memory", &self.memory)
            .field("base", &format_args!("{:#x}", self.base))
            .field("layout", &self.layout)
            .finish()
    }
}
