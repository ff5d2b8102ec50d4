//! The rules of the blocks that import memory and semaphores.

mod handle;
mod mapping;
mod semaphore;

pub use handle::ExternalHandle;
pub(crate) use mapping::imported_array;
pub use semaphore::SemaphoreValue;
