//! The overlap test never misses a shared byte, and is exact where it says so.

use cuda_params::raw::*;
use cuda_params::{Check, Limits, Origin, Pitched, Rule};

use crate::{broken, bytes, extents, layouts, positions};

fn is_refused(copy: CUDA_MEMCPY3D) -> bool {
    broken(copy.check(&Limits::SM_90)).inspect(|rule| assert_eq!(*rule, Rule::Overlap)).is_some()
}

#[test]
fn linear_ends_overlap_exactly_if_their_steps_are_equal_and_by_span_if_not() {
    const SOURCE: usize = 64;
    for src in layouts(1, (3, 3, 3)).filter(|layout| !layout.is_empty()) {
        let (extent, read) = (src.extent(), bytes(SOURCE, src));
        for gap in positions((3, 2)) {
            let dst = Pitched::new(1, extent, extent.width + gap.x, extent.height + gap.y).unwrap();
            let same_slices = extent.depth == 1 || src.slice_height() == dst.slice_height();
            let (is_exact, offsets) = (src.pitch_bytes() == dst.pitch_bytes() && same_slices, bytes(0, dst));
            for start in SOURCE - dst.span_bytes()..=SOURCE + src.span_bytes() {
                let share = offsets.iter().any(|offset| read.binary_search(&(start + offset)).is_ok());
                let spans_meet = start + dst.span_bytes() > SOURCE && start < SOURCE + src.span_bytes();
                let copy = CUDA_MEMCPY3D {
                    srcMemoryType: CU_MEMORYTYPE_DEVICE,
                    srcDevice: CUdeviceptr(SOURCE as u64),
                    srcPitch: src.pitch_bytes(),
                    srcHeight: src.slice_height(),
                    dstMemoryType: CU_MEMORYTYPE_DEVICE,
                    dstDevice: CUdeviceptr(start as u64),
                    dstPitch: dst.pitch_bytes(),
                    dstHeight: dst.slice_height(),
                    WidthInBytes: extent.width,
                    Height: extent.height,
                    Depth: extent.depth,
                    ..Default::default()
                };
                assert_eq!(is_refused(copy), if is_exact { share } else { spans_meet }, "{copy:?}");
            }
        }
    }
}

#[test]
fn boxes_of_one_array_overlap_if_they_share_an_element() {
    const FROM: Origin = Origin { x: 2, y: 2, z: 2 };
    for (extent, to) in extents((2, 2, 2)).flat_map(|extent| positions((5, 5, 5)).map(move |to| (extent, to)))
    {
        let texels =
            |start: Origin| positions(extent).map(move |at| (start.x + at.x, start.y + at.y, start.z + at.z));
        let mut copy = CUDA_MEMCPY3D::default();
        (copy.srcMemoryType, copy.srcArray, copy.srcXInBytes, copy.srcY, copy.srcZ) =
            (CU_MEMORYTYPE_ARRAY, CUarray(1), FROM.x, FROM.y, FROM.z);
        (copy.dstMemoryType, copy.dstArray, copy.dstXInBytes, copy.dstY, copy.dstZ) =
            (CU_MEMORYTYPE_ARRAY, CUarray(1), to.x, to.y, to.z);
        (copy.WidthInBytes, copy.Height, copy.Depth) = (extent.width, extent.height, extent.depth);
        assert_eq!(is_refused(copy), texels(FROM).any(|read| texels(to).any(|written| read == written)));
        assert!(!is_refused(CUDA_MEMCPY3D { dstArray: CUarray(2), ..copy }));
    }
}

/// The members of a batch are the only boxes of different sizes and depths that meet the test.
#[cfg(feature = "driver")]
#[test]
fn boxes_of_different_sizes_in_one_volume_overlap_exactly() {
    let context = cuda_params::Context::host().unwrap();
    let buffer = context.buffer::<u8>(1024).unwrap();
    let member = |index: usize, start: usize, layout: Pitched| {
        let operand = |offset: usize| {
            let ptr = CUdeviceptr(buffer.device_ptr().0 + offset as u64);
            let (row, rows) = (layout.pitch_bytes(), layout.slice_height());
            let op = OperandPointer { ptr, rowLength: row, layerHeight: rows, ..Default::default() }.into();
            CUmemcpy3DOperand { r#type: CU_MEMCPY_OPERAND_TYPE_POINTER, op, ..Default::default() }
        };
        let cuda_params::Extent { width, height, depth } = layout.extent();
        CUDA_MEMCPY3D_BATCH_OP {
            src: operand(256 * index),
            dst: operand(start),
            extent: CUextent3D { width, height, depth },
            srcAccessOrder: CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
            ..Default::default()
        }
    };
    let boxes = extents((2, 3, 2)).filter(|extent| !extent.is_empty()).flat_map(|extent| {
        (extent.height.max(2)..=3).map(move |rows| Pitched::new(1, extent, 2, rows).unwrap())
    });
    for (low, high) in boxes.clone().flat_map(|low| boxes.clone().map(move |high| (low, high))) {
        let mut volumes = [low, high].into_iter().filter(|layout| layout.extent().depth > 1);
        let tallest = low.extent().height.max(high.extent().height);
        let is_exact = volumes.next().is_none_or(|first| {
            first.slice_height() >= tallest
                && volumes.all(|other| other.slice_height() == first.slice_height())
        });
        for start in 0..=low.span_bytes() {
            let share = bytes(start, high).iter().any(|byte| bytes(0, low).contains(byte));
            // SAFETY: the members hold no handle.
            let verdict =
                unsafe { context.explain_batch(&[member(1, 0, low), member(2, start, high)], CUstream(64)) };
            let columns_meet = start % 2 == 0 || low.row_bytes().max(high.row_bytes()) == 2;
            let expected = if is_exact { share } else { start < low.span_bytes() && columns_meet };
            let rule = verdict.err().map(|error| error.rule());
            assert_eq!(
                rule,
                expected.then_some(Some(Rule::BatchDependency)),
                "{low:?}, then {high:?} at {start}"
            );
        }
    }
}
