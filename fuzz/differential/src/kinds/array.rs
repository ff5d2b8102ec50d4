//! The two array descriptors, and mipmapped arrays.

use cuda_params::raw::*;
use cuda_params::{ArrayInfo, Check, Limits, Shape};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Case, Verdict};
use crate::array_spec::ArraySpec;
use crate::arrays::{draw_descriptor, spoil_format};
use crate::dice::Dice;
use crate::record::Answer;
use crate::rig::{Outcome, Rig, output};
use crate::transfer::Bench;

/// All three are kept in their 3D form.
#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
pub struct Array<const FORM: u8> {
    call: usize,
    spec: ArraySpec,
}

pub type Array2D = Array<FLAT>;
pub type Array3D = Array<DEEP>;
pub type Mipmap = Array<MIPMAPPED>;

const FLAT: u8 = 0;
const DEEP: u8 = 1;
const MIPMAPPED: u8 = 2;

fn flat(array: &CUDA_ARRAY3D_DESCRIPTOR) -> CUDA_ARRAY_DESCRIPTOR {
    let CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Format, NumChannels, .. } = *array;
    CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels }
}

/// Moves one size next to one of the device's limits, whichever shape that is meant for.
fn stretch(dice: &mut Dice, array: &mut CUDA_ARRAY3D_DESCRIPTOR, limits: &Limits) {
    let mut sizes: Vec<_> =
        limits.attributes().map(|(_, size)| size).filter(|size| (2000..1 << 18).contains(size)).collect();
    sizes.sort_unstable();
    sizes.dedup();
    let limit = dice.pick(&sizes);
    let scaled = dice.pick(&[limit, limit, limit, limit, limit, limit * 2, limit * 4, limit + 4]);
    let size = dice.near(scaled);
    let is_cubemap = array.Flags.contains(ArrayFlags::CUBEMAP);
    match dice.between(0, 2) {
        0 if array.Depth > 0 && is_cubemap => array.Depth = dice.near(limit / 6) * dice.pick(&[6, 6, 36]),
        0 if array.Depth > 0 => array.Depth = size,
        _ if is_cubemap => (array.Width, array.Height) = (size, size),
        1 if array.Height > 0 => array.Height = size,
        _ => array.Width = size,
    }
}

impl<const FORM: u8> Array<FORM> {
    /// Holds the descriptors that the driver gives back against the crate's: the array's own, and those of
    /// its levels or planes.
    fn verify(&self, rig: &Rig, whole: usize) -> Outcome<Answer> {
        let spec = self.spec;
        let Ok(info) = spec.info() else { return Ok(Answer::Accepted) };
        let parts = info.levels.unwrap_or(info.format.planes() as u32);
        for part in u32::from(spec.is_mipmap())..=parts {
            let spec = ArraySpec { part, ..spec };
            let array = CUarray(rig.part(whole, &spec)?);
            // SAFETY: the array is live and the output writable.
            let got = output(|got| unsafe { rig.driver.cuArray3DGetDescriptor(got, array) })?;
            let essence = |info: ArrayInfo| (info.shape, info.format);
            if ArrayInfo::new(&got, None).map(essence) != spec.info().map(essence) {
                return Ok(Answer::Wrong(format!("part {part} is {got:?}")));
            }
        }
        Ok(Answer::Verified)
    }
}

impl<const FORM: u8> Case for Array<FORM> {
    fn draw(dice: &mut Dice, limits: &Limits) -> Option<Self> {
        let side = dice.pick(&[4, 40, 200]);
        let mut d = draw_descriptor(dice, side);
        for _ in 0..dice.pick(&[0, 0, 0, 0, 0, 0, 1, 1, 1, 2]) {
            stretch(dice, &mut d, limits);
        }
        let most = Shape::of(&d).map_or(4, Shape::max_levels);
        let mut levels = dice.edgy(1, most as usize) as u32;
        for _ in 0..dice.pick(&[0, 0, 0, 1]) {
            match dice.between(0, 7) {
                0 => d.Width = dice.spoil(d.Width),
                1 => d.Height = dice.spoil(d.Height),
                2 => d.Depth = dice.spoil(d.Depth),
                3 | 4 => d.Flags ^= ArrayFlags::from_bits_retain(dice.bit()),
                5 if FORM == MIPMAPPED => levels = dice.pick(&[0, most + 1, 99]),
                _ => spoil_format(dice, &mut d.Format, &mut d.NumChannels),
            }
        }
        if FORM == FLAT {
            d = flat(&d).into();
        }
        // Large arrays are slow to make, so most of them get no memory.
        let sizes = [d.Width, d.Height, d.Depth].map(|size| u128::from(size as u32).max(1));
        let texels: u128 = sizes.iter().filter(|&&size| size < 1 << 20).product();
        let format = cuda_params::Format::new(d.Format, d.NumChannels).ok();
        let bytes = texels * format.and_then(|format| format.element_bytes()).unwrap_or(8) as u128;
        if bytes > 1 << 27 && !(bytes < 1 << 33 && dice.one_in(20)) {
            d.Flags |= (FORM != FLAT && dice.one_in(2)).then_some(ArrayFlags::DEFERRED_MAPPING)?;
        }
        let levels = if FORM == MIPMAPPED { levels } else { 0 };
        Some(Self { call: 0, spec: ArraySpec { descriptor: d, levels, part: 0 } })
    }

    fn judge(&self, limits: &Limits) -> Verdict {
        let ArraySpec { descriptor, levels, .. } = self.spec;
        Ok(match FORM {
            FLAT => flat(&descriptor).check(limits),
            DEEP => descriptor.check(limits),
            _ => ArrayInfo::new(&descriptor, Some(levels))?.check(limits),
        }?)
    }

    fn submit(&self, bench: &mut Bench, verify: bool) -> Answer {
        let rig = &bench.device;
        let ArraySpec { descriptor, levels, .. } = self.spec;
        let driver = rig.driver;
        // SAFETY: the descriptor is readable and the output writable.
        let made = unsafe {
            match FORM {
                FLAT => output(|array| driver.cuArrayCreate(array, &flat(&descriptor))).map(|array| array.0),
                DEEP => output(|array| driver.cuArray3DCreate(array, &descriptor)).map(|array| array.0),
                _ => output(|array| driver.cuMipmappedArrayCreate(array, &descriptor, levels))
                    .map(|array| array.0),
            }
        };
        let Ok(whole) = made else { return made.map(drop).into() };
        let answer = if verify { self.verify(rig, whole) } else { Ok(Answer::Accepted) };
        // SAFETY: the handle was made above and is not used again.
        let destroyed = unsafe {
            match FORM {
                MIPMAPPED => driver.cuMipmappedArrayDestroy(CUmipmappedArray(whole)),
                _ => driver.cuArrayDestroy(CUarray(whole)),
            }
        };
        destroyed.and(answer).unwrap_or_else(|error| Answer::Wrong(error.to_string()))
    }
}
