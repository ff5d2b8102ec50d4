//! How the threads of `copy` share the cores with the rest of a program.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use cuda_params::Context;

use super::{LARGEST_BYTES, MIB, PAGEABLE_ROUTES, contiguous};
use crate::cases::{self, Contender};
use crate::common::memory::Memory;
use crate::common::timing::{Pace, median};
use crate::common::{Outcome, cores};

/// A turn spans several of the scheduler's time slices, so that the mean includes being preempted.
const PACE: Pace = Pace { rounds: 5..=9, turn_ms: 20, enough_ms: 200 };
/// How long the use of the cores is watched under each load.
const WINDOW: Duration = Duration::from_millis(500);
/// Long enough for the last contender's threads to fall asleep.
const SETTLE: Duration = Duration::from_millis(20);

/// Stops the spinning threads even on a panic, since their scope waits for them.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn while_spinning(measure: impl FnOnce() -> Outcome) -> Outcome {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let _stop = StopOnDrop(&is_done);
        for _ in 0..cores() {
            // No `spin_loop` hint: a hypervisor may take the core from a guest that pauses.
            scope.spawn(|| while !std::hint::black_box(&is_done).load(Ordering::Relaxed) {});
        }
        thread::sleep(SETTLE);
        measure()
    })
}

pub fn with_every_core_taken(memory: &mut Memory, context: &Context) -> Outcome {
    println!("\n# Pageable copies beside {} spinning threads; the ratios are copy/submit", cores());
    println!(
        "route,bytes,submit_median_us,copy_median_us,median_ratio,submit_mean_us,copy_mean_us,mean_ratio"
    );
    let contenders = [Contender::Submit, Contender::Copy(context)];
    let cells = |[submit, ours]: [f64; 2]| format!("{submit:.1},{ours:.1},{:.2}", ours / submit);
    while_spinning(|| {
        for bytes in [MIB, 8 * MIB, LARGEST_BYTES] {
            for route in PAGEABLE_ROUTES {
                let mut case = cases::strided(memory, &contiguous(bytes)?, route)?;
                let times = PACE.times(contenders.len(), |index| case(contenders[index]))?;
                let medians = [0, 1].map(|index| median(times[index].clone()));
                let means = [0, 1].map(|index| times[index].iter().sum::<f64>() / times[index].len() as f64);
                println!("{route},{bytes},{},{}", cells(medians), cells(means));
            }
        }
        Ok(())
    })
}

/// The processor time of all the process's threads.
fn cpu_seconds() -> f64 {
    // SAFETY: this is C's own declaration, and the function has no precondition.
    unsafe extern "C" {
        safe fn clock() -> std::ffi::c_long;
    }
    // Only POSIX makes it processor time, in microseconds.
    if cfg!(unix) { clock() as f64 / 1e6 } else { f64::NAN }
}

/// The cores kept busy by a copy in every `period`, and the median microseconds of one.
fn watch(period: Duration, mut copy: impl FnMut() -> Outcome) -> Outcome<(f64, f64)> {
    thread::sleep(SETTLE);
    let start = Instant::now();
    let cpu = cpu_seconds();
    let mut times = Vec::new();
    while start.elapsed() < WINDOW {
        let call = Instant::now();
        copy()?;
        times.push(call.elapsed().as_secs_f64() * 1e6);
        thread::sleep((period * times.len() as u32).saturating_sub(start.elapsed()));
    }
    Ok(((cpu_seconds() - cpu) / start.elapsed().as_secs_f64(), median(times)))
}

pub fn cores_kept(memory: &mut Memory, context: &Context) -> Outcome {
    println!("# Cores kept busy by pageable uploads: processor time over wall time");
    println!("load,bytes,submit_cores,submit_us,copy_cores,copy_us");
    for (load, bytes, period) in [
        ("back-to-back", LARGEST_BYTES, Duration::ZERO),
        ("every-millisecond", 2 * MIB, Duration::from_millis(1)),
        ("4k-rgba-at-60-hz", 3840 * 2160 * 4, Duration::from_secs(1) / 60),
        ("idle-after-one", 2 * MIB, WINDOW),
    ] {
        let mut case = cases::strided(memory, &contiguous(bytes)?, "h2d")?;
        let mut line = format!("{load},{bytes}");
        for contender in [Contender::Submit, Contender::Copy(context)] {
            let (cores, time) = watch(period, || case(contender))?;
            line += &format!(",{cores:.2},{time:.1}");
        }
        println!("{line}");
    }
    Ok(())
}
