//! Collecting the nodes of a graph.

use bytemuck::Pod;

use super::launched::{Graph, NodeId};
use super::recorder::Recorder;
use crate::block::{CopyBlock, Memcpy};
use crate::runtime::context::Context;
use crate::runtime::copy::IntoEnd;
use crate::runtime::error::Error;
use crate::runtime::kernel::{Grid, Kernel, KernelArgs};
use crate::view::space::{Owned, Unique};
use crate::view::{View, ViewMut};

/// Collects the nodes of a [`Graph`], which has an example. You give no dependencies: nodes that conflict over some
/// bytes run in the order they were added, and others may run at once.
///
/// Each call refuses what [`Recorder`] does, and then adds nothing.
#[derive(Debug)]
#[doc(alias("CUgraph", "cudaGraph_t"))]
pub struct GraphBuilder {
    pub(super) graph: Graph,
}

impl Context {
    /// Starts a graph.
    #[doc(alias("cuGraphCreate", "cudaGraphCreate"))]
    pub fn graph(&self) -> GraphBuilder {
        GraphBuilder { graph: Graph::empty(self) }
    }
}

impl GraphBuilder {
    /// Adds all that `record` writes down as one node, which [`Graph::replace`] can change later.
    pub fn node(&mut self, record: impl FnOnce(&Recorder) -> Result<(), Error>) -> Result<NodeId, Error> {
        self.graph.push(record)
    }

    /// Adds the node for [`Context::copy`]. Pinned and managed buffers must be [the graph's own](Self::own). For a
    /// copy that is to change later, use [`node`](Self::node).
    #[doc(alias("cuGraphAddMemcpyNode", "cudaGraphAddMemcpyNode"))]
    pub fn copy<'s, 'd, T: Pod, S: Owned, D: Owned>(
        &mut self,
        src: impl IntoEnd<'s, Element = T, Space = S>,
        dst: impl IntoEnd<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        self.node(|node| node.copy(src, dst)).map(drop)
    }

    /// Adds the node for a checked copy.
    pub fn submit<R: CopyBlock, T: Pod, S: Owned, D: Owned>(
        &mut self,
        block: Memcpy<R, View<'_, T, S>, ViewMut<'_, T, D>>,
    ) -> Result<(), Error> {
        self.node(|node| node.submit(block)).map(drop)
    }

    /// Adds the node for [`Context::fill`]. For a fill that is to change later, use [`node`](Self::node).
    #[doc(alias("cuGraphAddMemsetNode", "cudaGraphAddMemsetNode"))]
    pub fn fill<'a, T: Pod, S: Owned>(
        &mut self,
        dst: impl IntoEnd<'a, Unique, Element = T, Space = S>,
        value: T,
    ) -> Result<(), Error> {
        self.node(|node| node.fill(dst, value)).map(drop)
    }

    /// Adds the node for [`Stream::launch`](crate::Stream::launch).
    ///
    /// # Safety
    /// At every launch of the graph, the kernel touches only its arguments' memory, and writes only what is passed by `&mut`.
    /// [`Stream::launch`](crate::Stream::launch) has the whole contract.
    #[doc(alias("cuGraphAddKernelNode", "cudaGraphAddKernelNode"))]
    pub unsafe fn launch<'a>(
        &mut self,
        kernel: &'a Kernel,
        grid: Grid,
        args: impl KernelArgs<'a>,
    ) -> Result<(), Error> {
        // SAFETY: the caller vouches that the kernel keeps within its arguments' memory.
        self.node(|node| unsafe { node.launch(kernel, grid, args) }).map(drop)
    }

    /// Hands the nodes to the driver.
    ///
    /// # Errors
    /// [`Error::Driver`] for a node that the driver refuses.
    #[doc(alias("cuGraphInstantiateWithFlags", "cuGraphDestroy"))]
    #[doc(alias("cuGraphInstantiate", "cudaGraphInstantiate"))]
    pub fn build(mut self) -> Result<Graph, Error> {
        self.graph.instantiate().map(|_| self.graph)
    }
}
