//! The shapes of arrays, and how their descriptors spell them.

use super::{Extent, no_overflow};
use crate::raw::{ArrayFlags, CUDA_ARRAY3D_DESCRIPTOR};
use crate::violation::{Rule, Violation, fits_32_bits};

const CUBE_FACES: usize = 6;

/// The shape of an array, in texels. It converts from `w`, `(w, h)` and `(w, h, d)`.
///
/// ```
/// use cuda_params::Shape;
///
/// let sky = Shape::Cubemap(256);
/// assert_eq!((sky.extent(), sky.max_levels(), sky.level(1)), ((256, 256, 6).into(), 9, Shape::Cubemap(128)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// Width.
    D1(usize),
    /// Width and height.
    D2(usize, usize),
    /// Width, height and depth.
    D3(usize, usize, usize),
    /// Width and layers. In a view the layers are z, not y.
    Layered1D(usize, usize),
    /// Width, height and layers.
    Layered2D(usize, usize, usize),
    /// The side of a face. In a view z counts faces: +X, -X, +Y, -Y, +Z, -Z.
    Cubemap(usize),
    /// The side of a face and the number of cubes. In a view z counts faces, six a cube.
    LayeredCubemap(usize, usize),
}

impl Shape {
    /// A 2D shape from the width and height that image crates give, such as `image.dimensions()`.
    ///
    /// ```
    /// use cuda_params::{Extent, Origin, Shape};
    ///
    /// let size = image::RgbaImage::new(640, 480).dimensions();
    /// assert_eq!((Shape::from_u32(size), Extent::from_u32(size)), (Shape::D2(640, 480), (640, 480).into()));
    /// assert_eq!(Origin::from_u32((3, 4)), (3, 4, 0).into());
    /// ```
    pub const fn from_u32((width, height): (u32, u32)) -> Self {
        Self::D2(width as usize, height as usize)
    }

    /// The shape that a descriptor spells.
    ///
    /// # Errors
    /// [`Rule::ZeroSize`], [`Rule::Truncated`], [`Rule::DepthWithoutHeight`], [`Rule::CubemapNotSquare`] and
    /// [`Rule::CubemapFaces`].
    pub fn of(array: &CUDA_ARRAY3D_DESCRIPTOR) -> Result<Self, Violation> {
        let CUDA_ARRAY3D_DESCRIPTOR { Width: width, Height: height, Depth: depth, Flags: flags, .. } = *array;
        let layered = flags.contains(ArrayFlags::LAYERED);
        fits_32_bits("width", width)?;
        fits_32_bits("height", height)?;
        fits_32_bits("depth", depth)?;
        Rule::ZeroSize.at_least("width", width, 1_usize)?;
        if layered {
            Rule::ZeroSize.at_least("layer count", depth, 1_usize)?;
        }
        if flags.contains(ArrayFlags::CUBEMAP) {
            Rule::CubemapNotSquare.equal("height", height, width)?;
            return if layered {
                Rule::CubemapFaces.multiple_of("depth", depth, CUBE_FACES)?;
                Ok(Self::LayeredCubemap(width, depth / CUBE_FACES))
            } else {
                Rule::CubemapFaces.equal("depth", depth, CUBE_FACES)?;
                Ok(Self::Cubemap(width))
            };
        }
        match (layered, height, depth) {
            (true, 0, _) => Ok(Self::Layered1D(width, depth)),
            (true, _, _) => Ok(Self::Layered2D(width, height, depth)),
            (false, 0, 0) => Ok(Self::D1(width)),
            (false, 0, _) => Err(Rule::DepthWithoutHeight.with("depth", depth, 0_usize)),
            (false, _, 0) => Ok(Self::D2(width, height)),
            (false, _, _) => Ok(Self::D3(width, height, depth)),
        }
    }

    /// A descriptor with this shape's sizes and flags, and no format yet.
    pub(crate) fn descriptor(self) -> Result<CUDA_ARRAY3D_DESCRIPTOR, Violation> {
        if let Self::LayeredCubemap(_, cubes) = self {
            no_overflow("face count", cubes.checked_mul(CUBE_FACES))?;
        }
        let extent = self.extent();
        // A zero would silently spell a shape of lower rank.
        for axis in super::Axis::ALL {
            Rule::ZeroSize.at_least(axis.size_name(), extent.along(axis), 1_usize)?;
        }
        let mut flags = ArrayFlags::empty();
        flags.set(ArrayFlags::LAYERED, self.is_layered());
        flags.set(ArrayFlags::CUBEMAP, self.is_cubemap());
        Ok(CUDA_ARRAY3D_DESCRIPTOR {
            Width: extent.width,
            Height: if matches!(self, Self::D1(_) | Self::Layered1D(..)) { 0 } else { extent.height },
            Depth: if matches!(self, Self::D1(_) | Self::D2(..)) { 0 } else { extent.depth },
            Flags: flags,
            ..Default::default()
        })
    }

    /// The box of texels that a view of the whole array covers.
    pub fn extent(self) -> Extent {
        match self {
            Self::D1(width) => width.into(),
            Self::D2(width, height) => (width, height).into(),
            Self::D3(width, height, depth) | Self::Layered2D(width, height, depth) => {
                (width, height, depth).into()
            }
            Self::Layered1D(width, layers) => (width, 1, layers).into(),
            Self::Cubemap(side) => (side, side, CUBE_FACES).into(),
            Self::LayeredCubemap(side, cubes) => (side, side, cubes.saturating_mul(CUBE_FACES)).into(),
        }
    }

    /// Whether the array has layers.
    pub const fn is_layered(self) -> bool {
        matches!(self, Self::Layered1D(..) | Self::Layered2D(..) | Self::LayeredCubemap(..))
    }

    /// Whether the array is one cube or several.
    pub const fn is_cubemap(self) -> bool {
        matches!(self, Self::Cubemap(_) | Self::LayeredCubemap(..))
    }

    /// The number of levels in a full mipmap. Layers and faces do not count.
    pub fn max_levels(self) -> u32 {
        let Extent { width, height, depth } = self.extent();
        let depth = if matches!(self, Self::D3(..)) { depth } else { 1 };
        usize::BITS.saturating_sub(width.max(height).max(depth).leading_zeros())
    }

    /// The shape of one mip level: each size halved `level` times, rounding down, but at least 1.
    #[must_use]
    pub fn level(self, level: u32) -> Self {
        let halve = |size: usize| size.checked_shr(level).unwrap_or(0).max(1);
        match self {
            Self::D1(width) => Self::D1(halve(width)),
            Self::D2(width, height) => Self::D2(halve(width), halve(height)),
            Self::D3(width, height, depth) => Self::D3(halve(width), halve(height), halve(depth)),
            Self::Layered1D(width, layers) => Self::Layered1D(halve(width), layers),
            Self::Layered2D(width, height, layers) => Self::Layered2D(halve(width), halve(height), layers),
            Self::Cubemap(side) => Self::Cubemap(halve(side)),
            Self::LayeredCubemap(side, cubes) => Self::LayeredCubemap(halve(side), cubes),
        }
    }
}

impl From<usize> for Shape {
    fn from(width: usize) -> Self {
        Self::D1(width)
    }
}

impl From<(usize, usize)> for Shape {
    fn from((width, height): (usize, usize)) -> Self {
        Self::D2(width, height)
    }
}

impl From<(usize, usize, usize)> for Shape {
    fn from((width, height, depth): (usize, usize, usize)) -> Self {
        Self::D3(width, height, depth)
    }
}
