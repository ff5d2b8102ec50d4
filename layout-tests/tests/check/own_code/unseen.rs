//! Drift in places that are easy to overlook: each must be compared, or fail as not compared.

use super::support::Project;

/// Checks `rust` beside a function that agrees, so that there is always something to say "ok" of.
#[track_caller]
fn expect(header: &str, rust: &str, status: i32, text: &str) {
    Project::new("a.h", &format!("#ifdef __cplusplus\nextern \"C\"\n#endif\nint add(int a);\n{header}"))
        .with("a.rs", &format!("extern \"C\" {{ pub fn add(a: i32) -> i32; }}\n{rust}"))
        .with("gpu/ffi.rs", r#"extern "C" { pub fn run(n: u8); }"#)
        .with("bindings.rs.in", r#"extern "C" { pub fn run(n: u8); }"#)
        .run("a.rs", &[])
        .expect(status, text);
}

const RUN: &str = "void run(int n);";
const RUN_DIFFERS: &str = "run.n: size is 1 in Rust, 4 in the header";
const NOT_ASKED: &str = "rustc cannot be asked about it";

#[test]
fn code_that_is_turned_off_fails() {
    for rust in [
        r#"#[cfg(any())] include!("gpu/ffi.rs");"#,
        "pub mod gpu { #[cfg(any())] pub mod ffi; }",
        r#"macro_rules! ffi { ($n:ident) => { extern "C" { pub fn $n(n: u8); } } } #[cfg(any())] ffi!(run);"#,
        r#"#[cfg(any())] mod hip { extern "C" { fn run(n: u8); } } mod cuda { extern "C" { fn run(n: i32); } }"#,
        "#[cfg(any())] #[repr(C)] pub struct Tile(u8); #[cfg(all())] pub struct Tile;",
    ] {
        expect(RUN, rust, 1, "it is behind a `cfg` that is off");
    }
}

#[test]
fn macros_and_included_files_are_followed() {
    for rust in [
        r#"include!("bindings.rs.in");"#,
        r#"macro_rules! ffi { ($(fn $n:ident($($a:ident: $t:ty),*);)*) => { extern "C" { $(fn $n($($a: $t),*);)* } } }
           ffi! { fn run(n: u8); }"#,
        r#"macro_rules! call { ($f:ident) => {{ extern "C" { fn $f(n: u8); } unsafe { $f(1) } }} }
           pub fn go() { call!(run); }"#,
        r#"macro_rules! gated { ($($i:item)*) => { $(#[cfg(all())] $i)* } } gated! { extern "C" { fn run(n: u8); } }"#,
    ] {
        expect(RUN, rust, 1, RUN_DIFFERS);
    }
}

#[test]
fn what_a_macro_hides_fails() {
    let whole_items =
        r#"macro_rules! ffi { ($($t:tt)*) => { extern "C" { $($t)* } } } ffi! { fn run(n: i32); }"#;
    expect(RUN, whole_items, 1, NOT_ASKED);
    let link_name = r#"macro_rules! ffi { ($(#[$m:meta])* $f:ident) => { extern "C" { $(#[$m])* fn $f(n: i32); } } }
                       ffi! { #[link_name = "run_v2"] run }"#;
    expect("void run(int n); void run_v2(double n);", link_name, 1, NOT_ASKED);
}

#[test]
fn constants_are_found_wherever_they_stand() {
    let differs = "value is 3 in Rust, 4 in the header";
    expect("#define TILE 4", "pub fn tile() -> u32 { const TILE: u32 = 3; TILE }", 1, differs);
    let listed = |wide| {
        format!(
            "macro_rules! list {{ ($($v:vis $n:ident = $x:expr),*) => {{ $($v const $n: u32 = $x;)* }} }}
             macro_rules! own {{ () => {{ const OWN: u8 = 1; }} }} pub struct Holder; impl Holder {{ own!(); }}
             list!(pub TALL = 2, WIDE = {wide});"
        )
    };
    expect("enum { TALL = 2, WIDE = 4 };", &listed(3), 1, differs);
    expect("enum { TALL = 2, WIDE = 4 };", &listed(4), 0, "3 agree");
    expect("#define TILE 4", "macro_rules! tile { () => { pub const TILE: u32 = 3; } } tile!();", 1, differs);
    expect("enum tile { WIDE = 4 };", "pub const tile_WIDE: u32 = 3;", 1, differs);
    expect(
        "#define TILE 4",
        "pub struct Gemm<T>(T); impl<T> Gemm<T> { pub const TILE: u32 = 3; }",
        1,
        NOT_ASKED,
    );
    let spaces = "namespace gemm { constexpr int TILE = 4; } namespace conv { constexpr int TILE = 3; }";
    let modules =
        |gemm| format!("mod gemm {{ const TILE: u32 = {gemm}; }} mod conv {{ const TILE: u32 = 3; }}");
    expect(spaces, &modules(3), 1, differs);
    expect(spaces, &modules(4), 0, "3 agree");
    expect("#include <stdio.h>", "pub const EOF: u8 = 4;", 0, "taken for Rust's own: EOF");
}

#[test]
fn only_a_last_count_is_no_variant() {
    let rust = "#[repr(C)] pub enum Reduce { Sum, Min }";
    let header = |last| format!("typedef enum {{ REDUCE_SUM, REDUCE_MIN, {last} }} Reduce;");
    expect(&header("REDUCE_MAX"), rust, 1, "the number of variants is 2 in Rust, 3");
    expect(&header("REDUCE_BAD_SIZE"), rust, 1, "the number of variants is 2 in Rust, 3");
    expect(
        &header("REDUCE_COUNT, REDUCE_FORCE_32BIT = 0x7fffffff"),
        rust,
        0,
        "REDUCE_COUNT was taken for no value",
    );
}

#[test]
fn an_enum_that_c_takes_as_an_integer_needs_its_constants() {
    let rust = r#"#[repr(i32)] pub enum Kind { Half } extern "C" { fn run(n: Kind); }"#;
    expect(RUN, rust, 1, "C has an integer for it");
}

#[test]
fn an_opaque_type_stands_for_no_other() {
    let rust = r#"#[repr(C)] pub struct Context([u8; 0]); #[repr(C)] pub struct Stream([u8; 0]);
                  extern "C" { fn open(out: *mut Context); }"#;
    let header = |argument| format!("typedef struct Context Context; struct Stream; void open({argument});");
    expect(&header("Context *out"), rust, 0, "0 differ");
    for argument in ["Context **out", "struct Stream *out", "float *out"] {
        expect(&header(argument), rust, 1, "open.out: type is *mut Context");
    }
}

#[test]
fn the_way_of_calling_is_compared() {
    let by_value = r#"#[repr(C)] pub struct Owner { data: *mut f32 } extern "C" { fn take(owner: Owner); }"#;
    let class = r#"struct Owner { float *data; ~Owner() {} }; extern "C" void take(Owner owner) {}"#;
    expect(class, by_value, 1, "by a hidden pointer in the header");
    expect(
        RUN,
        r#"extern "C" { static run: extern "C" fn(i32); }"#,
        1,
        "a variable in Rust, a function in the header",
    );
    expect(RUN, "#[no_mangle] pub fn run(_n: i32) {}", 1, "the calling convention is Rust's own");
    Project::new("a.cpp", r#"extern "C" void run(int n); void run(long n) {}"#)
        .with("a.rs", r#"extern "C" { fn run(n: i32); }"#)
        .run("a.rs", &[])
        .expect(1, "run: linkage");
}
