//! A checked copy without its types, and each of the driver's ways to spell it.

use crate::geometry::{Axis, Extent, Pitched};
use crate::raw::*;
use crate::rules::{ArrayInfo, Check, Limits};
use crate::view::{Memory, Region};
use crate::violation::{Rule, Side, Violation};

/// Two regions of one extent and element size that share no byte.
#[derive(Clone, Copy, Debug)]
pub struct Transfer<'a> {
    src: Region<'a>,
    dst: Region<'a>,
}

impl<'a> Transfer<'a> {
    /// Pairs the regions of a `View` and a `ViewMut` of one element type. If they differ in extent, an
    /// end with no gaps takes the other's shape, provided it is one row or differs only by axes of length 1.
    #[inline(always)]
    pub(crate) fn new(mut src: Region<'a>, mut dst: Region<'a>) -> Result<Self, Violation> {
        // The types keep the ends apart: a `ViewMut` shares no byte with any other view.
        if src.layout.extent() != dst.layout.extent() || !(Self { src, dst }).is_ordinary() {
            [src.layout, dst.layout] = Self::adapted([src, dst])?;
        }
        Ok(Self { src, dst })
    }

    /// Out of line and on copies of the ends, so that the usual pair stays in registers.
    #[cold]
    fn adapted([src, dst]: [Region<'a>; 2]) -> Result<[Pitched; 2], Violation> {
        let pair = Self { src, dst };
        let pair = if src.layout.extent() == dst.layout.extent() { pair } else { pair.reshaped()? };
        let pair = if pair.is_ordinary() { pair } else { pair.respelled()? };
        Ok([pair.src.layout, pair.dst.layout])
    }

    /// Whether the views' own checks leave no rule to apply: there is no array, and every row's
    /// number fits in the driver's 32 bits.
    #[inline]
    pub(crate) fn is_ordinary(&self) -> bool {
        let is_ordinary = |region: &Region| {
            let Extent { depth, .. } = region.layout.extent();
            !region.is_array()
                && (depth == 1 || region.layout.slice_height().saturating_mul(depth) <= u32::MAX as usize)
        };
        is_ordinary(&self.src) && is_ordinary(&self.dst)
    }

    /// Beside an array the driver trips over strides that mean nothing, so this takes them out.
    fn respelled(self) -> Result<Self, Violation> {
        let respell = |region: Region<'a>| {
            let layout = region.layout;
            let Extent { height, depth, .. } = region.layout.extent();
            if region.is_array() || layout.is_empty() || height > 1 {
                return Ok(region);
            }
            // With one row a slice, the slices themselves are the rows.
            let pitch = if depth > 1 { layout.slice_bytes() } else { layout.row_bytes() };
            Ok(Region { layout: Pitched::new(layout.element_bytes(), layout.extent(), pitch, 1)?, ..region })
        };
        let pair = Self { src: respell(self.src)?, dst: respell(self.dst)? };
        pair.check(&Limits::ANY_DEVICE).map(|()| pair)
    }

    /// Applies all the rules of a copy, unless it [is ordinary](Self::is_ordinary).
    #[inline]
    pub(crate) fn check(&self, limits: &Limits) -> Result<(), Violation> {
        if self.is_ordinary() { Ok(()) } else { (&self.to_3d(), self.arrays()).check(limits) }
    }

    fn arrays(&self) -> [Option<&'a ArrayInfo>; 2] {
        [self.src.array_info(), self.dst.array_info()]
    }

    fn reshaped(self) -> Result<Self, Violation> {
        let Self { src, dst } = self;
        let src_extent = src.layout.extent();
        let dst_extent = dst.layout.extent();
        let long_axes =
            |extent: Extent| Axis::ALL.map(|axis| extent.along(axis)).into_iter().filter(|&size| size != 1);
        let same_but_for_ones = long_axes(src_extent).eq(long_axes(dst_extent));
        let can_adapt = |region: &Region| {
            !region.is_array()
                && (region.layout.is_row() || (same_but_for_ones && region.layout.is_contiguous()))
        };
        let shaped = |row: Region<'a>, extent, side| {
            let layout = row.layout.reshape(extent).map_err(|refusal| match refusal.rule {
                Rule::WrongCount => Violation { rule: Rule::ExtentMismatch, ..refusal },
                _ => refusal,
            });
            layout.map(|layout| Region { layout, ..row }).map_err(Violation::at(side))
        };
        if can_adapt(&dst) {
            return Ok(Self { src, dst: shaped(dst, src_extent, Side::Destination)? });
        }
        if can_adapt(&src) {
            return Ok(Self { src: shaped(src, dst_extent, Side::Source)?, dst });
        }
        for axis in Axis::ALL {
            Rule::ExtentMismatch
                .equal(axis.size_name(), src_extent.along(axis), dst_extent.along(axis))
                .map_err(Violation::at(Side::Source))?;
        }
        Ok(self)
    }

    #[inline]
    pub(crate) const fn extent(&self) -> Extent {
        self.src.layout.extent()
    }

    #[inline]
    pub(crate) fn to_3d(self) -> CUDA_MEMCPY3D {
        let src = FilledEnd::of(&self.src);
        let dst = FilledEnd::of(&self.dst);
        let from = self.src.origin_bytes();
        let to = self.dst.origin_bytes();
        CUDA_MEMCPY3D {
            srcXInBytes: from.x,
            srcY: from.y,
            srcZ: from.z,
            srcMemoryType: src.memory_type,
            srcHost: src.host,
            srcDevice: src.device,
            srcArray: src.array,
            srcPitch: src.pitch,
            srcHeight: src.slice_height,
            dstXInBytes: to.x,
            dstY: to.y,
            dstZ: to.z,
            dstMemoryType: dst.memory_type,
            dstHost: dst.host,
            dstDevice: dst.device,
            dstArray: dst.array,
            dstPitch: dst.pitch,
            dstHeight: dst.slice_height,
            WidthInBytes: self.src.layout.row_bytes(),
            Height: self.extent().height,
            Depth: self.extent().depth,
            ..CUDA_MEMCPY3D::default()
        }
    }

    #[inline]
    pub(crate) fn to_2d(self) -> Result<CUDA_MEMCPY2D, Violation> {
        let mut block = self.to_3d();
        Rule::TooManyAxes.at_most("depth", block.Depth, 1_u32)?;
        Rule::TooManyAxes
            .at_most("z in the array", block.srcZ, 0_u32)
            .map_err(Violation::at(Side::Source))?;
        Rule::TooManyAxes
            .at_most("z in the array", block.dstZ, 0_u32)
            .map_err(Violation::at(Side::Destination))?;
        if block.Depth == 0 {
            block.Height = 0;
        }
        Ok(block.without_z())
    }

    /// An end with no owner gets the context `otherwise`.
    #[inline]
    pub(crate) fn to_peer(self, otherwise: CUcontext) -> CUDA_MEMCPY3D_PEER {
        let context = |region: Region| region.owner.map_or(otherwise, |owner| owner.context());
        self.to_3d().between(context(self.src), context(self.dst))
    }

    pub(crate) fn to_batch_op(self, limits: &Limits) -> Result<CUDA_MEMCPY3D_BATCH_OP, Violation> {
        let Extent { height, depth, .. } = self.extent();
        // A batch counts an array's elements if it has an array, and bytes otherwise.
        let has_array = self.src.is_array() || self.dst.is_array();
        let (unit, width) = if has_array {
            (self.src.layout.element_bytes(), self.extent().width)
        } else {
            (1, self.src.layout.row_bytes())
        };
        let extent = Extent { width, height, depth };
        for axis in Axis::ALL {
            Rule::ZeroSize.at_least(axis.size_name(), extent.along(axis), 1_u32)?;
        }
        let member = CUDA_MEMCPY3D_BATCH_OP {
            src: operand(&self.src, unit).map_err(Violation::at(Side::Source))?,
            dst: operand(&self.dst, unit).map_err(Violation::at(Side::Destination))?,
            extent: CUextent3D { width, height, depth },
            srcAccessOrder: CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
            flags: MemcpyFlags::empty(),
        };
        if !self.is_ordinary() {
            (&member, self.arrays()).check(limits)?;
        }
        Ok(member)
    }
}

#[cfg(feature = "driver")]
impl<'a> Transfer<'a> {
    #[inline]
    pub(crate) const fn src(&self) -> &Region<'a> {
        &self.src
    }

    #[inline]
    pub(crate) const fn dst(&self) -> &Region<'a> {
        &self.dst
    }

    #[inline]
    pub(crate) const fn ends(&self) -> [&Region<'a>; 2] {
        [&self.src, &self.dst]
    }

    /// The same copy at the addresses of another checked one, which differs in nothing else.
    #[inline]
    pub(crate) const fn at(&self, [src, dst]: [usize; 2]) -> Self {
        Self { src: Region { base: src, ..self.src }, dst: Region { base: dst, ..self.dst } }
    }

    #[inline]
    pub(crate) const fn is_empty(&self) -> bool {
        self.src.layout.is_empty()
    }

    #[inline]
    pub(crate) const fn has_host_end(&self) -> bool {
        self.src.is_on_host() || self.dst.is_on_host()
    }

    /// Whether an end is device memory or an array of another context, so that the copy needs a peer call.
    #[inline]
    pub(crate) fn leaves(&self, context: CUcontext) -> bool {
        let is_remote =
            |end: &Region| !end.is_on_host() && end.owner.is_some_and(|owner| owner.context() != context);
        is_remote(&self.src) || is_remote(&self.dst)
    }

    /// The size of the copy, if both ends are linear and have no gaps.
    #[inline]
    pub(crate) fn flat_bytes(&self) -> Option<usize> {
        let is_flat = |end: &Region| !end.is_array() && end.layout.is_contiguous();
        (is_flat(&self.src) && is_flat(&self.dst)).then(|| self.src.layout.packed_bytes())
    }
}

/// The fields of a copy block that one region fills; the others stay zero.
#[derive(Default)]
struct FilledEnd {
    memory_type: CUmemorytype,
    host: HostPtr,
    device: CUdeviceptr,
    array: CUarray,
    pitch: usize,
    slice_height: usize,
}

impl FilledEnd {
    #[inline]
    fn of(region: &Region) -> Self {
        let linear = Self {
            pitch: region.layout.pitch_bytes(),
            slice_height: region.layout.slice_height(),
            ..Self::default()
        };
        match region.memory {
            Memory::Host | Memory::Pinned => {
                Self { memory_type: CU_MEMORYTYPE_HOST, host: HostPtr(region.base), ..linear }
            }
            Memory::Device => {
                Self { memory_type: CU_MEMORYTYPE_DEVICE, device: region.device_ptr(), ..linear }
            }
            Memory::Array { .. } => {
                Self { memory_type: CU_MEMORYTYPE_ARRAY, array: CUarray(region.base), ..Self::default() }
            }
        }
    }
}

fn operand(region: &Region, unit: usize) -> Result<CUmemcpy3DOperand, Violation> {
    let (tag, arm) = match region.memory {
        Memory::Array { origin, .. } => {
            let offset = CUoffset3D { x: origin.x, y: origin.y, z: origin.z };
            (CU_MEMCPY_OPERAND_TYPE_ARRAY, OperandArray { array: CUarray(region.base), offset }.into())
        }
        _ => {
            Rule::PartialElement.multiple_of("pitch", region.layout.pitch_bytes(), unit)?;
            let arm = OperandPointer {
                ptr: region.device_ptr(),
                rowLength: region.layout.pitch_bytes().checked_div(unit).unwrap_or(0),
                layerHeight: region.layout.slice_height(),
                locHint: CUmemLocation::default(),
            };
            (CU_MEMCPY_OPERAND_TYPE_POINTER, arm.into())
        }
    };
    Ok(CUmemcpy3DOperand { r#type: tag, op: arm, ..CUmemcpy3DOperand::default() })
}
