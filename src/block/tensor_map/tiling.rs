//! The builder of tiled tensor maps.

use core::fmt;
use core::marker::PhantomData;

use super::element::TensorElement;
use super::options::{Direction, Load, Store, options};
use super::placing::{self, Fit, Placed};
use crate::raw::{self, CUdeviceptr, CUtensorMapDataType, TensorMapTiledArgs};
use crate::rules::BoxLayout;
use crate::view::space::{Device, Shared, Unique};
use crate::view::{Form, IntoTensor};
use crate::violation::{Rule, Violation};

/// The box that a tensor map of `RANK` axes moves at a time. The tensor's sizes and strides come from a view.
///
/// The map's axis 0 is the innermost: a view's x, or a [`Strided`](crate::Strided) view's last axis. Refusals and a
/// kernel's coordinates count axes so, in whichever order the box is given.
///
/// ```
/// use cuda_params::{Bf16, Context, Strided, Swizzle, Tiling};
///
/// let buffer = Context::host()?.buffer::<Bf16>(2 * 100 * 8 * 64)?;
/// // Batch, token, head and channel, seen as batch, head, token and channel.
/// let heads = Strided::packed(&buffer, [2, 100, 8, 64])?.permute([0, 2, 1, 3])?;
/// let desc = Tiling::outermost_first([1, 1, 32, 64]).swizzle(Swizzle::Bytes128).for_load(heads)?;
/// assert_eq!(desc.as_raw().globalStrides[..3], [1024, 128, 102_400]);
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Tiling<const RANK: usize> {
    args: TensorMapTiledArgs,
    data_type: Option<CUtensorMapDataType>,
    /// The stride of axis 0, if there is a shape.
    inner_stride: Option<u64>,
    is_outermost_first: bool,
}

impl<const RANK: usize> Tiling<RANK> {
    /// A box of this many elements along each axis, **innermost first**, as a [`View`](crate::View) has them.
    pub fn new(box_size: [u32; RANK]) -> Self {
        const { assert!(RANK >= 1 && RANK <= 5, "a tensor map has 1 to 5 axes") };
        let mut args = TensorMapTiledArgs { tensorRank: RANK as u32, ..TensorMapTiledArgs::default() };
        args.boxDim[..RANK].copy_from_slice(&box_size);
        Self { args, data_type: None, inner_stride: None, is_outermost_first: false }
            .element_strides([1; RANK])
    }

    /// A box of this many elements along each axis, **outermost first**, as a [`Strided`](crate::Strided) view has them.
    /// The tiling's other methods then take their lists in that order too.
    pub fn outermost_first(mut box_size: [u32; RANK]) -> Self {
        box_size.reverse();
        Self { is_outermost_first: true, ..Self::new(box_size) }
    }

    fn innermost_first<T>(&self, mut list: [T; RANK]) -> [T; RANK] {
        if self.is_outermost_first {
            list.reverse();
        }
        list
    }

    /// Lays a tensor of any rank over a view with no gaps, in place of the view's own shape. A
    /// [`Strided`](crate::Strided) view does that with no strides written by hand.
    ///
    /// Both lists are in the order of the box. The innermost axis is always packed, so its stride is the element's
    /// size, or 0 or 1 to stand for that. The others count bytes: beside a 1, one that makes rows overlap is taken for a
    /// count of elements, and is refused.
    pub fn shape(mut self, sizes: [u64; RANK], strides_bytes: [u64; RANK]) -> Self {
        let sizes = self.innermost_first(sizes);
        let strides = self.innermost_first(strides_bytes);
        self.args.globalDim[..RANK].copy_from_slice(&sizes);
        self.args.globalStrides.iter_mut().zip(&strides[1..]).for_each(|(field, stride)| *field = *stride);
        Self { inner_stride: Some(strides[0]), ..self }
    }

    /// Takes every `n`th element along each axis, in the order of the box. Along the innermost, only an
    /// [interleaved](Self::interleave) map can skip.
    pub fn element_strides(mut self, strides: [u32; RANK]) -> Self {
        let strides = self.innermost_first(strides);
        self.args.elementStrides[..RANK].copy_from_slice(&strides);
        self
    }

    options!();

    /// The map through which a kernel loads from `tensor`.
    ///
    /// # Errors
    /// [`Rule::TensorAlignment`], [`Rule::TensorStride`] and [`Rule::TensorInnerStride`] if the tensor's layout does
    /// not suit a map. [`Rule::TensorRange`], [`Rule::TensorBoxRow`] and [`Rule::TensorSwizzleSpan`] for the box.
    pub fn for_load<'a, T: TensorElement>(
        self,
        tensor: impl IntoTensor<'a, Shared, Element = T, Space = Device>,
    ) -> Result<TensorMapDesc<'a, Load>, Violation> {
        self.build::<T, Load>(tensor.into_tensor().0, false)
    }

    /// The map through which a kernel stores to `tensor`. No two of its rows may overlap.
    ///
    /// A store writes whole 16-byte pieces, so rows must be a multiple of that, unless the bytes after
    /// each row are the map's own: under a [`shape`](Self::shape), all the bytes of `tensor` are.
    ///
    /// # Errors
    /// Those of [`for_load`](Self::for_load), [`Rule::TensorStoreTail`] and [`Rule::TensorOverlap`].
    pub fn for_store<'a, T: TensorElement>(
        self,
        tensor: impl IntoTensor<'a, Unique, Element = T, Space = Device>,
    ) -> Result<TensorMapDesc<'a, Store>, Violation> {
        self.build::<T, Store>(tensor.into_tensor().0, false)
    }

    /// `owns_padding` says that each row's whole pitch may be written.
    pub(crate) fn build<'a, T: TensorElement, D: Direction>(
        self,
        view: Form<'a>,
        owns_padding: bool,
    ) -> Result<TensorMapDesc<'a, D>, Violation> {
        let mut args = self.args;
        let tensor = view.tensor();
        args.tensorDataType = self.data_type.unwrap_or(T::DATA_TYPE);
        let fit = if let Some(stride) = self.inner_stride {
            args.globalAddress = CUdeviceptr(tensor.base as u64);
            check_inner_stride(&args, stride as usize, size_of::<T>())?;
            Fit::Flat
        } else {
            placing::take_shape(&mut args, &view)?;
            if owns_padding { Fit::PaddedRows } else { Fit::Rows }
        };
        let placed = placing::checked::<D>(args.into(), &view, fit)?;
        Ok(TensorMapDesc { placed, direction: PhantomData })
    }
}

/// The encoder takes no stride for axis 0, so any but the packed one would be lost.
fn check_inner_stride(
    args: &TensorMapTiledArgs,
    stride: usize,
    element_bytes: usize,
) -> Result<(), Violation> {
    let value_bytes = args.tensorDataType.bytes(1)?;
    let length = args.globalDim[0] as usize;
    let packed = args.interleave.group_bytes().unwrap_or(value_bytes);
    // `cuda.h`'s list is one shorter, so it leaves the last stride 0.
    let ends_early = (args.tensorRank as usize)
        .checked_sub(2)
        .is_some_and(|last| args.globalStrides[last] == 0 && args.globalDim[1..][last] > 1);
    let row_bytes = length.saturating_mul(packed);
    let mut outer_axes = args.globalDim[1..].iter().zip(args.globalStrides);
    let counts_elements =
        outer_axes.any(|(&size, step)| size > 1 && (1..row_bytes).contains(&(step as usize)));
    let stands_for_packed = stride == 0 || stride == 1 && !counts_elements;
    if length <= 1 && !ends_early
        || stands_for_packed
        || [packed, value_bytes, element_bytes].contains(&stride)
    {
        return Ok(());
    }
    let is_a_row = args.tensorRank > 1 && stride >= length.saturating_mul(value_bytes);
    let rule = if is_a_row { Rule::TensorStrideOrder } else { Rule::TensorInnerStride };
    Err(rule.with("the innermost stride", stride, packed))
}

/// The checked arguments of `cuTensorMapEncodeTiled`, which borrow their tensor.
pub struct TensorMapDesc<'a, D> {
    pub(crate) placed: Placed<'a>,
    direction: PhantomData<D>,
}

impl<D> TensorMapDesc<'_, D> {
    /// The arguments. Their address is good while this descriptor lives.
    pub const fn as_raw(&self) -> &TensorMapTiledArgs {
        &self.placed.layout.map().args
    }

    /// The bytes that a kernel's barrier must expect for one box: [`BoxLayout::barrier_bytes`]. The box may need
    /// [more room](BoxLayout::shared_bytes) in shared memory.
    pub fn box_bytes(&self) -> usize {
        self.placed.layout.barrier_bytes()
    }

    /// What a kernel moves through the map.
    pub const fn box_layout(&self) -> &BoxLayout {
        &self.placed.layout
    }
}

impl<D> fmt::Debug for TensorMapDesc<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_raw().fmt(f)
    }
}
