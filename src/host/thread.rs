//! What the driver keeps for each thread.

use std::cell::{Cell, RefCell};

use super::Answer;
use super::objects::new_handle;
use crate::raw::*;

const MAX_STACK_DEPTH: usize = 64;

thread_local! {
    pub(super) static THREAD_MODE: Cell<CUstreamCaptureMode> =
        const { Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL) };
}

/// The thread's stack of contexts.
/// It has no destructor, so calls still work from the destructors of other thread-locals.
pub(super) struct Stack {
    contexts: [CUcontext; MAX_STACK_DEPTH],
    depth: usize,
}

impl Stack {
    pub fn with<T>(act: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static STACK: RefCell<Stack> =
                const { RefCell::new(Stack { contexts: [CUcontext(0); MAX_STACK_DEPTH], depth: 0 }) };
        }
        STACK.with_borrow_mut(act)
    }

    pub fn top(&mut self) -> Option<CUcontext> {
        self.contexts[..self.depth].last().copied()
    }

    pub fn push(&mut self, context: CUcontext) -> Answer {
        *self.contexts.get_mut(self.depth).ok_or(CUDA_ERROR_OUT_OF_MEMORY)? = context;
        self.depth += 1;
        Ok(())
    }

    pub fn pop(&mut self) -> Option<CUcontext> {
        self.top().inspect(|_| self.depth -= 1)
    }
}

/// A number that is this thread's alone.
pub(super) fn thread_key() -> usize {
    thread_local! {
        static KEY: usize = new_handle();
    }
    KEY.with(|key| *key)
}
