//! The copier among streams, threads, failures and bad settings.

mod common;

use std::panic::{AssertUnwindSafe, catch_unwind};

use common::{Outcome, context, gpu, random};
use cuda_params::copier::{Copier, Route};
use cuda_params::host::Probe;
use cuda_params::raw::{CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_UNKNOWN, CUgraph, CUstream};
use cuda_params::{Axis, Batch, Context, Error, Rule, View, ViewMut};

/// A picture that takes more chunks than there are slots in a `small` copier, which forces the pipeline.
const WHOLE: (usize, usize) = (100, 400);
const INNER: (usize, usize) = (61, 400);
const COUNT: usize = INNER.0 * INNER.1;

fn small(context: &Context) -> Result<Copier, Error> {
    let mut copier = Copier::builder(context).staging_bytes(64 << 10).threads(3).build()?;
    copier.force(Some(Route::Pipeline));
    Ok(copier)
}

fn picture(seed: u64) -> Vec<u32> {
    random(WHOLE.0 * WHOLE.1, seed)
}

fn inner(picture: &[u32]) -> View<'_, u32> {
    View::pitched(picture, INNER, WHOLE.0 * size_of::<u32>()).unwrap()
}

fn packed(picture: &[u32]) -> Vec<u32> {
    picture.chunks(WHOLE.0).flat_map(|row| &row[..INNER.0]).copied().collect()
}

#[test]
fn staging_is_reused_in_order_across_streams() -> Outcome {
    let context = context();
    let (copier, streams) = (small(&context)?, [context.stream()?, context.stream()?]);
    let (pictures, mut back) = ([picture(1), picture(2)], vec![0; COUNT]);
    let (mut first, mut second) = (context.buffer::<u32>(INNER)?, context.buffer::<u32>(INNER)?);
    streams[0].scope(|one| {
        streams[1].scope(|other| {
            copier.queue_scoped(one, inner(&pictures[0]), &mut first)?;
            copier.queue_scoped(other, inner(&pictures[1]), &mut second)
        })?;
        copier.copy(&first, &mut back)
    })?;
    assert!(back == packed(&pictures[0]) && context.download(&second)? == packed(&pictures[1]));
    Ok(())
}

#[test]
fn queued_copies_keep_their_place_among_other_work() -> Outcome {
    let context = context();
    let (mut copier, streams) = (small(&context)?, [context.stream()?, context.stream()?]);
    let (mut wide, mut narrow) = (context.buffer::<u32>(WHOLE)?, context.buffer::<u32>(INNER)?);
    let mut results = Vec::new();
    for (value, route) in (1..).zip([Route::Kernel, Route::Packed, Route::Packed, Route::Driver].repeat(3)) {
        let ([one, other], mut pinned) =
            ([0, 1].map(|n| &streams[(value as usize + n) % 2]), context.pinned(INNER)?);
        copier.force(Some(route));
        one.fill(&mut wide, value)?;
        let mut batch = Batch::new();
        for (src, dst) in
            wide.view().crop((1, 0), INNER)?.tiles((8, 64))?.zip(narrow.view_mut().tiles((8, 64))?)
        {
            batch.push(src, dst)?;
        }
        copier.queue_batch(other, batch)?;
        copier.queue(one, &narrow, wide.view_mut().crop((7, 0), INNER)?)?;
        copier.queue(other, wide.view().crop((7, 0), INNER)?, &mut pinned)?;
        results.push((value, pinned));
    }
    drop((copier, wide, narrow));
    for (value, pinned) in results {
        assert!(pinned.as_slice()? == [value; COUNT], "copy {value}");
    }
    Ok(())
}

#[test]
fn a_download_sees_earlier_work_on_the_legacy_stream() -> Outcome {
    let context = context();
    let (copier, device, mut back) = (small(&context)?, context.buffer::<u32>(COUNT)?, vec![0_u32; COUNT]);
    // SAFETY: the fill stays in the buffer, and the view is used only by a call on the legacy stream.
    let untracked = unsafe {
        let address = device.device_ptr();
        context
            .with_current(|driver| Ok(driver.cuMemsetD32Async(address, 9, COUNT, CUstream::default())?))?;
        View::from_device_ptr(address, device.layout())?
    };
    assert_eq!(copier.plan(untracked, &mut back)?.route(), Route::Pipeline);
    copier.copy(untracked, &mut back)?;
    assert!(back == [9; COUNT]);
    Ok(())
}

#[test]
fn threads_share_a_copier_and_the_rows_of_one_picture() -> Outcome {
    let context = context();
    let (copier, extent) = (Copier::builder(&context).threads(4).build()?, (1000, 900));
    let (source, mut back) = (random::<u32>(1000 * 900, 3), vec![0; 1000 * 900]);
    let strips = View::packed(&source, extent)?.tiles((250, 900))?;
    let strips = strips.zip(ViewMut::packed(&mut back, extent)?.tiles((250, 900))?);
    std::thread::scope(|threads| {
        for (src, mut dst) in strips {
            let (context, copier) = (&context, &copier);
            threads.spawn(move || {
                let mut device = context.buffer(src.extent()).unwrap();
                for _ in 0..5 {
                    copier.copy(src, &mut device).unwrap();
                    copier.copy(&device, &mut dst).unwrap();
                }
            });
        }
    });
    assert!(back == source);
    Ok(())
}

#[test]
fn borrowed_memory_is_free_after_a_panic_and_a_forgotten_copier() -> Outcome {
    let context = context();
    let (copier, stream, mut device) = (small(&context)?, context.stream()?, context.buffer::<u32>(INNER)?);
    let mut source = picture(4);
    let expected = packed(&source);
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        stream.scope::<()>(|scope| {
            copier.queue_scoped(scope, inner(&source), &mut device)?;
            panic!("on purpose")
        })
    }));
    assert!(panicked.is_err());
    std::mem::forget(copier);
    source.fill(0);
    assert!(context.download(&device)? == expected);
    Ok(())
}

#[test]
fn any_failed_call_is_reported_and_the_copier_goes_on() -> Outcome {
    let (source, mut failures) = (picture(5), 0);
    let expected = packed(&source);
    for index in 0.. {
        let probe = Probe::start();
        let context = Context::host()?;
        let (copier, mut device, mut back) =
            (small(&context)?, context.buffer::<u32>(INNER)?, vec![0; COUNT]);
        let mut trip = |back: &mut Vec<u32>| {
            copier.copy(inner(&source), &mut device)?;
            copier.copy(&device, back)
        };
        // Every seventh call, which meets each of the calls that a chunk makes.
        let failing = probe.calls().len() + 7 * index;
        probe.fail_call(failing, CUDA_ERROR_UNKNOWN);
        match trip(&mut back) {
            Ok(()) => assert!(back == expected),
            Err(_) => failures += 1,
        }
        if probe.calls().len() <= failing {
            break;
        }
        back.fill(0);
        trip(&mut back)?;
        assert!(back == expected, "after call {failing} failed");
        drop((copier, device, context));
        assert_eq!((probe.faults(), probe.live_objects()), (vec![], 0));
    }
    assert!(failures > 20);
    Ok(())
}

#[test]
fn a_copy_of_any_size_allocates_no_staging() -> Outcome {
    let context = Context::host()?;
    let (copier, source) = (small(&context)?, random::<u8>(3 << 20, 6));
    let (mut device, mut back) = (context.buffer::<u8>(source.len())?, vec![0; source.len()]);
    let probe = Probe::start();
    copier.copy(&source, &mut device)?;
    copier.copy(&device, &mut back)?;
    assert!(back == source);
    assert!(probe.calls().contains(&"cuMemcpyHtoDAsync"));
    assert!(!probe.calls().iter().any(|call| call.contains("Alloc") || call.contains("Create")));
    Ok(())
}

#[test]
fn plans_say_why() -> Outcome {
    let (context, other) = (Context::host()?, Context::host()?);
    let (mut copier, volume) = (Copier::new(&context)?, context.buffer::<u32>((8, 50, 60))?);
    let (face, mut dst) = (volume.view().slice(Axis::X, 0)?, context.buffer::<u32>(3000)?);
    assert_eq!(
        copier.plan(face, &mut dst)?.to_string(),
        "driver: 4 B x 3000 rows from the device to the device, because the kernels did not load: \
         the host back end runs no kernels; use `Context::new` for a GPU"
    );
    assert!(copier.plan(face, &mut other.buffer(3000)?)?.to_string().contains("out of this context's reach"));
    copier.force(Some(Route::Pipeline));
    assert!(
        copier
            .plan(face, &mut dst)?
            .to_string()
            .ends_with("the forced pipeline route does not join these ends")
    );
    Ok(())
}

#[test]
fn bad_requests_are_refused() -> Outcome {
    let (context, other) = (Context::host()?, Context::host()?);
    let refusal = |builder: cuda_params::copier::CopierBuilder| builder.build().unwrap_err().rule();
    assert_eq!(refusal(Copier::builder(&context).threads(0)), Some(Rule::ZeroSize));
    assert_eq!(refusal(Copier::builder(&context).threads(usize::MAX)), Some(Rule::OutOfRange));
    assert_eq!(refusal(Copier::builder(&context).staging_bytes(1000)), Some(Rule::BufferTooShort));
    assert!(Copier::builder(&context).staging_bytes(usize::MAX).build().is_err());

    let (copier, src, mut dst) = (small(&context)?, context.buffer::<u8>(4)?, context.buffer::<u8>(4)?);
    assert!(matches!(copier.copy(&[0_u8; 5], &mut dst), Err(Error::Refused(_))));
    assert_eq!(copier.queue(&other.stream()?, &src, &mut dst), Err(Error::WrongContext("stream")));
    copier.copy(&[0_u8; 0], dst.view_mut().crop(0, 0)?)?;

    let (stream, mut graph) = (context.stream()?, CUgraph::default());
    // SAFETY: the stream is ours, and its capture ends below.
    context.with_current(|driver| unsafe {
        driver.cuStreamBeginCapture(stream.as_raw(), CU_STREAM_CAPTURE_MODE_RELAXED)?;
        assert_eq!(copier.queue(&stream, &src, &mut dst), Err(Error::Capturing));
        driver.cuStreamEndCapture(stream.as_raw(), &mut graph)?;
        Ok(driver.cuGraphDestroy(graph)?)
    })?;
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn kernels_take_untracked_and_managed_memory_but_not_the_host_back_ends() -> Outcome {
    let (context, source) = (gpu(), picture(7));
    let (copier, device) = (Copier::new(&context)?, context.upload(View::packed(&source, WHOLE)?)?);
    // SAFETY: the buffer outlives the view, and nothing writes it.
    let src = unsafe { View::from_device_ptr(device.device_ptr(), device.layout())? }.crop((0, 0), INNER)?;
    let mut managed = context.managed::<u32>(INNER)?;
    assert_eq!(copier.plan(src, &mut managed)?.route(), Route::Kernel);
    copier.copy(src, &mut managed)?;
    assert!(context.download(&managed)? == packed(&source));
    assert_eq!(copier.copy(src, &mut Context::host()?.pinned(INNER)?), Err(Error::WrongBackend));
    Ok(())
}
