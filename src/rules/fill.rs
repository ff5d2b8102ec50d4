//! The rules of the fill block.

use super::{Check, Limits, Place};
use crate::geometry::Pitched;
use crate::raw::CUDA_MEMSET_NODE_PARAMS;
use crate::violation::{Rule, Violation};

impl CUDA_MEMSET_NODE_PARAMS {
    /// The bytes that the fill writes.
    pub(crate) fn place(&self) -> Result<Place, Violation> {
        let (element, extent) = (self.elementSize as usize, (self.width, self.height));
        let layout = if self.height > 1 {
            Rule::FillAlignment.multiple_of("pitch", self.pitch, element)?;
            Pitched::new(element, extent, self.pitch, self.height)?
        } else {
            Pitched::packed(element, extent)?
        };
        Place::linear(self.dst.0 as usize, layout)
    }
}

impl Check for CUDA_MEMSET_NODE_PARAMS {
    fn check(&self, _: &Limits) -> Result<(), Violation> {
        let largest = match self.elementSize {
            1 => u8::MAX.into(),
            2 => u16::MAX.into(),
            4 => u32::MAX,
            other => return Err(Rule::FillElementSize.with("element size", other, 4_u32)),
        };
        if self.value > largest {
            return Err(Rule::FillValue.with("value", self.value, self.elementSize));
        }
        Rule::ZeroSize.at_least("width", self.width, 1_u32)?;
        Rule::ZeroSize.at_least("height", self.height, 1_u32)?;
        Rule::NullAddress.at_least("address", self.dst.0, 1_u32)?;
        Rule::FillAlignment.multiple_of("address", self.dst.0, self.elementSize)?;
        self.place().map(drop)
    }
}
