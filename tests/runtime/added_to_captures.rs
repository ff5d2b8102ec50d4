//! Our work in someone else's capture.

use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::time::Duration;

use cuda_params::*;

use crate::common::{Outcome, on_gpu, rule};
use crate::scene::{Scene, TheirGraph, kernel};

#[test]
fn recorded_work_runs_at_each_replay_and_is_ordered_with_other_streams() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let length = if on_gpu() { 1 << 24 } else { 8 };
    let theirs = ctx.stream()?;
    let ours = ctx.stream()?;
    let mut input = ctx.buffer::<u32>(length)?;
    let mut output = ctx.buffer::<u32>(length)?;
    let (graph, captured) = TheirGraph::capture(&theirs, || {
        theirs.add_to_capture(|capture| {
            capture.copy(Strided::packed(&input, [length])?.flip(0)?, &mut output)?;
            capture.copy_within(&mut output, 0, 1, length - 1)
        })
    })?;
    captured?;
    for value in 1..4 {
        ours.fill(&mut input, value)?;
        ours.fill(input.view_mut().crop(length - 1, 1)?, 9)?;
        graph.launch(&theirs)?;
        assert_eq!(ctx.download(output.view().crop(0, 3)?)?, [9, 9, value]);
    }
    Ok(())
}

#[test]
fn a_replay_is_ordered_with_queued_work_graphs_futures_and_other_captures() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let length = if on_gpu() { 1 << 22 } else { 8 };
    let [first, second, ours] = [(); 3].map(|()| ctx.stream().unwrap());
    let [mut input, mut middle, mut output, mut seen] = [(); 4].map(|()| ctx.buffer::<u32>(length).unwrap());
    let (fills, _) =
        TheirGraph::capture(&first, || first.add_to_capture(|capture| capture.copy(&input, &mut middle)))?;
    let (passes_on, _) =
        TheirGraph::capture(&second, || second.add_to_capture(|capture| capture.copy(&middle, &mut output)))?;
    let mut builder = ctx.graph();
    builder.copy(&output, &mut seen)?;
    let mut reads = builder.build()?;
    for value in 1..4 {
        if value == 3 {
            gate.hold_up(&first)?;
        }
        ours.fill(&mut input, value)?;
        fills.launch(&first)?;
        passes_on.launch(&second)?;
        ours.fill(&mut input, 0)?;
        reads.launch(&ours)?;
        if value == 3 {
            let done = output.completion();
            assert!(format!("{done:?}").contains("false"));
            gate.open();
            pollster::block_on(done)?;
        }
        assert!(ctx.download(&seen)? == vec![value; length]);
    }
    Ok(())
}

#[test]
fn a_bare_replay_sees_the_work_from_before_the_capture() -> Outcome {
    let scene = Scene::new()?;
    let theirs = scene.ctx.stream()?;
    let ours = scene.ctx.stream()?;
    let mut input = scene.ctx.buffer::<u8>(4)?;
    let mut output = scene.ctx.buffer::<u8>(4)?;
    ours.fill(&mut input, 5)?;
    let (graph, captured) =
        TheirGraph::capture(&theirs, || theirs.add_to_capture(|capture| capture.copy(&input, &mut output)))?;
    captured.and(graph.launch(&theirs)).and(theirs.synchronize())?;
    assert_eq!(scene.ctx.download(&output)?, [5; 4]);
    Ok(())
}

#[test]
fn memory_lives_as_long_as_their_graph_and_its_launches() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let (alive, dropped) = mpsc::channel::<()>();
    let theirs = ctx.stream()?;
    let source = ctx.upload(&[6_u8; 4])?;
    let mut output = ctx.buffer::<u8>(4)?;
    // SAFETY: the wrapper owns the buffer.
    let input =
        unsafe { DeviceBuffer::<u8>::from_raw(ctx, source.device_ptr(), source.layout(), (source, alive))? };
    let (graph, captured) =
        TheirGraph::capture(&theirs, || theirs.add_to_capture(|capture| capture.copy(&input, &mut output)))?;
    drop((captured?, input));
    gate.hold_up(&theirs)?;
    graph.launch(&theirs)?;
    drop(graph);
    assert_eq!(dropped.try_recv(), Err(TryRecvError::Empty));
    gate.open();
    theirs.synchronize()?;
    assert_eq!(dropped.recv_timeout(Duration::from_secs(10)), Err(RecvTimeoutError::Disconnected));
    assert_eq!(ctx.download(&output)?, [6; 4]);
    Ok(())
}

#[test]
fn what_cannot_be_captured_is_refused_and_leaves_nothing_in_the_capture() -> Outcome {
    static PAGEABLE: [u32; 4] = [1; 4];
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let theirs = scene.ctx.stream()?;
    let mut device = ctx.buffer::<u32>(4)?;
    let mut untouched = ctx.buffer::<u32>(4)?;
    let mut pinned = ctx.pinned::<u32>(4)?;
    let too_wide = on_gpu().then(|| kernel(ctx, "trap")).transpose()?;
    assert_eq!(theirs.add_to_capture(|_| Ok(())).unwrap_err(), Error::NotCapturing);
    let (graph, checked) = TheirGraph::capture(&theirs, || -> Outcome {
        let mut refusal = |step: &mut dyn FnMut(&Recorder) -> Result<(), Error>| {
            theirs
                .add_to_capture(|capture| capture.fill(&mut untouched, 1).and_then(|()| step(capture)))
                .unwrap_err()
        };
        assert_eq!(refusal(&mut |capture| capture.copy(&device, &mut pinned)), Error::HostVisibleInCapture);
        let mut from_a_slice = |capture: &Recorder| {
            let mut batch = Batch::new();
            batch.push(&PAGEABLE, &mut device)?;
            capture.copy_batch(batch)
        };
        assert_eq!(refusal(&mut from_a_slice), Error::NotOwned);
        // SAFETY: nothing is recorded.
        assert_eq!(unsafe { theirs.add_to_capture_unchecked(from_a_slice) }.unwrap_err(), Error::NotOwned);
        assert_eq!(
            rule(Err::<(), _>(refusal(&mut |capture| capture.copy_within(&mut device, 0, 2, 3)))),
            Rule::OutOfBounds
        );
        if let Some(kernel) = &too_wide {
            // SAFETY: no device takes so many threads.
            let mut launch = |capture: &Recorder| unsafe { capture.launch(kernel, Grid::new(1, 5000), ()) };
            assert_eq!(refusal(&mut launch).rule(), Some(Rule::LaunchLimit));
        }
        let ordinary = [
            theirs.fill(&mut device, 1),
            theirs.wait_value(device.view().crop(0, 1)?, WaitUntil::Equal(1)),
            pollster::block_on(theirs.completion()),
        ];
        assert!(
            ordinary.iter().all(|result| result
                .as_ref()
                .is_err_and(|error| error.to_string().contains("add_to_capture")))
        );
        theirs.add_to_capture(|capture| capture.fill(&mut device, 2))?;
        Ok(())
    })?;
    checked?;
    graph.launch(&theirs).and(theirs.synchronize())?;
    assert_eq!([ctx.download(&untouched)?, ctx.download(&device)?], [[0; 4], [2; 4]]);
    Ok(())
}

#[test]
fn a_slice_of_pinned_memory_waits_for_a_replay_that_the_crate_is_told_of() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let theirs = scene.ctx.stream()?;
    let device = ctx.upload(&[1_u16, 2, 3, 4])?;
    let mut pinned = ctx.pinned::<u16>(4)?;
    // SAFETY: the one slice is taken after the replay, through `Captured`.
    let (graph, captured) = TheirGraph::capture(&theirs, || unsafe {
        theirs.add_to_capture_unchecked(|capture| {
            capture.copy(Strided::packed(&device, [2, 2])?.permute([1, 0])?, &mut pinned)
        })
    })?;
    captured?.replay(&theirs, || graph.launch(&theirs))??;
    assert_eq!(pinned.as_slice()?, [1, 3, 2, 4]);
    Ok(())
}

#[test]
fn registered_memory_that_a_capture_holds_is_handed_back_whole() -> Outcome {
    let scene = Scene::new()?;
    let theirs = scene.ctx.stream()?;
    let input = scene.ctx.register(vec![3_u8; 4])?;
    let mut device = scene.ctx.buffer::<u8>(4)?;
    // SAFETY: the graph is never launched.
    let (_graph, captured) = TheirGraph::capture(&theirs, || unsafe {
        theirs.add_to_capture_unchecked(|capture| capture.copy(&input, &mut device))
    })?;
    drop(captured?);
    let rejected = input.into_inner().unwrap_err();
    assert_eq!((&rejected.error, rejected.value.as_slice()?), (&Error::StillHeld, &[3; 4][..]));
    Ok(())
}

#[test]
fn one_call_queues_or_joins_the_capture_and_refuses_alike() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let table = ctx.upload(&[5, 6, 7])?;
    let mut ids = ctx.upload(&[2, 0])?;
    let mut out = ctx.buffer::<i32>(2)?;
    let library = |ids: &DeviceBuffer<i32>, out: &mut DeviceBuffer<i32>| {
        let mut batch = Batch::new();
        let mut slice = [0; 3];
        batch.push(&table, &mut slice)?;
        assert_eq!(stream.queue_or_capture(|on| on.copy_batch(batch)), Err(Error::NotOwned));
        stream.queue_or_capture(|on| on.copy(Strided::packed(&table, [3])?.select(0, ids)?, out))
    };
    library(&ids, &mut out)?;
    assert_eq!(ctx.download(&out)?, [7, 5]);
    ctx.copy(&[1, 3], &mut ids)?;
    let (graph, captured) = TheirGraph::capture(&stream, || library(&ids, &mut out))?;
    assert_eq!((captured, ctx.download(&out)?), (Ok(()), vec![7, 5]));
    graph.launch(&stream)?;
    assert_eq!(rule(ctx.download(&out)), Rule::BadIndex);
    assert_eq!(ctx.download(&out)?, [6, 5]);
    Ok(())
}
