//! Every small case of the box arithmetic, against references that list each byte, and the cases at the
//! edge of 64 bits.

mod frames;
mod layouts;
mod overlap;
mod shapes;
mod strides;

use cuda_params::{Extent, Origin, Pitched, Rule, Violation};

/// Every position in a box, in the order of its elements.
fn positions(extent: impl Into<Extent>) -> impl Iterator<Item = Origin> + Clone {
    let Extent { width, height, depth } = extent.into();
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| Origin { x, y, z })))
}

/// Every size from zero up to `most`.
fn extents(most: (usize, usize, usize)) -> impl Iterator<Item = Extent> + Clone {
    positions((most.0 + 1, most.1 + 1, most.2 + 1)).map(|Origin { x, y, z }| (x, y, z).into())
}

/// Every layout of these sizes, with and without gaps after its rows and slices.
fn layouts(element: usize, most: (usize, usize, usize)) -> impl Iterator<Item = Pitched> + Clone {
    extents(most).flat_map(move |extent| {
        positions((3, 2)).map(move |gap| {
            Pitched::new(element, extent, extent.width * element + gap.x, extent.height + gap.y).unwrap()
        })
    })
}

fn bytes_at(start: usize, layout: Pitched, at: Origin) -> std::ops::Range<usize> {
    let row = at.z * layout.slice_height() + at.y;
    let first = start + row * layout.pitch_bytes() + at.x * layout.element_bytes();
    first..first + layout.element_bytes()
}

/// The address of each byte, in the order of the elements.
fn bytes(start: usize, layout: Pitched) -> Vec<usize> {
    positions(layout.extent()).flat_map(|at| bytes_at(start, layout, at)).collect()
}

fn broken<T>(verdict: Result<T, Violation>) -> Option<Rule> {
    verdict.err().map(|violation| violation.rule)
}
