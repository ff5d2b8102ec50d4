//! The command, on C programs that are built with the real `cuda.h`.
//!
//! They run under `--host`, or on a GPU with `CUDA_PARAMS_TEST_BACKEND=gpu`. `CUDA_PARAMS_TEST_WATCH` names an installed
//! command to test in place of the one that was just built.
#![cfg(target_os = "linux")]

#[macro_use]
mod setup;
mod command;
mod findings;
mod look_up;
mod suppressions;
