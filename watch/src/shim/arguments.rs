//! Reading a call's arguments.
#![allow(non_snake_case)]

use cuda_params::raw::*;

use super::block::Block;

/// The most axes of a tensor map.
const MOST_RANK: usize = 5;
/// A longer list is not checked, which bounds the memory that checking takes.
const MOST_MEMBERS: usize = 1 << 20;

/// A pointer that the program has given the driver. It is null, or leads to a `T` until the call returns.
///
/// Only the program makes one, by calling an export, and any bytes make each `T` that is used.
#[repr(transparent)]
pub struct Given<T>(*const T);

impl<T> Clone for Given<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Given<T> {}

impl<T> Default for Given<T> {
    fn default() -> Self {
        Self(std::ptr::null())
    }
}

impl<T: Copy> Given<T> {
    pub const fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0.addr()
    }

    /// Read an output only once the call has succeeded.
    pub fn get(self) -> Option<T> {
        // SAFETY: one `T` is there.
        unsafe { self.at(0) }
    }

    /// # Safety
    /// It leads to a list with this entry.
    pub unsafe fn at(self, index: usize) -> Option<T> {
        // SAFETY: the entry is readable.
        (!self.is_null()).then(|| unsafe { self.0.add(index).read_unaligned() })
    }

    /// # Safety
    /// It leads to a list of so many entries, and the slice is dropped before the call returns.
    pub unsafe fn list<'a>(self, count: usize) -> Option<&'a [T]> {
        let is_a_list = !self.is_null() && self.0.is_aligned() && count <= MOST_MEMBERS;
        // SAFETY: the entries are readable and aligned.
        is_a_list.then(|| unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

impl<T: Copy + Default> Given<T> {
    /// A list that has `N` entries at the highest rank. With a rank that the driver refuses, none is read.
    ///
    /// # Safety
    /// It leads to such a list of a tensor map of this rank.
    pub unsafe fn per_axis<const N: usize>(self, rank: u32) -> Option<[T; N]> {
        let count = if rank as usize > MOST_RANK { 0 } else { (rank as usize + N).saturating_sub(MOST_RANK) };
        // SAFETY: the list has `count` entries.
        let entry = |index| (index < count).then(|| unsafe { self.at(index) }).flatten().unwrap_or_default();
        (count == 0 || !self.is_null()).then(|| std::array::from_fn(entry))
    }
}

/// One end of a 1D copy.
#[derive(Clone, Copy)]
pub enum Row {
    Host(usize),
    Device(CUdeviceptr),
    Unified(CUdeviceptr),
    Array(CUarray, usize),
}

pub fn flat(destination: Row, source: Row, bytes: usize) -> Block<'static> {
    let fields = |row| match row {
        Row::Host(address) => (CU_MEMORYTYPE_HOST, HostPtr(address), CUdeviceptr(0), CUarray(0), 0),
        Row::Device(address) => (CU_MEMORYTYPE_DEVICE, HostPtr(0), address, CUarray(0), 0),
        Row::Unified(address) => (CU_MEMORYTYPE_UNIFIED, HostPtr(0), address, CUarray(0), 0),
        Row::Array(array, x) => (CU_MEMORYTYPE_ARRAY, HostPtr(0), CUdeviceptr(0), array, x),
    };
    let mut copy = CUDA_MEMCPY2D { WidthInBytes: bytes, Height: 1, ..Default::default() };
    (copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray, copy.srcXInBytes) = fields(source);
    (copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray, copy.dstXInBytes) = fields(destination);
    Block::Flat(copy)
}

/// These calls do nothing for an empty box, which a graph's node would refuse.
pub fn fill<T: Into<u32>>(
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

/// `CUmemcpyAttributes`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CopyAttributes {
    order: CUmemcpySrcAccessOrder,
    source: CUmemLocation,
    destination: CUmemLocation,
    flags: MemcpyFlags,
}

/// A 1D copy with attributes, as a member of a 3D batch.
pub fn member(
    dst: CUdeviceptr,
    src: CUdeviceptr,
    bytes: usize,
    attributes: &CopyAttributes,
) -> CUDA_MEMCPY3D_BATCH_OP {
    let operand = |ptr, locHint| CUmemcpy3DOperand {
        r#type: CU_MEMCPY_OPERAND_TYPE_POINTER,
        op: OperandPointer { ptr, locHint, ..Default::default() }.into(),
        ..Default::default()
    };
    CUDA_MEMCPY3D_BATCH_OP {
        src: operand(src, attributes.source),
        dst: operand(dst, attributes.destination),
        extent: CUextent3D { width: bytes, height: 1, depth: 1 },
        srcAccessOrder: attributes.order,
        flags: attributes.flags,
    }
}

/// The members of a batch of 1D copies. Each of `attributes` holds from the member that `starts` gives for it.
pub fn members(
    [destinations, sources]: [&[CUdeviceptr]; 2],
    sizes: &[usize],
    attributes: &[CopyAttributes],
    starts: &[usize],
) -> Option<Vec<CUDA_MEMCPY3D_BATCH_OP>> {
    let member = |index| {
        let which = starts.partition_point(|&start| start <= index).checked_sub(1)?;
        Some(member(destinations[index], sources[index], sizes[index], &attributes[which]))
    };
    (0..sizes.len()).map(member).collect()
}

/// # Safety
/// The lists are those of a call for an im2col map of this rank.
pub unsafe fn im2col(
    data_type: CUtensorMapDataType,
    address: CUdeviceptr,
    [sizes, strides]: [Given<u64>; 2],
    steps: Given<u32>,
    [lower, upper]: [[i32; 3]; 2],
    [rank, channels, pixels, interleave, swizzle, promotion, fill]: [u32; 7],
) -> Option<TensorMapIm2colArgs> {
    // SAFETY: each list has the entries of this rank.
    let (globalDim, globalStrides, elementStrides) =
        unsafe { (sizes.per_axis(rank)?, strides.per_axis(rank)?, steps.per_axis(rank)?) };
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

/// `CUgraphNodeParams`: a tag, and a union that starts 16 bytes in. The tests make theirs with the real header.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Node {
    tag: u32,
    reserved: [u32; 3],
    arm: NodeArm,
}

#[repr(C)]
#[derive(Clone, Copy)]
union NodeArm {
    copy: CopyNode,
    fill: CUDA_MEMSET_NODE_PARAMS,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct CopyNode {
    flags_and_context: [u64; 2],
    block: CUDA_MEMCPY3D,
}

impl Node {
    pub fn block(&self) -> Option<Block<'static>> {
        const COPY: u32 = 1;
        const FILL: u32 = 2;
        // SAFETY: any bytes make either arm.
        unsafe {
            match self.tag {
                COPY => Some(Block::Copy3D(self.arm.copy.block)),
                FILL => Some(Block::Fill(self.arm.fill)),
                _ => None,
            }
        }
    }

    pub const fn allocates(&self) -> bool {
        const ALLOCATE: u32 = 10;
        self.tag == ALLOCATE
    }
}
