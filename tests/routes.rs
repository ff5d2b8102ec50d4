//! Every route gives the bytes of the driver's own call, and leaves the gaps and the guard bytes alone.

mod common;

use std::collections::HashSet;

use common::{Outcome, context, cramped_and_roomy, forced_routes, gpu, has_kernels, on_gpu, random};
use cuda_params::space::{Device, Host, Lasts, Linear, Pinned};
use cuda_params::*;
use fastrand::Rng;

/// Linear memory of one space.
trait Store: Sized {
    type Space: Linear + for<'a> Lasts<'a, 'a>;

    fn of(context: &Context, bytes: &[u8]) -> Result<Self, Error>;
    fn all(&self) -> View<'_, u8, Self::Space>;
    fn all_mut(&mut self) -> ViewMut<'_, u8, Self::Space>;
}

macro_rules! stores {
    ($($type:ty, $space:ty, $new:expr;)*) => {$(
        impl Store for $type {
            type Space = $space;

            fn of(context: &Context, bytes: &[u8]) -> Result<Self, Error> {
                let mut store: Self = $new(context, bytes.len())?;
                context.copy(bytes, &mut store)?;
                Ok(store)
            }

            fn all(&self) -> View<'_, u8, $space> {
                cuda_params::IntoView::into_view(self)
            }

            fn all_mut(&mut self) -> ViewMut<'_, u8, $space> {
                cuda_params::IntoView::into_view(self)
            }
        }
    )*};
}

stores! {
    Vec<u8>, Host, |_, bytes| Ok::<_, Error>(vec![0; bytes]);
    PinnedBuffer<u8>, Pinned, Context::pinned;
    DeviceBuffer<u8>, Device, Context::buffer;
}

type Writer<'a, S> = dyn FnMut(ViewMut<u8, S>) -> Result<(), Error> + 'a;

const STORE_BYTES: usize = 1 << 20;

/// A box for each end, with its offset, that fits in `room` bytes.
fn random_boxes(rng: &mut Rng, room: usize) -> [(usize, Pitched); 2] {
    loop {
        let unit = 1 << rng.usize(..5);
        let mut size = |bits: u32| {
            let most = 1 << rng.u32(..=bits);
            rng.usize(1..=most)
        };
        let extent = Extent { width: unit * size(13), height: size(12), depth: size(4) };
        let ends = [(); 2].map(|()| {
            let pitch = extent.width + unit * rng.usize(..2) * rng.usize(..40);
            let layout = Pitched::new(1, extent, pitch, extent.height + rng.usize(..2) * rng.usize(..4));
            (unit * rng.usize(..20), layout.unwrap())
        });
        if ends.iter().all(|(offset, layout)| offset + layout.span_bytes() <= room) {
            return ends;
        }
    }
}

/// Copies random boxes over every route and in every form, and gives the routes that were taken.
fn agrees_with_the_driver<S: Store, D: Store>(seed: u64) -> Result<HashSet<Route>, Error> {
    let context = context();
    let mut rng = Rng::with_seed(seed);
    let mut taken = HashSet::new();
    let streams: Vec<_> =
        forced_routes().map(|forced| cramped_and_roomy(&context, forced)).collect::<Result<_, _>>()?;
    let src = S::of(&context, &random(STORE_BYTES, 1))?;
    let junk = random::<u8>(STORE_BYTES, 2);
    let mut dst = D::of(&context, &junk)?;
    for _ in 0..if on_gpu() { 150 } else { 20 } {
        let [(from_offset, from), (to_offset, to)] = random_boxes(&mut rng, STORE_BYTES);
        let from = View::<u8, _>::with_layout(src.all(), from_offset, from)?;
        let mut outcome = |copy: &mut Writer<D::Space>| {
            context.copy(&junk, dst.all_mut())?;
            copy(ViewMut::with_layout(dst.all_mut(), to_offset, to)?)?;
            context.download(dst.all())
        };
        let expected = outcome(&mut |to| context.submit(Memcpy3D::new(from, to)?))?;
        for streams in &streams {
            let stream = &streams[rng.usize(..2)];
            let mut plan = None;
            let bytes = outcome(&mut |mut to| {
                taken.insert(plan.insert(stream.context().plan(from, &mut to)?).route());
                match rng.bool() {
                    true => stream.context().copy(from, to),
                    false => stream.scope(|scope| scope.copy(from, to)),
                }
            })?;
            assert!(bytes == expected, "{plan:?}: {from:?} to {to:?} at {to_offset}");
        }
    }
    Ok(taken)
}

/// Copies batches of random boxes, with runs of equal ones, each into its own part of the destination.
fn batches_agree_with_the_driver<S: Store, D: Store>(seed: u64) -> Result<(), Error> {
    let context = context();
    let mut rng = Rng::with_seed(seed);
    let src = S::of(&context, &random(STORE_BYTES, 3))?;
    let junk = random::<u8>(STORE_BYTES, 4);
    for (round, members) in [0, 1, 2, 2, 5, 5, 300, 300, 300].into_iter().enumerate() {
        let room = STORE_BYTES / members.max(1);
        let mut boxes = vec![random_boxes(&mut rng, room)];
        while boxes.len() < members {
            boxes.push(if rng.bool() { random_boxes(&mut rng, room) } else { boxes[boxes.len() - 1] });
        }
        let mut expected = D::of(&context, &junk)?;
        let mut dst = D::of(&context, &junk)?;
        let mut batch = Batch::new();
        let parts = expected.all_mut().tiles(room)?.zip(dst.all_mut().tiles(room)?);
        for (&[(from_offset, from), (offset, to)], (expected, part)) in boxes[..members].iter().zip(parts) {
            let from = View::<u8, _>::with_layout(src.all(), from_offset, from)?;
            context.submit(Memcpy3D::new(from, ViewMut::with_layout(expected, offset, to)?)?)?;
            batch.push(from, ViewMut::with_layout(part, offset, to)?)?;
        }
        let stream =
            &cramped_and_roomy(&context, rng.choice(Route::ALL).copied().filter(|_| round % 3 == 2))?
                [round % 2];
        match rng.bool() {
            true => stream.context().copy_batch(batch)?,
            false => stream.scope(|scope| scope.copy_batch(batch))?,
        }
        assert!(context.download(dst.all())? == context.download(expected.all())?, "round {round}");
    }
    Ok(())
}

macro_rules! pairs {
    ($($name:ident: $src:ty => $dst:ty, [$($route:ident),*];)*) => {$(
        #[test]
        fn $name() -> Outcome {
            let mut routes = HashSet::from([Route::Driver $(, Route::$route)*]);
            routes.retain(|route| has_kernels() || !matches!(route, Route::Kernel | Route::Packed));
            let seed = stringify!($name).bytes().map(u64::from).sum::<u64>();
            assert_eq!(agrees_with_the_driver::<$src, $dst>(seed)?, routes);
            Ok(batches_agree_with_the_driver::<$src, $dst>(seed)?)
        }
    )*};
}

pairs! {
    within_the_device: DeviceBuffer<u8> => DeviceBuffer<u8>, [Kernel];
    to_pinned_memory: DeviceBuffer<u8> => PinnedBuffer<u8>, [Kernel, Packed];
    from_pinned_memory: PinnedBuffer<u8> => DeviceBuffer<u8>, [Kernel, Packed];
    to_pageable_memory: DeviceBuffer<u8> => Vec<u8>, [Pipeline];
    from_pageable_memory: Vec<u8> => DeviceBuffer<u8>, [Pipeline];
    within_the_host: Vec<u8> => PinnedBuffer<u8>, [Threads];
}

#[test]
fn arrays_go_through_the_pipeline() -> Outcome {
    let context = context();
    for piping in cramped_and_roomy(&context, Some(Route::Pipeline))?.iter().map(Stream::context) {
        for extent in [Extent::from(5000), (700, 90).into(), (20, 9, 60).into(), (130, 70, 3).into()] {
            let mut array = match extent {
                Extent { height: 1, width, .. } => context.array::<[u16; 2]>(width)?,
                Extent { depth: 1, width, height } => context.array((width, height))?,
                Extent { width, height, depth } => context.array((width, height, depth))?,
            };
            let origin = (3, extent.height.min(2) - 1, extent.depth.min(2) - 1);
            let inner = (extent.width - 5, extent.height - origin.1, extent.depth - origin.2);
            let texels = random::<[u16; 2]>(extent.count()?, 5);
            let src = View::packed(&texels, extent)?.crop(origin, inner)?;
            let mut expected = vec![[0; 2]; texels.len()];
            let mut back = vec![[0; 2]; texels.len()];
            context.copy(src, ViewMut::packed(&mut expected, extent)?.crop(origin, inner)?)?;

            assert_eq!(piping.plan(src, array.view_mut().crop(origin, inner)?)?.route(), Route::Pipeline);
            piping.copy(src, array.view_mut().crop(origin, inner)?)?;
            assert!(context.download(&array)? == expected, "upload of {extent:?}");
            let dst = ViewMut::packed(&mut back, extent)?.crop(origin, inner)?;
            piping.copy(array.view().crop(origin, inner)?, dst)?;
            assert!(back == expected, "download of {extent:?}");
        }
    }
    Ok(())
}

#[test]
fn gathering_gives_the_crops() -> Outcome {
    let context = context();
    let mut rng = Rng::with_seed(8);
    let whole = (400, 50, 4);
    let streams = cramped_and_roomy(&context, None)?;
    let volume = context.upload(View::packed(&random::<u8>(400 * 50 * 4, 8), whole)?)?;
    for _ in 0..40 {
        let unit = 1 << rng.usize(..5);
        let count = rng.usize(1..200);
        let each = (unit * rng.usize(1..=200 / unit), rng.usize(1..20), rng.usize(1..3));
        let mut origins: Vec<_> =
            (0..count).map(|_| (unit * rng.usize(..200 / unit), rng.usize(..30), rng.usize(..3))).collect();
        // The first box is aligned, so its shape will not do for all.
        origins[0].0 = 0;
        let extent = (each.0, each.1, each.2 * count);
        let padded = (each.0 + 16, each.1 + 1, each.2 * count);
        let mut expected = context.buffer::<u8>(padded)?;
        let mut stack = context.buffer::<u8>(padded)?;
        for (&origin, slot) in origins.iter().zip(expected.view_mut().crop(0, extent)?.tiles(each)?) {
            context.submit(Memcpy3D::new(volume.view().crop(origin, each)?, slot)?)?;
        }
        let stream = &streams[rng.usize(..2)];
        let slots = stack.view_mut().crop(0, extent)?;
        match rng.bool() {
            true => stream.context().copy(volume.view().boxes(each, &origins)?, slots)?,
            false => stream.copy(volume.view().boxes(each, origins)?, slots)?,
        }
        assert!(context.download(&stack)? == context.download(&expected)?, "{count} of {each:?}");
    }

    let mut stack = context.buffer::<u8>((8, 8, 2))?;
    let mut gather =
        |origins: &[(usize, usize)]| context.copy(volume.view().boxes((8, 8), origins)?, &mut stack);
    let mut refusal = |origins| gather(origins).unwrap_err().rule();
    assert_eq!(refusal(&[(0, 0), (393, 0)]), Some(Rule::OutOfBounds));
    assert_eq!(refusal(&[(0, 0), (0, usize::MAX)]), Some(Rule::SizeOverflow));
    assert_eq!(refusal(&[(0, 0); 3]), Some(Rule::ExtentMismatch));
    assert_eq!(refusal(&[]), Some(Rule::ExtentMismatch));
    assert_eq!(context.download(&stack)?, [0; 128]);
    context.copy(volume.view().boxes((8, 8), [0; 0])?, stack.view_mut().crop(0, (8, 8, 0))?)?;
    assert_eq!(context.download(volume.view().crop(0, 0)?.boxes((8, 8), [0; 0])?)?, []);
    Ok(())
}

#[test]
fn the_faces_of_one_volume_swap_in_place() -> Outcome {
    let context = context();
    let values = random::<u32>(9 * 300 * 40, 6);
    let mut volume = context.upload(View::packed(&values, (9, 300, 40))?)?;
    let (near, far) = volume.view_mut().split_at(cuda_params::Axis::X, 8)?;
    context.copy(near.slice(cuda_params::Axis::X, 1)?, far)?;
    let expected: Vec<_> = values.chunks(9).flat_map(|row| [&row[..8], &row[1..2]].concat()).collect();
    assert!(context.download(&volume)? == expected);
    Ok(())
}

/// Rows, items and offsets all pass 2^32.
#[test]
#[ignore = "needs a GPU, with 16 GiB of device and of host memory"]
fn every_route_copies_more_than_4_gib() -> Outcome {
    const PERIOD: usize = 1_000_003;
    const BYTES: usize = (1 << 32) + (1 << 22);
    let context = gpu();
    let pattern = random::<u8>(PERIOD, 7);
    let mut host: Vec<u8> = pattern.repeat(BYTES / PERIOD + 1);
    host.truncate(BYTES);
    let mut packed = context.upload(&host)?;
    let mut pinned = context.pinned::<u8>(BYTES)?;
    let mut strided = context.buffer::<u8>(2 * BYTES)?;
    let is_pattern = |bytes: &[u8]| bytes.chunks(PERIOD).all(|chunk| pattern.starts_with(chunk));

    // The driver judges the wide rows. It would take minutes over 2^32 narrow ones, so those make a round trip.
    for (width, pitch) in [(1 << 14, (1 << 14) + 3), (1, 2)] {
        let layout = Pitched::new(1, (width, BYTES / width), pitch, BYTES / width)?;
        let routes = [Route::Kernel, Route::Packed, Route::Pipeline];
        for route in routes.into_iter().take(if width == 1 { 1 } else { 3 }) {
            let forcing = context.with_options(CopyOptions::new().force(route))?;
            context.fill(&mut strided, 0)?;
            let mut rows = ViewMut::<u8, _>::with_layout(&mut strided, 1, layout)?;
            match route {
                Route::Kernel => {
                    forcing.copy(&packed, &mut rows)?;
                    context.fill(&mut packed, 0)?;
                    forcing.copy(&rows, &mut packed)?;
                    context.copy(&packed, &mut pinned)?;
                }
                Route::Packed => {
                    forcing.copy(&pinned, &mut rows)?;
                    pinned.as_mut_slice()?.fill(0);
                    forcing.copy(&rows, &mut pinned)?;
                }
                _ => {
                    forcing.copy(&host, &mut rows)?;
                    host.fill(0);
                    forcing.copy(&rows, &mut host)?;
                }
            }
            assert!(is_pattern(if route == Route::Pipeline { &host } else { pinned.as_slice()? }), "{route}");
            if width > 1 {
                context.submit(Memcpy2D::new(&rows, &mut pinned)?)?;
                assert!(is_pattern(pinned.as_slice()?), "{route}, read by the driver");
            }
            // The last row, with the gap before it and the guard after it.
            let last = 1 + layout.span_bytes() - width;
            let tail =
                context.download(strided.view().crop(last - 1, (width + 2).min(2 * BYTES - last + 1))?)?;
            assert!(tail[0] == 0 && tail[width + 1..].iter().all(|&guard| guard == 0));
            assert!((0..width).all(|x| tail[1 + x] == pattern[(BYTES - width + x) % PERIOD]), "{route}");
        }
    }
    Ok(())
}
