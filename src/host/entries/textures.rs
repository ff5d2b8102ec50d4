//! Texture and surface objects. Nothing samples them: they keep their descriptors and watch their memory.

use std::sync::{Arc, Weak};

use super::device::linear_texture_width;
use crate::host::block::Block;
use crate::host::boundary::{In, Out};
use crate::host::probe::fault;
use crate::host::records::Texture;
use crate::host::state::State;
use crate::host::{Answer, LIMITS, OrInvalid, require};
use crate::raw::*;
use crate::{Encoding, Format};

type Memory = Option<Weak<Block>>;

fn array_memory(state: &mut State, array: CUarray) -> Answer<Memory> {
    let array = state.arrays.get(array.0)?;
    match array.planes.first() {
        Some(&luma) => array_memory(state, luma),
        None => Ok(array.storage.as_ref().map(|storage| Arc::downgrade(&storage.block))),
    }
}

fn linear_element_bytes(format: CUarray_format, channels: u32) -> Answer<usize> {
    let format = Format::new(format, channels).ok().or_invalid()?;
    require(matches!(format.encoding(), Encoding::Plain | Encoding::PackedNormalized))?;
    format.element_bytes().or_invalid()
}

fn linear_memory(state: &State, pointer: CUdeviceptr, bytes: usize) -> Answer<Memory> {
    let address = pointer.0 as usize;
    require(address.is_multiple_of(LIMITS.texture_alignment_bytes))?;
    let block = &state.allocation_at(address).or_invalid()?.value.block;
    if bytes > block.len - block.device_offset(address).or_invalid()? {
        // The driver accepts this, and fetches then read the neighbouring memory.
        fault(format_args!("a texture of {bytes} B at {pointer:?} reaches past its allocation"));
    }
    Ok(Some(Arc::downgrade(block)))
}

fn memory(state: &mut State, resource: &CUDA_RESOURCE_DESC) -> Answer<Memory> {
    require(resource.flags == 0)?;
    match resource.resType {
        CU_RESOURCE_TYPE_ARRAY => array_memory(state, resource.res.array().hArray),
        CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => {
            let base = *state.mipmaps.get(resource.res.mipmap().hMipmappedArray.0)?.first().or_invalid()?;
            array_memory(state, base)
        }
        CU_RESOURCE_TYPE_LINEAR => {
            let linear = resource.res.linear();
            let element = linear_element_bytes(linear.format, linear.numChannels)?;
            require(linear.sizeInBytes / element <= linear_texture_width(element))?;
            linear_memory(state, linear.devPtr, linear.sizeInBytes)
        }
        CU_RESOURCE_TYPE_PITCH2D => {
            let ResourcePitch2D { devPtr, format, numChannels, width, height, pitchInBytes } =
                resource.res.pitch2D();
            let element = linear_element_bytes(format, numChannels)?;
            require(width <= LIMITS.texture_2d_linear_width && height <= LIMITS.texture_2d_linear_height)?;
            require(pitchInBytes <= LIMITS.texture_2d_linear_pitch_bytes)?;
            require(pitchInBytes % LIMITS.texture_pitch_alignment_bytes == 0)?;
            linear_memory(state, devPtr, height.saturating_sub(1) * pitchInBytes + width * element)
        }
        _ => Err(CUDA_ERROR_INVALID_VALUE),
    }
}

fn texture(state: &mut State, texture: CUtexObject) -> Answer<&mut Texture> {
    state.textures.get_in(state.current()?, texture.0 as usize)
}

entries! {
    fn cuTexObjectCreate(
        state,
        texture: Out<CUtexObject>,
        resource: In<CUDA_RESOURCE_DESC>,
        sampling: In<CUDA_TEXTURE_DESC>,
        view: In<CUDA_RESOURCE_VIEW_DESC>
    ) {
        let context = state.current_unrestricted()?;
        let (resource, sampling, view) = (resource.get()?, sampling.get()?, view.get().ok());
        require(sampling.reserved == [0; 12] && view.is_none_or(|view| view.reserved == [0; 16]))?;
        texture.make(|| {
            let memory = memory(state, &resource)?;
            Ok(CUtexObject(state.textures.add(context, Texture { resource, sampling, view, memory }) as u64))
        })
    }

    fn cuTexObjectDestroy(state, texture: CUtexObject) {
        let context = state.current_unrestricted()?;
        state.textures.free_in(context, texture.0 as usize).map(drop)
    }

    fn cuTexObjectGetResourceDesc(state, resource: Out<CUDA_RESOURCE_DESC>, object: CUtexObject) {
        resource.set(texture(state, object)?.resource)
    }

    fn cuTexObjectGetTextureDesc(state, sampling: Out<CUDA_TEXTURE_DESC>, object: CUtexObject) {
        sampling.set(texture(state, object)?.sampling)
    }

    fn cuTexObjectGetResourceViewDesc(state, view: Out<CUDA_RESOURCE_VIEW_DESC>, object: CUtexObject) {
        view.set(texture(state, object)?.view.or_invalid()?)
    }

    fn cuSurfObjectCreate(state, surface: Out<CUsurfObject>, resource: In<CUDA_RESOURCE_DESC>) {
        let (context, resource) = (state.current_unrestricted()?, resource.get()?);
        require(resource.resType == CU_RESOURCE_TYPE_ARRAY)?;
        surface.make(|| {
            let object = Texture { resource, memory: memory(state, &resource)?, ..Texture::default() };
            Ok(CUsurfObject(state.surfaces.add(context, object) as u64))
        })
    }

    fn cuSurfObjectDestroy(state, surface: CUsurfObject) {
        let context = state.current_unrestricted()?;
        state.surfaces.free_in(context, surface.0 as usize).map(drop)
    }

    fn cuSurfObjectGetResourceDesc(state, resource: Out<CUDA_RESOURCE_DESC>, surface: CUsurfObject) {
        resource.set(state.surfaces.get_in(state.current()?, surface.0 as usize)?.resource)
    }
}
