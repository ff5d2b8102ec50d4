//! Stream capture, and the calls that conflict with it.

use super::Answer;
use super::records::{Capture, Stream};
use super::state::State;
use super::thread::{THREAD_MODE, thread_key};
use crate::raw::*;

/// Whether the capture bars this thread from the calls that the header names potentially unsafe.
fn restricts_this_thread(capture: &Capture) -> bool {
    let modes = [THREAD_MODE.get(), capture.mode];
    if capture.thread == thread_key() {
        !modes.contains(&CU_STREAM_CAPTURE_MODE_RELAXED)
    } else {
        modes == [CU_STREAM_CAPTURE_MODE_GLOBAL; 2]
    }
}

impl State {
    /// Invalidates the captures of `context` whose streams conflict with a call, and gives `code` if
    /// there are any.
    pub fn refuse_captures(
        &mut self,
        context: CUcontext,
        code: CUresult,
        conflicts: impl Fn(&Stream) -> bool,
    ) -> Answer {
        let mut answer = Ok(());
        // An executable graph may have outlived its context.
        for &key in self.contexts.live.get(&context.0).iter().flat_map(|context| &context.value.captures) {
            let stream = self.streams.get(key)?;
            if conflicts(stream) {
                stream.invalidate_capture();
                answer = Err(code);
            }
        }
        answer
    }

    /// Comes first in a call that a capture in `context` may forbid, depending on the modes.
    pub fn refuse_if_restricted(&mut self, context: CUcontext) -> Answer {
        let restricts = |stream: &Stream| stream.capture.as_ref().is_some_and(restricts_this_thread);
        self.refuse_captures(context, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, restricts)
    }

    /// The current context, for a call that a capture may forbid.
    pub fn current_unrestricted(&mut self) -> Answer<CUcontext> {
        let context = self.current()?;
        self.refuse_if_restricted(context).map(|()| context)
    }

    /// Whether the legacy stream would have to order with a capture.
    pub fn has_blocking_capture(&self, context: CUcontext) -> bool {
        let captures = self.contexts.live.get(&context.0).into_iter().flat_map(|own| &own.value.captures);
        captures.filter_map(|key| self.streams.live.get(key)).any(|stream| stream.value.is_blocking())
    }

    /// Starts or ends a capture on the stream stored under `key`, and gives the one that it replaces.
    pub fn swap_capture(&mut self, key: usize, capture: Option<Capture>) -> Answer<Option<Capture>> {
        let stream = self.streams.object(key)?;
        let captures = &mut self.contexts.get(stream.context.0)?.captures;
        if capture.is_some() {
            captures.insert(key);
        } else {
            captures.remove(&key);
        }
        Ok(std::mem::replace(&mut stream.value.capture, capture))
    }
}
