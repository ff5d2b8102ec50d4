//! Timing contenders in turn.

use std::time::{Duration, Instant};

use crate::Outcome;

const ROUNDS: usize = 11;
/// A contender's turn in a round lasts this long, or for one call if that takes longer.
const TURN: Duration = Duration::from_millis(5);
/// A contender that has used this much time sits out the rounds after `FEWEST_ROUNDS`.
const ENOUGH: Duration = Duration::from_millis(120);
const FEWEST_ROUNDS: usize = 5;

/// The median microseconds of each of `count` contenders, which `run` carries out by number. They take turns
/// in an order that changes with each round, so that the machine's drift falls on all of them alike.
pub fn medians(count: usize, mut run: impl FnMut(usize) -> Outcome) -> Outcome<Vec<f64>> {
    let (mut times, mut order) = (vec![Vec::new(); count], Vec::from_iter(0..count));
    order.iter().try_for_each(|&contender| run(contender))?;
    for round in 0..ROUNDS {
        fastrand::shuffle(&mut order);
        for &contender in &order {
            if round >= FEWEST_ROUNDS && times[contender].iter().sum::<Duration>() > ENOUGH {
                continue;
            }
            let turn = Instant::now();
            loop {
                let start = Instant::now();
                run(contender)?;
                times[contender].push(start.elapsed());
                if turn.elapsed() >= TURN {
                    break;
                }
            }
        }
    }
    let median = |mut times: Vec<Duration>| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e6
    };
    Ok(times.into_iter().map(median).collect())
}
