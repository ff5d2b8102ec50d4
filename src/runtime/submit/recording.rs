//! Work that is written down to run later, in a graph of ours or in someone else's.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::node::Node;
use super::uses::{OrderedBy, Use};
use crate::raw::{CUdeviceptr, StreamFlags};
use crate::runtime::context::{Context, Holds, Object, RawStream, Report, Watched, Work};
use crate::runtime::error::Error;
use crate::runtime::track::{Access, Usage};

/// Steps that run one after the other, with all that they use. It keeps those objects alive.
#[derive(Default)]
pub(crate) struct Chain {
    pub nodes: Vec<Node>,
    pub uses: Vec<(Arc<Object>, Access)>,
    /// Device memory for steps to pass data through. The steps run in order, so they can share it.
    pub temporaries: Vec<Temporary>,
    /// Where its kernels report a bad index. One of the uses keeps the right to that.
    pub report: Option<Arc<Report>>,
}

impl Chain {
    /// Has the memory that it writes watch its report, since not every launch shows that memory to a stream.
    pub fn leave_report_with_memory(&self) {
        let written = self.uses.iter().filter(|(_, access)| access.usage == Usage::Write);
        written.for_each(|(object, _)| object.watched.add(self.report.as_slice(), Watched::ALWAYS));
    }

    pub fn drop_unused_temporaries(&mut self) {
        let Self { uses, temporaries, .. } = self;
        temporaries.retain(|spare| uses.iter().any(|(object, _)| Arc::ptr_eq(object, &spare.object)));
    }
}

#[derive(Clone)]
pub(crate) struct Temporary {
    object: Arc<Object>,
    base: CUdeviceptr,
    bytes: usize,
}

/// Who will launch the work, which decides what memory it may use.
#[derive(Clone, Copy)]
pub(crate) enum Launcher {
    /// Our graph with this number.
    Graph(u64),
    /// Someone else, at any time.
    Capture,
    /// Someone else, who vouches for the memory that we cannot guard.
    TrustedCapture,
}

impl Launcher {
    /// Refuses memory that could be lent as a slice during a launch.
    #[inline]
    pub fn check(self, object: &Object) -> Result<(), Error> {
        match self {
            Self::Graph(number) if object.is_host_visible() && object.graph.load(SeqCst) != number => {
                Err(Error::NotInGraph)
            }
            Self::Capture if object.is_host_visible() => Err(Error::HostVisibleInCapture),
            _ => Ok(()),
        }
    }
}

pub(crate) struct Recording {
    pub context: Context,
    pub launcher: Launcher,
    pub chain: RefCell<Chain>,
}

impl Recording {
    /// Refuses memory that could be freed or sliced under a launch.
    pub(super) fn check(&self, used: &Use) -> Result<(), Error> {
        match (used.ordered_by, self.launcher) {
            (OrderedBy::Object(object), _) => {
                used.check_context(&self.context).and(self.launcher.check(object))
            }
            (OrderedBy::Caller | OrderedBy::Foreign(_), Launcher::TrustedCapture) => {
                used.check_context(&self.context)
            }
            _ => Err(Error::NotOwned),
        }
    }

    /// Adds the steps that `issue` writes down, with their `uses`. If it fails, it adds none.
    pub(super) fn append(
        &self,
        uses: &[Use],
        issue: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let steps_before = self.chain.borrow().nodes.len();
        issue().inspect_err(|_| self.chain.borrow_mut().nodes.truncate(steps_before))?;
        self.chain
            .borrow_mut()
            .uses
            .extend(uses.iter().filter_map(|used| Some((used.object()?.clone(), used.access))));
        Ok(())
    }

    /// The address of the chain's report.
    pub(super) fn report(&self) -> Result<usize, Error> {
        let mut chain = self.chain.borrow_mut();
        if let Some(report) = &chain.report {
            return Ok(report.address);
        }
        let reporter = self.context.reporter(Work::Recorded)?;
        let address = chain.report.insert(reporter.0.clone()).address;
        chain.uses.push((
            Object::unowned(&self.context, Holds::Object(Arc::new(reporter))),
            Access::whole(Usage::Read),
        ));
        Ok(address)
    }

    /// New device memory that holds `bytes`, and lives as long as the chain.
    pub(super) fn keep_table(&self, bytes: &[u8]) -> Result<CUdeviceptr, Error> {
        let (object, base) = Object::on_device(&self.context, bytes.len())?;
        // A stream of its own waits for no other work.
        let stream = RawStream::create(&self.context, StreamFlags::NON_BLOCKING, 0)?;
        // SAFETY: the memory is new and large enough, and the driver has read pageable bytes when its call returns.
        stream.enter(|driver, stream| unsafe {
            driver.cuMemcpyHtoDAsync(base, bytes.as_ptr().cast(), bytes.len(), stream)?;
            Ok(driver.cuStreamSynchronize(stream)?)
        })?;
        self.chain.borrow_mut().uses.push((object, Access::whole(Usage::Read)));
        Ok(base)
    }

    /// Lends `steps` one of the chain's temporaries, or a new one if none is free, large enough, and at most twice
    /// as large.
    pub(super) fn with_temporary(
        &self,
        bytes: usize,
        steps: impl FnOnce(CUdeviceptr) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let fits = |spare: &Temporary| (bytes..=bytes.saturating_mul(2)).contains(&spare.bytes);
        let fitting = self.chain.borrow().temporaries.iter().position(fits);
        let temporary = match fitting {
            Some(index) => self.chain.borrow_mut().temporaries.remove(index),
            None => {
                let (object, base) = Object::on_device(&self.context, bytes)?;
                Temporary { object, base, bytes }
            }
        };
        let result = steps(temporary.base);
        let mut chain = self.chain.borrow_mut();
        chain.uses.push((temporary.object.clone(), Access::whole(Usage::Write)));
        chain.temporaries.push(temporary);
        result
    }
}
