//! The fast routes among streams, threads, failures and bad settings.

mod common;

use std::panic::{AssertUnwindSafe, catch_unwind};

use common::{Outcome, context, cramped, gpu, has_kernels, random};
use cuda_params::host::Probe;
use cuda_params::raw::{CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_UNKNOWN, CUgraph, CUstream, ContextFlags};
use cuda_params::{Axis, Batch, Context, CopyOptions, Error, Route, Rule, View, ViewMut};

/// A picture that takes more chunks than there are buffers in a `small` context.
const WHOLE: (usize, usize) = (100, 400);
const INNER: (usize, usize) = (61, 400);
const COUNT: usize = INNER.0 * INNER.1;

fn small(context: &Context) -> Result<Context, Error> {
    cramped(context, Some(Route::Pipeline))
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
    let context = small(&context())?;
    let streams = [context.stream()?, context.stream()?];
    let pictures = [picture(1), picture(2)];
    let mut back = vec![0; COUNT];
    let mut first = context.buffer::<u32>(INNER)?;
    let mut second = context.buffer::<u32>(INNER)?;
    streams[0].scope(|one| {
        streams[1].scope(|other| {
            one.copy(inner(&pictures[0]), &mut first)?;
            other.copy(inner(&pictures[1]), &mut second)
        })?;
        context.copy(&first, &mut back)
    })?;
    assert!(back == packed(&pictures[0]) && context.download(&second)? == packed(&pictures[1]));
    Ok(())
}

#[test]
fn queued_copies_keep_their_place_among_other_work() -> Outcome {
    let context = context();
    let mut wide = context.buffer::<u32>(WHOLE)?;
    let mut narrow = context.buffer::<u32>(INNER)?;
    let mut results = Vec::new();
    for (value, route) in (1..).zip([Route::Kernel, Route::Packed, Route::Packed, Route::Driver].repeat(3)) {
        let forcing = cramped(&context, Some(route))?;
        let mut pinned = context.pinned(INNER)?;
        let one = forcing.stream()?;
        let other = forcing.stream()?;
        one.fill(&mut wide, value)?;
        let mut batch = Batch::new();
        for (src, dst) in
            wide.view().crop((1, 0), INNER)?.tiles((8, 64))?.zip(narrow.view_mut().tiles((8, 64))?)
        {
            batch.push(src, dst)?;
        }
        other.copy_batch(batch)?;
        one.copy(&narrow, wide.view_mut().crop((7, 0), INNER)?)?;
        other.copy(wide.view().crop((7, 0), INNER)?, &mut pinned)?;
        results.push((value, pinned));
    }
    drop((wide, narrow));
    for (value, pinned) in results {
        assert!(pinned.as_slice()? == [value; COUNT], "copy {value}");
    }
    Ok(())
}

#[test]
fn a_download_sees_earlier_work_on_the_legacy_stream() -> Outcome {
    let context = small(&context())?;
    let device = context.buffer::<u32>(COUNT)?;
    let mut back = vec![0_u32; COUNT];
    // SAFETY: the fill stays in the buffer, and the view is used only by a call on the legacy stream.
    let untracked = unsafe {
        let address = device.device_ptr();
        context
            .with_current(|driver| Ok(driver.cuMemsetD32Async(address, 9, COUNT, CUstream::default())?))?;
        View::from_device_ptr(address, device.layout())?
    };
    assert_eq!(context.plan(untracked, &mut back)?.route(), Route::Pipeline);
    context.copy(untracked, &mut back)?;
    assert!(back == [9; COUNT]);
    Ok(())
}

#[test]
fn threads_share_a_context_and_the_rows_of_one_picture() -> Outcome {
    let context = context().with_options(CopyOptions::new().threads(4))?;
    let extent = (1000, 900);
    let source = random::<u32>(1000 * 900, 3);
    let mut back = vec![0; 1000 * 900];
    let strips = View::packed(&source, extent)?.tiles((250, 900))?;
    let strips = strips.zip(ViewMut::packed(&mut back, extent)?.tiles((250, 900))?);
    std::thread::scope(|threads| {
        for (src, mut dst) in strips {
            let context = &context;
            threads.spawn(move || {
                let mut device = context.buffer(src.extent()).unwrap();
                for _ in 0..5 {
                    context.copy(src, &mut device).unwrap();
                    context.copy(&device, &mut dst).unwrap();
                }
            });
        }
    });
    assert!(back == source);
    Ok(())
}

#[test]
fn borrowed_memory_is_free_after_a_panic_and_a_forgotten_stream() -> Outcome {
    let context = small(&context())?;
    let stream = context.stream()?;
    let mut device = context.buffer::<u32>(INNER)?;
    let mut source = picture(4);
    let expected = packed(&source);
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        stream.scope::<()>(|scope| {
            scope.copy(inner(&source), &mut device)?;
            panic!("on purpose")
        })
    }));
    assert!(panicked.is_err());
    std::mem::forget(stream);
    source.fill(0);
    assert!(context.download(&device)? == expected);
    Ok(())
}

#[test]
fn any_failed_call_is_reported_and_the_context_goes_on() -> Outcome {
    let source = picture(5);
    let mut failures = 0;
    let expected = packed(&source);
    for index in 0.. {
        let probe = Probe::start();
        let context = small(&Context::host()?)?;
        let mut device = context.buffer::<u32>(INNER)?;
        let mut back = vec![0; COUNT];
        let mut trip = |back: &mut Vec<u32>| {
            context.copy(inner(&source), &mut device)?;
            context.copy(&device, back)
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
        drop((device, context));
        assert_eq!((probe.faults(), probe.live_objects()), (vec![], 0));
    }
    assert!(failures > 20);
    Ok(())
}

#[test]
fn staging_memory_comes_with_the_first_copy_that_needs_it_and_stays_within_its_limit() -> Outcome {
    let source = random::<u8>(3 << 20, 6);
    let probe = Probe::start();
    let context = Context::host()?.with_options(CopyOptions::new().staging_bytes(1 << 20))?;
    let mut device = context.buffer::<u8>(source.len())?;
    let mut back = vec![0; source.len()];
    let pinned_buffers = || probe.calls().iter().filter(|&&call| call == "cuMemHostAlloc").count();
    context.copy(&source[..1000], device.view_mut().crop(0, 1000)?)?;
    assert_eq!(pinned_buffers(), 0);
    for _ in 0..3 {
        context.copy(&source, &mut device)?;
        context.copy(&device, &mut back)?;
    }
    assert!(back == source && (2..=8).contains(&pinned_buffers()));
    drop((device, context));
    assert_eq!(probe.live_objects(), 0);
    Ok(())
}

#[test]
fn plans_say_why() -> Outcome {
    let context = context();
    let other = Context::create(&context.device(), ContextFlags::empty())?;
    let volume = context.buffer::<u32>((8, 50, 60))?;
    let face = volume.view().slice(Axis::X, 0)?;
    let mut dst = context.buffer::<u32>(3000)?;
    let [with_kernels, without] = [
        "kernel: 4 B x 3000 from the device to the device, because the driver pays for each row",
        "driver: 4 B x 3000 from the device to the device, because the kernels did not load: \
         the host back end runs no kernels; use `Context::new` for a GPU",
    ];
    assert_eq!(context.plan(face, &mut dst)?.to_string(), if has_kernels() { with_kernels } else { without });
    assert!(
        context.plan(face, &mut other.buffer(3000)?)?.to_string().contains("out of this context's reach")
    );
    let plan = small(&context)?.plan(face, &mut dst)?;
    assert!(plan.to_string().ends_with("the forced pipeline route does not join these ends"));
    let plan = context.with_options(CopyOptions::new().kernels(false))?.plan(face, &mut dst)?;
    assert!(plan.to_string().ends_with("kernels are turned off"));
    Ok(())
}

#[test]
fn bad_requests_are_refused() -> Outcome {
    let context = small(&Context::host()?)?;
    let refusal = |options| context.with_options(options).unwrap_err().rule();
    assert_eq!(refusal(CopyOptions::new().threads(0)), Some(Rule::ZeroSize));
    assert_eq!(refusal(CopyOptions::new().threads(usize::MAX)), Some(Rule::OutOfRange));
    assert_eq!(refusal(CopyOptions::new().staging_bytes(1000)), Some(Rule::BufferTooShort));
    assert_eq!(refusal(CopyOptions::new().staging_bytes(usize::MAX)), Some(Rule::OutOfRange));

    let src = context.buffer::<u8>(4)?;
    let mut dst = context.buffer::<u8>(4)?;
    assert!(matches!(context.copy(&[0_u8; 5], &mut dst), Err(Error::Refused(_))));
    context.copy(&[0_u8; 0], dst.view_mut().crop(0, 0)?)?;

    let stream = context.stream()?;
    let mut graph = CUgraph::default();
    // SAFETY: the stream is ours, and its capture ends below.
    context.with_current(|driver| unsafe {
        driver.cuStreamBeginCapture(stream.as_raw(), CU_STREAM_CAPTURE_MODE_RELAXED)?;
        assert_eq!(stream.copy(&src, &mut dst), Err(Error::Capturing));
        driver.cuStreamEndCapture(stream.as_raw(), &mut graph)?;
        Ok(driver.cuGraphDestroy(graph)?)
    })?;
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn kernels_take_untracked_and_managed_memory_but_not_the_host_back_ends() -> Outcome {
    let context = gpu();
    let source = picture(7);
    let device = context.upload(View::packed(&source, WHOLE)?)?;
    // SAFETY: the buffer outlives the view, and nothing writes it.
    let src = unsafe { View::from_device_ptr(device.device_ptr(), device.layout())? }.crop((0, 0), INNER)?;
    let mut managed = context.managed::<u32>(INNER)?;
    assert_eq!(context.plan(src, &mut managed)?.route(), Route::Kernel);
    context.copy(src, &mut managed)?;
    assert!(context.download(&managed)? == packed(&source));
    assert_eq!(context.copy(src, &mut Context::host()?.pinned(INNER)?), Err(Error::WrongBackend));
    Ok(())
}
