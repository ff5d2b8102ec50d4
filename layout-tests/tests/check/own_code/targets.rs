//! Both sides laid out for another target.
//!
//! These need the target's standard library. `CROSS_RUSTC` may name a rustc that has it.

use std::env;

use super::{
    command::MANIFEST,
    support::{Project, assert_noted},
};
use crate::toolkit::Run;

const WINDOWS: &str = "x86_64-pc-windows-msvc";
const ARM: &str = "aarch64-unknown-linux-gnu";

const HEADER: &str = "
    enum Mode { NEAREST, LINEAR };
    struct Inner { float value; };
    struct Count {
        unsigned long count; char tag; enum Mode mode; bool wrap; int (*done)(void *); const struct Inner *inner;
        union { int id; float share; }; unsigned bits : 3; uint16_t matrix[2][3];
    };";

const RUST: &str = r#"
    use std::{ffi::*, mem::MaybeUninit, ptr::NonNull};
    #[repr(C)] enum Mode { Nearest, Linear }
    #[repr(C)] struct Inner { value: MaybeUninit<f32> }
    #[repr(C)] union Either { id: i32, share: f32 }
    #[repr(C)] struct Count {
        count: c_ulong, tag: c_char, mode: Mode, wrap: bool, done: Option<extern "C" fn(*mut c_void) -> c_int>,
        inner: Option<NonNull<Inner>>, either: Either, bits: WORD, matrix: [[u16; 3]; 2],
    }
    // MSVC gives a bit-field the whole of its word.
    #[cfg(target_env = "msvc")] type WORD = u32;
    #[cfg(not(target_env = "msvc"))] type WORD = u8;"#;

fn run(project: &Project, rust: &str, target: &str) -> Run {
    let rustc = env::var("CROSS_RUSTC").unwrap_or("rustc".into());
    project.run_with(rust, &["--strict", "--target", target], &[("RUSTC", &rustc)])
}

#[test]
#[ignore = "needs clang, and Rust's standard library for two other targets"]
fn c_ulong_agrees_everywhere_and_u64_not_on_windows() {
    let project = Project::c(HEADER).with("Cargo.toml", MANIFEST).with("src/lib.rs", RUST);
    for target in [WINDOWS, ARM] {
        run(&project, "src/lib.rs", target).expect(0, "ok: 3 agree");
    }
    run(&project, ".", WINDOWS).expect(0, "ok: 3 agree");

    let project = project.with("src/lib.rs", &RUST.replace("c_ulong", "u64"));
    run(&project, ".", ARM).expect(0, "ok: 3 agree");
    run(&project, ".", WINDOWS)
        .expect(1, "Count.count: size is 8 in Rust, 4 in the header")
        .expect(1, "write `count: c_ulong`");

    let project = project.with("src/lib.rs", &RUST.replace("<f32>", "<u32>"));
    run(&project, ".", WINDOWS).expect(1, "Count.inner: target is");
}

#[test]
#[ignore = "needs clang, and Rust's standard library for two other targets, and fetches nvcc"]
fn vector_types_are_laid_out_for_the_target() {
    let rust = "#[repr(C, align(8))] struct Sizes([u32; 2]);";
    let project = Project::new("types.cuh", "struct Sizes { ulong2 sizes; };").with("types.rs", rust);
    run(&project, "types.rs", WINDOWS).expect(0, "1 agree");
    run(&project, "types.rs", ARM).expect(1, "size is 8 in Rust, 16 in the header");
}

#[test]
#[ignore = "needs clang"]
fn a_test_says_that_it_cannot_lay_rust_out_for_another_target() {
    let project = Project::c("struct S { int id; };");
    let report = project.header().target(WINDOWS).check_type::<(i32,)>("S").unwrap();
    assert_noted(&report, "Rust's types were laid out for this program");
}
