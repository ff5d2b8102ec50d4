//! The Rust types of a tensor's elements.

use bytemuck::Pod;
use dlpack_ffi::DLDataTypeCode;

use crate::format::{Bf16, F8E4M3, F8E5M2, F8E8M0, F16};

/// A type that DLPack has a code for. Its bits are its size. Implement it for a boolean or a complex type of your own:
///
/// ```
/// use cuda_params::interop::dlpack::{Element, ffi::DLDataTypeCode};
///
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C)]
/// struct Bool(u8);
///
/// impl Element for Bool {
///     const CODE: DLDataTypeCode = DLDataTypeCode::kDLBool;
/// }
/// ```
pub trait Element: Pod {
    /// What kind of number it is.
    const CODE: DLDataTypeCode;
}

macro_rules! elements {
    ($($code:ident: $($type:ty),*;)*) => {$($(
        impl Element for $type {
            const CODE: DLDataTypeCode = DLDataTypeCode::$code;
        }
    )*)*};
}

elements! {
    kDLInt: i8, i16, i32, i64;
    kDLUInt: u8, u16, u32, u64;
    kDLFloat: F16, f32, f64;
    kDLBfloat: Bf16;
    kDLFloat8_e4m3fn: F8E4M3;
    kDLFloat8_e5m2: F8E5M2;
    kDLFloat8_e8m0fnu: F8E8M0;
}

#[cfg(feature = "half")]
elements! {
    kDLFloat: half::f16;
    kDLBfloat: half::bf16;
}
