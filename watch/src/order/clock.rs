//! What a piece of work comes after.

/// Counts the work of all streams together, from 1.
pub type Tick = u64;

/// Stands for a stream. Unlike its handle, it is never used again.
pub type QueueId = u64;

/// A vector clock: for each queue, the newest work that comes first. It is sorted, and leaves out queues with none.
#[derive(Clone, Default)]
pub struct Clock(Vec<(QueueId, Tick)>);

impl Clock {
    pub fn get(&self, queue: QueueId) -> Tick {
        self.0.binary_search_by_key(&queue, |entry| entry.0).map_or(0, |index| self.0[index].1)
    }

    pub fn raise(&mut self, queue: QueueId, tick: Tick) {
        match self.0.binary_search_by_key(&queue, |entry| entry.0) {
            Ok(index) => self.0[index].1 = self.0[index].1.max(tick),
            Err(index) => self.0.insert(index, (queue, tick)),
        }
    }

    pub fn join(&mut self, other: &Self) {
        other.entries().for_each(|(queue, tick)| self.raise(queue, tick));
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = (QueueId, Tick)> {
        self.0.iter().copied()
    }

    pub fn retain(&mut self, keep: impl Fn(QueueId, Tick) -> bool) {
        self.0.retain(|&(queue, tick)| keep(queue, tick));
    }
}
