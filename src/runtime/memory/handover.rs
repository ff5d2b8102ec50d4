//! Handing a buffer that the host can see to a graph or a stream.

use bytemuck::Pod;

use super::buffer::{Buffer, ManagedBuffer};
use super::kind::{HostVisible, InGraph};
use crate::raw::AttachFlags;
use crate::runtime::error::Error;
use crate::runtime::submit::{Graph, GraphBuilder, Stream, Use};
use crate::runtime::track::Usage;

impl GraphBuilder {
    /// Hands a pinned or managed buffer to the graph, so that no slice of it can be alive during a launch.
    /// [`Graph::lend`] gives its elements back between launches.
    pub fn own<T: Pod, K: HostVisible>(&mut self, buffer: Buffer<T, K>) -> Buffer<T, InGraph<K>> {
        self.draft.hold(&buffer.object);
        // SAFETY: only this graph accepts the buffer, and it cannot launch while it lends a slice.
        unsafe { buffer.into_kind() }
    }
}

impl Graph {
    /// Waits for the queued uses of a buffer that the graph owns, and lends its elements.
    pub fn lend<'a, T: Pod, K: HostVisible>(
        &'a self,
        buffer: &'a mut Buffer<T, InGraph<K>>,
    ) -> Result<&'a mut [T], Error> {
        if !self.object.holds(&buffer.object) {
            return Err(Error::NotInGraph);
        }
        // SAFETY: nothing is pending, and a new use needs the buffer or `&mut` this graph, the only one that has it.
        Ok(unsafe { &mut *buffer.settled(Usage::Exclusive)? })
    }
}

impl Stream {
    /// Queues a change of who may touch a managed buffer.
    ///
    /// # Safety
    /// Until the buffer is attached `GLOBAL` again, it is used only as `flags` allows.
    pub unsafe fn attach<T: Pod>(
        &self,
        buffer: &mut ManagedBuffer<T>,
        flags: AttachFlags,
    ) -> Result<(), Error> {
        if buffer.layout().is_empty() {
            return Ok(());
        }
        self.target().submit(&[Use::whole(&buffer.object, Usage::Write)], |call| {
            // SAFETY: this is a whole managed allocation, and the rest is the caller's promise.
            Ok(unsafe {
                call.context().driver().cuStreamAttachMemAsync(call.stream(), buffer.device_ptr(), 0, flags)
            }?)
        })
    }
}
