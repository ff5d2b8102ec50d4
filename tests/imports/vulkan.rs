//! Images and semaphores of a real Vulkan driver. Run these with `--test-threads 1`, since one counts descriptors.

use ash::vk;
use cuda_params::*;

use crate::common::{Outcome, gpu, random};
use crate::formats::is_video;
use crate::renderer::{Image, Renderer, image_info};
use crate::watchdog::Watchdog;

fn open() -> Result<(Context, Renderer), Box<dyn std::error::Error>> {
    let watchdog = Watchdog::start("opening the device".into(), "CUDA opens it");
    let ctx = gpu();
    watchdog.begin("Vulkan opens it");
    Renderer::open(ctx.device().uuid()?).map(|vulkan| (ctx, vulkan))
}

fn import(
    ctx: &Context,
    vulkan: &Renderer,
    image: &Image,
) -> Result<ExternalMemory, Box<dyn std::error::Error>> {
    // SAFETY: Vulkan exported it from this device, and each test orders the two.
    Ok(unsafe {
        ctx.import_memory(vulkan.export(image)?, MemoryImport::opaque_fd(image.size_bytes).dedicated())?
    })
}

/// Has Vulkan fill each level with random bytes, and checks that CUDA reads the same. It gives those of level 0.
fn fill_and_compare(
    vulkan: &Renderer,
    image: &Image,
    array: &AnyArray,
    watchdog: &Watchdog,
) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut first = None;
    let levels = (0..array.info().levels.unwrap_or(1))
        .map(|level| Ok(random::<u8>(array.level_bytes(level)?, level.into())));
    let mut levels = levels.collect::<Result<Vec<_>, Error>>()?;
    let mut all = Vec::new();
    let mut regions = Vec::new();
    for (level, bytes) in (0..).zip(&mut levels) {
        // Depth must lie between 0 and 1.
        if image.level(0, 0).image_subresource.aspect_mask == vk::ImageAspectFlags::DEPTH {
            bytes.iter_mut().for_each(|byte| *byte = 0x20 | *byte & 0x1E);
        }
        regions.push(image.level(level, all.len()));
        all.extend(&*bytes);
        all.resize(all.len().next_multiple_of(16), 0);
    }
    watchdog.begin("Vulkan fills the image");
    let staging = vulkan.staging(&all)?;
    vulkan.submit(None, None, |commands| {
        vulkan.fill(commands, image, &staging, &regions);
        vulkan.release(commands, image);
    })?;
    vulkan.wait_idle()?;
    watchdog.begin("CUDA reads the levels");
    for (level, bytes) in (0..).zip(levels) {
        let mut seen = vec![0; bytes.len()];
        array.read_level(level, &mut seen)?;
        if seen != bytes {
            return Err(format!("level {level} differs").into());
        }
        first.get_or_insert(bytes);
    }
    Ok(first.unwrap_or_default())
}

const SIZE: (u32, u32) = (76, 44);

/// Level 0 as Vulkan decodes it, by a blit to four channels of 32 bits.
fn decoded_by_vulkan(
    vulkan: &Renderer,
    image: &Image,
    fetch: Fetch,
) -> Result<Vec<[f32; 4]>, Box<dyn std::error::Error>> {
    let (format, decode): (_, fn(u32) -> f32) = match fetch {
        Fetch::Unsigned => (vk::Format::R32G32B32A32_UINT, |bits| bits as f32),
        Fetch::Signed => (vk::Format::R32G32B32A32_SINT, |bits| bits.cast_signed() as f32),
        _ => (vk::Format::R32G32B32A32_SFLOAT, f32::from_bits),
    };
    let wide = vulkan.image(&image_info(format, SIZE, 1))?;
    let staging = vulkan.staging(&vec![0; (16 * SIZE.0 * SIZE.1) as usize])?;
    let whole = wide.level(0, 0);
    let corners = [vk::Offset3D::default(), vk::Offset3D { x: SIZE.0 as i32, y: SIZE.1 as i32, z: 1 }];
    let layers = whole.image_subresource;
    let blit = vk::ImageBlit {
        src_subresource: layers,
        src_offsets: corners,
        dst_subresource: layers,
        dst_offsets: corners,
    };
    let general = vk::ImageLayout::GENERAL;
    // SAFETY: the command buffer is recording, and all three have one size.
    vulkan.submit(None, None, |commands| unsafe {
        vulkan.acquire(commands, image);
        vulkan.barrier(commands, &wide, vk::ImageLayout::UNDEFINED, [vk::QUEUE_FAMILY_IGNORED; 2]);
        vulkan.device.cmd_blit_image(
            commands,
            image.handle,
            general,
            wide.handle,
            general,
            &[blit],
            vk::Filter::NEAREST,
        );
        vulkan.barrier(commands, &wide, general, [vk::QUEUE_FAMILY_IGNORED; 2]);
        vulkan.device.cmd_copy_image_to_buffer(commands, wide.handle, general, staging.handle, &[whole]);
        vulkan.release(commands, image);
    })?;
    vulkan.destroy(wide)?;
    Ok(bytemuck::cast_slice::<u8, [u32; 4]>(staging.bytes).iter().map(|texel| texel.map(decode)).collect())
}

fn sampled_by_cuda(ctx: &Context, sample: &Kernel, texture: &Texture) -> Result<Vec<[f32; 4]>, Error> {
    const KIND_2D: u32 = 2;
    let middles =
        (0..SIZE.1).flat_map(|y| (0..SIZE.0).map(move |x| [x as f32 + 0.5, y as f32 + 0.5, 0.0, 0.0, 0.0]));
    let points = ctx.upload(&Vec::from_iter(middles))?;
    let mut out = ctx.buffer::<[f32; 4]>(points.extent())?;
    let fetch = [Fetch::Float, Fetch::Unsigned, Fetch::Signed]
        .iter()
        .position(|fetch| *fetch == texture.fetch())
        .unwrap() as u32;
    // SAFETY: these are the kernel's arguments, with one block for each point.
    unsafe {
        ctx.stream()?.launch(
            sample,
            Grid::new(points.extent(), 1),
            (texture, KIND_2D, fetch, &points, &mut out),
        )?
    };
    ctx.download(&out)
}

fn check_format(ctx: &Context, vulkan: &Renderer, sample: &Kernel, format: GraphicsFormat) -> Outcome {
    let watchdog = Watchdog::start(format!("{format:?}"), "Vulkan makes the image");
    let info = image_info(format.into(), SIZE, 3);
    let image = vulkan.image(&info)?;
    watchdog.begin("CUDA imports the image");
    let array = import(ctx, vulkan, &image)?.array(0, &ImageDesc::from_vulkan(&info)?)?;
    let bytes = fill_and_compare(vulkan, &image, &array, &watchdog)?;
    watchdog.begin("CUDA makes the texture");
    let texture =
        array.level_texture(0, if format.is_srgb() { Sampler::new().srgb() } else { Sampler::new() })?;
    watchdog.begin("Vulkan decodes the image");
    let expected = match (format.is_depth(), format.format().scalar()) {
        (false, _) => decoded_by_vulkan(vulkan, &image, texture.fetch())?,
        (true, Scalar::F32) => {
            bytemuck::pod_collect_to_vec(&bytes).into_iter().map(|depth: f32| [depth; 4]).collect()
        }
        (true, _) => bytemuck::pod_collect_to_vec(&bytes)
            .into_iter()
            .map(|depth: u16| [f32::from(depth) / 65535.0; 4])
            .collect(),
    };
    let channels =
        if format!("{format:?}").starts_with("BC1_RGB_") { 3 } else { format.format().channels() as usize };
    watchdog.begin("CUDA samples the texture");
    let sampled = sampled_by_cuda(ctx, sample, &texture)?;
    watchdog.begin("CUDA frees the texture and the import");
    for (mut seen, expected) in sampled.into_iter().zip(expected) {
        if format.is_bgra() {
            seen.swap(0, 2);
        }
        let is_near = |(seen, expected): (&f32, &f32)| {
            seen == expected || (seen - expected).abs() < 1e-5 || seen.is_nan() && expected.is_nan()
        };
        if !seen.iter().zip(&expected).take(channels).all(is_near) {
            return Err(format!("CUDA samples {seen:?}, and Vulkan {expected:?}").into());
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU and Vulkan"]
fn every_format_that_can_be_exported_has_the_same_bytes_and_values() -> Outcome {
    let (ctx, vulkan) = open()?;
    let watchdog = Watchdog::start("preparing the formats".into(), "CUDA loads the kernel");
    // SAFETY: nvcc made the text.
    let sample = unsafe { ctx.load_ptx(include_str!("../kernels/sampling.ptx")) }?.kernel("sample")?;
    watchdog.begin("Vulkan lists what it exports");
    let (exported, lacking): (Vec<_>, Vec<_>) = GraphicsFormat::all()
        .filter(|&format| !is_video(format))
        .partition(|&format| vulkan.can_export(&image_info(format.into(), SIZE, 3)));
    drop(watchdog);
    println!("{} formats can be exported; these cannot: {lacking:?}", exported.len());
    let failure =
        |&format| Some(format!("{format:?}: {}", check_format(&ctx, &vulkan, &sample, format).err()?));
    assert_eq!((exported.is_empty(), Vec::from_iter(exported.iter().filter_map(failure))), (false, vec![]));
    Ok(())
}

#[test]
#[ignore = "needs a GPU and Vulkan"]
fn every_shape_and_usage_has_the_same_bytes() -> Outcome {
    let (ctx, vulkan) = open()?;
    let mut failures = Vec::new();
    for (format, usage) in [
        (vk::Format::R8G8B8A8_UNORM, vk::ImageUsageFlags::empty()),
        (vk::Format::R8G8B8A8_UNORM, vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::STORAGE),
        (vk::Format::R8_UINT, vk::ImageUsageFlags::STORAGE),
        (vk::Format::BC7_UNORM_BLOCK, vk::ImageUsageFlags::empty()),
        (vk::Format::D32_SFLOAT, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT),
    ] {
        for (side, levels) in [(1, 1), (20, 1), (20, 5), (300, 1), (300, 9)] {
            let square = image_info(format, (side, side), levels);
            let square = square.usage(square.usage | usage);
            let cubes = square.flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
            let line = square.image_type(vk::ImageType::TYPE_1D);
            let line = line.extent(vk::Extent3D { height: 1, ..square.extent });
            let volume =
                square.image_type(vk::ImageType::TYPE_3D).extent(vk::Extent3D { depth: 11, ..square.extent });
            for info in [
                square,
                square.array_layers(3),
                cubes.array_layers(6),
                cubes.array_layers(12),
                line,
                line.array_layers(3),
                volume,
            ] {
                let (true, Ok(desc)) = (vulkan.can_export(&info), ImageDesc::from_vulkan(&info)) else {
                    continue;
                };
                let case = format!("{format:?} {usage:?} {:?} x {levels}", desc.info().shape);
                let watchdog = Watchdog::start(case.clone(), "Vulkan makes the image");
                let image = vulkan.image(&info)?;
                watchdog.begin("CUDA imports the image");
                let array = import(&ctx, &vulkan, &image)?.array(0, &desc);
                let compared = array
                    .map_err(Into::into)
                    .and_then(|array| fill_and_compare(&vulkan, &image, &array, &watchdog));
                failures.extend(compared.err().map(|error| format!("{case}: {error}")));
                watchdog.begin("Vulkan frees the image");
                vulkan.destroy(image)?;
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

#[test]
#[ignore = "needs a GPU and Vulkan"]
fn vulkan_reads_what_a_surface_wrote_behind_a_binary_semaphore() -> Outcome {
    let (ctx, vulkan) = open()?;
    // SAFETY: nvcc made the text.
    let number = unsafe { ctx.load_ptx(include_str!("../kernels/sampling.ptx")) }?.kernel("number")?;
    let info = image_info(vk::Format::R32_UINT, SIZE, 1);
    let info = info.usage(info.usage | vk::ImageUsageFlags::STORAGE);
    let image = vulkan.image(&info)?;
    let staging = vulkan.staging(&vec![0; (4 * SIZE.0 * SIZE.1) as usize])?;
    let array = import(&ctx, &vulkan, &image)?.array(0, &ImageDesc::from_vulkan(&info)?)?;
    let [(ready, ready_fd), (written, written_fd)] =
        [vulkan.semaphore(vk::SemaphoreType::BINARY)?, vulkan.semaphore(vk::SemaphoreType::BINARY)?];
    let [ours_ready, ours_written] = [ready_fd, written_fd].map(|fd| {
        // SAFETY: Vulkan exported it, and each signal is queued before its wait.
        unsafe { ctx.import_semaphore(fd, raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD) }.unwrap()
    });
    vulkan.submit(None, Some((ready, 0)), |commands| {
        vulkan.fill(commands, &image, &staging, &[image.level(0, 0)]);
        vulkan.release(commands, &image);
    })?;
    let signals = ctx.stream()?;
    let kernels = ctx.stream()?;
    let mut surface = array.surface(0)?;
    signals.wait_semaphore(&ours_ready, SemaphoreValue::Binary, &[&array])?;
    // SAFETY: the kernel takes a surface and its kind, with one block for each texel.
    unsafe { kernels.launch(&number, Grid::new(array.info().elements(), 1), (&mut surface, 2_u32))? };
    signals.signal_semaphore(&ours_written, SemaphoreValue::Binary, &[&surface])?;
    vulkan.submit(Some((written, 0)), None, |commands| {
        vulkan.acquire(commands, &image);
        // SAFETY: the command buffer is recording, and the buffer holds the image.
        unsafe {
            vulkan.device.cmd_copy_image_to_buffer(
                commands,
                image.handle,
                vk::ImageLayout::GENERAL,
                staging.handle,
                &[image.level(0, 0)],
            )
        };
    })?;
    vulkan.wait_idle()?;
    assert!(bytemuck::cast_slice::<u8, u32>(staging.bytes).iter().copied().eq(0..SIZE.0 * SIZE.1));
    Ok(())
}

#[test]
#[ignore = "needs a GPU and Vulkan"]
fn a_linear_image_maps_as_a_buffer() -> Outcome {
    let (ctx, vulkan) = open()?;
    let texels = random::<u32>((SIZE.0 * SIZE.1) as usize, 5);
    let image = vulkan.image(&image_info(vk::Format::R32_UINT, SIZE, 1).tiling(vk::ImageTiling::LINEAR))?;
    let staging = vulkan.staging(bytemuck::cast_slice(&texels))?;
    vulkan.submit(None, None, |commands| {
        vulkan.fill(commands, &image, &staging, &[image.level(0, 0)]);
        vulkan.release(commands, &image);
    })?;
    vulkan.wait_idle()?;
    // SAFETY: the image is linear.
    let rows = unsafe {
        vulkan.device.get_image_subresource_layout(
            image.handle,
            vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR),
        )
    };
    let width = SIZE.0 as usize;
    let height = SIZE.1 as usize;
    let buffer = import(&ctx, &vulkan, &image)?
        .buffer::<u32>(rows.offset, Pitched::new(4, (width, height), rows.row_pitch as usize, height)?)?;
    assert_eq!(ctx.download(&buffer)?, texels);
    Ok(())
}

#[test]
#[ignore = "needs a GPU and Vulkan"]
fn ten_thousand_imports_leak_no_descriptor_and_no_memory() -> Outcome {
    let (ctx, vulkan) = open()?;
    let info = image_info(vk::Format::R8G8B8A8_UNORM, (1024, 512), 1);
    let timeline = raw::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD;
    let rounds = |count| {
        for _ in 0..count / 10 {
            let image = vulkan.image(&info)?;
            let (semaphore, fd) = vulkan.semaphore(vk::SemaphoreType::TIMELINE)?;
            for _ in 0..5 {
                import(&ctx, &vulkan, &image)?.array(0, &ImageDesc::from_vulkan(&info)?)?;
                import(&ctx, &vulkan, &image)?.buffer::<u8>(0, Pitched::packed(1, 4096)?)?;
            }
            let nothing = || std::fs::File::open("/dev/null").unwrap().into();
            // SAFETY: the first is Vulkan's, and the driver refuses the others.
            unsafe {
                ctx.import_semaphore(fd, timeline)?;
                assert!(
                    ctx.import_memory(nothing(), MemoryImport::opaque_fd(4096)).is_err()
                        && ctx.import_semaphore(nothing(), timeline).is_err()
                );
                vulkan.device.destroy_semaphore(semaphore, None);
            }
            vulkan.destroy(image)?;
        }
        let resident_pages: usize =
            std::fs::read_to_string("/proc/self/statm")?.split(' ').nth(1).ok_or("no size")?.parse()?;
        Ok::<_, Box<dyn std::error::Error>>((
            std::fs::read_dir("/proc/self/fd")?.count(),
            ctx.memory_info()?.free_bytes,
            resident_pages,
        ))
    };
    let before = rounds(200)?;
    let after = rounds(10_000)?;
    println!("descriptors, free device bytes and resident pages: {before:?}, then {after:?}");
    assert!((after.0, after.1) == (before.0, before.1) && after.2 < before.2 + 1000);
    Ok(())
}

#[test]
#[ignore = "needs a GPU and Vulkan"]
fn a_read_through_one_mapping_comes_after_a_write_through_another() -> Outcome {
    let (ctx, vulkan) = open()?;
    let info = image_info(vk::Format::R32_UINT, (64, 64), 1);
    let memory = import(&ctx, &vulkan, &vulkan.image(&info)?)?;
    let mapping = || Ok::<_, Error>(memory.array(0, &ImageDesc::from_vulkan(&info)?)?.typed::<u32>()?);
    let mut written = mapping()?;
    let read = mapping()?;
    let mut seen = ctx.pinned::<u32>((64, 64))?;
    let writer = ctx.stream()?;
    let reader = ctx.stream()?;
    let mut values = ctx.upload(&[6_u32; 64 * 64])?;
    // SAFETY: clang made the text, and the kernel takes one word and a time.
    let slow = unsafe { ctx.load_ptx(include_str!("../kernels/busy.ptx")) }?.kernel("slow_increment")?;
    // SAFETY: these are the kernel's arguments, and it writes only that buffer.
    unsafe { writer.launch(&slow, Grid::new(1, 1), (&mut values, 100_000_000_u64))? };
    writer.copy(&values, &mut written)?;
    reader.copy(&read, &mut seen)?;
    assert_eq!(seen.as_slice()?[..2], [7, 6]);
    Ok(())
}
