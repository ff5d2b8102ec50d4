//! Whether the members of a hand-filled batch touch what other members write.

use std::ops::Range;

use crate::rules::Place;
use crate::violation::{Rule, Violation};

#[derive(Clone, Copy)]
struct End<'a> {
    place: &'a Place,
    member: usize,
    writes: bool,
}

/// A stretch of positions in one array, or in linear memory, which is array 0.
type Stretch = Range<(usize, usize)>;

/// Sorts the ends into bands and each band into columns, and compares only those that share both. Tiles of
/// one picture never do, so they take n log n.
pub(super) fn check_independent(members: &[[Place; 2]]) -> Result<(), Violation> {
    let ends = members.iter().enumerate().flat_map(|(member, [read, written])| {
        [End { place: read, member, writes: false }, End { place: written, member, writes: true }]
    });
    for_each_cluster(&mut Vec::from_iter(ends), &band, &|band| {
        let first = *band[0].place;
        if band.iter().all(|end| column(&first, end.place).is_some()) {
            for_each_cluster(band, &|place| column(&first, place).unwrap_or_default(), &compare)
        } else {
            compare(band)
        }
    })
}

fn band(place: &Place) -> Stretch {
    match *place {
        Place::Linear { address, layout } => (0, address)..(0, address.saturating_add(layout.span_bytes())),
        Place::Array { array, origin, extent } => {
            (array.0, origin.y)..(array.0, origin.y.saturating_add(extent.height))
        }
    }
}

/// The bytes that `place` takes of each row, counted from `first`, if its rows keep step with that one's.
fn column(first: &Place, place: &Place) -> Option<Stretch> {
    match (*first, *place) {
        (Place::Linear { address: base, layout: rows }, Place::Linear { address, layout }) => {
            let x = address.checked_sub(base)?.checked_rem(rows.pitch_bytes())?;
            let end = x.checked_add(layout.row_bytes())?;
            (layout.pitch_bytes() == rows.pitch_bytes() && end <= rows.pitch_bytes())
                .then_some((0, x)..(0, end))
        }
        (_, Place::Array { origin, extent, .. }) => {
            Some((0, origin.x)..(0, origin.x.saturating_add(extent.width)))
        }
        _ => None,
    }
}

/// Visits each group of ends that a chain of meeting stretches joins, sorted by their starts.
fn for_each_cluster(
    mut ends: &mut [End],
    stretch: &dyn Fn(&Place) -> Stretch,
    visit: &dyn Fn(&mut [End]) -> Result<(), Violation>,
) -> Result<(), Violation> {
    ends.sort_by_key(|end| stretch(end.place).start);
    while let [first, others @ ..] = ends {
        let mut reach = stretch(first.place).end;
        let joins = |next: &Stretch| (next.start < reach).then(|| reach = reach.max(next.end)).is_some();
        let joined = others.iter().map(|end| stretch(end.place)).take_while(joins).count();
        let cluster;
        (cluster, ends) = ends.split_at_mut(1 + joined);
        visit(cluster)?;
    }
    Ok(())
}

fn compare(ends: &mut [End]) -> Result<(), Violation> {
    for (index, writer) in ends.iter().enumerate().filter(|(_, end)| end.writes) {
        let mut others = ends[..index].iter().chain(&ends[index + 1..]);
        if let Some(toucher) = others.find(|other| writer.place.overlaps(other.place)) {
            return Err(Rule::BatchDependency.with("member", toucher.member, writer.member));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pitched;
    use crate::raw::CUarray;

    #[test]
    fn it_agrees_with_comparing_every_pair() {
        let (mut rng, mut refused) = (fastrand::Rng::with_seed(3), 0);
        for _ in 0..4000 {
            let mut place = || {
                let extent = (rng.usize(1..5), rng.usize(1..4), rng.usize(1..3));
                let layout = Pitched::new(1, extent, [16, 16, 16, 12][rng.usize(..4)], 4).unwrap();
                let origin = (rng.usize(..8), rng.usize(..8), rng.usize(..2)).into();
                match rng.usize(..6) {
                    array @ 1..3 => Place::Array { array: CUarray(array), origin, extent: extent.into() },
                    _ => Place::Linear { address: rng.usize(1..600), layout },
                }
            };
            let members = [(); 4].map(|()| [place(), place()]);
            let ends = members.as_flattened();
            let conflicts = (1..8).step_by(2).any(|w| (0..8).any(|o| o != w && ends[w].overlaps(&ends[o])));
            assert_eq!(check_independent(&members).is_err(), conflicts, "{members:?}");
            refused += usize::from(conflicts);
        }
        assert!((400..3600).contains(&refused), "{refused}");
    }

    #[test]
    fn a_long_row_of_tiles_is_told_apart() {
        const TILES: usize = 50_000;
        let layout = Pitched::new(1, (4, 4), 4 * TILES, 4).unwrap();
        let member =
            |tile: usize| [1, 1 << 30].map(|base| Place::Linear { address: base + 4 * tile, layout });
        let mut members = Vec::from_iter((0..TILES).map(member));
        assert_eq!(check_independent(&members), Ok(()));
        members.push(member(7));
        let refusal = check_independent(&members).unwrap_err();
        assert_eq!((refusal.value, refusal.limit), (TILES as u64, 7));
    }
}
