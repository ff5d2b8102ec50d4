//! Graphs of copies and fills. They outlive the context that they were made in, unless it fails.

use std::ffi::c_void;
use std::sync::Arc;

use crate::host::boundary::{In, Out};
use crate::host::records::{Graph, References};
use crate::host::state::State;
use crate::host::transfer::Transfer;
use crate::host::work::{UserObject, Work};
use crate::host::{Answer, OrInvalid, require};
use crate::raw::*;

pub(super) fn add_node(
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

/// Changes a node for later launches. Like the driver, it keeps the node's kind.
pub(super) fn set_work(state: &mut State, exec: CUgraphExec, node: CUgraphNode, work: Work) -> Answer {
    let nodes = &mut state.graph_execs.get(exec.0)?.nodes;
    let index = nodes.binary_search_by_key(&node, |node| node.handle).ok().or_invalid()?;
    require(std::mem::discriminant(&nodes[index].work) == std::mem::discriminant(&work))?;
    nodes[index].work = work;
    Ok(())
}

/// The graph with this handle, which may still be under capture.
fn graph_of(state: &mut State, graph: CUgraph) -> Answer<&mut Graph> {
    let mut captures = state.streams.live.values_mut().filter_map(|stream| stream.value.capture.as_mut());
    match captures.find(|capture| capture.handle == graph) {
        Some(capture) => Ok(&mut capture.graph),
        None => state.graphs.get(graph.0),
    }
}

fn release(state: &mut State, object: CUuserObject, count: u32) -> Answer {
    let references = state.user_objects.get(object.0)?;
    references.count = references.count.checked_sub(count).or_invalid()?;
    if references.count == 0 { state.user_objects.free(object.0).map(drop) } else { Ok(()) }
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
            let mut after = Vec::from_iter(node.after.iter().map(|&index| tasks[index]).chain([start]));
            if let Work::WaitEvent(event) = node.work {
                after.push(state.events.get(event.0)?.task);
            }
            let task = state.queue.hold(context, after, node.work.clone());
            if let Work::RecordEvent(event) = node.work {
                state.events.get(event.0)?.task = task;
            }
            tasks.push(task);
        }
        let end = Work::Release(state.graph_execs.get(exec.0)?.user_objects.clone());
        state.graph_execs.get(exec.0)?.last_launch = state.enqueue(stream, tasks, end)?;
        Ok(())
    }

    fn cuGraphExecMemcpyNodeSetParams(
        state,
        exec: CUgraphExec,
        node: CUgraphNode,
        block: In<CUDA_MEMCPY3D>,
        _context: CUcontext
    ) {
        let block = block.get()?;
        require(block.Height == 1 && block.Depth == 1)?;
        let work = state.copy_work(&Transfer::of(block))?;
        set_work(state, exec, node, work)
    }

    fn cuGraphExecMemsetNodeSetParams(
        state,
        exec: CUgraphExec,
        node: CUgraphNode,
        block: In<CUDA_MEMSET_NODE_PARAMS>,
        _context: CUcontext
    ) {
        let work = state.fill_work(&block.get()?)?;
        set_work(state, exec, node, work)
    }

    fn cuUserObjectCreate(
        state,
        object: Out<CUuserObject>,
        data: Out<c_void>,
        destroy: CUhostFn,
        count: u32,
        flags: u32
    ) {
        let context = state.current_if_any()?;
        require(destroy.0 != 0 && count > 0 && flags == 1)?;
        object.make(|| {
            let object = Arc::new(UserObject { destroy, data: HostPtr(data.address()) });
            Ok(CUuserObject(state.user_objects.add(context, References { count, object })))
        })
    }

    fn cuUserObjectRelease(state, object: CUuserObject, count: u32) {
        release(state, object, count)
    }

    // A flag of 1 moves the caller's references to the graph.
    fn cuGraphRetainUserObject(state, graph: CUgraph, object: CUuserObject, count: u32, flags: u32) {
        require(count > 0 && flags <= 1)?;
        let held = state.user_objects.get(object.0)?.object.clone();
        graph_of(state, graph)?.user_objects.push(held);
        release(state, object, count * flags)
    }

    fn cuGraphExecDestroy(state, exec: CUgraphExec) {
        let context = state.graph_execs.check_free(exec.0)?.context;
        state.refuse_if_restricted(context)?;
        state.graph_execs.free(exec.0).map(drop)
    }
}
