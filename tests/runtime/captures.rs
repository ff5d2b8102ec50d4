//! Other threads' captures end well, whatever we do meanwhile.

use cuda_params::raw::{self, StreamFlags};
use cuda_params::*;

use crate::child::passes_in_a_child;
use crate::common::{Outcome, context, on_gpu};
use crate::scene::{Scene, begin_capture, beside_a_capture, end_capture};

/// Waits, allocations and frees of every kind.
fn everyday_work(ctx: &Context) -> Outcome {
    let stream = ctx.stream()?;
    let mut device = ctx.upload(&[1_u32, 2, 3, 4])?;
    let mut pinned = ctx.pinned::<u32>(4)?;
    let mut array = ctx.array::<u32>(4)?;
    let mut seen = [0; 4];
    let mut event = ctx.event(Default::default())?;
    ctx.copy_within(&mut device, 0, 1, 3)?;
    stream.copy(&device, &mut pinned)?;
    stream.record(&mut event)?;
    event.is_done().and(stream.is_idle())?;
    ctx.copy(pinned.as_slice()?, &mut array)?;
    array.texture(Sampler::new())?;
    stream.scope(|scope| scope.copy(&array, &mut seen))?;
    assert_eq!(seen, [1, 1, 2, 3]);

    let mut builder = ctx.graph();
    let mut managed = ctx.managed::<u32>(4)?;
    builder.fill(&mut device, 8)?;
    builder.build()?.launch(&stream)?;
    ctx.copy(&device, &mut managed)?;
    crate::common::cramped(ctx, Some(Route::Pipeline))?.copy(&managed, &mut seen)?;
    assert_eq!(seen, [8; 4]);
    Context::create(&ctx.device(), raw::ContextFlags::empty())?;
    Ok(())
}

fn work_beside_a_capture_of(flags: StreamFlags) -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let theirs = ctx.stream_with(flags, 0)?;
        let probe = host::Probe::start();
        beside_a_capture(&ctx, theirs.as_raw(), || everyday_work(&ctx))?;
        assert_eq!((probe.live_objects(), probe.faults()), (0, vec![]));
        Ok(())
    })
}

#[test]
fn everything_works_beside_a_capture_in_global_mode() -> Outcome {
    work_beside_a_capture_of(StreamFlags::NON_BLOCKING)
}

#[test]
fn everything_works_beside_a_capture_that_bars_the_legacy_stream() -> Outcome {
    work_beside_a_capture_of(StreamFlags::empty())
}

#[test]
fn a_blocking_call_comes_after_the_legacy_streams_work_while_that_is_barred() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let length = if on_gpu() { 1 << 28 } else { 1 };
    let theirs = ctx.stream_with(StreamFlags::empty(), 0)?;
    let buffer = ctx.buffer::<u32>(length)?;
    // SAFETY: the fills stay in the buffer, and the download comes after them.
    let fill = |value| unsafe {
        ctx.driver().cuMemsetD32Async(buffer.device_ptr(), value, length, raw::CUstream(0))
    };
    ctx.with_current(|_| Ok((1..=300).try_for_each(fill)?))?;
    assert_eq!(beside_a_capture(ctx, theirs.as_raw(), || ctx.download(buffer.view().crop(0, 1)?))?, [300]);
    Ok(())
}

#[test]
fn memory_that_was_last_used_on_a_capturing_stream_can_be_read_and_dropped() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let probe = host::Probe::start();
    let theirs = ctx.stream()?;
    let mut buffer = ctx.buffer::<u32>(4)?;
    theirs.fill(&mut buffer, 3)?;
    assert_eq!(beside_a_capture(ctx, theirs.as_raw(), move || ctx.download(&buffer))?, [3; 4]);
    drop(theirs);
    assert_eq!(probe.live_objects(), 0);
    Ok(())
}

#[test]
fn a_capture_that_begins_inside_a_scope_gives_an_error_and_the_copy_arrives() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let stream = ctx.stream()?;
        let device = ctx.upload(&[4_u8; 4])?;
        let mut pinned = ctx.pinned::<u8>(4)?;
        let slice = pinned.as_mut_slice()?;
        let result = stream.scope(|scope| {
            scope.copy(&device, &mut *slice)?;
            begin_capture(&ctx, scope.as_raw())
        });
        assert_eq!((result, &*slice), (Err(Error::Capturing), &[4; 4][..]));
        Ok(end_capture(&ctx, stream.as_raw())?)
    })
}

#[test]
fn calls_leave_the_threads_capture_mode_as_they_found_it() -> Outcome {
    let scene = Scene::new()?;
    // SAFETY: the call only swaps the mode.
    let exchange =
        |mut mode| unsafe { scene.ctx.driver().cuThreadExchangeStreamCaptureMode(&mut mode) }.map(|()| mode);
    let found = exchange(raw::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    everyday_work(&scene.ctx)?;
    let inside = scene.ctx.with_current(|_| Ok(exchange(raw::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?))?;
    assert_eq!([inside, exchange(found)?], [raw::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL; 2]);
    Ok(())
}
