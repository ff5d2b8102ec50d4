//! The formats of Vulkan and DXGI that an array can store.

use core::fmt;

use super::Format;
use crate::raw::{self, CUarray_format};
use crate::violation::{Rule, Violation};

/// A `VkFormat` or `DXGI_FORMAT`, as KTX2 and DDS files name them, with the array [`Format`] that stores it.
///
/// An array's format does not tell all: sample an [sRGB](Self::is_srgb) image with
/// [`Sampler::srgb`](crate::Sampler::srgb), and swap the first and third channel of a [BGRA](Self::is_bgra) one.
/// Vulkan's two BC1 formats without alpha read as those with it.
///
/// ```
/// use cuda_params::{Format, GraphicsFormat, raw};
///
/// let bc7 = GraphicsFormat::from_dxgi(98)?;
/// assert_eq!((bc7.vulkan(), bc7.format().code()), (145, raw::CU_AD_FORMAT_BC7_UNORM));
/// assert_eq!(GraphicsFormat::of(Format::of::<[f32; 4]>()).and_then(|format| format.dxgi()), Some(2));
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias("VkFormat", "DXGI_FORMAT"))]
pub struct GraphicsFormat {
    row: &'static Row,
    format: Format,
}

#[derive(PartialEq, Eq, Hash)]
struct Row {
    name: &'static str,
    vulkan: u32,
    dxgi: u32,
    code: CUarray_format,
    channels: u32,
}

impl GraphicsFormat {
    /// Every format that has an array format.
    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().filter_map(|row| Some(Self { row, format: Format::new(row.code, row.channels).ok()? }))
    }

    /// The format with this `VkFormat` number.
    ///
    /// # Errors
    /// [`Rule::NoArrayFormat`] if no array can store it.
    pub fn from_vulkan(number: u32) -> Result<Self, Violation> {
        Self::all()
            .find(|format| format.vulkan() == number && number != NONE)
            .ok_or(Rule::NoArrayFormat.with("VkFormat", number, 0_u32))
    }

    /// The format with this `DXGI_FORMAT` number.
    ///
    /// # Errors
    /// [`Rule::NoArrayFormat`] if no array can store it. A typeless format has no array format.
    pub fn from_dxgi(number: u32) -> Result<Self, Violation> {
        Self::all().find(|format| format.dxgi() == Some(number)).ok_or(Rule::NoArrayFormat.with(
            "DXGI_FORMAT",
            number,
            0_u32,
        ))
    }

    /// The colour format that reads as `format` does, with red first, or the video format that is stored as it is.
    pub fn of(format: Format) -> Option<Self> {
        Self::all().find(|candidate| candidate.format == format)
    }

    /// The array format that stores it.
    pub const fn format(self) -> Format {
        self.format
    }

    /// Its `VkFormat` number. That is 0, `VK_FORMAT_UNDEFINED`, for AYUV, Y410 and Y416, which only DXGI has.
    pub const fn vulkan(self) -> u32 {
        self.row.vulkan
    }

    /// Its `DXGI_FORMAT` number, if DXGI has it.
    pub const fn dxgi(self) -> Option<u32> {
        if self.row.dxgi == NONE { None } else { Some(self.row.dxgi) }
    }

    /// Whether the colours are stored with the sRGB curve.
    pub fn is_srgb(self) -> bool {
        self.row.name.contains("_SRGB")
    }

    /// Whether blue is stored first, so that a fetch gives it in `x`.
    pub fn is_bgra(self) -> bool {
        self.row.name.starts_with("B8")
    }

    /// Whether it holds depth, and not colour.
    pub fn is_depth(self) -> bool {
        self.row.name.starts_with('D')
    }
}

/// It prints as Vulkan's name, without `VK_FORMAT_`, or else as DXGI's.
impl fmt::Debug for GraphicsFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.row.name)
    }
}

/// `VK_FORMAT_UNDEFINED` and `DXGI_FORMAT_UNKNOWN`.
const NONE: u32 = 0;

macro_rules! rows {
    ($($name:ident: $vulkan:expr, $dxgi:expr, $code:ident x $channels:literal;)*) => {
        const ROWS: &[Row] =
            &[$(Row { name: stringify!($name), vulkan: $vulkan, dxgi: $dxgi, code: raw::$code, channels: $channels },)*];
    };
}

// Vulkan's name: its number, DXGI's number, array format x channels. Of rows with one array format, the plainest is first.
rows! {
    R8_UNORM: 9, 61, CU_AD_FORMAT_UNORM_INT8X1 x 1;
    R8_SNORM: 10, 63, CU_AD_FORMAT_SNORM_INT8X1 x 1;
    R8_UINT: 13, 62, CU_AD_FORMAT_UNSIGNED_INT8 x 1;
    R8_SINT: 14, 64, CU_AD_FORMAT_SIGNED_INT8 x 1;
    R8_SRGB: 15, NONE, CU_AD_FORMAT_UNORM_INT8X1 x 1;
    R8G8_UNORM: 16, 49, CU_AD_FORMAT_UNORM_INT8X2 x 2;
    R8G8_SNORM: 17, 51, CU_AD_FORMAT_SNORM_INT8X2 x 2;
    R8G8_UINT: 20, 50, CU_AD_FORMAT_UNSIGNED_INT8 x 2;
    R8G8_SINT: 21, 52, CU_AD_FORMAT_SIGNED_INT8 x 2;
    R8G8_SRGB: 22, NONE, CU_AD_FORMAT_UNORM_INT8X2 x 2;
    R8G8B8A8_UNORM: 37, 28, CU_AD_FORMAT_UNORM_INT8X4 x 4;
    R8G8B8A8_SNORM: 38, 31, CU_AD_FORMAT_SNORM_INT8X4 x 4;
    R8G8B8A8_UINT: 41, 30, CU_AD_FORMAT_UNSIGNED_INT8 x 4;
    R8G8B8A8_SINT: 42, 32, CU_AD_FORMAT_SIGNED_INT8 x 4;
    R8G8B8A8_SRGB: 43, 29, CU_AD_FORMAT_UNORM_INT8X4 x 4;
    B8G8R8A8_UNORM: 44, 87, CU_AD_FORMAT_UNORM_INT8X4 x 4;
    B8G8R8A8_SNORM: 45, NONE, CU_AD_FORMAT_SNORM_INT8X4 x 4;
    B8G8R8A8_UINT: 48, NONE, CU_AD_FORMAT_UNSIGNED_INT8 x 4;
    B8G8R8A8_SINT: 49, NONE, CU_AD_FORMAT_SIGNED_INT8 x 4;
    B8G8R8A8_SRGB: 50, 91, CU_AD_FORMAT_UNORM_INT8X4 x 4;
    A8B8G8R8_UNORM_PACK32: 51, NONE, CU_AD_FORMAT_UNORM_INT8X4 x 4;
    A8B8G8R8_SNORM_PACK32: 52, NONE, CU_AD_FORMAT_SNORM_INT8X4 x 4;
    A8B8G8R8_UINT_PACK32: 55, NONE, CU_AD_FORMAT_UNSIGNED_INT8 x 4;
    A8B8G8R8_SINT_PACK32: 56, NONE, CU_AD_FORMAT_SIGNED_INT8 x 4;
    A8B8G8R8_SRGB_PACK32: 57, NONE, CU_AD_FORMAT_UNORM_INT8X4 x 4;
    A2B10G10R10_UNORM_PACK32: 64, 24, CU_AD_FORMAT_UNORM_INT_101010_2 x 4;
    R16_UNORM: 70, 56, CU_AD_FORMAT_UNORM_INT16X1 x 1;
    R16_SNORM: 71, 58, CU_AD_FORMAT_SNORM_INT16X1 x 1;
    R16_UINT: 74, 57, CU_AD_FORMAT_UNSIGNED_INT16 x 1;
    R16_SINT: 75, 59, CU_AD_FORMAT_SIGNED_INT16 x 1;
    R16_SFLOAT: 76, 54, CU_AD_FORMAT_HALF x 1;
    R16G16_UNORM: 77, 35, CU_AD_FORMAT_UNORM_INT16X2 x 2;
    R16G16_SNORM: 78, 37, CU_AD_FORMAT_SNORM_INT16X2 x 2;
    R16G16_UINT: 81, 36, CU_AD_FORMAT_UNSIGNED_INT16 x 2;
    R16G16_SINT: 82, 38, CU_AD_FORMAT_SIGNED_INT16 x 2;
    R16G16_SFLOAT: 83, 34, CU_AD_FORMAT_HALF x 2;
    R16G16B16A16_UNORM: 91, 11, CU_AD_FORMAT_UNORM_INT16X4 x 4;
    R16G16B16A16_SNORM: 92, 13, CU_AD_FORMAT_SNORM_INT16X4 x 4;
    R16G16B16A16_UINT: 95, 12, CU_AD_FORMAT_UNSIGNED_INT16 x 4;
    R16G16B16A16_SINT: 96, 14, CU_AD_FORMAT_SIGNED_INT16 x 4;
    R16G16B16A16_SFLOAT: 97, 10, CU_AD_FORMAT_HALF x 4;
    R32_UINT: 98, 42, CU_AD_FORMAT_UNSIGNED_INT32 x 1;
    R32_SINT: 99, 43, CU_AD_FORMAT_SIGNED_INT32 x 1;
    R32_SFLOAT: 100, 41, CU_AD_FORMAT_FLOAT x 1;
    R32G32_UINT: 101, 17, CU_AD_FORMAT_UNSIGNED_INT32 x 2;
    R32G32_SINT: 102, 18, CU_AD_FORMAT_SIGNED_INT32 x 2;
    R32G32_SFLOAT: 103, 16, CU_AD_FORMAT_FLOAT x 2;
    R32G32B32A32_UINT: 107, 3, CU_AD_FORMAT_UNSIGNED_INT32 x 4;
    R32G32B32A32_SINT: 108, 4, CU_AD_FORMAT_SIGNED_INT32 x 4;
    R32G32B32A32_SFLOAT: 109, 2, CU_AD_FORMAT_FLOAT x 4;
    D16_UNORM: 124, 55, CU_AD_FORMAT_UNORM_INT16X1 x 1;
    D32_SFLOAT: 126, 40, CU_AD_FORMAT_FLOAT x 1;
    BC1_RGBA_UNORM_BLOCK: 133, 71, CU_AD_FORMAT_BC1_UNORM x 4;
    BC1_RGBA_SRGB_BLOCK: 134, 72, CU_AD_FORMAT_BC1_UNORM_SRGB x 4;
    BC1_RGB_UNORM_BLOCK: 131, NONE, CU_AD_FORMAT_BC1_UNORM x 4;
    BC1_RGB_SRGB_BLOCK: 132, NONE, CU_AD_FORMAT_BC1_UNORM_SRGB x 4;
    BC2_UNORM_BLOCK: 135, 74, CU_AD_FORMAT_BC2_UNORM x 4;
    BC2_SRGB_BLOCK: 136, 75, CU_AD_FORMAT_BC2_UNORM_SRGB x 4;
    BC3_UNORM_BLOCK: 137, 77, CU_AD_FORMAT_BC3_UNORM x 4;
    BC3_SRGB_BLOCK: 138, 78, CU_AD_FORMAT_BC3_UNORM_SRGB x 4;
    BC4_UNORM_BLOCK: 139, 80, CU_AD_FORMAT_BC4_UNORM x 1;
    BC4_SNORM_BLOCK: 140, 81, CU_AD_FORMAT_BC4_SNORM x 1;
    BC5_UNORM_BLOCK: 141, 83, CU_AD_FORMAT_BC5_UNORM x 2;
    BC5_SNORM_BLOCK: 142, 84, CU_AD_FORMAT_BC5_SNORM x 2;
    BC6H_UFLOAT_BLOCK: 143, 95, CU_AD_FORMAT_BC6H_UF16 x 3;
    BC6H_SFLOAT_BLOCK: 144, 96, CU_AD_FORMAT_BC6H_SF16 x 3;
    BC7_UNORM_BLOCK: 145, 98, CU_AD_FORMAT_BC7_UNORM x 4;
    BC7_SRGB_BLOCK: 146, 99, CU_AD_FORMAT_BC7_UNORM_SRGB x 4;
    G8_B8R8_2PLANE_420_UNORM: 1_000_156_003, 103, CU_AD_FORMAT_NV12 x 3;
    G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16: 1_000_156_013, 104, CU_AD_FORMAT_P010 x 3;
    G16_B16R16_2PLANE_420_UNORM: 1_000_156_030, 105, CU_AD_FORMAT_P016 x 3;
    G8_B8R8_2PLANE_422_UNORM: 1_000_156_005, 130, CU_AD_FORMAT_NV16 x 3;
    G10X6_B10X6R10X6_2PLANE_422_UNORM_3PACK16: 1_000_156_015, NONE, CU_AD_FORMAT_P210 x 3;
    G16_B16R16_2PLANE_422_UNORM: 1_000_156_032, NONE, CU_AD_FORMAT_P216 x 3;
    G8B8G8R8_422_UNORM: 1_000_156_000, 107, CU_AD_FORMAT_YUY2 x 4;
    G10X6B10X6G10X6R10X6_422_UNORM_4PACK16: 1_000_156_010, 108, CU_AD_FORMAT_Y210 x 2;
    G16B16G16R16_422_UNORM: 1_000_156_027, 109, CU_AD_FORMAT_Y216 x 2;
    AYUV: NONE, 100, CU_AD_FORMAT_AYUV x 4;
    Y410: NONE, 101, CU_AD_FORMAT_Y410 x 1;
    Y416: NONE, 102, CU_AD_FORMAT_Y416 x 4;
}
