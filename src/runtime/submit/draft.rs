//! The nodes of a graph that is being built, and their order.

use std::collections::HashMap;
use std::sync::Arc;

use super::call::Node;
use super::uses::Use;
use crate::driver::{Driver, DriverError};
use crate::raw::{CUgraph, CUgraphExec, CUgraphNode, ULongLong};
use crate::runtime::context::{Context, Object};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::runtime::track::{self, Access, Footprint, History, Usage, keep_latest};

pub(crate) struct Draft {
    pub(super) context: Context,
    /// Each with the nodes that it follows.
    nodes: Vec<(Node, Vec<NodeIndex>)>,
    objects: HashMap<usize, Held>,
}

/// Nodes have no order of their own, so to the history each is a stream.
#[derive(Clone, Copy)]
struct NodeIndex(usize);

impl track::Mark for NodeIndex {
    fn stream(&self) -> u64 {
        self.0 as u64
    }

    fn ticket(&self) -> u64 {
        1
    }

    fn is_finished(&self) -> bool {
        false
    }

    fn settles(&self, _: &Self) -> bool {
        true
    }
}

/// An object of the graph, and what the nodes do with it.
struct Held {
    object: Arc<Object>,
    history: History<NodeIndex>,
    read: Option<Footprint>,
    written: Option<Footprint>,
}

fn key(object: &Arc<Object>) -> usize {
    Arc::as_ptr(object).addr()
}

impl Draft {
    pub(super) fn new(context: &Context) -> Self {
        Self { context: context.clone(), nodes: Vec::new(), objects: HashMap::new() }
    }

    pub(super) const fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Keeps `object` alive as long as the graph, and lets nodes use it even if the host can see it.
    pub fn hold(&mut self, object: &Arc<Object>) {
        self.held(object);
    }

    fn held(&mut self, object: &Arc<Object>) -> &mut Held {
        let new = || Held { object: object.clone(), history: History::default(), read: None, written: None };
        self.objects.entry(key(object)).or_insert_with(new)
    }

    /// Refuses memory that could be freed or sliced under a launch.
    pub(super) fn check(&self, used: &Use) -> Result<(), Error> {
        let object = used.object().ok_or(Error::NotOwned)?;
        self.context.check_same(&object.context, "memory")?;
        let may_be_sliced = object.is_host_visible() && !self.objects.contains_key(&key(object));
        if may_be_sliced { Err(Error::NotInGraph) } else { Ok(()) }
    }

    /// Adds the nodes of one piece of work in a chain, so that later ones follow only its last.
    pub(super) fn add(&mut self, uses: &[Use], nodes: Vec<Node>) {
        let uses = uses.iter().filter_map(|used| Some((used.object()?, used.access)));
        let (mut after, mut last) = (Vec::new(), None);
        for (object, access) in uses.clone() {
            self.held(object).history.before(&access, None, &mut after);
        }
        keep_latest(&mut after);
        for node in nodes {
            last = Some(NodeIndex(self.nodes.len()));
            self.nodes.push((node, std::mem::replace(&mut after, Vec::from_iter(last))));
        }
        for (object, access) in uses {
            let held = self.held(object);
            held.history.record(&access, last.as_ref(), |_| true, &mut Vec::new());
            let all = if access.usage == Usage::Write { &mut held.written } else { &mut held.read };
            *all = Some(all.map_or(access.footprint, |all| all.hull(access.footprint)));
        }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.values().map(|held| &held.object)
    }

    /// What a launch does with the objects.
    pub(super) fn accesses(&self) -> impl Iterator<Item = (Arc<Object>, Access)> {
        self.objects.values().flat_map(|held| {
            [(Usage::Read, held.read), (Usage::Write, held.written)].into_iter().filter_map(
                |(usage, footprint)| Some((held.object.clone(), Access { usage, footprint: footprint? })),
            )
        })
    }

    /// # Safety
    /// The context is current, and `graph` is an empty graph.
    pub(super) unsafe fn instantiate(
        &self,
        driver: &Driver,
        graph: CUgraph,
    ) -> Result<CUgraphExec, DriverError> {
        let (context, mut handles) = (self.context.as_raw(), Vec::<CUgraphNode>::new());
        for (node, after) in &self.nodes {
            let after: Vec<_> = after.iter().map(|index| handles[index.0]).collect();
            let list = if after.is_empty() { std::ptr::null() } else { after.as_ptr() };
            // SAFETY: the blocks are checked, and the draft holds their memory.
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
