//! Copies between an array and a tensor, by way of packed rows on the device.

use crate::block::{ArrayCopy, StridedCopy, Transfer};
use crate::copier::plan::{End, Plan};
use crate::copier::{Copier, ends};
use crate::geometry::{Axis, Extent, Origin};
use crate::rules::WIDEST_UNALIGNED_BYTES;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;
use crate::runtime::submit::chunks::{cuts, packed_in};
use crate::view::{Region, StridedRegion};
use crate::violation::{Side, Violation};

/// Each chunk's step between the array and `staging`, and that between `staging` and the tensor.
fn steps<'a>(
    copy: &ArrayCopy<'a>,
    staging: Region<'a>,
) -> impl Iterator<Item = Result<(Transfer<'a>, StridedCopy<'a>), Violation>> {
    let ArrayCopy { array, array_side, tensor } = *copy;
    let whole = array.layout.extent();
    let widest = match array_side {
        Side::Source => WIDEST_UNALIGNED_BYTES / array.layout.element_bytes(),
        Side::Destination => whole.width,
    };
    let chunks = (0..whole.width).step_by(widest).flat_map(move |x| {
        let (_, band) = array.layout.clip(x.into(), Extent { width: widest, ..whole });
        cuts(band, move |_| staging.layout.row_bytes())
            .map(move |(at, extent)| (Origin { x: x + at.x, ..at }, extent))
    });
    chunks.map(move |(origin, extent)| {
        let (part, mut tensor) = (array.crop(origin, extent)?, tensor);
        for (index, axis) in Axis::ALL.into_iter().rev().enumerate() {
            let start = origin.along(axis);
            tensor = tensor.part(tensor.axes.slice(index, start..start + extent.along(axis))?);
        }
        let middle = packed_in(staging, &part)?;
        let ([src, dst], [from, to]) =
            (array_side.pair(part, middle), array_side.pair(StridedRegion::of_box(&middle), tensor));
        Ok((Transfer::new(src, dst)?, StridedCopy::new(&from, &to)))
    })
}

impl Copier {
    /// Checks each step, and gives the plan of the tensor's first.
    pub(in crate::copier) fn planned_array(&self, copy: &ArrayCopy) -> Result<Plan, Error> {
        let mut plan = None;
        for step in steps(copy, self.on_device.imagined()) {
            let (with_array, with_tensor) = step?;
            with_array.check(self.context.limits())?;
            plan.get_or_insert_with(|| {
                let ends = copy.array_side.pair(End::Device, ends::end(self.context(), &copy.tensor.cover()));
                match with_tensor.as_block() {
                    Some(block) => Plan::new(&block, ends, self.options(self.forced)),
                    None => Plan::of_strided(&with_tensor, ends, self.options(self.forced)),
                }
            });
        }
        Ok(plan.expect("a copy that is not empty has a step").beside_array(copy.array_side))
    }

    /// # Safety
    /// As for [`take_strided`](Self::take_strided), and the copy has been [planned](Self::planned_array).
    pub(in crate::copier) unsafe fn take_array(&self, call: &Call, copy: &ArrayCopy) -> Result<(), Error> {
        self.on_device.lend(call, copy.array.layout.packed_bytes(), |staging| {
            steps(copy, staging).try_for_each(|step| {
                let (with_array, with_tensor) = step?;
                // SAFETY: the caller's promise, and the first step fills the staging memory for the second.
                unsafe {
                    if copy.array_side == Side::Source {
                        call.copy(&with_array)?;
                        self.take_step(self.forced, call, &with_tensor)
                    } else {
                        self.take_step(self.forced, call, &with_tensor)?;
                        call.copy(&with_array)
                    }
                }
            })
        })
    }
}
