//! Arrays as plain data, so that a case can carry those that its handles stand for.

use cuda_params::raw::CUDA_ARRAY3D_DESCRIPTOR;
use cuda_params::{ArrayInfo, Violation};
use zerocopy::{FromBytes, Immutable, IntoBytes};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct ArraySpec {
    pub descriptor: CUDA_ARRAY3D_DESCRIPTOR,
    /// Zero unless it is mipmapped.
    pub levels: u32,
    /// Zero for the whole, or one more than the index of a level or plane.
    pub part: u32,
}

impl ArraySpec {
    /// What the crate expects the handle to be.
    pub fn info(&self) -> Result<ArrayInfo, Violation> {
        let mut info = ArrayInfo::new(&self.descriptor, Some(self.levels).filter(|&levels| levels > 0))?;
        let Some(index) = self.part.checked_sub(1) else { return Ok(info) };
        if info.levels.take().is_some() {
            info.shape = info.shape.level(index);
            return Ok(info);
        }
        info.plane(index as usize)
    }

    /// Whether the handle is a `CUmipmappedArray`.
    pub fn is_mipmap(&self) -> bool {
        self.levels > 0 && self.part == 0
    }

    /// The size of an element, if a copy can name the array.
    pub fn element_bytes(&self) -> Option<usize> {
        self.info().ok().filter(|_| !self.is_mipmap())?.format.element_bytes()
    }
}
