//! Names the step in which a test hangs, since a driver call cannot be given a deadline.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(30);

/// Aborts the process if one step outlasts [`PATIENCE`]. The last step ends when this is dropped.
pub struct Watchdog(mpsc::Sender<&'static str>);

impl Watchdog {
    pub fn start(case: String, mut step: &'static str) -> Self {
        let (sender, steps) = mpsc::channel();
        std::thread::spawn(move || {
            loop {
                match steps.recv_timeout(PATIENCE) {
                    Ok(next) => step = next,
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => break,
                }
            }
            // The harness would hold back what `eprintln!` writes until the test ends.
            _ = writeln!(std::io::stderr(), "{case} is stuck after {PATIENCE:?} at: {step}");
            std::process::abort();
        });
        Self(sender)
    }

    pub fn begin(&self, step: &'static str) {
        self.0.send(step).expect("the watchdog outlives its sender");
    }
}
