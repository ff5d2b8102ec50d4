//! `--rust` on files and packages.

use super::support::{Project, json};

const HEADER: &str = "
    typedef struct { int32_t x, y; } tile_t;
    struct private_params { float scale; };
    struct Generated { double value; };
    struct Stamped { uint16_t value; };
    struct Forgotten { uint8_t a; uint32_t b; uint8_t c; };
    struct Context { int id; };
    struct Optional { int id; };
    struct Unmirrored { int id; };";

pub const MANIFEST: &str = "[package]\nname = 'app'\nedition = '2021'\n[features]\nmore = []\n[workspace]\n";

const LIBRARY: &str = r#"
    #![forbid(unsafe_code)]
    #![deny(warnings)]
    #![allow(dead_code)]
    mod ffi;
    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
    const SIZES: [u8; 2] = include!("../sizes.rs");

    macro_rules! stamp { ($name:ident) => { #[repr(C)] #[derive(Debug)] struct $name { value: u16 } } }
    stamp!(Stamped);

    /// A safe wrapper, which only shares its name with the header's struct.
    pub struct Context { name: String, raw: usize }

    #[cfg(feature = "more")]
    #[repr(C)]
    struct Optional { id: f32 }
"#;

const FFI: &str = "
    #[cfg_attr(all(), repr(C))] pub struct Tile { pub x: i32, pub y: i32 }
    #[repr(C)] pub struct Stray { id: i32 }
    mod hidden { #[repr(C)] struct PrivateParams<'a> { scale: f32, owner: std::marker::PhantomData<&'a ()> } }";

const BUILD: &str = r##"fn main() {
    let file = std::path::Path::new(&std::env::var("OUT_DIR").unwrap()).join("generated.rs");
    std::fs::write(file, "#[repr(C)] struct Generated { value: f64 }").unwrap();
}"##;

fn package() -> Project {
    Project::c(HEADER)
        .with("Cargo.toml", MANIFEST)
        .with("build.rs", BUILD)
        .with("sizes.rs", "[1, 2]")
        .with("src/lib.rs", LIBRARY)
        .with("src/ffi.rs", FFI)
}

#[test]
fn a_package_has_all_its_types_paired_or_listed() {
    let project = package();
    let found = json(project.run(".", &["--json"]).expect(1, "mismatch"));
    let rows: Vec<_> =
        found["types"].as_array().unwrap().iter().map(|row| [&row["rust"], &row["result"]]).collect();
    let expected = [
        ["Generated", "ok"],
        ["Stamped", "ok"],
        ["ffi::Tile", "ok"],
        ["ffi::hidden::PrivateParams", "ok"],
        ["Optional", "unchecked"],
        ["ffi::Stray", "unchecked"],
    ];
    assert_eq!(rows, expected);
    assert_eq!(
        found["notes"][0],
        "no Rust type was compared with the header's Context, Forgotten, Optional, Unmirrored"
    );

    project.run("Cargo.toml", &["--strict"]).expect(1, "ffi::Stray: the header has no type of this name");
    project
        .run(".", &["--pair", "Stray=Unmirrored", "--waive", "Optional: cfg"])
        .expect(0, "ok: 5 agree, 0 differ, 0 not compared");
    project.run(".", &["--strict", "--only", "ffi::hidden", "--only", "Tile"]).expect(0, "ok: 2 agree");
    project.run(".", &["--features", "more"]).expect(1, "Optional.id: type is f32");

    let project = project.with("src/ffi.rs", "struct Forgotten { a: u8, b: u32, c: u8 }");
    project.run(".", &[]).expect(1, "add `#[repr(C)]` to Forgotten");
    project
        .with("src/ffi.rs", "struct Broken(Missing);")
        .run(".", &[])
        .expect(2, "cannot find type `Missing`");
}

#[test]
fn a_binary_in_a_workspace_is_chosen_by_name() {
    let project = Project::c(HEADER)
        .with("Cargo.toml", "[workspace]\nmembers = ['app']\nresolver = '2'\n")
        .with("app/Cargo.toml", &MANIFEST.replace("[workspace]", ""))
        .with("app/src/main.rs", "#[repr(C)] struct Tile(i32, i32); fn main() {}");
    project.run(".", &[]).expect(2, "choose a member with --package");
    project.run(".", &["--package", "app"]).expect(0, "1 agree");
    project.run("app", &[]).expect(0, "1 agree");
}

#[test]
fn the_compiler_gets_its_arguments_and_fields_their_pairs() {
    let project = Project::c("#include <real.h>\nstruct S { REAL value[N]; };")
        .with("include/real.h", "#define REAL float\n")
        .with("types.rs", "#[repr(C)] struct S { r#in: [f32; 2] }");
    let run = |count, pair| project.run("types.rs", &["-I", "include", count, "--pair", pair]);
    run("-DN=2", "S.r#in=value").expect(0, "1 agree");
    run("--arg=-DN=3", "S.in=value").expect(1, "write `r#in: [f32; 3]`");
    run("-DN=2", "S.out=value").expect(2, "it has no S.out, which a pair names");
    run("-DN=2", "S=Other").expect(2, "it has no type Other, which S is paired with");
    run("-DN=2", "S").expect(2, "--pair takes RUST=C");
}

#[test]
fn a_run_that_compares_nothing_is_an_error() {
    let project = Project::c("struct S { int id; };").with("types.rs", "#[repr(C)] struct Other(i32);");
    project.run("types.rs", &[]).expect(2, "nothing in it could be compared");
    project.run("types.rs", &["--only", "S"]).expect(2, "it has no item or module S");
    project.with("types.rs", "").run("types.rs", &[]).expect(2, "nothing in it could be compared");
}
