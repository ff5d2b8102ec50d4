//! The library that stands in for the CUDA driver, and what it tells the `cuda-params-watch` command.
//!
//! It is no API: use the command. docs/contributing.md says how the two work together.
#![cfg(target_os = "linux")]

pub mod message;
pub mod names;
mod order;
pub mod rules;
pub mod shared;
mod shim;
