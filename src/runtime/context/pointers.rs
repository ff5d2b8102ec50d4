//! What the driver knows of an address.

use std::ffi::c_void;
use std::ops::Range;

use super::handle::Context;
use crate::driver::{Driver, DriverError};
use crate::raw::*;
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::violation::{Rule, Violation};

impl Context {
    /// An attribute of at most 64 bits; `None` if the driver does not know the address.
    pub(crate) fn pointer_attribute(
        &self,
        attribute: CUpointer_attribute,
        address: CUdeviceptr,
    ) -> Result<Option<u64>, Error> {
        self.call(|driver| {
            // SAFETY: the call looks the address up without touching it, and writes at most 8 bytes.
            match out(|value: *mut u64| unsafe {
                driver.cuPointerGetAttribute(value.cast(), attribute, address)
            }) {
                Err(error) if error.code() == Some(CUDA_ERROR_INVALID_VALUE) => Ok(None),
                other => other.map(Some),
            }
        })
    }

    /// What to add to an `address` in page-locked memory for the device's address of that byte, wrapping round.
    /// Write-combined memory, above all, has another address there.
    pub(crate) fn device_offset(&self, address: usize) -> Result<usize, Error> {
        let found =
            self.pointer_attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CUdeviceptr(address as u64))?;
        Ok(found.map_or(0, |found| (found as usize).wrapping_sub(address)))
    }

    /// Whether the driver says that this context's kernels can use `address` as it is.
    pub(crate) fn reaches(&self, address: CUdeviceptr) -> Result<bool, Error> {
        Ok(self.pointer_attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address)? == Some(address.0))
    }

    /// Whether a host address is neither page-locked nor managed. The context is current.
    pub(crate) fn is_pageable(&self, address: CUdeviceptr) -> Result<bool, Error> {
        Ok(attributes(self.driver(), address, [CU_POINTER_ATTRIBUTE_MEMORY_TYPE])? == [0])
    }

    /// The allocation or registration that a host address lies in, if the driver knows it. The context is current.
    pub(crate) fn range_around(&self, address: CUdeviceptr) -> Result<Option<Range<u64>>, Error> {
        let which = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let [memory_type, start, size] = attributes(self.driver(), address, which)?;
        Ok((memory_type != 0).then(|| start..start.saturating_add(size)))
    }

    /// The number of the allocation at `address`, which no other in this process has had.
    pub(super) fn buffer_id(&self, address: CUdeviceptr) -> Option<u64> {
        let [id] = self.call(|driver| attributes(driver, address, [CU_POINTER_ATTRIBUTE_BUFFER_ID])).ok()?;
        (id != 0).then_some(id)
    }

    /// The memory from `first` on, if the driver knows it. It looks no further than `span` bytes.
    pub(crate) fn memory_at(&self, first: CUdeviceptr, span: usize) -> Result<Option<KnownMemory>, Error> {
        self.call(|driver| {
            let [memory_type, is_managed, start, size, home] = attributes(
                driver,
                first,
                [
                    CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                    CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                    CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                    CU_POINTER_ATTRIBUTE_CONTEXT,
                ],
            )?;
            if start == 0 {
                return Ok(None);
            }
            // That range may be only reserved, with memory mapped into it piece by piece.
            let mut end = first.0;
            let reserved_end = start.saturating_add(size);
            while end < first.0.saturating_add(span as u64).min(reserved_end) {
                let Some(next) = mapping_end(driver, CUdeviceptr(end))?.filter(|&next| next > end) else {
                    break;
                };
                end = next;
            }
            let is_device_only = memory_type == CU_MEMORYTYPE_DEVICE.0.into() && is_managed == 0;
            Ok(Some(KnownMemory {
                bytes: end.min(reserved_end).saturating_sub(first.0),
                is_device_only,
                // Memory from a pool has no context, and belongs to the whole device.
                is_of_other_context: is_device_only && ![0, self.as_raw().0 as u64].contains(&home),
            }))
        })
    }

    /// Refuses a range that runs past an allocation that the driver knows.
    pub(crate) fn check_known_range(
        &self,
        field: &'static str,
        first: CUdeviceptr,
        span: usize,
    ) -> Result<(), Error> {
        Ok(self.memory_at(first, span)?.map_or(Ok(()), |memory| memory.check_holds(field, span))?)
    }
}

pub(crate) struct KnownMemory {
    bytes: u64,
    pub is_device_only: bool,
    #[cfg_attr(not(feature = "dlpack"), expect(dead_code))]
    pub is_of_other_context: bool,
}

impl KnownMemory {
    pub fn check_holds(&self, field: &'static str, span: usize) -> Result<(), Violation> {
        Rule::PastAllocation.at_most(field, span, self.bytes)
    }
}

/// Each is 0 for an unknown address. The call for one attribute would fail there, and the user's sanitizer or driver
/// log would report that.
fn attributes<const N: usize>(
    driver: &Driver,
    address: CUdeviceptr,
    mut which: [CUpointer_attribute; N],
) -> Result<[u64; N], DriverError> {
    let mut values = [0_u64; N];
    let mut outputs = values.each_mut().map(|value| std::ptr::from_mut(value).cast::<c_void>());
    // SAFETY: the call looks the address up without touching it, and writes at most 8 bytes for each attribute.
    unsafe { driver.cuPointerGetAttributes(N as u32, which.as_mut_ptr(), outputs.as_mut_ptr(), address)? };
    Ok(values)
}

fn mapping_end(driver: &Driver, address: CUdeviceptr) -> Result<Option<u64>, DriverError> {
    let mut bytes = 0;
    // SAFETY: the call looks the address up without touching it, and writes the two values.
    match out(|base| unsafe { driver.cuMemGetAddressRange(base, &mut bytes, address) }) {
        Err(error) if error.code() == Some(CUDA_ERROR_NOT_FOUND) => Ok(None),
        base => Ok(Some(base?.0.saturating_add(bytes as u64))),
    }
}
