//! Builders of the blocks that import memory and map it.

use crate::geometry::{Pitched, no_overflow};
use crate::raw::*;
use crate::rules::{ArrayInfo, Check, ExternalHandle, Limits, imported_array};
use crate::violation::{Rule, Violation};

/// How another API allocated the memory that it exports. It builds the descriptors that import and map it.
///
/// ```
/// use cuda_params::{ExternalHandle, MemoryImport, Rule};
///
/// let import = MemoryImport::opaque_fd(1 << 20).dedicated();
/// assert_eq!(import.handle_desc(ExternalHandle::Fd(7))?.size.0, 1 << 20);
/// assert_eq!(import.buffer_desc(4096, 1 << 20).unwrap_err().rule, Rule::PastImport);
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct MemoryImport {
    kind: CUexternalMemoryHandleType,
    size_bytes: u64,
    flags: ExternalMemoryFlags,
}

impl MemoryImport {
    /// A whole allocation of `size_bytes`, behind a handle of type `kind`.
    pub const fn new(kind: CUexternalMemoryHandleType, size_bytes: u64) -> Self {
        Self { kind, size_bytes, flags: ExternalMemoryFlags::empty() }
    }

    /// A whole allocation behind an opaque file descriptor, as `vkGetMemoryFdKHR` gives it.
    pub const fn opaque_fd(size_bytes: u64) -> Self {
        Self::new(CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, size_bytes)
    }

    /// Says that the memory was allocated for one image or buffer, as with `VkMemoryDedicatedAllocateInfo`.
    pub const fn dedicated(self) -> Self {
        Self { flags: self.flags.union(ExternalMemoryFlags::DEDICATED), ..self }
    }

    /// The struct for `cuImportExternalMemory`.
    ///
    /// # Errors
    /// [`Rule::ZeroSize`], [`Rule::NeedsDedicated`], [`Rule::ImportKind`], and those of [`ExternalHandle::semaphore_desc`].
    pub fn handle_desc(self, handle: ExternalHandle) -> Result<CUDA_EXTERNAL_MEMORY_HANDLE_DESC, Violation> {
        let block = CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
            r#type: self.kind,
            handle: handle.for_memory(self.kind)?,
            size: ULongLong(self.size_bytes),
            flags: self.flags,
            ..Default::default()
        };
        block.check(&Limits::ANY_DEVICE).map(|()| block)
    }

    /// The struct for `cuExternalMemoryGetMappedBuffer`.
    ///
    /// # Errors
    /// [`Rule::ZeroSize`], and [`Rule::PastImport`] for a range that leaves the allocation.
    pub fn buffer_desc(
        self,
        offset_bytes: u64,
        size_bytes: u64,
    ) -> Result<CUDA_EXTERNAL_MEMORY_BUFFER_DESC, Violation> {
        let offset = ULongLong(offset_bytes);
        let size = ULongLong(size_bytes);
        let block = CUDA_EXTERNAL_MEMORY_BUFFER_DESC { offset, size, ..Default::default() };
        block.check(&Limits::ANY_DEVICE)?;
        self.check_holds("the buffer", offset_bytes, size_bytes).map(|()| block)
    }

    /// The struct for `cuExternalMemoryGetMappedMipmappedArray`, for an image that is bound at `offset_bytes`.
    ///
    /// # Errors
    /// [`Rule::PastImport`] if the texels alone, with no padding, would leave the allocation. [`Rule::ImportKind`] for
    /// a DMA-BUF, and for several levels of an NvSciBuf.
    pub fn array_desc(
        self,
        offset_bytes: u64,
        image: &ImageDesc,
    ) -> Result<CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC, Violation> {
        match self.kind {
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD => {
                return Err(Rule::ImportKind.with("the number of arrays on a DMA-BUF", 1_u32, 0_u32));
            }
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF => {
                Rule::ImportKind.equal("the level count of an NvSciBuf", image.raw.numLevels, 1_u32)?
            }
            _ => {}
        }
        self.check_holds("the image", offset_bytes, image.texel_bytes()? as u64)?;
        Ok(CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC { offset: ULongLong(offset_bytes), ..image.raw })
    }

    fn check_holds(self, field: &'static str, offset: u64, bytes: u64) -> Result<(), Violation> {
        let end = no_overflow(field, (offset as usize).checked_add(bytes as usize))?;
        Rule::PastImport.at_most(field, end, self.size_bytes)
    }
}

/// An image of another API, described as the array that it will be mapped as.
///
/// The driver cannot tell a wrong description from a right one, and the array then reads as garbage. With the
/// feature `ash`, `ImageDesc::from_vulkan` derives it from the struct that made the image. Otherwise finish an
/// [`ArrayBuilder`](crate::ArrayBuilder) with [`build_image`](crate::ArrayBuilder::build_image).
///
/// ```
/// use cuda_params::{ArrayDesc, GraphicsFormat};
///
/// let rgba8 = GraphicsFormat::from_vulkan(37)?.format();
/// let image = ArrayDesc::builder(rgba8, (300, 200)).levels(3).color_attachment().build_image()?;
/// assert_eq!(image.info().levels, Some(3));
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDesc {
    raw: CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC,
    info: ArrayInfo,
}

impl ImageDesc {
    pub(super) fn new(array: CUDA_ARRAY3D_DESCRIPTOR, levels: u32) -> Result<Self, Violation> {
        let raw = CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
            arrayDesc: array,
            numLevels: levels,
            ..Default::default()
        };
        raw.check(&Limits::ANY_DEVICE)?;
        Ok(Self { raw, info: imported_array(&raw)? })
    }

    /// The size of all its levels with no padding.
    pub(crate) fn texel_bytes(&self) -> Result<usize, Violation> {
        let ArrayInfo { shape, format, .. } = self.info;
        (0..self.raw.numLevels).try_fold(0_usize, |bytes, level| {
            // A planar format has no element size, and at least a byte for each pixel.
            let element_bytes = format.element_bytes().unwrap_or(1);
            let texels = Pitched::packed(element_bytes, format.elements(shape.level(level).extent()))?;
            no_overflow("the image's size", bytes.checked_add(texels.span_bytes()))
        })
    }

    /// The shape, format, flags and level count. An image with one level counts as not mipmapped.
    pub const fn info(&self) -> &ArrayInfo {
        &self.info
    }
}
