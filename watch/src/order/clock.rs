//! What a piece of work comes after.

/// Counts the work of all streams together, from 1.
pub type Tick = u64;

/// Stands for a stream. Unlike its handle, it is never used again.
pub type QueueId = u64;

/// A vector clock: for each queue, the newest work that comes first. It is sorted, and leaves out queues with none.
#[derive(Clone, Default)]
pub struct Clock(Vec<(QueueId, Tick)>);

impl Clock {
    /// Gives the entry of each queue that it is asked for. The ids must rise, so that one pass serves them all.
    pub fn reader(&self) -> impl FnMut(QueueId) -> Tick {
        let mut rest = self.entries().peekable();
        move |queue| {
            while rest.next_if(|entry| entry.0 < queue).is_some() {}
            rest.next_if(|entry| entry.0 == queue).map_or(0, |entry| entry.1)
        }
    }

    pub fn raise(&mut self, queue: QueueId, tick: Tick) {
        match self.0.binary_search_by_key(&queue, |entry| entry.0) {
            Ok(index) => self.0[index].1 = self.0[index].1.max(tick),
            Err(index) => self.0.insert(index, (queue, tick)),
        }
    }

    pub fn join(&mut self, other: &Self) {
        let mut index = 0;
        for (queue, tick) in other.entries() {
            index += self.0[index..].iter().take_while(|entry| entry.0 < queue).count();
            match self.0.get_mut(index) {
                Some(entry) if entry.0 == queue => entry.1 = entry.1.max(tick),
                _ => self.0.insert(index, (queue, tick)),
            }
        }
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = (QueueId, Tick)> {
        self.0.iter().copied()
    }

    pub fn retain(&mut self, mut keep: impl FnMut(QueueId, Tick) -> bool) {
        self.0.retain(|&(queue, tick)| keep(queue, tick));
    }
}
