//! Awaiting streams, events and buffers.

use std::pin::Pin;
use std::task::{self, Waker};

use cuda_params::raw::EventFlags;
use cuda_params::*;
use pollster::block_on;

use crate::child::passes_in_a_child;
use crate::common::{Outcome, on_gpu};
use crate::scene::{Scene, begin_capture, end_capture, kernel};

fn is_pending(future: &mut Completion) -> bool {
    Pin::new(future).poll(&mut task::Context::from_waker(Waker::noop())).is_pending()
}

#[test]
fn each_kind_resolves_after_its_own_work_and_not_after_later_work() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let [first, second] = [scene.gate()?, scene.gate()?];
    let stream = ctx.stream()?;
    let device = ctx.upload(&[3_u8; 4])?;
    let mut pinned = ctx.pinned::<u8>(4)?;
    let mut events = [ctx.event(EventFlags::empty())?, ctx.event(EventFlags::BLOCKING_SYNC)?];
    block_on(events[0].completion()).and(block_on(pinned.completion()))?;

    first.hold_up(&stream)?;
    stream.copy(&device, &mut pinned)?;
    events.iter_mut().try_for_each(|event| stream.record(event))?;
    let whole_stream = stream.completion();
    second.hold_up(&stream)?;
    // The last one is made first, so that its thread is already waiting when the earlier ones come.
    let mut later = stream.completion();
    let mut futures = [whole_stream, events[1].completion(), events[0].completion(), pinned.completion()];
    events.iter_mut().try_for_each(|event| stream.record(event))?;
    assert!(futures.iter_mut().all(is_pending));

    first.open();
    futures.into_iter().try_for_each(block_on)?;
    let probe = host::Probe::start();
    assert_eq!((pinned.as_slice()?, probe.calls()), (&[3; 4][..], vec![]));
    assert!(is_pending(&mut later));
    second.open();
    Ok(block_on(later)?)
}

#[test]
fn a_stalled_stream_does_not_hold_up_the_futures_of_another() -> Outcome {
    let scene = Scene::new()?;
    let gate = scene.gate()?;
    let stalled = scene.ctx.stream()?;
    let free = scene.ctx.stream()?;
    let mut buffer = scene.ctx.buffer::<u8>(4)?;
    gate.hold_up(&stalled)?;
    let waiting = Vec::from_iter((0..1000).map(|_| stalled.completion()));
    free.fill(&mut buffer, 1)?;
    block_on(buffer.completion())?;
    gate.open();
    Ok(waiting.into_iter().try_for_each(block_on)?)
}

#[test]
#[cfg(target_os = "linux")]
fn ten_thousand_pending_futures_share_one_thread() -> Outcome {
    passes_in_a_child(|| {
        let ours = || {
            let names = std::fs::read_dir("/proc/self/task")
                .unwrap()
                .filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("comm")).ok());
            names.filter(|name| name.trim() == "cuda-params").count()
        };
        let scene = Scene::new()?;
        let gate = scene.gate()?;
        let stream = scene.ctx.stream()?;
        let mut buffer = scene.ctx.pinned::<u8>(1)?;
        let source = scene.ctx.buffer::<u8>(1)?;
        gate.hold_up(&stream)?;
        stream.copy(&source, &mut buffer)?;
        let mut futures = Vec::from_iter((0..10_000).map(|_| buffer.completion()));
        assert!(futures.iter_mut().all(is_pending) && ours() <= 1);
        gate.open();
        Ok(futures.into_iter().rev().try_for_each(block_on)?)
    })
}

#[test]
fn dropping_or_forgetting_a_future_frees_nothing_early() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let probe = host::Probe::start();
    let stream = ctx.stream()?;
    let source = ctx.upload(&[8_u8; 4])?;
    let mut pinned = ctx.pinned::<u8>(4)?;
    stream.copy(&source, &mut pinned)?;
    drop(pinned.completion());
    std::mem::forget(source.completion());
    let kept = stream.completion();
    drop((stream, source));
    assert_eq!((pinned.as_slice()?, block_on(kept), probe.faults()), (&[8; 4][..], Ok(()), vec![]));
    Ok(())
}

#[test]
fn after_a_fault_every_future_resolves_with_the_error() -> Outcome {
    passes_in_a_child(|| {
        let scene = Scene::new()?;
        let ctx = &scene.ctx;
        let gate = scene.gate()?;
        let stream = scene.ctx.stream()?;
        let trap = on_gpu().then(|| kernel(ctx, "trap")).transpose()?;
        let mut event = ctx.event(EventFlags::empty())?;
        let mut buffer = ctx.buffer::<u8>(4)?;
        gate.hold_up(&stream)?;
        // SAFETY: the kernel takes nothing and touches nothing.
        trap.iter().try_for_each(|trap| unsafe { stream.launch(trap, Grid::new(1, 1), ()) })?;
        stream.fill(&mut buffer, 1).and(stream.record(&mut event))?;
        let mut futures = [stream.completion(), event.completion(), buffer.completion()];
        assert!(futures.iter_mut().all(is_pending));
        if on_gpu() {
            gate.open()
        } else {
            host::fail_context(ctx.as_raw(), raw::CUDA_ERROR_LAUNCH_FAILED)
        }
        let codes = futures.map(|future| block_on(future).unwrap_err().code());
        assert_eq!(codes, [Some(raw::CUDA_ERROR_LAUNCH_FAILED); 3]);
        assert_eq!(block_on(stream.completion()).unwrap_err().code(), codes[0]);
        Ok(())
    })
}

#[test]
fn the_process_can_exit_while_a_future_is_pending() -> Outcome {
    passes_in_a_child(|| {
        let scene = Box::leak(Box::new(Scene::new()?));
        let gate = Box::leak(Box::new(scene.gate()?));
        let stream = scene.ctx.stream()?;
        gate.hold_up(&stream)?;
        assert!(is_pending(Box::leak(Box::new(stream.completion()))));
        Ok(())
    })
}

#[test]
fn a_scope_gives_back_the_users_error_after_its_copies() -> Outcome {
    #[derive(Debug, PartialEq)]
    enum Mine {
        Cuda(Error),
        GaveUp,
    }
    impl From<Error> for Mine {
        fn from(error: Error) -> Self {
            Self::Cuda(error)
        }
    }
    let scene = Scene::new()?;
    let device = scene.ctx.upload(&[1, 2])?;
    let mut seen = [0; 2];
    let result = scene.ctx.stream()?.try_scope(|scope| {
        scope.copy(&device, &mut seen)?;
        Err::<(), _>(Mine::GaveUp)
    });
    assert_eq!((result, seen), (Err(Mine::GaveUp), [1, 2]));
    Ok(())
}

#[test]
fn a_refused_record_leaves_the_event_as_it_was() -> Outcome {
    let scene = Scene::new()?;
    let gate = scene.gate()?;
    let stalled = scene.ctx.stream()?;
    let capturing = scene.ctx.stream()?;
    let mut event = scene.ctx.event(EventFlags::BLOCKING_SYNC)?;
    let mut futures = Vec::new();
    gate.hold_up(&stalled)?;
    stalled.record(&mut event)?;
    begin_capture(&scene.ctx, capturing.as_raw())?;
    for _ in 0..2 {
        assert_eq!(capturing.record(&mut event), Err(Error::Capturing));
        futures.push(event.completion());
    }
    end_capture(&scene.ctx, capturing.as_raw())?;
    assert!(!event.is_done()? && futures.iter_mut().all(is_pending));
    gate.open();
    Ok(futures.into_iter().try_for_each(block_on)?)
}
