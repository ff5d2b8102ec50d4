//! `Arbitrary` for the crate's plain data.
//!
//! Uniform bytes would almost never pass a check. So a block starts out plausible, and then has up to
//! three of its words damaged: both verdicts come often, and refusals lie close to a limit.

use arbitrary::{Arbitrary, Result, Unstructured};
use bytemuck::Pod;

use super::draw::one_in;
use crate::raw::*;
use crate::{
    AddressMode, ArrayBuilder, ArrayDesc, Axis, Encoding, Extent, Filter, Format, Im2col, Limits, Origin,
    Pitched, Resource, Sampler, Shape, Swizzle, Tiling,
};

/// A number within one of a power of two, or of a device's limit.
fn edge(u: &mut Unstructured) -> Result<usize> {
    let centre = if u.arbitrary()? {
        let index = u.choose_index(Limits::SM_90.attributes().count())?;
        Limits::SM_90.attributes().nth(index).map_or(0, |(_, limit)| limit)
    } else {
        1_usize.unbounded_shl(u.int_in_range(0..=64)?)
    };
    Ok(centre.wrapping_add_signed(u.int_in_range(-1..=1)?))
}

fn small(u: &mut Unstructured) -> Result<usize> {
    u.int_in_range(1..=16)
}

fn size(u: &mut Unstructured) -> Result<usize> {
    if one_in(u, 12)? { edge(u) } else { small(u) }
}

fn gap(u: &mut Unstructured) -> Result<usize> {
    if u.arbitrary()? { small(u) } else { Ok(0) }
}

/// One of a few aligned addresses, so that the two ends of a copy sometimes meet.
fn address(u: &mut Unstructured) -> Result<usize> {
    Ok(u.int_in_range(1..=8)? * 4096)
}

fn damaged<T: Pod>(mut block: T, u: &mut Unstructured) -> Result<T> {
    let bytes = bytemuck::bytes_of_mut(&mut block);
    for _ in 0..u.int_in_range(0..=3)? {
        let start = 4 * u.choose_index(bytes.len() / 4)?;
        let word: u32 = bytemuck::pod_read_unaligned(&bytes[start..start + 4]);
        let (value, length) = match u.int_in_range(0..=4)? {
            0 => (word.wrapping_add(1) as usize, 4),
            1 => (word.wrapping_sub(1) as usize, 4),
            2 => (0, 4),
            3 => (u.arbitrary::<u32>()? as usize, 4),
            _ => (edge(u)?, 8),
        };
        bytes[start..].iter_mut().zip(value.to_le_bytes()).take(length).for_each(|(byte, new)| *byte = new);
    }
    Ok(block)
}

macro_rules! values {
    ($u:ident: $($($type:ty),* = $value:expr;)*) => {$($(
        impl Arbitrary<'_> for $type {
            fn arbitrary($u: &mut Unstructured<'_>) -> Result<Self> {
                Ok($value)
            }
        }
    )*)*};
}

macro_rules! blocks {
    ($u:ident: $($($type:ty),* = $plausible:expr;)*) => {
        values!($u: $($($type),* = damaged($plausible, $u)?;)*);
    };
}

values! { u:
    Axis = *u.choose(&Self::ALL)?;
    Extent = (size(u)?, size(u)?, if u.arbitrary()? { size(u)? } else { 1 }).into();
    Origin = (size(u)?.wrapping_sub(1), gap(u)?, gap(u)?).into();
    AddressMode = *u.choose(&[Self::Clamp, Self::Border, Self::Wrap, Self::Mirror])?;
    Filter = *u.choose(&[Self::Point, Self::Linear])?;
    Swizzle = *u.choose(&[Self::None, Self::Bytes32, Self::Bytes64, Self::Bytes128])?;
    Format = { let only_plain = !one_in(u, 2)?; format(u, only_plain)? };
    Pitched = {
        let (element, extent) = (*u.choose(&[1, 2, 3, 4, 8, 16])?, Extent::from((small(u)?, small(u)?, small(u)?)));
        Self::new(element, extent, extent.width * element + gap(u)?, extent.height + gap(u)?)
            .map_err(|_| arbitrary::Error::IncorrectFormat)?
    };
    Shape = match u.int_in_range(0..=6)? {
        0 => Self::D2(size(u)?, size(u)?),
        1 => Self::D1(size(u)?),
        2 => Self::D3(size(u)?, size(u)?, size(u)?),
        3 => Self::Layered1D(size(u)?, size(u)?),
        4 => Self::Layered2D(size(u)?, size(u)?, size(u)?),
        5 => Self::Cubemap(size(u)?),
        _ => Self::LayeredCubemap(size(u)?, size(u)?),
    };
    Resource = {
        let (base, only_plain) = (address(u)?, !one_in(u, 8)?);
        let (address, format, width) = (CUdeviceptr(base as u64), format(u, only_plain)?, size(u)?);
        let size_bytes = width.wrapping_mul(format.element_bytes().unwrap_or(1));
        let pitch_bytes = size_bytes.wrapping_add(31) / 32 * 32;
        match u.int_in_range(0..=5)? {
            0 => Self::Array(CUarray(base)),
            1 => Self::MipmappedArray(CUmipmappedArray(base)),
            2 | 3 => Self::Linear { address, format, size_bytes },
            _ => Self::Pitch2D { address, format, width, height: size(u)?, pitch_bytes },
        }
    };
    ArrayBuilder = options(ArrayDesc::builder(u.arbitrary()?, u.arbitrary::<Shape>()?), u, &[
        |array, _| Ok(array.surface()),
        |array, _| Ok(array.gather()),
        |array, _| Ok(array.all_levels()),
        |array, u| Ok(array.levels(u.int_in_range(0..=6)?)),
    ])?;
    Sampler = options(Self::new(), u, &[
        |sampler, _| Ok(sampler.normalized_coordinates()),
        |sampler, _| Ok(sampler.normalized_values()),
        |sampler, _| Ok(sampler.srgb()),
        |sampler, _| Ok(sampler.seamless()),
        |sampler, _| Ok(sampler.exact_trilinear()),
        |sampler, u| Ok(sampler.address_xyz(u.arbitrary()?)),
        |sampler, u| Ok(sampler.border(u.arbitrary()?)),
        |sampler, u| Ok(sampler.filter(u.arbitrary()?).level_filter(u.arbitrary()?)),
        |sampler, u| Ok(sampler.anisotropy(size(u)? as u32).level_bias(u.arbitrary()?)),
        |sampler, u| Ok(sampler.level_clamp(gap(u)? as f32, u.arbitrary()?)),
        |sampler, u| Ok(sampler.view_format(u.arbitrary()?)),
        |sampler, u| Ok(sampler.view_levels(u.int_in_range(0..=1)?..u.int_in_range(1..=5)?)),
        |sampler, u| Ok(sampler.view_layers(u.int_in_range(0..=1)?..size(u)? as u32)),
    ])?;

    CUarray_format, CUmemorytype, CUmemLocationType, CUmemcpySrcAccessOrder, CUmemcpy3DOperandType,
    CUresourcetype, CUaddress_mode, CUfilter_mode, CUresourceViewFormat, CUtensorMapDataType,
    CUtensorMapInterleave, CUtensorMapSwizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill,
    CUtensorMapIm2ColWideMode, CUexternalMemoryHandleType, CUexternalSemaphoreHandleType =
        Self(if one_in(u, 32)? { u.arbitrary()? } else { u.choose(Self::CONSTANTS)?.value });
    ArrayFlags, TextureFlags, MemcpyFlags, ExternalMemoryFlags, SemaphoreSignalFlags, SemaphoreWaitFlags = {
        let bits = u.arbitrary()?;
        if one_in(u, 32)? { Self::from_bits_retain(bits) } else { Self::from_bits_truncate(bits) }
    };
    Win32Handle = Self { handle: HostPtr(gap(u)?), name: HostPtr(gap(u)?) };
    CUtensorMap = Self { opaque: u.arbitrary()? };
    CUmemLocation = Self { r#type: u.arbitrary()?, id: u.arbitrary()? };
    CUoffset3D = { let Origin { x, y, z } = u.arbitrary()?; Self { x, y, z } };
    CUextent3D = { let Extent { width, height, depth } = u.arbitrary()?; Self { width, height, depth } };
}

blocks! { u:
    CUDA_MEMCPY2D = copy(u)?.without_z();
    CUDA_MEMCPY3D = copy(u)?;
    CUDA_MEMCPY3D_PEER = copy(u)?.between(CUcontext(address(u)?), CUcontext(address(u)?));
    CUmemcpy3DOperand = operand(u, 16, 16)?;
    CUDA_MEMCPY3D_BATCH_OP = {
        let extent: CUextent3D = u.arbitrary()?;
        let (src, dst) = (operand(u, extent.width, extent.height)?, operand(u, extent.width, extent.height)?);
        Self { src, dst, extent, srcAccessOrder: CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, flags: u.arbitrary()? }
    };
    CUDA_MEMSET_NODE_PARAMS = {
        let (element, width, dst) = (*u.choose(&[1, 2, 4])?, size(u)?, CUdeviceptr(address(u)? as u64));
        let pitch = width.wrapping_add(gap(u)?).wrapping_mul(element as usize);
        Self { dst, pitch, value: u.arbitrary::<u8>()?.into(), elementSize: element, width, height: size(u)? }
    };
    CUDA_ARRAY_DESCRIPTOR = {
        let format: Format = u.arbitrary()?;
        Self { Width: size(u)?, Height: gap(u)?, Format: format.code(), NumChannels: format.channels() }
    };
    CUDA_ARRAY3D_DESCRIPTOR = {
        let (format, shape) = (u.arbitrary::<Format>()?, u.arbitrary::<Shape>()?.descriptor().unwrap_or_default());
        let uses = if one_in(u, 4)? { u.arbitrary()? } else { ArrayFlags::empty() };
        Self { Format: format.code(), NumChannels: format.channels(), Flags: shape.Flags | uses, ..shape }
    };
    CUDA_RESOURCE_DESC = u.arbitrary::<Resource>()?.into();
    CUDA_TEXTURE_DESC = Self {
        addressMode: u.arbitrary()?,
        filterMode: u.arbitrary()?,
        flags: u.arbitrary()?,
        maxAnisotropy: gap(u)? as u32,
        mipmapFilterMode: u.arbitrary()?,
        maxMipmapLevelClamp: gap(u)? as f32,
        borderColor: u.arbitrary()?,
        ..Self::default()
    };
    CUDA_RESOURCE_VIEW_DESC = Self {
        format: u.arbitrary()?,
        width: size(u)?,
        height: gap(u)?,
        depth: gap(u)?,
        lastMipmapLevel: gap(u)? as u32,
        lastLayer: gap(u)? as u32,
        ..Self::default()
    };
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC = {
        let (handle, size) = (u.arbitrary::<Win32Handle>()?.into(), ULongLong(size(u)? as u64));
        Self { r#type: u.arbitrary()?, handle, size, flags: u.arbitrary()?, ..Self::default() }
    };
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC = Self { offset: ULongLong(size(u)? as u64), size: ULongLong(size(u)? as u64), ..Self::default() };
    CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC =
        Self { offset: ULongLong(gap(u)? as u64), arrayDesc: u.arbitrary()?, numLevels: u.int_in_range(1..=3)?, ..Self::default() };
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC = Self { r#type: u.arbitrary()?, handle: u.arbitrary::<Win32Handle>()?.into(), ..Self::default() };
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS = Self { flags: u.arbitrary()?, ..Self::default() };
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS = Self { flags: u.arbitrary()?, ..Self::default() };
    TensorMapTiledArgs = tensor(u, 1)?;
    TensorMapIm2colArgs = patches(u)?;
    TensorMapIm2colWideArgs = {
        let args = TensorMapIm2colArgs { swizzle: CU_TENSOR_MAP_SWIZZLE_128B, ..patches(u)? };
        Self { args, mode: u.arbitrary()?, ..Self::default() }
    };
}

fn tensor(u: &mut Unstructured, lowest_rank: u32) -> Result<TensorMapTiledArgs> {
    let mut args = TensorMapTiledArgs {
        tensorDataType: u.arbitrary()?,
        tensorRank: u.int_in_range(lowest_rank..=5)?,
        globalAddress: CUdeviceptr(address(u)? as u64),
        boxDim: box_size(u)?,
        elementStrides: [1; 5],
        ..Default::default()
    };
    for dimension in &mut args.globalDim {
        *dimension = size(u)? as u64;
    }
    for stride in &mut args.globalStrides {
        *stride = 32 * small(u)? as u64;
    }
    options(
        args,
        u,
        &[
            |args, u| Ok(TensorMapTiledArgs { interleave: u.arbitrary()?, ..args }),
            |args, u| Ok(TensorMapTiledArgs { swizzle: u.arbitrary()?, ..args }),
            |args, u| Ok(TensorMapTiledArgs { l2Promotion: u.arbitrary()?, oobFill: u.arbitrary()?, ..args }),
        ],
    )
}

fn patches(u: &mut Unstructured) -> Result<TensorMapIm2colArgs> {
    let args = tensor(u, 3)?;
    let mut corner = || Ok(u.arbitrary::<[i8; 3]>()?.map(|offset| i32::from(offset % 3)));
    Ok(TensorMapIm2colArgs::new(&args, corner()?, corner()?))
}

impl<const AXES: usize> Arbitrary<'_> for Im2col<AXES> {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        fn few<const AXES: usize>(u: &mut Unstructured, least: u32) -> Result<[u32; AXES]> {
            let mut list = [0; AXES];
            for entry in &mut list {
                *entry = if one_in(u, 16)? { edge(u)? as u32 } else { u.int_in_range(least..=2)? };
            }
            Ok(list)
        }
        let choices: &[Choice<Self>] = &[
            |filter, u| Ok(filter.uneven_padding(few(u, 0)?, few(u, 0)?)),
            |filter, u| Ok(filter.stride(few(u, 1)?).dilation(few(u, 1)?)),
            |filter, u| Ok(filter.channels(box_size::<1>(u)?[0])),
            |filter, u| Ok(filter.swizzle(u.arbitrary::<Swizzle>()?).l2_promotion(u.arbitrary()?)),
            |filter, u| Ok(filter.interleave(u.arbitrary()?)),
            |filter, u| Ok(filter.wide(u.arbitrary()?).swizzle(Swizzle::Bytes128)),
            |filter, _| Ok(filter.nan_fill()),
        ];
        options(Self::new(few(u, 1)?).pixels(size(u)? as u32), u, choices)
    }
}

impl<const RANK: usize> Arbitrary<'_> for Tiling<RANK> {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        let choices: &[Choice<Self>] = &[
            |tiling, _| Ok(tiling.nan_fill()),
            |tiling, u| Ok(tiling.swizzle(u.arbitrary::<Swizzle>()?)),
            |tiling, u| Ok(tiling.interleave(u.arbitrary()?)),
            |tiling, u| Ok(tiling.l2_promotion(u.arbitrary()?)),
            |tiling, u| Ok(tiling.element_strides([u.int_in_range(0..=9)?; RANK])),
        ];
        options(Self::new(box_size(u)?), u, choices)
    }
}

type Choice<T> = fn(T, &mut Unstructured) -> Result<T>;

/// `value` after none, one or a few of a builder's methods.
fn options<T>(mut value: T, u: &mut Unstructured, choices: &[Choice<T>]) -> Result<T> {
    while one_in(u, 2)? {
        value = u.choose(choices)?(value, u)?;
    }
    Ok(value)
}

fn format(u: &mut Unstructured, only_plain: bool) -> Result<Format> {
    let formats = || Format::all().filter(move |format| !only_plain || format.encoding() == Encoding::Plain);
    let index = u.choose_index(formats().count())?;
    formats().nth(index).ok_or(arbitrary::Error::EmptyChoose)
}

fn box_size<const RANK: usize>(u: &mut Unstructured) -> Result<[u32; RANK]> {
    let mut sizes = [0; RANK];
    for (axis, slot) in sizes.iter_mut().enumerate() {
        *slot = if axis == 0 { 16 << u.int_in_range(0..=3)? } else { size(u)? as u32 };
    }
    Ok(sizes)
}

fn copy(u: &mut Unstructured) -> Result<CUDA_MEMCPY3D> {
    let Extent { width, height, depth } = u.arbitrary()?;
    let mut copy = CUDA_MEMCPY3D { WidthInBytes: width, Height: height, Depth: depth, ..Default::default() };
    let mut end = || {
        let Origin { x, y, z } = u.arbitrary()?;
        let base = address(u)?;
        let pitch = x.wrapping_add(width).wrapping_add(gap(u)?);
        let rows = y.wrapping_add(height).wrapping_add(gap(u)?);
        Ok((x, y, z, pitch, rows, (u.arbitrary()?, HostPtr(base), CUdeviceptr(base as u64), CUarray(base))))
    };
    let (src, dst);
    (copy.srcXInBytes, copy.srcY, copy.srcZ, copy.srcPitch, copy.srcHeight, src) = end()?;
    (copy.dstXInBytes, copy.dstY, copy.dstZ, copy.dstPitch, copy.dstHeight, dst) = end()?;
    (copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray) = src;
    (copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray) = dst;
    Ok(copy)
}

fn operand(u: &mut Unstructured, width: usize, height: usize) -> Result<CUmemcpy3DOperand> {
    let tag = u.arbitrary()?;
    let base = address(u)?;
    let op = if tag == CU_MEMCPY_OPERAND_TYPE_ARRAY {
        OperandArray { array: CUarray(base), offset: u.arbitrary()? }.into()
    } else {
        let row = width.wrapping_add(gap(u)?);
        let rows = height.wrapping_add(gap(u)?);
        OperandPointer {
            ptr: CUdeviceptr(base as u64),
            rowLength: row,
            layerHeight: rows,
            ..Default::default()
        }
        .into()
    };
    Ok(CUmemcpy3DOperand { r#type: tag, op, ..Default::default() })
}
