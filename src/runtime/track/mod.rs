//! Which earlier uses of an allocation a new use must come after. Nothing here calls the driver.
//!
//! # The scheme
//!
//! An [`Access`] is a [`Footprint`], the bytes that a piece of work touches, and a [`Usage`], what it does
//! with them. Two accesses conflict if their footprints overlap and their usages do not go together.
//!
//! A [`Fence`] is the place in a stream at which a piece of work ends. The [`History`] of an allocation holds
//! the accesses that may still be running, each with its fence. It answers an access with the fences of those
//! that conflict, and the caller makes its work wait for them. It stays small in three ways:
//!
//! - A use that is known to have finished is forgotten.
//! - A write replaces the uses whose bytes it covers. If it came after them, whatever conflicts with them
//!   conflicts with it.
//! - Of very many uses on one stream, the oldest are merged into one that spans them. That can add a wait, and
//!   never loses one. Uses behind a wait for a value stay apart, since a wait for them might never end.
//!
//! Between asking and recording, the caller talks to the driver, which may block. So it holds no lock, but a
//! [`Reservation`] on its accesses. A reservation waits for the earlier reservations that conflict with it, and for no others.
//! That makes asking and recording one step for every thread that could tell the difference. Two reservations that
//! both rest on borrows never wait for each other: the compiler has kept their bytes apart, even where their
//! footprints, which may be too wide, overlap.
//!
//! A graph would make the same thousand reservations at every launch. So, while it holds one, it can be *granted* that access
//! on its [`Lease`], which has one fence for all its grants. A reservation that conflicts with a grant *recalls* it: the lease's
//! latest fence enters the history, and the holder reserves that access again. A mere wait only reads that fence.

mod access;
mod history;
mod lease;
mod reservation;

pub(crate) use access::{Access, Footprint, Usage};
pub(crate) use history::{Fence, History, keep_latest};
pub(crate) use lease::Lease;
pub(crate) use reservation::{Reservation, Tracker};
