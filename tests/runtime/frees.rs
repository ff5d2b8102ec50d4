//! A free waits for no unrelated work, and its memory comes back all the same.

use std::time::Duration;

use cuda_params::*;

use crate::child::passes_in_a_child;
use crate::common::{Outcome, context, on_gpu};
use crate::scene::{Scene, TheirGraph, kernel};

/// Never ends if `condition` never holds, so it is for a child with a watchdog.
fn wait_until(condition: impl Fn() -> bool) {
    while !condition() {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn free_bytes(ctx: &Context) -> usize {
    ctx.memory_info().unwrap().free_bytes
}

#[test]
fn the_drop_of_a_device_buffer_waits_for_no_other_stream() -> Outcome {
    const BYTES: usize = 32 << 20;
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let busy = ctx.stream()?;
    let free = ctx.stream()?;
    let packed = ctx.buffer::<u8>(BYTES)?;
    let mut pitched = ctx.pitched::<u8>((100, 100))?;
    let before = free_bytes(ctx);
    gate.hold_up(&busy)?;
    free.fill(&mut pitched, 1)?;
    drop((packed, pitched));
    assert!(free_bytes(ctx) >= before + BYTES);
    gate.open();
    Ok(())
}

#[test]
fn the_drop_of_a_device_buffer_waits_for_no_later_work_on_its_stream() -> Outcome {
    const BYTES: usize = 32 << 20;
    passes_in_a_child(|| {
        let scene = Scene::new()?;
        let ctx = &scene.ctx;
        let mut gate = scene.gate()?;
        let stream = ctx.stream()?;
        let source = ctx.upload(&vec![5_u8; BYTES])?;
        let mut copy = ctx.buffer::<u8>(4)?;
        let before = free_bytes(ctx);
        stream.copy(source.view().crop(0, 4)?, &mut copy)?;
        gate.hold_up_unexposed(&stream)?;
        drop(source);
        gate.open();
        // This is the driver's own figure, which frees nothing.
        let mut free = 0;
        let mut total = 0;
        while free < before + BYTES / 2 {
            // SAFETY: the call only writes the two sizes.
            ctx.with_current(|driver| Ok(unsafe { driver.cuMemGetInfo(&mut free, &mut total) }?))?;
            std::thread::yield_now();
        }
        assert_eq!(ctx.download(&copy)?, [5; 4]);
        Ok(())
    })
}

#[test]
fn an_allocation_that_fails_first_waits_for_the_frees_that_are_on_their_way() -> Outcome {
    let ctx = Context::host()?;
    let probe = host::Probe::start();
    let stream = ctx.stream()?;
    let mut first = ctx.buffer::<u8>(4)?;
    let mut second = ctx.buffer::<u8>(4)?;
    let blocker = ctx.stream()?;
    let mut word = ctx.pinned::<u32>(1)?;
    // SAFETY: the word outlives the wait.
    unsafe { ctx.driver().cuStreamWaitValue32(blocker.as_raw(), word.device_ptr(), 1, 0)? };
    let mut event = ctx.event(Default::default())?;
    blocker.record(&mut event)?;
    stream.wait(&event)?;
    stream.fill(&mut first, 1)?;
    stream.fill(&mut second, 1)?;
    drop(first);
    std::thread::scope(|threads| {
        let too_large = threads.spawn(|| (ctx.buffer::<u8>(1 << 40).unwrap_err().code(), free_bytes(&ctx)));
        std::thread::sleep(Duration::from_millis(30));
        assert!(!too_large.is_finished());
        word.as_mut_slice().unwrap()[0] = 1;
        let total = ctx.memory_info().unwrap().total_bytes;
        assert_eq!(too_large.join().unwrap(), (Some(raw::CUDA_ERROR_OUT_OF_MEMORY), total - 4));
    });
    assert_eq!(probe.faults(), Vec::<String>::new());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_loop_can_allocate_and_drop_most_of_the_device() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let slow = kernel(ctx, "slow_increment")?;
    let mut count = ctx.buffer::<u32>(1)?;
    let words = free_bytes(ctx) / 7;
    for _ in 0..6 {
        let mut large = ctx.buffer::<u32>(words)?;
        // SAFETY: the kernel takes one word and a time.
        unsafe {
            stream.launch(&slow, Grid::new(1, 1), (&mut large, 0_u64))?;
            stream.launch(&slow, Grid::new(1, 1), (&mut count, 100_000_000_u64))?;
        }
    }
    assert_eq!(ctx.download(&count)?, [6]);
    Ok(())
}

/// One of each thing that the driver frees only after all the work in its context.
fn every_kind(ctx: &Context, witness: std::sync::Arc<[u8]>) -> Result<Vec<Box<dyn Send>>, Error> {
    let mipmap = ArrayDesc::builder(Format::of::<f32>(), (8, 8)).all_levels().build()?;
    let mut all: Vec<Box<dyn Send>> = vec![
        Box::new(ctx.buffer::<u8>(64)?),
        Box::new(ctx.pinned::<u8>(64)?),
        Box::new(ctx.managed::<u8>(64)?),
        Box::new(ctx.array::<f32>((8, 8))?.texture(Sampler::new())?),
        Box::new(ctx.create_array(&mipmap)?),
        Box::new(ctx.register_read_only(witness)?),
    ];
    if on_gpu() {
        all.push(Box::new(kernel(ctx, "store")?));
    }
    Ok(all)
}

#[test]
fn no_drop_holds_up_the_producer_that_a_stream_waits_for() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let witness = std::sync::Arc::<[u8]>::from([0; 64]);
        let waiter = ctx.stream()?;
        let producer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let all = every_kind(&ctx, witness.clone())?;
        waiter.wait_value(&flag, WaitUntil::Equal(1))?;
        std::thread::spawn(move || drop(all)).join().unwrap();
        assert_eq!(
            std::sync::Arc::strong_count(&witness),
            2,
            "registered memory was let go while it was locked"
        );
        producer.copy(&ctx.upload(&[1_u32])?, &mut flag)?;
        waiter.synchronize()?;
        wait_until(|| std::sync::Arc::strong_count(&witness) == 1);
        Ok(())
    })
}

#[test]
fn the_free_of_what_a_capture_held_does_not_hold_up_a_producer() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let waiter = ctx.stream()?;
        let producer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let array = ctx.array::<u32>(4)?;
        let mut buffer = ctx.buffer::<u32>(4)?;
        let (graph, captured) = TheirGraph::capture(&producer, || {
            producer.add_to_capture(|capture| capture.copy(&array, &mut buffer))
        })?;
        drop((captured?, array, buffer));
        let before = free_bytes(&ctx);
        waiter.wait_value(&flag, WaitUntil::Equal(1))?;
        drop(graph);
        std::thread::sleep(Duration::from_millis(100));
        producer.copy(&ctx.upload(&[1_u32])?, &mut flag)?;
        waiter.synchronize()?;
        wait_until(|| on_gpu() || free_bytes(&ctx) == before + 16);
        Ok(())
    })
}

#[test]
fn a_replaced_node_holds_only_the_temporary_that_it_uses() -> Outcome {
    let step = if on_gpu() { 1 << 20 } else { 1 << 10 };
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let mut buffer = ctx.buffer::<u8>(203 * step)?;
    let mut builder = ctx.graph();
    let node = builder.node(|node| node.copy_within(&mut buffer, 0, 1, 2))?;
    let mut graph = builder.build()?;
    let before = free_bytes(ctx);
    for steps in (1..=200).chain([150, 20]) {
        graph.replace(node, |node| node.copy_within(&mut buffer, 0, 1, steps * step))?;
        graph.launch(&stream)?;
        let held = before.saturating_sub(free_bytes(ctx));
        assert!(held <= 2 * (steps + 4) * step, "{held} B are held for {steps} steps");
    }
    Ok(())
}

#[test]
fn owners_whose_free_was_put_off_are_dropped_apart_from_the_programs_calls() -> Outcome {
    struct Owner(Vec<u8>, std::sync::mpsc::Sender<std::thread::ThreadId>);

    impl AsMut<[u8]> for Owner {
        fn as_mut(&mut self) -> &mut [u8] {
            &mut self.0
        }
    }

    impl Drop for Owner {
        fn drop(&mut self) {
            self.1.send(std::thread::current().id()).unwrap();
            panic!("on purpose");
        }
    }

    passes_in_a_child(|| {
        let ctx = context();
        let (sender, dropped_on) = std::sync::mpsc::channel();
        let stalled = ctx.stream()?;
        let writer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        for round in 1..3 {
            let registered = ctx.register(Owner(vec![0; 4096], sender.clone())).map_err(Error::from)?;
            stalled.wait_value(&flag, WaitUntil::Equal(round))?;
            drop(registered);
            writer.write_value(&mut flag, round).and(stalled.synchronize())?;
            drop(ctx.pinned::<u8>(1)?);
            assert_ne!(dropped_on.recv()?, std::thread::current().id());
        }
        Ok(())
    })
}
