//! `--write` for a user's types.

use std::{fs, process::Command};

use super::support::Project;

const HEADER: &str = "
    struct Params { uint64_t simple; uint32_t width, height, type; };
    struct __attribute__((packed)) Packed { uint8_t tag; uint32_t value; };
    union Value { uint32_t count; float scale; };
    struct Pair { float a, b; };";

const LIBRARY: &str = r#"
    #![forbid(unsafe_code)]
    #![deny(warnings)]
    #![allow(dead_code)]
    mod gpu {
        #[repr(C)] struct Params { simple: u64, width: u32, height: u32, r#type: u32 }
        #[repr(C, packed)] struct Packed { tag: u8, value: u32 }
        #[repr(C)] union Value { count: u32, scale: f32 }
        mod inner { #[repr(C)] pub struct Pair(pub f32, f32); }
        include!("layouts.rs");
    }"#;

/// rustc's messages about `source`, with the assertions in it.
fn build(project: &Project, source: &str) -> String {
    fs::write(project.file("lib.rs"), source).unwrap();
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--crate-type=lib", "--emit=metadata", "--edition=2021", "lib.rs"])
        .current_dir(project.file(""));
    String::from_utf8(rustc.output().unwrap().stderr).unwrap()
}

fn written(header_name: &str) -> Project {
    let project = Project::new(header_name, &format!("#include <stdint.h>\n{HEADER}"));
    let project = project.with("lib.rs", LIBRARY).with("layouts.rs", "");
    project.run("lib.rs", &["--write", "layouts.rs"]).expect(0, "in the module `crate::gpu`");
    project
}

#[test]
fn a_build_with_no_header_fails_and_names_the_field() {
    let project = written("types.h");
    assert_drift_is_caught(&project);
    for (old, new, field) in [("width: u32", "width: f32", "it.width"), ("pub f32", "pub i32", "it.0")] {
        let messages = build(&project, &LIBRARY.replace(old, new));
        assert!(messages.contains("mismatched types") && messages.contains(field), "{messages}");
    }
}

#[test]
fn a_file_of_the_first_release_still_compiles_and_catches_drift() {
    assert_drift_is_caught(
        &written("types.h").with("layouts.rs", include_str!("../../stored/assertions-0.1.0.rs")),
    );
}

#[test]
fn values_are_asserted_too() {
    let rust = "#![allow(dead_code)] #[repr(C)] enum Mode { Near, Far } const TILE: u8 = 8; include!(\"layouts.rs\");";
    let project =
        Project::c("enum Mode { NEAR, FAR };\n#define TILE 8").with("lib.rs", rust).with("layouts.rs", "");
    project.run("lib.rs", &["--write", "layouts.rs"]).expect(0, "wrote");
    assert_eq!(build(&project, rust), "");
    assert!(build(&project, &rust.replace("Near, Far", "Far, Near")).contains("Mode.Far must be 1"));
    assert!(build(&project, &rust.replace("= 8", "= 9")).contains("TILE must be 8"));
}

#[test]
fn a_check_fails_once_the_assertions_are_stale() {
    let project = written("types.h");
    let check = |project: &Project| project.run("lib.rs", &["--check", "layouts.rs"]);
    assert!(Command::new("rustfmt").arg(project.file("layouts.rs")).status().unwrap().success());
    let text = fs::read_to_string(project.file("layouts.rs")).unwrap();
    let project = project.with("layouts.rs", &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    check(&project).expect(0, "4 agree");

    let header = |old, new| format!("#include <stdint.h>\n{}", HEADER.replace(old, new));
    let project = project.with("types.h", &header("float a, b", "double a, b"));
    check(&project).expect(1, "Pair: size is 8 in Rust, 16");
    let project = project.with("lib.rs", &LIBRARY.replace("pub f32, f32", "pub f64, f64"));
    check(&project).expect(1, "layouts.rs: its assertions are stale, from this one on");
    check(&project.with("layouts.rs", "")).expect(1, "it lacks `const _");
}

fn assert_drift_is_caught(project: &Project) {
    fs::remove_file(project.file("types.h")).unwrap();
    assert_eq!(build(project, LIBRARY), "");
    for (old, new, message) in [
        (
            "width: u32, height: u32",
            "height: u32, width: u32",
            "Params.width must be at offset 8, as in the header",
        ),
        ("r#type: u32", "r#type: u16", "Params.type must be 4 B long"),
        ("C, packed", "C", "Packed must be aligned to 1"),
        ("scale: f32", "scale: f64", "Value must be 4 B long"),
    ] {
        let messages = build(project, &LIBRARY.replace(old, new));
        assert!(messages.contains(&format!("panicked: {message}")), "{messages}");
    }
}

#[test]
fn stale_assertions_do_not_stop_the_check_and_a_mismatch_keeps_them() {
    let project = written("types.h").with("lib.rs", &LIBRARY.replace("height: u32", "rows: u64"));
    let before = fs::read(project.file("layouts.rs")).unwrap();
    project.run("lib.rs", &["--write", "layouts.rs"]).expect(1, "Params.rows");
    assert_eq!(fs::read(project.file("layouts.rs")).unwrap(), before);

    let project = project.with(
        "types.h",
        &format!(
            "#include <stdint.h>\n{}",
            HEADER.replace(", height, type", "; uint64_t rows; uint32_t type")
        ),
    );
    project.run("lib.rs", &["--write", "layouts.rs"]).expect(0, "wrote");
    assert_eq!(build(&project, &LIBRARY.replace("height: u32", "rows: u64")), "");
}

#[test]
#[cfg(unix)]
fn a_headers_name_stays_text() {
    let project = written("{}\u{202e} compile_error!(); .h");
    assert_eq!(build(&project, LIBRARY), "");
}
