//! The entries that differ on a device without memory pools.

use super::device::{attribute, check_device};
use crate::host::boundary::Out;
use crate::raw::*;

entries! {
    fn cuDeviceGetAttribute(_, value: Out<i32>, which: CUdevice_attribute, device: CUdevice) {
        check_device(device)?;
        let asks_for_pools = which == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
        value.set(if asks_for_pools { 0 } else { attribute(which)? as i32 })
    }

    fn cuMemAllocAsync(state, _pointer: Out<CUdeviceptr>, _bytes: usize, stream: CUstream) {
        state.stream(stream).and(Err(CUDA_ERROR_NOT_SUPPORTED))
    }

    fn cuMemFreeAsync(state, _pointer: CUdeviceptr, stream: CUstream) {
        state.stream(stream).and(Err(CUDA_ERROR_NOT_SUPPORTED))
    }
}
