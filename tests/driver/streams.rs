//! Streams, their memory operations, and events.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use cuda_params::raw::*;

use crate::scene::*;

const WAIT_UNTIL_EQUAL: u32 = 1;
const OPEN: u32 = 77;
/// Time for work that is wrongly free to run to do so.
const PAUSE: Duration = Duration::from_millis(20);

/// A pinned word, which a stream and the host may use at once.
#[derive(Clone, Copy)]
struct Word(Mapped);

impl Word {
    fn new(scene: &Scene) -> Self {
        Self(scene.pinned(&[0; 4]))
    }

    fn atomic(&self) -> &AtomicU32 {
        // SAFETY: pinned memory is aligned, and lives as long as the scene.
        unsafe { AtomicU32::from_ptr(self.0.pointer.cast()) }
    }

    fn get(self) -> u32 {
        self.atomic().load(Ordering::SeqCst)
    }

    fn write_on(self, stream: CUstream, value: u32) {
        call!(cuStreamWriteValue32(stream, self.0.address(), value, 0));
    }
}

/// Stops a stream until it is dropped, so a failing test cannot leave the device stuck.
/// Allocate first: a call that waits for the device would wait for ever.
struct Barrier(Word);

impl Barrier {
    fn across(scene: &Scene, stream: CUstream) -> Self {
        let word = Word::new(scene);
        call!(cuStreamWaitValue32(stream, word.0.address(), OPEN, WAIT_UNTIL_EQUAL));
        Self(word)
    }
}

impl Drop for Barrier {
    fn drop(&mut self) {
        self.0.atomic().store(OPEN, Ordering::SeqCst);
    }
}

/// The last answer of a query that is repeated while it says "not ready".
fn poll(patience: Duration, query: impl Fn() -> CUresult) -> CUresult {
    let start = Instant::now();
    loop {
        let code = query();
        if code != CUDA_ERROR_NOT_READY || start.elapsed() > patience {
            return code;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// `query` says "not ready", and `word` stays zero, for just as long as the barrier stands.
#[track_caller]
fn assert_held_by(barrier: Barrier, word: Word, query: impl Fn() -> CUresult) {
    assert_eq!((poll(PAUSE, &query), word.get()), (CUDA_ERROR_NOT_READY, 0), "before the barrier opens");
    drop(barrier);
    assert_eq!(
        (poll(Duration::from_secs(10), &query), word.get()),
        (CUDA_SUCCESS, 5),
        "after the barrier opens"
    );
}

#[test]
fn a_stream_keeps_its_flags() {
    let scene = checks("cuStreamCreate cuStreamGetFlags");
    for flags in [StreamFlags::empty(), StreamFlags::NON_BLOCKING] {
        let stream = make!(scene, cuStreamCreate(_, flags), cuStreamDestroy);
        assert_eq!(get!(cuStreamGetFlags(stream, _)), flags);
    }
}

#[test]
fn a_stream_keeps_its_priority() {
    let scene = checks("cuStreamCreateWithPriority cuStreamGetPriority");
    let stream = make!(scene, cuStreamCreateWithPriority(_, StreamFlags::empty(), -1), cuStreamDestroy);
    assert_eq!(get!(cuStreamGetPriority(stream, _)), -1);
}

#[test]
fn a_stream_knows_its_context() {
    let scene = checks("cuStreamGetCtx");
    let other = scene.other_context(ContextFlags::empty());
    let stream = within(other, || scene.stream());
    assert_eq!(get!(cuStreamGetCtx(stream, _)), other);
}

#[test]
fn a_written_value_is_there_after_the_wait() {
    let scene = checks("cuStreamWriteValue32 cuStreamSynchronize");
    let stream = scene.stream();
    let word = Word::new(&scene);
    word.write_on(stream, 0x0403_0201);
    call!(cuStreamSynchronize(stream));
    assert_eq!(word.get(), 0x0403_0201);
}

#[test]
fn a_stream_waits_for_a_value() {
    let scene = checks("cuStreamWaitValue32 cuStreamQuery");
    let stream = scene.stream();
    let word = Word::new(&scene);
    let barrier = Barrier::across(&scene, stream);
    word.write_on(stream, 5);
    assert_held_by(barrier, word, || code!(cuStreamQuery(stream)));
}

#[test]
fn an_event_follows_the_work_before_it() {
    let scene = checks("cuEventCreate cuEventRecord cuEventQuery");
    let stream = scene.stream();
    let event = scene.event();
    let word = Word::new(&scene);
    let barrier = Barrier::across(&scene, stream);
    word.write_on(stream, 5);
    call!(cuEventRecord(event, stream));
    assert_held_by(barrier, word, || code!(cuEventQuery(event)));
}

#[test]
fn an_event_that_is_recorded_with_no_flags_is_an_ordinary_one() {
    let scene = checks("cuEventRecordWithFlags");
    let stream = scene.stream();
    let event = scene.event();
    let word = Word::new(&scene);
    let barrier = Barrier::across(&scene, stream);
    word.write_on(stream, 5);
    call!(cuEventRecordWithFlags(event, stream, 0));
    assert_held_by(barrier, word, || code!(cuEventQuery(event)));
}

#[test]
fn a_stream_waits_for_an_event_even_once_that_is_destroyed() {
    let scene = checks("cuStreamWaitEvent cuEventDestroy");
    let first = scene.stream();
    let second = scene.stream();
    let word = Word::new(&scene);
    let event = get!(cuEventCreate(_, EventFlags::DISABLE_TIMING));
    let barrier = Barrier::across(&scene, first);
    call!(cuEventRecord(event, first));
    call!(cuStreamWaitEvent(second, event, 0));
    call!(cuEventDestroy(event));
    word.write_on(second, 5);
    assert_held_by(barrier, word, || code!(cuStreamQuery(second)));
}

#[test]
fn an_event_waits_for_the_work_of_a_destroyed_stream() {
    let scene = checks("cuEventSynchronize cuStreamDestroy");
    let event = scene.event();
    let word = Word::new(&scene);
    let stream = get!(cuStreamCreate(_, StreamFlags::NON_BLOCKING));
    word.write_on(stream, 5);
    call!(cuEventRecord(event, stream));
    call!(cuStreamDestroy(stream));
    call!(cuEventSynchronize(event));
    assert_eq!(word.get(), 5);
}

#[test]
fn elapsed_time_spans_a_pause() {
    let scene = checks("cuEventElapsedTime");
    let stream = scene.stream();
    let events = [scene.event(), scene.event()];
    let start = Instant::now();
    for event in events {
        call!(cuEventRecord(event, stream));
        call!(cuEventSynchronize(event));
        std::thread::sleep(PAUSE);
    }
    let milliseconds = get!(cuEventElapsedTime(_, events[0], events[1]));
    let bounds = PAUSE.as_secs_f32() * 500.0..start.elapsed().as_secs_f32() * 1000.0;
    assert!(bounds.contains(&milliseconds), "{milliseconds} ms is outside {bounds:?}");
}
