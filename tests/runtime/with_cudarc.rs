//! cudarc's captures and its thread's context stay as they are.

use cuda_params::*;
use cudarc::driver::{CudaContext, sys};

use crate::common::Outcome;
use crate::scene::{Scene, beside_a_capture};

#[test]
#[ignore = "needs a GPU"]
fn a_download_of_memory_whose_stream_is_capturing_is_refused() -> Outcome {
    let _scene = Scene::new()?;
    for tracks_events in [true, false] {
        let gpu = CudaContext::new(0)?;
        if !tracks_events {
            // SAFETY: the memory is used on one stream.
            unsafe { gpu.disable_event_tracking() };
        }
        let ctx = Context::from_cudarc(&gpu)?;
        let theirs = gpu.new_stream()?;
        let slice = theirs.clone_htod(&[3_u32; 4])?;
        let borrowed = ctx.borrow_cudarc(&slice)?;
        let mut seen = [0; 4];
        theirs.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
        let borrowed_now = ctx.borrow_cudarc(&slice).and_then(|borrowed| ctx.copy(&borrowed, &mut seen));
        let results = [ctx.copy(&borrowed, &mut seen), borrowed_now];
        assert!(theirs.end_capture(sys::CUgraphInstantiate_flags(0))?.is_some());
        assert_eq!(results, [const { Err(Error::Capturing) }; 2]);
        assert_eq!(ctx.download(&borrowed)?, [3; 4]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn its_memory_can_be_copied_beside_a_capture_of_another_stream() -> Outcome {
    let scene = Scene::new()?;
    let gpu = CudaContext::new(0)?;
    let theirs = gpu.new_stream()?;
    let capturing = scene.ctx.stream()?;
    let ours = Stream::from_cudarc(&theirs)?;
    let mut slice = theirs.alloc_zeros::<u32>(4)?;
    let seen = beside_a_capture(&scene.ctx, capturing.as_raw(), || {
        let mut borrowed = ours.context().borrow_cudarc_mut(&mut slice)?;
        ours.fill(&mut borrowed, 2)?;
        ours.context().download(&borrowed)
    })?;
    assert_eq!(seen, [2; 4]);
    Ok(())
}

/// cudarc's drops make their context current, so none may run between entering a context and the copy.
#[test]
#[ignore = "needs a GPU"]
fn a_download_arrives_when_the_last_writer_was_a_dropped_stream_of_another_context() -> Outcome {
    let _turn = crate::scene::take_turn();
    let ctx = Context::create(&Device::get(0)?, raw::ContextFlags::empty())?;
    let mut source = ctx.buffer::<u32>(1 << 24)?;
    let mut pinned = ctx.pinned::<u32>(1 << 24)?;
    for value in [1, 2] {
        let writer = Stream::from_cudarc(&CudaContext::new(0)?.new_stream()?)?;
        let values = writer.context().upload(&vec![value; 1 << 24])?;
        writer.copy(&values, &mut source)?;
        writer.synchronize()?;
        drop(writer);
        let slice = pinned.as_mut_slice()?;
        let mut batch = Batch::new();
        batch.push(&source, &mut *slice)?;
        if value == 1 {
            ctx.submit_batch(batch)?
        } else {
            ctx.copy_batch(batch)?
        };
        assert!(slice.iter().rev().all(|&seen| seen == value));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn dropping_its_wrapped_handles_leaves_the_threads_context_as_it_was() -> Outcome {
    let _turn = crate::scene::take_turn();
    let ours = Context::create(&Device::get(0)?, raw::ContextFlags::empty())?;
    let wrap = || Stream::from_cudarc(&CudaContext::new(0).unwrap().new_stream().unwrap());
    let wrapped = std::thread::spawn(wrap).join().unwrap()?;
    assert!(ours.with_current(|_| {
        drop(wrapped);
        ours.is_current()
    })?);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_taken_slice_keeps_its_queued_work_and_is_freed_as_our_own() -> Outcome {
    let _scene = Scene::new()?;
    let gpu = CudaContext::new(0)?;
    let ctx = Context::from_cudarc(&gpu)?;
    let theirs = gpu.new_stream()?;
    let rejected =
        ctx.take_cudarc_pitched(theirs.clone_htod(&[1_u32, 2, 3, 4, 5, 6, 7, 8])?, (2, 3), 12).unwrap_err();
    assert_eq!(rejected.error.rule(), Some(Rule::BufferTooShort));
    let rows = ctx.take_cudarc_pitched(rejected.value, (2, 2), 16)?;
    let mut seen = ctx.buffer::<u32>((2, 2))?;
    let mut builder = ctx.graph();
    builder.copy(&rows, &mut seen)?;
    drop(rows);
    builder.build()?.launch(&ctx.stream()?)?;
    assert_eq!(ctx.download(&seen)?, [1, 2, 5, 6]);
    ctx.take_cudarc(theirs.alloc_zeros::<u32>(0)?, 0)?;
    // A leak would exhaust any device.
    for _ in 0..300 {
        ctx.take_cudarc(theirs.alloc_zeros::<u32>(1 << 28)?, (512, 512))?.texture(Sampler::new())?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn its_kernels_and_our_copies_of_its_memory_share_one_capture() -> Outcome {
    use cudarc::driver::{LaunchConfig, PushKernelArg};

    let _scene = Scene::new()?;
    let gpu = CudaContext::new(0)?;
    // SAFETY: its memory is used on one stream.
    unsafe { gpu.disable_event_tracking() };
    let theirs = gpu.new_stream()?;
    let module = gpu.load_module(include_str!("../kernels/busy.ptx").into())?;
    let ours = Stream::from_cudarc(&theirs)?;
    let increment = module.load_function("slow_increment")?;
    let mut slice = theirs.alloc_zeros::<u32>(1)?;
    let ctx = ours.context();
    let one = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
    let mut word = ctx.buffer::<u32>(1)?;

    theirs.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    ours.add_to_capture(|capture| capture.hold(&mut word))?;
    // SAFETY: the kernel takes one word and a time, and the slice outlives the replays.
    unsafe {
        theirs.launch_builder(&increment).arg(&word.device_ptr().0).arg(&1000_u64).launch(one)?;
        assert_eq!(
            ours.add_to_capture(|capture| capture.copy(&word, &mut ctx.borrow_cudarc_mut(&mut slice)?))
                .unwrap_err(),
            Error::NotOwned
        );
        ours.add_to_capture_unchecked(|capture| {
            capture.copy(&word, &mut ctx.borrow_cudarc_mut(&mut slice)?)
        })?;
    }
    let graph = theirs.end_capture(sys::CUgraphInstantiate_flags(0))?.ok_or("the capture is empty")?;
    drop(word);
    (0..5).try_for_each(|_| graph.launch())?;
    assert_eq!(theirs.clone_dtoh(&slice)?, [5]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_write_comes_after_the_readers_on_every_stream_and_they_not_after_each_other() -> Outcome {
    for is_taken in [false, true] {
        let scene = Scene::new()?;
        let gpu = CudaContext::new(0)?;
        let gate = scene.gate()?;
        let theirs = [gpu.new_stream()?, gpu.new_stream()?, gpu.new_stream()?];
        let [slow, quick, writer] = theirs.each_ref().map(|stream| Stream::from_cudarc(stream).unwrap());
        let ctx = writer.context();
        let slice = theirs[2].clone_htod(&[1_u32; 4])?;
        let mut first = ctx.buffer::<u32>(4)?;
        let mut second = ctx.buffer::<u32>(4)?;
        gate.hold_up(&slow)?;
        slow.copy(&ctx.borrow_cudarc(&slice)?, &mut first)?;
        quick.copy(&ctx.borrow_cudarc(&slice)?, &mut second)?;
        quick.synchronize()?;
        std::thread::scope(|threads| {
            let write = threads.spawn(|| match is_taken {
                true => writer.fill(&mut ctx.take_cudarc(slice, 4)?, 2),
                false => writer.fill(&mut ctx.borrow_cudarc_mut(&mut { slice })?, 2),
            });
            std::thread::sleep(std::time::Duration::from_millis(100));
            gate.open();
            write.join().unwrap()
        })?;
        assert_eq!([ctx.download(&first)?, ctx.download(&second)?], [[1; 4]; 2]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_library_copies_borrowed_memory_on_the_per_thread_stream_with_its_kernels_captured_or_not() -> Outcome {
    let _scene = Scene::new()?;
    let gpu = CudaContext::new(0)?;
    let ctx = Context::from_cudarc(&gpu)?;
    let theirs = gpu.per_thread_stream();
    let stream = Stream::from_cudarc(&theirs)?;
    let mut src = theirs.clone_htod(&[1, 2, 3, 4])?;
    let mut dst = theirs.alloc_zeros(4)?;
    let mut transpose = |src: &cudarc::driver::CudaSlice<i32>| {
        let src = ctx.borrow_cudarc(src)?;
        let mut dst = ctx.borrow_cudarc_mut(&mut dst)?;
        let turned = Strided::packed(&src, [2, 2])?.permute([1, 0])?;
        // SAFETY: the memory outlives the graph, and only this stream uses it.
        unsafe { stream.queue_or_capture_unchecked(|on| on.copy(turned, &mut dst)) }
    };
    transpose(&src)?;
    theirs.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    transpose(&src)?;
    let graph = theirs.end_capture(sys::CUgraphInstantiate_flags(0))?.unwrap();
    assert_eq!(theirs.clone_dtoh(&dst)?, [1, 3, 2, 4]);
    theirs.memcpy_htod(&[5, 6, 7, 8], &mut src)?;
    graph.launch()?;
    assert_eq!(theirs.clone_dtoh(&dst)?, [5, 7, 6, 8]);
    Ok(())
}
