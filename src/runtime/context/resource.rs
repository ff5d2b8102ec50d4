//! The kinds of driver object, and the call that frees each.

use crate::driver::{Driver, DriverError};
use crate::raw::*;

/// What there is to free.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Handle {
    /// Empty, or someone else's.
    Nothing,
    Device(CUdeviceptr),
    Managed(CUdeviceptr),
    /// A part of an import, mapped as linear memory.
    Mapping(CUdeviceptr),
    Pinned(HostPtr),
    /// Host memory of the user's, which is page-locked until this is freed.
    Registered(HostPtr),
    Array(CUarray),
    Mipmap(CUmipmappedArray),
    Texture(CUtexObject),
    Surface(CUsurfObject),
    Module(CUmodule),
    Template(CUgraph),
    Graph(CUgraphExec),
    Import(CUexternalMemory),
    Semaphore(CUexternalSemaphore),
}

impl Handle {
    /// Whether [`free`](Self::free) may wait for all the work in the context.
    pub(super) const fn waits_for_device(self) -> bool {
        !matches!(
            self,
            Self::Nothing | Self::Texture(_) | Self::Surface(_) | Self::Template(_) | Self::Graph(_)
        )
    }

    /// # Safety
    /// The object is alive in the current context, and nothing will use it again.
    pub(super) unsafe fn free(self, driver: &Driver) -> Result<(), DriverError> {
        // SAFETY: the object is alive, and is not used again.
        unsafe {
            match self {
                Self::Nothing => Ok(()),
                Self::Device(address) | Self::Managed(address) | Self::Mapping(address) => {
                    driver.cuMemFree(address)
                }
                Self::Pinned(address) => driver.cuMemFreeHost(address.as_ptr()),
                Self::Registered(address) => driver.cuMemHostUnregister(address.as_ptr()),
                Self::Array(array) => driver.cuArrayDestroy(array),
                Self::Mipmap(mipmap) => driver.cuMipmappedArrayDestroy(mipmap),
                Self::Texture(texture) => driver.cuTexObjectDestroy(texture),
                Self::Surface(surface) => driver.cuSurfObjectDestroy(surface),
                Self::Module(module) => driver.cuModuleUnload(module),
                Self::Template(graph) => driver.cuGraphDestroy(graph),
                Self::Graph(graph) => driver.cuGraphExecDestroy(graph),
                Self::Import(memory) => driver.cuDestroyExternalMemory(memory),
                Self::Semaphore(semaphore) => driver.cuDestroyExternalSemaphore(semaphore),
            }
        }
    }
}
