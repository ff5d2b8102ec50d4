//! What tiled and im2col maps both let one choose.

use crate::raw;
use crate::sealed::Sealed;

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

/// The methods of a builder that has the fields `args` and `data_type`.
macro_rules! options {
    () => {
        /// The swizzle: a [`Swizzle`](crate::Swizzle), or one of the header's constants.
        pub fn swizzle(mut self, swizzle: impl Into<raw::CUtensorMapSwizzle>) -> Self {
            self.args.swizzle = swizzle.into();
            self
        }

        /// How channels are interleaved in global memory: in groups of 16 or 32 B, as in NC/8HWC8.
        ///
        /// A view is then `[N, C / group, H, W * group]`. Sizes, boxes and coordinates along W count groups, which are
        /// pixels, and a box takes one group of each pixel.
        pub fn interleave(mut self, interleave: raw::CUtensorMapInterleave) -> Self {
            self.args.interleave = interleave;
            self
        }

        /// The size of the L2 requests.
        pub fn l2_promotion(mut self, promotion: raw::CUtensorMapL2promotion) -> Self {
            self.args.l2Promotion = promotion;
            self
        }

        /// Loads outside the tensor give NaN, not zero.
        pub fn nan_fill(mut self) -> Self {
            self.args.oobFill = raw::CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
            self
        }

        /// Another data type than the element's own, such as TF32. It has the element's size, unless a tiling has a
        /// [`shape`](crate::Tiling::shape). Sub-byte values may also lie packed in a view of bytes; boxes count values.
        pub fn data_type(self, data_type: raw::CUtensorMapDataType) -> Self {
            Self { data_type: Some(data_type), ..self }
        }
    };
}

pub(super) use options;
