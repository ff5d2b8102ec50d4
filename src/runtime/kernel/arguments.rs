//! The arguments of a kernel, which take part in the ordering of streams.

use bytemuck::Pod;

use crate::block::Direction;
use crate::runtime::memory::kind::Kind;
use crate::runtime::memory::{Buffer, Surface, TensorMap, Texture};
use crate::runtime::submit::Use;
use crate::runtime::track::Usage;
use crate::view::space::{Linear, Owned};
use crate::view::{Region, View, ViewMut};

/// The arguments of one launch: their bytes, and the memory that they use.
#[derive(Default)]
pub struct Parameters<'a> {
    pub(crate) words: Vec<u64>,
    pub(super) starts: Vec<usize>,
    pub(super) sizes: Vec<usize>,
    pub(crate) uses: Vec<Use<'a>>,
}

impl<'a> Parameters<'a> {
    fn value(&mut self, value: &impl Pod) {
        let (bytes, start) = (bytemuck::bytes_of(value), self.words.len());
        self.starts.push(start);
        self.sizes.push(bytes.len());
        self.words.resize(start + bytes.len().div_ceil(size_of::<u64>()), 0);
        bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes.len()].copy_from_slice(bytes);
    }

    fn pointer(&mut self, region: Region<'a>, usage: Usage) {
        let used = Use::of(&region, usage);
        self.value(&used.object().map_or(region.device_ptr(), |object| object.device_address(region.base)));
        self.uses.push(used);
    }
}

/// One argument of a kernel.
///
/// | Argument | The kernel takes | It may |
/// |---|---|---|
/// | any `Pod` value | that value | |
/// | `&buffer`, a [`View`] | `const T *` | read |
/// | `&mut buffer`, a [`ViewMut`] | `T *` | read and write |
/// | `&texture` | `cudaTextureObject_t` | read |
/// | `&mut surface` | `cudaSurfaceObject_t` | read and write |
/// | `&tensor_map` | `const __grid_constant__ CUtensorMap` | as its direction says |
///
/// It cannot be implemented outside this crate.
pub trait KernelArg<'a> {
    #[doc(hidden)]
    fn push(self, parameters: &mut Parameters<'a>);
}

impl<'a, T: Pod> KernelArg<'a> for T {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(&self);
    }
}

impl<'a, 'v: 'a, T: Pod, S: Linear + Owned> KernelArg<'a> for View<'v, T, S> {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.pointer(self.region(), Usage::Read);
    }
}

impl<'a, 'v: 'a, T: Pod, S: Linear + Owned> KernelArg<'a> for ViewMut<'v, T, S> {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.pointer(self.region(), Usage::Write);
    }
}

impl<'a, 'v: 'a, T: Pod, K: Kind> KernelArg<'a> for &'v Buffer<T, K> {
    fn push(self, parameters: &mut Parameters<'a>) {
        self.view().push(parameters);
    }
}

impl<'a, 'v: 'a, T: Pod, K: Kind> KernelArg<'a> for &'v mut Buffer<T, K> {
    fn push(self, parameters: &mut Parameters<'a>) {
        self.view_mut().push(parameters);
    }
}

impl<'a, 'v: 'a> KernelArg<'a> for &'v Texture<'_> {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(&self.as_raw());
        parameters.uses.extend([Use::whole(&self.object, Usage::Read), self.memory.used(Usage::Read)]);
    }
}

impl<'a, 'v: 'a> KernelArg<'a> for &'v mut Surface {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(&self.as_raw());
        parameters.uses.extend([Use::whole(&self.object, Usage::Read), self.memory.used(Usage::Write)]);
    }
}

impl<'a, 'v: 'a, D: Direction> KernelArg<'a> for &'v TensorMap<'_, D> {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(self.as_raw());
        parameters.uses.push(self.memory.used(if D::STORES { Usage::Write } else { Usage::Read }));
    }
}

/// A tuple of up to 16 [`KernelArg`]s. It cannot be implemented outside this crate.
pub trait KernelArgs<'a> {
    #[doc(hidden)]
    fn collect(self) -> Parameters<'a>;
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<'a $(, $first: KernelArg<'a> $(, $rest: KernelArg<'a>)*)?> KernelArgs<'a> for ($($first, $($rest,)*)?) {
            #[allow(non_snake_case, unused_mut)]
            fn collect(self) -> Parameters<'a> {
                let mut parameters = Parameters::default();
                $(
                    let ($first, $($rest,)*) = self;
                    $first.push(&mut parameters);
                    $($rest.push(&mut parameters);)*
                )?
                parameters
            }
        }

        $(tuples!($($rest)*);)?
    };
}

tuples!(A B C D E F G H I J K L M N O P);
