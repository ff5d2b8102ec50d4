//! Building and launching graphs, against the same graphs made with raw calls.

use std::time::Instant;

use cuda_params::raw::*;
use cuda_params::{Context, DeviceBuffer, Graph, Grid, Kernel};

use crate::{Outcome, RawHandles, compare};

/// What the nodes of a graph write.
#[derive(Clone, Copy, PartialEq)]
enum Words {
    /// One word, so that they form a chain.
    One,
    /// A word each, of one buffer.
    Parts,
    /// A buffer each.
    Buffers,
}

const KINDS: [(Words, &str); 3] = [
    (Words::One, "in a chain"),
    (Words::Parts, "on parts of a buffer"),
    (Words::Buffers, "on a buffer each"),
];

const ROUNDS: usize = 31;
const LAUNCHES: usize = 10;

struct Case<'a> {
    context: &'a Context,
    kernel: &'a Kernel,
    words: Words,
    nodes: usize,
    buffers: Vec<DeviceBuffer<u32>>,
}

impl<'a> Case<'a> {
    fn new(context: &'a Context, kernel: &'a Kernel, words: Words, nodes: usize) -> Outcome<Self> {
        let (count, length) = if words == Words::Buffers { (nodes, 1) } else { (1, nodes) };
        let buffers = (0..count).map(|_| context.buffer(length)).collect::<Result<_, _>>()?;
        Ok(Self { context, kernel, words, nodes, buffers })
    }

    /// The buffer and the word of a node.
    fn place(&self, node: usize) -> (usize, usize) {
        match self.words {
            Words::One => (0, 0),
            Words::Parts => (0, node),
            Words::Buffers => (node, 0),
        }
    }

    fn ours(&mut self) -> Outcome<Graph> {
        let mut builder = self.context.graph();
        for node in 0..self.nodes {
            let (buffer, word) = self.place(node);
            // SAFETY: the kernel takes one word and a time.
            unsafe {
                builder.launch(
                    self.kernel,
                    Grid::new(1, 1),
                    (self.buffers[buffer].view_mut().crop(word, 1)?, 0_u64),
                )?
            };
        }
        Ok(builder.build()?)
    }

    fn raw(&self) -> Outcome<RawGraph<'a>> {
        let driver = self.context.driver();
        let mut last = CUgraphNode::default();
        let mut made = RawGraph(self.context, CUgraph::default(), CUgraphExec::default());
        let one = CUDA_KERNEL_NODE_PARAMS_v1 {
            gridDimX: 1,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: 1,
            blockDimY: 1,
            blockDimZ: 1,
            ..Default::default()
        };
        // SAFETY: these are the kernel's arguments, and the buffers outlive the launches.
        unsafe {
            driver.cuGraphCreate(&mut made.1, 0)?;
            for node in 0..self.nodes {
                let (buffer, word) = self.place(node);
                let arguments = [&(self.buffers[buffer].device_ptr().0 + 4 * word as u64), &0];
                let before = last;
                let block = CUDA_KERNEL_NODE_PARAMS_v1 {
                    func: self.kernel.as_raw(),
                    kernelParams: HostPtrList(arguments.as_ptr().expose_provenance()),
                    ..one
                };
                let (after, count) = if self.words == Words::One && node > 0 {
                    (&raw const before, 1)
                } else {
                    (std::ptr::null(), 0)
                };
                driver.cuGraphAddKernelNode(&mut last, made.1, after, count, &block)?;
            }
            driver.cuGraphInstantiateWithFlags(&mut made.2, made.1, ULongLong(0))?;
        }
        Ok(made)
    }
}

struct RawGraph<'a>(&'a Context, CUgraph, CUgraphExec);

impl Drop for RawGraph<'_> {
    fn drop(&mut self) {
        // SAFETY: the graphs are ours.
        let _ =
            unsafe { (self.0.driver().cuGraphExecDestroy(self.2), self.0.driver().cuGraphDestroy(self.1)) };
    }
}

/// Launches `graphs` graphs in turn, all on the memory of `case`.
fn launch(name: &str, mut case: Case, graphs: usize) -> Outcome {
    let context = case.context;
    // One graph on one stream can be some percent slower than its twin on another, so each round gets new ones.
    compare(name, ROUNDS, LAUNCHES * graphs, |is_ours| {
        let driver = context.driver();
        let stream = context.stream()?;
        let raw_stream = RawHandles::new(context, 1, 0)?;
        let mut ours = Vec::new();
        let mut raw = Vec::new();
        for _ in 0..graphs {
            if is_ours { ours.push(case.ours()?) } else { raw.push(case.raw()?) }
        }
        let mut launch = || {
            ours.iter_mut()
                .try_for_each(|graph| graph.launch(&stream).and_then(|()| stream.synchronize()))?;
            // SAFETY: both handles are alive, and each launch ends with a wait.
            raw.iter().try_for_each(|graph| unsafe {
                driver
                    .cuGraphLaunch(graph.2, raw_stream.streams[0])
                    .and_then(|()| driver.cuStreamSynchronize(raw_stream.streams[0]))
            })?;
            Outcome::Ok(())
        };
        // The first launch also sends the graph to the device.
        launch()?;
        let start = Instant::now();
        (0..LAUNCHES).try_for_each(|_| launch()).map(|()| start.elapsed())
    })?;
    let runs =
        2 * graphs * (ROUNDS + 1) * (LAUNCHES + 1) * if case.words == Words::One { case.nodes } else { 1 };
    if context.download(&case.buffers[0])?[0] as usize != runs {
        return Err("a node did not run".into());
    }
    Ok(())
}

pub fn launch_and_build(context: &Context, kernel: &Kernel) -> Outcome {
    let shared = Case::new(context, kernel, Words::Buffers, 1000)?;
    launch("launch of 1000 nodes on a buffer each that a second graph writes in turn", shared, 2)?;
    for (words, name) in KINDS {
        launch(&format!("launch of 1000 nodes {name}"), Case::new(context, kernel, words, 1000)?, 1)?;
        for nodes in [100, 1000, 10_000] {
            let mut case = Case::new(context, kernel, words, nodes)?;
            compare(&format!("building each of {nodes} nodes {name}"), 5, nodes, |is_ours| {
                let start = Instant::now();
                // Each time is taken before its graph is dropped.
                if is_ours {
                    case.ours().map(|_graph| start.elapsed())
                } else {
                    case.raw().map(|_graph| start.elapsed())
                }
            })?;
        }
    }
    Ok(())
}
