//! Queued work stays sound. The host back end holds work back, and on a GPU the buffers are large, so a
//! missing wait shows as a wrong value.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cuda_params::host::Probe;
use cuda_params::raw::{EventFlags, StreamFlags};
use cuda_params::*;

use crate::common::{Outcome, context, on_gpu};

fn length() -> usize {
    if on_gpu() { 1 << 23 } else { 1 << 8 }
}

fn all(values: &[u32], expected: u32) -> bool {
    values.len() == length() && values.iter().all(|&value| value == expected)
}

#[test]
fn two_streams_take_turns_on_one_buffer() -> Outcome {
    let ctx = context();
    let writer = ctx.stream()?;
    let reader = ctx.stream()?;
    let mut shared = ctx.buffer::<u32>(length())?;
    let mut seen = [ctx.pinned(length())?, ctx.pinned(length())?, ctx.pinned(length())?];
    for (value, seen) in (1..).zip(&mut seen) {
        writer.fill(&mut shared, value)?;
        reader.copy(&shared, seen)?;
    }
    writer.fill(&mut shared, 8)?;
    reader.fill(&mut shared, 9)?;
    assert!(all(&ctx.download(&shared)?, 9));
    for (value, seen) in (1..).zip(&seen) {
        assert!(all(seen.as_slice()?, value));
    }
    Ok(())
}

#[test]
fn events_are_recorded_only_when_streams_differ_and_only_once() -> Outcome {
    let ctx = Context::host()?;
    let first = ctx.stream()?;
    let second = ctx.stream()?;
    let mut a = ctx.buffer::<u32>(4)?;
    let mut b = ctx.buffer(4)?;
    let probe = Probe::start();
    let records = || probe.calls().into_iter().filter(|&call| call == "cuEventRecord").count();
    first.fill(&mut a, 1)?;
    first.copy(&a, &mut b)?;
    assert_eq!(records(), 0);
    second.copy(&a, &mut b)?;
    second.copy(&a, &mut b)?;
    assert_eq!(records(), 1);
    assert!(!probe.calls().contains(&"cuStreamSynchronize"));
    Ok(())
}

#[test]
fn a_blocking_call_waits_for_queued_uses_and_has_finished_when_it_returns() -> Outcome {
    let ctx = context();
    let stream = ctx.stream()?;
    let mut a = ctx.buffer::<u32>(length())?;
    let mut b = ctx.buffer(length())?;
    let mut seen = ctx.pinned(length())?;
    stream.fill(&mut a, 1)?;
    ctx.copy(&a, &mut b)?;
    stream.copy(&b, &mut seen)?;
    ctx.fill(&mut b, 2)?;
    assert!(all(seen.as_slice()?, 1));
    stream.copy(&b, &mut seen)?;
    assert!(all(seen.as_slice()?, 2));
    Ok(())
}

#[test]
fn a_host_slice_waits_for_readers_and_writers() -> Outcome {
    let ctx = context();
    let stream = ctx.stream()?;
    let mut pinned = ctx.pinned::<u32>(length())?;
    let mut managed = ctx.managed::<u32>(length())?;
    pinned.as_mut_slice()?.fill(1);
    stream.copy(&pinned, &mut managed)?;
    pinned.as_mut_slice()?.fill(2);
    assert!(all(managed.as_slice()?, 1));
    stream.copy(&managed, &mut pinned)?;
    managed.as_mut_slice()?.fill(3);
    assert!(all(pinned.as_slice()?, 1));
    Ok(())
}

#[test]
fn every_owner_can_be_dropped_under_queued_work() -> Outcome {
    let probe = Probe::start();
    for first_to_go in 0..7 {
        let ctx = context();
        let stream = ctx.stream()?;
        let mut device = ctx.buffer::<u32>(length())?;
        let mut managed = ctx.managed(length())?;
        let mut array = ctx.array((256, length() / 256))?;
        let mut pinned = ctx.pinned(length())?;
        let mut seen = ctx.pinned(length())?;
        let mut event = ctx.event(EventFlags::empty())?;
        stream.fill(&mut device, 7)?;
        stream.copy(&device, &mut array)?;
        stream.copy(&array, &mut managed)?;
        stream.record(&mut event)?;
        stream.copy(&managed, &mut pinned)?;
        stream.copy(&pinned, &mut seen)?;
        let mut owners: Vec<Box<dyn Send>> = vec![
            Box::new(ctx),
            Box::new(stream),
            Box::new(event),
            Box::new(device),
            Box::new(array),
            Box::new(managed),
            Box::new(pinned),
        ];
        owners.rotate_left(first_to_go);
        drop(owners);
        assert!(all(seen.as_slice()?, 7));
    }
    assert_eq!((probe.live_objects(), probe.faults()), (0, vec![]));
    Ok(())
}

#[test]
fn forgetting_an_owner_or_a_view_only_leaks() -> Outcome {
    let probe = Probe::start();
    let ctx = context();
    let stream = ctx.stream()?;
    let mut device = ctx.buffer::<u32>(length())?;
    let mut pinned = ctx.pinned(length())?;
    stream.fill(&mut device, 4)?;
    let mut copy = Memcpy2D::new(&device, &mut pinned)?;
    stream.submit(copy.reborrow())?;
    #[allow(clippy::forget_non_drop)]
    std::mem::forget(copy);
    std::mem::forget((stream, device));
    drop(ctx);
    assert!(all(pinned.as_slice()?, 4));
    drop(pinned);
    assert_eq!(probe.faults(), [""; 0]);
    Ok(())
}

#[test]
fn a_scope_waits_on_every_way_out() -> Outcome {
    let ctx = context();
    let stream = ctx.stream()?;
    let mut device = ctx.buffer::<u32>(length())?;
    let mut pinned = ctx.pinned::<u32>(length())?;
    for way in 1..=3 {
        // A slice of pinned memory, since the driver would finish a pageable download at once.
        let borrowed = pinned.as_mut_slice()?;
        let left = catch_unwind(AssertUnwindSafe(|| {
            stream.scope(|stream| {
                stream.fill(&mut device, way)?;
                stream.copy(&device, &mut *borrowed)?;
                match way {
                    1 => Ok(()),
                    2 => Err(Error::NotOwned),
                    _ => panic!("on purpose"),
                }
            })
        }));
        assert!(all(borrowed, way));
        assert_eq!(left.ok(), [Some(Ok(())), Some(Err(Error::NotOwned)), None][way as usize - 1]);
    }
    Ok(())
}

#[test]
fn a_capturing_stream_is_refused_and_its_capture_survives() -> Outcome {
    // A context of its own, since a capture restricts the other streams.
    let ctx = Context::create(&context().device(), raw::ContextFlags::empty())?;
    let own = ctx.stream()?;
    let mut a = ctx.buffer::<u32>(4)?;
    let mut b = ctx.pinned::<u32>(4)?;
    let mut graph = ctx.graph().build()?;
    // SAFETY: `own` outlives the wrapper and its buffers' uses.
    let foreign = unsafe { Stream::from_raw(&ctx, own.as_raw(), ())? };
    let handle = own.as_raw();
    ctx.with_current(|driver| {
        // SAFETY: the capture is ended below.
        Ok(unsafe { driver.cuStreamBeginCapture(handle, raw::CU_STREAM_CAPTURE_MODE_RELAXED) }?)
    })?;
    for stream in [&own, &foreign] {
        let results = [
            stream.copy(&a, &mut b),
            stream.fill(&mut a, 1),
            graph.launch(stream),
            stream.scope(|stream| stream.copy(&[1; 4], &mut a)),
        ];
        assert!(results.iter().all(|result| *result == Err(Error::Capturing)), "{results:?}");
    }
    let mut captured = raw::CUgraph(0);
    ctx.with_current(|driver| {
        // SAFETY: this ends the capture, and destroys what it made.
        Ok(unsafe {
            driver.cuStreamEndCapture(handle, &mut captured).and_then(|()| driver.cuGraphDestroy(captured))
        }?)
    })?;
    own.fill(&mut a, 1)?;
    assert_eq!(ctx.download(&a)?, [1; 4]);
    Ok(())
}

#[test]
fn eight_threads_share_a_context_a_source_and_the_rows_of_one_buffer() -> Outcome {
    let ctx = context();
    let mut rows = ctx.pitched::<u32>((1000, 8))?;
    let mut source = ctx.buffer::<u32>(1000)?;
    let setup = ctx.stream()?;
    setup.fill(&mut source, 99)?;
    std::thread::scope(|threads| {
        let work = |(index, mut row): (u32, ViewMut<u32, space::Device>)| {
            let stream = ctx.stream()?;
            let mut pinned = ctx.pinned::<u32>(1000)?;
            for round in 0..20 {
                let stream = if round % 2 == 0 { &stream } else { &setup };
                stream.copy(&source, &mut row)?;
                stream.copy(&row, &mut pinned)?;
                stream.fill(&mut row, index)?;
                assert_eq!((pinned.as_slice()?, ctx.is_current()?), (&[99; 1000][..], false));
            }
            Ok::<_, Error>(())
        };
        let handles: Vec<_> =
            (0..).zip(rows.view_mut().tiles(1000)?).map(|row| threads.spawn(move || work(row))).collect();
        handles.into_iter().try_for_each(|handle| handle.join().unwrap())
    })?;
    assert!(ctx.download(&rows)?.into_iter().eq((0..8000).map(|index| index / 1000)));
    Ok(())
}

#[test]
fn calls_leave_the_threads_current_context_as_they_found_it() -> Outcome {
    let ours = context();
    let theirs = Context::create(&ours.device(), raw::ContextFlags::empty())?;
    theirs.with_current(|_| {
        ours.download(&ours.upload(&[1, 2, 3])?)?;
        assert!(
            catch_unwind(AssertUnwindSafe(|| ours.with_current::<()>(|_| panic!("on purpose")))).is_err()
        );
        assert!(theirs.is_current()?);
        Ok(())
    })?;
    assert!(!theirs.is_current()? && !ours.is_current()?);
    Ok(())
}

#[test]
fn streams_and_events_report_their_state() -> Outcome {
    let ctx = context();
    let greatest = *ctx.stream_priorities()?.start();
    let stream = ctx.stream_with(StreamFlags::NON_BLOCKING, greatest)?;
    let mut buffer = ctx.buffer::<u32>(length())?;
    assert_eq!((stream.flags()?, stream.priority()?), (StreamFlags::NON_BLOCKING, greatest));
    let mut start = ctx.event(EventFlags::empty())?;
    let mut end = ctx.event(EventFlags::BLOCKING_SYNC)?;
    stream.record(&mut start)?;
    stream.fill(&mut buffer, 1)?;
    stream.record(&mut end)?;
    assert!(!end.elapsed_since(&start)?.is_zero());
    assert!(end.is_done()? && stream.is_idle()?);
    Ok(())
}

#[test]
fn a_wait_on_an_event_spares_the_wait_for_the_whole_stream() -> Outcome {
    let ctx = Context::host()?;
    let stream = ctx.stream()?;
    let mut device = ctx.upload(&[5])?;
    let mut pinned = ctx.pinned::<u32>(1)?;
    let mut event = ctx.event(EventFlags::empty())?;
    stream.copy(&device, &mut pinned)?;
    stream.record(&mut event)?;
    stream.fill(&mut device, 6)?;
    event.synchronize()?;
    let probe = Probe::start();
    assert_eq!(pinned.as_slice()?, [5]);
    assert!(!probe.calls().iter().any(|call| call.ends_with("Synchronize")));
    Ok(())
}

#[test]
fn a_stream_waits_for_a_value_that_another_writes_later() -> Outcome {
    // A context of its own: other tests' frees would wait for the stalled stream while holding driver locks.
    let ctx = Context::create(&context().device(), raw::ContextFlags::empty())?;
    let waiter = ctx.stream()?;
    let writer = ctx.stream()?;
    let mut flag = ctx.buffer::<u32>(1)?;
    let mut done = ctx.buffer::<u32>(1)?;
    for (until, value) in [(WaitUntil::AtLeast(2), 3), (WaitUntil::Equal(1), 1), (WaitUntil::AnyBit(12), 8)] {
        // The later write must follow this one, and yet not the wait.
        waiter.write_value(&mut flag, 0)?;
        waiter.wait_value(&flag, until)?;
        waiter.write_value(&mut done, value)?;
        assert!(!waiter.is_idle()?);
        writer.write_value(&mut flag, value)?;
        assert_eq!(ctx.download(&done)?, [value]);
    }
    Ok(())
}

#[test]
fn a_blocking_write_ends_a_wait_for_a_value() -> Outcome {
    let ctx = Context::host()?;
    let waiter = ctx.stream()?;
    let mut flag = ctx.buffer::<u32>(1)?;
    let mut done = ctx.buffer::<u32>(1)?;
    waiter.write_value(&mut flag, 1)?;
    waiter.wait_value(&flag, WaitUntil::Equal(2))?;
    waiter.write_value(&mut done, 3)?;
    ctx.fill(&mut flag, 2)?;
    assert_eq!(ctx.download(&done)?, [3]);
    Ok(())
}

#[test]
fn a_blocking_copy_that_times_out_never_runs() -> Outcome {
    let ctx = Context::create(&Context::host()?.device(), raw::ContextFlags::empty())?;
    let stalled = ctx.stream_with(StreamFlags::empty(), 0)?;
    let writer = ctx.stream()?;
    let mut flag = ctx.buffer::<u32>(1)?;
    let source = ctx.upload(&[7_u8])?;
    let mut host = [0];
    stalled.wait_value(&flag, WaitUntil::Equal(1))?;
    assert_eq!(ctx.copy(&source, &mut host).unwrap_err().code(), Some(raw::CUDA_ERROR_TIMEOUT));
    writer.write_value(&mut flag, 1)?;
    ctx.synchronize()?;
    assert_eq!(host, [0]);
    Ok(())
}

#[test]
fn a_blocking_copy_to_a_slice_of_managed_memory_has_finished() -> Outcome {
    let ctx = context();
    let source = ctx.upload(&vec![5_u32; 1 << 16])?;
    let mut managed = ctx.managed::<u32>(1 << 16)?;
    let slice = managed.as_mut_slice()?;
    let probe = Probe::start();
    ctx.copy(&source, &mut *slice)?;
    assert_eq!(slice.last(), Some(&5));
    assert!(on_gpu() || probe.calls().contains(&"cuStreamSynchronize"));
    Ok(())
}

#[test]
fn streams_that_nobody_waits_for_do_not_pile_up() -> Outcome {
    let ctx = Context::host()?;
    let mut buffer = ctx.buffer::<u32>(4)?;
    let probe = Probe::start();
    for value in 0..200 {
        ctx.stream()?.fill(&mut buffer, value)?;
    }
    for copy in vec![[0; 4]; 200].leak() {
        ctx.stream()?.copy(&buffer, copy)?;
    }
    assert!(probe.live_objects() < 40, "{} streams are alive", probe.live_objects());
    assert_eq!(ctx.download(&buffer)?, [199; 4]);
    Ok(())
}

#[test]
fn memory_is_leaked_when_completion_cannot_be_established() -> Outcome {
    let ctx = Context::host()?;
    let stream = ctx.stream()?;
    let probe = Probe::start();
    let mut buffer = ctx.buffer::<u32>(4)?;
    stream.fill(&mut buffer, 1)?;
    probe.fail_call(probe.calls().len() + 1, raw::CUDA_ERROR_UNKNOWN);
    drop(buffer);
    stream.synchronize()?;
    assert_eq!((probe.live_objects(), probe.faults()), (1, vec![]));
    Ok(())
}
