//! A fixed number of staging buffers, which copies on any stream and thread borrow one at a time.
//!
//! Nobody waits for a buffer that another stream is using, since that stream may be busy for long. A copy that
//! finds none takes another route.

use std::collections::VecDeque;

use crate::geometry::Pitched;
use crate::raw::EventFlags;
use crate::runtime::context::{Context, RawEvent};
use crate::runtime::error::Error;
use crate::runtime::memory::Buffer;
use crate::runtime::memory::kind::{self, Kind};
use crate::runtime::submit::Call;
use crate::runtime::sync::{Mutex, lock};
use crate::view::{Memory, Region};

pub(super) struct Staging<K: Kind> {
    /// The buffers that no call has borrowed, least recently used first.
    parked: Mutex<VecDeque<Slot<K>>>,
    pub buffer_bytes: usize,
}

/// No call names the buffer among its uses: the event alone tells when the device is done with it.
struct Slot<K: Kind> {
    buffer: Buffer<u8, K>,
    event: RawEvent,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    /// A step that uses it may be queued, with no event after it yet.
    InUse,
    /// The event follows its last step, on the stream with this number.
    Recorded(u64),
}

/// What to do if no buffer is idle, but one is in use by the call's own stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfOwn {
    /// Only the device will touch it, in stream order.
    Share,
    Wait,
    GiveUp,
}

impl<K: Kind> Staging<K> {
    pub fn new(
        context: &Context,
        count: usize,
        buffer_bytes: usize,
        allocate: impl Fn() -> Result<Buffer<u8, K>, Error>,
    ) -> Result<Self, Error> {
        let slot = |_| {
            let (buffer, event) = (allocate()?, RawEvent::new(context, EventFlags::DISABLE_TIMING)?);
            Ok(Slot { buffer, event, state: State::Idle })
        };
        let parked: VecDeque<_> = (0..count).map(slot).collect::<Result<_, Error>>()?;
        Ok(Self { parked: Mutex::new(parked), buffer_bytes })
    }

    /// A buffer for the steps of `call`, which is in the buffers' context. A graph gets none, since it
    /// would need it at every launch.
    pub fn take<'a>(&'a self, call: &'a Call, if_own: IfOwn) -> Result<Option<Lease<'a, K>>, Error> {
        if call.is_recorded() {
            return Ok(None);
        }
        let (mut parked, own) = (lock(&self.parked), State::Recorded(call.stream_number()));
        let (mut idle, mut oldest_own) = (None, None);
        for (index, slot) in parked.iter_mut().enumerate() {
            // A stream finishes its steps in order, so only the oldest of its own is worth asking about.
            if slot.state == own && oldest_own.is_some() {
                continue;
            }
            if slot.state == State::Idle || slot.event.is_done()? {
                (slot.state, idle) = (State::Idle, Some(index));
                break;
            }
            oldest_own = oldest_own.or((slot.state == own).then_some(index));
        }
        let found = idle.or(oldest_own.filter(|_| if_own != IfOwn::GiveUp));
        let Some(slot) = found.and_then(|index| parked.remove(index)) else { return Ok(None) };
        drop(parked);
        let mut lease = Lease { slot: Some(slot), staging: self, call };
        if if_own == IfOwn::Wait {
            lease.wait()?;
        }
        Ok(Some(lease))
    }
}

impl Staging<kind::Device> {
    /// Lends `steps` a buffer, or else a temporary one of up to that size for `wanted_bytes`.
    pub fn lend(
        &self,
        call: &Call,
        wanted_bytes: usize,
        steps: impl FnOnce(Region) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self.take(call, IfOwn::Share)? {
            Some(mut lease) => steps(lease.for_device()).and_then(|()| lease.record()),
            None => call.with_temporary(wanted_bytes.min(self.buffer_bytes), steps),
        }
    }

    /// A stand-in for a buffer, to check steps with before anything is queued.
    pub fn imagined(&self) -> Region<'static> {
        const ALIGNED_ADDRESS: usize = 1 << 20;
        Region {
            memory: Memory::Device,
            base: ALIGNED_ADDRESS,
            layout: Pitched::of_bytes(self.buffer_bytes),
            owner: None,
        }
    }
}

impl<K: Kind> Drop for Staging<K> {
    fn drop(&mut self) {
        for slot in std::mem::take(&mut *lock(&self.parked)) {
            if slot.state != State::Idle
                && let Err(error) = slot.event.synchronize()
            {
                slot.abandon(&error);
            }
        }
    }
}

impl<K: Kind> Slot<K> {
    /// Gives up a buffer that the device may still be using. A dead context refuses to free it, and frees it
    /// when it is released.
    fn abandon(self, error: &Error) {
        if !error.is_fatal() {
            std::mem::forget(self);
        }
    }
}

/// A borrowed staging buffer. Dropping it gives it back, with an event after its steps.
pub(super) struct Lease<'a, K: Kind> {
    /// Present until the drop.
    slot: Option<Slot<K>>,
    staging: &'a Staging<K>,
    call: &'a Call<'a>,
}

impl<K: Kind> Lease<'_, K> {
    fn slot(&mut self) -> &mut Slot<K> {
        self.slot.as_mut().expect("a lease has its slot until it is dropped")
    }

    /// The buffer, for the host. It was taken idle, or has been waited for.
    pub fn for_host(&mut self) -> Region<'_> {
        self.slot().buffer.view_mut().region()
    }

    /// The buffer, for a step that is about to be queued.
    pub fn for_device(&mut self) -> Region<'_> {
        self.slot().state = State::InUse;
        self.for_host()
    }

    /// Notes that the buffer's steps end here.
    pub fn record(&mut self) -> Result<(), Error> {
        let call = self.call;
        let slot = self.slot();
        if slot.state == State::InUse {
            // SAFETY: the call's context is current, and its stream is not capturing.
            unsafe { slot.event.record(call.stream())? };
            slot.state = State::Recorded(call.stream_number());
        }
        Ok(())
    }

    /// [`wait`](Self::wait), and for all the call's other steps too. That needs no event, which costs microseconds.
    pub fn wait_for_call(&mut self) -> Result<(), Error> {
        self.call.wait().map(|()| self.slot().state = State::Idle)
    }

    /// Blocks until the buffer's steps have finished.
    pub fn wait(&mut self) -> Result<(), Error> {
        self.record()?;
        let slot = self.slot();
        if slot.state != State::Idle {
            slot.event.synchronize()?;
            slot.state = State::Idle;
        }
        Ok(())
    }
}

impl<K: Kind> Drop for Lease<'_, K> {
    fn drop(&mut self) {
        let settled = self.record().or_else(|_| self.wait_for_call());
        let Some(slot) = self.slot.take() else { return };
        match settled {
            Ok(()) => lock(&self.staging.parked).push_back(slot),
            Err(error) => slot.abandon(&error),
        }
    }
}
