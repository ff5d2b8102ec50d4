//! A copy or a fill that a call starts: its ends, how long the call blocks, and its place in the order.

use std::sync::atomic::Ordering::Relaxed;

use cuda_params::Side;
use cuda_params::raw::*;

use super::allocations::{Allocation, Memory, Pinning};
use super::block::Block;
use super::check::Check;
use super::ends::End;
use super::notice::{Notice, Notices};
use super::state::State;
use super::{Watched, driver, is_queued, sanitizer};
use crate::order::{Access, Awaited, Stream, StreamKind, Use, Work};
use crate::rules::OwnRule;

/// Of a batch, the order of so many ends is judged. A longer one is a barrier too.
const MOST_ENDS: usize = 512;

/// What has happened when the call returns, by CUDA's "API synchronization behavior".
#[derive(Clone, Copy, PartialEq)]
enum Returns {
    Queued,
    /// The stream's earlier work is done, and this copy's source has been read into a staging buffer.
    Staged,
    Done,
}

struct KnownEnd {
    end: End,
    memory: Memory,
    /// The one that holds all of it.
    allocation: Option<Allocation>,
}

pub struct Transfer<'a> {
    check: Check<'a>,
    handle: CUstream,
    is_async: bool,
    ends: Vec<KnownEnd>,
    /// None if the work is captured, and so does not run now, or if it joins two devices.
    stream: Option<Stream>,
    returns: Returns,
    /// Some of what it does cannot be followed.
    is_barrier: bool,
    awaited: Option<Awaited>,
}

impl<'a> Transfer<'a> {
    pub const fn new(block: Block<'a>, handle: CUstream, is_async: bool) -> Self {
        let check = Check::new(block);
        Self {
            check,
            handle,
            is_async,
            ends: Vec::new(),
            stream: None,
            returns: Returns::Queued,
            is_barrier: false,
            awaited: None,
        }
    }

    /// On a default stream, a copy between two devices is ordered with all earlier and later work of both.
    fn joins_devices(&self, stream: Stream) -> bool {
        let is_elsewhere = |each: &KnownEnd| match each.end.region.array() {
            Some(_) => matches!(self.check.block, Block::Peer(_)),
            None => {
                each.memory == Memory::Device
                    && driver::is_elsewhere(each.end.region.span().start, stream.context)
            }
        };
        matches!(stream.kind, StreamKind::Legacy | StreamKind::PerThread(_))
            && self.ends.iter().take(MOST_ENDS).any(is_elsewhere)
    }

    fn returns(&self, always_waits: bool) -> Returns {
        let has = |side, is_it: fn(Memory) -> bool| {
            self.ends.iter().any(|each| each.end.side == side && is_it(each.memory))
        };
        let is_from_pageable = has(Side::Source, |memory| memory == Memory::Pageable);
        let is_to_device = !has(Side::Destination, |memory| memory != Memory::Device);
        // The calling thread writes these destinations itself.
        let is_by_the_host = has(Side::Destination, |memory| memory == Memory::Pageable)
            || (has(Side::Source, Memory::is_host) && has(Side::Destination, Memory::is_host))
            || (is_from_pageable && !is_to_device);
        let is_within_device = self.ends.iter().all(|each| each.memory == Memory::Device);
        match self.is_async {
            _ if is_by_the_host => Returns::Done,
            true => Returns::Queued,
            false if always_waits || driver::syncs_memory_operations() => Returns::Done,
            false if is_within_device => Returns::Queued,
            false if is_from_pageable => Returns::Staged,
            false => Returns::Done,
        }
    }
}

impl KnownEnd {
    /// Whether the driver could say nothing against it.
    fn is_plainly_right(&self) -> bool {
        let is_tagged_right = match self.end.tag {
            CU_MEMORYTYPE_HOST => self.memory != Memory::Device,
            CU_MEMORYTYPE_DEVICE => self.memory != Memory::Pageable,
            tag => tag == CU_MEMORYTYPE_UNIFIED,
        };
        is_tagged_right && (self.allocation.is_some() || self.memory == Memory::Pageable)
    }

    fn check_pitch(&self) -> Option<Notice> {
        let given = self.end.pitch?;
        let own = self.allocation?.pitch?;
        // A multiple takes every second row, say.
        (given % own != 0).then(|| {
            let side = self.end.side;
            let problem =
                format!("{side} pitch is {given} B, but cuMemAllocPitch gave this memory a pitch of {own} B");
            Notice::new(OwnRule::AllocationPitch, problem, format!("use {own} B")).with(
                Some(side),
                "pitch",
                given,
                own,
            )
        })
    }

    /// Pageable memory is done with when the call returns.
    fn used(&self) -> Option<Use> {
        let access = if self.end.side == Side::Source { Access::Read } else { Access::Write };
        let used = Use { region: self.end.region, access, is_host_memory: self.memory.is_host() };
        (self.memory != Memory::Pageable && self.end.is_in_stream_order).then_some(used)
    }
}

impl Watched for Transfer<'_> {
    fn before(&mut self, notices: &mut Notices) {
        let mut are_all_known = true;
        let state = State::lock();
        self.check.block.ends(&mut |end| {
            let Some(end) = end else { return are_all_known = false };
            let span = end.region.span();
            let allocation = state
                .allocations
                .at(span.start)
                .filter(|found| end.region.array().is_none() && span.end <= found.end);
            self.ends.push(KnownEnd {
                end,
                memory: allocation.map_or(Memory::Device, |found| found.memory),
                allocation,
            });
        });
        let always_waits = state.syncs_memory_operations;
        drop(state);

        for each in &mut self.ends {
            if each.allocation.is_none() && each.end.region.array().is_none() {
                each.memory = driver::memory_at(each.end.region.span().start);
            }
        }
        let is_batch = matches!(self.check.block, Block::Batch(..) | Block::Member(_));
        if are_all_known && !is_batch && self.ends.iter().all(KnownEnd::is_plainly_right) {
            self.check.by_its_own_rules(notices);
        } else {
            self.check.before(notices);
        }
        for each in &mut self.ends {
            if each.memory == Memory::Pageable && each.end.tag == CU_MEMORYTYPE_DEVICE {
                // If the driver takes it, it is a graph's.
                each.memory = Memory::Device;
            }
            let past_end =
                (each.memory == Memory::Pageable).then(|| sanitizer::check(&each.end.region, each.end.side));
            past_end.flatten().into_iter().chain(each.check_pitch()).for_each(|notice| notices.push(notice));
        }

        self.stream = driver::stream(self.handle).filter(|_| !self.ends.is_empty() || !are_all_known);
        self.returns = self.returns(always_waits);
        let Some(stream) = self.stream else { return };
        if self.joins_devices(stream) {
            self.stream = None;
            State::lock().barrier(stream, notices);
            return notices.judged(false, Vec::new(), stream);
        }
        // It is not known when a batch uses host memory that the driver cannot leave to the device.
        self.is_barrier = !are_all_known
            || self.ends.len() > MOST_ENDS
            || (is_batch && self.returns != Returns::Queued)
            || self.ends.iter().any(|each| {
                each.end.side == Side::Destination && each.memory == Memory::Pinned(Pinning::Other)
            });
        let mut pinned = self.ends.iter().filter(|each| matches!(each.memory, Memory::Pinned(_))).peekable();
        if pinned.peek().is_some() || self.returns != Returns::Queued || self.is_barrier {
            let mut state = State::lock();
            pinned.take(MOST_ENDS).for_each(|each| state.pinned.finish_within(&each.end.region, notices));
            if self.is_barrier {
                state.pinned.finish_all(notices);
            }
            let waits = self.returns != Returns::Queued && !is_batch;
            self.awaited = waits.then(|| state.order.stream_end(stream));
        }
    }

    fn after(&mut self, result: CUresult, notices: &mut Notices) {
        self.check.after(result, notices);
        let Some(stream) = self.stream.filter(|_| is_queued(result)) else { return };
        let uses = Vec::from_iter(self.ends.iter().take(MOST_ENDS).filter_map(KnownEnd::used));
        let is_done = self.awaited.is_some() && self.returns == Returns::Done;
        let origin = (!is_done).then(|| notices.origin(Some(stream), !self.is_async));

        let state = &mut *State::lock();
        let mut conflicts = Vec::new();
        self.awaited.iter().for_each(|awaited| state.wait(awaited, notices));
        let is_judged = match &origin {
            None => state.order.check(stream, Work::Copy(&uses), &mut conflicts),
            Some(origin) => {
                let ticket = state.order.submit(stream, Work::Copy(&uses), origin, &mut conflicts);
                for each in self.ends.iter().filter(|_| !self.is_barrier) {
                    if let (Some(ticket), Some(used), Memory::Pinned(pinning)) =
                        (ticket, each.used(), each.memory)
                        && (used.access == Access::Write || !state.order.may_write_host(&used.region))
                    {
                        origin.is_in_doubt.store(state.order.is_in_doubt(ticket), Relaxed);
                        // SAFETY: the driver has just taken the copy, and the table says how its memory is pinned.
                        unsafe { state.pinned.start(&used, pinning, ticket, origin, notices) };
                    }
                }
                ticket.is_some()
            }
        };
        if self.is_barrier && !is_done {
            state.barrier(stream, notices);
        }
        notices.judged(is_judged, conflicts, stream);
    }

    fn describe(&self) -> String {
        self.check.describe()
    }
}
