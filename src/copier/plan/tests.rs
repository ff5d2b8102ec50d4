use End::{Array, Device, Pageable, Pinned, Remote};

use super::*;
use crate::view::{Memory, Region};

const OPTIONS: PlanOptions = PlanOptions { no_kernels: None, forced: None };

/// The plan for rows of `width` bytes at these pitches, in slices with one spare row wherever rows have gaps.
fn plan(ends: [End; 2], extent: (usize, usize, usize), pitches: [usize; 2], options: PlanOptions) -> Plan {
    let [src, dst] = [0, 1].map(|end| {
        let memory = match ends[end] {
            Pageable => Memory::Host,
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
    Plan::new(&Transfer::new(src, dst).unwrap().merged().unwrap(), ends, options)
}

#[test]
fn each_kind_of_copy_gets_its_route() {
    let cases = [
        ([Device, Device], (40, 9000, 1), [48, 40], Route::Kernel, Reason::PerRow),
        ([Device, Device], (40, 90, 70), [40, 40], Route::Driver, Reason::Contiguous),
        ([Device, Device], (40, 0, 1), [48, 40], Route::Driver, Reason::Empty),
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
        ([Pageable, Device], (500, 100, 1), [512, 500], Route::Driver, Reason::Small),
        ([Pageable, Device], (5, 9000, 1), [8, 5], Route::Pipeline, Reason::Pageable),
        ([Array, Pageable], (5000, 400, 1), [5000, 5000], Route::Pipeline, Reason::Pageable),
        ([Pinned, Array], (5, 9000, 1), [8, 5], Route::Driver, Reason::OnlyRoute),
        ([Pageable, Pinned], (5, 9000, 1), [8, 5], Route::Driver, Reason::OnlyRoute),
        ([Remote, Device], (5, 9000, 1), [8, 5], Route::Driver, Reason::OnlyRoute),
    ];
    for (ends, extent, pitches, route, reason) in cases {
        let plan = plan(ends, extent, pitches, OPTIONS);
        assert_eq!((plan.route, plan.reason), (route, reason), "{plan}");
    }
}

#[test]
fn no_plan_names_a_route_that_cannot_carry_its_copy() {
    let (all, error) = ([Pageable, Pinned, Device, Array, Remote], Error::NoKernels);
    for ends in all.into_iter().flat_map(|src| all.map(|dst| [src, dst])) {
        for forced in Route::ALL.iter().copied().map(Some).chain([None]) {
            let [with, without] = [None, Some(&error)]
                .map(|no_kernels| plan(ends, (5, 9000, 2), [8, 5], PlanOptions { no_kernels, forced }));
            assert!(carries(with.route, ends), "{with}");
            assert!(forced.is_none_or(|route| (with.route == route) == carries(route, ends)), "{with}");
            if let Route::Kernel | Route::Packed = with.route {
                assert!(without.route == Route::Driver && without.to_string().ends_with(&error.to_string()));
            } else {
                assert_eq!(without, with);
            }
        }
    }
}

#[test]
fn a_plan_shows_the_merged_box() {
    let extent = |extent, pitches| plan([Device; 2], extent, pitches, OPTIONS).merged;
    assert_eq!(extent((40, 1, 70), [48, 40]), Merged::Box((40, 70).into()));
    assert_eq!(extent((40, 90, 70), [48, 40]), Merged::Box((40, 90, 70).into()));
    // As rows, these slices would have a pitch that drivers may refuse.
    assert_eq!(extent((40, 1, 2), [1 << 30, 40]), Merged::Box((40, 1, 2).into()));
}
