//! Hands checked blocks to the calls of `cuda-driver-sys`.
//!
//! `cargo run --example driver_sys --features cuda-driver-sys`; it links `libcuda` and needs a GPU.

use cuda_driver_sys as sys;
use cuda_params::{Context, Memcpy2D, Resource, ResourceDesc, Sampler, View};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ctx = Context::new(0)?;
    let pixels: Vec<u32> = (0..64 * 48).collect();
    let mut tile = ctx.pitched::<u32>((16, 8))?;

    let copy = Memcpy2D::new(View::packed(&pixels, (64, 48))?.crop((4, 2), (16, 8))?, &mut tile)?;
    let block = sys::CUDA_MEMCPY2D::try_from(copy.as_raw())?;
    // SAFETY: `copy` still borrows both ends, and the wait ends the copy before they are used again.
    let results =
        ctx.with_current(|_| Ok(unsafe { [sys::cuMemcpy2D_v2(&block), sys::cuCtxSynchronize()] }))?;
    assert_eq!(results, [sys::CUresult::CUDA_SUCCESS; 2]);
    assert_eq!(ctx.download(&tile)?[7 * 16..], pixels[9 * 64 + 4..][..16]);

    let desc = Sampler::new().build(ResourceDesc::pitched(&tile)?)?;
    let resource = sys::CUDA_RESOURCE_DESC::try_from(desc.resource().as_raw())?;
    let sampling = sys::CUDA_TEXTURE_DESC::try_from(desc.as_raw())?;
    let mut texture = 0;
    let mut read_back = sys::CUDA_RESOURCE_DESC::default();
    // SAFETY: the texture is destroyed before the tile is, and the driver fills the arm that it tags.
    let (results, read_back) = ctx.with_current(|_| unsafe {
        let results = [
            sys::cuTexObjectCreate(&mut texture, &resource, &sampling, std::ptr::null()),
            sys::cuTexObjectGetResourceDesc(&mut read_back, texture),
            sys::cuTexObjectDestroy(texture),
        ];
        Ok((results, cuda_params::interop::cuda_driver_sys::resource_desc(&read_back)))
    })?;
    assert_eq!(results, [sys::CUresult::CUDA_SUCCESS; 3]);
    assert_eq!(Resource::try_from(&read_back)?, Resource::try_from(desc.resource().as_raw())?);
    println!("cuda-driver-sys copied the crop, and made a texture on {read_back:?}");
    Ok(())
}
