//! Picking a route from the facts about a copy. A route then chooses its own steps. Nothing here queues work.

mod explain;

pub use explain::Plan;
use explain::Reason;

use super::indexed::IndexedMove;
use super::moves::{Members, Move, Reach, SIDES};
use crate::block::Transfer;
use crate::geometry::Mapping;
use crate::kernels::{self, WORD_BYTES};
use crate::runtime::context::{Context, Route};
use crate::runtime::error::Error;
use crate::runtime::submit::{Backlog, Call};
use crate::view::Memory;
use crate::violation::Side;

/// Up to this size a tensor crosses the bus in the kernel that turns it, which saves a call.
const DIRECT_BYTES: usize = 64 << 10;
/// Below this size the driver stages pageable memory as fast as the pipeline does, and does not wait for the stream.
const STAGED_BYTES: usize = 64 << 10;
/// The rows that cost the driver as much as the extra calls of the pipeline, a launch and the packed route.
const PIPELINE_ROWS: usize = 512;
const KERNEL_ROWS: usize = 2048;
const PACKED_ROWS: usize = 6144;
/// The bus carries packets of up to about this size.
const PACKET_BYTES: usize = 128;
/// Below this size, a call of its own costs a member of a batch more than a better route can save.
const OWN_CALL_BYTES: usize = 1 << 20;

/// Below this size, making a member for each index costs the host more than a step on the device costs.
const DEVICE_STAGED_BYTES: usize = 4 << 10;

/// What a copy is to the call that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// The user asked for it, and for nothing else.
    Whole,
    /// The user asked for it among others.
    Member,
    /// A route makes it, with staging memory at one end.
    Step,
    /// The step of the packed route in which the far end crosses as it lies.
    Crossing,
}

/// What bears on a route, beside the copy itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct Situation {
    role: Role,
    has_kernels: bool,
    forced: Option<Route>,
    is_blocking: bool,
    is_in_scope: bool,
    backlog: Backlog,
    /// Whether other programs keep taking the cores of our threads.
    is_crowded: bool,
    pinned_buffer_bytes: usize,
}

impl Situation {
    /// That of a blocking call.
    #[inline]
    pub fn blocking(context: &Context, copy: &Move, role: Role) -> Self {
        let copy_resources = context.copy_resources();
        Self {
            role,
            has_kernels: copy_resources.kernels().is_some(),
            forced: copy_resources.options.forced.filter(|_| matches!(role, Role::Whole | Role::Member)),
            is_blocking: true,
            is_in_scope: false,
            backlog: Backlog::None,
            is_crowded: copy.reach.contains(&Reach::Pageable)
                && !is_small(copy)
                && copy_resources.pool.pace().is_crowded(),
            pinned_buffer_bytes: copy_resources.pinned.buffer_bytes,
        }
    }

    #[inline]
    pub fn of(call: &Call, copy: &Move, role: Role) -> Result<Self, Error> {
        // Asking the stream takes a microsecond, and matters only where the host's threads might have to wait for it.
        let may_wait = copy.reach[1].is_slice() || copy.reach[0].is_slice() && copy.ends[1].is_on_host();
        let backlog = if may_wait { call.backlog()? } else { Backlog::None };
        let blocking = Self::blocking(call.context(), copy, role);
        Ok(Self { is_blocking: call.is_blocking(), is_in_scope: call.is_in_scope(), backlog, ..blocking })
    }
}

/// Whether [`route`] is sure to pick the driver: the copy has no gaps and no host slice, and an end on the device.
#[inline]
pub(super) fn is_one_flat_call(block: &Transfer, context: &Context) -> bool {
    let ends = [block.src().memory, block.dst().memory];
    matches!(ends, [Memory::Device, Memory::Device | Memory::Pinned] | [Memory::Pinned, Memory::Device])
        && block.flat_bytes().is_some()
        && context.copy_resources().options.forced.is_none()
}

/// The route of one copy. `None` leaves a download to the end of its scope.
#[inline]
pub(super) fn route(copy: &Move, situation: &Situation) -> Option<Route> {
    choose(copy, situation).map(|(route, _)| route)
}

fn choose(copy: &Move, situation: &Situation) -> Option<(Route, Reason)> {
    let is_block = copy.is_block();
    let is_on_host = copy.is_on_host() == [true; 2];
    let has_slice = copy.reach.iter().any(|reach| reach.is_slice());
    let Situation { has_kernels, backlog, .. } = *situation;

    // First what keeps the caller from a wait that might never end, and the device from a slice.
    if is_on_host && !situation.is_blocking && (!has_slice || backlog == Backlog::Stall) {
        let launches = has_kernels && copy.reach == [Reach::Pinned; 2] && copy.mapping.run_count() > 1;
        return Some((if launches { Route::Kernel } else { Route::Packed }, Reason::HostWouldWait));
    }
    let cannot_wait = match copy.reach[1] {
        Reach::HostOnly => backlog != Backlog::None,
        Reach::Pageable => backlog == Backlog::Stall,
        _ => false,
    };
    if cannot_wait && !is_on_host {
        // The driver's own download into pageable memory blocks, however small it is.
        let defers = situation.is_in_scope && !copy.has_packed_video();
        return (!defers).then_some((Route::Driver, Reason::HostWouldWait));
    }
    if copy.has_packed_video() && !is_block {
        return Some((Route::Driver, Reason::OnlyRoute));
    }
    if copy.reach.contains(&Reach::HostOnly) {
        return Some((if is_on_host { Route::Threads } else { Route::Pipeline }, Reason::HostOnly));
    }

    let (route, reason) = match situation.forced {
        Some(route) if carries(route, copy) => (route, Reason::Forced),
        Some(route) => (Route::Driver, Reason::CannotForce(route)),
        None if is_on_host => (Route::Threads, Reason::OnHost),
        None if copy.reach.contains(&Reach::Pageable) => with_pageable(copy, is_block, situation),
        None if is_block => of_block(copy),
        None if carries(Route::Kernel, copy)
            && (copy.reach == [Reach::Device; 2] || copy.bytes() <= DIRECT_BYTES) =>
        {
            (Route::Kernel, Reason::NoBlock)
        }
        None => (Route::Packed, Reason::TurnedOnDevice),
    };
    Some(match route {
        Route::Kernel | Route::Packed if !has_kernels => (Route::Driver, Reason::NoKernels),
        Route::Packed if situation.role == Role::Crossing => {
            (if carries(Route::Kernel, copy) { Route::Kernel } else { Route::Driver }, reason)
        }
        _ => (route, reason),
    })
}

fn carries(route: Route, copy: &Move) -> bool {
    let is_on_host = copy.is_on_host() == [true; 2];
    let has_pageable = copy.reach.contains(&Reach::Pageable);
    match route {
        Route::Driver => true,
        Route::Kernel => copy.reach.iter().all(|reach| reach.suits_kernels()),
        Route::Packed => {
            !is_on_host && !has_pageable && copy.reach != [Reach::Device; 2] && !copy.has_packed_video()
        }
        Route::Pipeline => has_pageable && !is_on_host,
        Route::Threads => is_on_host,
    }
}

fn is_small(copy: &Move) -> bool {
    copy.bytes() < STAGED_BYTES && copy.mapping.run_count() <= PIPELINE_ROWS
}

fn with_pageable(copy: &Move, is_block: bool, situation: &Situation) -> (Route, Reason) {
    match is_block {
        true if copy.reach.contains(&Reach::DriverOnly) => (Route::Driver, Reason::OnlyRoute),
        true if is_small(copy) => (Route::Driver, Reason::Small),
        // With rows this wide, only its threads make the pipeline faster.
        true if situation.is_crowded && copy.mapping.run_bytes >= STAGED_BYTES => {
            (Route::Driver, Reason::Crowded)
        }
        _ => (Route::Pipeline, Reason::Pageable),
    }
}

fn of_block(copy: &Move) -> (Route, Reason) {
    let mapping = &copy.mapping;
    match copy.reach {
        // The copy engine writes lines that a core has cached at half the speed of a kernel.
        [Reach::Device, Reach::Pinned]
            if copy.is_cached
                && mapping.run_count() == 1
                && kernels::fills_bus(mapping, Side::Destination) =>
        {
            (Route::Kernel, Reason::Contiguous)
        }
        _ if mapping.run_count() == 1 => (Route::Driver, Reason::Contiguous),
        [Reach::Device, Reach::Device] if mapping.axes().len() == 1 && is_small(copy) => {
            (Route::Driver, Reason::Small)
        }
        [Reach::Device, Reach::Device] => (Route::Kernel, Reason::PerRow),
        [Reach::Device, Reach::Pinned] => across_the_bus(mapping, Side::Destination, true),
        [Reach::Pinned, Reach::Device] => across_the_bus(mapping, Side::Source, true),
        [Reach::PinnedSlice, Reach::Device] => across_the_bus(mapping, Side::Source, false),
        _ => (Route::Driver, Reason::OnlyRoute),
    }
}

/// Whether the copy engine's cost for each row and slice hides behind their time on the bus.
fn is_wide(mapping: &Mapping) -> bool {
    let is_whole_packets =
        mapping.run_bytes.is_multiple_of(PACKET_BYTES) && mapping.unit_bytes(WORD_BYTES) == WORD_BYTES;
    let has_large_slices = match mapping.axes() {
        [rows, _] => mapping.run_bytes * rows.length >= 32 * PACKET_BYTES,
        _ => true,
    };
    mapping.run_bytes >= PACKET_BYTES * if is_whole_packets { 2 } else { 4 } && has_large_slices
}

fn across_the_bus(mapping: &Mapping, host: Side, kernels_reach_it: bool) -> (Route, Reason) {
    if is_wide(mapping) {
        (Route::Driver, Reason::WideRows)
    } else if mapping.run_count() <= KERNEL_ROWS {
        (Route::Driver, Reason::Small)
    } else if mapping.span(host).len() > mapping.bytes(host) {
        // Each row is a packet of its own either way. A kernel only keeps more short reads in flight.
        if kernels_reach_it && host == Side::Source && mapping.run_bytes < PACKET_BYTES / 2 {
            (Route::Kernel, Reason::PerRow)
        } else {
            (Route::Driver, Reason::PinnedGaps)
        }
    } else if kernels_reach_it && kernels::fills_bus(mapping, host) {
        (Route::Kernel, Reason::PerRow)
    } else if mapping.run_count() <= PACKED_ROWS {
        (Route::Driver, Reason::Small)
    } else {
        (Route::Packed, Reason::SmallUnits)
    }
}

/// How some members of a batch that has several are carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Together {
    /// In one launch with all others of this kind.
    Launch,
    /// Packed into the pipeline's chunks, with all others whose slice is on this side.
    Bundle(Side),
    /// Left to the end of their scope.
    Deferred,
    /// As one tensor, as far as they are evenly spaced.
    Joined,
    /// Each by its own route.
    Apart,
}

pub(super) fn together(members: &Members, situation: &Situation) -> Together {
    let like = &members.like;
    let is_on_host = like.is_on_host() == [true; 2];
    let is_small = like.bytes() < OWN_CALL_BYTES;
    let allows = |route| situation.forced.is_none_or(|forced| forced == route);
    // What was found out about the first slice says nothing of the others.
    if let Some(host) = SIDES.into_iter().find(|&side| like.reach[side as usize].is_slice()) {
        let may_pack = is_small
            && like.bytes() <= situation.pinned_buffer_bytes / 2
            && !is_on_host
            && allows(Route::Pipeline);
        return match (host, situation.backlog) {
            _ if !may_pack => Together::Apart,
            (Side::Source, _) | (_, Backlog::None) => Together::Bundle(host),
            _ if situation.is_in_scope && !like.has_packed_video() => Together::Deferred,
            _ => Together::Apart,
        };
    }
    if situation.has_kernels && carries(Route::Kernel, like) && !(is_on_host && situation.is_blocking) {
        let launches = allows(Route::Kernel) && (is_small || !kernels::needs_tiles(&like.mapping));
        return if launches { Together::Launch } else { Together::Apart };
    }
    let has_heap = like.ends.iter().any(|end| end.memory == Memory::Host);
    let joins =
        is_small && !is_on_host && !has_heap && situation.forced.is_none() && !like.has_packed_video();
    if joins { Together::Joined } else { Together::Apart }
}

/// Whether a launch finds these members faster in a list of their offsets than by a task for each.
pub(super) fn lists_members(members: &Members) -> bool {
    let (many, small_bytes) =
        if members.like.is_on_host() == [false; 2] { (2048, 2 << 10) } else { (64, 64 << 10) };
    members.shifts.len() > many && members.like.bytes() < small_bytes
}

/// How a copy with indices is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Selecting {
    /// A kernel reads the lists.
    Launch,
    /// The same, with device memory standing in for this side.
    StageOnDevice(Side),
    /// The host reads the lists, and makes a member for each place. It first downloads those that are not in slices.
    Members,
}

/// `backlog` is asked only if the host might have to wait.
pub(super) fn selecting(
    indexed: &IndexedMove,
    context: &Context,
    is_blocking: bool,
    backlog: impl FnOnce() -> Result<Backlog, Error>,
) -> Result<Selecting, Error> {
    let copy_resources = context.copy_resources();
    let IndexedMove { selection, reach, .. } = indexed;
    let mut far_sides = SIDES.into_iter().filter(|&side| !reach[side as usize].suits_kernels());
    let is_far_end_listed = far_sides.clone().any(|side| selection.list(side).is_some());
    let by_kernel = far_sides.next().map_or(Selecting::Launch, Selecting::StageOnDevice);
    if selection.is_checked() {
        let gains = match by_kernel {
            Selecting::Launch => !kernels::needs_tiles(&selection.each),
            _ => !is_far_end_listed && selection.each.bytes(Side::Destination) < DEVICE_STAGED_BYTES,
        };
        let is_on_host = indexed.ends.iter().all(|end| end.is_on_host())
            && (is_blocking || by_kernel != Selecting::Launch);
        let may_launch = copy_resources.kernels().is_some()
            && copy_resources.options.forced.is_none_or(|route| route == Route::Kernel);
        return Ok(if gains && may_launch && !is_on_host { by_kernel } else { Selecting::Members });
    }
    let can_launch = indexed.are_lists_near && copy_resources.list_reader().is_some();
    // Device memory would have to stand in for all of a far tensor, however little of it is selected.
    if (!can_launch || is_far_end_listed) && backlog()? != Backlog::Stall {
        return Ok(Selecting::Members);
    }
    if can_launch { Ok(by_kernel) } else { Err(Error::UnreadableIndices) }
}

/// How a fill is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Filling {
    /// By the driver's own fill.
    Driver,
    /// A kernel copies the first element to all the others.
    Kernel,
    Threads,
    /// Device memory is filled, and copied from.
    Packed,
}

/// `spread` copies one element to those of a fill, which the driver may be able to make in `driver_calls`.
pub(super) fn filling(spread: &Move, driver_calls: Option<usize>, situation: &Situation) -> Filling {
    let has_gaps = spread.mapping.span(Side::Destination).len() > spread.bytes();
    let kernels_reach_it = situation.has_kernels && spread.reach[1].suits_kernels();
    let may_wait = situation.is_blocking || spread.reach[1].is_slice() && situation.backlog == Backlog::None;
    match driver_calls {
        // The driver pays for each row, and a kernel's fill is two launches.
        Some(calls) if !kernels_reach_it || calls == 1 && (!has_gaps || spread.bytes() < STAGED_BYTES) => {
            Filling::Driver
        }
        _ if spread.ends[1].is_on_host() && may_wait => Filling::Threads,
        _ if kernels_reach_it => Filling::Kernel,
        _ => Filling::Packed,
    }
}

#[cfg(test)]
mod tests;
