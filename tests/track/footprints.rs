//! Every pair of small footprints, against their sets of bytes.

use crate::model::Rows;
use crate::track::Footprint;

struct Case {
    rows: Rows,
    footprint: Footprint,
    bytes: u64,
}

fn cases(base: usize) -> Vec<Case> {
    let mut all = Vec::new();
    for start in base..base + 9 {
        let ranges = (0..12).map(|width| Rows::range(start, width));
        let columns = (2..=5).flat_map(|pitch| {
            (1..=pitch).flat_map(move |width| (2..=3).map(move |count| Rows { start, width, pitch, count }))
        });
        all.extend(ranges.chain(columns).map(|rows| Case {
            rows,
            footprint: rows.footprint(),
            bytes: rows.bytes().fold(0, |set, at| set | 1 << (at - base)),
        }));
    }
    all
}

fn for_each_pair(check: impl Fn(&Case, &Case) -> bool) {
    for base in [0, usize::MAX - 24] {
        let all = cases(base);
        for one in &all {
            for other in &all {
                assert!(check(one, other), "{:?} and {:?}", one.rows, other.rows);
            }
        }
    }
}

#[test]
fn overlaps_misses_no_shared_byte() {
    for_each_pair(|one, other| one.bytes & other.bytes == 0 || one.footprint.overlaps(&other.footprint));
}

#[test]
fn overlaps_is_exact_unless_two_pitches_meet() {
    for_each_pair(|one, other| {
        let is_exact = one.rows.count == 1 || other.rows.count == 1 || one.rows.pitch == other.rows.pitch;
        !is_exact || one.footprint.overlaps(&other.footprint) == (one.bytes & other.bytes != 0)
    });
}

#[test]
fn covers_is_true_only_of_subsets() {
    for_each_pair(|one, other| !one.footprint.covers(&other.footprint) || other.bytes & !one.bytes == 0);
}

#[test]
fn a_footprint_is_covered_by_itself_and_by_its_hulls() {
    for_each_pair(|Case { footprint: one, .. }, Case { footprint: other, .. }| {
        [*one, one.hull(*other), other.hull(*one), Footprint::ALL].iter().all(|outer| outer.covers(one))
    });
}

#[test]
fn boxes_of_one_volume_overlap_only_if_they_share_a_byte() {
    const SIDE: usize = 4;
    let ranges = || (0..SIDE).flat_map(|start| (start + 1..=SIDE).map(move |end| start..end));
    let mut boxes = Vec::new();
    for (x, y, z) in ranges()
        .flat_map(|x| ranges().map(move |y| (x.clone(), y)))
        .flat_map(|(x, y)| ranges().map(move |z| (x.clone(), y.clone(), z)))
    {
        let is_inside = |&at: &usize| {
            x.contains(&(at % SIDE)) && y.contains(&(at / SIDE % SIDE)) && z.contains(&(at / SIDE / SIDE))
        };
        let bytes = (0..SIDE.pow(3)).filter(is_inside).fold(0_u64, |set, at| set | 1 << at);
        let first = bytes.trailing_zeros() as usize;
        let footprint = Footprint::range(7 + first, bytes.ilog2() as usize + 1 - first)
            .rows(SIDE, x.len())
            .rows(SIDE * SIDE, (y.len() - 1) * SIDE + x.len());
        boxes.push((footprint, bytes));
    }
    for (one, own) in &boxes {
        for (other, theirs) in &boxes {
            assert_eq!(one.overlaps(other), own & theirs != 0, "{one:?} and {other:?}");
            assert!(!one.covers(other) || theirs & !own == 0, "{one:?} and {other:?}");
        }
    }
}
