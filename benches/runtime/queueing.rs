//! The cost of queueing one small copy, in time and in memory.

use std::time::Instant;

use cuda_params::raw::HostPtr;
use cuda_params::{Context, DeviceBuffer};

use crate::{Outcome, RawHandles, compare};

const BYTES: usize = 4096;

pub fn one_copy(context: &Context) -> Outcome {
    /// Few enough that the driver's queue never fills.
    const COPIES: usize = 200;
    let driver = context.driver();
    let raw = RawHandles::new(context, 1, 0)?;
    let src = context.buffer::<u8>(BYTES)?;
    let mut dst = context.buffer::<u8>(BYTES)?;
    let pinned = [context.pinned::<u8>(BYTES)?, context.pinned::<u8>(BYTES)?];
    let on_host =
        [HostPtr::from(pinned[0].as_slice()?.as_ptr()), HostPtr::from(pinned[1].as_slice()?.as_ptr())];
    // Each case names how many pinned sources take turns, and whether others know the stream's handle.
    for (name, sources, is_exposed) in [
        ("copy within the device", 0, false),
        ("copy within the device on a shared stream", 0, true),
        ("upload of one pinned buffer", 1, false),
        ("upload of two pinned buffers in turn", 2, false),
    ] {
        let stream = context.stream()?;
        if is_exposed {
            stream.as_raw();
        }
        compare(name, 201, COPIES, |is_ours| {
            let start = Instant::now();
            for copy in 0..COPIES {
                let from = src.device_ptr();
                let to = dst.device_ptr();
                match (is_ours, copy.checked_rem(sources)) {
                    (true, None) => stream.copy(&src, &mut dst)?,
                    (true, Some(turn)) => stream.copy(&pinned[turn], &mut dst)?,
                    // SAFETY: the buffers hold that many bytes, and each run ends with a wait.
                    (false, turn) => unsafe {
                        match turn {
                            None => driver.cuMemcpyDtoDAsync(to, from, BYTES, raw.streams[0]),
                            Some(turn) => {
                                driver.cuMemcpyHtoDAsync(to, on_host[turn].as_ptr(), BYTES, raw.streams[0])
                            }
                        }
                    }?,
                }
            }
            let queued = start.elapsed();
            Ok(context.synchronize().map(|()| queued)?)
        })?;
    }
    Ok(())
}

/// Each copy goes to other bytes of pinned memory and nothing waits, which leaves the most to remember.
pub fn memory_of_a_million(context: &Context) -> Outcome {
    const COPIES: usize = 1_000_000;
    let stream = context.stream()?;
    let mut pinned = context.pinned::<u32>(COPIES)?;
    let word: DeviceBuffer<u32> = context.upload(&[7])?;
    for (done, place) in (1..).zip(pinned.view_mut().tiles(1)?) {
        stream.copy(&word, place)?;
        if [COPIES / 10, COPIES].contains(&done) {
            let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
            let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("unknown");
            let free = context.memory_info()?.free_bytes >> 10;
            eprintln!("after {done} copies: device free {free} kB, host resident {}", resident.trim());
        }
    }
    if pinned.as_slice()?.iter().all(|&word| word == 7) {
        Ok(())
    } else {
        Err("a copy did not arrive".into())
    }
}
