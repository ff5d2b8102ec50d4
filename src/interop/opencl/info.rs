//! Finding devices, and one row for each query about them.

use std::sync::{Mutex, PoisonError};

use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::error_codes::{CL_INVALID_VALUE, CL_PLATFORM_NOT_FOUND_KHR, ClError};
use opencl3::platform::get_platforms;

use super::Error;
use super::values::*;

/// Every device of every platform. With a library but no platform, the list is empty.
pub fn devices() -> Result<Vec<Device>, Error> {
    // While one thread starts PoCL, the others get no device, or one that does not work yet.
    static LISTING: Mutex<()> = Mutex::new(());
    let _alone = LISTING.lock().unwrap_or_else(PoisonError::into_inner);
    let platforms = match get_platforms() {
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        other => other.map_err(|cause| Error::call("clGetPlatformIDs", cause))?,
    };
    let mut devices = Vec::new();
    for platform in platforms {
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL);
        devices
            .extend(ids.map_err(|cause| Error::call("clGetDeviceIDs", cause))?.into_iter().map(Device::new));
    }
    Ok(devices)
}

/// A driver answers a query that it does not know with `CL_INVALID_VALUE`.
fn if_known<T>(answer: Result<T, ClError>) -> Result<Option<T>, ClError> {
    match answer {
        Err(ClError(CL_INVALID_VALUE)) => Ok(None),
        other => other.map(Some),
    }
}

macro_rules! queries {
    (
        always { $($field:ident: $type:ty = $query:ident, $getter:ident $(, $split:ident)?;)* }
        optional { $($new_field:ident: $new_type:ty = $new_query:ident, $new_getter:ident $(, $new_split:ident)?;)* }
    ) => {
        /// What an OpenCL device says of itself.
        ///
        /// A query that OpenCL 1.0 lacks, or that is deprecated, is `None` if the driver does not know it.
        /// Lists have no empty items.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct DeviceInfo {
            $(
                #[doc = concat!("`", stringify!($query), "`.")]
                pub $field: $type,
            )*
            $(
                #[doc = concat!("`", stringify!($new_query), "`.")]
                pub $new_field: Option<$new_type>,
            )*
        }

        impl DeviceInfo {
            /// Asks `device` every query. An error names the one that failed.
            pub fn query(device: &Device) -> Result<Self, Error> {
                Ok(Self {
                    $($field: device.$getter()$(.map($split))?.map(Answer::from_raw)
                        .map_err(|cause| Error::query(stringify!($query), cause))?,)*
                    $($new_field: if_known(device.$new_getter()$(.map($new_split))?.map(Answer::from_raw))
                        .map_err(|cause| Error::query(stringify!($new_query), cause))?,)*
                })
            }

            /// Each query's name, with its answer as text if there was one.
            pub fn entries(&self) -> impl Iterator<Item = (&'static str, Option<String>)> + use<> {
                [
                    $((stringify!($query), Some(self.$field.text())),)*
                    $((stringify!($new_query), self.$new_field.as_ref().map(Text::text)),)*
                ]
                .into_iter()
            }
        }
    };
}

// field: type = query, its getter in `opencl3`, and how a list is split
queries! {
    always {
        name: String = CL_DEVICE_NAME, name;
        vendor: String = CL_DEVICE_VENDOR, vendor;
        vendor_id: u32 = CL_DEVICE_VENDOR_ID, vendor_id;
        version: String = CL_DEVICE_VERSION, version;
        driver_version: String = CL_DRIVER_VERSION, driver_version;
        profile: String = CL_DEVICE_PROFILE, profile;
        device_type: DeviceType = CL_DEVICE_TYPE, dev_type;
        extensions: Vec<String> = CL_DEVICE_EXTENSIONS, extensions, words;
        available: bool = CL_DEVICE_AVAILABLE, available;
        compiler_available: bool = CL_DEVICE_COMPILER_AVAILABLE, compiler_available;
        little_endian: bool = CL_DEVICE_ENDIAN_LITTLE, endian_little;
        error_correction: bool = CL_DEVICE_ERROR_CORRECTION_SUPPORT, error_correction_support;
        address_bits: u32 = CL_DEVICE_ADDRESS_BITS, address_bits;
        execution: Execution = CL_DEVICE_EXECUTION_CAPABILITIES, execution_capabilities;
        // OpenCL 1.x has this query under the name CL_DEVICE_QUEUE_PROPERTIES.
        queue_properties: QueueProperties = CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, queue_on_host_properties;
        timer_resolution_ns: usize = CL_DEVICE_PROFILING_TIMER_RESOLUTION, profiling_timer_resolution;
        compute_units: u32 = CL_DEVICE_MAX_COMPUTE_UNITS, max_compute_units;
        max_clock_mhz: u32 = CL_DEVICE_MAX_CLOCK_FREQUENCY, max_clock_frequency;
        max_work_group_size: usize = CL_DEVICE_MAX_WORK_GROUP_SIZE, max_work_group_size;
        max_work_item_dimensions: u32 = CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, max_work_item_dimensions;
        max_work_item_sizes: Vec<usize> = CL_DEVICE_MAX_WORK_ITEM_SIZES, max_work_item_sizes;
        max_parameter_bytes: usize = CL_DEVICE_MAX_PARAMETER_SIZE, max_parameter_size;
        single_fp_config: FpConfig = CL_DEVICE_SINGLE_FP_CONFIG, single_fp_config;
        global_memory_bytes: u64 = CL_DEVICE_GLOBAL_MEM_SIZE, global_mem_size;
        max_allocation_bytes: u64 = CL_DEVICE_MAX_MEM_ALLOC_SIZE, max_mem_alloc_size;
        base_alignment_bits: u32 = CL_DEVICE_MEM_BASE_ADDR_ALIGN, mem_base_addr_align;
        cache_kind: CacheKind = CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, global_mem_cache_type;
        cache_bytes: u64 = CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, global_mem_cache_size;
        cache_line_bytes: u32 = CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, global_mem_cacheline_size;
        local_memory_kind: LocalMemoryKind = CL_DEVICE_LOCAL_MEM_TYPE, local_mem_type;
        local_memory_bytes: u64 = CL_DEVICE_LOCAL_MEM_SIZE, local_mem_size;
        max_constant_args: u32 = CL_DEVICE_MAX_CONSTANT_ARGS, max_constant_args;
        max_constant_buffer_bytes: u64 = CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, max_constant_buffer_size;
        images: bool = CL_DEVICE_IMAGE_SUPPORT, image_support;
        max_samplers: u32 = CL_DEVICE_MAX_SAMPLERS, max_device_samples;
        max_read_image_args: u32 = CL_DEVICE_MAX_READ_IMAGE_ARGS, max_read_image_args;
        max_write_image_args: u32 = CL_DEVICE_MAX_WRITE_IMAGE_ARGS, max_write_image_args;
        image_2d_width: usize = CL_DEVICE_IMAGE2D_MAX_WIDTH, image2d_max_width;
        image_2d_height: usize = CL_DEVICE_IMAGE2D_MAX_HEIGHT, image2d_max_height;
        image_3d_width: usize = CL_DEVICE_IMAGE3D_MAX_WIDTH, image3d_max_width;
        image_3d_height: usize = CL_DEVICE_IMAGE3D_MAX_HEIGHT, image3d_max_height;
        image_3d_depth: usize = CL_DEVICE_IMAGE3D_MAX_DEPTH, image3d_max_depth;
    }
    optional {
        image_buffer_width: usize = CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, image_max_buffer_size;
        image_array_layers: usize = CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, image_max_array_size;
        image_pitch_alignment_pixels: u32 = CL_DEVICE_IMAGE_PITCH_ALIGNMENT, image_pitch_alignment;
        image_base_alignment_pixels: u32 = CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, image_base_address_alignment;
        half_fp_config: FpConfig = CL_DEVICE_HALF_FP_CONFIG, half_fp_config;
        double_fp_config: FpConfig = CL_DEVICE_DOUBLE_FP_CONFIG, double_fp_config;
        host_unified_memory: bool = CL_DEVICE_HOST_UNIFIED_MEMORY, host_unified_memory;
        svm: Svm = CL_DEVICE_SVM_CAPABILITIES, svm_capabilities;
        opencl_c_version: String = CL_DEVICE_OPENCL_C_VERSION, opencl_c_version;
        linker_available: bool = CL_DEVICE_LINKER_AVAILABLE, linker_available;
        intermediate_languages: Vec<String> = CL_DEVICE_IL_VERSION, il_version, words;
        built_in_kernels: Vec<String> = CL_DEVICE_BUILT_IN_KERNELS, built_in_kernels, items;
        printf_buffer_bytes: usize = CL_DEVICE_PRINTF_BUFFER_SIZE, printf_buffer_size;
        max_sub_devices: u32 = CL_DEVICE_PARTITION_MAX_SUB_DEVICES, partition_max_sub_devices;
        max_sub_groups: u32 = CL_DEVICE_MAX_NUM_SUB_GROUPS, max_num_sub_groups;
        work_group_size_multiple: usize = CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, preferred_work_group_size_multiple;
    }
}
