//! The rules of the fill block.

use super::{Found, Limits, Place, Rules, check_by_rules};
use crate::geometry::Pitched;
use crate::raw::CUDA_MEMSET_NODE_PARAMS;
use crate::violation::{Rule, Violation};

impl CUDA_MEMSET_NODE_PARAMS {
    /// The bytes that the fill writes.
    pub(crate) fn place(&self) -> Result<Place, Violation> {
        let element = self.elementSize as usize;
        let extent = (self.width, self.height);
        let layout = if self.height > 1 {
            Rule::FillAlignment.multiple_of("pitch", self.pitch, element)?;
            Pitched::new(element, extent, self.pitch, self.height)?
        } else {
            Pitched::packed(element, extent)?
        };
        Place::linear(self.dst.0 as usize, layout)
    }
}

check_by_rules!(CUDA_MEMSET_NODE_PARAMS);

impl Rules for CUDA_MEMSET_NODE_PARAMS {
    fn apply(&self, _: &Limits, found: &mut Found) -> Result<(), Violation> {
        let largest = match self.elementSize {
            1 => u8::MAX.into(),
            2 => u16::MAX.into(),
            4 => u32::MAX,
            other => return Err(Rule::FillElementSize.with("element size", other, 4_u32)),
        };
        if self.value > largest {
            found.note(Err(Rule::FillValue.with("value", self.value, self.elementSize)))?;
        }
        found.note(Rule::ZeroSize.at_least("width", self.width, 1_u32))?;
        found.note(Rule::ZeroSize.at_least("height", self.height, 1_u32))?;
        found.note(Rule::NullAddress.at_least("address", self.dst.0, 1_u32))?;
        found.note(Rule::FillAlignment.multiple_of("address", self.dst.0, self.elementSize))?;
        self.place().map(drop)
    }
}
