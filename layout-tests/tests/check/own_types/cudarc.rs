//! Every struct of cudarc's `driver::sys`, which bindgen wrote, against the `cuda.h` that it was written from.

use std::{fs, path::Path};

use layout_tests::PINNED;

use super::support::{Project, json};
use crate::toolkit::{fetch, run};

const MANIFEST: &str = "
    [package]
    name = 'app'
    edition = '2021'
    [dependencies]
    cudarc = { version = '*', default-features = false, features = ['std', 'driver', 'nvrtc', 'dynamic-loading'] }
    [workspace]";

#[test]
#[ignore = "builds cudarc"]
fn all_of_cudarcs_driver_structs_agree_with_cuda_h() {
    // The workspace's lock file picks the version.
    let lock = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../Cargo.lock")).unwrap();
    let project =
        Project::c("").with("Cargo.toml", MANIFEST).with("Cargo.lock", &lock).with("src/lib.rs", "");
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
            command.arg("--json").arg(&header)
        });
        let found = json(run.expect(0, "CUDA_MEMCPY3D_st"));
        // The one type left over is an enum of cudaProfiler.h, and nothing of the header's is left over.
        let rows = found["types"].as_array().unwrap().iter();
        let left: Vec<_> = rows.filter(|row| row["result"] != "ok").map(|row| &row["rust"]).collect();
        assert_eq!(left, ["driver::sys::CUoutput_mode_enum"]);
        assert_eq!(found["notes"], serde_json::json!([]));
    }
}
