//! The program's allocations. Most copies lie within these, which spares questions to the driver.

use std::collections::BTreeMap;
use std::ops::Range;

use cuda_params::raw::HostRegisterFlags;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Device,
    Managed,
    Pinned(Pinning),
    Pageable,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pinning {
    Allocated,
    /// The program may unmap it at any time.
    Registered,
    /// It may not be plain memory, or not writable, or its address may be the device's. The watcher keeps off.
    Other,
}

impl Memory {
    pub fn registered(flags: HostRegisterFlags) -> Self {
        let is_plain = (HostRegisterFlags::PORTABLE | HostRegisterFlags::DEVICEMAP).contains(flags);
        Self::Pinned(if is_plain { Pinning::Registered } else { Pinning::Other })
    }

    pub const fn is_host(self) -> bool {
        matches!(self, Self::Pinned(_) | Self::Pageable)
    }
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub start: u64,
    pub end: u64,
    pub memory: Memory,
    /// What `cuMemAllocPitch` chose.
    pub pitch: Option<u64>,
}

#[derive(Default)]
pub struct Allocations {
    by_start: BTreeMap<u64, Allocation>,
    /// From the lowest address that any has had to the highest.
    bounds: Option<Range<u64>>,
}

impl Allocations {
    #[inline]
    pub fn at(&self, address: u64) -> Option<Allocation> {
        self.bounds.as_ref().filter(|bounds| bounds.contains(&address))?;
        self.by_start
            .range(..=address)
            .next_back()
            .map(|(_, found)| *found)
            .filter(|found| address < found.end)
    }

    pub fn starts(&self) -> Vec<u64> {
        self.by_start.keys().copied().collect()
    }

    pub fn add(&mut self, new: Allocation) {
        self.remove(new.start..new.end);
        let old = self.bounds.take().unwrap_or(new.start..new.end);
        self.bounds = Some(old.start.min(new.start)..old.end.max(new.end));
        self.by_start.insert(new.start, new);
    }

    /// Takes out all that meet `range`, and gives a range round them.
    pub fn remove(&mut self, mut range: Range<u64>) -> Range<u64> {
        while let Some((_, &old)) =
            self.by_start.range(..range.end).next_back().filter(|(_, old)| old.end > range.start)
        {
            self.by_start.remove(&old.start);
            range = range.start.min(old.start)..range.end.max(old.end);
        }
        range
    }
}
