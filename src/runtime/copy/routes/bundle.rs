//! Small members of a batch whose slices are packed together, so that few calls move them all.

use super::pipeline::{self, Chunk, Flow};
use super::run_all;
use crate::kernels::WORD_BYTES;
use crate::runtime::copy::moves::{Members, Reach, Scratch};
use crate::runtime::copy::plan::Role;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;
use crate::threads::{self, Pieces, Shuffles};
use crate::violation::Side;

/// The members that fit one staging buffer. There each kind is a stack that starts on a word.
struct Bundle<'a> {
    members: Vec<Members<'a>>,
    host: Side,
    /// The side in whose order each member is packed.
    order: Side,
}

/// Each member has a slice on the `host` side, and fits half a staging buffer.
pub(super) unsafe fn copy(call: &Call, all: &[&Members], host: Side) -> Result<(), Error> {
    let order = pipeline::order(call, host);
    let buffer_bytes = call.context().copy_resources().pinned.buffer_bytes;
    let mut bundles = Vec::<Bundle>::new();
    let mut room = 0;
    let mut flow = Flow { host, bytes: 0, cost: 0, may_launch: false };
    for members in all {
        let each = members.like.mapping.bytes(order);
        let mut left = &members.shifts[..];
        flow.bytes += members.bytes(order);
        flow.cost = flow.cost.saturating_add(threads::cost(&members.like.mapping).saturating_mul(left.len()));
        while !left.is_empty() {
            if each > room {
                bundles.push(Bundle { members: Vec::new(), host, order });
                room = buffer_bytes;
            }
            let dealt;
            (dealt, left) = left.split_at(left.len().min(room / each));
            room -= (dealt.len() * each).next_multiple_of(WORD_BYTES);
            bundles.last_mut().into_iter().for_each(|bundle| bundle.members.push(members.only(dealt)));
        }
    }
    // SAFETY: the ends last, and each bundle fits a buffer.
    if bundles.is_empty() { Ok(()) } else { unsafe { pipeline::pipe(call, flow, bundles.into_iter()) } }
}

impl<'a> Bundle<'a> {
    fn room(&self, members: &Members) -> usize {
        members.bytes(self.order).next_multiple_of(WORD_BYTES)
    }

    /// The steps between `staging` and the ends on one `side`.
    fn steps(&self, mut staging: Scratch, side: Side) -> impl Iterator<Item = Members<'a>> {
        self.members.iter().map(move |members| {
            let [first, second] = members.by_way_of(self.order, staging);
            staging = staging.after(self.room(members));
            if side == Side::Source { first } else { second }
        })
    }
}

impl Chunk for Bundle<'_> {
    fn bytes(&self) -> usize {
        self.members.iter().map(|members| self.room(members)).sum()
    }

    fn packing(&self, staging: Scratch, _: bool) -> impl Pieces {
        let mut shuffles = Shuffles::default();
        self.steps(staging, self.host).for_each(|step| shuffles.push(&step.like.mapping, step.starts()));
        shuffles
    }

    unsafe fn cross(&self, call: &Call, staging: Scratch, _: bool) -> Result<(), Error> {
        // SAFETY: the ends last, and each step has its own part of `staging`.
        unsafe { run_all(call, &Vec::from_iter(self.steps(staging, self.host.other())), Role::Step) }
    }

    unsafe fn queue_as_it_lies(&self, call: &Call) -> Result<(), Error> {
        let mut members = self.members.clone();
        members.iter_mut().for_each(|members| members.like.reach[self.host as usize] = Reach::DriverOnly);
        // SAFETY: the ends last, and the driver reaches any slice.
        unsafe { run_all(call, &members, Role::Step) }
    }
}
