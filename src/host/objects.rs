//! Handles, and the tables of live objects behind them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Answer;
use super::probe::{Ticket, fault};
use crate::raw::{CUcontext, CUresult};

/// A number that no object of any kind has had, so that a dead handle stays dead.
pub(super) fn new_handle() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(0x10, Ordering::Relaxed)
}

pub(super) struct Object<T> {
    pub context: CUcontext,
    pub value: T,
    ticket: Ticket,
    /// The code of its failed context, which every call that names it gives.
    pub failure: Option<CUresult>,
}

impl<T> Object<T> {
    pub fn check(&self) -> Answer {
        self.failure.map_or(Ok(()), Err)
    }

    /// From now on probes count it as freed.
    pub fn stop_counting(&mut self) {
        std::mem::take(&mut self.ticket).hand_back();
    }
}

/// The live objects of one kind.
pub(super) struct Objects<T> {
    pub kind: &'static str,
    refusal: CUresult,
    pub live: BTreeMap<usize, Object<T>>,
}

impl<T> Objects<T> {
    pub fn new(kind: &'static str, refusal: CUresult) -> Self {
        Self { kind, refusal, live: BTreeMap::new() }
    }

    /// Adds an object that its maker has to free.
    pub fn add(&mut self, context: CUcontext, value: T) -> usize {
        self.add_at(new_handle(), context, value, Ticket::issue())
    }

    /// Adds an object that goes with another one.
    pub fn add_part(&mut self, context: CUcontext, value: T) -> usize {
        self.add_at(new_handle(), context, value, Ticket::default())
    }

    pub fn add_at(&mut self, handle: usize, context: CUcontext, value: T, ticket: Ticket) -> usize {
        self.live.insert(handle, Object { context, value, ticket, failure: None });
        handle
    }

    pub fn object(&mut self, handle: usize) -> Answer<&mut Object<T>> {
        let object = self.object_even_if_failed(handle)?;
        object.check()?;
        Ok(object)
    }

    pub fn object_even_if_failed(&mut self, handle: usize) -> Answer<&mut Object<T>> {
        self.live.get_mut(&handle).ok_or_else(|| {
            fault(format_args!("{} {handle:#x} is dead or unknown", self.kind));
            self.refusal
        })
    }

    pub fn get(&mut self, handle: usize) -> Answer<&mut T> {
        Ok(&mut self.object(handle)?.value)
    }

    /// An object that must belong to `context`.
    pub fn get_in(&mut self, context: CUcontext, handle: usize) -> Answer<&mut T> {
        if self.object(handle)?.context != context {
            fault(format_args!("{} {handle:#x} belongs to another context", self.kind));
            return Err(self.refusal);
        }
        self.get(handle)
    }

    /// An object that is about to be freed.
    pub fn check_free(&mut self, handle: usize) -> Answer<&mut Object<T>> {
        if !self.live.contains_key(&handle) {
            return Err(self.double_free(handle));
        }
        self.object(handle)
    }

    /// An object that is about to be freed, and must belong to `context`.
    pub fn check_free_in(&mut self, context: CUcontext, handle: usize) -> Answer<&mut T> {
        self.check_free(handle)?;
        self.get_in(context, handle)
    }

    pub fn double_free(&self, handle: usize) -> CUresult {
        fault(format_args!("double free, or unknown {} {handle:#x}", self.kind));
        self.refusal
    }

    pub fn free(&mut self, handle: usize) -> Answer<T> {
        self.check_free(handle)?;
        self.free_even_if_failed(handle)
    }

    pub fn free_even_if_failed(&mut self, handle: usize) -> Answer<T> {
        let mut object = self.live.remove(&handle).ok_or_else(|| self.double_free(handle))?;
        object.stop_counting();
        Ok(object.value)
    }

    /// Frees an object that must belong to `context`.
    pub fn free_in(&mut self, context: CUcontext, handle: usize) -> Answer<T> {
        self.check_free_in(context, handle)?;
        self.free(handle)
    }
}

/// What the end of a context does to objects of any kind.
pub(super) trait Owned {
    fn fail(&mut self, context: CUcontext, code: CUresult);

    /// Drops what a dying context still holds. Probes go on counting it as leaked, unless the context
    /// had failed, so that it could not be freed.
    fn reclaim(&mut self, context: CUcontext);
}

impl<T> Owned for Objects<T> {
    fn fail(&mut self, context: CUcontext, code: CUresult) {
        let own = self.live.values_mut().filter(|object| object.context == context);
        own.for_each(|object| object.failure = Some(code));
    }

    fn reclaim(&mut self, context: CUcontext) {
        self.live.retain(|_, object| {
            if object.context == context && object.failure.is_some() {
                object.stop_counting();
            }
            object.context != context
        });
    }
}
