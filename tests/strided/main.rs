//! Copies and fills of tensors, boxes and batches, on the back end that
//! `CUDA_PARAMS_TEST_BACKEND` names.

#[path = "../common/mod.rs"]
mod common;

mod arrays;
mod boxes;
mod bundles;
mod fills;
mod large;
mod random;
mod random_selections;
mod recipe;
mod refusals;
mod selections;
mod store;
mod tensors;
