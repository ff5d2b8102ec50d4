//! The calls that allocate and free.

use cuda_params::raw::{CUDA_SUCCESS, CUcontext, CUdevice, CUresult, CUstream, HostRegisterFlags};

use super::allocations::{Allocation, Memory};
use super::arguments::Given;
use super::notice::Notices;
use super::state::State;
use super::{Watched, driver};

pub enum Allocate {
    /// The call gives the address.
    Made(Given<u64>, usize, Memory),
    Registered(u64, usize, HostRegisterFlags),
    Mapped(u64, usize),
    Pitched {
        made: Given<u64>,
        pitch: Given<u64>,
        height: usize,
    },
    InOrder(Given<u64>, usize, CUstream),
    /// A graph's node, which may allocate.
    InGraph(bool),
}

impl Watched for Allocate {
    fn after(&mut self, result: CUresult, _: &mut Notices) {
        let is_in_graph = match *self {
            Self::InOrder(_, _, stream) => driver::stream(stream).is_none(),
            Self::InGraph(allocates) => allocates,
            _ => false,
        };
        if is_in_graph {
            State::lock().has_graph_memory = true;
        } else if let Some(new) = (result == CUDA_SUCCESS).then(|| self.allocation()).flatten() {
            let mut state = State::lock();
            // A pool gives out memory whose last use is still queued, and orders the two itself.
            state.order.forget(&(new.start..new.end));
            state.allocations.add(new);
        }
    }
}

impl Allocate {
    fn allocation(&self) -> Option<Allocation> {
        // A pool or a mapping may lie in the host's memory.
        let located = |start| {
            Some(driver::memory_at(start))
                .filter(|&memory| memory != Memory::Pageable)
                .unwrap_or(Memory::Device)
        };
        let (start, bytes, memory, pitch) = match *self {
            Self::Made(made, bytes, memory) => (made.get()?, bytes as u64, memory, None),
            Self::Registered(start, bytes, flags) => (start, bytes as u64, Memory::registered(flags), None),
            Self::InOrder(made, bytes, _) => (made.get()?, bytes as u64, located(made.get()?), None),
            Self::Mapped(start, bytes) => (start, bytes as u64, located(start), None),
            Self::Pitched { made, pitch, height } => {
                (made.get()?, pitch.get()?.checked_mul(height as u64)?, Memory::Device, pitch.get())
            }
            Self::InGraph(_) => return None,
        };
        (bytes > 0).then_some(Allocation { start, end: start.checked_add(bytes)?, memory, pitch })
    }
}

/// Memory is forgotten before the call, since afterwards another thread may get its address anew.
pub enum Free {
    /// The call may wait for all queued work.
    Now(u64),
    Unmap(u64, usize),
    InOrder(u64, CUstream),
}

impl Watched for Free {
    fn before(&mut self, notices: &mut Notices) {
        let (start, bytes, waits) = match *self {
            Self::Now(0) => return,
            Self::InOrder(_, stream) if driver::stream(stream).is_none() => return,
            Self::Now(start) => (start, 1, true),
            Self::Unmap(start, bytes) => (start, bytes as u64, true),
            Self::InOrder(start, _) => (start, 1, false),
        };
        let has_textures = State::lock().objects.has_textures();
        let origin = has_textures.then(|| notices.origin(None, false));
        let mut state = State::lock();
        if waits {
            state.settle_all(notices);
        }
        let freed = state.allocations.remove(start..start.saturating_add(bytes));
        origin.into_iter().for_each(|origin| state.objects.free_memory(&freed, &origin));
    }
}

/// A call that may destroy a context, and all that it has.
pub enum EndContext {
    Own(CUcontext),
    Primary(CUdevice),
}

impl Watched for EndContext {
    fn before(&mut self, notices: &mut Notices) {
        let mut state = State::lock();
        state.settle_all(notices);
        if let Self::Own(context) = self {
            state.order.destroy_context(context.0);
        }
    }

    fn after(&mut self, result: CUresult, _: &mut Notices) {
        if result != CUDA_SUCCESS
            || matches!(*self, Self::Primary(device) if driver::is_primary_active(device))
        {
            return;
        }
        let mut gone = State::lock().allocations.starts();
        gone.retain(|&start| driver::memory_at(start) == Memory::Pageable);
        let mut state = State::lock();
        gone.into_iter().for_each(|start| _ = state.allocations.remove(start..start + 1));
        state.objects.forget_textures();
    }
}
