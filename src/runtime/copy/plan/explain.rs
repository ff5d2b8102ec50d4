//! Saying which route a copy takes, and why.

use std::fmt;

use super::{Role, Selecting, Situation, Together};
use crate::runtime::context::{Context, Route};
use crate::runtime::copy::indexed::IndexedMove;
use crate::runtime::copy::moves::{Members, Reach};
use crate::runtime::error::Error;
use crate::runtime::submit::Backlog;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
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
    Crowded,
    HostOnly,
    NoBlock,
    TurnedOnDevice,
    OnHost,
    HostWouldWait,
    PerBox,
    PerIndex,
    FarFromIndices,
}

/// The route of one copy, and the reason for it. It prints as one line. [`Context::plan`] makes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    route: Route,
    reason: Reason,
    ends: Option<[Reach; 2]>,
    /// The bytes of a run, the length of each merged axis, and the number of boxes.
    sizes: Vec<usize>,
    /// Why the kernels did not load, where that decided the route.
    cause: Option<Error>,
}

impl Plan {
    /// That of the largest of `all`, whose ends have been looked up in `context`.
    pub(in crate::runtime::copy) fn new(all: &[Members], context: &Context) -> Self {
        let Some(members @ Members { like, .. }) = all.iter().max_by_key(|members| members.like.bytes())
        else {
            return Self {
                route: Route::Driver,
                reason: Reason::Empty,
                ends: None,
                sizes: vec![0],
                cause: None,
            };
        };
        let situation = Situation::blocking(context, like, Role::Whole);
        let (route, reason) =
            match (members.shifts.len() > 1 || all.len() > 1).then(|| super::together(members, &situation)) {
                Some(Together::Launch) => (Route::Kernel, Reason::PerBox),
                Some(Together::Bundle(_)) => (Route::Pipeline, Reason::PerBox),
                _ => super::choose(like, &situation).expect("a blocking call defers nothing"),
            };
        let lengths = like.mapping.axes().iter().map(|axis| axis.length).chain([members.shifts.len()]);
        let sizes =
            [like.mapping.run_bytes].into_iter().chain(lengths.filter(|&length| length > 1)).collect();
        let cause = context.copy_resources().load_error().filter(|_| reason == Reason::NoKernels).cloned();
        Self { route, reason, ends: Some(like.reach), sizes, cause }
    }

    pub(in crate::runtime::copy) fn of_picked(indexed: &IndexedMove, context: &Context) -> Self {
        let count = indexed.selection.picks().map(|pick| pick.axis.length).product();
        let plan = Self::new(
            &[Members { like: indexed.each(), shifts: vec![[0; 2]; usize::min(count, 2)].into() }],
            context,
        );
        let (route, reason) = match super::selecting(indexed, context, true, || Ok(Backlog::None)) {
            Ok(Selecting::Launch) => (Route::Kernel, Reason::PerIndex),
            Ok(Selecting::StageOnDevice(_)) => (Route::Packed, Reason::FarFromIndices),
            _ => (plan.route, plan.reason),
        };
        let lengths = indexed.selection.each.levels().map(|axis| axis.length);
        Self {
            route,
            reason,
            sizes: lengths.chain([count]).collect(),
            cause: plan.cause.filter(|_| reason == plan.reason),
            ..plan
        }
    }

    /// The route that the copy takes.
    pub const fn route(&self) -> Route {
        self.route
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} B", self.route, self.sizes[0])?;
        self.sizes[1..].iter().try_for_each(|length| write!(f, " x {length}"))?;
        if let Some([src, dst]) = self.ends.map(|ends| ends.map(name)) {
            write!(f, " from {src} to {dst}")?;
        }
        f.write_str(", because ")?;
        f.write_str(match self.reason {
            Reason::Empty => "there is nothing to copy",
            Reason::Forced => "that route is forced",
            Reason::CannotForce(route) => {
                return write!(f, "the forced {route} route does not join these ends");
            }
            Reason::NoKernels if self.cause.is_some() => "the kernels did not load",
            Reason::NoKernels => "kernels are turned off",
            Reason::OnlyRoute => "no other route joins these ends",
            Reason::Contiguous => "neither end has gaps",
            Reason::Small => "the copy is too small to repay another route",
            Reason::PinnedGaps => "rows with gaps between them cross the bus one by one on any route",
            Reason::WideRows => "rows this wide fill the bus",
            Reason::PerRow => "the driver pays for each row",
            Reason::PerBox => "the driver pays for each box",
            Reason::PerIndex => "a kernel reads the indices",
            Reason::FarFromIndices => "a kernel reads the indices, and does not reach both ends",
            Reason::SmallUnits => "these rows would cross the bus in small pieces",
            Reason::Pageable => "the driver would stage it on one thread",
            Reason::Crowded => "other programs keep the cores busy",
            Reason::HostOnly => {
                "only the host may touch this slice; a pinned buffer itself is copied directly"
            }
            Reason::NoBlock => "no driver call can say these strides",
            Reason::TurnedOnDevice => "the far end crosses best in its own order",
            Reason::OnHost => "both ends are on the host",
            Reason::HostWouldWait => "the host would have to wait for the stream",
        })?;
        self.cause.iter().try_for_each(|cause| write!(f, ": {cause}"))
    }
}

const fn name(reach: Reach) -> &'static str {
    match reach {
        Reach::Device => "the device",
        Reach::Pinned | Reach::PinnedSlice => "pinned memory",
        Reach::Pageable => "pageable memory",
        Reach::HostOnly => "a slice that the device reaches",
        Reach::DriverOnly => "memory out of this context's reach",
        Reach::Array => "an array",
    }
}
