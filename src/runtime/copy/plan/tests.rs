use Reach::{Array, Device, DriverOnly, HostOnly, Pageable, Pinned, PinnedSlice};

use super::*;
use crate::geometry::Pitched;
use crate::view::{Memory, Region};

const BLOCKING: Situation = Situation {
    role: Role::Whole,
    has_kernels: true,
    forced: None,
    is_blocking: true,
    is_in_scope: false,
    backlog: Backlog::None,
    is_crowded: false,
    pinned_buffer_bytes: 4 << 20,
};

/// Rows of `width` bytes at these pitches, in slices with one spare row wherever rows have gaps.
fn rows(reach: [Reach; 2], extent: (usize, usize, usize), pitches: [usize; 2]) -> Move<'static> {
    let ends = [0, 1].map(|end| {
        let memory = match reach[end] {
            Pageable | HostOnly | PinnedSlice => Memory::Host,
            Pinned => Memory::Pinned,
            _ => Memory::Device,
        };
        let slice_height = extent.1 + usize::from(pitches[end] > extent.0);
        Region {
            memory,
            base: 4096,
            layout: Pitched::new(1, extent, pitches[end], slice_height).unwrap(),
            owner: None,
        }
    });
    Move { reach, ..Move::new(Mapping::of_boxes([4096; 2], [&ends[0].layout, &ends[1].layout]), ends) }
}

#[test]
fn each_kind_of_copy_gets_its_route() {
    let cases = [
        ([Device, Device], (40, 9000, 1), [48, 40], Route::Kernel, Reason::PerRow),
        ([Device, Device], (40, 90, 70), [40, 40], Route::Driver, Reason::Contiguous),
        ([Device, Pinned], (5001, 9000, 1), [6000, 5001], Route::Driver, Reason::WideRows),
        ([Device, Pinned], (384, 9000, 1), [512, 384], Route::Driver, Reason::WideRows),
        ([Device, Pinned], (384, 2, 9000), [512, 384], Route::Kernel, Reason::PerRow),
        ([Device, Pinned], (20, 100, 1), [32, 20], Route::Driver, Reason::Small),
        ([Device, Pinned], (20, 9000, 1), [32, 20], Route::Kernel, Reason::PerRow),
        ([Device, Pinned], (301, 9000, 1), [512, 301], Route::Packed, Reason::SmallUnits),
        ([Device, Pinned], (301, 3000, 1), [512, 301], Route::Driver, Reason::Small),
        ([Device, Pinned], (20, 9000, 1), [20, 32], Route::Driver, Reason::PinnedGaps),
        ([Pinned, Device], (20, 9000, 1), [32, 20], Route::Kernel, Reason::PerRow),
        ([Pinned, Device], (301, 9000, 1), [301, 512], Route::Kernel, Reason::PerRow),
        ([Pinned, Device], (5, 9000, 1), [5, 8], Route::Packed, Reason::SmallUnits),
        ([PinnedSlice, Device], (5000, 400, 1), [5000, 5000], Route::Driver, Reason::Contiguous),
        ([PinnedSlice, Device], (20, 9000, 1), [20, 32], Route::Packed, Reason::SmallUnits),
        ([Device, HostOnly], (4, 1, 1), [4, 4], Route::Pipeline, Reason::HostOnly),
        ([Pageable, Device], (500, 100, 1), [512, 500], Route::Driver, Reason::Small),
        ([Pageable, Device], (5, 9000, 1), [8, 5], Route::Pipeline, Reason::Pageable),
        ([Array, Pageable], (5000, 400, 1), [5000, 5000], Route::Pipeline, Reason::Pageable),
        ([Pinned, Array], (5, 9000, 1), [8, 5], Route::Driver, Reason::OnlyRoute),
        ([Pageable, Pinned], (5, 9000, 1), [8, 5], Route::Threads, Reason::OnHost),
        ([DriverOnly, Device], (5, 9000, 1), [8, 5], Route::Driver, Reason::OnlyRoute),
    ];
    for (reach, extent, pitches, route, reason) in cases {
        assert_eq!(
            choose(&rows(reach, extent, pitches), &BLOCKING),
            Some((route, reason)),
            "{reach:?} {extent:?}"
        );
    }
}

#[test]
fn no_route_is_picked_that_cannot_carry_its_copy_or_might_wait_for_ever() {
    let sources = [Pageable, PinnedSlice, Pinned, Device, Array, DriverOnly];
    let destinations = [Pageable, HostOnly, Pinned, Device, Array, DriverOnly];
    for reach in sources.into_iter().flat_map(|src| destinations.map(|dst| [src, dst])) {
        let copy = rows(reach, (5, 9000, 2), [8, 5]);
        for forced in Route::ALL.iter().copied().map(Some).chain([None]) {
            let [with, without] = [true, false]
                .map(|has_kernels| route(&copy, &Situation { has_kernels, forced, ..BLOCKING }).unwrap());
            if reach[1] == HostOnly {
                assert!(matches!(with, Route::Pipeline | Route::Threads));
            } else {
                assert!(
                    carries(with, &copy)
                        && forced.is_none_or(|route| (with == route) == carries(route, &copy))
                );
            }
            assert_eq!(without, if let Route::Kernel | Route::Packed = with { Route::Driver } else { with });

            let stalled = Situation {
                forced,
                is_blocking: false,
                is_in_scope: true,
                backlog: Backlog::Stall,
                ..BLOCKING
            };
            let stalled = route(&copy, &stalled);
            assert!(
                stalled != Some(Route::Threads) && !(reach[1].is_slice() && stalled == Some(Route::Pipeline)),
                "{reach:?}"
            );
        }
    }
}
