//! The places in pinned memory where a context's kernels report bad indices, until a wait finds them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::handle::Context;
use super::object::Object;
use super::remains::Holds;
use super::resource::Handle;
use crate::kernels::{self, BadIndex, REPORT_BYTES};
use crate::raw::{HostAllocFlags, HostPtr};
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};

const PAGE_BYTES: usize = 4096;

/// The waits that a report is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Awaited {
    /// Only its holder's.
    ByHolder,
    OnStream(u64),
    /// Someone else's graph may be launched on any stream.
    Anywhere,
}

pub(crate) struct Reports {
    /// It has no equipment.
    context: Context,
    is_used: AtomicBool,
    places: Mutex<Places>,
}

#[derive(Default)]
struct Places {
    all: Vec<(usize, Awaited)>,
    /// The numbers of those that nobody holds, oldest first, since a stream that is gone may have work left.
    free: VecDeque<usize>,
    pages: Vec<Arc<Object>>,
}

/// One place. After its drop, what it holds can still be found.
pub(crate) struct Report {
    reports: Arc<Reports>,
    number: usize,
    pub address: usize,
}

impl From<BadIndex> for Error {
    fn from(BadIndex { side, place, value, length }: BadIndex) -> Self {
        Self::BadIndex { side, place, value, length }
    }
}

impl Reports {
    pub(super) fn new(bare: &Context) -> Arc<Self> {
        Arc::new(Self { context: bare.clone(), is_used: AtomicBool::new(false), places: Mutex::default() })
    }

    pub fn take(self: &Arc<Self>, awaited: Awaited) -> Result<Report, Error> {
        loop {
            let mut places = lock(&self.places);
            // SAFETY: the pages last as long as `self`.
            let empty =
                places.free.iter().position(|&number| !unsafe { kernels::has_report(places.all[number].0) });
            if let Some(number) = empty.and_then(|position| places.free.remove(position)) {
                places.all[number].1 = awaited;
                self.is_used.store(true, SeqCst);
                return Ok(Report { reports: self.clone(), number, address: places.all[number].0 });
            }
            drop(places);
            // SAFETY: the call returns a new page, which is ours alone. It does not wait for the device.
            let (page, base) = unsafe {
                Object::create(&self.context, Holds::Nothing, Handle::Pinned, |driver| {
                    let mut base = std::ptr::null_mut();
                    driver.cuMemHostAlloc(&mut base, PAGE_BYTES, HostAllocFlags::PORTABLE)?;
                    base.cast::<u8>().write_bytes(0, PAGE_BYTES);
                    Ok(HostPtr::from(base))
                })?
            };
            let Places { all, free, pages } = &mut *lock(&self.places);
            free.extend(all.len()..all.len() + PAGE_BYTES / REPORT_BYTES);
            all.extend(
                (base.0..base.0 + PAGE_BYTES)
                    .step_by(REPORT_BYTES)
                    .map(|address| (address, Awaited::ByHolder)),
            );
            pages.push(page);
        }
    }

    /// Takes a bad index that has been met on the stream with this number, or on any.
    #[inline]
    pub fn check(&self, stream: Option<u64>) -> Result<(), Error> {
        if !self.is_used.load(SeqCst) {
            return Ok(());
        }
        let is_wanted = |awaited| match awaited {
            Awaited::ByHolder => false,
            Awaited::OnStream(number) => stream.is_none_or(|stream| stream == number),
            Awaited::Anywhere => true,
        };
        let places = lock(&self.places);
        let mut wanted = places.all.iter().filter(|&&(_, awaited)| is_wanted(awaited));
        // SAFETY: the pages last as long as `self`.
        wanted
            .find_map(|&(address, _)| unsafe { kernels::take_report(address) })
            .map_or(Ok(()), |bad| Err(bad.into()))
    }
}

impl Report {
    pub fn set_awaited(&self, awaited: Awaited) {
        lock(&self.reports.places).all[self.number].1 = awaited;
    }

    /// Takes the bad index that it holds.
    pub fn check(&self) -> Result<(), Error> {
        // SAFETY: it holds the page.
        unsafe { kernels::take_report(self.address) }.map_or(Ok(()), |bad| Err(bad.into()))
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        lock(&self.reports.places).free.push_back(self.number);
    }
}
