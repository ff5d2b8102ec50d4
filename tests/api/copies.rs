//! Blocking and queued copies deliver exactly their box.

use cuda_params::host::Probe;
use cuda_params::space::Unique;
use cuda_params::*;

use crate::common::{Outcome, context, random};
use crate::{refusal, rule};

/// `memmove` of a box between packed volumes of one size, element by element.
pub fn reference<T: Copy>(
    source: &[T],
    destination: &mut [T],
    size: Extent,
    from: Origin,
    to: Origin,
    extent: Extent,
) {
    for index in 0..extent.count().unwrap() {
        let x = index % extent.width;
        let y = index / extent.width % extent.height;
        let z = index / extent.width / extent.height;
        let at = |origin: Origin| ((origin.z + z) * size.height + origin.y + y) * size.width + origin.x + x;
        destination[at(to)] = source[at(from)];
    }
}

/// Two origins and an extent that fit in `size`.
pub fn random_box(rng: &mut fastrand::Rng, size: Extent) -> (Origin, Origin, Extent) {
    let extent =
        Extent::from((rng.usize(1..=size.width), rng.usize(1..=size.height), rng.usize(1..=size.depth)));
    let mut origin = || {
        Axis::ALL.into_iter().fold(Origin::default(), |at, axis| {
            at.with(axis, rng.usize(..=size.along(axis) - extent.along(axis)))
        })
    };
    (origin(), origin(), extent)
}

fn check_pair<S, D>(ctx: &Context, mut source: ViewMut<u16, S>, mut destination: ViewMut<u16, D>) -> Outcome
where
    for<'a> S: space::Lasts<'a, 'a>,
    for<'a> D: space::Lasts<'a, 'a>,
{
    let size = source.extent();
    let mut rng = fastrand::Rng::with_seed(1);
    let stream = ctx.stream()?;
    let values = random(size.count()?, 2);
    let mut expected = random(size.count()?, 3);
    ctx.copy(&values, &mut source)?;
    ctx.copy(&expected, &mut destination)?;
    for round in 0..12 {
        let (from, to, extent) =
            if round == 11 { (0.into(), 0.into(), size) } else { random_box(&mut rng, size) };
        reference(&values, &mut expected, size, from, to, extent);
        let copy = Memcpy3D::builder(&source, &mut destination)
            .src_origin(from)
            .dst_origin(to)
            .extent(extent)
            .build()?;
        copy.as_raw().check(ctx.limits())?;
        if round % 2 == 0 {
            ctx.submit(copy)?
        } else {
            stream.scope(|stream| stream.submit(copy))?
        }
        assert_eq!(
            ctx.download(&destination)?,
            expected,
            "{source:?} to {destination:?}: {from:?} {to:?} {extent}"
        );
    }
    Ok(())
}

/// Runs `$body` with `$view` bound to each kind of memory in turn.
macro_rules! each_memory {
    ($ctx:expr, $shape:expr, |$view:ident| $body:expr) => {{
        let size = $shape.extent();
        let (mut host, mut odd) = (vec![0_u16; size.count()?], $ctx.buffer::<u8>(1 << 16)?);
        let odd_layout = Pitched::new(2, size, size.width * 2 + 3, size.height + 2)?;
        each_memory!(|$view| $body; ViewMut::packed(&mut host, size)?, ViewMut::<u16, _>::with_layout(&mut odd, 1, odd_layout)?,
            &mut $ctx.pitched(size)?, &mut $ctx.pinned(size)?, &mut $ctx.managed(size)?, &mut $ctx.array::<u16>($shape)?);
    }};
    (|$view:ident| $body:expr; $($memory:expr),*) => {$(
        match IntoView::<Unique>::into_view($memory) {
            #[allow(unused_mut)]
            mut $view => $body,
        }
    )*};
}

const SHAPES: [Shape; 7] = [
    Shape::D1(37),
    Shape::D2(19, 7),
    Shape::D3(9, 5, 4),
    Shape::Layered1D(11, 4),
    Shape::Layered2D(9, 5, 3),
    Shape::Cubemap(5),
    Shape::LayeredCubemap(3, 2),
];

#[test]
fn boxes_copy_between_every_pair_of_memories() -> Outcome {
    let ctx = context();
    for shape in SHAPES {
        each_memory!(ctx, shape, |source| each_memory!(ctx, shape, |destination| check_pair(
            &ctx,
            source.view_mut(),
            destination
        )?));
    }
    Ok(())
}

#[test]
fn boxes_copy_between_two_contexts() -> Outcome {
    let here = context();
    let shape = Shape::D3(9, 5, 4);
    let there = Context::create(&here.device(), raw::ContextFlags::empty())?;
    each_memory!(here, shape, |near| each_memory!(there, shape, |far| {
        check_pair(&here, near.view_mut(), far.view_mut())?;
        check_pair(&here, far, near.view_mut())?;
    }));
    let near = here.buffer::<u8>(4)?;
    let mut far = there.buffer::<u8>(4)?;
    let peer = *Memcpy3DPeer::new(&near, &mut far)?.as_raw();
    assert_eq!((peer.srcContext, peer.dstContext), (here.as_raw(), there.as_raw()));
    Ok(())
}

#[test]
fn copy_within_gives_the_result_of_memmove() -> Outcome {
    let ctx = context();
    let mut rng = fastrand::Rng::with_seed(5);
    for shape in SHAPES {
        each_memory!(ctx, shape, |memory| {
            let (size, mut expected) = (memory.extent(), random::<u16>(memory.extent().count()?, 6));
            ctx.copy(&expected, &mut memory)?;
            for _ in 0..30 {
                let (from, to, extent) = random_box(&mut rng, size);
                reference(&expected.clone(), &mut expected, size, from, to, extent);
                ctx.copy_within(&mut memory, from, to, extent)?;
                assert_eq!(ctx.download(&memory)?, expected, "{memory:?}: {from:?} {to:?} {extent}");
            }
        });
    }
    let mut row = ctx.upload(&[1, 2, 3, 4])?;
    ctx.stream()?.copy_within(&mut row, 0, 1, 3)?;
    assert_eq!(ctx.download(&row)?, [1, 1, 2, 3]);
    Ok(())
}

#[test]
fn bytes_between_rows_are_never_touched() -> Outcome {
    let ctx = context();
    let mut bytes = [9_u8; 14];
    ctx.copy(
        &ctx.upload(&[1_u8, 2, 3, 4, 5, 6])?,
        ViewMut::with_layout(&mut bytes, 1, Pitched::new(1, (2, 3), 5, 3)?)?,
    )?;
    assert_eq!(bytes, [9, 1, 2, 9, 9, 9, 3, 4, 9, 9, 9, 5, 6, 9]);
    Ok(())
}

#[test]
fn a_block_goes_to_the_call_for_its_struct() -> Outcome {
    let ctx = Context::host()?;
    let stream = ctx.stream()?;
    let src = ctx.upload(&[1_u8, 2, 3])?;
    let mut dst = ctx.buffer::<u8>(3)?;
    let probe = Probe::start();
    fn submit_each<'s>(
        on: &impl Target<'s>,
        src: &DeviceBuffer<u8>,
        dst: &mut DeviceBuffer<u8>,
    ) -> Result<(), Error> {
        on.submit(Memcpy2D::new(src, &mut *dst)?)?;
        on.submit(Memcpy3D::new(src, &mut *dst)?)?;
        on.submit(Memcpy3DPeer::new(src, &mut *dst)?)
    }
    submit_each(&ctx, &src, &mut dst)?;
    submit_each(&stream, &src, &mut dst)?;
    let copies = Vec::from_iter(probe.calls().into_iter().filter_map(|call| call.strip_prefix("cuMemcpy")));
    assert_eq!(copies, ["2DUnaligned", "3D", "3DPeer", "2DAsync", "3DAsync", "3DPeerAsync"]);
    assert_eq!(ctx.download(&dst)?, [1, 2, 3]);
    Ok(())
}

#[test]
fn a_slice_of_pinned_memory_is_uploaded_as_it_lies() -> Outcome {
    let ctx = Context::host()?;
    let pinned = ctx.pinned::<u8>(4 << 20)?;
    let mut device = ctx.buffer(4 << 20)?;
    let slice = pinned.as_slice()?;
    let probe = Probe::start();
    ctx.copy(slice, &mut device)?;
    assert_eq!(probe.calls().iter().filter(|call| call.starts_with("cuMem")).count(), 1);
    Ok(())
}

#[test]
fn without_kernels_a_copy_is_one_driver_call_that_suits_its_pitches() -> Outcome {
    let ctx = Context::host()?.with_options(CopyOptions::new().kernels(false))?;
    let stream = ctx.stream()?;
    let regular = ctx.pitched::<u8>((9, 9))?;
    let mut other = ctx.pitched((9, 9))?;
    let mut odd = ctx.buffer((11, 9))?;
    let probe = Probe::start();
    ctx.copy(&regular, &mut other)?;
    ctx.copy(&regular, odd.view_mut().crop(0, (9, 9))?)?;
    ctx.copy_within(&mut other, 0, 8, (1, 9))?;
    stream.copy(&regular, &mut other)?;
    stream.copy(&regular, odd.view_mut().crop(0, (9, 9))?)?;
    let copies: Vec<_> = probe.calls().into_iter().filter(|call| call.contains("Memcpy")).collect();
    assert_eq!(
        copies,
        ["cuMemcpy2D", "cuMemcpy2DUnaligned", "cuMemcpy2D", "cuMemcpy2DAsync", "cuMemcpy3DAsync"]
    );
    Ok(())
}

#[test]
fn a_refusal_has_the_numbers_and_the_fix_and_moves_no_byte() -> Outcome {
    let ctx = context();
    let source = [1_u32; 64];
    let mut destination = [0_u32; 64];
    let square = View::packed(&source, (8, 8))?;
    let outside = Memcpy2D::builder(square, ViewMut::packed(&mut destination, (8, 8))?)
        .dst_origin((0, 5))
        .extent((4, 4))
        .build();
    assert_eq!(
        refusal(outside).to_string(),
        "destination y + height is 9, outside a size of 8; move or shrink the box"
    );
    assert_eq!(rule(ctx.copy(square, ViewMut::packed(&mut destination, (16, 4))?)), Rule::ExtentMismatch);
    assert_eq!(rule(ctx.copy(square.crop(0, (8, 7))?, &mut destination)), Rule::ExtentMismatch);
    assert_eq!(rule(Memcpy2D::new(square.reshape((4, 4, 4))?, &mut destination)), Rule::TooManyAxes);
    assert_eq!(rule(square.crop((usize::MAX, 0), 2)), Rule::SizeOverflow);
    assert_eq!(rule(View::packed(&source, (1 << 62, 1))), Rule::SizeOverflow);
    assert_eq!(rule(View::pitched(&source, (1, 1 << 33), 1 << 33)), Rule::SizeOverflow);
    assert_eq!(rule(ctx.pitched::<u8>((1, 1 << 60))), Rule::SizeOverflow);
    assert_eq!(destination, [0; 64]);
    Ok(())
}

#[test]
fn foreign_memory_is_checked_against_its_allocation_and_kept_alive() -> Outcome {
    let ctx = context();
    let owner = std::sync::Arc::new(ctx.upload(&random::<u8>(1024, 7))?);
    // SAFETY: each wrapper holds the owner, which nothing else uses meanwhile.
    let wrap = |length| unsafe {
        DeviceBuffer::<u8>::from_raw(&ctx, owner.device_ptr(), Pitched::packed(1, length)?, owner.clone())
    };
    assert_eq!(rule(wrap(1025)), Rule::PastAllocation);
    let foreign = wrap(1024)?;
    assert_eq!(ctx.download(&foreign)?, random::<u8>(1024, 7));
    let texture = foreign.linear_texture(Sampler::new())?;
    drop(foreign);
    assert_eq!(std::sync::Arc::strong_count(&owner), 2);
    drop(texture);
    assert_eq!(std::sync::Arc::strong_count(&owner), 1);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_two_back_ends_never_share_memory() -> Outcome {
    let gpu = crate::common::gpu();
    let host = Context::host()?;
    for (here, there) in [(&gpu, &host), (&host, &gpu)] {
        let mut ours = here.buffer::<u8>(512)?;
        let mut theirs = there.buffer::<u8>(512)?;
        let stream = here.stream()?;
        let results = [
            here.copy(&theirs, &mut ours),
            here.copy(&there.pinned(512)?, &mut ours),
            here.download(&theirs).map(drop),
            here.fill(&mut theirs, 1),
            stream.copy(&ours, &mut theirs),
            stream.wait(&there.event(raw::EventFlags::empty())?),
            here.graph().copy(&theirs, &mut ours),
            here.texture(ResourceDesc::linear(&theirs)?, Sampler::new()).map(drop),
        ];
        assert!(results.iter().all(|result| *result == Err(Error::WrongBackend)), "{results:?}");
    }
    Ok(())
}
