//! Crops a picture into a cudarc buffer on one stream, and samples it from a cudarc launch on another.
//!
//! `CUDARC_CUDA_VERSION=13000 cargo run --example cudarc --features cudarc`; it needs a GPU.

use cuda_params::{Device, ResourceDesc, Sampler, Stream, View, ViewMut};
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc panics when there is no driver, so ask first.
    println!("{}", Device::get(0)?.name()?);
    let gpu = CudaContext::new(0)?;
    let uploads = gpu.new_stream()?;
    let kernels = gpu.new_stream()?;
    let sample =
        gpu.load_module(include_str!("kernels/examples.ptx").into())?.load_function("sample_rgba")?;
    let mut tile = uploads.alloc_zeros::<[u8; 4]>(640 * 480)?;
    let mut seen = kernels.alloc_zeros::<[u8; 4]>(640 * 480)?;
    let pixels: Vec<[u8; 4]> = (0..1920 * 1080_u32).map(u32::to_le_bytes).collect();

    let upload_stream = Stream::from_cudarc(&uploads)?;
    let kernel_stream = Stream::from_cudarc(&kernels)?;
    let ctx = upload_stream.context();
    let mut frame = ctx.pinned::<[u8; 4]>((1920, 1080))?;
    frame.as_mut_slice()?.copy_from_slice(&pixels);
    let mut tile = ctx.borrow_cudarc_mut(&mut tile)?;
    upload_stream.copy(frame.view().crop((100, 50), (640, 480))?, ViewMut::packed(&mut tile, (640, 480))?)?;

    let texture = ctx.texture(ResourceDesc::pitched(View::packed(&tile, (640, 480))?)?, Sampler::new())?;
    let held = kernel_stream.hold(&texture)?;
    let config = LaunchConfig { grid_dim: (40, 30, 1), block_dim: (16, 16, 1), shared_mem_bytes: 0 };
    // SAFETY: the kernel takes a texture, and a packed picture with its size.
    unsafe {
        kernels
            .launch_builder(&sample)
            .arg(&held)
            .arg(&mut seen)
            .arg(&640_u32)
            .arg(&480_u32)
            .launch(config)?
    };
    drop(held);

    let seen = kernels.clone_dtoh(&seen)?;
    kernels.synchronize()?;
    for (y, row) in seen.chunks(640).enumerate() {
        assert_eq!(row, &pixels[(50 + y) * 1920 + 100..][..640]);
    }
    println!("cudarc's kernel sampled the 640 x 480 crop");
    Ok(())
}
