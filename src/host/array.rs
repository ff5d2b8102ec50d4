//! Arrays, stored as packed rows of elements.

use std::sync::{Arc, Weak};

use super::block::Block;
use super::records::{Array, Storage};
use super::state::State;
use super::{Answer, LIMITS, OrInvalid, require};
use crate::raw::*;
use crate::{Encoding, Extent, Format, Shape};

/// An array whose memory exists, but which has no handles yet. Dropping it leaves no trace.
pub(super) struct Draft {
    array: Array,
    planes: Vec<Draft>,
}

impl Draft {
    /// `like` gives the flags, and says which sizes are spelled as zero.
    pub fn new(like: &CUDA_ARRAY3D_DESCRIPTOR, format: Format, texels: Extent) -> Answer<Self> {
        let descriptor = CUDA_ARRAY3D_DESCRIPTOR {
            Width: texels.width,
            Height: like.Height.min(texels.height),
            Depth: like.Depth.min(texels.depth),
            Format: format.code(),
            NumChannels: format.channels(),
            ..*like
        };
        let is_mapped = !like.Flags.intersects(ArrayFlags::SPARSE | ArrayFlags::DEFERRED_MAPPING);
        let storage = format.element_bytes().filter(|_| is_mapped).map(|element_bytes| {
            // The device's limits keep this product far from overflow.
            let elements = format.elements(texels);
            let block = Block::new(element_bytes * elements.width * elements.height * elements.depth);
            block.map(|block| Storage { block, element_bytes, elements })
        });
        let planes = (0..format.planes()).map(|index| {
            let (format, texels) = format.plane(index, texels).ok().or_invalid()?;
            Self::new(like, format, texels)
        });
        Ok(Self {
            array: Array { descriptor, storage: storage.transpose()?, planes: Vec::new(), is_part: false },
            planes: planes.collect::<Answer<_>>()?,
        })
    }

    /// The levels of a mipmap. Their count is clamped, as the driver does.
    pub fn levels(descriptor: &CUDA_ARRAY3D_DESCRIPTOR, count: u32) -> Answer<Vec<Self>> {
        let (format, shape) = admit(descriptor, true)?;
        (0..count.clamp(1, shape.max_levels()))
            .map(|level| Self::new(descriptor, format, shape.level(level).extent()))
            .collect()
    }

    /// Its memory, or that of its planes.
    pub fn blocks(&self) -> Vec<&Arc<Block>> {
        self.array
            .storage
            .iter()
            .map(|storage| &storage.block)
            .chain(self.planes.iter().flat_map(Self::blocks))
            .collect()
    }
}

impl State {
    pub fn add_mipmap(&mut self, context: CUcontext, levels: Vec<Draft>) -> CUmipmappedArray {
        let levels = levels.into_iter().map(|draft| self.add_array(context, draft, true)).collect();
        CUmipmappedArray(self.mipmaps.add(context, levels))
    }

    pub fn add_array(&mut self, context: CUcontext, draft: Draft, is_part: bool) -> CUarray {
        let planes = draft.planes.into_iter().map(|plane| self.add_array(context, plane, true)).collect();
        let array = Array { planes, is_part, ..draft.array };
        CUarray(if is_part { self.arrays.add_part(context, array) } else { self.arrays.add(context, array) })
    }

    /// The memory of these arrays and of their planes.
    pub fn array_blocks(&self, arrays: &[CUarray]) -> Vec<Weak<Block>> {
        let blocks = |array: &Array| {
            let own = array.storage.as_ref().map(|storage| Arc::downgrade(&storage.block));
            self.array_blocks(&array.planes).into_iter().chain(own)
        };
        let arrays = arrays.iter().filter_map(|array| self.arrays.live.get(&array.0));
        arrays.flat_map(|array| blocks(&array.value)).collect()
    }

    pub fn remove_array(&mut self, array: CUarray) -> Answer {
        self.arrays.free(array.0)?.planes.into_iter().try_for_each(|plane| self.remove_array(plane))
    }
}

/// The format and shape of a descriptor that the device takes.
pub(super) fn admit(descriptor: &CUDA_ARRAY3D_DESCRIPTOR, mipmapped: bool) -> Answer<(Format, Shape)> {
    let format = Format::new(descriptor.Format, descriptor.NumChannels).ok().or_invalid()?;
    let shape = Shape::of(descriptor).ok().or_invalid()?;
    let flags = descriptor.Flags;
    let gather = flags.contains(ArrayFlags::TEXTURE_GATHER);
    let surface = flags.contains(ArrayFlags::SURFACE_LDST);
    require(ArrayFlags::all().contains(flags))?;
    require(!gather || matches!(shape, Shape::D2(..)))?;
    match format.encoding() {
        Encoding::Compressed if descriptor.Height == 0 => return Err(CUDA_ERROR_INVALID_VALUE),
        Encoding::Compressed if surface => return Err(CUDA_ERROR_NOT_SUPPORTED),
        Encoding::PackedVideo | Encoding::Planar { .. } => {
            require(flags.contains(ArrayFlags::VIDEO_ENCODE_DECODE))?
        }
        _ => {}
    }

    let Extent { width, height, depth } = shape.extent();
    let fits = |[w, h, d]: [usize; 3]| width <= w && height <= h && depth <= d;
    let l = &LIMITS;
    let alternate =
        [l.texture_3d_width_alternate, l.texture_3d_height_alternate, l.texture_3d_depth_alternate];
    require(
        fits(texture_limits(shape, mipmapped, gather)) || matches!(shape, Shape::D3(..)) && fits(alternate),
    )?;
    require(!surface || fits(surface_limits(shape)))?;
    Ok((format, shape))
}

fn texture_limits(shape: Shape, mipmapped: bool, gather: bool) -> [usize; 3] {
    let l = &LIMITS;
    match shape {
        Shape::D1(_) if mipmapped => [l.texture_1d_mipmapped_width, 1, 1],
        Shape::D1(_) => [l.texture_1d_width, 1, 1],
        Shape::D2(..) if gather => [l.texture_2d_gather_width, l.texture_2d_gather_height, 1],
        Shape::D2(..) if mipmapped => [l.texture_2d_mipmapped_width, l.texture_2d_mipmapped_height, 1],
        Shape::D2(..) => [l.texture_2d_width, l.texture_2d_height, 1],
        Shape::D3(..) => [l.texture_3d_width, l.texture_3d_height, l.texture_3d_depth],
        Shape::Layered1D(..) => [l.texture_1d_layered_width, 1, l.texture_1d_layered_layers],
        Shape::Layered2D(..) => {
            [l.texture_2d_layered_width, l.texture_2d_layered_height, l.texture_2d_layered_layers]
        }
        Shape::Cubemap(side) => [l.texture_cubemap_width, side, 6],
        Shape::LayeredCubemap(side, _) => {
            [l.texture_cubemap_layered_width, side, l.texture_cubemap_layered_layers]
        }
    }
}

fn surface_limits(shape: Shape) -> [usize; 3] {
    let l = &LIMITS;
    match shape {
        Shape::D1(_) => [l.surface_1d_width, 1, 1],
        Shape::D2(..) => [l.surface_2d_width, l.surface_2d_height, 1],
        Shape::D3(..) => [l.surface_3d_width, l.surface_3d_height, l.surface_3d_depth],
        Shape::Layered1D(..) => [l.surface_1d_layered_width, 1, l.surface_1d_layered_layers],
        Shape::Layered2D(..) => {
            [l.surface_2d_layered_width, l.surface_2d_layered_height, l.surface_2d_layered_layers]
        }
        Shape::Cubemap(side) => [l.surface_cubemap_width, side, 6],
        Shape::LayeredCubemap(side, _) => {
            [l.surface_cubemap_layered_width, side, l.surface_cubemap_layered_layers]
        }
    }
}
