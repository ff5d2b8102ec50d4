//! Allocating, freeing and asking about linear memory.

use std::ffi::c_void;
use std::ops::Range;

use crate::host::block::{ALIGNMENT, Block, TOTAL_BYTES};
use crate::host::boundary::Out;
use crate::host::records::Kind;
use crate::host::state::State;
use crate::host::{Answer, OrInvalid, require};
use crate::raw::*;

fn allocate(state: &mut State, pointer: &Out<CUdeviceptr>, kind: Kind, bytes: usize) -> Answer {
    let context = state.current_unrestricted()?;
    pointer.make(|| Ok(CUdeviceptr(state.add_allocation(context, kind, Block::new(bytes)?) as u64)))
}

fn allocate_pinned(
    state: &mut State,
    pointer: &Out<*mut c_void>,
    bytes: usize,
    flags: HostAllocFlags,
) -> Answer {
    let context = state.current_unrestricted()?;
    if bytes == 0 {
        return pointer.set(std::ptr::null_mut());
    }
    let new =
        if flags.contains(HostAllocFlags::WRITECOMBINED) { Block::with_two_addresses } else { Block::new };
    pointer.make(|| Ok(HostPtr(state.add_allocation(context, Kind::Pinned, new(bytes)?)).as_ptr()))
}

/// The driver locks a page either for reading or for writing too.
fn is_page_locked_otherwise(
    state: &State,
    context: CUcontext,
    bytes: Range<usize>,
    is_read_only: bool,
) -> bool {
    const PAGE_BYTES: usize = 4096;
    let first = bytes.start / PAGE_BYTES;
    let last = (bytes.end - 1) / PAGE_BYTES;
    let earlier = state.allocations.live.range(..=last * PAGE_BYTES + (PAGE_BYTES - 1)).rev();
    earlier
        .map(|(_, found)| found)
        .take_while(|found| (found.value.block.end() - 1) / PAGE_BYTES >= first)
        .any(|found| {
            found.context == context
                && found.value.kind == Kind::Registered
                && found.value.is_read_only != is_read_only
        })
}

fn attribute(
    state: &mut State,
    data: &Out<c_void>,
    which: CUpointer_attribute,
    pointer: CUdeviceptr,
) -> Answer {
    state.current_if_any()?;
    let found = state.allocation_at(pointer.0 as usize).or_invalid()?;
    found.check()?;
    let kind = found.value.kind;
    let block = &found.value.block;
    let offset = block.offset(pointer.0 as usize).or_invalid()?;
    match which {
        CU_POINTER_ATTRIBUTE_CONTEXT => data.cast().set(found.context),
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE if kind.is_page_locked() => data.cast().set(CU_MEMORYTYPE_HOST),
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE => data.cast().set(CU_MEMORYTYPE_DEVICE),
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER => data.cast().set((block.device_address + offset) as u64),
        CU_POINTER_ATTRIBUTE_HOST_POINTER if kind != Kind::Device => data.cast().set(block.address + offset),
        CU_POINTER_ATTRIBUTE_IS_MANAGED => data.cast().set(u32::from(kind == Kind::Managed)),
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL => data.cast().set(0_i32),
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR => data.cast().set(pointer.0 - offset as u64),
        CU_POINTER_ATTRIBUTE_RANGE_SIZE => data.cast().set(block.len),
        _ => Err(CUDA_ERROR_INVALID_VALUE),
    }
}

entries! {
    // Each context sees only its own use, so that parallel tests do not disturb each other.
    fn cuMemGetInfo(state, free: Out<usize>, total: Out<usize>) {
        let context = state.current()?;
        let own = state.allocations.live.values().filter(|allocation| allocation.context == context);
        let used = own.filter(|own| own.value.kind == Kind::Device).map(|own| own.value.block.len).sum();
        free.offer(TOTAL_BYTES.saturating_sub(used));
        total.offer(TOTAL_BYTES);
        Ok(())
    }

    fn cuMemAlloc(state, pointer: Out<CUdeviceptr>, bytes: usize) {
        allocate(state, &pointer, Kind::Device, bytes)
    }

    fn cuMemAllocPitch(
        state,
        pointer: Out<CUdeviceptr>,
        pitch: Out<usize>,
        width: usize,
        height: usize,
        element_bytes: u32
    ) {
        require(matches!(element_bytes, 4 | 8 | 16) && !pitch.is_null())?;
        let padded = width.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX);
        allocate(state, &pointer, Kind::Device, padded.saturating_mul(height))?;
        pitch.set(padded)
    }

    fn cuMemAllocManaged(state, pointer: Out<CUdeviceptr>, bytes: usize, flags: AttachFlags) {
        require(flags == AttachFlags::GLOBAL || flags == AttachFlags::HOST)?;
        allocate(state, &pointer, Kind::Managed, bytes)
    }

    fn cuMemFree(state, pointer: CUdeviceptr) {
        state.free(pointer.0 as usize, &[Kind::Device, Kind::Managed])
    }

    fn cuMemAllocAsync(state, pointer: Out<CUdeviceptr>, bytes: usize, stream: CUstream) {
        pointer.make(|| Ok(CUdeviceptr(state.allocate_in_order(bytes, stream)? as u64)))
    }

    fn cuMemFreeAsync(state, pointer: CUdeviceptr, stream: CUstream) {
        state.free_in_order(pointer.0 as usize, stream)
    }

    fn cuMemAllocHost(state, pointer: Out<*mut c_void>, bytes: usize) {
        allocate_pinned(state, &pointer, bytes, HostAllocFlags::empty())
    }

    fn cuMemHostAlloc(state, pointer: Out<*mut c_void>, bytes: usize, flags: HostAllocFlags) {
        require(HostAllocFlags::all().contains(flags))?;
        allocate_pinned(state, &pointer, bytes, flags)
    }

    fn cuMemFreeHost(state, pointer: Out<c_void>) {
        state.free(pointer.address(), &[Kind::Pinned])
    }

    fn cuMemHostRegister(state, pointer: Out<c_void>, bytes: usize, flags: HostRegisterFlags) {
        let (context, start) = (state.current_unrestricted()?, pointer.address());
        require(start != 0 && bytes > 0 && HostRegisterFlags::all().contains(flags))?;
        let last = state.allocations.live.range(..start.checked_add(bytes).or_invalid()?).next_back();
        match last.map(|(_, found)| &found.value).filter(|found| found.block.end() > start) {
            Some(found) if found.kind == Kind::Registered => Err(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED),
            Some(_) => Err(CUDA_ERROR_INVALID_VALUE),
            None => {
                let is_read_only = flags.contains(HostRegisterFlags::READ_ONLY);
                require(!is_page_locked_otherwise(state, context, start..start + bytes, is_read_only))?;
                state.add_allocation(context, Kind::Registered, Block::registered(start, bytes).into());
                state.allocations.object(start)?.value.is_read_only = is_read_only;
                Ok(())
            }
        }
    }

    fn cuMemHostUnregister(state, pointer: Out<c_void>) {
        state.current()?;
        state.allocation_at(pointer.address()).ok_or(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED)?;
        state.free(pointer.address(), &[Kind::Registered])
    }

    fn cuMemGetAddressRange(state, base: Out<CUdeviceptr>, size: Out<usize>, pointer: CUdeviceptr) {
        state.current()?;
        let block = &state.allocation_at(pointer.0 as usize).ok_or(CUDA_ERROR_NOT_FOUND)?.value.block;
        base.offer(CUdeviceptr(pointer.0 - block.offset(pointer.0 as usize).or_invalid()? as u64));
        size.offer(block.len);
        Ok(())
    }

    fn cuPointerGetAttribute(state, data: Out<c_void>, which: CUpointer_attribute, pointer: CUdeviceptr) {
        attribute(state, &data, which, pointer)
    }

    // Where the other call would refuse, the memory type is 0 and any other output stays as it was.
    fn cuPointerGetAttributes(
        state,
        count: u32,
        which: Out<CUpointer_attribute>,
        data: Out<*mut c_void>,
        pointer: CUdeviceptr
    ) {
        (0..count as usize).try_for_each(|index| {
            // SAFETY: the entry's caller vouches for each output in the list.
            let output = unsafe { Out::from_raw(data.input().at(index)?) };
            match attribute(state, &output, which.input().at(index)?, pointer) {
                Err(CUDA_ERROR_INVALID_VALUE) if which.input().at(index)? == CU_POINTER_ATTRIBUTE_MEMORY_TYPE => output.cast().set(0_u32),
                Err(CUDA_ERROR_INVALID_VALUE) => Ok(()),
                answer => answer,
            }
        })
    }
}
