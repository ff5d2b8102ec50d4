//! The calls that make and destroy arrays, textures, surfaces and tensor maps.

use cuda_params::raw::*;

use super::Watched;
use super::arguments::Given;
use super::block::TensorMap;
use super::notice::Notices;
use super::objects::{Encoded, Kind, Resource, array_of};
use super::state::State;

/// With so many destroyed arrays, or so many tensor maps, that table starts afresh.
const MOST_REMEMBERED: usize = 4096;

pub enum Object {
    /// The call gives an array or a mipmap.
    Array(Given<usize>),
    /// The call gives a level or a plane of this one.
    Part(Given<usize>, usize),
    /// The call gives arrays in a way that is not followed.
    UnknownArrays,
    DestroyArray(usize),
    Texture(Kind, Given<u64>, Given<CUDA_RESOURCE_DESC>),
    DestroyTexture(Kind, u64),
}

impl Watched for Object {
    // A handle dies before the call, since afterwards another thread may get it anew.
    fn before(&mut self, notices: &mut Notices) {
        match *self {
            Self::DestroyArray(0) => {}
            Self::DestroyArray(array) => {
                let origin = notices.origin(None, false);
                let mut state = State::lock();
                state.settle_all(notices);
                let objects = &mut state.objects;
                objects.use_array(array).into_iter().for_each(|notice| notices.push(notice));
                if objects.destroyed.len() > MOST_REMEMBERED {
                    objects.destroyed.clear();
                }
                objects
                    .destroyed
                    .extend(objects.family(array).into_iter().map(|each| (each, origin.clone())));
            }
            Self::Part(_, whole) => {
                State::lock().objects.use_array(whole).into_iter().for_each(|notice| notices.push(notice))
            }
            Self::DestroyTexture(kind, handle) => {
                let objects = &mut State::lock().objects;
                objects.textures.remove(&(kind, handle));
                objects.dangling.remove(&(kind, handle));
            }
            _ => {}
        }
    }

    fn after(&mut self, result: CUresult, _: &mut Notices) {
        let objects = &mut State::lock().objects;
        match *self {
            Self::DestroyArray(array) if result != CUDA_SUCCESS => {
                objects.family(array).iter().for_each(|each| _ = objects.destroyed.remove(each));
            }
            _ if result != CUDA_SUCCESS => {}
            Self::DestroyArray(array) => {
                for each in objects.family(array) {
                    // Unless another thread has got the handle since.
                    if let Some(origin) = objects.destroyed.get(&each).cloned() {
                        objects.leave_dangling(|resource| resource == Resource::Array(each), &origin);
                        objects.parts.remove(&each);
                    }
                }
            }
            Self::Array(made) => {
                let array = made.get().unwrap_or_default();
                objects.destroyed.remove(&array);
                objects.parts.remove(&array);
            }
            Self::Part(made, whole) => {
                let part = made.get().unwrap_or_default();
                objects.destroyed.remove(&part);
                let parts = objects.parts.entry(whole).or_default();
                parts.extend((!parts.contains(&part)).then_some(part));
            }
            Self::UnknownArrays => objects.destroyed.clear(),
            Self::Texture(kind, made, resource) => {
                if let Some((handle, resource)) = made.get().zip(resource.get()) {
                    let linear = || Resource::Linear(resource.res.linear().devPtr.0);
                    objects.dangling.remove(&(kind, handle));
                    objects
                        .textures
                        .insert((kind, handle), array_of(&resource).map_or_else(linear, Resource::Array));
                }
            }
            Self::DestroyTexture(..) => {}
        }
    }
}

/// Remembers a tensor map's arguments by its bytes, since programs copy maps, and later give them a new address.
pub struct Encode(pub Given<Encoded>, pub TensorMap);

impl Watched for Encode {
    fn after(&mut self, result: CUresult, _: &mut Notices) {
        if let Some(encoded) = (result == CUDA_SUCCESS).then(|| self.0.get()).flatten() {
            let maps = &mut State::lock().objects.tensor_maps;
            if maps.len() > MOST_REMEMBERED {
                maps.clear();
            }
            maps.insert(encoded, self.1);
        }
    }
}
