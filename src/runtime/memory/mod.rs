//! Buffers and arrays, and the descriptors through which kernels reach them.

mod allocate;
mod allocation;
mod any_array;
mod array;
mod attach;
mod backing;
mod buffer;
#[cfg(target_os = "linux")]
mod descriptor;
mod encode;
mod import;
pub mod kind;
mod levels;
mod registered;
mod semaphore;
mod tensor_map;
mod texture;

pub use allocation::Allocation;
#[cfg(feature = "dlpack")]
pub(crate) use allocation::ForeignWrite;
pub use any_array::AnyArray;
pub use array::Array;
pub use buffer::{Buffer, DeviceBuffer, ManagedBuffer, PinnedBuffer};
pub use import::ExternalMemory;
pub use registered::Registered;
pub use semaphore::Semaphore;
pub use tensor_map::TensorMap;
pub use texture::{Surface, Texture};
