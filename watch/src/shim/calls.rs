//! The driver's functions that take a block, in each of their forms, and the two that look functions up.
#![allow(non_snake_case)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use cuda_params::raw::*;

use super::block::Block;
use super::driver::Function;
use super::watch;

/// What `cuGetProcAddress` takes to ask for the legacy and for the per-thread form.
const LEGACY: u64 = 1;
const PER_THREAD: u64 = 2;
/// The most axes of a tensor map.
const MOST_RANK: usize = 5;
/// A longer batch is not checked, which bounds the memory that checking takes.
const MOST_MEMBERS: usize = 1 << 20;

/// A pointer or a handle that only the driver looks at.
type Other = *mut c_void;

/// One of the stand-in's exports.
pub struct Form {
    /// The name, the version and the flags for which `cuGetProcAddress` gives the driver's function.
    pub name: &'static str,
    pub version: i32,
    pub symbol: &'static str,
    function: *const c_void,
}

impl Form {
    fn flags(&self) -> u64 {
        if is_per_thread(self.symbol) { PER_THREAD } else { LEGACY }
    }
}

fn is_per_thread(symbol: &str) -> bool {
    symbol.ends_with("_ptds") || symbol.ends_with("_ptsz")
}

/// Each entry gives a function's name, the symbol and the version of each form, its parameters, and how to read its
/// block. There `$own` is the form's symbol.
macro_rules! calls {
    ($own:ident; $($name:ident [$($symbol:ident @ $version:literal),*] $parameters:tt => $read:expr;)*) => {
        $($(calls!(@export $own, $name, $symbol $parameters => $read);)*)*

        pub const FORMS: &[Form] = &[
            $($(Form { name: stringify!($name), version: $version, symbol: stringify!($symbol), function: $symbol as _ },)*)*
            Form { name: "cuGetProcAddress", version: 11030, symbol: "cuGetProcAddress", function: cuGetProcAddress as _ },
            Form { name: "cuGetProcAddress", version: 12000, symbol: "cuGetProcAddress_v2", function: cuGetProcAddress_v2 as _ },
        ];
    };
    (@export $own:ident, $name:ident, $symbol:ident ($($argument:ident: $type:ty),*) => $read:expr) => {
        #[unsafe(no_mangle)]
        #[allow(clippy::redundant_closure_call)]
        unsafe extern "C" fn $symbol($($argument: $type),*) -> CUresult {
            static DRIVERS: Function<unsafe extern "C" fn($($type),*) -> CUresult> =
                // SAFETY: this is the symbol's signature.
                unsafe { Function::named(concat!(stringify!($symbol), "\0")) };
            let Some(function) = DRIVERS.get() else { return CUDA_ERROR_NOT_FOUND };
            #[allow(unused_variables)]
            let $own = stringify!($symbol);
            // SAFETY: the program vouches for its arguments to the driver, and no more than the driver reads is read.
            unsafe { watch(stringify!($name), || $read, || function($($argument),*)) }
        }
    };
}

calls! { own;
    cuMemcpy2D [cuMemcpy2D_v2 @ 3020, cuMemcpy2D_v2_ptds @ 7000] (copy: *const CUDA_MEMCPY2D) => read(copy).map(Block::Copy2D);
    cuMemcpy2DUnaligned [cuMemcpy2DUnaligned_v2 @ 3020, cuMemcpy2DUnaligned_v2_ptds @ 7000] (copy: *const CUDA_MEMCPY2D)
        => read(copy).map(Block::Copy2D);
    cuMemcpy2DAsync [cuMemcpy2DAsync_v2 @ 3020, cuMemcpy2DAsync_v2_ptsz @ 7000] (copy: *const CUDA_MEMCPY2D, stream: Other)
        => read(copy).map(Block::Copy2D);
    cuMemcpy3D [cuMemcpy3D_v2 @ 3020, cuMemcpy3D_v2_ptds @ 7000] (copy: *const CUDA_MEMCPY3D) => read(copy).map(Block::Copy3D);
    cuMemcpy3DAsync [cuMemcpy3DAsync_v2 @ 3020, cuMemcpy3DAsync_v2_ptsz @ 7000] (copy: *const CUDA_MEMCPY3D, stream: Other)
        => read(copy).map(Block::Copy3D);
    cuMemcpy3DPeer [cuMemcpy3DPeer @ 4000, cuMemcpy3DPeer_ptds @ 7000] (copy: *const CUDA_MEMCPY3D_PEER) => read(copy).map(Block::Peer);
    cuMemcpy3DPeerAsync [cuMemcpy3DPeerAsync @ 4000, cuMemcpy3DPeerAsync_ptsz @ 7000] (copy: *const CUDA_MEMCPY3D_PEER, stream: Other)
        => read(copy).map(Block::Peer);
    cuMemcpy3DBatchAsync [cuMemcpy3DBatchAsync @ 12080, cuMemcpy3DBatchAsync_ptsz @ 12080]
        (count: usize, list: *const CUDA_MEMCPY3D_BATCH_OP, failed: Other, flags: u64, stream: CUstream) => batch(own, count, list, stream);
    cuMemcpy3DBatchAsync [cuMemcpy3DBatchAsync_v2 @ 13000, cuMemcpy3DBatchAsync_v2_ptsz @ 13000]
        (count: usize, list: *const CUDA_MEMCPY3D_BATCH_OP, flags: u64, stream: CUstream) => batch(own, count, list, stream);
    cuMemcpy3DWithAttributesAsync [cuMemcpy3DWithAttributesAsync @ 13020, cuMemcpy3DWithAttributesAsync_ptsz @ 13020]
        (member: *const CUDA_MEMCPY3D_BATCH_OP, flags: u64, stream: Other) => read(member).map(Block::Member);

    cuMemsetD2D8 [cuMemsetD2D8_v2 @ 3020, cuMemsetD2D8_v2_ptds @ 7000]
        (dst: CUdeviceptr, pitch: usize, value: u8, width: usize, height: usize) => fill(dst, pitch, value, width, height);
    cuMemsetD2D16 [cuMemsetD2D16_v2 @ 3020, cuMemsetD2D16_v2_ptds @ 7000]
        (dst: CUdeviceptr, pitch: usize, value: u16, width: usize, height: usize) => fill(dst, pitch, value, width, height);
    cuMemsetD2D32 [cuMemsetD2D32_v2 @ 3020, cuMemsetD2D32_v2_ptds @ 7000]
        (dst: CUdeviceptr, pitch: usize, value: u32, width: usize, height: usize) => fill(dst, pitch, value, width, height);
    cuMemsetD2D8Async [cuMemsetD2D8Async @ 3020, cuMemsetD2D8Async_ptsz @ 7000]
        (dst: CUdeviceptr, pitch: usize, value: u8, width: usize, height: usize, stream: Other) => fill(dst, pitch, value, width, height);
    cuMemsetD2D16Async [cuMemsetD2D16Async @ 3020, cuMemsetD2D16Async_ptsz @ 7000]
        (dst: CUdeviceptr, pitch: usize, value: u16, width: usize, height: usize, stream: Other) => fill(dst, pitch, value, width, height);
    cuMemsetD2D32Async [cuMemsetD2D32Async @ 3020, cuMemsetD2D32Async_ptsz @ 7000]
        (dst: CUdeviceptr, pitch: usize, value: u32, width: usize, height: usize, stream: Other) => fill(dst, pitch, value, width, height);
    cuMemAllocPitch [cuMemAllocPitch_v2 @ 3020] (made: Other, pitch: Other, width_bytes: usize, height: usize, element_bytes: u32)
        => Some(Block::Pitched { width_bytes, height, element_bytes });

    cuArrayCreate [cuArrayCreate_v2 @ 3020] (made: Other, array: *const CUDA_ARRAY_DESCRIPTOR) => read(array).map(Block::Array2D);
    cuArray3DCreate [cuArray3DCreate_v2 @ 3020] (made: Other, array: *const CUDA_ARRAY3D_DESCRIPTOR) => read(array).map(Block::Array3D);
    cuMipmappedArrayCreate [cuMipmappedArrayCreate @ 5000] (made: Other, array: *const CUDA_ARRAY3D_DESCRIPTOR, levels: u32)
        => Some(Block::Mipmap(read(array)?, levels));
    cuTexObjectCreate [cuTexObjectCreate @ 5000]
        (made: Other, resource: *const CUDA_RESOURCE_DESC, texture: *const CUDA_TEXTURE_DESC, view: *const CUDA_RESOURCE_VIEW_DESC)
        => Some(Block::Texture(read(resource)?, read(texture)?, read(view)));
    cuSurfObjectCreate [cuSurfObjectCreate @ 5000] (made: Other, resource: *const CUDA_RESOURCE_DESC) => read(resource).map(Block::Surface);

    cuImportExternalMemory [cuImportExternalMemory @ 10000] (made: Other, memory: *const CUDA_EXTERNAL_MEMORY_HANDLE_DESC)
        => read(memory).map(Block::Import);
    cuExternalMemoryGetMappedBuffer [cuExternalMemoryGetMappedBuffer @ 10000]
        (made: Other, memory: Other, buffer: *const CUDA_EXTERNAL_MEMORY_BUFFER_DESC) => read(buffer).map(Block::ImportedBuffer);
    cuExternalMemoryGetMappedMipmappedArray [cuExternalMemoryGetMappedMipmappedArray @ 10000]
        (made: Other, memory: Other, image: *const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC) => read(image).map(Block::ImportedImage);
    cuImportExternalSemaphore [cuImportExternalSemaphore @ 10000] (made: Other, semaphore: *const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC)
        => read(semaphore).map(Block::Semaphore);

    cuTensorMapEncodeTiled [cuTensorMapEncodeTiled @ 12000] (
        made: Other, tensorDataType: CUtensorMapDataType, tensorRank: u32, globalAddress: CUdeviceptr, sizes: *const u64,
        strides: *const u64, sides: *const u32, steps: *const u32, interleave: CUtensorMapInterleave, swizzle: CUtensorMapSwizzle,
        l2Promotion: CUtensorMapL2promotion, oobFill: CUtensorMapFloatOOBfill
    ) => Some(Block::Tiled(TensorMapTiledArgs {
        tensorDataType, tensorRank, globalAddress, interleave, swizzle, l2Promotion, oobFill,
        globalDim: list(sizes, tensorRank)?,
        globalStrides: list(strides, tensorRank)?,
        boxDim: list(sides, tensorRank)?,
        elementStrides: list(steps, tensorRank)?,
    }));
    cuTensorMapEncodeIm2col [cuTensorMapEncodeIm2col @ 12000] (
        made: Other, data_type: CUtensorMapDataType, rank: u32, address: CUdeviceptr, sizes: *const u64, strides: *const u64,
        lower: *const i32, upper: *const i32, channels: u32, pixels: u32, steps: *const u32, interleave: u32, swizzle: u32,
        promotion: u32, fill: u32
    ) => {
        let corners = [list(lower, rank)?, list(upper, rank)?];
        let numbers = [rank, channels, pixels, interleave, swizzle, promotion, fill];
        im2col(data_type, address, [sizes, strides], steps, corners, numbers).map(Block::Im2col)
    };
    cuTensorMapEncodeIm2colWide [cuTensorMapEncodeIm2colWide @ 12080] (
        made: Other, data_type: CUtensorMapDataType, rank: u32, address: CUdeviceptr, sizes: *const u64, strides: *const u64,
        lower: i32, upper: i32, channels: u32, pixels: u32, steps: *const u32, interleave: u32, mode: CUtensorMapIm2ColWideMode,
        swizzle: u32, promotion: u32, fill: u32
    ) => {
        let numbers = [rank, channels, pixels, interleave, swizzle, promotion, fill];
        let args = im2col(data_type, address, [sizes, strides], steps, [[lower, 0, 0], [upper, 0, 0]], numbers)?;
        Some(Block::Wide(TensorMapIm2colWideArgs { args, mode, ..Default::default() }))
    };

    cuGraphAddMemcpyNode [cuGraphAddMemcpyNode @ 10000]
        (made: Other, graph: Other, after: Other, count: usize, copy: *const CUDA_MEMCPY3D, context: Other) => read(copy).map(Block::Copy3D);
    cuGraphMemcpyNodeSetParams [cuGraphMemcpyNodeSetParams @ 10000] (node: Other, copy: *const CUDA_MEMCPY3D) => read(copy).map(Block::Copy3D);
    cuGraphExecMemcpyNodeSetParams [cuGraphExecMemcpyNodeSetParams @ 10020] (graph: Other, node: Other, copy: *const CUDA_MEMCPY3D, context: Other)
        => read(copy).map(Block::Copy3D);
    cuGraphAddMemsetNode [cuGraphAddMemsetNode @ 10000]
        (made: Other, graph: Other, after: Other, count: usize, fill: *const CUDA_MEMSET_NODE_PARAMS, context: Other) => read(fill).map(Block::Fill);
    cuGraphMemsetNodeSetParams [cuGraphMemsetNodeSetParams @ 10000] (node: Other, fill: *const CUDA_MEMSET_NODE_PARAMS) => read(fill).map(Block::Fill);
    cuGraphExecMemsetNodeSetParams [cuGraphExecMemsetNodeSetParams @ 10020]
        (graph: Other, node: Other, fill: *const CUDA_MEMSET_NODE_PARAMS, context: Other) => read(fill).map(Block::Fill);
    cuGraphAddNode [cuGraphAddNode @ 12020] (made: Other, graph: Other, after: Other, count: usize, any: *const u8) => node(any);
    cuGraphAddNode [cuGraphAddNode_v2 @ 12030, cuGraphAddNode_v3 @ 13040]
        (made: Other, graph: Other, after: Other, edges: Other, count: usize, any: *const u8) => node(any);
    cuGraphNodeSetParams [cuGraphNodeSetParams @ 12020, cuGraphNodeSetParams_v2 @ 13040] (which: Other, any: *const u8) => node(any);
    cuGraphExecNodeSetParams [cuGraphExecNodeSetParams @ 12020] (graph: Other, which: Other, any: *const u8) => node(any);
}

// The unsafe functions below read what a pointer of the program's leads to. It is null, or the driver may read that.

unsafe fn read<T>(block: *const T) -> Option<T> {
    // SAFETY: see above. Any bytes make a block.
    (!block.is_null()).then(|| unsafe { block.read_unaligned() })
}

/// A list that has `N` entries at the highest rank. With a rank that the driver refuses, none is read.
unsafe fn list<T: Default, const N: usize>(first: *const T, rank: u32) -> Option<[T; N]> {
    let count = if rank as usize > MOST_RANK { 0 } else { (rank as usize + N).saturating_sub(MOST_RANK) };
    // SAFETY: see above.
    let at = |index| unsafe { first.add(index).read_unaligned() };
    let entry = |index| if index < count { at(index) } else { T::default() };
    (count == 0 || !first.is_null()).then(|| std::array::from_fn(entry))
}

unsafe fn batch<'a>(
    symbol: &str,
    count: usize,
    list: *const CUDA_MEMCPY3D_BATCH_OP,
    stream: CUstream,
) -> Option<Block<'a>> {
    let stream =
        if stream == CUstream::default() && is_per_thread(symbol) { CU_STREAM_PER_THREAD } else { stream };
    let is_a_list = !list.is_null() && list.is_aligned() && count <= MOST_MEMBERS;
    // SAFETY: see above.
    is_a_list.then(|| Block::Batch(unsafe { std::slice::from_raw_parts(list, count) }, stream))
}

/// These calls do nothing for an empty box, which a graph's node would refuse.
fn fill<T: Into<u32>>(
    dst: CUdeviceptr,
    pitch: usize,
    value: T,
    width: usize,
    height: usize,
) -> Option<Block<'static>> {
    let fill = CUDA_MEMSET_NODE_PARAMS {
        dst,
        pitch,
        value: value.into(),
        elementSize: size_of::<T>() as u32,
        width,
        height,
    };
    (width > 0 && height > 0).then_some(Block::Fill(fill))
}

unsafe fn im2col(
    data_type: CUtensorMapDataType,
    address: CUdeviceptr,
    [sizes, strides]: [*const u64; 2],
    steps: *const u32,
    [lower, upper]: [[i32; 3]; 2],
    [rank, channels, pixels, interleave, swizzle, promotion, fill]: [u32; 7],
) -> Option<TensorMapIm2colArgs> {
    // SAFETY: see above.
    let (globalDim, globalStrides, elementStrides) =
        unsafe { (list(sizes, rank)?, list(strides, rank)?, list(steps, rank)?) };
    Some(TensorMapIm2colArgs {
        tensorDataType: data_type,
        tensorRank: rank,
        globalAddress: address,
        globalDim,
        globalStrides,
        pixelBoxLowerCorner: lower,
        pixelBoxUpperCorner: upper,
        channelsPerPixel: channels,
        pixelsPerColumn: pixels,
        elementStrides,
        interleave: CUtensorMapInterleave(interleave),
        swizzle: CUtensorMapSwizzle(swizzle),
        l2Promotion: CUtensorMapL2promotion(promotion),
        oobFill: CUtensorMapFloatOOBfill(fill),
        ..Default::default()
    })
}

/// The block within a `CUgraphNodeParams`. The tests make theirs with the real header.
unsafe fn node(any: *const u8) -> Option<Block<'static>> {
    const COPY: (u32, usize) = (1, 32);
    const FILL: (u32, usize) = (2, 16);
    // SAFETY: see above. The tag says which block lies at which offset.
    unsafe {
        match read(any.cast::<u32>())? {
            tag if tag == COPY.0 => read(any.add(COPY.1).cast()).map(Block::Copy3D),
            tag if tag == FILL.0 => read(any.add(FILL.1).cast()).map(Block::Fill),
            _ => None,
        }
    }
}

type LookUp = unsafe extern "C" fn(*const c_char, *mut *const c_void, i32, u64) -> CUresult;

// SAFETY: this is its signature.
static LOOK_UP: Function<LookUp> = unsafe { Function::named("cuGetProcAddress\0") };

/// Replaces a function that the driver has just given with the stand-in's form of it.
///
/// The form is the one for which the driver gives the same function. So a signature that is older or newer than any
/// here stays as it is.
unsafe fn substitute(
    result: CUresult,
    name: *const c_char,
    found: *mut *const c_void,
    version: i32,
) -> CUresult {
    // SAFETY: the driver has taken the name for a C string, and has written to `found`.
    unsafe {
        if let (CUDA_SUCCESS, Some(look_up)) =
            (result, LOOK_UP.get().filter(|_| !found.is_null() && !name.is_null()))
        {
            let is_it = |form: &&Form| {
                let mut theirs = null_mut::<c_void>().cast_const();
                look_up(name, &mut theirs, form.version, form.flags()) == CUDA_SUCCESS
                    && theirs == *found
                    && !theirs.is_null()
            };
            let named = CStr::from_ptr(name).to_bytes();
            let mut forms =
                FORMS.iter().filter(|form| form.name.as_bytes() == named && form.version <= version);
            *found = forms.find(is_it).map_or(*found, |form| form.function);
        }
    }
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetProcAddress(
    name: *const c_char,
    found: *mut *const c_void,
    version: i32,
    flags: u64,
) -> CUresult {
    let Some(function) = LOOK_UP.get() else { return CUDA_ERROR_NOT_FOUND };
    // SAFETY: the program vouches for its arguments.
    unsafe { substitute(function(name, found, version, flags), name, found, version) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetProcAddress_v2(
    name: *const c_char,
    found: *mut *const c_void,
    version: i32,
    flags: u64,
    status: Other,
) -> CUresult {
    type WithStatus = unsafe extern "C" fn(*const c_char, *mut *const c_void, i32, u64, Other) -> CUresult;
    // SAFETY: this is its signature.
    static DRIVERS: Function<WithStatus> = unsafe { Function::named("cuGetProcAddress_v2\0") };
    let Some(function) = DRIVERS.get() else { return CUDA_ERROR_NOT_FOUND };
    // SAFETY: the program vouches for its arguments.
    unsafe { substitute(function(name, found, version, flags, status), name, found, version) }
}
