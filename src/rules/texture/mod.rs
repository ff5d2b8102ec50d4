//! The rules of resources, samplers and resource views, alone and together.

mod resource;
mod sampling;
mod view;

pub use resource::Resource;
pub use sampling::Fetch;

use super::{ArrayInfo, Found, Limits, Rule, Violation};
use crate::format::Encoding;
use crate::raw::{ArrayFlags, CUDA_RESOURCE_DESC, CUDA_RESOURCE_VIEW_DESC, CUDA_TEXTURE_DESC};

/// The rules of one `cuTexObjectCreate` call. An `array` that is not given is taken to be no cubemap.
pub(crate) fn apply_to_texture(
    resource: &CUDA_RESOURCE_DESC,
    texture: &CUDA_TEXTURE_DESC,
    view: Option<&CUDA_RESOURCE_VIEW_DESC>,
    array: Option<&ArrayInfo>,
    limits: &Limits,
    found: &mut Found,
) -> Result<(), Violation> {
    found.rules_of(resource, limits)?;
    found.rules_of(texture, limits)?;
    let resource = Resource::try_from(resource)?;
    let mut array = array.copied().filter(|_| resource.format().is_none());
    match view {
        Some(_) if resource.format().is_some() => {
            found.note(Err(Rule::ViewNeedsArray.on("resource view")))?
        }
        Some(view) => {
            found.rules_of(view, limits)?;
            array = array.map(|array| view::seen_through(view, &array, found)).transpose()?;
        }
        None => {}
    }
    sampling::check_against(texture, &resource, array.as_ref(), found)
}

pub(crate) fn apply_to_surface(
    resource: &CUDA_RESOURCE_DESC,
    array: Option<&ArrayInfo>,
    limits: &Limits,
    found: &mut Found,
) -> Result<(), Violation> {
    if !matches!(Resource::try_from(resource)?, Resource::Array(_)) {
        return Err(Rule::SurfaceNeedsArray.on("resource"));
    }
    found.rules_of(resource, limits)?;
    let Some(array) = array else { return Ok(()) };
    array.element_bytes()?;
    if array.format.encoding() == Encoding::Compressed {
        return Err(Rule::SurfaceFormat.with("format", array.format.code().0, 0_u32));
    }
    if array.flags.contains(ArrayFlags::SURFACE_LDST) { Ok(()) } else { Err(Rule::SurfaceFlag.on("flags")) }
}
