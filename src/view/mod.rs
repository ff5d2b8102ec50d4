//! Typed views of host, device and array memory. Only a view carries the right to touch memory.
#![warn(clippy::arithmetic_side_effects)]

mod construct;
mod convert;
mod frame;
mod owner;
mod region;
pub mod space;
mod strided;
mod tensor;

use core::fmt;
use core::marker::PhantomData;

use bytemuck::Pod;

pub use convert::IntoView;
pub use frame::Frame;
pub(crate) use owner::Owner;
#[cfg(feature = "driver")]
pub(crate) use owner::{ForeignError, UsedOn};
pub(crate) use region::{Memory, Region};
use space::{Access, Host, Linear, Shared, Space, Unique};
pub(crate) use strided::StridedRegion;
pub use strided::{Strided, StridedBase, StridedMut};
#[cfg(feature = "driver")]
pub(crate) use tensor::AnyBox;
pub(crate) use tensor::Form;
pub use tensor::IntoTensor;

use crate::geometry::{Axis, Extent, Origin, Pitched};
use crate::raw::{CUarray, CUdeviceptr};
use crate::violation::{Rule, Violation};

/// A box of elements that may be read. Its methods are those of [`ViewBase`].
pub type View<'a, T, S = Host> = ViewBase<'a, T, S, Shared>;

/// A box of elements that may be written. Its methods are those of [`ViewBase`].
pub type ViewMut<'a, T, S = Host> = ViewBase<'a, T, S, Unique>;

/// A 1D, 2D or 3D box of `T` in the memory [`space`] `S`: a [`View`] or a [`ViewMut`].
///
/// Sizes and origins count elements. A sub-view keeps its parent's pitch and slice height, and no view
/// touches or claims the bytes between its rows.
///
/// ```
/// use cuda_params::{Axis, View};
///
/// let volume = [0.0_f32; 4 * 4 * 4];
/// let volume = View::packed(&volume, (4, 4, 4))?;
/// let corner = volume.crop((2, 2, 2), (2, 2, 2))?;
/// assert_eq!((corner.layout().pitch_bytes(), corner.layout().slice_height()), (16, 4));
/// assert_eq!(volume.slice(Axis::X, 1)?.extent(), (1, 4, 4).into());
/// # Ok::<(), cuda_params::Violation>(())
/// ```
pub struct ViewBase<'a, T, S, A> {
    region: Region<'a>,
    types: PhantomData<fn(S, A) -> T>,
}

impl<T, S> Clone for View<'_, T, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S> Copy for View<'_, T, S> {}

impl<'a, T: Pod, S: Space, A: Access> ViewBase<'a, T, S, A> {
    /// # Safety
    /// The region lies in `S`, has elements of `T`'s size, and may be accessed as `A` says for `'a`.
    #[inline]
    pub(crate) const unsafe fn from_region(region: Region<'a>) -> Self {
        Self { region, types: PhantomData }
    }

    #[inline]
    pub(crate) const fn region(&self) -> Region<'a> {
        self.region
    }

    /// A view of some of this one's bytes. Callers consume `self` and never hand out a byte twice.
    #[inline]
    const fn part<U>(region: Region<'a>) -> ViewBase<'a, U, S, A> {
        ViewBase { region, types: PhantomData }
    }

    /// The size of the box.
    #[inline]
    pub const fn extent(&self) -> Extent {
        self.region.layout.extent()
    }

    /// Whether the box holds no byte.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.region.layout.is_empty()
    }

    /// The same box, for reading, while this view is borrowed.
    #[inline]
    pub const fn view(&self) -> View<'_, T, S> {
        ViewBase { region: self.region, types: PhantomData }
    }

    /// The box of `extent` that starts at `origin`.
    ///
    /// ```
    /// let picture = cuda_params::View::packed(&[0_u8; 64 * 48], (64, 48))?;
    /// let corner = picture.crop((60, 40), (4, 8))?;
    /// assert_eq!((corner.extent(), corner.layout().pitch_bytes()), ((4, 8).into(), 64));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`].
    // As a call, it passes the view through memory, which triples the cost of a block.
    #[inline(always)]
    pub fn crop(self, origin: impl Into<Origin>, extent: impl Into<Extent>) -> Result<Self, Violation> {
        self.region.crop(origin.into(), extent.into()).map(Self::part)
    }

    /// The plane that is one element thick at `index` along `axis`: a column, a row, a layer or a face.
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`].
    pub fn slice(self, axis: Axis, index: usize) -> Result<Self, Violation> {
        let extent = self.extent().with(axis, 1);
        self.crop(Origin::default().with(axis, index), extent)
    }

    /// The parts before and from `index` along `axis`.
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`].
    pub fn split_at(self, axis: Axis, index: usize) -> Result<(Self, Self), Violation> {
        let extent = self.extent();
        let middle = Origin::default().with(axis, index);
        let before = self.region.crop(Origin::default(), extent.with(axis, index))?;
        Ok((Self::part(before), Self::part(self.region.crop(middle, extent.after(middle))?)))
    }

    /// The box cut into tiles, row by row and slice by slice. Tiles at the far edges may be smaller.
    ///
    /// ```
    /// let picture = cuda_params::View::packed(&[0_u8; 10 * 4], (10, 4))?;
    /// assert!(picture.tiles((4, 4))?.map(|tile| tile.extent().width).eq([4, 4, 2]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::ZeroSize`] for an empty tile.
    pub fn tiles(self, tile: impl Into<Extent>) -> Result<impl Iterator<Item = Self>, Violation> {
        Ok(self.region.tiles(tile.into())?.map(Self::part))
    }

    /// The same bytes as elements of `U`. A row must be a whole number of them; in an array, `U` must
    /// have the size of `T`.
    ///
    /// # Errors
    /// [`Rule::PartialElement`], and in an array [`Rule::ElementSize`].
    #[inline]
    pub fn cast<U: Pod>(self) -> Result<ViewBase<'a, U, S, A>, Violation> {
        if let Memory::Array { .. } = self.region.memory {
            Rule::ElementSize.equal("element size", size_of::<U>(), size_of::<T>())?;
        }
        Ok(Self::part(Region { layout: self.region.layout.cast(size_of::<U>())?, ..self.region }))
    }
}

impl<T: Pod, S: Space> ViewMut<'_, T, S> {
    /// The same box, for writing, while this view is borrowed.
    #[inline]
    pub const fn view_mut(&mut self) -> ViewMut<'_, T, S> {
        ViewBase { region: self.region, types: PhantomData }
    }
}

impl<T: Pod, S: Linear, A: Access> ViewBase<'_, T, S, A> {
    /// The pitch, the slice height and the span.
    #[inline]
    pub const fn layout(&self) -> Pitched {
        self.region.layout
    }

    /// The same elements in another shape, if they have no gaps.
    ///
    /// # Errors
    /// Those of [`Pitched::reshape`].
    pub fn reshape(self, extent: impl Into<Extent>) -> Result<Self, Violation> {
        Ok(Self::part(Region { layout: self.region.layout.reshape(extent)?, ..self.region }))
    }
}

impl<T: Pod, A: Access> ViewBase<'_, T, space::Device, A> {
    /// The address of the first element.
    pub const fn device_ptr(&self) -> CUdeviceptr {
        self.region.device_ptr()
    }
}

impl<T: Pod, A: Access> ViewBase<'_, T, space::Array, A> {
    /// The array that the box lies in.
    pub const fn array(&self) -> CUarray {
        CUarray(self.region.base)
    }
}

impl<T, S, A> fmt::Debug for ViewBase<'_, T, S, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.region.fmt(f)
    }
}

static_assertions::assert_impl_all!(View<'static, u8>: Send, Sync, Copy);
static_assertions::assert_impl_all!(ViewMut<'static, u8, space::Device>: Send, Sync);
static_assertions::assert_not_impl_any!(ViewMut<'static, u8>: Clone);
