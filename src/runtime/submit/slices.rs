//! Borrowed host memory that queued work may still touch, and what to do when the wait for it fails.

use std::io::Write;

use crate::block::Transfer;
use crate::runtime::context::{Context, Fence};
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};
use crate::view::{Memory, Region};

/// How much harm a copy of a slice could do if it outlived the borrow, least first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SliceAccess {
    #[default]
    Nothing,
    /// The driver moves pageable memory on the host, by way of its own staging buffers.
    Pageable,
    /// The device reads a slice where it lies: in page-locked or managed memory, or in any if it has
    /// `PAGEABLE_MEMORY_ACCESS`.
    ReadInPlace,
    /// The device writes such a slice. A fault on another stream does not stop it, and then no wait covers it.
    WrittenInPlace,
}

impl SliceAccess {
    /// `context` is current.
    pub fn of(transfer: &Transfer, context: &Context) -> Result<Self, Error> {
        let end = |region: &Region, in_place| match region.memory {
            Memory::Host
                if !context.limits().pageable_memory_access
                    && context.is_pageable(region.device_ptr())? =>
            {
                Ok::<_, Error>(Self::Pageable)
            }
            Memory::Host => Ok(in_place),
            _ => Ok(Self::Nothing),
        };
        Ok(end(transfer.src(), Self::ReadInPlace)?.max(end(transfer.dst(), Self::WrittenInPlace)?))
    }

    /// Call this after a wait for the work has failed. It waits again, and returns only if the borrow may end.
    #[cfg_attr(not(feature = "host"), expect(unused_variables))]
    pub fn settle_or_abort(self, context: &Context, wait: impl FnOnce() -> Result<(), Error>) {
        if self == Self::Nothing {
            return;
        }
        let Err(error) = wait() else { return };
        if error.is_fatal() && !(error.is_fault() && self == Self::WrittenInPlace) {
            // On the host back end a probe may have made the code up, and the work must not run all the same.
            #[cfg(feature = "host")]
            if let (true, Some(code)) = (context.device().is_host(), error.code()) {
                crate::host::fail_context(context.as_raw(), code);
            }
            return;
        }
        let message =
            format!("cuda-params: aborting, since a copy of borrowed memory may be running: {error}\n");
        // Unlike `eprintln!`, this cannot panic on the way to the abort.
        let _ = std::io::stderr().write_all(message.as_bytes());
        std::process::abort();
    }
}

/// For each kind of access to a slice that a scope's copies have made, where the last such copy ends.
#[derive(Default)]
pub(crate) struct PendingSlices(Mutex<Vec<(SliceAccess, Fence)>>);

impl PendingSlices {
    pub(super) fn note(&self, slice_access: SliceAccess, mut fence: Fence) {
        if slice_access == SliceAccess::Nothing {
            return;
        }
        let mut slices = lock(&self.0);
        match slices.iter_mut().find(|(kind, _)| *kind == slice_access) {
            Some((_, last)) if last.position.serial < fence.position.serial => {
                std::mem::swap(last, &mut fence)
            }
            Some(_) => {}
            None => slices.push((slice_access, fence)),
        }
    }

    /// Call this after the wait for the stream has failed. A copy's own event serves even if the stream has
    /// begun to capture since.
    pub(super) fn settle_or_abort(&self, context: &Context) {
        let slices = std::mem::take(&mut *lock(&self.0));
        slices
            .iter()
            .for_each(|(slice_access, fence)| slice_access.settle_or_abort(context, || fence.wait()));
    }
}

#[test]
fn a_device_that_reaches_pageable_memory_may_write_a_slice_in_place() -> Result<(), Error> {
    use crate::view::IntoView;

    for (is_reached, expected) in [(false, SliceAccess::Pageable), (true, SliceAccess::WrittenInPlace)] {
        let context = Context::host()?.with_limits(|limits| limits.pageable_memory_access = is_reached);
        let device = context.buffer::<u8>(4)?;
        let mut slice = [0_u8; 4];
        let download = Transfer::new(device.view().region(), (&mut slice).into_view().region())?;
        assert!(context.enter(|_| SliceAccess::of(&download, &context))? == expected);
    }
    Ok(())
}
