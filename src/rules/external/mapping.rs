//! The rules of the descriptors that map imported memory.

use crate::geometry::no_overflow;
use crate::raw::{ArrayFlags, CUDA_EXTERNAL_MEMORY_BUFFER_DESC, CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC};
use crate::rules::{ArrayInfo, Found, Limits, Rules, check_by_rules, known_flags, reserved};
use crate::violation::{Rule, Violation};

check_by_rules!(CUDA_EXTERNAL_MEMORY_BUFFER_DESC, CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC);

impl Rules for CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
    fn apply(&self, _: &Limits, found: &mut Found) -> Result<(), Violation> {
        found.note(Rule::ZeroSize.at_least("size", self.size.0, 1_u32))?;
        found.keep(no_overflow(
            "the buffer's end",
            (self.offset.0 as usize).checked_add(self.size.0 as usize),
        ))?;
        found.note(known_flags("flags", self.flags, 0, 0))?;
        reserved("reserved", &self.reserved)
    }
}

/// What the mapped array is. One with a single level counts as not mipmapped, so that it takes any sampler.
pub(crate) fn imported_array(
    block: &CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC,
) -> Result<ArrayInfo, Violation> {
    ArrayInfo::new(&block.arrayDesc, Some(block.numLevels).filter(|levels| *levels > 1))
}

impl Rules for CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        found.note(reserved("reserved", &self.reserved))?;
        let info = imported_array(self)?;
        let most = info.shape.max_levels();
        if !(1..=most).contains(&self.numLevels) {
            found.note(Err(Rule::ImportedLevelCount.with("level count", self.numLevels, most)))?;
        }
        let refused = ArrayFlags::SPARSE | ArrayFlags::DEFERRED_MAPPING | ArrayFlags::DEPTH_TEXTURE;
        for (name, _) in (info.flags & refused).iter_names() {
            found.note(Err(Rule::ImportedArrayFlag.on(name)))?;
        }
        // Apart from the flag that says that the other API renders to it, it obeys the rules of a new array.
        let flags = info.flags.difference(refused | ArrayFlags::COLOR_ATTACHMENT);
        ArrayInfo { flags, levels: info.levels.map(|levels| levels.min(most)), ..info }.apply(limits, found)
    }
}
