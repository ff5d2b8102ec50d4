//! The program's allocations. Most copies lie within these, which spares questions to the driver.

use std::collections::BTreeMap;
use std::ops::Range;

use cuda_params::raw::{CUDA_SUCCESS, CUcontext, CUdevice, CUresult, CUstream, HostRegisterFlags};

use super::arguments::Given;
use super::notice::Notices;
use super::state::State;
use super::{Watched, driver};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Device,
    Managed,
    Pinned(Pinning),
    Pageable,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pinning {
    Allocated,
    /// The program may unmap it at any time.
    Registered,
    /// It may not be plain memory, or not writable, or its address may be the device's. The watcher keeps off.
    Other,
}

impl Memory {
    fn registered(flags: HostRegisterFlags) -> Self {
        let is_plain = (HostRegisterFlags::PORTABLE | HostRegisterFlags::DEVICEMAP).contains(flags);
        Self::Pinned(if is_plain { Pinning::Registered } else { Pinning::Other })
    }

    pub const fn is_host(self) -> bool {
        matches!(self, Self::Pinned(_) | Self::Pageable)
    }
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub start: u64,
    pub end: u64,
    pub memory: Memory,
    /// What `cuMemAllocPitch` chose.
    pub pitch: Option<u64>,
}

#[derive(Default)]
pub struct Allocations {
    by_start: BTreeMap<u64, Allocation>,
    /// From the lowest address that any has had to the highest.
    bounds: Option<Range<u64>>,
}

impl Allocations {
    #[inline]
    pub fn at(&self, address: u64) -> Option<Allocation> {
        self.bounds.as_ref().filter(|bounds| bounds.contains(&address))?;
        self.by_start
            .range(..=address)
            .next_back()
            .map(|(_, found)| *found)
            .filter(|found| address < found.end)
    }

    fn add(&mut self, new: Allocation) {
        self.remove(new.start..new.end);
        let old = self.bounds.take().unwrap_or(new.start..new.end);
        self.bounds = Some(old.start.min(new.start)..old.end.max(new.end));
        self.by_start.insert(new.start, new);
    }

    /// Takes out all that meet `range`, and gives a range round them.
    fn remove(&mut self, mut range: Range<u64>) -> Range<u64> {
        while let Some((_, &old)) =
            self.by_start.range(..range.end).next_back().filter(|(_, old)| old.end > range.start)
        {
            self.by_start.remove(&old.start);
            range = range.start.min(old.start)..range.end.max(old.end);
        }
        range
    }
}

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
        let mut gone = Vec::from_iter(State::lock().allocations.by_start.keys().copied());
        gone.retain(|&start| driver::memory_at(start) == Memory::Pageable);
        let mut state = State::lock();
        gone.into_iter().for_each(|start| _ = state.allocations.by_start.remove(&start));
        state.objects.forget_textures();
    }
}
