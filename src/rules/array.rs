//! The rules of the array descriptors.

use super::{Found, Limits, Rules, check_by_rules, known_flags};
use crate::format::{Encoding, Format};
use crate::geometry::{Axis, Extent, Shape};
use crate::raw::{ArrayFlags, CU_AD_FORMAT_UNSIGNED_INT8, CUDA_ARRAY_DESCRIPTOR, CUDA_ARRAY3D_DESCRIPTOR};
use crate::violation::{Rule, Violation};

/// A flag that the driver takes and no header names.
const UNNAMED_FLAG: u32 = 1 << 31;

/// What an array is: the facts that its handle hides, and that the joint checks need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ArrayInfo {
    /// Its shape, in texels; that of level 0 if it is mipmapped.
    pub shape: Shape,
    /// Its format.
    pub format: Format,
    /// Its descriptor's flags.
    pub flags: ArrayFlags,
    /// Its number of levels, if it is mipmapped.
    pub levels: Option<u32>,
    /// The planar format of which it is a plane. A plane's own descriptor does not tell.
    pub plane_of: Option<Format>,
}

impl ArrayInfo {
    /// Reads a descriptor, with the level count if it is for `cuMipmappedArrayCreate`.
    ///
    /// # Errors
    /// Those of [`Format::new`], and of `Shape::of`.
    pub fn new(descriptor: &CUDA_ARRAY3D_DESCRIPTOR, levels: Option<u32>) -> Result<Self, Violation> {
        let format = Format::new(descriptor.Format, descriptor.NumChannels)?;
        Ok(Self { shape: Shape::of(descriptor)?, format, flags: descriptor.Flags, levels, plane_of: None })
    }

    /// What one plane of a planar array is.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`].
    pub fn plane(&self, index: usize) -> Result<Self, Violation> {
        let (format, Extent { width, height, depth }) = self.format.plane(index, self.shape.extent())?;
        let shape = if self.shape.is_layered() {
            Shape::Layered2D(width, height, depth)
        } else {
            Shape::D2(width, height)
        };
        Ok(Self { shape, format, flags: self.flags, levels: None, plane_of: Some(self.format) })
    }

    /// The extent of a view of the whole array: texels, or blocks if it is compressed.
    pub fn elements(&self) -> Extent {
        self.format.elements(self.shape.extent())
    }

    pub(crate) fn element_bytes(&self) -> Result<usize, Violation> {
        let planar = Rule::PlanarAccess.with("format", self.format.code().0, self.format.planes());
        self.format.element_bytes().ok_or(planar)
    }

    pub(super) const fn is_1d(&self) -> bool {
        matches!(self.shape, Shape::D1(_) | Shape::Layered1D(..))
    }

    fn check_flags(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        let has = |flag| self.flags.contains(flag);
        found.note(known_flags("array flags", self.flags.bits(), ArrayFlags::all().bits(), UNNAMED_FLAG))?;
        let sparse = has(ArrayFlags::SPARSE);
        let faults = [
            (has(ArrayFlags::DEPTH_TEXTURE), Rule::GraphicsFlag.on("DEPTH_TEXTURE")),
            (has(ArrayFlags::COLOR_ATTACHMENT), Rule::GraphicsFlag.on("COLOR_ATTACHMENT")),
            (
                has(ArrayFlags::TEXTURE_GATHER) && !matches!(self.shape, Shape::D2(..)),
                Rule::GatherShape.on("TEXTURE_GATHER"),
            ),
            (sparse && has(ArrayFlags::SURFACE_LDST), Rule::SparseConflict.on("SURFACE_LDST")),
            (sparse && has(ArrayFlags::DEFERRED_MAPPING), Rule::SparseConflict.on("DEFERRED_MAPPING")),
            (sparse && self.shape.is_cubemap(), Rule::SparseConflict.on("CUBEMAP")),
            (sparse && self.is_1d(), Rule::SparseConflict.on("a 1D shape")),
        ];
        faults.into_iter().filter(|fault| fault.0).try_for_each(|fault| found.note(Err(fault.1)))?;
        let mut lacking = ArrayFlags::empty();
        lacking.set(ArrayFlags::SPARSE, !limits.sparse_arrays);
        lacking.set(ArrayFlags::DEFERRED_MAPPING, !limits.deferred_mapping_arrays);
        found.note(Rule::NotOnThisDevice.equal("array flag", (self.flags & lacking).bits(), 0_u32))
    }

    fn check_format(&self, limits: &Limits) -> Result<(), Violation> {
        self.format.check_known_to(limits.driver_version)?;
        let refuse = |rule: Rule| Err(rule.with("format", self.format.code().0, 0_u32));
        match self.format.encoding() {
            Encoding::Compressed if self.is_1d() => refuse(Rule::CompressedShape),
            Encoding::Compressed if self.flags.contains(ArrayFlags::SURFACE_LDST) => {
                refuse(Rule::SurfaceFormat)
            }
            Encoding::PackedVideo | Encoding::Planar { .. } => self.check_video(),
            _ => Ok(()),
        }
    }

    fn check_size(&self, l: &Limits, found: &mut Found) -> Result<(), Violation> {
        let extent = self.shape.extent();
        let within =
            |most: [usize; 3]| Axis::ALL.into_iter().zip(most).all(|(axis, most)| extent.along(axis) <= most);
        let mipmapped = self.levels.is_some();
        let (texture, surface) = match self.shape {
            Shape::D1(_) => {
                let width = if mipmapped { l.texture_1d_mipmapped_width } else { l.texture_1d_width };
                ([width, 1, 1], [l.surface_1d_width, 1, 1])
            }
            Shape::D2(..) => {
                let texture = if self.flags.contains(ArrayFlags::TEXTURE_GATHER) {
                    [l.texture_2d_gather_width, l.texture_2d_gather_height, 1]
                } else if mipmapped {
                    [l.texture_2d_mipmapped_width, l.texture_2d_mipmapped_height, 1]
                } else {
                    [l.texture_2d_width, l.texture_2d_height, 1]
                };
                (texture, [l.surface_2d_width, l.surface_2d_height, 1])
            }
            Shape::D3(..) => {
                let usual = [l.texture_3d_width, l.texture_3d_height, l.texture_3d_depth];
                let deep = [
                    l.texture_3d_width_alternate,
                    l.texture_3d_height_alternate,
                    l.texture_3d_depth_alternate,
                ];
                (
                    if within(deep) { deep } else { usual },
                    [l.surface_3d_width, l.surface_3d_height, l.surface_3d_depth],
                )
            }
            Shape::Layered1D(..) => (
                [l.texture_1d_layered_width, 1, l.texture_1d_layered_layers],
                [l.surface_1d_layered_width, 1, l.surface_1d_layered_layers],
            ),
            Shape::Layered2D(..) => (
                [l.texture_2d_layered_width, l.texture_2d_layered_height, l.texture_2d_layered_layers],
                [l.surface_2d_layered_width, l.surface_2d_layered_height, l.surface_2d_layered_layers],
            ),
            Shape::Cubemap(_) => (
                [l.texture_cubemap_width, usize::MAX, usize::MAX],
                [l.surface_cubemap_width, usize::MAX, usize::MAX],
            ),
            Shape::LayeredCubemap(..) => (
                [l.texture_cubemap_layered_width, usize::MAX, l.texture_cubemap_layered_layers],
                [l.surface_cubemap_layered_width, usize::MAX, l.surface_cubemap_layered_layers],
            ),
        };
        let surface = if self.flags.contains(ArrayFlags::SURFACE_LDST) { surface } else { texture };
        Axis::ALL.into_iter().zip(texture.into_iter().zip(surface)).try_for_each(
            |(axis, (texture, surface))| {
                found.note(Rule::TooLarge.at_most(
                    self.size_name(axis),
                    extent.along(axis),
                    texture.min(surface),
                ))
            },
        )
    }

    fn size_name(&self, axis: Axis) -> &'static str {
        match (self.shape, axis) {
            (Shape::D3(_, _, 1), Axis::X) => "Depth 1 makes the array 3D, where 0 gives 2D, and its width",
            (Shape::D3(_, _, 1), Axis::Y) => "Depth 1 makes the array 3D, where 0 gives 2D, and its height",
            (Shape::LayeredCubemap(..), Axis::Z) => "the number of faces, 6 for each of the layers,",
            (shape, Axis::Z) if shape.is_layered() => "the number of layers",
            _ => axis.size_name(),
        }
    }
}

check_by_rules!(ArrayInfo);

impl Rules for ArrayInfo {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        self.check_flags(limits, found)?;
        found.note(self.check_format(limits))?;
        self.check_size(limits, found)?;
        match self.levels {
            Some(levels) if !(1..=self.shape.max_levels()).contains(&levels) => {
                Err(Rule::LevelCount.with("level count", levels, self.shape.max_levels()))
            }
            _ => Ok(()),
        }
    }
}

check_by_rules!(CUDA_ARRAY3D_DESCRIPTOR);

impl Rules for CUDA_ARRAY3D_DESCRIPTOR {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        // A plain format stands in for a bad one, so that the shape's faults are found too.
        let plain = Self { Format: CU_AD_FORMAT_UNSIGNED_INT8, NumChannels: 1, ..*self };
        let has_format = found.keep(Format::new(self.Format, self.NumChannels))?.is_some();
        ArrayInfo::new(if has_format { self } else { &plain }, None)?.apply(limits, found)
    }
}

check_by_rules!(CUDA_ARRAY_DESCRIPTOR);

impl Rules for CUDA_ARRAY_DESCRIPTOR {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        CUDA_ARRAY3D_DESCRIPTOR::from(*self).apply(limits, found)
    }
}
