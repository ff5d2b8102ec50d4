//! Requests for the memory behind a texture, and their judge.

use arbitrary::{Arbitrary, Result, Unstructured};

use super::draw::{self, LIMITS, gap, size};
use super::fault::{Fault, Field, Notation, verdict};
use crate::raw::*;
use crate::{Check, Encoding, Extent, Format, Origin, Resource, Rule};

/// Above 4 GiB, so that a builder that narrows it is found.
const BASE: usize = 1 << 44;

/// Valid memory for a texture. Positions and sizes count texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceRequest {
    /// A part of a run of texels in device memory.
    Linear {
        /// The start of the whole run.
        base: CUdeviceptr,
        /// The texels' format.
        format: Format,
        /// The first texel of the part. Its address is aligned for a texture.
        x: usize,
        /// The texels in the part.
        width: usize,
    },
    /// A rectangle of an image in device memory.
    Pitch2D {
        /// The start of the whole image.
        base: CUdeviceptr,
        /// The texels' format.
        format: Format,
        /// The first texel of the rectangle. Its address is aligned for a texture.
        origin: Origin,
        /// The size of the rectangle.
        extent: Extent,
        /// Bytes from one row to the next.
        pitch_bytes: usize,
    },
    /// An array.
    Array(CUarray),
    /// A mipmapped array.
    MipmappedArray(CUmipmappedArray),
}

fn texel_bytes(format: Format) -> usize {
    format.element_bytes().unwrap_or(1)
}

impl ResourceRequest {
    /// Holds a `CUDA_RESOURCE_DESC` against the request. Those of cudarc and cuda-driver-sys come through the `resource_desc` in
    /// that crate's module of [`interop`](crate::interop), since only their owner knows that their union is initialised.
    ///
    /// # Errors
    /// The first field that differs. The pitch of a single row need only keep the rules.
    pub fn judge(&self, block: impl Into<CUDA_RESOURCE_DESC>) -> Result<(), Fault> {
        let block = block.into();
        let right = CUDA_RESOURCE_DESC::from(self.resource());
        let pitch = [block, right].map(|each| each.res.pitch2D().pitchInBytes);
        let pitch = Field::count("res.pitch2D.pitchInBytes", pitch[0], pitch[1]);
        let mut fields = vec![Field::new(
            "resType",
            block.resType.0.into(),
            right.resType.0.into(),
            Notation::ResourceType,
        )];
        match self {
            Self::Linear { .. } => {
                let [found, right] = [block, right].map(|each| each.res.linear());
                fields.extend([
                    Field::new("res.linear.devPtr", found.devPtr.0, right.devPtr.0, Notation::Hex),
                    Field::format("res.linear.format", found.format, right.format),
                    Field::count(
                        "res.linear.numChannels",
                        found.numChannels as usize,
                        right.numChannels as usize,
                    ),
                    Field::count("res.linear.sizeInBytes", found.sizeInBytes, right.sizeInBytes),
                ]);
            }
            Self::Pitch2D { extent, .. } => {
                let [found, right] = [block, right].map(|each| each.res.pitch2D());
                fields.extend((extent.height > 1).then_some(pitch));
                fields.extend([
                    Field::new("res.pitch2D.devPtr", found.devPtr.0, right.devPtr.0, Notation::Hex),
                    Field::format("res.pitch2D.format", found.format, right.format),
                    Field::count(
                        "res.pitch2D.numChannels",
                        found.numChannels as usize,
                        right.numChannels as usize,
                    ),
                    Field::count("res.pitch2D.width", found.width, right.width),
                    Field::count("res.pitch2D.height", found.height, right.height),
                ]);
            }
            Self::Array(array) => {
                fields.push(Field::address("res.array.hArray", block.res.array().hArray.0, array.0))
            }
            Self::MipmappedArray(mipmap) => {
                fields.push(Field::address(
                    "res.mipmap.hMipmappedArray",
                    block.res.mipmap().hMipmappedArray.0,
                    mipmap.0,
                ));
            }
        }
        verdict(fields, block.check(LIMITS), |violation| match violation.rule {
            Rule::ReservedNotZero => Field::new("flags", block.flags.into(), 0, Notation::Hex),
            _ => pitch,
        })
    }

    /// It wraps, since the fields are public.
    fn resource(&self) -> Resource {
        let bytes = |texels: usize, format| texels.wrapping_mul(texel_bytes(format));
        let after = |base: CUdeviceptr, bytes: usize| CUdeviceptr(base.0.wrapping_add(bytes as u64));
        match *self {
            Self::Linear { base, format, x, width } => Resource::Linear {
                address: after(base, bytes(x, format)),
                format,
                size_bytes: bytes(width, format),
            },
            Self::Pitch2D { base, format, origin, extent: Extent { width, height, .. }, pitch_bytes } => {
                let row = after(base, origin.y.wrapping_mul(pitch_bytes));
                Resource::Pitch2D {
                    address: after(row, bytes(origin.x, format)),
                    format,
                    width,
                    height,
                    pitch_bytes,
                }
            }
            Self::Array(array) => Resource::Array(array),
            Self::MipmappedArray(mipmap) => Resource::MipmappedArray(mipmap),
        }
    }
}

impl Arbitrary<'_> for ResourceRequest {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        let kind = u.int_in_range(0..=7)?;
        let base = CUdeviceptr(BASE as u64);
        let format = draw::format(u, &[Encoding::PackedNormalized])?;
        let texel = texel_bytes(format);
        let alignment = LIMITS.texture_alignment_bytes;
        Ok(match kind {
            0..=2 => {
                let width = size(u, LIMITS.linear_texture_width(texel))?;
                Self::Linear { base, format, x: gap(u, 1 << 24)? * alignment / texel, width }
            }
            3..=5 => {
                let most_pitch = LIMITS.texture_2d_linear_pitch_bytes;
                let pitch_unit = LIMITS.texture_pitch_alignment_bytes;
                let width = size(u, LIMITS.texture_2d_linear_width.min(most_pitch / texel))?;
                let height = size(u, LIMITS.texture_2d_linear_height)?;
                let x = gap(u, (most_pitch - width * texel) / alignment)? * alignment / texel;
                let least_pitch = ((x + width) * texel).next_multiple_of(pitch_unit);
                let pitch_bytes = least_pitch + gap(u, (most_pitch - least_pitch) / pitch_unit)? * pitch_unit;
                let aligned_rows = (alignment >> pitch_bytes.trailing_zeros()).max(1);
                let y = gap(u, 1 << 12)? * aligned_rows;
                Self::Pitch2D {
                    base,
                    format,
                    origin: (x, y).into(),
                    extent: (width, height).into(),
                    pitch_bytes,
                }
            }
            6 => Self::Array(CUarray(BASE)),
            _ => Self::MipmappedArray(CUmipmappedArray(BASE)),
        })
    }
}
