//! Runs compilers side by side.

use std::{
    num::NonZero,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

/// The results are in the order of the `jobs`.
pub fn in_parallel<T: Sync, R: Send>(jobs: &[T], run: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        Vec::from_iter(numbers.map_while(|number| Some((number, run(jobs.get(number)?)))))
    };
    let mut results = thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, NonZero::get).min(jobs.len());
        let threads = Vec::from_iter((0..count).map(|_| scope.spawn(work)));
        Vec::from_iter(
            threads
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        )
    });
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}
