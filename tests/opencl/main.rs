//! OpenCL, on a real driver. These tests need Debian's `pocl-opencl-icd` and `clinfo`, and a C compiler.
#![cfg(feature = "opencl")]

#[path = "../common/mod.rs"]
mod common;
mod other_drivers;
mod rectangles;
mod refusals;
mod snapshot;

use std::{env, ffi::OsString, sync::LazyLock};

use cuda_params::interop::opencl;
use cuda_params::interop::opencl::opencl3::command_queue::{CL_BLOCKING, CommandQueue};
use cuda_params::interop::opencl::opencl3::context::Context;
use cuda_params::interop::opencl::opencl3::device::Device;
use cuda_params::interop::opencl::opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};

/// Khronos's loader cuts this variable short in place, so it is read before the loader starts.
static DRIVER_LIST: LazyLock<Option<(&str, OsString)>> =
    LazyLock::new(|| Some("OCL_ICD_FILENAMES").and_then(|name| Some((name, env::var_os(name)?))));

fn devices() -> Vec<Device> {
    LazyLock::force(&DRIVER_LIST);
    let devices = opencl::devices().expect("these tests need pocl-opencl-icd");
    assert!(!devices.is_empty(), "these tests need pocl-opencl-icd");
    devices
}

/// A queue on the first device, with buffers that are filled and read without the code under test.
struct Cl {
    context: Context,
    queue: CommandQueue,
}

impl Cl {
    fn open() -> Self {
        let context = Context::from_device(&devices()[0]).unwrap();
        Self { queue: CommandQueue::create_default(&context, 0).unwrap(), context }
    }

    fn buffer(&self, bytes: &[u8]) -> Buffer<u8> {
        let first = bytes.as_ptr().cast_mut().cast();
        // SAFETY: the call only reads that many bytes.
        unsafe { Buffer::create(&self.context, CL_MEM_COPY_HOST_PTR, bytes.len(), first) }.unwrap()
    }

    fn bytes(&self, buffer: &Buffer<u8>) -> Vec<u8> {
        let mut bytes = vec![0; buffer.size().unwrap()];
        // SAFETY: the call blocks, and the two have one size.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut bytes, &[]) }.unwrap();
        bytes
    }
}
