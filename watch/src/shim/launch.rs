//! A kernel's launch: its limits, and the addresses and handles among its arguments.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cuda_params::raw::*;
use rustc_hash::FxHashMap;

use super::arguments::Given;
use super::driver::{self, Kernel};
use super::notice::{Notice, Notices};
use super::per_thread::PerThread;
use super::state::State;
use super::{Watched, is_queued};
use crate::order::Work;

/// In a larger argument, an address counts as no use. Such structs have unused parts, which hold stale addresses.
const MOST_PLAIN_BYTES: usize = 64;
/// A larger argument is not even searched for pinned memory.
const MOST_ARGUMENT_BYTES: usize = 1024;
const MOST_ADDRESSES: usize = 32;
/// A thread that knows so many kernels starts afresh.
const MOST_KERNELS: usize = 4096;
const WORD: usize = size_of::<u64>();

pub struct Launch {
    pub function: CUfunction,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: CUstream,
    /// The address of each argument.
    pub arguments: Given<Given<u64>>,
    /// Pairs of a key and a value, which may give all arguments in one buffer.
    pub extra: Given<Given<u64>>,
    /// Those that the launch itself records.
    pub events: Vec<CUevent>,
}

/// The 8-byte words of a launch's arguments.
#[derive(Default)]
struct Words {
    /// Those large enough to be addresses, in small arguments and in others.
    addresses: Vec<u64>,
    buried: Vec<u64>,
    /// Those that are whole arguments, and so may be handles.
    small: Vec<u64>,
}

impl Words {
    /// # Safety
    /// The bytes at these offsets from `first` are readable.
    unsafe fn add(&mut self, first: Given<u64>, place: Range<usize>) {
        /// No allocation lies outside.
        const ADDRESSES: Range<u64> = 1 << 16..1 << 57;
        let bytes = place.len();
        for index in
            (place.start.div_ceil(WORD)..place.end / WORD).take_while(|_| bytes <= MOST_ARGUMENT_BYTES)
        {
            // SAFETY: the word lies within those bytes.
            let word = unsafe { first.at(index) }.unwrap_or_default();
            if ADDRESSES.contains(&word) {
                if bytes <= MOST_PLAIN_BYTES { &mut self.addresses } else { &mut self.buried }.push(word);
            }
            if bytes == WORD && word >> 32 == 0 {
                self.small.push(word);
            }
        }
    }
}

/// Counts the calls after which a kernel's handle may be given to another.
static UNLOADS: AtomicU64 = AtomicU64::new(0);

/// A call that may unload kernels.
pub struct Unload;

impl Watched for Unload {
    fn before(&mut self, _: &mut Notices) {
        UNLOADS.fetch_add(1, Relaxed);
    }
}

/// What a launch's handle is, and how many parameters it has.
fn signature(function: CUfunction) -> (Kernel, usize) {
    type Signatures = FxHashMap<CUfunction, (Kernel, usize)>;
    static KNOWN: PerThread<(u64, Signatures)> = PerThread::new();
    // Counting ends with a call that fails, and which a log of the driver's would show. So it is done once.
    let count = || {
        let counted = |kernel: Kernel| (kernel, (0..).map_while(|index| kernel.parameter(index)).count());
        Some(counted(Kernel::InModule(function)))
            .filter(|found| found.1 > 0)
            .unwrap_or_else(|| counted(Kernel::InLibrary(function)))
    };
    let known = KNOWN.with(|(unloads, known)| {
        let now = UNLOADS.load(Relaxed);
        if std::mem::replace(unloads, now) != now || known.len() > MOST_KERNELS {
            known.clear();
        }
        *known.entry(function).or_insert_with(count)
    });
    known.unwrap_or_else(count)
}

impl Launch {
    fn words(&self) -> Words {
        let mut words = Words { addresses: Vec::with_capacity(MOST_ADDRESSES), ..Words::default() };
        let (kernel, count) = signature(self.function);
        let parameters = (0..count).map_while(|index| kernel.parameter(index));
        if !self.arguments.is_null() {
            for (index, place) in parameters.enumerate() {
                // SAFETY: the driver has just read an argument of this size from this entry of the list.
                unsafe { words.add(self.arguments.at(index).unwrap_or_default(), 0..place.len()) };
            }
        } else if let Some((buffer, bytes)) = self.buffer() {
            // With no kernel to ask, as under `--host`, the buffer is taken for one argument.
            for place in parameters.chain((count == 0).then_some(0..bytes)).filter(|place| place.end <= bytes)
            {
                // SAFETY: the driver has just read the buffer, and these bytes lie within it.
                unsafe { words.add(buffer, place) };
            }
        }
        words
    }

    fn buffer(&self) -> Option<(Given<u64>, usize)> {
        const END: usize = 0;
        const BUFFER: usize = 1;
        const SIZE: usize = 2;
        let mut buffer = None;
        let mut bytes = None;
        for pair in 0.. {
            // SAFETY: the list goes on up to the key that ends it, and a value follows each other key.
            match unsafe { self.extra.at(2 * pair) }?.address() {
                END => break,
                // SAFETY: a value follows this key.
                BUFFER => buffer = unsafe { self.extra.at(2 * pair + 1) },
                // SAFETY: a value follows this key, and leads to a size.
                SIZE => bytes = unsafe { self.extra.at(2 * pair + 1) }?.get(),
                _ => return None,
            }
        }
        Some((buffer?, bytes? as usize))
    }

    fn check_limits(&self, notices: &mut Notices) {
        let Some(context) = driver::current_context() else { return };
        let limits = context.limits();
        let attribute = |which| {
            [Kernel::InModule, Kernel::InLibrary]
                .into_iter()
                .find_map(|kind| kind(self.function).attribute(which))
        };
        let mut is_within = |field, value: u64, limit: usize, fix| {
            let is_within = value <= limit as u64;
            if !is_within {
                notices.push(Notice::launch_limit(field, value, limit as u64, fix));
            }
            is_within
        };
        let [grid_x, grid_y, grid_z] = self.grid.map(u64::from);
        let [x, y, z] = self.block.map(u64::from);
        is_within("the block count along x", grid_x, limits.grid_width, None);
        is_within("the block count along y", grid_y, limits.grid_height, None);
        is_within("the block count along z", grid_z, limits.grid_depth, None);
        if is_within("the thread count along x", x, limits.block_width, None)
            && is_within("the thread count along y", y, limits.block_height, None)
            && is_within("the thread count along z", z, limits.block_depth, None)
        {
            // No device takes more threads in a block than along its x.
            let most = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK).unwrap_or(limits.block_width);
            is_within("this kernel's thread count in a block", x * y * z, most, None);
        }
        let field = "the dynamic shared memory in bytes";
        let bytes = self.shared_bytes.into();
        let most = limits
            .block_shared_bytes
            .saturating_sub(attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES).unwrap_or(0));
        if is_within(field, bytes, most, None)
            && let Some(allowed) = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        {
            let fix = "raise this kernel's attribute MAX_DYNAMIC_SHARED_SIZE_BYTES to {value} first";
            is_within(field, bytes, allowed, Some(fix));
        }
    }
}

impl Watched for Launch {
    fn after(&mut self, result: CUresult, notices: &mut Notices) {
        if result != CUDA_SUCCESS {
            self.check_limits(notices);
        }
        if !is_queued(result) {
            return;
        }
        let stream = driver::stream(self.stream);
        let Words { mut addresses, buried, small } = self.words();
        let origin = stream.map(|_| notices.origin(stream, false));

        let state = &mut *State::lock();
        small
            .iter()
            .filter_map(|&word| state.objects.use_argument(word))
            .for_each(|notice| notices.push(notice));
        self.events.iter().for_each(|event| state.order.record_unknown(event.0));
        let Some((stream, origin)) = stream.zip(origin) else { return };
        let mut pinned = Vec::new();
        let mut conflicts = Vec::new();
        addresses.dedup();
        let mut is_allocated = |address: &u64| {
            let allocation = state.allocations.at(*address);
            pinned.extend(
                allocation.filter(|found| found.memory.is_host()).map(|found| found.start..found.end),
            );
            allocation.is_some()
        };
        addresses.retain(&mut is_allocated);
        buried.iter().for_each(|address| _ = is_allocated(address));
        addresses.truncate(MOST_ADDRESSES);
        let ticket = state.order.submit(stream, Work::Kernel(&addresses), &origin, &mut conflicts);
        for range in pinned {
            state.pinned.cast_doubt(&range);
            state.order.cast_doubt(stream, range);
        }
        notices.judged(ticket.is_some(), conflicts, stream);
    }

    fn describe(&self) -> String {
        format!("grid: {:?}, block: {:?}, sharedMemBytes: {}", self.grid, self.block, self.shared_bytes)
    }
}

/// `CUlaunchConfig`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct LaunchConfig {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: CUstream,
    attributes: Given<LaunchAttribute>,
    attribute_count: u32,
}

/// `CUlaunchAttribute`. The two that have an event start with it.
#[repr(C)]
#[derive(Clone, Copy)]
struct LaunchAttribute {
    id: u32,
    event: CUevent,
    rest: [u64; 7],
}

impl LaunchConfig {
    pub fn launch(
        &self,
        function: CUfunction,
        arguments: Given<Given<u64>>,
        extra: Given<Given<u64>>,
    ) -> Launch {
        /// `PROGRAMMATIC_EVENT` and `LAUNCH_COMPLETION_EVENT`.
        const WITH_EVENT: [u32; 2] = [7, 12];
        let Self { grid, block, shared_bytes, stream, .. } = *self;
        // SAFETY: the struct gives the length of its list.
        let attributes = unsafe { self.attributes.list(self.attribute_count as usize) }.unwrap_or_default();
        let events =
            attributes.iter().filter(|each| WITH_EVENT.contains(&each.id)).map(|each| each.event).collect();
        Launch { function, grid, block, shared_bytes, stream, arguments, extra, events }
    }
}
