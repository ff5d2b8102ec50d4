//! The arguments of a tiled tensor map. Encoding one touches no device memory.

use cuda_params::raw::*;
use cuda_params::{Check, Limits};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Case, Verdict};
use crate::dice::Dice;
use crate::memory::REGIONS;
use crate::record::Answer;
use crate::rig::output;
use crate::transfer::Bench;

/// By data type, with the sub-byte types rounded up.
const ELEMENT_BYTES: [usize; 16] = [1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4, 1, 1, 1];

#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct TensorMap {
    call: usize,
    args: TensorMapTiledArgs,
}

pub fn spoil(dice: &mut Dice, a: &mut TensorMapTiledArgs) {
    let axis = dice.between(0, a.tensorRank.clamp(1, 5) as usize - 1);
    let stride = &mut a.globalStrides[axis.saturating_sub(1)];
    match dice.between(0, 21) {
        0 => a.tensorDataType.0 = dice.unknown(CUtensorMapDataType::CONSTANTS),
        1 => a.interleave.0 = dice.unknown(CUtensorMapInterleave::CONSTANTS),
        2 => a.swizzle.0 = dice.between(0, 8) as u32,
        3 => a.l2Promotion.0 = dice.unknown(CUtensorMapL2promotion::CONSTANTS),
        4 => a.oobFill.0 = dice.between(1, 2) as u32,
        5 => a.tensorRank = dice.between(0, 6) as u32,
        6 => a.interleave.0 = dice.constant(CUtensorMapInterleave::CONSTANTS),
        7 => a.globalAddress.0 = 0,
        8 => a.globalAddress.0 += 1 << dice.between(0, 5),
        9 => a.globalAddress.0 |= 1 << dice.between(46, 63),
        10 | 11 => a.globalDim[axis] = dice.spoil(a.globalDim[axis] as usize) as u64,
        12 => *stride = dice.spoil(*stride as usize) as u64,
        13 => *stride = stride.wrapping_add(1 << dice.between(0, 5)),
        14 => *stride = dice.near(1 << 36) as u64 * 16,
        15 | 16 => a.boxDim[axis] = dice.spoil_word(a.boxDim[axis]),
        17 => a.boxDim[axis] = dice.near(256) as u32,
        18 => a.boxDim[0] = dice.pick(&[4, 8, 16, 32, 64, 128]) * dice.between(1, 3) as u32,
        _ => a.elementStrides[axis] = dice.pick(&[0, 2, 8, 9, 256]),
    }
}

/// Arguments that are mostly right, and the size of their elements.
pub fn plausible(dice: &mut Dice, lowest_rank: usize) -> (TensorMapTiledArgs, usize) {
    let last_type = if dice.one_in(8) { 15 } else { 12 };
    let data_type = dice.between(0, last_type);
    let rank = dice.between(lowest_rank, 5);
    let element = ELEMENT_BYTES[data_type];
    let mut a = TensorMapTiledArgs {
        tensorDataType: CUtensorMapDataType(data_type as u32),
        tensorRank: rank as u32,
        globalAddress: CUdeviceptr((REGIONS[7].base() + 32 * dice.slack(64)) as u64),
        interleave: CUtensorMapInterleave(if rank >= 3 { dice.pick(&[0, 0, 0, 1, 2]) } else { 0 }),
        swizzle: CUtensorMapSwizzle(dice.pick(&[0, 0, 1, 2, 3])),
        l2Promotion: CUtensorMapL2promotion(dice.constant(CUtensorMapL2promotion::CONSTANTS)),
        oobFill: CUtensorMapFloatOOBfill((data_type >= 6 && dice.one_in(3)).into()),
        ..Default::default()
    };
    let mut stride = element;
    for axis in 0..rank {
        let size = dice.between(1, 200);
        stride = (stride * size).next_multiple_of(32);
        a.globalDim[axis] = size as u64;
        if axis + 1 < rank {
            a.globalStrides[axis] = if dice.one_in(10) { 32 * dice.slack(9) } else { stride } as u64;
        }
        let most = dice.pick(&[2, 4, 16, 64]);
        a.boxDim[axis] = dice.between(1, most) as u32;
        a.elementStrides[axis] = if dice.one_in(5) { dice.between(1, 8) as u32 } else { 1 };
    }
    let pieces = [16, 2, 4, 8][a.swizzle.0 as usize];
    a.boxDim[0] = (dice.edgy(1, pieces) * 16 / element) as u32;
    // The hardware ignores these.
    match a.interleave {
        _ if dice.one_in(8) => {}
        CU_TENSOR_MAP_INTERLEAVE_NONE => a.elementStrides[0] = 1,
        _ => a.boxDim[rank - 2] = 1,
    }
    (a, element)
}

impl Case for TensorMap {
    fn draw(dice: &mut Dice, limits: &Limits) -> Option<Self> {
        let (mut a, element) = plausible(dice, 1);
        let rank = a.tensorRank as usize;
        if rank >= 3 && dice.one_in(4) {
            // A box next to the size of shared memory.
            a.boxDim[1] = dice.between(16, 256) as u32;
            let others: usize = a.boxDim[..rank - 1].iter().map(|&size| size as usize).product();
            let last = limits.shared_memory_bytes / (others * element) * dice.pick(&[1, 1, 1, 2]);
            a.boxDim[rank - 1] = dice.near(last + 1).clamp(1, 256) as u32;
        }
        for _ in 0..dice.faults() {
            spoil(dice, &mut a);
        }
        Some(Self { call: 0, args: a })
    }

    fn judge(&self, limits: &Limits) -> Verdict {
        Ok(self.args.check(limits)?)
    }

    fn submit(&self, bench: &mut Bench, _: bool) -> Answer {
        let rig = &bench.device;
        let a = &self.args;
        // SAFETY: the arrays hold the largest rank. A rank of one more reads the fields that follow them.
        let encoded = output(|map| unsafe {
            rig.driver.cuTensorMapEncodeTiled(
                map,
                a.tensorDataType,
                a.tensorRank,
                HostPtr(rig.address(a.globalAddress.0 as usize)).as_ptr(),
                a.globalDim.as_ptr(),
                a.globalStrides.as_ptr(),
                a.boxDim.as_ptr(),
                a.elementStrides.as_ptr(),
                a.interleave,
                a.swizzle,
                a.l2Promotion,
                a.oobFill,
            )
        });
        encoded.map(drop).into()
    }
}
