//! Whether the members of a hand-filled batch touch what other members write.
//!
//! Ends whose spans meet form a cluster. Each end casts a *shadow* on a few axes of its cluster, and two
//! ends that share a byte have shadows that meet on every axis. The written ends are halved again and
//! again, and each half keeps only the ends that meet its shadow. Slabs and tiles along any axis thus take
//! n log n steps, and only what is left beside a single written end is compared exactly.

use std::array;
use std::cmp::Reverse;
use std::ops::Range;

use crate::geometry::{Axis, Pitched};
use crate::rules::Place;
use crate::violation::{Rule, Violation};

/// In an array, the axes are x, y and z. In linear memory they are the address, and its remainders by the
/// cluster's commonest strides, which tell the place in a row and in a slice.
const AXES: usize = 4;

type Shadow = [Range<usize>; AXES];

/// For an axis that tells nothing.
const EVERYWHERE: Range<usize> = 0..usize::MAX;

#[derive(Clone)]
struct MemberEnd<'a> {
    place: &'a Place,
    member: usize,
    writes: bool,
    shadow: Shadow,
}

pub(super) fn check_independent(members: &[[Place; 2]]) -> Result<(), Violation> {
    let mut ends = Vec::from_iter(members.iter().enumerate().flat_map(|(member, [read, written])| {
        let end = |place, writes| MemberEnd { place, member, writes, shadow: [EVERYWHERE; AXES] };
        [end(read, false), end(written, true)]
    }));
    ends.sort_by_key(|end| span(end.place).start);
    let mut rest = &mut ends[..];
    while !rest.is_empty() {
        let cluster;
        (cluster, rest) = rest.split_at_mut(cluster_length(rest));
        if cluster.len() > 1 && cluster.iter().any(|end| end.writes) {
            check_cluster(cluster)?;
        }
    }
    Ok(())
}

/// An end's addresses in linear memory, which is array 0; or the whole of its array.
fn span(place: &Place) -> Range<(usize, usize)> {
    match *place {
        Place::Linear { address, layout } => (0, address)..(0, address.saturating_add(layout.span_bytes())),
        Place::Array { array, .. } => (array.0, 0)..(array.0, usize::MAX),
    }
}

/// How many of the sorted ends a chain of meeting spans joins to the first.
fn cluster_length(ends: &[MemberEnd]) -> usize {
    let mut reach = span(ends[0].place).end;
    let joins = |next: &Range<_>| (next.start < reach).then(|| reach = reach.max(next.end)).is_some();
    1 + ends[1..].iter().map(|end| span(end.place)).take_while(joins).count()
}

fn check_cluster(ends: &mut [MemberEnd]) -> Result<(), Violation> {
    let periods = commonest_strides(ends);
    let (_, base) = span(ends[0].place).start;
    for end in &mut *ends {
        end.shadow = shadow(end.place, base, &periods);
    }
    search(&mut Vec::from_iter(ends.iter().filter(|end| end.writes)), &mut Vec::from_iter(&*ends))
}

/// The stride in bytes and the number of steps, for each axis along which the box has more than one row.
fn steps(layout: &Pitched) -> impl Iterator<Item = (usize, usize)> + use<> {
    let pitch = layout.pitch_bytes();
    let extent = layout.extent();
    let steps = [(pitch, extent.height), (pitch.saturating_mul(layout.slice_height()), extent.depth)];
    let is_empty = layout.is_empty();
    steps
        .into_iter()
        .filter(move |&(_, count)| count > 1 && !is_empty)
        .map(|(stride, count)| (stride, count - 1))
}

fn commonest_strides(ends: &[MemberEnd]) -> Vec<usize> {
    let mut strides = Vec::new();
    for end in ends {
        if let Place::Linear { layout, .. } = end.place {
            strides.extend(steps(layout).map(|(stride, _)| stride));
        }
    }
    strides.sort_unstable();
    let mut runs = Vec::from_iter(strides.chunk_by(|a, b| a == b));
    runs.sort_by_key(|run| Reverse(run.len()));
    runs.iter().take(AXES - 1).map(|run| run[0]).collect()
}

/// Remainders count from the lowest address, `base`, so that no tile of a grid wraps around.
fn shadow(place: &Place, base: usize, periods: &[usize]) -> Shadow {
    let from = |start: usize, length| start..start.saturating_add(length);
    array::from_fn(|axis| match *place {
        Place::Array { origin, extent, .. } => {
            Axis::ALL.get(axis).map_or(EVERYWHERE, |&axis| from(origin.along(axis), extent.along(axis)))
        }
        Place::Linear { address, layout } if axis == 0 => from(address, layout.span_bytes()),
        Place::Linear { address, layout } => periods.get(axis - 1).map_or(EVERYWHERE, |&period| {
            // At most the span, so it cannot overflow.
            let drift: usize = steps(&layout).map(|(stride, count)| stride % period * count).sum();
            let remainders = from((address - base) % period, layout.row_bytes() + drift);
            if remainders.end <= period { remainders } else { 0..period }
        }),
    })
}

/// Looks among `others` for an end that touches one of `writers`. It reorders both.
fn search<'e>(writers: &mut [&MemberEnd], others: &mut [&'e MemberEnd<'e>]) -> Result<(), Violation> {
    let hull = writers.iter().fold(writers[0].shadow.clone(), |hull, MemberEnd { shadow, .. }| {
        array::from_fn(|axis| hull[axis].start.min(shadow[axis].start)..hull[axis].end.max(shadow[axis].end))
    });
    let others = keep_meeting(&hull, others);
    if let [writer] = writers {
        let others = others.iter().filter(|other| !(other.writes && other.member == writer.member));
        let toucher =
            others.filter(|other| writer.place.overlaps(other.place)).map(|other| other.member).min();
        return toucher
            .map_or(Ok(()), |toucher| Err(Rule::BatchDependency.with("member", toucher, writer.member)));
    }
    // The halves are furthest apart on the axis where the shadows lie least deep upon each other.
    let depth = |&axis: &usize| {
        let total: u128 = writers.iter().map(|end| end.shadow[axis].len() as u128).sum();
        total / hull[axis].len().max(1) as u128
    };
    let axis = (0..AXES).min_by_key(depth).unwrap_or(0);
    let half = writers.len() / 2;
    writers.select_nth_unstable_by_key(half, |end| (end.shadow[axis].start, end.member));
    let (low, high) = writers.split_at_mut(half);
    search(low, others)?;
    search(high, others)
}

/// Moves the ends that meet `hull` to the front, and gives them.
fn keep_meeting<'a, 'e>(hull: &Shadow, ends: &'a mut [&'e MemberEnd<'e>]) -> &'a mut [&'e MemberEnd<'e>] {
    let mut kept = 0;
    for index in 0..ends.len() {
        #[cfg(test)]
        tests::count_comparison();
        if hull.iter().zip(&ends[index].shadow).all(|(a, b)| a.start.max(b.start) < a.end.min(b.end)) {
            ends.swap(kept, index);
            kept += 1;
        }
    }
    &mut ends[..kept]
}

#[cfg(test)]
mod tests;
