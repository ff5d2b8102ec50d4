//! The rules that every tensor map must keep.

use super::any_map::{AnyMap, MOST_RANK, Sweep};
use super::units::PIECE_BYTES;
use crate::raw::*;
use crate::rules::{Found, Limits, Rules, check_by_rules, known};
use crate::violation::{Rule, Violation};

const BOXES: [&str; 5] = ["box size 0", "box size 1", "box size 2", "box size 3", "box size 4"];
const IM2COL_BOX: [(&str, u32); 2] = [("channel count", 256), ("pixel count", 1024)];
const SPATIAL_AXES: [&str; 3] = ["W", "H", "D"];
pub(super) const CORNERS: [[&str; 2]; 3] = [
    ["the lower corner of W", "the upper corner of W"],
    ["the lower corner of H", "the upper corner of H"],
    ["the lower corner of D", "the upper corner of D"],
];

check_by_rules!(AnyMap);

impl Rules for AnyMap {
    fn apply(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        self.check_options(limits, found)?;
        self.check_tensor(found)?;
        self.check_box(limits, found)?;
        found.note(self.check_packing())?;
        self.check_corners(found)?;
        self.check_wide(limits)
    }
}

impl AnyMap {
    pub const DIMENSIONS: [&str; 5] =
        ["dimension 0", "dimension 1", "dimension 2", "dimension 3", "dimension 4"];
    pub const STRIDES: [&str; 4] =
        ["stride of axis 1", "stride of axis 2", "stride of axis 3", "stride of axis 4"];

    /// An im2col map's spatial axes share 16 bits for their corners, and as many for their offsets.
    pub fn offset_count(&self) -> u32 {
        1 << 16_usize.checked_div(self.rank().saturating_sub(2)).unwrap_or(16)
    }

    fn check_options(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        let args = &self.args;
        let bits = args.tensorDataType.bits()?;
        known("interleave", args.interleave.0, args.interleave.constant())?;
        known("swizzle", args.swizzle.0, args.swizzle.constant())?;
        known("L2 promotion", args.l2Promotion.0, args.l2Promotion.constant())?;
        known("out-of-bounds fill", args.oobFill.0, args.oobFill.constant())?;
        self.wide_mode().into_iter().try_for_each(|mode| known("mode", mode.0, mode.constant()))?;
        if !limits.tensor_maps {
            return Err(Rule::NotOnThisDevice.with("a tensor map of rank", args.tensorRank, 0_u32));
        }
        if limits.compute_capability_major < 10 {
            if bits < 8 {
                return Err(Rule::NotOnThisDevice.with("data type", args.tensorDataType.0, 0_u32));
            }
            Rule::NotOnThisDevice.at_most("swizzle", args.swizzle.0, CU_TENSOR_MAP_SWIZZLE_128B.0)?;
        }
        if args.oobFill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE && !args.tensorDataType.is_float() {
            found.note(Err(Rule::TensorNanFill.on("out-of-bounds fill")))?;
        }
        Ok(())
    }

    fn check_tensor(&self, found: &mut Found) -> Result<(), Violation> {
        let args = &self.args;
        let (rule, lowest_rank) = match self.im2col {
            Some(_) => (Rule::Im2colRank, 3),
            None => (Rule::TensorRank, if self.is_interleaved() { 3 } else { 1 }),
        };
        if !(lowest_rank..=MOST_RANK).contains(&(args.tensorRank as usize)) {
            return Err(rule.with("rank", args.tensorRank, MOST_RANK));
        }
        // An empty buffer has a made-up address, so the sizes come first.
        for (name, size) in Self::DIMENSIONS.into_iter().zip(args.globalDim).take(self.rank()) {
            found.note(Rule::ZeroSize.at_least(name, size, 1_u32))?;
            found.note(Rule::TensorDimension.at_most(name, size, 1_u64 << 31))?;
        }
        let wide = args.interleave == CU_TENSOR_MAP_INTERLEAVE_32B || args.tensorDataType.is_padded();
        let alignment = if wide { 32 } else { PIECE_BYTES };
        found.note(Rule::TensorAlignment.multiple_of("address", args.globalAddress.0, alignment))?;
        for (name, (_, stride)) in Self::STRIDES.into_iter().zip(self.outer_axes()) {
            found.note(Rule::TensorStride.multiple_of(name, stride, alignment))?;
            found.note(
                Rule::TensorRange.at_most(name, stride, (1_u64 << 40) - 1).map_err(Violation::in_bytes),
            )?;
        }
        found.note(Rule::TensorRange.at_most("address", args.globalAddress.0, (1_u64 << 57) - 1))?;
        found.note(Rule::UncheckedNull.at_least("address", args.globalAddress.0, 1_u32))
    }

    fn check_box(&self, limits: &Limits, found: &mut Found) -> Result<(), Violation> {
        let args = &self.args;
        let tiled = BOXES.map(|name| (name, 256));
        let sides = if self.im2col.is_some() { &IM2COL_BOX } else { &tiled[..self.rank()] };
        for (&(name, most), size) in sides.iter().zip(args.boxDim) {
            found.note(Rule::ZeroSize.at_least(name, size, 1_u32))?;
            found.note(Rule::TensorRange.at_most(name, size, most))?;
        }
        let steps = &args.elementStrides[..self.rank()];
        for &step in steps {
            found.note(Rule::ZeroSize.at_least("element stride", step, 1_u32))?;
            found.note(Rule::TensorRange.at_most("element stride", step, 8_u32))?;
        }
        let row_bytes = args.tensorDataType.bytes(args.boxDim[0] as usize)?;
        let is_in_groups = self.is_interleaved() && self.im2col.is_none();
        found.note(Rule::TensorBoxRow.multiple_of(
            if is_in_groups { "box size 0 times the element's size," } else { "box row" },
            row_bytes,
            PIECE_BYTES,
        ))?;
        if let (Some(pattern), false) = (args.swizzle.pattern(), self.is_interleaved()) {
            found.note(Rule::TensorSwizzleSpan.at_most("box row", row_bytes, pattern.span_bytes))?;
        }
        if self.im2col.is_some() || steps.iter().all(|&step| step == 1) {
            let rows = args.boxDim[1..sides.len()].iter();
            let bytes = rows.fold(row_bytes, |bytes, &size| bytes.saturating_mul(size as usize));
            Rule::TooLarge
                .at_most("box size in bytes", bytes, limits.shared_memory_bytes)
                .map_err(Violation::in_bytes)?;
        }
        let (field, value, used) = match (self.is_interleaved(), self.im2col) {
            (false, _) => ("the element stride of axis 0", steps[0] as usize, 1),
            (true, None) => (
                "the number of channel groups in an interleaved box",
                self.box_shape()?[self.channel_axis()],
                1,
            ),
            (true, Some(_)) => {
                ("an interleaved map's channel count", args.boxDim[0] as usize, self.values_per_step()?)
            }
        };
        found.note(Rule::TensorIgnored.equal(field, value, used))?;
        found.note(Rule::TensorStridedBox.at_most(
            "box size in bytes",
            self.shared_sizes()?.1,
            limits.block_shared_bytes,
        ))
    }

    fn check_packing(&self) -> Result<(), Violation> {
        let args = &self.args;
        if args.tensorDataType == CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B {
            Rule::TensorPacking.equal("dimension 0 modulo 2", args.globalDim[0] % 2, 0_u32)?;
        }
        if args.tensorDataType.is_padded() {
            Rule::TensorPacking.equal("dimension 0 modulo 128", args.globalDim[0] % 128, 0_u32)?;
            Rule::TensorPacking.equal(
                self.im2col.map_or(BOXES[0], |_| IM2COL_BOX[0].0),
                args.boxDim[0],
                128_u32,
            )?;
            let six_bits = args.tensorDataType == CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B;
            match args.swizzle {
                _ if six_bits && self.is_interleaved() => {
                    return Err(Rule::TensorPacking.with("interleave", args.interleave.0, 0_u32));
                }
                CU_TENSOR_MAP_SWIZZLE_NONE
                | CU_TENSOR_MAP_SWIZZLE_128B
                | CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B => {}
                CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B if six_bits => {}
                other => {
                    return Err(Rule::TensorPacking.with("swizzle", other.0, CU_TENSOR_MAP_SWIZZLE_128B.0));
                }
            }
        }
        Ok(())
    }

    fn check_corners(&self, found: &mut Found) -> Result<(), Violation> {
        let limit = i64::from(self.offset_count() / 2);
        for ((Sweep { lower, upper, end, .. }, names), axis) in self.sweeps().zip(CORNERS).zip(SPATIAL_AXES) {
            for (name, corner) in names.into_iter().zip([lower, upper]) {
                if !(limit.saturating_neg()..limit).contains(&corner) {
                    found.note(Err(Rule::Im2colCorner.with(name, corner, limit)))?;
                }
            }
            if end <= lower {
                found.note(Err(Rule::Im2colEmpty.with(axis, end.saturating_sub(lower), 1_u32)))?;
            }
            Rule::TensorRange.at_most("a spatial size plus its upper corner", end.max(0), i32::MAX)?;
        }
        Ok(())
    }

    fn check_wide(&self, limits: &Limits) -> Result<(), Violation> {
        let swizzle = self.args.swizzle;
        let major = limits.compute_capability_major;
        if self.wide_mode().is_none() {
            return Ok(());
        }
        Rule::Im2colWide.equal("interleave", self.args.interleave.0, 0_u32)?;
        if ![CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B]
            .contains(&swizzle)
        {
            return Err(Rule::Im2colWide.with("swizzle", swizzle.0, CU_TENSOR_MAP_SWIZZLE_128B.0));
        }
        Rule::Im2colWide.at_least("compute capability", major, 10_u32)
    }
}
