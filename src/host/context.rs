//! The current context, and how a context opens, fails and closes.

use std::collections::{BTreeMap, BTreeSet};

use super::Answer;
use super::objects::Owned;
use super::probe::{Ticket, fault};
use super::records::{Context, Stream};
use super::state::State;
use super::thread::Stack;
use crate::raw::*;

/// The limits of a new context, in the order of `CUlimit`.
const DEFAULT_LIMITS: [usize; 7] = [1024, 1 << 20, 8 << 20, 2, 2048, 64, 0];

impl State {
    /// This thread's current context, which must be alive and must not have failed.
    pub fn current(&self) -> Answer<CUcontext> {
        match Stack::with(Stack::top) {
            Some(context) if self.contexts.live.contains_key(&context.0) => self.current_if_any(),
            Some(context) => {
                fault(format_args!("the current context {context:?} is dead"));
                Err(CUDA_ERROR_CONTEXT_IS_DESTROYED)
            }
            None => Err(CUDA_ERROR_INVALID_CONTEXT),
        }
    }

    /// For calls that need no context, but fail in one that has failed. It gives null if there is none.
    pub fn current_if_any(&self) -> Answer<CUcontext> {
        let current = Stack::with(Stack::top).and_then(|context| self.contexts.live.get(&context.0));
        current.map_or(Ok(CUcontext(0)), |current| current.check().map(|()| current.context))
    }

    /// A failed context can still be pushed and destroyed, unless the driver has shut down.
    pub fn refuse_shutdown(&self, context: CUcontext) -> Answer {
        match self.contexts.live.get(&context.0).and_then(|context| context.failure) {
            Some(CUDA_ERROR_DEINITIALIZED) => Err(CUDA_ERROR_DEINITIALIZED),
            _ => Ok(()),
        }
    }

    pub fn current_mut(&mut self) -> Answer<&mut Context> {
        self.contexts.get(self.current()?.0)
    }

    pub fn open_context(&mut self, handle: CUcontext, flags: ContextFlags, ticket: Ticket) {
        let context = Context {
            flags,
            limits: DEFAULT_LIMITS,
            cache: CU_FUNC_CACHE_PREFER_NONE,
            legacy_stream: self.streams.add_part(handle, Stream::default()),
            thread_streams: BTreeMap::new(),
            blocking_tails: BTreeMap::new(),
            captures: BTreeSet::new(),
        };
        self.contexts.add_at(handle.0, handle, context, ticket);
    }

    /// Finishes the context's work, as the driver does, and then drops all that it holds.
    pub fn close_context(&mut self, context: CUcontext) -> Answer {
        self.refuse_shutdown(context)?;
        let has_failed = self.has_failed(context);
        self.contexts.free_even_if_failed(context.0)?;
        self.queue.drain(context);
        self.owned().into_iter().for_each(|objects| objects.reclaim(context));
        // Graphs outlive a sound context. Those of a failed one could never be freed.
        if has_failed {
            self.graphs.reclaim(context);
            self.graph_execs.reclaim(context);
        }
        self.report_dangling_textures();
        Ok(())
    }

    pub fn fail_context(&mut self, context: CUcontext, code: CUresult) {
        if !self.contexts.live.contains_key(&context.0) || self.has_failed(context) {
            return;
        }
        self.queue.lose(context, code);
        self.owned().into_iter().for_each(|objects| objects.fail(context, code));
        self.graphs.fail(context, code);
        self.graph_execs.fail(context, code);
        self.contexts.fail(context, code);
    }

    fn has_failed(&self, context: CUcontext) -> bool {
        self.contexts.live.get(&context.0).is_some_and(|context| context.failure.is_some())
    }

    /// The kinds of object that always go with their context.
    fn owned(&mut self) -> [&mut dyn Owned; 9] {
        let Self {
            allocations,
            arrays,
            mipmaps,
            textures,
            surfaces,
            streams,
            events,
            imports,
            semaphores,
            ..
        } = self;
        [allocations, arrays, mipmaps, textures, surfaces, streams, events, imports, semaphores]
    }

    /// The primary context, if it is active.
    pub fn active_primary(&self) -> Option<CUcontext> {
        self.primary.handle.filter(|context| self.contexts.live.contains_key(&context.0))
    }
}
