//! A scatter undoes a gather, and refuses boxes that overlap.

use cuda_params::{Extent, Origin, Rule, Strided, StridedMut, View, ViewMut};
use fastrand::Rng;

use crate::common::{Outcome, context, cramped_and_roomy, random};
use crate::store::assert_same;

const WHOLE: (usize, usize, usize) = (160, 40, 4);

/// Boxes that lie apart but often touch, in rows or in any order.
fn origins(rng: &mut Rng, each: Extent) -> Vec<Origin> {
    let gap = rng.usize(..2) * rng.usize(..4);
    let cell = (each.width + gap, each.height + gap, each.depth);
    let mut origins = Vec::new();
    for z in 0..WHOLE.2 / cell.2 {
        for y in 0..WHOLE.1 / cell.1 {
            let row = (0..WHOLE.0 / cell.0).take(12);
            origins.extend(row.map(|x| {
                Origin::from((x * cell.0 + rng.usize(..=gap), y * cell.1 + rng.usize(..=gap), z * cell.2))
            }));
        }
    }
    if rng.bool() {
        rng.shuffle(&mut origins);
    }
    origins.truncate(rng.usize(1..200));
    origins
}

#[test]
fn gathered_boxes_are_scattered_to_where_they_came_from() -> Outcome {
    let context = context();
    let count = WHOLE.0 * WHOLE.1 * WHOLE.2;
    let streams = cramped_and_roomy(&context, None)?;
    let values = random::<u16>(count, 1);
    let junk = random::<u16>(count, 2);
    let source = context.upload(View::packed(&values, WHOLE)?)?;
    let mut device = context.pitched(WHOLE)?;
    let mut pinned = context.pinned(WHOLE)?;
    let mut array = context.array(WHOLE)?;
    for seed in 0..24 {
        let rng = &mut Rng::with_seed(seed);
        let each = Extent::from((rng.usize(1..=4) << rng.usize(..4), rng.usize(1..12), rng.usize(1..3)));
        let origins = origins(rng, each);
        let stream = &streams[rng.usize(..2)];
        let mut expected = junk.clone();
        for &origin in &origins {
            let slot = ViewMut::packed(&mut expected, WHOLE)?.crop(origin, each)?;
            context.copy(View::packed(&values, WHOLE)?.crop(origin, each)?, slot)?;
        }
        let mut stack = context.buffer::<u16>(Extent { depth: each.depth * origins.len(), ..each })?;
        stream.copy(source.view().boxes(each, &origins)?, &mut stack)?;
        macro_rules! scatter_to {
            ($($dst:ident),*) => {$(
                context.copy(&junk, &mut $dst)?;
                match rng.bool() {
                    true => stream.context().copy(&stack, $dst.view_mut().boxes(each, &origins)?)?,
                    false => stream.copy(&stack, $dst.view_mut().boxes(each, &origins)?)?,
                }
                let (found, what) = (context.download(&$dst)?, (seed, stringify!($dst), each, &origins));
                assert_same(bytemuck::cast_slice(&found), bytemuck::cast_slice(&expected), what);
            )*};
        }
        scatter_to!(device, pinned, array);
    }
    Ok(())
}

#[test]
fn boxes_that_overlap_or_stick_out_are_refused() -> Outcome {
    let context = context();
    let stack = context.upload(View::packed(&[1_u8; 48], (4, 4, 3))?)?;
    let mut picture = context.buffer::<u8>((16, 16))?;
    let mut scatter =
        |origins: &[(usize, usize)]| context.copy(&stack, picture.view_mut().boxes((4, 4), origins)?);
    let mut refusal = |origins: &[(usize, usize)]| scatter(origins).unwrap_err();
    let text = refusal(&[(0, 0), (8, 8), (3, 3)]).to_string();
    assert!(text.contains("box 2 overlaps box 0, so either might be written last"), "{text}");
    for origins in [[(0, 0), (4, 0), (4, 0)], [(0, 0), (4, 0), (7, 0)], [(3, 0), (12, 0), (0, 3)]] {
        assert_eq!(refusal(&origins).rule(), Some(Rule::BoxesOverlap), "{origins:?}");
    }
    assert_eq!(refusal(&[(0, 0), (4, 0), (13, 0)]).rule(), Some(Rule::OutOfBounds));
    assert_eq!(refusal(&[(0, 0), (4, 0)]).rule(), Some(Rule::ExtentMismatch));
    assert_eq!(context.download(&picture)?, [0; 256]);
    Ok(())
}

#[test]
fn boxes_pair_with_slices_tensors_arrays_and_other_boxes() -> Outcome {
    let context = context();
    let cells = Vec::from_iter(0..24_u32);
    let on_host = View::packed(&cells, (6, 4))?;
    let origins = [(4, 2), (0, 0), (1, 1)];
    let size = (2, 2);
    let stack = [16, 17, 22, 23, 0, 1, 6, 7, 7, 8, 13, 14];
    let mut array = context.array::<u32>((6, 4))?;
    context.copy(on_host, &mut array)?;
    assert_eq!(context.download(on_host.boxes(size, origins)?)?, stack);
    assert_eq!(context.download(array.view().boxes(size, origins)?)?, stack);

    let mut turned = context.buffer::<u32>(12)?;
    context.copy(
        array.view().boxes(size, origins)?,
        StridedMut::packed(&mut turned, [2, 2, 3])?.permute([2, 0, 1])?,
    )?;
    assert_eq!(context.download(Strided::packed(&turned, [2, 2, 3])?.permute([2, 0, 1])?)?, stack);

    let mut picture = context.pitched::<u32>((6, 2))?;
    let apart = [(4, 0), (2, 0), (0, 0)];
    context.copy(on_host.boxes(size, origins)?, picture.view_mut().boxes(size, apart)?)?;
    assert_eq!(context.download(&picture)?, [7, 8, 0, 1, 16, 17, 13, 14, 6, 7, 22, 23]);
    context.copy_within(picture.view_mut().boxes(size, &apart[..2])?, (0, 0), (0, 1), (2, 1))?;
    assert_eq!(context.download(&picture)?, [7, 8, 0, 1, 16, 17, 13, 14, 0, 1, 16, 17]);
    Ok(())
}
