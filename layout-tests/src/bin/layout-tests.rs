//! Checks `cuda-params` against `cuda.h`, or a user's types against the user's header.

fn main() -> std::process::ExitCode {
    layout_tests::run_command()
}
