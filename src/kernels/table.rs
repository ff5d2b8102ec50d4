//! Many copies in one launch of `copy_runs`, from a table of tasks.
//!
//! A task within the device has a block of its own. Those that cross the bus are dealt to a few blocks, each of which
//! follows a chain of them.

use bytemuck::{Zeroable, cast_slice};

use super::runs::{Runs, Task};
use super::{Crossing, LAUNCH_BYTES, Launch, MOST_THREADS, THREADS, WORD_BYTES};
use crate::geometry::Selection;

/// So many tasks for each block that runs at once even out the load. Each more is one more to write and to fetch.
const TASKS_EACH: usize = 4;

/// A copy, and the shifts from its starts at which it is made.
#[derive(Clone, Copy)]
pub(crate) struct Copies<'a> {
    pub like: &'a Selection,
    pub shifts: &'a [[usize; 2]],
    pub crossing: Crossing,
}

/// The tasks, and after them the [`Runs`] of all but the first kind of copy.
#[derive(Default)]
pub(crate) struct Table {
    tasks: Vec<Task>,
    /// Until the table is complete, those that cross the bus are apart.
    bus_tasks: Vec<Task>,
    usual: Option<Runs>,
    others: Vec<u8>,
    /// Where the latest of the `others` start.
    latest: usize,
    grid: [usize; 2],
}

impl Table {
    /// Deals copies to as few tables of `most_bytes`, a page or more, as hold them.
    pub fn for_each<E>(
        all: &[Copies],
        (multiprocessors, report): (usize, usize),
        most_bytes: usize,
        mut each: impl FnMut(&Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut bytes = [0; 2];
        all.iter().for_each(|copies| {
            bytes[usize::from(copies.crossing.crosses_bus())] += copies.like.bytes() * copies.shifts.len()
        });
        let grids = all
            .iter()
            .filter(|copies| copies.crossing.crosses_bus())
            .map(|copies| copies.crossing.grid(copies.like, bytes[1]));
        let grid @ [chains, threads] =
            grids.fold([0, THREADS], |most, grid| [0, 1].map(|n| most[n].max(grid[n])));
        let blocks = [multiprocessors * MOST_THREADS / threads, chains];
        let most_tasks = (most_bytes.min(u32::MAX as usize) - size_of::<Runs>()) / size_of::<Task>();
        let mut table = Self::default();
        for copies @ &Copies { like, shifts, .. } in all {
            let crosses_bus = copies.crossing.crosses_bus();
            let task_bytes =
                bytes[usize::from(crosses_bus)].div_ceil(TASKS_EACH * blocks[usize::from(crosses_bus)]);
            like.try_for_each_part(LAUNCH_BYTES, &mut |like| {
                // What suits addresses with the low bits of all the members suits each.
                let mut worst = *like;
                let starts = like.each.starts;
                worst.each.starts = shifts.iter().fold(starts, |bits, shift| {
                    [0, 1].map(|side| bits[side] | (starts[side].wrapping_add(shift[side]) % WORD_BYTES))
                });
                let runs = Runs::new(&worst, crosses_bus, report);
                let mut left = shifts;
                let parts = (like.bytes() / task_bytes)
                    .clamp(1, runs.steps(threads).min(most_tasks).min(u16::MAX.into()));
                loop {
                    let room = most_tasks.saturating_sub(table.bytes().div_ceil(size_of::<Task>())) / parts;
                    let dealt;
                    (dealt, left) = left.split_at(room.min(left.len()));
                    table.push(&runs, Task { parts: parts as u16, ..runs.task(starts) }, dealt, crosses_bus);
                    if left.is_empty() {
                        return Ok(());
                    }
                    each(&std::mem::take(&mut table).completed(grid))?;
                }
            })?;
        }
        if table.usual.is_none() { Ok(()) } else { each(&table.completed(grid)) }
    }

    pub fn bytes(&self) -> usize {
        (self.tasks.len() + self.bus_tasks.len()) * size_of::<Task>() + self.others.len()
    }

    /// Adds each part of `task` at each of the `shifts`.
    fn push(&mut self, runs: &Runs, mut task: Task, shifts: &[[usize; 2]], crosses_bus: bool) {
        if shifts.is_empty() {
            return;
        }
        if self.usual.get_or_insert(*runs).used_bytes() != runs.used_bytes() {
            if self.others[self.latest..] != *runs.used_bytes() {
                self.latest = self.others.len();
                self.others.extend(runs.used_bytes());
            }
            // Until the table is complete, an offset counts from the byte before the `others`.
            task.runs_offset = self.latest as u32 + 1;
        }
        let tasks = if crosses_bus { &mut self.bus_tasks } else { &mut self.tasks };
        tasks.reserve(usize::from(task.parts) * shifts.len());
        for part in 0..task.parts {
            for &[from, to] in shifts {
                let src = task.src.wrapping_add(from as u64);
                tasks.push(Task { src, dst: task.dst.wrapping_add(to as u64), part, ..task });
            }
        }
    }

    /// The heads of the chains come first, so that they start at once. The rest of them follow all the blocks' tasks.
    fn completed(mut self, [chains, threads]: [usize; 2]) -> Self {
        let mut chained = std::mem::take(&mut self.bus_tasks);
        let on_device = self.tasks.len();
        let chains = chained.len().min(chains);
        let followers = chains + on_device..chained.len() + on_device;
        chained.iter_mut().zip(followers).for_each(|(task, next)| task.next = next as u32);
        self.tasks.splice(..0, chained.drain(..chains));
        self.tasks.extend(chained);
        self.grid = [chains + on_device, threads];
        if !self.others.is_empty() {
            let before_others = size_of_val(&self.tasks[..]) as u32 - 1;
            self.tasks
                .iter_mut()
                .filter(|task| task.runs_offset != 0)
                .for_each(|task| task.runs_offset += before_others);
        }
        self
    }

    /// Its bytes, in two pieces that follow each other.
    pub fn pieces(&self) -> [&[u8]; 2] {
        [cast_slice(&self.tasks), &self.others]
    }

    /// The launch, once its [`pieces`](Self::pieces) lie at `address`.
    pub fn launch<R>(&self, address: usize, issue: impl FnOnce(Launch) -> R) -> R {
        self.usual.unwrap_or_else(Runs::zeroed).launch(Task::zeroed(), address, self.grid, issue)
    }
}
