//! What is found, and where.

use std::collections::BTreeSet;
use std::process::Command;

use crate::setup::{Program, Run, on_gpu, succeed};

/// Holds the findings against the source's comments. On a GPU, the output must be that of the program alone.
fn finds_what_is_marked(name: &str, source: &str, program: &Program) {
    let run = Run::of(&[], &program.path, &[]);
    assert_eq!(run.status, Some(0), "{}{}", run.stdout, run.stderr);
    let marked = source.lines().zip(1..).flat_map(|(line, number)| {
        let rules = line.split_once("// finds ").map_or("", |(_, rules)| rules);
        rules.split_whitespace().map(move |rule| (number, rule))
    });
    let found = run.findings().iter().map(|finding| {
        let mut stack = finding["stack"].as_array().unwrap().iter();
        let frame = stack.find(|frame| frame["file"].as_str().is_some_and(|file| file.ends_with(name)));
        (frame.expect(&run.stderr)["line"].as_u64().unwrap(), finding["rule"].as_str().unwrap())
    });
    let (found, marked) = (BTreeSet::from_iter(found), BTreeSet::from_iter(marked));
    let differences = Vec::from_iter(found.symmetric_difference(&marked));
    assert!(differences.is_empty() && !marked.is_empty(), "{differences:?}\n{}{}", run.stdout, run.stderr);
    if on_gpu() {
        assert_eq!(run.stdout.as_bytes(), succeed(&mut Command::new(&program.path)).stdout);
    }
}

#[test]
fn faults_that_the_driver_accepts_are_named_with_their_lines() {
    let (name, source) = ("silent.c", include_str!("../programs/silent.c"));
    finds_what_is_marked(name, source, &Program::c(name, source, &[]));
}

#[test]
fn each_form_of_a_call_is_checked() {
    let (name, source) = ("forms.c", include_str!("../programs/forms.c"));
    for flags in [&[][..], &["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"], &["-no-pie", "-O1"]] {
        finds_what_is_marked(name, source, &Program::c(name, source, flags));
    }
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn the_static_runtime_is_watched() {
    let (name, source) = ("runtime.cu", include_str!("../programs/runtime.cu"));
    for stream in ["legacy", "per-thread"] {
        let flags = ["-arch=native", "--default-stream", stream];
        finds_what_is_marked(
            name,
            source,
            &Program::source(name, source).compile(Command::new("nvcc").args(flags)),
        );
    }
}

#[test]
#[ignore = "needs a GPU, CuPy, Triton and PyTorch"]
fn frameworks_give_the_same_results_and_no_error() {
    let script = Program::source("frameworks.py", include_str!("../programs/frameworks.py"));
    let script = script.path.to_str().unwrap();
    let with_and_without = |name, makes_blocks: bool| {
        let run = Run::of(&[], "python3", &[script, name]);
        println!("{name}: {}{}", run.stdout, run.stderr);
        assert_eq!((run.status, run.json["errors"].as_u64()), (Some(0), Some(0)));
        assert!(run.json["fault"].is_null() && !(makes_blocks && run.stderr.contains("no call")));
        assert_eq!(run.stdout.as_bytes(), succeed(Command::new("python3").args([script, name])).stdout);
    };
    std::thread::scope(|threads| {
        threads.spawn(|| with_and_without("cupy_textures_and_copies", true));
        threads.spawn(|| with_and_without("triton_tensor_maps", true));
        threads.spawn(|| with_and_without("pytorch_training", false));
    });
}
