//! The arguments of im2col tensor maps, plain and wide, and the replacing of a map's address.

use cuda_params::driver::DriverError;
use cuda_params::raw::*;
use cuda_params::{Check, Limits, Rule};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Case, Verdict, tensor_map};
use crate::dice::Dice;
use crate::memory::REGIONS;
use crate::record::Answer;
use crate::rig::{Rig, output};
use crate::transfer::Bench;

/// The call that moves a map, which was made elsewhere, to the case's address.
const REPLACE: usize = 1;

#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Im2col {
    call: usize,
    args: TensorMapIm2colArgs,
}

#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Wide {
    call: usize,
    wide: TensorMapIm2colWideArgs,
}

fn draw(dice: &mut Dice, limits: &Limits, is_wide: bool) -> TensorMapIm2colArgs {
    let (mut a, element) = tensor_map::plausible(dice, 3);
    let axes = a.tensorRank as usize - 2;
    let faults = dice.faults();
    if is_wide && !dice.one_in(5) {
        (a.interleave, a.swizzle, a.elementStrides[0]) =
            (CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, 1);
        a.boxDim[0] = a.boxDim[0].min(128 / element as u32);
    }
    if a.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE && !dice.one_in(8) {
        a.boxDim[0] = 16 * a.interleave.0 / element as u32;
    }
    let filling = limits.shared_memory_bytes / (a.boxDim[0] as usize * element);
    a.boxDim[1] = if dice.one_in(6) { dice.near(filling.min(1024)) } else { dice.between(1, 256) } as u32;
    let mut corners = [[0; 3]; 2].map(|corner| corner.map(|_: i32| dice.between(0, 6) as i32 - 3));
    for _ in 0..faults {
        let axis = dice.between(0, axes - 1);
        let limit = [32768, 128, 16][axes - 1];
        let size = &mut a.globalDim[axis + usize::from(a.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE)];
        match dice.between(0, 7) {
            0 | 1 => corners[dice.between(0, 1)][axis] = dice.near(limit) as i32 * dice.pick(&[1, -1]),
            2 => corners[dice.between(0, 1)][axis] = dice.word().cast_signed(),
            // The filter just fits, or just does not.
            3 => *size = dice.near(corners[0][axis].abs_diff(corners[1][axis]) as usize) as u64,
            4 => *size = dice.near(1 << 31) as u64,
            _ => tensor_map::spoil(dice, &mut a),
        }
    }
    TensorMapIm2colArgs {
        tensorDataType: a.tensorDataType,
        tensorRank: a.tensorRank,
        globalAddress: a.globalAddress,
        globalDim: a.globalDim,
        globalStrides: a.globalStrides,
        pixelBoxLowerCorner: corners[0],
        pixelBoxUpperCorner: corners[1],
        channelsPerPixel: a.boxDim[0],
        pixelsPerColumn: a.boxDim[1],
        elementStrides: a.elementStrides,
        interleave: a.interleave,
        swizzle: a.swizzle,
        l2Promotion: a.l2Promotion,
        oobFill: a.oobFill,
        ..Default::default()
    }
}

fn encode(
    rig: &Rig,
    a: &TensorMapIm2colArgs,
    wide: Option<CUtensorMapIm2ColWideMode>,
) -> Result<CUtensorMap, DriverError> {
    macro_rules! call {
        ($function:ident, $lower:expr, $upper:expr $(, $mode:expr)?) => {
            // SAFETY: the arrays hold the largest rank. A rank of one more reads the fields that follow them.
            output(|map| unsafe {
                rig.driver.$function(
                    map,
                    a.tensorDataType,
                    a.tensorRank,
                    pointer(rig, a),
                    a.globalDim.as_ptr(),
                    a.globalStrides.as_ptr(),
                    $lower,
                    $upper,
                    a.channelsPerPixel,
                    a.pixelsPerColumn,
                    a.elementStrides.as_ptr(),
                    a.interleave,
                    $($mode,)?
                    a.swizzle,
                    a.l2Promotion,
                    a.oobFill,
                )
            })
        };
    }
    let lower = &a.pixelBoxLowerCorner;
    let upper = &a.pixelBoxUpperCorner;
    match wide {
        None => call!(cuTensorMapEncodeIm2col, lower.as_ptr(), upper.as_ptr()),
        Some(mode) => call!(cuTensorMapEncodeIm2colWide, lower[0], upper[0], mode),
    }
}

fn pointer(rig: &Rig, args: &TensorMapIm2colArgs) -> *mut std::ffi::c_void {
    HostPtr(rig.address(args.globalAddress.0 as usize)).as_ptr()
}

fn elsewhere(args: TensorMapIm2colArgs) -> TensorMapIm2colArgs {
    TensorMapIm2colArgs { globalAddress: CUdeviceptr(REGIONS[6].base() as u64), ..args }
}

impl Case for Im2col {
    fn draw(dice: &mut Dice, limits: &Limits) -> Option<Self> {
        let args = draw(dice, limits, false);
        // A new address need only be aligned to 16 B, whatever the encoder asked of the first.
        let may_replace =
            elsewhere(args).check(limits).is_ok() && args.interleave != CU_TENSOR_MAP_INTERLEAVE_32B;
        Some(Self { call: if may_replace && dice.one_in(5) { REPLACE } else { 0 }, args })
    }

    fn judge(&self, limits: &Limits) -> Verdict {
        Ok(self.args.check(limits)?)
    }

    fn submit(&self, bench: &mut Bench, verify: bool) -> Answer {
        let rig = &bench.device;
        let made = encode(&bench.device, &self.args, None);
        if self.call != REPLACE {
            return made.map(drop).into();
        }
        let moved = encode(rig, &elsewhere(self.args), None).and_then(|mut map| {
            // SAFETY: the call only changes the map.
            unsafe { rig.driver.cuTensorMapReplaceAddress(&mut map, pointer(rig, &self.args)) }.map(|()| map)
        });
        match moved {
            Ok(_) if verify && moved == made => Answer::Verified,
            Ok(_) if verify => Answer::Wrong("the map is not the one that is made at that address".into()),
            _ => moved.map(drop).into(),
        }
    }
}

impl Case for Wide {
    fn draw(dice: &mut Dice, limits: &Limits) -> Option<Self> {
        let modes = CUtensorMapIm2ColWideMode::CONSTANTS;
        let mode = CUtensorMapIm2ColWideMode(if dice.one_in(30) {
            dice.unknown(modes)
        } else {
            dice.constant(modes)
        });
        Some(Self {
            call: 0,
            wide: TensorMapIm2colWideArgs { args: draw(dice, limits, true), mode, ..Default::default() },
        })
    }

    /// An older device's driver encodes these maps too, so the other rules can be held against it. The device is the
    /// last thing that is checked.
    fn judge(&self, limits: &Limits) -> Verdict {
        match self.wide.check(limits) {
            Err(refusal) if (refusal.rule, refusal.field) == (Rule::Im2colWide, "compute capability") => {
                Ok(())
            }
            verdict => Ok(verdict?),
        }
    }

    fn submit(&self, bench: &mut Bench, _: bool) -> Answer {
        encode(&bench.device, &self.wide.args, Some(self.wide.mode)).map(drop).into()
    }
}
