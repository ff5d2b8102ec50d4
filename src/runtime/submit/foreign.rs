//! Work that another library queues on one of our streams, with our memory.

use super::stream::Stream;
use super::uses::Use;
use crate::runtime::error::Error;

/// Lasts while the other library queues its work. When it is dropped, the memory learns of that work.
pub(crate) struct ForeignWork<'a> {
    stream: &'a Stream,
    uses: Vec<Use<'a>>,
}

impl Stream {
    /// Orders this stream after the work that conflicts with `uses`.
    pub(crate) fn begin_foreign_work<'a>(&'a self, uses: Vec<Use<'a>>) -> Result<ForeignWork<'a>, Error> {
        self.dispatch().submit(&uses, |_| Ok(())).map(|()| ForeignWork { stream: self, uses })
    }
}

impl Drop for ForeignWork<'_> {
    fn drop(&mut self) {
        // If the use cannot be recorded, the next best is that it is over.
        if self.stream.dispatch().submit(&self.uses, |_| Ok(())).is_err() {
            let _ = self.stream.queue().synchronize();
        }
    }
}
