//! Sequences of safe calls, drops and forgets. Whichever streams they use, the memory must end up as if
//! each call had finished before the next began.

mod futures;
mod graphs;

use std::any::Any;

use arbitrary::{Result, Unstructured};
use cuda_params::raw::{CUstream, EventFlags, StreamFlags};
use cuda_params::{Axis, Completion, Context, Error, Event, Origin, Sampler, Stream, Tiling, WaitUntil};

use self::graphs::{Capture, Recording};
use crate::draw::Draw;
use crate::requests::{self, Route};
use crate::store::{ALL_KINDS, Effect, End, Memory, Store, noise};
use crate::{Tally, watched};

#[derive(Default)]
struct World {
    contexts: Vec<Context>,
    stores: Vec<Store<u32>>,
    streams: Vec<Stream>,
    events: Vec<Event>,
    graphs: Vec<Recording>,
    captures: Vec<Capture>,
    futures: Vec<Completion>,
    graphs_made: usize,
    /// Textures and tensor maps, which keep their memory alive.
    holders: Vec<Box<dyn Any>>,
    /// Dropped only after the last comparison. Until then that is `mem::forget`, which would fill the heap.
    forgotten: Vec<Box<dyn Any>>,
}

impl Drop for World {
    /// A replay that is held back keeps its memory alive, and nothing else would ever wait for it.
    fn drop(&mut self) {
        self.contexts.iter().for_each(|context| _ = context.synchronize());
    }
}

/// Takes steps until the input ends, then compares all memory that is left.
pub fn property(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    watched(|| {
        let version = *u.choose(&[13000, 12080, 11080])?;
        let contexts = (0..2).map(|_| Context::host_of_version(version).unwrap()).collect();
        let mut world = World::default();
        world.contexts = contexts;
        while !u.is_empty() {
            world.step(u, tally)?;
        }
        world.stores.iter().for_each(Store::verify);
        for context in &world.contexts {
            assert!(!context.is_current().unwrap(), "a call left its context current");
        }
        Ok(())
    })
}

fn pick<'a, T>(u: &mut Unstructured, things: &'a mut [T]) -> Result<&'a mut T> {
    Ok(&mut things[u.choose_index(things.len())?])
}

fn take<T: 'static>(u: &mut Unstructured, things: &mut Vec<T>) -> Option<Box<dyn Any>> {
    u.choose_index(things.len()).ok().map(|index| Box::new(things.swap_remove(index)) as _)
}

/// One copy or fill among at least two stores.
fn request(
    u: &mut Unstructured,
    tally: &mut Tally,
    route: Route,
    stores: &mut [Store<u32>],
) -> Result<Option<Effect>> {
    let [src, dst] = requests::pair(u, stores)?;
    match u.int_in_range(0..=7)? {
        6 => requests::fill::<_, u32>(u, tally, route, dst),
        7 => requests::copy_within(u, tally, route, dst),
        _ => requests::copy(u, tally, route, src, dst),
    }
}

impl World {
    fn context(&self, u: &mut Unstructured) -> Result<Context> {
        Ok(self.contexts[usize::from(u.one_in(8)?)].clone())
    }

    fn step(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let choice = u.int_in_range(0..=32)?;
        while self.stores.len() < 2 || choice == 10 && self.stores.len() < 4 {
            let context = self.context(u)?;
            self.stores.push(Store::draw(u, &context, ALL_KINDS)?);
        }
        while self.streams.len() < 2 || choice == 11 && self.streams.len() < 3 {
            let flags = if u.one_in(4)? { StreamFlags::empty() } else { StreamFlags::NON_BLOCKING };
            self.streams.push(self.context(u)?.stream_with(flags, 0).unwrap());
        }
        let stream = pick(u, &mut self.streams)?;
        match choice {
            0..=11 => {
                let route = Route::draw(u, stream)?;
                request(u, tally, route, &mut self.stores)?.inspect(Effect::apply);
                // Nothing waits for a slice later, so it must be right now.
                self.stores
                    .iter()
                    .filter(|store| matches!(store.memory, Memory::Host(_)))
                    .for_each(Store::verify);
            }
            12 => pick(u, &mut self.stores)?.verify(),
            13 => self.write_from_host(u)?,
            14 if u.arbitrary()? => stream.synchronize().unwrap(),
            14 => _ = stream.is_idle().unwrap(),
            15 | 16 => self.event(u, tally)?,
            17 => self.record_graph(u, tally)?,
            18 | 19 => self.launch_graph(u, tally)?,
            25 => self.replace_node(u, tally)?,
            26 => self.give_back(u, tally)?,
            27 => self.capture(u, tally)?,
            28 => self.replay(u, tally)?,
            29 | 30 => self.future(u)?,
            20 => self.word(u, tally)?,
            21 => self.hold(u, tally)?,
            22 if u.arbitrary()? => assert_ne!(stream.as_raw(), CUstream::default()),
            22 => stream.context().synchronize().unwrap(),
            23 | 24 => self.share(u, tally)?,
            _ => {
                let gone = match u.int_in_range(0..=7)? {
                    0 | 1 => take(u, &mut self.stores),
                    2 => take(u, &mut self.streams),
                    3 => take(u, &mut self.events),
                    4 => take(u, &mut self.graphs),
                    5 => take(u, &mut self.captures),
                    6 => take(u, &mut self.futures),
                    _ => take(u, &mut self.holders),
                };
                if u.one_in(4)? {
                    self.forgotten.extend(gone);
                }
            }
        }
        Ok(())
    }

    /// Copies from a store into disjoint parts of another, each on a stream of its own choice.
    fn share(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let [src, dst] = requests::pair(u, &mut self.stores)?;
        let axis = u.arbitrary::<Axis>()?;
        let common = requests::common(src.whole.extent, dst.whole.extent);
        for index in 0..common.along(axis).min(4) {
            let part = (Origin::default().with(axis, index), common.with(axis, 1));
            let route = Route::Queued(u.choose(&self.streams)?);
            let verdict: Result<(), Error> =
                (|| route.copy(src.source().crop(part)?, dst.sink().crop(part)?))();
            if let Some(((), windows)) = tally.agree(verdict, src.whole.crop(part).zip(dst.whole.crop(part)))
            {
                Effect::copy(src, dst, windows).apply();
            }
        }
        Ok(())
    }

    /// Overwrites a buffer through a slice, which queued reads must not see.
    fn write_from_host(&mut self, u: &mut Unstructured) -> Result<()> {
        let store = pick(u, &mut self.stores)?;
        let bytes = match &mut store.memory {
            Memory::Host(bytes) => bytes,
            Memory::Pinned(buffer) => buffer.as_mut_slice().unwrap(),
            Memory::Managed(buffer) => buffer.as_mut_slice().unwrap(),
            Memory::InGraph(buffer, owner) if !self.graphs.is_empty() => {
                let recording = u.choose(&self.graphs)?;
                let lent = recording.graph.lend(buffer);
                assert_eq!(lent.is_ok(), recording.number == *owner);
                let Ok(bytes) = lent else { return Ok(()) };
                bytes
            }
            _ => return Ok(()),
        };
        assert_eq!(bytes, *store.model.borrow());
        bytes.copy_from_slice(&noise(u.arbitrary()?, bytes.len()));
        store.model.borrow_mut().copy_from_slice(bytes);
        Ok(())
    }

    fn event(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        if self.events.len() < 2 {
            self.events.push(self.context(u)?.event(EventFlags::empty()).unwrap());
        }
        let stream = pick(u, &mut self.streams)?;
        let event = pick(u, &mut self.events)?;
        match u.int_in_range(0..=4)? {
            0 | 1 => {
                _ = tally.agree(stream.record(event), (stream.context() == event.context()).then_some(()))
            }
            2 => stream.wait(event).unwrap(),
            3 => event.synchronize().unwrap(),
            _ => _ = event.is_done().unwrap(),
        }
        Ok(())
    }

    /// Writes the first word of device memory from one stream, and perhaps waits for it on another.
    fn word(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let store = pick(u, &mut self.stores)?;
        let value = u.arbitrary::<u32>()?;
        let writer = u.choose(&self.streams)?;
        let waiter = u.choose(&self.streams)?;
        let context = store.context.clone();
        let to = store.whole.crop((0.into(), 1.into()));
        let is_managed = matches!(store.memory, Memory::Managed(_));
        let End::Device(view) = store.sink() else { return Ok(()) };
        let mut word = view.crop(0, 1).unwrap();
        let expected = to.filter(|to| to.start % 4 == 0 && !is_managed && *writer.context() == context);
        let Some(((), to)) = tally.agree(writer.write_value(&mut word, value), expected) else {
            return Ok(());
        };
        if *waiter.context() == context && u.arbitrary()? {
            // A later write need not wait for this, and could keep it waiting for ever.
            waiter.wait_value(word, WaitUntil::Equal(value)).and_then(|()| waiter.synchronize()).unwrap();
        }
        Effect::Fill { value: value.to_ne_bytes().into(), to: (store.model.clone(), to) }.apply();
        Ok(())
    }

    fn hold(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let holder = match &mut pick(u, &mut self.stores)?.memory {
            Memory::Array(array) => array.texture(Sampler::new()).map(|texture| Box::new(texture) as _),
            Memory::Pitched(buffer) => buffer.store_map(Tiling::new([4, 1, 1])).map(|map| Box::new(map) as _),
            Memory::Device(buffer) => {
                buffer.linear_texture(Sampler::new()).map(|texture| Box::new(texture) as _)
            }
            Memory::Managed(buffer) => {
                buffer.linear_texture(Sampler::new()).map(|texture| Box::new(texture) as _)
            }
            _ => return Ok(()),
        };
        self.holders.extend(tally.note(holder));
        Ok(())
    }
}
