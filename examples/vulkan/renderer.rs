//! As little Vulkan as it takes to make images and semaphores, fill them and export them.
#![allow(dead_code, reason = "the example and the tests each use a part")]

use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, OwnedFd};

use ash::{khr, vk};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const MEMORY_FD: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const SEMAPHORE_FD: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
const PATIENCE_NANOSECONDS: u64 = 10_000_000_000;

/// One device with one graphics queue. What it makes lives until the process ends, unless it is destroyed by name.
pub struct Renderer {
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    pub device: ash::Device,
    family: u32,
    pool: vk::CommandPool,
}

pub struct Image {
    pub handle: vk::Image,
    memory: vk::DeviceMemory,
    pub size_bytes: u64,
    range: vk::ImageSubresourceRange,
    extent: vk::Extent3D,
}

/// A buffer that the host can read and write.
pub struct Staging {
    pub handle: vk::Buffer,
    pub bytes: &'static mut [u8],
}

/// A 2D image with one layer and optimal tiling, which can be filled and sampled.
pub fn image_info(
    format: vk::Format,
    (width, height): (u32, u32),
    levels: u32,
) -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(vk::Extent3D { width, height, depth: 1 })
        .mip_levels(levels)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(
            vk::ImageUsageFlags::TRANSFER_SRC
                | vk::ImageUsageFlags::TRANSFER_DST
                | vk::ImageUsageFlags::SAMPLED,
        )
}

impl Image {
    /// The whole of one level, to or from packed bytes at `offset`.
    pub fn level(&self, level: u32, offset: usize) -> vk::BufferImageCopy {
        let [width, height, depth] =
            [self.extent.width, self.extent.height, self.extent.depth].map(|size| (size >> level).max(1));
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(self.range.aspect_mask)
            .layer_count(self.range.layer_count);
        vk::BufferImageCopy::default()
            .buffer_offset(offset as u64)
            .image_subresource(layers.mip_level(level))
            .image_extent(vk::Extent3D { width, height, depth })
    }
}

impl Renderer {
    /// Opens the device that CUDA knows by `uuid`.
    pub fn open(uuid: [u8; 16]) -> Outcome<Self> {
        // SAFETY: the loader is the system's, and each call gets handles that were made just before.
        unsafe {
            // Its drop would unload the loader under the instance.
            let entry = ManuallyDrop::new(ash::Entry::load()?);
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let instance = entry
                .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let has_uuid = |&physical: &vk::PhysicalDevice| {
                let mut ids = vk::PhysicalDeviceIDProperties::default();
                instance.get_physical_device_properties2(
                    physical,
                    &mut vk::PhysicalDeviceProperties2::default().push_next(&mut ids),
                );
                ids.device_uuid == uuid
            };
            let physical = instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(has_uuid)
                .ok_or("Vulkan does not see this GPU")?;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let family =
                families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS));
            let family = family.ok_or("the GPU has no graphics queue")? as u32;

            let queues =
                [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let extensions =
                [khr::external_memory_fd::NAME.as_ptr(), khr::external_semaphore_fd::NAME.as_ptr()];
            let features = instance.get_physical_device_features(physical);
            let mut timeline =
                vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions);
            let device = instance.create_device(
                physical,
                &info.enabled_features(&features).push_next(&mut timeline),
                None,
            )?;
            let pool = device.create_command_pool(
                &vk::CommandPoolCreateInfo::default().queue_family_index(family),
                None,
            )?;
            Ok(Self { instance, physical, device, family, pool })
        }
    }

    /// Whether the device can make such an image and export it.
    pub fn can_export(&self, image: &vk::ImageCreateInfo) -> bool {
        let mut wanted = vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(MEMORY_FD);
        let info = vk::PhysicalDeviceImageFormatInfo2::default()
            .format(image.format)
            .ty(image.image_type)
            .tiling(image.tiling);
        let info = info.usage(image.usage).flags(image.flags).push_next(&mut wanted);
        let mut external = vk::ExternalImageFormatProperties::default();
        let mut properties = vk::ImageFormatProperties2::default().push_next(&mut external);
        // SAFETY: the call only writes the properties.
        unsafe {
            self.instance.get_physical_device_image_format_properties2(self.physical, &info, &mut properties)
        }
        .is_ok()
            && external
                .external_memory_properties
                .external_memory_features
                .contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE)
    }

    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
        info: vk::MemoryAllocateInfo,
    ) -> Outcome<vk::DeviceMemory> {
        // SAFETY: the memory type is one of the device's.
        unsafe {
            let types = self.instance.get_physical_device_memory_properties(self.physical).memory_types;
            let suits = |&index: &u32| {
                needs.memory_type_bits >> index & 1 == 1
                    && types[index as usize].property_flags.contains(flags)
            };
            let index = (0..32).find(suits).ok_or("no memory type suits")?;
            Ok(self
                .device
                .allocate_memory(&info.allocation_size(needs.size).memory_type_index(index), None)?)
        }
    }

    /// An image in a dedicated allocation that can be exported.
    pub fn image(&self, info: &vk::ImageCreateInfo) -> Outcome<Image> {
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(MEMORY_FD);
        let is_depth = [vk::Format::D16_UNORM, vk::Format::D32_SFLOAT].contains(&info.format);
        let aspect = if is_depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect)
            .level_count(info.mip_levels)
            .layer_count(info.array_layers);
        // SAFETY: the memory is allocated for this image.
        unsafe {
            let handle = self.device.create_image(&info.push_next(&mut external), None)?;
            let needs = self.device.get_image_memory_requirements(handle);
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(MEMORY_FD);
            let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().image(handle);
            let allocation =
                vk::MemoryAllocateInfo::default().push_next(&mut export).push_next(&mut dedicated);
            let memory = self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL, allocation)?;
            self.device.bind_image_memory(handle, memory, 0)?;
            Ok(Image { handle, memory, size_bytes: needs.size, range, extent: info.extent })
        }
    }

    pub fn export(&self, image: &Image) -> Outcome<OwnedFd> {
        let info = vk::MemoryGetFdInfoKHR::default().memory(image.memory).handle_type(MEMORY_FD);
        // SAFETY: the memory was allocated for export, and the new descriptor is ours.
        unsafe {
            Ok(OwnedFd::from_raw_fd(
                khr::external_memory_fd::Device::new(&self.instance, &self.device).get_memory_fd(&info)?,
            ))
        }
    }

    /// Waits for the queue, and frees the image.
    pub fn destroy(&self, image: Image) -> Outcome {
        self.wait_idle()?;
        // SAFETY: no command uses it any more.
        unsafe {
            self.device.destroy_image(image.handle, None);
            self.device.free_memory(image.memory, None);
        }
        Ok(())
    }

    pub fn staging(&self, contents: &[u8]) -> Outcome<Staging> {
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let flags = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the memory is allocated for this buffer, and stays mapped for ever.
        unsafe {
            let handle = self.device.create_buffer(
                &vk::BufferCreateInfo::default().size(contents.len() as u64).usage(usage),
                None,
            )?;
            let memory =
                self.allocate(self.device.get_buffer_memory_requirements(handle), flags, Default::default())?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            let first = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?.cast::<u8>();
            first.copy_from_nonoverlapping(contents.as_ptr(), contents.len());
            Ok(Staging { handle, bytes: std::slice::from_raw_parts_mut(first, contents.len()) })
        }
    }

    /// A new semaphore, and a descriptor that exports it.
    pub fn semaphore(&self, kind: vk::SemaphoreType) -> Outcome<(vk::Semaphore, OwnedFd)> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE_FD);
        // SAFETY: the semaphore is made for export, and the new descriptor is ours.
        unsafe {
            let handle = self.device.create_semaphore(
                &vk::SemaphoreCreateInfo::default().push_next(&mut kind).push_next(&mut export),
                None,
            )?;
            let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(handle).handle_type(SEMAPHORE_FD);
            let fd = khr::external_semaphore_fd::Device::new(&self.instance, &self.device)
                .get_semaphore_fd(&info)?;
            Ok((handle, OwnedFd::from_raw_fd(fd)))
        }
    }

    /// Sets a timeline semaphore from the host.
    pub fn signal(&self, semaphore: vk::Semaphore, count: u64) -> Outcome {
        // SAFETY: the semaphore is alive.
        Ok(unsafe {
            self.device
                .signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(count))
        }?)
    }

    /// Blocks until a timeline semaphore has reached `count`.
    pub fn wait(&self, semaphore: vk::Semaphore, count: u64) -> Outcome {
        let semaphores = [semaphore];
        let counts = [count];
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&counts);
        // SAFETY: the semaphore is alive.
        Ok(unsafe { self.device.wait_semaphores(&info, PATIENCE_NANOSECONDS) }?)
    }

    pub fn wait_idle(&self) -> Outcome {
        // SAFETY: one thread uses the queue.
        Ok(unsafe { self.device.device_wait_idle() }?)
    }

    /// Queues what `record` writes, between a wait and a signal if there are any.
    pub fn submit(
        &self,
        wait: Option<(vk::Semaphore, u64)>,
        signal: Option<(vk::Semaphore, u64)>,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> Outcome {
        let ((waits, wait_counts), (signals, signal_counts)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
            (wait.into_iter().unzip(), signal.into_iter().unzip());
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let mut counts = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_counts)
            .signal_semaphore_values(&signal_counts);
        // SAFETY: one thread uses the pool and the queue, and the command buffer is never freed.
        unsafe {
            let commands = self.device.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1),
            )?;
            self.device.begin_command_buffer(commands[0], &Default::default())?;
            record(commands[0]);
            self.device.end_command_buffer(commands[0])?;
            let info = vk::SubmitInfo::default()
                .wait_semaphores(&waits)
                .wait_dst_stage_mask(&stages)
                .signal_semaphores(&signals);
            let queue = self.device.get_device_queue(self.family, 0);
            Ok(self.device.queue_submit(
                queue,
                &[info.command_buffers(&commands).push_next(&mut counts)],
                vk::Fence::null(),
            )?)
        }
    }

    /// Records a barrier that leaves `image` in the general layout, and passes it between these queue families.
    pub fn barrier(
        &self,
        commands: vk::CommandBuffer,
        image: &Image,
        from_layout: vk::ImageLayout,
        [from, to]: [u32; 2],
    ) {
        let stage = vk::PipelineStageFlags::ALL_COMMANDS;
        let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let barrier = vk::ImageMemoryBarrier::default().image(image.handle).subresource_range(image.range);
        let barrier = barrier
            .old_layout(from_layout)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_access_mask(access)
            .dst_access_mask(access);
        let barrier = barrier.src_queue_family_index(from).dst_queue_family_index(to);
        // SAFETY: the command buffer is recording.
        unsafe {
            self.device.cmd_pipeline_barrier(commands, stage, stage, Default::default(), &[], &[], &[barrier])
        };
    }

    /// Records the filling of a new image from `staging`.
    pub fn fill(
        &self,
        commands: vk::CommandBuffer,
        image: &Image,
        staging: &Staging,
        levels: &[vk::BufferImageCopy],
    ) {
        self.barrier(commands, image, vk::ImageLayout::UNDEFINED, [self.family; 2]);
        // SAFETY: the command buffer is recording, and the buffer holds each level.
        unsafe {
            self.device.cmd_copy_buffer_to_image(
                commands,
                staging.handle,
                image.handle,
                vk::ImageLayout::GENERAL,
                levels,
            )
        };
        self.barrier(commands, image, vk::ImageLayout::GENERAL, [self.family; 2]);
    }

    /// Records that CUDA uses `image` next.
    pub fn release(&self, commands: vk::CommandBuffer, image: &Image) {
        self.barrier(commands, image, vk::ImageLayout::GENERAL, [self.family, vk::QUEUE_FAMILY_EXTERNAL]);
    }

    /// Records that CUDA is done with `image`.
    pub fn acquire(&self, commands: vk::CommandBuffer, image: &Image) {
        self.barrier(commands, image, vk::ImageLayout::GENERAL, [vk::QUEUE_FAMILY_EXTERNAL, self.family]);
    }
}
