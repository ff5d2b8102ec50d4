//! The properties that the fuzzers check. Each draws requests from its input, and panics if the crate
//! disagrees with a reference that shares no code with it.

#[macro_use]
mod store;

pub mod copies;
mod draw;
mod entries;
mod gate;
pub mod kernels;
pub mod mirrors;
pub mod objects;
mod requests;
pub mod sequences;
pub mod staging;
pub mod strided;
mod tally;
mod target;
mod tensor;
pub mod threads;
pub mod views;
mod window;

use std::time::{Duration, Instant};

use arbitrary::{Result, Unstructured};
use cuda_params::host::Probe;
pub use tally::{Tally, fuzz};
pub use target::replay;

/// What one fuzz target checks of one input.
pub type Property = fn(&mut Unstructured, &mut Tally) -> Result<()>;

/// Runs `work`, which must free what it makes on the host back end, and misuse nothing there.
fn watched(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let probe = Probe::start();
    let result = work();
    // What a future or a capture held is let go on another thread.
    let deadline = Instant::now() + Duration::from_secs(10);
    while probe.live_objects() > 0 && Instant::now() < deadline {
        std::thread::yield_now();
    }
    assert_eq!(probe.faults(), [""; 0]);
    assert_eq!(probe.live_objects(), 0, "objects leaked");
    result
}
