//! The one path on which any work meets any target:
//!
//! ```text
//! check -> reserve the uses -> enter the context -> order after conflicts -> call the driver -> record
//! ```
//!
//! Other people's code runs only outside the entered part: their hooks before and after it, and their drops
//! with the fences that held them. So nothing can change the context or the capture mode under the work.

use std::borrow::Cow;
use std::sync::Arc;

use super::call::{Borrows, Call, ScopeEnd, Sink};
use super::queue::{Dependency, Queue};
use super::recording::Recording;
use super::uses::{OrderedBy, Use};
use crate::runtime::context::{Context, Fence, RawStream, Replays, Report, Watched};
use crate::runtime::error::Error;
use crate::runtime::track::{Fence as _, Reservation, Usage};
use crate::view::{ForeignError, Owner, UsedOn};

/// Where work goes.
#[derive(Clone, Copy)]
pub(crate) enum Dispatch<'a> {
    /// It has finished when `submit` returns.
    Blocking(&'a Context),
    Stream(&'a Queue),
    /// A stream that is waited for before the borrows of host memory end.
    Scope(&'a Queue, &'a ScopeEnd),
    /// It runs whenever a graph is launched.
    Graph(&'a Recording),
    /// A stream that takes only what the recording would.
    AsRecorded(&'a Queue, &'a Recording),
}

impl<'a> Dispatch<'a> {
    pub fn context(self) -> &'a Context {
        match self {
            Self::Blocking(context) => context,
            Self::Stream(queue) | Self::Scope(queue, _) | Self::AsRecorded(queue, _) => queue.context(),
            Self::Graph(recording) => &recording.context,
        }
    }

    /// Refuses `uses` that the target cannot take, even for work that turns out to be empty.
    #[inline]
    pub fn check(&self, uses: &[Use]) -> Result<(), Error> {
        uses.iter().try_for_each(|used| match self {
            Self::Graph(recording) | Self::AsRecorded(_, recording) => recording.check(used),
            _ => used.check_backend(self.context()),
        })
    }

    /// Has `issue` queue the steps of a piece of work, after all that conflicts with its `uses`.
    ///
    /// Every refusal comes before this call, or from it before `issue` runs. The borrowed host memory that
    /// the steps touch must stay borrowed: until this returns for `Blocking`, until the scope ends for `Scope`,
    /// and for ever otherwise. That is part of the promise for each unsafe step.
    #[inline]
    pub fn submit(self, uses: &[Use], issue: impl FnOnce(&Call) -> Result<(), Error>) -> Result<(), Error> {
        self.check(uses)?;
        let uses: &[Use] = &with_imports(uses);
        match self {
            Self::Blocking(context) => block(context, uses, issue),
            Self::Stream(queue) | Self::AsRecorded(queue, _) => enqueue(queue, None, uses, issue, |_| ()),
            Self::Scope(queue, end) => enqueue(queue, Some(end), uses, issue, |_| ()),
            Self::Graph(recording) => recording.append(uses, || {
                issue(&Call::new(&recording.context, Sink::Graph(recording), Borrows::Never))
            }),
        }
    }
}

impl Queue {
    /// [`Dispatch::submit`], which also shows `note` the work's fence if `issue` has run. The reservation is still held then.
    pub(in crate::runtime) fn submit_and_note(
        &self,
        uses: &[Use],
        issue: impl FnOnce(&Call) -> Result<(), Error>,
        note: impl FnOnce(&Fence),
    ) -> Result<(), Error> {
        Dispatch::Stream(self).check(uses)?;
        enqueue(self, None, uses, issue, note)
    }
}

/// Mappings of one import may share bytes, so each use of one also counts as a use of the import.
#[inline]
fn with_imports<'u, 'a>(uses: &'u [Use<'a>]) -> Cow<'u, [Use<'a>]> {
    let mut all = Cow::Borrowed(uses);
    uses.iter().filter_map(Use::of_import).for_each(|used| all.to_mut().push(used));
    all
}

#[inline]
fn reserve<'a>(uses: &[Use<'a>], stream: Option<u64>) -> Reservation<'a, Fence> {
    let mut tracked = Vec::with_capacity(uses.len());
    for used in uses {
        if let Some(object) = used.object() {
            tracked.push((&object.tracker, used.access));
        }
    }
    Reservation::new(tracked, stream, uses.iter().all(|used| used.is_borrowed))
}

/// The replays of other people's graphs that conflict with some of `uses`.
#[inline]
fn replays(uses: &[Use]) -> Vec<Arc<Replays>> {
    let mut all = Vec::new();
    for used in uses {
        if let Some(replays) = used.object().and_then(|object| object.replays_before(&used.access))
            && all.last().is_none_or(|last| !Arc::ptr_eq(last, &replays))
        {
            all.push(replays);
        }
    }
    all
}

/// The other crates that order some of `uses`, and whether their memory is written.
fn foreign<'a>(uses: &[Use<'a>]) -> impl Iterator<Item = (&'a dyn Owner, bool)> {
    uses.iter().filter_map(|used| match used.ordered_by {
        OrderedBy::Foreign(owner) => Some((owner, used.access.usage == Usage::Write)),
        _ => None,
    })
}

/// Runs a hook of each other crate on `stream`, all of them even if one fails.
fn run_hooks<'a>(
    stream: &RawStream,
    uses: &[Use<'a>],
    hook: impl Fn(&'a dyn Owner, UsedOn, bool) -> Result<(), ForeignError>,
) -> Result<(), Error> {
    let run = |(owner, writes)| stream.enter(|_, _| Ok(hook(owner, stream.for_owners(), writes)?));
    foreign(uses).map(run).fold(Ok(()), Result::and)
}

#[inline]
fn enqueue(
    queue: &Queue,
    scope: Option<&ScopeEnd>,
    uses: &[Use],
    issue: impl FnOnce(&Call) -> Result<(), Error>,
    note: impl FnOnce(&Fence),
) -> Result<(), Error> {
    let has_hooks = foreign(uses).next().is_some();
    if has_hooks {
        run_hooks(&queue.stream, uses, Owner::before_use)?;
    }
    let reservation = reserve(uses, Some(queue.progress.stream));
    let replays = replays(uses);
    let mut dependencies = Vec::new();
    for fence in reservation.earlier().iter().filter(|fence| !queue.follows(fence.stream(), fence.serial())) {
        let Fence { position, may_stall, .. } = *fence;
        let event = fence.lazy_event.close()?;
        dependencies.extend(event.map(|event| Dependency {
            event,
            stream: fence.stream(),
            position,
            may_stall,
        }));
    }
    for replays in &replays {
        dependencies.push(replays.ended.clone().into());
    }

    let call =
        Call::new(queue.context(), Sink::Queue(queue), scope.map_or(Borrows::Never, Borrows::WithScope));
    let mut fence = None;
    let mut result = queue.enter(|entered| {
        dependencies.iter().try_for_each(|dependency| entered.follow(dependency))?;
        entered.prepare(uses)?;
        let issued = issue(&call);
        // Work that failed may still be partly queued. If its event fails, the first to wait for it tries again.
        let fence = fence.insert(queue.fence(uses, reservation.is_shared()));
        if queue.stream.is_exposed() { issued.and(entered.close(Some(&fence.lazy_event))) } else { issued }
    });
    // An event is used again only if its fence is its last holder.
    drop(dependencies);
    let Some(fence) = fence else { return result };
    note(&fence);
    reservation.record(Some(&fence), Fence::poll);

    if queue.context().copy_resources().reports.is_used() {
        call.take_reporter().into_iter().for_each(|reporter| queue.keep_reporter(&fence, reporter));
        pass_on_reports(call.take_reports(), uses, &fence);
    }
    for replays in &replays {
        let event = fence.lazy_event.close();
        result =
            result.and(event.and_then(|event| event.map_or(Ok(()), |event| replays.start_after(&event))));
    }
    if let Some(scope) = scope {
        scope.slices.note(call.slice_access(), fence);
    }
    if has_hooks { result.and(run_hooks(&queue.stream, uses, Owner::after_use)) } else { result }
}

/// Has the stream and the written memory watch the work's own `reports`, and those of the memory that it reads.
fn pass_on_reports(mut reports: Vec<Arc<Report>>, uses: &[Use], fence: &Fence) {
    let objects = |usage| uses.iter().filter(move |used| used.access.usage == usage).filter_map(Use::object);
    reports.extend(objects(Usage::Read).flat_map(|object| object.reports()));
    reports.sort_unstable_by_key(Arc::as_ptr);
    reports.dedup_by_key(|report| Arc::as_ptr(report));
    fence.lazy_event.progress.watched.add(&reports, fence.position.serial..=fence.position.serial);
    objects(Usage::Write).for_each(|object| object.watched.add(&reports, Watched::ALWAYS));
}

fn block(
    context: &Context,
    uses: &[Use],
    issue: impl FnOnce(&Call) -> Result<(), Error>,
) -> Result<(), Error> {
    // Other crates' memory cannot be followed into its context.
    let mut theirs = uses.iter().filter(|used| matches!(used.ordered_by, OrderedBy::Foreign(_)));
    theirs.try_for_each(|used| used.check_context(context))?;
    for (owner, writes) in foreign(uses) {
        context.enter(|_| Ok(owner.before_use(UsedOn::Blocking, writes)?))?;
    }
    replays(uses).iter().try_for_each(|replays| replays.ended.synchronize())?;
    let mut waited = Vec::new();
    let held = reserve_once_idle(uses, &mut waited)?;
    let mut stand_in = None;
    let mut has_finished = None;
    let result = context.enter(|_| {
        stand_in = RawStream::stand_in_for_legacy(context)?.map(Queue::new);
        let call = Call::new(context, stand_in.as_ref().map_or(Sink::Legacy, Sink::Queue), Borrows::OnReturn);
        let result = call.finish(issue(&call));
        let result = result.and(call.take_reports().iter().try_for_each(|report| report.check()));
        has_finished = Some(call.has_finished());
        result
    });
    match has_finished {
        Some(true) => held.record(None, Fence::poll),
        Some(false) => {
            let queue = stand_in.unwrap_or_else(|| Queue::new(RawStream::legacy(context)));
            let fence = queue.fence(uses, held.is_shared());
            held.record(Some(&fence), Fence::poll);
        }
        None => {}
    }
    result?;
    waited.iter().try_for_each(Fence::check_indices)?;
    uses.iter()
        .filter(|used| used.access.usage == Usage::Read)
        .filter_map(Use::object)
        .try_for_each(|object| object.check_indices())
}

/// Blocks until the queued work that conflicts with `uses` has finished.
pub(in crate::runtime) fn wait_for_conflicts(uses: &[Use]) -> Result<(), Error> {
    reserve_once_idle(uses, &mut Vec::new()).map(drop)
}

/// Reserves `uses` for blocking work. The thread waits for what conflicts, since the legacy stream would hold up
/// others. That is added to `waited`.
fn reserve_once_idle<'a>(uses: &[Use<'a>], waited: &mut Vec<Fence>) -> Result<Reservation<'a, Fence>, Error> {
    let mut has_waited = false;
    loop {
        let held = reserve(uses, None);
        waited.extend_from_slice(held.earlier());
        // A reservation keeps other threads from launching their graphs, so the first wait is made without it. Those threads
        // could then add conflicting work for ever, so later waits keep it. The exception is work behind a wait for a value,
        // since one of those threads may be the one that writes the value.
        if held.earlier().is_empty() || has_waited && !held.earlier().iter().any(|fence| fence.may_stall) {
            return held.earlier().iter().try_for_each(Fence::wait).map(|()| held);
        }
        let earlier = held.earlier().to_vec();
        drop(held);
        earlier.iter().try_for_each(Fence::wait)?;
        has_waited = true;
    }
}
