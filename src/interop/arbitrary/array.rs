//! Requests for arrays, and their judge.

use arbitrary::{Arbitrary, Result, Unstructured};

use super::draw::{self, LIMITS, one_in, size};
use super::fault::{Fault, Field, Notation, verdict};
use crate::raw::{ArrayFlags, CUDA_ARRAY_DESCRIPTOR, CUDA_ARRAY3D_DESCRIPTOR};
use crate::{Check, Encoding, Format, Shape};

/// A 1D or 2D array with no flags, which `cuArrayCreate` can make.
pub type Array2D = ArrayRequest<2>;
/// An array of any shape, for `cuArray3DCreate`.
pub type Array3D = ArrayRequest<3>;

/// A valid array. Name it as [`Array2D`] or [`Array3D`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayRequest<const AXES: usize> {
    /// Its shape, in texels.
    pub shape: Shape,
    /// Its format, which may be normalised or compressed, but is not video.
    pub format: Format,
    /// Whether kernels write it through a surface.
    pub surface: bool,
    /// Whether kernels gather from it.
    pub gather: bool,
}

impl<const AXES: usize> ArrayRequest<AXES> {
    fn uses(&self) -> ArrayFlags {
        let mut uses = ArrayFlags::empty();
        uses.set(ArrayFlags::SURFACE_LDST, self.surface);
        uses.set(ArrayFlags::TEXTURE_GATHER, self.gather);
        uses
    }

    fn descriptor(&self) -> CUDA_ARRAY3D_DESCRIPTOR {
        let mut descriptor = self.shape.descriptor().unwrap_or_default();
        (descriptor.Format, descriptor.NumChannels) = (self.format.code(), self.format.channels());
        descriptor.Flags |= self.uses();
        descriptor
    }

    fn judge_3d(&self, block: &CUDA_ARRAY3D_DESCRIPTOR) -> Result<(), Fault> {
        let right = self.descriptor();
        let more_uses = block.Flags & (ArrayFlags::SURFACE_LDST | ArrayFlags::TEXTURE_GATHER);
        let flags = Field::new(
            "Flags",
            block.Flags.bits().into(),
            (right.Flags | more_uses).bits().into(),
            Notation::Hex,
        );
        let fields = [
            Field::format("Format", block.Format, right.Format),
            Field::count("NumChannels", block.NumChannels as usize, right.NumChannels as usize),
            Field::count("Width", block.Width, right.Width),
            Field::count("Height", block.Height, right.Height),
            Field::count("Depth", block.Depth, right.Depth),
            flags,
        ];
        verdict(fields, block.check(LIMITS), |_| flags)
    }

    fn draw(u: &mut Unstructured) -> Result<Option<Self>> {
        let format =
            draw::format(u, &[Encoding::Normalized, Encoding::PackedNormalized, Encoding::Compressed])?;
        let kind = u.int_in_range(0..=if AXES == 2 { 1 } else { 6 })?;
        let surface = one_in(u, 4)? && AXES > 2;
        let gather = one_in(u, 4)? && AXES > 2 && kind == 0;
        let l = LIMITS;
        let most = match kind {
            0 if gather => [l.texture_2d_gather_width, l.texture_2d_gather_height, 1],
            0 => [l.texture_2d_width, l.texture_2d_height, 1],
            1 => [if surface { l.surface_1d_width } else { l.texture_1d_width }, 1, 1],
            2 => [l.texture_3d_width, l.texture_3d_height, l.texture_3d_depth],
            3 => [l.texture_1d_layered_width, 1, l.texture_1d_layered_layers],
            4 => [l.texture_2d_layered_width, l.texture_2d_layered_height, l.texture_2d_layered_layers],
            5 => [l.texture_cubemap_width, 1, 1],
            _ => [l.texture_cubemap_layered_width, 1, l.texture_cubemap_layered_layers / 6],
        };
        let [width, height, depth] = [size(u, most[0])?, size(u, most[1])?, size(u, most[2])?];
        let shapes = [
            Shape::D2(width, height),
            Shape::D1(width),
            Shape::D3(width, height, depth),
            Shape::Layered1D(width, depth),
            Shape::Layered2D(width, height, depth),
            Shape::Cubemap(width),
            Shape::LayeredCubemap(width, depth),
        ];
        let request = Self { shape: shapes[kind], format, surface, gather };
        Ok(request.descriptor().check(LIMITS).is_ok().then_some(request))
    }
}

impl Array2D {
    /// Holds a `CUDA_ARRAY_DESCRIPTOR` against the request. It may be a reference to ours, cudarc's or cuda-driver-sys's.
    ///
    /// # Errors
    /// The first field that differs.
    pub fn judge(&self, block: impl Into<CUDA_ARRAY_DESCRIPTOR>) -> Result<(), Fault> {
        self.judge_3d(&block.into().into())
    }
}

impl Array3D {
    /// Holds a `CUDA_ARRAY3D_DESCRIPTOR` against the request. It may be a reference to ours, cudarc's or cuda-driver-sys's.
    ///
    /// # Errors
    /// The first field that differs. The struct may allow surfaces and gathers unasked, if the rules do.
    pub fn judge(&self, block: impl Into<CUDA_ARRAY3D_DESCRIPTOR>) -> Result<(), Fault> {
        self.judge_3d(&block.into())
    }
}

impl<const AXES: usize> Arbitrary<'_> for ArrayRequest<AXES> {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        draw::valid(u, Self::draw)
    }
}
