//! Which calls a capture forbids, and to which threads.
//!
//! Tests take turns on a GPU, so a global capture disturbs no other test.

use std::cell::Cell;
use std::ptr::{null, null_mut};

use cuda_params::raw::*;

use crate::calls::blank;
use crate::graphs::fill_node;
use crate::scene::*;

pub const GLOBAL: CUstreamCaptureMode = CU_STREAM_CAPTURE_MODE_GLOBAL;
pub const LOCAL: CUstreamCaptureMode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
pub const RELAXED: CUstreamCaptureMode = CU_STREAM_CAPTURE_MODE_RELAXED;

/// What a call gives, and then what the end of the capture gives.
pub type Codes = (CUresult, CUresult);
pub const ALLOWED: Codes = (CUDA_SUCCESS, CUDA_SUCCESS);
pub const FORBIDDEN: Codes = (CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

fn exchange(mut mode: CUstreamCaptureMode) -> CUstreamCaptureMode {
    call!(cuThreadExchangeStreamCaptureMode(&mut mode));
    mode
}

fn in_mode<T>(mode: CUstreamCaptureMode, act: impl FnOnce() -> T) -> T {
    let before = exchange(mode);
    let result = act();
    exchange(before);
    result
}

/// `act` asserts nothing, so that a failing test leaves no capture behind.
pub fn during_capture(stream: CUstream, mode: CUstreamCaptureMode, act: impl FnOnce() -> CUresult) -> Codes {
    call!(cuStreamBeginCapture(stream, mode));
    let code = act();
    let mut graph = CUgraph(0);
    let end = code!(cuStreamEndCapture(stream, &mut graph));
    if end == CUDA_SUCCESS {
        call!(cuGraphDestroy(graph));
    }
    (code, end)
}

fn blocking_stream(scene: &Scene) -> CUstream {
    make!(scene, cuStreamCreate(_, StreamFlags::empty()), cuStreamDestroy)
}

/// Calls that each give their code, by name.
macro_rules! calls {
    ($($function:ident $arguments:tt),* $(,)?) => {
        [$((stringify!($function), &(|| code!($function $arguments)) as &dyn Fn() -> CUresult)),*]
    };
}

#[test]
fn each_thread_has_a_mode_and_needs_no_context() {
    let _scene = checks("cuThreadExchangeStreamCaptureMode");
    let seen = in_mode(LOCAL, || on_another_thread(|| [RELAXED, LOCAL, GLOBAL].map(exchange)));
    assert_eq!(seen, [GLOBAL, RELAXED, LOCAL]);
    assert_eq!(exchange(GLOBAL), GLOBAL);
}

#[test]
fn some_calls_need_the_relaxed_mode() {
    let scene = scene();
    let capturing = scene.stream();
    let idle = scene.stream();
    let event = scene.event();
    let shape = descriptor(CU_AD_FORMAT_FLOAT, [4, 4, 0]);
    let sampling = CUDA_TEXTURE_DESC::default();
    let res = ResourceArray { hArray: scene.array(shape) }.into();
    let resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_ARRAY, res, ..Default::default() };
    let graph = make!(scene, cuGraphCreate(_, 0), cuGraphDestroy);
    fill_node(&scene, graph, &[], scene.device(&[0; 8]), 1);
    let stack_bytes = get!(cuCtxGetLimit(_, CU_LIMIT_STACK_SIZE));
    call!(cuEventRecord(event, capturing));
    call!(cuCtxSynchronize());

    let [memory, managed, pooled] = [(); 3].map(|()| Cell::new(CUdeviceptr(0)));
    let pinned = Cell::new(null_mut());
    let array = Cell::default();
    let mipmap = Cell::default();
    let texture = Cell::default();
    let exec = Cell::default();
    for (name, call) in calls![
        cuMemAlloc(memory.as_ptr(), 16),
        cuMemFree(memory.get()),
        cuMemAllocManaged(managed.as_ptr(), 16, AttachFlags::GLOBAL),
        cuMemFree(managed.get()),
        cuMemAllocHost(pinned.as_ptr(), 16),
        cuMemFreeHost(pinned.get()),
        cuMemAllocAsync(pooled.as_ptr(), 16, idle),
        cuMemFreeAsync(pooled.get(), idle),
        cuArray3DCreate(array.as_ptr(), &shape),
        cuArrayDestroy(array.get()),
        cuMipmappedArrayCreate(mipmap.as_ptr(), &shape, 2),
        cuMipmappedArrayDestroy(mipmap.get()),
        cuTexObjectCreate(texture.as_ptr(), &resource, &sampling, null()),
        cuTexObjectDestroy(texture.get()),
        cuGraphInstantiateWithFlags(exec.as_ptr(), graph, ULongLong(0)),
        cuGraphExecDestroy(exec.get()),
        cuStreamSynchronize(idle),
        cuStreamQuery(idle),
        cuEventSynchronize(event),
        cuEventQuery(event),
        cuCtxSetLimit(CU_LIMIT_STACK_SIZE, stack_bytes),
    ] {
        assert_eq!(during_capture(capturing, LOCAL, call), FORBIDDEN, "{name}");
        assert_eq!(during_capture(capturing, LOCAL, || in_mode(RELAXED, call)), ALLOWED, "{name}, relaxed");
    }
}

#[test]
fn other_calls_work_in_any_mode() {
    let scene = scene();
    let capturing = scene.stream();
    let other = scene.stream();
    let earlier = scene.event();
    let memory = scene.device(&[0; 8]);
    let pageable = Cell::new([0_u8; 8]);
    let graph = make!(scene, cuGraphCreate(_, 0), cuGraphDestroy);
    fill_node(&scene, graph, &[], memory, 1);
    let exec = make!(scene, cuGraphInstantiateWithFlags(_, graph, ULongLong(0)), cuGraphExecDestroy);
    call!(cuEventRecord(earlier, capturing));

    let stream = Cell::default();
    let event = Cell::default();
    for (name, call) in calls![
        cuMemcpyHtoD(memory, pageable.as_ptr().cast(), 8),
        cuMemcpyDtoH(pageable.as_ptr().cast(), memory, 8),
        cuMemsetD8Async(memory, 1, 8, other),
        cuGraphLaunch(exec, other),
        cuStreamCreate(stream.as_ptr(), StreamFlags::NON_BLOCKING),
        cuEventCreate(event.as_ptr(), EventFlags::empty()),
        cuEventRecord(event.get(), stream.get()),
        cuStreamWaitEvent(other, earlier, 0),
        cuEventDestroy(event.get()),
        cuStreamDestroy(stream.get()),
        cuMemGetInfo(&mut 0, &mut 0),
        cuStreamIsCapturing(CU_STREAM_LEGACY, &mut blank()),
    ] {
        assert_eq!(during_capture(capturing, GLOBAL, call), ALLOWED, "{name}");
    }
}

#[test]
fn the_two_modes_decide_which_threads_are_restricted() {
    let scene = scene();
    let capturing = scene.stream();
    let idle = scene.stream();
    let context = scene.context;
    for capture in [GLOBAL, LOCAL, RELAXED] {
        for thread in [GLOBAL, LOCAL, RELAXED] {
            let wait = || within(context, || in_mode(thread, || code!(cuStreamSynchronize(idle))));
            let own = during_capture(capturing, capture, wait);
            let other = during_capture(capturing, capture, || on_another_thread(wait));
            let restricted = [capture != RELAXED && thread != RELAXED, capture == GLOBAL && thread == GLOBAL];
            let expected = restricted.map(|restricted| if restricted { FORBIDDEN } else { ALLOWED });
            assert_eq!([own, other], expected, "capture {capture:?}, thread {thread:?}");
        }
    }
}

#[test]
fn a_wait_for_the_context_is_forbidden_in_any_mode() {
    let scene = scene();
    let wait = || in_mode(RELAXED, || code!(cuCtxSynchronize()));
    assert_eq!(during_capture(scene.stream(), RELAXED, wait), FORBIDDEN);
}

#[test]
fn a_blocking_capture_bars_the_legacy_stream() {
    let scene = scene();
    let capturing = blocking_stream(&scene);
    let memory = scene.device(&[0; 4]);
    let event = scene.event();
    let during = |call: &dyn Fn() -> CUresult| during_capture(capturing, LOCAL, || in_mode(RELAXED, call));
    for (name, call) in calls![
        cuMemsetD8Async(memory, 1, 4, CU_STREAM_LEGACY),
        cuMemcpyDtoH([0_u8; 4].as_mut_ptr().cast(), memory, 4),
        cuEventRecord(event, CU_STREAM_LEGACY),
        cuStreamSynchronize(CU_STREAM_LEGACY),
        cuStreamQuery(CU_STREAM_LEGACY),
    ] {
        let expected = (CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        assert_eq!(during(call), expected, "{name}");
    }
    let ask = || code!(cuStreamIsCapturing(CU_STREAM_LEGACY, &mut blank()));
    assert_eq!(during(&ask), (CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, CUDA_SUCCESS));
}

#[test]
fn a_capture_cannot_wait_for_an_event_from_outside() {
    let scene = scene();
    let capturing = scene.stream();
    let event = scene.event();
    call!(cuEventRecord(event, scene.stream()));
    assert_eq!(
        during_capture(capturing, LOCAL, || code!(cuStreamWaitEvent(capturing, event, 0))),
        (CUDA_ERROR_STREAM_CAPTURE_ISOLATION, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
    );
}
