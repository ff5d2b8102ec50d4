//! A graph that is launched, and changed between launches.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::executable::{Executable, Template};
use super::memory::GraphMemory;
use super::recorder::Recorder;
use crate::raw::CUgraphExec;
use crate::runtime::context::{Context, Report};
use crate::runtime::error::Error;
use crate::runtime::submit::{Chain, Launcher, Stream};

/// Copies, fills and kernels that are launched as one, as often as needed. It keeps all that they use alive, and
/// its drop waits for its launches.
///
/// ```
/// let ctx = cuda_params::Context::host()?;
/// let (stream, mut device, mut builder) = (ctx.stream()?, ctx.buffer::<u8>(3)?, ctx.graph());
/// let (mut input, mut output) = (builder.own(ctx.pinned::<u8>(3)?), builder.own(ctx.pinned::<u8>(3)?));
/// builder.copy(&input, &mut device)?;
/// builder.copy(&device, &mut output)?;
/// let mut graph = builder.build()?;
///
/// for step in 0..10 {
///     graph.lend(&mut input)?.fill(step);
///     graph.launch(&stream)?;
///     assert_eq!(graph.lend(&mut output)?, [step; 3]); // waits for the launch
/// }
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[doc(alias("cuGraphExecDestroy"))]
#[doc(alias("CUgraphExec", "cudaGraphExec_t"))]
pub struct Graph {
    /// It comes first, since its drop waits for the launches.
    memory: GraphMemory,
    /// Absent until it is built, and after a change that the driver cannot make in place.
    executable: Option<Executable>,
    /// One for each node.
    chains: Vec<Chain>,
    /// Those of the nodes that have one.
    reports: BTreeMap<usize, Arc<Report>>,
    /// No other graph has it, and it is not 0.
    pub(super) number: u64,
    /// Whether a node may use a buffer that the graph no longer owns.
    pub(super) has_given_back: bool,
    context: Context,
}

/// A node of a graph, which [`Graph::replace`] can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId {
    graph: u64,
    index: usize,
}

impl Graph {
    pub(super) fn empty(context: &Context) -> Self {
        static GRAPHS: AtomicU64 = AtomicU64::new(1);
        let (executable, chains, reports, has_given_back) = Default::default();
        Self {
            memory: GraphMemory::new(context),
            executable,
            chains,
            reports,
            has_given_back,
            number: GRAPHS.fetch_add(1, Relaxed),
            context: context.clone(),
        }
    }

    pub(super) fn push(
        &mut self,
        record: impl FnOnce(&Recorder) -> Result<(), Error>,
    ) -> Result<NodeId, Error> {
        let chain = Recorder::run(&self.context, Launcher::Graph(self.number), None, record)?;
        self.memory.add(&chain);
        self.reports.extend(chain.report.clone().map(|report| (self.chains.len(), report)));
        self.chains.push(chain);
        Ok(NodeId { graph: self.number, index: self.chains.len() - 1 })
    }

    pub(super) fn instantiate(&mut self) -> Result<CUgraphExec, Error> {
        let executable = match self.executable.take() {
            Some(executable) => executable,
            None => Executable::new(Template::new(&self.context, &self.chains)?)?,
        };
        Ok(self.executable.insert(executable).handle)
    }

    /// Queues the graph's nodes on `stream`. The launch is ordered with other uses of their memory, as a copy is.
    ///
    /// # Errors
    /// [`Error::WrongContext`], [`Error::Capturing`], and [`Error::NotInGraph`] while a node uses a buffer that was
    /// [given back](Self::give_back).
    #[doc(alias("cuGraphLaunch", "cudaGraphLaunch"))]
    pub fn launch(&mut self, stream: &Stream) -> Result<(), Error> {
        stream.context().check_same(&self.context, "graph")?;
        let handle = self.instantiate()?;
        if self.has_given_back {
            self.memory.host_visible().try_for_each(|object| Launcher::Graph(self.number).check(object))?;
            self.has_given_back = false;
        }
        self.memory.launch(stream, |call| {
            for report in self.reports.values() {
                report.note_launch();
                call.watch(report);
            }
            // SAFETY: the graph holds its memory, none of which is lent, and `memory` has its uses.
            Ok(unsafe { call.context().driver().cuGraphLaunch(handle, call.stream()) }?)
        })
    }

    /// Gives `node` the work that `record` writes down, for later launches. That is checked as when a node is added,
    /// and the order of the nodes follows the new memory. After an error the node is as it was.
    ///
    /// New arguments for a kernel, and new ends for a fill or a copy with no gaps, usually take one driver call. After
    /// any other change, or one that makes nodes conflict anew, the next launch builds the graph again. Memory that
    /// only the old node kept alive is dropped here, which waits for the launches that use it.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// let (monday, tuesday, mut out) = (ctx.upload(&[1_u8])?, ctx.upload(&[2_u8])?, ctx.buffer::<u8>(1)?);
    /// let mut builder = ctx.graph();
    /// let input = builder.node(|node| node.copy(&monday, &mut out))?;
    /// let mut graph = builder.build()?;
    ///
    /// graph.replace(input, |node| node.copy(&tuesday, &mut out))?;
    /// graph.launch(&ctx.stream()?)?;
    /// assert_eq!(ctx.download(&out)?, [2]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::WrongGraph`], those of `record`, and the driver's if it refuses a step.
    #[doc(alias("cuGraphExecMemsetNodeSetParams"))]
    #[doc(alias("cuGraphExecKernelNodeSetParams", "cuGraphExecMemcpyNodeSetParams", "cudaGraphExecUpdate"))]
    pub fn replace(
        &mut self,
        node: NodeId,
        record: impl FnOnce(&Recorder) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if node.graph != self.number {
            return Err(Error::WrongGraph);
        }
        let mut chain = Recorder::run(
            &self.context,
            Launcher::Graph(self.number),
            Some(&self.chains[node.index]),
            record,
        )?;
        self.memory.remove(&self.chains[node.index]);
        let result = self.update_or_discard(node.index, &chain);
        if result.is_ok() {
            self.reports.remove(&node.index);
            self.reports.extend(chain.report.clone().map(|report| (node.index, report)));
            std::mem::swap(&mut self.chains[node.index], &mut chain);
        }
        self.memory.add(&self.chains[node.index]);
        result
    }

    /// Afterwards the executable runs `new` at `index`, or is gone. `memory` lacks the chain at `index`.
    fn update_or_discard(&mut self, index: usize, new: &Chain) -> Result<(), Error> {
        let old = &self.chains[index];
        let has_same_steps = new.nodes.len() == old.nodes.len()
            && new.nodes.iter().zip(&old.nodes).all(|(new, old)| new.can_replace(old));
        // The edges still serve if each use lies within the old one in its place, or meets no other node's.
        let needs_no_edge = new.uses.iter().enumerate().all(|(place, (object, access))| {
            let was_ordered = old
                .uses
                .get(place)
                .is_some_and(|(same, old)| Arc::ptr_eq(same, object) && old.replaces(access));
            was_ordered || !self.memory.may_conflict(object, access)
        });
        if let Some(mut executable) = self.executable.take_if(|_| has_same_steps && needs_no_edge) {
            match executable.update(index, new) {
                Ok(()) => {
                    self.executable = Some(executable);
                    return Ok(());
                }
                Err(error) if error.code() == Some(crate::raw::CUDA_ERROR_INVALID_VALUE) => {}
                Err(error) => return Err(error),
            }
        }
        // A step that the driver refuses is reported now, and not by the launch.
        Template::new(&self.context, std::slice::from_ref(new))?;
        self.executable = None;
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("nodes", &self.chains.len()).finish_non_exhaustive()
    }
}
