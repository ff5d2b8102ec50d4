//! The rules that hold only for loads, or only for stores. The encoder cannot apply them.

use super::any_map::{AnyMap, MOST_RANK};
use super::check::CORNERS;
use super::units::PIECE_BYTES;
use crate::raw::*;
use crate::violation::{Rule, Violation};

/// After so many steps of the search for two rows that meet, they are taken to.
const MOST_STEPS: u32 = 1 << 16;

impl AnyMap {
    pub fn check_load(&self) -> Result<(), Violation> {
        match (self.args.tensorDataType, self.args.swizzle) {
            (CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B, swizzle @ CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B) => {
                Err(Rule::TensorDirection.with("a load of 6-bit values with swizzle", swizzle.0, 0_u32))
            }
            _ => Ok(()),
        }
    }

    /// A store needs this, unless the bytes after each row are the map's own.
    pub fn check_whole_pieces(&self) -> Result<(), Violation> {
        Rule::TensorStoreTail.multiple_of("row size", self.row_bytes()?, PIECE_BYTES)
    }

    pub fn check_store(&self) -> Result<(), Violation> {
        let TensorMapTiledArgs { tensorDataType: data_type, swizzle, .. } = self.args;
        let only_loads = [
            (data_type == CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B)
                .then_some(("a store with data type", data_type.0)),
            (swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B)
                .then_some(("a store with swizzle", swizzle.0)),
            self.wide_mode().map(|mode| ("a store with wide mode", mode.0)),
        ];
        if let Some((field, value)) = only_loads.into_iter().flatten().next() {
            return Err(Rule::TensorDirection.with(field, value, 0_u32));
        }
        for (sweep, [lower, upper]) in self.sweeps().zip(CORNERS) {
            if sweep.lower < 0 {
                return Err(Rule::Im2colStore.with(lower, sweep.lower, 0_u32));
            }
            if sweep.upper > 0 {
                return Err(Rule::Im2colStore.with(upper, sweep.upper, 0_u32));
            }
        }
        self.check_rows_apart()
    }

    #[expect(clippy::arithmetic_side_effects, reason = "each sum is part of the span")]
    fn check_rows_apart(&self) -> Result<(), Violation> {
        self.span_bytes()?;
        let mut axes = [Outer::default(); MOST_RANK - 1];
        for (index, (length, stride)) in self.outer_axes().enumerate() {
            axes[index] = Outer {
                index,
                last: length.saturating_sub(1) as i128,
                stride: stride as i128,
                inner_span: 0,
            };
        }
        axes.sort_unstable_by_key(|axis| axis.stride);
        let mut span = self.row_bytes()? as i128;
        let mut steps_left = MOST_STEPS;
        for count in 0..axes.len() {
            axes[count].inner_span = span;
            let Outer { index, last, stride, .. } = axes[count];
            let meets = |steps| meet(&axes[..count], steps * stride, span, &mut steps_left);
            if (1..=last).take_while(|steps| steps * stride < span).any(meets) {
                let least = (span as u64).checked_next_multiple_of(PIECE_BYTES as u64).unwrap_or(u64::MAX);
                return Err(Rule::TensorOverlap.with(Self::STRIDES[index], stride as u64, least));
            }
            span += last * stride;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Outer {
    index: usize,
    last: i128,
    stride: i128,
    /// The span of a row and the axes with smaller strides.
    inner_span: i128,
}

/// Whether the rows of these `axes`, which have this `span`, meet themselves moved by `shift` bytes.
#[expect(
    clippy::arithmetic_side_effects,
    reason = "a shift is below twice the span, and a stride of 0 has no steps"
)]
fn meet(axes: &[Outer], shift: i128, span: i128, steps_left: &mut u32) -> bool {
    *steps_left = steps_left.saturating_sub(1);
    match *axes {
        _ if shift.abs() >= span => false,
        [ref inner @ .., Outer { last, stride, inner_span, .. }] if *steps_left > 0 => {
            let steps_to = |distance: i128| distance.div_euclid(stride.max(1)).clamp(-last, last);
            (steps_to(shift - inner_span)..=steps_to(shift + inner_span))
                .any(|steps| meet(inner, shift - steps * stride, inner_span, steps_left))
        }
        _ => true,
    }
}
