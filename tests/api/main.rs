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
mod tensor_maps;
mod textures;

use cuda_params::{Error, Rule, Violation};

/// The rule that a call was refused under.
#[track_caller]
fn refusal<T, E: Into<Error>>(result: Result<T, E>) -> Violation {
    match result.map(drop).map_err(Into::into) {
        Err(Error::Refused(violation)) => violation,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

#[track_caller]
fn rule<T, E: Into<Error>>(result: Result<T, E>) -> Rule {
    refusal(result).rule
}
