//! The blocks that import memory and semaphores from another API, such as Vulkan or Direct3D.

use super::array::CUDA_ARRAY3D_DESCRIPTOR;
use super::handles::{HostPtr, Padding, ULongLong};

c_enums! {
    /// What kind of handle names the memory. It selects the live arm of an [`ExternalMemoryUnion`].
    enum CUexternalMemoryHandleType {
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD = 1,
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32 = 2,
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT = 3,
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP = 4,
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE = 5,
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE = 6,
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE_KMT = 7,
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF = 8,
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD = 9 @ 13000,
    }

    /// What kind of handle names the semaphore. It selects the live arm of an [`ExternalSemaphoreUnion`].
    enum CUexternalSemaphoreHandleType {
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD = 1,
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32 = 2,
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_KMT = 3,
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE = 4,
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_FENCE = 5,
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_NVSCISYNC = 6,
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX = 7,
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX_KMT = 8,
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD = 9,
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_WIN32 = 10,
    }
}

c_flags! {
    /// How the other API allocated the memory.
    flags ExternalMemoryFlags("CUDA_EXTERNAL_MEMORY_") {
        DEDICATED = 0x1,
    }

    /// Options of a signal, which only NvSciSync semaphores have.
    flags SemaphoreSignalFlags("CUDA_EXTERNAL_SEMAPHORE_SIGNAL_") {
        SKIP_NVSCIBUF_MEMSYNC = 0x1,
    }

    /// Options of a wait, which only NvSciSync semaphores have.
    flags SemaphoreWaitFlags("CUDA_EXTERNAL_SEMAPHORE_WAIT_") {
        SKIP_NVSCIBUF_MEMSYNC = 0x2,
    }
}

c_structs! {
    /// The `win32` arm of an [`ExternalMemoryUnion`] or an [`ExternalSemaphoreUnion`].
    #[derive(Debug, Eq, Hash)]
    struct Win32Handle {
        handle: HostPtr,
        /// A wide string that ends in a NUL.
        name: HostPtr,
    }

    /// The value of a timeline semaphore or a Direct3D fence.
    #[derive(Debug, Eq, Hash)]
    struct SemaphoreFence {
        value: ULongLong,
    }

    /// The key with which a signal releases a keyed mutex.
    #[derive(Debug, Eq, Hash)]
    struct SignalKeyedMutex {
        key: ULongLong,
    }

    /// The key with which a wait acquires a keyed mutex.
    #[derive(Debug, Eq, Hash)]
    struct WaitKeyedMutex {
        key: ULongLong,
        timeoutMs: u32,
        _pad0: Padding,
    }

    /// The `params` of a signal. The semaphore's type says which field counts.
    #[derive(Debug, Eq, Hash)]
    struct SignalValues {
        fence: SemaphoreFence,
        nvSciSync: NvSciSyncUnion,
        keyedMutex: SignalKeyedMutex,
        reserved: [u32; 12],
    }

    /// The `params` of a wait. The semaphore's type says which field counts.
    #[derive(Debug, Eq, Hash)]
    struct WaitValues {
        fence: SemaphoreFence,
        nvSciSync: NvSciSyncUnion,
        keyedMutex: WaitKeyedMutex,
        reserved: [u32; 10],
    }
}

c_union! {
    /// The `handle` field of a [`CUDA_EXTERNAL_MEMORY_HANDLE_DESC`].
    union ExternalMemoryUnion([u64; 2]) {
        fd: i32,
        win32: Win32Handle,
        nvSciBufObject: HostPtr,
    }
}

c_union! {
    /// The `handle` field of a [`CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC`].
    union ExternalSemaphoreUnion([u64; 2]) {
        fd: i32,
        win32: Win32Handle,
        nvSciSyncObj: HostPtr,
    }
}

c_union! {
    /// The `nvSciSync` field of a signal or a wait.
    union NvSciSyncUnion([u64; 1]) {
        fence: HostPtr,
        reserved: ULongLong,
    }
}

mirrors! {
    /// Memory that another API has exported.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
        r#type: CUexternalMemoryHandleType,
        _pad0: Padding,
        handle: ExternalMemoryUnion,
        /// The size of the whole allocation, in bytes.
        size: ULongLong,
        flags: ExternalMemoryFlags,
        reserved: [u32; 16],
        _pad1: Padding,
    }

    /// A range of imported memory, in bytes, to map as a buffer.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
        offset: ULongLong,
        size: ULongLong,
        flags: u32,
        reserved: [u32; 16],
        _pad0: Padding,
    }

    /// An image in imported memory, to map as a mipmapped array.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
        /// Where the image is bound, in bytes.
        offset: ULongLong,
        /// That of level 0.
        arrayDesc: CUDA_ARRAY3D_DESCRIPTOR,
        numLevels: u32,
        reserved: [u32; 16],
        _pad0: Padding,
    }

    /// A semaphore that another API has exported.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
        r#type: CUexternalSemaphoreHandleType,
        _pad0: Padding,
        handle: ExternalSemaphoreUnion,
        flags: u32,
        reserved: [u32; 16],
        _pad1: Padding,
    }

    /// One signal of an imported semaphore.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS {
        params: SignalValues,
        flags: SemaphoreSignalFlags,
        reserved: [u32; 16],
        _pad0: Padding,
    }

    /// One wait for an imported semaphore.
    #[derive(Debug, Eq, Hash)]
    struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS {
        params: WaitValues,
        flags: SemaphoreWaitFlags,
        reserved: [u32; 16],
        _pad0: Padding,
    }

    /// The number by which other APIs know a device.
    #[derive(Debug, Eq, Hash)]
    struct CUuuid {
        bytes: [super::handles::Char; 16],
    }
}
