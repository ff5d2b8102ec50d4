//! Buffers and arrays, and the descriptors through which kernels reach them.

mod allocate;
mod any_array;
mod array;
mod backing;
mod buffer;
mod encode;
mod handover;
pub mod kind;
mod tensor_map;
mod texture;

pub use any_array::AnyArray;
pub use array::Array;
pub use buffer::{Buffer, DeviceBuffer, ManagedBuffer, PinnedBuffer};
pub use tensor_map::TensorMap;
pub use texture::{Surface, Texture};
