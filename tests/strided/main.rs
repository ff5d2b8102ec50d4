//! Strided views through the copier, with its fills, scatters and bundles, on the back end that
//! `CUDA_PARAMS_TEST_BACKEND` names.

#[path = "../common/mod.rs"]
mod common;

mod random;
mod recipe;
mod store;
