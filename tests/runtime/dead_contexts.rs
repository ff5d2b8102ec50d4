//! A context that a fault or the end of the process has killed gives errors.

use std::sync::Barrier;

use cuda_params::host::{self, Probe};
use cuda_params::raw::{self, CUresult};
use cuda_params::*;

use crate::child::{aborts_in_a_child, passes_in_a_child};
use crate::common::{Outcome, context, cramped, gpu, on_gpu};
use crate::scene::kernel;

/// Makes the way to kill `ctx` as a kernel's trap does.
fn killer(ctx: &Context) -> Result<impl FnOnce() + use<>, Error> {
    let (ctx, stream) = (ctx.clone(), ctx.stream()?);
    let trap = on_gpu().then(|| kernel(&ctx, "trap")).transpose()?;
    Ok(move || match trap {
        Some(trap) => {
            // SAFETY: the kernel takes nothing and touches nothing.
            _ = unsafe { stream.launch(&trap, Grid::new(1, 1), ()) }.and_then(|()| stream.synchronize())
        }
        None => host::fail_context(ctx.as_raw(), raw::CUDA_ERROR_LAUNCH_FAILED),
    })
}

#[track_caller]
fn code<T>(result: Result<T, Error>) -> Option<CUresult> {
    result.err().and_then(|error| error.code())
}

#[test]
fn every_thread_that_copies_slices_gets_the_fault_and_the_context_is_released() -> Outcome {
    passes_in_a_child(|| {
        let probe = Probe::start();
        let ctx = context();
        let kill = killer(&ctx)?;
        let device = ctx.device();
        let piping = cramped(&ctx, Some(Route::Pipeline))?;
        let mut lanes = (0..5)
            .map(|_| Ok((ctx.stream()?, ctx.buffer::<u32>(1 << 14)?)))
            .collect::<Result<Vec<_>, Error>>()?;
        let started = Barrier::new(lanes.len() + 1);
        let copy_until_it_fails = |way, (stream, buffer): &mut (Stream, DeviceBuffer<u32>)| {
            let mut slice = vec![1; 1 << 14];
            let mut copy = || match way {
                0 => ctx.copy(&slice, &mut *buffer),
                1 => ctx.copy(&*buffer, &mut slice),
                2 => stream.scope(|scope| scope.copy(&*buffer, &mut slice)),
                3 => piping.copy(&slice, &mut *buffer).and_then(|()| piping.copy(&*buffer, &mut slice)),
                _ => ctx.array::<u32>((8, 8)).map(drop),
            };
            let first = copy();
            started.wait();
            (first, code(std::iter::repeat_with(copy).collect::<Result<(), _>>()))
        };
        std::thread::scope(|threads| {
            let spawn = |(way, lane)| threads.spawn(move || copy_until_it_fails(way, lane));
            let copying: Vec<_> = lanes.iter_mut().enumerate().map(spawn).collect();
            started.wait();
            kill();
            for thread in copying {
                assert_eq!(thread.join().unwrap(), (Ok(()), Some(raw::CUDA_ERROR_LAUNCH_FAILED)));
            }
        });
        drop((lanes, piping, ctx));
        assert_eq!((probe.live_objects(), device.primary_state()?.1), (0, false));
        Ok(())
    })
}

#[test]
fn a_scope_with_copies_in_flight_gives_the_fault() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let kill = killer(&ctx)?;
        let stream = ctx.stream()?;
        let mut device = ctx.buffer::<u8>(4)?;
        let mut pinned = ctx.pinned::<u8>(4)?;
        let locked = pinned.as_mut_slice()?;
        let mut pageable = [0; 4];
        let mut owned = ctx.pinned::<u8>(4)?;
        let result = stream.scope(|scope| {
            scope.copy(&*locked, &mut device)?;
            scope.copy(&device, &mut pageable)?;
            scope.copy(&device, &mut owned)?;
            kill();
            Ok(())
        });
        assert_eq!([code(result), code(owned.as_slice())], [Some(raw::CUDA_ERROR_LAUNCH_FAILED); 2]);
        Ok(())
    })
}

#[test]
fn a_scope_whose_only_copy_was_refused_gives_the_fault() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let kill = killer(&ctx)?;
        let stream = ctx.stream()?;
        let device = ctx.buffer::<u8>(4)?;
        let mut pinned = ctx.pinned::<u8>(4)?;
        let slice = pinned.as_mut_slice()?;
        let result = stream.scope(|scope| {
            kill();
            scope.copy(&device, slice)
        });
        let video = ArrayDesc::builder(Format::named(raw::CU_AD_FORMAT_NV12)?, (4, 4)).build()?;
        assert_eq!([code(result), code(ctx.create_array(&video))], [Some(raw::CUDA_ERROR_LAUNCH_FAILED); 2]);
        Ok(())
    })
}

#[test]
fn a_fault_during_a_download_into_a_slice_of_pinned_memory_is_an_error() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let kill = killer(&ctx)?;
        let stream = ctx.stream()?;
        let mut device = ctx.buffer::<u8>(64 << 20)?;
        let mut pinned = ctx.pinned::<u8>(128 << 20)?;
        let (first, second) = pinned.as_mut_slice()?.split_at_mut(64 << 20);
        let result = stream.scope(|scope| {
            scope.copy(&device, first)?;
            scope.fill(&mut device, 1)?;
            scope.copy(&device, second).map(|()| kill())
        });
        assert_eq!(code(result), Some(raw::CUDA_ERROR_LAUNCH_FAILED));
        Ok(())
    })
}

#[test]
fn a_fault_aborts_a_scope_in_which_a_submitted_block_writes_a_slice_in_place() -> Outcome {
    aborts_in_a_child(|| {
        let ctx = context();
        let kill = killer(&ctx)?;
        let stream = ctx.stream()?;
        let device = ctx.buffer::<u8>(4)?;
        let mut pinned = ctx.pinned::<u8>(4)?;
        let slice = pinned.as_mut_slice()?;
        let _ = stream.scope(|scope| scope.submit(Memcpy2D::new(&device, slice)?).map(|()| kill()));
        Ok(())
    })
}

/// The ground for that abort. If a driver ever stops such copies, this fails, and the abort can go.
#[test]
#[ignore = "needs a GPU"]
fn copies_to_pinned_memory_go_on_after_their_wait_has_given_a_fault() -> Outcome {
    passes_in_a_child(|| {
        const BYTES: usize = 256 << 20;
        let ctx = gpu();
        let kill = killer(&ctx)?;
        let stream = ctx.stream()?;
        let device = ctx.buffer::<u8>(BYTES)?;
        let mut pinned = ctx.pinned::<u8>(BYTES)?;
        let first = pinned.as_mut_slice()?.as_mut_ptr();
        (0..500).try_for_each(|_| stream.copy(&device, &mut pinned))?;
        kill();
        assert_eq!(code(stream.synchronize()), Some(raw::CUDA_ERROR_LAUNCH_FAILED));
        // SAFETY: the buffer is alive and no slice of it is. The child's watchdog ends the loop.
        unsafe {
            first.write_volatile(1);
            while first.read_volatile() == 1 {}
        }
        Ok(())
    })
}

/// This stays on the host back end: a real misaligned store leaves an H200 unable to finish a Vulkan blit.
#[test]
fn a_stray_store_is_a_fault_like_a_trap() -> Outcome {
    for fault in [raw::CUDA_ERROR_MISALIGNED_ADDRESS, raw::CUDA_ERROR_ILLEGAL_ADDRESS] {
        let ctx = Context::host()?;
        let stream = ctx.stream()?;
        let mut device = ctx.buffer::<u32>(4)?;
        let result = stream.scope(|scope| {
            scope.copy(&[1; 4], &mut device).map(|()| host::fail_context(ctx.as_raw(), fault))
        });
        assert_eq!([code(result), code(ctx.download(&device))], [Some(fault); 2]);
    }
    Ok(())
}

#[test]
fn a_thread_that_is_in_a_scope_does_not_change_the_exit_status() -> Outcome {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> i32;
    }
    static ENDED: Barrier = Barrier::new(2);
    extern "C" fn wait_for_the_scope() {
        ENDED.wait();
    }
    passes_in_a_child(|| {
        // SAFETY: the handler only waits. It is registered before the driver's own, so it runs after them.
        unsafe { atexit(wait_for_the_scope) };
        let ctx = context();
        let stream = ctx.stream()?;
        let device = ctx.buffer::<u8>(4)?;
        let mut pinned = ctx.pinned::<u8>(4)?;
        let (sender, entered) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let slice = pinned.as_mut_slice().unwrap();
            let result = stream.scope(|scope| {
                scope.submit(Memcpy2D::new(&device, slice)?)?;
                sender.send(()).unwrap();
                while scope.is_idle().is_ok() {}
                Ok(())
            });
            if code(result) != Some(raw::CUDA_ERROR_DEINITIALIZED) {
                std::process::abort();
            }
            drop((stream, device, pinned));
            ENDED.wait();
        });
        entered.recv()?;
        if !on_gpu() {
            host::fail_context(ctx.as_raw(), raw::CUDA_ERROR_DEINITIALIZED);
        }
        Ok(())
    })
}

#[test]
#[cfg(unix)]
fn a_context_with_threads_can_be_dropped_in_a_forked_child() -> Outcome {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(process: i32, status: *mut i32, options: i32) -> i32;
        fn _exit(status: i32) -> !;
    }
    passes_in_a_child(|| {
        let ctx = context().with_options(CopyOptions::new().threads(4))?;
        let mut device = ctx.buffer::<u8>(1 << 20)?;
        let mut status = -1;
        ctx.copy(&vec![1; 1 << 20], &mut device)?;
        // SAFETY: no other thread holds a lock that the child takes, and the child never returns.
        unsafe {
            match fork() {
                0 => _exit(
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop((device, ctx))))
                        .is_err()
                        .into(),
                ),
                child => waitpid(child, &mut status, 0),
            }
        };
        assert_eq!(status, 0);
        Ok(())
    })
}

#[test]
fn a_dead_context_says_nothing_of_what_another_still_does_with_its_memory() -> Outcome {
    let probe = Probe::start();
    let alive = Context::host()?;
    let dying = Context::host()?;
    let reader = alive.stream()?;
    let writer = dying.stream()?;
    let mut shared = alive.pinned::<u8>(4)?;
    let mut copy = alive.buffer::<u8>(4)?;
    shared.as_mut_slice()?.fill(6);
    reader.copy(&shared, &mut copy)?;
    let zeros = dying.buffer::<u8>(4)?;
    writer.copy(&zeros, &mut shared)?;
    host::fail_context(dying.as_raw(), raw::CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_eq!(code(shared.as_mut_slice()), Some(raw::CUDA_ERROR_ILLEGAL_ADDRESS));
    drop(shared);
    assert_eq!((alive.download(&copy)?, probe.faults()), (vec![6; 4], vec![]));
    Ok(())
}

#[test]
fn a_write_in_place_that_has_finished_is_no_reason_to_abort() -> Outcome {
    passes_in_a_child(|| {
        let ctx = context();
        let kill = killer(&ctx)?;
        let stream = ctx.stream()?;
        let mut device = ctx.buffer::<u8>(4)?;
        let mut pinned = ctx.pinned::<u8>(4)?;
        let slice = pinned.as_mut_slice()?;
        let result = stream.scope(|scope| {
            scope.submit(Memcpy2D::new(&device, slice)?)?;
            scope.synchronize()?;
            scope.copy(&[1; 4], &mut device).map(|()| kill())
        });
        assert_eq!(code(result), Some(raw::CUDA_ERROR_LAUNCH_FAILED));
        Ok(())
    })
}

#[test]
fn the_owner_of_wrapped_memory_outlives_a_copy_that_a_fault_left_unconfirmed() -> Outcome {
    let alive = Context::host()?;
    let dying = Context::host()?;
    let owner = std::sync::Arc::new(alive.pinned::<u8>(4)?);
    // SAFETY: the owner keeps the memory alive, and nothing else uses it.
    let mut wrapped =
        unsafe { DeviceBuffer::<u8>::from_raw(&alive, owner.device_ptr(), owner.layout(), owner.clone())? };
    dying.stream()?.copy(&[1; 4], &mut wrapped)?;
    host::fail_context(dying.as_raw(), raw::CUDA_ERROR_ILLEGAL_ADDRESS);
    drop(wrapped);
    assert_eq!(std::sync::Arc::strong_count(&owner), 2);
    Ok(())
}
