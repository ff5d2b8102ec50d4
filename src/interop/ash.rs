//! The description of a Vulkan image, from the struct that made it.

use ash::vk;

use crate::block::{ArrayDesc, ImageDesc};
use crate::format::{Encoding, GraphicsFormat};
use crate::geometry::Shape;
use crate::violation::{Rule, Violation};

impl TryFrom<vk::Format> for GraphicsFormat {
    type Error = Violation;

    fn try_from(format: vk::Format) -> Result<Self, Violation> {
        Self::from_vulkan(format.as_raw().cast_unsigned())
    }
}

impl From<GraphicsFormat> for vk::Format {
    fn from(format: GraphicsFormat) -> Self {
        Self::from_raw(format.vulkan().cast_signed())
    }
}

impl ImageDesc {
    /// The image that `info` makes. Pass the very struct that went to `vkCreateImage`, and the two cannot disagree.
    ///
    /// A cube-compatible image with whole cubes becomes a cubemap, and one with `STORAGE` usage can back a surface.
    ///
    /// ```
    /// use ash::vk;
    /// use cuda_params::{ImageDesc, Rule, Shape};
    ///
    /// let info = vk::ImageCreateInfo::default()
    ///     .image_type(vk::ImageType::TYPE_2D)
    ///     .format(vk::Format::R8G8B8A8_UNORM)
    ///     .extent(vk::Extent3D { width: 300, height: 200, depth: 1 })
    ///     .samples(vk::SampleCountFlags::TYPE_1)
    ///     .mip_levels(3)
    ///     .array_layers(1);
    /// assert_eq!(ImageDesc::from_vulkan(&info)?.info().shape, Shape::D2(300, 200));
    /// let linear = ImageDesc::from_vulkan(&info.tiling(vk::ImageTiling::LINEAR));
    /// assert_eq!(linear.unwrap_err().rule, Rule::LinearTiling);
    /// # Ok::<(), cuda_params::Violation>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::LinearTiling`]. [`Rule::ImageKind`] for a multisampled or sparse image, a 3D image of depth, video, or one with a DRM
    /// format modifier. [`Rule::NoArrayFormat`], and those of [`build_image`](crate::ArrayBuilder::build_image).
    pub fn from_vulkan(info: &vk::ImageCreateInfo<'_>) -> Result<Self, Violation> {
        match info.tiling {
            vk::ImageTiling::OPTIMAL => {}
            vk::ImageTiling::LINEAR => return Err(Rule::LinearTiling.on("tiling")),
            other => return Err(Rule::ImageKind.with("tiling", other.as_raw(), 0_u32)),
        }
        Rule::ImageKind.equal("sample count", info.samples.as_raw(), 1_u32)?;
        Rule::ImageKind.equal(
            "SPARSE_BINDING flag",
            (info.flags & vk::ImageCreateFlags::SPARSE_BINDING).as_raw(),
            0_u32,
        )?;
        let format = GraphicsFormat::try_from(info.format)?;
        if format.is_depth() && info.image_type == vk::ImageType::TYPE_3D {
            return Err(Rule::ImageKind.with("type, with a depth format,", info.image_type.as_raw(), 0_u32));
        }
        // The driver maps any description without complaint, and has not been seen to read these right.
        if matches!(format.format().encoding(), Encoding::PackedVideo | Encoding::Planar { .. }) {
            return Err(Rule::ImageKind.with("format, which holds video,", format.vulkan(), 0_u32));
        }
        let mut image = ArrayDesc::builder(format.format(), shape(info)?).levels(info.mip_levels);
        if info.usage.contains(vk::ImageUsageFlags::STORAGE)
            && format.format().encoding() != Encoding::Compressed
        {
            image = image.surface();
        }
        if info.usage.contains(vk::ImageUsageFlags::COLOR_ATTACHMENT) {
            image = image.color_attachment();
        }
        image.build_image()
    }
}

fn shape(info: &vk::ImageCreateInfo<'_>) -> Result<Shape, Violation> {
    let [width, height, depth, layers] =
        [info.extent.width, info.extent.height, info.extent.depth, info.array_layers]
            .map(|size| size as usize);
    let is_cubes = info.flags.contains(vk::ImageCreateFlags::CUBE_COMPATIBLE) && layers.is_multiple_of(6);
    let shape = match (info.image_type, layers) {
        (vk::ImageType::TYPE_1D, 1) => Shape::D1(width),
        (vk::ImageType::TYPE_1D, _) => Shape::Layered1D(width, layers),
        (vk::ImageType::TYPE_2D, 1) => Shape::D2(width, height),
        (vk::ImageType::TYPE_2D, 6) if is_cubes => Shape::Cubemap(width),
        (vk::ImageType::TYPE_2D, _) if is_cubes => Shape::LayeredCubemap(width, layers / 6),
        (vk::ImageType::TYPE_2D, _) => Shape::Layered2D(width, height, layers),
        (vk::ImageType::TYPE_3D, _) => Shape::D3(width, height, depth),
        (other, _) => return Err(Rule::UnknownValue.with("image type", other.as_raw(), 0_u32)),
    };
    // Vulkan has no image in which the shape would leave out one of the sizes.
    Rule::WrongCount.equal("height", height, shape.extent().height)?;
    let (field, unused) = if let Shape::D3(..) = shape { ("layer count", layers) } else { ("depth", depth) };
    Rule::WrongCount.equal(field, unused, 1_u32).map(|()| shape)
}
