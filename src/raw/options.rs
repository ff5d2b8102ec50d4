//! The options of contexts, streams, events, allocations and modules.

c_enums! {
    /// How `cuStreamWaitValue32` compares.
    enum CUstreamWaitValue_flags {
        CU_STREAM_WAIT_VALUE_GEQ = 0,
        CU_STREAM_WAIT_VALUE_EQ = 1,
        CU_STREAM_WAIT_VALUE_AND = 2,
        CU_STREAM_WAIT_VALUE_NOR = 3,
    }

    /// A resource limit of a context.
    enum CUlimit {
        CU_LIMIT_STACK_SIZE = 0,
        CU_LIMIT_PRINTF_FIFO_SIZE = 1,
        CU_LIMIT_MALLOC_HEAP_SIZE = 2,
        CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH = 3,
        CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT = 4,
        CU_LIMIT_MAX_L2_FETCH_GRANULARITY = 5,
        CU_LIMIT_PERSISTING_L2_CACHE_SIZE = 6,
        CU_LIMIT_SHMEM_SIZE = 7 @ 12080,
        CU_LIMIT_CIG_ENABLED = 8 @ 12080,
        CU_LIMIT_CIG_SHMEM_FALLBACK_ENABLED = 9 @ 12080,
        CU_LIMIT_PER_BLOCK_MEMORY_SIZE = 10 @ 13050,
    }

    /// How on-chip memory is divided between L1 cache and shared memory.
    enum CUfunc_cache {
        CU_FUNC_CACHE_PREFER_NONE = 0,
        CU_FUNC_CACHE_PREFER_SHARED = 1,
        CU_FUNC_CACHE_PREFER_L1 = 2,
        CU_FUNC_CACHE_PREFER_EQUAL = 3,
    }

    /// The width of a shared-memory bank.
    enum CUsharedconfig {
        CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE = 0,
        CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE = 1,
        CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE = 2,
    }

    /// Whether a stream is being captured into a graph.
    enum CUstreamCaptureStatus {
        CU_STREAM_CAPTURE_STATUS_NONE = 0,
        CU_STREAM_CAPTURE_STATUS_ACTIVE = 1,
        CU_STREAM_CAPTURE_STATUS_INVALIDATED = 2,
    }

    /// Which threads a capture restricts.
    enum CUstreamCaptureMode {
        CU_STREAM_CAPTURE_MODE_GLOBAL = 0,
        CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
        CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    }

    /// An option of the PTX compiler.
    enum CUjit_option {
        CU_JIT_MAX_REGISTERS = 0,
        CU_JIT_THREADS_PER_BLOCK = 1,
        CU_JIT_WALL_TIME = 2,
        CU_JIT_INFO_LOG_BUFFER = 3,
        CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES = 4,
        CU_JIT_ERROR_LOG_BUFFER = 5,
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
        CU_JIT_OPTIMIZATION_LEVEL = 7,
        CU_JIT_TARGET_FROM_CUCONTEXT = 8,
        CU_JIT_TARGET = 9,
        CU_JIT_FALLBACK_STRATEGY = 10,
        CU_JIT_GENERATE_DEBUG_INFO = 11,
        CU_JIT_LOG_VERBOSE = 12,
        CU_JIT_GENERATE_LINE_INFO = 13,
        CU_JIT_CACHE_MODE = 14,
        CU_JIT_NEW_SM3X_OPT = 15,
        CU_JIT_FAST_COMPILE = 16,
        CU_JIT_GLOBAL_SYMBOL_NAMES = 17,
        CU_JIT_GLOBAL_SYMBOL_ADDRESSES = 18,
        CU_JIT_GLOBAL_SYMBOL_COUNT = 19,
        CU_JIT_LTO = 20,
        CU_JIT_FTZ = 21,
        CU_JIT_PREC_DIV = 22,
        CU_JIT_PREC_SQRT = 23,
        CU_JIT_FMA = 24,
        CU_JIT_REFERENCED_KERNEL_NAMES = 25,
        CU_JIT_REFERENCED_KERNEL_COUNT = 26,
        CU_JIT_REFERENCED_VARIABLE_NAMES = 27,
        CU_JIT_REFERENCED_VARIABLE_COUNT = 28,
        CU_JIT_OPTIMIZE_UNUSED_DEVICE_VARIABLES = 29,
        CU_JIT_POSITION_INDEPENDENT_CODE = 30 @ 12000,
        CU_JIT_MIN_CTA_PER_SM = 31 @ 12040,
        CU_JIT_MAX_THREADS_PER_BLOCK = 32 @ 12040,
        CU_JIT_OVERRIDE_DIRECTIVE_VALUES = 33 @ 12040,
        CU_JIT_SPLIT_COMPILE = 34 @ 13000,
        CU_JIT_BINARY_LOADER_THREAD_COUNT = 35 @ 13020,
    }
}

c_flags! {
    /// How a context waits, and what it maps.
    flags ContextFlags("CU_CTX_") {
        SCHED_SPIN = 0x01,
        SCHED_YIELD = 0x02,
        SCHED_BLOCKING_SYNC = 0x04,
        MAP_HOST = 0x08,
        LMEM_RESIZE_TO_MAX = 0x10,
    }

    /// How a stream orders with the legacy default stream.
    flags StreamFlags("CU_STREAM_") {
        NON_BLOCKING = 0x1,
    }

    /// How an event waits, and whether it keeps time.
    flags EventFlags("CU_EVENT_") {
        BLOCKING_SYNC = 0x1,
        DISABLE_TIMING = 0x2,
    }

    /// How pinned memory is mapped.
    flags HostAllocFlags("CU_MEMHOSTALLOC_") {
        PORTABLE = 0x1,
        DEVICEMAP = 0x2,
        WRITECOMBINED = 0x4,
    }

    /// How registered host memory is mapped.
    flags HostRegisterFlags("CU_MEMHOSTREGISTER_") {
        PORTABLE = 0x1,
        DEVICEMAP = 0x2,
        IOMEMORY = 0x4,
        READ_ONLY = 0x8,
    }

    /// Who may touch managed memory.
    flags AttachFlags("CU_MEM_ATTACH_") {
        GLOBAL = 0x1,
        HOST = 0x2,
        SINGLE = 0x4,
    }
}
