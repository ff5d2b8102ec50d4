//! Calls that take several blocks or none, and blocks with the arrays that they name. Each is checked like one block.

use super::array_copy::{Arrays, apply_to_copy, apply_to_member};
use super::texture::{apply_to_surface, apply_to_texture};
use super::{ArrayInfo, Found, Limits, Rules, check_by_rules};
use crate::raw::*;
use crate::violation::{Rule, Violation};

/// The descriptors of one `cuTexObjectCreate` call.
#[derive(Clone, Copy, Debug)]
pub struct TextureArgs<'a> {
    /// The memory.
    pub resource: &'a CUDA_RESOURCE_DESC,
    /// How it is sampled.
    pub texture: &'a CUDA_TEXTURE_DESC,
    /// Another format or range for an array.
    pub view: Option<&'a CUDA_RESOURCE_VIEW_DESC>,
}

/// The descriptor of one `cuSurfObjectCreate` call.
#[derive(Clone, Copy, Debug)]
pub struct SurfaceArgs<'a> {
    /// The array.
    pub resource: &'a CUDA_RESOURCE_DESC,
}

/// The arguments of one `cuMemAllocPitch` call.
#[derive(Clone, Copy, Debug)]
pub struct PitchedArgs {
    /// The length of a row.
    pub width_bytes: usize,
    /// The number of rows.
    pub height: usize,
    /// The widest access of a kernel: 4, 8 or 16.
    pub element_bytes: u32,
}

impl Rules for PitchedArgs {
    fn apply(&self, _: &Limits, found: &mut Found) -> Result<(), Violation> {
        if !matches!(self.element_bytes, 4 | 8 | 16) {
            found.note(Err(Rule::PitchedElementSize.with("element size", self.element_bytes, 16_u32)))?;
        }
        found.note(Rule::ZeroSize.at_least("width", self.width_bytes, 1_u32))?;
        Rule::ZeroSize.at_least("height", self.height, 1_u32)
    }
}

impl Rules for TextureArgs<'_> {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        (*self, None).apply(limits, found)
    }
}

impl Rules for (TextureArgs<'_>, Option<&ArrayInfo>) {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        let (TextureArgs { resource, texture, view }, array) = *self;
        apply_to_texture(resource, texture, view, array, limits, found)
    }
}

impl Rules for SurfaceArgs<'_> {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        (*self, None).apply(limits, found)
    }
}

impl Rules for (SurfaceArgs<'_>, Option<&ArrayInfo>) {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        apply_to_surface(self.0.resource, self.1, limits, found)
    }
}

impl Rules for (&CUDA_MEMCPY3D, Arrays<'_>) {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        found.rules_of(self.0, limits)?;
        apply_to_copy(self.0, self.1, found)
    }
}

impl Rules for (&CUDA_MEMCPY3D_BATCH_OP, Arrays<'_>) {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        found.rules_of(self.0, limits)?;
        apply_to_member(self.0, self.1, limits, found)
    }
}

check_by_rules!(
    PitchedArgs,
    TextureArgs<'_>,
    (TextureArgs<'_>, Option<&ArrayInfo>),
    SurfaceArgs<'_>,
    (SurfaceArgs<'_>, Option<&ArrayInfo>),
    (&CUDA_MEMCPY3D, [Option<&ArrayInfo>; 2]),
    (&CUDA_MEMCPY3D_BATCH_OP, [Option<&ArrayInfo>; 2])
);
