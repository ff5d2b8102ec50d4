//! A limited number of staging buffers, which copies on any stream and thread borrow one at a time. Each is allocated
//! when it is first needed.
//!
//! Nobody waits for a buffer that another stream is using, since that stream may be busy for long. A copy that
//! finds none takes another route.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::handle::Context;
use super::object::Object;
use super::raw_event::RawEvent;
use super::remains::Holds;
use super::resource::Handle;
use crate::raw::{CUDA_ERROR_OUT_OF_MEMORY, CUdeviceptr, EventFlags, HostAllocFlags, HostPtr};
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};
use crate::runtime::{allocate_pinned, out};

/// The addresses of idle pinned buffers of the default size, which stay with a context that outlives our handles.
pub(super) type Spares = Arc<Mutex<Vec<usize>>>;

pub(crate) struct Staging {
    context: Context,
    pub is_pinned: bool,
    pub buffer_bytes: usize,
    /// How many more buffers there may be.
    unmade: AtomicUsize,
    /// The buffers that no call has borrowed, least recently used first.
    parked: Mutex<VecDeque<Slot>>,
    spares: Option<Spares>,
}

/// No call names the buffer among its uses: the event alone tells when the device is done with it.
pub(crate) struct Slot {
    pub base: usize,
    pub event: RawEvent,
    pub state: SlotState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SlotState {
    Idle,
    /// A step that uses it may be queued, with no event after it yet.
    InUse,
    /// The event follows its last step, on the stream with this number.
    Recorded(u64),
}

/// What to do if no buffer is idle, but one is in use by the call's own stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfOwn {
    /// Only the device will touch it, in stream order.
    Share,
    Wait,
    GiveUp,
}

impl Staging {
    pub(super) fn new(
        context: &Context,
        is_pinned: bool,
        count: usize,
        buffer_bytes: usize,
        spares: Option<Spares>,
    ) -> Self {
        let unmade = AtomicUsize::new(count);
        let parked = Mutex::default();
        Self { context: context.clone(), is_pinned, buffer_bytes, unmade, parked, spares }
    }

    /// A buffer for the stream with this number, which is to be [given back](Self::give_back). The context has been entered.
    pub fn take(&self, stream: u64, if_own: IfOwn) -> Result<Option<Slot>, Error> {
        let mut parked = lock(&self.parked);
        let own = SlotState::Recorded(stream);
        let mut oldest_own = None;
        for (index, slot) in parked.iter_mut().enumerate() {
            // A stream finishes its steps in order, so only the oldest of its own is worth asking about.
            if slot.state == own && oldest_own.is_some() {
                continue;
            }
            if slot.state == SlotState::Idle || slot.event.is_done()? {
                slot.state = SlotState::Idle;
                return Ok(parked.remove(index));
            }
            oldest_own = oldest_own.or((slot.state == own).then_some(index));
        }
        let is_shared = if_own == IfOwn::Share && oldest_own.is_some();
        if is_shared || self.unmade.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err() {
            return Ok(oldest_own.filter(|_| if_own != IfOwn::GiveUp).and_then(|index| parked.remove(index)));
        }
        drop(parked);
        match self.make().inspect_err(|_| _ = self.unmade.fetch_add(1, Relaxed)) {
            Err(error) if error.code() == Some(CUDA_ERROR_OUT_OF_MEMORY) => Ok(None),
            slot => slot.map(Some),
        }
    }

    /// Its event follows all its steps, unless it is idle.
    pub fn give_back(&self, slot: Slot) {
        lock(&self.parked).push_back(slot);
    }

    fn make(&self) -> Result<Slot, Error> {
        let event = RawEvent::new(&self.context, EventFlags::DISABLE_TIMING)?;
        let spare = self.spares.as_ref().and_then(|spares| lock(spares).pop());
        let driver = self.context.driver();
        let allocate = || match self.is_pinned {
            true => allocate_pinned(driver, self.buffer_bytes, HostAllocFlags::empty()).map(|base| base.0),
            false => {
                // SAFETY: the call only writes the address. It does not wait for the device.
                out(|base| unsafe { driver.cuMemAlloc(base, self.buffer_bytes) }).map(|base| base.0 as usize)
            }
        };
        Ok(Slot { base: spare.map_or_else(allocate, Ok)?, event, state: SlotState::Idle })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        for Slot { base, event, state } in std::mem::take(&mut *lock(&self.parked)) {
            // A buffer that the device may still be using goes with its context.
            if state != SlotState::Idle && event.synchronize().is_err() {
                continue;
            }
            let handle = match (&self.spares, self.is_pinned) {
                (Some(spares), _) => {
                    lock(spares).push(base);
                    continue;
                }
                (None, true) => Handle::Pinned(HostPtr(base)),
                (None, false) => Handle::Device(CUdeviceptr(base as u64)),
            };
            // SAFETY: the buffer is idle, and nothing else has its address.
            drop(unsafe { Object::new(&self.context, handle, Holds::Nothing) });
        }
    }
}
