//! The checked copy blocks and their builder.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::transfer::Transfer;
use crate::geometry::{Extent, Origin};
use crate::raw::{CUDA_MEMCPY2D, CUDA_MEMCPY3D, CUDA_MEMCPY3D_BATCH_OP, CUDA_MEMCPY3D_PEER, CUcontext};
use crate::rules::Limits;
use crate::view::space::{Space, Unique};
use crate::view::{IntoView, View, ViewMut};
use crate::violation::{Side, Violation};

/// A checked `CUDA_MEMCPY2D`. Its methods are those of [`Memcpy`].
pub type Memcpy2D<S, D> = Memcpy<CUDA_MEMCPY2D, S, D>;
/// A checked `CUDA_MEMCPY3D`. Its methods are those of [`Memcpy`].
pub type Memcpy3D<S, D> = Memcpy<CUDA_MEMCPY3D, S, D>;
/// A checked `CUDA_MEMCPY3D_PEER`, with the contexts of its ends' owners. Its methods are those of [`Memcpy`].
pub type Memcpy3DPeer<S, D> = Memcpy<CUDA_MEMCPY3D_PEER, S, D>;
/// A checked `CUDA_MEMCPY3D_BATCH_OP`, which cannot be empty. Its methods are those of [`Memcpy`].
pub type Memcpy3DBatchOp<S, D> = Memcpy<CUDA_MEMCPY3D_BATCH_OP, S, D>;

/// One of the driver's four structs that describe a copy.
pub trait CopyBlock: Copy + crate::sealed::Sealed {
    #[doc(hidden)]
    fn from_transfer(transfer: Transfer) -> Result<Self, Violation>;

    #[doc(hidden)]
    fn erased(self) -> Option<AnyBlock>;
}

/// A [`CopyBlock`] that has a call of its own, without its type.
#[derive(Clone, Copy)]
pub enum AnyBlock {
    TwoD(CUDA_MEMCPY2D),
    ThreeD(CUDA_MEMCPY3D),
    Peer(CUDA_MEMCPY3D_PEER),
}

macro_rules! copy_blocks {
    ($($type:ty = $convert:expr, $erase:expr;)*) => {$(
        impl crate::sealed::Sealed for $type {}

        impl CopyBlock for $type {
            #[inline]
            fn from_transfer(transfer: Transfer) -> Result<Self, Violation> {
                $convert(transfer)
            }

            #[inline]
            fn erased(self) -> Option<AnyBlock> {
                $erase(self)
            }
        }
    )*};
}

copy_blocks! {
    CUDA_MEMCPY2D = Transfer::to_2d, |block| Some(AnyBlock::TwoD(block));
    CUDA_MEMCPY3D = |transfer: Transfer| Ok(transfer.to_3d()), |block| Some(AnyBlock::ThreeD(block));
    CUDA_MEMCPY3D_PEER = |transfer: Transfer| Ok(transfer.to_peer(CUcontext::default())), |block| Some(AnyBlock::Peer(block));
    CUDA_MEMCPY3D_BATCH_OP = |transfer: Transfer| transfer.to_batch_op(&Limits::ANY_DEVICE), |_| None;
}

/// A copy that obeys every rule, held as the driver's struct `R`. It borrows its source `S` and its
/// destination `D`, so it can neither outlive them nor alias them.
///
/// ```
/// use cuda_params::{Memcpy2D, View, ViewMut};
///
/// let (picture, mut tile) = (vec![[0_u8; 4]; 64 * 64], vec![[0_u8; 4]; 16 * 8]);
/// let (picture, tile) = (View::packed(&picture[..], (64, 64))?, ViewMut::packed(&mut tile[..], (16, 8))?);
/// let copy = Memcpy2D::builder(picture, tile).src_origin((10, 5)).extent((16, 8)).build()?;
/// assert_eq!((copy.as_raw().WidthInBytes, copy.as_raw().srcPitch), (64, 256));
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[doc(alias("cudaMemcpy3DParms", "make_cudaPos"))]
#[derive(Debug)]
#[must_use = "a block does nothing until it is submitted"]
pub struct Memcpy<R, S, D> {
    raw: R,
    src: S,
    dst: D,
}

impl<'s, 'd, R: CopyBlock, T: Pod, S: Space, D: Space> Memcpy<R, View<'s, T, S>, ViewMut<'d, T, D>> {
    /// The copy of all of `src` to all of `dst`.
    ///
    /// Both have one extent, except that linear memory with no gaps may be one row of as many elements,
    /// such as a slice, or differ by axes of length 1.
    ///
    /// # Errors
    /// [`Rule::ExtentMismatch`](crate::Rule::ExtentMismatch) or [`Rule::BufferTooShort`](crate::Rule::BufferTooShort)
    /// if the ends differ in size. [`Rule::TooManyAxes`](crate::Rule::TooManyAxes) if a 2D block is asked for several
    /// slices. With an array at an end, also [`Rule::ElementSize`](crate::Rule::ElementSize),
    /// [`Rule::LayersOfOneArray`](crate::Rule::LayersOfOneArray) and the other rules of array copies.
    #[inline(always)]
    pub fn new(
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<Self, Violation> {
        let src = src.into_view();
        let dst = dst.into_view();
        Ok(Self { raw: R::from_transfer(Transfer::new(src.region(), dst.region())?)?, src, dst })
    }

    /// Starts a copy of a part of `src` to a part of `dst`.
    #[inline]
    pub fn builder(
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> CopyBuilder<R, View<'s, T, S>, ViewMut<'d, T, D>> {
        CopyBuilder {
            src: src.into_view(),
            dst: dst.into_view(),
            src_origin: Origin::default(),
            dst_origin: Origin::default(),
            extent: None,
            block: PhantomData,
        }
    }

    /// The same copy while this one is borrowed, so that it can be submitted more than once.
    #[inline]
    pub fn reborrow(&mut self) -> Memcpy<R, View<'s, T, S>, ViewMut<'_, T, D>> {
        Memcpy { raw: self.raw, src: self.src, dst: self.dst.view_mut() }
    }
}

impl<R, S, D> Memcpy<R, S, D> {
    /// The driver's struct, for a call of your own. Its addresses are good while this block lives.
    #[inline]
    pub const fn as_raw(&self) -> &R {
        &self.raw
    }

    /// The source and the destination, cropped to what is copied.
    #[inline]
    pub fn into_views(self) -> (S, D) {
        (self.src, self.dst)
    }
}

impl<S, D> Memcpy3DPeer<S, D> {
    /// Names the contexts, for a call of your own on memory that has no owner here.
    /// Submitting the block sets them anew, from the owners.
    pub fn between(mut self, src: CUcontext, dst: CUcontext) -> Self {
        (self.raw.srcContext, self.raw.dstContext) = (src, dst);
        self
    }
}

/// Chooses the part of each end that a [`Memcpy`] copies.
#[derive(Debug)]
#[must_use]
pub struct CopyBuilder<R, S, D> {
    src: S,
    dst: D,
    src_origin: Origin,
    dst_origin: Origin,
    extent: Option<Extent>,
    block: PhantomData<R>,
}

impl<'s, 'd, R: CopyBlock, T: Pod, S: Space, D: Space> CopyBuilder<R, View<'s, T, S>, ViewMut<'d, T, D>> {
    /// Where the box starts in the source.
    #[inline]
    pub fn src_origin(self, origin: impl Into<Origin>) -> Self {
        Self { src_origin: origin.into(), ..self }
    }

    /// Where the box starts in the destination.
    #[inline]
    pub fn dst_origin(self, origin: impl Into<Origin>) -> Self {
        Self { dst_origin: origin.into(), ..self }
    }

    /// The size of the box. Without it, what follows the two origins must agree.
    #[inline]
    pub fn extent(self, extent: impl Into<Extent>) -> Self {
        Self { extent: Some(extent.into()), ..self }
    }

    /// Applies the rules that hold on any device, and fills the struct.
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`](crate::Rule::OutOfBounds) if the box leaves an end, and those of [`Memcpy::new`].
    #[inline(always)]
    #[expect(clippy::type_complexity)]
    pub fn build(self) -> Result<Memcpy<R, View<'s, T, S>, ViewMut<'d, T, D>>, Violation> {
        let src_extent = self.extent.unwrap_or(self.src.extent().after(self.src_origin));
        let dst_extent = self.extent.unwrap_or(self.dst.extent().after(self.dst_origin));
        Memcpy::new(
            self.src.crop(self.src_origin, src_extent).map_err(Violation::at(Side::Source))?,
            self.dst.crop(self.dst_origin, dst_extent).map_err(Violation::at(Side::Destination))?,
        )
    }
}
