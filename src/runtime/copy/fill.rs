//! Fills with any value, of any end. A fill is a copy of one element to them all.

use std::borrow::Cow;

use super::end::End;
use super::moves::{Members, Move, Reach, Scratch};
use super::pairing::Placed;
use super::plan::{self, Filling, Role, Situation};
use super::routes::{self, kernel, launched, threads, values};
use super::work::{run_in_turn, with_indices};
use crate::block::Memset;
use crate::geometry::{Axes, Mapping, Pitched};
use crate::runtime::error::Error;
use crate::runtime::submit::{Call, Dispatch, Use};
use crate::runtime::track::Usage;
use crate::view::{Memory, Region, StridedRegion};
use crate::violation::Side;

impl Dispatch<'_> {
    /// # Safety
    /// `dst` may be written, and its elements have the size of `value`. A slice lasts as [`submit`](Self::submit) demands.
    pub(crate) unsafe fn fill(self, dst: &End, value: &[u8]) -> Result<(), Error> {
        let memory = dst.memory();
        if !memory.is_on_host() {
            Use::of(&memory, Usage::Write).check_context(self.context())?;
        }
        if matches!(dst, End::Selected(_) | End::Uneven { .. }) {
            // SAFETY: the destination is a view that the caller holds.
            return unsafe { self.fill_by_copy(dst, value) };
        }
        let Some(mut spread) = spread(dst, value)? else {
            return self.check(&[Use::of(&memory, Usage::Write)]);
        };
        if memory.is_array() {
            let stand_in = Scratch::on_device(1 << 20, spread.like.bytes());
            spread.like.by_way_of(Side::Destination, stand_in)[1]
                .first_block()?
                .check(self.context().limits())?;
        }
        self.submit(&[Use::of(&spread.like.ends[1], Usage::Write)], |call| {
            spread.like.look_up(call.context(), call.has_borrows())?;
            // SAFETY: the destination is the use.
            unsafe { fill(call, dst, spread, value) }
        })
    }

    /// Puts `value` on the device, and copies a broadcast of it.
    ///
    /// # Safety
    /// `dst` comes from a view that the caller holds.
    unsafe fn fill_by_copy(self, dst: &End, value: &[u8]) -> Result<(), Error> {
        let Some(cover) = dst.whole_cover()? else {
            return self.check(&[Use::of(&dst.memory(), Usage::Write)]);
        };
        let axes = Axes::packed(value.len(), &[])?.broadcast(&dst.shape())?;
        self.submit(&with_indices(&[Use::of(&cover, Usage::Write)], &[dst]), |call| {
            values::with_bytes_on_device(call, value, |base| {
                let src = End::Tensor(StridedRegion { memory: Memory::Device, base, axes, owner: None });
                // SAFETY: the destination and its list are the uses.
                unsafe { run_in_turn(call, &[[&src, dst]]) }
            })
        })
    }
}

/// The copies of `value` to each element of `dst`, if it has any.
fn spread<'a>(dst: &End<'a>, value: &'a [u8]) -> Result<Option<Members<'a>>, Error> {
    let Placed { start, axes, shifts } = dst.placed()?;
    if axes.is_empty() {
        return Ok(None);
    }
    let base = value.as_ptr().expose_provenance();
    let mapping =
        Mapping::new([base, start], &Axes::packed(value.len(), &[])?.broadcast(axes.shape())?, &axes);
    let src = Region { memory: Memory::Host, base, layout: Pitched::of_bytes(value.len()), owner: None };
    let mut spread = Members::one(Move::new(mapping, [src, dst.cover(&mapping, Side::Destination)?]));
    if let Some(shifts) = shifts {
        spread.shifts = Cow::Owned(shifts.into_iter().map(|shift| [0, shift]).collect());
    }
    Ok(Some(spread))
}

/// The driver's own fill of all of `dst`, if it has one.
fn memset<'a>(dst: &End<'a>, value: &[u8]) -> Option<Memset<'a>> {
    let region = match dst {
        End::Box(region) => *region,
        End::Tensor(tensor) => {
            let all = Mapping::new([tensor.base; 2], &tensor.axes, &tensor.axes);
            let rank = Some(all.axes().len()).filter(|&rank| rank <= 2)?;
            tensor.as_box(all.starts[1], all.boxes([0, 1].map(|axis| (axis < rank).then_some(axis)))?[1])
        }
        _ => return None,
    };
    (region.memory == Memory::Device).then(|| Memset::of_region(region, value).ok())?
}

/// # Safety
/// `spread` is that of `dst`, which has been looked up, and lasts until the steps have finished.
unsafe fn fill(call: &Call, dst: &End, mut spread: Members, value: &[u8]) -> Result<(), Error> {
    let memset = memset(dst, value);
    let situation = Situation::of(call, &spread.like, Role::Step)?;
    let driver_calls = memset.as_ref().map(|memset| memset.blocks().len());
    // SAFETY: each step writes only elements of `dst`. Only the host's threads read `value`, and they finish here. While
    // a kernel spreads the first element, it writes the same bytes to it.
    unsafe {
        match (plan::filling(&spread.like, driver_calls, &situation), memset) {
            (Filling::Driver, Some(memset)) => call.fill(&memset),
            (Filling::Threads, _) => spread.iter().try_for_each(|member| threads::copy(call, &member)),
            (Filling::Kernel, _) => {
                let first = spread.like.mapping.starts[1].wrapping_add(spread.shifts[0][1]);
                (spread.like.mapping.starts[0], spread.like.ends[0]) = (first, spread.like.ends[1]);
                values::put(call, first, value)?;
                if spread.shifts.len() > 1 {
                    return launched::copy_all(call, &[&spread], &[], true);
                }
                spread.iter().try_for_each(|member| kernel::copy(call, &member))
            }
            _ => fill_by_way_of_device(call, &spread, value),
        }
    }
}

/// # Safety
/// The destination has been looked up, and lasts until the steps have finished.
unsafe fn fill_by_way_of_device(call: &Call, spread: &Members, value: &[u8]) -> Result<(), Error> {
    let copy_resources = call.context().copy_resources();
    let count = (copy_resources.on_device.buffer_bytes.min(spread.like.bytes()) / value.len()).max(1);
    // SAFETY: the temporary is ours alone, and is filled before it is copied from.
    call.with_temporary(count * value.len(), |temporary| unsafe {
        let scratch = Scratch::on_device(temporary.base, count * value.len());
        let row = End::Box(temporary.arrange(0, Pitched::packed(value.len(), count)?)?);
        if copy_resources.kernels().is_some() || memset(&row, value).is_some() {
            let mut all = self::spread(&row, value)?.expect("the row has an element");
            all.like.reach[1] = Reach::Device;
            fill(call, &row, all, value)?;
        } else {
            // The driver fills each byte of the elements in turn, as a column.
            let column = Pitched::new(1, (1, count), value.len(), count)?;
            for (offset, byte) in value.chunks(1).enumerate() {
                call.fill(&Memset::of_region(temporary.arrange(offset, column)?, byte)?)?;
            }
        }
        for member in spread.iter() {
            for chunk in member.chunks(Side::Destination, |_| scratch.bytes) {
                routes::run(call, &chunk.by_way_of(Side::Destination, scratch)[1], Role::Step)?;
            }
        }
        Ok(())
    })
}
