use std::cell::Cell;
use std::collections::HashSet;

use super::check_independent;
use crate::raw::CUarray;
use crate::rules::Place;
use crate::{Extent, Origin, Pitched};

thread_local! {
    static COMPARISONS: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn count_comparison() {
    COMPARISONS.set(COMPARISONS.get() + 1);
}

fn positions(extent: Extent) -> impl Iterator<Item = Origin> {
    let Extent { width, height, depth } = extent;
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| Origin { x, y, z })))
}

/// Each byte or texel, as its array and its position. Linear memory is array 0.
fn cells(place: Place) -> HashSet<[usize; 4]> {
    match place {
        Place::Linear { address, layout } => positions(layout.extent())
            .map(|at| {
                [0, address + (at.z * layout.slice_height() + at.y) * layout.pitch_bytes() + at.x, 0, 0]
            })
            .collect(),
        Place::Array { array, origin, extent } => {
            positions(extent).map(|at| [array.0, origin.x + at.x, origin.y + at.y, origin.z + at.z]).collect()
        }
    }
}

#[test]
fn it_agrees_with_listing_every_byte() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut refused = 0;
    for _ in 0..4000 {
        let count = rng.usize(1..12);
        let steps = [(); 3].map(|()| (rng.usize(4..40), rng.usize(3..9)));
        let mut place = || {
            let extent = (rng.usize(..5), rng.usize(1..4), rng.usize(1..4));
            let (pitch, rows) = steps[rng.usize(..6).saturating_sub(3)];
            let layout = Pitched::new(1, extent, pitch, rows).unwrap();
            let origin = (rng.usize(..8), rng.usize(..8), rng.usize(..4)).into();
            match rng.usize(..6) {
                array @ 1..3 => Place::Array { array: CUarray(array), origin, extent: extent.into() },
                _ => Place::Linear { address: rng.usize(1..200 * count), layout },
            }
        };
        let members = Vec::from_iter((0..count).map(|_| [place(), place()]));
        let ends = Vec::from_iter(members.iter().map(|member| member.map(cells)));
        let conflict = |toucher: usize, writer: usize| {
            let [read, written] = &ends[toucher];
            let target = &ends[writer][1];
            !read.is_disjoint(target) || (toucher != writer && !written.is_disjoint(target))
        };
        match check_independent(&members) {
            Ok(()) => assert!(!(0..count).any(|a| (0..count).any(|b| conflict(a, b))), "{members:?}"),
            Err(refusal) => {
                assert!(conflict(refusal.value as usize, refusal.limit as usize), "{refusal}: {members:?}");
                refused += 1;
            }
        }
    }
    assert!((1000..3000).contains(&refused), "{refused}");
}

/// A box of volume 1 or 2.
type Cut = fn(usize, Extent, Origin, Extent) -> Place;

const LINEAR: Cut = |volume, whole, origin, extent| {
    let (offset, layout) = Pitched::packed(1, whole).unwrap().crop(origin, extent).unwrap();
    // No volume starts at a multiple of its pitch.
    Place::Linear { address: (volume << 40) + 12_345 + offset, layout }
};
const ARRAY: Cut = |volume, _, origin, extent| Place::Array { array: CUarray(volume), origin, extent };

/// Boxes of 2 x 2 x 2, `grid` of them, each with its place in volume 1 and in volume 2.
fn tiles(cut: Cut, grid: Extent) -> Vec<[Place; 2]> {
    let whole = (2 * grid.width, 2 * grid.height, 2 * grid.depth).into();
    let tile =
        |at: Origin, volume| cut(volume, whole, (2 * at.x, 2 * at.y, 2 * at.z).into(), (2, 2, 2).into());
    positions(grid).map(|at| [tile(at, 1), tile(at, 2)]).collect()
}

/// The members must be accepted in n log n comparisons, in any order, and refused once one is there twice.
#[track_caller]
fn assert_cheap(name: &str, mut members: Vec<[Place; 2]>) {
    fastrand::Rng::with_seed(5).shuffle(&mut members);
    let count = members.len();
    COMPARISONS.set(0);
    assert_eq!(check_independent(&members), Ok(()), "{name}");
    let made = COMPARISONS.get();
    let most = 8 * count * count.ilog2() as usize;
    assert!(made <= most, "{name}: {made} comparisons for {count} members");

    members.push(members[7]);
    let refusal = check_independent(&members).unwrap_err();
    assert_eq!((refusal.value, refusal.limit), (count as u64, 7), "{name}");
}

#[test]
fn slabs_and_tiles_along_any_axis_take_n_log_n() {
    let slabs = [(1, 10_000, 1), (10_000, 1, 1), (1, 1, 10_000)];
    let tilings = [(100, 100, 1), (100, 1, 100), (1, 100, 100), (22, 22, 22)];
    for grid in slabs.into_iter().chain(tilings) {
        for (memory, cut) in [("linear", LINEAR), ("array", ARRAY)] {
            let members = tiles(cut, grid.into());
            // Every other box is written from its neighbour.
            let within = members.chunks_exact(2).map(|pair| [pair[0][1], pair[1][1]]).collect();
            assert_cheap(&format!("{memory} {grid:?}"), members);
            assert_cheap(&format!("{memory} {grid:?} in one volume"), within);
        }
    }
}

#[test]
fn members_that_all_read_one_box_take_n_log_n() {
    for cut in [LINEAR, ARRAY] {
        let slabs = tiles(cut, (1, 10_000, 1).into());
        assert_cheap("one source", slabs[1..].iter().map(|slab| [slabs[0][1], slab[1]]).collect());
    }
}

#[test]
fn columns_of_two_pitches_in_one_picture_take_n_log_n() {
    const PITCH: usize = 10_000;
    let column = |x: usize| {
        let layout = Pitched::new(1, (1, 8), PITCH << (x % 2), 8).unwrap();
        [1, 2].map(|picture| Place::Linear { address: (picture << 40) + x, layout })
    };
    assert_cheap("two pitches", (0..PITCH).map(column).collect());
}

/// No straight cut parts the columns of a wall, and its lowest brick does not start a row.
#[test]
fn staggered_bricks_take_n_log_n() {
    let side = 100;
    for cut in [LINEAR, ARRAY] {
        let brick = |at: Origin, volume| {
            cut(
                volume,
                (2 * side + 1, 2 * side, 2).into(),
                (2 * at.x + 1 - at.y % 2, 2 * at.y).into(),
                (2, 2, 2).into(),
            )
        };
        assert_cheap(
            "bricks",
            positions((side, side).into()).skip(side / 2).map(|at| [brick(at, 1), brick(at, 2)]).collect(),
        );
    }
}
