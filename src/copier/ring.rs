//! Pinned staging buffers that are used in turn.

use crate::raw::EventFlags;
use crate::runtime::{Context, Error, Event, PinnedBuffer, Stream};
use crate::view::Region;

pub(super) const SLOTS: usize = 8;

pub(super) struct Ring {
    slots: Vec<Slot>,
    next: usize,
}

/// The buffer itself knows its queued uses, on any stream. The event only spares the host from waiting for
/// the rest of that stream.
pub(super) struct Slot {
    pub buffer: PinnedBuffer<u8>,
    passed: Event,
    is_marked: bool,
}

impl Ring {
    pub fn new(context: &Context, slot_bytes: usize) -> Result<Self, Error> {
        let slot = |_| {
            let (buffer, passed) = (context.pinned(slot_bytes)?, context.event(EventFlags::DISABLE_TIMING)?);
            Ok(Slot { buffer, passed, is_marked: false })
        };
        Ok(Self { slots: (0..SLOTS).map(slot).collect::<Result<_, Error>>()?, next: 0 })
    }

    pub fn slot_bytes(&self) -> usize {
        self.slots[0].buffer.extent().width
    }

    /// The number of the slot that was used longest ago, once the device is done with it.
    pub fn take(&mut self) -> Result<usize, Error> {
        let index = self.next;
        self.next = (index + 1) % SLOTS;
        self.slots[index].settle()?;
        Ok(index)
    }

    pub fn slot(&mut self, index: usize) -> &mut Slot {
        &mut self.slots[index]
    }
}

impl Slot {
    pub fn region(&mut self) -> Region<'_> {
        self.buffer.view_mut().region()
    }

    /// Notes that the slot's queued uses end at this point of `stream`.
    pub fn mark(&mut self, stream: &Stream) -> Result<(), Error> {
        stream.record(&mut self.passed)?;
        self.is_marked = true;
        Ok(())
    }

    /// Waits for the slot's queued uses, and lends its bytes.
    pub fn settle(&mut self) -> Result<&mut [u8], Error> {
        if std::mem::take(&mut self.is_marked) {
            self.passed.synchronize()?;
        }
        self.buffer.as_mut_slice()
    }
}
