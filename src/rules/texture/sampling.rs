//! The rules of the texture descriptor, and the type that its fetches return.

use super::Resource;
use crate::format::{Encoding, Format, Scalar};
use crate::geometry::Shape;
use crate::raw::*;
use crate::rules::{ArrayInfo, Found, Limits, Rules, check_by_rules, known, known_flags, reserved};
use crate::violation::{Rule, Violation};

/// Flags that the driver takes and no header names.
const UNNAMED_FLAGS: u32 = 0b1100;

/// The type of each channel that a kernel must fetch from a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fetch {
    /// `float`: `tex2D<float4>`, or `tex.2d.v4.f32` in PTX.
    Float,
    /// An unsigned integer: `tex2D<uint4>`, or `tex.2d.v4.u32`.
    Unsigned,
    /// A signed integer: `tex2D<int4>`, or `tex.2d.v4.s32`.
    Signed,
}

impl Fetch {
    /// What a texture of this format returns under these flags. 32-bit integers are never converted.
    pub fn of(format: Format, flags: TextureFlags) -> Self {
        let scalar = format.scalar();
        if format.encoding() != Encoding::Plain
            || scalar.is_float()
            || !flags.contains(TextureFlags::READ_AS_INTEGER) && !matches!(scalar, Scalar::U32 | Scalar::I32)
        {
            Self::Float
        } else if scalar.is_signed_integer() {
            Self::Signed
        } else {
            Self::Unsigned
        }
    }
}

check_by_rules!(CUDA_TEXTURE_DESC);

impl Rules for CUDA_TEXTURE_DESC {
    fn apply(&self, _: &Limits, found: &mut Found) -> Result<(), Violation> {
        let [x, others @ ..] = self.addressMode;
        found.note(known("address mode", x.0, x.constant()))?;
        // The driver looks only at the modes of the axes that the resource has.
        if let Some(mode) = others.into_iter().find(|mode| mode.constant().is_none()) {
            found.note(Err(Rule::Undocumented.with("address mode", mode.0, 0_u32)))?;
        }
        found.note(known("filter mode", self.filterMode.0, self.filterMode.constant()))?;
        found.note(known("mipmap filter mode", self.mipmapFilterMode.0, self.mipmapFilterMode.constant()))?;
        found.note(known_flags(
            "texture flags",
            self.flags.bits(),
            TextureFlags::all().bits(),
            UNNAMED_FLAGS,
        ))?;
        found.note(reserved("the texture descriptor's tail", &self.reserved))?;
        let lower = f64::from(self.minMipmapLevelClamp);
        let upper = f64::from(self.maxMipmapLevelClamp);
        if lower <= upper {
            Ok(())
        } else {
            Err(Rule::LevelClampOrder.with("lower level clamp", lower.to_bits(), upper.to_bits()))
        }
    }
}

/// `array` is the array as the texture sees it, through its view if it has one.
pub(super) fn check_against(
    texture: &CUDA_TEXTURE_DESC,
    resource: &Resource,
    array: Option<&ArrayInfo>,
    found: &mut Found,
) -> Result<(), Violation> {
    let shape = array.map(|array| array.shape);
    let modes = texture.addressMode.into_iter().zip(["x address mode", "y address mode", "z address mode"]);
    if !texture.flags.contains(TextureFlags::NORMALIZED_COORDINATES) {
        if matches!(resource, Resource::MipmappedArray(_)) {
            found.note(Err(Rule::MipmapNeedsNormalized.on("flags")))?;
        }
        let repeats = |(mode, _): &_| [CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_MIRROR].contains(mode);
        if let Some((_, name)) = modes.clone().take(addressed_axes(resource, shape)).find(repeats) {
            found.note(Err(Rule::AddressModeNeedsNormalized.on(name)))?;
        }
    }
    if matches!(shape, Some(Shape::D1(_) | Shape::Layered1D(..)))
        && texture.filterMode == CU_TR_FILTER_MODE_LINEAR
        && texture.addressMode[1] == CU_TR_ADDRESS_MODE_BORDER
    {
        found.note(Err(Rule::BorderOnMissingAxis.on("y address mode")))?;
    }
    if let Some(ArrayInfo { levels: Some(levels @ 2..), .. }) = array
        && texture.maxMipmapLevelClamp == 0.0
    {
        found.note(Err(Rule::MipmapClampZero.with(
            "maxMipmapLevelClamp",
            0_u32,
            levels.saturating_sub(1),
        )))?;
    }
    let may_be_cubemap = resource.format().is_none() && shape.is_none_or(Shape::is_cubemap);
    if texture.flags.contains(TextureFlags::SEAMLESS_CUBEMAP) && !may_be_cubemap {
        found.note(Err(Rule::SeamlessNeedsCubemap.on("SEAMLESS_CUBEMAP")))?;
    }
    if let Some(array) = array {
        array.element_bytes()?;
        if array.plane_of.is_some_and(|whole| whole.code() == CU_AD_FORMAT_NV12) {
            for (mode, name) in modes.take(2) {
                found.note(Rule::Nv12AddressMode.equal(name, mode.0, CU_TR_ADDRESS_MODE_CLAMP.0))?;
            }
        }
    }
    resource
        .format()
        .or(array.map(|array| array.format))
        .map_or(Ok(()), |format| check_format(format, texture.flags))
}

fn check_format(format: Format, flags: TextureFlags) -> Result<(), Violation> {
    let broken = match format.encoding() {
        Encoding::PackedVideo => Rule::PackedVideoTexture,
        _ if format.is_srgb() && !flags.contains(TextureFlags::SRGB) => Rule::SrgbFlag,
        _ => return Ok(()),
    };
    Err(broken.with("format", format.code().0, 0_u32))
}

/// How many of the three address modes are certain to matter.
fn addressed_axes(resource: &Resource, shape: Option<Shape>) -> usize {
    match (resource, shape) {
        (Resource::Linear { .. }, _) | (_, Some(Shape::Cubemap(_) | Shape::LayeredCubemap(..))) => 0,
        (Resource::Pitch2D { .. }, _) | (_, Some(Shape::D2(..) | Shape::Layered2D(..))) => 2,
        (_, Some(Shape::D3(..))) => 3,
        _ => 1,
    }
}
