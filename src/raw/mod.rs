//! `repr(C)` mirrors of the driver's parameter blocks, under the header's own names.
//!
//! A mirror is inert data with no hidden padding, so it converts to and from bytes without a copy:
//!
//! ```
//! use cuda_params::raw::{CU_MEMORYTYPE_HOST, CUDA_MEMCPY2D};
//! use zerocopy::{FromBytes, IntoBytes};
//!
//! let block = CUDA_MEMCPY2D { srcMemoryType: CU_MEMORYTYPE_HOST, ..Default::default() };
//! let bytes = block.as_bytes();
//! assert_eq!(CUDA_MEMCPY2D::ref_from_bytes(bytes).ok(), Some(&block));
//! assert!(CUDA_MEMCPY2D::ref_from_bytes(&bytes[..100]).is_err());
//! ```
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
// Finds a type that is declared but not re-exported below.
#![warn(unreachable_pub)]

#[macro_use]
mod declare;
// `c_struct!` needs a path to it. Programs use `layout`, which also lists the mirrors and so lies above them.
#[doc(hidden)]
pub mod c_type;
pub mod layout;
pub mod measured;

mod array;
mod attributes;
mod batch;
mod copy;
mod external;
mod handles;
mod launch;
mod options;
mod result;
mod tensor_map;
mod texture;

pub use array::{ArrayFlags, CUDA_ARRAY_DESCRIPTOR, CUDA_ARRAY3D_DESCRIPTOR};
pub use batch::{
    CUDA_MEMCPY3D_BATCH_OP, CUextent3D, CUmemLocation, CUmemcpy3DOperand, CUoffset3D, LocalityDomain,
    MemcpyFlags, OperandArray, OperandPointer, OperandUnion,
};
pub use copy::{CUDA_MEMCPY2D, CUDA_MEMCPY3D, CUDA_MEMCPY3D_PEER, CUDA_MEMSET_NODE_PARAMS};
pub use external::{
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC, CUDA_EXTERNAL_MEMORY_HANDLE_DESC,
    CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC, CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC,
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS, CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS, CUuuid, ExternalMemoryFlags,
    ExternalMemoryUnion, ExternalSemaphoreUnion, NvSciSyncUnion, SemaphoreFence, SemaphoreSignalFlags,
    SemaphoreWaitFlags, SignalKeyedMutex, SignalValues, WaitKeyedMutex, WaitValues, Win32Handle,
};
pub use handles::{
    CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, CUarray, CUcontext, CUdevice, CUdeviceptr, CUevent,
    CUexternalMemory, CUexternalSemaphore, CUfunction, CUgraph, CUgraphExec, CUgraphNode, CUhostFn,
    CUmipmappedArray, CUmodule, CUstream, CUsurfObject, CUsurfref, CUtexObject, CUtexref, CUuserObject, Char,
    HostPtr, HostPtrList, Padding, ULongLong,
};
pub use launch::CUDA_KERNEL_NODE_PARAMS_v1;
pub use options::{AttachFlags, ContextFlags, EventFlags, HostAllocFlags, HostRegisterFlags, StreamFlags};
pub use tensor_map::{CUtensorMap, TensorMapIm2colArgs, TensorMapIm2colWideArgs, TensorMapTiledArgs};
pub use texture::{
    CUDA_RESOURCE_DESC, CUDA_RESOURCE_VIEW_DESC, CUDA_TEXTURE_DESC, ResourceArray, ResourceLinear,
    ResourceMipmap, ResourcePitch2D, ResourceReserved, ResourceUnion, TextureFlags,
};

array::export_enums!(array);
attributes::export_enums!(attributes);
batch::export_enums!(batch);
copy::export_enums!(copy);
external::export_enums!(external);
options::export_enums!(options);
result::export_enums!(result);
tensor_map::export_enums!(tensor_map);
texture::export_enums!(texture);
