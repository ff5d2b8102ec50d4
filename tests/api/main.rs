//! The public API, on the back end that `CUDA_PARAMS_TEST_BACKEND` names.

#[path = "../common/mod.rs"]
mod common;

mod accepted_and_wrong;
mod arrays;
mod batches;
mod copies;
mod explain;
mod fills;
mod graphs;
mod kernels;
mod mistakes;
mod sampling;
mod settings;
mod streams;
mod textures;

use common::{refusal, rule};
