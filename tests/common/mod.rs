//! What the integration tests share.
#![allow(dead_code, reason = "each test binary uses a part")]

#[path = "../kernels/cpu/mod.rs"]
pub mod cpu_kernels;

use bytemuck::Pod;
use cuda_params::{Context, CopyOptions, Error, Route, Rule, Stream, Violation};

/// What a test returns, so that it can use `?`.
pub type Outcome = Result<(), Box<dyn std::error::Error>>;

fn backend() -> String {
    let name = std::env::var("CUDA_PARAMS_TEST_BACKEND").unwrap_or("host".into());
    assert!(
        ["gpu", "host", "cpu"].contains(&&*name),
        "CUDA_PARAMS_TEST_BACKEND is {name:?}; use gpu, host or cpu"
    );
    name
}

/// Whether `CUDA_PARAMS_TEST_BACKEND` asks for a GPU.
pub fn on_gpu() -> bool {
    backend() == "gpu"
}

/// A context on the back end under test. `cpu` is the host back end with the copy kernels.
pub fn context() -> Context {
    if backend() == "cpu" {
        cpu_kernels::define();
    }
    if on_gpu() { gpu() } else { Context::host().expect("the host back end opens") }
}

/// The first GPU, for tests that are ignored without one.
pub fn gpu() -> Context {
    Context::new(0).expect("this test needs a GPU")
}

/// A handle with the least staging memory, so that most copies take many chunks. It has eight pinned buffers of 4 KiB.
pub fn cramped(context: &Context, forced: Option<Route>) -> Result<Context, Error> {
    context.with_options(
        forced.into_iter().fold(CopyOptions::new().staging_bytes(64 << 10).threads(2), CopyOptions::force),
    )
}

/// A stream of a [`cramped`] handle, and one of a handle with the default staging memory.
pub fn cramped_and_roomy(context: &Context, forced: Option<Route>) -> Result<[Stream; 2], Error> {
    let roomy =
        context.with_options(forced.into_iter().fold(CopyOptions::new().threads(3), CopyOptions::force))?;
    Ok([cramped(context, forced)?.stream()?, roomy.stream()?])
}

/// No forced route, and then each.
pub fn forced_routes() -> impl Iterator<Item = Option<Route>> {
    [None].into_iter().chain(Route::ALL.iter().copied().map(Some))
}

/// Whether copies launch kernels, as they do on a GPU.
pub fn has_kernels() -> bool {
    backend() != "host"
}

/// The number in the environment variable with this `name`.
pub fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect("the setting is a number"))
}

/// Seeded random elements.
pub fn random<T: Pod>(count: usize, seed: u64) -> Vec<T> {
    let mut elements = vec![T::zeroed(); count];
    fastrand::Rng::with_seed(seed).fill(bytemuck::cast_slice_mut(&mut elements));
    elements
}

/// The rule that a call was refused under.
#[track_caller]
pub fn refusal<T, E: Into<Error>>(result: Result<T, E>) -> Violation {
    match result.map(drop).map_err(Into::into) {
        Err(Error::Refused(violation)) => violation,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

#[track_caller]
pub fn rule<T, E: Into<Error>>(result: Result<T, E>) -> Rule {
    let error = result.map(drop).map_err(Into::into).expect_err("expected a refusal");
    error.rule().unwrap_or_else(|| panic!("expected a refusal, got {error:?}"))
}

/// A new file with these contents, which is gone once it is closed.
pub fn file(contents: &[u8]) -> std::fs::File {
    let mut file = tempfile::tempfile().expect("a temporary file");
    std::io::Write::write_all(&mut file, contents).expect("room for it");
    file
}
