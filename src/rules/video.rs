//! The rules of arrays in video formats, several of which the driver lays out wrongly.

use super::ArrayInfo;
use crate::geometry::Shape;
use crate::raw::{ArrayFlags, CU_AD_FORMAT_UINT8_PACKED_422, CU_AD_FORMAT_YUY2};
use crate::violation::{Rule, Violation};

/// A plane with rows of up to this many bytes is one tile wide, so the tiles' height cannot matter.
const TILE_ROW_BYTES: usize = 64;
/// Host and device copies agree on the tiles' height only from this many rows on.
const FEWEST_WIDE_ROWS: usize = 17;

impl ArrayInfo {
    pub(super) fn check_video(&self) -> Result<(), Violation> {
        let refuse = |rule: Rule| Err(rule.with("format", self.format.code().0, 0_u32));
        if !self.flags.contains(ArrayFlags::VIDEO_ENCODE_DECODE) {
            return refuse(Rule::VideoFlag);
        }
        let (width, height) = match self.shape {
            Shape::D2(width, height) | Shape::Layered2D(width, height, _)
                if self.levels.unwrap_or(1) <= 1 =>
            {
                (width, height)
            }
            _ => return refuse(Rule::VideoShape),
        };
        Rule::VideoSize.multiple_of("width", width, 2_u32)?;
        Rule::VideoSize.multiple_of("height", height, 2_u32)?;
        self.check_fully_backed()?;
        for index in 0..self.format.planes() {
            if self.shape.is_layered() {
                return refuse(Rule::LayeredPlanes);
            }
            let plane = self.plane(index)?;
            if plane.elements().width.saturating_mul(plane.element_bytes()?) > TILE_ROW_BYTES {
                Rule::FlatPlane.at_least("a plane's height", plane.elements().height, FEWEST_WIDE_ROWS)?;
            }
        }
        Ok(())
    }

    /// Refuses the 8-bit 4:2:2 formats, whose four channels hold two pixels.
    pub(super) fn check_fully_backed(&self) -> Result<(), Violation> {
        match self.format.code() {
            code @ (CU_AD_FORMAT_YUY2 | CU_AD_FORMAT_UINT8_PACKED_422) => {
                Err(Rule::HalfBacked.with("format", code.0, 0_u32))
            }
            _ => Ok(()),
        }
    }
}
