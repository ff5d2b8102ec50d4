//! The suppressions file.

use serde_json::json;

use crate::setup::{Program, Run, Source, bare};

const LIBRARY: Source = Source {
    name: "vendor code.c",
    text: r#"#include "common.h"
        static __attribute__((noinline)) void hidden(CUdeviceptr memory) { cuMemcpyDtoD(memory + 1, memory, 64); }
        void scroll_up(CUdeviceptr memory) { hidden(memory); }
        void clear(CUdeviceptr memory, CUstream queue) { cuMemsetD8Async(memory + 128, 0, 64, queue); }"#,
};

/// One error within the library, one of its own, and one after a call of the library's.
fn program(library: &Program) -> Program {
    let text = r#"#include "common.h"
        void scroll_up(CUdeviceptr), clear(CUdeviceptr, CUstream);
        int main(void) {
            start();
            CUdeviceptr memory = allocate(4096);
            scroll_up(memory);
            cuMemcpyDtoD(memory + 1, memory, 64);
            clear(memory, stream(CU_STREAM_NON_BLOCKING));
            cuMemsetD8(memory + 128, 0, 64);
        }"#;
    Program::c(Source { name: "main.c", text }, &["-Wl,--no-as-needed", library.path.to_str().unwrap()])
}

fn errors_and_silenced(program: &Program, file: &[u8]) -> serde_json::Value {
    let list = Program::source("suppressions", "");
    std::fs::write(&list.path, file).unwrap();
    let run = Run::of(&["--suppressions", list.path.to_str().unwrap()], &program.path, &[]);
    json!([run.json["errors"], run.json["silenced"]])
}

#[test]
fn a_finding_is_silenced_by_its_rule_function_file_or_module() {
    let library = Program::c(LIBRARY, &["-shared", "-fPIC"]);
    let program = program(&library);
    let module = format!("* module:{}", library.path.display());
    for (line, silenced) in [
        ("# nothing", 0),
        ("Overlap", 2),
        ("Overlap function:scroll_*", 1),
        ("Overlap function:scroll", 0),
        ("Unordered function:scroll_up", 0),
        ("Unordered function:clear", 1),
        ("* file:vendor code.c", 2),
        ("* file:code.c", 0),
        (&module, 2),
        ("* module:libc.so.?", 3),
    ] {
        assert_eq!(errors_and_silenced(&program, line.as_bytes()), json!([3 - silenced, silenced]), "{line}");
    }
}

#[test]
fn python_frames_silence_findings_too() {
    let script = Program::source("lines.py", source!("lines.py").text);
    let list = Program::source("suppressions", "PastAllocation function:größe\nUnordered file:lines.py");
    let run = Run::of(
        &["--suppressions", list.path.to_str().unwrap()],
        "python3",
        &[script.path.to_str().unwrap()],
    );
    assert_eq!(json!([run.json["errors"], run.json["silenced"]]), json!([1, 2]));
}

#[test]
fn it_reads_alike_however_it_was_saved() {
    let library = Program::c(LIBRARY, &["-shared", "-fPIC"]);
    let program = program(&library);
    let text = "Overlap\tfunction: scroll_up \n\n# für später\n  Unordered   file:vendor code.c  # theirs\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for file in [
        text.trim_end().into(),
        text.replace('\n', "\r").into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into_bytes(),
        text.chars().map(|latin| latin as u8).collect(),
    ] {
        assert_eq!(errors_and_silenced(&program, &file), json!([1, 2]), "{file:?}");
    }
}

#[test]
fn a_bad_line_is_named_before_the_program_runs() {
    for (file, cause) in [
        (&b"\r\nOverlaps file:a.c"[..], "line 2: no rule is named \"Overlaps\""),
        (b"*", "line 1: no rule is named \"*\""),
        (b"Overlap a.c", "line 1: \"a.c\" is none of function:NAME"),
        (b"Overlap file:", "line 1: \"file:\" is none of"),
        (b"Overlap file:f\xfcr.c", "line 1: this is not UTF-8"),
    ] {
        let list = Program::source("suppressions", "");
        std::fs::write(&list.path, file).unwrap();
        let output =
            bare().arg("--suppressions").arg(&list.path).args(["--host", "echo", "ran"]).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(125), 0));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

#[test]
fn a_function_of_a_stripped_module_gets_no_other_name() {
    let library = Program::c(LIBRARY, &["-shared", "-fPIC", "-s"]);
    let run = Run::of(&[], &program(&library).path, &[]);
    let functions = [0, 1].map(|index| &run.findings()[0]["stack"][index]["function"]);
    assert_eq!(json!(functions), json!([null, "scroll_up"]));
}
