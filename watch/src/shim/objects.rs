//! The lifetimes of arrays, of the textures and surfaces on them, and the arguments behind tensor maps.

use std::ops::Range;
use std::sync::Arc;

use cuda_params::raw::*;
use rustc_hash::FxHashMap;

use super::Watched;
use super::arguments::Given;
use super::block::TensorMap;
use super::notice::{Notice, Notices, Origin};
use super::state::State;
use crate::rules::OwnRule;

/// With so many destroyed arrays, or so many tensor maps, that table starts afresh.
const MOST_REMEMBERED: usize = 4096;

/// What a tensor map holds.
pub type Encoded = [u64; 16];

/// A texture and a surface may have the same handle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Texture,
    Surface,
}

#[derive(Clone, Copy, PartialEq)]
enum Resource {
    Array(usize),
    Linear(u64),
}

/// Arrays and mipmaps are told apart by their handles, which are addresses.
#[derive(Default)]
pub struct Objects {
    destroyed: FxHashMap<usize, Arc<Origin>>,
    /// The levels and planes that the program has asked of each.
    parts: FxHashMap<usize, Vec<usize>>,
    textures: FxHashMap<(Kind, u64), Resource>,
    /// Those whose memory is gone, and the call that took it.
    dangling: FxHashMap<(Kind, u64), Arc<Origin>>,
    tensor_maps: FxHashMap<Encoded, TensorMap>,
}

impl Objects {
    pub fn use_array(&self, array: usize) -> Option<Notice> {
        let origin = self.destroyed.get(&array)?;
        let notice = Notice::new(
            OwnRule::DestroyedArray,
            format!("array {array:#x} has been destroyed"),
            "destroy it after its last use",
        );
        Some(notice.after(origin.clone()))
    }

    /// A handle is a small number, so an argument may equal one by chance.
    pub fn use_argument(&self, argument: u64) -> Option<Notice> {
        [(Kind::Texture, "texture"), (Kind::Surface, "surface")].into_iter().find_map(|(kind, name)| {
            let origin = self.dangling.get(&(kind, argument))?;
            let problem = format!("an argument equals the handle of {name} {argument}, whose memory is gone");
            let fix = format!("keep the memory until the {name} is destroyed");
            Some(Notice::new(OwnRule::DanglingTexture, problem, fix).after(origin.clone()))
        })
    }

    pub fn has_textures(&self) -> bool {
        !self.textures.is_empty()
    }

    pub fn forget_textures(&mut self) {
        self.textures.clear();
        self.dangling.clear();
    }

    pub fn free_memory(&mut self, range: &Range<u64>, origin: &Arc<Origin>) {
        self.leave_dangling(
            |resource| matches!(resource, Resource::Linear(start) if range.contains(&start)),
            origin,
        );
    }

    pub fn tensor_map(&self, encoded: &Encoded) -> Option<TensorMap> {
        self.tensor_maps.get(encoded).copied()
    }

    fn leave_dangling(&mut self, is_gone: impl Fn(Resource) -> bool, origin: &Arc<Origin>) {
        let gone = self.textures.extract_if(|_, resource| is_gone(*resource));
        self.dangling.extend(gone.map(|(texture, _)| (texture, origin.clone())));
    }

    /// The array with its parts, and theirs.
    fn family(&self, array: usize) -> Vec<usize> {
        let parts = |whole: usize| self.parts.get(&whole).into_iter().flatten().copied();
        parts(array).flat_map(|part| parts(part).chain([part])).chain([array]).collect()
    }
}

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

pub fn array_of(resource: &CUDA_RESOURCE_DESC) -> Option<usize> {
    match resource.resType {
        CU_RESOURCE_TYPE_ARRAY => Some(resource.res.array().hArray.0),
        CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => Some(resource.res.mipmap().hMipmappedArray.0),
        _ => None,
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
