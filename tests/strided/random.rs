//! Seeded random copies give ndarray's own result, and leave the gaps and the guard bytes alone.
//!
//! `CUDA_PARAMS_TEST_CASES` sets their number, and `CUDA_PARAMS_TEST_SEED` the seed of the first.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::Pod;
use cuda_params::space::{Lasts, Linear, Owned, Shared, Unique};
use cuda_params::*;
use fastrand::Rng;

use crate::common::{
    Outcome, context, cramped_and_roomy, forced_routes, has_kernels, on_gpu, random, setting,
};
use crate::recipe::{Recipe, Wish, random_shape};
use crate::store::{Bytes, Memory, Store, assert_same, difference, second_context};

const GUARD_BYTES: usize = 256;
/// The driver's route, and any with another context, may take a call for each element.
const FEW_ELEMENTS: usize = 48;
/// Enough to tell the faults apart.
const MOST_FAILURES: usize = 6;

/// Each kind of memory, and whether it is the second context's.
const PLACES: [(Memory, bool); 6] = [
    (Memory::Pageable, false),
    (Memory::Pinned, false),
    (Memory::Device, false),
    (Memory::Managed, false),
    (Memory::Pinned, true),
    (Memory::Device, true),
];

fn store_bytes() -> usize {
    if on_gpu() { 12 << 20 } else { 1 << 20 }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Blocking,
    Queued,
    Scoped,
    Batch,
    QueuedBatch,
}

/// One copy. Its rooms start at these offsets of the source's store and the case's region.
#[derive(Debug)]
struct Member {
    offsets: [usize; 2],
    src: Recipe,
    dst: Recipe,
}

#[derive(Debug)]
struct Case {
    element_bytes: usize,
    /// Indices of `PLACES`.
    places: [usize; 2],
    form: Form,
    forced: Option<Route>,
    has_least_staging: bool,
    /// Whether the source has an allocation of its own, past whose end a sanitizer sees any read.
    is_tight: bool,
    /// The part of the destination's store that holds the members and their guards.
    region: Range<usize>,
    members: Vec<Member>,
}

impl Case {
    fn new(seed: usize, source: &[u8]) -> Self {
        let rng = &mut Rng::with_seed(seed as u64);
        let element_bytes = rng.choice([1, 1, 1, 2, 2, 3, 4, 4, 4, 6, 8, 12, 16, 133]).unwrap();
        // A GPU is slow to change context, to move managed pages, and to allocate.
        let places = [(); 2].map(|()| match rng.usize(..if on_gpu() { 400 } else { 100 }) {
            0 => 4,
            1 | 2 => 5,
            other => [0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3][other % 13],
        });
        let is_tight = places[0] == 2 && rng.usize(..if seed < 2000 { 3 } else { 100 }) == 0;
        let size = if places.iter().any(|&place| PLACES[place].1) { 0 } else { rng.usize(..100) };
        let mut between = |least: usize, most: usize| {
            (least as f64 * (most as f64 / least as f64).powf(rng.f64())) as usize
        };
        let most = match size {
            ..30 => between(2, FEW_ELEMENTS),
            97.. if on_gpu() => between(50 << 10, 3 << 20) / element_bytes,
            70.. if on_gpu() => between(1 << 10, 50 << 10) / element_bytes,
            99 => between(20 << 10, 100 << 10) / element_bytes.max(4),
            _ => between(16, if on_gpu() { 1000 } else { 300 }),
        };
        let forced = match places.map(|place| PLACES[place].0) {
            _ if rng.u8(..3) > 0 => None,
            _ if size < 30 => rng.choice(Route::ALL).copied(),
            [Memory::Pageable | Memory::Pinned, Memory::Pageable | Memory::Pinned] => Some(Route::Threads),
            ends if ends.contains(&Memory::Pageable) => Some(Route::Pipeline),
            ends if ends.contains(&Memory::Pinned) && rng.u8(..3) > 0 => Some(Route::Packed),
            _ => Some(Route::Kernel),
        };
        let forms = [Form::Blocking, Form::Queued, Form::Scoped, Form::Batch, Form::QueuedBatch];
        let form = forms[[0, 0, 1, 1, 1, 2, 2, 3, 4][rng.usize(..9)]];
        let count =
            if matches!(form, Form::Batch | Form::QueuedBatch) && !is_tight { rng.usize(1..6) } else { 1 };

        let mut members = Vec::new();
        let mut end = GUARD_BYTES;
        let room = &source[..source.len() / count - 4 * GUARD_BYTES];
        for _ in 0..count {
            let shape = &random_shape(rng, most / count);
            let flat_end = rng.usize(..4);
            let wish = Wish { shape, element_bytes, may_repeat: true, is_flat: flat_end == 0, is_tight };
            let src = Recipe::random(rng, wish, room);
            let wish = Wish { may_repeat: false, is_flat: flat_end == 1, is_tight: false, ..wish };
            let dst = Recipe::random(rng, wish, room);
            let from = rng.usize(..=source.len() - src.room_bytes) / GUARD_BYTES * GUARD_BYTES;
            let offsets = [from, end];
            end += dst.room_bytes.next_multiple_of(GUARD_BYTES);
            members.push(Member { offsets, src, dst });
        }
        let start = rng.usize(..=source.len() - end - GUARD_BYTES) / GUARD_BYTES * GUARD_BYTES;
        Self {
            element_bytes,
            places,
            form,
            forced,
            has_least_staging: most * element_bytes < 300 << 10 && rng.bool(),
            is_tight,
            region: start..start + end + GUARD_BYTES,
            members,
        }
    }
}

type Queue<T, S, D> = fn(&Stream, Strided<T, S>, StridedMut<T, D>) -> Result<(), Error>;

fn queued<T: Pod, S: Linear + Owned, D: Linear + Owned>(
    stream: &Stream,
    src: Strided<T, S>,
    dst: StridedMut<T, D>,
) -> Result<(), Error> {
    stream.copy(src, dst)
}

fn scoped<T: Pod, S: Linear + for<'a> Lasts<'a, 'a>, D: Linear + for<'a> Lasts<'a, 'a>>(
    stream: &Stream,
    src: Strided<T, S>,
    dst: StridedMut<T, D>,
) -> Result<(), Error> {
    stream.scope(|scope| scope.copy(src, dst))
}

/// A case on its way through a stream and its context.
struct Run<'a> {
    case: &'a Case,
    stream: &'a Stream,
    plans: &'a mut Vec<Plan>,
}

impl Run<'_> {
    fn any(self, src: Bytes<Shared>, dst: Bytes<Unique>) -> Result<(), Error> {
        macro_rules! sizes {
            ($($size:literal)*) => {
                match self.case.element_bytes {
                    $($size => self.sized::<[u8; $size]>(src, dst),)*
                    other => unreachable!("no element has {other} B"),
                }
            };
        }
        sizes!(1 2 3 4 6 8 12 16 133)
    }

    fn sized<T: Pod>(self, src: Bytes<Shared>, dst: Bytes<Unique>) -> Result<(), Error> {
        use Bytes::{Device, Host, Pinned};
        macro_rules! spaces {
            ($($src:ident $dst:ident $queue:ident,)*) => {
                match (src, dst) {
                    $(($src(src), $dst(dst)) => self.typed::<T, _, _>(src, dst, $queue),)*
                }
            };
        }
        // Borrowed host memory can be queued only in a scope.
        spaces! {
            Host Host scoped, Host Pinned scoped, Host Device scoped,
            Pinned Host scoped, Pinned Pinned queued, Pinned Device queued,
            Device Host scoped, Device Pinned queued, Device Device queued,
        }
    }

    fn typed<T: Pod, S: Linear + for<'a> Lasts<'a, 'a>, D: Linear + for<'a> Lasts<'a, 'a>>(
        self,
        src: View<u8, S>,
        dst: ViewMut<u8, D>,
        queue: Queue<T, S, D>,
    ) -> Result<(), Error> {
        let context = self.stream.context();
        let Self { case, stream, plans } = self;
        let mut batch = Batch::new();
        let mut rest = dst.crop(case.region.start, case.region.len())?;
        for member in case.members.iter().rev() {
            let room = src.crop(if case.is_tight { 0 } else { member.offsets[0] }, member.src.room_bytes)?;
            let from = member.src.tensor::<T, _, _>(room, |tensor, shape| tensor.broadcast(shape))?;
            let room;
            (rest, room) = rest.split_at(Axis::X, member.offsets[1])?;
            let mut to = member.dst.tensor(room, |_, _| unreachable!("a destination repeats nothing"))?;
            plans.insert(0, context.plan(from, &mut to)?);
            match case.form {
                Form::Blocking if member.src.is_flat => context.copy(View::try_from(from)?, to),
                Form::Blocking if member.dst.is_flat => context.copy(from, ViewMut::try_from(to)?),
                Form::Blocking => context.copy(from, to),
                Form::Queued => queue(stream, from, to),
                Form::Scoped => scoped(stream, from, to),
                Form::Batch | Form::QueuedBatch => batch.push(from, to).map_err(Error::from),
            }?;
        }
        match case.form {
            Form::Batch => context.copy_batch(batch),
            Form::QueuedBatch => stream.scope(|scope| scope.copy_batch(batch)),
            _ => Ok(()),
        }
    }
}

/// What all threads share.
struct Sources {
    contexts: [Context; 2],
    bytes: Vec<u8>,
    stores: Vec<Store>,
}

fn stores(contexts: &[Context; 2], bytes: &[u8]) -> Result<Vec<Store>, Error> {
    PLACES
        .iter()
        .map(|&(memory, is_second)| Store::new(&contexts[usize::from(is_second)], memory, bytes))
        .collect()
}

/// One thread's streams and destinations. These are never cleared, so a stray write stays to be found.
struct Worker<'a> {
    sources: &'a Sources,
    /// For each forced route, a cramped one and a roomy one.
    streams: HashMap<Option<Route>, [Stream; 2]>,
    reader: Stream,
    stores: Vec<Store>,
    expected: Vec<Vec<u8>>,
    landing: PinnedBuffer<u8>,
}

impl<'a> Worker<'a> {
    fn new(sources: &'a Sources, junk: &[u8]) -> Result<Self, Error> {
        let context = &sources.contexts[0];
        Ok(Self {
            sources,
            streams: forced_routes()
                .map(|forced| Ok((forced, cramped_and_roomy(context, forced)?)))
                .collect::<Result<_, Error>>()?,
            reader: context.stream()?,
            stores: stores(&sources.contexts, junk)?,
            expected: vec![junk.to_vec(); PLACES.len()],
            landing: context.pinned(junk.len())?,
        })
    }

    /// Carries out a case, and says what is wrong with its result.
    fn check(&mut self, case: &Case, plans: &mut Vec<Plan>) -> Result<Option<String>, Error> {
        let sources = self.sources;
        let [from, to] = case.places;
        let region = case.region.clone();
        let room = |member: &Member| &sources.bytes[member.offsets[0]..][..member.src.room_bytes];
        let tight =
            case.is_tight.then(|| Store::new(&sources.contexts[0], Memory::Device, room(&case.members[0])));
        let tight = tight.transpose()?;
        let stream = &self.streams[&case.forced][usize::from(!case.has_least_staging)];
        let src = tight.as_ref().unwrap_or(&sources.stores[from]).bytes();
        Run { case, stream, plans }.any(src, self.stores[to].bytes_mut())?;

        let expected = &mut self.expected[to][region.clone()];
        for member in &case.members {
            member.dst.assign(&mut expected[member.offsets[1]..], member.src.array(room(member)));
        }
        let found = match &self.stores[to] {
            Store::Pageable(bytes) => &bytes[region],
            Store::Pinned(buffer) => &buffer.as_slice()?[region],
            store => {
                let Bytes::Device(all) = store.bytes() else { unreachable!("the rest is on the device") };
                let landing = self.landing.view_mut().crop(0, region.len())?;
                self.reader.copy(all.crop(region.start, region.len())?, landing)?;
                &self.landing.as_slice()?[..region.len()]
            }
        };
        let Some(difference) = difference(found, expected) else { return Ok(None) };
        let at = (0..found.len()).position(|at| found[at] != expected[at]).unwrap();
        let indices = Vec::from_iter(case.members.iter().map(|member| {
            member.dst.index_of(&expected[member.offsets[1]..], at.checked_sub(member.offsets[1])?)
        }));
        // Later cases are not to blame for these bytes.
        expected.copy_from_slice(found);
        Ok(Some(format!("{difference}; the first has these indices in the members: {indices:?}")))
    }

    /// Takes seeds until none is left, and gives the routes of the copies that have gaps.
    fn work(mut self, next: &AtomicUsize, end: usize, failures: &AtomicUsize) -> Result<Vec<Route>, Error> {
        let mut routes = Vec::new();
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for seed in seeds.take_while(|&seed| seed < end && failures.load(Relaxed) < MOST_FAILURES) {
            let case = Case::new(seed, &self.sources.bytes);
            let mut plans = Vec::new();
            if let Some(fault) = self.check(&case, &mut plans).unwrap_or_else(|error| Some(error.to_string()))
            {
                let ends = case.places.map(|place| PLACES[place]);
                let plans = plans.iter().map(Plan::to_string);
                eprintln!("seed {seed}: {fault}\n  {ends:?} {:?}\n  {case:?}", Vec::from_iter(plans));
                failures.fetch_add(1, Relaxed);
            }
            routes.extend(plans.iter().filter(|plan| is_strided(plan)).map(Plan::route));
        }
        for ((store, expected), place) in self.stores.iter().zip(&self.expected).zip(PLACES) {
            assert_same(&store.read(&self.sources.contexts[0])?, expected, ("outside the regions", place));
        }
        Ok(routes)
    }
}

/// A flat copy's size ends in a unit, and any other's in the length of an axis.
fn is_strided(plan: &Plan) -> bool {
    plan.to_string()
        .split(" from ")
        .next()
        .is_some_and(|size| size.ends_with(|last: char| last.is_ascii_digit()))
}

#[test]
fn copies_give_ndarrays_result() -> Outcome {
    let cases = setting("CUDA_PARAMS_TEST_CASES", if on_gpu() { 100_000 } else { 3000 });
    let first = setting("CUDA_PARAMS_TEST_SEED", 0);
    let context = context();
    let bytes = random(store_bytes(), 1);
    let junk = random(store_bytes(), 2);
    let contexts = [context.clone(), second_context(&context)?];
    let sources = Sources { stores: stores(&contexts, &bytes)?, contexts, bytes };
    // More threads than this only queue for the driver's locks.
    let threads = std::thread::available_parallelism()?.get().min(8).min(cases.div_ceil(1000));
    let next = AtomicUsize::new(first);
    let failures = AtomicUsize::new(0);
    let mut counts = HashMap::new();
    std::thread::scope(|scope| {
        let work = || Worker::new(&sources, &junk)?.work(&next, first + cases, &failures);
        for worker in Vec::from_iter((0..threads).map(|_| scope.spawn(work))) {
            worker.join().unwrap()?.into_iter().for_each(|route| *counts.entry(route).or_insert(0) += 1);
        }
        Ok::<_, Error>(())
    })?;
    assert_eq!(failures.into_inner(), 0, "cases failed");
    for (store, place) in sources.stores.iter().zip(PLACES) {
        assert_same(&store.read(&context)?, &sources.bytes, ("the source", place));
    }
    println!("{cases} cases; the strided copies by route: {counts:?}");
    for route in
        Route::ALL.iter().filter(|route| has_kernels() || !matches!(route, Route::Kernel | Route::Packed))
    {
        assert!(counts.get(route).unwrap_or(&0) >= &(cases / 150), "too few took the {route} route");
    }
    Ok(())
}
