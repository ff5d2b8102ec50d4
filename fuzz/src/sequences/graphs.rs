//! The steps that record work, change it and launch it: in graphs of the crate's own, and in captures.

use arbitrary::{Result, Unstructured};
use cuda_params::raw::{self, CUgraph, CUgraphExec};
use cuda_params::{Captured, Context, Error, Graph, NodeId, Recorder};

use super::{World, pick, request};
use crate::Tally;
use crate::requests::Route;
use crate::store::{Effect, Memory, Store};

pub struct Recording {
    pub graph: Graph,
    pub number: usize,
    context: Context,
    nodes: Vec<(NodeId, Vec<Effect>)>,
}

/// Someone else's graph with our work in it.
pub struct Capture {
    graph: CUgraphExec,
    captured: Captured,
    context: Context,
    effects: Vec<Effect>,
}

impl Drop for Capture {
    fn drop(&mut self) {
        // SAFETY: the graph is ours.
        self.context.with_current(|driver| Ok(unsafe { driver.cuGraphExecDestroy(self.graph) }?)).unwrap();
    }
}

/// Gives `record` a closure that writes one or two requests down, and gives its result with their effects.
fn requests<R>(
    (u, tally, stores): (&mut Unstructured, &mut Tally, &mut [Store<u32>]),
    (context, number): (&Context, usize),
    record: impl FnOnce(&mut dyn FnMut(&Recorder) -> Result<(), Error>) -> Result<R, Error>,
) -> Result<(R, Vec<Effect>)> {
    let count = u.int_in_range(1..=2)?;
    let mut drawn = Vec::new();
    let result = record(&mut |node| {
        drawn.extend((0..count).map(|_| request(u, tally, Route::Graph(node, context, number), stores)));
        Ok(())
    });
    // A request that ran out of input has recorded nothing.
    Ok((result.unwrap(), drawn.into_iter().flatten().flatten().collect()))
}

fn take_memory(store: &mut Store<u32>) -> Memory<u32> {
    std::mem::replace(&mut store.memory, Memory::Host(Vec::new()))
}

impl Recording {
    fn apply(&self) {
        self.nodes.iter().flat_map(|(_, effects)| effects).for_each(Effect::apply);
    }
}

impl World {
    pub(super) fn record_graph(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        self.graphs_made += 1;
        let context = self.context(u)?;
        let number = self.graphs_made;
        let mut builder = context.graph();
        let mut nodes = Vec::new();
        for store in &mut self.stores {
            store.memory = match take_memory(store) {
                Memory::Pinned(buffer) if u.arbitrary()? => Memory::InGraph(builder.own(buffer), number),
                other => other,
            };
        }
        for _ in 0..u.int_in_range(1..=4)? {
            nodes.push(requests((u, tally, &mut self.stores), (&context, number), |record| {
                builder.node(record)
            })?);
        }
        self.graphs.push(Recording { graph: builder.build().unwrap(), context, number, nodes });
        Ok(())
    }

    pub(super) fn launch_graph(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let (Ok(recording), stream) = (pick(u, &mut self.graphs), u.choose(&self.streams)?) else {
            return Ok(());
        };
        if tally
            .agree(recording.graph.launch(stream), (*stream.context() == recording.context).then_some(()))
            .is_some()
        {
            recording.apply();
        }
        Ok(())
    }

    pub(super) fn replace_node(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let Ok(Recording { graph, context, number, nodes }) = pick(u, &mut self.graphs) else {
            return Ok(());
        };
        let (node, effects) = pick(u, nodes)?;
        ((), *effects) = requests((u, tally, &mut self.stores), (context, *number), |record| {
            graph.replace(*node, record)
        })?;
        self.launch_graph(u, tally)
    }

    /// Takes a buffer back from its graph, tries a launch while it is lent, and hands it over again.
    pub(super) fn give_back(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let (Ok(recording), stream) = (pick(u, &mut self.graphs), u.choose(&self.streams)?) else {
            return Ok(());
        };
        let store = pick(u, &mut self.stores)?;
        store.memory = match take_memory(store) {
            Memory::InGraph(buffer, owner) if owner == recording.number => {
                let buffer = recording.graph.give_back(buffer).unwrap();
                let lent = buffer.as_slice().unwrap();
                let before = store.model.borrow().clone();
                if tally.note(recording.graph.launch(stream)).is_some() {
                    recording.apply();
                }
                assert!(lent == before && before == *store.model.borrow(), "a launch writes a lent buffer");
                Memory::InGraph(recording.graph.own(buffer), owner)
            }
            Memory::InGraph(buffer, owner) => {
                Memory::InGraph(recording.graph.give_back(buffer).unwrap_err().value, owner)
            }
            other => other,
        };
        Ok(())
    }

    pub(super) fn capture(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let stream = u.choose(&self.streams)?;
        let context = stream.context().clone();
        let handle = stream.as_raw();
        let mut template = CUgraph::default();
        let mut graph = CUgraphExec::default();
        // SAFETY: the stream is alive, the capture is ended, and the template is ours.
        let (captured, effects) = requests((u, tally, &mut self.stores), (&context, 0), |record| unsafe {
            context.driver().cuStreamBeginCapture(handle, raw::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
            let captured = stream.add_to_capture(record)?;
            context.with_current(|driver| {
                driver.cuStreamEndCapture(handle, &mut template)?;
                driver.cuGraphInstantiateWithFlags(&mut graph, template, raw::ULongLong(0))?;
                Ok(driver.cuGraphDestroy(template).map(|()| captured)?)
            })
        })?;
        self.captures.push(Capture { graph, captured, context, effects });
        self.replay(u, tally)
    }

    pub(super) fn replay(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let (Ok(capture), stream) = (pick(u, &mut self.captures), u.choose(&self.streams)?) else {
            return Ok(());
        };
        // SAFETY: the graph keeps its memory alive.
        let launch =
            || unsafe { capture.context.driver().cuGraphLaunch(capture.graph, stream.as_raw()) }.unwrap();
        if tally
            .agree(
                capture.captured.replay(stream, launch),
                (*stream.context() == capture.context).then_some(()),
            )
            .is_some()
        {
            capture.effects.iter().for_each(Effect::apply);
        }
        Ok(())
    }
}
