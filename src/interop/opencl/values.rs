//! The types that OpenCL's integers and strings stand for.

use opencl3::{command_queue as queue, device};

/// What a query's answer can become.
pub(super) trait Answer<Raw> {
    fn from_raw(raw: Raw) -> Self;
}

impl<T> Answer<T> for T {
    fn from_raw(raw: T) -> Self {
        raw
    }
}

/// A space-separated list.
pub(super) fn words(list: String) -> Vec<String> {
    list.split_whitespace().map(String::from).collect()
}

/// A semicolon-separated list. Drivers pad it, and end it with a separator.
pub(super) fn items(list: String) -> Vec<String> {
    list.split(';').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}

/// A value as text.
pub(super) trait Text {
    fn text(&self) -> String;
}

macro_rules! displayed {
    ($($type:ty)*) => {$(
        impl Text for $type {
            fn text(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

displayed!(bool u32 u64 usize String);

impl<T: Text> Text for Vec<T> {
    fn text(&self) -> String {
        self.iter().map(T::text).collect::<Vec<_>>().join(" ")
    }
}

macro_rules! flags {
    ($($(#[$meta:meta])* $name:ident { $($flag:ident = $module:ident::$constant:ident,)* })*) => {$(
        bitflags::bitflags! {
            $(#[$meta])*
            ///
            /// Bits that have no name here are kept.
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub struct $name: u64 {$(
                #[doc = concat!("`", stringify!($constant), "`.")]
                const $flag = $module::$constant;
            )*}
        }

        impl Answer<u64> for $name {
            fn from_raw(raw: u64) -> Self {
                Self::from_bits_retain(raw)
            }
        }

        impl Text for $name {
            fn text(&self) -> String {
                self.0.to_string()
            }
        }
    )*};
}

flags! {
    /// What kind of device it is.
    DeviceType {
        DEFAULT = device::CL_DEVICE_TYPE_DEFAULT,
        CPU = device::CL_DEVICE_TYPE_CPU,
        GPU = device::CL_DEVICE_TYPE_GPU,
        ACCELERATOR = device::CL_DEVICE_TYPE_ACCELERATOR,
        CUSTOM = device::CL_DEVICE_TYPE_CUSTOM,
    }
    /// What one floating-point type can do. Empty if the device lacks the type.
    FpConfig {
        DENORM = device::CL_FP_DENORM,
        INF_NAN = device::CL_FP_INF_NAN,
        ROUND_TO_NEAREST = device::CL_FP_ROUND_TO_NEAREST,
        ROUND_TO_ZERO = device::CL_FP_ROUND_TO_ZERO,
        ROUND_TO_INF = device::CL_FP_ROUND_TO_INF,
        FMA = device::CL_FP_FMA,
        SOFT_FLOAT = device::CL_FP_SOFT_FLOAT,
        CORRECTLY_ROUNDED_DIVIDE_SQRT = device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    }
    /// What a command queue may be asked for.
    QueueProperties {
        OUT_OF_ORDER_EXEC_MODE_ENABLE = queue::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        PROFILING_ENABLE = queue::CL_QUEUE_PROFILING_ENABLE,
    }
    /// What the device can run.
    Execution {
        KERNEL = device::CL_EXEC_KERNEL,
        NATIVE_KERNEL = device::CL_EXEC_NATIVE_KERNEL,
    }
    /// The kinds of shared virtual memory.
    Svm {
        COARSE_GRAIN_BUFFER = device::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
        FINE_GRAIN_BUFFER = device::CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
        FINE_GRAIN_SYSTEM = device::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
        ATOMICS = device::CL_DEVICE_SVM_ATOMICS,
    }
}

macro_rules! kinds {
    ($($(#[$meta:meta])* $name:ident { $($kind:ident = $constant:ident,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(
                #[doc = concat!("`", stringify!($constant), "`.")]
                $kind,
            )*
            /// A value that has no name here.
            Other(u32),
        }

        impl Answer<u32> for $name {
            fn from_raw(raw: u32) -> Self {
                match raw {
                    $(device::$constant => Self::$kind,)*
                    other => Self::Other(other),
                }
            }
        }

        impl Text for $name {
            fn text(&self) -> String {
                match self {
                    $(Self::$kind => stringify!($constant).trim_start_matches("CL_").into(),)*
                    Self::Other(raw) => raw.to_string(),
                }
            }
        }
    )*};
}

kinds! {
    /// The cache in front of global memory.
    CacheKind {
        None = CL_NONE,
        ReadOnly = CL_READ_ONLY_CACHE,
        ReadWrite = CL_READ_WRITE_CACHE,
    }
    /// Whether local memory is storage of its own, or a part of global memory.
    LocalMemoryKind {
        None = CL_NONE,
        Local = CL_LOCAL,
        Global = CL_GLOBAL,
    }
}
