//! Builds the three shared libraries that the command carries, since `cargo install` installs only programs.
//!
//! One is this package's own library, which stands in for the driver. The others are `src/host_library.rs`
//! and `src/stub_library.rs`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

include!("src/names.rs");

/// Set while cargo builds the stand-in, which runs this script again.
const IS_INNER: &str = "CUDA_PARAMS_WATCH_INNER_BUILD";
/// Set by `cargo clippy`, which makes no program and so needs no libraries.
const IS_CLIPPY: &str = "CLIPPY_ARGS";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
}

fn main() {
    for path in ["src", "../src", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={path}");
    }
    println!("cargo::rerun-if-env-changed={IS_CLIPPY}");
    if env::var_os(IS_INNER).is_some() || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    let libraries = if env::var_os(IS_CLIPPY).is_some() {
        let empty = out.join("empty");
        std::fs::write(&empty, "").expect("OUT_DIR is writable");
        [empty.clone(), empty.clone(), empty]
    } else {
        build(&out)
    };
    for (name, library) in ["STAND_IN", "HOST_LIBRARY", "STUB_LIBRARY"].into_iter().zip(libraries) {
        println!("cargo::rustc-env={name}={}", library.display());
    }
}

/// The stand-in, the host library and the stub.
fn build(out: &Path) -> [PathBuf; 3] {
    let target = variable("TARGET");
    let profile = variable("PROFILE");
    let host = out.join(WATCHED);
    let stub = out.join("stub.so");
    let symbols = out.join("symbols.rs");
    std::fs::write(&symbols, format!("symbols! {{ {} }}", include_str!("src/symbols.txt")))
        .expect("OUT_DIR is writable");
    for (source, soname, library) in
        [("src/host_library.rs", WATCHED, &host), ("src/stub_library.rs", DRIVER, &stub)]
    {
        run(Command::new(variable("RUSTC"))
            .args([source, "--crate-type=cdylib", "--edition=2024", "--target", &target])
            .args(["-Copt-level=1", "-Cpanic=abort", "-Cstrip=symbols"])
            .arg(format!("-Clink-arg=-Wl,-soname,{soname}"))
            .args(["-o".as_ref(), library.as_os_str()])
            .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
            .env("SYMBOLS", &symbols));
    }

    // The stand-in depends on the driver under another name, so the symbols that it lacks are found there. It binds its
    // own functions to itself, and is never unloaded.
    let options = format!("-Wl,-soname,{DRIVER},-Bsymbolic,-z,nodelete,-rpath,$ORIGIN,--no-as-needed");
    run(Command::new(variable("CARGO"))
        .args(["rustc", "--lib", "--no-default-features", "--crate-type=cdylib", "--target", &target])
        .args((profile == "release").then_some("--release"))
        .args(["--target-dir".as_ref(), out.as_os_str()])
        .args([
            "--",
            "-Cstrip=symbols",
            &format!("-Clink-arg={options}"),
            &format!("-Clink-arg={}", host.display()),
        ])
        .env(IS_INNER, "1")
        .envs([("CARGO_PROFILE_RELEASE_LTO", "true"), ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1")])
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .env_remove("RUSTC_WORKSPACE_WRAPPER"));
    [out.join(target).join(profile).join("libcuda_params_watch.so"), host, stub]
}
