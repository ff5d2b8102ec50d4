//! Pinned and managed buffers that a graph owns, so that no slice of one can be alive during a launch.

use std::sync::atomic::Ordering::SeqCst;

use bytemuck::Pod;

use super::builder::GraphBuilder;
use super::launched::Graph;
use crate::runtime::error::{Error, Rejected};
use crate::runtime::memory::Buffer;
use crate::runtime::memory::kind::{HostVisible, InGraph};
use crate::runtime::track::Usage;

impl GraphBuilder {
    /// Hands a pinned or managed buffer to the graph, so that no slice of it can be alive during a launch.
    /// [`Graph::lend`] lends its elements between launches, and [`Graph::give_back`] undoes this.
    pub fn own<T: Pod, K: HostVisible>(&mut self, buffer: Buffer<T, K>) -> Buffer<T, InGraph<K>> {
        self.graph.own(buffer)
    }
}

impl Graph {
    /// [`GraphBuilder::own`], for a buffer that a [replaced](Self::replace) node is to use.
    pub fn own<T: Pod, K: HostVisible>(&mut self, buffer: Buffer<T, K>) -> Buffer<T, InGraph<K>> {
        buffer.object.graph.store(self.number, SeqCst);
        // SAFETY: only this graph launches with the buffer, and it cannot while it lends a slice.
        unsafe { buffer.into_kind() }
    }

    /// Waits for the queued uses of a buffer that the graph owns, and lends its elements.
    ///
    /// # Errors
    /// [`Error::NotInGraph`] if another graph owns it.
    pub fn lend<'a, T: Pod, K: HostVisible>(
        &'a self,
        buffer: &'a mut Buffer<T, InGraph<K>>,
    ) -> Result<&'a mut [T], Error> {
        if buffer.object.graph.load(SeqCst) != self.number {
            return Err(Error::NotInGraph);
        }
        // SAFETY: nothing is pending, and a new use needs the buffer or `&mut` this graph, the only one that owns it.
        Ok(unsafe { &mut *buffer.settled(Usage::Exclusive)? })
    }

    /// Gives up a buffer that the graph owns, with no wait. While a node still uses it, the graph refuses to launch:
    /// [`replace`](Self::replace) that node, or [`own`](Self::own) the buffer again.
    ///
    /// # Errors
    /// [`Error::NotInGraph`] if another graph owns it. The error hands the buffer back.
    #[expect(
        clippy::result_large_err,
        clippy::type_complexity,
        reason = "the buffer comes back on either side"
    )]
    pub fn give_back<T: Pod, K: HostVisible>(
        &mut self,
        buffer: Buffer<T, InGraph<K>>,
    ) -> Result<Buffer<T, K>, Rejected<Buffer<T, InGraph<K>>>> {
        if buffer.object.graph.compare_exchange(self.number, 0, SeqCst, SeqCst).is_err() {
            return Err(Rejected { error: Error::NotInGraph, value: buffer });
        }
        self.has_given_back = true;
        // SAFETY: no graph launches with the buffer any more, and its slices wait for the launches so far.
        Ok(unsafe { buffer.into_kind() })
    }
}
