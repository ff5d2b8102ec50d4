//! Driver calls that fail leave nothing running on borrowed memory.

use std::cell::RefCell;

use cuda_params::host::{self, Probe};
use cuda_params::raw::{CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_UNKNOWN, CUcontext, CUresult};
use cuda_params::{Batch, Context, DeviceBuffer, Error, Route};

use crate::child::{aborts_in_a_child, passes_in_a_child};
use crate::common::{Outcome, cramped};

/// Pops whatever failed pops have left on this thread.
fn clear_contexts() {
    // SAFETY: the test has pushed none of its own.
    while unsafe { host::driver().cuCtxPopCurrent(&mut CUcontext(0)) }.is_ok() {}
}

/// Fails each pop of `download` twice in turn, while a stream of a second context writes the source.
fn download_with_a_stuck_context(
    forced: Option<Route>,
    download: impl Fn(&Context, &DeviceBuffer<u32>, &mut [u32; 4]) -> Result<(), Error>,
) -> Outcome {
    let run = |failing: Option<usize>| -> Result<_, Error> {
        let ctx = cramped(&Context::host()?, forced)?;
        let second = Context::host()?;
        let writer = second.stream()?;
        let mut source = ctx.buffer::<u32>(4)?;
        let mut seen = [0; 4];
        let sevens = second.upload(&[7; 4])?;
        writer.copy(&sevens, &mut source)?;
        let probe = Probe::start();
        failing.iter().flat_map(|&index| [index, index + 1]).for_each(|index| {
            probe.fail_call(index, CUDA_ERROR_UNKNOWN);
        });
        let result = download(&ctx, &source, &mut seen);
        let calls = probe.calls();
        drop(probe);
        clear_contexts();
        let on_return = std::mem::take(&mut seen);
        ctx.synchronize().and(second.synchronize())?;
        assert_eq!(*std::hint::black_box(&seen), [0; 4], "written after the call, at {failing:?}");
        assert!(result.is_err() || on_return == [7; 4], "not delivered, at {failing:?} of {calls:?}");
        Ok(calls)
    };
    let pops = run(None)?.into_iter().enumerate().filter(|(_, call)| *call == "cuCtxPopCurrent");
    assert!(pops.map(|(index, _)| run(Some(index))).collect::<Result<Vec<_>, _>>()?.len() > 1);
    Ok(())
}

#[test]
fn a_batch_download_is_over_when_it_returns_whichever_context_is_left_current() -> Outcome {
    download_with_a_stuck_context(None, |ctx, source, seen| {
        let mut batch = Batch::new();
        batch.push(source, seen)?;
        ctx.copy_batch(batch)
    })
}

#[test]
fn a_staged_download_is_over_when_it_returns_whichever_context_is_left_current() -> Outcome {
    download_with_a_stuck_context(Some(Route::Pipeline), |ctx, source, seen| ctx.copy(source, seen))
}

/// Makes every call of `work` fail from its first wait on.
fn with_failing_waits(code: CUresult, work: impl Fn() -> Result<(), Error>) -> Result<(), Error> {
    let probe = Probe::start();
    work()?;
    let first_wait = probe.calls().iter().position(|&call| call == "cuStreamSynchronize").unwrap();
    let probe = Probe::start();
    (first_wait..first_wait + 100).for_each(|index| probe.fail_call(index, code));
    work()
}

#[test]
fn a_blocking_copy_that_fails_is_still_waited_for() -> Outcome {
    let ctx = Context::host()?;
    let source = ctx.buffer::<u8>(4)?;
    let mut slice = [0; 4];
    let probe = Probe::start();
    ctx.copy(&source, &mut slice)?;
    let copy = probe.calls().iter().position(|call| call.contains("Memcpy")).unwrap();
    let probe = Probe::start();
    probe.fail_call(copy, CUDA_ERROR_UNKNOWN);
    assert_eq!(ctx.copy(&source, &mut slice).unwrap_err().code(), Some(CUDA_ERROR_UNKNOWN));
    assert!(probe.calls()[copy..].contains(&"cuStreamSynchronize"), "{:?}", probe.calls());
    Ok(())
}

#[test]
fn a_scope_aborts_if_its_waits_fail_for_an_unknown_cause() -> Outcome {
    aborts_in_a_child(|| {
        let ctx = Context::host()?;
        let stream = ctx.stream()?;
        let device = ctx.buffer::<u8>(4)?;
        let _ = with_failing_waits(CUDA_ERROR_UNKNOWN, || {
            let mut slice = [0; 4];
            stream.scope(|scope| scope.copy(&device, &mut slice))
        });
        Ok(())
    })
}

#[test]
fn a_fault_that_a_probe_makes_up_does_not_leave_the_copy_to_run_later() -> Outcome {
    passes_in_a_child(|| {
        let ctx = Context::host()?;
        let stream = ctx.stream()?;
        let device = ctx.upload(&[1_u8; 4])?;
        let slice = RefCell::new([0; 4]);
        let result = with_failing_waits(CUDA_ERROR_ILLEGAL_ADDRESS, || {
            let slice = &mut *slice.borrow_mut();
            *slice = [0; 4];
            stream.scope(|scope| scope.copy(&device, slice))
        });
        assert_eq!(result.unwrap_err().code(), Some(CUDA_ERROR_ILLEGAL_ADDRESS));
        assert!(ctx.synchronize().is_err() && slice.take() == [0; 4]);
        Ok(())
    })
}
