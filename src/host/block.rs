//! The heap memory behind allocations and arrays.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::Answer;
use crate::raw::CUDA_ERROR_OUT_OF_MEMORY;

/// The alignment of every block, and of the pitches that the back end picks.
pub(super) const ALIGNMENT: usize = 512;
/// The memory that the device claims to have, and so the largest block.
pub(super) const TOTAL_BYTES: usize = 32 << 30;
/// Larger blocks leave their pages untouched, apart from some junk at the start.
const LARGEST_JUNK_BLOCK: usize = 16 << 20;
const JUNK_IN_LARGE_BLOCK: usize = 64 << 10;
const JUNK: u8 = 0xcd;

/// Initialised bytes that are only ever reached through their address.
pub(super) struct Block {
    /// Absent for registered memory, which stays its caller's.
    heap: Option<(NonNull<u8>, Layout)>,
    pub address: usize,
    pub len: usize,
    /// Where the device sees the first byte.
    pub device_address: usize,
    /// False before a stream has reached the block's allocation, and after one has reached its free.
    pub is_usable: AtomicBool,
}

// SAFETY: a block owns its heap memory, and hands out no reference to it.
unsafe impl Send for Block {}
// SAFETY: a shared block only gives its addresses and an atomic flag.
unsafe impl Sync for Block {}

impl Block {
    pub fn new(len: usize) -> Answer<Arc<Self>> {
        Self::with_device_offset(len, 0)
    }

    /// A block whose device address is not its host address. It owns both ranges, so no other memory
    /// can be mistaken for it, but its bytes are only in the first.
    pub fn with_two_addresses(len: usize) -> Answer<Arc<Self>> {
        Self::with_device_offset(len, len.min(TOTAL_BYTES).next_multiple_of(ALIGNMENT) + ALIGNMENT)
    }

    fn with_device_offset(len: usize, offset: usize) -> Answer<Arc<Self>> {
        super::require(len > 0)?;
        let block = (len <= TOTAL_BYTES).then(|| Self::allocate(offset + len)).flatten();
        let mut block = block.ok_or(CUDA_ERROR_OUT_OF_MEMORY)?;
        block.len = len;
        block.device_address += offset;
        Ok(Arc::new(block))
    }

    fn allocate(len: usize) -> Option<Self> {
        // Only a request with small alignment gets zeroed pages that were never touched.
        let large = len > LARGEST_JUNK_BLOCK;
        let (size, alignment) = if large { (len + ALIGNMENT, 1) } else { (len, ALIGNMENT) };
        let layout = Layout::from_size_align(size, alignment).ok()?;
        // SAFETY: the only caller refuses size zero.
        let start =
            NonNull::new(unsafe { if large { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } })?;
        // SAFETY: both lengths are within the allocation.
        unsafe { start.write_bytes(JUNK, if large { JUNK_IN_LARGE_BLOCK } else { len }) };
        let address = start.as_ptr().expose_provenance().next_multiple_of(ALIGNMENT);
        let mut block = Self::registered(address, len);
        block.heap = Some((start, layout));
        Some(block)
    }

    /// Memory that the caller of `cuMemHostRegister` vouches for until it is unregistered.
    pub const fn registered(address: usize, len: usize) -> Self {
        Self { heap: None, address, len, device_address: address, is_usable: AtomicBool::new(true) }
    }

    /// How far into the block an address of the host is.
    pub fn host_offset(&self, address: usize) -> Option<usize> {
        address.checked_sub(self.address).filter(|offset| *offset < self.len)
    }

    /// How far into the block an address of the device is.
    pub fn device_offset(&self, address: usize) -> Option<usize> {
        address.checked_sub(self.device_address).filter(|offset| *offset < self.len)
    }

    /// How far into the block an address of either kind is.
    pub fn offset(&self, address: usize) -> Option<usize> {
        self.host_offset(address).or_else(|| self.device_offset(address))
    }

    pub fn end(&self) -> usize {
        self.address + self.len
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some((start, layout)) = self.heap {
            // SAFETY: `allocate` got this pointer with this layout.
            unsafe { alloc::dealloc(start.as_ptr(), layout) };
        }
    }
}
