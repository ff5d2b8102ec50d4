//! What is found, and where.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use serde_json::Value;

use crate::setup::{Program, Run, Source, bare, on_gpu, succeed, watcher};

/// A line, a rule, and the line of the earlier call.
type Mark = (i64, String, Option<i64>);

fn marks(source: &str) -> BTreeSet<Mark> {
    let of_line = |(line, number): (&str, i64)| {
        let mark = line.split_once("// finds ").or(line.split_once("# finds ")).map_or("", |(_, mark)| mark);
        let (rules, after) =
            mark.split_once(" after ").map_or((mark, None), |(rules, lines)| (rules, Some(lines)));
        let earlier = after.map(|lines| number + lines.parse::<i64>().unwrap());
        Vec::from_iter(rules.split_whitespace().map(|rule| (number, rule.into(), earlier)))
    };
    source.lines().zip(1..).flat_map(of_line).collect()
}

/// The findings, by the lines of `source`. A kernel's own line is in the stack of its launch, and is left out.
fn found(run: &Run, source: Source) -> BTreeSet<Mark> {
    assert!(
        run.status == Some(0) && run.json["unseen"] == Value::Array(vec![]),
        "{}{}",
        run.stdout,
        run.stderr
    );
    let line = |place: &Value| {
        let is_own = |frame: &&Value| frame["file"].as_str().is_some_and(|file| file.ends_with(source.name));
        let mut lines =
            place["stack"].as_array()?.iter().filter(is_own).filter_map(|frame| frame["line"].as_i64());
        lines.find(|&line| !source.text.lines().nth(line as usize - 1).unwrap().starts_with("__global__"))
    };
    let mark = |finding: &Value| {
        (
            line(finding).expect(&run.stderr),
            finding["rule"].as_str().unwrap().into(),
            line(&finding["earlier"]),
        )
    };
    run.findings().iter().map(mark).collect()
}

fn assert_same(found: &BTreeSet<Mark>, marked: &BTreeSet<Mark>, run: &Run) {
    let missed = Vec::from_iter(marked - found);
    let unmarked = Vec::from_iter(found - marked);
    assert!(found == marked, "missed {missed:?}, and found {unmarked:?}\n{}{}", run.stdout, run.stderr);
}

/// Holds the findings against `marked`. On a GPU, the output must be that of the program alone.
fn finds(marked: &BTreeSet<Mark>, source: Source, options: &[&str], program: &Program) -> Run {
    let run = Run::of(options, &program.path, &[]);
    assert_same(&found(&run, source), marked, &run);
    if on_gpu() && !options.contains(&"--host") {
        assert_eq!(run.stdout, String::from_utf8(succeed(&mut Command::new(&program.path)).stdout).unwrap());
    }
    run
}

fn finds_what_is_marked(source: Source, options: &[&str], program: &Program) -> Run {
    assert!(!marks(source.text).is_empty());
    finds(&marks(source.text), source, options, program)
}

/// The mistakes are found, and nothing is once they are mended.
fn finds_until_mended(source: Source, options: &[&str], flags: &[&str]) -> Run {
    finds(&BTreeSet::new(), source, options, &Program::c(source, &[flags, &["-DMENDED"]].concat()));
    finds_what_is_marked(source, options, &Program::c(source, flags))
}

const PER_THREAD: &str = "-DCUDA_API_PER_THREAD_DEFAULT_STREAM";

#[test]
fn faults_that_the_driver_accepts_are_named_with_their_lines() {
    let source = source!("silent.c");
    finds_what_is_marked(source, &[], &Program::c(source, &[]));
}

#[test]
fn a_block_that_a_right_program_may_have_is_at_most_a_warning() {
    let source = source!("harmless.c");
    let run = finds_what_is_marked(source, &[], &Program::c(source, &[]));
    assert_eq!(run.json["errors"], 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn green_streams_and_handles_that_come_back_are_followed() {
    let source = source!("scripted.c");
    let driver = Program::c(source, &["-DDRIVER", "-shared", "-fPIC"]);
    std::fs::rename(&driver.path, driver.path.with_file_name("libcuda.so.1")).unwrap();
    let mut command = bare();
    command.env("LD_LIBRARY_PATH", driver.path.with_file_name(""));
    let run = Run::under(command, &[], &Program::c(source, &[]).path, &[]);
    assert_same(&found(&run, source), &marks(source.text), &run);
}

#[test]
fn each_form_of_a_call_is_checked() {
    let source = source!("forms.c");
    for flags in [&[][..], &[PER_THREAD], &["-no-pie", "-O1"]] {
        finds_what_is_marked(source, &[], &Program::c(source, flags));
    }
}

#[test]
fn rows_launches_pitches_and_lifetimes_are_checked() {
    finds_until_mended(source!("calls.c"), &[], &[PER_THREAD]);
    let run = finds_until_mended(source!("calls.c"), &[], &[]);
    for text in [
        "the block count along y is 70000, above the limit of 65535",
        "destination pitch is 100 B, but cuMemAllocPitch gave this memory a pitch of 512 B",
        "share bytes; separate them, or go through a second buffer\n",
    ] {
        assert!(run.stderr.contains(text), "{text}: {}", run.stderr);
    }
}

#[test]
fn destroyed_arrays_and_newer_calls_are_checked() {
    finds_until_mended(source!("host_only.c"), &["--host"], &[]);
}

#[test]
fn a_missing_wait_is_named_with_both_places() {
    finds_until_mended(source!("order.c"), &[], &[PER_THREAD, "-pthread"]);
    let run = finds_until_mended(source!("order.c"), &[], &["-pthread"]);
    let early = "cuMemcpyHtoD, on the legacy default stream, writes and returns before it is done, and nothing orders them; make non-blocking stream";
    assert!(run.stderr.contains(early), "{}", run.stderr);
    let is_in_doubt = |finding: &&Value| finding["rule"] == "Unordered" && finding["severity"] == "warning";
    let in_doubt = run.findings().iter().filter(is_in_doubt).map(|finding| &finding["stack"][0]["function"]);
    assert_eq!(Vec::from_iter(in_doubt), ["a_kernel_has_pinned_memory"]);
    assert_eq!(run.json["unjudged"], 4);
}

#[test]
fn the_guard_names_the_line_that_touches_pinned_memory() {
    let run = finds_until_mended(source!("touch.c"), &["--guard"], &[]);
    assert_eq!(run.stdout, "7\ncaught\ncaught\n");
    finds(
        &BTreeSet::new(),
        source!("order.c"),
        &["--guard"],
        &Program::c(source!("order.c"), &["-DMENDED", "-pthread"]),
    );
}

#[test]
fn the_guard_passes_a_crash_on_and_yields_to_a_new_handler() {
    let program = Program::c(source!("touch.c"), &["-DMENDED"]);
    let crash = watcher().arg("--guard").arg(&program.path).arg("crash").output().unwrap();
    assert_eq!(crash.status.signal(), Some(libc::SIGSEGV), "{crash:?}");
    let run = Run::of(&["--guard", "--error-exitcode", "9"], &program.path, &["replace"]);
    assert!(run.status == Some(9) && run.stderr.contains("has replaced the fault handler"), "{}", run.stderr);
}

#[test]
fn address_sanitizer_gives_the_size_of_pageable_memory() {
    let run = finds_until_mended(source!("sanitized.c"), &[], &["-fsanitize=address"]);
    assert!(
        run.findings().iter().all(
            |finding| finding["stack"][0]["function"] == "main" && finding["limit"].as_u64() >= Some(256)
        )
    );
}

/// `CUDA_PARAMS_TEST_PYTHONS` may list interpreters, as a search path does.
#[test]
fn python_lines_are_in_the_stacks() {
    let source = source!("lines.py");
    let pythons = std::env::var_os("CUDA_PARAMS_TEST_PYTHONS").unwrap_or("python3".into());
    let script = Program::source(source.name, source.text);
    for python in std::env::split_paths(&pythons) {
        let run = Run::of(&[], python, &[script.path.to_str().unwrap()]);
        assert_same(&found(&run, source), &marks(source.text), &run);
        for text in ["1 x error PastAllocation in cuMemsetD8 at größe (", ", after cuMemsetD8Async at 填充 ("]
        {
            assert!(run.stderr.contains(text) && !run.stderr.contains("<shim>"), "{}", run.stderr);
        }
    }
}

/// `CUDA_PARAMS_TEST_CALLS` gives another count of calls, and then of streams.
#[test]
fn memory_stops_growing() {
    let counts = std::env::var("CUDA_PARAMS_TEST_CALLS").unwrap_or("60000 200".into());
    let run = Run::of(&[], &Program::c(source!("many.c"), &[]).path, &Vec::from_iter(counts.split(' ')));
    println!("{}{}", run.stdout, run.stderr);
    let growth_kib = run.stdout.split(' ').nth(3).and_then(|kib| kib.parse::<i64>().ok());
    assert!(run.findings().is_empty() && growth_kib.is_some_and(|kib| kib < 2048));
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn the_static_runtime_is_watched() {
    let cases = [
        (source!("runtime.cu"), &[][..], ["--default-stream", "legacy"]),
        (source!("runtime.cu"), &[], ["--default-stream", "per-thread"]),
        (source!("host_memory.cu"), &["--guard"], ["-Xcompiler", "-fsanitize=address"]),
    ];
    std::thread::scope(|threads| {
        for (source, options, flags) in cases {
            let build = move |define| {
                Program::source(source.name, source.text)
                    .compile(Command::new("nvcc").args(["-arch=native", define]).args(flags))
            };
            threads.spawn(move || finds_what_is_marked(source, options, &build("-DWRONG")));
            threads.spawn(move || finds(&BTreeSet::new(), source, options, &build("-DMENDED")));
        }
    });
}

#[test]
#[ignore = "needs a GPU, CuPy and PyTorch"]
fn mistakes_through_frameworks_are_named_at_their_python_lines() {
    let source = source!("mistakes.py");
    let script = Program::source(source.name, source.text);
    let script = script.path.to_str().unwrap();
    let all = std::thread::scope(|threads| {
        let runs = [("pytorch", &[][..]), ("pytorch_guarded", &["--guard"]), ("cupy", &[])].map(
            |(name, options)| {
                threads.spawn(move || {
                    let mended = Run::of(options, "python3", &[script, name, "mended"]);
                    assert_same(&found(&mended, source), &BTreeSet::new(), &mended);
                });
                threads.spawn(move || {
                    let run = Run::of(options, "python3", &[script, name]);
                    println!("{name}: {}", run.stderr);
                    found(&run, source)
                })
            },
        );
        BTreeSet::from_iter(runs.into_iter().flat_map(|run| run.join().unwrap()))
    });
    assert_eq!(all, marks(source.text));
}

#[test]
#[ignore = "needs a GPU, CuPy, JAX, Triton and PyTorch"]
fn frameworks_give_the_same_results_and_no_error() {
    let source = source!("frameworks.py");
    let script = Program::source(source.name, source.text);
    let script = script.path.to_str().unwrap();
    let names = source.text.lines().filter_map(|line| line.strip_prefix("def ")?.strip_suffix("():"));
    std::thread::scope(|threads| {
        for name in names {
            let alone = threads.spawn(move || succeed(Command::new("python3").args([script, name])));
            threads.spawn(move || {
                let run = Run::of(&["--error-exitcode", "9"], "python3", &[script, name]);
                println!("{name}: {}{}", run.stdout, run.stderr);
                assert_eq!(
                    (run.status, run.stdout.as_bytes()),
                    (Some(0), &*alone.join().unwrap().stdout),
                    "{name}"
                );
            });
        }
    });
}
