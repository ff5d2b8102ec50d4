//! `from_strides` finds a layout exactly when there is one.

use std::collections::HashSet;

use cuda_params::{Extent, Pitched, Rule};

use crate::{broken, bytes, extents, positions};

#[test]
fn strides_are_accepted_if_some_layout_has_their_bytes() {
    for (element, extent) in
        (1..=2).flat_map(|element| extents((2, 3, 2)).map(move |extent| (element, extent)))
    {
        // One slice may also become a box that is one element wide.
        let column = (extent.depth == 1).then(|| Extent::from((1, extent.width, extent.height)));
        let steps = |shape| {
            positions((16, 16)).filter_map(move |step| Pitched::new(element, shape, step.x, step.y).ok())
        };
        let possible: HashSet<Vec<isize>> =
            [extent].into_iter().chain(column).flat_map(steps).map(signed).collect();
        for at in positions((7, 10, 16)) {
            let strides = [at.x, at.y, at.z].map(|stride| stride as isize - 1);
            let first = |at: cuda_params::Origin| {
                [at.x, at.y, at.z].into_iter().zip(strides).map(|(i, step)| i as isize * step).sum()
            };
            let wanted: Vec<_> = positions(extent)
                .map(first)
                .flat_map(|first: isize| first..first + element as isize)
                .collect();
            let found = Pitched::from_strides(element, extent, strides).ok().map(signed);
            assert_eq!(found, possible.get(&wanted).cloned(), "{extent} of {element} B at {strides:?}");
        }
    }
}

fn signed(layout: Pitched) -> Vec<isize> {
    bytes(0, layout).into_iter().map(|byte| byte as isize).collect()
}

#[test]
fn the_shape_is_kept_where_it_can_be() {
    let extent = |strides| Pitched::from_strides(4, (3, 2), strides).unwrap().extent();
    assert_eq!((extent([4, 12, 0]), extent([8, 24, 0])), ((3, 2).into(), (1, 3, 2).into()));
}

#[test]
fn each_refusal_names_its_cause() {
    for (strides, rule) in [
        ([4, -8, 16], Rule::NegativeStride),
        ([4, 0, 16], Rule::BroadcastStride),
        ([4, 16, 8], Rule::TransposedStrides),
        ([8, 16, 32], Rule::InnerStride),
        ([4, 8, 20], Rule::SliceStrideNotRows),
        ([4, 6, 12], Rule::PitchBelowRow),
        ([4, 8, 8], Rule::SliceHeightBelowRows),
    ] {
        assert_eq!(broken(Pitched::from_strides(4, (2, 2, 2), strides)), Some(rule));
    }
}
