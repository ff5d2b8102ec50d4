//! `[package.metadata.layout-tests]`, and what is compared, waived or failed.

use std::fs;

use super::{
    command::MANIFEST,
    support::{Project, json, repr_c},
};
use crate::toolkit::Run;

const SETTINGS: &str = r#"
[package.metadata.layout-tests]
headers = ["include/api.h", "include/more.h"]
sources = ["kernels/*.c"]
include = ["include"]
define = ["WIDE"]
prefixes = ["Cuda"]
pairs = { "*.stream_handle" = "stream", Plan.len = "count" }
waive = ["OnlyOurs", "Colour: alignment"]
"#;

const LIBRARY: &str = r#"
    #[repr(C)] pub struct CudaCopy { stream_handle: u64 }
    #[repr(C)] pub struct CudaFill { stream_handle: u64, colour: *const Colour }
    #[repr(C)] pub struct Plan { len: i64, stream_handle: u64 }
    #[repr(C)] pub struct Colour([f32; 4]);
    #[repr(C)] pub struct OnlyOurs(u8);
    extern "C" { fn fill(job: *const CudaFill); }"#;

fn package(settings: &str) -> Project {
    let api = "struct Copy { void *stream; };
        struct __attribute__((aligned(16))) Colour { float r, g, b, a; };
        struct Fill { void *stream; struct Colour *colour; };";
    Project::new("include/api.h", api)
        .with(
            "include/more.h",
            "#ifdef WIDE\nstruct Plan { long long count; void *stream_handle; };\n#endif\n",
        )
        .with("kernels/fill.c", "#include <api.h>\nvoid fill(const struct Fill *job) { launch(job); }")
        .with("Cargo.toml", &format!("{MANIFEST}{settings}"))
        .with("src/lib.rs", LIBRARY)
}

fn changed(old: &str, new: &str) -> Run {
    assert!(SETTINGS.contains(old));
    package(&SETTINGS.replace(old, new)).run_bare(&[])
}

#[test]
fn a_bare_command_does_the_whole_check() {
    let project = package(SETTINGS);
    project.run_bare(&[]).expect(0, "ok: 4 agree, 0 differ, 0 not compared, 2 waived");
    project.run_bare(&["--only", "Plan"]).expect(0, "ok: 1 agree");
    let found = json(&project.run_bare(&["--json"]));
    assert_eq!(
        found["summary"]["function"],
        serde_json::json!({ "ok": 1, "mismatch": 0, "unchecked": 0, "waived": 0 })
    );
    assert_eq!(
        [&found["types"], &found["items"], &found["files"]].map(|list| list.as_array().unwrap().len()),
        [5, 6, 3]
    );

    changed("\"OnlyOurs\", ", "").expect(1, "OnlyOurs: none of the files has a type of this name");
    changed(", \"Colour: alignment\"", "").expect(1, "Colour: alignment is 4 in Rust, 16");
    changed("prefixes = [\"Cuda\"]", "")
        .expect(1, "CudaCopy: none of the files has a type of this name, but Copy is near");
}

#[test]
fn a_waiver_passes_only_what_it_names_and_must_be_needed() {
    changed("\"OnlyOurs\"", "\"OnlyOurs\", \"Plan\"")
        .expect(1, "Plan: this waiver matches no finding")
        .expect(1, "Cargo.toml:15:");
    let wider = package(SETTINGS).with("src/lib.rs", &LIBRARY.replace("[f32; 4]", "[f64; 4]"));
    wider.run_bare(&[]).expect(1, "Colour: size is 32");
    wider.run_bare(&["--waive", "Col*"]).expect(0, "2 waived");
}

#[test]
fn a_waived_pointer_is_not_followed() {
    let project = Project::c("struct Theirs { float x; }; void run(struct Theirs *it, int n);")
        .with("ffi.rs", "pub struct Ours { x: u8 } extern \"C\" { fn run(it: *mut Ours, n: i32); }");
    project.run("ffi.rs", &[]).expect(1, "Ours.x: size is 1");
    project.run("ffi.rs", &["--waive", "run.it"]).expect(0, "1 waived");
    project.run("ffi.rs", &["--waive", "it"]).expect(1, "it: this waiver matches no finding");
}

#[test]
fn a_mistake_in_the_settings_is_an_error_with_its_place() {
    changed("prefixes", "prefixs").expect(2, "line 13, column 1").expect(2, "unknown field `prefixs`");
    changed("[\"WIDE\"]", "\"WIDE\"").expect(2, "line 12, column 10");
    changed("layout-tests]", "layout_tests]").expect(2, "write [package.metadata.layout-tests]");
    changed("kernels/*.c", "kernels/*.cu").expect(2, "no file matches kernels/*.cu");
    changed("[\"include\"]", "[\"includes\"]").expect(2, "which is no folder");
    changed("Plan.len", "Plan.length").expect(2, "it has no Plan.length");
    package("").run_bare(&[]).expect(2, "there is nothing to check it against");
}

#[test]
fn files_saved_on_windows_give_the_same_result() {
    let project = package(SETTINGS).with("src/lib.rs", &LIBRARY.replace("len: i64", "len: f64"));
    let clean = project.run_bare(&[]);
    for name in ["Cargo.toml", "include/api.h", "include/more.h", "kernels/fill.c", "src/lib.rs"] {
        let text =
            fs::read_to_string(project.file(name)).unwrap().replace("\"include/api.h\"", r"'include\api.h'");
        fs::write(project.file(name), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    }
    assert_eq!(project.run_bare(&[]).expect(1, "more.h:2:").out, clean.out);
}

#[test]
fn a_module_that_a_cfg_leaves_out_fails() {
    let project = package(&SETTINGS.replace("define", "cfg = []\ndefine"))
        .with("src/lib.rs", &format!("{LIBRARY}\n#[cfg(has_gpu)] mod gpu;"))
        .with("src/gpu.rs", "mod raw;")
        .with("src/gpu/raw.rs", "extern \"C\" { fn fill(job: u64); }");
    project.run_bare(&[]).expect(1, "gpu::raw::fill: it is behind a `cfg` that is off");
    project.run_bare(&["--waive", "gpu"]).expect(0, "3 waived");
    project.run_bare(&["--cfg", "has_gpu"]).expect(0, "5 agree");
}

#[test]
fn a_build_script_that_fails_can_be_skipped() {
    let project = package(SETTINGS).with("build.rs", "fn main() { panic!(\"no toolkit\") }");
    project.run_bare(&[]).expect(2, "add `skip-build-scripts = [\"app\"]`");
    project.run_bare(&["--skip-build-script", "app"]).expect(0, "4 agree");
    // The user's own builds still run it.
    project.run_bare(&[]).expect(2, "no toolkit");
}

#[test]
fn some_files_can_stand_for_a_package_that_does_not_build() {
    let project = |list: &str| {
        let settings = format!(
            "[dependencies]\nbitflags = '2'\n[package.metadata.layout-tests]\nheaders = ['types.h']\nrust = [{list}]"
        );
        Project::c("struct Size { int bytes; }; void fill(struct Size size);")
            .with("Cargo.toml", &format!("{MANIFEST}{settings}"))
            .with("src/lib.rs", "include!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\"));")
            .with("src/size.rs", "#[repr(C)] pub struct Size { bytes: i32 }")
            .with("src/gpu/ffi.rs", "use crate::size::Size; extern \"C\" { fn fill(size: Size); }")
            .with("src/flags.rs", "use bitflags::Flags;")
            .locked()
    };
    project("")
        .run("src/gpu/ffi.rs", &[])
        .expect(2, "it needs other modules or crates")
        .expect(2, "crate::size");
    project("'src/gpu/ffi.rs', 'src/size.rs'").run_bare(&[]).expect(0, "2 agree");
    project("'src/flags.rs', 'src/size.rs'").run_bare(&[]).expect(0, "1 agree");
}

#[test]
fn a_header_without_its_macro_is_said_to_define_no_types() {
    let project = Project::c("#ifdef WITH_GPU\nstruct S { int id; };\n#endif\n")
        .with("ffi.rs", "#[repr(C)] struct S { id: i32 }");
    project.run("ffi.rs", &[]).expect(2, "S: the header defines no types");
    project.differs::<(i32,)>("S", "the header defines no types");
}

#[test]
fn a_test_fails_if_the_devices_layout_is_unknown() {
    repr_c! { struct S { id: i32 } }
    let project = Project::c("#ifdef __CUDACC__\n#include \"missing.cuh\"\n#endif\nstruct S { int id; };");
    project.differs::<S>("S", "the device's layout could not be read");
    project.header().waive("types.h: device").assert_type::<S>("S");
    let needless = project.header().waive("types.h").waive("S.id").check_type::<S>("S").unwrap();
    assert_eq!(Vec::from_iter(needless.unchecked.iter().map(|found| &found.item)), ["S.id"]);
}
