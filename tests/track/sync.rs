//! Shuttle's locks in place of the runtime's. They count how many a thread holds.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::LockResult;

use shuttle::scheduler::{RoundRobinScheduler, Scheduler};
pub use shuttle::sync::Mutex;
use shuttle::sync::MutexGuard;
use shuttle::{Config, FailurePersistence, MaxSteps, Runner};

shuttle::thread_local! {
    static HELD: Cell<usize> = Cell::new(0);
}

pub fn holds_a_lock() -> bool {
    HELD.with(Cell::get) > 0
}

struct Held;

impl Drop for Held {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            HELD.with(|held| held.set(held.get() - 1));
        }
    }
}

pub struct Guard<'a, T>(MutexGuard<'a, T>, Held);

pub fn lock<T>(mutex: &Mutex<T>) -> Guard<'_, T> {
    HELD.with(|held| held.set(held.get() + 1));
    Guard(mutex.lock().unwrap(), Held)
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

pub struct Condvar(shuttle::sync::Condvar);

impl Condvar {
    pub fn new() -> Self {
        Self(shuttle::sync::Condvar::new())
    }

    pub fn wait<'a, T>(&self, Guard(guard, held): Guard<'a, T>) -> LockResult<Guard<'a, T>> {
        Ok(Guard(self.0.wait(guard).unwrap(), held))
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Runs `test` once for each of the scheduler's schedules. A deadlock fails it.
pub fn explore(scheduler: impl Scheduler + 'static, test: impl Fn() + Send + Sync + 'static) {
    let mut config = Config::new();
    config.stack_size = 1 << 20;
    config.max_steps = MaxSteps::None;
    // The schedulers are seeded, so running the test again repeats a failure.
    config.failure_persistence = FailurePersistence::None;
    Runner::new(scheduler, config).run(test);
}

/// Runs a test of one thread, since these locks work only under a scheduler.
pub fn alone(test: impl Fn() + Send + Sync + 'static) {
    explore(RoundRobinScheduler::new(1), test);
}
