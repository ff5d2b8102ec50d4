//! A context to test in, and ways to keep one of its streams busy or capturing.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, MutexGuard, PoisonError};

use cuda_params::raw::{self, CUgraph, CUstream, HostPtr};
use cuda_params::{Context, DeviceBuffer, Error, Grid, Kernel, PinnedBuffer, Stream};

use crate::common::{context, on_gpu};

/// A busy kernel ends by itself after so long, so that a deadlock fails its test and no more.
const WATCHDOG_NANOSECONDS: u64 = 4_000_000_000;

pub struct Scene {
    pub ctx: Context,
    wait_for_host: Option<Kernel>,
    _turn: Option<MutexGuard<'static, ()>>,
}

/// On a GPU the tests take turns: a free waits for the whole device, and a capture restricts every thread.
pub fn take_turn() -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    on_gpu().then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn kernel(ctx: &Context, name: &str) -> Result<Kernel, Error> {
    // SAFETY: clang made the text.
    unsafe { ctx.load_ptx(include_str!("../kernels/busy.ptx")) }?.kernel(name)
}

impl Scene {
    pub fn new() -> Result<Self, Error> {
        let turn = take_turn();
        let ctx = context();
        Ok(Self {
            wait_for_host: on_gpu().then(|| kernel(&ctx, "wait_for_host")).transpose()?,
            ctx,
            _turn: turn,
        })
    }

    /// Make it before the work under test, which may not see an allocation or a free.
    pub fn gate(&self) -> Result<Gate<'_>, Error> {
        let mut pinned = self.ctx.pinned::<u32>(2)?;
        let words = pinned.as_mut_slice()?.as_mut_ptr().expose_provenance();
        Ok(Gate { scene: self, pinned, words, witness: self.ctx.buffer(1)? })
    }
}

/// Work that the runtime knows nothing about, and that lasts until the test lets it end.
pub struct Gate<'a> {
    scene: &'a Scene,
    pinned: PinnedBuffer<u32>,
    words: usize,
    witness: DeviceBuffer<u32>,
}

fn word<'a>(address: usize) -> &'a AtomicU32 {
    // SAFETY: the gate's words are aligned host memory, and no slice of them is alive.
    unsafe { AtomicU32::from_ptr(HostPtr(address).as_ptr()) }
}

impl Gate<'_> {
    /// Queues a kernel. The host back end runs none, so there it is a raw wait for a value.
    pub fn hold_up(&self, stream: &Stream) -> Result<(), Error> {
        let words = self.pinned.device_ptr();
        // SAFETY: the words outlive the work, since their free waits for the device.
        unsafe {
            match &self.scene.wait_for_host {
                Some(kernel) => stream.launch(kernel, Grid::new(1, 1), (words, WATCHDOG_NANOSECONDS)),
                None => Ok(stream.context().driver().cuStreamWaitValue32(stream.as_raw(), words, 1, 0)?),
            }
        }
    }

    /// [`hold_up`](Self::hold_up) without the stream's raw handle. On the host back end it is a fill, which
    /// is held back until something waits for it.
    pub fn hold_up_unexposed(&mut self, stream: &Stream) -> Result<(), Error> {
        if on_gpu() { self.hold_up(stream) } else { stream.fill(&mut self.witness, 1) }
    }

    /// Lets the work end, and fails if anything has waited for it.
    #[track_caller]
    pub fn open(&self) {
        let has_ended = if on_gpu() { self.words + 4 } else { self.witness.device_ptr().0 as usize };
        assert_eq!(word(has_ended).load(SeqCst), 0, "something waited for the busy stream");
        word(self.words).store(1, SeqCst);
    }
}

impl Drop for Gate<'_> {
    fn drop(&mut self) {
        word(self.words).store(1, SeqCst);
    }
}

pub fn begin_capture(ctx: &Context, stream: CUstream) -> Result<(), Error> {
    ctx.with_current(|driver| {
        // SAFETY: each test ends its capture before the stream goes.
        Ok(unsafe { driver.cuStreamBeginCapture(stream, raw::CU_STREAM_CAPTURE_MODE_GLOBAL) }?)
    })
}

/// Fails if the capture was ruined.
pub fn end_capture(ctx: &Context, stream: CUstream) -> Result<(), Error> {
    let mut graph = CUgraph::default();
    // SAFETY: the stream is alive, and the graph is ours.
    ctx.with_current(|driver| unsafe {
        driver.cuStreamEndCapture(stream, &mut graph)?;
        Ok(driver.cuGraphDestroy(graph)?)
    })
}

/// A graph of someone else's, which the crate knows nothing of.
pub struct TheirGraph(Context, raw::CUgraphExec);

impl TheirGraph {
    /// Captures what `work` puts on `stream`, and fails if the capture was ruined.
    pub fn capture<R>(stream: &Stream, work: impl FnOnce() -> R) -> Result<(Self, R), Error> {
        let ctx = stream.context();
        let mut graph = CUgraph::default();
        let mut exec = raw::CUgraphExec::default();
        begin_capture(ctx, stream.as_raw())?;
        let result = work();
        // SAFETY: the stream is alive, and the graph is ours.
        ctx.with_current(|driver| unsafe {
            driver.cuStreamEndCapture(stream.as_raw(), &mut graph)?;
            driver.cuGraphInstantiateWithFlags(&mut exec, graph, raw::ULongLong(0))?;
            Ok(driver.cuGraphDestroy(graph)?)
        })?;
        Ok((Self(ctx.clone(), exec), result))
    }

    pub fn launch(&self, stream: &Stream) -> Result<(), Error> {
        // SAFETY: the graph keeps its memory alive.
        self.0.with_current(|driver| Ok(unsafe { driver.cuGraphLaunch(self.1, stream.as_raw()) }?))
    }
}

impl Drop for TheirGraph {
    fn drop(&mut self) {
        // SAFETY: the graph is ours.
        self.0.with_current(|driver| Ok(unsafe { driver.cuGraphExecDestroy(self.1) }?)).unwrap();
    }
}

/// Runs `work` while another thread captures `stream` in global mode, and fails unless that capture ends well.
pub fn beside_a_capture<R>(ctx: &Context, stream: CUstream, work: impl FnOnce() -> R) -> R {
    let step = Barrier::new(2);
    std::thread::scope(|threads| {
        let capture = threads.spawn(|| {
            let begun = begin_capture(ctx, stream);
            step.wait();
            step.wait();
            begun.and_then(|()| end_capture(ctx, stream))
        });
        step.wait();
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        step.wait();
        assert_eq!(capture.join().unwrap(), Ok(()), "the capture was ruined");
        result.unwrap()
    })
}
