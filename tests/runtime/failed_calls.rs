//! Driver calls that fail leave nothing running on borrowed memory.

use cuda_params::copier::{Copier, Route};
use cuda_params::host::{self, Probe};
use cuda_params::raw::{CUDA_ERROR_UNKNOWN, CUcontext};
use cuda_params::{Batch, Context, DeviceBuffer, Error};

use crate::common::Outcome;

/// Pops whatever failed pops have left on this thread.
fn clear_contexts() {
    // SAFETY: the test has pushed none of its own.
    while unsafe { host::driver().cuCtxPopCurrent(&mut CUcontext(0)) }.is_ok() {}
}

/// Fails each pop of `download` twice in turn, while a stream of a second context writes the source.
fn download_with_a_stuck_context(
    download: impl Fn(&mut Copier, &DeviceBuffer<u32>, &mut [u32; 4]) -> Result<(), Error>,
) -> Outcome {
    let run = |failing: Option<usize>| -> Result<_, Error> {
        let (ctx, second) = (Context::host()?, Context::host()?);
        let mut copier = Copier::builder(&ctx).threads(1).staging_bytes(64 << 10).build()?;
        let (writer, mut source, mut seen) = (second.stream()?, ctx.buffer::<u32>(4)?, [0; 4]);
        let sevens = second.upload(&[7; 4])?;
        writer.copy(&sevens, &mut source)?;
        let probe = Probe::start();
        failing.iter().flat_map(|&index| [index, index + 1]).for_each(|index| {
            probe.fail_call(index, CUDA_ERROR_UNKNOWN);
        });
        let (result, calls) = (download(&mut copier, &source, &mut seen), probe.calls());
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
    download_with_a_stuck_context(|copier, source, seen| {
        let mut batch = Batch::new();
        batch.push(source, seen)?;
        copier.copy_batch(batch)
    })
}

#[test]
fn a_staged_download_is_over_when_it_returns_whichever_context_is_left_current() -> Outcome {
    download_with_a_stuck_context(|copier, source, seen| {
        copier.force(Some(Route::Pipeline));
        copier.copy(source, seen)
    })
}
