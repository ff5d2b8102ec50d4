//! The steps of a strided copy keep their place among other streams' work, and never wait for a stalled stream.

use cuda_params::*;

use crate::child::passes_in_a_child;
use crate::common::{Outcome, context, cramped, random};
use crate::scene::Scene;

/// More bytes than the least staging memory's pinned half, and than one of its buffers on the device.
const SHAPE: [usize; 2] = [110, 100];
const COUNT: usize = SHAPE[0] * SHAPE[1];

fn transposed(values: &[u32]) -> Vec<u32> {
    (0..COUNT).map(|n| values[n % SHAPE[0] * SHAPE[1] + n / SHAPE[0]]).collect()
}

#[test]
fn each_step_follows_the_one_before_it_on_another_stream() -> Outcome {
    const TURNED: (usize, usize) = (SHAPE[0], SHAPE[1]);
    let scene = Scene::new()?;
    let ctx = cramped(&scene.ctx, None)?;
    let values = random::<u32>(COUNT, 1);
    let streams = [ctx.stream()?, ctx.stream()?, cramped(&ctx, Some(Route::Packed))?.stream()?];
    let source = ctx.upload(&values)?;
    let mut first = ctx.buffer(COUNT)?;
    let mut second = ctx.buffer(COUNT)?;
    let mut array = ctx.array::<u32>(TURNED)?;
    let mut pinned = ctx.pinned::<u32>(COUNT)?;
    let mut gate = scene.gate()?;
    gate.hold_up_unexposed(&streams[0])?;
    streams[0].copy(&source, &mut first)?;
    streams[1].copy(Strided::packed(&first, SHAPE)?.flip(0)?, &mut second)?;
    // This write must wait for that read, which started at the buffer's far end.
    streams[2].fill(StridedMut::packed(&mut first, SHAPE)?.slice(0, ..1)?.step(1, 2)?, 7)?;
    streams[0].copy(Strided::packed(&second, SHAPE)?.flip(0)?.permute([1, 0])?, &mut array)?;
    let mut batch = Batch::new();
    batch.push(&array, StridedMut::packed(&mut second, [SHAPE[1], SHAPE[0]])?.flip(0)?)?;
    streams[1].copy_batch(batch)?;
    streams[2].copy(Strided::packed(&second, [SHAPE[1], SHAPE[0]])?.flip(0)?, &mut pinned)?;
    gate.open();
    assert!(pinned.as_slice()? == transposed(&values));
    let filled =
        values.iter().enumerate().map(|(n, &value)| if n < SHAPE[1] && n % 2 == 0 { 7 } else { value });
    assert!(ctx.download(&first)?.into_iter().eq(filled));
    Ok(())
}

#[test]
fn threads_on_the_host_wait_for_queued_work_at_both_ends() -> Outcome {
    let scene = Scene::new()?;
    let ctx = cramped(&scene.ctx, None)?;
    let values = random::<u32>(COUNT, 2);
    let [early, late] = [ctx.stream()?, ctx.stream()?];
    let source = ctx.upload(&values)?;
    let mut before = ctx.buffer::<u32>(COUNT)?;
    let mut src = ctx.pinned::<u32>(COUNT)?;
    let mut dst = ctx.pinned::<u32>(COUNT)?;
    early.copy(&source, &mut src)?;
    early.copy(&dst, &mut before)?;
    let turned = Strided::packed(&src, SHAPE)?.permute([1, 0])?;
    assert_eq!(ctx.plan(turned, &mut dst)?.route(), Route::Threads);
    late.copy(turned, &mut dst)?;
    assert!(dst.as_slice()? == transposed(&values) && ctx.download(&before)? == [0; COUNT]);
    Ok(())
}

#[test]
fn uploads_go_ahead_before_the_value_that_a_stream_waits_for_is_written() -> Outcome {
    passes_in_a_child(|| {
        let ctx = cramped(&context(), None)?;
        let values = &*random::<u32>(COUNT, 3).leak();
        let mut flag = ctx.buffer::<u32>(1)?;
        let [waiter, follower, writer] = [ctx.stream()?, ctx.stream()?, ctx.stream()?];
        let mut copies = [ctx.buffer(COUNT)?, ctx.buffer(COUNT)?, ctx.buffer(COUNT)?];
        let mut array = ctx.array((SHAPE[0], SHAPE[1]))?;
        let turned = Strided::packed(values, SHAPE)?.permute([1, 0])?;
        waiter.wait_value(&flag, WaitUntil::Equal(1))?;
        // A child that is stuck shows how far it came.
        dbg!(waiter.copy(turned, &mut copies[0]))?;
        // This stream is stuck only by way of the buffer.
        dbg!(follower.copy(turned, &mut copies[0]))?;
        // Without staging memory, the driver takes at once only parts that have no gaps on the host.
        let upside_down = Strided::packed(values, [SHAPE[1], SHAPE[0]])?.flip(0)?;
        dbg!(waiter.copy(upside_down, &mut array))?;
        let mut batch = Batch::new();
        let from = turned.split_at(1, 40)?;
        let to = StridedMut::packed(&mut copies[1], turned.shape())?.split_at(1, 40)?;
        batch.push(from.0, to.0).and_then(|()| batch.push(from.1, to.1))?;
        dbg!(waiter.copy_batch(batch))?;
        dbg!(ctx.copy(turned, &mut copies[2]))?;
        writer.write_value(&mut flag, 1)?;
        assert!(copies.iter().all(|copy| ctx.download(copy).unwrap() == transposed(values)));
        assert!(ctx.download(&array)?.chunks(SHAPE[0]).eq(values.rchunks(SHAPE[0])));
        Ok(())
    })
}

#[test]
fn a_download_is_queued_before_the_value_that_a_stream_waits_for_is_written() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let values = random::<u32>(COUNT, 4);
        let mut flag = ctx.buffer::<u32>(1)?;
        let mut device = ctx.upload(&values)?;
        let waiter = ctx.stream()?;
        let writer = ctx.stream()?;
        let mut pinned = ctx.pinned::<u32>(COUNT)?;
        let slice = pinned.as_mut_slice()?;
        let mut pageable = vec![0; COUNT];
        let mut halves = vec![0; COUNT];
        waiter.scope(|scope| {
            waiter.wait_value(&flag, WaitUntil::Equal(1))?;
            scope.copy(Strided::packed(&device, SHAPE)?.permute([1, 0])?, &mut *slice)?;
            scope.copy(Strided::packed(&device, SHAPE)?.permute([1, 0])?, &mut pageable)?;
            scope.copy(&device, ViewMut::packed(&mut halves, COUNT)?.boxes(COUNT / 2, [COUNT / 2, 0])?)?;
            // The downloads come before this, whenever they end.
            scope.fill(&mut device, 0)?;
            writer.write_value(&mut flag, 1)
        })?;
        assert!(*slice == transposed(&values) && pageable == *slice);
        assert!(halves == [&values[COUNT / 2..], &values[..COUNT / 2]].concat());
        Ok(())
    })
}
