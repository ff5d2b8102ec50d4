//! The builder of tiled tensor maps.

use core::fmt;
use core::marker::PhantomData;

use bytemuck::Pod;

use crate::format::{Bf16, F16};
use crate::geometry::{Axis, no_overflow};
use crate::raw::{
    self, CUtensorMapDataType, CUtensorMapInterleave, CUtensorMapL2promotion, TensorMapTiledArgs,
};
use crate::rules::{Check, Limits};
use crate::sealed::Sealed;
use crate::view::space::{Device, Unique};
use crate::view::{IntoView, Owner, Region};
use crate::violation::{Rule, Violation};

/// A type that a tensor map can move. Signed 8- and 16-bit integers move as unsigned ones.
///
/// Your own types may implement it; one whose size is not its data type's is refused.
pub trait TensorElement: Pod {
    /// The map's data type, which has this type's size.
    const DATA_TYPE: CUtensorMapDataType;
}

macro_rules! tensor_elements {
    ($($($type:ty),* = $data_type:ident;)*) => {$($(
        impl TensorElement for $type {
            const DATA_TYPE: CUtensorMapDataType = raw::$data_type;
        }
    )*)*};
}

tensor_elements! {
    u8, i8 = CU_TENSOR_MAP_DATA_TYPE_UINT8;
    u16, i16 = CU_TENSOR_MAP_DATA_TYPE_UINT16;
    u32 = CU_TENSOR_MAP_DATA_TYPE_UINT32;
    i32 = CU_TENSOR_MAP_DATA_TYPE_INT32;
    u64 = CU_TENSOR_MAP_DATA_TYPE_UINT64;
    i64 = CU_TENSOR_MAP_DATA_TYPE_INT64;
    F16 = CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    Bf16 = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    f32 = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    f64 = CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
}

/// Whether a kernel may store through a tensor map: [`Load`] or [`Store`].
pub trait Direction: Sealed + 'static {
    /// Whether it may.
    const STORES: bool;
}

/// A kernel only loads through the map.
#[derive(Clone, Copy, Debug)]
pub enum Load {}

/// A kernel may store through the map, and load too.
#[derive(Clone, Copy, Debug)]
pub enum Store {}

impl Sealed for Load {}
impl Sealed for Store {}

impl Direction for Load {
    const STORES: bool = false;
}

impl Direction for Store {
    const STORES: bool = true;
}

/// How a box is shuffled across the banks of shared memory. A box's rows may not be wider than the span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Swizzle {
    /// Not at all.
    #[default]
    None,
    /// Within 32 bytes.
    Bytes32,
    /// Within 64 bytes.
    Bytes64,
    /// Within 128 bytes.
    Bytes128,
}

impl From<Swizzle> for raw::CUtensorMapSwizzle {
    fn from(swizzle: Swizzle) -> Self {
        match swizzle {
            Swizzle::None => raw::CU_TENSOR_MAP_SWIZZLE_NONE,
            Swizzle::Bytes32 => raw::CU_TENSOR_MAP_SWIZZLE_32B,
            Swizzle::Bytes64 => raw::CU_TENSOR_MAP_SWIZZLE_64B,
            Swizzle::Bytes128 => raw::CU_TENSOR_MAP_SWIZZLE_128B,
        }
    }
}

/// The box that a tensor map of `RANK` axes moves at a time. Axis 0 is the innermost.
///
/// ```
/// use cuda_params::{Swizzle, Tiling};
///
/// let tiling = Tiling::new([64, 32]).swizzle(Swizzle::Bytes128);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Tiling<const RANK: usize> {
    args: TensorMapTiledArgs,
    data_type: Option<CUtensorMapDataType>,
    has_shape: bool,
}

impl<const RANK: usize> Tiling<RANK> {
    /// A box of this many elements along each axis.
    pub fn new(box_size: [u32; RANK]) -> Self {
        const { assert!(RANK >= 1 && RANK <= 5, "a tensor map has 1 to 5 axes") };
        let mut args = TensorMapTiledArgs { tensorRank: RANK as u32, ..TensorMapTiledArgs::default() };
        args.boxDim[..RANK].copy_from_slice(&box_size);
        Self { args, data_type: None, has_shape: false }.element_strides([1; RANK])
    }

    /// Lays a tensor of any rank over a view with no gaps, in place of the view's own shape.
    /// `strides_bytes[0]` is ignored, because the innermost axis is always packed.
    pub fn shape(mut self, sizes: [u64; RANK], strides_bytes: [u64; RANK]) -> Self {
        self.args.globalDim[..RANK].copy_from_slice(&sizes);
        self.args
            .globalStrides
            .iter_mut()
            .zip(&strides_bytes[1..])
            .for_each(|(field, stride)| *field = *stride);
        Self { has_shape: true, ..self }
    }

    /// Takes every `n`th element along each axis.
    pub fn element_strides(mut self, strides: [u32; RANK]) -> Self {
        self.args.elementStrides[..RANK].copy_from_slice(&strides);
        self
    }

    /// The swizzle: a [`Swizzle`], or one of the header's constants.
    pub fn swizzle(mut self, swizzle: impl Into<raw::CUtensorMapSwizzle>) -> Self {
        self.args.swizzle = swizzle.into();
        self
    }

    /// How channels are interleaved in global memory.
    pub fn interleave(mut self, interleave: CUtensorMapInterleave) -> Self {
        self.args.interleave = interleave;
        self
    }

    /// The size of the L2 requests.
    pub fn l2_promotion(mut self, promotion: CUtensorMapL2promotion) -> Self {
        self.args.l2Promotion = promotion;
        self
    }

    /// Loads outside the tensor give NaN, not zero.
    pub fn nan_fill(mut self) -> Self {
        self.args.oobFill = raw::CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
        self
    }

    /// Another data type than the element's own, such as TF32. One of another size needs a [`shape`](Self::shape).
    pub fn data_type(self, data_type: CUtensorMapDataType) -> Self {
        Self { data_type: Some(data_type), ..self }
    }

    /// The map through which a kernel loads from `tensor`.
    pub fn for_load<'a, T: TensorElement>(
        self,
        tensor: impl IntoView<'a, Element = T, Space = Device>,
    ) -> Result<TensorMapDesc<'a, Load>, Violation> {
        self.build::<T, Load>(tensor.into_view().region(), false)
    }

    /// The map through which a kernel stores to `tensor`.
    ///
    /// A store writes whole 16-byte pieces, so rows must be a multiple of that, unless the bytes after
    /// each row are the map's own: under a [`shape`](Self::shape), all the bytes of `tensor` are.
    pub fn for_store<'a, T: TensorElement>(
        self,
        tensor: impl IntoView<'a, Unique, Element = T, Space = Device>,
    ) -> Result<TensorMapDesc<'a, Store>, Violation> {
        self.build::<T, Store>(tensor.into_view().region(), false)
    }

    /// `owns_padding` says that each row's whole pitch may be written.
    pub(crate) fn build<'a, T: TensorElement, D: Direction>(
        self,
        region: Region<'a>,
        owns_padding: bool,
    ) -> Result<TensorMapDesc<'a, D>, Violation> {
        let mut args = self.args;
        (args.tensorDataType, args.globalAddress) =
            (self.data_type.unwrap_or(T::DATA_TYPE), region.device_ptr());
        if !self.has_shape {
            take_shape(&mut args, &region)?;
        }
        args.check(&Limits::ANY_DEVICE)?;
        let tail = if D::STORES { args.check_store() } else { Ok(()) };
        if self.has_shape {
            if !region.layout.is_contiguous() {
                return Err(Rule::NotContiguous.on("view"));
            }
            let (span, room) = (args.span_bytes()?, region.layout.span_bytes());
            Rule::BufferTooShort.at_least("buffer", room, span)?;
            tail.or_else(|refusal| match span.checked_next_multiple_of(refusal.limit as usize) {
                Some(written) if written <= room => Ok(()),
                _ => Err(refusal),
            })?;
        } else if !owns_padding {
            tail?;
        }
        Ok(TensorMapDesc { args, owner: region.owner, direction: PhantomData })
    }
}

fn take_shape(args: &mut TensorMapTiledArgs, region: &Region) -> Result<(), Violation> {
    let (layout, rank) = (region.layout, args.tensorRank as usize);
    Rule::ElementSize.equal(
        "size of the data type",
        args.tensorDataType.bytes(8)? / 8,
        layout.element_bytes(),
    )?;
    args.globalDim[..rank].fill(1);
    for (index, axis) in Axis::ALL.into_iter().enumerate() {
        let size = layout.extent().along(axis);
        Rule::ZeroSize.at_least(axis.size_name(), size, 1_u32)?;
        match args.globalDim[..rank].get_mut(index) {
            Some(field) => *field = size as u64,
            None => Rule::TooManyAxes.at_most(axis.size_name(), size, 1_u32)?,
        }
    }
    // The stride of an axis of length 1 means nothing, so it stays zero, which is always aligned.
    if args.globalDim[1] > 1 {
        args.globalStrides[0] = layout.pitch_bytes() as u64;
    }
    if args.globalDim[2] > 1 {
        args.globalStrides[1] =
            no_overflow("slice stride", layout.pitch_bytes().checked_mul(layout.slice_height()))? as u64;
    }
    Ok(())
}

/// The checked arguments of `cuTensorMapEncodeTiled`, which borrow their tensor.
pub struct TensorMapDesc<'a, D> {
    args: TensorMapTiledArgs,
    #[cfg_attr(not(feature = "driver"), expect(dead_code, reason = "the runtime reads it"))]
    pub(crate) owner: Option<&'a dyn Owner>,
    direction: PhantomData<D>,
}

impl<D> TensorMapDesc<'_, D> {
    /// The arguments. Their address is good while this descriptor lives.
    pub const fn as_raw(&self) -> &TensorMapTiledArgs {
        &self.args
    }

    /// The bytes of one box in shared memory, which is what a kernel's barrier must expect.
    pub fn box_bytes(&self) -> usize {
        // `Check` has computed it once already.
        self.args.box_bytes().unwrap_or(usize::MAX)
    }
}

impl<D> fmt::Debug for TensorMapDesc<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.args.fmt(f)
    }
}
