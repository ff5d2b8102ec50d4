//! The kernels' own source, run on the CPU with the launches that are planned for it.

use std::ffi::c_void;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use fastrand::Rng;
use libloading::Library;

use super::*;
use crate::geometry::random_copy;

type Launcher = unsafe extern "C" fn(u32, u32, u32, u32, *const *const c_void, *const [usize; 2], usize, u32);

static LIBRARY: LazyLock<Mutex<Library>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("kernels.so");
    let mut compiler = Command::new("c++");
    compiler.args("-std=c++17 -O1 -shared -fPIC -w -fno-strict-aliasing -o".split(' ')).arg(&library);
    compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/kernels/tests/on_cpu.cpp"));
    assert!(compiler.status().expect("these tests need a C++ compiler").success());
    // SAFETY: it runs no code as it is loaded.
    Mutex::new(unsafe { Library::new(&library) }.unwrap())
});

/// The process aborts if the launch touches anything but these `ranges`.
fn run(launch: &Launch, ranges: &[&[u8]], rng: &mut Rng) -> Result<(), ()> {
    let arguments = Vec::from_iter(launch.arguments.iter().map(|bytes| bytes.as_ptr().cast()));
    let mut ranges =
        Vec::from_iter(ranges.iter().map(|bytes| [bytes.as_ptr().addr(), bytes.as_ptr_range().end.addr()]));
    ranges.sort_unstable();
    let [kernel, blocks, threads, shared_bytes] =
        [launch.kernel as usize, launch.blocks, launch.threads, launch.shared_bytes].map(|n| n as u32);
    let library = LIBRARY.lock().unwrap();
    // SAFETY: this is its signature, and the lock keeps other launches out.
    unsafe {
        let launcher = library.get::<Launcher>(c"launch").unwrap();
        launcher(
            kernel,
            blocks,
            threads,
            shared_bytes,
            arguments.as_ptr(),
            ranges.as_ptr(),
            ranges.len(),
            rng.u32(1..),
        );
    }
    Ok(())
}

/// A random copy in real memory, several times over.
struct Scene {
    mapping: Mapping,
    shifts: Vec<[usize; 2]>,
    /// Each end, and where the copies start in it.
    ends: [(Vec<u8>, usize); 2],
    expected: Vec<u8>,
}

impl Scene {
    fn new(rng: &mut Rng, most_elements: usize, copies: usize) -> Self {
        let (mut mapping, moves) = random_copy(rng, most_elements);
        let spans = [Side::Source, Side::Destination].map(|side| mapping.span(side));
        let steps = spans.clone().map(|span| span.len().next_multiple_of(1 << rng.u8(..8)));
        let shifts = Vec::from_iter((0..copies).map(|copy| steps.map(|step| copy * step)));
        let ends = [0, 1].map(|side| {
            let mut bytes = vec![0; shifts[copies - 1][side] + spans[side].len() + WORD_BYTES];
            rng.fill(&mut bytes);
            let lead = spans[side].start.wrapping_sub(bytes.as_ptr().addr()) % WORD_BYTES;
            bytes.truncate(bytes.len() - WORD_BYTES + lead);
            mapping.starts[side] =
                mapping.starts[side] - spans[side].start + bytes.as_mut_ptr().expose_provenance() + lead;
            (bytes, lead)
        });
        let mut expected = ends[1].0.clone();
        for (shift, (dst, src)) in
            shifts.iter().flat_map(|shift| moves.iter().map(move |moved| (shift, moved)))
        {
            expected[dst - spans[1].start + ends[1].1 + shift[1]] =
                ends[0].0[src - spans[0].start + ends[0].1 + shift[0]];
        }
        Self { mapping, shifts, ends, expected }
    }

    fn ranges(&self) -> [&[u8]; 2] {
        self.ends.each_ref().map(|(bytes, lead)| &bytes[*lead..])
    }

    #[track_caller]
    fn check(&self) {
        assert!(*std::hint::black_box(&self.ends[1].0) == self.expected, "{:?}", self.mapping);
    }
}

#[test]
fn tiles_write_each_byte_from_its_source_and_touch_nothing_else() {
    let (mut rng, mut kinds, mut of_several_steps) =
        (Rng::with_seed(5), std::collections::BTreeSet::new(), 0);
    for round in 0..900 {
        let scene = Scene::new(&mut rng, if round % 8 == 0 { 40_000 } else { 600 }, 1);
        let Some((tile, shared_bytes)) = Tile::new(&scene.mapping, rng.usize(1..4)) else { continue };
        let blocks = tile.count().min(rng.usize(1..4));
        let launch = Launch {
            kernel: Kernel::Tiles,
            blocks,
            threads: THREADS,
            shared_bytes,
            arguments: &[bytes_of(&tile)],
        };
        run(&launch, &scene.ranges(), &mut rng).unwrap();
        scene.check();
        kinds.insert(tile.kind());
        of_several_steps += usize::from(tile.count() > blocks);
    }
    // Elements below a word are joined or single, and those below 4 B may be both.
    assert_eq!(kinds.len(), 3 + 3 + 2 + 2 + 1, "{kinds:?}");
    assert!(of_several_steps > 15, "{of_several_steps}");
}

#[test]
fn runs_do_so_too() {
    let mut rng = Rng::with_seed(6);
    for round in 0..600 {
        let scene = Scene::new(&mut rng, if round % 10 == 0 { 5_000 } else { 300 }, 1);
        let crossing = Crossing { is_on_host: [rng.bool(), false], is_awaited: false };
        copy(&scene.mapping, crossing, 1, |launch| run(&launch, &scene.ranges(), &mut rng)).unwrap();
        scene.check();
    }
}

#[test]
fn a_table_carries_copies_of_any_shapes_and_alignments() {
    let mut rng = Rng::with_seed(7);
    for _ in 0..15 {
        let scenes = [1, 18, 3].map(|copies| Scene::new(&mut rng, 800, copies));
        let ends = Vec::from_iter(scenes.iter().flat_map(Scene::ranges));
        let likes = scenes.each_ref().map(|scene| Selection::from(scene.mapping));
        let copies = [0, 1, 2].map(|n| Copies {
            like: &likes[n],
            shifts: &scenes[n].shifts,
            crossing: Crossing { is_on_host: [rng.bool(), false], is_awaited: false },
        });
        Table::for_each(&copies, (2, 0), 4096, |table| {
            let bytes = table.pieces().concat();
            assert!(bytes.len() == table.bytes() && bytes.len() <= 4096);
            let ranges = [&ends[..], &[&bytes]].concat();
            table.launch(bytes.as_ptr().expose_provenance(), |launch| run(&launch, &ranges, &mut rng))
        })
        .unwrap();
        scenes.iter().for_each(Scene::check);
    }
}

#[test]
fn a_value_of_any_size_is_put() {
    let mut rng = Rng::with_seed(8);
    for size in [1, 255, 257, VALUE_BYTES, 2 * VALUE_BYTES + 3] {
        let (value, mut dst) = (Vec::from_iter((0..size).map(|_| rng.u8(..))), vec![0; size]);
        put(dst.as_mut_ptr().expose_provenance(), &value, |launch| run(&launch, &[&dst], &mut rng)).unwrap();
        assert_eq!(*std::hint::black_box(&dst), value);
    }
}
