//! The checked resource descriptor.

use core::fmt;

use crate::format::{Format, Texel};
use crate::raw::{CUDA_RESOURCE_DESC, CUarray, CUmipmappedArray};
use crate::rules::{ArrayInfo, Check, Limits, Resource};
use crate::view::space::Device;
use crate::view::{IntoView, Owner, Region};
use crate::violation::{Rule, Violation};

/// The memory behind a texture, which it borrows. [`Sampler::build`](crate::Sampler::build) completes it.
///
/// ```
/// use cuda_params::{Context, ResourceDesc, Sampler};
///
/// let ctx = Context::host()?;
/// let picture = ctx.pitched::<f32>((256, 64))?;
/// let right_half = ResourceDesc::pitched(picture.view().crop((128, 0), (128, 64))?)?;
/// let texture = ctx.texture(right_half, Sampler::new())?;
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[doc(alias("cudaResourceDesc"))]
#[derive(Clone, Copy)]
pub struct ResourceDesc<'a> {
    raw: CUDA_RESOURCE_DESC,
    pub(crate) format: Format,
    pub(crate) array: Option<ArrayInfo>,
    #[cfg_attr(not(feature = "driver"), expect(dead_code, reason = "the runtime reads it"))]
    pub(crate) owner: Option<&'a dyn Owner>,
}

impl<'a> ResourceDesc<'a> {
    /// Texels with no gaps, which a kernel fetches by index (`tex1Dfetch`).
    ///
    /// # Errors
    /// [`Rule::NotContiguous`] if the view has gaps, and [`Rule::EmptyTexture`] if it is empty.
    pub fn linear<T: Texel>(
        texels: impl IntoView<'a, Element = T, Space = Device>,
    ) -> Result<Self, Violation> {
        let region = texels.into_view().region();
        let format = Format::of::<T>();
        if !region.layout.is_contiguous() {
            return Err(Rule::NotContiguous.on("view"));
        }
        let size_bytes = region.layout.span_bytes();
        Self::of_region(Resource::Linear { address: region.device_ptr(), format, size_bytes }, format, region)
    }

    /// Rows of texels, which a kernel samples in 2D (`tex2D`).
    ///
    /// # Errors
    /// [`Rule::TooManyAxes`] for more than one slice, and [`Rule::EmptyTexture`] for an empty view. The alignment of
    /// the address and the pitch is checked when the texture is made.
    pub fn pitched<T: Texel>(
        texels: impl IntoView<'a, Element = T, Space = Device>,
    ) -> Result<Self, Violation> {
        let region = texels.into_view().region();
        let format = Format::of::<T>();
        let extent = region.layout.extent();
        Rule::ZeroSize.at_least("depth", extent.depth, 1_u32)?;
        Rule::TooManyAxes.at_most("depth", extent.depth, 1_u32)?;
        let resource = Resource::Pitch2D {
            address: region.device_ptr(),
            format,
            width: extent.width,
            height: extent.height,
            pitch_bytes: region.layout.pitch_bytes(),
        };
        Self::of_region(resource, format, region)
    }

    fn of_region(resource: Resource, format: Format, region: Region<'a>) -> Result<Self, Violation> {
        resource.check(&Limits::ANY_DEVICE)?;
        Ok(Self { raw: resource.into(), format, array: None, owner: region.owner })
    }

    /// An array that nothing here tracks.
    ///
    /// # Safety
    /// `info` describes `array`, which lives for `'a` in the context that the descriptor is used with.
    pub unsafe fn from_array_handle(array: CUarray, info: &ArrayInfo) -> Self {
        Self::of_array(Resource::Array(array), ArrayInfo { levels: None, ..*info }, None)
    }

    /// A mipmapped array that nothing here tracks.
    ///
    /// # Safety
    /// `info` describes `mipmap`, which lives for `'a` in the context that the descriptor is used with.
    pub unsafe fn from_mipmap_handle(mipmap: CUmipmappedArray, info: &ArrayInfo) -> Self {
        Self::of_array(
            Resource::MipmappedArray(mipmap),
            ArrayInfo { levels: info.levels.or(Some(1)), ..*info },
            None,
        )
    }

    pub(crate) fn of_array(resource: Resource, info: ArrayInfo, owner: Option<&'a dyn Owner>) -> Self {
        Self { raw: resource.into(), format: info.format, array: Some(info), owner }
    }

    /// The driver's struct. Its address or handle is good while this descriptor lives.
    pub const fn as_raw(&self) -> &CUDA_RESOURCE_DESC {
        &self.raw
    }
}

impl fmt::Debug for ResourceDesc<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}
