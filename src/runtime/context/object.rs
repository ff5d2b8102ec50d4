//! One driver object, which is freed once nothing holds it and no queued work uses it.

use std::any::Any;
use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

use super::fence::Fence;
use super::frees;
use super::handle::Context;
use super::remains::{Holds, Remains};
use super::replays::Replays;
use super::reports::{Report, Watched};
use super::resource::Handle;
use super::stalls::DeviceWait;
use crate::driver::{Driver, DriverError};
use crate::raw::*;
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::runtime::sync::{Mutex, lock};
use crate::runtime::track::{Access, Footprint, Tracker, Usage};
use crate::view::Owner;

pub(crate) struct Object {
    pub handle: Handle,
    pub tracker: Tracker<Fence>,
    /// What to add to a host address in pinned memory for the device's address of that byte, wrapping round.
    pub device_offset: OnceLock<usize>,
    /// The number of the graph that owns this pinned or managed memory, or 0.
    pub graph: AtomicU64,
    /// Set for a mapping of an import.
    pub window: OnceLock<Window>,
    /// Whether another library has been handed the memory, and may queue work on it that is not tracked.
    pub is_exported: AtomicBool,
    pub watched: Watched,
    /// Set once a capture has used it: the replays, and what they do to it.
    captured: OnceLock<Mutex<(Weak<Replays>, Vec<Access>)>>,
    holds: Holds,
    pub context: Context,
}

/// The bytes of an import that a mapping shows. Other mappings may show them too, at other addresses.
pub(crate) struct Window {
    pub import: Arc<Object>,
    pub offset: usize,
    pub bytes: usize,
    /// The address of the first. An array has none.
    pub base: Option<usize>,
}

impl Window {
    /// The bytes of the import behind a `footprint` in the mapping.
    pub fn behind(&self, footprint: Footprint) -> Footprint {
        match self.base {
            Some(base) if Footprint::range(base, self.bytes).covers(&footprint) => {
                footprint.moved(base, self.offset)
            }
            _ => Footprint::range(self.offset, self.bytes),
        }
    }
}

impl Object {
    /// # Safety
    /// `handle` is alive in `context`, and nothing else frees it.
    pub unsafe fn new(context: &Context, handle: Handle, holds: Holds) -> Arc<Self> {
        let (tracker, device_offset, graph, window, is_exported, watched, captured) = Default::default();
        let context = context.clone();
        Arc::new(Self {
            context,
            handle,
            tracker,
            device_offset,
            graph,
            window,
            is_exported,
            watched,
            captured,
            holds,
        })
    }

    /// An object with nothing to free, which still tracks its uses.
    pub fn unowned(context: &Context, holds: Holds) -> Arc<Self> {
        // SAFETY: nothing is freed.
        unsafe { Self::new(context, Handle::Nothing, holds) }
    }

    /// Makes an object with `create`, and owns it from that moment on, whatever fails later.
    ///
    /// # Safety
    /// `create` returns a new object, which `handle` names.
    pub unsafe fn create<H: Copy>(
        context: &Context,
        mut holds: Holds,
        handle: impl Fn(H) -> Handle,
        mut create: impl FnMut(&Driver) -> Result<H, DriverError>,
    ) -> Result<(Arc<Self>, H), Error> {
        frees::with_room(context, || {
            context.call(|driver| {
                let created = create(driver)?;
                // SAFETY: the object is new, and `handle` names it.
                Ok((unsafe { Self::new(context, handle(created), mem::take(&mut holds)) }, created))
            })
        })
    }

    /// Uninitialised device memory, and its address.
    pub fn on_device(context: &Context, bytes: usize) -> Result<(Arc<Self>, CUdeviceptr), Error> {
        // SAFETY: the call returns a new allocation.
        unsafe {
            Self::create(context, Holds::Nothing, Handle::Device, |driver| {
                out(|base| driver.cuMemAlloc(base, bytes))
            })
        }
    }

    /// The object behind a view's owner, unless another crate owns the memory.
    #[inline]
    pub fn behind(owner: &dyn Owner) -> Option<&Arc<Self>> {
        owner.as_any().downcast_ref()
    }

    /// Whether safe code can hold the memory as a slice.
    pub const fn is_host_visible(&self) -> bool {
        matches!(self.handle, Handle::Pinned(_) | Handle::Registered(_) | Handle::Managed(_))
    }

    /// Whether it is device memory that was allocated for it alone, so that the gaps between its rows are its own too.
    pub const fn is_own_allocation(&self) -> bool {
        matches!(self.handle, Handle::Device(_))
    }

    /// Whether the host is apt to wait for its uses one by one: to lend it, or in a drop that cannot put
    /// its free off, and does not wait for the whole device anyway.
    pub const fn is_awaited_by_host(&self) -> bool {
        self.is_host_visible()
            || matches!(self.holds, Holds::Owner(_))
            || matches!(self.handle, Handle::Texture(_) | Handle::Surface(_) | Handle::Semaphore(_))
    }

    /// The address by which kernels reach the byte that a view has at `address`.
    pub fn device_address(&self, address: usize) -> CUdeviceptr {
        CUdeviceptr(address.wrapping_add(self.device_offset.get().copied().unwrap_or(0)) as u64)
    }

    /// Blocks until the host may do `usage`. The caller's borrow keeps conflicting uses from being queued.
    pub fn wait(&self, usage: Usage) -> Result<(), Error> {
        self.sharers(usage).try_for_each(|(object, access)| {
            object.replays_before(&access).map_or(Ok(()), |replays| replays.ended.synchronize())?;
            object.tracker.wait_before(&access, Fence::wait_for_all)
        })
    }

    /// Takes a bad index that has been met by work whose results it holds.
    #[inline]
    pub fn check_indices(&self) -> Result<(), Error> {
        self.reports().iter().try_for_each(|report| report.check())
    }

    /// Where the work that wrote it, or what it was made from, may report a bad index.
    #[inline]
    pub(in crate::runtime) fn reports(&self) -> Vec<Arc<Report>> {
        self.watched.of_memory(|| self.tracker.before(&Access::whole(Usage::Read)).is_empty())
    }

    /// What a use of all its bytes is to itself, and to the import that it is a mapping of.
    pub fn sharers(&self, usage: Usage) -> impl Iterator<Item = (&Self, Access)> {
        let import = self
            .window
            .get()
            .map(|window| (&*window.import, Access { usage, footprint: window.behind(Footprint::ALL) }));
        [(self, Access::whole(usage))].into_iter().chain(import)
    }

    /// The replays that `access` conflicts with.
    #[inline]
    pub fn replays_before(&self, access: &Access) -> Option<Arc<Replays>> {
        let (replays, accesses) = &*lock(self.captured.get()?);
        accesses.iter().any(|captured| access.follows(captured)).then(|| replays.upgrade())?
    }

    /// Notes a capture's `access`, and gives the replays that the object has already, or else the `new` ones.
    pub fn join_capture(&self, access: Access, new: &Arc<Replays>) -> Arc<Replays> {
        let (replays, accesses) = &mut *lock(self.captured.get_or_init(Mutex::default));
        let joined = replays.upgrade().unwrap_or_else(|| {
            accesses.clear();
            new.clone()
        });
        *replays = Arc::downgrade(&joined);
        match accesses.iter_mut().find(|known| known.usage == access.usage) {
            Some(known) => known.footprint = known.footprint.hull(access.footprint),
            None => accesses.push(access),
        }
        joined
    }

    /// Frees the object now, which waits for the device.
    ///
    /// # Safety
    /// This is the last holder, its queued work has finished, and after a success only its drop follows.
    pub unsafe fn free(&mut self) -> Result<(), Error> {
        if !matches!(self.handle, Handle::Nothing) {
            let _right = DeviceWait::after_stalls(&self.context)?;
            // SAFETY: the object is idle, and is not used again.
            self.context.call(|driver| unsafe { self.handle.free(driver) })?;
            self.handle = Handle::Nothing;
        }
        Ok(())
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let holds = mem::take(&mut self.holds);
        let is_exported = *self.is_exported.get_mut();
        // SAFETY: nothing else holds the object, and its tracker has seen all its work.
        unsafe {
            let remains = Remains::new(self.context.clone(), self.handle, holds, is_exported);
            frees::free_after(self.tracker.before(&Access::whole(Usage::Exclusive)), remains);
        }
    }
}

impl Owner for Arc<Object> {
    fn context(&self) -> CUcontext {
        self.context.as_raw()
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}
