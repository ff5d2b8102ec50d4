//! Vulkan writes a mipmapped image, and CUDA samples every texel of it behind a timeline semaphore.
//!
//! It needs Linux, a GPU and the Vulkan loader.

#[path = "../common/mod.rs"]
mod common;
mod renderer;

use ash::vk;
use cuda_params::{Context, Grid, ImageDesc, MemoryImport, Sampler, raw};
use renderer::{Outcome, Renderer, image_info};

const SIZE: (u32, u32) = (300, 200);
const LEVELS: u32 = 9;

/// The counts of the semaphore.
const MAY_DRAW: u64 = 1;
const DRAWN: u64 = 2;
const SAMPLED: u64 = 3;

fn main() -> Outcome {
    let ctx = Context::new(0)?;
    let vulkan = Renderer::open(ctx.device().uuid()?)?;
    let sample = common::kernel(&ctx, "sample_level")?.ok_or("the kernel needs a GPU")?;

    // The same struct makes the image and describes it to CUDA.
    let info = image_info(vk::Format::R8G8B8A8_UINT, SIZE, LEVELS);
    let image = vulkan.image(&info)?;
    let (timeline, timeline_fd) = vulkan.semaphore(vk::SemaphoreType::TIMELINE)?;
    // SAFETY: Vulkan exported both from this device, and the semaphore orders its writes before our reads.
    let (memory, semaphore) = unsafe {
        (
            ctx.import_memory(vulkan.export(&image)?, MemoryImport::opaque_fd(image.size_bytes).dedicated())?,
            ctx.import_semaphore(timeline_fd, raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD)?,
        )
    };
    let array = memory.array(0, &ImageDesc::from_vulkan(&info)?)?;
    let texture = array.texture(Sampler::new().normalized_coordinates())?;

    // Each texel holds its own number.
    let mut texels = Vec::<u32>::new();
    let mut regions = Vec::new();
    let mut seen = Vec::new();
    for level in 0..LEVELS {
        let extent = array.info().shape.level(level).extent();
        regions.push(image.level(level, size_of_val(texels.as_slice())));
        texels.extend((texels.len() as u32..).take(extent.count()?));
        seen.push(ctx.buffer::<u32>(extent)?);
    }
    let staging = vulkan.staging(bytemuck::cast_slice(&texels))?;
    vulkan.submit(Some((timeline, MAY_DRAW)), Some((timeline, DRAWN)), |commands| {
        vulkan.fill(commands, &image, &staging, &regions);
        vulkan.release(commands, &image);
    })?;

    let stream = ctx.stream()?;
    stream.wait_semaphore(&semaphore, DRAWN, &[&array])?;
    for (level, out) in seen.iter_mut().enumerate() {
        let extent = out.extent();
        let arguments = (&texture, out, extent.width as u32, extent.height as u32, level as f32);
        // SAFETY: the kernel takes a texture, a packed picture with its size, and a level.
        unsafe { stream.launch(&sample, Grid::covering(extent, (16, 16)), arguments)? };
    }
    stream.signal_semaphore(&semaphore, SAMPLED, &[&array])?;

    // All of CUDA's work is queued, and only now may Vulkan draw.
    let has_waited = !stream.is_idle()?;
    vulkan.signal(timeline, MAY_DRAW)?;
    vulkan.wait(timeline, SAMPLED)?;
    let seen = seen.iter().map(|level| ctx.download(level)).collect::<Result<Vec<_>, _>>()?;
    assert!(has_waited && seen.concat() == texels);
    println!("CUDA sampled all {} texels of Vulkan's {LEVELS} levels", texels.len());
    Ok(())
}
