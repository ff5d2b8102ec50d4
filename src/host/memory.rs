//! Linear allocations, and which one an address lies in.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use super::Answer;
use super::block::Block;
use super::objects::Object;
use super::probe::{Ticket, fault};
use super::records::{Allocation, Kind};
use super::state::State;
use super::work::Work;
use crate::raw::{CUDA_ERROR_INVALID_VALUE, CUcontext, CUstream};

impl State {
    pub fn add_allocation(&mut self, context: CUcontext, kind: Kind, block: Arc<Block>) -> usize {
        let address = block.address;
        let allocation = Allocation { kind, block, is_leaving: false, is_read_only: false };
        self.allocations.add_at(address, context, allocation, Ticket::issue())
    }

    pub fn allocate_in_order(&mut self, len: usize, stream: CUstream) -> Answer<usize> {
        let context = self.stream_context(stream)?;
        self.refuse_if_restricted(context)?;
        if len == 0 {
            return Ok(0);
        }
        let block = Block::new(len)?;
        block.is_usable.store(false, Ordering::Relaxed);
        self.enqueue(stream, Vec::new(), Work::Allocate(Arc::downgrade(&block)))?;
        Ok(self.add_allocation(context, Kind::Device, block))
    }

    pub fn free(&mut self, address: usize, kinds: &'static [Kind]) -> Answer {
        let context = self.current_unrestricted()?;
        if address == 0 {
            return Ok(());
        }
        let block = self.block_to_free(context, address, kinds)?;
        self.free_when_idle(context, &[block], move |state| {
            // Another thread may have freed it during the wait.
            state.block_to_free(context, address, kinds)?;
            state.allocations.free(address).map(drop)
        })
    }

    pub fn free_in_order(&mut self, address: usize, stream: CUstream) -> Answer {
        let context = self.stream_context(stream)?;
        self.refuse_if_restricted(context)?;
        if address == 0 {
            return Ok(());
        }
        let block = self.block_to_free(context, address, &[Kind::Device])?;
        self.enqueue(stream, Vec::new(), Work::Free(block))?;
        let allocation = self.allocations.object(address)?;
        allocation.value.is_leaving = true;
        allocation.stop_counting();
        Ok(())
    }

    /// Makes the running call wait for the context's work, and then `free` the owner of `blocks`.
    pub fn free_when_idle(
        &mut self,
        context: CUcontext,
        blocks: &[Weak<Block>],
        free: impl FnOnce(&mut Self) -> Answer + Send + 'static,
    ) -> Answer {
        let barrier = self.queue.barrier_for_free(context, blocks);
        self.awaited = Some(barrier);
        self.afterwards = Some(Box::new(move |state| {
            // The context may have failed during the wait, and even be gone.
            if state.contexts.live.get(&context.0).is_none_or(|context| context.failure.is_some()) {
                state.queue.result(barrier)?;
            }
            free(state)?;
            state.report_dangling_textures();
            Ok(())
        }));
        Ok(())
    }

    /// Only the owning context may free: after a double free the address may be another context's.
    fn block_to_free(&mut self, context: CUcontext, address: usize, kinds: &[Kind]) -> Answer<Weak<Block>> {
        if self.allocation_at(address).is_some_and(|found| !kinds.contains(&found.value.kind)) {
            fault(format_args!("the memory at {address:#x} is of another kind"));
            return Err(CUDA_ERROR_INVALID_VALUE);
        }
        match self.allocations.check_free_in(context, address)? {
            Allocation { is_leaving: false, block, .. } => Ok(Arc::downgrade(block)),
            _ => Err(self.allocations.double_free(address)),
        }
    }

    /// The allocation that holds an address of the host or of the device.
    pub fn allocation_at(&self, address: usize) -> Option<&Object<Allocation>> {
        let (_, allocation) = self.allocations.live.range(..=address).next_back()?;
        allocation.value.block.offset(address).map(|_| allocation)
    }
}
