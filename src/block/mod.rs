//! Builders that turn views into the driver's own structs, in place and with no allocation.
#![warn(clippy::arithmetic_side_effects)]

mod array;
mod copy;
mod external;
mod fill;
mod resource;
mod sampler;
mod tensor_map;
mod transfer;

pub use array::{ArrayBuilder, ArrayDesc};
#[cfg(feature = "driver")]
pub(crate) use copy::AnyBlock;
pub use copy::{CopyBlock, CopyBuilder, Memcpy, Memcpy2D, Memcpy3D, Memcpy3DBatchOp, Memcpy3DPeer};
pub use external::{ImageDesc, MemoryImport};
pub use fill::Memset;
pub use resource::ResourceDesc;
pub use sampler::{AddressMode, Filter, Sampler, TextureDesc};
pub use tensor_map::{
    Direction, Im2col, Im2colDesc, Load, Store, Swizzle, TensorElement, TensorMapDesc, Tiling,
};
#[cfg(feature = "driver")]
pub(crate) use tensor_map::{Fit, Placed, move_to};
#[cfg(feature = "driver")]
pub(crate) use transfer::Transfer;
