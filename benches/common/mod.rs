//! What the benchmarks of copies share.

pub mod flat;
pub mod memory;
pub mod timing;

use std::num::NonZero;
use std::process::ExitCode;

use cuda_params::Context;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

pub fn read(path: &str) -> Outcome<String> {
    Ok(std::fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?)
}

/// Writes the table, if a file was asked for.
pub fn write(path: Option<&str>, table: &str) -> Outcome {
    let write = |path| std::fs::write(path, table).map_err(|error| format!("{path}: {error}"));
    Ok(path.into_iter().try_for_each(write)?)
}

/// Measures on the first GPU or on the host back end, with the context current for the raw calls.
pub fn with_context(is_host: bool, measure: impl FnOnce(&Context) -> Outcome) -> Outcome {
    memory::refuse_huge_pages()?;
    let context = if is_host { Context::host() } else { Context::new(0) }?;
    eprintln!("{}, CUDA {}", context.device().name()?, context.limits().driver_version);
    context.with_current(|_| Ok(measure(&context)))?
}

/// Without the `--bench` that Cargo adds at the end, where it would pass for a missing value.
pub fn arguments() -> lexopt::Parser {
    lexopt::Parser::from_args(std::env::args_os().skip(1).filter(|argument| argument != "--bench"))
}

pub fn main(usage: &str, run: fn() -> Outcome) -> ExitCode {
    // `cargo test --all-targets` runs this too, without the flag and perhaps without a GPU.
    if !std::env::args().any(|argument| argument == "--bench") {
        eprintln!("{usage}");
        return ExitCode::SUCCESS;
    }
    run()
        .inspect_err(|error| eprintln!("{}: {error}", env!("CARGO_CRATE_NAME")))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
