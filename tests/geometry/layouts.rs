//! Making, cropping, cutting, casting and reshaping boxes.

use cuda_params::raw::{CUDA_ARRAY3D_DESCRIPTOR, CUarray, CUdeviceptr};
use cuda_params::space::{Array, Device};
use cuda_params::{ArrayInfo, Axis, Extent, Format, Memcpy3D, Origin, Pitched, Rule, View, ViewMut};

use crate::{broken, bytes, bytes_at, extents, layouts, positions};

const MOST: usize = usize::MAX;

pub fn view_at<T: bytemuck::Pod>(start: usize, layout: Pitched) -> View<'static, T, Device> {
    // SAFETY: no context ever uses the view.
    unsafe { View::from_device_ptr(CUdeviceptr(start as u64), layout) }.unwrap()
}

pub fn bytes_of<T: bytemuck::Pod>(view: View<T, Device>) -> Vec<usize> {
    bytes(view.device_ptr().0 as usize, view.layout())
}

#[test]
fn a_layout_is_accepted_if_its_rows_and_slices_have_room() {
    for (element, extent) in
        (0..=2).flat_map(|element| extents((3, 3, 2)).map(move |extent| (element, extent)))
    {
        for Origin { x: pitch, y: rows, .. } in positions((8, 5)) {
            let made = Pitched::new(element, extent, pitch, rows);
            let short_rows = (pitch < extent.width * element).then_some(Rule::PitchBelowRow);
            let short_slices = (rows < extent.height).then_some(Rule::SliceHeightBelowRows);
            assert_eq!(broken(made), short_rows.or(short_slices));
            let Ok(layout) = made else { continue };
            let fields =
                (layout.element_bytes(), layout.extent(), layout.pitch_bytes(), layout.slice_height());
            assert_eq!(
                (fields, layout.row_bytes()),
                ((element, extent, pitch, rows), extent.width * element)
            );
            let listed = bytes(0, layout);
            assert_eq!(layout.span_bytes(), listed.last().map_or(0, |last| last + 1));
            assert_eq!(layout.is_empty(), listed.is_empty());
            assert_eq!(layout.is_contiguous(), listed.iter().copied().eq(0..listed.len()));
            assert_eq!(extent.count(), Ok(positions(extent).count()));
        }
    }
}

#[test]
fn a_crop_has_the_bytes_of_its_elements() {
    for layout in layouts(2, (2, 2, 2)) {
        let whole = layout.extent();
        for (origin, extent) in
            positions((4, 4, 4)).flat_map(|at| extents((2, 2, 2)).map(move |size| (at, size)))
        {
            let cropped = layout.crop(origin, extent);
            let fits = origin.x + extent.width <= whole.width
                && origin.y + extent.height <= whole.height
                && origin.z + extent.depth <= whole.depth;
            assert_eq!(broken(cropped), (!fits).then_some(Rule::OutOfBounds));
            let Ok((offset, inner)) = cropped else { continue };
            let moved =
                positions(extent).map(|at| (at.x + origin.x, at.y + origin.y, at.z + origin.z).into());
            assert!(moved.flat_map(|at| bytes_at(0, layout, at)).eq(bytes(offset, inner)));
            assert!(inner.extent() == extent && (offset == 0 || !inner.is_empty()));
        }
    }
}

#[test]
fn a_refused_crop_names_its_axis() {
    let layout = Pitched::packed(1, (2, 2, 2)).unwrap();
    let field = |axis| layout.crop(Origin::default().with(axis, 2), 1).unwrap_err().field;
    assert_eq!(Axis::ALL.map(field), ["x + width", "y + height", "z + depth"]);
    let tile = |axis| view_at::<u8>(1, layout).tiles(Extent::from(1).with(axis, 0)).err().unwrap().field;
    assert_eq!(Axis::ALL.map(tile), ["width", "height", "depth"]);
}

#[test]
fn tiles_hold_each_element_once_and_in_order() {
    for (layout, tile) in
        layouts(2, (4, 3, 3)).flat_map(|layout| extents((3, 4, 2)).map(move |tile| (layout, tile)))
    {
        let tiles =
            view_at::<u16>(64, layout).tiles(tile).map(|tiles| tiles.map(bytes_of).collect::<Vec<_>>());
        if tile.is_empty() {
            assert_eq!(broken(tiles), Some(Rule::ZeroSize));
            continue;
        }
        let mut expected = std::collections::BTreeMap::<_, Vec<_>>::new();
        for at in positions(layout.extent()) {
            let index = (at.z / tile.depth, at.y / tile.height, at.x / tile.width);
            expected.entry(index).or_default().extend(bytes_at(64, layout, at));
        }
        assert_eq!(tiles, Ok(expected.into_values().collect()), "{layout:?} in tiles of {tile}");
    }
}

#[test]
fn splits_and_slices_part_the_elements_along_their_axis() {
    for layout in layouts(1, (3, 3, 3)) {
        for (axis, index) in Axis::ALL.into_iter().flat_map(|axis| (0..5).map(move |index| (axis, index))) {
            let view = view_at::<u8>(64, layout);
            let length = layout.extent().along(axis);
            let within = |range: std::ops::Range<usize>| {
                let chosen = positions(layout.extent())
                    .filter(|at| range.contains(&[at.x, at.y, at.z][axis as usize]));
                chosen.flat_map(|at| bytes_at(64, layout, at)).collect::<Vec<_>>()
            };
            let halves =
                view.split_at(axis, index).ok().map(|(before, after)| (bytes_of(before), bytes_of(after)));
            assert_eq!(halves, (index <= length).then(|| (within(0..index), within(index..length))));
            assert_eq!(
                view.slice(axis, index).ok().map(bytes_of),
                (index < length).then(|| within(index..index + 1))
            );
        }
    }
}

#[test]
fn crops_of_an_array_add_their_origins() {
    let format = Format::of::<u16>();
    let descriptor = CUDA_ARRAY3D_DESCRIPTOR {
        Width: 9,
        Height: 9,
        Depth: 9,
        Format: format.code(),
        NumChannels: 1,
        ..Default::default()
    };
    let info = ArrayInfo::new(&descriptor, None).unwrap();
    // SAFETY: no context ever uses the view.
    let array = unsafe { View::<u16, Array>::from_array_handle(CUarray(1), &info) };
    let texel = array.unwrap().crop((1, 2, 3), (6, 6, 6)).unwrap().crop((4, 5, 2), 1).unwrap();
    let block = *Memcpy3D::new(texel, &mut [0]).unwrap().as_raw();
    assert_eq!((block.srcXInBytes, block.srcY, block.srcZ), (10, 7, 5));
}

#[test]
fn a_cast_or_a_reshape_keeps_the_bytes() {
    for layout in (1..=3).flat_map(|element| layouts(element, (4, 2, 2))) {
        let listed = bytes(0, layout);
        for element in 0..=4 {
            let is_whole = element != 0 && layout.row_bytes() % element == 0;
            let cast = layout.cast(element).map(|cast| (cast.element_bytes(), bytes(0, cast)));
            assert_eq!(
                cast.map_err(|refusal| refusal.rule),
                is_whole.then(|| (element, listed.clone())).ok_or(Rule::PartialElement)
            );
        }
        for extent in extents((4, 4, 2)) {
            let is_same = listed.iter().copied().eq(0..positions(extent).count() * layout.element_bytes());
            let reshaped =
                layout.reshape(extent).ok().map(|reshaped| (reshaped.extent(), bytes(0, reshaped)));
            assert_eq!(reshaped, is_same.then(|| (extent, listed.clone())));
        }
    }
}

#[test]
fn a_layout_fits_a_slice_up_to_its_last_byte() {
    let mut memory = [0_u16; 12];
    for (layout, offset) in
        layouts(1, (3, 3, 2)).flat_map(|layout| (0..26).map(move |offset| (layout, offset)))
    {
        let fits = bytes(offset, layout).last().map_or(offset <= 24, |&last| last < 24);
        let view = ViewMut::<u8>::with_layout(&mut memory, offset, layout);
        assert_eq!(broken(view), (!fits).then_some(Rule::BufferTooShort));
    }
}

#[test]
fn sizes_are_accepted_up_to_the_last_that_fits_in_64_bits() {
    let overflow = Some(Rule::SizeOverflow);
    assert_eq!(Pitched::packed(3, MOST / 3).unwrap().span_bytes(), MOST);
    assert_eq!(broken(Pitched::packed(3, MOST / 3 + 1)), overflow);
    assert_eq!(Pitched::new(1, (1, 2), MOST - 1, 2).unwrap().span_bytes(), MOST);
    assert_eq!(broken(Pitched::new(1, (1, 2), MOST, 2)), overflow);
    assert_eq!(Pitched::new(1, (1, 1, 2), 1, MOST - 1).unwrap().span_bytes(), MOST);
    assert_eq!(broken(Pitched::new(1, (1, 1, 3), 1, 1 << 63)), overflow);
    assert_eq!(broken(Pitched::packed(1, 4).unwrap().crop(MOST, 1)), overflow);
    assert_eq!(broken(Extent::from((1 << 32, 1 << 16, 1 << 16)).count()), overflow);
    assert_eq!(Extent::from((MOST, MOST, 0)).count(), Ok(0));
}

#[test]
fn missing_axes_are_one_long_and_start_at_zero() {
    assert_eq!(
        [Extent::from(5), (5, 6).into(), (5, 6, 7).into()].map(|size| size.to_string()),
        ["5 x 1", "5 x 6", "5 x 6 x 7"]
    );
    assert_eq!([Origin::from(5), (5, 6).into()], [Origin { x: 5, y: 0, z: 0 }, Origin { x: 5, y: 6, z: 0 }]);
}
