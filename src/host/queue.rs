//! Work that is held back, and the order in which a wait runs it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Weak;
use std::time::Instant;

use super::Answer;
use super::block::Block;
use super::probe::fault;
use super::work::{Outcome, Work};
use crate::raw::{CUDA_ERROR_NOT_READY, CUcontext, CUresult};

/// Tasks count from 1, so the default is a task that has always been done.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TaskId(u64);

/// When a task ran.
pub(super) type Stamp = std::sync::Arc<std::sync::OnceLock<Instant>>;

struct Task {
    context: CUcontext,
    after: Vec<TaskId>,
    work: Work,
    stamp: Option<Stamp>,
    polled: bool,
}

impl Task {
    /// Drops the work if it follows a lost task. It keeps its place, so that a wait for it still
    /// finishes the sound work before it.
    fn inherit_loss(&mut self, id: TaskId, lost: &mut BTreeMap<TaskId, CUresult>) {
        if let Some(&code) = self.after.iter().find_map(|earlier| lost.get(earlier)) {
            self.work = Work::Nothing;
            lost.entry(id).or_insert(code);
        }
    }
}

/// The tasks that have not run yet.
#[derive(Default)]
pub(super) struct Queue {
    held: BTreeMap<TaskId, Task>,
    newest: TaskId,
    failed: bool,
    /// Tasks whose work never runs, as they are in a failed context or follow one that is.
    /// They are never forgotten, since a blocked thread may wake after the context is gone.
    lost: BTreeMap<TaskId, CUresult>,
    /// The addresses of allocations whose free a stream has reached.
    pub released: Vec<usize>,
}

impl Queue {
    pub fn hold(&mut self, context: CUcontext, mut after: Vec<TaskId>, work: Work) -> TaskId {
        // The newest runs first, so that work which lacks an ordering does not get one by luck.
        after.sort_unstable();
        self.newest.0 += 1;
        let mut task = Task { context, after, work, stamp: None, polled: false };
        task.inherit_loss(self.newest, &mut self.lost);
        self.held.insert(self.newest, task);
        self.newest
    }

    /// A task that follows everything held for `context`.
    pub fn barrier(&mut self, context: CUcontext) -> TaskId {
        let after = self.held.iter().filter(|(_, task)| task.context == context).map(|(id, _)| *id).collect();
        self.hold(context, after, Work::Nothing)
    }

    /// A barrier that leaves out the work which uses `blocks`, and all that follows it. That work stays
    /// held, to show later that its memory was freed under it. So does lost work, for its wait to report.
    pub fn barrier_for_free(&mut self, context: CUcontext, blocks: &[Weak<Block>]) -> TaskId {
        let mut after = Vec::new();
        let mut left_out = BTreeSet::new();
        for (&id, task) in &self.held {
            if blocks.iter().any(|block| task.work.uses(block))
                || task.after.iter().any(|earlier| left_out.contains(earlier))
                || self.lost.contains_key(&id)
            {
                left_out.insert(id);
            } else if task.context == context {
                after.push(id);
            }
        }
        self.hold(context, after, Work::Nothing)
    }

    /// Makes sure that no work of `context` ever runs, nor any that follows it.
    pub fn lose(&mut self, context: CUcontext, code: CUresult) {
        // A task follows only older ones, so one pass in order finds them all.
        self.held.retain(|&id, task| {
            if task.context == context {
                self.lost.insert(id, code);
                return false;
            }
            task.inherit_loss(id, &mut self.lost);
            true
        });
    }

    /// What a wait gives for a task that is no longer held.
    pub fn result(&self, task: TaskId) -> Answer {
        self.lost.get(&task).copied().map_or(Ok(()), Err)
    }

    pub const fn newest(&self) -> TaskId {
        self.newest
    }

    /// Drops a task's work, and keeps its place in the order.
    pub fn cancel(&mut self, task: TaskId) {
        if let Some(task) = self.held.get_mut(&task) {
            task.work = Work::Nothing;
        }
    }

    pub fn stamp(&mut self, task: TaskId) -> Option<Stamp> {
        Some(self.held.get_mut(&task)?.stamp.get_or_insert_default().clone())
    }

    /// Whether work has met freed memory since this was last asked.
    pub fn take_failure(&mut self) -> bool {
        std::mem::take(&mut self.failed)
    }

    pub fn is_held(&self, task: TaskId) -> bool {
        self.held.contains_key(&task)
    }

    /// What a query gives. The first poll only looks; later ones run the task.
    pub fn poll(&mut self, task: TaskId) -> Answer {
        let first = self.held.get_mut(&task).is_some_and(|task| !std::mem::replace(&mut task.polled, true));
        if !first && self.run_up_to(task) { self.result(task) } else { Err(CUDA_ERROR_NOT_READY) }
    }

    /// Runs what can run of a dying context's work, and forgets the rest.
    pub fn drain(&mut self, context: CUcontext) {
        let all = self.barrier(context);
        self.run_up_to(all);
        self.held.retain(|_, task| task.context != context);
        // The fault is on record, and the context is gone all the same.
        self.failed = false;
    }

    /// Runs `target` and what it needs. False if it waits for a value that no held work provides.
    pub fn run_up_to(&mut self, target: TaskId) -> bool {
        let mut goals = vec![target];
        let mut next = 0;
        while let Some(&goal) = goals.get(next).filter(|_| self.is_held(target)) {
            let held_before = self.held.len();
            if let Some(word) = self.run_until_blocked(goal) {
                let writers =
                    self.held.iter().filter(|(id, task)| task.work.may_write(word) && !goals.contains(id));
                goals.extend(writers.map(|(id, _)| *id).collect::<Vec<_>>());
            }
            next = if self.held.len() < held_before { 0 } else { next + 1 };
        }
        !self.is_held(target)
    }

    /// Gives the address of the word that stops `goal`, if one does.
    fn run_until_blocked(&mut self, goal: TaskId) -> Option<usize> {
        let mut path = vec![goal];
        while let Some(&id) = path.last() {
            let Some(task) = self.held.get(&id) else {
                path.pop();
                if let Some(dependent) = path.last().and_then(|id| self.held.get_mut(id)) {
                    dependent.after.pop();
                }
                continue;
            };
            if let Some(&earlier) = task.after.last() {
                path.push(earlier);
                continue;
            }
            match task.work.run() {
                Outcome::Done => {}
                Outcome::Blocked(word) => return Some(word),
                Outcome::Released(address) => self.released.push(address),
                Outcome::Freed(address) => {
                    fault(format_args!(
                        "the memory at {address:#x} was freed before its queued work ran, or allocated after"
                    ));
                    self.failed = true;
                }
            }
            if let Some(stamp) = &task.stamp {
                stamp.get_or_init(Instant::now);
            }
            self.held.remove(&id);
        }
        None
    }
}
