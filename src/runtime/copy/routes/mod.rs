//! One file for each [`Route`](crate::Route). Besides those, `launched`, `bundle` and `joined` serve batches, `indexed` serves
//! lists of indices, `values` carries the crate's own bytes, and `deferred` leaves a download to the end of its scope.
//!
//! # Safety
//! The unsafe functions here have one contract. The ends of each copy have been looked up in the call's context. Each lies in
//! the work's uses, or is memory of the route's own that lasts until its steps have finished. A slice stays borrowed as
//! `Dispatch::submit` demands.

mod bundle;
mod deferred;
mod driver;
pub(super) mod indexed;
mod joined;
pub(super) mod kernel;
pub(super) mod launched;
mod packed;
mod pipeline;
pub(super) mod threads;
pub(super) mod values;

use super::indexed::IndexedMove;
use super::moves::{Members, Move, SIDES};
use super::plan::{self, Role, Situation, Together};
use crate::runtime::context::Route;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;

/// Queues a copy by the route that is planned for it.
#[inline]
pub(super) unsafe fn run(call: &Call, copy: &Move, role: Role) -> Result<(), Error> {
    // SAFETY: the ends last, and the route carries the copy.
    unsafe { take(plan::route(copy, &Situation::of(call, copy, role)?), call, copy, role) }
}

/// The `route` has been planned for the copy.
#[inline]
unsafe fn take(route: Option<Route>, call: &Call, copy: &Move, role: Role) -> Result<(), Error> {
    // SAFETY: the ends last, and the route carries the copy.
    unsafe {
        match route {
            Some(Route::Driver) => driver::copy(call, copy, role == Role::Whole),
            Some(Route::Kernel) => kernel::copy(call, copy),
            Some(Route::Packed) => packed::copy(call, copy),
            Some(Route::Pipeline) => pipeline::copy(call, copy),
            Some(Route::Threads) => threads::copy(call, copy),
            None => deferred::copy(call, &Members::one(*copy)),
        }
    }
}

/// Queues copies of which none touches what another writes, in as few calls as pays.
pub(super) unsafe fn run_all(call: &Call, all: &[Members], role: Role) -> Result<(), Error> {
    if let [only] = all
        && let [[0, 0]] = *only.shifts
    {
        // SAFETY: the ends last.
        return unsafe { run(call, &only.like, role) };
    }
    // SAFETY: the ends last.
    unsafe { run_with_lists(call, &Vec::from_iter(all), &[], role) }
}

/// [`run_all`], whose launch also carries out the `indexed` copies.
unsafe fn run_with_lists(
    call: &Call,
    all: &[&Members],
    indexed: &[&IndexedMove],
    role: Role,
) -> Result<(), Error> {
    let each_role = if role == Role::Whole { Role::Member } else { role };
    let mut launched = Vec::new();
    let mut bundled = [Vec::new(), Vec::new()];
    let mut apart = Vec::new();
    // SAFETY: the ends last, and each member goes a way that has been planned for it.
    unsafe {
        for &members in all {
            match plan::together(members, &Situation::of(call, &members.like, each_role)?) {
                Together::Launch => launched.push(members),
                Together::Bundle(host) => bundled[host as usize].push(members),
                Together::Deferred => deferred::copy(call, members)?,
                Together::Joined => apart.extend(joined::copy(call, members)?),
                Together::Apart => apart.push(members.only(&members.shifts)),
            }
        }
        let is_last = role == Role::Whole && launched.len() == all.len();
        launched::copy_all(call, &launched, indexed, is_last)?;
        let mut by_driver = Vec::new();
        for mut member in apart.iter().flat_map(Members::iter) {
            member.look_up_slices(call.context(), call.has_borrows())?;
            match plan::route(&member, &Situation::of(call, &member, each_role)?) {
                Some(Route::Driver) if member.is_block() => member.try_for_each_block(&mut |block| {
                    by_driver.push(block);
                    Ok(())
                })?,
                route => take(route, call, &member, each_role)?,
            }
        }
        driver::copy_all(call, by_driver)?;
        SIDES.into_iter().try_for_each(|host| bundle::copy(call, &bundled[host as usize], host))
    }
}
