//! Texel formats: what each `CUarray_format` stores, and which Rust type holds it.
#![warn(clippy::arithmetic_side_effects)]

mod graphics;
mod table;
mod texel;
mod view_formats;

pub use graphics::GraphicsFormat;
pub(crate) use table::Row;
pub use table::{Encoding, Scalar};
pub use texel::{Bf16, Channel, F8E4M3, F8E5M2, F8E8M0, F16, Texel};

use crate::geometry::Extent;
use crate::raw::CUarray_format;
use crate::violation::{Rule, Violation};

/// A format together with a channel count that it allows.
///
/// ```
/// use cuda_params::{Format, raw};
///
/// assert_eq!(Format::of::<[u8; 4]>(), Format::new(raw::CU_AD_FORMAT_UNSIGNED_INT8, 4)?);
/// let bc7 = Format::named(raw::CU_AD_FORMAT_BC7_UNORM)?;
/// assert_eq!(bc7.storage(), Some(Format::of::<[u32; 4]>()));
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format {
    row: &'static Row,
    channels: u32,
}

impl Format {
    /// The format that stores `T` as it is.
    pub const fn of<T: Texel>() -> Self {
        Self::plain(T::SCALAR, T::CHANNELS)
    }

    const fn plain(scalar: Scalar, channels: u32) -> Self {
        Self { row: Row::plain(scalar), channels }
    }

    /// The format with this code and channel count.
    ///
    /// # Errors
    /// [`Rule::UnknownValue`] for the code. [`Rule::ChannelCount`] or [`Rule::BuiltInChannels`] for the count.
    pub fn new(code: CUarray_format, channels: u32) -> Result<Self, Violation> {
        let row = Row::find(code)?;
        match row.channels {
            Some(built_in) => Rule::BuiltInChannels.equal("channel count", channels, built_in)?,
            None if matches!(channels, 1 | 2 | 4) => {}
            None => return Err(Rule::ChannelCount.with("channel count", channels, 4_u32)),
        }
        Ok(Self { row, channels })
    }

    /// The format with this code and the channels built into it; one channel if it has none built in.
    ///
    /// # Errors
    /// [`Rule::UnknownValue`] for a code that the crate has no name for.
    pub fn named(code: CUarray_format) -> Result<Self, Violation> {
        Row::find(code).map(|row| Self { row, channels: row.channels.unwrap_or(1) })
    }

    /// Every format with every channel count that it allows.
    pub fn all() -> impl Iterator<Item = Self> {
        Row::ALL.iter().flat_map(|row| (1..=4).filter_map(|channels| Self::new(row.code, channels).ok()))
    }

    /// The descriptor's `Format` field.
    pub const fn code(self) -> CUarray_format {
        self.row.code
    }

    /// The descriptor's `NumChannels` field.
    pub const fn channels(self) -> u32 {
        self.channels
    }

    /// How the stored bits become values.
    pub const fn encoding(self) -> Encoding {
        self.row.encoding
    }

    /// The type of one stored unit.
    pub const fn scalar(self) -> Scalar {
        self.row.scalar
    }

    /// The plain format of the elements that a copy moves: texels, or 4 x 4 blocks if compressed.
    /// A planar format has none; its [planes](Self::plane) do.
    pub const fn storage(self) -> Option<Self> {
        match self.row.encoding {
            Encoding::Plain => Some(self),
            Encoding::Planar { .. } => None,
            _ => Some(Self::plain(self.row.scalar, self.row.units)),
        }
    }

    /// The size of one element of [`storage`](Self::storage).
    pub fn element_bytes(self) -> Option<usize> {
        self.storage().map(|plain| plain.scalar().bytes().saturating_mul(plain.channels as usize))
    }

    /// The elements that hold a box of texels. Blocks round up.
    pub fn elements(self, texels: Extent) -> Extent {
        let side = if self.encoding() == Encoding::Compressed { 4 } else { 1 };
        Extent { width: texels.width.div_ceil(side), height: texels.height.div_ceil(side), ..texels }
    }

    /// The number of planes; zero unless the format is planar.
    pub const fn planes(self) -> usize {
        match self.row.encoding {
            Encoding::Planar { planes, .. } => planes as usize,
            _ => 0,
        }
    }

    /// The format and size of one plane of a picture. Chroma sizes round up.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`] if the format has no such plane.
    pub fn plane(self, index: usize, picture: Extent) -> Result<(Self, Extent), Violation> {
        match self.row.encoding {
            Encoding::Planar { .. } if index == 0 => Ok((Self::plain(self.scalar(), 1), picture)),
            Encoding::Planar { planes, chroma_step: (x, y) } if index < self.planes() => {
                let width = picture.width.div_ceil(x.into());
                let height = picture.height.div_ceil(y.into());
                let channels = if planes == 2 { 2 } else { 1 };
                Ok((Self::plain(self.scalar(), channels), Extent { width, height, ..picture }))
            }
            _ => Err(Rule::NoSuchIndex.with("plane", index, self.planes())),
        }
    }

    /// Whether the format stores sRGB values, which a texture must be told with its `SRGB` flag.
    pub fn is_srgb(self) -> bool {
        self.code().constant().is_some_and(|constant| constant.name.ends_with("_SRGB"))
    }

    /// Refuses a format that the header of this CUDA version is known to lack.
    pub(crate) fn check_known_to(self, driver_version: u32) -> Result<(), Violation> {
        // Only some releases' headers were read, so a format may be older than its `since`.
        let (since, last_without) = match self.code().constant().map(|constant| constant.since) {
            Some(since @ 12080) => (since, 12040),
            Some(since @ 13020) => (since, 13000),
            _ => return Ok(()),
        };
        if driver_version > last_without {
            Ok(())
        } else {
            Err(Rule::NeedsNewerDriver.with("format", self.code().0, since))
        }
    }

    /// Refuses `T` unless it is the type that a copy of this format moves.
    pub(crate) fn check_stores<T: Texel>(self) -> Result<(), Violation> {
        let (Some(stored), Some(bytes)) = (self.storage(), self.element_bytes()) else {
            return Err(Rule::PlanarAccess.with("format", self.code().0, self.planes()));
        };
        Rule::ElementSize.equal("element size", size_of::<T>(), bytes)?;
        Rule::ElementType.equal("element type", Self::of::<T>().code().0, stored.code().0)
    }
}

impl core::fmt::Debug for Format {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{:?} x {}", self.code(), self.channels)
    }
}
