//! A staging buffer that a piece of work has borrowed.

use super::moves::Scratch;
use crate::runtime::context::{IfOwn, Slot, SlotState, Staging};
use crate::runtime::error::Error;
use crate::runtime::submit::Call;

/// Lends `steps` a staging buffer on the device, or else a temporary of up to that size for `wanted_bytes`.
pub(super) fn on_device(
    call: &Call,
    wanted_bytes: usize,
    steps: impl FnOnce(Scratch) -> Result<(), Error>,
) -> Result<(), Error> {
    let staging = &call.context().copy_resources().on_device;
    match StagingBuffer::take(staging, call, IfOwn::Share)? {
        Some(mut buffer) => steps(buffer.for_device()).and_then(|()| buffer.record()),
        None => {
            let bytes = wanted_bytes.min(staging.buffer_bytes);
            call.with_temporary(bytes, |temporary| steps(Scratch::on_device(temporary.base, bytes)))
        }
    }
}

/// [`on_device`], with room for all the `bytes`.
pub(super) fn whole_on_device(
    call: &Call,
    bytes: usize,
    steps: impl FnOnce(Scratch) -> Result<(), Error>,
) -> Result<(), Error> {
    if bytes <= call.context().copy_resources().on_device.buffer_bytes {
        return on_device(call, bytes, steps);
    }
    call.with_temporary(bytes, |temporary| steps(Scratch::on_device(temporary.base, bytes)))
}

/// Dropping it gives the buffer back, with an event after its steps.
pub(super) struct StagingBuffer<'a> {
    /// Present until the drop.
    slot: Option<Slot>,
    staging: &'a Staging,
    call: &'a Call<'a>,
}

impl<'a> StagingBuffer<'a> {
    /// A buffer of the call's context. A graph gets none, since it would need it at every launch.
    pub fn take(staging: &'a Staging, call: &'a Call, if_own: IfOwn) -> Result<Option<Self>, Error> {
        let slot = if call.is_recorded() { None } else { staging.take(call.stream_number(), if_own)? };
        let Some(mut buffer) = slot.map(|slot| Self { slot: Some(slot), staging, call }) else {
            return Ok(None);
        };
        if if_own == IfOwn::Wait {
            buffer.wait()?;
        }
        Ok(Some(buffer))
    }

    fn slot(&mut self) -> &mut Slot {
        self.slot.as_mut().expect("a buffer has its slot until it is dropped")
    }

    /// The buffer, for the host. It was taken idle, or has been waited for.
    pub fn for_host(&mut self) -> Scratch {
        let base = self.slot().base;
        let bytes = self.staging.buffer_bytes;
        if self.staging.is_pinned {
            Scratch::pinned(base, bytes, self.call.context())
        } else {
            Scratch::on_device(base, bytes)
        }
    }

    /// The buffer, for a step that is about to be queued.
    pub fn for_device(&mut self) -> Scratch {
        self.slot().state = SlotState::InUse;
        self.for_host()
    }

    /// Notes that the buffer's steps end here.
    pub fn record(&mut self) -> Result<(), Error> {
        let call = self.call;
        let slot = self.slot();
        if slot.state == SlotState::InUse {
            // SAFETY: the call's context is current, and its stream is not capturing.
            unsafe { slot.event.record(call.stream())? };
            slot.state = SlotState::Recorded(call.stream_number());
        }
        Ok(())
    }

    /// [`wait`](Self::wait), and for all the call's other steps too. That needs no event, which costs microseconds.
    pub fn wait_for_call(&mut self) -> Result<(), Error> {
        self.call.wait().map(|()| self.slot().state = SlotState::Idle)
    }

    /// Blocks until the buffer's steps have finished.
    pub fn wait(&mut self) -> Result<(), Error> {
        self.record()?;
        let slot = self.slot();
        if slot.state != SlotState::Idle {
            slot.event.synchronize()?;
            slot.state = SlotState::Idle;
        }
        Ok(())
    }
}

impl Drop for StagingBuffer<'_> {
    /// A buffer that the device may still be using is given up, and goes with its context.
    fn drop(&mut self) {
        let is_settled = self.record().or_else(|_| self.wait_for_call()).is_ok();
        self.slot.take().filter(|_| is_settled).into_iter().for_each(|slot| self.staging.give_back(slot));
    }
}
