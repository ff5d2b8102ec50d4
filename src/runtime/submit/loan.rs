//! Borrowed host memory that queued work may still touch, and what to do when the wait for it fails.

use std::io::Write;
use std::time::Duration;

use crate::block::Transfer;
use crate::host;
use crate::raw::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::view::{Memory, Region};

/// How much harm a copy of a slice could do if it outlived the borrow, least first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Loan {
    #[default]
    Nothing,
    /// The driver moves pageable memory on the host, by way of its own staging buffers.
    Pageable,
    /// The device reads a slice of page-locked or managed memory where it lies.
    ReadInPlace,
    /// The device writes such a slice. A fault on another stream does not stop it, and then no wait covers it.
    WrittenInPlace,
}

impl Loan {
    /// `context` is current.
    pub fn of(transfer: &Transfer, context: &Context) -> Result<Self, Error> {
        let end = |region: &Region, in_place| match region.memory {
            Memory::Host if context.is_pageable(region.device_ptr())? => Ok::<_, Error>(Self::Pageable),
            Memory::Host => Ok(in_place),
            _ => Ok(Self::Nothing),
        };
        Ok(end(transfer.src(), Self::ReadInPlace)?.max(end(transfer.dst(), Self::WrittenInPlace)?))
    }

    /// Call this after a wait for the work has failed. It waits again, and returns only if the borrow may end.
    pub fn settle_or_abort(self, context: &Context, wait: impl Fn() -> Result<(), Error>) {
        if self == Self::Nothing {
            return;
        }
        let error = loop {
            match wait() {
                Ok(()) => return,
                // Another thread has just begun a capture that bars the legacy stream, and will end it.
                Err(error) if error.code() == Some(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Err(error) => break error,
            }
        };
        if error.is_fatal() && !(error.is_fault() && self == Self::WrittenInPlace) {
            // On the host back end a probe may have made the code up, and the work must not run all the same.
            if let (true, Some(code)) = (context.device().is_host(), error.code()) {
                host::fail_context(context.as_raw(), code);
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
