//! The Rust types that a tensor map can move.

use bytemuck::Pod;

use crate::format::{Bf16, F8E4M3, F8E5M2, F8E8M0, F16};
use crate::raw::{self, CUtensorMapDataType};

/// A type that a tensor map can move. Signed 8- and 16-bit integers and 8-bit floats move as unsigned integers.
///
/// Your own types may implement it; one whose size is not its data type's is refused.
pub trait TensorElement: Pod {
    /// The map's data type, which has this type's size.
    const DATA_TYPE: CUtensorMapDataType;
}

macro_rules! tensor_elements {
    ($($($type:ty),* = $data_type:ident;)*) => {$($(
        impl TensorElement for $type {
            const DATA_TYPE: CUtensorMapDataType = raw::$data_type;
        }
    )*)*};
}

tensor_elements! {
    u8, i8, F8E4M3, F8E5M2, F8E8M0 = CU_TENSOR_MAP_DATA_TYPE_UINT8;
    u16, i16 = CU_TENSOR_MAP_DATA_TYPE_UINT16;
    u32 = CU_TENSOR_MAP_DATA_TYPE_UINT32;
    i32 = CU_TENSOR_MAP_DATA_TYPE_INT32;
    u64 = CU_TENSOR_MAP_DATA_TYPE_UINT64;
    i64 = CU_TENSOR_MAP_DATA_TYPE_INT64;
    F16 = CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    Bf16 = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    f32 = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    f64 = CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
}
