//! A kernel launch as a node of a graph.

use super::handles::{CUfunction, HostPtrList, Padding};

mirrors! {
    /// The first version of a kernel node, which every driver still takes.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_KERNEL_NODE_PARAMS_v1 {
        func: CUfunction,
        gridDimX: u32,
        gridDimY: u32,
        gridDimZ: u32,
        blockDimX: u32,
        blockDimY: u32,
        blockDimZ: u32,
        sharedMemBytes: u32,
        _pad0: Padding,
        /// A list with the address of each argument.
        kernelParams: HostPtrList,
        extra: HostPtrList,
    }
}
