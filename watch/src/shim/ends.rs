//! The memory that a block names.

use cuda_params::Side;
use cuda_params::raw::*;

use super::block::Block;
use super::objects::array_of;
use crate::order::Region;

/// What a copy or a fill reads or writes.
#[derive(Clone, Copy)]
pub struct End {
    pub side: Side,
    pub tag: CUmemorytype,
    pub region: Region,
    /// The pitch that was given, if there are several rows.
    pub pitch: Option<u64>,
    /// A batch may read its source before its stream gets there.
    pub is_in_stream_order: bool,
}

/// The fields of one end of a block.
pub struct RawEnd {
    side: Side,
    tag: CUmemorytype,
    /// An address, or an array.
    pub base: u64,
    origin: [usize; 3],
    pitch: usize,
    slice_height: usize,
}

impl RawEnd {
    pub fn both(copy: &CUDA_MEMCPY3D) -> [Self; 2] {
        let base = |tag, host: HostPtr, device: CUdeviceptr, array: CUarray| match tag {
            CU_MEMORYTYPE_HOST => host.0 as u64,
            CU_MEMORYTYPE_ARRAY => array.0 as u64,
            _ => device.0,
        };
        let source = Self {
            side: Side::Source,
            tag: copy.srcMemoryType,
            base: base(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray),
            origin: [copy.srcXInBytes, copy.srcY, copy.srcZ],
            pitch: copy.srcPitch,
            slice_height: copy.srcHeight,
        };
        let destination = Self {
            side: Side::Destination,
            tag: copy.dstMemoryType,
            base: base(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray),
            origin: [copy.dstXInBytes, copy.dstY, copy.dstZ],
            pitch: copy.dstPitch,
            slice_height: copy.dstHeight,
        };
        [source, destination]
    }

    fn of_operand(side: Side, operand: &CUmemcpy3DOperand) -> Self {
        let OperandPointer { ptr, rowLength, layerHeight, .. } = operand.op.ptr();
        Self {
            side,
            tag: CU_MEMORYTYPE_UNIFIED,
            base: ptr.0,
            origin: [0; 3],
            pitch: rowLength,
            slice_height: layerHeight,
        }
    }

    fn end(&self, size: [usize; 3]) -> Option<End> {
        let size @ [width, height, depth] = size.map(|n| n as u64);
        let origin @ [x, y, z] = self.origin.map(|n| n as u64);
        // The driver takes a step of 0 as the smallest that holds the box.
        let step = |given: usize, least: Option<u64>| if given == 0 { least } else { Some(given as u64) };
        let region = if self.tag == CU_MEMORYTYPE_ARRAY {
            Region::in_array(self.base as usize, origin, size).filter(|_| self.base != 0)?
        } else {
            let pitch = step(self.pitch, x.checked_add(width))?;
            let slice_height = step(self.slice_height, y.checked_add(height))?;
            let offset = z.checked_mul(slice_height)?.checked_add(y)?.checked_mul(pitch)?.checked_add(x)?;
            Region::pitched(
                self.base.checked_add(offset)?,
                size,
                pitch,
                if depth > 1 { slice_height } else { height },
            )?
        };
        let pitch = (self.pitch != 0 && height > 1).then_some(self.pitch as u64);
        Some(End { side: self.side, tag: self.tag, region, pitch, is_in_stream_order: true })
    }
}

fn array_in(operand: &CUmemcpy3DOperand) -> Option<usize> {
    (operand.r#type == CU_MEMCPY_OPERAND_TYPE_ARRAY).then(|| operand.op.array().array.0)
}

impl Block<'_> {
    fn as_copy(&self) -> Option<CUDA_MEMCPY3D> {
        match *self {
            Self::Flat(copy) | Self::Copy2D(copy) => Some(copy.into()),
            Self::Copy3D(copy) => Some(copy),
            Self::Peer(copy) => Some(copy.into()),
            _ => None,
        }
    }

    fn members(&self) -> &[CUDA_MEMCPY3D_BATCH_OP] {
        match self {
            Self::Member(member) => std::slice::from_ref(member),
            Self::Batch(members, _) => members,
            _ => &[],
        }
    }

    /// Whether each byte is copied to where it is, which changes nothing.
    pub fn copies_onto_itself(&self) -> bool {
        let ends = self.as_copy().map(|copy| RawEnd::both(&copy));
        let places = ends.map(|ends| ends.map(|end| (end.base, end.origin, end.pitch, end.slice_height)));
        places.is_some_and(|[source, destination]| source == destination)
    }

    pub fn arrays(&self) -> Vec<usize> {
        if let Self::Texture(resource, ..) | Self::Surface(resource) = self {
            return Vec::from_iter(array_of(resource));
        }
        let ends = self.as_copy().into_iter().flat_map(|copy| RawEnd::both(&copy));
        let operands = self.members().iter().flat_map(|member| [&member.src, &member.dst]);
        ends.filter(|end| end.tag == CU_MEMORYTYPE_ARRAY)
            .map(|end| end.base as usize)
            .chain(operands.filter_map(array_in))
            .collect()
    }

    /// Visits each end that is not empty, or `None` for one whose bytes cannot be told.
    pub fn ends(&self, visit: &mut dyn FnMut(Option<End>)) {
        if let Some(copy) = self.as_copy() {
            let size = [copy.WidthInBytes, copy.Height, copy.Depth];
            RawEnd::both(&copy).iter().filter(|_| !size.contains(&0)).for_each(|end| visit(end.end(size)));
        } else if let &Self::Fill(CUDA_MEMSET_NODE_PARAMS {
            dst, pitch, elementSize, width, height, ..
        }) = self
        {
            let pitch = if height > 1 { pitch } else { 0 };
            let end = RawEnd {
                side: Side::Destination,
                tag: CU_MEMORYTYPE_DEVICE,
                base: dst.0,
                origin: [0; 3],
                pitch,
                slice_height: 0,
            };
            visit(width.checked_mul(elementSize as usize).and_then(|bytes| end.end([bytes, height, 1])));
        }
        for member in self.members() {
            // With an array, the sizes count its elements.
            if array_in(&member.src).or(array_in(&member.dst)).is_some() {
                visit(None);
                continue;
            }
            let size = [member.extent.width, member.extent.height, member.extent.depth];
            let is_in_stream_order = member.srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
            visit(
                RawEnd::of_operand(Side::Source, &member.src)
                    .end(size)
                    .map(|end| End { is_in_stream_order, ..end }),
            );
            visit(RawEnd::of_operand(Side::Destination, &member.dst).end(size));
        }
    }
}
