//! The driver's graph that is made from recorded chains.

use std::sync::Arc;

use super::edges::predecessors;
use crate::raw::{CUgraph, CUgraphExec, CUgraphNode, ULongLong};
use crate::runtime::context::{Context, Handle, Holds, Object};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::runtime::submit::{Chain, Node};

/// A graph that cannot be launched yet. The driver has checked each of its nodes.
pub(super) struct Template {
    object: Arc<Object>,
    handle: CUgraph,
    /// Those of each chain.
    nodes: Vec<Vec<CUgraphNode>>,
}

impl Template {
    /// The `chains` were recorded in `context`.
    pub fn new(context: &Context, chains: &[Chain]) -> Result<Self, Error> {
        // SAFETY: the call returns a new object.
        let (object, handle) = unsafe {
            Object::create(context, Holds::Nothing, Handle::Template, |driver| {
                out(|graph| driver.cuGraphCreate(graph, 0))
            })?
        };
        let mut nodes = Vec::<Vec<CUgraphNode>>::with_capacity(chains.len());
        let mut after = Vec::new();
        context.call(|_| {
            for (chain, earlier) in chains.iter().zip(predecessors(chains)) {
                after.clear();
                after.extend(earlier.iter().filter_map(|&index| nodes[index].last().copied()));
                let mut own = Vec::with_capacity(chain.nodes.len());
                for node in &chain.nodes {
                    // SAFETY: the nodes are of this graph, and launching it is unsafe.
                    own.push(unsafe {
                        node.add_to(context, handle, own.last().map_or(&after, std::slice::from_ref))?
                    });
                }
                nodes.push(own);
            }
            Ok(())
        })?;
        Ok(Self { object, handle, nodes })
    }
}

/// A graph that is ready to launch. It keeps no memory alive, and the driver lets its launches outlive it.
pub(super) struct Executable {
    _object: Arc<Object>,
    pub handle: CUgraphExec,
    /// The driver knows the nodes by their handles in this.
    template: Template,
}

impl Executable {
    pub fn new(template: Template) -> Result<Self, Error> {
        // SAFETY: the template is alive, and the call returns a new object.
        let (_object, handle) = unsafe {
            Object::create(&template.object.context, Holds::Nothing, Handle::Graph, |driver| {
                out(|graph| driver.cuGraphInstantiateWithFlags(graph, template.handle, ULongLong(0)))
            })?
        };
        Ok(Self { _object, handle, template })
    }

    /// Gives the chain at `index` the steps of `new`, one for one. After an error only some may have changed.
    pub fn update(&mut self, index: usize, new: &Chain) -> Result<(), Error> {
        let context = &self.template.object.context;
        let mut steps = new.nodes.iter().zip(&self.template.nodes[index]);
        // SAFETY: the nodes are the template's, and launching the graph is unsafe.
        let replace = |(step, &node): (&Node, _)| unsafe { step.replace_in(context, self.handle, node) };
        context.call(|_| steps.try_for_each(replace))
    }
}
