//! Seeded random selections, alone and in batches, give ndarray's own result and leave all other bytes alone.
//!
//! `CUDA_PARAMS_TEST_CASES` sets their number, and `CUDA_PARAMS_TEST_SEED` the seed of the first.

use bytemuck::Pod;
use cuda_params::space::{Access, Lasts, Linear, Shared, Unique};
use cuda_params::*;
use fastrand::Rng;
use ndarray::{ArrayBase, ArrayViewD, ArrayViewMutD, Axis as NdAxis, Data, IxDyn};

use crate::common::{Outcome, context, cramped, on_gpu, random, setting};
use crate::store::{Bytes, Memory, Store, assert_same, in_any_space};

const MOST_MEMBERS: usize = 3;
const ROOM_BYTES: usize = 96 << 10;
const LIST_BYTES: usize = 4096;

/// A packed parent at an offset, permuted, with one axis cut and perhaps flipped. Its last axis is the bytes of an element.
#[derive(Debug)]
struct End {
    offset: usize,
    parent: Vec<usize>,
    order: Vec<usize>,
    cut: usize,
    is_flipped: bool,
    list: Option<List>,
}

#[derive(Debug)]
struct List {
    axis: usize,
    bound: usize,
    indices: Vec<i64>,
    index_type: u8,
    is_on_device: bool,
}

impl List {
    fn bad_places(&self) -> impl Iterator<Item = usize> {
        (0..self.indices.len()).filter(|&place| !(0..self.bound as i64).contains(&self.indices[place]))
    }

    fn value(&self, place: usize) -> i128 {
        let index = self.indices[place];
        [(index as u32).into(), index.into(), (index as u64).into(), index.into()]
            [usize::from(self.index_type)]
    }

    fn bytes(&self) -> Vec<u8> {
        self.indices
            .iter()
            .flat_map(|index| index.to_le_bytes().into_iter().take(if self.index_type < 2 { 4 } else { 8 }))
            .collect()
    }
}

impl End {
    fn random(rng: &mut Rng, shape: &[usize], selected: Option<usize>, side: Side) -> Self {
        let (mut shape, outer) = (shape.to_vec(), shape.len() - 1);
        let list = selected.map(|axis| {
            let count = shape[axis];
            let is_on_device = rng.bool();
            let bound =
                if side == Side::Source { rng.usize(1..count + 4) } else { count.max(1) + rng.usize(..4) };
            let mut indices = Vec::from_iter(0..bound as i64);
            rng.shuffle(&mut indices);
            indices = (0..count)
                .map(|place| indices[if side == Side::Source { rng.usize(..bound) } else { place }])
                .collect();
            if is_on_device && count > 0 && rng.u8(..4) == 0 {
                (0..2).for_each(|_| {
                    indices[rng.usize(..count)] = rng.choice([-1, bound as i64, 1 << 30, -1 << 31]).unwrap()
                });
            }
            shape[axis] = bound;
            List { axis, bound, indices, index_type: rng.u8(..4), is_on_device }
        });
        let mut order = Vec::from_iter(0..=outer);
        let cut = rng.usize(..outer);
        if rng.u8(..3) == 0 {
            rng.shuffle(&mut order[..outer]);
        }
        shape[cut] += 1;
        let mut parent = shape.clone();
        order.iter().zip(shape).for_each(|(&axis, length)| parent[axis] = length);
        Self {
            offset: 64 + [0, 0, rng.usize(..16)][rng.usize(..3)],
            parent,
            order,
            cut,
            is_flipped: rng.u8(..4) == 0,
            list,
        }
    }

    fn bytes(&self) -> usize {
        self.parent.iter().product()
    }

    fn ours<'a, S: Linear, A: Access>(
        &self,
        room: ViewBase<'a, u8, S, A>,
    ) -> Result<StridedBase<'a, u8, S, A>, Violation> {
        let all = StridedBase::packed(room.crop(self.offset, self.bytes())?, &self.parent)?;
        let cut = all.permute(&self.order)?.slice(self.cut, 1..)?;
        if self.is_flipped { cut.flip(self.cut) } else { Ok(cut) }
    }

    fn ndarrays<D: Data<Elem = u8>>(&self, parent: ArrayBase<D, IxDyn>) -> ArrayBase<D, IxDyn> {
        let mut array = parent.permuted_axes(&self.order[..]);
        array.slice_axis_inplace(NdAxis(self.cut), (1..).into());
        if self.is_flipped {
            array.invert_axis(NdAxis(self.cut));
        }
        array
    }
}

fn random_member(rng: &mut Rng) -> [End; 2] {
    loop {
        let length = |rng: &mut Rng| [1, rng.usize(1..5), rng.usize(1..12), rng.usize(..300)][rng.usize(..4)];
        let mut shape = Vec::from_iter((0..rng.usize(1..4)).map(|_| length(rng)));
        let [one, other] = [(); 2].map(|()| Some(rng.usize(..shape.len())));
        shape.push(rng.choice([1, 2, 3, 4, 8, 12, 16, 64, 133, 1024, 5000]).unwrap());
        let axes =
            rng.choice([[one, None], [None, one], [one, one], [one, other], [one, None], [None; 2]]).unwrap();
        let ends = [(0, Side::Source), (1, Side::Destination)]
            .map(|(n, side)| End::random(rng, &shape, axes[n], side));
        // Some routes take a call for each element.
        let is_small = shape[..shape.len() - 1].iter().product::<usize>() <= 600;
        if is_small && ends.iter().all(|end| end.offset + end.bytes() + 64 <= ROOM_BYTES) {
            return ends;
        }
    }
}

/// Has ndarray carry out the member, but for the places with a bad index.
fn expect([from, to]: &[End; 2], src: &[u8], dst: &mut [u8]) {
    let mut values =
        from.ndarrays(ArrayViewD::from_shape(&from.parent[..], &src[from.offset..]).unwrap()).to_owned();
    let mut dst = to.ndarrays(ArrayViewMutD::from_shape(&to.parent[..], &mut dst[to.offset..]).unwrap());
    let in_range =
        |list: &List| Vec::from_iter(list.indices.iter().map(|&index| index as usize % list.bound));
    if let Some(list) = &from.list {
        values = values.select(NdAxis(list.axis), &in_range(list));
    }
    let before = to
        .list
        .as_ref()
        .map_or_else(|| dst.to_owned(), |list| dst.select(NdAxis(list.axis), &in_range(list)));
    for (list, place) in from.list.iter().flat_map(|list| list.bad_places().map(move |place| (list, place))) {
        values.index_axis_mut(NdAxis(list.axis), place).assign(&before.index_axis(NdAxis(list.axis), place));
    }
    let Some(list) = &to.list else { return dst.assign(&values) };
    for (place, &index) in
        list.indices.iter().enumerate().filter(|(_, index)| (0..list.bound as i64).contains(index))
    {
        dst.index_axis_mut(NdAxis(list.axis), index as usize)
            .assign(&values.index_axis(NdAxis(list.axis), place));
    }
}

/// One side's list as bytes on the host, and a place on the device that holds them too.
type Lists<'a> = (&'a [u64], View<'a, u8, space::Device>);

macro_rules! select {
    ($tensor:expr, $list:expr, $lists:expr) => {{
        fn typed<'a, I: Pod, S: Linear>(
            bytes: View<'a, u8, S>,
            count: usize,
        ) -> Result<View<'a, I, S>, Violation> {
            bytes.crop(0, count * size_of::<I>())?.cast()
        }
        let (host, device) = (bytemuck::cast_slice::<u64, u8>($lists.0).into_view(), $lists.1);
        let (axis, count) = ($list.axis, $list.indices.len());
        match ($list.index_type, $list.is_on_device) {
            (0, false) => $tensor.select(axis, typed::<u32, _>(host, count)?),
            (1, false) => $tensor.select(axis, typed::<i32, _>(host, count)?),
            (2, false) => $tensor.select(axis, typed::<u64, _>(host, count)?),
            (_, false) => $tensor.select(axis, typed::<i64, _>(host, count)?),
            (0, true) => $tensor.select(axis, typed::<u32, _>(device, count)?),
            (1, true) => $tensor.select(axis, typed::<i32, _>(device, count)?),
            (2, true) => $tensor.select(axis, typed::<u64, _>(device, count)?),
            (_, true) => $tensor.select(axis, typed::<i64, _>(device, count)?),
        }?
    }};
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Blocking,
    Scoped,
    Batch,
    ScopedBatch,
    Graph,
}

fn run<'a, S: Linear + Lasts<'a, 'a>, D: Linear + Lasts<'a, 'a>>(
    (stream, form, members): (&Stream, Form, &[[End; 2]]),
    lists: &[[Lists<'a>; 2]],
    src: ViewBase<'a, u8, S, Shared>,
    dst: ViewBase<'a, u8, D, Unique>,
) -> Result<(), Error> {
    let context = stream.context();
    let mut batch = Batch::<'a, 'a>::new();
    for (([from, to], lists), room) in members.iter().zip(lists).zip(dst.tiles(ROOM_BYTES)?) {
        let src = from.ours(src)?;
        let dst = to.ours(room)?;
        macro_rules! send {
            ($src:expr, $dst:expr) => {
                if form == Form::Blocking { context.copy($src, $dst)? } else { batch.push($src, $dst)? }
            };
        }
        match (&from.list, &to.list) {
            (None, None) => send!(src, dst),
            (Some(from), None) => send!(select!(src, from, lists[0]), dst),
            (None, Some(to)) => send!(src, select!(dst, to, lists[1])),
            (Some(from), Some(to)) => send!(select!(src, from, lists[0]), select!(dst, to, lists[1])),
        }
    }
    match form {
        Form::Blocking => Ok(()),
        Form::Batch => context.copy_batch(batch),
        Form::Scoped | Form::ScopedBatch => stream.scope(|scope| scope.copy_batch(batch)),
        Form::Graph => {
            let mut builder = context.graph();
            builder.node(|node| node.copy_batch(batch))?;
            builder.build()?.launch(stream).and_then(|()| stream.synchronize())
        }
    }
}

fn work(root: &Context, seeds: impl Iterator<Item = usize>) -> Result<usize, Error> {
    let without_kernels = root.with_options(CopyOptions::new().kernels(false))?;
    let streams = [root.stream()?, cramped(root, None)?.stream()?, without_kernels.stream()?];
    let source = random::<u8>(ROOM_BYTES, 1);
    let junk = random::<u8>(MOST_MEMBERS * ROOM_BYTES, 2);
    let stores = |bytes| {
        Memory::ALL.iter().map(|&memory| Store::new(root, memory, bytes)).collect::<Result<Vec<_>, _>>()
    };
    let sources = stores(&source)?;
    let mut targets = stores(&junk)?;
    let mut expected = vec![junk.clone(); 4];
    let mut on_device = root.buffer::<u8>(2 * MOST_MEMBERS * LIST_BYTES)?;
    let mut with_bad_index = 0;
    for seed in seeds {
        let rng = &mut Rng::with_seed(seed as u64);
        // A GPU is slow to move managed pages.
        let [from, to] = [(); 2].map(|()| if rng.u8(..40) == 0 { 3 } else { rng.usize(..4).min(2) });
        let forms = [Form::Blocking, Form::Scoped, Form::Batch, Form::ScopedBatch, Form::Graph];
        let handle = [0, 0, 0, 0, 1, 1, 2][rng.usize(..7)];
        let form = forms[rng.usize(..if [from, to] == [2; 2] && handle < 2 { 5 } else { 4 })];
        let count =
            if matches!(form, Form::Blocking | Form::Scoped) { 1 } else { rng.usize(1..=MOST_MEMBERS) };
        let members = Vec::from_iter((0..count).map(|_| random_member(rng)));

        let mut on_host = vec![0_u64; 2 * count * LIST_BYTES / 8];
        for (end, room) in
            members.iter().flatten().zip(bytemuck::cast_slice_mut(&mut on_host).chunks_mut(LIST_BYTES))
        {
            end.list.iter().map(List::bytes).for_each(|bytes| room[..bytes.len()].copy_from_slice(&bytes));
        }
        root.copy(bytemuck::cast_slice(&on_host), on_device.view_mut().crop(0, 2 * count * LIST_BYTES)?)?;
        let lists = Vec::from_iter(on_host.chunks(LIST_BYTES / 8).zip(on_device.view().tiles(LIST_BYTES)?));
        let case = (&streams[handle], form, &members[..]);
        let lists = lists.as_chunks().0;
        let (src, dst): (Bytes<_>, Bytes<_>) = (sources[from].bytes(), targets[to].bytes_mut());
        let result = in_any_space!(src, |src| in_any_space!(dst, |dst| run(case, lists, src, dst)));

        let what = (seed, form, handle, Memory::ALL[from], Memory::ALL[to], &members);
        let mut bad = Vec::new();
        for (member, room) in members.iter().zip(expected[to].chunks_mut(ROOM_BYTES)) {
            expect(member, &source, room);
            let is_empty = member.iter().any(|end| end.bytes() == 0 || end.parent[end.order[end.cut]] == 1)
                || member.iter().flat_map(|end| &end.list).any(|list| list.indices.is_empty());
            for (end, side) in member.iter().zip([Side::Source, Side::Destination]).filter(|_| !is_empty) {
                let errors =
                    end.list.iter().flat_map(|list| list.bad_places().map(move |place| (list, place)));
                bad.extend(errors.map(|(list, place)| Error::BadIndex {
                    side,
                    place,
                    value: list.value(place),
                    length: Some(list.bound),
                }));
            }
        }
        assert!(
            result.as_ref().err().map_or(bad.is_empty(), |error| bad.contains(error)),
            "{result:?} for {what:?}"
        );
        with_bad_index += usize::from(result.is_err());
        assert_same(&targets[to].read(root)?, &expected[to], what);
    }
    Ok(with_bad_index)
}

#[test]
fn selections_give_ndarrays_result() -> Outcome {
    let cases = setting("CUDA_PARAMS_TEST_CASES", if on_gpu() { 50_000 } else { 2000 });
    let first = setting("CUDA_PARAMS_TEST_SEED", 0);
    let threads = if on_gpu() { 4 } else { 2 };
    let root = &context();
    let with_bad_index: usize = std::thread::scope(|scope| {
        let seeds = |thread| (first + thread..first + cases).step_by(threads);
        let workers =
            Vec::from_iter((0..threads).map(|thread| scope.spawn(move || work(root, seeds(thread)))));
        workers.into_iter().map(|worker| worker.join().unwrap()).sum::<Result<_, _>>()
    })?;
    println!("{cases} cases, {with_bad_index} with a bad index");
    assert!(with_bad_index >= cases / 20);
    Ok(())
}
