//! The steps of a strided copy keep their place among other streams' work, and never wait for a stalled stream.

use cuda_params::copier::{Copier, Route};
use cuda_params::*;

use crate::child::passes_in_a_child;
use crate::common::{Outcome, context, random};
use crate::scene::Scene;

/// More bytes than the least staging memory's pinned half, and than one of its buffers on the device.
const SHAPE: [usize; 2] = [110, 100];
const COUNT: usize = SHAPE[0] * SHAPE[1];

fn small(ctx: &Context) -> Result<Copier, Error> {
    Copier::builder(ctx).threads(2).staging_bytes(64 << 10).build()
}

fn transposed(values: &[u32]) -> Vec<u32> {
    (0..COUNT).map(|n| values[n % SHAPE[0] * SHAPE[1] + n / SHAPE[0]]).collect()
}

#[test]
fn each_step_follows_the_one_before_it_on_another_stream() -> Outcome {
    const TURNED: (usize, usize) = (SHAPE[0], SHAPE[1]);
    let scene = Scene::new()?;
    let (ctx, values) = (&scene.ctx, random::<u32>(COUNT, 1));
    let (mut copier, streams) = (small(ctx)?, [ctx.stream()?, ctx.stream()?, ctx.stream()?]);
    let (source, mut first, mut second) = (ctx.upload(&values)?, ctx.buffer(COUNT)?, ctx.buffer(COUNT)?);
    let (mut array, mut pinned) = (ctx.array::<u32>(TURNED)?, ctx.pinned::<u32>(COUNT)?);
    let mut gate = scene.gate()?;
    gate.hold_up_unexposed(&streams[0])?;
    streams[0].copy(&source, &mut first)?;
    copier.queue(&streams[1], Strided::packed(&first, SHAPE)?.flip(0)?, &mut second)?;
    // This write must wait for that read, which started at the buffer's far end.
    copier.queue_fill(&streams[2], StridedMut::packed(&mut first, SHAPE)?.slice(0, ..1)?.step(1, 2)?, 7)?;
    copier.queue(&streams[0], Strided::packed(&second, SHAPE)?.flip(0)?.permute([1, 0])?, &mut array)?;
    let mut batch = Batch::new();
    batch.push_strided(&array, StridedMut::packed(&mut second, [SHAPE[1], SHAPE[0]])?.flip(0)?)?;
    copier.queue_batch(&streams[1], batch)?;
    copier.force(Some(Route::Packed));
    copier.queue(&streams[2], Strided::packed(&second, [SHAPE[1], SHAPE[0]])?.flip(0)?, &mut pinned)?;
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
    let (ctx, values) = (&scene.ctx, random::<u32>(COUNT, 2));
    let (copier, [early, late]) = (small(ctx)?, [ctx.stream()?, ctx.stream()?]);
    let (source, mut before) = (ctx.upload(&values)?, ctx.buffer::<u32>(COUNT)?);
    let (mut src, mut dst) = (ctx.pinned::<u32>(COUNT)?, ctx.pinned::<u32>(COUNT)?);
    early.copy(&source, &mut src)?;
    early.copy(&dst, &mut before)?;
    let turned = Strided::packed(&src, SHAPE)?.permute([1, 0])?;
    assert_eq!(copier.plan(turned, &mut dst)?.route(), Route::Threads);
    copier.queue(&late, turned, &mut dst)?;
    assert!(dst.as_slice()? == transposed(&values) && ctx.download(&before)? == [0; COUNT]);
    Ok(())
}

#[test]
fn uploads_go_ahead_before_the_value_that_a_stream_waits_for_is_written() -> Outcome {
    passes_in_a_child(|| {
        let (ctx, values) = (context(), &*random::<u32>(COUNT, 3).leak());
        let (copier, mut flag) = (small(&ctx)?, ctx.buffer::<u32>(1)?);
        let [waiter, follower, writer] = [ctx.stream()?, ctx.stream()?, ctx.stream()?];
        let mut copies = [ctx.buffer(COUNT)?, ctx.buffer(COUNT)?, ctx.buffer(COUNT)?];
        let (mut array, turned) =
            (ctx.array((SHAPE[0], SHAPE[1]))?, Strided::packed(values, SHAPE)?.permute([1, 0])?);
        waiter.wait_value(&flag, WaitUntil::Equal(1))?;
        // A child that is stuck shows how far it came.
        dbg!(copier.queue(&waiter, turned, &mut copies[0]))?;
        // This stream is stuck only by way of the buffer.
        dbg!(copier.queue(&follower, turned, &mut copies[0]))?;
        // Without staging memory, the driver takes at once only parts that have no gaps on the host.
        let upside_down = Strided::packed(values, [SHAPE[1], SHAPE[0]])?.flip(0)?;
        dbg!(copier.queue(&waiter, upside_down, &mut array))?;
        let (mut batch, from) = (Batch::new(), turned.split_at(1, 40)?);
        let to = StridedMut::packed(&mut copies[1], turned.shape())?.split_at(1, 40)?;
        batch.push_strided(from.0, to.0).and_then(|()| batch.push_strided(from.1, to.1))?;
        dbg!(copier.queue_batch(&waiter, batch))?;
        dbg!(copier.copy(turned, &mut copies[2]))?;
        writer.write_value(&mut flag, 1)?;
        assert!(copies.iter().all(|copy| ctx.download(copy).unwrap() == transposed(values)));
        assert!(ctx.download(&array)?.chunks(SHAPE[0]).eq(values.rchunks(SHAPE[0])));
        Ok(())
    })
}

#[test]
fn a_download_is_queued_before_the_value_that_a_stream_waits_for_is_written() -> Outcome {
    passes_in_a_child(|| {
        let (ctx, values) = (context(), random::<u32>(COUNT, 4));
        let (copier, mut flag, device) = (Copier::new(&ctx)?, ctx.buffer::<u32>(1)?, ctx.upload(&values)?);
        let (waiter, writer, mut pinned) = (ctx.stream()?, ctx.stream()?, ctx.pinned::<u32>(COUNT)?);
        // The driver itself waits for a download into pageable memory, but not for one into a page-locked slice.
        let slice = pinned.as_mut_slice()?;
        waiter.scope(|scope| {
            waiter.wait_value(&flag, WaitUntil::Equal(1))?;
            copier.queue_scoped(scope, Strided::packed(&device, SHAPE)?.permute([1, 0])?, &mut *slice)?;
            writer.write_value(&mut flag, 1)
        })?;
        assert!(*slice == transposed(&values));
        Ok(())
    })
}
