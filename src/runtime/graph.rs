//! Graphs of copies and fills, which keep their memory alive.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::buffer::kind::{HostVisible, InGraph};
use super::object::{Handle, Object};
use super::pending::{Usage, Use};
use super::{Buffer, Context, Error, Stream, out};
use crate::block::{CopyBlock, Memcpy, Memset, Transfer};
use crate::driver::{Driver, DriverError};
use crate::raw::{CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraph, CUgraphExec, CUgraphNode, ULongLong};
use crate::view::space::{Device, Owned, Unique};
use crate::view::{IntoView, View, ViewMut};

/// Collects the nodes of a [`Graph`]. Nodes that conflict over a buffer run in the order they were added.
pub struct GraphBuilder {
    context: Context,
    nodes: Vec<(Node, Vec<usize>)>,
    objects: HashMap<usize, Held>,
}

enum Node {
    Copy(CUDA_MEMCPY3D),
    Fill(CUDA_MEMSET_NODE_PARAMS),
}

/// An object of the graph, and the nodes that its next user must follow.
struct Held {
    object: Arc<Object>,
    writer: Option<usize>,
    readers: Vec<usize>,
}

fn key(object: &Arc<Object>) -> usize {
    Arc::as_ptr(object).addr()
}

impl Context {
    /// Starts a graph.
    pub fn graph(&self) -> GraphBuilder {
        GraphBuilder { context: self.clone(), nodes: Vec::new(), objects: HashMap::new() }
    }
}

impl GraphBuilder {
    /// Hands a pinned or managed buffer to the graph, so that no slice of it can be alive during a launch.
    /// [`Graph::lend`] gives its elements back between launches.
    pub fn own<T: Pod, K: HostVisible>(&mut self, buffer: Buffer<T, K>) -> Buffer<T, InGraph<K>> {
        self.hold(&buffer.object);
        // SAFETY: only this graph accepts the buffer, and it cannot launch while it lends a slice.
        unsafe { buffer.into_kind() }
    }

    /// Adds the node for [`Context::copy`].
    pub fn copy<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &mut self,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        transfer.check(self.context.limits())?;
        let block = transfer.flattened().unwrap_or(transfer).to_3d();
        self.add(&transfer.uses(), (!transfer.is_empty()).then_some(Node::Copy(block)))
    }

    /// Adds the node for a checked copy.
    pub fn submit<R: CopyBlock, T: Pod, S: Owned, D: Owned>(
        &mut self,
        block: Memcpy<R, View<'_, T, S>, ViewMut<'_, T, D>>,
    ) -> Result<(), Error> {
        let (src, dst) = block.into_views();
        self.copy(src, dst)
    }

    /// Adds the nodes for [`Context::fill`].
    pub fn fill<'a, T: Pod>(
        &mut self,
        dst: impl IntoView<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<(), Error> {
        let fill = Memset::new(dst, value)?;
        self.add(&[fill.usage()], fill.blocks().map(Node::Fill))
    }

    fn hold(&mut self, object: &Arc<Object>) -> &mut Held {
        let new = || Held { object: object.clone(), writer: None, readers: Vec::new() };
        self.objects.entry(key(object)).or_insert_with(new)
    }

    /// Adds nodes in a chain, so that later ones follow only its last, or nothing if one of their uses is refused.
    fn add(&mut self, uses: &[Use], nodes: impl IntoIterator<Item = Node>) -> Result<(), Error> {
        let mut after = Vec::new();
        for used in uses {
            let object = used.object().ok_or(Error::NotOwned)?;
            self.context.check_same(&object.context, "memory")?;
            match self.objects.get(&key(object)) {
                Some(held) if used.usage == Usage::Write => {
                    after.extend(held.writer.iter().chain(&held.readers))
                }
                Some(held) => after.extend(&held.writer),
                None if object.is_host_visible() => return Err(Error::NotInGraph),
                None => {}
            }
        }
        after.sort_unstable();
        after.dedup();
        let mut last = None;
        for node in nodes {
            last = Some(self.nodes.len());
            self.nodes.push((node, std::mem::replace(&mut after, Vec::from_iter(last))));
        }
        let Some(last) = last else { return Ok(()) };
        for (object, usage) in uses.iter().filter_map(|used| Some((used.object()?, used.usage))) {
            let held = self.hold(object);
            if usage == Usage::Write {
                (held.writer, held.readers) = (Some(last), Vec::new());
            } else {
                held.readers.push(last);
            }
        }
        Ok(())
    }

    /// Hands the nodes to the driver.
    pub fn build(self) -> Result<Graph, Error> {
        let usage = |held: &Held| if held.writer.is_none() { Usage::Read } else { Usage::Write };
        let memory: Vec<_> = self.objects.values().map(|held| (held.object.clone(), usage(held))).collect();
        let (object, handle) = self.context.with_current(|driver| {
            // SAFETY: the template is ours and is destroyed once; what is made from it is a new object
            // that needs it no longer, and that keeps the nodes' memory alive.
            unsafe {
                let template = out(|graph| driver.cuGraphCreate(graph, 0))?;
                let made = self.instantiate(driver, template).map(|handle| {
                    (
                        Object::new(&self.context, Handle::Graph(handle), Some(Box::new(memory.clone()))),
                        handle,
                    )
                });
                let destroyed = driver.cuGraphDestroy(template);
                Ok(made.and_then(|made| destroyed.map(|()| made))?)
            }
        })?;
        Ok(Graph { object, handle, memory })
    }

    /// # Safety
    /// The context is current, and `graph` is an empty graph.
    unsafe fn instantiate(&self, driver: &Driver, graph: CUgraph) -> Result<CUgraphExec, DriverError> {
        let (context, mut handles) = (self.context.as_raw(), Vec::<CUgraphNode>::new());
        for (node, after) in &self.nodes {
            let after: Vec<_> = after.iter().map(|&index| handles[index]).collect();
            let list = if after.is_empty() { std::ptr::null() } else { after.as_ptr() };
            // SAFETY: the blocks are checked, and the builder holds their memory.
            handles.push(out(|handle| unsafe {
                match node {
                    Node::Copy(block) => {
                        driver.cuGraphAddMemcpyNode(handle, graph, list, after.len(), block, context)
                    }
                    Node::Fill(block) => {
                        driver.cuGraphAddMemsetNode(handle, graph, list, after.len(), block, context)
                    }
                }
            })?);
        }
        // SAFETY: the graph is alive, and the call only writes the handle.
        out(|handle| unsafe { driver.cuGraphInstantiateWithFlags(handle, graph, ULongLong(0)) })
    }
}

/// Copies and fills that are launched as one, as often as needed.
///
/// ```
/// let ctx = cuda_params::Context::host()?;
/// let (stream, mut device, mut builder) = (ctx.stream()?, ctx.buffer::<u8>(3)?, ctx.graph());
/// let mut input = builder.own(ctx.pinned::<u8>(3)?);
/// builder.copy(&input, &mut device)?;
/// let mut graph = builder.build()?;
///
/// graph.lend(&mut input)?.copy_from_slice(&[1, 2, 3]);
/// graph.launch(&stream)?;
/// assert_eq!(ctx.download(&device)?, [1, 2, 3]);
/// # Ok::<(), cuda_params::Error>(())
/// ```
pub struct Graph {
    object: Arc<Object>,
    handle: CUgraphExec,
    memory: Vec<(Arc<Object>, Usage)>,
}

impl Graph {
    /// Queues the graph's nodes on `stream`.
    pub fn launch(&mut self, stream: &Stream) -> Result<(), Error> {
        stream.context().check_same(&self.object.context, "graph")?;
        let memory = self.memory.iter().map(|(object, usage)| Use::of(object, *usage));
        let uses: Vec<_> = memory.chain([Use::of(&self.object, Usage::Write)]).collect();
        // SAFETY: the graph holds its memory, none of which is lent, and `enqueue` makes each owner wait.
        stream
            .queue
            .enqueue(&uses, |driver, stream| Ok(unsafe { driver.cuGraphLaunch(self.handle, stream) }?))
    }

    /// Waits for the queued uses of a buffer that the graph owns, and lends its elements.
    pub fn lend<'a, T: Pod, K: HostVisible>(
        &'a self,
        buffer: &'a mut Buffer<T, InGraph<K>>,
    ) -> Result<&'a mut [T], Error> {
        if !self.memory.iter().any(|(object, _)| Arc::ptr_eq(object, &buffer.object)) {
            return Err(Error::NotInGraph);
        }
        // SAFETY: nothing is pending, and a new use needs the buffer or `&mut` this graph, the only one that has it.
        Ok(unsafe { &mut *buffer.settled(Usage::Exclusive)? })
    }
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphBuilder").field("nodes", &self.nodes.len()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Graph").field(&self.handle).finish()
    }
}
