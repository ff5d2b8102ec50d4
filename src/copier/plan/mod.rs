//! Picking a route from the facts about a copy. Nothing here calls the driver.

use std::fmt;

use super::kernels::{WORD_BYTES, fills_bus, unit_bytes};
use crate::block::{StridedCopy, Transfer};
use crate::geometry::{Extent, MOST_AXES, Pitched};
use crate::runtime::error::Error;
use crate::view::Region;
use crate::violation::Side;

/// A way to carry out a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Route {
    /// One driver call, on the merged box. It carries any copy, though a strided one may take a call for
    /// each row.
    Driver,
    /// One kernel launch, within the device or between it and a pinned buffer.
    Kernel,
    /// A kernel packs or unpacks the rows in device memory, and they cross to or from a pinned buffer
    /// without gaps. A strided view in another context goes this way too.
    Packed,
    /// Threads pack or unpack borrowed host memory in pinned chunks, which cross to or from the device or an
    /// array meanwhile.
    Pipeline,
    /// Threads copy a strided view within host memory, in blocks that fit the cache.
    Threads,
}

impl Route {
    /// Every route.
    pub const ALL: &[Self] = &[Self::Driver, Self::Kernel, Self::Packed, Self::Pipeline, Self::Threads];
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Driver => "driver",
            Self::Kernel => "kernel",
            Self::Packed => "packed",
            Self::Pipeline => "pipeline",
            Self::Threads => "threads",
        })
    }
}

/// One end of a copy, by what can reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// Borrowed host memory.
    Pageable,
    Pinned,
    Device,
    Array,
    /// Memory that only the driver can reach from this context.
    Remote,
}

impl End {
    const fn name(self) -> &'static str {
        match self {
            Self::Pageable => "pageable memory",
            Self::Pinned => "pinned memory",
            Self::Device => "the device",
            Self::Array => "an array",
            Self::Remote => "memory out of this context's reach",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reason {
    Empty,
    Forced,
    CannotForce(Route),
    NoKernels,
    OnlyRoute,
    Contiguous,
    Small,
    WideRows,
    PinnedGaps,
    PerRow,
    SmallUnits,
    Pageable,
    NoBlock,
    TurnedOnDevice,
    OnHost,
}

/// The route of one copy, and the reason for it. It prints as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    route: Route,
    reason: Reason,
    ends: [End; 2],
    merged: Merged,
    /// Why there are no kernels, where that decided the route.
    cause: Option<Error>,
}

/// A copy once contiguous axes are merged.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Merged {
    /// Its width counts bytes.
    Box(Extent),
    /// The bytes of a run, and the length of each axis, innermost first. Those that it lacks are 1.
    Strided(usize, [usize; MOST_AXES]),
}

/// What the planner may use.
#[derive(Clone, Copy)]
pub(super) struct PlanOptions<'a> {
    pub no_kernels: Option<&'a Error>,
    pub forced: Option<Route>,
}

impl Plan {
    /// The plan for a merged copy between these `ends`.
    pub(super) fn new(transfer: &Transfer, ends: [End; 2], options: PlanOptions) -> Self {
        let merged = Merged::Box(Extent { width: transfer.src().layout.row_bytes(), ..transfer.extent() });
        let choice = match options.forced {
            _ if transfer.is_empty() => (Route::Driver, Reason::Empty),
            Some(route) => forcing(route, carries(route, ends)),
            None => fastest(transfer, ends),
        };
        Self::of(choice, ends, merged, options)
    }

    /// The plan for a copy that no block can say.
    pub(super) fn of_strided(copy: &StridedCopy, ends: [End; 2], options: PlanOptions) -> Self {
        let mut lengths = [1; MOST_AXES];
        lengths.iter_mut().zip(copy.mapping.axes()).for_each(|(length, axis)| *length = axis.length);
        let is_on_host = copy.covers.iter().all(Region::is_on_host);
        let carries = |route| match route {
            Route::Threads => is_on_host,
            Route::Packed if ends.contains(&End::Remote) => !is_on_host,
            _ => carries(route, ends),
        };
        let choice = match options.forced {
            Some(route) => forcing(route, carries(route)),
            None if is_on_host => (Route::Threads, Reason::OnHost),
            None if carries(Route::Pipeline) => (Route::Pipeline, Reason::Pageable),
            None if carries(Route::Kernel)
                && (!carries(Route::Packed) || copy.mapping.bytes(Side::Destination) <= DIRECT_BYTES) =>
            {
                (Route::Kernel, Reason::NoBlock)
            }
            None => (Route::Packed, Reason::TurnedOnDevice),
        };
        Self::of(choice, ends, Merged::Strided(copy.mapping.run_bytes, lengths), options)
    }

    fn of((route, reason): (Route, Reason), ends: [End; 2], merged: Merged, options: PlanOptions) -> Self {
        let cause = options.no_kernels.filter(|_| matches!(route, Route::Kernel | Route::Packed)).cloned();
        let (route, reason) =
            if cause.is_some() { (Route::Driver, Reason::NoKernels) } else { (route, reason) };
        Self { route, reason, ends, merged, cause }
    }

    /// The plan of a step between a tensor and device memory, as that of the whole copy with an array.
    pub(super) const fn beside_array(mut self, array_side: Side) -> Self {
        self.ends[array_side as usize] = End::Array;
        self
    }

    /// The side that is furthest from this context's kernels.
    pub(super) fn far_side(&self) -> Side {
        let distance = |end| [End::Pinned, End::Pageable, End::Remote].iter().position(|&far| far == end);
        if distance(self.ends[0]) >= distance(self.ends[1]) { Side::Source } else { Side::Destination }
    }

    /// Whether the copy is left to the driver for being small, and goes through the driver's own staging buffers.
    pub(super) fn takes_driver_staging(&self) -> bool {
        self.reason == Reason::Small && carries(Route::Pipeline, self.ends) && self.ends[1] == End::Pageable
    }

    /// Whether the pipeline beats the driver at this copy only by having more threads.
    pub(super) fn needs_threads(&self) -> bool {
        self.reason == Reason::Pageable
            && matches!(self.merged, Merged::Box(Extent { width, .. }) if width >= STAGED_BYTES)
    }

    /// The route that the copy takes.
    pub const fn route(&self) -> Route {
        self.route
    }
}

pub(super) fn carries(route: Route, ends: [End; 2]) -> bool {
    use End::*;
    let joins = |one, other| ends == [one, other] || ends == [other, one];
    match route {
        Route::Driver => true,
        Route::Kernel => joins(Device, Device) || joins(Device, Pinned),
        Route::Packed => joins(Device, Pinned),
        Route::Pipeline => joins(Pageable, Device) || joins(Pageable, Array),
        Route::Threads => false,
    }
}

const fn forcing(route: Route, is_carried: bool) -> (Route, Reason) {
    if is_carried { (route, Reason::Forced) } else { (Route::Driver, Reason::CannotForce(route)) }
}

/// Up to this size a strided copy crosses the bus in the kernel that turns it, which saves a call.
const DIRECT_BYTES: usize = 64 << 10;
/// Below this size the driver stages pageable memory as fast as the pipeline does. It keeps such an upload with
/// the stream's commands.
pub(super) const STAGED_BYTES: usize = 64 << 10;
/// The rows that cost the driver as much as the extra calls of the pipeline, a launch and the packed route.
const PIPELINE_ROWS: usize = 512;
const KERNEL_ROWS: usize = 2048;
const PACKED_ROWS: usize = 6144;
/// The bus carries packets of up to about this size.
const PACKET_BYTES: usize = 128;

const fn rows(layout: &Pitched) -> usize {
    layout.extent().height.saturating_mul(layout.extent().depth)
}

/// Whether the copy engine's cost for each row and slice hides behind their time on the bus.
fn is_wide(transfer: &Transfer) -> bool {
    let (width, extent) = (transfer.src().layout.row_bytes(), transfer.extent());
    let is_whole_packets =
        width.is_multiple_of(PACKET_BYTES) && unit_bytes(transfer.src(), transfer.dst()) == WORD_BYTES;
    width >= PACKET_BYTES * if is_whole_packets { 2 } else { 4 }
        && (extent.depth == 1 || width * extent.height >= 32 * PACKET_BYTES)
}

fn fastest(transfer: &Transfer, ends: [End; 2]) -> (Route, Reason) {
    let layout = &transfer.src().layout;
    if carries(Route::Pipeline, ends) {
        if layout.packed_bytes() < STAGED_BYTES && rows(layout) <= PIPELINE_ROWS {
            (Route::Driver, Reason::Small)
        } else {
            (Route::Pipeline, Reason::Pageable)
        }
    } else if !carries(Route::Kernel, ends) {
        (Route::Driver, Reason::OnlyRoute)
    } else if rows(layout) == 1 {
        (Route::Driver, Reason::Contiguous)
    } else if ends.contains(&End::Pinned) {
        across_the_bus(transfer)
    } else {
        (Route::Kernel, Reason::PerRow)
    }
}

fn across_the_bus(transfer: &Transfer) -> (Route, Reason) {
    let is_upload = transfer.src().is_on_host();
    let pinned = if is_upload { &transfer.src().layout } else { &transfer.dst().layout };
    if is_wide(transfer) {
        (Route::Driver, Reason::WideRows)
    } else if rows(pinned) <= KERNEL_ROWS {
        (Route::Driver, Reason::Small)
    } else if !pinned.is_contiguous() {
        // Each row is a packet of its own either way. A kernel only keeps more short reads in flight.
        if is_upload && pinned.row_bytes() < PACKET_BYTES / 2 {
            (Route::Kernel, Reason::PerRow)
        } else {
            (Route::Driver, Reason::PinnedGaps)
        }
    } else if fills_bus(transfer) {
        (Route::Kernel, Reason::PerRow)
    } else if rows(pinned) <= PACKED_ROWS {
        (Route::Driver, Reason::Small)
    } else {
        (Route::Packed, Reason::SmallUnits)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (width, counts) = match self.merged {
            Merged::Box(Extent { width, height, depth }) => {
                (width, vec![(height, " rows"), (depth, " slices")])
            }
            Merged::Strided(run_bytes, lengths) => (run_bytes, lengths.map(|length| (length, "")).to_vec()),
        };
        write!(f, "{}: {width} B", self.route)?;
        counts
            .iter()
            .filter(|(count, _)| *count != 1)
            .try_for_each(|(count, name)| write!(f, " x {count}{name}"))?;
        let [src, dst] = self.ends.map(End::name);
        write!(f, " from {src} to {dst}, because ")?;
        f.write_str(match self.reason {
            Reason::Empty => "there is nothing to copy",
            Reason::Forced => "that route is forced",
            Reason::CannotForce(route) => {
                return write!(f, "the forced {route} route does not join these ends");
            }
            Reason::NoKernels => "the kernels did not load",
            Reason::OnlyRoute => "no other route joins these ends",
            Reason::Contiguous => "neither end has gaps",
            Reason::Small => "the copy is too small to repay another route",
            Reason::PinnedGaps => "rows with gaps between them cross the bus one by one on any route",
            Reason::WideRows => "rows this wide fill the bus",
            Reason::PerRow => "the driver pays for each row",
            Reason::SmallUnits => "these rows would cross the bus in small pieces",
            Reason::Pageable => "the driver would stage it on one thread",
            Reason::NoBlock => "no driver call can say these strides",
            Reason::TurnedOnDevice => "the far end crosses best in its own order",
            Reason::OnHost => "both ends are on the host",
        })?;
        self.cause.iter().try_for_each(|cause| write!(f, ": {cause}"))
    }
}

#[cfg(test)]
mod tests;
