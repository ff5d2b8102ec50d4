//! Graphs of copies and fills, which keep their memory alive.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::draft::Draft;
use super::path::Target;
use super::stream::Stream;
use super::uses::{Keeper, Use};
use crate::block::{CopyBlock, Memcpy, Transfer};
use crate::raw::CUgraphExec;
use crate::runtime::context::{Context, Handle, Holds, Object};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::runtime::track::{Access, Usage};
use crate::view::space::{Device, Owned, Unique};
use crate::view::{IntoView, View, ViewMut};

/// Collects the nodes of a [`Graph`]. Nodes that conflict over some bytes run in the order they were added.
pub struct GraphBuilder {
    pub(in crate::runtime) draft: Draft,
}

impl Context {
    /// Starts a graph.
    pub fn graph(&self) -> GraphBuilder {
        GraphBuilder { draft: Draft::new(self) }
    }
}

impl GraphBuilder {
    /// Adds the node for [`Context::copy`].
    pub fn copy<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &mut self,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        // SAFETY: the caller holds the views, and neither is borrowed host memory.
        unsafe { Target::Graph(&mut self.draft).copy(&transfer) }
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
        Target::Graph(&mut self.draft).fill(dst, value)
    }

    /// Hands the nodes to the driver.
    pub fn build(self) -> Result<Graph, Error> {
        let Self { draft } = self;
        let (object, handle) = draft.context.enter(|driver| {
            // SAFETY: the template is ours and is destroyed once; what is made from it is a new object
            // that needs it no longer, and that keeps the nodes' memory alive.
            unsafe {
                let template = out(|graph| driver.cuGraphCreate(graph, 0))?;
                let made = draft.instantiate(driver, template).map(|handle| {
                    let memory = Holds::Objects(draft.objects().cloned().collect());
                    (Object::new(&draft.context, Handle::Graph(handle), memory), handle)
                });
                let destroyed = driver.cuGraphDestroy(template);
                Ok(made.and_then(|made| destroyed.map(|()| made))?)
            }
        })?;
        Ok(Graph { object, handle, accesses: draft.accesses().collect() })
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
    pub(in crate::runtime) object: Arc<Object>,
    handle: CUgraphExec,
    accesses: Vec<(Arc<Object>, Access)>,
}

impl Graph {
    /// Queues the graph's nodes on `stream`.
    pub fn launch(&mut self, stream: &Stream) -> Result<(), Error> {
        stream.context().check_same(&self.object.context, "graph")?;
        let memory = self.accesses.iter().map(|(object, access)| Use {
            keeper: Keeper::Object(object),
            access: *access,
            is_borrowed: false,
        });
        let uses: Vec<_> = memory.chain([Use::whole(&self.object, Usage::Write)]).collect();
        stream.target().submit(&uses, |call| {
            // SAFETY: the graph holds its memory, none of which is lent, and these are its uses.
            Ok(unsafe { call.context().driver().cuGraphLaunch(self.handle, call.stream()) }?)
        })
    }
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphBuilder").field("nodes", &self.draft.node_count()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Graph").field(&self.handle).finish()
    }
}
