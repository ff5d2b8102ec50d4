//! Probes, and the tables of other versions.

use std::ptr::null_mut;

use cuda_params::driver::{Driver, DriverError};
use cuda_params::host::{self, Probe};
use cuda_params::raw::*;

use crate::calls::{DRIVER, blank};
use crate::scene::*;

#[test]
fn a_chosen_call_fails_without_effect() {
    let _scene = host_scene();
    let probe = Probe::start();
    probe.fail_call(1, CUDA_ERROR_UNKNOWN);
    let memory = get!(cuMemAlloc(_, 16));
    assert_eq!((code!(cuMemFree(memory)), probe.live_objects()), (CUDA_ERROR_UNKNOWN, 1));
    assert_eq!((code!(cuMemFree(memory)), probe.live_objects()), (CUDA_SUCCESS, 0));
    assert_eq!(probe.calls(), ["cuMemAlloc", "cuMemFree", "cuMemFree"]);
}

#[test]
fn another_thread_is_not_watched_but_may_free() {
    let scene = host_scene();
    let probe = Probe::start();
    let memory = get!(cuMemAlloc(_, 16));
    let context = scene.context;
    probe.fail_call(1, CUDA_ERROR_UNKNOWN);
    let thread = std::thread::spawn(move || {
        DRIVER.set(Some(host::driver()));
        within(context, || [code!(cuMemFree(memory)), code!(cuStreamDestroy(CUstream(3)))])
    });
    assert_eq!(thread.join().unwrap(), [CUDA_SUCCESS, CUDA_ERROR_INVALID_HANDLE]);
    assert_eq!((probe.calls(), probe.live_objects(), probe.faults()), (vec!["cuMemAlloc"], 0, vec![]));
}

#[test]
fn what_only_goes_with_its_context_has_leaked() {
    let _scene = host_scene();
    let probe = Probe::start();
    let context = get!(cuCtxCreate(_, ContextFlags::empty(), DEVICE));
    get!(cuStreamCreate(_, StreamFlags::empty()));
    get!(cuMipmappedArrayCreate(_, &descriptor(CU_AD_FORMAT_FLOAT, [4, 4, 0]), 3));
    assert_eq!(probe.live_objects(), 3);
    call!(cuCtxDestroy(context));
    assert_eq!(probe.live_objects(), 2);
}

/// Whether it has tensor maps, the batch call of 12.8, and that of 13.0.
fn newer_functions(driver: &Driver) -> [bool; 3] {
    let wide = std::ptr::null();
    let narrow = std::ptr::null();
    // SAFETY: the host back end refuses these arguments.
    let results = unsafe {
        [
            driver.cuTensorMapEncodeTiled(
                null_mut(),
                blank(),
                0,
                null_mut(),
                wide,
                wide,
                narrow,
                narrow,
                blank(),
                blank(),
                blank(),
                blank(),
            ),
            driver.cuMemcpy3DBatchAsync(0, null_mut(), null_mut(), ULongLong(0), CUstream(0)),
            driver.cuMemcpy3DBatchAsync_v2(0, null_mut(), ULongLong(0), CUstream(0)),
        ]
    };
    results.map(|result| !matches!(result, Err(DriverError::MissingFunction { .. })))
}

#[test]
fn each_version_has_its_own_functions_and_the_same_memory() {
    let scene = host_scene();
    let memory = scene.device(&[7]);
    for (asked, reported, functions) in [
        (0, 11080, [false, false, false]),
        (11080, 11080, [false, false, false]),
        (12075, 12060, [true, false, false]),
        (12080, 12080, [true, true, false]),
        (13000, 13000, [true, false, true]),
    ] {
        let driver = host::driver_of_version(asked);
        DRIVER.set(Some(driver));
        assert_eq!((get!(cuDriverGetVersion(_)), newer_functions(driver)), (reported, functions));
        assert_eq!(download(memory, 1), [7]);
    }
    assert!(std::ptr::eq(host::driver(), host::driver_of_version(13000)));
}

#[test]
fn kernels_are_not_supported() {
    let _scene = host_scene();
    let code = code!(cuModuleLoadDataEx(&mut blank(), c"".as_ptr().cast(), 0, null_mut(), null_mut()));
    assert_eq!(code, CUDA_ERROR_NOT_SUPPORTED);
}
