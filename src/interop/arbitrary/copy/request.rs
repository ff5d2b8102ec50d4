//! What a copy's request holds, and its plainest struct.

use crate::raw::*;
use crate::{ArrayInfo, Extent, Format, Origin, Shape};

/// A copy of a rectangle. Its depth is 1, and each `z` is 0.
pub type Copy2D = CopyRequest<2>;
/// A copy of a box.
pub type Copy3D = CopyRequest<3>;

/// A valid copy that is not empty, between two allocations. Name it as [`Copy2D`] or [`Copy3D`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CopyRequest<const AXES: usize> {
    /// The size of an element. Beside an array it is that of a texel.
    pub element_bytes: usize,
    /// The size of the box, in elements.
    pub extent: Extent,
    /// The end that is read.
    pub src: CopyEnd,
    /// The end that is written.
    pub dst: CopyEnd,
}

/// An allocation, and where in it a copy's box lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CopyEnd {
    /// Its kind and its start.
    pub memory: Memory,
    /// The box's first element.
    pub origin: Origin,
    /// Bytes from one row to the next, which need not be whole elements. It is 0 for an array.
    pub pitch_bytes: usize,
    /// Rows from one slice to the next. It is 0 for an array.
    pub slice_height: usize,
}

/// The kind of an allocation, and its made-up address or handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Device memory, tagged `DEVICE` or `UNIFIED`.
    Device(CUdeviceptr),
    /// Ordinary host memory, tagged `HOST` or `UNIFIED`.
    Pageable(HostPtr),
    /// Pinned host memory, with any of those three tags.
    Pinned(HostPtr),
    /// Managed memory, with any of those three tags.
    Managed(CUdeviceptr),
    /// An array of a plain format. Its layers are z.
    Array(CUarray, Shape, Format),
}

impl Memory {
    /// The address or the handle.
    pub(super) const fn base(self) -> usize {
        match self {
            Self::Device(address) | Self::Managed(address) => address.0 as usize,
            Self::Pageable(address) | Self::Pinned(address) => address.0,
            Self::Array(array, ..) => array.0,
        }
    }

    /// The tags that the driver takes for it, the usual one first.
    pub(super) const fn tags(self) -> &'static [CUmemorytype] {
        match self {
            Self::Device(_) => &[CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_UNIFIED],
            Self::Pageable(_) => &[CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_UNIFIED],
            Self::Pinned(_) => &[CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_DEVICE],
            Self::Managed(_) => &[CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST],
            Self::Array(..) => &[CU_MEMORYTYPE_ARRAY],
        }
    }

    pub(super) const fn array(self) -> Option<ArrayInfo> {
        match self {
            Self::Array(_, shape, format) => {
                Some(ArrayInfo { shape, format, flags: ArrayFlags::empty(), levels: None, plane_of: None })
            }
            _ => None,
        }
    }
}

impl<const AXES: usize> CopyRequest<AXES> {
    /// The struct that has each of the request's numbers in the field of its name. It wraps, since the fields are public.
    pub(super) fn plainest(&self) -> CUDA_MEMCPY3D {
        let Self { element_bytes, extent, src, dst } = *self;
        CUDA_MEMCPY3D {
            srcXInBytes: src.origin.x.wrapping_mul(element_bytes),
            srcY: src.origin.y,
            srcZ: src.origin.z,
            srcMemoryType: src.memory.tags()[0],
            srcHost: HostPtr(src.memory.base()),
            srcDevice: CUdeviceptr(src.memory.base() as u64),
            srcArray: CUarray(src.memory.base()),
            srcPitch: src.pitch_bytes,
            srcHeight: src.slice_height,
            dstXInBytes: dst.origin.x.wrapping_mul(element_bytes),
            dstY: dst.origin.y,
            dstZ: dst.origin.z,
            dstMemoryType: dst.memory.tags()[0],
            dstHost: HostPtr(dst.memory.base()),
            dstDevice: CUdeviceptr(dst.memory.base() as u64),
            dstArray: CUarray(dst.memory.base()),
            dstPitch: dst.pitch_bytes,
            dstHeight: dst.slice_height,
            WidthInBytes: extent.width.wrapping_mul(element_bytes),
            Height: extent.height,
            Depth: extent.depth,
            ..Default::default()
        }
    }

    pub(super) fn check(&self, block: &CUDA_MEMCPY3D) -> Result<(), crate::Violation> {
        let arrays = [self.src, self.dst].map(|end| end.memory.array());
        crate::Check::check(&(block, arrays.each_ref().map(Option::as_ref)), super::super::draw::LIMITS)
    }
}
