//! Conversions between the mirrors and the structs of `cuda-driver-sys`.
//!
//! Its structs become mirrors with `From`. Mirrors become its structs with `TryFrom`, which can fail
//! because its Rust enums stop at CUDA 10.2.
//!
//! ```no_run
//! let (source, mut destination) = ([1_u8; 64], [0_u8; 64]);
//! let copy = cuda_params::Memcpy2D::new(&source, &mut destination)?;
//! let block = cuda_driver_sys::CUDA_MEMCPY2D::try_from(copy.as_raw())?;
//! // SAFETY: a context is current, and `copy` still borrows both ends.
//! unsafe { cuda_driver_sys::cuMemcpy2D_v2(&block) };
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use core::mem::MaybeUninit;
use core::ptr;

use bytemuck::Pod;
use cuda_driver_sys as sys;

use super::bindings::{each_field, from_bindings, resource_arm};
use crate::raw;
use crate::raw::layout::{CType, Kind};

/// A field holds a value that the enum in `cuda-driver-sys` does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{field} is {value:#x}, which cuda-driver-sys's {type_name} lacks; make the call through `driver::Driver`"
)]
#[non_exhaustive]
pub struct MissingValue {
    /// The field.
    pub field: &'static str,
    /// Its enum.
    pub type_name: &'static str,
    /// Its value.
    pub value: u32,
}

/// Whether the enum of this name has the value in `cuda-driver-sys`.
fn has_variant(type_name: &str, value: u32) -> bool {
    use sys::CUarray_format::*;
    let formats = [
        CU_AD_FORMAT_UNSIGNED_INT8,
        CU_AD_FORMAT_UNSIGNED_INT16,
        CU_AD_FORMAT_UNSIGNED_INT32,
        CU_AD_FORMAT_SIGNED_INT8,
        CU_AD_FORMAT_SIGNED_INT16,
        CU_AD_FORMAT_SIGNED_INT32,
        CU_AD_FORMAT_HALF,
        CU_AD_FORMAT_FLOAT,
    ];
    // The other enums have no gaps.
    match type_name {
        "CUarray_format" => formats.iter().any(|&format| format as u32 == value),
        "CUmemorytype" => (1..=sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED as u32).contains(&value),
        "CUresourcetype" => value <= sys::CUresourcetype::CU_RESOURCE_TYPE_PITCH2D as u32,
        "CUaddress_mode" => value <= sys::CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER as u32,
        "CUfilter_mode" => value <= sys::CUfilter_mode::CU_TR_FILTER_MODE_LINEAR as u32,
        "CUresourceViewFormat" => value <= sys::CUresourceViewFormat::CU_RES_VIEW_FORMAT_UNSIGNED_BC7 as u32,
        _ => false,
    }
}

/// # Safety
/// `F` is the struct in `cuda-driver-sys` that `M` mirrors, and `arm` is live in its union, if it has one.
unsafe fn from_mirror<M: CType + Pod, F>(mirror: &M, arm: Option<usize>) -> Result<F, MissingValue> {
    const { assert!(size_of::<F>() == size_of::<M>() && align_of::<F>() == align_of::<M>()) };
    let mut foreign = MaybeUninit::<F>::zeroed();
    each_field(("", 0, &<M as CType>::LAYOUT), arm, &mut |field, offset, layout| {
        let bytes = &bytemuck::bytes_of(mirror)[offset..][..layout.size];
        if let Kind::Enum = layout.kind {
            let value = bytemuck::pod_read_unaligned(bytes);
            if !has_variant(layout.name, value) {
                return Err(MissingValue { field, type_name: layout.name, value });
            }
        }
        // SAFETY: the field lies at this offset in `F` too, aligned.
        unsafe {
            let target = foreign.as_mut_ptr().byte_add(offset);
            if let Kind::Handle = layout.kind {
                target
                    .cast::<*mut ()>()
                    .write(ptr::with_exposed_provenance_mut(bytemuck::pod_read_unaligned(bytes)));
            } else {
                target.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
        }
        Ok(())
    })?;
    // SAFETY: every field is written, and every enum holds one of its variants.
    Ok(unsafe { foreign.assume_init() })
}

macro_rules! to_bindings {
    ($($block:ident $(by $tag:ident)?,)*) => {$(
        impl TryFrom<&raw::$block> for sys::$block {
            type Error = MissingValue;

            fn try_from(block: &raw::$block) -> Result<Self, MissingValue> {
                // SAFETY: both are the C struct of this name, and its tag selects the arm.
                unsafe { from_mirror(block, None $(.or(resource_arm(block.$tag.0)))?) }
            }
        }
    )*};
}

to_bindings! {
    CUDA_MEMCPY2D,
    CUDA_MEMCPY3D,
    CUDA_MEMCPY3D_PEER,
    CUDA_MEMSET_NODE_PARAMS,
    CUDA_ARRAY_DESCRIPTOR,
    CUDA_ARRAY3D_DESCRIPTOR,
    CUDA_RESOURCE_DESC by resType,
    CUDA_TEXTURE_DESC,
    CUDA_RESOURCE_VIEW_DESC,
}

from_bindings!(sys);
