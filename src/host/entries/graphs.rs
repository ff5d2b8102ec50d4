//! Graphs of copies and fills. They outlive the context that they were made in, unless it fails.

use crate::host::boundary::{In, Out};
use crate::host::records::Graph;
use crate::host::state::State;
use crate::host::transfer::Transfer;
use crate::host::work::Work;
use crate::host::{Answer, OrInvalid, require};
use crate::raw::*;

fn add_node(
    state: &mut State,
    graph: CUgraph,
    after: &In<CUgraphNode>,
    count: usize,
    work: Work,
) -> Answer<CUgraphNode> {
    let graph = state.graphs.get(graph.0)?;
    require(!matches!(work, Work::Nothing))?;
    let find = |handle| graph.nodes.binary_search_by_key(&handle, |node| node.handle).ok().or_invalid();
    let mut after = (0..count).map(|index| find(after.at(index)?)).collect::<Answer<Vec<_>>>()?;
    after.sort_unstable();
    require(after.windows(2).all(|pair| pair[0] != pair[1]))?;
    Ok(graph.add(after, work))
}

entries! {
    fn cuGraphCreate(state, graph: Out<CUgraph>, flags: u32) {
        require(flags == 0)?;
        graph.make(|| Ok(CUgraph(state.graphs.add(state.current_if_any()?, Graph::default()))))
    }

    fn cuGraphDestroy(state, graph: CUgraph) {
        state.graphs.free(graph.0).map(drop)
    }

    fn cuGraphAddMemcpyNode(
        state,
        node: Out<CUgraphNode>,
        graph: CUgraph,
        after: In<CUgraphNode>,
        count: usize,
        block: In<CUDA_MEMCPY3D>,
        context: CUcontext
    ) {
        state.contexts.get(context.0)?;
        let work = state.copy_work(&Transfer::of(block.get()?))?;
        node.make(|| add_node(state, graph, &after, count, work))
    }

    fn cuGraphAddMemsetNode(
        state,
        node: Out<CUgraphNode>,
        graph: CUgraph,
        after: In<CUgraphNode>,
        count: usize,
        block: In<CUDA_MEMSET_NODE_PARAMS>,
        context: CUcontext
    ) {
        state.contexts.get(context.0)?;
        let work = state.fill_work(&block.get()?)?;
        node.make(|| add_node(state, graph, &after, count, work))
    }

    fn cuGraphInstantiateWithFlags(state, exec: Out<CUgraphExec>, graph: CUgraph, _flags: ULongLong) {
        let context = state.current_unrestricted()?;
        let graph = state.graphs.get(graph.0)?.clone();
        exec.make(|| Ok(CUgraphExec(state.graph_execs.add(context, graph))))
    }

    fn cuGraphLaunch(state, exec: CUgraphExec, stream: CUstream) {
        let context = state.stream_context(stream)?;
        let previous = state.graph_execs.get(exec.0)?.last_launch;
        let start = state.enqueue(stream, vec![previous], Work::Nothing)?;
        let mut tasks = Vec::new();
        for node in &state.graph_execs.get(exec.0)?.nodes {
            let after = node.after.iter().map(|&index| tasks[index]).chain([start]).collect();
            tasks.push(state.queue.hold(context, after, node.work.clone()));
        }
        state.graph_execs.get(exec.0)?.last_launch = state.enqueue(stream, tasks, Work::Nothing)?;
        Ok(())
    }

    fn cuGraphExecDestroy(state, exec: CUgraphExec) {
        let context = state.graph_execs.check_free(exec.0)?.context;
        state.refuse_if_restricted(context)?;
        state.graph_execs.free(exec.0).map(drop)
    }
}
