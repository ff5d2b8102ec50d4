//! Times what the runtime's ordering costs, against raw driver calls. docs/speed.md has the method.

mod futures;
mod graphs;
mod pipelines;
mod queueing;
mod readers;

use std::process::ExitCode;
use std::time::Duration;

use cuda_params::raw::{CUevent, CUstream, EventFlags, StreamFlags};
use cuda_params::{Context, Kernel};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Prints the median microseconds of the raw calls and of ours, for each of `count` things that a run does.
/// The two take turns, so that the machine's drift falls on both alike.
fn compare(
    name: &str,
    rounds: usize,
    count: usize,
    mut run: impl FnMut(bool) -> Outcome<Duration>,
) -> Outcome {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..=rounds {
        for is_ours in [round % 2 == 0, round % 2 != 0] {
            let time = run(is_ours)?;
            times[usize::from(is_ours)].extend((round > 0).then_some(time));
        }
    }
    let [raw, ours] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e6 / count as f64
    });
    println!("{name},{raw:.2},{ours:.2},{:.3}", ours / raw);
    Ok(())
}

/// Streams and events that the runtime knows nothing of. Their context is current while this lives.
struct RawHandles<'a> {
    context: &'a Context,
    streams: Vec<CUstream>,
    events: Vec<CUevent>,
}

impl<'a> RawHandles<'a> {
    fn new(context: &'a Context, streams: usize, events: usize) -> Outcome<Self> {
        let streams = vec![CUstream::default(); streams];
        let events = vec![CUevent::default(); events];
        let driver = context.driver();
        let mut handles = Self { context, streams, events };
        // SAFETY: the calls only write the handles.
        unsafe {
            handles
                .streams
                .iter_mut()
                .try_for_each(|stream| driver.cuStreamCreate(stream, StreamFlags::NON_BLOCKING))?;
            handles
                .events
                .iter_mut()
                .try_for_each(|event| driver.cuEventCreate(event, EventFlags::DISABLE_TIMING))?;
        }
        Ok(handles)
    }
}

impl Drop for RawHandles<'_> {
    fn drop(&mut self) {
        // SAFETY: the handles are ours.
        unsafe {
            self.streams.iter().for_each(|&stream| _ = self.context.driver().cuStreamDestroy(stream));
            self.events.iter().for_each(|&event| _ = self.context.driver().cuEventDestroy(event));
        }
    }
}

/// Launches `slow_increment` with no runtime.
///
/// # Safety
/// The context is current, and nothing else uses the word meanwhile.
unsafe fn launch_raw(
    context: &Context,
    kernel: &Kernel,
    stream: CUstream,
    mut word: u64,
    mut nanoseconds: u64,
) -> Outcome {
    let mut arguments = [(&raw mut word).cast(), (&raw mut nanoseconds).cast()];
    let none = std::ptr::null_mut();
    // SAFETY: the memory outlasts the launch, and these are the kernel's arguments.
    Ok(unsafe {
        context.driver().cuLaunchKernel(
            kernel.as_raw(),
            1,
            1,
            1,
            1,
            1,
            1,
            0,
            stream,
            arguments.as_mut_ptr(),
            none,
        )
    }?)
}

fn measure(context: &Context) -> Outcome {
    // SAFETY: clang made the text.
    let kernel = unsafe { context.load_ptx(include_str!("../../tests/kernels/busy.ptx")) }?
        .kernel("slow_increment")?;
    println!("case,raw_us,ours_us,ratio");
    queueing::one_copy(context)?;
    pipelines::both(context, &kernel)?;
    readers::behind_a_producer(context, &kernel)?;
    graphs::launch_and_build(context, &kernel)?;
    futures::while_pending(context, &kernel)?;
    futures::wake_up(context, &kernel)?;
    queueing::memory_of_a_million(context)
}

fn run() -> Outcome {
    let context = Context::new(0)?;
    eprintln!("{}, CUDA {}", context.device().name()?, context.limits().driver_version);
    context.with_current(|_| Ok(measure(&context)))?
}

fn main() -> ExitCode {
    // `cargo test --all-targets` runs this too, without the flag and perhaps without a GPU.
    if !std::env::args().any(|argument| argument == "--bench") {
        eprintln!("usage: cargo bench --bench runtime");
        return ExitCode::SUCCESS;
    }
    run().inspect_err(|error| eprintln!("runtime: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
