//! Checked pieces of work, and the only code that touches the memory they name.

use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use super::block::Block;
use super::kernel::Launch;
use super::semaphore::Semaphore;
use super::{Answer, OrInvalid, require};
use crate::raw::{CUevent, CUhostFn, HostPtr};

/// Bytes in a row, rows and slices. None is zero.
pub(super) type Size = [usize; 3];

/// One end of a piece of work: a box whose rows lie inside its block, or in the caller's pageable memory.
#[derive(Clone)]
pub(super) struct Region {
    start: usize,
    end: usize,
    pitch: usize,
    slice_pitch: usize,
    size: Size,
    block: Option<Weak<Block>>,
}

impl Region {
    /// The box at `base + (z * slice_height + y) * pitch + x`. Without a block, it is the entry's caller
    /// who vouches for the memory until the work has run.
    pub fn new(
        block: Option<&Arc<Block>>,
        base: usize,
        [x, y, z]: [usize; 3],
        (pitch, slice_height): (usize, usize),
        size: Size,
    ) -> Answer<Self> {
        let [width, height, depth] = size;
        let offset = |x: usize, y: usize, z: usize| {
            z.checked_mul(slice_height)?.checked_add(y)?.checked_mul(pitch)?.checked_add(x)
        };
        require(!size.contains(&0))?;
        let start = offset(x, y, z).and_then(|offset| base.checked_add(offset)).or_invalid()?;
        let end =
            offset(width, height - 1, depth - 1).and_then(|span| start.checked_add(span)).or_invalid()?;
        require(base != 0 && block.is_none_or(|block| block.address <= start && end <= block.end()))?;
        // The product fits whenever there is a second slice.
        let slice_pitch = pitch.wrapping_mul(slice_height);
        Ok(Self { start, end, pitch, slice_pitch, size, block: block.map(Arc::downgrade) })
    }

    pub fn is_pageable(&self) -> bool {
        self.block.is_none()
    }

    fn is_freed(&self) -> bool {
        let is_usable = |block: Arc<Block>| block.is_usable.load(Ordering::Relaxed);
        self.block.as_ref().is_some_and(|block| !block.upgrade().is_some_and(is_usable))
    }

    fn rows(&self) -> impl Iterator<Item = *mut u8> {
        let [_, height, depth] = self.size;
        let address = move |y, z| self.start + z * self.slice_pitch + y * self.pitch;
        (0..depth)
            .flat_map(move |z| (0..height).map(move |y| ptr::with_exposed_provenance_mut(address(y, z))))
    }
}

/// Calls its destructor once no caller, graph or launch holds it.
pub(super) struct UserObject {
    pub destroy: CUhostFn,
    pub data: HostPtr,
}

impl Drop for UserObject {
    fn drop(&mut self) {
        type Destructor = unsafe extern "system" fn(*mut std::ffi::c_void);
        // SAFETY: the caller of `cuUserObjectCreate` vouched for the function, which makes no driver call.
        unsafe {
            std::mem::transmute::<*mut (), Destructor>(HostPtr(self.destroy.0).as_ptr())(self.data.as_ptr())
        };
    }
}

/// Stands for the word that a semaphore's wait is blocked on. No memory has this address.
const ANY_SEMAPHORE: usize = 0;

#[derive(Clone)]
pub(super) enum Work {
    Nothing,
    /// The end of a graph's launch.
    Release(#[expect(dead_code, reason = "only dropped")] Vec<Arc<UserObject>>),
    /// Nodes of a graph, which its launch turns into order.
    RecordEvent(CUevent),
    WaitEvent(CUevent),
    Signal(Semaphore, u64),
    WaitSemaphore(Semaphore, u64),
    /// Both ends have one size.
    Copy {
        src: Region,
        dst: Region,
        _staging: Option<Arc<Block>>,
    },
    /// Repeats the low `element_bytes` of `value`; a row is a whole number of elements.
    Fill {
        dst: Region,
        value: u32,
        element_bytes: usize,
    },
    Launch(Arc<Launch>),
    /// The word is four aligned bytes.
    WriteValue {
        word: Region,
        value: u32,
    },
    WaitValue {
        word: Region,
        value: u32,
        holds: fn(u32, u32) -> bool,
    },
    /// The stream reaches an allocation in stream order.
    Allocate(Weak<Block>),
    /// The stream reaches a free in stream order.
    Free(Weak<Block>),
}

pub(super) enum Outcome {
    Done,
    /// The word at this address does not have its value yet.
    Blocked(usize),
    /// Nothing was touched, because the memory at this address is gone.
    Freed(usize),
    /// The allocation at this address has come to its end.
    Released(usize),
}

impl Work {
    /// The same copy from a snapshot of its source.
    pub fn staged(src: Region, dst: Region) -> Answer<Self> {
        let [width, height, depth] = src.size;
        let block = Block::new(width.saturating_mul(height).saturating_mul(depth))?;
        let snapshot = Region::new(Some(&block), block.address, [0; 3], (width, height), src.size)?;
        Self::Copy { src, dst: snapshot.clone(), _staging: None }.run();
        Ok(Self::Copy { src: snapshot, dst, _staging: Some(block) })
    }

    pub fn may_write(&self, address: usize) -> bool {
        match self {
            Self::Copy { dst, .. } | Self::Fill { dst, .. } | Self::WriteValue { word: dst, .. } => {
                dst.start < address + size_of::<u32>() && address < dst.end
            }
            Self::Signal(..) => address == ANY_SEMAPHORE,
            Self::Launch(_) => true,
            _ => false,
        }
    }

    fn regions(&self) -> impl Iterator<Item = &Region> {
        let regions = match self {
            Self::Copy { src, dst, .. } => [Some(src), Some(dst)],
            Self::Fill { dst: only, .. }
            | Self::WriteValue { word: only, .. }
            | Self::WaitValue { word: only, .. } => [Some(only), None],
            _ => [None; 2],
        };
        regions.into_iter().flatten()
    }

    pub fn uses(&self, block: &Weak<Block>) -> bool {
        self.regions().any(|region| region.block.as_ref().is_some_and(|own| own.ptr_eq(block)))
    }

    /// Runs under the back end's lock, so no block is freed meanwhile.
    pub fn run(&self) -> Outcome {
        if let Some(gone) = self.regions().find(|region| region.is_freed()) {
            return Outcome::Freed(gone.start);
        }
        match self {
            Self::Nothing | Self::Release(_) | Self::RecordEvent(_) | Self::WaitEvent(_) => {}
            Self::Launch(launch) => launch.run(),
            Self::Signal(semaphore, count) => semaphore.signal(*count),
            Self::WaitSemaphore(semaphore, count) => {
                if !semaphore.passes(*count) {
                    return Outcome::Blocked(ANY_SEMAPHORE);
                }
            }
            Self::Allocate(block) => {
                if let Some(block) = block.upgrade() {
                    block.is_usable.store(true, Ordering::Relaxed);
                }
            }
            Self::Free(block) => {
                if let Some(block) = block.upgrade() {
                    block.is_usable.store(false, Ordering::Relaxed);
                    return Outcome::Released(block.address);
                }
            }
            Self::Copy { src, dst, .. } => {
                for (from, to) in src.rows().zip(dst.rows()) {
                    // SAFETY: each row lies in a live block, or in memory that the caller vouched for.
                    unsafe { ptr::copy(from, to, dst.size[0]) };
                }
            }
            Self::Fill { dst, value, element_bytes } => {
                for row in dst.rows() {
                    // SAFETY: the row lies in a live block, and the entry's caller vouched that nothing
                    // else uses it while the work runs.
                    let row = unsafe { std::slice::from_raw_parts_mut(row, dst.size[0]) };
                    fill(row, &value.to_le_bytes()[..*element_bytes]);
                }
            }
            Self::WriteValue { word, value } => atomic(word).store(*value, Ordering::Release),
            Self::WaitValue { word, value, holds } => {
                if !holds(atomic(word).load(Ordering::Acquire), *value) {
                    return Outcome::Blocked(word.start);
                }
            }
        }
        Outcome::Done
    }
}

/// Other threads may poll or set such a word while a stream does.
fn atomic(word: &Region) -> &AtomicU32 {
    // SAFETY: the word is four aligned bytes of a block that `run` has just found alive.
    unsafe { AtomicU32::from_ptr(ptr::with_exposed_provenance_mut(word.start)) }
}

fn fill(row: &mut [u8], element: &[u8]) {
    const PAGE: usize = 4096;
    let (first, rest) = row.split_at_mut(row.len().min(PAGE));
    first[..element.len()].copy_from_slice(element);
    let mut done = element.len();
    while done < first.len() {
        let more = done.min(first.len() - done);
        first.copy_within(..more, done);
        done += more;
    }
    for page in rest.chunks_mut(PAGE) {
        // Zeroing a large new block then leaves its pages untouched.
        let pattern = &first[..page.len()];
        if page != pattern {
            page.copy_from_slice(pattern);
        }
    }
}
