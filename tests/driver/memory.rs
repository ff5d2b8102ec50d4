//! Linear memory.

use cuda_params::raw::*;

use crate::calls::blank;
use crate::scene::*;

/// Large enough that the driver does not carve it out of a pool.
const LARGE: usize = 4 << 20;

/// Narrower attributes leave the upper bytes zero.
fn attribute(which: CUpointer_attribute, memory: CUdeviceptr) -> Result<u64, CUresult> {
    let mut value = 0_u64;
    match code!(cuPointerGetAttribute((&raw mut value).cast(), which, memory)) {
        CUDA_SUCCESS => Ok(value),
        code => Err(code),
    }
}

fn memory_type(memory: CUdeviceptr) -> Result<CUmemorytype, CUresult> {
    attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory).map(|value| CUmemorytype(value as u32))
}

#[test]
fn free_memory_falls_with_an_allocation() {
    let scene = checks("cuMemGetInfo");
    let before = free_bytes();
    make!(scene, cuMemAlloc(_, 256 << 20), cuMemFree);
    let after = free_bytes();
    assert!((128 << 20..512 << 20).contains(&before.saturating_sub(after)), "{before} B, then {after} B");
}

#[test]
fn device_memory_exists_until_freed() {
    let _scene = checks("cuMemAlloc cuMemFree");
    let memory = get!(cuMemAlloc(_, LARGE));
    let during = memory_type(memory);
    call!(cuMemFree(memory));
    assert_eq!(during, Ok(CU_MEMORYTYPE_DEVICE));
    if on_gpu() {
        // On the host another test may own the address by now; there the scene checks for leaks.
        assert_eq!(memory_type(memory), Err(CUDA_ERROR_INVALID_VALUE));
    }
}

#[test]
fn pinned_memory_exists_until_freed() {
    let _scene = checks("cuMemAllocHost cuMemFreeHost");
    let mut pointer = std::ptr::null_mut();
    call!(cuMemAllocHost(&mut pointer, LARGE));
    let memory = Mapped::holding(pointer, &[1]).address();
    let during = memory_type(memory);
    call!(cuMemFreeHost(pointer));
    assert_eq!(during, Ok(CU_MEMORYTYPE_HOST));
    if on_gpu() {
        assert_eq!(memory_type(memory), Err(CUDA_ERROR_INVALID_VALUE));
    }
}

#[test]
fn pitched_memory_pads_its_rows() {
    let scene = checks("cuMemAllocPitch");
    let mut pitch = blank();
    let memory = make!(scene, cuMemAllocPitch(_, &mut pitch, 600, 3, 4), cuMemFree);
    let size = get!(cuMemGetAddressRange(&mut blank(), _, memory));
    assert!(pitch == 1024 && size >= 2 * pitch + 600, "pitch {pitch} B, size {size} B");
}

#[test]
fn pitched_memory_refuses_other_element_sizes() {
    let _scene = scene();
    assert_eq!(code!(cuMemAllocPitch(&mut blank(), &mut 0, 64, 3, 2)), CUDA_ERROR_INVALID_VALUE);
}

#[test]
fn mapped_memory_takes_a_fill() {
    let scene = checks("cuMemHostAlloc");
    let mut pointer = std::ptr::null_mut();
    call!(cuMemHostAlloc(&mut pointer, 16, HostAllocFlags::PORTABLE | HostAllocFlags::DEVICEMAP));
    scene.defer(move || call!(cuMemFreeHost(pointer)));
    let memory = Mapped::holding(pointer, &[0; 16]);
    call!(cuMemsetD8(memory.address(), 7, 16));
    call!(cuCtxSynchronize());
    assert_eq!(memory.read(), [7; 16]);
}

fn managed(scene: &Scene, bytes: &[u8]) -> Mapped {
    let memory = make!(scene, cuMemAllocManaged(_, bytes.len(), AttachFlags::GLOBAL), cuMemFree);
    Mapped::holding(HostPtr(memory.0 as usize).as_ptr(), bytes)
}

#[test]
fn managed_memory_is_shared_with_the_host() {
    let scene = checks("cuMemAllocManaged");
    let memory = managed(&scene, &pattern(64)).address();
    assert_eq!(attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, memory), Ok(1));
    assert_eq!(download(memory, 64), pattern(64));
}

#[test]
fn managed_memory_attaches_to_a_stream() {
    let scene = checks("cuStreamAttachMemAsync");
    let stream = scene.stream();
    let plain = scene.device(&[0; 16]);
    let memory = managed(&scene, &[0; 16]);
    call!(cuStreamAttachMemAsync(stream, memory.address(), 0, AttachFlags::SINGLE));
    call!(cuMemsetD8Async(memory.address(), 9, 16, stream));
    call!(cuStreamSynchronize(stream));
    assert_eq!(memory.read(), [9; 16]);
    assert_eq!(
        code!(cuStreamAttachMemAsync(stream, plain, 0, AttachFlags::SINGLE)),
        CUDA_ERROR_INVALID_VALUE
    );
}

#[test]
fn an_inner_address_gives_its_allocation() {
    let scene = checks("cuMemGetAddressRange");
    let memory = scene.device(&[0; 1000]);
    let mut base = blank();
    let mut size = blank();
    call!(cuMemGetAddressRange(&mut base, &mut size, past(memory, 999)));
    assert_eq!((base, size), (memory, 1000));
}

#[test]
fn a_pointer_knows_its_context_and_range() {
    let scene = checks("cuPointerGetAttribute");
    let memory = scene.device(&[0; 1024]);
    let attributes = [
        CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_IS_MANAGED,
    ];
    let expected = [scene.context.0 as u64, memory.0, 1024, 0];
    assert_eq!(attributes.map(|which| attribute(which, past(memory, 100))), expected.map(Ok));
}

#[test]
fn pageable_memory_is_unknown() {
    let _scene = scene();
    let bytes = pattern(16);
    assert_eq!(memory_type(CUdeviceptr(bytes.as_ptr().addr() as u64)), Err(CUDA_ERROR_INVALID_VALUE));
}

#[test]
fn the_call_for_several_attributes_takes_any_address() {
    let scene = checks("cuPointerGetAttributes");
    let bytes = pattern(16);
    let memory_type = |memory| {
        let mut which = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
        let mut found = blank::<CUmemorytype>();
        let mut output = (&raw mut found).cast();
        call!(cuPointerGetAttributes(1, &mut which, &mut output, memory));
        found
    };
    assert_eq!(memory_type(scene.device(&bytes)), CU_MEMORYTYPE_DEVICE);
    assert_eq!(memory_type(CUdeviceptr(bytes.as_ptr().addr() as u64)), CUmemorytype(0));
}

#[test]
fn memory_is_allocated_and_freed_in_stream_order() {
    let scene = checks("cuMemAllocAsync cuMemFreeAsync");
    let stream = scene.stream();
    let result = scene.pinned(&[0; 16]);
    assert_eq!(get!(cuDeviceGetAttribute(_, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, DEVICE)), 1);
    let memory = get!(cuMemAllocAsync(_, 16, stream));
    call!(cuMemsetD8Async(memory, 7, 16, stream));
    call!(cuMemcpyDtoHAsync(result.pointer, memory, 16, stream));
    call!(cuMemFreeAsync(memory, stream));
    call!(cuStreamSynchronize(stream));
    assert_eq!(result.read(), [7; 16]);
}

#[test]
fn a_free_waits_for_unrelated_work() {
    let scene = scene();
    let stream = scene.stream();
    let result = scene.pinned(&[0]);
    let busy = scene.device(&vec![0; LARGE]);
    let memory = get!(cuMemAlloc(_, LARGE));
    (0..=20).for_each(|value| call!(cuMemsetD8Async(busy, value, LARGE, stream)));
    call!(cuMemcpyDtoHAsync(result.pointer, busy, 1, stream));
    call!(cuMemFree(memory));
    assert_eq!((code!(cuStreamQuery(stream)), result.read()), (CUDA_SUCCESS, vec![20]));
}

#[test]
fn a_stream_neither_waits_for_a_managed_word_nor_writes_it() {
    let scene = scene();
    let stream = scene.stream();
    let word = managed(&scene, &[0; 4]).address();
    let codes =
        [code!(cuStreamWaitValue32(stream, word, 0, 0)), code!(cuStreamWriteValue32(stream, word, 1, 0))];
    assert_eq!(codes, [CUDA_ERROR_INVALID_VALUE; 2]);
}

/// Zeroed memory, and its device address.
pub fn write_combined(scene: &Scene, len: usize) -> (Mapped, CUdeviceptr) {
    let mut pointer = std::ptr::null_mut();
    call!(cuMemHostAlloc(&mut pointer, len, HostAllocFlags::WRITECOMBINED | HostAllocFlags::DEVICEMAP));
    scene.defer(move || call!(cuMemFreeHost(pointer)));
    let memory = Mapped::holding(pointer, &vec![0; len]);
    (memory, CUdeviceptr(attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, memory.address()).unwrap()))
}

#[test]
fn each_address_of_write_combined_memory_gives_the_other() {
    let scene = scene();
    let (memory, device) = write_combined(&scene, 4);
    let host = past(memory.address(), 2);
    let device = past(device, 2);
    assert_eq!(attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, host), Ok(device.0));
    assert_eq!(attribute(CU_POINTER_ATTRIBUTE_HOST_POINTER, device), Ok(host.0));
    call!(cuMemsetD8(device, 7, 2));
    call!(cuCtxSynchronize());
    assert_eq!(memory.read(), [0, 0, 7, 7]);
}

#[test]
fn registered_memory_is_known_to_the_driver_until_it_is_unregistered() {
    let _scene = checks("cuMemHostRegister cuMemHostUnregister");
    let mut bytes = vec![0_u8; 64];
    let first = bytes.as_mut_ptr().cast::<std::ffi::c_void>();
    let flags = HostRegisterFlags::PORTABLE;
    call!(cuMemHostRegister(first, 32, flags));
    assert_eq!(
        code!(cuMemHostRegister(first.byte_add(31), 2, flags)),
        CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
    );
    call!(cuMemHostUnregister(first));
    assert_eq!(code!(cuMemHostUnregister(first)), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}
