//! Arrays, planes and mipmaps.

use crate::host::array::{Draft, admit};
use crate::host::boundary::{In, Out};
use crate::host::probe::fault;
use crate::host::state::State;
use crate::host::{Answer, OrInvalid, require};
use crate::raw::*;

fn create(state: &mut State, descriptor: &CUDA_ARRAY3D_DESCRIPTOR) -> Answer<CUarray> {
    let context = state.current_unrestricted()?;
    let (format, shape) = admit(descriptor, false)?;
    Ok(state.add_array(context, Draft::new(descriptor, format, shape.extent())?, false))
}

entries! {
    fn cuArrayCreate(state, array: Out<CUarray>, descriptor: In<CUDA_ARRAY_DESCRIPTOR>) {
        array.make(|| create(state, &descriptor.get()?.into()))
    }

    fn cuArray3DCreate(state, array: Out<CUarray>, descriptor: In<CUDA_ARRAY3D_DESCRIPTOR>) {
        array.make(|| create(state, &descriptor.get()?))
    }

    fn cuArrayGetDescriptor(state, descriptor: Out<CUDA_ARRAY_DESCRIPTOR>, array: CUarray) {
        state.current()?;
        let CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth, Format, NumChannels, .. } =
            state.arrays.get(array.0)?.descriptor;
        require(Depth == 0)?;
        descriptor.set(CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels })
    }

    fn cuArray3DGetDescriptor(state, descriptor: Out<CUDA_ARRAY3D_DESCRIPTOR>, array: CUarray) {
        state.current()?;
        descriptor.set(state.arrays.get(array.0)?.descriptor)
    }

    fn cuArrayGetPlane(state, plane: Out<CUarray>, array: CUarray, index: u32) {
        state.current()?;
        plane.set(*state.arrays.get(array.0)?.planes.get(index as usize).or_invalid()?)
    }

    fn cuArrayDestroy(state, array: CUarray) {
        let context = state.current_unrestricted()?;
        if state.arrays.check_free(array.0)?.value.is_part {
            fault(format_args!("array {array:?} is a plane or a level, which goes with its parent"));
            return Err(CUDA_ERROR_INVALID_VALUE);
        }
        state.free_when_idle(context, &state.array_blocks(&[array]), move |state| state.remove_array(array))
    }

    fn cuMipmappedArrayCreate(
        state,
        mipmap: Out<CUmipmappedArray>,
        descriptor: In<CUDA_ARRAY3D_DESCRIPTOR>,
        levels: u32
    ) {
        let (context, descriptor) = (state.current_unrestricted()?, descriptor.get()?);
        mipmap.make(|| Ok(state.add_mipmap(context, Draft::levels(&descriptor, levels)?)))
    }

    fn cuMipmappedArrayGetLevel(state, array: Out<CUarray>, mipmap: CUmipmappedArray, level: u32) {
        state.current()?;
        array.set(*state.mipmaps.get(mipmap.0)?.get(level as usize).or_invalid()?)
    }

    fn cuMipmappedArrayDestroy(state, mipmap: CUmipmappedArray) {
        let context = state.current_unrestricted()?;
        let levels = state.mipmaps.check_free(mipmap.0)?.value.clone();
        state.free_when_idle(context, &state.array_blocks(&levels), move |state| {
            state.mipmaps.free(mipmap.0)?.into_iter().try_for_each(|level| state.remove_array(level))
        })
    }
}
