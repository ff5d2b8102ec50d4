//! A header that cannot be had is an error that says what to do.

use std::{fs, path::Path};

use layout_tests::{PINNED, Pinned};

use crate::toolkit::{Run, fetch, run, scratch};

/// Runs the command with an empty cache, and with `wheels` as pip's only source.
fn offline(cache: &Path, wheels: &Path) -> Run {
    run(|command| {
        command
            .env("LAYOUT_TESTS_CACHE", cache)
            .env("PIP_NO_INDEX", "1")
            .env("PIP_FIND_LINKS", ".")
            .current_dir(wheels)
    })
}

#[test]
fn a_missing_wheel_says_what_to_do() {
    let cache = scratch();
    let wheels = scratch();
    offline(cache.path(), wheels.path())
        .expect(2, "cannot fetch nvidia-cuda-runtime-cu11==11.8.89")
        .expect(2, "copy its cuda.h and cudaTypedefs.h into");
}

#[test]
fn a_wheel_with_another_hash_is_refused() {
    let cache = scratch();
    let wheels = scratch();
    let name = "nvidia_cuda_runtime_cu11-11.8.89-py3-none-manylinux2014_x86_64.whl";
    fs::write(wheels.path().join(name), "another wheel").unwrap();
    offline(cache.path(), wheels.path()).expect(2, PINNED[0].sha256);
    assert!(!cache.path().join("11.8.89/cuda.h").exists());
}

#[test]
fn pip_is_needed_only_until_the_cache_is_filled() {
    let cache = scratch();
    let show = || {
        run(|command| {
            command
                .args(["--show", "CUtensorMap"])
                .env("LAYOUT_TESTS_CACHE", cache.path())
                .env("PYTHON", cache.path().join("no-python"))
        })
    };
    show().expect(2, "pip was not found");

    for name in ["cuda.h", "cudaTypedefs.h"] {
        let copy = cache.path().join(Pinned::NEWEST.release).join(name);
        fs::copy(fetch(&Pinned::NEWEST).with_file_name(name), copy).unwrap();
    }
    show().expect(0, "aligned to 128");
}
