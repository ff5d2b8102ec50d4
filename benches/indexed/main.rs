//! Times copies by index, beside CUB and a plain kernel. docs/speed.md has the method.

mod blocks;
#[path = "../common/mod.rs"]
#[allow(dead_code, reason = "it has memory of its own")]
mod common;
mod jobs;
mod peers;
mod product;

use std::process::ExitCode;

use common::Outcome;
use common::timing::Pace;
use lexopt::prelude::*;
use peers::Peers;

const USAGE: &str = "usage: cargo bench --bench indexed -- [OPTION...]
  --csv FILE    also write the table of scattered blocks to FILE
  --scale       time the largest cases and ten times them, and show what memory the copies took
  --peers FILE  a library that was built from peers.cu; without it, nvcc builds one";

const PACE: Pace = Pace { rounds: 5..=9, turn_ms: 2, enough_ms: 30 };

/// `count` distinct random numbers below `bound`.
fn distinct(count: usize, bound: usize, seed: u64) -> Vec<u32> {
    let mut all = Vec::from_iter(0..bound as u32);
    fastrand::Rng::with_seed(seed).shuffle(&mut all);
    all.truncate(count);
    all
}

fn run() -> Outcome {
    let mut csv = None;
    let mut library = None;
    let mut scales = false;
    let mut arguments = common::arguments();
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("csv") => csv = Some(arguments.value()?.string()?),
            Long("peers") => library = Some(arguments.value()?.string()?),
            Long("scale") => scales = true,
            _ => return Err(format!("{}\n{USAGE}", argument.unexpected()).into()),
        }
    }
    common::with_context(false, |context| {
        let peers = Peers::load(library.as_deref())?;
        common::write(csv.as_deref(), &blocks::measure(context, &peers, scales)?)?;
        if scales { Ok(()) } else { jobs::measure(context, &peers).and_then(|()| product::measure(context)) }
    })
}

fn main() -> ExitCode {
    common::main(USAGE, run)
}
