//! A builder such as a project writes for itself. It knows nothing of fuzzing, and of this crate only the raw structs.

use cuda_params::raw::*;

#[derive(Clone, Copy)]
pub enum Place {
    Host(usize),
    Device(u64),
    Array(CUarray),
}

/// A volume, and the corner of a box in it.
#[derive(Clone, Copy)]
pub struct Window {
    pub place: Place,
    pub pitch_bytes: usize,
    pub slice_rows: usize,
    pub corner: [usize; 3],
}

impl Place {
    fn fields(self) -> (CUmemorytype, HostPtr, CUdeviceptr, CUarray) {
        let (host, device, array) = Default::default();
        match self {
            Self::Host(address) => (CU_MEMORYTYPE_HOST, HostPtr(address), device, array),
            Self::Device(address) => (CU_MEMORYTYPE_DEVICE, host, CUdeviceptr(address), array),
            Self::Array(array) => (CU_MEMORYTYPE_ARRAY, host, device, array),
        }
    }
}

pub fn copy(
    from: Window,
    to: Window,
    [width, height, depth]: [usize; 3],
    element_bytes: usize,
) -> CUDA_MEMCPY3D {
    let mut block = CUDA_MEMCPY3D {
        srcXInBytes: from.corner[0] * element_bytes,
        srcY: from.corner[1],
        srcZ: from.corner[2],
        srcPitch: from.pitch_bytes,
        srcHeight: from.slice_rows,
        dstXInBytes: to.corner[0] * element_bytes,
        dstY: to.corner[1],
        dstZ: to.corner[2],
        dstPitch: to.pitch_bytes,
        dstHeight: to.slice_rows,
        WidthInBytes: width * element_bytes,
        Height: height,
        Depth: depth,
        ..Default::default()
    };
    (block.srcMemoryType, block.srcHost, block.srcDevice, block.srcArray) = from.place.fields();
    (block.dstMemoryType, block.dstHost, block.dstDevice, block.dstArray) = to.place.fields();
    block
}

#[derive(Clone, Copy)]
pub struct Texel {
    pub format: CUarray_format,
    pub channels: u32,
    pub bytes: usize,
}

/// An array of `layers` pictures, or one that is not layered.
pub fn pictures(texel: Texel, [width, height]: [usize; 2], layers: Option<usize>) -> CUDA_ARRAY3D_DESCRIPTOR {
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: layers.unwrap_or(0),
        Format: texel.format,
        NumChannels: texel.channels,
        Flags: if layers.is_some() { ArrayFlags::LAYERED } else { ArrayFlags::empty() },
        ..Default::default()
    }
}

/// A rectangle of a pitched image, for a texture.
pub fn crop(
    texel: Texel,
    image: u64,
    pitch_bytes: usize,
    [x, y]: [usize; 2],
    [width, height]: [usize; 2],
) -> CUDA_RESOURCE_DESC {
    let rectangle = ResourcePitch2D {
        devPtr: CUdeviceptr(image + (y * pitch_bytes + x * texel.bytes) as u64),
        format: texel.format,
        numChannels: texel.channels,
        width,
        height,
        pitchInBytes: pitch_bytes,
    };
    CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_PITCH2D, res: rectangle.into(), ..Default::default() }
}
