//! Use tracking on its own, with made-up streams and a scheduler's locks.

mod costs;
mod footprints;
mod leases;
mod model;
mod programs;
mod schedules;
mod streams;
mod sync;
#[allow(dead_code, unused_imports, reason = "some of it serves only the rest of the runtime")]
#[path = "../../src/runtime/track/mod.rs"]
mod track;
