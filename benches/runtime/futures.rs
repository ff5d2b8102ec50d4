//! What futures cost while they are pending, and how late they wake.

use std::time::{Duration, Instant};

use cuda_params::raw::EventFlags;
use cuda_params::{Context, Grid, Kernel};
use pollster::block_on;

use crate::{Outcome, RawHandles, compare, launch_raw};

/// The process's threads, and the milliseconds for which they have run. Linux counts those in ticks of 10.
fn threads_and_cpu_ms() -> Outcome<(u64, u64)> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let fields = Vec::from_iter(
        stat.rsplit(") ").next().unwrap_or_default().split(' ').map(|field| field.parse().unwrap_or(0)),
    );
    Ok((fields[17], 10 * (fields[11] + fields[12])))
}

/// Each stream has a kernel that runs for 3 s, and then futures of each kind.
pub fn while_pending(context: &Context, kernel: &Kernel) -> Outcome {
    const STREAMS: usize = 4;
    let lane = |_| {
        Ok((
            context.stream()?,
            context.buffer::<u32>(1)?,
            context.pinned::<u32>(1)?,
            context.event(EventFlags::empty())?,
        ))
    };
    let mut lanes = (0..STREAMS).map(lane).collect::<Outcome<Vec<_>>>()?;
    let mut futures = Vec::new();
    let (threads_before, _) = threads_and_cpu_ms()?;
    let start = Instant::now();
    for (stream, word, pinned, event) in &mut lanes {
        // SAFETY: the kernel takes one word and a time.
        unsafe { stream.launch(kernel, Grid::new(1, 1), (&mut *word, 3_000_000_000_u64))? };
        stream.copy(&*word, &mut *pinned).and_then(|()| stream.record(event))?;
        futures.extend((0..10_000 / STREAMS).map(|index| match index % 3 {
            0 => stream.completion(),
            1 => event.completion(),
            _ => pinned.completion(),
        }));
    }
    let made = start.elapsed();
    let (_, cpu_before) = threads_and_cpu_ms()?;
    std::thread::sleep(Duration::from_secs(2));
    let (threads, cpu) = threads_and_cpu_ms()?;
    let count = futures.len();
    futures.into_iter().try_for_each(block_on)?;
    let threads = threads - threads_before;
    let cpu = cpu - cpu_before;
    eprintln!(
        "{count} futures on {STREAMS} streams: made in {made:.1?}; {threads} more threads; {cpu} ms of CPU in 2 s"
    );
    Ok(())
}

pub fn wake_up(context: &Context, kernel: &Kernel) -> Outcome {
    const NANOSECONDS: u64 = 200_000;
    let stream = context.stream()?;
    let raw = RawHandles::new(context, 1, 0)?;
    let mut word = context.buffer::<u32>(1)?;
    compare("awaiting a kernel of 200 us against a spinning wait", 201, 1, |is_ours| {
        let start = Instant::now();
        // SAFETY: the kernel takes one word and a time, and each run ends with a wait.
        unsafe {
            if is_ours {
                stream.launch(kernel, Grid::new(1, 1), (&mut word, NANOSECONDS))?;
                block_on(stream.completion())?;
            } else {
                launch_raw(context, kernel, raw.streams[0], word.device_ptr().0, NANOSECONDS)?;
                context.driver().cuStreamSynchronize(raw.streams[0])?;
            }
        }
        Ok(start.elapsed())
    })
}
