//! Memory that comes from elsewhere: other APIs, DLPack producers, and the user's own allocations.
//!
//! The tests in `vulkan.rs` need a GPU and the Vulkan loader. The others run on the back end that
//! `CUDA_PARAMS_TEST_BACKEND` names, unless they import plain files, which only the host back end takes.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/vulkan/renderer.rs"]
mod renderer;

mod dlpack;
mod files;
mod formats;
mod registered;
mod vulkan;
mod watchdog;
