//! `CU_STREAM_PER_THREAD`, which is another stream on each thread, and so has a queue for each.

use std::sync::{Arc, Weak};

use super::queue::Queue;
use crate::runtime::context::RawStream;
use crate::runtime::sync::{Mutex, lock};

thread_local! {
    /// It lives as long as its thread.
    static THREAD: Arc<()> = Arc::default();
}

#[derive(Default)]
pub(super) struct PerThread(Mutex<Vec<Entry>>);

/// A thread, and its queue at an address that stays.
type Entry = (Weak<()>, Box<Arc<Queue>>);

impl PerThread {
    /// A thread that is ending has none. The result must not outlive the calling thread.
    pub fn of_this_thread(&self, like: &RawStream) -> Option<&Arc<Queue>> {
        let thread = THREAD.try_with(Arc::downgrade).ok()?;
        let mut queues = lock(&self.0);
        let ended = Vec::from_iter(queues.extract_if(.., |(thread, _)| thread.strong_count() == 0));
        let place = queues.iter().position(|(known, _)| known.ptr_eq(&thread)).unwrap_or_else(|| {
            queues.push((thread, Box::new(Arc::new(Queue::new(like.on_this_thread())))));
            queues.len() - 1
        });
        let queue = std::ptr::from_ref(&*queues[place].1);
        drop((queues, ended));
        // SAFETY: the box stays until `self` is dropped or this thread has ended. Only a call or a scope on this thread holds
        // the result.
        Some(unsafe { &*queue })
    }
}
