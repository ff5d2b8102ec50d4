//! Members of a batch that no kernel reaches, as few copies.
//!
//! The driver takes microseconds for each copy of an array. Members that are evenly spaced at both ends, as the tiles of a
//! picture and of a stack are, make one tensor.

use super::{run, run_all};
use crate::geometry::CopyAxis;
use crate::runtime::copy::moves::{Members, Move};
use crate::runtime::copy::plan::Role;
use crate::runtime::copy::staging;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;

/// So many driver calls cost more than a way round.
const WORTH_JOINING: usize = 4;

/// The axes along which the first of the `shifts` are evenly spaced, and how many those are.
fn spacing(shifts: &[[usize; 2]]) -> (Vec<CopyAxis>, usize) {
    let between = |from: &[usize; 2], to: &[usize; 2]| {
        [0, 1].map(|side| to[side].wrapping_sub(from[side]).cast_signed())
    };
    let mut axes = Vec::new();
    let mut count = 1;
    while let Some(next) = shifts.get(count) {
        let strides = between(&shifts[0], next);
        let repeats =
            shifts.iter().zip(&shifts[count..]).take_while(|(from, to)| between(from, to) == strides).count()
                / count;
        if repeats == 0 {
            break;
        }
        axes.push(CopyAxis { length: repeats + 1, strides });
        count *= repeats + 1;
    }
    (axes, count)
}

/// Queues those that can be joined, and gives the rest.
pub(super) unsafe fn copy<'m>(call: &Call, members: &'m Members) -> Result<Option<Members<'m>>, Error> {
    let copy_resources = call.context().copy_resources();
    let mut left = &members.shifts[..];
    let has_kernels = copy_resources.kernels().is_some();
    let far = members.like.far_side();
    loop {
        let (axes, count) = spacing(left);
        let first = members.only(left).iter().next().filter(|_| count >= WORTH_JOINING);
        let whole = first.and_then(|first| Some(Move { mapping: first.mapping.repeated(&axes)?, ..first }));
        let Some(whole) = whole.filter(|whole| has_kernels || whole.is_block()) else { break };
        // SAFETY: it is some of the members, whose ends last.
        unsafe { run(call, &whole, Role::Step)? };
        left = &left[count..];
    }

    // Where only the far end is evenly spaced, a launch makes a stack of the other.
    let each = members.like.mapping.bytes(far);
    let as_stack = Vec::from_iter(
        left.iter().enumerate().map(|(number, shift)| far.pair(shift[far as usize], number * each)),
    );
    let gains = has_kernels
        && members.like.reach[far.other() as usize].suits_kernels()
        && each <= copy_resources.on_device.buffer_bytes
        && spacing(&as_stack).1 >= WORTH_JOINING.max(2 * spacing(left).1);
    if !gains {
        return Ok((!left.is_empty()).then(|| members.only(left)));
    }
    for part in left.chunks(copy_resources.on_device.buffer_bytes / each).map(|shifts| members.only(shifts)) {
        // SAFETY: the ends last, and the first step fills the staging memory for the second.
        staging::on_device(call, part.bytes(far), |scratch| unsafe {
            part.by_way_of(far, scratch).into_iter().try_for_each(|step| run_all(call, &[step], Role::Step))
        })?;
    }
    Ok(None)
}

#[test]
fn tiles_in_rows_are_evenly_spaced_up_to_the_last_whole_row() {
    let tiles = Vec::from_iter((0..11).map(|tile| [1000 - tile % 3 * 16 + tile / 3 * 512, tile * 64]));
    let axes = [CopyAxis { length: 3, strides: [-16, 64] }, CopyAxis { length: 3, strides: [512, 192] }];
    assert_eq!(spacing(&tiles), (axes.to_vec(), 9));
}
