//! The real headers agree with the crate.

use cuda_params::{driver::SIGNATURES, raw::layout};
use layout_tests::{CudaHeader, PINNED, Pinned};

use crate::toolkit::{Toolkit, check, fetch};

fn assert_all_agree(target: Option<&str>) {
    for pinned in PINNED {
        let report = check(&fetch(pinned), target);
        let version = report.version.unwrap();
        assert!(pinned.release.starts_with(&format!("{version}.")), "{pinned:?} holds {version}");
        assert!(report.passes(true) && report.notes.is_empty(), "CUDA {version}:\n{report}");
        assert!(
            report.early.is_empty(),
            "CUDA {version} already has {:?}; correct their dates",
            report.early
        );
    }
}

#[test]
fn every_pinned_header_agrees() {
    assert_all_agree(None);
}

#[test]
#[ignore = "needs clang"]
fn every_pinned_header_agrees_on_other_targets() {
    assert_all_agree(Some("x86_64-pc-windows-msvc"));
    assert_all_agree(Some("aarch64-unknown-linux-gnu"));
}

#[test]
#[ignore = "needs clang"]
fn the_target_decides_the_layout() {
    let narrow = check(&fetch(&Pinned::NEWEST), Some("i686-unknown-linux-gnu")).to_string();
    assert!(narrow.contains("CUDA_MEMCPY2D.srcY: offset is 8 in Rust, 4 in the header"), "{narrow}");

    let toolkit = Toolkit::new().edit("struct CUDA_MEMCPY2D_st", "size_t srcY", "unsigned long srcY");
    assert!(check(toolkit.root(), Some("aarch64-unknown-linux-gnu")).passes(true));
    let windows = check(toolkit.root(), Some("x86_64-pc-windows-msvc")).to_string();
    assert!(windows.contains("CUDA_MEMCPY2D.srcY: size is 8 in Rust, 4 in the header"), "{windows}");
}

/// An item dated after the newest header would never be checked.
#[test]
fn the_newest_header_checks_everything() {
    let report = check(&fetch(&Pinned::NEWEST), None);
    assert_eq!(report.blocks, layout::mirrors().count());
    assert_eq!(report.constants, layout::constants().flat_map(|set| set.values).count());
    assert_eq!(report.functions, SIGNATURES.len());
}

#[test]
fn the_measured_numbers_are_fresh() {
    let fresh = CudaHeader::open(fetch(&Pinned::NEWEST), None).unwrap().measured().unwrap();
    assert!(
        fresh.lines().eq(include_str!("../../../src/raw/measured.rs").lines()),
        "src/raw/measured.rs is stale; run `cargo run -p layout-tests -- --write src/raw/measured.rs`"
    );
}
