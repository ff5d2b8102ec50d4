//! Owned linear memory: device, pinned and managed buffers.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::kind;
use crate::geometry::{Extent, Pitched};
use crate::raw::{CUdeviceptr, HostPtr};
use crate::runtime::context::{Context, Object};
use crate::runtime::error::Error;
use crate::runtime::submit::Completion;
use crate::runtime::track::Usage;
use crate::view::space::{Shared, Unique};
use crate::view::{IntoView, Memory, Region, View, ViewBase, ViewMut};

/// Device memory, from [`Context::buffer`] or [`Context::pitched`]. Its methods are those of [`Buffer`].
pub type DeviceBuffer<T> = Buffer<T, kind::Device>;
/// Page-locked host memory, from [`Context::pinned`]. Its methods are those of [`Buffer`].
pub type PinnedBuffer<T> = Buffer<T, kind::Pinned>;
/// Managed memory, from [`Context::managed`]. Its methods are those of [`Buffer`].
pub type ManagedBuffer<T> = Buffer<T, kind::Managed>;

/// A box of `T` in linear memory of a [`kind`] `K`. `&buffer` and `&mut buffer` stand for its views.
///
/// The memory is freed once the buffer, and the textures and graphs that use it, are gone. The last of
/// them to go waits for the work that is queued on it through this crate. For device memory it waits for nothing else.
/// The driver frees pinned and managed memory only after all the work in the context, so that is put off while a
/// stream waits for a value or a semaphore.
///
/// ```
/// let ctx = cuda_params::Context::host()?;
/// let (mut pinned, mut device) = (ctx.pinned::<u16>((3, 2))?, ctx.pitched::<u16>((3, 2))?);
/// pinned.as_mut_slice()?.copy_from_slice(&[1, 2, 3, 4, 5, 6]);
/// ctx.copy(&pinned, &mut device)?;
/// assert_eq!(ctx.download(device.view().crop((1, 0), (1, 2))?)?, [2, 5]);
/// # Ok::<(), cuda_params::Error>(())
/// ```
pub struct Buffer<T, K> {
    pub(crate) object: Arc<Object>,
    memory: Memory<'static>,
    base: usize,
    layout: Pitched,
    types: PhantomData<fn(K) -> T>,
}

impl<T: Pod, K: kind::Kind> Buffer<T, K> {
    /// # Safety
    /// `object` keeps the box at `base` alive, nothing else uses it, and `memory` is that of `K`'s space.
    /// If `K` is visible to the host, the box is packed and aligned for `T`.
    pub(crate) unsafe fn new(
        object: Arc<Object>,
        memory: Memory<'static>,
        base: usize,
        layout: Pitched,
    ) -> Self {
        Self { object, memory, base, layout, types: PhantomData }
    }

    /// The buffer's context.
    pub fn context(&self) -> &Context {
        &self.object.context
    }

    /// The size of the box.
    pub const fn extent(&self) -> Extent {
        self.layout.extent()
    }

    /// The pitch, the slice height and the span.
    pub const fn layout(&self) -> Pitched {
        self.layout
    }

    /// Bytes from one row to the next.
    pub const fn pitch_bytes(&self) -> usize {
        self.layout.pitch_bytes()
    }

    /// The address by which kernels reach the first element. For pinned memory it may differ from the host's.
    ///
    /// Work of your own on that address must finish before the buffer is dropped.
    pub fn device_ptr(&self) -> CUdeviceptr {
        self.object.device_address(self.base)
    }

    /// The whole buffer, for reading.
    #[inline]
    pub fn view(&self) -> View<'_, T, K::Space> {
        // SAFETY: the buffer is borrowed, and its object orders the view's uses after queued ones.
        unsafe { View::from_region(self.region()) }
    }

    /// The whole buffer, for writing.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T, K::Space> {
        // SAFETY: as in `view`, and the borrow is exclusive.
        unsafe { ViewMut::from_region(self.region()) }
    }

    #[inline]
    fn region(&self) -> Region<'_> {
        Region { memory: self.memory, base: self.base, layout: self.layout, owner: Some(&self.object) }
    }

    /// A future that resolves when all the work that is queued on the buffer has finished, on whichever streams.
    /// A slice of a pinned or managed buffer is then lent without blocking.
    pub fn completion(&self) -> Completion {
        Completion::of_object(&self.object)
    }

    /// The elements of a host-visible buffer, once the host may do `usage` with them.
    pub(in crate::runtime) fn settled(&self, usage: Usage) -> Result<*mut [T], Error> {
        if self.memory == Memory::Device && !self.context().limits().concurrent_managed_access {
            return Err(Error::NoConcurrentManagedAccess);
        }
        self.object.wait(usage).and_then(|()| self.object.check_indices())?;
        Ok(std::ptr::slice_from_raw_parts_mut(HostPtr(self.base).as_ptr(), self.extent().count()?))
    }

    /// # Safety
    /// `L` has the same space, and whatever else may use the memory cannot meet a slice that `L` lends.
    pub(in crate::runtime) unsafe fn into_kind<L: kind::Kind>(self) -> Buffer<T, L> {
        // SAFETY: the memory is of the space of `L`, and no other user can meet a slice that `L` lends.
        unsafe { Buffer::new(self.object, self.memory, self.base, self.layout) }
    }
}

impl<T: Pod, K: kind::HostVisible> Buffer<T, K> {
    /// Waits for queued writes, and lends the elements.
    ///
    /// # Errors
    /// The error of the work that it waits for. [`Error::NoConcurrentManagedAccess`] for managed memory on such a
    /// device.
    pub fn as_slice(&self) -> Result<&[T], Error> {
        // SAFETY: the box is packed, aligned and initialised; no write is pending, and queueing one needs `&mut self`.
        Ok(unsafe { &*self.settled(Usage::Read)? })
    }

    /// Waits for all queued uses, and lends the elements.
    ///
    /// # Errors
    /// Those of [`as_slice`](Self::as_slice).
    pub fn as_mut_slice(&mut self) -> Result<&mut [T], Error> {
        // SAFETY: as in `as_slice`; no read is pending either, and queueing one needs `&self`.
        Ok(unsafe { &mut *self.settled(Usage::Exclusive)? })
    }
}

impl<'a, T: Pod, K: kind::Kind> IntoView<'a, Shared> for &'a Buffer<T, K> {
    type Element = T;
    type Space = K::Space;

    #[inline]
    fn into_view(self) -> ViewBase<'a, T, K::Space, Shared> {
        self.view()
    }
}

impl<'a, T: Pod, K: kind::Kind> IntoView<'a, Unique> for &'a mut Buffer<T, K> {
    type Element = T;
    type Space = K::Space;

    #[inline]
    fn into_view(self) -> ViewBase<'a, T, K::Space, Unique> {
        self.view_mut()
    }
}

impl<T, K> fmt::Debug for Buffer<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("memory", &self.memory)
            .field("base", &format_args!("{:#x}", self.base))
            .field("layout", &self.layout)
            .finish()
    }
}
