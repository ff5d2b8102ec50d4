//! One line for each driver function: its name, the version of its signature, and its arguments.
//!
//! The version is the one in the function's `PFN_` typedef in `cudaTypedefs.h`. It is pinned because
//! asking with the driver's own version changes signatures. A `_v2` suffix only tells two versions of
//! one function apart, and is not part of the name that the driver is asked for. A range ends at the
//! version whose `cuda.h` gives the name to another signature; the driver still serves the old one.
#![allow(non_snake_case, clippy::too_many_arguments)]

use core::ffi::c_void;

use super::declare::Signature;
#[cfg(feature = "driver")]
use super::error::DriverError;
use crate::raw::*;

functions! {
    // Library and devices
    cuInit @ 2000 (flags: u32);
    cuDriverGetVersion @ 2020 (driver_version: *mut i32);
    cuDeviceGetCount @ 2000 (count: *mut i32);
    cuDeviceGet @ 2000 (device: *mut CUdevice, ordinal: i32);
    cuDeviceGetName @ 2000 (name: *mut Char, len: i32, dev: CUdevice);
    cuDeviceGetUuid @ 11040 (uuid: *mut CUuuid, dev: CUdevice);
    cuDeviceTotalMem @ 3020 (bytes: *mut usize, dev: CUdevice);
    cuDeviceGetAttribute @ 2000 (pi: *mut i32, attrib: CUdevice_attribute, dev: CUdevice);
    cuDeviceGetTexture1DLinearMaxWidth @ 11010 (max_width_in_elements: *mut usize, format: CUarray_format, num_channels: u32, dev: CUdevice);
    cuDeviceCanAccessPeer @ 4000 (can_access_peer: *mut i32, dev: CUdevice, peer_dev: CUdevice);
    cuDeviceGetP2PAttribute @ 8000 (value: *mut i32, attrib: CUdevice_P2PAttribute, src_device: CUdevice, dst_device: CUdevice);

    // Primary contexts
    cuDevicePrimaryCtxRetain @ 7000 (pctx: *mut CUcontext, dev: CUdevice);
    cuDevicePrimaryCtxRelease @ 11000 (dev: CUdevice);
    cuDevicePrimaryCtxSetFlags @ 11000 (dev: CUdevice, flags: ContextFlags);
    cuDevicePrimaryCtxGetState @ 7000 (dev: CUdevice, flags: *mut ContextFlags, active: *mut i32);
    cuDevicePrimaryCtxReset @ 11000 (dev: CUdevice);

    // Contexts
    cuCtxCreate @ 3020..13000 (pctx: *mut CUcontext, flags: ContextFlags, dev: CUdevice);
    cuCtxDestroy @ 4000 (ctx: CUcontext);
    cuCtxPushCurrent @ 4000 (ctx: CUcontext);
    cuCtxPopCurrent @ 4000 (pctx: *mut CUcontext);
    cuCtxGetCurrent @ 4000 (pctx: *mut CUcontext);
    cuCtxSetCurrent @ 4000 (ctx: CUcontext);
    cuCtxGetDevice @ 2000 (device: *mut CUdevice);
    cuCtxGetFlags @ 7000 (flags: *mut ContextFlags);
    cuCtxGetApiVersion @ 3020 (ctx: CUcontext, version: *mut u32);
    cuCtxSynchronize @ 2000 ();
    cuCtxGetLimit @ 3010 (pvalue: *mut usize, limit: CUlimit);
    cuCtxSetLimit @ 3010 (limit: CUlimit, value: usize);
    cuCtxGetCacheConfig @ 3020 (pconfig: *mut CUfunc_cache);
    cuCtxSetCacheConfig @ 3020 (config: CUfunc_cache);
    cuCtxGetSharedMemConfig @ 4020 (config: *mut CUsharedconfig);
    cuCtxSetSharedMemConfig @ 4020 (config: CUsharedconfig);
    cuCtxGetStreamPriorityRange @ 5050 (least_priority: *mut i32, greatest_priority: *mut i32);
    cuCtxEnablePeerAccess @ 4000 (peer_context: CUcontext, flags: u32);
    cuCtxDisablePeerAccess @ 4000 (peer_context: CUcontext);

    // Memory
    cuMemGetInfo @ 3020 (free: *mut usize, total: *mut usize);
    cuMemAlloc @ 3020 (dptr: *mut CUdeviceptr, bytesize: usize);
    cuMemAllocPitch @ 3020 (dptr: *mut CUdeviceptr, pitch: *mut usize, width_in_bytes: usize, height: usize, element_size_bytes: u32);
    cuMemAllocManaged @ 6000 (dptr: *mut CUdeviceptr, bytesize: usize, flags: AttachFlags);
    cuMemFree @ 3020 (dptr: CUdeviceptr);
    cuMemAllocAsync @ 11020 (dptr: *mut CUdeviceptr, bytesize: usize, stream: CUstream);
    cuMemFreeAsync @ 11020 (dptr: CUdeviceptr, stream: CUstream);
    cuMemAllocHost @ 3020 (pp: *mut *mut c_void, bytesize: usize);
    cuMemHostAlloc @ 2020 (pp: *mut *mut c_void, bytesize: usize, flags: HostAllocFlags);
    cuMemFreeHost @ 2000 (p: *mut c_void);
    cuMemHostRegister @ 6050 (p: *mut c_void, bytesize: usize, flags: HostRegisterFlags);
    cuMemHostUnregister @ 4000 (p: *mut c_void);
    cuMemGetAddressRange @ 3020 (pbase: *mut CUdeviceptr, psize: *mut usize, dptr: CUdeviceptr);
    cuPointerGetAttribute @ 4000 (data: *mut c_void, attribute: CUpointer_attribute, ptr: CUdeviceptr);
    cuPointerGetAttributes @ 7000 (num_attributes: u32, attributes: *mut CUpointer_attribute, data: *mut *mut c_void, ptr: CUdeviceptr);

    // 1D copies
    cuMemcpy @ 4000 (dst: CUdeviceptr, src: CUdeviceptr, byte_count: usize);
    cuMemcpyAsync @ 4000 (dst: CUdeviceptr, src: CUdeviceptr, byte_count: usize, stream: CUstream);
    cuMemcpyHtoD @ 3020 (dst_device: CUdeviceptr, src_host: *const c_void, byte_count: usize);
    cuMemcpyHtoDAsync @ 3020 (dst_device: CUdeviceptr, src_host: *const c_void, byte_count: usize, stream: CUstream);
    cuMemcpyDtoH @ 3020 (dst_host: *mut c_void, src_device: CUdeviceptr, byte_count: usize);
    cuMemcpyDtoHAsync @ 3020 (dst_host: *mut c_void, src_device: CUdeviceptr, byte_count: usize, stream: CUstream);
    cuMemcpyDtoD @ 3020 (dst_device: CUdeviceptr, src_device: CUdeviceptr, byte_count: usize);
    cuMemcpyDtoDAsync @ 3020 (dst_device: CUdeviceptr, src_device: CUdeviceptr, byte_count: usize, stream: CUstream);
    cuMemcpyPeer @ 4000 (dst_device: CUdeviceptr, dst_context: CUcontext, src_device: CUdeviceptr, src_context: CUcontext, byte_count: usize);
    cuMemcpyPeerAsync @ 4000 (dst_device: CUdeviceptr, dst_context: CUcontext, src_device: CUdeviceptr, src_context: CUcontext, byte_count: usize, stream: CUstream);
    cuMemcpyHtoA @ 3020 (dst_array: CUarray, dst_offset: usize, src_host: *const c_void, byte_count: usize);
    cuMemcpyHtoAAsync @ 3020 (dst_array: CUarray, dst_offset: usize, src_host: *const c_void, byte_count: usize, stream: CUstream);
    cuMemcpyAtoH @ 3020 (dst_host: *mut c_void, src_array: CUarray, src_offset: usize, byte_count: usize);
    cuMemcpyAtoHAsync @ 3020 (dst_host: *mut c_void, src_array: CUarray, src_offset: usize, byte_count: usize, stream: CUstream);
    cuMemcpyDtoA @ 3020 (dst_array: CUarray, dst_offset: usize, src_device: CUdeviceptr, byte_count: usize);
    cuMemcpyAtoD @ 3020 (dst_device: CUdeviceptr, src_array: CUarray, src_offset: usize, byte_count: usize);
    cuMemcpyAtoA @ 3020 (dst_array: CUarray, dst_offset: usize, src_array: CUarray, src_offset: usize, byte_count: usize);

    // 2D, 3D and batched copies
    cuMemcpy2D @ 3020 (copy: *const CUDA_MEMCPY2D);
    cuMemcpy2DUnaligned @ 3020 (copy: *const CUDA_MEMCPY2D);
    cuMemcpy2DAsync @ 3020 (copy: *const CUDA_MEMCPY2D, stream: CUstream);
    cuMemcpy3D @ 3020 (copy: *const CUDA_MEMCPY3D);
    cuMemcpy3DAsync @ 3020 (copy: *const CUDA_MEMCPY3D, stream: CUstream);
    cuMemcpy3DPeer @ 4000 (copy: *const CUDA_MEMCPY3D_PEER);
    cuMemcpy3DPeerAsync @ 4000 (copy: *const CUDA_MEMCPY3D_PEER, stream: CUstream);
    cuMemcpy3DBatchAsync @ 12080..13000 (num_params: usize, op_list: *mut CUDA_MEMCPY3D_BATCH_OP, fail_idx: *mut usize, flags: ULongLong, stream: CUstream);
    cuMemcpy3DBatchAsync_v2 @ 13000 (num_params: usize, op_list: *mut CUDA_MEMCPY3D_BATCH_OP, flags: ULongLong, stream: CUstream);

    // Fills
    cuMemsetD8 @ 3020 (dst_device: CUdeviceptr, uc: u8, n: usize);
    cuMemsetD16 @ 3020 (dst_device: CUdeviceptr, us: u16, n: usize);
    cuMemsetD32 @ 3020 (dst_device: CUdeviceptr, ui: u32, n: usize);
    cuMemsetD8Async @ 3020 (dst_device: CUdeviceptr, uc: u8, n: usize, stream: CUstream);
    cuMemsetD16Async @ 3020 (dst_device: CUdeviceptr, us: u16, n: usize, stream: CUstream);
    cuMemsetD32Async @ 3020 (dst_device: CUdeviceptr, ui: u32, n: usize, stream: CUstream);
    cuMemsetD2D8 @ 3020 (dst_device: CUdeviceptr, dst_pitch: usize, uc: u8, width: usize, height: usize);
    cuMemsetD2D16 @ 3020 (dst_device: CUdeviceptr, dst_pitch: usize, us: u16, width: usize, height: usize);
    cuMemsetD2D32 @ 3020 (dst_device: CUdeviceptr, dst_pitch: usize, ui: u32, width: usize, height: usize);
    cuMemsetD2D8Async @ 3020 (dst_device: CUdeviceptr, dst_pitch: usize, uc: u8, width: usize, height: usize, stream: CUstream);
    cuMemsetD2D16Async @ 3020 (dst_device: CUdeviceptr, dst_pitch: usize, us: u16, width: usize, height: usize, stream: CUstream);
    cuMemsetD2D32Async @ 3020 (dst_device: CUdeviceptr, dst_pitch: usize, ui: u32, width: usize, height: usize, stream: CUstream);

    // Arrays
    cuArrayCreate @ 3020 (handle: *mut CUarray, allocate_array: *const CUDA_ARRAY_DESCRIPTOR);
    cuArray3DCreate @ 3020 (handle: *mut CUarray, allocate_array: *const CUDA_ARRAY3D_DESCRIPTOR);
    cuArrayGetDescriptor @ 3020 (array_descriptor: *mut CUDA_ARRAY_DESCRIPTOR, array: CUarray);
    cuArray3DGetDescriptor @ 3020 (array_descriptor: *mut CUDA_ARRAY3D_DESCRIPTOR, array: CUarray);
    cuArrayGetPlane @ 11020 (plane_array: *mut CUarray, array: CUarray, plane_idx: u32);
    cuArrayDestroy @ 2000 (array: CUarray);
    cuMipmappedArrayCreate @ 5000 (handle: *mut CUmipmappedArray, mipmapped_array_desc: *const CUDA_ARRAY3D_DESCRIPTOR, num_mipmap_levels: u32);
    cuMipmappedArrayGetLevel @ 5000 (level_array: *mut CUarray, mipmapped_array: CUmipmappedArray, level: u32);
    cuMipmappedArrayDestroy @ 5000 (mipmapped_array: CUmipmappedArray);

    // Textures, surfaces and tensor maps
    cuTexObjectCreate @ 5000 (tex_object: *mut CUtexObject, res_desc: *const CUDA_RESOURCE_DESC, tex_desc: *const CUDA_TEXTURE_DESC, res_view_desc: *const CUDA_RESOURCE_VIEW_DESC);
    cuTexObjectDestroy @ 5000 (tex_object: CUtexObject);
    cuTexObjectGetResourceDesc @ 5000 (res_desc: *mut CUDA_RESOURCE_DESC, tex_object: CUtexObject);
    cuTexObjectGetTextureDesc @ 5000 (tex_desc: *mut CUDA_TEXTURE_DESC, tex_object: CUtexObject);
    cuTexObjectGetResourceViewDesc @ 5000 (res_view_desc: *mut CUDA_RESOURCE_VIEW_DESC, tex_object: CUtexObject);
    cuSurfObjectCreate @ 5000 (surf_object: *mut CUsurfObject, res_desc: *const CUDA_RESOURCE_DESC);
    cuSurfObjectDestroy @ 5000 (surf_object: CUsurfObject);
    cuSurfObjectGetResourceDesc @ 5000 (res_desc: *mut CUDA_RESOURCE_DESC, surf_object: CUsurfObject);
    cuTensorMapEncodeTiled @ 12000 (tensor_map: *mut CUtensorMap, tensor_data_type: CUtensorMapDataType, tensor_rank: u32, global_address: *mut c_void, global_dim: *const u64, global_strides: *const u64, box_dim: *const u32, element_strides: *const u32, interleave: CUtensorMapInterleave, swizzle: CUtensorMapSwizzle, l2_promotion: CUtensorMapL2promotion, oob_fill: CUtensorMapFloatOOBfill);
    cuTensorMapEncodeIm2col @ 12000 (tensor_map: *mut CUtensorMap, tensor_data_type: CUtensorMapDataType, tensor_rank: u32, global_address: *mut c_void, global_dim: *const u64, global_strides: *const u64, pixel_box_lower_corner: *const i32, pixel_box_upper_corner: *const i32, channels_per_pixel: u32, pixels_per_column: u32, element_strides: *const u32, interleave: CUtensorMapInterleave, swizzle: CUtensorMapSwizzle, l2_promotion: CUtensorMapL2promotion, oob_fill: CUtensorMapFloatOOBfill);
    cuTensorMapEncodeIm2colWide @ 12080 (tensor_map: *mut CUtensorMap, tensor_data_type: CUtensorMapDataType, tensor_rank: u32, global_address: *mut c_void, global_dim: *const u64, global_strides: *const u64, pixel_box_lower_corner_width: i32, pixel_box_upper_corner_width: i32, channels_per_pixel: u32, pixels_per_column: u32, element_strides: *const u32, interleave: CUtensorMapInterleave, mode: CUtensorMapIm2ColWideMode, swizzle: CUtensorMapSwizzle, l2_promotion: CUtensorMapL2promotion, oob_fill: CUtensorMapFloatOOBfill);
    cuTensorMapReplaceAddress @ 12000 (tensor_map: *mut CUtensorMap, global_address: *mut c_void);
    cuTensorMapSetAllocationClass @ 13050 (tensor_map: *mut CUtensorMap, alloc_class: CUtensorMapAllocClass, out_alloc_class: *mut CUtensorMapAllocClass);

    // Memory and semaphores of other APIs
    cuImportExternalMemory @ 10000 (ext_mem: *mut CUexternalMemory, mem_handle_desc: *const CUDA_EXTERNAL_MEMORY_HANDLE_DESC);
    cuExternalMemoryGetMappedBuffer @ 10000 (dev_ptr: *mut CUdeviceptr, ext_mem: CUexternalMemory, buffer_desc: *const CUDA_EXTERNAL_MEMORY_BUFFER_DESC);
    cuExternalMemoryGetMappedMipmappedArray @ 10000 (mipmap: *mut CUmipmappedArray, ext_mem: CUexternalMemory, mipmap_desc: *const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC);
    cuDestroyExternalMemory @ 10000 (ext_mem: CUexternalMemory);
    cuImportExternalSemaphore @ 10000 (ext_sem: *mut CUexternalSemaphore, sem_handle_desc: *const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC);
    cuSignalExternalSemaphoresAsync @ 10000 (ext_sem_array: *const CUexternalSemaphore, params_array: *const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS, num_ext_sems: u32, stream: CUstream);
    cuWaitExternalSemaphoresAsync @ 10000 (ext_sem_array: *const CUexternalSemaphore, params_array: *const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS, num_ext_sems: u32, stream: CUstream);
    cuDestroyExternalSemaphore @ 10000 (ext_sem: CUexternalSemaphore);

    // Streams and events
    cuStreamCreate @ 2000 (stream: *mut CUstream, flags: StreamFlags);
    cuStreamCreateWithPriority @ 5050 (stream: *mut CUstream, flags: StreamFlags, priority: i32);
    cuStreamDestroy @ 4000 (stream: CUstream);
    cuStreamGetFlags @ 5050 (stream: CUstream, flags: *mut StreamFlags);
    cuStreamGetPriority @ 5050 (stream: CUstream, priority: *mut i32);
    cuStreamGetCtx @ 9020 (stream: CUstream, pctx: *mut CUcontext);
    cuStreamQuery @ 2000 (stream: CUstream);
    cuStreamSynchronize @ 2000 (stream: CUstream);
    cuStreamWaitEvent @ 3020 (stream: CUstream, event: CUevent, flags: u32);
    cuStreamAttachMemAsync @ 6000 (stream: CUstream, dptr: CUdeviceptr, length: usize, flags: AttachFlags);
    cuStreamWaitValue32 @ 11070 (stream: CUstream, addr: CUdeviceptr, value: u32, flags: u32);
    cuStreamWriteValue32 @ 11070 (stream: CUstream, addr: CUdeviceptr, value: u32, flags: u32);
    cuStreamIsCapturing @ 10000 (stream: CUstream, capture_status: *mut CUstreamCaptureStatus);
    cuStreamBeginCapture @ 10010 (stream: CUstream, mode: CUstreamCaptureMode);
    // Only the headers of CUDA 12 give the name to this signature.
    cuStreamGetCaptureInfo @ 11030..11030 (stream: CUstream, capture_status: *mut CUstreamCaptureStatus, id: *mut u64, graph: *mut CUgraph, dependencies: *mut *const CUgraphNode, num_dependencies: *mut usize);
    cuStreamEndCapture @ 10000 (stream: CUstream, graph: *mut CUgraph);
    cuThreadExchangeStreamCaptureMode @ 10010 (mode: *mut CUstreamCaptureMode);
    cuEventCreate @ 2000 (event: *mut CUevent, flags: EventFlags);
    cuEventDestroy @ 4000 (event: CUevent);
    cuEventRecord @ 2000 (event: CUevent, stream: CUstream);
    cuEventRecordWithFlags @ 11010 (event: CUevent, stream: CUstream, flags: u32);
    cuEventQuery @ 2000 (event: CUevent);
    cuEventSynchronize @ 2000 (event: CUevent);
    cuEventElapsedTime @ 2000 (milliseconds: *mut f32, start: CUevent, end: CUevent);

    // Graphs
    cuGraphCreate @ 10000 (graph: *mut CUgraph, flags: u32);
    cuGraphDestroy @ 10000 (graph: CUgraph);
    cuGraphAddMemcpyNode @ 10000 (graph_node: *mut CUgraphNode, graph: CUgraph, dependencies: *const CUgraphNode, num_dependencies: usize, copy_params: *const CUDA_MEMCPY3D, ctx: CUcontext);
    cuGraphAddMemsetNode @ 10000 (graph_node: *mut CUgraphNode, graph: CUgraph, dependencies: *const CUgraphNode, num_dependencies: usize, memset_params: *const CUDA_MEMSET_NODE_PARAMS, ctx: CUcontext);
    cuGraphAddKernelNode @ 10000..12000 (graph_node: *mut CUgraphNode, graph: CUgraph, dependencies: *const CUgraphNode, num_dependencies: usize, node_params: *const CUDA_KERNEL_NODE_PARAMS_v1);
    cuGraphInstantiateWithFlags @ 11040 (graph_exec: *mut CUgraphExec, graph: CUgraph, flags: ULongLong);
    cuGraphExecMemcpyNodeSetParams @ 10020 (graph_exec: CUgraphExec, node: CUgraphNode, copy_params: *const CUDA_MEMCPY3D, ctx: CUcontext);
    cuGraphExecMemsetNodeSetParams @ 10020 (graph_exec: CUgraphExec, node: CUgraphNode, memset_params: *const CUDA_MEMSET_NODE_PARAMS, ctx: CUcontext);
    cuGraphExecKernelNodeSetParams @ 10010..12000 (graph_exec: CUgraphExec, node: CUgraphNode, node_params: *const CUDA_KERNEL_NODE_PARAMS_v1);
    cuGraphLaunch @ 10000 (graph: CUgraphExec, stream: CUstream);
    cuGraphExecDestroy @ 10000 (graph_exec: CUgraphExec);
    cuUserObjectCreate @ 11030 (object: *mut CUuserObject, ptr: *mut c_void, destroy: CUhostFn, initial_refcount: u32, flags: u32);
    cuUserObjectRelease @ 11030 (object: CUuserObject, count: u32);
    cuGraphRetainUserObject @ 11030 (graph: CUgraph, object: CUuserObject, count: u32, flags: u32);

    // Modules and kernels
    cuModuleLoadDataEx @ 2010 (module: *mut CUmodule, image: *const c_void, num_options: u32, options: *mut CUjit_option, option_values: *mut *mut c_void);
    cuModuleUnload @ 2000 (hmod: CUmodule);
    cuModuleGetGlobal @ 3020 (dptr: *mut CUdeviceptr, bytes: *mut usize, hmod: CUmodule, name: *const Char);
    cuModuleGetFunction @ 2000 (hfunc: *mut CUfunction, hmod: CUmodule, name: *const Char);
    cuFuncGetAttribute @ 2020 (pi: *mut i32, attrib: CUfunction_attribute, hfunc: CUfunction);
    cuFuncGetParamInfo @ 12040 (func: CUfunction, param_index: usize, param_offset: *mut usize, param_size: *mut usize);
    cuFuncSetAttribute @ 9000 (hfunc: CUfunction, attrib: CUfunction_attribute, value: i32);
    cuFuncSetCacheConfig @ 3000 (hfunc: CUfunction, config: CUfunc_cache);
    cuFuncSetSharedMemConfig @ 4020 (hfunc: CUfunction, config: CUsharedconfig);
    cuLaunchKernel @ 4000 (f: CUfunction, grid_dim_x: u32, grid_dim_y: u32, grid_dim_z: u32, block_dim_x: u32, block_dim_y: u32, block_dim_z: u32, shared_mem_bytes: u32, stream: CUstream, kernel_params: *mut *mut c_void, extra: *mut *mut c_void);

    // Texture and surface references
    #[deprecated = "use texture objects"]
    cuModuleGetTexRef @ 2000 (tex_ref: *mut CUtexref, hmod: CUmodule, name: *const Char);
    #[deprecated = "use surface objects"]
    cuModuleGetSurfRef @ 3000 (surf_ref: *mut CUsurfref, hmod: CUmodule, name: *const Char);
    #[deprecated = "use texture objects"]
    cuTexRefCreate @ 2000 (tex_ref: *mut CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefDestroy @ 2000 (tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefSetArray @ 2000 (tex_ref: CUtexref, array: CUarray, flags: u32);
    #[deprecated = "use texture objects"]
    cuTexRefSetMipmappedArray @ 5000 (tex_ref: CUtexref, mipmapped_array: CUmipmappedArray, flags: u32);
    #[deprecated = "use texture objects"]
    cuTexRefSetAddress @ 3020 (byte_offset: *mut usize, tex_ref: CUtexref, dptr: CUdeviceptr, bytes: usize);
    #[deprecated = "use texture objects"]
    cuTexRefSetAddress2D @ 4010 (tex_ref: CUtexref, desc: *const CUDA_ARRAY_DESCRIPTOR, dptr: CUdeviceptr, pitch: usize);
    #[deprecated = "use texture objects"]
    cuTexRefSetFormat @ 2000 (tex_ref: CUtexref, fmt: CUarray_format, num_packed_components: i32);
    #[deprecated = "use texture objects"]
    cuTexRefSetAddressMode @ 2000 (tex_ref: CUtexref, dim: i32, am: CUaddress_mode);
    #[deprecated = "use texture objects"]
    cuTexRefSetFilterMode @ 2000 (tex_ref: CUtexref, fm: CUfilter_mode);
    #[deprecated = "use texture objects"]
    cuTexRefSetMipmapFilterMode @ 5000 (tex_ref: CUtexref, fm: CUfilter_mode);
    #[deprecated = "use texture objects"]
    cuTexRefSetMipmapLevelBias @ 5000 (tex_ref: CUtexref, bias: f32);
    #[deprecated = "use texture objects"]
    cuTexRefSetMipmapLevelClamp @ 5000 (tex_ref: CUtexref, min_mipmap_level_clamp: f32, max_mipmap_level_clamp: f32);
    #[deprecated = "use texture objects"]
    cuTexRefSetMaxAnisotropy @ 5000 (tex_ref: CUtexref, max_aniso: u32);
    #[deprecated = "use texture objects"]
    cuTexRefSetBorderColor @ 8000 (tex_ref: CUtexref, border_color: *mut f32);
    #[deprecated = "use texture objects"]
    cuTexRefSetFlags @ 2000 (tex_ref: CUtexref, flags: TextureFlags);
    #[deprecated = "use texture objects"]
    cuTexRefGetAddress @ 3020 (pdptr: *mut CUdeviceptr, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetArray @ 2000 (array: *mut CUarray, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetMipmappedArray @ 5000 (mipmapped_array: *mut CUmipmappedArray, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetAddressMode @ 2000 (pam: *mut CUaddress_mode, tex_ref: CUtexref, dim: i32);
    #[deprecated = "use texture objects"]
    cuTexRefGetFilterMode @ 2000 (pfm: *mut CUfilter_mode, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetFormat @ 2000 (format: *mut CUarray_format, num_channels: *mut i32, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetMipmapFilterMode @ 5000 (pfm: *mut CUfilter_mode, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetMipmapLevelBias @ 5000 (pbias: *mut f32, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetMipmapLevelClamp @ 5000 (pmin_mipmap_level_clamp: *mut f32, pmax_mipmap_level_clamp: *mut f32, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetMaxAnisotropy @ 5000 (pmax_aniso: *mut i32, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetBorderColor @ 8000 (border_color: *mut f32, tex_ref: CUtexref);
    #[deprecated = "use texture objects"]
    cuTexRefGetFlags @ 2000 (flags: *mut TextureFlags, tex_ref: CUtexref);
    #[deprecated = "use surface objects"]
    cuSurfRefSetArray @ 3000 (surf_ref: CUsurfref, array: CUarray, flags: u32);
    #[deprecated = "use surface objects"]
    cuSurfRefGetArray @ 3000 (array: *mut CUarray, surf_ref: CUsurfref);
}
