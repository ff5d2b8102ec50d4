//! All of cudarc's `driver::sys`, which bindgen wrote, against the `cuda.h` that it was written from.

use layout_tests::PINNED;

use super::support::{Project, json};
use crate::toolkit::{fetch, run};

/// The `extern` blocks are there only if it links the driver. Items of other CUDA versions are behind a `cfg`.
const MANIFEST: &str = "
    [package]
    name = 'app'
    edition = '2021'
    [dependencies]
    cudarc = { version = '*', default-features = false, features = ['std', 'driver', 'nvrtc', 'dynamic-linking'] }
    [workspace]";

#[test]
#[ignore = "builds cudarc"]
fn all_of_cudarcs_driver_bindings_agree_with_cuda_h() {
    let project = Project::c("").with("Cargo.toml", MANIFEST).with("src/lib.rs", "").locked();
    for (release, version) in [("11.8.", "11080"), ("12.8.", "12080"), ("13.2.", "13020")] {
        let header = fetch(PINNED.iter().find(|pinned| pinned.release.starts_with(release)).unwrap());
        let run = run(|command| {
            command.env("CUDARC_CUDA_VERSION", version).env("CARGO_TARGET_DIR", project.file("target"));
            command.arg("--rust").arg(project.file("")).args([
                "--package",
                "cudarc",
                "--only",
                "driver::sys",
            ]);
            command.args(["--waive", "*: cfg", "--json"]).arg(&header)
        });
        let found = json(&run);
        assert_eq!(found["mismatches"], serde_json::json!([]), "{}", run.err);
        // What is left over is declared in cudaProfiler.h.
        let left = found["unchecked"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|row| row["item"].as_str()?.rsplit("::").next());
        assert_eq!(
            Vec::from_iter(left),
            ["cuProfilerInitialize", "cuProfilerStart", "cuProfilerStop", "CUoutput_mode_enum"]
        );
        assert_eq!(found["notes"], serde_json::json!([]));
        for (kind, least) in [("type", 69), ("enum", 72), ("constant", 52), ("function", 367)] {
            assert!(found["summary"][kind]["ok"].as_u64() >= Some(least), "{}", found["summary"]);
        }
    }
}
