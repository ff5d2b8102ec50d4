//! Calls every entry of the raw function table and checks its effect.
//!
//! `CUDA_PARAMS_TEST_BACKEND=gpu` runs these on the installed driver; add `--include-ignored` there.
#![cfg(feature = "driver")]

#[macro_use]
mod calls;
mod scene;

mod arrays;
mod capture;
mod completeness;
mod contexts;
mod copies_1d;
mod copies_3d;
mod devices;
mod fills;
mod graphs;
mod host_back_end;
mod kernels;
mod memory;
mod references;
mod streams;
mod textures;
