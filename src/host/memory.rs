//! Linear allocations, and which one an address lies in.

use std::sync::Arc;

use super::Answer;
use super::block::Block;
use super::probe::{Ticket, fault};
use super::state::{Object, State};
use crate::raw::CUDA_ERROR_INVALID_VALUE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Device,
    Pinned,
    Managed,
}

pub(super) struct Allocation {
    pub kind: Kind,
    pub block: Arc<Block>,
}

impl State {
    pub fn allocate(&mut self, kind: Kind, len: usize) -> Answer<usize> {
        let context = self.current()?;
        let block = Block::new(len)?;
        Ok(self.allocations.add_at(block.address, context, Allocation { kind, block }, Ticket::issue()))
    }

    /// Only the owning context may free: after a double free the address may be another context's.
    pub fn free(&mut self, address: usize, pinned: bool) -> Answer {
        let context = self.current()?;
        if address == 0 {
            return Ok(());
        }
        if self.allocation_at(address).is_some_and(|found| (found.value.kind == Kind::Pinned) != pinned) {
            fault(format_args!("the memory at {address:#x} is of another kind"));
            return Err(CUDA_ERROR_INVALID_VALUE);
        }
        self.allocations.free_in(context, address)?;
        self.report_dangling_textures();
        Ok(())
    }

    pub fn allocation_at(&self, address: usize) -> Option<&Object<Allocation>> {
        let (_, allocation) = self.allocations.live.range(..=address).next_back()?;
        (address < allocation.value.block.end()).then_some(allocation)
    }
}
