//! Tensors with any strides.

use core::fmt;
use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};

use bytemuck::Pod;

use super::space::{Access, Device, Host, Linear, Shared, Unique};
use super::{IntoView, Memory, Owner, Region, ViewBase};
use crate::geometry::{Axes, Part, Pitched, no_overflow};
use crate::raw::{CUdeviceptr, HostPtr};
use crate::violation::{Rule, Violation};

/// A tensor that may be read. Its methods are those of [`StridedBase`].
pub type Strided<'a, T, S = Host> = StridedBase<'a, T, S, Shared>;

/// A tensor that may be written, and so names no element twice. Its methods are those of [`StridedBase`].
pub type StridedMut<'a, T, S = Host> = StridedBase<'a, T, S, Unique>;

/// A tensor of `T` in the memory [`space`](super::space) `S`, with up to 16 axes and signed strides: a
/// [`Strided`] or a [`StridedMut`].
///
/// Axes are listed outermost first, as in NumPy, PyTorch and ndarray. No method moves a byte;
/// `Context::copy` copies between any two tensors of one shape.
///
/// ```
/// use cuda_params::Strided;
///
/// let pixels = vec![0_u8; 1080 * 1920 * 3];
/// let chw = Strided::packed(&pixels, [1080, 1920, 3])?.permute([2, 0, 1])?;
/// let bgr_half = chw.flip(0)?.step(1, 2)?.step(2, 2)?;
/// assert_eq!(bgr_half.shape(), [3, 540, 960]);
/// assert_eq!(bgr_half.strides_bytes(), [-1, 11520, 6]);
/// # Ok::<(), cuda_params::Violation>(())
/// ```
///
/// A [`View`](super::View) converts to a tensor of shape `[depth, height, width]`, and back where one pitched
/// box can say it. With the feature `ndarray`, so does any view of that crate:
///
/// ```
/// # #[cfg(feature = "ndarray")] {
/// let array = ndarray::Array3::<f32>::zeros((2, 3, 4));
/// let turned = cuda_params::Strided::try_from(array.view().permuted_axes([2, 0, 1]))?;
/// assert_eq!(turned.shape(), [4, 2, 3]);
/// # }
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[doc(alias("ndarray", "transpose"))]
pub struct StridedBase<'a, T, S, A> {
    region: StridedRegion<'a>,
    types: PhantomData<fn(S, A) -> T>,
}

/// A tensor without its types.
#[derive(Clone, Copy)]
pub(crate) struct StridedRegion<'a> {
    /// Never an array.
    pub memory: Memory<'a>,
    /// The address of the element whose indices are all 0.
    pub base: usize,
    pub axes: Axes,
    pub owner: Option<&'a dyn Owner>,
}

impl<'a> StridedRegion<'a> {
    /// `region` is linear.
    pub fn of_box(region: &Region<'a>) -> Self {
        let Region { memory, base, owner, .. } = *region;
        Self { memory, base, axes: Axes::of_box(&region.layout), owner }
    }

    pub const fn part(&self, (offset, axes): Part) -> Self {
        Self { base: self.base.wrapping_add_signed(offset), axes, ..*self }
    }

    /// A box in the same memory.
    pub const fn as_box(&self, base: usize, layout: Pitched) -> Region<'a> {
        Region { memory: self.memory, base, layout, owner: self.owner }
    }
}

impl<T, S> Clone for Strided<'_, T, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S> Copy for Strided<'_, T, S> {}

impl<'a, T: Pod, S: Linear, A: Access> StridedBase<'a, T, S, A> {
    /// A row-major tensor with no gaps at the start of `data`.
    ///
    /// # Errors
    /// [`Rule::BufferTooShort`], [`Rule::NotContiguous`] if `data` has gaps, and [`Rule::StridedRank`].
    pub fn packed(
        data: impl IntoView<'a, A, Element = T, Space = S>,
        shape: impl AsRef<[usize]>,
    ) -> Result<Self, Violation> {
        Self::within(data.into_view().region, 0, Axes::packed(size_of::<T>(), shape.as_ref())?)
    }

    /// A tensor whose first element is `data[offset]`, with `strides` that count elements.
    ///
    /// # Errors
    /// Those of [`packed`](Self::packed), and [`Rule::BeforeBuffer`]. In a [`StridedMut`],
    /// each stride must step over all the axes that have smaller ones ([`Rule::RepeatedElement`]).
    pub fn new(
        data: impl IntoView<'a, A, Element = T, Space = S>,
        offset: usize,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self, Violation> {
        let axes = Axes::new(size_of::<T>(), shape.as_ref(), strides.as_ref())?;
        Self::within(
            data.into_view().region,
            no_overflow("offset", offset.checked_mul(size_of::<T>()))?,
            axes,
        )
    }

    fn within(data: Region<'a>, offset_bytes: usize, axes: Axes) -> Result<Self, Violation> {
        if !data.layout.is_contiguous() {
            return Err(Rule::NotContiguous.on("buffer"));
        }
        let reach = axes.reach();
        Rule::BeforeBuffer.at_least("offset", offset_bytes, reach.start.unsigned_abs())?;
        let end = no_overflow("span", offset_bytes.checked_add_signed(reach.end))?;
        Rule::BufferTooShort.at_least("buffer", data.layout.span_bytes(), end)?;
        let base = no_overflow("address", data.base.checked_add(offset_bytes))?;
        // SAFETY: every element lies in the bytes of `data`, whose view was given up for this one.
        unsafe { Self::from_region(StridedRegion { memory: data.memory, base, axes, owner: data.owner }) }
    }

    /// # Safety
    /// The elements stay valid for `'a` with the access `A`, and `memory` is that of `S`.
    unsafe fn from_address(
        memory: Memory<'a>,
        base: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self, Violation> {
        let axes = Axes::new(size_of::<T>(), shape, strides)?;
        axes.check_placed_at(base)?;
        // SAFETY: the caller vouches for the memory.
        unsafe { Self::from_region(StridedRegion { memory, base, axes, owner: None }) }
    }

    /// # Safety
    /// The elements lie in `S`, have `T`'s size, and may be accessed as `A` says for `'a`.
    pub(crate) unsafe fn from_region(region: StridedRegion<'a>) -> Result<Self, Violation> {
        if core::any::TypeId::of::<A>() == core::any::TypeId::of::<Unique>() {
            region.axes.check_distinct()?;
        }
        Ok(Self { region, types: PhantomData })
    }

    pub(crate) const fn region(&self) -> StridedRegion<'a> {
        self.region
    }

    /// A tensor of some of this one's elements. Callers consume `self` and never hand out a byte twice.
    const fn part(&self, part: Part) -> Self {
        Self { region: self.region.part(part), types: PhantomData }
    }

    /// The length of each axis, outermost first.
    pub fn shape(&self) -> &[usize] {
        self.region.axes.shape()
    }

    /// The bytes from one element to the next along each axis. It is 0 where there is no next.
    pub fn strides_bytes(&self) -> &[isize] {
        self.region.axes.strides_bytes()
    }

    /// Whether the tensor holds no byte. One of rank 0 holds one element.
    pub fn is_empty(&self) -> bool {
        self.region.axes.is_empty()
    }

    /// The same tensor, for reading, while this one is borrowed.
    pub const fn view(&self) -> Strided<'_, T, S> {
        StridedBase { region: self.region, types: PhantomData }
    }

    /// The tensor whose axis `i` is this one's axis `order[i]`.
    ///
    /// # Errors
    /// [`Rule::WrongCount`], [`Rule::NoSuchIndex`] or [`Rule::RepeatedAxis`] unless `order` names each axis once.
    #[doc(alias("transpose"))]
    pub fn permute(self, order: impl AsRef<[usize]>) -> Result<Self, Violation> {
        Ok(self.part((0, self.region.axes.permute(order.as_ref())?)))
    }

    /// The tensor with `axis` reversed.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`] for the axis.
    pub fn flip(self, axis: usize) -> Result<Self, Violation> {
        Ok(self.part(self.region.axes.flip(axis)?))
    }

    /// Every `step`th element along `axis`, from the first on.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`] for the axis, and [`Rule::ZeroSize`] for a step of 0.
    pub fn step(self, axis: usize, step: usize) -> Result<Self, Violation> {
        Ok(self.part((0, self.region.axes.step(axis, step)?)))
    }

    /// The elements whose index along `axis` is in `range`.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`] for the axis, [`Rule::OutOfBounds`] for a range that ends past it, and
    /// [`Rule::OutOfRange`] for one that ends before its start.
    pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self, Violation> {
        let after = |index: &usize| no_overflow("the range", index.checked_add(1));
        let start = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(before) => after(before)?,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => after(last)?,
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.region.axes.length(axis)?,
        };
        Ok(self.part(self.region.axes.slice(axis, start..end)?))
    }

    /// The parts before and from `index` along `axis`.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`] for the axis, and [`Rule::OutOfBounds`] for the index.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self), Violation> {
        let axes = self.region.axes;
        Ok((self.part(axes.slice(axis, 0..index)?), self.part(axes.slice(axis, index..axes.length(axis)?)?)))
    }

    /// The same elements, in the same row-major order, in another shape.
    ///
    /// # Errors
    /// [`Rule::WrongCount`] if the number of elements differs, and [`Rule::UnevenAxes`] if that would take a copy.
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Result<Self, Violation> {
        Ok(self.part((0, self.region.axes.reshape(shape.as_ref())?)))
    }
}

impl<T: Pod, S: Linear> Strided<'_, T, S> {
    /// The tensor repeated to fill `shape`. As in NumPy, the last axes line up, and those of length 1 stretch.
    ///
    /// # Errors
    /// [`Rule::TooManyAxes`] if `shape` has fewer axes, and [`Rule::BroadcastLength`] if it changes a length other than 1.
    pub fn broadcast(self, shape: impl AsRef<[usize]>) -> Result<Self, Violation> {
        Ok(self.part((0, self.region.axes.broadcast(shape.as_ref())?)))
    }
}

impl<T: Pod, S: Linear> StridedMut<'_, T, S> {
    /// The same tensor, for writing, while this one is borrowed.
    pub const fn view_mut(&mut self) -> StridedMut<'_, T, S> {
        StridedBase { region: self.region, types: PhantomData }
    }
}

impl<T: Pod, A: Access> StridedBase<'_, T, Host, A> {
    /// A tensor in host memory that cannot be borrowed as one slice. Its `strides` count elements.
    ///
    /// # Safety
    /// For the tensor's lifetime its elements are initialised, and may be used as through `&T` (a `Strided`) or `&mut T`
    /// (a `StridedMut`).
    pub unsafe fn from_host_ptr(
        first: *const T,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self, Violation> {
        // SAFETY: the elements are host memory that stays valid for `'a`, with this access.
        unsafe { Self::from_address(Memory::Host, HostPtr::from(first).0, shape.as_ref(), strides.as_ref()) }
    }
}

impl<T: Pod, A: Access> StridedBase<'_, T, Device, A> {
    /// A tensor in device memory that nothing here tracks. Its `strides` count elements.
    ///
    /// # Safety
    /// The elements lie in a live allocation that the contexts which use the tensor can reach. For its lifetime, and until
    /// all work queued on it has finished, nothing else writes them, nor reads them if this is a `StridedMut`.
    pub unsafe fn from_device_ptr(
        first: CUdeviceptr,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self, Violation> {
        // SAFETY: the elements are device memory that stays valid for `'a`, with this access.
        unsafe { Self::from_address(Memory::Device, first.0 as usize, shape.as_ref(), strides.as_ref()) }
    }

    /// The address of the element whose indices are all 0.
    pub const fn device_ptr(&self) -> CUdeviceptr {
        CUdeviceptr(self.region.base as u64)
    }
}

/// The shape is always `[depth, height, width]`.
impl<'a, T: Pod, S: Linear, A: Access> From<ViewBase<'a, T, S, A>> for StridedBase<'a, T, S, A> {
    fn from(view: ViewBase<'a, T, S, A>) -> Self {
        Self { region: StridedRegion::of_box(&view.region), types: PhantomData }
    }
}

/// The last axis is x, and all before the last two make z. It takes the strides that
/// [`Pitched::from_strides`] does.
impl<'a, T: Pod, S: Linear, A: Access> TryFrom<StridedBase<'a, T, S, A>> for ViewBase<'a, T, S, A> {
    type Error = Violation;

    fn try_from(tensor: StridedBase<'a, T, S, A>) -> Result<Self, Violation> {
        Ok(Self::part(tensor.region.as_box(tensor.region.base, tensor.region.axes.to_box()?)))
    }
}

impl<T, S, A> fmt::Debug for StridedBase<'_, T, S, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.region.fmt(f)
    }
}

impl fmt::Debug for StridedRegion<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Strided")
            .field("memory", &self.memory)
            .field("base", &format_args!("{:#x}", self.base))
            .field("shape", &self.axes.shape())
            .field("strides_bytes", &self.axes.strides_bytes())
            .finish()
    }
}

static_assertions::assert_impl_all!(Strided<'static, u8>: Send, Sync, Copy);
static_assertions::assert_impl_all!(StridedMut<'static, u8, Device>: Send, Sync);
static_assertions::assert_not_impl_any!(StridedMut<'static, u8>: Clone);
