//! What a mismatch says.

use std::fs;

use serde_json::json;

use super::support::{Project, json};

const HEADER: &str = include_str!("../../../examples/blur.h");
const RUST: &str = "\
#[repr(C)] struct Tile { x: i32, y: i32 }
#[repr(C)] struct BlurParams {
    source: u64, destination: u64, pitch: usize, origin: Tile,
    radius: u32, weights: [f32; 9],
}";

#[test]
fn the_manual_shows_a_real_mismatch() {
    let project = Project::new("blur.h", HEADER).with("blur.rs", RUST);
    let run = project.run("blur.rs", &[]);
    let text = &run.expect(1, "<- the first byte that differs").out;
    let manual = include_str!("../../../../docs/layouts.md").replace('\r', "");
    assert!(manual.contains(text), "the manual lacks:\n{text}");
}

#[test]
fn json_carries_the_same() {
    let project = Project::new("blur.h", HEADER).with("blur.rs", RUST);
    let found = json(project.run("blur.rs", &["--json"]).expect(1, "mismatch"));
    let expected = json!([{
        "item": "BlurParams", "field": "radius", "property": "size", "rust": "4", "header": "1",
        "file": project.file("blur.h").canonicalize().unwrap(), "line": 16, "fix": "write `radius: u8`", "only_on": null,
        "rust_file": project.file("blur.rs").canonicalize().unwrap(), "rust_line": 4,
    }]);
    assert_eq!(found["mismatches"], expected);
    let layouts = &found["layouts"][0];
    assert_eq!(layouts["first_difference"], 32);
    assert_eq!(
        layouts["rust"]["fields"][4],
        json!({ "name": "radius", "type": "u32", "offset": 32, "size": 4 })
    );
    assert_eq!(
        layouts["header"]["fields"][4],
        json!({ "name": "radius", "type": "uint8_t", "offset": 32, "size": 1 })
    );
    let results: Vec<_> =
        found["types"].as_array().unwrap().iter().map(|row| [&row["rust"], &row["result"]]).collect();
    assert_eq!(results, [["BlurParams", "mismatch"], ["Tile", "ok"]]);
}

#[test]
fn a_field_that_has_only_moved_points_to_the_cause() {
    let project = Project::c("struct S { int count, id; };")
        .with("types.rs", "#[repr(C)] struct S { count: u64, id: i32 }");
    project
        .run("types.rs", &[])
        .expect(1, "write `count: i32`")
        .expect(1, "mend `count` first, which moves this field");
}

#[test]
fn a_field_that_its_own_type_moves_is_not_sent_to_itself() {
    let project = Project::c("struct S { int id; double scale; };")
        .with("types.rs", "#[repr(C)] struct S { id: i32, scale: f32 }");
    let run = project.run("types.rs", &[]);
    run.expect(1, "write `scale: f64`");
    assert!(!run.out.contains("mend `scale` first"), "{}", run.out);
}

#[test]
fn files_saved_on_windows_give_the_same_result() {
    let project = Project::new("blur.h", HEADER).with("blur.rs", RUST);
    let clean = project.run("blur.rs", &[]);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let project = project.with("blur.h", &windows(HEADER)).with("blur.rs", &windows(RUST));
    assert_eq!(project.run("blur.rs", &[]).expect(1, "blur.h:16").out, clean.out);
}

#[test]
fn a_header_is_read_again_when_a_file_that_it_includes_changes() {
    let project =
        Project::c("#include \"real.h\"\nstruct S { REAL value; };").with("real.h", "#define REAL float\n");
    project.agrees::<(f32,)>("S");
    fs::write(project.file("real.h"), "#define REAL double\n").unwrap();
    project.differs::<(f32,)>("S", "size is 4 in Rust, 8 in the header");
}

#[test]
#[should_panic(expected = "write `id: i32`")]
fn assert_type_panics_with_the_fix() {
    #[repr(C)]
    struct Tag {
        id: u8,
    }
    Project::c("struct Tag { int id; };").header().assert_type::<Tag>("Tag");
}
