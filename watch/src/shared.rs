//! Memory that the command shares with every watched process. What they count there outlasts a crash.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use memmap2::MmapRaw;

use crate::message::{Message, SOCKET};

const FILE: &str = "shared";

#[repr(C)]
#[derive(Default)]
pub struct Shared {
    pub checked_calls: AtomicU64,
    /// Copies, fills and launches whose order was not judged, since they came behind a barrier, or joined two devices.
    pub unjudged_calls: AtomicU64,
    /// Messages that could not be sent, as by a process that has no descriptor left, or has become another user.
    pub lost_messages: AtomicU64,
    /// The options `--host` and `--guard`, each 0 or 1.
    pub is_host: AtomicU32,
    pub is_guarding: AtomicU32,
}

impl Shared {
    /// A message that fails is only counted, since the program must go on.
    pub fn send(&self, message: &Message, folder: &Path) {
        if message.send(&folder.join(SOCKET)).is_err() {
            self.lost_messages.fetch_add(1, Relaxed);
        }
    }

    pub fn create(folder: &Path) -> io::Result<&'static Self> {
        std::fs::write(folder.join(FILE), [0; size_of::<Self>()])?;
        Self::open(folder)
    }

    /// It stays mapped for good, and leaves no descriptor open.
    pub fn open(folder: &Path) -> io::Result<&'static Self> {
        let map = MmapRaw::map_raw(&File::options().read(true).write(true).open(folder.join(FILE))?)?;
        if map.len() != size_of::<Self>() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // SAFETY: the map is aligned to a page, has this size and is never dropped. Any bytes make these atomics.
        Ok(unsafe { &*Box::leak(Box::new(map)).as_ptr().cast() })
    }
}
