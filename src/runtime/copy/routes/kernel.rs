//! A launch of the copy kernels. The context has them, and they reach both ends.

use crate::kernels::{self, Crossing, Launch};
use crate::raw::CUDA_KERNEL_NODE_PARAMS_v1;
use crate::runtime::context::Kernels;
use crate::runtime::copy::moves::Move;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;
use crate::view::Region;

pub(super) fn loaded<'a>(call: &Call<'a>) -> Result<&'a Kernels, Error> {
    call.context().copy_resources().list_reader().ok_or(Error::NoKernels)
}

pub(super) fn crossing(call: &Call, ends: &[Region; 2]) -> Crossing {
    Crossing { is_on_host: ends.each_ref().map(Region::is_on_host), is_awaited: call.is_blocking() }
}

/// The memory that the launch touches lasts.
pub(super) unsafe fn issue(call: &Call, launch: Launch) -> Result<(), Error> {
    let block = CUDA_KERNEL_NODE_PARAMS_v1 {
        func: loaded(call)?.function(launch.kernel),
        gridDimX: launch.blocks as u32,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: launch.threads as u32,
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
    kernels::copy(&copy.mapping, crossing(call, &copy.ends), loaded(call)?.multiprocessors, |launch| unsafe {
        issue(call, launch)
    })
}
