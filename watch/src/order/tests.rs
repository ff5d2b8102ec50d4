//! The model against a plain one, which keeps every byte and every edge, and never forgets.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;

use super::*;

const ARRAY: usize = 7;

/// A byte of linear memory, or of an array.
type Byte = (Option<usize>, u64);

/// A box and its bytes, which are listed without its help.
fn random_region(rng: &mut Rng) -> (Region, BTreeSet<Byte>) {
    let size = [rng.u64(1..6), rng.u64(1..4), rng.u64(1..3)];
    let cells =
        (0..size[2]).flat_map(|z| (0..size[1]).flat_map(move |y| (0..size[0]).map(move |x| [x, y, z])));
    if rng.u8(..5) == 0 {
        let at = [rng.u64(..8), rng.u64(..4), rng.u64(..3)];
        let byte = |[x, y, z]: [u64; 3]| Region::in_array(ARRAY, [at[0] + x, at[1] + y, at[2] + z], [1; 3]);
        let bytes = cells.map(|cell| (Some(ARRAY), byte(cell).unwrap().span().start));
        return (Region::in_array(ARRAY, at, size).unwrap(), bytes.collect());
    }
    let start = rng.u64(..150);
    let pitch = if rng.bool() { 8 } else { size[0] + rng.u64(..5) };
    let slice_height = size[1] + rng.u64(..3);
    let bytes = cells.map(|[x, y, z]| (None, start + (z * slice_height + y) * pitch + x));
    (Region::pitched(start, size, pitch, slice_height).unwrap(), bytes.collect())
}

#[test]
fn boxes_share_the_bytes_that_their_lists_do() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..20_000 {
        let (a, a_bytes) = random_region(rng);
        let (b, b_bytes) = random_region(rng);
        assert_eq!(
            a.shared_byte(&b),
            a_bytes.intersection(&b_bytes).next().map(|byte| byte.1),
            "{a:?} {b:?}"
        );
        let address = rng.u64(..200);
        assert_eq!(a.holds(address), a_bytes.contains(&(None, address)), "{a:?} {address}");
        assert_eq!(a.has_gaps(), a_bytes.len() < a.span().count());
    }
}

struct Node {
    stream: Stream,
    /// All the nodes that it comes after, and itself.
    after: BTreeSet<usize>,
    bytes: Vec<(Byte, Access)>,
    is_barrier: bool,
    is_judged: bool,
}

/// Every call makes a node of a graph.
#[derive(Default)]
struct Plain {
    nodes: Vec<Node>,
    events: HashMap<usize, BTreeSet<usize>>,
    waited: BTreeSet<usize>,
    settled: BTreeSet<usize>,
}

impl Plain {
    fn all(&self, pick: impl Fn(Stream) -> bool) -> BTreeSet<usize> {
        self.nodes
            .iter()
            .filter(|node| pick(node.stream))
            .flat_map(|node| node.after.iter().copied())
            .collect()
    }

    fn end(&self, stream: Stream) -> BTreeSet<usize> {
        self.all(|other| {
            let kinds = [stream.kind, other.kind];
            let take_turns = kinds.contains(&StreamKind::Legacy)
                && !kinds.iter().any(|kind| matches!(kind, StreamKind::NonBlocking(_)));
            other == stream || (other.context == stream.context && take_turns)
        })
    }

    fn open_barriers(&self, nodes: &BTreeSet<usize>) -> bool {
        nodes.difference(&self.waited).any(|&index| self.nodes[index].is_barrier)
    }

    fn add(&mut self, stream: Stream, mut after: BTreeSet<usize>, bytes: Vec<(Byte, Access)>) -> &mut Node {
        after.extend(self.end(stream));
        let is_judged = !self.open_barriers(&after);
        after.insert(self.nodes.len());
        self.nodes.push(Node { stream, after, bytes, is_barrier: false, is_judged });
        self.nodes.last_mut().unwrap()
    }

    /// The nodes that the newest conflicts with, and whether either is a kernel.
    fn conflicts(&self) -> BTreeSet<(usize, bool)> {
        let new = self.nodes.last().unwrap();
        let is_unordered = |index: &usize| {
            new.is_judged
                && self.nodes[*index].is_judged
                && !new.after.contains(index)
                && !self.settled.contains(index)
        };
        let mut found = BTreeSet::new();
        for index in (0..self.nodes.len()).filter(is_unordered) {
            for (old_byte, old) in &self.nodes[index].bytes {
                for (_, new) in new.bytes.iter().filter(|(byte, _)| byte == old_byte) {
                    if old != new || *new == Access::Write {
                        found.insert((index, [old, new].contains(&&Access::Unknown)));
                    }
                }
            }
        }
        found
    }

    fn wait(&mut self, nodes: BTreeSet<usize>) {
        if self.open_barriers(&nodes) {
            self.settled.extend(0..self.nodes.len());
        }
        self.settled.extend(&nodes);
        self.waited.extend(nodes);
    }
}

fn random_stream(rng: &mut Rng, context: usize) -> Stream {
    use StreamKind::*;
    let kinds = [Legacy, PerThread(1), Blocking(8), Blocking(9), NonBlocking(10), NonBlocking(11)];
    Stream { context, kind: rng.choice(kinds).unwrap() }
}

/// Runs a random program on both. It gives the conflicts that the model found, and those that the plain one did.
fn compare(seed: u64, has_barriers: bool) -> [usize; 2] {
    let rng = &mut Rng::with_seed(seed);
    let mut order = Order::default();
    let mut plain = Plain::default();
    let mut counts = [0; 2];
    (0..3).for_each(|event| order.create_event(event));
    for _ in 0..60 {
        let context = usize::from(rng.u8(..6) == 0);
        let stream = random_stream(rng, context);
        let event = rng.usize(..3);
        let recorded = plain.events.get(&event).cloned().unwrap_or_default();
        match rng.u8(..24) {
            0..4 => {
                order.record(event, stream);
                let after = plain.add(stream, BTreeSet::new(), Vec::new()).after.clone();
                plain.events.insert(event, after);
            }
            4..8 => {
                order.wait_event(stream, event);
                plain.add(stream, recorded, Vec::new());
            }
            8 => {
                order.wait(&order.stream_end(stream));
                plain.wait(plain.end(stream));
            }
            9 => {
                order.wait(&order.event_end(event));
                plain.wait(recorded);
            }
            10 if rng.bool() => {
                order.wait(&order.context_end(context));
                plain.wait(plain.all(|stream| stream.context == context));
            }
            11 if has_barriers => {
                order.barrier(stream);
                plain.settled.extend(0..plain.nodes.len());
                plain.add(stream, BTreeSet::new(), Vec::new()).is_barrier = true;
            }
            12 => {
                order.touch(stream);
                plain.add(stream, BTreeSet::new(), Vec::new());
            }
            kind => {
                let mut uses = Vec::new();
                let mut bytes = Vec::new();
                let addresses = [rng.u64(..200), rng.u64(..200)];
                let work = if kind > 20 {
                    bytes.extend(addresses.map(|address| ((None, address), Access::Unknown)));
                    Work::Kernel(&addresses)
                } else {
                    for access in [Access::Write, Access::Read].into_iter().take(rng.usize(1..3)) {
                        let (region, own) = random_region(rng);
                        uses.push(Use { region, access, is_host_memory: false });
                        bytes.extend(own.into_iter().map(|byte| (byte, access)));
                    }
                    Work::Copy(&uses)
                };
                let mut found = Vec::new();
                let ticket = order.submit(stream, work, &plain.nodes.len(), &mut found);
                let is_judged = plain.add(stream, BTreeSet::new(), bytes).is_judged;
                let expected = plain.conflicts();
                let found = found.iter().map(|each| (each.earlier, each.has_kernel()));
                let found = BTreeSet::from_iter(found);
                assert!(found.is_subset(&expected) && (is_judged || ticket.is_none()), "seed {seed}");
                // Of each stream and kind, only the newest is named.
                let streams = |all: &BTreeSet<(usize, bool)>| {
                    let streams =
                        all.iter().map(|&(index, kind)| (format!("{:?}", plain.nodes[index].stream), kind));
                    BTreeSet::from_iter(streams)
                };
                counts = [counts[0] + streams(&found).len(), counts[1] + streams(&expected).len()];
            }
        }
    }
    counts
}

fn totals(has_barriers: bool) -> [usize; 2] {
    (0..400)
        .map(|seed| compare(seed, has_barriers))
        .fold([0; 2], |sum, more| [sum[0] + more[0], sum[1] + more[1]])
}

#[test]
fn it_finds_the_conflicts_that_the_plain_model_does() {
    let [found, expected] = totals(false);
    assert!(found == expected && found > 2000, "{found} of {expected}");
}

/// A queue knows only its first and last barrier, so it may take work between two for held back.
#[test]
fn with_barriers_it_finds_nearly_all_of_them_and_no_other() {
    let [found, expected] = totals(true);
    assert!(found * 100 > expected * 98 && found > 500, "{found} of {expected}");
}

fn own_stream(handle: usize) -> Stream {
    Stream { context: 0, kind: StreamKind::NonBlocking(handle) }
}

fn write(address: u64, is_host_memory: bool) -> [Use; 1] {
    [Use {
        region: Region::pitched(address, [8, 1, 1], 8, 1).unwrap(),
        access: Access::Write,
        is_host_memory,
    }]
}

#[test]
fn memory_is_bounded_though_nothing_is_waited_for() {
    let mut order = Order::default();
    let mut conflicts = Vec::new();
    order.create_event(0);
    for turn in 0..30_000 {
        // First many streams, then much work on a few. Each follows the last, so that clocks grow.
        let stream = own_stream(if turn < 3000 { turn } else { turn % 3 });
        order.wait_event(stream, 0);
        order.submit(stream, Work::Copy(&write(0, false)), &(), &mut conflicts);
        order.submit(stream, Work::Kernel(&[0]), &(), &mut conflicts);
        order.record(0, stream);
    }
    assert!(conflicts.is_empty());
    assert!(order.queues.iter().map(Queue::len).sum::<usize>() <= 2 * MOST_USES);
    assert!(order.streams.len() <= 2 * FEWEST_STREAMS_TO_TIDY + 1);
    assert!(order.streams.values().all(|(_, clock)| clock.entries().len() <= MOST_QUEUES + SPARE_ENTRIES));
}

#[test]
fn a_forgotten_barrier_stops_all_judging_until_the_context_is_waited_for() {
    let mut order = Order::default();
    let mut conflicts = Vec::new();
    (0..=MOST_QUEUES).for_each(|handle| order.barrier(own_stream(handle)));
    assert!(order.submit(own_stream(0), Work::Copy(&write(0, false)), &(), &mut conflicts).is_none());
    order.wait(&order.context_end(0));
    for handle in 0..2 {
        assert!(
            order.submit(own_stream(handle), Work::Copy(&write(0, false)), &(), &mut conflicts).is_some()
        );
    }
    assert_eq!(conflicts.len(), 1);
}

#[test]
fn a_write_to_host_memory_may_be_under_way_until_a_real_wait() {
    let mut order = Order::default();
    let download = write(64, true);
    let ticket = order.submit(own_stream(0), Work::Copy(&download), &(), &mut Vec::new()).unwrap();
    assert!(order.is_pending(ticket) && !order.may_write_host(&write(72, true)[0].region));
    order.settle_all();
    assert!(!order.is_pending(ticket) && order.may_write_host(&download[0].region));
    order.wait(&order.stream_end(own_stream(0)));
    assert!(!order.may_write_host(&download[0].region));
}

#[test]
fn a_kernel_with_pinned_memory_casts_doubt_on_the_work_that_it_may_have_met() {
    let mut order = Order::default();
    let fill = |order: &mut Order<()>, handle, address| {
        let mut conflicts = Vec::new();
        order.submit(own_stream(handle), Work::Copy(&write(address, false)), &(), &mut conflicts);
        conflicts.first().map(|conflict| conflict.is_in_doubt)
    };
    assert_eq!([fill(&mut order, 0, 0), fill(&mut order, 1, 0)], [None, Some(false)]);
    order.submit(own_stream(2), Work::Kernel(&[64]), &(), &mut Vec::new());
    order.cast_doubt(own_stream(2), 64..72);
    assert_eq!(fill(&mut order, 1, 0), Some(true));
    order.wait(&order.stream_end(own_stream(2)));
    assert_eq!(
        [fill(&mut order, 1, 0), fill(&mut order, 0, 8), fill(&mut order, 1, 8)],
        [Some(true), None, Some(false)]
    );
}
