//! The driver's functions that are watched, in each of their forms, and what a call to each does.
#![allow(non_snake_case)]

use std::ffi::c_void;

use cuda_params::raw::*;

use super::allocations::{Memory, Pinning};
use super::arguments::Row::{Array, Device, Host, Unified};
use super::arguments::{CopyAttributes, Given, Node, fill, flat, im2col, member, members};
use super::block::{Block, TensorMap};
use super::check::Check;
use super::driver::Function;
use super::launch::{Launch, LaunchConfig, Unload};
use super::memory::{Allocate, EndContext, Free};
use super::object_calls::{Encode, Object};
use super::objects::{Encoded, Kind};
use super::start::Start;
use super::state::State;
use super::symbol::{is_per_thread, name_of};
use super::transfer::Transfer;
use super::waits::{OrderCall, Target, Wait};
use super::watch;

const POINTER_SYNC_MEMOPS: u32 = 6;

/// A pointer or a handle that only the driver looks at.
type Other = *mut c_void;

/// One form of a function.
#[derive(Clone, Copy)]
struct Form {
    is_per_thread: bool,
}

impl Form {
    /// The stream that a handle means in this form.
    fn stream(self, handle: CUstream) -> CUstream {
        if handle.0 == 0 && self.is_per_thread { CU_STREAM_PER_THREAD } else { handle }
    }

    fn blocking(self, block: Block) -> Transfer {
        Transfer::new(block, self.stream(CUstream(0)), false)
    }

    fn queued(self, block: Block, stream: CUstream) -> Transfer {
        Transfer::new(block, self.stream(stream), true)
    }

    fn batch<'a>(
        self,
        members: impl Into<std::borrow::Cow<'a, [CUDA_MEMCPY3D_BATCH_OP]>>,
        stream: CUstream,
    ) -> Transfer<'a> {
        self.queued(Block::Batch(members.into(), self.stream(stream)), stream)
    }

    fn barrier(self, stream: CUstream) -> OrderCall {
        OrderCall::Barrier(self.stream(stream))
    }

    fn touch(self, stream: CUstream) -> OrderCall {
        OrderCall::OrderOnly(self.stream(stream))
    }
}

fn encode(made: Given<Encoded>, map: TensorMap) -> (Check<'static>, Encode) {
    (Check::new(Block::TensorMap(map)), Encode(made, map))
}

fn any_node(node: &Node) -> (Option<Check<'static>>, Allocate) {
    (node.block().map(Check::new), Allocate::InGraph(node.allocates()))
}

/// Each entry gives a function's symbols, with the ending of their per-thread forms if they have them, its parameters,
/// and what the call does. There `$form` is the [`Form`], and `?` gives up on arguments that cannot be read.
macro_rules! calls {
    ($form:ident; $([$($symbol:ident $(+ $ending:literal)?),*] $parameters:tt => $read:expr;)*) => {
        /// Each symbol, with its function.
        pub const EXPORTS: &[&[(&str, *const c_void)]] = &[$(&[$(
            calls!(@export $form, stringify!($symbol), $parameters => $read),
            $(calls!(@export $form, concat!(stringify!($symbol), $ending), $parameters => $read),)?
        )*]),*];
    };
    (@export $form:ident, $symbol:expr, ($($argument:ident: $type:ty),*) => $read:expr) => {{
        #[unsafe(export_name = $symbol)]
        #[allow(unused_variables, unused_unsafe, clippy::needless_question_mark)]
        unsafe extern "C" fn export($($argument: $type),*) -> CUresult {
            static DRIVERS: Function<unsafe extern "C" fn($($type),*) -> CUresult> =
                // SAFETY: this is the symbol's signature.
                unsafe { Function::named(concat!($symbol, "\0")) };
            let Some(drivers) = DRIVERS.get() else { return CUDA_ERROR_NOT_FOUND };
            let $form = const { Form { is_per_thread: is_per_thread($symbol) } };
            // SAFETY: the program vouches for its arguments to the driver, and no more than the driver reads is read.
            unsafe { watch(const { name_of($symbol) }, &mut || Some($read), &mut || drivers($($argument),*)) }
        }
        ($symbol, export as *const c_void)
    }};
}

calls! { form;
    [cuInit] (flags: u32) => Start;

    // 1D copies
    [cuMemcpy + "_ptds"] (dst: CUdeviceptr, src: CUdeviceptr, bytes: usize) => form.blocking(flat(Unified(dst), Unified(src), bytes));
    [cuMemcpyHtoD_v2 + "_ptds"] (dst: CUdeviceptr, src: usize, bytes: usize) => form.blocking(flat(Device(dst), Host(src), bytes));
    [cuMemcpyDtoH_v2 + "_ptds"] (dst: usize, src: CUdeviceptr, bytes: usize) => form.blocking(flat(Host(dst), Device(src), bytes));
    [cuMemcpyDtoD_v2 + "_ptds"] (dst: CUdeviceptr, src: CUdeviceptr, bytes: usize) => form.blocking(flat(Device(dst), Device(src), bytes));
    [cuMemcpyHtoA_v2 + "_ptds"] (dst: CUarray, x: usize, src: usize, bytes: usize) => form.blocking(flat(Array(dst, x), Host(src), bytes));
    [cuMemcpyAtoH_v2 + "_ptds"] (dst: usize, src: CUarray, x: usize, bytes: usize) => form.blocking(flat(Host(dst), Array(src, x), bytes));
    [cuMemcpyDtoA_v2 + "_ptds"] (dst: CUarray, x: usize, src: CUdeviceptr, bytes: usize) => form.blocking(flat(Array(dst, x), Device(src), bytes));
    [cuMemcpyAtoD_v2 + "_ptds"] (dst: CUdeviceptr, src: CUarray, x: usize, bytes: usize) => form.blocking(flat(Device(dst), Array(src, x), bytes));
    [cuMemcpyAtoA_v2 + "_ptds"] (dst: CUarray, dst_x: usize, src: CUarray, src_x: usize, bytes: usize)
        => form.blocking(flat(Array(dst, dst_x), Array(src, src_x), bytes));
    [cuMemcpyAsync + "_ptsz"] (dst: CUdeviceptr, src: CUdeviceptr, bytes: usize, stream: CUstream)
        => form.queued(flat(Unified(dst), Unified(src), bytes), stream);
    [cuMemcpyHtoDAsync_v2 + "_ptsz"] (dst: CUdeviceptr, src: usize, bytes: usize, stream: CUstream)
        => form.queued(flat(Device(dst), Host(src), bytes), stream);
    [cuMemcpyDtoHAsync_v2 + "_ptsz"] (dst: usize, src: CUdeviceptr, bytes: usize, stream: CUstream)
        => form.queued(flat(Host(dst), Device(src), bytes), stream);
    [cuMemcpyDtoDAsync_v2 + "_ptsz"] (dst: CUdeviceptr, src: CUdeviceptr, bytes: usize, stream: CUstream)
        => form.queued(flat(Device(dst), Device(src), bytes), stream);
    [cuMemcpyHtoAAsync_v2 + "_ptsz"] (dst: CUarray, x: usize, src: usize, bytes: usize, stream: CUstream)
        => form.queued(flat(Array(dst, x), Host(src), bytes), stream);
    [cuMemcpyAtoHAsync_v2 + "_ptsz"] (dst: usize, src: CUarray, x: usize, bytes: usize, stream: CUstream)
        => form.queued(flat(Host(dst), Array(src, x), bytes), stream);

    // Peer copies. The blocking ones are ordered with all earlier and later work of both contexts.
    [cuMemcpyPeer + "_ptds"] (dst: CUdeviceptr, to: Other, src: CUdeviceptr, from: Other, bytes: usize)
        => (Check::new(flat(Device(dst), Device(src), bytes)), OrderCall::SettleAll);
    [cuMemcpy3DPeer + "_ptds"] (copy: Given<CUDA_MEMCPY3D_PEER>) => (Check::new(Block::Peer(copy.get()?)), form.barrier(CUstream(0)));
    [cuMemcpyPeerAsync + "_ptsz"] (dst: CUdeviceptr, to: Other, src: CUdeviceptr, from: Other, bytes: usize, stream: CUstream)
        => form.queued(flat(Device(dst), Device(src), bytes), stream);
    [cuMemcpy3DPeerAsync + "_ptsz"] (copy: Given<CUDA_MEMCPY3D_PEER>, stream: CUstream) => form.queued(Block::Peer(copy.get()?), stream);

    // 2D, 3D and batched copies
    [cuMemcpy2D_v2 + "_ptds", cuMemcpy2DUnaligned_v2 + "_ptds"] (copy: Given<CUDA_MEMCPY2D>) => form.blocking(Block::Copy2D(copy.get()?));
    [cuMemcpy3D_v2 + "_ptds"] (copy: Given<CUDA_MEMCPY3D>) => form.blocking(Block::Copy3D(copy.get()?));
    [cuMemcpy2DAsync_v2 + "_ptsz"] (copy: Given<CUDA_MEMCPY2D>, stream: CUstream) => form.queued(Block::Copy2D(copy.get()?), stream);
    [cuMemcpy3DAsync_v2 + "_ptsz"] (copy: Given<CUDA_MEMCPY3D>, stream: CUstream) => form.queued(Block::Copy3D(copy.get()?), stream);
    [cuMemcpy3DBatchAsync + "_ptsz"] (count: usize, list: Given<CUDA_MEMCPY3D_BATCH_OP>, failed: Other, flags: u64, stream: CUstream)
        => form.batch(list.list(count)?, stream);
    [cuMemcpy3DBatchAsync_v2 + "_ptsz"] (count: usize, list: Given<CUDA_MEMCPY3D_BATCH_OP>, flags: u64, stream: CUstream)
        => form.batch(list.list(count)?, stream);
    [cuMemcpyBatchAsync + "_ptsz"] (
        dsts: Given<CUdeviceptr>, srcs: Given<CUdeviceptr>, sizes: Given<usize>, count: usize, attributes: Given<CopyAttributes>,
        starts: Given<usize>, kinds: usize, failed: Other, stream: CUstream
    ) => form.batch(members([dsts.list(count)?, srcs.list(count)?], sizes.list(count)?, attributes.list(kinds)?, starts.list(kinds)?)?, stream);
    [cuMemcpyBatchAsync_v2 + "_ptsz"] (
        dsts: Given<CUdeviceptr>, srcs: Given<CUdeviceptr>, sizes: Given<usize>, count: usize, attributes: Given<CopyAttributes>,
        starts: Given<usize>, kinds: usize, stream: CUstream
    ) => form.batch(members([dsts.list(count)?, srcs.list(count)?], sizes.list(count)?, attributes.list(kinds)?, starts.list(kinds)?)?, stream);
    [cuMemcpyWithAttributesAsync + "_ptsz"] (dst: CUdeviceptr, src: CUdeviceptr, bytes: usize, attributes: Given<CopyAttributes>, stream: CUstream)
        => form.queued(Block::Member(member(dst, src, bytes, &attributes.get()?)), stream);
    [cuMemcpy3DWithAttributesAsync + "_ptsz"] (member: Given<CUDA_MEMCPY3D_BATCH_OP>, flags: u64, stream: CUstream)
        => form.queued(Block::Member(member.get()?), stream);

    // Fills
    [cuMemsetD8_v2 + "_ptds"] (dst: CUdeviceptr, value: u8, count: usize) => form.blocking(fill(dst, 0, value, count, 1)?);
    [cuMemsetD16_v2 + "_ptds"] (dst: CUdeviceptr, value: u16, count: usize) => form.blocking(fill(dst, 0, value, count, 1)?);
    [cuMemsetD32_v2 + "_ptds"] (dst: CUdeviceptr, value: u32, count: usize) => form.blocking(fill(dst, 0, value, count, 1)?);
    [cuMemsetD8Async + "_ptsz"] (dst: CUdeviceptr, value: u8, count: usize, stream: CUstream) => form.queued(fill(dst, 0, value, count, 1)?, stream);
    [cuMemsetD16Async + "_ptsz"] (dst: CUdeviceptr, value: u16, count: usize, stream: CUstream) => form.queued(fill(dst, 0, value, count, 1)?, stream);
    [cuMemsetD32Async + "_ptsz"] (dst: CUdeviceptr, value: u32, count: usize, stream: CUstream) => form.queued(fill(dst, 0, value, count, 1)?, stream);
    [cuMemsetD2D8_v2 + "_ptds"] (dst: CUdeviceptr, pitch: usize, value: u8, width: usize, height: usize)
        => form.blocking(fill(dst, pitch, value, width, height)?);
    [cuMemsetD2D16_v2 + "_ptds"] (dst: CUdeviceptr, pitch: usize, value: u16, width: usize, height: usize)
        => form.blocking(fill(dst, pitch, value, width, height)?);
    [cuMemsetD2D32_v2 + "_ptds"] (dst: CUdeviceptr, pitch: usize, value: u32, width: usize, height: usize)
        => form.blocking(fill(dst, pitch, value, width, height)?);
    [cuMemsetD2D8Async + "_ptsz"] (dst: CUdeviceptr, pitch: usize, value: u8, width: usize, height: usize, stream: CUstream)
        => form.queued(fill(dst, pitch, value, width, height)?, stream);
    [cuMemsetD2D16Async + "_ptsz"] (dst: CUdeviceptr, pitch: usize, value: u16, width: usize, height: usize, stream: CUstream)
        => form.queued(fill(dst, pitch, value, width, height)?, stream);
    [cuMemsetD2D32Async + "_ptsz"] (dst: CUdeviceptr, pitch: usize, value: u32, width: usize, height: usize, stream: CUstream)
        => form.queued(fill(dst, pitch, value, width, height)?, stream);

    // Launches
    [cuLaunchKernel + "_ptsz"] (
        function: CUfunction, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32, shared_bytes: u32, stream: CUstream,
        arguments: Given<Given<u64>>, extra: Given<Given<u64>>
    ) => Launch {
        function, grid: [grid_x, grid_y, grid_z], block: [x, y, z], shared_bytes, stream: form.stream(stream), arguments, extra,
        events: Vec::new(),
    };
    [cuLaunchCooperativeKernel + "_ptsz"] (
        function: CUfunction, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32, shared_bytes: u32, stream: CUstream,
        arguments: Given<Given<u64>>
    ) => Launch {
        function, grid: [grid_x, grid_y, grid_z], block: [x, y, z], shared_bytes, stream: form.stream(stream), arguments,
        extra: Given::default(), events: Vec::new(),
    };
    [cuLaunchKernelEx + "_ptsz"] (config: Given<LaunchConfig>, function: CUfunction, arguments: Given<Given<u64>>, extra: Given<Given<u64>>) => {
        let launch = config.get()?.launch(function, arguments, extra);
        Launch { stream: form.stream(launch.stream), ..launch }
    };
    [cuLaunch] (function: Other) => form.barrier(CUstream(0));
    [cuLaunchGrid] (function: Other, width: i32, height: i32) => form.barrier(CUstream(0));
    [cuLaunchGridAsync] (function: Other, width: i32, height: i32, stream: CUstream) => form.barrier(stream);
    [cuLaunchCooperativeKernelMultiDevice] (launches: Other, count: u32, flags: u32) => OrderCall::SettleAll;

    // Waits by the host
    [cuStreamSynchronize + "_ptsz", cuStreamQuery + "_ptsz"] (stream: CUstream) => Wait::new(Target::Stream(form.stream(stream)));
    [cuEventSynchronize, cuEventQuery] (event: CUevent) => Wait::new(Target::Event(event));
    [cuEventElapsedTime, cuEventElapsedTime_v2] (time: Other, start: CUevent, end: CUevent)
        => (Wait::new(Target::Event(start)), Wait::new(Target::Event(end)));
    [cuCtxSynchronize] () => Wait::new(Target::Context(CUcontext(0)));
    [cuCtxSynchronize_v2] (context: CUcontext) => Wait::new(Target::Context(context));
    [cuModuleUnload, cuLibraryUnload] (module: Other) => (OrderCall::SettleAll, Unload);

    // Streams and events
    [cuEventCreate] (made: Given<CUevent>, flags: u32) => OrderCall::CreateEvent(made, flags);
    [cuEventDestroy, cuEventDestroy_v2] (event: CUevent) => OrderCall::DestroyEvent(event);
    [cuStreamDestroy, cuStreamDestroy_v2] (stream: CUstream) => OrderCall::DestroyStream(stream);
    [cuEventRecord + "_ptsz"] (event: CUevent, stream: CUstream) => OrderCall::Record(event, form.stream(stream));
    [cuEventRecordWithFlags + "_ptsz"] (event: CUevent, stream: CUstream, flags: u32) => OrderCall::Record(event, form.stream(stream));
    [cuStreamWaitEvent + "_ptsz"] (stream: CUstream, event: CUevent, flags: u32) => OrderCall::WaitEvent(form.stream(stream), event);
    [cuCtxRecordEvent, cuGreenCtxRecordEvent] (context: Other, event: CUevent) => OrderCall::RecordUnknown(event);
    [cuGraphAddEventRecordNode] (made: Other, graph: Other, after: Other, count: usize, event: CUevent) => OrderCall::RecordUnknown(event);
    [cuCtxWaitEvent, cuGreenCtxWaitEvent] (context: Other, event: Other) => OrderCall::SettleAll;
    [cuGreenCtxCreate] (made: Other, resources: Other, device: CUdevice, flags: u32) => OrderCall::CreateGreenContext;
    [cuPointerSetAttribute] (value: Other, which: u32, address: CUdeviceptr) => OrderCall::SyncMemoryOperations(which == POINTER_SYNC_MEMOPS);

    // Work whose order cannot be followed
    [cuGraphLaunch + "_ptsz"] (graph: Other, stream: CUstream) => form.barrier(stream);
    [cuLaunchHostFunc + "_ptsz"] (stream: CUstream, function: Other, data: Other) => form.barrier(stream);
    [cuLaunchHostFunc_v2 + "_ptsz", cuStreamAddCallback + "_ptsz"] (stream: CUstream, function: Other, data: Other, flags: u32) => form.barrier(stream);
    [cuStreamWaitValue32 + "_ptsz", cuStreamWaitValue32_v2 + "_ptsz", cuStreamWriteValue32 + "_ptsz", cuStreamWriteValue32_v2 + "_ptsz"]
        (stream: CUstream, address: CUdeviceptr, value: u32, flags: u32) => form.barrier(stream);
    [cuStreamWaitValue64 + "_ptsz", cuStreamWaitValue64_v2 + "_ptsz", cuStreamWriteValue64 + "_ptsz", cuStreamWriteValue64_v2 + "_ptsz"]
        (stream: CUstream, address: CUdeviceptr, value: u64, flags: u32) => form.barrier(stream);
    [cuStreamBatchMemOp + "_ptsz", cuStreamBatchMemOp_v2 + "_ptsz"] (stream: CUstream, count: u32, list: Other, flags: u32) => form.barrier(stream);
    [cuGraphicsMapResources + "_ptsz", cuGraphicsUnmapResources + "_ptsz"] (count: u32, list: Other, stream: CUstream) => form.barrier(stream);
    [cuMemBatchDecompressAsync + "_ptsz"] (list: Other, count: usize, flags: u32, failed: Other, stream: CUstream) => form.barrier(stream);
    [cuFabricCpyBatchAsync + "_ptsz"] (count: usize, list: Other, flags: u64, stream: CUstream) => form.barrier(stream);
    [cuSignalExternalSemaphoresAsync + "_ptsz"] (semaphores: Other, list: Given<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>, count: u32, stream: CUstream)
        => (Check::new(Block::Signals(list.list(count as usize).unwrap_or_default())), form.barrier(stream));
    [cuWaitExternalSemaphoresAsync + "_ptsz"] (semaphores: Other, list: Given<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS>, count: u32, stream: CUstream)
        => (Check::new(Block::Waits(list.list(count as usize).unwrap_or_default())), form.barrier(stream));

    // Other work that the legacy stream can take
    [cuMemPrefetchAsync + "_ptsz"] (address: CUdeviceptr, bytes: usize, device: CUdevice, stream: CUstream) => form.touch(stream);
    [cuMemPrefetchAsync_v2 + "_ptsz"] (address: CUdeviceptr, bytes: usize, place: CUmemLocation, flags: u32, stream: CUstream) => form.touch(stream);
    [cuStreamAttachMemAsync + "_ptsz"] (stream: CUstream, address: CUdeviceptr, bytes: usize, flags: u32) => form.touch(stream);
    [cuMemMapArrayAsync + "_ptsz"] (list: Other, count: u32, stream: CUstream) => form.touch(stream);
    [cuGraphUpload + "_ptsz"] (graph: Other, stream: CUstream) => form.touch(stream);

    // Linear memory
    [cuMemAlloc_v2] (made: Given<u64>, bytes: usize) => Allocate::Made(made, bytes, Memory::Device);
    [cuMemAllocManaged] (made: Given<u64>, bytes: usize, flags: u32) => Allocate::Made(made, bytes, Memory::Managed);
    [cuMemAllocHost_v2] (made: Given<u64>, bytes: usize) => Allocate::Made(made, bytes, Memory::Pinned(Pinning::Allocated));
    [cuMemHostAlloc] (made: Given<u64>, bytes: usize, flags: u32) => Allocate::Made(made, bytes, Memory::Pinned(Pinning::Allocated));
    [cuMemHostRegister, cuMemHostRegister_v2] (start: u64, bytes: usize, flags: HostRegisterFlags) => Allocate::Registered(start, bytes, flags);
    [cuMemMap] (start: u64, bytes: usize, offset: usize, handle: u64, flags: u64) => Allocate::Mapped(start, bytes);
    [cuMemAllocPitch_v2] (made: Given<u64>, pitch: Given<u64>, width_bytes: usize, height: usize, element_bytes: u32)
        => (Check::new(Block::Pitched { width_bytes, height, element_bytes }), Allocate::Pitched { made, pitch, height });
    [cuMemAllocAsync + "_ptsz"] (made: Given<u64>, bytes: usize, stream: CUstream)
        => (Allocate::InOrder(made, bytes, form.stream(stream)), form.touch(stream));
    [cuMemAllocFromPoolAsync + "_ptsz"] (made: Given<u64>, bytes: usize, pool: Other, stream: CUstream)
        => (Allocate::InOrder(made, bytes, form.stream(stream)), form.touch(stream));
    [cuGraphAddMemAllocNode] (made: Other, graph: Other, after: Other, count: usize, block: Other) => Allocate::InGraph(true);
    [cuMemFree_v2, cuMemFreeHost, cuMemHostUnregister, cuIpcCloseMemHandle] (start: u64) => Free::Now(start);
    [cuMemUnmap] (start: u64, bytes: usize) => Free::Unmap(start, bytes);
    [cuMemFreeAsync + "_ptsz"] (start: u64, stream: CUstream) => (Free::InOrder(start, form.stream(stream)), form.touch(stream));
    [cuCtxDestroy, cuCtxDestroy_v2, cuCtxDetach] (context: CUcontext) => (EndContext::Own(context), Unload);
    [cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2] (device: CUdevice)
        => (EndContext::Primary(device), Unload);

    // Arrays, textures and surfaces
    [cuArrayCreate_v2] (made: Given<usize>, array: Given<CUDA_ARRAY_DESCRIPTOR>) => (Check::new(Block::Array2D(array.get()?)), Object::Array(made));
    [cuArray3DCreate_v2] (made: Given<usize>, array: Given<CUDA_ARRAY3D_DESCRIPTOR>) => (Check::new(Block::Array3D(array.get()?)), Object::Array(made));
    [cuMipmappedArrayCreate] (made: Given<usize>, array: Given<CUDA_ARRAY3D_DESCRIPTOR>, levels: u32)
        => (Check::new(Block::Mipmap(array.get()?, levels)), Object::Array(made));
    [cuMipmappedArrayGetLevel, cuArrayGetPlane] (made: Given<usize>, whole: usize, index: u32) => Object::Part(made, whole);
    [cuGraphicsSubResourceGetMappedArray] (made: Given<usize>, resource: Other, index: u32, level: u32) => Object::Array(made);
    [cuGraphicsResourceGetMappedMipmappedArray] (made: Given<usize>, resource: Other) => Object::Array(made);
    [cuGraphicsResourceGetMappedEglFrame] (frame: Other, resource: Other, index: u32, level: u32) => Object::UnknownArrays;
    [cuArrayDestroy, cuMipmappedArrayDestroy] (array: usize) => Object::DestroyArray(array);
    [cuTexObjectCreate] (made: Given<u64>, resource: Given<CUDA_RESOURCE_DESC>, texture: Given<CUDA_TEXTURE_DESC>, view: Given<CUDA_RESOURCE_VIEW_DESC>)
        => (Check::new(Block::Texture(resource.get()?, texture.get()?, view.get())), Object::Texture(Kind::Texture, made, resource));
    [cuSurfObjectCreate] (made: Given<u64>, resource: Given<CUDA_RESOURCE_DESC>)
        => (Check::new(Block::Surface(resource.get()?)), Object::Texture(Kind::Surface, made, resource));
    [cuTexObjectDestroy] (texture: u64) => Object::DestroyTexture(Kind::Texture, texture);
    [cuSurfObjectDestroy] (surface: u64) => Object::DestroyTexture(Kind::Surface, surface);

    // Imports
    [cuImportExternalMemory] (made: Other, memory: Given<CUDA_EXTERNAL_MEMORY_HANDLE_DESC>) => Check::new(Block::Import(memory.get()?));
    [cuExternalMemoryGetMappedBuffer] (made: Other, memory: Other, buffer: Given<CUDA_EXTERNAL_MEMORY_BUFFER_DESC>)
        => Check::new(Block::ImportedBuffer(buffer.get()?));
    [cuExternalMemoryGetMappedMipmappedArray] (made: Given<usize>, memory: Other, image: Given<CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC>)
        => (Check::new(Block::ImportedImage(image.get()?)), Object::Array(made));
    [cuImportExternalSemaphore] (made: Other, semaphore: Given<CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC>) => Check::new(Block::Semaphore(semaphore.get()?));

    // Tensor maps
    [cuTensorMapEncodeTiled] (
        made: Given<Encoded>, tensorDataType: CUtensorMapDataType, tensorRank: u32, globalAddress: CUdeviceptr, sizes: Given<u64>,
        strides: Given<u64>, sides: Given<u32>, steps: Given<u32>, interleave: CUtensorMapInterleave, swizzle: CUtensorMapSwizzle,
        l2Promotion: CUtensorMapL2promotion, oobFill: CUtensorMapFloatOOBfill
    ) => encode(made, TensorMap::Tiled(TensorMapTiledArgs {
        tensorDataType, tensorRank, globalAddress, interleave, swizzle, l2Promotion, oobFill,
        globalDim: sizes.per_axis(tensorRank)?,
        globalStrides: strides.per_axis(tensorRank)?,
        boxDim: sides.per_axis(tensorRank)?,
        elementStrides: steps.per_axis(tensorRank)?,
    }));
    [cuTensorMapEncodeIm2col] (
        made: Given<Encoded>, data_type: CUtensorMapDataType, rank: u32, address: CUdeviceptr, sizes: Given<u64>, strides: Given<u64>,
        lower: Given<i32>, upper: Given<i32>, channels: u32, pixels: u32, steps: Given<u32>, interleave: u32, swizzle: u32,
        promotion: u32, fill: u32
    ) => {
        let corners = [lower.per_axis(rank)?, upper.per_axis(rank)?];
        let numbers = [rank, channels, pixels, interleave, swizzle, promotion, fill];
        encode(made, TensorMap::Im2col(im2col(data_type, address, [sizes, strides], steps, corners, numbers)?))
    };
    [cuTensorMapEncodeIm2colWide] (
        made: Given<Encoded>, data_type: CUtensorMapDataType, rank: u32, address: CUdeviceptr, sizes: Given<u64>, strides: Given<u64>,
        lower: i32, upper: i32, channels: u32, pixels: u32, steps: Given<u32>, interleave: u32, mode: CUtensorMapIm2ColWideMode,
        swizzle: u32, promotion: u32, fill: u32
    ) => {
        let numbers = [rank, channels, pixels, interleave, swizzle, promotion, fill];
        let args = im2col(data_type, address, [sizes, strides], steps, [[lower, 0, 0], [upper, 0, 0]], numbers)?;
        encode(made, TensorMap::Wide(TensorMapIm2colWideArgs { args, mode, ..Default::default() }))
    };
    [cuTensorMapReplaceAddress] (map: Given<Encoded>, address: CUdeviceptr) => {
        let encoded = map.get()?;
        let known = State::lock().objects.tensor_map(&encoded)?;
        encode(map, known.with_address(address))
    };

    // Nodes of graphs
    [cuGraphAddMemcpyNode] (made: Other, graph: Other, after: Other, count: usize, copy: Given<CUDA_MEMCPY3D>, context: Other)
        => Check::new(Block::Copy3D(copy.get()?));
    [cuGraphMemcpyNodeSetParams] (node: Other, copy: Given<CUDA_MEMCPY3D>) => Check::new(Block::Copy3D(copy.get()?));
    [cuGraphExecMemcpyNodeSetParams] (graph: Other, node: Other, copy: Given<CUDA_MEMCPY3D>, context: Other) => Check::new(Block::Copy3D(copy.get()?));
    [cuGraphAddMemsetNode] (made: Other, graph: Other, after: Other, count: usize, fill: Given<CUDA_MEMSET_NODE_PARAMS>, context: Other)
        => Check::new(Block::Fill(fill.get()?));
    [cuGraphMemsetNodeSetParams] (node: Other, fill: Given<CUDA_MEMSET_NODE_PARAMS>) => Check::new(Block::Fill(fill.get()?));
    [cuGraphExecMemsetNodeSetParams] (graph: Other, node: Other, fill: Given<CUDA_MEMSET_NODE_PARAMS>, context: Other)
        => Check::new(Block::Fill(fill.get()?));
    [cuGraphAddNode] (made: Other, graph: Other, after: Other, count: usize, node: Given<Node>) => any_node(&node.get()?);
    [cuGraphAddNode_v2, cuGraphAddNode_v3] (made: Other, graph: Other, after: Other, edges: Other, count: usize, node: Given<Node>)
        => any_node(&node.get()?);
    [cuGraphNodeSetParams, cuGraphNodeSetParams_v2] (which: Other, node: Given<Node>) => any_node(&node.get()?);
    [cuGraphExecNodeSetParams] (graph: Other, which: Other, node: Given<Node>) => any_node(&node.get()?);
}
