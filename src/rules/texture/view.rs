//! The rules of the resource view.

use crate::format::{Encoding, Format};
use crate::geometry::no_overflow;
use crate::raw::CUDA_RESOURCE_VIEW_DESC;
use crate::rules::{ArrayInfo, Check, Limits, Rule, Violation, known, reserved};

impl Check for CUDA_RESOURCE_VIEW_DESC {
    fn check(&self, _: &Limits) -> Result<(), Violation> {
        known("view format", self.format.0, self.format.constant())?;
        Rule::ViewRange.at_most("first level", self.firstMipmapLevel, self.lastMipmapLevel)?;
        Rule::ViewRange.at_most("first layer", self.firstLayer, self.lastLayer)?;
        reserved("the view descriptor's tail", &self.reserved)
    }
}

impl ArrayInfo {
    /// The view of every level and layer of the array as `format`, or as it is.
    pub(crate) fn whole_view(&self, format: Option<Format>) -> Result<CUDA_RESOURCE_VIEW_DESC, Violation> {
        let mut view = CUDA_RESOURCE_VIEW_DESC::default();
        let mut scale = 1;
        if let Some(format) = format {
            let fits = match format.encoding() {
                Encoding::Compressed => format.storage() == Some(self.format),
                _ => {
                    self.format.encoding() != Encoding::Compressed
                        && format.element_bytes() == self.format.element_bytes()
                }
            };
            let refusal = Rule::ViewFormat.with("view format", format.code().0, self.format.code().0);
            view.format = format.view_code().filter(|_| fits).ok_or(refusal)?;
            if format.encoding() == Encoding::Compressed {
                scale = 4;
            }
        }
        let array = self.shape.descriptor()?;
        view.width = no_overflow("view width", array.Width.checked_mul(scale))?;
        view.height = no_overflow("view height", array.Height.checked_mul(scale))?;
        view.depth = array.Depth;
        view.lastMipmapLevel = self.levels.unwrap_or(1).saturating_sub(1);
        if self.shape.is_layered() {
            view.lastLayer = u32::try_from(array.Depth.saturating_sub(1)).unwrap_or(u32::MAX);
        }
        Ok(view)
    }
}

/// The array as a texture sees it through `view`.
pub(super) fn seen_through(
    view: &CUDA_RESOURCE_VIEW_DESC,
    array: &ArrayInfo,
) -> Result<ArrayInfo, Violation> {
    let format = Format::from_view_code(view.format);
    let whole = array.whole_view(format)?;
    Rule::ViewExtent.equal("width", view.width, whole.width)?;
    Rule::ViewExtent.equal("height", view.height, whole.height)?;
    Rule::ViewExtent.equal("depth", view.depth, whole.depth)?;
    Rule::ViewRange.at_most("last level", view.lastMipmapLevel, whole.lastMipmapLevel)?;
    Rule::ViewRange.at_most("last layer", view.lastLayer, whole.lastLayer)?;
    let levels =
        array.levels.map(|_| view.lastMipmapLevel.saturating_sub(view.firstMipmapLevel).saturating_add(1));
    Ok(ArrayInfo { format: format.unwrap_or(array.format), levels, ..*array })
}
