//! Makes the call of a [`Case`], and holds every byte against the plain loop.

use std::ops::Range;
use std::sync::LazyLock;

use cuda_params::{
    Batch, Context, CopyOptions, DeviceBuffer, Error, IntoView, PinnedBuffer, Route, Side, Strided,
    StridedMut,
};

use super::case::{Case, End, List, Member, Memory};
use super::cpu;

/// Evaluates `$body` with what a [`Store`] holds, whatever its type.
macro_rules! in_any_memory {
    ($store:expr, |$bytes:ident| $body:expr) => {
        match $store {
            Store::Device($bytes) => $body,
            Store::Pinned($bytes) => $body,
            Store::Pageable($bytes) => $body,
        }
    };
}

enum Store {
    Device(DeviceBuffer<u8>),
    Pinned(PinnedBuffer<u8>),
    Pageable(Vec<u8>),
}

impl Store {
    fn new(context: &Context, memory: Memory, bytes: &[u8]) -> Result<Self, Error> {
        let mut store = match memory {
            Memory::Device => Self::Device(context.buffer(bytes.len())?),
            Memory::Pinned => Self::Pinned(context.pinned(bytes.len())?),
            Memory::Pageable => Self::Pageable(vec![0; bytes.len()]),
        };
        in_any_memory!(&mut store, |all| context.copy(bytes, all))?;
        Ok(store)
    }

    fn addresses(&self, span: &Range<usize>) -> Range<usize> {
        let base = match self {
            Self::Device(buffer) => buffer.device_ptr().0 as usize,
            Self::Pinned(buffer) => buffer.as_slice().unwrap().as_ptr().addr(),
            Self::Pageable(bytes) => bytes.as_ptr().addr(),
        };
        base + span.start..base + span.end
    }
}

/// A list in each of the forms that it may take.
struct Indices {
    narrow: Vec<i32>,
    on_device: DeviceBuffer<u8>,
}

impl Indices {
    fn new(context: &Context, list: &List) -> Result<Self, Error> {
        let narrow = Vec::from_iter(list.indices.iter().map(|&index| index as i32));
        let bytes =
            if list.is_wide { bytemuck::cast_slice(&list.indices) } else { bytemuck::cast_slice(&narrow) };
        Ok(Self { on_device: context.upload(bytes)?, narrow })
    }
}

/// An end in memory.
struct Placed<'a> {
    end: &'a End,
    store: Store,
    indices: Option<Indices>,
}

impl<'a> Placed<'a> {
    fn new(context: &Context, end: &'a End, bytes: &[u8]) -> Result<Self, Error> {
        let indices = end.list.as_ref().map(|list| Indices::new(context, list)).transpose()?;
        Ok(Self { end, store: Store::new(context, end.memory, bytes)?, indices })
    }
}

fn noise(seed: usize, count: usize) -> Vec<u8> {
    const PRIME: usize = 65_521;
    static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut bytes = vec![0; PRIME];
        fastrand::Rng::with_seed(0).fill(&mut bytes);
        bytes
    });
    NOISE.repeat(count / PRIME + 2)[seed * 7919 % PRIME..][..count].to_vec()
}

macro_rules! select {
    ($tensor:expr, $list:expr, $indices:expr) => {
        match ($list.is_on_device, $list.is_wide) {
            (false, false) => $tensor.select($list.axis, &$indices.narrow),
            (false, true) => $tensor.select($list.axis, &$list.indices),
            (true, false) => $tensor.select($list.axis, $indices.on_device.into_view().cast::<i32>()?),
            (true, true) => $tensor.select($list.axis, $indices.on_device.into_view().cast::<i64>()?),
        }?
    };
}

fn push<'a>(
    batch: &mut Batch<'a, 'a>,
    member: &Member,
    [from, to]: &'a mut [Placed; 2],
) -> Result<(), Error> {
    let lists =
        (from.end.list.as_ref().zip(from.indices.as_ref()), to.end.list.as_ref().zip(to.indices.as_ref()));
    in_any_memory!(&from.store, |src| in_any_memory!(&mut to.store, |dst| {
        let mut src = Strided::new(src, from.end.first, &from.end.shape, &from.end.strides)?;
        let mut dst = StridedMut::new(dst, to.end.first, &to.end.shape, &to.end.strides)?;
        let slice_length = from.end.shape[0] / member.slices;
        for _ in 1..member.slices {
            let (sources, destinations) = (src.split_at(0, slice_length)?, dst.split_at(0, slice_length)?);
            batch.push(sources.0, destinations.0)?;
            (src, dst) = (sources.1, destinations.1);
        }
        match lists {
            (None, None) => batch.push(src, dst),
            (Some(from), None) => batch.push(select!(src, from.0, from.1), dst),
            (None, Some(to)) => batch.push(src, select!(dst, to.0, to.1)),
            (Some(from), Some(to)) => batch.push(select!(src, from.0, from.1), select!(dst, to.0, to.1)),
        }?
    }));
    Ok(())
}

fn call(context: &Context, case: &Case, placed: &mut [[Placed; 2]]) -> Result<(), Error> {
    let options =
        CopyOptions::new().threads(1).staging_bytes(if case.is_cramped { 64 << 10 } else { 1 << 20 });
    let context =
        context.with_options(if case.forces_kernel { options.force(Route::Kernel) } else { options })?;
    let mut batch = Batch::new();
    for (member, ends) in case.members.iter().zip(placed) {
        push(&mut batch, member, ends)?;
    }
    if case.is_queued {
        context.stream()?.scope(|scope| scope.copy_batch(batch))
    } else {
        context.copy_batch(batch)
    }
}

/// The errors of which the call must give one, if there are any.
fn bad_indices(case: &Case) -> Vec<Error> {
    let ends =
        case.members.iter().flat_map(|member| member.ends.iter().zip([Side::Source, Side::Destination]));
    let errors = ends.flat_map(|(end, side)| {
        let length = end.list.as_ref().map(|list| end.shape[list.axis]);
        end.bad_indices().map(move |(place, index)| Error::BadIndex {
            side,
            place,
            value: index.into(),
            length,
        })
    });
    errors.collect()
}

/// Gives the variants of the kernels that each launch took. The kernels have been defined.
///
/// # Panics
/// If a byte or a report of a bad index is wrong.
pub fn check(case: &Case) -> Result<Vec<String>, Error> {
    let context = Context::host()?;
    let plain = context.with_options(CopyOptions::new().kernels(false).force(Route::Driver))?;
    let mut placed = Vec::new();
    let mut expected = Vec::new();
    let mut spans = Vec::new();
    for member in &case.members {
        let [src, mut dst] = [0, 1].map(|side| noise(spans.len() + side, member.ends[side].span.end));
        let ends = [Placed::new(&plain, &member.ends[0], &src)?, Placed::new(&plain, &member.ends[1], &dst)?];
        spans.extend(ends.iter().map(|placed| placed.store.addresses(&placed.end.span)));
        placed.push(ends);
        member.apply(&src, &mut dst);
        expected.push([src, dst]);
    }

    let label = format!("{case:?}");
    let (result, variants) = cpu::confined(&spans, case.seed, &label, || call(&context, case, &mut placed));
    let errors = bad_indices(case);
    assert!(
        result.as_ref().err().map_or(errors.is_empty(), |error| errors.contains(error)),
        "{result:?} for {label}"
    );
    for (number, (placed, expected)) in placed.iter().flatten().zip(expected.iter().flatten()).enumerate() {
        let found = in_any_memory!(&placed.store, |all| plain.download(all))?;
        if found != *expected {
            let first = found.iter().zip(expected).take_while(|(found, expected)| found == expected).count();
            panic!(
                "byte {first} of end {} of member {} is wrong, by {variants:?}, in {label}",
                number % 2,
                number / 2
            );
        }
    }
    Ok(variants)
}
