//! Graphs with kernels and the routes of copies, and changes between their launches.

use cuda_params::host::Probe;
use cuda_params::*;

use crate::common::{Outcome, random, rule};
use crate::scene::{Scene, kernel};

/// Long enough that work which lacked its order would overtake.
const NANOSECONDS: u64 = 2_000_000;

fn rebuilds(probe: &Probe) -> usize {
    probe.calls().iter().filter(|call| call.starts_with("cuGraphInstantiate")).count()
}

#[test]
fn a_node_gets_new_ends_in_place_and_earlier_launches_keep_the_old_ones() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let input = ctx.upload(&[1_u8, 2, 3, 4])?;
    let mut middle = ctx.buffer::<u8>(2)?;
    let mut outputs = [ctx.buffer::<u8>(2)?, ctx.buffer::<u8>(2)?];
    let mut builder = ctx.graph();
    let read = builder.node(|node| node.copy(input.view().crop(0, 2)?, &mut middle))?;
    let write = builder.node(|node| node.copy(&middle, &mut outputs[0]))?;
    let mut graph = builder.build()?;
    let probe = Probe::start();
    graph.launch(&stream)?;
    graph.replace(read, |node| node.copy(input.view().crop(2, 2)?, &mut middle))?;
    graph.replace(write, |node| node.copy(&middle, &mut outputs[1]))?;
    drop((input, middle));
    graph.launch(&stream)?;
    assert_eq!(
        ([ctx.download(&outputs[1])?, ctx.download(&outputs[0])?], rebuilds(&probe)),
        ([vec![3, 4], vec![1, 2]], 0)
    );
    Ok(())
}

#[test]
fn new_ends_that_conflict_with_another_node_are_ordered_with_it() -> Outcome {
    for earlier_launches in [0, 1] {
        let scene = Scene::new()?;
        let ctx = &scene.ctx;
        let stream = scene.ctx.stream()?;
        let mut builder = scene.ctx.graph();
        let [mut filled, other, mut out] = [(); 3].map(|()| ctx.buffer::<u8>(1 << 20).unwrap());
        let fill = builder.node(|node| node.fill(&mut filled, 1))?;
        let copy = builder.node(|node| node.copy(&other, &mut out))?;
        let mut graph = builder.build()?;
        let probe = Probe::start();
        (0..earlier_launches).try_for_each(|_| graph.launch(&stream))?;
        graph.replace(copy, |node| node.copy(&filled, &mut out))?;
        graph.replace(fill, |node| node.fill(&mut filled, 2))?;
        graph.launch(&stream)?;
        assert!(ctx.download(&out)? == [2; 1 << 20] && rebuilds(&probe) <= 1);
    }
    Ok(())
}

#[test]
fn a_refused_change_leaves_the_node_as_it_was() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let mut builder = scene.ctx.graph();
    let mut device = ctx.buffer::<u8>(4)?;
    let pinned = ctx.pinned::<u8>(4)?;
    let fill = builder.node(|node| node.fill(&mut device, 1))?;
    let stranger = ctx.graph().node(|_| Ok(()))?;
    let mut graph = builder.build()?;
    assert_eq!(graph.replace(stranger, |_| Ok(())), Err(Error::WrongGraph));
    assert_eq!(
        graph.replace(fill, |node| node.fill(&mut device, 2).and(node.copy(&pinned, &mut device))),
        Err(Error::NotInGraph)
    );
    assert_eq!(
        rule(graph.replace(fill, |node| node.copy(&ctx.buffer::<u8>(3)?, &mut device))),
        Rule::ExtentMismatch
    );
    graph.launch(&ctx.stream()?)?;
    assert_eq!(ctx.download(&device)?, [1; 4]);
    Ok(())
}

#[test]
fn a_buffer_that_was_given_back_waits_for_its_launch_and_bars_the_next() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let mut builder = scene.ctx.graph();
    let device = ctx.upload(&[5_u8; 4])?;
    let mut first = builder.own(ctx.pinned::<u8>(4)?);
    let download = builder.node(|node| node.copy(&device, &mut first))?;
    let mut graph = builder.build()?;
    graph.launch(&stream)?;
    let first = ctx.graph().build()?.give_back(first).unwrap_err().value;
    let first = graph.give_back(first)?;
    assert_eq!((first.as_slice()?, graph.launch(&stream)), (&[5; 4][..], Err(Error::NotInGraph)));

    let mut second = graph.own(ctx.pinned::<u8>(4)?);
    graph.replace(download, |node| node.copy(&device, &mut second))?;
    graph.launch(&stream)?;
    assert_eq!(graph.lend(&mut second)?, [5; 4]);
    Ok(())
}

/// The ends of each kind of work that is recorded.
struct Ends<K> {
    array: Array<u32>,
    device: DeviceBuffer<u32>,
    stack: DeviceBuffer<u32>,
    pinned: [Buffer<u32, K>; 2],
}

fn every_kind<'s, K: kind::Kind<Space = space::Pinned>>(
    on: &impl Target<'s>,
    source: &DeviceBuffer<u32>,
    ends: &mut Ends<K>,
) -> Result<(), Error> {
    let shape = [SIDE, SIDE];
    let [first, second] = &mut ends.pinned;
    on.copy(Strided::packed(source, shape)?.permute([1, 0])?, &mut ends.array)?;
    on.copy(&ends.array, StridedMut::packed(&mut *first, shape)?.flip(1)?)?;
    on.copy(Strided::packed(&*first, shape)?.permute([1, 0])?, &mut ends.device)?;
    on.fill(StridedMut::packed(&mut ends.device, shape)?.step(1, 7)?, 0xABCD_0123)?;
    let origins = || (0..BOXES).map(|index| (index % 30 * 4, index / 30 * 4));
    on.copy(source.view().boxes((4, 4), origins())?, &mut ends.stack)?;
    on.copy(&ends.stack, ends.device.view_mut().boxes((4, 4), origins().rev())?)?;
    on.copy(ends.device.view().crop(1, (3, SIDE))?, first.view_mut().crop(0, (3, SIDE))?)?;
    on.copy(Strided::packed(&*first, shape)?.flip(0)?, second)
}

const SIDE: usize = 160;
/// More than one table holds.
const BOXES: usize = 300;

#[test]
fn recorded_work_equals_blocking_work_on_every_route() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let extent = (SIDE, SIDE);
    let source = ctx.upload(View::packed(&random::<u32>(SIDE * SIDE, 1), extent)?)?;
    let ends = || {
        Ok::<_, Error>(Ends {
            array: ctx.array(extent)?,
            device: ctx.buffer(extent)?,
            stack: ctx.buffer((4, 4, BOXES))?,
            pinned: [ctx.pinned(extent)?, ctx.pinned(extent)?],
        })
    };
    let mut expected = ends()?;
    every_kind(ctx, &source, &mut expected)?;
    // The host back end has no kernels, so there every route is the driver's.
    let forced = [Route::Kernel, Route::Packed, Route::Pipeline, Route::Threads].map(Some);
    for route in [None].into_iter().chain(forced.into_iter().filter(|_| crate::common::has_kernels())) {
        let mut builder = crate::common::cramped(ctx, route)?.graph();
        let Ends { array, device, stack, pinned } = ends()?;
        let mut seen = Ends { array, device, stack, pinned: pinned.map(|buffer| builder.own(buffer)) };
        builder.node(|node| every_kind(node, &source, &mut seen))?;
        builder.build()?.launch(&ctx.stream()?)?;
        assert!(ctx.download(&seen.device)? == ctx.download(&expected.device)?, "{route:?}");
        assert!(ctx.download(&seen.pinned[1])? == expected.pinned[1].as_slice()?, "{route:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn kernels_are_ordered_by_their_arguments_and_take_new_ones() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let mut builder = scene.ctx.graph();
    let increment = kernel(ctx, "slow_increment")?;
    let one = Grid::new(1, 1);
    let [mut word, mut other, mut seen] = [(); 3].map(|()| ctx.buffer::<u32>(1).unwrap());
    builder.fill(&mut word, 10)?;
    // SAFETY: the kernel takes one word and a time, and the driver refuses too many threads.
    unsafe {
        builder.launch(&increment, one, (&mut word, NANOSECONDS))?;
        let second = builder.node(|node| node.launch(&increment, one, (&mut word, NANOSECONDS)))?;
        builder.copy(&word, &mut seen)?;
        assert!(matches!(builder.launch(&increment, one, (&mut word,)), Err(Error::MissingArgument { .. })));
        let mut graph = builder.build()?;
        assert!(
            graph
                .replace(second, |node| node.launch(&increment, Grid::new(1, 5000), (&mut other, 0_u64)))
                .is_err()
        );
        graph.launch(&stream)?;
        assert_eq!(ctx.download(&seen)?, [12]);
        graph.replace(second, |node| node.launch(&increment, one, (&mut other, NANOSECONDS)))?;
        drop((increment, word));
        graph.launch(&stream)?;
    }
    assert_eq!([ctx.download(&other)?, ctx.download(&seen)?], [[1], [11]]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_texture_in_a_graph_sees_the_node_before_it_and_outlives_its_owners() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let texels = random::<[u8; 4]>(512 * 512, 2);
    let mut builder = scene.ctx.graph();
    // SAFETY: nvcc made the text.
    let sample = unsafe { ctx.load_ptx(include_str!("../../examples/kernels/examples.ptx")) }?
        .kernel("sample_rgba")?;
    let mut array = ctx.array::<[u8; 4]>((512, 512))?;
    let mut seen = ctx.buffer::<[u8; 4]>((512, 512))?;
    builder.copy(&ctx.upload(&texels)?, &mut array)?;
    // SAFETY: the kernel takes a texture, and a packed picture with its size.
    unsafe {
        builder.launch(
            &sample,
            Grid::covering((512, 512), (16, 16)),
            (&array.texture(Sampler::new())?, &mut seen, 512_u32, 512_u32),
        )?
    };
    drop((array, sample));
    builder.build()?.launch(&ctx.stream()?)?;
    assert!(ctx.download(&seen)? == texels);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn memory_behind_a_table_is_ordered_on_a_stream_and_in_a_graph() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let mut builder = scene.ctx.graph();
    let increment = kernel(ctx, "increment_all")?;
    let mut words = [(); 3].map(|()| ctx.buffer::<u32>(1).unwrap());
    let table = ctx.upload(&words.each_ref().map(Buffer::device_ptr))?;
    let mut seen = ctx.buffer::<u32>(1)?;
    // SAFETY: the kernel writes the three words that the table points to.
    unsafe {
        stream.launch(&increment, Grid::new(1, 1), (&table, Indirect(&mut words), 3_u32, NANOSECONDS))?;
        assert_eq!(ctx.download(&words[2])?, [1]);
        builder.launch(&increment, Grid::new(1, 1), (&table, 3_u32, NANOSECONDS, Indirect(&mut words)))?;
    }
    builder.copy(&words[1], &mut seen)?;
    drop(words);
    builder.build()?.launch(&stream)?;
    assert_eq!(ctx.download(&seen)?, [2]);
    Ok(())
}

#[test]
fn what_is_named_indirectly_must_be_memory_that_the_graph_can_keep() -> Outcome {
    let scene = Scene::new()?;
    let mut builder = scene.ctx.graph();
    let pinned = scene.ctx.pinned::<u8>(4)?;
    let device = scene.ctx.buffer::<u8>(4)?;
    builder.node(|node| node.hold(Indirect(device.view().tiles(1)?)))?;
    assert_eq!(builder.node(|node| node.hold(Indirect([&pinned]))), Err(Error::NotInGraph));
    Ok(())
}

#[test]
fn a_change_waits_for_no_launch_and_the_drop_waits_for_all() -> Outcome {
    let scene = Scene::new()?;
    let gate = scene.gate()?;
    let stream = scene.ctx.stream()?;
    let mut builder = scene.ctx.graph();
    let mut row = scene.ctx.upload(&[1_u8, 2, 3, 4])?;
    let shift = builder.node(|node| node.copy_within(&mut row, 0, 1, 3))?;
    let mut graph = builder.build()?;
    gate.hold_up(&stream)?;
    graph.launch(&stream)?;
    graph.replace(shift, |node| node.copy_within(&mut row, 2, 1, 2))?;
    gate.open();
    graph.launch(&stream)?;
    drop(graph);
    let probe = Probe::start();
    assert_eq!(scene.ctx.download(&row)?, [1, 2, 3, 3]);
    assert!(!probe.calls().contains(&"cuEventSynchronize"));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn graphs_of_a_hundred_thousand_nodes_build_and_run() -> Outcome {
    const NODES: usize = 100_000;
    crate::child::passes_in_a_child(|| {
        let ctx = crate::common::context();
        for step in [0, 256] {
            let mut arena = ctx.buffer::<u8>(512 + step * (NODES - 1))?;
            let mut builder = ctx.graph();
            let (mut source, mut rest) = arena.view_mut().split_at(Axis::X, 256)?;
            ctx.fill(&mut source, 7)?;
            (0..NODES).try_for_each(|node| builder.copy(&source, rest.view_mut().crop(node * step, 256)?))?;
            let start = std::time::Instant::now();
            builder.build()?.launch(&ctx.stream()?)?;
            eprintln!("with a step of {step} B, it took {:?}", start.elapsed());
            assert!(ctx.download(&arena)?.iter().all(|&byte| byte == 7));
        }
        Ok(())
    })
}
