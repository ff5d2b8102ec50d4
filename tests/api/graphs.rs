//! Graphs order their nodes and keep their memory.

use cuda_params::host::Probe;
use cuda_params::*;

use crate::common::{Outcome, context};

#[test]
fn nodes_run_in_order_launch_after_launch_on_memory_that_only_the_graph_holds() -> Outcome {
    let probe = Probe::start();
    let ctx = context();
    let streams = [ctx.stream()?, ctx.stream()?];
    let mut builder = ctx.graph();
    let mut input = builder.own(ctx.pinned::<u32>((4, 2))?);
    let mut output = builder.own(ctx.managed::<u32>((4, 2))?);
    let mut pitched = ctx.pitched::<u32>((4, 2))?;
    let mut array = ctx.array::<u32>((4, 2))?;
    builder.copy(&input, &mut pitched)?;
    builder.fill(pitched.view_mut().slice(Axis::X, 1)?, 77)?;
    builder.submit(Memcpy2D::new(&pitched, &mut array)?)?;
    builder.fill(&mut pitched, 0)?;
    builder.copy(&array, &mut output)?;
    let mut graph = builder.build()?;
    drop((pitched, array));
    for value in 0..4 {
        graph.lend(&mut input)?.fill(value);
        graph.launch(&streams[value as usize % 2])?;
        assert_eq!(graph.lend(&mut output)?, [value, 77, value, value].repeat(2));
    }
    graph.launch(&streams[0])?;
    drop((input, output, graph, streams, ctx));
    assert_eq!((probe.live_objects(), probe.faults()), (0, vec![]));
    Ok(())
}

#[test]
fn a_launch_orders_with_other_uses_of_its_buffers() -> Outcome {
    let ctx = context();
    let mut a = ctx.buffer::<u8>(1 << 20)?;
    let mut b = ctx.buffer(1 << 20)?;
    let mut builder = ctx.graph();
    let other = ctx.stream()?;
    builder.copy(&a, &mut b)?;
    let mut graph = builder.build()?;
    other.fill(&mut a, 1)?;
    graph.launch(&ctx.stream()?)?;
    other.fill(&mut a, 2)?;
    assert!(ctx.download(&b)?.iter().all(|&byte| byte == 1));
    Ok(())
}

#[test]
fn memory_that_could_be_sliced_or_freed_under_a_launch_is_refused() -> Outcome {
    let ctx = context();
    let mut builder = ctx.graph();
    let mut other = ctx.graph();
    let mut device = ctx.buffer::<u8>(4)?;
    assert_eq!(builder.copy(&ctx.pinned(4)?, &mut device), Err(Error::NotInGraph));
    assert_eq!(builder.fill(&mut ctx.managed::<u8>(4)?, 1), Err(Error::NotInGraph));
    let mut others = other.own(ctx.pinned(4)?);
    assert_eq!(builder.copy(&device, &mut others), Err(Error::NotInGraph));
    // SAFETY: the view is refused before it is used.
    let unowned = unsafe { ViewMut::<u8, _>::from_device_ptr(device.device_ptr(), device.layout())? };
    assert_eq!(builder.fill(unowned, 1), Err(Error::NotOwned));
    assert_eq!(builder.build()?.lend(&mut others), Err(Error::NotInGraph));
    Ok(())
}
