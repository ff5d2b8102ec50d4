//! Views, checks and block for a 2D and a 3D copy, beside filling the struct by hand. It needs no GPU.

use cuda_params::space::Device;
use cuda_params::{Check, CopyBlock, Limits, Memcpy, Pitched, View, ViewMut, Violation, raw};
use divan::{Bencher, black_box};

type Pixel = [u8; 4];
type Triple = (usize, usize, usize);

/// Every input passes through `black_box`, so nothing is known at compile time.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    host: &'a [Pixel],
    size: Triple,
    origin: Triple,
    extent: Triple,
    device: raw::CUdeviceptr,
    pitch: usize,
}

fn time<R>(bencher: Bencher, depth: usize, make: impl Fn(&Inputs) -> R) {
    let host = vec![Pixel::default(); 256 * 128 * depth];
    let origin = (10, 5, depth / 4);
    let extent = (64, 48, depth.div_ceil(2));
    let inputs = Inputs {
        host: &host,
        size: (256, 128, depth),
        origin,
        extent,
        device: raw::CUdeviceptr(1 << 40),
        pitch: 512,
    };
    bencher.bench_local(|| make(black_box(&inputs)));
}

#[inline(always)]
fn views<'a>(inputs: &Inputs<'a>) -> Result<(View<'a, Pixel>, ViewMut<'a, Pixel, Device>), Violation> {
    let layout = Pitched::new(size_of::<Pixel>(), inputs.extent, inputs.pitch, inputs.extent.1)?;
    // SAFETY: no block is submitted, so the address is never used.
    Ok((View::packed(inputs.host, inputs.size)?, unsafe { ViewMut::from_device_ptr(inputs.device, layout)? }))
}

#[inline(always)]
fn hand_filled_2d(inputs: &Inputs) -> raw::CUDA_MEMCPY2D {
    raw::CUDA_MEMCPY2D {
        srcXInBytes: inputs.origin.0 * size_of::<Pixel>(),
        srcY: inputs.origin.1,
        srcMemoryType: raw::CU_MEMORYTYPE_HOST,
        srcHost: inputs.host.as_ptr().into(),
        srcPitch: inputs.size.0 * size_of::<Pixel>(),
        dstMemoryType: raw::CU_MEMORYTYPE_DEVICE,
        dstDevice: inputs.device,
        dstPitch: inputs.pitch,
        WidthInBytes: inputs.extent.0 * size_of::<Pixel>(),
        Height: inputs.extent.1,
        ..Default::default()
    }
}

#[inline(always)]
fn hand_filled_3d(inputs: &Inputs) -> raw::CUDA_MEMCPY3D {
    let origin = inputs.origin;
    let size = inputs.size;
    let extent = inputs.extent;
    raw::CUDA_MEMCPY3D {
        srcZ: origin.2,
        srcHeight: size.1,
        dstHeight: extent.1,
        Depth: extent.2,
        ..hand_filled_2d(inputs).into()
    }
}

#[inline(always)]
fn checked<R: CopyBlock>(inputs: &Inputs) {
    let (src, dst) = views(inputs).unwrap();
    black_box(
        Memcpy::<R, _, _>::builder(src, dst)
            .src_origin(inputs.origin)
            .extent(inputs.extent)
            .build()
            .unwrap()
            .as_raw(),
    );
}

#[divan::bench]
fn copy_2d_by_hand(bencher: Bencher) {
    time(bencher, 1, |inputs| _ = black_box(&hand_filled_2d(inputs)));
}

#[divan::bench]
fn copy_2d_checked(bencher: Bencher) {
    time(bencher, 1, checked::<raw::CUDA_MEMCPY2D>);
}

#[divan::bench]
fn copy_3d_by_hand(bencher: Bencher) {
    time(bencher, 16, |inputs| _ = black_box(&hand_filled_3d(inputs)));
}

#[divan::bench]
fn copy_3d_checked(bencher: Bencher) {
    time(bencher, 16, checked::<raw::CUDA_MEMCPY3D>);
}

#[divan::bench]
fn copy_3d_by_hand_then_check(bencher: Bencher) {
    time(bencher, 16, |inputs| black_box(&hand_filled_3d(inputs)).check(&Limits::SM_90).unwrap());
}

fn main() {
    // A cold first call would make divan pick samples of one call, below the timer's precision.
    divan::Divan::default().sample_size(1000).sample_count(5000).config_with_args().main();
}
