//! The command: its paths, output and exit status.

use std::fs;

use serde_json::{Value, json};

use crate::toolkit::{Toolkit, run, scratch};

fn damaged() -> Toolkit {
    Toolkit::new().edit("struct CUDA_MEMCPY2D_st", "size_t srcY", "ptrdiff_t srcY")
}

#[test]
fn with_no_path_it_checks_the_eight_pinned_headers() {
    let run = run(|command| command.arg("--strict"));
    let rows =
        run.expect(0, "CUDA").out.lines().skip(1).map(|row| row.split_whitespace().collect::<Vec<_>>());
    let rows: Vec<_> = rows.map(|cells| (cells[0], cells[5])).collect();
    assert_eq!(
        rows,
        ["11.8", "12.0", "12.4", "12.8", "12.9", "13.0", "13.2", "13.5"].map(|version| (version, "ok"))
    );
}

#[test]
fn a_path_is_a_header_an_include_folder_or_a_toolkit_root() {
    let toolkit = Toolkit::new();
    let paths =
        [toolkit.file("cuda.h"), toolkit.file(""), toolkit.root().to_owned(), "include/cuda.h".into()];
    let all = run(|command| command.args(&paths).current_dir(toolkit.root()));
    assert_eq!(all.expect(0, "layout tests ").out.matches(" ok ").count(), 4);

    let targets = toolkit.root().join("targets/sbsa-linux");
    fs::create_dir_all(&targets).unwrap();
    fs::rename(toolkit.root().join("include"), targets.join("include")).unwrap();
    run(|command| command.arg(toolkit.root())).expect(0, " ok ");
}

#[test]
fn a_mismatch_exits_with_1() {
    let line = "CUDA_MEMCPY2D.srcY: type is size_t (unsigned) in Rust, ptrdiff_t (signed) in the header";
    let toolkit = damaged();
    run(|command| command.arg(toolkit.root())).expect(1, line);
}

#[test]
fn a_new_value_is_listed_and_fails_when_strict() {
    let toolkit = Toolkit::new().edit("enum CUmemorytype_enum", "{", "{ CU_MEMORYTYPE_TAPE = 5,");
    let line = "new value: CUmemorytype lacks CU_MEMORYTYPE_TAPE = 0x5";
    run(|command| command.arg(toolkit.root())).expect(0, line);
    run(|command| command.arg(toolkit.root()).arg("--strict")).expect(1, line);
}

#[test]
fn json_holds_every_header_even_one_that_could_not_be_checked() {
    let toolkit = damaged();
    let empty = scratch();
    let run = run(|command| command.arg("--json").arg(toolkit.root()).arg(empty.path()));
    let all: Value = serde_json::from_str(&run.expect(2, "no cuda.h in").out).unwrap();
    let first = &all["headers"][0];
    let second = &all["headers"][1];
    assert_eq!([&all["result"], &first["result"], &second["result"]], ["unchecked", "mismatch", "unchecked"]);
    assert_eq!(first["version"], 13050);
    assert_eq!(
        first["mismatches"],
        json!([{
            "item": "CUDA_MEMCPY2D", "field": "srcY", "property": "type",
            "rust": "size_t (unsigned)", "header": "ptrdiff_t (signed)",
        }])
    );
    assert!(second["error"].as_str().unwrap().starts_with("no cuda.h in"));
}

#[test]
fn what_is_not_a_usable_cuda_h_exits_with_2() {
    let folder = scratch();
    let path = folder.path().join("cuda.h");
    run(|command| command.arg(&path)).expect(2, "cuda.h: ");
    for (text, message) in [
        (&b""[..], "is not the CUDA driver's cuda.h"),
        (b"\x89PNG\0\xff", "is not the CUDA driver's cuda.h"),
        (b"int x; /* CUDA_VERSION */", "is not the CUDA driver's cuda.h"),
        (b"#define CUDA_VERSION 12080\n", "is not the CUDA driver's cuda.h"),
        (b"#define CUDA_VERSION 12080\nstruct cut {", "cannot compile"),
        (
            b"#define CUDA_VERSION 10020\ntypedef int CUresult;",
            "is from CUDA 10.2; the oldest supported version is 11.8",
        ),
    ] {
        fs::write(&path, text).unwrap();
        assert_eq!(run(|command| command.arg(&path)).expect(2, message).out, "");
    }
}

#[test]
fn a_missing_compiler_exits_with_2() {
    let toolkit = Toolkit::new();
    let missing = toolkit.root().join("no-compiler");
    run(|command| command.arg(toolkit.root()).env("CC", &missing)).expect(2, "name it in CC");
    run(|command| command.arg(toolkit.root()).args(["--target", "aarch64-linux-gnu"]).env("CLANG", &missing))
        .expect(2, "name it in CLANG");
}

#[test]
fn bad_arguments_exit_with_2() {
    run(|command| command.arg("--strcit")).expect(2, "--strcit");
    run(|command| command.arg("--show")).expect(2, "missing argument");
    run(|command| command.args(["--json", "--show", "CUtensorMap"])).expect(2, "only one of");
    run(|command| command.args(["--write", "out.rs", "cuda.h"])).expect(2, "takes no PATH");
    run(|command| command.arg("--help")).expect(0, "Usage:");
}

#[test]
fn show_draws_holes_and_union_arms() {
    let run = run(|command| command.args(["--show", "CUDA_RESOURCE_DESC"]));
    let drawing = &run.expect(0, "144 bytes, aligned to 8").out;
    assert!(include_str!("drawing.txt").replace('\r', "").contains(drawing), "{drawing}");
    run.expect(0, "     4     4  [ .                                  ]  (hole)\n");
    run.expect(0, "     8    24  [  ======                            ]    | linear ");
    run.expect(0, "   140     4  [                                   .]  (hole)\n");
}

#[test]
fn show_lists_the_mirrors_for_an_unknown_block() {
    run(|command| command.args(["--show", "memcpy2d"])).expect(2, "the mirrors are CUDA_MEMCPY2D, ");
}

#[test]
fn write_replaces_the_file_or_leaves_nothing() {
    let folder = scratch();
    let file = folder.path().join("measured.rs");
    fs::write(&file, "old").unwrap();
    run(|command| command.arg("--write").arg(&file)).expect(0, "wrote");
    assert!(fs::read_to_string(&file).unwrap().contains("measured! { CUDA_MEMCPY2D, size 128, align 8 {"));

    fs::remove_file(&file).unwrap();
    fs::create_dir(&file).unwrap();
    run(|command| command.arg("--write").arg(&file)).expect(2, "measured.rs: ");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
