//! The builder of the texture descriptor and the resource view.

use core::ops::Range;

use super::ResourceDesc;
use crate::format::{Encoding, Format, Scalar};
use crate::geometry::Shape;
use crate::raw::{
    self, CUDA_RESOURCE_VIEW_DESC, CUDA_TEXTURE_DESC, CUaddress_mode, CUfilter_mode, TextureFlags,
};
use crate::rules::{Check, Fetch, Found, Limits, Rules, apply_to_texture, check_by_rules};
use crate::violation::{Rule, Violation};

/// What a fetch outside the texture returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressMode {
    /// The nearest texel.
    #[default]
    Clamp,
    /// The border colour.
    Border,
    /// The texture, repeated. It needs normalised coordinates.
    Wrap,
    /// The texture, repeated in mirror image. It needs normalised coordinates.
    Mirror,
}

/// Whether a fetch blends neighbouring texels or levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest one.
    #[default]
    Point,
    /// A blend, with weights of 8 bits.
    Linear,
}

impl From<AddressMode> for CUaddress_mode {
    fn from(address: AddressMode) -> Self {
        match address {
            AddressMode::Clamp => raw::CU_TR_ADDRESS_MODE_CLAMP,
            AddressMode::Border => raw::CU_TR_ADDRESS_MODE_BORDER,
            AddressMode::Wrap => raw::CU_TR_ADDRESS_MODE_WRAP,
            AddressMode::Mirror => raw::CU_TR_ADDRESS_MODE_MIRROR,
        }
    }
}

impl From<Filter> for CUfilter_mode {
    fn from(filter: Filter) -> Self {
        match filter {
            Filter::Point => raw::CU_TR_FILTER_MODE_POINT,
            Filter::Linear => raw::CU_TR_FILTER_MODE_LINEAR,
        }
    }
}

/// How a texture is sampled.
///
/// By default a fetch takes pixel coordinates, clamps them, and returns the nearest texel as it is stored.
/// A mipmap takes normalised coordinates and shows all its levels.
///
/// ```
/// use cuda_params::{AddressMode, Filter, Sampler};
///
/// let tiling = Sampler::new().filter(Filter::Linear).address(AddressMode::Wrap).normalized_coordinates();
/// ```
#[doc(alias("cudaTextureDesc", "cudaResourceViewDesc"))]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Sampler {
    address: [AddressMode; 3],
    filter: Filter,
    level_filter: Filter,
    flags: TextureFlags,
    normalized_values: bool,
    anisotropy: u32,
    level_bias: f32,
    level_clamp: Option<(f32, f32)>,
    border: Option<Border>,
    view_format: Option<Format>,
    view_levels: Option<(u32, u32)>,
    view_layers: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Border {
    Floats([f32; 4]),
    Integers([i64; 4]),
}

impl Border {
    /// The descriptor's field, whose bits a fetch returns as they are.
    fn for_fetch(self, fetch: Fetch) -> Result<[f32; 4], Violation> {
        let (name, range) = match fetch {
            Fetch::Float => ("float", 0..=0),
            Fetch::Unsigned => ("unsigned", 0..=i64::from(u32::MAX)),
            Fetch::Signed => ("signed", i64::from(i32::MIN)..=i64::from(i32::MAX)),
        };
        match self {
            Self::Floats(color) if fetch == Fetch::Float || color.map(f32::to_bits) == [0; 4] => Ok(color),
            Self::Integers(color) if color.iter().all(|value| range.contains(value)) => {
                Ok(color.map(|value| f32::from_bits(value as u32)))
            }
            _ => Err(Rule::BorderKind.on(name)),
        }
    }
}

/// The driver would clamp a larger ratio.
const MOST_ANISOTROPY: u32 = 16;

impl Sampler {
    /// The default sampler.
    pub fn new() -> Self {
        Self::default()
    }

    /// The address mode of every axis.
    pub fn address(self, mode: AddressMode) -> Self {
        self.address_xyz([mode; 3])
    }

    /// The address mode of each axis. Axes that the texture lacks are clamped.
    pub fn address_xyz(self, address: [AddressMode; 3]) -> Self {
        Self { address, ..self }
    }

    /// [`AddressMode::Border`] on every axis, with this colour, for a texture whose fetches return floats.
    pub fn border(self, color: [f32; 4]) -> Self {
        Self { border: Some(Border::Floats(color)), ..self.address(AddressMode::Border) }
    }

    /// [`border`](Self::border) for a texture whose fetches return integers.
    pub fn border_integers(self, color: [i64; 4]) -> Self {
        Self { border: Some(Border::Integers(color)), ..self.address(AddressMode::Border) }
    }

    /// The filter within a level.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Coordinates run from 0 to 1 across the texture.
    pub fn normalized_coordinates(self) -> Self {
        self.flag(TextureFlags::NORMALIZED_COORDINATES)
    }

    /// 8- and 16-bit integers are fetched as floats in `[0, 1]`, or `[-1, 1]` if signed.
    pub fn normalized_values(self) -> Self {
        Self { normalized_values: true, ..self }
    }

    /// Values are normalised, and converted from sRGB to linear.
    pub fn srgb(self) -> Self {
        self.normalized_values().flag(TextureFlags::SRGB)
    }

    /// A cubemap's filter blends across the edges of its faces.
    pub fn seamless(self) -> Self {
        self.flag(TextureFlags::SEAMLESS_CUBEMAP)
    }

    /// The largest anisotropy ratio, up to 16.
    pub fn anisotropy(self, anisotropy: u32) -> Self {
        Self { anisotropy, ..self }
    }

    /// The filter between mip levels.
    pub fn level_filter(self, level_filter: Filter) -> Self {
        Self { level_filter, ..self }
    }

    /// The filter between levels is exact: it never takes one level for a fetch close to it.
    pub fn exact_trilinear(self) -> Self {
        self.flag(TextureFlags::DISABLE_TRILINEAR_OPTIMIZATION)
    }

    /// Added to the mip level of each fetch.
    pub fn level_bias(self, level_bias: f32) -> Self {
        Self { level_bias, ..self }
    }

    /// The lowest and the highest mip level that a fetch reads.
    pub fn level_clamp(self, lowest: f32, highest: f32) -> Self {
        Self { level_clamp: Some((lowest, highest)), ..self }
    }

    /// Reads the array as another format of the same size. A compressed format reads an array of
    /// `[u32; 2]` or `[u32; 4]` as blocks, so the texture is four times as wide and high.
    pub fn view_format(self, format: Format) -> Self {
        Self { view_format: Some(format), ..self }
    }

    /// Shows only these mip levels, the first of which becomes level 0.
    pub fn view_levels(self, levels: Range<u32>) -> Self {
        Self { view_levels: Some((levels.start, levels.end)), ..self }
    }

    /// Shows only these layers, the first of which becomes layer 0.
    pub fn view_layers(self, layers: Range<u32>) -> Self {
        Self { view_layers: Some((layers.start, layers.end)), ..self }
    }

    fn flag(self, flag: TextureFlags) -> Self {
        Self { flags: self.flags | flag, ..self }
    }

    /// Fills the descriptors for a texture on `resource`, and applies the rules that hold on any device.
    ///
    /// # Errors
    /// [`Rule::IntegerNotNormalizable`], [`Rule::BorderOnMissingAxis`], [`Rule::AddressModeNeedsNormalized`],
    /// [`Rule::SamplerIgnored`], [`Rule::BorderKind`] and [`Rule::SrgbFlag`] if the sampler does not suit the resource. [`Rule::ViewNeedsArray`], [`Rule::ViewFormat`] and
    /// [`Rule::ViewRange`] for its resource view.
    pub fn build(self, resource: ResourceDesc<'_>) -> Result<TextureDesc<'_>, Violation> {
        let view = self.view(&resource)?;
        let format = self.view_format.unwrap_or(resource.format);
        let levels = resource.array.and_then(|array| array.levels);
        let last_level = match view {
            Some(view) => view.lastMipmapLevel.saturating_sub(view.firstMipmapLevel),
            None => levels.unwrap_or(1).saturating_sub(1),
        };
        let (lowest, highest) = self.level_clamp.unwrap_or((0.0, last_level as f32));
        let mut flags = self.flags;
        if format.is_srgb() {
            flags |= TextureFlags::SRGB;
        }
        if levels.is_some() {
            flags |= TextureFlags::NORMALIZED_COORDINATES;
        }
        if format.encoding() == Encoding::Plain && !format.scalar().is_float() && !self.normalized_values {
            flags |= TextureFlags::READ_AS_INTEGER;
        }
        if self.normalized_values && Fetch::of(format, flags) != Fetch::Float {
            return Err(Rule::IntegerNotNormalizable.with("format", format.code().0, 0_u32));
        }
        self.check_nothing_ignored(&resource, format)?;
        // Unused axes clamp; see `Rule::BorderOnMissingAxis`.
        let axes = match resource.array.map(|array| array.shape) {
            Some(Shape::D1(_) | Shape::Layered1D(..)) => 1,
            Some(Shape::D2(..) | Shape::Layered2D(..)) | None => 2,
            Some(_) => 3,
        };
        let mut address = self.address;
        address[axes..].fill(AddressMode::Clamp);
        let texture = CUDA_TEXTURE_DESC {
            addressMode: address.map(Into::into),
            filterMode: self.filter.into(),
            flags,
            maxAnisotropy: self.anisotropy,
            mipmapFilterMode: self.level_filter.into(),
            mipmapLevelBias: self.level_bias,
            minMipmapLevelClamp: lowest,
            maxMipmapLevelClamp: highest,
            borderColor: self
                .border
                .map_or(Ok([0.0; 4]), |border| border.for_fetch(Fetch::of(format, flags)))?,
            reserved: Default::default(),
        };
        let desc = TextureDesc { resource, texture, view, fetch: Fetch::of(format, flags) };
        desc.check(&Limits::ANY_DEVICE)?;
        Ok(desc)
    }

    fn check_nothing_ignored(&self, resource: &ResourceDesc, format: Format) -> Result<(), Violation> {
        let is_linear = resource.as_raw().resType == raw::CU_RESOURCE_TYPE_LINEAR;
        let converts_srgb = match format.encoding() {
            Encoding::Compressed => format.channels() == 4,
            _ => format.scalar() == Scalar::U8,
        };
        let ignored = [
            ("sRGB conversion", self.flags.contains(TextureFlags::SRGB) && !converts_srgb),
            ("filter", is_linear && self.filter != Filter::Point),
            ("address mode", is_linear && matches!(self.address[0], AddressMode::Wrap | AddressMode::Mirror)),
            (
                "normalised coordinates",
                is_linear && self.flags.contains(TextureFlags::NORMALIZED_COORDINATES),
            ),
            ("level bias, which is not finite,", !self.level_bias.is_finite()),
            ("border colour", is_linear && self.border.is_some()),
        ];
        match ignored.into_iter().find(|&(_, is_ignored)| is_ignored) {
            Some((setting, _)) => Err(Rule::SamplerIgnored.on(setting)),
            None => Rule::OutOfRange.at_most("anisotropy", self.anisotropy, MOST_ANISOTROPY),
        }
    }

    fn view(&self, resource: &ResourceDesc) -> Result<Option<CUDA_RESOURCE_VIEW_DESC>, Violation> {
        if self.view_format.is_none() && self.view_levels.is_none() && self.view_layers.is_none() {
            return Ok(None);
        }
        let array = resource.array.ok_or(Rule::ViewNeedsArray.on("resource view"))?;
        let mut view = array.whole_view(self.view_format)?;
        let inclusive = |field, (start, end): (u32, u32)| {
            Rule::ZeroSize
                .at_least(field, end.saturating_sub(start), 1_u32)
                .map(|()| (start, end.saturating_sub(1)))
        };
        if let Some(levels) = self.view_levels {
            (view.firstMipmapLevel, view.lastMipmapLevel) = inclusive("the view's level count", levels)?;
        }
        if let Some(layers) = self.view_layers {
            (view.firstLayer, view.lastLayer) = inclusive("the view's layer count", layers)?;
        }
        Ok(Some(view))
    }
}

/// The three descriptors of one `cuTexObjectCreate` call, checked together.
#[derive(Clone, Copy, Debug)]
pub struct TextureDesc<'a> {
    resource: ResourceDesc<'a>,
    texture: CUDA_TEXTURE_DESC,
    view: Option<CUDA_RESOURCE_VIEW_DESC>,
    fetch: Fetch,
}

impl<'a> TextureDesc<'a> {
    /// The resource descriptor.
    pub const fn resource(&self) -> &ResourceDesc<'a> {
        &self.resource
    }

    /// The texture descriptor.
    pub const fn as_raw(&self) -> &CUDA_TEXTURE_DESC {
        &self.texture
    }

    /// The resource view, if the sampler asks for one.
    pub const fn view(&self) -> Option<&CUDA_RESOURCE_VIEW_DESC> {
        self.view.as_ref()
    }

    /// The type that a kernel must fetch.
    pub const fn fetch(&self) -> Fetch {
        self.fetch
    }
}

check_by_rules!(TextureDesc<'_>);

impl Rules for TextureDesc<'_> {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        let array = self.resource.array.as_ref();
        apply_to_texture(self.resource.as_raw(), &self.texture, self.view(), array, limits, found)
    }
}
