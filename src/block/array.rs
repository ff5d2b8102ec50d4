//! The checked array descriptor and its builder.

use super::external::ImageDesc;
use crate::format::{Encoding, Format};
use crate::geometry::Shape;
use crate::raw::{ArrayFlags, CUDA_ARRAY_DESCRIPTOR, CUDA_ARRAY3D_DESCRIPTOR};
use crate::rules::{ArrayInfo, Check, Limits};
use crate::violation::{Rule, Violation};

/// An array descriptor that obeys the rules of every device.
///
/// ```
/// use cuda_params::{ArrayDesc, Format, Shape};
///
/// let sky = ArrayDesc::builder(Format::of::<[u8; 4]>(), Shape::Cubemap(256)).all_levels().build()?;
/// assert_eq!((sky.as_raw().Depth, sky.info().levels), (6, Some(9)));
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[doc(alias("CUDA_ARRAY3D_DESCRIPTOR", "cudaChannelFormatDesc"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayDesc {
    raw: CUDA_ARRAY3D_DESCRIPTOR,
    info: ArrayInfo,
}

impl ArrayDesc {
    /// Starts the descriptor of an array whose shape counts texels, even if they are compressed.
    pub fn builder(format: Format, shape: impl Into<Shape>) -> ArrayBuilder {
        let mut flags = ArrayFlags::empty();
        flags.set(
            ArrayFlags::VIDEO_ENCODE_DECODE,
            matches!(format.encoding(), Encoding::PackedVideo | Encoding::Planar { .. }),
        );
        ArrayBuilder { format, shape: shape.into(), flags, levels: None }
    }

    /// Checks a hand-filled descriptor, with the level count if it is for a mipmapped array.
    ///
    /// # Errors
    /// [`Rule::ChannelCount`], [`Rule::ZeroSize`], [`Rule::CubemapNotSquare`], [`Rule::LevelCount`] and the other rules
    /// of arrays.
    pub fn from_raw(raw: &CUDA_ARRAY3D_DESCRIPTOR, levels: Option<u32>) -> Result<Self, Violation> {
        let info = ArrayInfo::new(raw, levels)?;
        info.check(&Limits::ANY_DEVICE)?;
        Ok(Self { raw: *raw, info })
    }

    /// The struct for `cuArray3DCreate` and `cuMipmappedArrayCreate`.
    pub const fn as_raw(&self) -> &CUDA_ARRAY3D_DESCRIPTOR {
        &self.raw
    }

    /// The struct for `cuArrayCreate`, which has no depth, flags or levels.
    ///
    /// # Errors
    /// [`Rule::DescriptorNot2D`] if the array has any of those.
    pub fn to_raw_2d(&self) -> Result<CUDA_ARRAY_DESCRIPTOR, Violation> {
        let CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth, Format, NumChannels, Flags, .. } = self.raw;
        Rule::DescriptorNot2D.equal("depth", Depth, 0_u32)?;
        Rule::DescriptorNot2D.equal("flags", Flags.bits(), 0_u32)?;
        Rule::DescriptorNot2D.equal("levels", self.info.levels.unwrap_or(0), 0_u32)?;
        Ok(CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels })
    }

    /// The shape, format, flags and level count.
    pub const fn info(&self) -> &ArrayInfo {
        &self.info
    }
}

/// Chooses the uses and the levels of an [`ArrayDesc`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ArrayBuilder {
    format: Format,
    shape: Shape,
    flags: ArrayFlags,
    levels: Option<u32>,
}

impl ArrayBuilder {
    /// Lets kernels write the array through a surface.
    pub fn surface(self) -> Self {
        Self { flags: self.flags | ArrayFlags::SURFACE_LDST, ..self }
    }

    /// Lets kernels gather from the array, which must be plain 2D.
    pub fn gather(self) -> Self {
        Self { flags: self.flags | ArrayFlags::TEXTURE_GATHER, ..self }
    }

    /// Makes the array mipmapped, with exactly this many levels.
    pub fn levels(self, levels: u32) -> Self {
        Self { levels: Some(levels), ..self }
    }

    /// Makes the array mipmapped, down to one texel.
    pub fn all_levels(self) -> Self {
        self.levels(self.shape.max_levels())
    }

    /// Says that the other API renders to the image. Only [`build_image`](Self::build_image) takes it.
    pub fn color_attachment(self) -> Self {
        Self { flags: self.flags | ArrayFlags::COLOR_ATTACHMENT, ..self }
    }

    /// Applies the rules that hold on any device, and fills the struct.
    ///
    /// # Errors
    /// Above all [`Rule::ZeroSize`], [`Rule::LevelCount`], [`Rule::GatherShape`] and [`Rule::SurfaceFormat`].
    pub fn build(self) -> Result<ArrayDesc, Violation> {
        ArrayDesc::from_raw(&self.descriptor()?, self.levels)
    }

    /// [`build`](Self::build) for an image that another API made, to map it from imported memory.
    ///
    /// # Errors
    /// Those of `build`, with [`Rule::ImportedLevelCount`] for the levels.
    pub fn build_image(self) -> Result<ImageDesc, Violation> {
        ImageDesc::new(self.descriptor()?, self.levels.unwrap_or(1))
    }

    fn descriptor(self) -> Result<CUDA_ARRAY3D_DESCRIPTOR, Violation> {
        let mut raw = self.shape.descriptor()?;
        (raw.Format, raw.NumChannels) = (self.format.code(), self.format.channels());
        raw.Flags |= self.flags;
        Ok(raw)
    }
}
