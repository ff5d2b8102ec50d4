//! Work that is written down to run later, in a graph of ours or in someone else's.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::node::Node;
use super::uses::{Keeper, Use};
use crate::runtime::context::{Context, Object};
use crate::runtime::error::Error;
use crate::runtime::track::Access;

/// Steps that run one after the other, with all that they use. It keeps those objects alive.
#[derive(Default)]
pub(crate) struct Chain {
    pub nodes: Vec<Node>,
    pub uses: Vec<(Arc<Object>, Access)>,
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
        match (used.keeper, self.launcher) {
            (Keeper::Object(object), _) => used.check_context(&self.context).and(self.launcher.check(object)),
            (Keeper::Caller | Keeper::Foreign(_), Launcher::TrustedCapture) => {
                used.check_context(&self.context)
            }
            _ => Err(Error::NotOwned),
        }
    }

    /// Adds the `steps` of one piece of work, which has been recorded whole.
    pub(super) fn append(&self, uses: &[Use], steps: Chain) {
        let mut chain = self.chain.borrow_mut();
        chain.nodes.extend(steps.nodes);
        chain.uses.extend(
            uses.iter().filter_map(|used| Some((used.object()?.clone(), used.access))).chain(steps.uses),
        );
    }
}
