//! What the back end remembers of each kind of object.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::{Arc, Weak};

use super::block::Block;
use super::objects::new_handle;
use super::probe::Ticket;
use super::queue::{Stamp, TaskId};
use super::work::{UserObject, Work};
use crate::Extent;
use crate::raw::*;

pub(super) struct Context {
    pub flags: ContextFlags,
    pub limits: [usize; 7],
    pub cache: CUfunc_cache,
    pub legacy_stream: usize,
    /// Each thread's own default stream, by `thread_key`.
    pub thread_streams: BTreeMap<usize, usize>,
    /// The last task of each blocking stream that has had one since the legacy stream's last.
    pub blocking_tails: BTreeMap<usize, TaskId>,
    /// The streams that are capturing.
    pub captures: BTreeSet<usize>,
}

#[derive(Default)]
pub(super) struct Primary {
    /// Kept across resets, as the driver does.
    pub handle: Option<CUcontext>,
    pub flags: ContextFlags,
    pub retains: Vec<Ticket>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Device,
    Pinned,
    Registered,
    Managed,
}

impl Kind {
    pub const fn is_page_locked(self) -> bool {
        matches!(self, Self::Pinned | Self::Registered)
    }
}

pub(super) struct Allocation {
    pub kind: Kind,
    pub block: Arc<Block>,
    /// Its free is queued on a stream.
    pub is_leaving: bool,
    pub is_read_only: bool,
}

pub(super) struct Array {
    pub descriptor: CUDA_ARRAY3D_DESCRIPTOR,
    /// Absent if the array is planar, sparse or not yet mapped.
    pub storage: Option<Storage>,
    pub planes: Vec<CUarray>,
    /// A plane or a mip level, which goes with its parent.
    pub is_part: bool,
}

pub(super) struct Storage {
    pub block: Arc<Block>,
    pub element_bytes: usize,
    pub elements: Extent,
}

/// A texture or surface object.
#[derive(Default)]
pub(super) struct Texture {
    pub resource: CUDA_RESOURCE_DESC,
    pub sampling: CUDA_TEXTURE_DESC,
    pub view: Option<CUDA_RESOURCE_VIEW_DESC>,
    pub memory: Option<Weak<Block>>,
}

#[derive(Default)]
pub(super) struct Stream {
    pub flags: StreamFlags,
    pub priority: i32,
    pub last: TaskId,
    pub capture: Option<Capture>,
}

impl Stream {
    pub fn is_blocking(&self) -> bool {
        !self.flags.contains(StreamFlags::NON_BLOCKING)
    }

    pub fn invalidate_capture(&mut self) {
        if let Some(capture) = &mut self.capture {
            capture.invalidated = true;
        }
    }
}

pub(super) struct Capture {
    pub mode: CUstreamCaptureMode,
    /// The `thread_key` of the thread that began it.
    pub thread: usize,
    /// The handle that the graph will have.
    pub handle: CUgraph,
    pub graph: Graph,
    pub invalidated: bool,
}

#[derive(Default)]
pub(super) struct Event {
    pub flags: EventFlags,
    pub task: TaskId,
    /// Absent until the event is recorded.
    pub stamp: Option<Stamp>,
    /// The capturing stream in which it was last recorded.
    pub captured_in: Option<usize>,
}

#[derive(Clone, Default)]
pub(super) struct Graph {
    /// In the order of their handles; a node follows only earlier ones.
    pub nodes: Vec<Node>,
    /// Launches of one graph never overlap.
    pub last_launch: TaskId,
    pub user_objects: Vec<Arc<UserObject>>,
}

/// The caller's references to a user object.
pub(super) struct References {
    pub count: u32,
    pub object: Arc<UserObject>,
}

/// Imported memory. Each mapping starts as a copy of the file's bytes.
pub(super) struct Import {
    pub file: File,
    pub bytes: u64,
    pub mappings: Vec<Weak<Block>>,
}

#[derive(Clone)]
pub(super) struct Node {
    pub handle: CUgraphNode,
    /// Indices into the graph's nodes.
    pub after: Vec<usize>,
    pub work: Work,
}

impl Graph {
    pub fn add(&mut self, after: Vec<usize>, work: Work) -> CUgraphNode {
        let handle = CUgraphNode(new_handle());
        self.nodes.push(Node { handle, after, work });
        handle
    }
}
