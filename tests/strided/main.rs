//! Strided views through the copier, with its fills, scatters and bundles, on the back end that
//! `CUDA_PARAMS_TEST_BACKEND` names.

#[path = "../common/mod.rs"]
mod common;

mod arrays;
mod bundles;
mod fills;
mod large;
mod random;
mod recipe;
mod refusals;
mod scatter;
mod store;
mod tensors;
