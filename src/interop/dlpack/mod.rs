//! DLPack tensors, in and out with no copy. PyTorch, CuPy, JAX, NumPy and others exchange tensors this way.
//!
//! | To | Use |
//! |---|---|
//! | take a framework's tensor | [`Tensor::from_versioned`], [`Tensor::from_legacy`] |
//! | copy from it or to it | [`Tensor::view`], [`Tensor::view_mut`] |
//! | hand a buffer out | [`Tensor::from_buffer`], then [`Tensor::into_versioned`] or [`Tensor::into_legacy`] |
//!
//! In Python, `tensor.__dlpack__(max_version=(1, 0))` gives a capsule named `dltensor_versioned`, whose pointer is the
//! argument of `from_versioned`. Rename the capsule to `used_dltensor_versioned`, since the tensor is no longer its.
//!
//! ```
//! use cuda_params::interop::dlpack::Tensor;
//! use cuda_params::{Context, space::Device};
//!
//! let ctx = Context::host()?;
//! let matrix = ctx.upload(&[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let managed = Tensor::from_buffer_with(matrix, |all| all.reshape([2, 3])?.permute([1, 0]))?.into_versioned(None)?;
//!
//! // SAFETY: the tensor is valid, and its producer has handed it over.
//! let tensor = unsafe { Tensor::from_versioned(&ctx, managed, None)? };
//! assert_eq!(tensor.view::<f32, Device>()?.strides_bytes(), [4, 12]);
//! # Ok::<(), cuda_params::Error>(())
//! ```

mod element;
mod export;
mod import;
mod tensor;

/// The structs of `dlpack.h`.
pub use dlpack_ffi as ffi;
pub use element::Element;
pub use tensor::Tensor;
