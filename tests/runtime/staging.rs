//! One busy stream never holds up another by way of staging memory.

use cuda_params::host::Probe;
use cuda_params::*;

use crate::child::passes_in_a_child;
use crate::common::{Outcome, context, cramped, random};
use crate::scene::Scene;

/// Eight pinned buffers of this size, which is the least.
const BUFFER_BYTES: usize = 4096;

#[test]
fn uploads_go_ahead_before_the_value_that_a_stream_waits_for_is_written() -> Outcome {
    passes_in_a_child(|| {
        let ctx = cramped(&context(), Some(Route::Pipeline))?;
        let bytes = &*random::<u8>(11 * BUFFER_BYTES, 1).leak();
        let mut flag = ctx.buffer::<u32>(1)?;
        let [waiter, follower, writer] = [ctx.stream()?, ctx.stream()?, ctx.stream()?];
        let mut copies = [ctx.buffer(bytes.len())?, ctx.buffer(bytes.len())?, ctx.buffer(bytes.len())?];
        waiter.wait_value(&flag, WaitUntil::Equal(1))?;
        waiter.copy(&bytes[..BUFFER_BYTES], copies[0].view_mut().crop(0, BUFFER_BYTES)?)?;
        // This stream is stuck only by way of the buffer.
        follower.copy(bytes, &mut copies[0])?;
        waiter.copy(bytes, &mut copies[1])?;
        ctx.copy(bytes, &mut copies[2])?;
        writer.write_value(&mut flag, 1)?;
        assert!(copies.iter().all(|copy| ctx.download(copy).unwrap() == bytes));
        Ok(())
    })
}

#[test]
fn copies_go_ahead_while_a_busy_stream_has_all_the_staging_memory() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let bytes = &*random::<u8>(8 * BUFFER_BYTES, 2).leak();
    let ctx = cramped(ctx, Some(Route::Pipeline))?;
    let busy = ctx.stream()?;
    let free = ctx.stream()?;
    let mut stuck = ctx.buffer(bytes.len())?;
    let mut device = ctx.pitched::<u8>((3, bytes.len() / 4))?;
    let rgb = View::pitched(bytes, device.extent(), 4)?;
    let mut back = [vec![0; 3 * bytes.len() / 4], vec![0; 3 * bytes.len() / 4]];
    gate.hold_up(&busy)?;
    busy.copy(bytes, &mut stuck)?;
    let probe = Probe::start();
    ctx.copy(rgb, &mut device)?;
    ctx.copy(&device, &mut back[0])?;
    free.scope(|scope| {
        scope.copy(rgb, &mut device)?;
        scope.copy(&device, &mut back[1])
    })?;
    assert!(!probe.calls().iter().any(|call| call.contains("Alloc")));
    gate.open();
    let expected: Vec<_> = bytes.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect();
    assert!(back == [expected.clone(), expected] && ctx.download(&stuck)? == bytes);
    Ok(())
}

#[test]
fn a_small_pageable_copy_behind_a_busy_stream_does_not_hold_up_the_drivers_own() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let bytes = &*random::<u8>(8 << 20, 3).leak();
    let busy = ctx.stream()?;
    let mut stuck = ctx.buffer(96 << 10)?;
    let mut device = ctx.buffer(bytes.len())?;
    let few = &bytes[..96 << 10];
    gate.hold_up(&busy)?;
    busy.copy(few, &mut stuck)?;
    let mut batch = Batch::new();
    batch.push(few, &mut stuck)?;
    busy.copy_batch(batch)?;
    ctx.submit(Memcpy2D::new(bytes, &mut device)?)?;
    gate.open();
    assert!(ctx.download(&stuck)? == few && ctx.download(&device)? == bytes);
    Ok(())
}

#[test]
fn gathers_never_wait_for_a_busy_stream_not_even_their_own() -> Outcome {
    const TILES: usize = 500;
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let pixels = random::<u8>(600 * 4, 4);
    let ctx = cramped(ctx, None)?;
    let busy = ctx.stream()?;
    let free = ctx.stream()?;
    let picture = ctx.upload(View::packed(&pixels, (600, 4))?)?;
    let mut stacks = (0..14).map(|_| ctx.buffer::<u8>((37, 3, TILES))).collect::<Result<Vec<_>, _>>()?;
    let origins = |first: usize| (first..first + TILES).map(|x| (x, x % 2));
    gate.hold_up(&busy)?;
    for (first, stack) in stacks.iter_mut().enumerate() {
        let boxes = picture.view().boxes((37, 3), origins(first))?;
        match first {
            12 => free.copy(boxes, stack).and_then(|()| free.synchronize()),
            13 => ctx.copy(boxes, stack),
            _ => busy.copy(boxes, stack),
        }?;
    }
    gate.open();
    for (first, stack) in stacks.iter().enumerate() {
        let rows = origins(first).flat_map(|(x, y)| (y..y + 3).map(move |y| y * 600 + x));
        assert!(
            ctx.download(stack)?.iter().eq(rows.flat_map(|start| &pixels[start..start + 37])),
            "stack {first}"
        );
    }
    Ok(())
}

#[test]
fn the_packed_route_goes_ahead_while_a_busy_stream_has_the_devices_staging_memory() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let bytes = random::<u8>(4 * 5000, 5);
    let ctx = cramped(ctx, Some(Route::Packed))?;
    let busy = ctx.stream()?;
    let device = ctx.upload(&bytes)?;
    let rgb = View::pitched(&device, (3, 5000), 4)?;
    let mut stuck = ctx.pinned(3 * 5000)?;
    let mut free = ctx.pinned(3 * 5000)?;
    gate.hold_up(&busy)?;
    // There are two buffers.
    busy.copy(rgb, &mut stuck)?;
    ctx.stream()?.copy(rgb, &mut stuck)?;
    ctx.copy(rgb, &mut free)?;
    gate.open();
    assert!(free.as_slice()?.iter().eq(bytes.chunks(4).flat_map(|pixel| &pixel[..3])));
    assert!(stuck.as_slice()? == free.as_slice()?);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_batch_whose_last_member_is_refused_writes_nothing() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let ones = [1_u8; 64];
    let mut of_the_host_back_end = Context::host()?.buffer::<u8>(64)?;
    let mut first = ctx.buffer::<u8>(64)?;
    let mut batch = Batch::new();
    batch.push(&ones, &mut first)?;
    batch.push(&ones, &mut of_the_host_back_end)?;
    assert_eq!(ctx.copy_batch(batch), Err(Error::WrongBackend));
    assert_eq!(ctx.download(&first)?, [0; 64]);
    Ok(())
}

#[test]
fn a_download_that_waits_does_not_keep_another_thread_from_the_rest_of_its_buffer() -> Outcome {
    passes_in_a_child(|| {
        let ctx = cramped(&context(), Some(Route::Pipeline))?;
        let waiter = ctx.stream()?;
        let writer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let mut volume = ctx.buffer::<u32>((4, 4, 4))?;
        let mut seen = [9; 32];
        // These interleave.
        let (top, mut bottom) = volume.view_mut().split_at(Axis::Y, 2)?;
        waiter.wait_value(&flag, WaitUntil::Equal(1))?;
        std::thread::scope(|threads| {
            let download = threads.spawn(|| waiter.scope(|scope| scope.copy(&top, &mut seen)));
            // Most likely the download is waiting by then. The test holds either way.
            std::thread::sleep(std::time::Duration::from_millis(100));
            writer.fill(&mut bottom, 1)?;
            writer.write_value(&mut flag, 1)?;
            download.join().unwrap()
        })?;
        assert_eq!((seen, ctx.download(&bottom)?), ([0; 32], vec![1; 32]));
        Ok(())
    })
}

#[test]
fn behind_a_wait_for_a_value_the_host_does_not_wait_for_the_indices() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let stream = ctx.stream()?;
        let writer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let ids = ctx.upload(&[3, 1])?;
        let values = ctx.upload(&[7, 8])?;
        let mut cells = [0; 4];
        let bare = ctx.with_options(CopyOptions::new().kernels(false))?;
        let refused = bare.graph().copy(Strided::packed(&values, [2])?.select(0, &ids)?, &mut ctx.buffer(2)?);
        assert_eq!(refused, Err(Error::UnreadableIndices));
        stream.scope(|scope| {
            scope.wait_value(&flag, WaitUntil::Equal(1))?;
            let queued = scope.copy(&values, StridedMut::packed(&mut cells, [4])?.select(0, &ids)?);
            writer.write_value(&mut flag, 1).and(queued)
        })?;
        assert_eq!(cells, [0, 8, 0, 7]);
        Ok(())
    })
}

#[test]
fn behind_a_wait_for_a_value_a_selection_needs_no_staging_buffer_and_touches_only_its_own_bytes() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let mut slice = [1, 2, 3, 4];
        let bare = ctx.with_options(CopyOptions::new().kernels(false))?.stream()?;
        let stream = ctx.stream()?;
        let writer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let ids = ctx.upload(&[1, 0])?;
        let values = ctx.upload(&[7, 8])?;
        let mut cells = ctx.buffer::<u16>(3)?;
        bare.wait_value(&flag, WaitUntil::Equal(1))?;
        for value in 1..=20 {
            bare.fill(StridedMut::packed(&mut cells, [3])?.select(0, &[0, 2])?, 0x100 + value)?;
        }
        let (_, to) = StridedMut::packed(&mut slice, [4])?.select_pair(0, &[0, 2], &[3, 1])?;
        stream.scope(|scope| {
            scope.wait_value(&flag, WaitUntil::Equal(1))?;
            let queued = scope.copy(Strided::packed(&values, [2])?.select(0, &ids)?, to);
            writer.write_value(&mut flag, 1).and(queued)
        })?;
        assert_eq!((ctx.download(&cells)?, slice), (vec![0x114, 0, 0x114], [1, 7, 3, 8]));
        Ok(())
    })
}

#[test]
fn in_a_scope_behind_a_wait_for_a_value_no_download_goes_to_the_driver() -> Outcome {
    let ctx = Context::host()?;
    let stream = ctx.stream()?;
    let writer = ctx.stream()?;
    let mut flag = ctx.buffer::<u32>(1)?;
    let values = ctx.upload(&[7, 8])?;
    let mut seen = [0; 2];
    stream.scope(|scope| {
        scope.wait_value(&flag, WaitUntil::Equal(1))?;
        let probe = Probe::start();
        let queued = scope.copy(&values, &mut seen);
        let calls = probe.calls();
        writer.write_value(&mut flag, 1)?;
        assert!(!calls.contains(&"cuMemcpyDtoHAsync"), "a real driver would block in it");
        queued
    })?;
    assert_eq!(seen, [7, 8]);
    Ok(())
}
