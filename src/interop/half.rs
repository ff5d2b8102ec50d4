//! `half::f16` as a texel channel, and `f16` and `bf16` as tensor elements.

use half::{bf16, f16};

use crate::block::TensorElement;
use crate::format::{Bf16, Channel, F16, Scalar, Texel};
use crate::raw::CUtensorMapDataType;

impl crate::sealed::Sealed for f16 {}

impl Channel for f16 {
    const SCALAR: Scalar = Scalar::F16;
}

impl Texel for f16 {
    const SCALAR: Scalar = Scalar::F16;
    const CHANNELS: u32 = 1;
}

impl TensorElement for f16 {
    const DATA_TYPE: CUtensorMapDataType = F16::DATA_TYPE;
}

impl TensorElement for bf16 {
    const DATA_TYPE: CUtensorMapDataType = Bf16::DATA_TYPE;
}
