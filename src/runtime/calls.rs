//! The one driver call that carries out a checked copy or fill.

use super::pending::{Usage, Use};
use super::{Context, Error};
use crate::block::{Memset, Transfer};
use crate::driver::{Driver, DriverError};
use crate::raw::{CUDA_MEMSET_NODE_PARAMS, CUstream, HostPtr};
use crate::view::{Memory, Region};

impl Region<'_> {
    pub(crate) const fn is_on_host(&self) -> bool {
        matches!(self.memory, Memory::Host | Memory::Pinned)
    }

    /// Whether the region is device memory, or an array, of another context.
    fn is_remote(&self, context: &Context) -> bool {
        !self.is_on_host() && self.owner.is_some_and(|owner| owner.context() != context.as_raw())
    }
}

impl Transfer<'_> {
    pub(crate) const fn is_empty(&self) -> bool {
        self.src.layout.is_empty()
    }

    /// Whether the copy needs a peer call when it is made in `context`.
    pub(crate) fn leaves(&self, context: &Context) -> bool {
        self.src.is_remote(context) || self.dst.is_remote(context)
    }

    /// The same copy as one row, if neither end has gaps. The driver pays for each row.
    pub(crate) fn flattened(&self) -> Option<Self> {
        let flat = |region: Region<'_>| {
            let linear = !region.is_array() && region.layout.is_contiguous();
            linear.then(|| region.layout.reshape(region.layout.extent().count().ok()?).ok())?
        };
        Some(Self {
            src: Region { layout: flat(self.src)?, ..self.src },
            dst: Region { layout: flat(self.dst)?, ..self.dst },
        })
    }

    /// The header lets `cuMemcpy2D` refuse pitches within a device unless `cuMemAllocPitch` gave them.
    fn suits_the_2d_call(&self, context: &Context) -> bool {
        let alignment = context.limits().texture_alignment_bytes;
        let is_regular =
            |region: &Region| region.is_array() || region.layout.pitch_bytes().is_multiple_of(alignment);
        self.src.is_on_host() || self.dst.is_on_host() || (is_regular(&self.src) && is_regular(&self.dst))
    }

    /// Makes the driver call: the asynchronous one if there is a `stream`.
    ///
    /// # Safety
    /// `context` is current and `stream` is one of its streams. The copy is not empty, and both ends stay
    /// alive, and free of conflicting uses, until it has finished.
    pub(crate) unsafe fn issue(&self, context: &Context, stream: Option<CUstream>) -> Result<(), Error> {
        self.check(context.limits())?;
        let driver = context.driver();
        // SAFETY: each block is spelled from the checked regions, and the rest is the caller's promise.
        let issued = unsafe {
            if self.leaves(context) {
                let block = self.flattened().unwrap_or(*self).to_peer(context.as_raw());
                match stream {
                    Some(stream) => driver.cuMemcpy3DPeerAsync(&block, stream),
                    None => driver.cuMemcpy3DPeer(&block),
                }
            } else if let Some(flat) = self.flattened() {
                flat.issue_flat(driver, stream)
            } else {
                match (self.to_2d(), self.suits_the_2d_call(context), stream) {
                    (Ok(block), true, Some(stream)) => driver.cuMemcpy2DAsync(&block, stream),
                    (Ok(block), true, None) => driver.cuMemcpy2D(&block),
                    (Ok(block), false, None) => driver.cuMemcpy2DUnaligned(&block),
                    (_, _, Some(stream)) => driver.cuMemcpy3DAsync(&self.to_3d(), stream),
                    (_, _, None) => driver.cuMemcpy3D(&self.to_3d()),
                }
            }
        };
        Ok(issued?)
    }

    /// # Safety
    /// As for `issue`, and both ends are one linear row.
    unsafe fn issue_flat(&self, driver: &Driver, stream: Option<CUstream>) -> Result<(), DriverError> {
        let (src, dst, bytes) = (self.src.device_ptr(), self.dst.device_ptr(), self.src.layout.row_bytes());
        let (src_host, dst_host) = (HostPtr(self.src.base).as_ptr(), HostPtr(self.dst.base).as_ptr());
        // SAFETY: the caller's promise.
        unsafe {
            match (self.src.is_on_host(), self.dst.is_on_host(), stream) {
                (true, true, None) => driver.cuMemcpy(dst, src, bytes),
                (true, true, Some(stream)) => driver.cuMemcpyAsync(dst, src, bytes, stream),
                (true, false, None) => driver.cuMemcpyHtoD(dst, src_host, bytes),
                (true, false, Some(stream)) => driver.cuMemcpyHtoDAsync(dst, src_host, bytes, stream),
                (false, true, None) => driver.cuMemcpyDtoH(dst_host, src, bytes),
                (false, true, Some(stream)) => driver.cuMemcpyDtoHAsync(dst_host, src, bytes, stream),
                (false, false, None) => driver.cuMemcpyDtoD(dst, src, bytes),
                (false, false, Some(stream)) => driver.cuMemcpyDtoDAsync(dst, src, bytes, stream),
            }
        }
    }
}

impl Memset<'_> {
    pub(super) const fn usage(&self) -> Use<'_> {
        Use { owner: self.dst.owner, usage: Usage::Write }
    }

    /// # Safety
    /// As for `Transfer::issue`.
    pub(super) unsafe fn issue(&self, driver: &Driver, stream: CUstream) -> Result<(), Error> {
        for CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height } in self.blocks() {
            // SAFETY: each block is checked and lies in the view, and the rest is the caller's promise.
            unsafe {
                match (elementSize, height) {
                    (1, 1) => driver.cuMemsetD8Async(dst, value as u8, width, stream),
                    (2, 1) => driver.cuMemsetD16Async(dst, value as u16, width, stream),
                    (_, 1) => driver.cuMemsetD32Async(dst, value, width, stream),
                    (1, _) => driver.cuMemsetD2D8Async(dst, pitch, value as u8, width, height, stream),
                    (2, _) => driver.cuMemsetD2D16Async(dst, pitch, value as u16, width, height, stream),
                    (_, _) => driver.cuMemsetD2D32Async(dst, pitch, value, width, height, stream),
                }?;
            }
        }
        Ok(())
    }
}
