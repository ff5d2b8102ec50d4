//! Work waits for all that conflicts with it, and for nothing else.

use std::sync::{Barrier, Mutex, MutexGuard, PoisonError};

use cuda_params::host::Probe;
use cuda_params::*;

use crate::common::{Outcome, on_gpu};
use crate::scene::{Scene, kernel};

fn count(probe: &Probe, function: &str) -> usize {
    probe.calls().into_iter().filter(|&call| call == function).count()
}

/// Each free on the host back end looks at all the queued work of the process, so these are slow side by side.
fn take_turn_among_the_large() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[test]
fn a_graph_launch_and_another_threads_use_of_its_buffer_are_ordered() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let length = if on_gpu() { 1 << 22 } else { 4 };
    let mut shared = ctx.buffer::<u32>(length)?;
    let mut copy = ctx.buffer::<u32>(length)?;
    let mut builder = ctx.graph();
    builder.fill(&mut shared, 1)?;
    builder.copy(&shared, &mut copy)?;
    let mut graph = builder.build()?;
    let streams = [ctx.stream()?, ctx.stream()?];
    let start = Barrier::new(2);
    for round in 0..300 {
        let gate = scene.gate()?;
        streams.iter().try_for_each(|stream| gate.hold_up(stream))?;
        let waits = |work: &mut dyn FnMut() -> Result<(), Error>| {
            let probe = Probe::start();
            start.wait();
            work().map(|()| count(&probe, "cuStreamWaitEvent"))
        };
        let (first, second) = std::thread::scope(|threads| {
            let launch = threads.spawn(|| waits(&mut || graph.launch(&streams[0])));
            (waits(&mut || streams[1].fill(&mut shared, 2)), launch.join().unwrap())
        });
        gate.open();
        assert!(first? + second? == 1 || on_gpu(), "neither waited for the other in round {round}");
        let shared = ctx.download(&shared)?;
        let copy = ctx.download(&copy)?;
        assert!(shared.iter().all(|&value| value == shared[0]) && copy.iter().all(|&value| value == 1));
    }
    Ok(())
}

#[test]
fn a_buffer_does_not_keep_the_streams_that_used_it() -> Outcome {
    const BUFFERS: usize = 20_000;
    let _turn = take_turn_among_the_large();
    let scene = Scene::new()?;
    let mut buffers = (0..BUFFERS).map(|_| scene.ctx.buffer::<u32>(1)).collect::<Result<Vec<_>, _>>()?;
    let free_bytes = scene.ctx.memory_info()?.free_bytes;
    let probe = Probe::start();
    (1..).zip(&mut buffers).try_for_each(|(value, buffer)| scene.ctx.stream()?.fill(buffer, value))?;
    assert!(free_bytes.saturating_sub(scene.ctx.memory_info()?.free_bytes) < 100 << 20);
    assert!(on_gpu() || count(&probe, "cuStreamDestroy") == BUFFERS);
    assert_eq!(scene.ctx.download(&buffers[77])?, [78]);
    Ok(scene.ctx.synchronize()?)
}

#[test]
fn a_wait_for_pinned_memory_does_not_cover_later_work() -> Outcome {
    for waits_for_the_context in [false, true] {
        let scene = Scene::new()?;
        let ctx = &scene.ctx;
        let mut gate = scene.gate()?;
        let stream = ctx.stream()?;
        let other = ctx.stream()?;
        let source = ctx.upload(&[5_u32; 4])?;
        let mut sliced = ctx.pinned(4)?;
        let mut read = ctx.pinned(4)?;
        let mut copy = ctx.buffer(4)?;
        stream.copy(&source, &mut sliced)?;
        stream.copy(&source, &mut read)?;
        if waits_for_the_context {
            ctx.synchronize()?;
        }
        gate.hold_up_unexposed(&stream)?;
        assert_eq!(sliced.as_slice()?, [5; 4]);
        other.copy(&read, &mut copy)?;
        assert_eq!(ctx.download(&copy)?, [5; 4]);
        gate.open();
    }
    Ok(())
}

#[test]
fn a_wait_for_the_context_settles_every_use_before_it() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let mut gate = scene.gate()?;
    let stream = ctx.stream()?;
    let mut buffer = ctx.buffer::<u32>(4)?;
    stream.fill(&mut buffer, 5)?;
    ctx.synchronize()?;
    gate.hold_up_unexposed(&stream)?;
    assert_eq!(ctx.download(&buffer)?, [5; 4]);
    gate.open();
    Ok(())
}

#[test]
fn a_wait_does_not_cover_what_others_queue_through_the_raw_handle() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let stream = ctx.stream()?;
    let mut before = ctx.buffer::<u32>(4)?;
    let mut after = ctx.buffer::<u32>(4)?;
    stream.fill(&mut before, 5)?;
    // SAFETY: `stream` outlives the wrapper.
    let theirs = unsafe { Stream::from_raw(ctx, stream.as_raw(), ())? };
    stream.fill(&mut after, 6)?;
    gate.hold_up(&theirs)?;
    assert_eq!((ctx.download(&before)?, ctx.download(&after)?), (vec![5; 4], vec![6; 4]));
    gate.open();
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_drop_of_a_texture_does_not_wait_for_later_work() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let stream = ctx.stream()?;
    let array = ctx.array::<[u8; 4]>((1, 1))?;
    let mut out = ctx.buffer::<[u8; 4]>(1)?;
    // SAFETY: nvcc made the text.
    let sample = unsafe { ctx.load_ptx(include_str!("../../examples/kernels/examples.ptx")) }?
        .kernel("sample_rgba")?;
    let texture = array.texture(Sampler::new())?;
    // SAFETY: the kernel takes a texture, and room for so many texels.
    unsafe { stream.launch(&sample, Grid::new(1, 1), (&texture, &mut out, 1_u32, 1_u32))? };
    gate.hold_up(&stream)?;
    drop(texture);
    gate.open();
    Ok(())
}

#[test]
fn disjoint_parts_of_one_allocation_do_not_wait_for_each_other() -> Outcome {
    for axis in [Axis::X, Axis::Y, Axis::Z] {
        let scene = Scene::new()?;
        let ctx = &scene.ctx;
        let gate = scene.gate()?;
        // Rows within slices interleave with no one pitch, so those halves are of a single slice.
        let extent = Extent::from((8, 8, if axis == Axis::Y { 1 } else { 8 }));
        let busy = ctx.stream()?;
        let free = ctx.stream()?;
        let ones = ctx.upload(&vec![1_u32; extent.count()? / 2])?;
        let mut buffer = ctx.pitched::<u32>(extent)?;
        let mut array = ctx.array::<u32>((8, 8, extent.depth))?;
        let (left, mut right) = buffer.view_mut().split_at(axis, 4)?;
        let (front, mut back) = array.view_mut().split_at(axis, 4)?;
        gate.hold_up(&busy)?;
        busy.fill(left, 2)?;
        busy.copy(&ones, front)?;
        free.fill(&mut right, 3)?;
        free.copy(&right, &mut back)?;
        assert!(ctx.download(&back)?.iter().all(|&value| value == 3));
        gate.open();
        let sum = |values: Vec<u32>| values.iter().sum::<u32>() as usize * 2 / extent.count().unwrap();
        assert_eq!((sum(ctx.download(&buffer)?), sum(ctx.download(&array)?)), (2 + 3, 1 + 3));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn kernels_on_the_halves_of_one_buffer_run_side_by_side() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let busy = ctx.stream()?;
    let free = ctx.stream()?;
    let store = kernel(ctx, "store")?;
    let mut buffer = ctx.buffer::<u32>(2)?;
    let (left, mut right) = buffer.view_mut().split_at(Axis::X, 1)?;
    gate.hold_up(&busy)?;
    // SAFETY: the kernel writes one word.
    unsafe {
        busy.launch(&store, Grid::new(1, 1), (left,))?;
        free.launch(&store, Grid::new(1, 1), (right.view_mut(),))?;
    }
    assert_eq!(ctx.download(&right)?, [1]);
    gate.open();
    assert_eq!(ctx.download(&buffer)?, [1, 1]);
    Ok(())
}

#[test]
fn the_stages_of_a_pipeline_go_on_while_one_frame_is_stuck() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let mut gate = scene.gate()?;
    let [upload, work, download] = [ctx.stream()?, ctx.stream()?, ctx.stream()?];
    // Each row is a slot.
    let mut input = ctx.pinned::<u32>((4, 3))?;
    let mut output = ctx.pinned::<u32>((4, 3))?;
    let mut before = ctx.buffer::<u32>((4, 3))?;
    let mut after = ctx.buffer::<u32>((4, 3))?;
    input.as_mut_slice()?.copy_from_slice(&[[1; 4], [2; 4], [3; 4]].concat());
    for slot in 0..3 {
        upload.copy(input.view().slice(Axis::Y, slot)?, before.view_mut().slice(Axis::Y, slot)?)?;
        if slot == 1 {
            gate.hold_up_unexposed(&work)?;
        }
        work.copy(before.view().slice(Axis::Y, slot)?, after.view_mut().slice(Axis::Y, slot)?)?;
    }
    for slot in 0..3 {
        download.copy(after.view().slice(Axis::Y, slot)?, output.view_mut().slice(Axis::Y, slot)?)?;
    }
    assert_eq!(ctx.download(output.view().slice(Axis::Y, 0)?)?, [1; 4]);
    upload.synchronize()?;
    gate.open();
    assert_eq!(output.as_slice()?, input.as_slice()?);
    Ok(())
}

#[test]
fn each_of_thousands_of_readers_costs_a_few_calls() -> Outcome {
    const READERS: usize = 4000;
    let _turn = take_turn_among_the_large();
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let producer = ctx.stream()?;
    let mut source = ctx.buffer::<u32>(1)?;
    let mut copies = ctx.buffer::<u32>(READERS)?;
    let readers = (0..READERS).map(|_| ctx.stream()).collect::<Result<Vec<_>, _>>()?;
    // A GPU's command queues hold only so much, and it counts no calls.
    if !on_gpu() {
        gate.hold_up(&producer)?;
    }
    producer.fill(&mut source, 9)?;
    let probe = Probe::start();
    readers
        .iter()
        .zip(copies.view_mut().tiles(1)?)
        .try_for_each(|(reader, copy)| reader.copy(&source, copy))?;
    assert!(probe.calls().len() < 20 * READERS, "{} calls", probe.calls().len());
    gate.open();
    producer.fill(&mut source, 10)?;
    assert_eq!(ctx.download(&copies)?, [9; READERS]);
    Ok(())
}

#[test]
fn copies_that_nobody_waits_for_hold_few_events() -> Outcome {
    let _turn = take_turn_among_the_large();
    let ctx = Context::host()?;
    let stream = ctx.stream()?;
    let source = ctx.upload(&[1_u8])?;
    let mut pinned = ctx.pinned::<u8>(20_000)?;
    let probe = Probe::start();
    pinned.view_mut().tiles(1)?.try_for_each(|byte| stream.copy(&source, byte))?;
    assert!(probe.live_objects() < 400, "{} events", probe.live_objects());
    assert_eq!(pinned.as_slice()?, [1; 20_000]);
    Ok(())
}

#[test]
fn temporaries_do_not_wait_for_an_unrelated_stream() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let busy = ctx.stream()?;
    let free = ctx.stream()?;
    let mut buffer = ctx.upload(&[1_u32, 2, 3, 4])?;
    gate.hold_up(&busy)?;
    let array = ctx.array::<u32>((64, 64))?;
    ctx.copy_within(&mut buffer, 0, 1, 3)?;
    free.copy_within(&mut buffer, 0, 1, 3)?;
    assert_eq!((ctx.download(&buffer)?, ctx.download(&array)?), (vec![1, 1, 1, 2], vec![0; 64 * 64]));
    gate.open();
    Ok(())
}

#[test]
fn an_overlapping_copy_can_be_queued_behind_a_wait_for_a_value() -> Outcome {
    crate::child::passes_in_a_child(|| {
        let ctx = crate::common::context();
        let waiter = ctx.stream()?;
        let writer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let mut buffer = ctx.upload(&[1_u32, 2, 3, 4])?;
        let probe = Probe::start();
        waiter.wait_value(&flag, WaitUntil::Equal(1))?;
        ctx.copy_within(&mut buffer, 0, 1, 3)?;
        waiter.copy_within(&mut buffer, 0, 1, 3)?;
        writer.write_value(&mut flag, 1)?;
        assert_eq!((ctx.download(&buffer)?, probe.faults()), (vec![1, 1, 1, 2], vec![]));
        Ok(())
    })
}

#[test]
fn the_nodes_of_a_graph_are_ordered_by_the_bytes_that_they_share() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let mut builder = scene.ctx.graph();
    let mut buffer = ctx.buffer::<u32>(4)?;
    let (mut left, mut right) = buffer.view_mut().split_at(Axis::X, 2)?;
    builder.fill(&mut left, 1)?;
    builder.fill(&mut right, 2)?;
    builder.copy(left.view().crop(1, 1)?, right.view_mut().crop(0, 1)?)?;
    builder.fill(left.crop(1, 1)?, 3)?;
    builder.build()?.launch(&ctx.stream()?)?;
    assert_eq!(ctx.download(&buffer)?, [1, 3, 1, 2]);
    Ok(())
}

#[test]
fn the_per_thread_stream_is_each_threads_own_and_their_work_stays_in_order() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let length = if on_gpu() { 1 << 22 } else { 4 };
    // SAFETY: the driver owns these streams.
    let stream = unsafe { Stream::from_raw(ctx, raw::CU_STREAM_PER_THREAD, ())? };
    let mut first = ctx.buffer::<u32>(length)?;
    let mut second = ctx.buffer::<u32>(length)?;
    for value in 1..20 {
        std::thread::scope(|threads| threads.spawn(|| stream.fill(&mut first, value)).join().unwrap())?;
        stream.copy(&first, &mut second)?;
        assert_eq!(ctx.download(second.view().crop(length - 1, 1)?)?, [value]);
    }
    // A scope waits for its own thread's stream only.
    let mut seen = vec![0; length];
    let elsewhere = stream.scope(|scope| {
        std::thread::scope(|threads| threads.spawn(|| scope.copy(&first, &mut seen)).join().unwrap())
    });
    assert_eq!(elsewhere, Err(Error::PerThreadStream));
    Ok(())
}

#[test]
fn streams_that_take_turns_enter_the_context_twice_a_turn_and_make_no_new_events() -> Outcome {
    let ctx = Context::host()?;
    let streams = [ctx.stream()?, ctx.stream()?];
    let mut shared = ctx.buffer::<u8>(64)?;
    // A stream keeps spare events only while some of its work is remembered.
    let mut own = [ctx.buffer::<u8>(64)?, ctx.buffer::<u8>(64)?];
    streams.iter().zip(&mut own).try_for_each(|(stream, own)| stream.fill(own, 1))?;
    let mut take_turns =
        || streams.iter().cycle().take(10).try_for_each(|stream| stream.fill(&mut shared, 1));
    take_turns()?;
    let probe = Probe::start();
    take_turns()?;
    assert_eq!(
        ["cuStreamWaitEvent", "cuCtxPushCurrent", "cuEventCreate"].map(|call| count(&probe, call)),
        [10, 20, 0]
    );
    Ok(())
}
