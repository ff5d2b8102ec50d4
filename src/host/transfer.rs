//! Turns the ends of copies and fills into checked work.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::records::{Allocation, Kind};
use super::state::State;
use super::work::{Region, Size, Work};
use super::{Answer, OrInvalid, require};
use crate::raw::*;

static STAGES_PAGEABLE: AtomicBool = AtomicBool::new(false);

/// From now on in this process, an async copy has finished with its pageable memory when the call returns.
///
/// Real drivers do so without promising it, and many programs rely on that, cudarc among them. By default such a copy
/// is held back like any other, which finds code that ends a borrow too early.
pub fn stage_pageable_copies() {
    STAGES_PAGEABLE.store(true, Relaxed);
}

/// One end of a copy, as the blocks spell it.
#[derive(Clone, Copy, Default)]
pub(super) struct BlockEnd {
    pub tag: CUmemorytype,
    /// An address, or an array's handle.
    pub base: usize,
    /// Bytes, rows and slices.
    pub origin: [usize; 3],
    pub pitch: usize,
    pub slice_height: usize,
}

impl BlockEnd {
    pub fn at(tag: CUmemorytype, base: usize) -> Self {
        Self { tag, base, ..Self::default() }
    }

    pub fn device(pointer: CUdeviceptr) -> Self {
        Self::at(CU_MEMORYTYPE_DEVICE, pointer.0 as usize)
    }

    pub fn unified(pointer: CUdeviceptr) -> Self {
        Self::at(CU_MEMORYTYPE_UNIFIED, pointer.0 as usize)
    }

    pub fn host(address: usize) -> Self {
        Self::at(CU_MEMORYTYPE_HOST, address)
    }

    pub fn array(array: CUarray, x: usize) -> Self {
        Self { origin: [x, 0, 0], ..Self::at(CU_MEMORYTYPE_ARRAY, array.0) }
    }

    fn tagged(tag: CUmemorytype, host: HostPtr, device: CUdeviceptr, array: CUarray) -> Self {
        match tag {
            CU_MEMORYTYPE_HOST => Self::host(host.0),
            CU_MEMORYTYPE_ARRAY => Self::array(array, 0),
            _ => Self::at(tag, device.0 as usize),
        }
    }
}

/// A copy that has not been checked.
pub(super) struct Transfer {
    pub src: BlockEnd,
    pub dst: BlockEnd,
    pub size: Size,
}

impl Transfer {
    pub fn row(dst: BlockEnd, src: BlockEnd, bytes: usize) -> Self {
        Self { src, dst, size: [bytes, 1, 1] }
    }

    pub fn of(block: impl Into<CUDA_MEMCPY3D>) -> Self {
        let b = block.into();
        Self {
            src: BlockEnd {
                origin: [b.srcXInBytes, b.srcY, b.srcZ],
                pitch: b.srcPitch,
                slice_height: b.srcHeight,
                ..BlockEnd::tagged(b.srcMemoryType, b.srcHost, b.srcDevice, b.srcArray)
            },
            dst: BlockEnd {
                origin: [b.dstXInBytes, b.dstY, b.dstZ],
                pitch: b.dstPitch,
                slice_height: b.dstHeight,
                ..BlockEnd::tagged(b.dstMemoryType, b.dstHost, b.dstDevice, b.dstArray)
            },
            size: [b.WidthInBytes, b.Height, b.Depth],
        }
    }
}

impl State {
    pub fn region(&mut self, end: BlockEnd, size: Size) -> Answer<Region> {
        let reaches =
            |axis: usize, limit| end.origin[axis].checked_add(size[axis]).is_some_and(|to| to <= limit);
        if end.tag == CU_MEMORYTYPE_ARRAY {
            let storage = self.arrays.get(end.base)?.storage.as_ref().or_invalid()?;
            let pitch = storage.elements.width * storage.element_bytes;
            let rows = storage.elements.height;
            require(reaches(0, pitch) && reaches(1, rows) && reaches(2, storage.elements.depth))?;
            return Region::new(Some(&storage.block), storage.block.address, end.origin, (pitch, rows), size);
        }

        let allocation = self.allocation_at(end.base).map(|found| &found.value);
        let base = match (end.tag, allocation) {
            (CU_MEMORYTYPE_HOST | CU_MEMORYTYPE_UNIFIED, None) => end.base,
            (tag, Some(Allocation { kind, block, .. })) => {
                let offset = match tag {
                    CU_MEMORYTYPE_HOST if *kind != Kind::Device => block.host_offset(end.base),
                    CU_MEMORYTYPE_DEVICE => block.device_offset(end.base),
                    CU_MEMORYTYPE_UNIFIED => block.offset(end.base),
                    _ => None,
                };
                block.address + offset.or_invalid()?
            }
            _ => return Err(CUDA_ERROR_INVALID_VALUE),
        };
        require(end.pitch == 0 || reaches(0, end.pitch))?;
        require(end.slice_height == 0 || reaches(1, end.slice_height))?;
        // Zero stands for the smallest step that holds the box and its origin.
        let step = |given, axis: usize| match given {
            0 => end.origin[axis].checked_add(size[axis]).or_invalid(),
            given => Ok(given),
        };
        let steps = (step(end.pitch, 0)?, step(end.slice_height, 1)?);

        Region::new(allocation.map(|found| &found.block), base, end.origin, steps, size)
    }

    pub fn copy_work(&mut self, copy: &Transfer) -> Answer<Work> {
        if copy.size.contains(&0) {
            return Ok(Work::Nothing);
        }
        let src = self.region(copy.src, copy.size)?;
        let dst = self.region(copy.dst, copy.size)?;
        Ok(Work::Copy { src, dst, _staging: None })
    }

    pub fn copy_async(&mut self, copy: Transfer, stream: CUstream) -> Answer {
        self.current()?;
        let work = self.copy_work(&copy)?;
        let is_captured = self.stream(stream)?.capture.is_some();
        let holds_pageable = !STAGES_PAGEABLE.load(Relaxed) || is_captured;
        let is_within_host = self.is_host(copy.src) && self.is_host(copy.dst);
        match work {
            // The real driver makes this copy on the calling thread.
            Work::Copy { ref src, ref dst, .. }
                if is_within_host && !is_captured && !src.is_pageable() && !dst.is_pageable() =>
            {
                self.awaited = Some(self.enqueue(stream, Vec::new(), work)?);
                Ok(())
            }
            _ if holds_pageable => self.submit(stream, work),
            Work::Copy { ref dst, .. } if dst.is_pageable() => {
                self.awaited = Some(self.enqueue(stream, Vec::new(), work)?);
                Ok(())
            }
            Work::Copy { src, dst, .. } if src.is_pageable() => self.submit(stream, Work::staged(src, dst)?),
            _ => self.submit(stream, work),
        }
    }

    /// A "synchronous" copy, which waits only as long as its host memory is in use.
    pub fn copy(&mut self, copy: Transfer) -> Answer {
        self.current()?;
        let from_host = self.is_host(copy.src);
        let to_host = self.is_host(copy.dst);
        match self.copy_work(&copy)? {
            Work::Nothing => Ok(()),
            Work::Copy { src, dst, .. } if src.is_pageable() && !to_host => {
                let earlier = self.tail(CU_STREAM_LEGACY)?;
                if self.queue.run_up_to(earlier) && self.queue.result(earlier).is_ok() {
                    return self.submit(CU_STREAM_LEGACY, Work::staged(src, dst)?);
                }
                self.finish(Work::Copy { src, dst, _staging: None })
            }
            work if from_host || to_host => self.finish(work),
            work => self.submit(CU_STREAM_LEGACY, work),
        }
    }

    /// Runs `work` on the legacy stream before the call returns.
    pub fn finish(&mut self, work: Work) -> Answer {
        self.awaited = Some(self.enqueue(CU_STREAM_LEGACY, Vec::new(), work)?);
        Ok(())
    }

    pub fn is_host(&self, end: BlockEnd) -> bool {
        let is_pinned_or_pageable =
            || self.allocation_at(end.base).is_none_or(|found| found.value.kind.is_page_locked());
        end.tag == CU_MEMORYTYPE_HOST || end.tag != CU_MEMORYTYPE_ARRAY && is_pinned_or_pageable()
    }

    pub fn fill_work(&mut self, fill: &CUDA_MEMSET_NODE_PARAMS) -> Answer<Work> {
        let element_bytes = fill.elementSize as usize;
        require(matches!(element_bytes, 1 | 2 | 4))?;
        if fill.width == 0 || fill.height == 0 {
            return Ok(Work::Nothing);
        }
        let row = fill.width.checked_mul(element_bytes).or_invalid()?;
        let pitch = if fill.height == 1 { row } else { fill.pitch };
        let end = BlockEnd { pitch, ..BlockEnd::device(fill.dst) };
        require(
            pitch >= row && pitch.is_multiple_of(element_bytes) && end.base.is_multiple_of(element_bytes),
        )?;
        Ok(Work::Fill { dst: self.region(end, [row, fill.height, 1])?, value: fill.value, element_bytes })
    }
}
