//! Queued work runs when a wait needs it, and not before.

use std::sync::atomic::{AtomicU32, Ordering};

use cuda_params::raw::*;

use crate::graphs::{fill_node, run};
use crate::scene::*;

/// A byte that becomes 1 when the stream runs.
pub fn marker(scene: &Scene, stream: CUstream) -> Mapped {
    let memory = scene.pinned(&[0]);
    call!(cuMemsetD8Async(memory.address(), 1, 1, stream));
    memory
}

pub fn have_run<const N: usize>(markers: [Mapped; N]) -> [bool; N] {
    markers.map(|marker| marker.read() == [1])
}

#[test]
fn a_wait_runs_only_its_own_stream() {
    let scene = host_scene();
    let streams = [scene.stream(), scene.stream(), CU_STREAM_LEGACY];
    let markers = streams.map(|stream| marker(&scene, stream));
    assert_eq!(have_run(markers), [false; 3]);
    call!(cuStreamSynchronize(streams[1]));
    assert_eq!(have_run(markers), [false, true, false]);
}

#[test]
fn an_event_runs_only_the_work_before_it_even_across_contexts() {
    let scene = host_scene();
    let stream = scene.stream();
    let event = scene.event();
    let before = marker(&scene, stream);
    call!(cuEventRecord(event, stream));
    let after = marker(&scene, stream);
    within(scene.other_context(ContextFlags::empty()), || {
        call!(cuCtxSynchronize());
        assert_eq!(have_run([before, after]), [false, false]);
        call!(cuStreamWaitEvent(CU_STREAM_LEGACY, event, 0));
        call!(cuCtxSynchronize());
    });
    assert_eq!(have_run([before, after]), [true, false]);
}

#[test]
fn the_legacy_stream_orders_with_blocking_streams_only() {
    let scene = host_scene();
    let blocking = make!(scene, cuStreamCreate(_, StreamFlags::empty()), cuStreamDestroy);
    let markers = [blocking, CU_STREAM_PER_THREAD, scene.stream()].map(|stream| marker(&scene, stream));
    call!(cuStreamSynchronize(CUstream(0)));
    assert_eq!(have_run(markers), [true, true, false]);

    let markers = [CUstream(0), blocking].map(|stream| marker(&scene, stream));
    call!(cuStreamSynchronize(blocking));
    assert_eq!(have_run(markers), [true, true]);
}

#[test]
fn synchronous_calls_that_a_gpu_may_finish_late_are_held() {
    let scene = host_scene();
    let ones = scene.device(&[1; 4]);
    let stream = scene.stream();
    let seen = scene.pinned(&[9; 4]);
    let writes: [&dyn Fn(CUdeviceptr); 3] =
        [&|dst| call!(cuMemcpyDtoD(dst, ones, 4)), &|dst| call!(cuMemsetD8(dst, 1, 4)), &|dst| {
            let mut pageable = [1_u8; 4];
            call!(cuMemcpyHtoD(dst, pageable.as_ptr().cast(), 4));
            pageable.fill(2);
        }];
    for write in writes {
        let memory = scene.device(&[0; 4]);
        write(memory);
        call!(cuMemcpyDtoHAsync(seen.pointer, memory, 4, stream));
        call!(cuStreamSynchronize(stream));
        assert_eq!([seen.read(), download(memory, 4)], [[0; 4], [1; 4]]);
    }
}

#[test]
fn the_second_query_makes_progress() {
    let scene = host_scene();
    let stream = scene.stream();
    let marker = marker(&scene, stream);
    let query = || (code!(cuStreamQuery(stream)), have_run([marker]));
    assert_eq!([query(), query()], [(CUDA_ERROR_NOT_READY, [false]), (CUDA_SUCCESS, [true])]);
}

#[test]
fn a_long_chain_of_events_does_not_overflow_the_stack() {
    let scene = host_scene();
    let mut streams = [scene.stream(), scene.stream()];
    let event = scene.event();
    let first = marker(&scene, streams[0]);
    for _ in 0..20_000 {
        call!(cuEventRecord(event, streams[0]));
        call!(cuStreamWaitEvent(streams[1], event, 0));
        streams.reverse();
    }
    call!(cuStreamSynchronize(streams[0]));
    assert_eq!(have_run([first]), [true]);
}

#[test]
fn a_wait_for_a_value_runs_the_stream_that_writes_it() {
    let scene = host_scene();
    let [waiter, relay, writer] = [(); 3].map(|()| scene.stream());
    let words = scene.device(&[0; 8]);
    call!(cuStreamWaitValue32(waiter, words, 3, 0));
    call!(cuStreamWaitValue32(relay, past(words, 4), 1, 0));
    call!(cuStreamWriteValue32(relay, words, 4, 0));
    call!(cuMemsetD32Async(past(words, 4), 1, 1, writer));
    let markers = [waiter, writer].map(|stream| marker(&scene, stream));
    call!(cuStreamSynchronize(waiter));
    assert_eq!(have_run(markers), [true, false]);
}

#[test]
fn a_wait_for_a_value_lets_another_thread_write_it() {
    let scene = host_scene();
    let stream = scene.stream();
    let word = scene.pinned(&[0; 4]);
    call!(cuStreamWaitValue32(stream, word.address(), 1, 0));
    let marker = marker(&scene, stream);
    // SAFETY: pinned memory is aligned, and lives as long as the scene.
    let word = unsafe { AtomicU32::from_ptr(word.pointer.cast()) };
    std::thread::scope(|threads| {
        threads.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            word.store(1, Ordering::Release);
        });
        call!(cuStreamSynchronize(stream));
    });
    assert_eq!(have_run([marker]), [true]);
}

#[test]
fn nodes_run_in_order_only_if_they_depend_on_each_other() {
    let scene = host_scene();
    let winners = [true, false].map(|ordered| {
        let memory = scene.device(&[0; 8]);
        let graph = make!(scene, cuGraphCreate(_, 0), cuGraphDestroy);
        let first = [fill_node(&scene, graph, &[], memory, 1)];
        fill_node(&scene, graph, if ordered { &first } else { &[] }, memory, 2);
        run(&scene, graph);
        download(memory, 1)[0]
    });
    assert_eq!(winners, [2, 1]);
}

#[test]
fn waiting_for_a_capturing_stream_spoils_the_capture() {
    let scene = host_scene();
    let stream = scene.stream();
    call!(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_eq!(code!(cuStreamSynchronize(stream)), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_eq!(code!(cuStreamEndCapture(stream, &mut CUgraph(0))), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}
