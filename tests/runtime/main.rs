//! The runtime beside other people's threads, streams, captures and faults.
//!
//! Each test looks at results, at order or at the calls made, and never at a time. It runs on the back end
//! that `CUDA_PARAMS_TEST_BACKEND` names, unless it needs failures that only the host back end can inject.

#[path = "../common/mod.rs"]
mod common;

mod added_to_captures;
mod captures;
mod child;
mod dead_contexts;
mod dlpack;
mod failed_calls;
mod foreign_memory;
mod frees;
mod futures;
mod graphs;
mod launches;
mod order;
mod relaunches;
mod scene;
mod staging;
mod stalls;
mod strided;
#[cfg(feature = "cudarc")]
mod with_cudarc;
