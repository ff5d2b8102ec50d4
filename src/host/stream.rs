//! Streams: what each new piece of work has to follow.

use super::Answer;
use super::queue::TaskId;
use super::records::Stream;
use super::state::State;
use super::thread::thread_key;
use super::work::Work;
use crate::raw::*;

impl State {
    /// The handle under which a stream is stored; default streams are those of the current context.
    pub fn stream_key(&mut self, stream: CUstream) -> Answer<usize> {
        match stream {
            CUstream(0) | CU_STREAM_LEGACY => Ok(self.current_mut()?.legacy_stream),
            CU_STREAM_PER_THREAD => {
                let context = self.current()?;
                let own = self.contexts.get(context.0)?.thread_streams.entry(thread_key());
                Ok(*own.or_insert_with(|| self.streams.add_part(context, Stream::default())))
            }
            _ => self.streams.get(stream.0).map(|_| stream.0),
        }
    }

    pub fn stream(&mut self, stream: CUstream) -> Answer<&mut Stream> {
        let key = self.stream_key(stream)?;
        self.streams.get(key)
    }

    pub fn stream_context(&mut self, stream: CUstream) -> Answer<CUcontext> {
        let key = self.stream_key(stream)?;
        Ok(self.streams.object(key)?.context)
    }

    /// Holds `work` back behind the stream's earlier work, or adds it to the stream's capture.
    pub fn submit(&mut self, stream: CUstream, work: Work) -> Answer {
        let Some(capture) = &mut self.stream(stream)?.capture else {
            return self.enqueue(stream, Vec::new(), work).map(drop);
        };
        if capture.invalidated {
            return Err(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        }
        let previous = capture.graph.nodes.len().checked_sub(1);
        capture.graph.add(previous.into_iter().collect(), work);
        Ok(())
    }

    /// Holds `work` back behind the stream's earlier work and `after`. It cannot be captured.
    pub fn enqueue(&mut self, stream: CUstream, mut after: Vec<TaskId>, work: Work) -> Answer<TaskId> {
        self.refuse_capture(stream)?;
        let key = self.stream_key(stream)?;
        let owner = self.stream_context(stream)?;
        let context = self.contexts.get(owner.0)?;
        let legacy_last = self.streams.get(context.legacy_stream)?.last;
        let stream = self.streams.get(key)?;
        let is_legacy = key == context.legacy_stream;
        after.push(stream.last);
        if is_legacy {
            after.extend(std::mem::take(&mut context.blocking_tails).into_values());
        } else if stream.is_blocking() {
            after.push(legacy_last);
        }
        stream.last = self.queue.hold(owner, after, work);
        if stream.is_blocking() && !is_legacy {
            context.blocking_tails.insert(key, stream.last);
        }
        Ok(stream.last)
    }

    /// The stream's tail, for a wait or a query, which a capture on another stream may forbid.
    pub fn tail_unrestricted(&mut self, stream: CUstream) -> Answer<TaskId> {
        let tail = self.tail(stream)?;
        let context = self.stream_context(stream)?;
        self.refuse_if_restricted(context).map(|()| tail)
    }

    /// The task after which the stream is idle.
    pub fn tail(&mut self, stream: CUstream) -> Answer<TaskId> {
        self.refuse_capture(stream)?;
        if is_legacy(stream) {
            let tails = self.contexts.get(self.current()?.0)?.blocking_tails.values();
            if tails.copied().any(|task| self.queue.is_held(task)) {
                return self.enqueue(stream, Vec::new(), Work::Nothing);
            }
        }
        Ok(self.stream(stream)?.last)
    }

    /// Fails, and spoils the capture, if the stream is capturing.
    fn refuse_capture(&mut self, stream: CUstream) -> Answer {
        if is_legacy(stream) {
            // It would have to order with a blocking stream's capture.
            return self.refuse_captures(
                self.current()?,
                CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                Stream::is_blocking,
            );
        }
        let Some(capture) = &mut self.stream(stream)?.capture else { return Ok(()) };
        capture.invalidated = true;
        Err(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
    }
}

pub(super) fn is_legacy(stream: CUstream) -> bool {
    matches!(stream, CUstream(0) | CU_STREAM_LEGACY)
}
