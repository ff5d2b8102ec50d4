//! Draws arrays, good and bad.

use cuda_params::raw::*;
use cuda_params::{Check, Encoding, Format, Limits};

use crate::array_spec::ArraySpec;
use crate::dice::Dice;

/// With the arrays that its cases share.
pub fn loaded_dice(seed: u64) -> Dice {
    let mut dice = Dice::new(seed);
    dice.arrays = (0..1500).map(|_| ArraySpec::draw_small(&mut dice)).collect();
    dice
}

impl ArraySpec {
    /// A small array that the rules accept.
    pub fn draw_small(dice: &mut Dice) -> Self {
        loop {
            // The device keeps arrays in tiles of 64 B x 8 rows and more, so some must span several.
            let side = dice.pick(&[24, 24, 24, 100]);
            let mut spec = Self { descriptor: draw_descriptor(dice, side), levels: 0, part: 0 };
            // Few video arrays would pass by chance.
            if spec.descriptor.Flags.contains(ArrayFlags::VIDEO_ENCODE_DECODE) {
                let scale = dice.pick(&[2, 4]);
                spec.descriptor.Width = spec.descriptor.Width.div_ceil(2) * scale;
                spec.descriptor.Height = spec.descriptor.Height.div_ceil(2) * scale;
            }
            if dice.one_in(8) {
                lengthen(dice, &mut spec.descriptor);
            }
            let Ok(info) = spec.info() else { continue };
            if dice.one_in(3) {
                spec.levels = dice.edgy(1, info.shape.max_levels() as usize) as u32;
            }
            let unbacked = info.flags.intersects(ArrayFlags::SPARSE | ArrayFlags::DEFERRED_MAPPING);
            if !unbacked && spec.info().is_ok_and(|info| info.check(&Limits::SM_90).is_ok()) {
                let parts = if spec.levels > 0 { spec.levels as usize } else { info.format.planes() };
                spec.part = if dice.one_in(3) { 0 } else { dice.between(0, parts) as u32 };
                return spec;
            }
        }
    }
}

/// Makes one side long and the others short.
fn lengthen(dice: &mut Dice, array: &mut CUDA_ARRAY3D_DESCRIPTOR) {
    let mut sides = [&mut array.Width, &mut array.Height, &mut array.Depth];
    sides.iter_mut().for_each(|side| **side = (**side).min(2));
    let side = &mut *sides[dice.pick(&[0, 0, 0, 0, 1, 2])];
    *side = (*side).min(1) * dice.pick(&[300, 2048, 16_384, 32_768, 65_536, 131_072]);
}

/// Any format, and a plain one half of the time.
pub fn draw_format(dice: &mut Dice) -> Format {
    let plain = dice.one_in(2);
    loop {
        let code = CUarray_format(dice.constant(CUarray_format::CONSTANTS));
        match Format::new(code, dice.between(1, 4) as u32) {
            Ok(format) if !plain || format.encoding() == Encoding::Plain => return format,
            _ => {}
        }
    }
}

/// A descriptor of any shape, format and flags, with sides up to `side`.
pub fn draw_descriptor(dice: &mut Dice, side: usize) -> CUDA_ARRAY3D_DESCRIPTOR {
    let format = draw_format(dice);
    let is_video = matches!(format.encoding(), Encoding::PackedVideo | Encoding::Planar { .. });
    let step = dice.pick(&[1, 1, 2, 4]);
    let [width, height] = [(); 2].map(|()| dice.between(1, side).next_multiple_of(step));
    let depth = dice.between(1, 7);
    let none = ArrayFlags::empty();
    let (height, depth, mut flags) = match dice.between(0, if is_video { 16 } else { 8 }) {
        0 => (0, 0, none),
        1 => (height, depth, none),
        2 => (0, depth, ArrayFlags::LAYERED),
        3 => (height, depth, ArrayFlags::LAYERED),
        4 => (width, 6, ArrayFlags::CUBEMAP),
        5 => (width, 6 * dice.between(1, 3), ArrayFlags::CUBEMAP | ArrayFlags::LAYERED),
        _ => (height, 0, none),
    };
    flags.set(ArrayFlags::SURFACE_LDST, dice.one_in(3));
    flags.set(ArrayFlags::TEXTURE_GATHER, dice.one_in(10));
    flags.set(ArrayFlags::VIDEO_ENCODE_DECODE, is_video != dice.one_in(12));
    for rare in [
        ArrayFlags::DEPTH_TEXTURE,
        ArrayFlags::COLOR_ATTACHMENT,
        ArrayFlags::SPARSE,
        ArrayFlags::DEFERRED_MAPPING,
    ] {
        flags.set(rare, dice.one_in(30));
    }
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: depth,
        Format: format.code(),
        NumChannels: format.channels(),
        Flags: flags,
        ..Default::default()
    }
}

/// Replaces the code or the channel count.
pub fn spoil_format(dice: &mut Dice, code: &mut CUarray_format, channels: &mut u32) {
    match dice.between(0, 3) {
        0 => code.0 = dice.between(0, 0xd0) as u32,
        1 => code.0 = dice.constant(CUarray_format::CONSTANTS),
        _ => *channels = dice.pick(&[0, 1, 2, 3, 3, 4, 5, 8, 257]),
    }
}
