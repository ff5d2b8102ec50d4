//! What queued work still does with an object, and who must wait for it.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::object::Object;
use super::queue::{Queue, Ticket};
use super::{Context, Error, lock};
use crate::block::Transfer;
use crate::view::Owner;

/// What a piece of work does with an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Read,
    Write,
    /// Polls for a value that a later write will bring, so that write must not wait for it.
    Watch,
    /// Needs the object to itself: frees it, or lends it as a mutable slice.
    Exclusive,
}

/// One use by one piece of work.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub owner: Option<&'a dyn Owner>,
    pub usage: Usage,
}

impl<'a> Use<'a> {
    pub fn of(object: &'a Arc<Object>, usage: Usage) -> Self {
        Self { owner: Some(object), usage }
    }

    pub fn object(&self) -> Option<&'a Arc<Object>> {
        self.owner.and_then(Object::behind)
    }

    /// Lets another crate order this use of its memory. See [`Owner::before_use`].
    pub fn announce(&self, stream: Option<&dyn Any>) -> Result<(), Error> {
        Ok(self.owner.map_or(Ok(()), |owner| owner.before_use(stream, self.usage == Usage::Write))?)
    }

    /// Tells another crate that this use of its memory is queued.
    pub fn report(&self, stream: &dyn Any) -> Result<(), Error> {
        Ok(self.owner.map_or(Ok(()), |owner| owner.after_use(stream, self.usage == Usage::Write))?)
    }

    /// Keeps the host back end's memory from a GPU, and the reverse.
    pub fn check_backend(&self, context: &Context) -> Result<(), Error> {
        match self.object() {
            Some(object) => context.check_same_backend(&object.context),
            None if self.owner.is_some() && context.device().is_host() => Err(Error::WrongBackend),
            None => Ok(()),
        }
    }

    /// Refuses memory of another context, which only copies can reach.
    pub fn check_context(&self, context: &Context) -> Result<(), Error> {
        self.check_backend(context)?;
        let is_remote = self.owner.is_some_and(|owner| owner.context() != context.as_raw());
        if is_remote { Err(Error::WrongContext("memory")) } else { Ok(()) }
    }
}

impl<'a> Transfer<'a> {
    pub(crate) fn uses(&self) -> [Use<'a>; 2] {
        [
            Use { owner: self.src.owner, usage: Usage::Read },
            Use { owner: self.dst.owner, usage: Usage::Write },
        ]
    }
}

/// The last uses on each queue. An entry goes only when its queue is known to be past it, or a write follows
/// it, so threads that work on different parts of one object cannot erase each other's uses.
#[derive(Default)]
pub(crate) struct Pending(Mutex<Vec<LastUses>>);

/// The number of queues on one object from which each newcomer looks for idle ones.
const CROWD: usize = 16;

struct LastUses {
    queue: Arc<Queue>,
    write: Ticket,
    read_or_write: Ticket,
    any: Ticket,
}

impl Pending {
    /// The unfinished work, on other queues than `own`, that must come before `usage`.
    pub(super) fn conflicts(&self, usage: Usage, own: Option<&Arc<Queue>>) -> Vec<(Arc<Queue>, Ticket)> {
        let mut entries = lock(&self.0);
        let is_own = |entry: &LastUses| own.is_some_and(|own| Arc::ptr_eq(own, &entry.queue));
        // Dropped after the lock, since a queue's last holder runs the drop of a user's `keep_alive`.
        let finished: Vec<_> =
            entries.extract_if(.., |entry| !is_own(entry) && entry.queue.has_finished(entry.any)).collect();
        let conflicts = entries.iter().filter(|entry| !is_own(entry)).filter_map(|entry| {
            let ticket = match usage {
                Usage::Read | Usage::Watch => entry.write,
                Usage::Write => entry.read_or_write,
                Usage::Exclusive => entry.any,
            };
            (!entry.queue.has_finished(ticket)).then(|| (entry.queue.clone(), ticket))
        });
        let conflicts = conflicts.collect();
        drop((entries, finished));
        conflicts
    }

    pub(super) fn record(&self, queue: &Arc<Queue>, ticket: Ticket, usage: Usage) {
        let mut entries = lock(&self.0);
        // Whatever conflicts with uses that a write follows also conflicts with the write.
        let is_covered =
            |entry: &mut LastUses| usage == Usage::Write && queue.follows(ticket, &entry.queue, entry.any);
        let covered: Vec<_> = entries.extract_if(.., is_covered).collect();
        let mut crowd = Vec::new();
        let index = entries.iter().position(|entry| Arc::ptr_eq(queue, &entry.queue)).unwrap_or_else(|| {
            if entries.len() >= CROWD {
                crowd.extend(entries.iter().map(|entry| entry.queue.clone()));
            }
            entries.push(LastUses { queue: queue.clone(), write: 0, read_or_write: 0, any: 0 });
            entries.len() - 1
        });
        let entry = &mut entries[index];
        entry.any = entry.any.max(ticket);
        if usage != Usage::Watch {
            entry.read_or_write = entry.read_or_write.max(ticket);
        }
        if usage == Usage::Write {
            entry.write = entry.write.max(ticket);
        }
        drop((entries, covered));
        // Nobody may ever wait for these. Asking lets the idle ones go at the next use.
        crowd.iter().for_each(|queue| _ = queue.is_idle());
    }

    /// Blocks until the host may do `usage`.
    pub fn wait(&self, usage: Usage) -> Result<(), Error> {
        self.conflicts(usage, None).iter().try_for_each(|(queue, ticket)| queue.wait_past(*ticket))
    }
}
