//! `extern "C"` functions and statics, in both directions.

use super::support::Project;

const HEADER: &str = "
    struct Shape { int width, height; };
    typedef struct Stream *stream_t;
    int blur(const float *source, float *target, struct Shape shape, size_t pitch, stream_t stream);
    int print(const char *format, ...);
    void reset();
    extern int verbosity;
    extern const float weights[4];
    double on_done(uint32_t first, uint32_t count);
    extern uint64_t launches;";

const RUST: &str = r#"
    use std::ffi::*;
    #[repr(C)] pub struct Shape { width: i32, height: i32 }
    extern "C" {
        fn blur(source: *const f32, out: *mut f32, shape: Shape, pitch: usize, stream: *mut c_void) -> c_int;
        #[link_name = "print"] fn say(format: *const c_char, ...) -> c_int;
        fn reset();
        static mut verbosity: c_int;
        static weights: [f32; 4];
    }
    #[no_mangle] pub extern "C" fn on_done(first: u32, count: u32) -> f64 { f64::from(first + count) }
    #[export_name = "launches"] static LAUNCHES: u64 = 0;"#;

#[test]
fn each_kind_of_drift_is_named() {
    let project = Project::c(HEADER).with("ffi.rs", RUST);
    project.run("ffi.rs", &[]).expect(0, "functions      4").expect(0, "statics        3");
    project.assert_caught(
        RUST,
        &[
            ("pitch: usize", "pitch: u32", "blur.pitch: size is 4 in Rust, 8 in the header"),
            ("pitch: usize", "pitch: f64", "write `pitch: usize`"),
            ("pitch: usize, ", "", "the lists part at argument 4, where the header has `pitch`"),
            (
                "source: *const f32, out: *mut f32",
                "target: *mut f32, source: *const f32",
                "blur.target: place is 1 in Rust, 2 in",
            ),
            ("out: *mut f32", "out: *mut f64", "write `out: *mut f32`"),
            ("width: i32, height: i32", "height: i32, width: i32", "blur.shape: target is"),
            ("c_void) -> c_int", "c_void)", "return `i32`"),
            ("fn reset()", "fn reset() -> i32", "return nothing"),
            ("fn reset()", "fn reset(all: bool)", "give the header a prototype"),
            ("fn reset()", "fn resets()", "the header has no function resets, but reset is near"),
            (", ...", "", "the number of arguments is 1 in Rust, 1 or more in the header"),
            ("verbosity: c_int", "verbosity: f32", "verbosity: type is"),
            ("[f32; 4]", "[f32; 3]", "weights: size is 12 in Rust, 16 in the header"),
            ("first: u32, count: u32", "count: u32, first: u32", "on_done.count: place is 1"),
            ("pub extern \"C\" fn", "pub fn", "the calling convention is Rust's own"),
            ("LAUNCHES: u64", "LAUNCHES: u32", "LAUNCHES: size is 4"),
        ],
    );
}

#[test]
fn a_finding_shows_the_line_of_each_side() {
    let project = Project::new("api.h", "void copy(int from,\n          long to);").with(
        "ffi.rs",
        "extern \"C\" {\n    fn copy(\n        // Not `to`.\n        from: i32,\n        to: i32,\n    );\n}",
    );
    project.run("ffi.rs", &[]).expect(1, "--> ffi.rs:5:9").expect(1, "::: api.h:2:16");
}

#[test]
fn a_definition_counts_and_needs_c_linkage() {
    let source = r#"
        #include <algorithm>
        namespace detail { static void scale(int) {} }
        template <class T> void scale(T *) {}
        struct Timer { Timer() : start{1}, end(2) { undeclared(); } int start, end; };
        LINKAGE void scale(float *data, int count, void (*done)(int) = nullptr) { run<<<1, 32>>>(data, std::max(count, 1)); }"#;
    let project = Project::new("ops.cpp", source).with(
        "ffi.rs",
        r#"extern "C" { fn scale(data: *mut f32, count: i32, done: Option<extern "C" fn(i32)>); }"#,
    );
    project.run("ffi.rs", &["-DLINKAGE=extern \"C\""]).expect(0, "1 agree");

    let project = project.with("ops.cpp", "void scale(float *, int, void (*)(int)) {}");
    project.run("ffi.rs", &[]).expect(1, "scale: linkage is C's in Rust, C++'s in the header");
    let project =
        project.with("ops.cpp", "extern \"C\" { static void scale(float *, int, void (*)(int)) {} }");
    project.run("ffi.rs", &[]).expect(1, "not `static`");
}

#[test]
fn a_name_that_a_macro_replaces_is_another_symbol() {
    let rust = "extern \"C\" { fn allocate(bytes: usize); }";
    let project =
        Project::c("#define allocate allocate_v2\nvoid allocate(size_t bytes);").with("ffi.rs", rust);
    project.run("ffi.rs", &[]).expect(1, "add `#[link_name = \"allocate_v2\"]`");
    let linked = rust.replace("fn", "#[cfg_attr(all(), link_name = \"allocate_v2\")] fn");
    project.with("ffi.rs", &linked).run("ffi.rs", &[]).expect(0, "1 agree");
}

#[test]
fn declarations_are_found_in_macros_and_in_functions() {
    let rust = r#"
        const n: usize = 1;
        macro_rules! in_block { ($name:ident, $t:ty) => { pub fn $name(x: *mut $t, n: i32); } }
        macro_rules! blocks { ($($name:ident($($arg:ident: $t:ty),*);)*) => { extern "C" { $(fn $name($($arg: $t),*);)* } } }
        extern "C" { in_block!(add_f32, f32); in_block!(add_f64, f64); }
        blocks! { wait(ticket: u64); }
        pub unsafe fn stop() { unsafe extern "C" { safe fn halt(code: i8); } halt(0) }
        #[cfg(test)] extern "C" { fn only_in_tests(); }"#;
    let header =
        "void add_f32(float *x, int n), add_f64(double *x, int n); void wait(uint64_t), halt(char code);";
    let project = Project::c(header).with("ffi.rs", rust);
    project.run("ffi.rs", &[]).expect(0, "ok: 4 agree");
    project.assert_caught(
        rust,
        &[
            ("add_f64, f64", "add_f64, f32", "add_f64.x: type is"),
            ("ticket: u64", "ticket: u32", "wait.ticket: size is 4"),
            ("code: i8", "code: i16", "halt.code: size is 2"),
            ("cfg(test)", "cfg(windows_only)", "only_in_tests: it is behind a `cfg`"),
        ],
    );
}

#[test]
fn one_wrong_argument_of_a_long_callback_is_named() {
    let list = |usual: &'static str, odd| {
        Vec::from_iter((1..=45).map(|n| if n == 17 { odd } else { usual })).join(", ")
    };
    let project = Project::c(&format!("struct Table {{ void (*run)({}); }};", list("int", "float"))).with(
        "ffi.rs",
        &format!("#[repr(C)] struct Table {{ run: extern \"C\" fn({}) }}", list("i32", "i32")),
    );
    let run = project.run("ffi.rs", &[]);
    run.expect(1, "Table.run.argument17: type is i32 (signed) in Rust, float (floating) in the header");
    assert!(run.out.lines().all(|line| line.len() < 250), "{}", run.out);
}

#[test]
fn a_handle_or_a_tag_may_have_the_name_of_a_class() {
    let header = "#include <map>\nclass Engine { std::map<int, int> plans; }; struct Tag {};
        struct Open { void *data; int count; };
        extern \"C\" void run(Engine *engine, const Tag *tag); extern \"C\" void mark(Tag tag);";
    let rust = "#[repr(C)] pub struct Engine(*mut std::ffi::c_void); #[repr(C)] pub struct Tag;
        extern \"C\" { fn run(engine: Engine, tag: *const Tag); }";
    let project = Project::new("engine.hpp", header).with("ffi.rs", rust);
    project.run("ffi.rs", &[]).expect(0, "Engine has none of the fields of Engine");
    project.assert_caught(
        rust,
        &[
            ("fn run", "fn mark(tag: Tag); fn run", "mark.tag: size is 0 in Rust, 1 in the header"),
            ("extern", "#[repr(C)] struct Open(*mut ()); extern", "Open: size is 8 in Rust, 16"),
        ],
    );
}
