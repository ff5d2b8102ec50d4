//! Upload, kernel and download in three slots. Our side writes no event.

use std::time::Instant;

use cuda_params::raw::{CUdeviceptr, HostPtr};
use cuda_params::{Context, Grid, Kernel};

use crate::{Outcome, RawHandles, compare, launch_raw};

const SLOTS: usize = 3;
const FRAMES: usize = 90;
/// The three stages then take about as long as each other.
const WORDS: usize = 8 << 20;
const KERNEL_NANOSECONDS: u64 = 700_000;

pub fn both(context: &Context, kernel: &Kernel) -> Outcome {
    pipeline(context, kernel, "pipeline with a stream for each stage", SLOTS, |stage, _| stage)?;
    pipeline(context, kernel, "pipeline whose slots are parts of one buffer", 1, |_, slot| slot)?;
    pipeline(context, kernel, "pipeline with both", 1, |stage, _| stage)
}

/// The slots lie in so many `buffers` of each kind, and `stream` picks one of three for a stage and a slot.
fn pipeline(
    context: &Context,
    kernel: &Kernel,
    name: &str,
    buffers: usize,
    stream: fn(usize, usize) -> usize,
) -> Outcome {
    let driver = context.driver();
    let raw = RawHandles::new(context, 3, 3 * SLOTS)?;
    let length = WORDS * SLOTS / buffers;
    let make = |_| {
        Ok((context.pinned::<u32>(length)?, context.buffer::<u32>(length)?, context.pinned::<u32>(length)?))
    };
    let mut memory = (0..buffers).map(make).collect::<Outcome<Vec<_>>>()?;
    let streams = [context.stream()?, context.stream()?, context.stream()?];
    compare(name, 9, FRAMES, |is_ours| {
        let start = Instant::now();
        for slot in (0..FRAMES).map(|frame| frame % SLOTS) {
            let (input, device, output) = &mut memory[slot % buffers];
            let first = slot / buffers * WORDS;
            if is_ours {
                let mut device = device.view_mut().crop(first, WORDS)?;
                streams[stream(0, slot)].copy(input.view().crop(first, WORDS)?, &mut device)?;
                // SAFETY: the kernel takes a word and a duration.
                unsafe {
                    streams[stream(1, slot)].launch(
                        kernel,
                        Grid::new(1, 1),
                        (device.view_mut(), KERNEL_NANOSECONDS),
                    )?
                };
                streams[stream(2, slot)].copy(&device, output.view_mut().crop(first, WORDS)?)?;
                continue;
            }
            let at = |base: CUdeviceptr| base.0 + 4 * first as u64;
            let on_host = |base| HostPtr(at(base) as usize).as_ptr();
            let device = at(device.device_ptr());
            for stage in 0..3 {
                let own = stream(stage, slot);
                let before = (stage + 2) % 3;
                let handle = raw.streams[own];
                let crosses = own != stream(before, slot);
                // SAFETY: each stage follows the slot's stage before it, and each run ends with a wait.
                unsafe {
                    if crosses {
                        driver.cuStreamWaitEvent(handle, raw.events[3 * slot + before], 0)?;
                    }
                    match stage {
                        0 => driver.cuMemcpyHtoDAsync(
                            CUdeviceptr(device),
                            on_host(input.device_ptr()),
                            4 * WORDS,
                            handle,
                        )?,
                        1 => launch_raw(context, kernel, handle, device, KERNEL_NANOSECONDS)?,
                        _ => driver.cuMemcpyDtoHAsync(
                            on_host(output.device_ptr()),
                            CUdeviceptr(device),
                            4 * WORDS,
                            handle,
                        )?,
                    }
                    if crosses {
                        driver.cuEventRecord(raw.events[3 * slot + stage], handle)?;
                    }
                }
            }
        }
        context.synchronize()?;
        let elapsed = start.elapsed();
        for (_, _, output) in &mut memory {
            if !output.as_mut_slice()?.chunks_mut(WORDS).all(|slot| std::mem::take(&mut slot[0]) == 1) {
                return Err(format!("{name}: a frame came out wrong").into());
            }
        }
        Ok(elapsed)
    })
}
