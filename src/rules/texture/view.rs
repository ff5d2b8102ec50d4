//! The rules of the resource view.

use crate::format::{Encoding, Format};
use crate::geometry::{Shape, no_overflow};
use crate::raw::{CU_RES_VIEW_FORMAT_NONE, CUDA_RESOURCE_VIEW_DESC};
use crate::rules::{ArrayInfo, Found, Limits, Rules, check_by_rules, reserved};
use crate::violation::{Rule, Violation, fits_32_bits};

fn format_of(view: &CUDA_RESOURCE_VIEW_DESC) -> Result<Format, Violation> {
    Format::from_view_code(view.format).ok_or(match view.format {
        CU_RES_VIEW_FORMAT_NONE => Rule::ViewWithoutFormat.on("view format"),
        unknown => Rule::UnknownValue.with("view format", unknown.0, 0_u32),
    })
}

check_by_rules!(CUDA_RESOURCE_VIEW_DESC);

impl Rules for CUDA_RESOURCE_VIEW_DESC {
    fn apply(&self, _: &Limits, found: &mut Found) -> Result<(), Violation> {
        found.keep(format_of(self))?;
        found.note(fits_32_bits("view width", self.width))?;
        found.note(fits_32_bits("view height", self.height))?;
        found.note(fits_32_bits("view depth", self.depth))?;
        found.note(Rule::ViewRange.at_most("first level", self.firstMipmapLevel, self.lastMipmapLevel))?;
        found.note(Rule::ViewRange.at_most("first layer", self.firstLayer, self.lastLayer))?;
        reserved("the view descriptor's tail", &self.reserved)
    }
}

impl ArrayInfo {
    /// The view of every level and layer of the array as `format`, or as it is.
    pub(crate) fn whole_view(&self, format: Option<Format>) -> Result<CUDA_RESOURCE_VIEW_DESC, Violation> {
        // Views have no normalised formats, but read the stored integers as the same values.
        let own = self.format.storage().filter(|_| self.format.encoding() == Encoding::Normalized);
        let format = format.or(own).unwrap_or(self.format);
        let (fits, scale) = match format.encoding() {
            Encoding::Compressed => (format.storage() == Some(self.format), 4),
            _ => {
                let is_compressed = self.format.encoding() == Encoding::Compressed;
                (!is_compressed && format.element_bytes() == self.format.element_bytes(), 1)
            }
        };
        let refusal = Rule::ViewFormat.with("view format", format.code().0, self.format.code().0);
        let array = self.shape.descriptor()?;
        let layers = match self.shape {
            Shape::Layered1D(_, layers)
            | Shape::Layered2D(_, _, layers)
            | Shape::LayeredCubemap(_, layers) => layers,
            _ => 1,
        };
        Ok(CUDA_RESOURCE_VIEW_DESC {
            format: format.view_code().filter(|_| fits).ok_or(refusal)?,
            width: no_overflow("view width", array.Width.checked_mul(scale))?,
            height: no_overflow("view height", array.Height.checked_mul(scale))?,
            depth: array.Depth,
            lastMipmapLevel: self.levels.unwrap_or(1).saturating_sub(1),
            lastLayer: u32::try_from(layers.saturating_sub(1)).unwrap_or(u32::MAX),
            ..Default::default()
        })
    }
}

/// The array as a texture sees it through `view`.
pub(super) fn seen_through(
    view: &CUDA_RESOURCE_VIEW_DESC,
    array: &ArrayInfo,
    found: &mut Found,
) -> Result<ArrayInfo, Violation> {
    let format = format_of(view)?;
    let whole = array.whole_view(Some(format))?;
    found.note(Rule::ViewExtent.equal("width", view.width, whole.width))?;
    found.note(Rule::ViewExtent.equal("height", view.height, whole.height))?;
    found.note(Rule::ViewExtent.equal("depth", view.depth, whole.depth))?;
    let past_layers = if array.shape.is_layered() { Rule::ViewPastArray } else { Rule::ViewRange };
    found.note(past_layers.at_most("last layer", view.lastLayer, whole.lastLayer))?;
    found.note(Rule::ViewPastArray.at_most("last level", view.lastMipmapLevel, whole.lastMipmapLevel))?;
    if array.shape.is_cubemap() {
        found.note(Rule::ViewFirstCube.equal("first layer", view.firstLayer, 0_u32))?;
    }
    let levels =
        array.levels.map(|_| view.lastMipmapLevel.saturating_sub(view.firstMipmapLevel).saturating_add(1));
    Ok(ArrayInfo { format, levels, ..*array })
}
