//! The 2D, 3D and peer copy blocks, and the fill block.

use super::handles::{CUarray, CUcontext, CUdeviceptr, HostPtr, Padding};

c_enums! {
    /// Where one end of a copy lives. Zero is not a valid value.
    enum CUmemorytype {
        CU_MEMORYTYPE_HOST = 1,
        CU_MEMORYTYPE_DEVICE = 2,
        CU_MEMORYTYPE_ARRAY = 3,
        CU_MEMORYTYPE_UNIFIED = 4,
    }
}

mirrors! {
    /// A copy of a rectangle.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_MEMCPY2D {
        srcXInBytes: usize,
        srcY: usize,
        srcMemoryType: CUmemorytype,
        _pad0: Padding,
        srcHost: HostPtr,
        srcDevice: CUdeviceptr,
        srcArray: CUarray,
        /// Bytes from one row to the next.
        srcPitch: usize,
        dstXInBytes: usize,
        dstY: usize,
        dstMemoryType: CUmemorytype,
        _pad1: Padding,
        dstHost: HostPtr,
        dstDevice: CUdeviceptr,
        dstArray: CUarray,
        /// Bytes from one row to the next.
        dstPitch: usize,
        WidthInBytes: usize,
        Height: usize,
    }

    /// A copy of a box.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_MEMCPY3D {
        srcXInBytes: usize,
        srcY: usize,
        srcZ: usize,
        srcLOD: usize,
        srcMemoryType: CUmemorytype,
        _pad0: Padding,
        srcHost: HostPtr,
        srcDevice: CUdeviceptr,
        srcArray: CUarray,
        reserved0: HostPtr,
        /// Bytes from one row to the next.
        srcPitch: usize,
        /// Rows from one slice to the next.
        srcHeight: usize,
        dstXInBytes: usize,
        dstY: usize,
        dstZ: usize,
        dstLOD: usize,
        dstMemoryType: CUmemorytype,
        _pad1: Padding,
        dstHost: HostPtr,
        dstDevice: CUdeviceptr,
        dstArray: CUarray,
        reserved1: HostPtr,
        /// Bytes from one row to the next.
        dstPitch: usize,
        /// Rows from one slice to the next.
        dstHeight: usize,
        WidthInBytes: usize,
        Height: usize,
        Depth: usize,
    }

    /// A copy of a box between two contexts.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_MEMCPY3D_PEER {
        srcXInBytes: usize,
        srcY: usize,
        srcZ: usize,
        srcLOD: usize,
        srcMemoryType: CUmemorytype,
        _pad0: Padding,
        srcHost: HostPtr,
        srcDevice: CUdeviceptr,
        srcArray: CUarray,
        srcContext: CUcontext,
        /// Bytes from one row to the next.
        srcPitch: usize,
        /// Rows from one slice to the next.
        srcHeight: usize,
        dstXInBytes: usize,
        dstY: usize,
        dstZ: usize,
        dstLOD: usize,
        dstMemoryType: CUmemorytype,
        _pad1: Padding,
        dstHost: HostPtr,
        dstDevice: CUdeviceptr,
        dstArray: CUarray,
        dstContext: CUcontext,
        /// Bytes from one row to the next.
        dstPitch: usize,
        /// Rows from one slice to the next.
        dstHeight: usize,
        WidthInBytes: usize,
        Height: usize,
        Depth: usize,
    }

    /// A fill of a rectangle with one 8-, 16- or 32-bit value.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_MEMSET_NODE_PARAMS {
        dst: CUdeviceptr,
        /// Bytes from one row to the next.
        pitch: usize,
        value: u32,
        elementSize: u32,
        /// Counts elements, not bytes.
        width: usize,
        height: usize,
    }
}

/// Converts between the copy blocks by the fields that they share.
macro_rules! convert {
    ($from:expr => $to:ident { $($rest:tt)* } $($more:ident)*) => {
        convert!(@ $from => $to { $($rest)* } srcXInBytes srcY srcMemoryType srcHost srcDevice srcArray srcPitch
            dstXInBytes dstY dstMemoryType dstHost dstDevice dstArray dstPitch WidthInBytes Height $($more)*)
    };
    (@ $from:expr => $to:ident { $($rest:tt)* } $($field:ident)*) => {
        $to { $($field: $from.$field,)* $($rest)* ..Default::default() }
    };
}

impl From<CUDA_MEMCPY2D> for CUDA_MEMCPY3D {
    /// The same copy, one slice deep.
    #[inline]
    fn from(copy: CUDA_MEMCPY2D) -> Self {
        convert!(copy => CUDA_MEMCPY3D { Depth: 1, })
    }
}

impl From<CUDA_MEMCPY3D_PEER> for CUDA_MEMCPY3D {
    /// The same copy without its contexts.
    #[inline]
    fn from(copy: CUDA_MEMCPY3D_PEER) -> Self {
        convert!(copy => CUDA_MEMCPY3D {} srcZ srcLOD srcHeight dstZ dstLOD dstHeight Depth)
    }
}

impl CUDA_MEMCPY3D {
    /// The same copy between two contexts.
    #[inline]
    pub fn between(&self, src: CUcontext, dst: CUcontext) -> CUDA_MEMCPY3D_PEER {
        convert!(self => CUDA_MEMCPY3D_PEER { srcContext: src, dstContext: dst, }
            srcZ srcLOD srcHeight dstZ dstLOD dstHeight Depth)
    }

    /// The copy of slice 0, whatever `srcZ`, `dstZ` and `Depth` say.
    #[inline]
    pub(crate) fn without_z(&self) -> CUDA_MEMCPY2D {
        convert!(self => CUDA_MEMCPY2D {})
    }
}
