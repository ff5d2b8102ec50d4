//! Copies by index: their refusals, their errors, and the waits that report them.

use cuda_params::host::Probe;
use cuda_params::raw::EventFlags;
use cuda_params::*;

use crate::common::{Outcome, context, has_kernels, on_gpu, random, rule};
use crate::store::second_context;

const BAD: Error = Error::BadIndex { side: Side::Source, place: 1, value: -3, length: Some(4) };

#[test]
fn indices_in_a_slice_are_checked_before_there_is_a_copy() -> Outcome {
    let mut cells = vec![0_u8; 1 << 16];
    assert_eq!(Strided::packed(&cells[..4], [4])?.select(0, &[0, -3]).unwrap_err(), BAD);
    assert_eq!(
        BAD.to_string(),
        "the index at place 1 of the source's list is -3, outside an axis of length 4"
    );
    assert_eq!(rule(Strided::packed(&cells[..4], [4])?.select(0, &[4_u64])), Rule::BadIndex);
    assert_eq!(rule(Strided::packed(&cells[..4], [4])?.select(1, &[0])), Rule::NoSuchIndex);
    assert_eq!(
        rule(Strided::packed(&cells[..4], [4])?.select(0, View::pitched(&[0, 0, 0], (1, 2), 8)?)),
        Rule::NotContiguous
    );
    // A short axis and a long one are checked in unlike ways.
    for length in [8, 1 << 16] {
        let mut all = StridedMut::packed(&mut cells[..length], [length])?;
        let repeated = |place, other| Error::RepeatedIndex { place, value: 5, other };
        assert_eq!(all.view_mut().select(0, &[5, 1, 5]).unwrap_err(), repeated(2, (Side::Destination, 0)));
        assert_eq!(
            all.view_mut().select_pair(0, &[0, 5], &[5, 1]).unwrap_err(),
            repeated(0, (Side::Source, 1))
        );
        all.select_pair(0, &[0, 0], &[5, 1])?;
    }
    Ok(())
}

#[test]
fn each_wait_for_the_work_reports_a_bad_index_once() -> Outcome {
    // A wait for a whole context would find other tests' bad indices too.
    let ctx = second_context(&context())?;
    let table = ctx.upload(&[10, 11, 12, 13])?;
    let ids = ctx.upload(&[3_i64, -3, 0])?;
    let mut out = ctx.pinned::<i32>(3)?;
    let stream = ctx.stream()?;
    let other = ctx.stream()?;
    let rows = Strided::packed(&table, [4])?.select(0, &ids)?;
    let mut event = ctx.event(EventFlags::DISABLE_TIMING)?;
    for wait in 0..8 {
        out.as_mut_slice()?.fill(7);
        stream.copy(&rows, &mut out)?;
        other.synchronize()?;
        let waited = match wait {
            0 => stream.synchronize(),
            1 => ctx.synchronize(),
            2 => stream.record(&mut event).and_then(|()| event.synchronize()),
            3 => pollster::block_on(stream.completion()),
            4 => pollster::block_on(out.completion()),
            5 => out.as_slice().map(drop),
            6 => ctx.download(&out).map(drop),
            _ => stream.scope(|_| Ok(())),
        };
        assert_eq!(waited, Err(BAD), "wait {wait}");
        assert_eq!((ctx.synchronize(), out.as_slice()?), (Ok(()), &[13, 7, 10][..]));
    }
    assert_eq!((ctx.copy(&rows, &mut out), ctx.download(&rows)), (Err(BAD), Err(BAD)));
    stream.copy(&rows, &mut out)?;
    drop(stream);
    assert_eq!(ctx.synchronize(), Err(BAD));
    Ok(())
}

#[test]
fn another_threads_wait_leaves_a_bad_index_for_the_thread_that_queued_it() -> Outcome {
    fn elsewhere<R: Send>(work: impl FnOnce() -> R + Send) -> R {
        std::thread::scope(|threads| threads.spawn(work).join().unwrap())
    }
    let ctx = second_context(&context())?;
    let table = ctx.upload(&[10, 11, 12, 13])?;
    let ids = ctx.upload(&[3, -3])?;
    let mut out = ctx.buffer::<i32>(2)?;
    let stream = ctx.stream()?;
    let rows = || Strided::packed(&table, [4])?.select(0, &ids);
    for wait in 0..3 {
        stream.copy(rows()?, &mut out)?;
        assert_eq!(elsewhere(|| [ctx.synchronize(), ctx.synchronize()]), [Err(BAD), Ok(())]);
        let waited = match wait {
            0 => stream.scope(|_| Ok(())),
            1 => ctx.download(&out).map(drop),
            _ => ctx.synchronize(),
        };
        assert_eq!((waited, ctx.synchronize()), (Err(BAD), Ok(())), "wait {wait}");
    }

    let mut builder = ctx.graph();
    builder.copy(rows()?, &mut out)?;
    let mut graph = builder.build()?;
    let launched = elsewhere(|| {
        graph.launch(&stream)?;
        assert_eq!(elsewhere(|| ctx.synchronize()), Err(BAD));
        stream.synchronize()
    });
    assert_eq!((launched, ctx.synchronize()), (Err(BAD), Ok(())));

    stream.copy(rows()?, &mut out)?;
    let awaited = stream.completion();
    assert_eq!((elsewhere(|| pollster::block_on(awaited)), ctx.synchronize()), (Err(BAD), Ok(())));
    Ok(())
}

#[test]
fn a_graph_follows_a_table_that_changes() -> Outcome {
    let ctx = context();
    let mut cache = ctx.upload(&[0, 0, 1, 1, 2, 2, 3, 3])?;
    let mut ids = ctx.buffer::<i32>(4)?;
    let stream = ctx.stream()?;
    let mut builder = ctx.graph();
    let (from, to) = ids.view().split_at(Axis::X, 2)?;
    let (from, to) = StridedMut::packed(&mut cache, [4, 2])?.select_pair(0, from, to)?;
    builder.copy(from, to)?;
    let mut graph = builder.build()?;
    for (table, result, expected) in [
        ([0, 0, 1, 2], Ok(()), [0, 0, 0, 0, 0, 0, 3, 3]),
        ([3, -3, 0, 1], Err(BAD), [3, 3, 0, 0, 0, 0, 3, 3]),
        ([1, 0, 3, 2], Ok(()), [3, 3, 0, 0, 3, 3, 0, 0]),
    ] {
        ctx.copy(&table, &mut ids)?;
        graph.launch(&stream)?;
        assert_eq!((stream.synchronize(), ctx.download(&cache)?), (result, expected.to_vec()));
    }
    Ok(())
}

#[test]
fn a_selection_is_filled_and_copied_within() -> Outcome {
    let ctx = context();
    let mut cells = ctx.upload(&[0, 1, 2, 3, 4, 5])?;
    let ids = ctx.upload(&[4_u32, 9, 0, 2])?;
    let mut all = StridedMut::packed(&mut cells, [6])?;
    ctx.fill(all.view_mut().select(0, &[5, 1])?, 7)?;
    ctx.copy_within(all.view_mut().select(0, &[3, 0, 1])?, 0, 1, 2)?;
    assert_eq!(ctx.download(all.view())?, [3, 0, 2, 3, 4, 7]);
    // The place after the bad one has no source, and keeps what it had.
    assert_eq!(rule(ctx.copy_within(all.view_mut().select(0, &ids)?, 0, 1, 3)), Rule::BadIndex);
    assert_eq!(ctx.download(all.view())?, [3, 0, 3, 3, 4, 7]);
    assert_eq!(rule(ctx.fill(all.view_mut().select(0, &ids)?, 8)), Rule::BadIndex);
    assert_eq!(ctx.download(all.view())?, [8, 0, 8, 3, 8, 7]);
    Ok(())
}

#[test]
fn rows_of_an_array_come_from_a_selection_and_go_to_one() -> Outcome {
    let ctx = context();
    let table = ctx.upload(&[0_u32, 1, 2, 3, 4, 5])?;
    let ids = ctx.upload(&[2, 0])?;
    let mut array = ctx.array::<u32>((2, 2))?;
    let mut back = [9; 6];
    ctx.copy(Strided::packed(&table, [3, 2])?.select(0, &ids)?, &mut array)?;
    ctx.copy(&array, StridedMut::packed(&mut back, [2, 3])?.select(1, &[2, 1])?)?;
    assert_eq!(back, [9, 5, 4, 9, 1, 0]);
    Ok(())
}

#[test]
fn a_pair_in_host_memory_with_unread_indices_stays_together() -> Outcome {
    let ctx = context();
    let mut cells = [1, 2, 3, 4];
    let from = ctx.upload(&[0, 3, 1])?;
    let to = ctx.upload(&[2, 3, 2])?;
    let (from, to) = StridedMut::packed(&mut cells, [4])?.select_pair(0, &from, &to)?;
    assert_eq!(rule(ctx.download(&from)), Rule::UnpairedSelection);
    ctx.copy(from, to)?;
    assert!(matches!(cells, [1, 2, 1 | 2, 4]));
    Ok(())
}

/// The 26 boxes round the inside of a cube.
fn halo(side: usize) -> (Vec<Extent>, Vec<Origin>) {
    let parts = [(0, 2), (2, side - 4), (side - 2, 2)];
    let boxes = (0..27)
        .filter(|&number| number != 13)
        .map(|number| [number % 3, number / 3 % 3, number / 9].map(|n| parts[n]));
    boxes.map(|[x, y, z]| (Extent::from((x.1, y.1, z.1)), Origin::from((x.0, y.0, z.0)))).unzip()
}

#[test]
fn a_halo_is_packed_unpacked_and_filled() -> Outcome {
    let ctx = context();
    let cells = Vec::from_iter(1..=343);
    let (sizes, origins) = halo(7);
    let field = ctx.upload(View::packed(&cells, (7, 7, 7))?)?;
    let mut other = ctx.buffer::<i32>((7, 7, 7))?;
    let packed = ctx.download(field.view().boxes(&sizes, &origins)?)?;
    assert_eq!((packed.len(), &packed[..9]), (343 - 27, &[1, 2, 8, 9, 50, 51, 57, 58, 3][..]));
    let is_inside = |cell: i32| [1, 7, 49].iter().all(|step| (2..5).contains(&((cell - 1) / step % 7)));
    let shell = |value: fn(i32) -> i32| {
        Vec::from_iter(cells.iter().map(|&cell| if is_inside(cell) { 0 } else { value(cell) }))
    };
    ctx.copy(&packed, other.view_mut().boxes(&sizes, &origins)?)?;
    assert_eq!(ctx.download(&other)?, shell(|cell| cell));
    ctx.fill(other.view_mut().boxes(&sizes, &origins)?, -1)?;
    assert_eq!(ctx.download(&other)?, shell(|_| -1));
    ctx.copy(field.view().boxes(&sizes, &origins)?, other.view_mut().boxes(&sizes, &origins)?)?;
    assert_eq!(ctx.download(&other)?, shell(|cell| cell));

    assert_eq!(rule(ctx.copy(&packed[1..], other.view_mut().boxes(&sizes, &origins)?)), Rule::ExtentMismatch);
    assert_eq!(rule(field.view().boxes(&sizes[1..], &origins)), Rule::WrongCount);
    for moved in 1..26 {
        let mut origins = origins.clone();
        let axis =
            Axis::ALL.into_iter().min_by_key(|&axis| origins[moved].along(axis).wrapping_sub(1)).unwrap();
        origins[moved] = origins[moved].with(axis, origins[moved].along(axis) - 1);
        assert_eq!(rule(other.view_mut().boxes(&sizes, &origins)), Rule::BoxesOverlap, "box {moved}");
    }
    Ok(())
}

#[test]
fn a_batch_of_all_kinds_is_one_node_of_a_graph() -> Outcome {
    let ctx = context();
    let (sizes, origins) = halo(8);
    let field = ctx.upload(View::packed(&[[1_u32; 3]; 512], (8, 8, 8))?)?;
    let mut packed = ctx.buffer(512 - 64)?;
    let mut layers = (0..64).map(|layer| ctx.upload(&[layer as u8, 0, 0])).collect::<Result<Vec<_>, _>>()?;
    let mut builder = ctx.graph();
    let ids = ctx.upload(&[2_u32])?;
    let mut batch = Batch::new();
    let mut swapped = builder.own(ctx.pinned::<[u32; 3]>((2, 100))?);
    batch.push(field.view().boxes(&sizes, &origins)?, &mut packed)?;
    batch.push(field.view().boxes((2, 1), (0..100).map(|n| (n % 7, n % 8)))?, &mut swapped)?;
    for layer in &mut layers {
        let (from, to) = StridedMut::packed(layer, [3])?.select_pair(0, &[0], &ids)?;
        batch.push(from, to)?;
    }
    builder.node(|node| node.copy_batch(batch))?;
    let probe = Probe::start();
    let mut graph = builder.build()?;
    if has_kernels() && !on_gpu() {
        assert!(
            probe.calls().into_iter().filter(|call| call.contains("GraphAdd")).eq(["cuGraphAddKernelNode"])
        );
    }
    graph.launch(&ctx.stream()?)?;
    assert_eq!(
        (graph.lend(&mut swapped)?.to_vec(), ctx.download(&packed)?),
        (vec![[1; 3]; 200], vec![[1; 3]; 448])
    );
    for (number, layer) in (0..).zip(&layers) {
        assert_eq!(ctx.download(layer)?, [number, 0, number]);
    }
    Ok(())
}

#[test]
fn layers_that_share_their_lists_keep_their_own_addresses_and_order() -> Outcome {
    const SHAPE: [usize; 2] = [4, 160];
    let ctx = context();
    let elsewhere = second_context(&ctx)?;
    let without_kernels = ctx.with_options(CopyOptions::new().kernels(false))?;
    for (on, is_on_device) in
        [&ctx, &without_kernels, &elsewhere].into_iter().flat_map(|on| [(on, true), (on, false)])
    {
        // Each layer is aligned in another way, and one lies in another context.
        let mut expected = Vec::from_iter((0..6).map(|layer| random::<u8>(700, layer)));
        let homes = [&ctx, &ctx, &ctx, &elsewhere, &ctx, &ctx];
        let mut layers = homes
            .iter()
            .zip(&expected)
            .map(|(home, bytes)| home.upload(bytes))
            .collect::<Result<Vec<_>, _>>()?;
        let lists = [on.upload(&[0_u32, 9, 1])?, on.upload(&[2_u32, 1, 3])?];
        let mut batch = Batch::new();
        for (start, (layer, expected)) in layers.iter_mut().zip(&mut expected).enumerate() {
            let tensor = StridedMut::packed(layer.view_mut().crop(start, 640)?, SHAPE)?;
            let (from, to) = match is_on_device {
                true => tensor.select_pair(0, &lists[0], &lists[1])?,
                false => tensor.select_pair(0, &[0, 1], &[2, 3])?,
            };
            batch.push(from, to)?;
            expected.copy_within(start..start + 320, start + 320);
        }
        assert_eq!(batch.len(), 6);
        let stream = on.stream()?;
        stream.copy_batch(batch)?;
        let mut errors = Vec::new();
        for (layer, expected) in layers.iter().zip(expected).rev() {
            let found = std::iter::repeat_with(|| ctx.download(layer).map_err(|error| errors.push(error)));
            assert_eq!(found.take(2).find_map(Result::ok), Some(expected));
        }
        errors.extend(stream.synchronize().err());
        assert_eq!(errors.is_empty(), !is_on_device);
        assert!(errors.iter().all(|error| matches!(error, Error::BadIndex { place: 1, value: 9, .. })));
    }
    Ok(())
}

#[test]
fn a_bad_index_follows_the_bytes_and_is_lost_to_no_wait_that_does_not_report_it() -> Outcome {
    let ctx = second_context(&context())?;
    let table = ctx.upload(&[10, 11, 12, 13])?;
    let mut out = ctx.buffer::<i32>(2)?;
    let mut pinned = ctx.pinned::<i32>(2)?;
    let stream = ctx.stream()?;
    let other = ctx.stream()?;
    let mut event = ctx.event(EventFlags::DISABLE_TIMING)?;
    for case in 0..6 {
        let ids = ctx.upload(&[0, -3])?;
        stream.record(&mut event)?;
        stream.copy(Strided::packed(&table, [4])?.select(0, &ids)?, &mut out)?;
        drop(ids);
        let reported = match case {
            0 => ctx.download(&out).map(drop),
            1 => {
                drop(stream.completion());
                stream.synchronize()
            }
            2 => {
                assert_eq!(stream.scope(|_| Err::<(), _>(Error::WrongGraph)), Err(Error::WrongGraph));
                stream.synchronize()
            }
            3 => {
                event.synchronize()?;
                stream.synchronize()
            }
            4 => other.copy(&out, &mut pinned).and_then(|()| other.synchronize()),
            _ => other.copy(&out, &mut pinned).and_then(|()| pinned.as_slice().map(drop)),
        };
        assert_eq!((reported, ctx.synchronize()), (Err(BAD), Ok(())), "case {case}");
    }

    let mut ids = ctx.upload(&[0, -3])?;
    let mut builder = ctx.graph();
    builder.copy(Strided::packed(&table, [4])?.select(0, &ids)?, &mut out)?;
    let mut graph = builder.build()?;
    graph.launch(&stream)?;
    other.fill(&mut ids, 0)?;
    graph.launch(&other)?;
    assert_eq!((stream.synchronize(), other.synchronize()), (Err(BAD), Ok(())));
    Ok(())
}

#[test]
fn each_copy_of_a_stream_reports_its_own_bad_index() -> Outcome {
    let ctx = second_context(&context())?;
    let stream = ctx.stream()?;
    let table = ctx.upload(&[10, 11, 12, 13])?;
    let lists = [ctx.upload(&[0, 1])?, ctx.upload(&[0, -3])?];
    let mut outputs = (0..600).map(|_| ctx.buffer::<i32>(2)).collect::<Result<Vec<_>, _>>()?;
    let is_bad = |number: usize| number % 7 == 1;
    for (number, out) in outputs.iter_mut().enumerate() {
        stream.copy(Strided::packed(&table, [4])?.select(0, &lists[usize::from(is_bad(number))])?, out)?;
    }
    // All of them run before the first is read.
    let mut last = ctx.buffer::<u8>(1)?;
    stream.fill(&mut last, 1)?;
    drop(last);
    for (number, out) in outputs.iter().enumerate() {
        assert_eq!(
            ctx.download(out),
            if is_bad(number) { Err(BAD) } else { Ok(vec![10, 11]) },
            "copy {number}"
        );
    }
    Ok(stream.synchronize()?)
}
