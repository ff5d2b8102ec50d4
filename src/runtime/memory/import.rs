//! Memory that another API has exported, and its mappings as buffers and arrays.

use std::fmt;
#[cfg(target_os = "linux")]
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use bytemuck::Pod;

use super::any_array::AnyArray;
use super::buffer::{Buffer, DeviceBuffer};
use crate::block::{ImageDesc, MemoryImport};
use crate::driver::DriverError;
use crate::geometry::Pitched;
use crate::raw::{CUDA_EXTERNAL_MEMORY_HANDLE_DESC, CUexternalMemory};
use crate::rules::{Check, ExternalHandle, Resource};
use crate::runtime::context::{Context, Handle, Holds, Object, Window};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::view::Memory;
use crate::violation::Rule;

/// Memory of Vulkan, Direct3D or another API, from [`Context::import_memory`]. Its mappings are buffers and arrays
/// like any other, and keep it alive. Uses of mappings that share bytes are ordered as uses of one buffer are. For that,
/// an image counts as the bytes of its texels from its offset on, since only the other API knows its padding.
///
/// ```no_run
/// use cuda_params::{ArrayDesc, Context, GraphicsFormat, MemoryImport, Sampler};
///
/// # fn exported() -> (std::os::fd::OwnedFd, u64) { unimplemented!() }
/// let (ctx, (fd, size_bytes)) = (Context::new(0)?, exported());
/// let image = ArrayDesc::builder(GraphicsFormat::from_vulkan(37)?.format(), (300, 200)).build_image()?;
/// // SAFETY: Vulkan exported this allocation, and has finished writing it.
/// let memory = unsafe { ctx.import_memory(fd, MemoryImport::opaque_fd(size_bytes).dedicated())? };
/// let texture = memory.array(0, &image)?.texture(Sampler::new())?;
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[doc(alias("cuDestroyExternalMemory"))]
#[doc(alias("CUexternalMemory", "cudaExternalMemory_t"))]
pub struct ExternalMemory {
    object: Arc<Object>,
    handle: CUexternalMemory,
    import: MemoryImport,
}

impl Context {
    /// Imports the memory behind a file descriptor, which is closed whether that works or not.
    ///
    /// # Errors
    /// Those of [`MemoryImport::handle_desc`]. The driver refuses a descriptor of another device, or of no memory.
    ///
    /// # Safety
    /// `import` describes an allocation that was exported from this context's device. The other API touches the
    /// memory only between its uses here, as [semaphores](crate::Stream::wait_semaphore) or waits on the host arrange.
    /// No byte is read before it is written.
    #[cfg(target_os = "linux")]
    #[doc(alias("cuImportExternalMemory", "cudaImportExternalMemory"))]
    pub unsafe fn import_memory(&self, fd: OwnedFd, import: MemoryImport) -> Result<ExternalMemory, Error> {
        let mut block = import.handle_desc(ExternalHandle::Fd(fd.as_raw_fd()))?;
        super::descriptor::hand_over(self, fd, |number| {
            block.handle = number.into();
            // SAFETY: the descriptor is that of such memory, and the driver may close this descriptor.
            unsafe { ExternalMemory::new(self, import, &block) }
        })
    }

    /// [`import_memory`](Self::import_memory) for a Windows handle or an NvSci object, which stays yours to close.
    /// For a file descriptor use `import_memory`, since the driver may close one. Untested on a driver.
    ///
    /// # Safety
    /// As for `import_memory`, and `handle` is valid for as long as `cuImportExternalMemory` demands.
    pub unsafe fn import_memory_handle(
        &self,
        handle: ExternalHandle,
        import: MemoryImport,
    ) -> Result<ExternalMemory, Error> {
        let block = import.handle_desc(handle)?;
        // SAFETY: the handle is that of such memory, and is valid for the import.
        self.call(|_| unsafe { ExternalMemory::new(self, import, &block) })
    }
}

impl ExternalMemory {
    /// # Safety
    /// `context` is current, and `block` is made from `import` and names memory as `import_memory` demands.
    unsafe fn new(
        context: &Context,
        import: MemoryImport,
        block: &CUDA_EXTERNAL_MEMORY_HANDLE_DESC,
    ) -> Result<Self, DriverError> {
        // SAFETY: the block's handle is valid, and the call returns a new object.
        unsafe {
            let handle = out(|handle| context.driver().cuImportExternalMemory(handle, block))?;
            Ok(Self { object: Object::new(context, Handle::Import(handle), Holds::Nothing), handle, import })
        }
    }

    /// The driver's handle.
    pub const fn as_raw(&self) -> CUexternalMemory {
        self.handle
    }

    /// The context that imported the memory.
    pub fn context(&self) -> &Context {
        &self.object.context
    }

    /// Maps a buffer of the other API, or an image with linear tiling, whose first element is at `offset_bytes`.
    ///
    /// # Errors
    /// [`Rule::ElementSize`] if `layout` is not for `T`, and those of [`MemoryImport::buffer_desc`].
    #[doc(alias("cuExternalMemoryGetMappedBuffer", "cudaExternalMemoryGetMappedBuffer"))]
    pub fn buffer<T: Pod>(&self, offset_bytes: u64, layout: Pitched) -> Result<DeviceBuffer<T>, Error> {
        Rule::ElementSize.equal("element size", size_of::<T>(), layout.element_bytes())?;
        let block = self.import.buffer_desc(offset_bytes, layout.span_bytes() as u64)?;
        // SAFETY: the range is checked, and the call returns a new mapping of it, which `cuMemFree` ends.
        unsafe {
            let (object, base) = Object::create(self.context(), self.holds(), Handle::Mapping, |driver| {
                out(|base| driver.cuExternalMemoryGetMappedBuffer(base, self.handle, &block))
            })?;
            self.show(&object, offset_bytes, layout.span_bytes(), Some(base.0 as usize));
            Ok(Buffer::new(object, Memory::Device, base.0 as usize, layout))
        }
    }

    /// Maps an image with optimal tiling, which is bound at `offset_bytes`.
    ///
    /// # Errors
    /// Those of [`MemoryImport::array_desc`], and [`Rule::TooLarge`] for an image above the device's limits.
    #[doc(alias("cuExternalMemoryGetMappedMipmappedArray", "cudaExternalMemoryGetMappedMipmappedArray"))]
    pub fn array(&self, offset_bytes: u64, image: &ImageDesc) -> Result<AnyArray, Error> {
        let block = self.import.array_desc(offset_bytes, image)?;
        let context = self.context();
        let info = *image.info();
        block.check(context.limits())?;
        // SAFETY: the descriptor is checked, the call returns a new object, and that keeps its levels alive.
        unsafe {
            let (object, mipmap) = Object::create(context, self.holds(), Handle::Mipmap, |driver| {
                out(|mipmap| driver.cuExternalMemoryGetMappedMipmappedArray(mipmap, self.handle, &block))
            })?;
            self.show(&object, offset_bytes, image.texel_bytes()?, None);
            let resource = match info.levels {
                Some(_) => Resource::MipmappedArray(mipmap),
                None => Resource::Array(context.level(mipmap, 0)?),
            };
            AnyArray::new(object, resource, info)
        }
    }

    fn holds(&self) -> Holds {
        Holds::Object(self.object.clone())
    }

    /// Orders the uses of `mapping` with those of the other mappings of its bytes.
    fn show(&self, mapping: &Object, offset_bytes: u64, bytes: usize, base: Option<usize>) {
        let import = self.object.clone();
        mapping.window.get_or_init(|| Window { import, offset: offset_bytes as usize, bytes, base });
    }
}

impl fmt::Debug for ExternalMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExternalMemory").field("handle", &self.handle).field("import", &self.import).finish()
    }
}
