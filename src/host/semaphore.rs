//! An imported semaphore. Its count is the first 8 bytes of a file, which a test writes as the other API would.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Semaphore {
    pub file: Arc<File>,
    pub is_binary: bool,
}

impl Semaphore {
    pub fn signal(&self, count: u64) {
        self.set(if self.is_binary { 1 } else { count });
    }

    /// Whether a wait for `count` is over. That resets a binary semaphore.
    pub fn passes(&self, count: u64) -> bool {
        let mut file = &*self.file;
        let mut bytes = [0; 8];
        let current = file
            .rewind()
            .and_then(|()| file.read_exact(&mut bytes))
            .map_or(0, |()| u64::from_le_bytes(bytes));
        if self.is_binary && current > 0 {
            self.set(0);
        }
        current >= if self.is_binary { 1 } else { count }
    }

    /// If the file cannot be written, the wait for it times out and reports that.
    fn set(&self, count: u64) {
        let mut file = &*self.file;
        let _ = file.rewind().and_then(|()| file.write_all(&count.to_le_bytes()));
    }
}
