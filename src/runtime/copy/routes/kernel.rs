//! Launches of the copy kernels. The context has them, and they reach both ends of each copy.

use crate::kernels::{self, Launch, THREADS, Table};
use crate::raw::{CUDA_KERNEL_NODE_PARAMS_v1, HostPtr};
use crate::runtime::context::{IfOwn, Kernels};
use crate::runtime::copy::lease::{self, Lease};
use crate::runtime::copy::moves::{Members, Move};
use crate::runtime::error::Error;
use crate::runtime::submit::Call;

fn loaded<'a>(call: &Call<'a>) -> Result<&'a Kernels, Error> {
    call.context().equipment().kernels().ok_or(Error::NoKernels)
}

/// The memory that the launch touches lasts.
unsafe fn issue(call: &Call, launch: Launch) -> Result<(), Error> {
    let block = CUDA_KERNEL_NODE_PARAMS_v1 {
        func: loaded(call)?.function(launch.kernel),
        gridDimX: launch.blocks as u32,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: THREADS as u32,
        blockDimY: 1,
        blockDimZ: 1,
        sharedMemBytes: launch.shared_bytes as u32,
        ..Default::default()
    };
    // SAFETY: these are the kernel's arguments, and its module lasts as long as the context.
    unsafe { call.launch(block, launch.arguments) }
}

pub unsafe fn copy(call: &Call, copy: &Move) -> Result<(), Error> {
    // SAFETY: the launches touch only the ends, which last.
    kernels::copy(&copy.mapping, copy.is_on_host(), loaded(call)?.multiprocessors, |launch| unsafe {
        issue(call, launch)
    })
}

/// Queues a write of `bytes`, which need not last, to `dst`.
pub unsafe fn put(call: &Call, dst: usize, bytes: &[u8]) -> Result<(), Error> {
    // SAFETY: the launches write only those bytes.
    kernels::put(dst, bytes, |launch| unsafe { issue(call, launch) })
}

/// Queues copies of at most `LAUNCH_BYTES` in as few launches as the size of a staging buffer allows. They may be the call's
/// last steps.
pub unsafe fn copy_all(call: &Call, all: &[&Members], is_last: bool) -> Result<(), Error> {
    let staging = &call.context().equipment().pinned;
    let copies = all
        .iter()
        .map(|members| (&members.like.mapping, members.like.is_on_host() != [false; 2], &*members.shifts));
    // SAFETY: the ends last. Each table fits a buffer that is ours alone, and stays as it is until its launch has finished.
    Table::for_each(copies, staging.buffer_bytes, |table| unsafe {
        let ([first, second], launch) =
            (table.pieces(), |address| table.launch(address, |launch| issue(call, launch)));
        if call.is_recorded() {
            return call.with_recorded_table(&[first, second], launch);
        }
        let lease =
            call.context().limits().unified_addressing.then(|| Lease::take(staging, call, IfOwn::GiveUp));
        let Some(mut lease) = lease.transpose()?.flatten() else {
            // The pinned buffers are busy, so the table travels in stream order.
            return lease::on_device(call, table.bytes(), |middle| {
                put(call, middle.base, &[first, second].concat()).and_then(|()| launch(middle.base))
            });
        };
        let place = HostPtr(lease.for_host().base).as_ptr::<u8>();
        place.copy_from_nonoverlapping(first.as_ptr(), first.len());
        place.add(first.len()).copy_from_nonoverlapping(second.as_ptr(), second.len());
        launch(lease.for_device().base)?;
        if is_last && call.is_blocking() { lease.wait_for_call() } else { lease.record() }
    })
}
