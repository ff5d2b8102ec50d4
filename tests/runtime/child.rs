//! Tests that end their process, or poison it.

use std::process::{Command, Output};

use crate::common::Outcome;
use crate::scene::take_turn;

/// The status of a child whose work went well. A child that finds no test to run exits with 0.
pub const PASSED: i32 = 7;

/// Runs the calling test again in a process of its own, where this call runs `work` and exits.
pub fn in_a_child(work: impl FnOnce() -> Outcome) -> std::io::Result<Output> {
    const CHILD: &str = "CUDA_PARAMS_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        std::thread::spawn(|| {
            std::thread::sleep(std::time::Duration::from_secs(60));
            eprintln!("the child is stuck");
            std::process::exit(1);
        });
        work().unwrap();
        std::process::exit(PASSED);
    }
    let _turn = take_turn();
    let test = std::thread::current();
    let arguments =
        ["--include-ignored", "--nocapture", "--exact", test.name().expect("a test's thread has its name")];
    Command::new(std::env::current_exe()?).args(arguments).env(CHILD, "1").output()
}

pub fn passes_in_a_child(work: impl FnOnce() -> Outcome) -> Outcome {
    let child = in_a_child(work)?;
    assert_eq!(child.status.code(), Some(PASSED), "{}", String::from_utf8(child.stderr)?);
    Ok(())
}

pub fn aborts_in_a_child(work: impl FnOnce() -> Outcome) -> Outcome {
    let child = in_a_child(work)?;
    let messages = String::from_utf8(child.stderr)?;
    assert!(child.status.code() != Some(PASSED) && messages.contains("aborting"), "{messages}");
    Ok(())
}
