//! The report, the options, and what passes through.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::setup::{Program, Run, Source, bare, on_gpu, succeed, watcher};

fn repeat_named(name: &'static str) -> Program {
    Program::c(Source { name, ..source!("repeat.c") }, &[])
}

fn repeat() -> Program {
    repeat_named("repeat.c")
}

#[test]
fn a_right_program_keeps_its_output_and_status() {
    let run = Run::of(&["--error-exitcode", "9"], &repeat().path, &[]);
    assert_eq!((run.status, &*run.stdout), (Some(3), "42\n"));
    assert_eq!(run.stderr, "cuda-params-watch: 0 errors, 0 warnings, 54 calls checked\n");
}

#[test]
fn repeats_are_counted_and_told_once() {
    let run = Run::of(&[], &repeat().path, &["error"]);
    let [finding] = run.findings() else { panic!("{}", run.stderr) };
    let parts = ["severity", "rule", "count", "call"].map(|key| &finding[key]);
    assert_eq!(json!(parts), json!(["error", "Overlap", 50, "cuMemcpy2D"]));
    for once in [
        "error Overlap: ",
        "WidthInBytes: 64",
        "50 errors, 0 warnings",
        "50 x error Overlap in cuMemcpy2D at main (",
    ] {
        assert_eq!(run.stderr.matches(once).count(), 1, "{once}: {}", run.stderr);
    }
}

#[test]
fn only_an_error_that_is_not_silenced_sets_the_status() {
    let program = repeat();
    for (options, kind, expected) in [
        (&[][..], "error", [3, 50, 0]),
        (&["--error-exitcode", "9"], "error", [9, 50, 0]),
        (&["--error-exitcode", "9"], "warning", [3, 0, 50]),
        (&["--error-exitcode", "9", "--silence", "EmptyCopy,Overlap"], "error", [3, 0, 0]),
    ] {
        let run = Run::of(options, &program.path, &[kind]);
        assert_eq!(
            json!([run.status, run.json["errors"], run.json["warnings"]]),
            json!(expected),
            "{options:?}"
        );
    }
}

#[test]
fn calls_are_counted_though_the_program_crashes() {
    let run = Run::of(&[], &repeat().path, &["crash"]);
    assert_eq!((run.status, run.json["checked"].as_u64()), (None, Some(54)));
}

#[test]
fn a_run_that_was_not_seen_is_no_pass() {
    let watched = repeat();
    let stub = Program::source("other", "");
    let driver = stub.path.with_file_name("libcuda.so.1");
    succeed(bare().arg("--write-stub").arg(&driver));
    // It ends when the command has named it.
    let text = "int main(void) { __builtin_printf(\"%d\", getchar()); }";
    let waits = Program::c(Source { name: "waits.c", text }, &["-include", "stdio.h"]);
    let wrapper = r#"LD_LIBRARY_PATH="$2:$LD_LIBRARY_PATH""#;
    let paths = [&*watched.path, &waits.path, driver.parent().unwrap()].map(|path| path.to_str().unwrap());

    let script = format!(r#"{wrapper} "$0" error"#);
    let run = Run::of(&["--error-exitcode", "9"], "sh", &[&["-c", &script], &paths[..]].concat());
    assert!(run.status == Some(9) && run.stderr.contains("no call came through"), "{}", run.stderr);

    // A child, a process whose parent has ended, and one that was watched before it became another program.
    for script in [
        format!(r#""$0"; {wrapper} "$1""#),
        format!(r#""$0"; exec 3<&0; ({wrapper} "$1" <&3 &); cat"#),
        format!(r#""$0" exec env {wrapper} "$1""#),
    ] {
        let mut command = watcher();
        command.args(["--error-exitcode", "9", "timeout", "30", "sh", "-c", &script]).args(paths);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        let mut stderr = BufReader::new(child.stderr.take().unwrap());
        stderr.read_line(&mut line).unwrap();
        assert!(line.contains("libcuda.so.1 itself, and was not watched"), "{script}: {line}");
        assert_eq!(child.wait().unwrap().code(), Some(9));
    }
}

#[test]
fn a_finding_that_could_not_be_sent_is_no_pass() {
    let run = Run::of(&["--error-exitcode", "9"], &repeat().path, &["error", "with no descriptors"]);
    assert!(
        run.status == Some(9) && run.stderr.contains("50 of the messages could not be sent"),
        "{}",
        run.stderr
    );
}

#[test]
fn child_processes_are_watched() {
    let program = repeat();
    let run = Run::of(&[], "sh", &["-c", r#""$0" error & "$0" error; wait"#, program.path.to_str().unwrap()]);
    assert_eq!((run.status, run.json["errors"].as_u64()), (Some(0), Some(100)));
}

#[test]
fn a_name_from_the_program_stays_text() {
    let name = "a\"\n\u{1b}[2J.c";
    let run = Run::of(&[], &repeat_named(name).path, &["error"]);
    assert!(run.findings()[0]["stack"][0]["file"].as_str().unwrap().ends_with(name));
    assert!(run.stderr.contains(r#"a"\n\u{1b}[2J.c:"#) && !run.stderr.contains('\u{1b}'), "{}", run.stderr);
}

#[test]
fn a_function_that_the_host_back_end_lacks_is_named_once() {
    let program = repeat();
    let output = bare().arg("--host").arg(&program.path).arg("unsupported").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches(": 801\n").count(), 100);
    for line in ["lacks cuMemAddressReserve", "lacks cuModuleUnload"] {
        assert_eq!(String::from_utf8_lossy(&output.stderr).matches(line).count(), 1);
    }
}

#[test]
fn a_signal_reaches_the_program_and_its_death_is_the_commands() {
    let waits = "echo ready; read line";
    for (script, expected) in [
        (format!("trap 'exit 7' TERM; {waits}"), (Some(7), None)),
        (waits.into(), (None, Some(libc::SIGTERM))),
    ] {
        let mut child = watcher()
            .args(["bash", "-c", &script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        let input = child.stdin.take();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        succeed(Command::new("bash").args(["-c", &format!("kill -TERM {}", child.id())]));
        // The watchdog ends the program's input.
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_secs(30));
            drop(input);
        });
        let status = child.wait().unwrap();
        assert_eq!((status.code(), status.signal()), expected);
    }
}

#[test]
fn the_program_starts_with_the_signals_and_descriptors_that_it_would_have_had() {
    for arguments in [&["grep", "^Sig[BI]", "/proc/self/status"][..], &["ls", "/proc/self/fd"]] {
        // A shell starts both, since the standard library's `spawn` sets some signals aside.
        let alone = succeed(shell().args(arguments)).stdout;
        assert_eq!(
            String::from_utf8(
                succeed(shell().arg(bare().get_program()).args(watcher().get_args()).args(arguments)).stdout
            ),
            String::from_utf8(alone)
        );
    }
}

fn shell() -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"trap '' PIPE HUP; exec "$@""#, "sh"]);
    shell
}

/// The status and the count of errors of a program that is also its own plugin.
fn with_plugin(source: Source) -> (Option<i32>, Option<u64>) {
    let plugin = Program::c(source, &["-DPLUGIN", "-shared", "-fPIC"]);
    let program = Program::c(source, &["-rdynamic", "-pthread"]);
    let run = Run::of(&[], &program.path, &[plugin.path.to_str().unwrap()]);
    print!("{}{}", run.stdout, run.stderr);
    (run.status, run.json["errors"].as_u64())
}

#[test]
fn threads_that_load_a_library_or_are_cancelled_go_on_as_they_would() {
    assert_eq!(with_plugin(source!("threads.c")), (Some(0), Some(3)));
}

#[test]
fn a_librarys_destructor_can_wait_for_a_thread_that_calls_the_driver() {
    assert_eq!(with_plugin(source!("unload.c")), (Some(0), Some(1)));
}

#[test]
fn a_peer_sees_the_program_close_its_output() {
    let script = "exec >&-; read -t 30 line";
    let mut child =
        watcher().args(["bash", "-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn json_replaces_an_earlier_report_but_not_the_programs_output() {
    let file = Program::source("report.json", &"stale ".repeat(100));
    succeed(watcher().arg("--json").arg(&file.path).arg("true"));
    assert!(std::fs::read_to_string(&file.path).unwrap().starts_with('{'));
    let output = std::fs::File::create(&file.path).unwrap();
    succeed(watcher().args(["--json", "/dev/fd/1", "echo", "kept"]).stdout(output));
    assert!(std::fs::read_to_string(&file.path).unwrap().starts_with("kept\n{"));
}

#[test]
fn a_failure_to_start_names_its_cause() {
    // SAFETY: the driver's initialisers have no preconditions.
    let has_driver = on_gpu() || unsafe { libloading::Library::new("libcuda.so.1") }.is_ok();
    let no_driver = (!has_driver).then_some((&["true"][..], 125, "no CUDA driver (--host needs none)"));
    let cases = [
        (&["--host", "--", "no-such-program"][..], 127, "cannot run no-such-program: No such file"),
        (&["--host", "--", "/"], 126, "cannot run /: "),
        (&["--host"], 125, "no program is given"),
        (&["--silence", "Overlaps", "true"], 125, "no rule is named \"Overlaps\""),
        (&["--error-exitcode", "256", "true"], 125, "too large"),
        (&["--host", "--json", "/no/such/folder/x", "echo"], 125, "cannot write /no/such/folder/x"),
        (&["--write-stub", "/no/such/folder/x"], 125, "cannot write /no/such/folder/x"),
        (&["--write-stub", "/no/such/folder/x", "true"], 125, "no other argument"),
        (&["--host", "--write-stub", "/no/such/folder/x"], 125, "no other argument"),
    ];
    for (arguments, status, cause) in cases.into_iter().chain(no_driver) {
        let output = bare().args(arguments).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

#[test]
fn a_stub_never_replaces_a_file() {
    let driver = Program::source("libcuda.so", "a driver");
    let output = bare().arg("--write-stub").arg(&driver.path).output().unwrap();
    assert_eq!(output.status.code(), Some(125), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("exists"), "{output:?}");
    assert_eq!(std::fs::read(&driver.path).unwrap(), b"a driver");
    assert_eq!(driver.path.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn a_stub_that_is_loaded_says_what_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("stub.so");
    succeed(bare().arg("--write-stub").arg(&path));
    // A process of its own, since the stub would pass for the driver in this one.
    let text = "int cuInit(unsigned); int main(void) { return cuInit(0); }";
    let program = Program::c(Source { name: "init.c", text }, &[]);
    let status = Command::new(&program.path).env("LD_PRELOAD", path).status().unwrap();
    assert_eq!(status.code().map(i32::cast_unsigned), Some(cuda_params::raw::CUDA_ERROR_STUB_LIBRARY.0));
}
