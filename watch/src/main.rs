//! The `cuda-params-watch` command.

#[cfg(target_os = "linux")]
mod command;

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    command::main()
}

#[cfg(not(target_os = "linux"))]
fn main() -> std::process::ExitCode {
    eprintln!("cuda-params-watch: it runs only on Linux");
    std::process::ExitCode::FAILURE
}
