//! The lifetimes of arrays, of the textures and surfaces on them, and the arguments behind tensor maps.

use std::ops::Range;
use std::sync::Arc;

use cuda_params::raw::*;
use rustc_hash::FxHashMap;

use super::block::TensorMap;
use super::notice::{EarlierCall, Notice};
use crate::rules::OwnRule;

/// What a tensor map holds.
pub type Encoded = [u64; 16];

/// A texture and a surface may have the same handle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Texture,
    Surface,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Resource {
    Array(usize),
    Linear(u64),
}

/// Arrays and mipmaps are told apart by their handles, which are addresses.
#[derive(Default)]
pub struct Objects {
    pub destroyed: FxHashMap<usize, Arc<EarlierCall>>,
    /// The levels and planes that the program has asked of each.
    pub parts: FxHashMap<usize, Vec<usize>>,
    pub textures: FxHashMap<(Kind, u64), Resource>,
    /// Those whose memory is gone, and the call that took it.
    pub dangling: FxHashMap<(Kind, u64), Arc<EarlierCall>>,
    pub tensor_maps: FxHashMap<Encoded, TensorMap>,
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

    pub fn free_memory(&mut self, range: &Range<u64>, origin: &Arc<EarlierCall>) {
        self.leave_dangling(
            |resource| matches!(resource, Resource::Linear(start) if range.contains(&start)),
            origin,
        );
    }

    pub fn tensor_map(&self, encoded: &Encoded) -> Option<TensorMap> {
        self.tensor_maps.get(encoded).copied()
    }

    pub fn leave_dangling(&mut self, is_gone: impl Fn(Resource) -> bool, origin: &Arc<EarlierCall>) {
        let gone = self.textures.extract_if(|_, resource| is_gone(*resource));
        self.dangling.extend(gone.map(|(texture, _)| (texture, origin.clone())));
    }

    /// The array with its parts, and theirs.
    pub fn family(&self, array: usize) -> Vec<usize> {
        let parts = |whole: usize| self.parts.get(&whole).into_iter().flatten().copied();
        parts(array).flat_map(|part| parts(part).chain([part])).chain([array]).collect()
    }
}

pub fn array_of(resource: &CUDA_RESOURCE_DESC) -> Option<usize> {
    match resource.resType {
        CU_RESOURCE_TYPE_ARRAY => Some(resource.res.array().hArray.0),
        CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => Some(resource.res.mipmap().hMipmappedArray.0),
        _ => None,
    }
}
