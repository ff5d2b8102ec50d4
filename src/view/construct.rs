//! Giving flat memory a shape, and wrapping memory that the crate does not own.

use bytemuck::Pod;

use super::space::{Access, Array, Device, Host, Linear};
use super::{IntoView, Memory, Region, ViewBase};
use crate::format::Texel;
use crate::geometry::{Extent, Origin, Pitched};
use crate::raw::{CUarray, CUdeviceptr, HostPtr};
use crate::rules::{ArrayInfo, Place};
use crate::violation::{Rule, Violation};

impl<'a, T: Pod, S: Linear, A: Access> ViewBase<'a, T, S, A> {
    /// A box with no gaps at the start of `data`.
    ///
    /// ```
    /// let picture = cuda_params::View::packed(&[0_u8; 12], (4, 3))?; // width, height
    /// assert_eq!(picture.layout().pitch_bytes(), 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::BufferTooShort`], and [`Rule::NotContiguous`] if `data` has gaps.
    #[inline]
    pub fn packed(
        data: impl IntoView<'a, A, Element = T, Space = S>,
        extent: impl Into<Extent>,
    ) -> Result<Self, Violation> {
        Self::with_layout(data, 0, Pitched::packed(size_of::<T>(), extent)?)
    }

    /// Rows that are `pitch_bytes` apart in `data`. The last row needs no padding, and 0 never means packed.
    ///
    /// ```
    /// let rows = cuda_params::View::pitched(&[0_u16; 19], (3, 3), 16)?;
    /// assert_eq!(rows.layout().span_bytes(), 2 * 16 + 6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::PitchBelowRow`], and those of [`packed`](Self::packed).
    #[inline]
    pub fn pitched(
        data: impl IntoView<'a, A, Element = T, Space = S>,
        extent: impl Into<Extent>,
        pitch_bytes: usize,
    ) -> Result<Self, Violation> {
        let extent = extent.into();
        Self::with_layout(data, 0, Pitched::new(size_of::<T>(), extent, pitch_bytes, extent.height)?)
    }

    /// A box of any layout that starts `offset_bytes` into `data`, whatever the type of `data`'s elements.
    /// No alignment is needed.
    ///
    /// # Errors
    /// [`Rule::ElementSize`] if `layout` is not for `T`, and those of [`packed`](Self::packed).
    #[inline]
    pub fn with_layout(
        data: impl IntoView<'a, A, Space = S>,
        offset_bytes: usize,
        layout: Pitched,
    ) -> Result<Self, Violation> {
        check_element::<T>(&layout)?;
        data.into_view().region.arrange(offset_bytes, layout).map(Self::part)
    }

    /// # Safety
    /// The elements stay valid for `'a` with the access `A`, and `memory` is that of `S`.
    #[inline]
    unsafe fn from_address(memory: Memory<'a>, base: usize, layout: Pitched) -> Result<Self, Violation> {
        check_element::<T>(&layout)?;
        if !layout.is_empty() {
            Rule::NullAddress.at_least("address", base, 1_u32)?;
        }
        Place::linear(base, layout)?;
        // SAFETY: the caller vouches for the memory, and the element size is `T`'s.
        Ok(unsafe { Self::from_region(Region { memory, base, layout, owner: None }) })
    }
}

#[inline]
fn check_element<T>(layout: &Pitched) -> Result<(), Violation> {
    Rule::ElementSize.equal("element size", size_of::<T>(), layout.element_bytes())
}

impl<T: Pod, A: Access> ViewBase<'_, T, Host, A> {
    /// A view of host memory that cannot be borrowed as one slice, because its gaps belong to others.
    ///
    /// # Errors
    /// [`Rule::ElementSize`], [`Rule::NullAddress`] and [`Rule::SizeOverflow`].
    ///
    /// # Safety
    /// For the view's lifetime its elements are initialised, and may be used as through `&T` (a `View`)
    /// or `&mut T` (a `ViewMut`).
    #[inline]
    pub unsafe fn from_host_ptr(first: *const T, layout: Pitched) -> Result<Self, Violation> {
        // SAFETY: the box is host memory that stays valid for `'a`, with this access.
        unsafe { Self::from_address(Memory::Host, HostPtr::from(first).0, layout) }
    }
}

impl<T: Pod, A: Access> ViewBase<'_, T, Device, A> {
    /// A view of device memory that nothing here tracks. With a context at hand, `DeviceBuffer::from_raw`
    /// asks less of you.
    ///
    /// # Errors
    /// [`Rule::ElementSize`], [`Rule::NullAddress`] and [`Rule::SizeOverflow`].
    ///
    /// # Safety
    /// The elements lie in a live allocation that the contexts which use the view can reach. For the
    /// view's lifetime, and until all work queued on it has finished, nothing else writes them, nor reads
    /// them if this is a `ViewMut`.
    #[inline]
    pub unsafe fn from_device_ptr(first: CUdeviceptr, layout: Pitched) -> Result<Self, Violation> {
        // SAFETY: the box is device memory that stays valid for `'a`, with this access.
        unsafe { Self::from_address(Memory::Device, first.0 as usize, layout) }
    }
}

impl<'a, T: Texel, A: Access> ViewBase<'a, T, Array, A> {
    /// A view of a whole array that nothing here tracks. With a context at hand, `AnyArray::from_raw` asks
    /// less of you.
    ///
    /// # Errors
    /// [`Rule::NullAddress`]. [`Rule::ElementSize`] or [`Rule::ElementType`] unless the array stores `T`.
    ///
    /// # Safety
    /// `info` describes `array`, which is otherwise as [`from_device_ptr`](ViewBase::from_device_ptr) demands.
    pub unsafe fn from_array_handle(array: CUarray, info: &'a ArrayInfo) -> Result<Self, Violation> {
        info.format.check_stores::<T>()?;
        let region = Region::of_array(array, info)?;
        // SAFETY: the region stays valid for `'a`, with this access, and the elements are `T`s.
        Ok(unsafe { Self::from_region(region) })
    }
}

impl<'a> Region<'a> {
    /// The whole of an array.
    pub(crate) fn of_array(array: CUarray, info: &'a ArrayInfo) -> Result<Self, Violation> {
        Rule::NullAddress.at_least("array", array.0, 1_u32)?;
        let layout = Pitched::packed(info.element_bytes()?, info.elements())?;
        Ok(Self {
            memory: Memory::Array { origin: Origin::default(), info, part: 0 },
            base: array.0,
            layout,
            owner: None,
        })
    }
}
