//! Sticky errors, and the driver's shutdown.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use cuda_params::host::{Probe, fail_context};
use cuda_params::raw::*;

use super::holding_back::{have_run, marker};
use crate::calls::blank;
use crate::scene::*;

const CODE: CUresult = CUDA_ERROR_LAUNCH_FAILED;

/// It is current until it is destroyed, and the scene frees nothing in it.
fn new_context() -> CUcontext {
    get!(cuCtxCreate(_, ContextFlags::empty(), DEVICE))
}

fn new_stream() -> CUstream {
    get!(cuStreamCreate(_, StreamFlags::NON_BLOCKING))
}

#[test]
fn every_call_gives_the_first_code_and_the_destroy_releases_everything() {
    let _scene = host_scene();
    let probe = Probe::start();
    let context = new_context();
    let stream = new_stream();
    let memory = get!(cuMemAlloc(_, 4));
    let event = get!(cuEventCreate(_, EventFlags::empty()));
    let array = get!(cuArray3DCreate(_, &descriptor(CU_AD_FORMAT_FLOAT, [1, 0, 0])));
    let graph = get!(cuGraphCreate(_, 0));
    let exec = get!(cuGraphInstantiateWithFlags(_, graph, ULongLong(0)));
    let leaving = get!(cuMemAllocAsync(_, 4, stream));
    call!(cuMemFreeAsync(leaving, stream));
    fail_context(context, CODE);
    fail_context(context, CUDA_ERROR_ILLEGAL_ADDRESS);
    let codes = [
        code!(cuMemAlloc(&mut blank(), 4)),
        code!(cuMemFree(memory)),
        code!(cuMemFreeAsync(memory, stream)),
        code!(cuMemsetD8Async(memory, 0, 4, stream)),
        code!(cuPointerGetAttribute(null_mut(), CU_POINTER_ATTRIBUTE_CONTEXT, memory)),
        code!(cuArrayDestroy(array)),
        code!(cuCtxSynchronize()),
        code!(cuStreamQuery(stream)),
        code!(cuStreamIsCapturing(stream, &mut blank())),
        code!(cuStreamDestroy(stream)),
        code!(cuEventQuery(event)),
        code!(cuEventDestroy(event)),
        code!(cuGraphCreate(&mut blank(), 0)),
        code!(cuGraphDestroy(graph)),
        code!(cuGraphExecDestroy(exec)),
        code!(cuModuleUnload(CUmodule(0))),
    ];
    assert_eq!((codes, probe.live_objects()), ([CODE; 16], 7));

    call!(cuThreadExchangeStreamCaptureMode(&mut { CU_STREAM_CAPTURE_MODE_GLOBAL }));
    call!(cuCtxSetCurrent(context));
    assert_eq!(within(context, || get!(cuCtxGetCurrent(_))), context);
    call!(cuCtxDestroy(context));
    assert_eq!((probe.live_objects(), probe.faults()), (0, vec![]));
}

#[test]
fn nothing_happens_for_success_or_an_unknown_handle_and_probes_see_no_call() {
    let scene = host_scene();
    let probe = Probe::start();
    fail_context(scene.context, CUDA_SUCCESS);
    fail_context(CUcontext(0), CODE);
    assert_eq!((probe.calls(), probe.faults()), (vec![], vec![]));
    assert_eq!(code!(cuCtxSynchronize()), CUDA_SUCCESS);
}

#[test]
fn held_work_never_runs_and_memory_stays_mapped() {
    let _scene = host_scene();
    let context = new_context();
    let mut pinned = null_mut();
    let mut pageable = [0_u8];
    call!(cuMemAllocHost(&mut pinned, 1));
    let pinned = Mapped::holding(pinned, &[7]);
    call!(cuMemcpyDtoHAsync(pageable.as_mut_ptr().cast(), pinned.address(), 1, new_stream()));
    fail_context(context, CODE);
    assert_eq!(pinned.read(), [7]);
    call!(cuCtxDestroy(context));
    assert_eq!(pageable, [0]);
}

#[test]
fn work_that_follows_a_failed_context_fails_and_the_rest_goes_on() {
    let scene = host_scene();
    let follower = scene.stream();
    let bystander = scene.stream();
    let context = new_context();
    let event = get!(cuEventCreate(_, EventFlags::empty()));
    call!(cuEventRecord(event, new_stream()));
    call!(cuCtxPopCurrent(null_mut()));
    let before = marker(&scene, follower);
    call!(cuStreamWaitEvent(follower, event, 0));
    let after = marker(&scene, follower);
    fail_context(context, CODE);
    let later = marker(&scene, follower);
    let apart = marker(&scene, bystander);

    assert_eq!(code!(cuStreamWaitEvent(bystander, event, 0)), CODE);
    call!(cuCtxDestroy(context));
    assert_eq!([code!(cuStreamSynchronize(follower)), code!(cuStreamQuery(follower))], [CODE; 2]);
    call!(cuStreamSynchronize(bystander));
    assert_eq!(have_run([before, after, later, apart]), [true, false, false, true]);
}

#[test]
fn a_blocked_call_returns_the_code_even_if_the_context_is_gone_by_then() {
    let scene = host_scene();
    let words = scene.pinned(&[0; 8]);
    let mut pageable = [9_u8; 4];
    let started = words.address();
    let never = past(words.address(), 4);
    // SAFETY: pinned memory is aligned, and lives as long as the scene.
    let has_started = unsafe { AtomicU32::from_ptr(words.pointer.cast()) };
    for frees in [false, true] {
        let context = new_context();
        let memory = get!(cuMemAlloc(_, 4));
        has_started.store(0, Ordering::Release);
        call!(cuStreamWriteValue32(CU_STREAM_LEGACY, started, 1, 0));
        call!(cuStreamWaitValue32(CU_STREAM_LEGACY, never, 1, 0));
        let code = std::thread::scope(|threads| {
            threads.spawn(|| {
                // Only the blocked call can run the write.
                while has_started.load(Ordering::Acquire) == 0 {
                    std::thread::yield_now();
                }
                fail_context(context, CODE);
                // SAFETY: the other thread only pops the context afterwards.
                unsafe { cuda_params::host::driver().cuCtxDestroy(context) }.unwrap();
            });
            if frees {
                code!(cuMemFree(memory))
            } else {
                code!(cuMemcpyDtoH(pageable.as_mut_ptr().cast(), memory, 4))
            }
        });
        call!(cuCtxPopCurrent(null_mut()));
        assert_eq!((code, pageable), (CODE, [9; 4]));
    }
}

#[test]
fn after_shutdown_the_context_can_only_be_popped() {
    let _scene = host_scene();
    let context = new_context();
    fail_context(context, CUDA_ERROR_DEINITIALIZED);
    let codes = [code!(cuCtxSynchronize()), code!(cuCtxPushCurrent(context)), code!(cuCtxDestroy(context))];
    assert_eq!((codes, get!(cuCtxPopCurrent(_))), ([CUDA_ERROR_DEINITIALIZED; 3], context));
}
