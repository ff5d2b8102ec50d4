//! Staging memory among several streams, some of them stalled. Every byte must arrive, and only work that depends on
//! a stalled stream may wait for it.

use arbitrary::{Result, Unstructured};
use cuda_params::space::{Shared, Unique};
use cuda_params::{Context, Error, Extent, Origin, Route, Stream};

use crate::draw::Draw;
use crate::entries::{self, Entry, STAGED_WORDS};
use crate::gate::Gate;
use crate::store::{ALL_KINDS, DEVICE_KINDS, Effect, End, HOST_KIND, Memory, Store};
use crate::{Tally, requests, watched};

const STREAMS: usize = 3;
const STORES: usize = 6;

/// What may be behind the gate. It counts whole stores, so it errs towards yes.
#[derive(Default)]
struct Stalled {
    streams: [bool; STREAMS],
    read: [bool; STORES],
    written: [bool; STORES],
}

/// The gate, and what depends on it.
struct Stalls {
    gate: Gate,
    stalled: Stalled,
}

impl Stalls {
    fn release(&mut self) {
        self.gate.open();
        self.stalled = Stalled::default();
    }

    fn holds_up(&self, stream: Option<usize>, src: Option<usize>, dst: usize) -> bool {
        let Stalled { streams, read, written } = &self.stalled;
        let conflicts = read[dst] || written[dst] || src.is_some_and(|src| written[src]);
        conflicts || stream.is_some_and(|stream| streams[stream])
    }

    /// Notes a copy between stores. If it is held up and its call would block, the gate opens first.
    fn before_copy(&mut self, stream: Option<usize>, src: Option<usize>, dst: usize, is_download: bool) {
        match stream {
            _ if !self.holds_up(stream, src, dst) => {}
            Some(stream) if !is_download => {
                (self.stalled.streams[stream], self.stalled.written[dst]) = (true, true);
                src.into_iter().for_each(|src| self.stalled.read[src] = true);
            }
            _ => self.release(),
        }
    }
}

struct World {
    /// First, so that the gate opens before anything is freed.
    stalls: Stalls,
    context: Context,
    forced: Option<Route>,
    streams: [Stream; STREAMS],
    /// Each with its index. None is dropped before the end, since a free waits for stalled streams too.
    stores: Vec<(usize, Store<u32>)>,
}

/// Takes steps until the input ends, then compares all memory.
pub fn property(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    watched(|| {
        let context = Context::host_of_version(*u.choose(&[13000, 12080, 11080])?).unwrap();
        let forced = entries::forced_route(u)?;
        let context = entries::cramped(u, &context, forced)?;
        let extent = draw_extent(u)?;
        let mut stores = Vec::new();
        for index in 0..STORES {
            let kind = match index {
                0 | 1 => HOST_KIND,
                2 | 3 => u.int_in_range(0..=DEVICE_KINDS - 1)?,
                _ => u.int_in_range(0..=ALL_KINDS - 1)?,
            };
            stores.push((index, Store::of_extent(u, &context, kind, extent)?));
        }
        let mut world = World {
            context: context.clone(),
            forced,
            streams: std::array::from_fn(|_| context.stream().unwrap()),
            stores,
            stalls: Stalls { gate: Gate::new(&context), stalled: Stalled::default() },
        };
        while !u.is_empty() {
            world.step(u, tally)?;
        }
        world.stalls.release();
        world.stores.iter().for_each(|(_, store)| store.verify());
        Ok(())
    })
}

/// Chunks are parts of a row, rows or slices, and often outnumber the staging buffers.
fn draw_extent(u: &mut Unstructured) -> Result<Extent> {
    Ok(Extent::from(match u.int_in_range(0..=5)? {
        0 => (u.int_in_range(1..=6)?, u.int_in_range(1..=4)?, u.int_in_range(1..=3)?),
        1 => (u.int_in_range(1..=10 * STAGED_WORDS)?, 1, 1),
        2 => (STAGED_WORDS + u.gap(8)?, u.int_in_range(1..=3)?, 2),
        3 => (STAGED_WORDS / 2 + u.gap(8)?, u.int_in_range(1..=12)?, 1),
        4 => (u.int_in_range(60..=70)?, 8, u.int_in_range(1..=10)?),
        // So many rows take the pipeline unforced.
        _ => (u.int_in_range(1..=3)?, u.int_in_range(510..=520)?, 1),
    }))
}

/// The host back end has no kernels, so only the host's threads make other routes.
fn check_plan(context: &Context, forced: Option<Route>, src: End<u32, Shared>, dst: End<u32, Unique>) {
    let is_carried = matches!(
        (&src, &dst),
        (End::Host(_), End::Device(_) | End::Array(_)) | (End::Device(_) | End::Array(_), End::Host(_))
    ) && src.extent().count() != Ok(0);
    let is_on_host = matches!((&src, &dst), (End::Host(_) | End::Pinned(_), End::Host(_) | End::Pinned(_)));
    let plan = each!(src, s => each!(dst, d => context.plan(s, d))).unwrap();
    let allowed: &[Route] = match forced {
        Some(Route::Pipeline) if is_carried => &[Route::Pipeline],
        None if is_carried => &[Route::Pipeline, Route::Driver],
        None | Some(Route::Threads) if is_on_host => &[Route::Threads, Route::Driver],
        _ => &[Route::Driver],
    };
    assert!(allowed.contains(&plan.route()), "{plan}, with {forced:?} forced");
}

impl World {
    fn step(&mut self, u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
        let stream = u.choose_index(STREAMS)?;
        match u.int_in_range(0..=19)? {
            0..=8 => self.copy(u, tally, stream)?,
            9..=11 => self.upload(u, tally, stream)?,
            12 => self.gather(u, tally, stream)?,
            13 | 14 => {
                self.stalls.gate.stall(&self.streams[stream]);
                self.stalls.stalled.streams[stream] = true;
            }
            15 if u.one_in(2)? => self.stalls.release(),
            17 if !self.stalls.stalled.streams[stream] => self.streams[stream].synchronize().unwrap(),
            _ => {
                let (index, store) = u.choose(&self.stores)?;
                if !self.stalls.stalled.written[*index] {
                    store.verify();
                }
            }
        }
        Ok(())
    }

    fn copy(&mut self, u: &mut Unstructured, tally: &mut Tally, stream: usize) -> Result<()> {
        let Self { context, forced, streams, stores, stalls } = self;
        let [(src_index, src), (dst_index, dst)] = requests::pair(u, stores)?;
        let (from, to) = requests::parts(u, src.whole.extent, dst.whole.extent)?;
        let entry = Entry::draw(u, &streams[stream])?;
        let is_download = matches!(dst.memory, Memory::Host(_));
        let stream_index = entry.stream.map(|_| stream);
        let is_upload = matches!(src.memory, Memory::Host(_));
        let waits = is_upload || is_download || stream_index.is_none();
        // Most copies that would end a stall are left out, so that work piles up behind the gate.
        if waits && stalls.holds_up(stream_index, Some(*src_index), *dst_index) && !u.one_in(4)? {
            return Ok(());
        }
        let expected = src.whole.crop(from).zip(dst.whole.crop(to));
        let verdict: Result<(), Error> = (|| {
            let source = src.source().crop(from)?;
            let mut sink = dst.sink().crop(to)?;
            check_plan(context, *forced, source.view(), sink.view_mut());
            stalls.before_copy(stream_index, Some(*src_index), *dst_index, is_download);
            entry.copy(context, source, sink, &mut || {
                if stalls.stalled.streams[stream] {
                    stalls.release();
                }
            })
        })();
        if let Some(((), windows)) = tally.agree(verdict, expected) {
            Effect::copy(src, dst, windows).apply();
        }
        if is_download {
            dst.verify();
        }
        Ok(())
    }

    /// With no scope to end, this can keep staging buffers behind the gate.
    fn upload(&mut self, u: &mut Unstructured, tally: &mut Tally, stream: usize) -> Result<()> {
        let (index, dst) = &mut self.stores[u.int_in_range(2..=STORES - 1)?];
        if matches!(dst.memory, Memory::Host(_)) {
            return Ok(());
        }
        let to = u.part_of(dst.whole.extent)?;
        let (src, bytes) = entries::lasting(to.1);
        let expected = dst.whole.crop(to);
        let verdict = dst.sink().crop(to).map_err(Error::from).and_then(|sink| {
            self.stalls.before_copy(Some(stream), None, *index, false);
            each!(sink, d => self.streams[stream].copy(src, d), else unreachable!())
        });
        if let Some(((), to)) = tally.agree(verdict, expected) {
            to.write(&mut dst.model.borrow_mut(), bytes);
        }
        Ok(())
    }

    fn gather(&mut self, u: &mut Unstructured, tally: &mut Tally, stream: usize) -> Result<()> {
        let [(src_index, src), (dst_index, dst)] = requests::pair(u, &mut self.stores[2..])?;
        let room = src.whole.extent;
        let each = Extent { depth: u.int_in_range(1..=room.depth.min(2))?, ..u.extent_in(room)? };
        let count = u.int_in_range(1..=(room.depth / each.depth).min(3))?;
        let is_queued = u.arbitrary::<bool>()?;
        let origins: Vec<_> = (0..count).map(|_| Ok(u.place(each, room)?.0)).collect::<Result<_>>()?;
        let expected: Option<Vec<_>> = (origins.iter().enumerate())
            .map(|(index, &origin)| {
                let slot = (Origin::from((0, 0, index * each.depth)), each);
                src.whole.crop((origin, each)).zip(dst.whole.crop(slot))
            })
            .collect();
        let stack = (Origin::default(), Extent { depth: count * each.depth, ..each });
        let End::Device(stack) = dst.sink().crop(stack).unwrap() else { return Ok(()) };
        self.stalls.before_copy(is_queued.then_some(stream), Some(*src_index), *dst_index, false);
        let verdict = each!(src.source(), s => if is_queued {
            s.boxes(each, origins).map_err(Error::from).and_then(|boxes| self.streams[stream].copy(boxes, stack))
        } else {
            s.boxes(each, origins).map_err(Error::from).and_then(|boxes| self.context.copy(boxes, stack))
        }, else return Ok(()));
        for windows in tally.agree(verdict, expected).into_iter().flat_map(|((), all)| all) {
            Effect::copy(src, dst, windows).apply();
        }
        Ok(())
    }
}
