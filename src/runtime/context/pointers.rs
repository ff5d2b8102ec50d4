//! What the driver knows of an address.

use std::ffi::c_void;

use super::handle::Context;
use crate::raw::*;
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::violation::Rule;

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

    /// Whether a host address is neither page-locked nor managed, so that the device never touches it.
    /// The context is current.
    pub(crate) fn is_pageable(&self, address: CUdeviceptr) -> Result<bool, Error> {
        let (mut attribute, mut memory_type) = (CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUmemorytype(0));
        let mut output = (&raw mut memory_type).cast::<c_void>();
        // The call for one attribute would fail here, and the user's sanitizer or driver log would report that.
        // SAFETY: the call looks the address up without touching it, and writes the type.
        unsafe { self.driver().cuPointerGetAttributes(1, &mut attribute, &mut output, address)? };
        Ok(memory_type == CUmemorytype(0))
    }

    /// Refuses a range that runs past its allocation, and tells whether the driver knows that allocation.
    pub(crate) fn check_known_range(
        &self,
        field: &'static str,
        first: CUdeviceptr,
        span: usize,
    ) -> Result<bool, Error> {
        let Some(start) = self.pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, first)? else {
            return Ok(false);
        };
        let size = self.pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, first)?.unwrap_or(0);
        let reserved_end = start.saturating_add(size);
        // That range may be only reserved, with memory mapped into it piece by piece.
        let (mut end, wanted_end) = (first.0, first.0.saturating_add(span as u64).min(reserved_end));
        while end < wanted_end {
            let Some(next) = self.mapping_end(CUdeviceptr(end))?.filter(|&next| next > end) else { break };
            end = next;
        }
        Rule::PastAllocation.at_most(field, span, end.min(reserved_end).saturating_sub(first.0))?;
        Ok(true)
    }

    fn mapping_end(&self, address: CUdeviceptr) -> Result<Option<u64>, Error> {
        let mut bytes = 0;
        let base = self.call(|driver| {
            // SAFETY: the call looks the address up without touching it, and writes the two values.
            out(|base| unsafe { driver.cuMemGetAddressRange(base, &mut bytes, address) })
        });
        match base {
            Err(error) if error.code() == Some(CUDA_ERROR_NOT_FOUND) => Ok(None),
            base => Ok(Some(base?.0.saturating_add(bytes as u64))),
        }
    }
}
