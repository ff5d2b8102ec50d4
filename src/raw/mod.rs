//! `repr(C)` mirrors of the driver's parameter blocks, under the header's own names.
//!
//! A mirror is inert data with no hidden padding, so it converts to and from bytes without a copy:
//!
//! ```
//! use cuda_params::raw::{CU_MEMORYTYPE_HOST, CUDA_MEMCPY2D};
//! use zerocopy::{FromBytes, IntoBytes};
//!
//! let block = CUDA_MEMCPY2D { srcMemoryType: CU_MEMORYTYPE_HOST, ..Default::default() };
//! let bytes = block.as_bytes();
//! assert_eq!(CUDA_MEMCPY2D::ref_from_bytes(bytes).ok(), Some(&block));
//! assert!(CUDA_MEMCPY2D::ref_from_bytes(&bytes[..100]).is_err());
//! ```
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

#[macro_use]
mod declare;
pub mod layout;
pub mod measured;

mod array;
mod attributes;
mod batch;
mod copy;
mod handles;
mod options;
mod result;
mod tensor_map;
mod texture;

pub use self::{
    array::*, attributes::*, batch::*, copy::*, handles::*, options::*, result::*, tensor_map::*, texture::*,
};
