//! The arguments of a kernel, which take part in the ordering of streams.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::Pod;

use super::parameter_list::Parameter;
use crate::block::Direction;
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::runtime::memory::kind::Kind;
use crate::runtime::memory::{Buffer, Surface, TensorMap, Texture};
use crate::runtime::submit::Use;
use crate::runtime::track::Usage;
use crate::view::space::{Linear, Owned};
use crate::view::{Region, View, ViewMut};

/// The arguments of one launch: their bytes, and the memory that they use.
#[derive(Default)]
pub struct Parameters<'a> {
    /// Each argument starts on a word.
    pub(crate) words: Vec<u64>,
    pub(super) given: Vec<Parameter>,
    pub(crate) uses: Vec<Use<'a>>,
    /// The context and the name of each texture, surface and tensor map.
    descriptors: Vec<(&'a Context, &'static str)>,
}

impl<'a> Parameters<'a> {
    /// Refuses what means nothing, or something else, to a kernel in `context`.
    pub(crate) fn check_reach(&self, context: &Context) -> Result<(), Error> {
        self.descriptors.iter().try_for_each(|(home, name)| context.check_same(home, name))?;
        self.uses.iter().try_for_each(|used| used.check_reach(context))
    }

    fn value<T: Pod>(&mut self, value: &T) {
        let bytes = bytemuck::bytes_of(value);
        let start = self.words.len();
        self.given.push(Parameter::of::<T>());
        self.words.resize(start + bytes.len().div_ceil(size_of::<u64>()), 0);
        bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes.len()].copy_from_slice(bytes);
    }

    /// The bytes of each argument.
    pub(super) fn arguments(&self) -> Vec<&[u8]> {
        let mut rest = bytemuck::cast_slice::<_, u8>(&self.words);
        let next = |given: &Parameter| {
            let own;
            (own, rest) = rest.split_at(given.bytes.next_multiple_of(size_of::<u64>()));
            &own[..given.bytes]
        };
        self.given.iter().map(next).collect()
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
/// | [`Indirect`] of any of these | nothing | reach them through a table |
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
        parameters.descriptors.push((&self.object.context, "texture"));
    }
}

impl<'a, 'v: 'a> KernelArg<'a> for &'v mut Surface {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(&self.as_raw());
        parameters.uses.extend([Use::whole(&self.object, Usage::Read), self.memory.used(Usage::Write)]);
        parameters.descriptors.push((&self.object.context, "surface"));
    }
}

impl<'a, 'v: 'a, D: Direction> KernelArg<'a> for &'v TensorMap<'_, D> {
    fn push(self, parameters: &mut Parameters<'a>) {
        parameters.value(self.as_raw());
        parameters.uses.push(self.memory.used(if D::STORES { Usage::Write } else { Usage::Read }));
        parameters.descriptors.push((&self.context, "tensor map"));
    }
}

/// Buffers, views, textures or tensor maps that a kernel reaches through a table of pointers. They are ordered and
/// kept alive as its arguments are, but take no place among them.
///
/// ```no_run
/// use cuda_params::{Context, Grid, Indirect};
///
/// # fn run(ctx: Context, kernel: cuda_params::Kernel) -> Result<(), cuda_params::Error> {
/// let (layers, mut sum) = ([ctx.buffer::<f32>(256)?, ctx.buffer::<f32>(256)?], ctx.buffer::<f32>(256)?);
/// let table = ctx.upload(&layers.each_ref().map(|layer| layer.device_ptr()))?;
/// // SAFETY: `add(const float **layers, float *sum)` reads two layers of 256, and writes the sum.
/// unsafe { ctx.stream()?.launch(&kernel, Grid::new(1, 256), (&table, &mut sum, Indirect(&layers)))? };
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Indirect<I>(pub I);

impl<'a, I: IntoIterator<Item: KernelArg<'a>>> KernelArg<'a> for Indirect<I> {
    fn push(self, parameters: &mut Parameters<'a>) {
        let mut reached = Parameters::default();
        self.0.into_iter().for_each(|item| item.push(&mut reached));
        parameters.descriptors.append(&mut reached.descriptors);
        // Many uses of one allocation in one launch would take quadratic time, so they become one that spans them.
        let uses = &mut parameters.uses;
        let mut places = HashMap::new();
        for used in reached.uses {
            let key = |object| (Arc::as_ptr(object), used.access.usage == Usage::Write, used.is_borrowed);
            let place =
                used.object().map_or(uses.len(), |object| *places.entry(key(object)).or_insert(uses.len()));
            match uses.get_mut(place) {
                Some(Use { access, .. }) => access.footprint = access.footprint.hull(used.access.footprint),
                None => uses.push(used),
            }
        }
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
