//! The program of a fuzz target.

use std::process::ExitCode;

use crate::{Property, fuzz};

/// Under cargo-fuzz, hands `$property` to libFuzzer. In any other build, the program [replays](replay) files.
/// A `$set_up` runs first, so that its time does not count against an input.
#[macro_export]
macro_rules! target {
    ($property:path $(, $set_up:path)?) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(init: { $($set_up();)? }, |input: &[u8]| $crate::fuzz($property, input));

        #[cfg(not(fuzzing))]
        fn main() -> std::process::ExitCode {
            $($set_up();)?
            $crate::replay($property)
        }
    };
}

/// Runs `property` on each file that the command line names.
pub fn replay(property: Property) -> ExitCode {
    if std::env::args_os().len() < 2 {
        eprintln!("name the input files to replay, or fuzz with `cargo fuzz run TARGET`");
        return ExitCode::FAILURE;
    }
    for path in std::env::args_os().skip(1) {
        match std::fs::read(&path) {
            Ok(input) => fuzz(property, &input),
            Err(error) => {
                eprintln!("{}: {error}", path.display());
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}
