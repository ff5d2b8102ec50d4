//! What a free waits for, and when it takes effect.

use std::ptr::null_mut;

use cuda_params::host::{self, Probe};
use cuda_params::raw::*;

use super::holding_back::{have_run, marker};
use super::misuse::assert_fault;
use crate::calls::{DRIVER, blank};
use crate::scene::*;

macro_rules! make_and_free {
    ($make:ident $arguments:tt, $free:ident $(, $stream:expr)?) => {{
        let object = get!($make $arguments);
        call!($free(object $(, $stream)?));
    }};
}

#[test]
fn only_frees_of_memory_wait_for_the_context() {
    let scene = host_scene();
    let stream = scene.stream();
    let shape = descriptor(CU_AD_FORMAT_FLOAT, [4, 4, 0]);
    let waits = |act: &dyn Fn()| {
        let marker = marker(&scene, stream);
        act();
        have_run([marker]) == [true]
    };
    assert!(waits(&|| make_and_free!(cuMemAlloc(_, 4), cuMemFree)));
    assert!(waits(&|| make_and_free!(cuArray3DCreate(_, &shape), cuArrayDestroy)));
    assert!(waits(&|| make_and_free!(cuMipmappedArrayCreate(_, &shape, 2), cuMipmappedArrayDestroy)));
    assert!(waits(&|| {
        let mut pinned = null_mut();
        call!(cuMemAllocHost(&mut pinned, 4));
        call!(cuMemFreeHost(pinned));
    }));
    assert!(!waits(&|| {
        scene.array(shape);
        make_and_free!(cuMemAllocAsync(_, 4, stream), cuMemFreeAsync, stream);
        make_and_free!(cuStreamCreate(_, StreamFlags::empty()), cuStreamDestroy);
        make_and_free!(cuEventCreate(_, EventFlags::empty()), cuEventDestroy);
        make_and_free!(cuGraphCreate(_, 0), cuGraphDestroy);
    }));
}

#[test]
fn beside_a_stuck_stream_a_free_times_out_and_frees_nothing() {
    let scene = host_scene();
    let word = scene.pinned(&[0; 4]);
    let memory = scene.device(&[7]);
    call!(cuStreamWaitValue32(scene.stream(), word.address(), 1, 0));
    assert_fault(CUDA_ERROR_TIMEOUT, "nothing writes", || code!(cuMemFree(memory)));
    assert_eq!(download(memory, 1), [7]);
    Mapped::holding(word.pointer, &1_u32.to_ne_bytes());
}

#[test]
fn a_download_that_timed_out_never_writes() {
    let scene = host_scene();
    let word = scene.pinned(&[0; 4]);
    let memory = scene.device(&[7]);
    let mut pageable = [0_u8];
    call!(cuStreamWaitValue32(CU_STREAM_LEGACY, word.address(), 1, 0));
    assert_eq!(code!(cuMemcpyDtoH(pageable.as_mut_ptr().cast(), memory, 1)), CUDA_ERROR_TIMEOUT);
    Mapped::holding(word.pointer, &1_u32.to_ne_bytes());
    call!(cuCtxSynchronize());
    assert_eq!(pageable, [0]);
}

#[test]
fn the_wait_of_a_free_stops_before_work_that_uses_the_memory() {
    let scene = host_scene();
    let stream = scene.stream();
    let memory = get!(cuMemAlloc(_, 4));
    let before = marker(&scene, stream);
    call!(cuMemsetD8Async(memory, 0, 4, stream));
    let after = marker(&scene, stream);
    call!(cuMemFree(memory));
    assert_eq!(have_run([before, after]), [true, false]);
    assert_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "freed before", || code!(cuStreamSynchronize(stream)));
}

#[test]
fn a_queued_free_counts_at_once_and_takes_effect_in_order() {
    let scene = host_scene();
    let stream = scene.stream();
    let free_at_first = free_bytes();
    let probe = Probe::start();
    let memory = get!(cuMemAllocAsync(_, 4, stream));
    call!(cuMemsetD8Async(memory, 0, 4, stream));
    assert_eq!(probe.live_objects(), 1);
    call!(cuMemFreeAsync(memory, stream));
    assert_eq!((probe.live_objects(), free_bytes()), (0, free_at_first - 4));
    call!(cuStreamSynchronize(stream));
    assert_eq!((probe.live_objects(), free_bytes(), probe.faults()), (0, free_at_first, vec![]));
}

#[test]
fn memory_in_stream_order_is_usable_only_between_its_allocation_and_its_free() {
    let scene = host_scene();
    let stream = scene.stream();
    let unordered = scene.stream();
    let memory = get!(cuMemAllocAsync(_, 4, stream));
    call!(cuMemsetD8Async(memory, 0, 4, unordered));
    assert_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "allocated after", || code!(cuStreamSynchronize(unordered)));

    call!(cuMemFreeAsync(memory, stream));
    assert_fault(CUDA_ERROR_INVALID_VALUE, "double free", || code!(cuMemFreeAsync(memory, stream)));
    assert_fault(CUDA_ERROR_INVALID_VALUE, "double free", || code!(cuMemFree(memory)));
    call!(cuMemsetD8Async(memory, 0, 4, stream));
    assert_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "freed before", || code!(cuStreamSynchronize(stream)));
}

#[test]
fn the_oldest_driver_has_no_memory_pools() {
    let scene = host_scene();
    let stream = scene.stream();
    let memory = scene.device(&[0]);
    DRIVER.set(Some(host::driver_of_version(11080)));
    let codes = [code!(cuMemAllocAsync(&mut blank(), 4, stream)), code!(cuMemFreeAsync(memory, stream))];
    let has_pools = get!(cuDeviceGetAttribute(_, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, DEVICE));
    assert_eq!((codes, has_pools), ([CUDA_ERROR_NOT_SUPPORTED; 2], 0));
}
