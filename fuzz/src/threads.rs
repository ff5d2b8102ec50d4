//! Threads that share buffers, streams and staging memory. The input does not fix their schedule, so each check
//! holds under any:
//!
//! - A thread's own part of a buffer holds what that thread put there.
//! - A buffer behind a mutex holds what the last thread to lock it put there.
//! - A buffer that racing graphs fill, each with a value of its own, is never seen half filled.

use std::sync::{Barrier, Mutex};

use arbitrary::{Result, Unstructured};
use cuda_params::host::Probe;
use cuda_params::space::{Shared, Unique};
use cuda_params::{Axis, Context, DeviceBuffer, Error, Extent, Graph, IntoView, Stream, ViewMut};

use crate::draw::Draw;
use crate::entries::{self, Entry, STAGED_WORDS};
use crate::gate::Gate;
use crate::requests::{self, Route};
use crate::store::{End, assert_same, noise};
use crate::window::Window;
use crate::{Tally, watched};

const THREADS: usize = 3;

/// Memory that one thread at a time may write, and its packed model.
struct Lane<'a> {
    end: End<'a, u32, Unique>,
    model: Vec<u8>,
}

struct Common<'a> {
    context: &'a Context,
    streams: &'a [Stream],
    /// The layout of every lane's model.
    whole: Window,
    mailbox: Mutex<Lane<'a>>,
    contested: &'a DeviceBuffer<u32>,
    start: Barrier,
}

struct Worker<'a, 'c> {
    common: &'a Common<'c>,
    lanes: Vec<Lane<'a>>,
    /// Fills the contested buffer.
    graph: Graph,
    tally: Tally,
}

/// Gives each thread a share of the input, then compares all memory.
pub fn property(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    watched(|| {
        let context = Context::host_of_version(*u.choose(&[13000, 12080, 11080])?).unwrap();
        let forced = entries::forced_route(u)?;
        let context = entries::cramped(u, &context, forced)?;
        let width = if u.arbitrary()? { STAGED_WORDS / 2 + 1 } else { u.int_in_range(1..=8)? };
        let extent = Extent::from((width, u.int_in_range(1..=5)?));
        let axis = *u.choose(&[Axis::X, Axis::Y])?;
        let streams = Vec::from_iter((0..u.int_in_range(1..=3)?).map(|_| context.stream().unwrap()));

        let all = extent.with(axis, THREADS * extent.along(axis));
        let mut flat = context.buffer(all).unwrap();
        let mut pitched = context.pitched(all).unwrap();
        let mut pinned = context.pinned(all).unwrap();
        let mut array = context.array((all.width, all.height)).unwrap();
        let mut pageable = vec![0; all.width * all.height];
        let mut mailbox = context.buffer(extent).unwrap();
        let mut lanes: [Vec<Lane>; THREADS] = Default::default();
        let shared: [End<u32, Unique>; 5] = [
            ViewMut::packed(&mut pageable, all).unwrap().into(),
            flat.view_mut().into(),
            pitched.view_mut().into(),
            pinned.view_mut().into(),
            IntoView::<Unique>::into_view(&mut array).into(),
        ];
        for mut rest in shared {
            for lanes in &mut lanes {
                let [own, others] = rest.split_at(axis, extent.along(axis)).unwrap();
                lanes.push(Lane::new(&context, own, u.arbitrary()?));
                rest = others;
            }
        }
        let mut contested = context.buffer((STAGED_WORDS + 1, 2)).unwrap();
        let graphs: [_; THREADS] = std::array::from_fn(|index| filler(&mut contested, index as u32 + 1));

        let (src, bytes) = entries::lasting((u.gap(9)? * STAGED_WORDS + 1).into());
        let mut hoard = context.buffer(src.extent()).unwrap();
        let common = Common {
            context: &context,
            streams: &streams,
            whole: Window::packed(0, size_of::<u32>(), extent),
            mailbox: Lane::new(&context, mailbox.view_mut().into(), u.arbitrary()?).into(),
            contested: &contested,
            start: Barrier::new(THREADS),
        };
        // A stalled upload keeps up to all of the staging buffers from the threads.
        let hog = context.stream().unwrap();
        let mut gate = Gate::new(&context);
        gate.stall(&hog);
        hog.copy(src, &mut hoard).unwrap();

        let share = u.len() / THREADS;
        let inputs: [_; THREADS] = std::array::from_fn(|_| u.bytes(share).unwrap());
        let workers = std::thread::scope(|scope| {
            let threads = lanes.into_iter().zip(graphs).zip(inputs).map(|((lanes, graph), input)| {
                let worker = Worker { common: &common, lanes, graph, tally: Tally::default() };
                scope.spawn(move || worker.run(input))
            });
            Vec::from_iter(threads).into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
        });
        gate.open();
        for worker in workers {
            worker.lanes.iter().for_each(|lane| lane.verify(&common));
            tally.add(&worker.tally);
        }
        common.mailbox.lock().unwrap().verify(&common);
        assert!(
            bytemuck::cast_slice::<u32, u8>(&context.download(&hoard).unwrap()) == bytes,
            "a wrong upload"
        );
        Ok(())
    })
}

/// A graph that fills `buffer` row by row.
fn filler(buffer: &mut DeviceBuffer<u32>, value: u32) -> Graph {
    let mut builder = buffer.context().graph();
    for row in 0..buffer.extent().height {
        builder.fill(buffer.view_mut().slice(Axis::Y, row).unwrap(), value).unwrap();
    }
    builder.build().unwrap()
}

impl<'a> Lane<'a> {
    fn new(context: &Context, mut end: End<'a, u32, Unique>, seed: u8) -> Self {
        let model = noise(seed, 4 * end.extent().count().unwrap());
        let words: Vec<u32> = model.chunks(4).map(bytemuck::pod_read_unaligned).collect();
        Route::Blocking(context).copy(words.into_view().into(), end.view_mut()).unwrap();
        Self { end, model }
    }

    fn verify(&self, common: &Common) {
        let words = each!(self.end.view(), view => common.context.download(view)).unwrap();
        assert_same(bytemuck::cast_slice(&words), &self.model, common.whole);
    }
}

impl Common<'_> {
    fn copy(&self, u: &mut Unstructured, tally: &mut Tally, src: &Lane, dst: &mut Lane) -> Result<()> {
        let (from, to) = requests::parts(u, self.whole.extent, self.whole.extent)?;
        let ends = src.end.view().crop(from).and_then(|src| Ok((src, dst.end.view_mut().crop(to)?)));
        let verdict = match ends {
            Ok((src, dst)) => self.submit(u, src, dst)?,
            Err(violation) => Err(violation.into()),
        };
        if let Some(((), (from, to))) = tally.agree(verdict, self.whole.crop(from).zip(self.whole.crop(to))) {
            to.write(&mut dst.model, &from.read(&src.model));
        }
        Ok(())
    }

    fn submit(
        &self,
        u: &mut Unstructured,
        src: End<u32, Shared>,
        dst: End<u32, Unique>,
    ) -> Result<Result<(), Error>> {
        let stream = u.choose(self.streams)?;
        let context = self.context;
        Ok(match (u.int_in_range(0..=3)?, &src, &dst) {
            (0 | 1, ..) => Entry::draw(u, stream)?.copy(context, src, dst, &mut std::thread::yield_now),
            (2, End::Device(_) | End::Array(_), End::Device(_) | End::Array(_)) => {
                let mut builder = context.graph();
                builder
                    .node(|node| Route::Graph(node, context, 0).copy(src, dst))
                    .and_then(|_| builder.build()?.launch(stream))
            }
            _ => Route::draw(u, stream)?.copy(src, dst),
        })
    }
}

impl Worker<'_, '_> {
    fn run(mut self, input: &[u8]) -> Self {
        let probe = Probe::start();
        let mut u = Unstructured::new(input);
        self.common.start.wait();
        while !u.is_empty() {
            self.step(&mut u).expect("every input makes a request");
        }
        assert_eq!(probe.faults(), [""; 0]);
        self
    }

    fn step(&mut self, u: &mut Unstructured) -> Result<()> {
        let Self { common, lanes, graph, tally } = self;
        let stream = u.choose(common.streams)?;
        let [one, other] = requests::pair(u, lanes)?;
        match u.int_in_range(0..=15)? {
            0..=5 => common.copy(u, tally, one, other)?,
            6 => common.copy(u, tally, one, &mut common.mailbox.lock().unwrap())?,
            7 => common.copy(u, tally, &common.mailbox.lock().unwrap(), one)?,
            8..=10 => graph.launch(stream).unwrap(),
            11 | 12 => {
                let extent = common.contested.extent();
                let mut seen = vec![u32::MAX; extent.width * extent.height];
                let src = common.contested.view();
                let dst = ViewMut::packed(&mut seen, extent).unwrap();
                // One call is one use, however many chunks it takes.
                common.submit(u, src.into(), dst.into())?.unwrap();
                assert!(seen[0] <= THREADS as u32 && seen[1..] == seen[..seen.len() - 1], "a torn fill");
            }
            13 => one.verify(common),
            14 => match u.int_in_range(0..=3)? {
                0 => _ = stream.as_raw(),
                1 => _ = stream.is_idle().unwrap(),
                _ => stream.synchronize().unwrap(),
            },
            _ => std::thread::yield_now(),
        }
        Ok(())
    }
}
