//! Many streams that read one buffer behind a busy producer.

use std::time::Instant;

use cuda_params::raw::CUdeviceptr;
use cuda_params::{Context, Grid, Kernel};

use crate::{Outcome, RawHandles, compare, launch_raw};

/// The producer outlasts the queueing, as long as no reader costs more than this.
const NANOSECONDS_EACH: u64 = 100_000;

pub fn behind_a_producer(context: &Context, kernel: &Kernel) -> Outcome {
    for count in [400, 4000] {
        let driver = context.driver();
        let raw = RawHandles::new(context, count + 1, 1)?;
        let busy = NANOSECONDS_EACH * count as u64;
        let mut source = context.buffer::<u32>(1)?;
        let mut copies = context.buffer::<u32>(count)?;
        let producer = context.stream()?;
        let readers = (0..count).map(|_| context.stream()).collect::<Result<Vec<_>, _>>()?;
        compare(&format!("each of {count} reader streams"), 5, count, |is_ours| {
            let start;
            // SAFETY: the kernel takes a word and a duration. The raw readers wait for it, each writes its own
            // word, and each run ends with a wait.
            unsafe {
                if is_ours {
                    producer.launch(kernel, Grid::new(1, 1), (&mut source, busy))?;
                    start = Instant::now();
                    readers
                        .iter()
                        .zip(copies.view_mut().tiles(1)?)
                        .try_for_each(|(reader, copy)| reader.copy(&source, copy))?;
                } else {
                    launch_raw(context, kernel, raw.streams[count], source.device_ptr().0, busy)?;
                    start = Instant::now();
                    driver.cuEventRecord(raw.events[0], raw.streams[count])?;
                    for (copy, &reader) in (copies.device_ptr().0..).step_by(4).zip(&raw.streams[..count]) {
                        driver.cuStreamWaitEvent(reader, raw.events[0], 0)?;
                        driver.cuMemcpyDtoDAsync(CUdeviceptr(copy), source.device_ptr(), 4, reader)?;
                    }
                }
            }
            let queued = start.elapsed();
            context.synchronize()?;
            let is_right = context.download(&copies)? == context.download(&source)?.repeat(count);
            if is_right { Ok(queued) } else { Err("a reader did not wait for the producer".into()) }
        })?;
    }
    Ok(())
}
