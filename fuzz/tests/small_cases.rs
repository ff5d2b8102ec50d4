//! Every small `copy_within` and fill on the host back end, against a byte-by-byte reference.

use cuda_params::{ArrayDesc, Context, Error, Extent, Format, Origin, Pitched, Shape, ViewMut};

/// Every box that is not empty and lies within `whole`.
fn boxes(whole: (usize, usize, usize)) -> Vec<(Origin, Extent)> {
    let runs = |size| (0..size).flat_map(move |start| (1..=size - start).map(move |length| (start, length)));
    let mut all = Vec::new();
    for (x, width) in runs(whole.0) {
        for (y, height) in runs(whole.1) {
            all.extend(runs(whole.2).map(|(z, depth)| ((x, y, z).into(), (width, height, depth).into())));
        }
    }
    all
}

/// The index of each byte of a box.
fn indices(layout: Pitched, (origin, extent): (Origin, Extent)) -> Vec<usize> {
    let rows = (0..extent.depth * extent.height)
        .map(|row| (origin.z + row / extent.height) * layout.slice_height() + origin.y + row % extent.height);
    rows.flat_map(|row| (0..extent.width).map(move |x| row * layout.pitch_bytes() + origin.x + x)).collect()
}

fn numbered(layout: Pitched) -> Vec<u8> {
    (0..layout.span_bytes() as u8).collect()
}

/// Holds `run`, which gives all the memory afterwards, to `memmove`'s result for each pair of boxes.
fn check_moves(
    layout: Pitched,
    mut run: impl FnMut(Vec<u8>, Origin, Origin, Extent) -> Result<Vec<u8>, Error>,
) {
    let all = boxes((3, 3, 2));
    for &from in &all {
        for &to in all.iter().filter(|to| to.1 == from.1) {
            let mut expected = numbered(layout);
            for (read, written) in indices(layout, from).into_iter().zip(indices(layout, to)) {
                expected[written] = read as u8;
            }
            assert_eq!(
                run(numbered(layout), from.0, to.0, to.1),
                Ok(expected),
                "{from:?} to {to:?} in {layout:?}"
            );
        }
    }
}

#[test]
fn copy_within_linear_memory_is_a_memmove() -> Result<(), Error> {
    let context = Context::host()?;
    let stream = context.stream()?;
    for (pitch, slice_height) in [(3, 3), (4, 3), (3, 4), (5, 4)] {
        let layout = Pitched::new(1, (3, 3, 2), pitch, slice_height)?;
        check_moves(layout, |mut bytes, from, to, extent| {
            context.copy_within(ViewMut::<u8>::with_layout(&mut bytes, 0, layout)?, from, to, extent)?;
            Ok(bytes)
        });
        check_moves(layout, |bytes, from, to, extent| {
            let mut buffer = context.upload(&bytes)?;
            stream.copy_within(ViewMut::<u8, _>::with_layout(&mut buffer, 0, layout)?, from, to, extent)?;
            context.download(&buffer)
        });
    }
    Ok(())
}

#[test]
fn copy_within_an_array_is_a_memmove() -> Result<(), Error> {
    let context = Context::host()?;
    for shape in [Shape::D3(3, 3, 2), Shape::Layered2D(3, 3, 2)] {
        let mut array =
            context.create_array(&ArrayDesc::builder(Format::of::<u8>(), shape).build()?)?.typed::<u8>()?;
        check_moves(Pitched::packed(1, shape.extent())?, |bytes, from, to, extent| {
            context.copy(&bytes, &mut array)?;
            context.copy_within(&mut array, from, to, extent)?;
            context.download(&array)
        });
    }
    Ok(())
}

#[test]
fn a_fill_writes_its_box_and_nothing_else() -> Result<(), Error> {
    let context = Context::host()?;
    for (pitch, slice_height) in [(4, 2), (5, 2), (6, 3), (4, 3), (8, 3)] {
        let layout = Pitched::new(1, (4, 2, 3), pitch, slice_height)?;
        for part in boxes((4, 2, 3)) {
            let mut expected = numbered(layout);
            let mut buffer = context.upload(&numbered(layout))?;
            indices(layout, part).into_iter().for_each(|index| expected[index] = 0xEE);
            let view = ViewMut::<u8, _>::with_layout(&mut buffer, 0, layout)?.crop(part.0, part.1)?;
            match part.1.width {
                4 => context.fill(view.cast()?, 0xEEEE_EEEE_u32)?,
                2 => context.fill(view.cast()?, 0xEEEE_u16)?,
                _ => context.fill(view, 0xEE)?,
            }
            assert_eq!(context.download(&buffer)?, expected, "{part:?} in {layout:?}");
        }
    }
    Ok(())
}
