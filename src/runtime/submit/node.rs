//! One step of recorded work, and the driver's calls that take it.

use std::ffi::c_void;
use std::ptr;

use super::copies;
use crate::driver::{Driver, DriverError};
use crate::raw::*;
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::runtime::out;

/// The most arguments of a launch.
const MOST_ARGUMENTS: usize = 16;

pub(crate) enum Node {
    Copy(CUDA_MEMCPY3D),
    Fill(CUDA_MEMSET_NODE_PARAMS),
    /// The block has no arguments yet; the list has the bytes of each.
    Kernel(CUDA_KERNEL_NODE_PARAMS_v1, Vec<Box<[u8]>>),
}

/// Runs `call` on `block` with these `arguments`. The driver only reads them, and has copied them when it returns.
fn with_arguments<R>(
    block: &CUDA_KERNEL_NODE_PARAMS_v1,
    arguments: &[impl AsRef<[u8]>],
    call: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS_v1) -> R,
) -> R {
    let mut list = [ptr::null::<u8>(); MOST_ARGUMENTS];
    list[..arguments.len()]
        .iter_mut()
        .zip(arguments)
        .for_each(|(address, bytes)| *address = bytes.as_ref().as_ptr());
    call(&CUDA_KERNEL_NODE_PARAMS_v1 {
        kernelParams: HostPtrList(list.as_mut_ptr().expose_provenance()),
        ..*block
    })
}

/// # Safety
/// The kernel's context is current, and `stream` is one of its streams. The launch is sound.
pub(super) unsafe fn launch(
    driver: &Driver,
    block: &CUDA_KERNEL_NODE_PARAMS_v1,
    arguments: &[impl AsRef<[u8]>],
    stream: CUstream,
) -> Result<(), DriverError> {
    with_arguments(block, arguments, |b| {
        let list = HostPtr(b.kernelParams.0).as_ptr::<*mut c_void>();
        let [gx, gy, gz] = [b.gridDimX, b.gridDimY, b.gridDimZ];
        let [bx, by, bz] = [b.blockDimX, b.blockDimY, b.blockDimZ];
        // SAFETY: the function and the stream are alive, and these are the kernel's arguments.
        unsafe {
            driver.cuLaunchKernel(
                b.func,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                b.sharedMemBytes,
                stream,
                list,
                ptr::null_mut(),
            )
        }
    })
}

impl Node {
    /// # Safety
    /// `context` is the node's, and is current. `graph` is alive, has the nodes `after`, and is launched only while the
    /// node's memory is alive.
    pub unsafe fn add_to(
        &self,
        context: &Context,
        graph: CUgraph,
        after: &[CUgraphNode],
    ) -> Result<CUgraphNode, DriverError> {
        let driver = context.driver();
        let count = after.len();
        let list = if after.is_empty() { ptr::null() } else { after.as_ptr() };
        // SAFETY: the graph, the earlier nodes and the step's memory are alive, and the blocks are checked.
        out(|node| unsafe {
            match self {
                Self::Copy(block) => {
                    driver.cuGraphAddMemcpyNode(node, graph, list, count, block, context.as_raw())
                }
                Self::Fill(block) => {
                    driver.cuGraphAddMemsetNode(node, graph, list, count, block, context.as_raw())
                }
                Self::Kernel(block, arguments) => with_arguments(block, arguments, |block| {
                    driver.cuGraphAddKernelNode(node, graph, list, count, block)
                }),
            }
        })
    }

    /// Whether the header lets an executable graph change `old` into this. Even then the driver may refuse, as it
    /// does for memory from a pool.
    pub fn can_replace(&self, old: &Self) -> bool {
        let kinds = |copy: &CUDA_MEMCPY3D| [copy.srcMemoryType, copy.dstMemoryType];
        let is_row = |copy: &CUDA_MEMCPY3D| {
            (copy.Height, copy.Depth) == (1, 1) && !kinds(copy).contains(&CU_MEMORYTYPE_ARRAY)
        };
        match (self, old) {
            (Self::Copy(new), Self::Copy(old)) => is_row(new) && is_row(old) && kinds(new) == kinds(old),
            (Self::Fill(new), Self::Fill(old)) => {
                CUDA_MEMSET_NODE_PARAMS { dst: old.dst, value: old.value, ..*new } == *old
            }
            (Self::Kernel(new, _), Self::Kernel(old, _)) => new.func == old.func,
            _ => false,
        }
    }

    /// Makes later launches of `graph` run this in place of `node`.
    ///
    /// # Safety
    /// The step's memory outlasts every launch, and `node` is a live node of the graph that `graph` was made from.
    pub unsafe fn replace_in(
        &self,
        context: &Context,
        graph: CUgraphExec,
        node: CUgraphNode,
    ) -> Result<(), DriverError> {
        let driver = context.driver();
        // SAFETY: the executable, its node and the step's memory are alive, and the blocks are checked.
        unsafe {
            match self {
                Self::Copy(block) => {
                    driver.cuGraphExecMemcpyNodeSetParams(graph, node, block, context.as_raw())
                }
                Self::Fill(block) => {
                    driver.cuGraphExecMemsetNodeSetParams(graph, node, block, context.as_raw())
                }
                Self::Kernel(block, arguments) => with_arguments(block, arguments, |block| {
                    driver.cuGraphExecKernelNodeSetParams(graph, node, block)
                }),
            }
        }
    }

    /// # Safety
    /// The node's context is current, and `stream` is capturing into a graph that keeps the node's memory alive.
    pub unsafe fn capture(&self, driver: &Driver, stream: CUstream) -> Result<(), Error> {
        // SAFETY: the stream is alive, and so is the step's memory, and the blocks are checked.
        unsafe {
            match self {
                Self::Copy(block) => Ok(driver.cuMemcpy3DAsync(block, stream)?),
                Self::Fill(block) => copies::fill(driver, *block, stream),
                Self::Kernel(block, arguments) => Ok(launch(driver, block, arguments, stream)?),
            }
        }
    }
}
