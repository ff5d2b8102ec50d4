//! The builder of im2col tensor maps.

use core::fmt;
use core::marker::PhantomData;

use super::element::TensorElement;
use super::options::{Direction, Load, Store, options};
use super::placing::{self, Fit, Placed};
use crate::raw::{
    self, CUtensorMapDataType, CUtensorMapIm2ColWideMode, TensorMapIm2colArgs, TensorMapIm2colWideArgs,
    TensorMapTiledArgs,
};
use crate::rules::{AnyMap, BoxLayout};
use crate::view::space::{Device, Shared, Unique};
use crate::view::{Form, IntoTensor};
use crate::violation::{Rule, Violation};

const DEFAULT_PIXELS: u32 = 128;

/// A convolution over `AXES` spatial axes, as the tensor map that gathers its patches.
///
/// The tensor has its channels last: NWC, NHWC or NDHWC. Lists here are **outermost first**, as frameworks give them:
/// `[H, W]`. One load takes one tap of the filter, for a run of output pixels that goes on across rows and images.
///
/// ```
/// use cuda_params::{Context, F16, Im2col, Strided};
///
/// let ctx = Context::host()?;
/// let images = ctx.buffer::<F16>(2 * 56 * 56 * 64)?;
/// let convolution = Im2col::new([3, 3]).padding([1, 1]).stride([2, 2]).pixels(64);
/// let map = ctx.im2col_map(convolution.for_load(Strided::packed(&images, [2, 56, 56, 64])?)?)?;
/// assert_eq!(convolution.output_size([56, 56]), [28, 28]);
/// assert_eq!(map.box_layout().shape(), [64, 64]);
///
/// // The kernel's operands for output pixels 64 to 127 and the tap at row 0, column 2. These are innermost first.
/// assert_eq!(map.box_layout().corner_of_pixel(64), Some([0, 15, 3, 0, 0]));
/// assert_eq!(convolution.offsets([0, 2]), Some([2, 0]));
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Im2col<const AXES: usize> {
    args: TensorMapTiledArgs,
    data_type: Option<CUtensorMapDataType>,
    filter: [u32; AXES],
    before: [u32; AXES],
    after: [u32; AXES],
    stride: [u32; AXES],
    dilation: [u32; AXES],
    channels: Option<u32>,
    pixels: u32,
    wide: Option<CUtensorMapIm2ColWideMode>,
}

impl<const AXES: usize> Im2col<AXES> {
    /// A filter of this size, with no padding, and a stride and a dilation of 1. A box has 128 pixels with all
    /// their channels.
    pub fn new(filter: [u32; AXES]) -> Self {
        const { assert!(AXES >= 1 && AXES <= 3, "an im2col map has 1 to 3 spatial axes") };
        Self {
            args: TensorMapTiledArgs {
                tensorRank: const { AXES as u32 + 2 },
                ..TensorMapTiledArgs::default()
            },
            data_type: None,
            filter,
            before: [0; AXES],
            after: [0; AXES],
            stride: [1; AXES],
            dilation: [1; AXES],
            channels: None,
            pixels: DEFAULT_PIXELS,
            wide: None,
        }
    }

    /// So many pixels of fill at both ends of each axis.
    pub fn padding(self, padding: [u32; AXES]) -> Self {
        self.uneven_padding(padding, padding)
    }

    /// So many pixels of fill before the first pixel of each axis, and after the last.
    pub fn uneven_padding(self, before: [u32; AXES], after: [u32; AXES]) -> Self {
        Self { before, after, ..self }
    }

    /// The pixels by which the filter moves, up to 8.
    pub fn stride(self, stride: [u32; AXES]) -> Self {
        Self { stride, ..self }
    }

    /// The pixels from one tap of the filter to the next.
    pub fn dilation(self, dilation: [u32; AXES]) -> Self {
        Self { dilation, ..self }
    }

    /// The channels in a box, up to 256. They take a multiple of 16 B.
    pub fn channels(self, channels: u32) -> Self {
        Self { channels: Some(channels), ..self }
    }

    /// The output pixels in a box, up to 1024.
    pub fn pixels(self, pixels: u32) -> Self {
        Self { pixels, ..self }
    }

    /// Makes it a wide map, whose boxes keep to one H and one D. The kernel then applies the filter along those axes
    /// itself. It needs compute capability 10 and a [`swizzle`](Self::swizzle) of 64 or 128 B, and is untested.
    pub fn wide(self, mode: CUtensorMapIm2ColWideMode) -> Self {
        Self { wide: Some(mode), ..self }
    }

    options!();

    /// The pixels from the filter's first tap to its last.
    fn reach(&self, axis: usize) -> u64 {
        u64::from(self.filter[axis].saturating_sub(1)).saturating_mul(self.dilation[axis].into())
    }

    /// The convolution's output for images of this size. Along an axis where the filter does not fit, it is 0.
    pub fn output_size(&self, input: [usize; AXES]) -> [usize; AXES] {
        core::array::from_fn(|axis| {
            let padded = input[axis]
                .saturating_add(self.before[axis] as usize)
                .saturating_add(self.after[axis] as usize);
            padded.saturating_sub(self.reach(axis) as usize).div_ceil(self.stride[axis].max(1) as usize)
        })
    }

    /// The offsets with which a kernel loads this `tap` of the filter, **innermost first**, if there is such a tap.
    /// A wide map takes only the first.
    pub fn offsets(&self, tap: [u32; AXES]) -> Option<[u16; AXES]> {
        let mut offsets = [0; AXES];
        for (axis, offset) in offsets.iter_mut().rev().enumerate() {
            let pixels =
                tap[axis].checked_mul(self.dilation[axis]).filter(|_| tap[axis] < self.filter[axis])?;
            *offset = pixels.try_into().ok()?;
        }
        Some(offsets)
    }

    /// The map through which a kernel loads from `tensor`.
    ///
    /// # Errors
    /// [`Rule::TensorAlignment`], [`Rule::TensorStride`] and [`Rule::TensorInnerStride`] if the tensor's layout does
    /// not suit a map. [`Rule::Im2colRank`], [`Rule::Im2colCorner`] and [`Rule::Im2colEmpty`] if the filter does not
    /// suit it.
    pub fn for_load<'a, T: TensorElement>(
        self,
        tensor: impl IntoTensor<'a, Shared, Element = T, Space = Device>,
    ) -> Result<Im2colDesc<'a, Load>, Violation> {
        self.build::<T, Load>(tensor.into_tensor().0)
    }

    /// The map through which a kernel stores to `tensor`, at the filter's first tap. There can be no padding before
    /// an axis, and a pixel's channels take a multiple of 16 B.
    ///
    /// # Errors
    /// Those of [`for_load`](Self::for_load), [`Rule::Im2colStore`], [`Rule::TensorStoreTail`] and
    /// [`Rule::TensorOverlap`].
    pub fn for_store<'a, T: TensorElement>(
        self,
        tensor: impl IntoTensor<'a, Unique, Element = T, Space = Device>,
    ) -> Result<Im2colDesc<'a, Store>, Violation> {
        self.build::<T, Store>(tensor.into_tensor().0)
    }

    fn build<'a, T: TensorElement, D: Direction>(
        self,
        view: Form<'a>,
    ) -> Result<Im2colDesc<'a, D>, Violation> {
        let mut args = self.args;
        args.tensorDataType = self.data_type.unwrap_or(T::DATA_TYPE);
        if let Form::Tensor(tensor) = view {
            let rank = tensor.axes.shape().len();
            Rule::WrongCount.at_least(
                "the tensor's rank, with its batch and channels,",
                rank,
                args.tensorRank,
            )?;
        }
        for (name, list) in
            [("filter size", self.filter), ("stride", self.stride), ("dilation", self.dilation)]
        {
            list.into_iter().try_for_each(|entry| Rule::ZeroSize.at_least(name, entry, 1_u32))?;
        }
        placing::take_shape(&mut args, &view)?;
        let plain = AnyMap::from(args);
        let all_channels =
            if plain.channel_axis() == 0 { args.globalDim[0] as usize } else { plain.values_per_step()? };
        args.boxDim[0] = self.channels.unwrap_or(all_channels.try_into().unwrap_or(u32::MAX));
        args.boxDim[1] = self.pixels;
        args.elementStrides[..args.tensorRank as usize].fill(1);

        let mut lower = [0; 3];
        let mut upper = [0; 3];
        let numbers = (0..).filter(|&number| number != plain.channel_axis());
        let axes = (0..AXES).rev().take(if self.wide.is_some() { 1 } else { AXES });
        for (index, (axis, number)) in axes.zip(numbers).enumerate() {
            Rule::TensorRange.at_most("stride", self.stride[axis], 8_u32)?;
            Rule::TensorRange.at_most(
                "(filter size - 1) x dilation",
                self.reach(axis),
                plain.offset_count().saturating_sub(1),
            )?;
            lower[index] = 0_i32.saturating_sub_unsigned(self.before[axis]);
            upper[index] = 0_i32
                .saturating_sub_unsigned(self.reach(axis) as u32)
                .saturating_add_unsigned(self.after[axis]);
            args.elementStrides[number] = self.stride[axis];
        }
        let args = TensorMapIm2colArgs::new(&args, lower, upper);
        let map = self
            .wide
            .map_or(args.into(), |mode| TensorMapIm2colWideArgs { args, mode, ..Default::default() }.into());
        let placed = placing::checked::<D>(map, &view, Fit::Rows)?;
        Ok(Im2colDesc { args, placed, direction: PhantomData })
    }
}

/// The checked arguments of `cuTensorMapEncodeIm2col` or its wide form, which borrow their tensor.
pub struct Im2colDesc<'a, D> {
    args: TensorMapIm2colArgs,
    pub(crate) placed: Placed<'a>,
    direction: PhantomData<D>,
}

impl<D> Im2colDesc<'_, D> {
    /// The arguments. Their address is good while this descriptor lives.
    pub const fn as_raw(&self) -> &TensorMapIm2colArgs {
        &self.args
    }

    /// The mode, if the arguments are for `cuTensorMapEncodeIm2colWide`.
    pub fn wide_mode(&self) -> Option<CUtensorMapIm2ColWideMode> {
        self.placed.layout.map().wide_mode()
    }

    /// What a kernel moves through the map.
    pub const fn box_layout(&self) -> &BoxLayout {
        &self.placed.layout
    }
}

impl<D> fmt::Debug for Im2colDesc<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Im2colDesc").field("args", &self.args).field("wide_mode", &self.wide_mode()).finish()
    }
}
