//! The check of a copy's bytes, by index arithmetic that shares nothing with the crate.

use std::thread;

use crate::case::{Case, for_element};
use crate::common::memory::Memory;
use crate::common::{Outcome, cores};
use crate::copies::{Action, Rig, Route};

/// Cuts `items` into a part for each core, and adds up `count` of each part and the index where it starts.
fn sum_of_parts<T: Sync>(items: &[T], count: impl Fn(&[T], usize) -> usize + Sync) -> usize {
    let share = items.len().div_ceil(cores());
    let count = &count;
    thread::scope(|scope| {
        let parts = items.chunks(share).enumerate();
        let threads =
            Vec::from_iter(parts.map(|(index, part)| scope.spawn(move || count(part, index * share))));
        threads.into_iter().map(|thread| thread.join().expect("a case lies within its memory")).sum()
    })
}

/// The number of elements that differ between the two ends.
fn differences<const BYTES: usize>(case: &Case, strided: &[u8], packed: &[u8]) -> usize {
    let strided = strided.as_chunks::<BYTES>().0;
    let packed = packed.as_chunks::<BYTES>().0;
    let axes = Vec::from_iter(case.shape.iter().copied().zip(case.strides.iter().copied()).rev());
    sum_of_parts(packed, |part, mut start| {
        let mut place = case.offset as isize;
        let mut indices = Vec::new();
        let mut wrong = 0;
        for &(length, stride) in &axes {
            indices.push(start % length);
            place += (start % length) as isize * stride;
            start /= length;
        }
        for element in part {
            wrong += usize::from(strided[place as usize] != *element);
            for (index, &(length, stride)) in indices.iter_mut().zip(&axes) {
                if *index + 1 < length {
                    (*index, place) = (*index + 1, place + stride);
                    break;
                }
                (*index, place) = (0, place - *index as isize * stride);
            }
        }
        wrong
    })
}

fn nonzero(bytes: &[u8]) -> usize {
    sum_of_parts(bytes, |part, _| part.iter().filter(|&&byte| byte != 0).count())
}

/// Fails unless `copy` turns a zeroed destination into the right bytes, and leaves its gaps alone.
pub fn check(rig: &mut Rig, case: &Case, route: Route) -> Outcome {
    let &Case { bytes, end_bytes, .. } = case;
    let memory = &mut rig.memory;
    if route.writes_strided && !route.is_on_device {
        memory.host_dst.get_mut()[..end_bytes].fill(0);
    } else {
        memory.context.fill(&mut memory.device_dst, 0)?;
    }
    rig.copies(case, route)?(Action::Copy, 1)?;
    let Memory { context, host_src, host_dst, device_dst, pinned_dst, .. } = &mut rig.memory;
    let (strided, packed) = if route.writes_strided {
        let landed = &mut host_dst.get_mut()[..end_bytes];
        if route.is_on_device {
            context.copy(device_dst.view().crop(0, end_bytes)?, &mut *landed)?;
        }
        (&*landed, &host_src.get()[..bytes])
    } else {
        context.copy(device_dst.view().crop(0, bytes)?, pinned_dst.view_mut().crop(0, bytes)?)?;
        (host_src.get(), &pinned_dst.as_slice()?[..bytes])
    };
    match for_element!(case.element_bytes, differences(case, strided, packed))
        .expect("a case's element has a type")
    {
        0 if route.writes_strided && end_bytes > bytes && nonzero(strided) != nonzero(packed) => {
            Err("a gap was written".into())
        }
        0 => Ok(()),
        wrong => Err(format!("{wrong} of {} elements are wrong", bytes / case.element_bytes).into()),
    }
}
