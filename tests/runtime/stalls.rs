//! Work goes on beside streams that wait for a value.

use cuda_params::raw::{ContextFlags, StreamFlags};
use cuda_params::*;
use pollster::block_on;

use crate::child::passes_in_a_child;
use crate::common::{Outcome, context, on_gpu, random};
use crate::scene::Scene;

#[test]
fn requests_and_replies_in_one_buffer_end_at_any_count() -> Outcome {
    passes_in_a_child(|| {
        // A real stream takes only so many commands behind a wait.
        for count in [300, if on_gpu() { 500 } else { 2000 }] {
            let ctx = context();
            let server = ctx.stream()?;
            let client = ctx.stream()?;
            let mut words = ctx.buffer::<u32>(2 * count)?;
            for request in (0..count).map(|index| 2 * index) {
                server.wait_value(words.view().crop(request, 1)?, WaitUntil::Equal(1))?;
                server.write_value(words.view_mut().crop(request + 1, 1)?, 2)?;
            }
            (0..count).try_for_each(|index| client.write_value(words.view_mut().crop(2 * index, 1)?, 1))?;
            assert_eq!(ctx.download(&words)?, [1, 2].repeat(count));
        }
        Ok(())
    })
}

#[test]
fn a_copy_within_pinned_memory_is_queued_behind_a_wait() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let values = random::<u16>(64 * 48, 3);
        let stream = ctx.stream()?;
        let writer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let mut builder = ctx.graph();
        let mut source = ctx.pinned::<u16>((64, 48))?;
        source.as_mut_slice()?.copy_from_slice(&values);
        let source = builder.own(source);
        let [mut flat, mut cropped, mut batched, mut turned] =
            [(); 4].map(|()| ctx.pinned::<u16>((64, 48)).unwrap());
        let mut recorded = builder.own(ctx.pinned::<u16>((64, 48))?);
        builder.copy(&source, &mut recorded)?;
        let mut graph = builder.build()?;

        stream.wait_value(&flag, WaitUntil::Equal(1))?;
        stream.copy(&source, &mut flat)?;
        stream.copy(source.view().crop((1, 2), (9, 7))?, cropped.view_mut().crop((1, 2), (9, 7))?)?;
        let mut batch = Batch::new();
        batch.push(source.view().crop((1, 2), (9, 7))?, batched.view_mut().crop((1, 2), (9, 7))?)?;
        stream.copy_batch(batch)?;
        stream.copy(
            Strided::packed(&source, [48, 64])?.permute([1, 0])?,
            turned.view_mut().reshape(64 * 48)?,
        )?;
        graph.launch(&stream)?;
        writer.write_value(&mut flag, 1)?;

        let is_in_crop = |index: usize| (1..10).contains(&(index % 64)) && (2..9).contains(&(index / 64));
        let crop =
            Vec::from_iter((0..values.len()).map(|index| if is_in_crop(index) { values[index] } else { 0 }));
        let transposed = Vec::from_iter((0..values.len()).map(|index| values[index % 48 * 64 + index / 48]));
        assert_eq!([flat.as_slice()?, graph.lend(&mut recorded)?], [&values; 2]);
        assert_eq!(
            [cropped.as_slice()?, batched.as_slice()?, turned.as_slice()?],
            [&crop, &crop, &transposed]
        );
        Ok(())
    })
}

#[test]
fn a_large_copy_within_pinned_memory_goes_in_pieces() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let words = (8 << 20) + 3;
    let mut source = ctx.pinned::<u64>(words)?;
    let mut copy = ctx.pinned::<u64>(words)?;
    source.as_mut_slice()?.iter_mut().step_by(1021).zip(1..).for_each(|(word, value)| *word = value);
    source.as_mut_slice()?[words - 1] = 7;
    ctx.stream()?.copy(&source, &mut copy)?;
    assert!(copy.as_slice()? == source.as_slice()?);
    Ok(())
}

#[test]
fn a_future_resolves_however_many_others_are_pending() -> Outcome {
    passes_in_a_child(|| {
        let scene = Scene::new()?;
        let ctx = &scene.ctx;
        let [first, second] = [scene.gate()?, scene.gate()?];
        // It is made first, so that its work has a hardware queue before the others fill them.
        let free = ctx.stream()?;
        let stalled = (0..70).map(|_| ctx.stream()).collect::<Result<Vec<_>, _>>()?;
        first.hold_up(&free)?;
        let mut event = ctx.event(raw::EventFlags::BLOCKING_SYNC)?;
        free.record(&mut event)?;
        stalled.iter().try_for_each(|stream| second.hold_up(stream))?;
        let waiting = Vec::from_iter(stalled.iter().map(Stream::completion));
        std::thread::sleep(std::time::Duration::from_millis(50));
        let last = event.completion();
        let idle = ctx.stream()?.completion();
        first.open();
        block_on(last).and(block_on(idle))?;
        second.open();
        Ok(waiting.into_iter().try_for_each(block_on)?)
    })
}

#[test]
fn futures_that_are_made_latest_first_resolve_with_their_own_work() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let gates = (0..6).map(|_| scene.gate()).collect::<Result<Vec<_>, _>>()?;
    let mut events =
        (0..6).map(|_| ctx.event(raw::EventFlags::BLOCKING_SYNC)).collect::<Result<Vec<_>, _>>()?;
    gates
        .iter()
        .zip(&mut events)
        .try_for_each(|(gate, event)| gate.hold_up(&stream).and(stream.record(event)))?;
    let pause = |_: &_| std::thread::sleep(std::time::Duration::from_millis(10));
    let futures = Vec::from_iter(events.iter().rev().map(Event::completion).inspect(pause));
    for (gate, future) in gates.iter().zip(futures.into_iter().rev()) {
        gate.open();
        block_on(future)?;
    }
    Ok(())
}

#[test]
fn a_copy_between_contexts_on_a_stream_passes_the_others_stalled_stream() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let other = Context::create(&ctx.device(), ContextFlags::empty())?;
    let blocking = ctx.stream_with(StreamFlags::empty(), 0)?;
    let stream = other.stream()?;
    let source = ctx.upload(&[1_u8, 2, 3])?;
    let mut copy = other.buffer::<u8>(3)?;
    gate.hold_up(&blocking)?;
    stream.copy(&source, &mut copy)?;
    assert_eq!(other.download(&copy)?, [1, 2, 3]);
    gate.open();
    Ok(())
}

#[test]
fn a_write_that_is_queued_before_its_wait_ends_it_with_one_hardware_queue() -> Outcome {
    passes_in_a_child(|| {
        // SAFETY: the child's other threads only sleep.
        unsafe { std::env::set_var("CUDA_DEVICE_MAX_CONNECTIONS", "1") };
        let ctx = context();
        let waiter = ctx.stream()?;
        let writer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        writer.write_value(&mut flag, 1)?;
        waiter.wait_value(&flag, WaitUntil::AtLeast(1))?;
        waiter.synchronize()?;
        assert_eq!(ctx.download(&flag)?, [1]);
        Ok(())
    })
}

#[test]
fn levels_of_one_array_do_not_wait_for_each_other() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let desc = ArrayDesc::builder(Format::of::<u32>(), Shape::D2(8, 8)).all_levels().build()?;
        let mut array = ctx.create_array(&desc)?.typed::<u32>()?;
        let stalled = ctx.stream()?;
        let free = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let large = ctx.upload(&[1; 64])?;
        let small = ctx.upload(&[2; 16])?;
        stalled.wait_value(&flag, WaitUntil::Equal(1))?;
        stalled.copy(&large, array.level_mut(0)?)?;
        free.copy(&small, array.level_mut(1)?)?;
        free.write_value(&mut flag, 1)?;
        assert_eq!(
            [ctx.download(array.level(0)?)?, ctx.download(array.level(1)?)?],
            [vec![1; 64], vec![2; 16]]
        );
        Ok(())
    })
}

#[test]
fn boxes_of_one_volume_do_not_wait_for_each_other() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let stalled = ctx.stream()?;
        let free = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let mut volume = ctx.buffer::<u8>((2, 4, 2))?;
        stalled.wait_value(&flag, WaitUntil::Equal(1))?;
        stalled.fill(volume.view_mut().crop((0, 0, 0), (1, 2, 2))?, 1)?;
        free.fill(volume.view_mut().crop((0, 2, 0), (1, 2, 2))?, 2)?;
        free.write_value(&mut flag, 1)?;
        assert_eq!(ctx.download(&volume)?, [1, 0, 1, 0, 2, 0, 2, 0].repeat(2));
        Ok(())
    })
}

#[test]
fn a_stall_that_does_not_end_is_named_by_the_calls_that_need_its_end() -> Outcome {
    let ctx = Context::host()?;
    let stalled = ctx.stream()?;
    let writer = ctx.stream()?;
    let mut flag = ctx.buffer::<u32>(1)?;
    let registered = ctx.register(vec![7_u8; 4])?;
    stalled.wait_value(&flag, WaitUntil::Equal(1))?;
    // SAFETY: no element is read.
    let allocate = || unsafe { ctx.pinned_uninit::<u8>(64 << 20) }.map(drop);
    assert!(matches!((0..40).try_for_each(|_| allocate()), Err(Error::Stalled(_))));
    let rejected = registered.into_inner().unwrap_err();
    assert!(matches!(rejected.error, Error::Stalled(_)));
    writer.write_value(&mut flag, 1).and(stalled.synchronize())?;
    allocate()?;
    assert_eq!(rejected.value.into_inner()?, [7; 4]);
    Ok(())
}

#[test]
fn a_graph_whose_copies_are_kernels_is_built_and_run_beside_a_stall() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let stalled = ctx.stream()?;
        let stream = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let cells = ctx.upload(&[1, 2, 3, 4])?;
        let ids = ctx.upload(&[3, 0])?;
        let [mut turned, mut picked] = [ctx.buffer::<i32>(4)?, ctx.buffer(2)?];
        stalled.wait_value(&flag, WaitUntil::Equal(1))?;
        let mut builder = ctx.graph();
        let mut batch = Batch::new();
        batch.push(Strided::packed(&cells, [2, 2])?.permute([1, 0])?, &mut turned)?;
        batch.push(Strided::packed(&cells, [4])?.select(0, &ids)?, &mut picked)?;
        builder.node(|node| node.copy_batch(batch))?;
        builder.build()?.launch(&stream)?;
        assert_eq!((ctx.download(&turned)?, ctx.download(&picked)?), (vec![1, 3, 2, 4], vec![4, 1]));
        stream.write_value(&mut flag, 1)?;
        Ok(stalled.synchronize()?)
    })
}
