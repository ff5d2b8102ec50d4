//! What the header leaves open about captures, and where they differ from a GPU's.

use cuda_params::raw::*;

use crate::calls::blank;
use crate::capture::{ALLOWED, FORBIDDEN, GLOBAL, LOCAL, RELAXED, during_capture};
use crate::scene::*;

#[test]
fn a_global_capture_leaves_other_contexts_alone() {
    let scene = host_scene();
    let other = scene.other_context(ContextFlags::empty());
    let wait = || within(other, || code!(cuStreamSynchronize(CU_STREAM_LEGACY)));
    assert_eq!(during_capture(scene.stream(), GLOBAL, wait), ALLOWED);
}

#[test]
fn only_a_relaxed_capture_ends_on_another_thread() {
    let scene = host_scene();
    let stream = scene.stream();
    let end = || on_another_thread(|| code!(cuStreamEndCapture(stream, &mut blank())));
    let refused = (CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, CUDA_SUCCESS);
    assert_eq!(
        [GLOBAL, LOCAL, RELAXED].map(|mode| during_capture(stream, mode, end)),
        [refused, refused, (CUDA_SUCCESS, CUDA_ERROR_ILLEGAL_STATE)]
    );
}

#[test]
fn a_destroyed_stream_takes_its_capture_along() {
    let _scene = host_scene();
    let stream = get!(cuStreamCreate(_, StreamFlags::empty()));
    call!(cuStreamBeginCapture(stream, GLOBAL));
    call!(cuStreamDestroy(stream));
    assert_eq!(code!(cuStreamSynchronize(CU_STREAM_LEGACY)), CUDA_SUCCESS);
}

#[test]
fn an_allocation_cannot_be_captured() {
    let scene = host_scene();
    let stream = scene.stream();
    let allocate = || code!(cuMemAllocAsync(&mut blank(), 4, stream));
    assert_eq!(during_capture(stream, RELAXED, allocate), FORBIDDEN);
}
