//! Rectangle reads, writes and copies that have finished when they return.

use std::ptr;

use bytemuck::Pod;
use opencl3::command_queue::{CL_BLOCKING, CommandQueue, enqueue_copy_buffer_rect};
use opencl3::error_codes::CL_MEM_COPY_OVERLAP;
use opencl3::event::Event;
use opencl3::memory::{Buffer, ClMem};
use opencl3::types::cl_mem;

use super::{Error, Rect, RectCopy};
use crate::geometry::{Extent, Origin};
use crate::raw::HostPtr;
use crate::view::IntoView;
use crate::view::space::{Host, Unique};
use crate::violation::{Rule, Violation};

/// Copies the box `rect` of `buffer` to host memory.
pub fn read<'a, T: Pod, B>(
    queue: &CommandQueue,
    buffer: &Buffer<B>,
    rect: impl Into<Rect>,
    dst: impl IntoView<'a, Unique, Element = T, Space = Host>,
) -> Result<(), Error> {
    let host = dst.into_view().region();
    let checked = RectCopy::new(rect, size(buffer)?, host.layout, host.layout.span_bytes())?;
    let Some(RectCopy { src, dst, region }) = checked else { return Ok(()) };
    // SAFETY: the arguments name a box inside the buffer and the view's own elements, which any bytes
    // are valid for. The call blocks, so the borrows outlast it.
    let done = unsafe {
        queue.enqueue_read_buffer_rect(
            buffer,
            CL_BLOCKING,
            src.origin.as_ptr(),
            dst.origin.as_ptr(),
            region.as_ptr(),
            src.row_pitch,
            src.slice_pitch,
            dst.row_pitch,
            dst.slice_pitch,
            HostPtr(host.base).as_ptr(),
            &[],
        )
    };
    wait("clEnqueueReadBufferRect", done)
}

/// Copies host memory to the box `rect` of `buffer`.
pub fn write<'a, T: Pod, B>(
    queue: &CommandQueue,
    src: impl IntoView<'a, Element = T, Space = Host>,
    buffer: &mut Buffer<B>,
    rect: impl Into<Rect>,
) -> Result<(), Error> {
    let host = src.into_view().region();
    let checked = RectCopy::new(host.layout, host.layout.span_bytes(), rect, size(buffer)?)?;
    let Some(RectCopy { src, dst, region }) = checked else { return Ok(()) };
    // SAFETY: as in `read`, and the host end is only read.
    let done = unsafe {
        queue.enqueue_write_buffer_rect(
            buffer,
            CL_BLOCKING,
            dst.origin.as_ptr(),
            src.origin.as_ptr(),
            region.as_ptr(),
            dst.row_pitch,
            dst.slice_pitch,
            src.row_pitch,
            src.slice_pitch,
            HostPtr(host.base).as_ptr(),
            &[],
        )
    };
    wait("clEnqueueWriteBufferRect", done)
}

/// Copies a box of one buffer to a box of another.
pub fn copy<S, D>(
    queue: &CommandQueue,
    src: &Buffer<S>,
    src_rect: impl Into<Rect>,
    dst: &mut Buffer<D>,
    dst_rect: impl Into<Rect>,
) -> Result<(), Error> {
    let checked = RectCopy::new(src_rect, size(src)?, dst_rect, size(dst)?)?;
    // SAFETY: both buffers are borrowed, and the copy was checked against their sizes.
    unsafe { run_copy(queue, src.get(), dst.get_mut(), checked) }
}

/// Copies a box of `whole` to another place in it. If the two overlap, the result is that of `memmove`,
/// by way of host memory.
pub fn copy_within<B>(
    queue: &CommandQueue,
    buffer: &mut Buffer<B>,
    whole: impl Into<Rect>,
    from: impl Into<Origin>,
    to: impl Into<Origin>,
    extent: impl Into<Extent>,
) -> Result<(), Error> {
    let whole = whole.into();
    let from = from.into();
    let to = to.into();
    let extent = extent.into();
    let direct = RectCopy::within(whole, size(buffer)?, from, to, extent).map_err(Error::from);
    // SAFETY: the buffer is borrowed, and the copy was checked against its size.
    match direct.and_then(|copy| unsafe { run_copy(queue, buffer.get(), buffer.get_mut(), copy) }) {
        // A driver's own test for overlap may be coarser than ours.
        Err(
            Error::Refused(Violation { rule: Rule::Overlap, .. })
            | Error::Call { code: CL_MEM_COPY_OVERLAP, .. },
        ) => stage(queue, buffer, whole.crop(from, extent)?, whole.crop(to, extent)?),
        outcome => outcome,
    }
}

/// Reads all of `src`, then writes it to `dst`.
fn stage<B>(queue: &CommandQueue, buffer: &mut Buffer<B>, src: Rect, dst: Rect) -> Result<(), Error> {
    let in_bytes = |rect: Rect| rect.layout.cast(1).map(|layout| Rect { layout, ..rect });
    let src = in_bytes(src)?;
    let dst = in_bytes(dst)?;
    let bytes = src.layout.extent().count()?;
    let mut staging = Vec::new();
    staging.try_reserve_exact(bytes).map_err(|_| Error::OutOfHostMemory(bytes))?;
    staging.resize(bytes, 0_u8);
    read(queue, buffer, src, &mut staging[..])?;
    write(queue, &staging[..], buffer, dst)
}

/// # Safety
/// Both buffers are alive and hold their ends of `copy`, and the caller may write `to`.
unsafe fn run_copy(
    queue: &CommandQueue,
    from: cl_mem,
    to: cl_mem,
    copy: Option<RectCopy>,
) -> Result<(), Error> {
    let Some(RectCopy { src, dst, region }) = copy else { return Ok(()) };
    // SAFETY: both handles are live buffers that hold their boxes. The queue's own method cannot take one buffer as both ends.
    let queued = unsafe {
        enqueue_copy_buffer_rect(
            queue.get(),
            from,
            to,
            src.origin.as_ptr(),
            dst.origin.as_ptr(),
            region.as_ptr(),
            src.row_pitch,
            src.slice_pitch,
            dst.row_pitch,
            dst.slice_pitch,
            0,
            ptr::null(),
        )
    };
    wait("clEnqueueCopyBufferRect", queued.map(Event::new).map_err(Into::into))
}

fn size<B>(buffer: &Buffer<B>) -> Result<usize, Error> {
    buffer.size().map_err(|cause| Error::query("CL_MEM_SIZE", cause))
}

/// Even a blocking write may return before the buffer has its bytes.
fn wait(function: &'static str, queued: opencl3::Result<Event>) -> Result<(), Error> {
    queued.and_then(|event| event.wait()).map_err(|cause| Error::call(function, cause))
}
