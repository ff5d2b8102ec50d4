//! The overlap test is exact, and stays cheap for boxes of any size.

use cuda_params::raw::*;
use cuda_params::{BatchArgs, Check, Limits, Origin, Pitched, Rule};

use crate::{broken, bytes, extents, layouts, positions};

fn is_refused(copy: CUDA_MEMCPY3D) -> bool {
    broken(copy.check(&Limits::SM_90)).inspect(|rule| assert_eq!(*rule, Rule::Overlap)).is_some()
}

/// Two boxes of one size, each with its address.
fn ends_overlap(src: (usize, Pitched), dst: (usize, Pitched)) -> bool {
    let extent = src.1.extent();
    is_refused(CUDA_MEMCPY3D {
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcDevice: CUdeviceptr(src.0 as u64),
        srcPitch: src.1.pitch_bytes(),
        srcHeight: src.1.slice_height(),
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstDevice: CUdeviceptr(dst.0 as u64),
        dstPitch: dst.1.pitch_bytes(),
        dstHeight: dst.1.slice_height(),
        WidthInBytes: extent.width,
        Height: extent.height,
        Depth: extent.depth,
        ..Default::default()
    })
}

/// Holds the test to the bytes, wherever the second box starts around the first.
fn assert_exact(src: Pitched, dst: Pitched) {
    const SOURCE: usize = 1 << 20;
    let read = bytes(SOURCE, src);
    let offsets = bytes(0, dst);
    for start in SOURCE - dst.span_bytes()..=SOURCE + src.span_bytes() {
        let share = offsets.iter().any(|offset| read.binary_search(&(start + offset)).is_ok());
        assert_eq!(ends_overlap((SOURCE, src), (start, dst)), share, "{src:?}, and {dst:?} at {start}");
    }
}

#[test]
fn linear_ends_overlap_if_they_share_a_byte() {
    for src in layouts(1, (3, 3, 3)).filter(|layout| !layout.is_empty()) {
        let extent = src.extent();
        for gap in positions((3, 2)) {
            assert_exact(src, Pitched::new(1, extent, extent.width + gap.x, extent.height + gap.y).unwrap());
        }
    }
}

#[test]
fn sparse_ends_of_unlike_pitches_overlap_if_they_share_a_byte() {
    // A linear congruential generator, since the mutants' build has no dev-dependencies.
    let mut state = 1_usize;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) % limit
    };
    for most in [(12, 1), (4, 4), (1, 12), (2, 9)].repeat(15) {
        let width = 1 + below(3);
        let height = 1 + below(most.0);
        let depth = 1 + below(most.1);
        let mut layout =
            || Pitched::new(1, (width, height, depth), width + below(60), height + below(4)).unwrap();
        assert_exact(layout(), layout());
    }
}

/// No search through these rows would end.
#[test]
fn huge_ends_are_told_apart() {
    // Rows of one byte. The first box has only even addresses.
    let overlap = |distance: usize, (height, depth): (usize, usize), steps: [(usize, usize); 2]| {
        let [a, b] =
            steps.map(|(pitch, gap)| Pitched::new(1, (1, height, depth), pitch, height + gap).unwrap());
        ends_overlap((2, a), (2 + distance, b))
    };
    for size in [(1 << 31, 1), (1, 1 << 30), (1 << 21, 1 << 10), (1 << 4, 1 << 27)] {
        assert!(!overlap(1, size, [(6, 1), (10, 2)]), "{size:?}");
        assert!(overlap(6, size, [(6, 1), (10, 2)]), "{size:?}");
    }
    // Each row starts 2 B further from its neighbour than the one before, until the last one meets the next.
    const PITCH: usize = 1 << 31;
    assert!(!overlap(2, (PITCH / 2, 1), [(PITCH, 0), (PITCH + 2, 0)]));
    assert!(overlap(2, (PITCH / 2 + 1, 1), [(PITCH, 0), (PITCH + 2, 0)]));

    // From this many slices and rows on, only equal steps are told apart.
    for (most, more) in
        [((1 << 10, 1 << 20), (1025, 1 << 20)), ((1 << 11, 1 << 19), (1 << 11, (1 << 19) + 1))]
    {
        assert!(!overlap(1, most, [(6, 1), (10, 2)]));
        assert!(overlap(1, more, [(6, 1), (10, 2)]));
        assert!(!overlap(1, more, [(6, 1), (6, 1)]));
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
            let row = layout.pitch_bytes();
            let rows = layout.slice_height();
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
        for start in 0..=low.span_bytes() {
            let share = bytes(start, high).iter().any(|byte| bytes(0, low).contains(byte));
            // SAFETY: the members hold no handle.
            let verdict = unsafe {
                context.explain(&BatchArgs {
                    members: &[member(1, 0, low), member(2, start, high)],
                    stream: CUstream(64),
                })
            };
            let rule = verdict.err().map(|error| error.rule());
            assert_eq!(
                rule,
                share.then_some(Some(Rule::BatchDependency)),
                "{low:?}, then {high:?} at {start}"
            );
        }
    }
}
