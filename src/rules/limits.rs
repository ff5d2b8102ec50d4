//! One row for each device attribute that concerns copies, arrays, textures and launches.

use crate::raw::{self, CUdevice_attribute};

/// A Rust type for the `int` that the driver reports.
trait Attribute: Copy {
    /// The value that refuses least.
    const MOST: Self;

    fn from_raw(raw: i32) -> Self;
}

impl Attribute for bool {
    const MOST: Self = true;

    fn from_raw(raw: i32) -> Self {
        raw != 0
    }
}

impl Attribute for u32 {
    const MOST: Self = Self::MAX;

    fn from_raw(raw: i32) -> Self {
        raw.cast_unsigned()
    }
}

impl Attribute for usize {
    // The driver keeps sizes in 32 bits, so no device goes beyond that.
    const MOST: Self = u32::MAX as Self;

    fn from_raw(raw: i32) -> Self {
        raw.cast_unsigned() as Self
    }
}

macro_rules! limits {
    ($($field:ident: $type:ty = $attribute:ident, $sm_90:expr;)*) => {
        /// What one device and its driver allow. Sizes count texels, or in a launch threads and blocks, unless their
        /// name says bytes.
        ///
        /// ```
        /// use cuda_params::{ArrayDesc, Check, Format, Limits, Rule};
        ///
        /// let wide = ArrayDesc::builder(Format::of::<u8>(), (200_000, 2)).build()?;
        /// assert_eq!(wide.as_raw().check(&Limits::SM_90).unwrap_err().rule, Rule::TooLarge);
        /// # Ok::<(), cuda_params::Violation>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Limits {
            /// The newest CUDA version that the driver serves, such as `13000` for 13.0.
            pub driver_version: u32,
            $(
                #[doc = concat!("`", stringify!($attribute), "`.")]
                pub $field: $type,
            )*
        }

        impl Limits {
            /// An H100 or H200 with a driver for CUDA 13.0.
            pub const SM_90: Self = Self { driver_version: 13000, $($field: $sm_90,)* };

            const MOST: Self = Self { driver_version: u32::MAX, $($field: <$type as Attribute>::MOST,)* };

            /// Reads each limit through `attribute`. Attributes newer than the driver count as zero.
            pub fn from_attributes<E>(
                driver_version: u32,
                mut attribute: impl FnMut(CUdevice_attribute) -> Result<i32, E>,
            ) -> Result<Self, E> {
                let mut read = |which: CUdevice_attribute| match which.constant() {
                    Some(constant) if constant.since > driver_version.max(raw::layout::OLDEST_VERSION) => Ok(0),
                    _ => attribute(which),
                };
                Ok(Self { driver_version, $($field: Attribute::from_raw(read(raw::$attribute)?),)* })
            }

            /// Each attribute with its value here.
            pub fn attributes(&self) -> impl Iterator<Item = (CUdevice_attribute, usize)> + use<> {
                [$((raw::$attribute, self.$field as usize),)*].into_iter()
            }
        }
    };
}

// field: type = attribute, value on an H100 or H200
limits! {
    compute_capability_major: u32 = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9;
    compute_capability_minor: u32 = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0;
    unified_addressing: bool = CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, true;
    managed_memory: bool = CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, true;
    concurrent_managed_access: bool = CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, true;
    pageable_memory_access: bool = CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, false;
    can_map_host_memory: bool = CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, true;
    sparse_arrays: bool = CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED, true;
    deferred_mapping_arrays: bool = CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED, true;
    tensor_maps: bool = CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, true;
    shared_memory_bytes: usize = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 233_472;
    block_shared_bytes: usize = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 232_448;
    block_default_shared_bytes: usize = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49_152;
    block_width: usize = CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1_024;
    block_height: usize = CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1_024;
    block_depth: usize = CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64;
    grid_width: usize = CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 2_147_483_647;
    grid_height: usize = CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65_535;
    grid_depth: usize = CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65_535;
    max_pitch_bytes: usize = CU_DEVICE_ATTRIBUTE_MAX_PITCH, 2_147_483_647;
    texture_alignment_bytes: usize = CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 512;
    texture_pitch_alignment_bytes: usize = CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 32;
    surface_alignment_bytes: usize = CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT, 512;
    texture_1d_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, 131_072;
    texture_1d_mipmapped_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH, 32_768;
    texture_1d_linear_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, 268_435_456;
    texture_2d_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, 131_072;
    texture_2d_height: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, 65_536;
    texture_2d_mipmapped_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH, 32_768;
    texture_2d_mipmapped_height: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT, 32_768;
    texture_2d_gather_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH, 32_768;
    texture_2d_gather_height: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT, 32_768;
    texture_2d_linear_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH, 131_072;
    texture_2d_linear_height: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, 65_000;
    texture_2d_linear_pitch_bytes: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH, 2_097_120;
    texture_3d_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, 16_384;
    texture_3d_height: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, 16_384;
    texture_3d_depth: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH, 16_384;
    texture_3d_width_alternate: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE, 8_192;
    texture_3d_height_alternate: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE, 8_192;
    texture_3d_depth_alternate: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE, 32_768;
    texture_1d_layered_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH, 32_768;
    texture_1d_layered_layers: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS, 2_048;
    texture_2d_layered_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH, 32_768;
    texture_2d_layered_height: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT, 32_768;
    texture_2d_layered_layers: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS, 2_048;
    texture_cubemap_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH, 32_768;
    texture_cubemap_layered_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH, 32_768;
    texture_cubemap_layered_layers: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS, 2_046;
    surface_1d_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH, 32_768;
    surface_2d_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH, 131_072;
    surface_2d_height: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT, 65_536;
    surface_3d_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH, 16_384;
    surface_3d_height: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT, 16_384;
    surface_3d_depth: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH, 16_384;
    surface_1d_layered_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH, 32_768;
    surface_1d_layered_layers: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS, 2_048;
    surface_2d_layered_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH, 32_768;
    surface_2d_layered_height: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT, 32_768;
    surface_2d_layered_layers: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS, 2_048;
    surface_cubemap_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH, 32_768;
    surface_cubemap_layered_width: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH, 32_768;
    surface_cubemap_layered_layers: usize = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS, 2_046;
}

impl Limits {
    /// The most texels of this size in a linear texture. The attribute counts 16 B texels; the driver
    /// takes as many bytes of smaller ones, up to four times the count.
    pub(crate) fn linear_texture_width(&self, texel_bytes: usize) -> usize {
        let per_16_bytes = 16_usize.checked_div(texel_bytes).unwrap_or(1);
        self.texture_1d_linear_width.saturating_mul(per_16_bytes.min(4))
    }

    /// Limits under which only the rules that hold on every device refuse anything.
    pub const ANY_DEVICE: Self = Self {
        texture_alignment_bytes: 1,
        texture_pitch_alignment_bytes: 1,
        surface_alignment_bytes: 1,
        // The attribute is an `int`.
        max_pitch_bytes: i32::MAX as usize,
        ..Self::MOST
    };
}
