//! The fill block, as a graph node and as the arguments of the 2D memsets.

use std::ptr;

use cuda_params::raw::*;
use cuda_params::{Check, Limits};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::copy::{GRAPH, NOT_LAUNCHED};
use super::{Case, Verdict};
use crate::dice::Dice;
use crate::memory::{Region, Space};
use crate::record::Answer;
use crate::rig::{Outcome, Rig};
use crate::transfer::{Bench, End, Transfer};

#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Fill {
    call: usize,
    block: CUDA_MEMSET_NODE_PARAMS,
}

impl Fill {
    fn transfer(&self) -> Transfer {
        let CUDA_MEMSET_NODE_PARAMS { dst, pitch, elementSize, width, height, .. } = self.block;
        let end = End { tag: CU_MEMORYTYPE_DEVICE, at: dst.0 as usize, pitch, ..End::default() };
        let extent = (width.saturating_mul(elementSize.max(1) as usize), height).into();
        Transfer { ends: [end; 2], extent, arrays: Default::default() }
    }

    fn call(&self, rig: &Rig) -> Outcome {
        let block = CUDA_MEMSET_NODE_PARAMS { dst: rig.device_address(self.block.dst), ..self.block };
        let CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height } = block;
        let driver = rig.driver;
        let stream = rig.stream;
        // SAFETY: `draw` lets only blocks run that stay in the rig's memory, which is never freed.
        unsafe {
            match (self.call, elementSize) {
                (0, 1) => driver.cuMemsetD2D8(dst, pitch, value as u8, width, height),
                (0, 2) => driver.cuMemsetD2D16(dst, pitch, value as u16, width, height),
                (0, _) => driver.cuMemsetD2D32(dst, pitch, value, width, height),
                (1, 1) => driver.cuMemsetD2D8Async(dst, pitch, value as u8, width, height, stream),
                (1, 2) => driver.cuMemsetD2D16Async(dst, pitch, value as u16, width, height, stream),
                (1, _) => driver.cuMemsetD2D32Async(dst, pitch, value, width, height, stream),
                (call, _) => rig.graph(call != NOT_LAUNCHED, |node, graph| {
                    driver.cuGraphAddMemsetNode(node, graph, ptr::null(), 0, &block, rig.context)
                }),
            }
        }
    }
}

impl Case for Fill {
    fn draw(dice: &mut Dice, _: &Limits) -> Option<Self> {
        let element = dice.pick(&[1, 2, 4]);
        let (width, height) = if dice.one_in(300) {
            (1, dice.between(65_534, 70_000))
        } else {
            (dice.edgy(1, 90), dice.edgy(1, 9))
        };
        let width = if height < 4 && dice.one_in(30) { dice.between(8000, 70_000) } else { width };
        let end = End::draw_linear(dice, (width * element, height).into(), element, true);
        Region::at(end.at).filter(|(region, _)| region.space != Space::Pageable)?;
        let largest = u32::MAX >> (32 - 8 * element);
        let mut b = CUDA_MEMSET_NODE_PARAMS {
            dst: CUdeviceptr((end.at - end.at % element) as u64),
            pitch: end.pitch,
            value: dice.word() & largest,
            elementSize: element as u32,
            width,
            height,
        };
        let mut call = dice.between(0, GRAPH);
        for _ in 0..dice.faults() {
            match dice.between(0, 9) {
                0 | 1 => b.pitch = dice.spoil(b.pitch),
                2 => b.pitch = (width * element).saturating_sub(dice.pick(&[1, element])),
                3 => b.width = dice.spoil(b.width),
                4 => b.height = dice.spoil(b.height),
                5 | 6 if b.dst.0 > 0 => b.dst.0 += dice.between(1, 4) as u64,
                7 => (b.value, call) = (largest.wrapping_add(dice.pick(&[0, 1, 0x1_0000])), GRAPH),
                8 => (b.elementSize, call) = (dice.pick(&[0, 3, 8, 16]), GRAPH),
                _ => b.dst.0 = 0,
            }
        }
        // The block belongs to the graph node. The plain calls do nothing when there is nothing to fill.
        if b.width == 0 || b.height == 0 {
            call = GRAPH;
        }
        let case = Self { call, block: b };
        Some(if case.transfer().is_safe_to_run() { case } else { Self { call: NOT_LAUNCHED, ..case } })
    }

    fn judge(&self, limits: &Limits) -> Verdict {
        self.block.check(limits)?;
        self.transfer().judge_memory()
    }

    fn submit(&self, bench: &mut Bench, verify: bool) -> Answer {
        bench.run(&self.transfer(), verify && self.call != NOT_LAUNCHED, |rig| self.call(rig))
    }
}
