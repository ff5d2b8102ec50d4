//! Records a halo exchange and a stencil kernel into cudarc's capture, replays it 100 times, and checks the result.
//!
//! `CUDARC_CUDA_VERSION=13000 cargo run --example capture --features cudarc`; it needs a GPU.

mod common;

use cuda_params::{Device, DeviceBuffer, Error, Grid, Recorder, Stream, Strided, StridedMut};
use cudarc::driver::{CudaContext, sys};

/// The inner cells along each axis, and those with the halo.
const INNER: usize = 32;
const SIDE: usize = INNER + 2;
const REPLAYS: usize = 100;

/// Gives each face of the halo the inner face at the other end.
fn exchange_halo(capture: &Recorder, volume: &mut DeviceBuffer<u32>) -> Result<(), Error> {
    for axis in 0..3 {
        let (mut low, mut high) = StridedMut::packed(&mut *volume, [SIDE; 3])?.split_at(axis, INNER)?;
        capture.copy(high.view().slice(axis, 0..1)?, low.view_mut().slice(axis, 0..1)?)?;
        capture.copy(low.view().slice(axis, 1..2)?, high.view_mut().slice(axis, 1..2)?)?;
    }
    Ok(())
}

/// One step on a periodic cube with no halo.
fn step_on_the_host(cells: &[u32]) -> Vec<u32> {
    let neighbours = |index: usize, stride: usize| {
        let place = index / stride % INNER;
        [1, INNER - 1].map(|shift| cells[index - place * stride + (place + shift) % INNER * stride])
    };
    let around =
        |index| [1, INNER, INNER * INNER].into_iter().flat_map(move |stride| neighbours(index, stride));
    (0..cells.len())
        .map(|index| around(index).fold(cells[index].wrapping_mul(3), u32::wrapping_add))
        .collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc panics when there is no driver, so ask first.
    println!("{}", Device::get(0)?.name()?);
    let theirs = CudaContext::new(0)?.new_stream()?;
    let stream = Stream::from_cudarc(&theirs)?;
    let ctx = stream.context();
    let stencil = common::kernel(ctx, "stencil")?.ok_or("the kernel needs a GPU")?;

    let start: Vec<u32> =
        (0..INNER.pow(3) as u32).map(|index| index.wrapping_mul(0x9E37_79B9) >> 7).collect();
    let mut volume = ctx.buffer::<u32>(SIDE.pow(3))?;
    let mut next = ctx.buffer::<u32>(SIDE.pow(3))?;
    let inner = 1..=INNER;
    ctx.copy(
        &start,
        (0..3).try_fold(StridedMut::packed(&mut volume, [SIDE; 3])?, |cube, axis| {
            cube.slice(axis, inner.clone())
        })?,
    )?;

    theirs.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    stream.add_to_capture(|capture| {
        exchange_halo(capture, &mut volume)?;
        // SAFETY: the kernel takes two cubes and their side, with one thread for each inner cell.
        unsafe {
            capture.launch(&stencil, Grid::new((INNER, INNER), INNER), (&volume, &mut next, SIDE as u32))?
        };
        capture.copy(&next, &mut volume)
    })?;
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = theirs.end_capture(flags)?.ok_or("the capture is empty")?;
    // The graph keeps these alive.
    drop((next, stencil));

    let mut expected = start;
    for _ in 0..REPLAYS {
        graph.launch()?;
        expected = step_on_the_host(&expected);
    }
    let mut seen = vec![0; INNER.pow(3)];
    ctx.copy(
        (0..3)
            .try_fold(Strided::packed(&volume, [SIDE; 3])?, |cube, axis| cube.slice(axis, inner.clone()))?,
        &mut seen,
    )?;
    assert!(seen == expected && seen.iter().any(|&cell| cell != 0));
    println!("{REPLAYS} replays match the host");
    Ok(())
}
