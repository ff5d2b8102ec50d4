//! To DLPack, no stream means the legacy stream.

use std::ptr::NonNull;
use std::sync::mpsc;
use std::time::Duration;

use cuda_params::interop::dlpack::Tensor;
use cuda_params::interop::dlpack::ffi::DLManagedTensorVersioned;
use cuda_params::raw::{CUdeviceptr, CUstream, ContextFlags};
use cuda_params::*;

use crate::child::passes_in_a_child;
use crate::common::{Outcome, context, on_gpu};
use crate::scene::{Scene, TheirGraph, kernel};

fn address(managed: NonNull<DLManagedTensorVersioned>) -> CUdeviceptr {
    // SAFETY: the tensor has not been deleted.
    CUdeviceptr(unsafe { managed.as_ref() }.dl_tensor.data as u64)
}

/// The legacy stream as another library uses it, with slow work in front. The host back end holds all work back.
fn busy_legacy_stream(ctx: &Context, word: &DeviceBuffer<u32>) -> Result<Stream, Error> {
    // SAFETY: the legacy stream lives as long as its context, and the kernel takes one word and a time.
    unsafe {
        let legacy = Stream::from_raw(ctx, CUstream::default(), ())?;
        if on_gpu() {
            let slow = Box::leak(Box::new(kernel(ctx, "slow_increment")?));
            legacy.launch(slow, Grid::new(1, 1), (word.device_ptr(), 100_000_000_u64))?;
        }
        Ok(legacy)
    }
}

#[test]
fn a_tensor_that_comes_with_no_stream_is_used_after_the_legacy_streams_work() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let stream = scene.ctx.stream()?;
    let word = ctx.buffer::<u32>(1)?;
    let mut seen = ctx.pinned::<u32>(4)?;
    let managed = Tensor::from_buffer(ctx.buffer::<u32>(4)?)?.into_versioned(None)?;
    let _legacy = busy_legacy_stream(ctx, &word)?;
    // SAFETY: the tensor has four words, and is handed over after the fill.
    let tensor = unsafe {
        ctx.with_current(|driver| {
            Ok(driver.cuMemsetD32Async(address(managed), 7, 4, CUstream::default())?)
        })?;
        Tensor::from_versioned(ctx, managed, None)?
    };
    stream.copy(View::try_from(tensor.view::<u32, space::Device>()?)?, &mut seen)?;
    assert_eq!(seen.as_slice()?, [7; 4]);
    Ok(ctx.synchronize()?)
}

#[test]
fn the_deleter_of_an_export_lets_the_memory_go_after_the_consumers_work() -> Outcome {
    for names_its_stream in [false, true] {
        let scene = Scene::new()?;
        let ctx = &scene.ctx;
        let word = ctx.buffer::<u32>(1)?;
        let seen = ctx.buffer::<u32>(4)?;
        let pool = ctx.upload(&[5_u32; 4])?;
        // SAFETY: like memory from a pool, it is used again only after the wrapper has gone.
        let lent = unsafe { DeviceBuffer::<u32>::from_raw(ctx, pool.device_ptr(), pool.layout(), ())? };
        let mut pool = pool;
        let reuser = ctx.stream()?;
        let legacy = busy_legacy_stream(ctx, &word)?;
        let managed = Tensor::from_buffer(lent)?.into_versioned(names_its_stream.then_some(&legacy))?;
        // SAFETY: the consumer reads four words, and then calls the deleter once.
        unsafe {
            let src = address(managed);
            let dst = seen.device_ptr();
            ctx.with_current(|driver| Ok(driver.cuMemcpyDtoDAsync(dst, src, 16, legacy.as_raw())?))?;
            delete(managed);
        }
        reuser.fill(&mut pool, 6).and(reuser.synchronize())?;
        assert_eq!(ctx.download(&seen)?, [5; 4]);
    }
    Ok(())
}

#[test]
fn a_tensor_of_another_context_is_refused() -> Outcome {
    let scene = Scene::new()?;
    let other = Context::create(&scene.ctx.device(), ContextFlags::empty())?;
    let managed = Tensor::from_buffer(other.buffer::<u32>(4)?)?.into_versioned(None)?;
    // SAFETY: the tensor is valid, and is handed over.
    let refused = unsafe { Tensor::from_versioned(&scene.ctx, managed, None) };
    assert_eq!(refused.err(), Some(Error::WrongContext("tensor")));
    Ok(())
}

/// # Safety
/// The tensor has not been deleted.
unsafe fn delete(managed: NonNull<DLManagedTensorVersioned>) {
    // SAFETY: the deleter runs once.
    unsafe { managed.as_ref().deleter.expect("a deleter")(managed.as_ptr()) };
}

#[test]
fn a_deleter_that_runs_during_a_capture_keeps_the_memory_for_the_work_before_it() -> Outcome {
    let scene = Scene::new()?;
    let ctx = &scene.ctx;
    let gate = scene.gate()?;
    let (alive, dropped) = mpsc::channel::<()>();
    let consumer = ctx.stream()?;
    let pool = ctx.buffer::<u32>(4)?;
    // SAFETY: the pool outlives the wrapper.
    let lent = unsafe { DeviceBuffer::<u32>::from_raw(ctx, pool.device_ptr(), pool.layout(), alive)? };
    let managed = Tensor::from_buffer(lent)?.into_versioned(Some(&consumer))?;
    gate.hold_up(&consumer)?;
    // SAFETY: this is its one deletion.
    TheirGraph::capture(&consumer, || unsafe { delete(managed) })?;
    assert_eq!(dropped.try_recv(), Err(mpsc::TryRecvError::Empty));
    gate.open();
    consumer.synchronize()?;
    assert_eq!(dropped.recv_timeout(Duration::from_secs(10)), Err(mpsc::RecvTimeoutError::Disconnected));
    Ok(())
}

#[test]
fn a_deleter_does_not_wait_for_a_later_stall() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let consumer = ctx.stream()?;
        let writer = ctx.stream()?;
        let mut flag = ctx.buffer::<u32>(1)?;
        let managed = Tensor::from_buffer(ctx.buffer::<u32>(4)?)?.into_versioned(Some(&consumer))?;
        consumer.wait_value(&flag, WaitUntil::Equal(1))?;
        // SAFETY: this is its one deletion.
        unsafe { delete(managed) };
        assert!(!consumer.is_idle()?);
        Ok(writer.write_value(&mut flag, 1).and(consumer.synchronize())?)
    })
}
