//! The safe enum over the resource union, and its rules.

use crate::format::{Encoding, Format};
#[cfg(feature = "driver")]
use crate::geometry::{mul_add, no_overflow};
use crate::raw::*;
use crate::rules::{Found, Limits, Rules, check_by_rules, reserved};
use crate::violation::{Rule, Violation};

/// The live arm of a [`CUDA_RESOURCE_DESC`]. Like the mirror, it is inert data.
///
/// ```
/// use cuda_params::{Resource, raw};
///
/// let block = raw::CUDA_RESOURCE_DESC::from(Resource::Array(raw::CUarray(0x1000)));
/// assert_eq!(block.resType, raw::CU_RESOURCE_TYPE_ARRAY);
/// assert_eq!(Resource::try_from(&block), Ok(Resource::Array(raw::CUarray(0x1000))));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Resource {
    /// An array.
    Array(CUarray),
    /// A mipmapped array.
    MipmappedArray(CUmipmappedArray),
    /// A run of texels in device memory, fetched by index.
    Linear {
        /// The first texel.
        address: CUdeviceptr,
        /// The texels' format.
        format: Format,
        /// The length of the run.
        size_bytes: usize,
    },
    /// Rows of texels in device memory.
    Pitch2D {
        /// The first texel.
        address: CUdeviceptr,
        /// The texels' format.
        format: Format,
        /// Texels in a row.
        width: usize,
        /// Rows.
        height: usize,
        /// Bytes from one row to the next.
        pitch_bytes: usize,
    },
}

impl Resource {
    /// The format, unless an array's handle hides it.
    pub const fn format(&self) -> Option<Format> {
        match *self {
            Self::Linear { format, .. } | Self::Pitch2D { format, .. } => Some(format),
            _ => None,
        }
    }

    /// The address and the span in bytes, unless the resource is an array.
    #[cfg(feature = "driver")]
    pub(crate) fn range(&self) -> Result<Option<(CUdeviceptr, usize)>, Violation> {
        Ok(match *self {
            Self::Linear { address, size_bytes, .. } => Some((address, size_bytes)),
            Self::Pitch2D { address, format, width, height, pitch_bytes } => {
                let row_bytes = width.checked_mul(texel_bytes(format)?);
                let span = row_bytes.and_then(|row| mul_add(height.saturating_sub(1), pitch_bytes, row));
                Some((address, no_overflow("span", span)?))
            }
            _ => None,
        })
    }
}

impl From<Resource> for CUDA_RESOURCE_DESC {
    fn from(resource: Resource) -> Self {
        let (tag, arm) = match resource {
            Resource::Array(array) => (CU_RESOURCE_TYPE_ARRAY, ResourceArray { hArray: array }.into()),
            Resource::MipmappedArray(mipmap) => {
                (CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, ResourceMipmap { hMipmappedArray: mipmap }.into())
            }
            Resource::Linear { address, format, size_bytes } => {
                let arm = ResourceLinear {
                    devPtr: address,
                    format: format.code(),
                    numChannels: format.channels(),
                    sizeInBytes: size_bytes,
                };
                (CU_RESOURCE_TYPE_LINEAR, arm.into())
            }
            Resource::Pitch2D { address, format, width, height, pitch_bytes } => {
                let arm = ResourcePitch2D {
                    devPtr: address,
                    format: format.code(),
                    numChannels: format.channels(),
                    width,
                    height,
                    pitchInBytes: pitch_bytes,
                };
                (CU_RESOURCE_TYPE_PITCH2D, arm.into())
            }
        };
        Self { resType: tag, res: arm, ..Self::default() }
    }
}

impl TryFrom<&CUDA_RESOURCE_DESC> for Resource {
    type Error = Violation;

    /// Reads the live arm. An unknown tag or format is an error.
    fn try_from(block: &CUDA_RESOURCE_DESC) -> Result<Self, Violation> {
        Ok(match block.resType {
            CU_RESOURCE_TYPE_ARRAY => Self::Array(block.res.array().hArray),
            CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => Self::MipmappedArray(block.res.mipmap().hMipmappedArray),
            CU_RESOURCE_TYPE_LINEAR => {
                let arm = block.res.linear();
                let format = linear_format(arm.format, arm.numChannels)?;
                Self::Linear { address: arm.devPtr, format, size_bytes: arm.sizeInBytes }
            }
            CU_RESOURCE_TYPE_PITCH2D => {
                let ResourcePitch2D { devPtr, format, numChannels, width, height, pitchInBytes } =
                    block.res.pitch2D();
                let format = linear_format(format, numChannels)?;
                Self::Pitch2D { address: devPtr, format, width, height, pitch_bytes: pitchInBytes }
            }
            CUresourcetype(unknown) => return Err(Rule::UnknownValue.with("resource type", unknown, 0_u32)),
        })
    }
}

fn linear_format(code: CUarray_format, channels: u32) -> Result<Format, Violation> {
    match (code, channels) {
        // In linear memory alone, the driver lets these counts pass.
        (CU_AD_FORMAT_UNORM_INT_101010_2, 1 | 2) => {
            Err(Rule::Undocumented.with("channel count", channels, 4_u32))
        }
        _ => Format::new(code, channels),
    }
}

/// The size of a texel in linear memory.
fn texel_bytes(format: Format) -> Result<usize, Violation> {
    let allowed = matches!(format.encoding(), Encoding::Plain | Encoding::PackedNormalized);
    format.element_bytes().filter(|_| allowed).ok_or(Rule::LinearTextureFormat.with(
        "format",
        format.code().0,
        0_u32,
    ))
}

check_by_rules!(Resource);

impl Rules for Resource {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        let check_base = |address: CUdeviceptr| {
            Rule::NullAddress.at_least("address", address.0, 1_u32)?;
            Rule::TextureAlignment.multiple_of("address", address.0, limits.texture_alignment_bytes)
        };
        if let Some(format) = self.format() {
            found.note(format.check_known_to(limits.driver_version))?;
        }
        match *self {
            Self::Array(array) => Rule::NullAddress.at_least("array", array.0, 1_u32),
            Self::MipmappedArray(mipmap) => Rule::NullAddress.at_least("mipmapped array", mipmap.0, 1_u32),
            Self::Linear { address, format, size_bytes } => {
                let texel = texel_bytes(format)?;
                found.note(Rule::EmptyTexture.at_least("size", size_bytes, texel))?;
                found.note(check_base(address))?;
                // The driver drops a partial last texel.
                let width = size_bytes.checked_div(texel).unwrap_or(0);
                Rule::TooLarge.at_most("width", width, limits.linear_texture_width(texel))
            }
            Self::Pitch2D { address, format, width, height, pitch_bytes } => {
                let texel = texel_bytes(format)?;
                found.note(Rule::EmptyTexture.at_least("width", width, 1_u32))?;
                found.note(Rule::EmptyTexture.at_least("height", height, 1_u32))?;
                found.note(check_base(address))?;
                found.note(Rule::TooLarge.at_most("width", width, limits.texture_2d_linear_width))?;
                found.note(Rule::TooLarge.at_most("height", height, limits.texture_2d_linear_height))?;
                found.note(
                    Rule::TooLarge
                        .at_most("pitch", pitch_bytes, limits.texture_2d_linear_pitch_bytes)
                        .map_err(Violation::in_bytes),
                )?;
                found.note(Rule::TexturePitchAlignment.multiple_of(
                    "pitch",
                    pitch_bytes,
                    limits.texture_pitch_alignment_bytes,
                ))?;
                Rule::TexturePitchBelowRow.at_least("pitch", pitch_bytes, width.saturating_mul(texel))
            }
        }
    }
}

check_by_rules!(CUDA_RESOURCE_DESC);

impl Rules for CUDA_RESOURCE_DESC {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        let resource = Resource::try_from(self).and_then(|resource| resource.apply(limits, found));
        found.note(resource)?;
        reserved("resource flags", &self.flags)
    }
}
