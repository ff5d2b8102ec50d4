//! Boxes, pitches, strides, shapes and overlap.

use cuda_params::{Axis, BatchArgs, Check, Extent, Memcpy3D, Origin, Pitched, Shape, View};

use crate::*;

const MAX: usize = usize::MAX;

fn numbers(layout: Pitched) -> (usize, Extent, usize, usize) {
    (layout.element_bytes(), layout.extent(), layout.pitch_bytes(), layout.slice_height())
}

#[test]
fn extents() {
    let extent = Extent::from((2, 3, 4));
    assert_eq!(Axis::ALL.map(|axis| extent.along(axis)), [2, 3, 4]);
    assert_eq!(Axis::ALL.map(|axis| extent.with(axis, 0).is_empty()), [true; 3]);
    assert_eq!((extent.count(), Extent::from((MAX, MAX, 0)).count()), (Ok(24), Ok(0)));
    refuses(
        Extent::from((MAX, 1, 2)).count(),
        Rule::SizeOverflow,
        "width x height x depth does not fit in 64 bits",
    );
    assert_eq!([extent.to_string(), Extent::from(5).to_string()], ["2 x 3 x 4", "5 x 1"]);
    assert_eq!(Origin::from((1, 2)), Origin { x: 1, y: 2, z: 0 });
}

#[test]
fn layouts() {
    let layout = Pitched::new(4, (3, 2, 2), 16, 3).unwrap();
    assert_eq!(
        (layout.row_bytes(), layout.span_bytes(), layout.is_empty(), layout.is_contiguous()),
        (12, 76, false, false)
    );
    refuses(
        Pitched::new(4, (3, 2), 11, 2),
        Rule::PitchBelowRow,
        "pitch 11 B is below the 12 B that a row takes",
    );
    refuses(
        Pitched::new(4, (3, 2), 12, 1),
        Rule::SliceHeightBelowRows,
        "slice height 1 is below the 2 rows that a slice takes",
    );
    refuses(Pitched::packed(2, MAX), Rule::SizeOverflow, "row size does not fit in 64 bits");
    passes(Pitched::new(1, (1, 2), MAX - 1, 2));
    refuses(
        Pitched::new(1, (1, 2), MAX, 2),
        Rule::SizeOverflow,
        "pitch is negative, so the span does not fit in 64 bits",
    );
    for empty in [Pitched::new(0, (3, 2), 16, 2).unwrap(), Pitched::new(4, (3, 0), 16, 2).unwrap()] {
        assert_eq!((empty.span_bytes(), empty.is_empty(), empty.is_contiguous()), (0, true, true));
    }

    let (offset, inner) = layout.crop((1, 1, 1), (2, 1, 1)).unwrap();
    assert_eq!((offset, numbers(inner)), (68, (4, (2, 1, 1).into(), 16, 3)));
    assert_eq!(layout.crop((1, 1, 1), (0, 1, 1)).unwrap().0, 0);
    refuses(layout.crop((2, 0), (2, 1)), Rule::OutOfBounds, "x + width is 4, outside a size of 3");
    assert_eq!(layout.cast(6).map(numbers), Ok((6, (2, 2, 2).into(), 16, 3)));
    refuses(layout.cast(8), Rule::PartialElement, "row size 12 B is not a whole number of 8 B elements");

    let packed = Pitched::packed(4, (3, 2, 2)).unwrap();
    assert_eq!(packed.reshape((2, 6)).map(numbers), Ok((4, (2, 6).into(), 8, 6)));
    refuses(packed.reshape(13), Rule::BufferTooShort, "buffer holds 48 B, but the view spans 52 B");
    refuses(packed.reshape(11), Rule::WrongCount, "element count is 12, but 11 is needed");
    refuses(layout.reshape(12), Rule::NotContiguous, "the view has gaps between its rows or slices");
}

#[test]
fn strides() {
    let floats =
        |extent: (usize, usize, usize), strides| Pitched::from_strides(4, extent, strides).map(numbers);
    assert_eq!(floats((3, 2, 2), [4, 16, 48]), Ok((4, (3, 2, 2).into(), 16, 3)));
    assert_eq!(floats((3, 2, 1), [4, 16, -1]), Ok((4, (3, 2, 1).into(), 16, 2)));
    assert_eq!(floats((8, 1, 3), [4, 4, 40]), Ok((4, (8, 1, 3).into(), 40, 1)));
    assert_eq!(floats((3, 1, 1), [4, 0, 0]), Ok((4, 3.into(), 12, 1)));
    assert_eq!(floats((3, 2, 1), [8, 32, 0]), Ok((4, (1, 3, 2).into(), 8, 4)));
    assert_eq!(floats((3, 0, 2), [-4, 0, 0]), Ok((4, (3, 0, 2).into(), 12, 0)));
    refuses(
        floats((3, 2, 2), [4, 16, 40]),
        Rule::SliceStrideNotRows,
        "slice stride 40 B is not a multiple of the row stride, 16 B",
    );
    refuses(floats((3, 2, 1), [4, 0, 0]), Rule::BroadcastStride, "y stride is 0, which broadcasts");
    refuses(floats((3, 2, 2), [4, 16, -48]), Rule::NegativeStride, "z stride is negative (-48 B)");
    refuses(
        floats((3, 2, 1), [8, 4, 0]),
        Rule::TransposedStrides,
        "outer stride 4 B is below an inner stride of 8 B",
    );
    refuses(floats((3, 2, 2), [8, 32, 64]), Rule::InnerStride, "x stride 8 B is not the element size, 4 B");
}

#[test]
fn origins_add_up_and_leave_the_rest() {
    let array = info([9, 9, 9], U8, PLAIN);
    let mut bytes = [0_u8; 24];
    // SAFETY: the block is never given to a driver.
    let whole = unsafe { View::<u8, _>::from_array_handle(CUarray(1), &array) }.unwrap();
    let source = whole.crop((1, 2, 3), (5, 5, 5)).unwrap();
    let copy = Memcpy3D::builder(source, &mut bytes[..]).src_origin((3, 2, 1)).build().unwrap();
    let raw = copy.as_raw();
    assert_eq!(
        [raw.srcXInBytes, raw.srcY, raw.srcZ, raw.WidthInBytes, raw.Height, raw.Depth],
        [4, 4, 4, 2, 3, 4]
    );
}

#[test]
fn shapes() {
    assert_eq!(
        [Shape::from(9), (9, 5).into(), (9, 5, 20).into()],
        [Shape::D1(9), Shape::D2(9, 5), Shape::D3(9, 5, 20)]
    );
    for (shape, size, flags, extent, levels, level_2) in [
        (Shape::D1(9), [9, 0, 0], PLAIN, (9, 1, 1), 4, Shape::D1(2)),
        (Shape::D2(3, 16), [3, 16, 0], PLAIN, (3, 16, 1), 5, Shape::D2(1, 4)),
        (Shape::D3(9, 5, 40), [9, 5, 40], PLAIN, (9, 5, 40), 6, Shape::D3(2, 1, 10)),
        (Shape::Layered1D(9, 40), [9, 0, 40], LAYERED, (9, 1, 40), 4, Shape::Layered1D(2, 40)),
        (Shape::Layered2D(9, 5, 40), [9, 5, 40], LAYERED, (9, 5, 40), 4, Shape::Layered2D(2, 1, 40)),
        (Shape::Cubemap(3), [3, 3, 6], CUBE, (3, 3, 6), 2, Shape::Cubemap(1)),
        (Shape::LayeredCubemap(9, 3), [9, 9, 18], CUBES, (9, 9, 18), 4, Shape::LayeredCubemap(2, 3)),
    ] {
        let spelt = descriptor(size, U8, flags);
        assert_eq!(Shape::of(&spelt), Ok(shape));
        assert_eq!((shape.extent(), shape.max_levels(), shape.level(2)), (extent.into(), levels, level_2));
        assert_eq!(built(shape), Ok(spelt));
    }
    assert_eq!(Shape::D1(MAX).level(64), Shape::D1(1));
    refuses(built(Shape::D2(4, 0)), Rule::ZeroSize, "height is 0");
    refuses(built(Shape::LayeredCubemap(4, MAX)), Rule::SizeOverflow, "face count does not fit in 64 bits");
}

fn built(shape: Shape) -> Result<CUDA_ARRAY3D_DESCRIPTOR, Violation> {
    cuda_params::ArrayDesc::builder(cuda_params::Format::of::<u8>(), shape)
        .build()
        .map(|array| *array.as_raw())
}

/// Every small pair of boxes, against the sets of their bytes.
#[test]
fn overlap_is_exact() {
    let steps = [(2, 2), (3, 2), (3, 3)];
    let sizes = (0..8).map(|bits| [1 + (bits & 1), 1 + (bits >> 1 & 1), 1 + (bits >> 2)]);
    for (size, source, destination) in
        sizes.flat_map(|size| steps.into_iter().flat_map(move |a| steps.map(|b| (size, a, b))))
    {
        let bytes = |start: usize, (pitch, rows): (usize, usize)| {
            let row_starts =
                (0..size[2]).flat_map(|z| (0..size[1]).map(move |y| start + (z * rows + y) * pitch));
            row_starts.fold(0_u64, |set, row| set | ((1 << size[0]) - 1) << row)
        };
        for start in 1..40 {
            let mut copy = CUDA_MEMCPY3D::default();
            (copy.srcMemoryType, copy.srcDevice.0, (copy.srcPitch, copy.srcHeight)) =
                (CU_MEMORYTYPE_DEVICE, 20, source);
            (copy.dstMemoryType, copy.dstDevice.0, (copy.dstPitch, copy.dstHeight)) =
                (CU_MEMORYTYPE_DEVICE, start as u64, destination);
            [copy.WidthInBytes, copy.Height, copy.Depth] = size;
            let a = bytes(20, source);
            let b = bytes(start, destination);
            assert_eq!(copy.check(H100).is_err(), a & b != 0, "{copy:?}");
        }
    }
}

/// Only the members of a batch can differ in size.
#[cfg(feature = "driver")]
#[test]
fn overlap_of_unlike_boxes_is_exact() {
    use crate::copies::{member, pointer};

    let context = cuda_params::Context::host().unwrap();
    let sizes = [[1, 1, 1], [2, 2, 1], [1, 3, 1], [1, 4, 1], [2, 1, 2], [1, 2, 2]];
    let write = |start: usize, [width, height, depth]: [usize; 3]| {
        // Rows are 3 B apart, and slices 3 rows. A box of one slice has a slice height of its own.
        let rows = if depth == 1 { height } else { 3 };
        let op = member(pointer(1 << 50, 0, 0), pointer(start as u64, 3, rows));
        let row_starts = (0..depth).flat_map(|z| (0..height).map(move |y| start + (z * 3 + y) * 3));
        let bytes = row_starts.fold(0_u64, |set, row| set | ((1 << width) - 1) << row);
        (with(op, |op| op.extent = CUextent3D { width, height, depth }), bytes)
    };
    for (first, second) in sizes.into_iter().flat_map(|first| sizes.map(|second| (first, second))) {
        for start in 1..40 {
            let (a, a_bytes) = write(20, first);
            let (b, b_bytes) = write(start, second);
            // SAFETY: the members hold no handle.
            let refusal =
                unsafe { context.explain(&BatchArgs { members: &[a, b], stream: CU_STREAM_PER_THREAD }) }
                    .err();
            let expected = (a_bytes & b_bytes != 0).then_some(Rule::BatchDependency);
            assert_eq!(refusal.and_then(|error| error.rule()), expected, "{first:?}, {second:?} at {start}");
        }
    }
}
