//! The members of a batch of copies. Unlike the other copy blocks, they count elements.

use core::fmt;

use super::handles::{CUarray, CUdeviceptr, Padding};

c_enums! {
    /// The kind of place that a [`CUmemLocation`] names.
    enum CUmemLocationType {
        CU_MEM_LOCATION_TYPE_INVALID = 0,
        CU_MEM_LOCATION_TYPE_DEVICE = 1,
        CU_MEM_LOCATION_TYPE_HOST = 2 @ 12040,
        CU_MEM_LOCATION_TYPE_HOST_NUMA = 3 @ 12040,
        CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT = 4 @ 12040,
        CU_MEM_LOCATION_TYPE_INVISIBLE = 5 @ 13020,
        CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN = 6 @ 13050,
    }

    /// When a batch may read a source. Zero is not a valid value.
    enum CUmemcpySrcAccessOrder {
        CU_MEMCPY_SRC_ACCESS_ORDER_INVALID = 0 @ 12080,
        CU_MEMCPY_SRC_ACCESS_ORDER_STREAM = 1 @ 12080,
        CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL = 2 @ 12080,
        CU_MEMCPY_SRC_ACCESS_ORDER_ANY = 3 @ 12080,
    }

    /// The live arm of a [`CUmemcpy3DOperand`].
    enum CUmemcpy3DOperandType {
        CU_MEMCPY_OPERAND_TYPE_POINTER = 1 @ 12080,
        CU_MEMCPY_OPERAND_TYPE_ARRAY = 2 @ 12080,
    }
}

c_flags! {
    /// Hints for one member of a batch.
    flags MemcpyFlags("CU_MEMCPY_FLAG_") {
        PREFER_OVERLAP_WITH_COMPUTE = 0x1 @ 12080,
    }
}

c_structs! {
    /// The `localized` arm of a [`CUmemLocation`], which shares its bytes with `id`.
    #[derive(Debug, Eq, Hash)]
    struct LocalityDomain {
        deviceId: u8,
        localityDomainId: u8,
    }

    /// The `ptr` arm of an [`OperandUnion`].
    #[derive(Debug, Eq, Hash)]
    struct OperandPointer {
        ptr: CUdeviceptr,
        /// Elements from one row to the next; zero means packed.
        rowLength: usize,
        /// Rows from one slice to the next; zero means packed.
        layerHeight: usize,
        locHint: CUmemLocation,
    }

    /// The `array` arm of an [`OperandUnion`].
    #[derive(Debug, Eq, Hash)]
    struct OperandArray {
        array: CUarray,
        offset: CUoffset3D,
    }
}

c_union! {
    /// The `op` field of a [`CUmemcpy3DOperand`].
    union OperandUnion([u64; 4]) {
        ptr: OperandPointer,
        array: OperandArray,
    }
}

mirrors! {
    /// Where managed or pageable memory is expected to be.
    #[derive(Debug, Eq, Hash)]
    struct CUmemLocation {
        r#type: CUmemLocationType,
        id: i32,
    }
    also localized: LocalityDomain = id @ 13050;

    /// A position in an array, in elements.
    #[derive(Debug, Eq, Hash)]
    struct CUoffset3D @ 12080 {
        x: usize,
        y: usize,
        z: usize,
    }

    /// A size in elements. Between two pointers an element is one byte.
    #[derive(Debug, Eq, Hash)]
    struct CUextent3D @ 12080 {
        width: usize,
        height: usize,
        depth: usize,
    }

    /// One end of a member of a batch.
    #[derive(Eq, Hash)]
    struct CUmemcpy3DOperand @ 12080 {
        r#type: CUmemcpy3DOperandType,
        _pad0: Padding,
        op: OperandUnion,
    }

    /// One member of a batch.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_MEMCPY3D_BATCH_OP @ 12080 {
        src: CUmemcpy3DOperand,
        dst: CUmemcpy3DOperand,
        extent: CUextent3D,
        srcAccessOrder: CUmemcpySrcAccessOrder,
        flags: MemcpyFlags,
    }
}

impl CUmemLocation {
    /// `id` read as the `localized` arm that CUDA 13.5 lays over it, whatever `type` says.
    pub fn localized(&self) -> LocalityDomain {
        let [deviceId, localityDomainId, ..] = self.id.to_ne_bytes();
        LocalityDomain { deviceId, localityDomainId }
    }
}

impl From<LocalityDomain> for CUmemLocation {
    fn from(domain: LocalityDomain) -> Self {
        let id = i32::from_ne_bytes([domain.deviceId, domain.localityDomainId, 0, 0]);
        Self { r#type: CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN, id }
    }
}

impl fmt::Debug for CUmemcpy3DOperand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("CUmemcpy3DOperand");
        out.field("type", &self.r#type);
        match self.r#type {
            CU_MEMCPY_OPERAND_TYPE_POINTER => out.field("op.ptr", &self.op.ptr()),
            CU_MEMCPY_OPERAND_TYPE_ARRAY => out.field("op.array", &self.op.array()),
            _ => out.field("op", &self.op),
        };
        out.finish()
    }
}
