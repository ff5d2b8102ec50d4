//! The descriptors of textures and surfaces. No kernel samples them, so they may name any range.

use std::ptr;

use cuda_params::raw::*;
use cuda_params::{ArrayInfo, Check, Encoding, Format, Limits, Resource, SurfaceArgs, TextureArgs};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Case, Verdict};
use crate::array_spec::ArraySpec;
use crate::arrays::{draw_format, spoil_format};
use crate::dice::Dice;
use crate::memory::REGIONS;
use crate::record::Answer;
use crate::rig::{Outcome, Rig, output};
use crate::transfer::Bench;

/// A resource, and the array that its handle stands for.
#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Backing {
    resource: CUDA_RESOURCE_DESC,
    array: ArraySpec,
}

impl Backing {
    fn of_array(array: ArraySpec) -> Self {
        let resource = if array.is_mipmap() {
            Resource::MipmappedArray(CUmipmappedArray(1))
        } else {
            Resource::Array(CUarray(1))
        };
        Self { resource: resource.into(), array }
    }

    fn draw_linear(dice: &mut Dice, limits: &Limits) -> Self {
        let format = draw_format(dice);
        let texel = format.element_bytes().unwrap_or(1);
        let address = CUdeviceptr((REGIONS[7].base() + 512 * dice.slack(200)) as u64);
        let size = |dice: &mut Dice, limit: usize| {
            if dice.one_in(6) { dice.near(limit) } else { dice.between(1, 300) }
        };
        let resource = if dice.one_in(2) {
            let most = [limits.texture_1d_linear_width, 1 << dice.between(27, 32)];
            let most = dice.pick(&most);
            Resource::Linear { address, format, size_bytes: size(dice, most) * texel }
        } else {
            let width = size(dice, limits.texture_2d_linear_width);
            let height = size(dice, limits.texture_2d_linear_height);
            let rows = if dice.one_in(8) {
                dice.near(limits.texture_2d_linear_pitch_bytes / 32)
            } else {
                dice.slack(4)
            };
            let pitch_bytes = (width * texel).next_multiple_of(32).max(32 * rows);
            Resource::Pitch2D { address, format, width, height, pitch_bytes }
        };
        Self { resource: resource.into(), array: ArraySpec::default() }
    }

    fn is_array(&self) -> bool {
        self.array != ArraySpec::default()
    }

    fn spoil(&mut self, dice: &mut Dice) {
        let is_array = self.is_array();
        let resource = &mut self.resource;
        // The linear arm is the start of this one, with its size where the width is.
        let mut arm = resource.res.pitch2D();
        match dice.between(0, if is_array { 3 } else { 12 }) {
            0 => resource.flags = dice.bit(),
            1 => resource.resType.0 = dice.unknown(CUresourcetype::CONSTANTS),
            2 => arm.devPtr.0 = 0,
            3 => return resource.res.as_mut_bytes()[dice.between(40, 127)] = 1,
            4 | 5 if arm.devPtr.0 > 0 => arm.devPtr.0 += 1 << dice.between(0, 9),
            6 | 7 => arm.width = dice.spoil(arm.width),
            8 => arm.height = dice.spoil(arm.height),
            9 => arm.pitchInBytes = dice.spoil(arm.pitchInBytes),
            10 => arm.pitchInBytes = arm.pitchInBytes.saturating_sub(dice.pick(&[16, 32])),
            _ => spoil_format(dice, &mut arm.format, &mut arm.numChannels),
        }
        resource.res = arm.into();
    }

    fn info(&self) -> Option<ArrayInfo> {
        self.array.info().ok()
    }

    fn bind(&self, rig: &mut Rig) -> Outcome<CUDA_RESOURCE_DESC> {
        let mut resource = self.resource;
        let at = self.resource.res.array().hArray.0;
        let real = if self.is_array() { rig.handle(at, &[self.array])? } else { rig.address(at) };
        resource.res.as_mut_bytes()[..8].copy_from_slice(real.as_bytes());
        Ok(resource)
    }

    fn submit(&self, rig: &mut Rig, call: impl FnOnce(&Rig, &CUDA_RESOURCE_DESC) -> Outcome) -> Answer {
        match self.bind(rig) {
            Ok(resource) => call(rig, &resource).into(),
            Err(error) => Answer::Skipped(error.to_string()),
        }
    }
}

#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Texture {
    has_view: usize,
    backing: Backing,
    sampler: CUDA_TEXTURE_DESC,
    view: CUDA_RESOURCE_VIEW_DESC,
}

fn draw_sampler(dice: &mut Dice, backing: &Backing) -> CUDA_TEXTURE_DESC {
    let mut flags = TextureFlags::empty();
    flags.set(
        TextureFlags::NORMALIZED_COORDINATES,
        dice.one_in(2) || backing.array.is_mipmap() && !dice.one_in(8),
    );
    flags.set(TextureFlags::READ_AS_INTEGER, !dice.one_in(3));
    flags.set(TextureFlags::SRGB, dice.one_in(5));
    flags.set(TextureFlags::DISABLE_TRILINEAR_OPTIMIZATION, dice.one_in(8));
    let is_cubemap = backing.array.descriptor.Flags.contains(ArrayFlags::CUBEMAP);
    flags.set(TextureFlags::SEAMLESS_CUBEMAP, dice.one_in(if is_cubemap { 3 } else { 40 }));
    let any_mode = flags.contains(TextureFlags::NORMALIZED_COORDINATES) || dice.one_in(10);
    let modes: &[u32] = if any_mode { &[0, 1, 2, 3] } else { &[1, 3] };
    CUDA_TEXTURE_DESC {
        addressMode: [(); 3].map(|()| CUaddress_mode(dice.pick(modes))),
        filterMode: CUfilter_mode(dice.one_in(3).into()),
        flags,
        maxAnisotropy: dice.pick(&[0, 0, 0, 1, 8, 16, 17]),
        mipmapFilterMode: CUfilter_mode(dice.one_in(3).into()),
        mipmapLevelBias: dice.pick(&[0.0, 0.0, 0.0, 0.5, -1.0, 99.0]),
        minMipmapLevelClamp: dice.pick(&[0.0, 0.0, 0.0, 0.0, 1.0, -1.0]),
        maxMipmapLevelClamp: dice.pick(&[1.0, 2.0, 2.5, 4.0, 16.0, 99.0, f32::INFINITY, 0.0]),
        borderColor: [dice.pick(&[0.0, 0.0, 0.0, 1.0]), 0.0, 0.0, 0.0],
        ..Default::default()
    }
}

fn draw_view(dice: &mut Dice, array: &ArraySpec) -> CUDA_RESOURCE_VIEW_DESC {
    let mut view = CUDA_RESOURCE_VIEW_DESC::default();
    let Ok(info) = array.info() else { return view };
    for _ in 0..dice.pick(&[0, 1, 30, 30, 30, 30, 30, 30, 30, 30]) {
        view.format.0 = dice.constant(CUresourceViewFormat::CONSTANTS);
        if Format::from_view_code(view.format)
            .is_some_and(|seen| seen.element_bytes() == info.format.element_bytes())
        {
            break;
        }
    }
    let is_compressed =
        Format::from_view_code(view.format).is_some_and(|seen| seen.encoding() == Encoding::Compressed);
    let extent = info.shape.extent();
    let whole = array.descriptor;
    let scale = if is_compressed != dice.one_in(30) { 4 } else { 1 };
    view.width = extent.width * scale;
    view.height = extent.height.min(whole.Height) * scale;
    view.depth = extent.depth.min(whole.Depth);
    let mut range = |count: usize| {
        let last = dice.edgy(0, count.max(1) - 1);
        (dice.slack(last) as u32, last as u32)
    };
    (view.firstMipmapLevel, view.lastMipmapLevel) = range(info.levels.unwrap_or(1) as usize);
    let layers = range(view.depth);
    let cubes = range(view.depth / 6);
    if info.shape.is_layered() || dice.one_in(8) {
        (view.firstLayer, view.lastLayer) =
            if info.shape.is_cubemap() && dice.one_in(2) { cubes } else { layers };
    }
    view
}

impl Texture {
    fn spoil(&mut self, dice: &mut Dice) {
        let sampler = &mut self.sampler;
        let view = &mut self.view;
        match dice.between(0, if self.has_view == 0 { 14 } else { 32 }) {
            0 => sampler.addressMode[dice.between(0, 2)].0 = dice.unknown(CUaddress_mode::CONSTANTS),
            1 => sampler.filterMode.0 = dice.unknown(CUfilter_mode::CONSTANTS),
            2 => sampler.mipmapFilterMode.0 = dice.unknown(CUfilter_mode::CONSTANTS),
            3 => sampler.flags ^= TextureFlags::from_bits_retain(dice.bit()),
            4 => sampler.reserved[dice.between(0, 11)] = 1,
            5 => sampler.minMipmapLevelClamp = dice.pick(&[3.0, f32::NAN]),
            6 => sampler.maxMipmapLevelClamp = dice.pick(&[-2.0, f32::NAN]),
            7..=14 => self.backing.spoil(dice),
            15 => view.format.0 = dice.unknown(CUresourceViewFormat::CONSTANTS),
            16 => view.reserved[dice.between(0, 15)] = 1,
            17 | 18 => view.width = dice.spoil(view.width),
            19 | 20 => view.height = dice.spoil(view.height),
            21..=23 => view.depth = dice.spoil(view.depth),
            24 | 25 => view.firstMipmapLevel = dice.spoil_word(view.lastMipmapLevel),
            26 | 27 => view.lastMipmapLevel = dice.spoil_word(view.lastMipmapLevel),
            28 | 29 => view.firstLayer = dice.spoil_word(view.lastLayer),
            _ => view.lastLayer = dice.spoil_word(view.lastLayer),
        }
    }

    fn view(&self) -> Option<&CUDA_RESOURCE_VIEW_DESC> {
        Some(&self.view).filter(|_| self.has_view != 0)
    }
}

impl Case for Texture {
    fn draw(dice: &mut Dice, limits: &Limits) -> Option<Self> {
        let backing = if dice.one_in(3) {
            Backing::draw_linear(dice, limits)
        } else {
            Backing::of_array(dice.array(|_| true))
        };
        let has_view = dice.one_in(if backing.is_array() { 2 } else { 30 });
        let view = if has_view { draw_view(dice, &backing.array) } else { Default::default() };
        let mut case =
            Self { has_view: has_view.into(), sampler: draw_sampler(dice, &backing), view, backing };
        for _ in 0..dice.pick(&[0, 0, 1]) {
            case.spoil(dice);
        }
        Some(case)
    }

    fn judge(&self, limits: &Limits) -> Verdict {
        Ok((
            TextureArgs { resource: &self.backing.resource, texture: &self.sampler, view: self.view() },
            self.backing.info().as_ref(),
        )
            .check(limits)?)
    }

    fn submit(&self, bench: &mut Bench, _: bool) -> Answer {
        let view = self.view().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the descriptors are readable, and their handle is null or live and of the tagged kind.
        self.backing.submit(&mut bench.device, |rig, resource| unsafe {
            let texture =
                output(|texture| rig.driver.cuTexObjectCreate(texture, resource, &self.sampler, view))?;
            rig.driver.cuTexObjectDestroy(texture)
        })
    }
}

#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Surface {
    call: usize,
    backing: Backing,
}

impl Case for Surface {
    fn draw(dice: &mut Dice, limits: &Limits) -> Option<Self> {
        // A surface has little but its array to vary, so each gets a new one.
        let array = ArraySpec::draw_small(dice);
        if !array.descriptor.Flags.contains(ArrayFlags::SURFACE_LDST) && !dice.one_in(10) {
            return None;
        }
        let mut backing =
            if dice.one_in(12) { Backing::draw_linear(dice, limits) } else { Backing::of_array(array) };
        if dice.one_in(5) {
            backing.spoil(dice);
        }
        Some(Self { call: 0, backing })
    }

    fn judge(&self, limits: &Limits) -> Verdict {
        Ok((SurfaceArgs { resource: &self.backing.resource }, self.backing.info().as_ref()).check(limits)?)
    }

    fn submit(&self, bench: &mut Bench, _: bool) -> Answer {
        // SAFETY: the descriptor is readable, and its handle is null or live and of the tagged kind.
        self.backing.submit(&mut bench.device, |rig, resource| unsafe {
            let surface = output(|surface| rig.driver.cuSurfObjectCreate(surface, resource))?;
            rig.driver.cuSurfObjectDestroy(surface)
        })
    }
}
