//! Many copies in one launch of `copy_runs`, from a table with a task for each block.

use bytemuck::{Zeroable, cast_slice};

use super::runs::{Runs, Task};
use super::{Launch, WORD_BYTES};
use crate::geometry::Mapping;

/// Enough blocks to fill a device, which bounds one copy's part of the table.
const MOST_PARTS: usize = 2048;

/// The tasks, and after them the [`Runs`] of all but the first kind of copy.
pub(crate) struct Table {
    tasks: Vec<Task>,
    usual: Option<Runs>,
    others: Vec<u8>,
    most_bytes: usize,
}

impl Table {
    /// Deals copies to as few tables of `most_bytes`, a page or more, as hold them. Each kind of copy comes as one of at
    /// most `LAUNCH_BYTES`, whether it crosses the bus, and the shifts from its starts at which it is made.
    pub fn for_each<'a, E>(
        copies: impl Iterator<Item = (&'a Mapping, bool, &'a [[usize; 2]])>,
        most_bytes: usize,
        mut each: impl FnMut(&Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let new = || Self { tasks: Vec::new(), usual: None, others: Vec::new(), most_bytes };
        let mut table = new();
        for (like, crosses_bus, mut shifts) in copies {
            loop {
                shifts = &shifts[table.push(like, crosses_bus, shifts)..];
                if shifts.is_empty() {
                    break;
                }
                each(&std::mem::replace(&mut table, new()).completed())?;
            }
        }
        if table.tasks.is_empty() { Ok(()) } else { each(&table.completed()) }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.tasks[..]) + self.others.len()
    }

    /// Adds the copy `like` at as many of the `shifts` from its starts as fit, and says how many that is. An empty table
    /// has room for one.
    fn push(&mut self, like: &Mapping, crosses_bus: bool, shifts: &[[usize; 2]]) -> usize {
        let most_tasks = (self.most_bytes - size_of::<Runs>()) / size_of::<Task>();
        let shifts = &shifts[..shifts.len().min(most_tasks)];
        // What suits addresses with the low bits of all the members suits each.
        let mut worst = *like;
        for shift in shifts {
            worst.starts = [0, 1]
                .map(|side| worst.starts[side] | like.starts[side].wrapping_add(shift[side]) % WORD_BYTES);
        }
        let runs = Runs::new(&worst, crosses_bus);
        let parts = runs.blocks().min(MOST_PARTS).min(most_tasks);
        let count =
            shifts.len().min(most_tasks.saturating_sub(self.bytes().div_ceil(size_of::<Task>())) / parts);
        if count == 0 {
            return 0;
        }
        // Until the table is complete, an offset counts from the byte before the `others`.
        let runs_offset = if self.usual.is_some() { self.others.len() as u32 + 1 } else { 0 };
        match self.usual {
            Some(_) => self.others.extend(runs.used_bytes()),
            None => self.usual = Some(runs),
        }
        let first = Task { runs_offset, ..runs.task(like.starts, parts) };
        self.tasks.reserve(count * parts);
        for shift in &shifts[..count] {
            let (src, dst) =
                (first.src.wrapping_add(shift[0] as u64), first.dst.wrapping_add(shift[1] as u64));
            self.tasks.extend((0..first.parts).map(|part| Task { src, dst, part, ..first }));
        }
        count
    }

    fn completed(mut self) -> Self {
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
        self.usual.unwrap_or_else(Runs::zeroed).launch(Task::zeroed(), address, self.tasks.len(), issue)
    }
}
