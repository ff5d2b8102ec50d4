//! Making buffers, and wrapping other crates' device memory.

use bytemuck::Pod;

use super::buffer::{Buffer, DeviceBuffer, ManagedBuffer, PinnedBuffer};
use super::kind::Kind;
use crate::driver::{Driver, DriverError};
use crate::geometry::{Extent, Pitched};
use crate::raw::{AttachFlags, CUdeviceptr, HostAllocFlags, HostPtr};
use crate::runtime::context::{Context, Handle, Holds, Object, check_held_back};
use crate::runtime::copy::{End, IntoEnd};
use crate::runtime::error::Error;
use crate::runtime::submit::Dispatch;
use crate::runtime::{allocate_pinned, out};
use crate::view::space::Device;
use crate::view::{Memory, Region, ViewMut};
use crate::violation::Rule;

/// `cuMemAllocPitch` takes only 4, 8 or 16, as a hint of the widest access.
const WIDEST_ACCESS: u32 = 16;

impl Context {
    /// Zeroed device memory with no gaps.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// assert_eq!(ctx.download(&ctx.buffer::<f32>((3, 2))?)?, [0.0; 6]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::SizeOverflow`], and [`Error::Driver`] if the memory runs out.
    #[doc(alias("cuMemAlloc", "cuMemFree", "cudaMalloc", "cudaFree"))]
    pub fn buffer<T: Pod>(&self, extent: impl Into<Extent>) -> Result<DeviceBuffer<T>, Error> {
        // SAFETY: it is zeroed before anyone sees it.
        self.zeroed(unsafe { self.buffer_uninit(extent)? })
    }

    /// Zeroed device memory whose rows are padded to suit copies and textures.
    ///
    /// ```
    /// let picture = cuda_params::Context::host()?.pitched::<[u8; 4]>((100, 50))?;
    /// assert_eq!(picture.pitch_bytes(), 512); // a row takes 400 B
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::SizeOverflow`], and [`Error::Driver`] if the memory runs out.
    #[doc(alias("cuMemAllocPitch", "cudaMallocPitch", "cudaMalloc3D"))]
    pub fn pitched<T: Pod>(&self, extent: impl Into<Extent>) -> Result<DeviceBuffer<T>, Error> {
        // SAFETY: it is zeroed before anyone sees it.
        self.zeroed(unsafe { self.pitched_uninit(extent)? })
    }

    /// Zeroed page-locked host memory with no gaps, which queued copies can use without a scope.
    ///
    /// ```
    /// let mut frame = cuda_params::Context::host()?.pinned::<u8>((640, 480))?;
    /// frame.as_mut_slice()?.fill(255);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::SizeOverflow`], and [`Error::Driver`] if the memory runs out.
    #[doc(alias("cuMemHostAlloc", "cuMemAllocHost", "cuMemFreeHost", "cudaMallocHost", "cudaHostAlloc"))]
    #[doc(alias("cudaFreeHost"))]
    pub fn pinned<T: Pod>(&self, extent: impl Into<Extent>) -> Result<PinnedBuffer<T>, Error> {
        self.pinned_with(extent, HostAllocFlags::empty())
    }

    /// [`pinned`](Self::pinned) with flags, such as `WRITECOMBINED`. The memory is always `PORTABLE`.
    pub fn pinned_with<T: Pod>(
        &self,
        extent: impl Into<Extent>,
        flags: HostAllocFlags,
    ) -> Result<PinnedBuffer<T>, Error> {
        // SAFETY: the new allocation is ours alone, and is zeroed before anyone sees it.
        unsafe {
            let buffer = self.pinned_uninit_with::<T>(extent.into(), flags)?;
            HostPtr(buffer.view().region().base).as_ptr::<u8>().write_bytes(0, buffer.layout().span_bytes());
            Ok(buffer)
        }
    }

    /// Zeroed managed memory with no gaps.
    ///
    /// # Errors
    /// [`Rule::SizeOverflow`], and [`Error::Driver`] if the memory runs out.
    #[doc(alias("cuMemAllocManaged", "cudaMallocManaged"))]
    pub fn managed<T: Pod>(&self, extent: impl Into<Extent>) -> Result<ManagedBuffer<T>, Error> {
        check_held_back(self)?;
        // SAFETY: the call returns a new managed allocation, which is zeroed before anyone sees it.
        let buffer = unsafe {
            self.packed(
                extent.into(),
                Memory::Device,
                |base| Handle::Managed(device_ptr(base)),
                |driver, bytes| {
                    Ok(out(|base| driver.cuMemAllocManaged(base, bytes, AttachFlags::GLOBAL))?.0 as usize)
                },
            )?
        };
        self.zeroed(buffer)
    }

    /// A packed device buffer that holds a copy of `src`, which is any end that [`copy`](Self::copy) takes.
    ///
    /// A tensor's last two axes become the width and the height, and all the others the depth.
    ///
    /// ```
    /// use cuda_params::{Context, View};
    ///
    /// let device = Context::host()?.upload(View::packed(&[1_u16, 2, 3, 4, 5, 6], (3, 2))?)?;
    /// assert_eq!(device.extent(), (3, 2).into());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`buffer`](Self::buffer).
    pub fn upload<'a, T: Pod>(&self, src: impl IntoEnd<'a, Element = T>) -> Result<DeviceBuffer<T>, Error> {
        let src = src.into_end().0;
        // SAFETY: the copy fills the buffer, or it is dropped. Both ends are borrowed until it has finished.
        unsafe {
            let mut buffer = self.buffer_uninit(src.extent())?;
            Dispatch::Blocking(self).copy(&src, &End::packed(buffer.view_mut().region(), &src)?)?;
            Ok(buffer)
        }
    }

    /// [`buffer`](Self::buffer) without the zeroing.
    ///
    /// # Safety
    /// No element is read, or copied to the host, before it is written.
    pub unsafe fn buffer_uninit<T: Pod>(&self, extent: impl Into<Extent>) -> Result<DeviceBuffer<T>, Error> {
        // SAFETY: the call returns a new device allocation.
        unsafe {
            self.packed(
                extent.into(),
                Memory::Device,
                |base| Handle::Device(device_ptr(base)),
                |driver, bytes| Ok(out(|base| driver.cuMemAlloc(base, bytes))?.0 as usize),
            )
        }
    }

    /// [`pinned`](Self::pinned) without the zeroing.
    ///
    /// # Safety
    /// No element is read, and no slice is taken, before it is written.
    pub unsafe fn pinned_uninit<T: Pod>(&self, extent: impl Into<Extent>) -> Result<PinnedBuffer<T>, Error> {
        // SAFETY: the caller reads no element before it is written.
        unsafe { self.pinned_uninit_with(extent.into(), HostAllocFlags::empty()) }
    }

    unsafe fn pinned_uninit_with<T: Pod>(
        &self,
        extent: Extent,
        flags: HostAllocFlags,
    ) -> Result<PinnedBuffer<T>, Error> {
        check_held_back(self)?;
        // SAFETY: the call returns a new pinned allocation.
        unsafe {
            self.packed(
                extent,
                Memory::Pinned,
                |base| Handle::Pinned(HostPtr(base)),
                |driver, bytes| allocate_pinned(driver, bytes, flags).map(|base| base.0),
            )
        }
    }

    /// [`pitched`](Self::pitched) without the zeroing.
    ///
    /// # Safety
    /// No element is read before it has been written.
    pub unsafe fn pitched_uninit<T: Pod>(&self, extent: impl Into<Extent>) -> Result<DeviceBuffer<T>, Error> {
        let extent = extent.into();
        let packed = Pitched::packed(size_of::<T>(), extent)?;
        if packed.is_empty() {
            // SAFETY: it has no elements.
            return unsafe { self.buffer_uninit(extent) };
        }
        // The driver's own product of pitch and rows must not wrap either.
        let padded = packed.row_bytes().checked_next_multiple_of(self.limits().texture_alignment_bytes);
        let rows = Extent { width: 1, ..extent }.count()?;
        crate::geometry::no_overflow("span", padded.and_then(|pitch| pitch.checked_mul(rows)))?;
        let mut pitch = 0;
        // SAFETY: the call returns a new device allocation of `rows` rows, `pitch` apart.
        unsafe {
            let (object, base) = Object::create(self, Holds::Nothing, Handle::Device, |driver| {
                out(|base| driver.cuMemAllocPitch(base, &mut pitch, packed.row_bytes(), rows, WIDEST_ACCESS))
            })?;
            Ok(Buffer::new(
                object,
                Memory::Device,
                base.0 as usize,
                Pitched::new(size_of::<T>(), extent, pitch, extent.height)?,
            ))
        }
    }

    /// # Safety
    /// `allocate` returns a new allocation of that many bytes in `K`'s `memory`, which `handle` names.
    unsafe fn packed<T: Pod, K: Kind>(
        &self,
        extent: Extent,
        memory: Memory<'static>,
        handle: impl Fn(usize) -> Handle,
        allocate: impl Fn(&Driver, usize) -> Result<usize, DriverError>,
    ) -> Result<Buffer<T, K>, Error> {
        let layout = Pitched::packed(size_of::<T>(), extent)?;
        Rule::OutOfRange.at_most("size in bytes", layout.span_bytes(), isize::MAX.unsigned_abs())?;
        let (object, base) = if layout.is_empty() {
            (Object::unowned(self, Holds::Nothing), align_of::<T>())
        } else {
            // SAFETY: `allocate` gives a new allocation of that size, which `handle` frees.
            unsafe {
                Object::create(self, Holds::Nothing, handle, |driver| allocate(driver, layout.span_bytes()))?
            }
        };
        if object.is_host_visible() {
            Rule::OverAligned.at_most(
                "the element's alignment",
                align_of::<T>(),
                base & base.wrapping_neg(),
            )?;
        }
        if let Handle::Pinned(_) = object.handle {
            let offset = self.device_offset(base)?;
            object.device_offset.get_or_init(|| offset);
        }
        // SAFETY: the box is packed, aligned if the host sees it, and fills the new allocation.
        Ok(unsafe { Buffer::new(object, memory, base, layout) })
    }

    /// Zeroes a new buffer, with the padding between its rows.
    fn zeroed<T: Pod, K: Kind<Space = Device>>(
        &self,
        mut buffer: Buffer<T, K>,
    ) -> Result<Buffer<T, K>, Error> {
        let region = buffer.view_mut().region();
        let bytes = Region { layout: Pitched::packed(1, region.layout.span_bytes())?, ..region };
        // SAFETY: the whole span lies in the buffer's own allocation.
        self.fill(unsafe { ViewMut::<u8, Device>::from_region(bytes) }, 0)?;
        Ok(buffer)
    }
}

const fn device_ptr(address: usize) -> CUdeviceptr {
    CUdeviceptr(address as u64)
}

impl<T: Pod> DeviceBuffer<T> {
    /// Wraps device memory that another crate or a video decoder owns. Where the driver knows the
    /// allocation, a box that runs past its end is refused.
    ///
    /// `keep_alive` is dropped once the buffer, its textures and graphs, and the work queued on it are all
    /// done, so pass the memory's owner or a clone of it. Pass `()` if you keep the memory valid yourself.
    ///
    /// ```
    /// use cuda_params::{Context, DeviceBuffer, Frame, Pitched, ResourceDesc, Sampler, raw::CUdeviceptr};
    ///
    /// let ctx = Context::host()?;
    /// # let surface = ctx.buffer::<u8>(2048 * 1088 * 3 / 2)?;
    /// # let (address, pitch_bytes) = (surface.device_ptr().0, 2048);
    /// // A decoder gives an address, as a `u64`, and a pitch. Its chroma starts after 1088 rows.
    /// let frame = Frame::nv12((1920, 1080)).pitch_bytes(pitch_bytes).offsets_bytes([0, pitch_bytes * 1088]);
    /// let bytes = Pitched::packed(1, frame.span_bytes()?)?; // one row of 1 B elements that covers both planes
    /// // SAFETY: `surface` keeps the decoded frame mapped, and the decoder has finished with it.
    /// let buffer = unsafe { DeviceBuffer::<u8>::from_raw(&ctx, CUdeviceptr(address), bytes, surface)? };
    /// let (luma, _chroma) = frame.planes(&buffer)?;
    /// let texture = ctx.texture(ResourceDesc::pitched(luma)?, Sampler::new())?.into_static()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// If a plane's pitch or address does not suit a texture, copy it to [`Context::pitched`] memory or to an array first.
    ///
    /// # Errors
    /// [`Rule::ElementSize`] if `layout` is not for `T`, [`Rule::NullAddress`], and [`Rule::PastAllocation`].
    ///
    /// # Safety
    /// Until `keep_alive` is dropped, the box at `first` is initialised device memory of `context`. Others
    /// touch it only between this buffer's uses: their work has finished before one starts, or is ordered
    /// with it by a shared stream.
    pub unsafe fn from_raw(
        context: &Context,
        first: CUdeviceptr,
        layout: Pitched,
        keep_alive: impl Send + Sync + 'static,
    ) -> Result<Self, Error> {
        // SAFETY: the view is only made for its checks.
        let region = unsafe { ViewMut::<T, Device>::from_device_ptr(first, layout)? }.region();
        if !layout.is_empty() {
            context.check_known_range("view", first, layout.span_bytes())?;
        }
        // SAFETY: the box is device memory of this context, which nothing else uses while `keep_alive` lives.
        Ok(unsafe {
            Self::new(
                Object::unowned(context, Holds::Owner(Box::new(keep_alive))),
                Memory::Device,
                region.base,
                layout,
            )
        })
    }
}
