//! Timing contenders in turn.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::Outcome;

/// How long contenders are timed.
pub struct Pace {
    /// The fewest and the most rounds that a contender takes part in.
    pub rounds: RangeInclusive<usize>,
    /// A contender's turn in a round lasts this long, or for one call if that takes longer.
    pub turn_ms: u64,
    /// A contender that has used this much time sits out the rounds beyond the fewest.
    pub enough_ms: u64,
}

impl Pace {
    /// The microseconds of each call of `count` contenders, which `run` carries out by number. After a warm-up
    /// they take turns in an order that changes with each round, so that the machine's drift falls on all alike.
    pub fn times(&self, count: usize, mut run: impl FnMut(usize) -> Outcome) -> Outcome<Vec<Vec<f64>>> {
        let mut times = vec![Vec::new(); count];
        let mut order = Vec::from_iter(0..count);
        order.iter().try_for_each(|&contender| run(contender))?;
        for round in 0..*self.rounds.end() {
            fastrand::shuffle(&mut order);
            for &contender in &order {
                let used_ms = times[contender].iter().sum::<f64>() / 1e3;
                if round >= *self.rounds.start() && used_ms > self.enough_ms as f64 {
                    continue;
                }
                let turn = Instant::now();
                loop {
                    let start = Instant::now();
                    run(contender)?;
                    times[contender].push(start.elapsed().as_secs_f64() * 1e6);
                    if turn.elapsed() >= Duration::from_millis(self.turn_ms) {
                        break;
                    }
                }
            }
        }
        Ok(times)
    }

    /// The median of each contender's [`times`](Self::times).
    pub fn medians(&self, count: usize, run: impl FnMut(usize) -> Outcome) -> Outcome<Vec<f64>> {
        Ok(self.times(count, run)?.into_iter().map(median).collect())
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
