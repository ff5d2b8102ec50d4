//! A graph that is launched again and again stays in order with the other uses of its memory.

use cuda_params::host::Probe;
use cuda_params::*;

use crate::common::Outcome;
use crate::scene::Scene;

/// Enough that work which lacked its order would overtake.
const BYTES: usize = 8 << 20;

/// A graph that copies the first buffer to the second. Its launches so far have finished.
fn launched(ctx: &Context, stream: &Stream) -> Result<(Graph, NodeId, [DeviceBuffer<u8>; 2]), Error> {
    let input = ctx.buffer(BYTES)?;
    let mut output = ctx.buffer(BYTES)?;
    let mut builder = ctx.graph();
    let node = builder.node(|node| node.copy(&input, &mut output))?;
    let mut graph = builder.build()?;
    graph.launch(stream)?;
    stream.synchronize()?;
    Ok((graph, node, [input, output]))
}

fn last_byte(ctx: &Context, buffer: &DeviceBuffer<u8>) -> Result<u8, Error> {
    Ok(ctx.download(buffer.view().crop(BYTES - 1, 1)?)?[0])
}

#[test]
fn a_later_launch_comes_between_a_write_of_its_input_and_a_read_of_its_output() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let [stream, other] = [scene.ctx.stream()?, scene.ctx.stream()?];
    let (mut graph, _, [mut input, output]) = launched(ctx, &stream)?;
    for value in 1..4 {
        other.fill(&mut input, value)?;
        graph.launch(&stream)?;
        other.fill(&mut input, 0)?;
        other.synchronize()?;
        assert_eq!(last_byte(ctx, &output)?, value);
    }
    Ok(())
}

#[test]
fn two_graphs_on_two_streams_take_turns_on_the_memory_that_they_share() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let streams = [scene.ctx.stream()?, scene.ctx.stream()?];
    let mut row = ctx.upload(&Vec::from_iter(0..=200_u8))?;
    let mut spare = ctx.buffer::<u8>(201)?;
    let mut turn = ctx.graph();
    let mut back = ctx.graph();
    turn.copy(row.view().crop(1, 200)?, spare.view_mut().crop(0, 200)?)?;
    turn.copy(row.view().crop(0, 1)?, spare.view_mut().crop(200, 1)?)?;
    back.copy(&spare, &mut row)?;
    let mut graphs = [turn.build()?, back.build()?];
    for _ in 0..150 {
        graphs.iter_mut().zip(&streams).try_for_each(|(graph, stream)| graph.launch(stream))?;
    }
    assert_eq!(ctx.download(&row)?, Vec::from_iter((150..=200).chain(0..150)));
    Ok(())
}

#[test]
fn memory_that_leaves_a_graph_keeps_its_order_with_the_last_launch() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let (mut graph, node, [mut input, output]) = launched(ctx, &stream)?;
    ctx.fill(&mut input, 7)?;
    graph.launch(&stream)?;
    graph.replace(node, |_| Ok(()))?;
    assert_eq!(last_byte(ctx, &output)?, 7);
    Ok(())
}

#[test]
fn memory_that_has_left_a_graph_does_not_wait_for_later_launches() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let mut gate = scene.gate()?;
    let stream = ctx.stream()?;
    let (mut graph, node, [mut input, output]) = launched(ctx, &stream)?;
    graph.replace(node, |node| node.fill(&mut input, 1))?;
    graph.launch(&stream)?;
    gate.hold_up_unexposed(&stream)?;
    graph.launch(&stream)?;
    assert_eq!(last_byte(ctx, &output)?, 0);
    gate.open();
    Ok(())
}

#[test]
fn a_wait_for_memory_that_has_left_a_graph_runs_none_of_the_launches_straight_behind() -> Outcome {
    let ctx = Context::host()?;
    let stream = ctx.stream()?;
    let mut builder = ctx.graph();
    let mut old = ctx.buffer::<u8>(1)?;
    let mut new = ctx.buffer::<u8>(1)?;
    let node = builder.node(|node| node.fill(&mut old, 1))?;
    let mut graph = builder.build()?;
    (0..2).try_for_each(|_| graph.launch(&stream))?;
    graph.replace(node, |node| node.fill(&mut new, 2))?;
    graph.launch(&stream)?;
    assert_eq!(ctx.download(&old)?, [1]);
    // SAFETY: the host back end's device memory is the host's, and its work runs only during a wait.
    assert_eq!(unsafe { *raw::HostPtr(new.device_ptr().0 as usize).as_ptr::<u8>() }, 0);
    Ok(())
}

#[test]
fn memory_keeps_nothing_of_a_dropped_graph_alive() -> Outcome {
    let probe = Probe::start();
    let ctx = Context::host()?;
    let mut buffer = ctx.buffer::<u8>(1)?;
    let before = probe.live_objects();
    {
        let stream = ctx.stream()?;
        let mut builder = ctx.graph();
        builder.fill(&mut buffer, 1)?;
        let mut graph = builder.build()?;
        graph.launch(&stream)?;
        // This gives the launch an event.
        stream.fill(&mut ctx.buffer::<u8>(1)?, 2)?;
        stream.synchronize()?;
    }
    assert_eq!(probe.live_objects(), before);
    Ok(())
}

#[test]
fn a_forgotten_graph_keeps_its_order() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let (mut graph, _, [mut input, output]) = launched(ctx, &stream)?;
    ctx.fill(&mut input, 7)?;
    graph.launch(&stream)?;
    std::mem::forget(graph);
    assert_eq!(last_byte(ctx, &output)?, 7);
    Ok(())
}

#[test]
fn another_thread_reads_whole_launches_only() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let mut buffers = [(); 40].map(|()| ctx.buffer::<u8>(64).unwrap());
    let mut builder = ctx.graph();
    for value in [1, 2] {
        buffers.iter_mut().try_for_each(|buffer| builder.fill(buffer, value))?;
    }
    let mut graph = builder.build()?;
    graph.launch(&stream)?;
    std::thread::scope(|threads| {
        let reader = threads
            .spawn(|| buffers.iter().map(|buffer| ctx.download(buffer)).collect::<Result<Vec<_>, _>>());
        while !reader.is_finished() {
            graph.launch(&stream)?;
            stream.synchronize()?;
        }
        assert_eq!(reader.join().unwrap(), Ok(vec![vec![2; 64]; 40]));
        Ok(())
    })
}
