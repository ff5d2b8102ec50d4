//! Input that is broken, hostile or huge.

use std::process::Command;

use layout_tests::Error;

use super::support::{Project, json, repr_c};
use crate::toolkit::run;

#[test]
fn a_header_that_does_not_compile_gives_the_compilers_message() {
    let project = Project::c("struct S { missing_t id; };").with("types.rs", "");
    project.run("types.rs", &[]).expect(2, "types.h:2:12: error: unknown type name");
    let found = json(project.run("types.rs", &["--json"]).expect(2, "missing_t"));
    assert!(found["result"] == "unchecked" && found["error"].as_str().unwrap().contains("missing_t"));
    assert!(matches!(project.header().check_type::<u8>("S"), Err(Error::Compile { .. })));
}

#[test]
fn bad_arguments_name_the_cause() {
    let project = Project::c("").with("types.rs", "struct {");
    project.run("missing.rs", &[]).expect(2, "missing.rs: ");
    project.run(".", &[]).expect(2, "Cargo.toml: ");
    project.run("types.rs", &[]).expect(2, "unclosed delimiter");
    project.run("types.rs", &["other.h"]).expect(2, "other.h: ");
    project.run("types.rs", &["--all-features"]).expect(2, "it is no package");
    run(|command| command.arg("--cplusplus")).expect(2, "need --rust");
}

#[test]
fn a_name_is_looked_up_and_never_compiled() {
    let project = Project::c("struct S { int id; };");
    for name in ["S *p; }; struct T { int", "S)\n#error injected\n", "__typeof__(struct S)", "S;", "", "::"] {
        project.differs::<(i32,)>(name, "the struct is declared in Rust, absent in the header");
    }
}

/// Structs `S0` to `S{levels - 1}`, each of which holds the one before it under each name in `copies`.
fn nested(levels: usize, leaf: &str, copies: &[&str]) -> Project {
    let mut c = "struct S0 { char a; };".to_owned();
    let mut rust = format!("#[repr(C)] struct S0 {{ a: {leaf} }}");
    for n in 1..levels {
        c += &format!("struct S{n} {{ struct S{} {}; }};\n", n - 1, copies.join(", "));
        let fields: Vec<_> = copies.iter().map(|name| format!("{name}: S{}", n - 1)).collect();
        rust += &format!("#[repr(C)] struct S{n} {{ {} }}\n", fields.join(", "));
    }
    Project::c(&c).with("types.rs", &rust)
}

#[test]
fn nesting_is_refused_past_its_limit() {
    let project = nested(65, "u8", &["a"]);
    project.run("types.rs", &["--only", "S63"]).expect(0, "1 agree");
    project.run("types.rs", &["--only", "S64"]).expect(2, "S64 has types nested more than 64 deep");
    project.agrees::<u8>("S63");
    assert!(matches!(project.header().check_type::<u8>("S64"), Err(Error::TooDeep { .. })));

    let stars = Project::c(&format!("struct S {{ int {}p; }};", "*".repeat(1000)));
    assert!(matches!(stars.header().check_type::<u64>("S"), Err(Error::TooDeep { .. })));
}

/// Each of these would run for hours if the cost followed the bytes.
#[test]
fn huge_types_cost_what_their_declarations_do() {
    nested(20, "u8", &["a", "b"]).run("types.rs", &[]).expect(0, "20 agree");
    nested(20, "[u8; 2]", &["a", "b"])
        .run("types.rs", &["--only", "S19"])
        .expect(1, "only the first 32 mismatches");

    repr_c! { struct Grid<T> { cells: [[T; 1 << 20]; 1 << 20] } }
    let project = Project::c("struct Cell { float x, y; }; struct Grid { struct Cell cells[1L << 39]; };");
    project.agrees::<Grid<f32>>("Grid");
    project.differs::<Grid<u32>>("Grid", ".cells: type is");
}

#[test]
fn unions_with_too_many_arms_to_try_are_refused() {
    let unions: String = (1..=18).map(|n| format!("union U{n} {{ union U{} a, b; }};\n", n - 1)).collect();
    let project = Project::c(&format!("union U0 {{ int a, b; }};\n{unions}"));
    project.agrees::<i32>("U8");
    assert!(matches!(project.header().check_type::<i32>("U18"), Err(Error::TooComplex { .. })));
}

#[test]
#[cfg(unix)]
fn a_path_cannot_add_a_line_to_the_header() {
    let result = Project::new("a\"\n#error injected\n.h", "").header().check_type::<u8>("S");
    assert!(result.unwrap_err().to_string().contains("cannot take a path with a line break"));
}

#[test]
fn a_long_chain_of_pointers_is_no_nesting() {
    let c: String = (0..1000)
        .map(|n| format!("struct S{n} {{ struct S{} *next; int id; }};\n", (n + 1) % 1000))
        .collect();
    let rust = |last| {
        let id = move |n| if n == 999 { last } else { "i32" };
        (0..1000).map(move |n| {
            format!("#[repr(C)] struct S{n} {{ next: *mut S{}, id: {} }}\n", (n + 1) % 1000, id(n))
        })
    };
    let project = Project::c(&c).with("types.rs", &rust("i32").collect::<String>());
    project.run("types.rs", &[]).expect(0, "1000 agree");
    project
        .with("types.rs", &rust("f32").collect::<String>())
        .run("types.rs", &[])
        .expect(1, "0 agree, 1000 differ");
}

#[test]
#[cfg(target_os = "linux")]
fn without_debug_information_the_error_names_the_setting() {
    let project = Project::c("");
    let copy = project.file("stripped");
    let stripped = Command::new("strip")
        .arg("--strip-debug")
        .arg(std::env::current_exe().unwrap())
        .arg("-o")
        .arg(&copy)
        .status();
    assert!(stripped.unwrap().success());
    let output = Command::new(&copy).arg("a_sign_is_noted").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(!output.status.success() && text.contains("set `debug = true`"), "{text}");
}
