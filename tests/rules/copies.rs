//! Copies, members of batches, and fills.

use cuda_params::Check;

use crate::*;

const FAR: u64 = 1 << 50;

/// 8 B x 4 x 2 from the host to the device, both packed.
fn upload() -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType: CU_MEMORYTYPE_HOST,
        srcHost: HostPtr(0x1000),
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstDevice: CUdeviceptr(FAR),
        WidthInBytes: 8,
        Height: 4,
        Depth: 2,
        ..Default::default()
    }
}

fn changed(change: impl FnOnce(&mut CUDA_MEMCPY3D)) -> Result<(), Violation> {
    with(upload(), change).check(H100)
}

#[test]
fn tags_and_addresses() {
    passes(upload().check(H100).and(CUDA_MEMCPY3D::default().check(H100)));
    passes(changed(|c| c.dstMemoryType = CU_MEMORYTYPE_UNIFIED));
    let text = "source memory type 0 is none of HOST, DEVICE, ARRAY and UNIFIED";
    refuses(changed(|c| c.srcMemoryType.0 = 0), Rule::UnknownMemoryType, text);
    refuses(
        CUDA_MEMCPY2D { WidthInBytes: 1, Height: 1, ..Default::default() }.check(H100),
        Rule::UnknownMemoryType,
        text,
    );
    refuses(changed(|c| c.srcHost.0 = 0), Rule::NullAddress, "source host pointer is null");
    refuses(changed(|c| c.dstDevice.0 = 0), Rule::NullAddress, "destination device pointer is null");
    let peer = with(upload(), |c| c.dstMemoryType = CU_MEMORYTYPE_ARRAY).between(CUcontext(1), CUcontext(2));
    refuses(peer.check(H100), Rule::NullAddress, "destination array is null");
    passes(changed(|c| c.dstDevice.0 = u64::MAX - 64));
    refuses(
        changed(|c| c.dstDevice.0 = u64::MAX - 63),
        Rule::SizeOverflow,
        "destination address does not fit in 64 bits",
    );
    refuses(
        changed(|c| c.srcXInBytes = usize::MAX),
        Rule::SizeOverflow,
        "source x + width does not fit in 64 bits",
    );
    refuses(changed(|c| c.srcLOD = 1), Rule::UnusedNotZero, "srcLOD is 1 but has no use");
    refuses(changed(|c| c.dstLOD = 2), Rule::UnusedNotZero, "dstLOD is 2 but has no use");
    refuses(changed(|c| c.reserved0.0 = 3), Rule::UnusedNotZero, "reserved0 is 3 but has no use");
    refuses(changed(|c| c.reserved1.0 = 4), Rule::UnusedNotZero, "reserved1 is 4 but has no use");
}

#[test]
fn pitches_and_slice_heights() {
    let pitch = |pitch| changed(|c| (c.srcXInBytes, c.srcPitch, c.Height) = (3, pitch, 1));
    passes(pitch(11).and(pitch(0)).and(pitch(1 << 40)));
    refuses(
        pitch(10),
        Rule::PitchBelowRow,
        "source pitch 10 B is below the 11 B that a row takes; use at least 11 B",
    );
    let rows = |rows| changed(|c| (c.dstY, c.dstHeight, c.Depth) = (2, rows, 1));
    passes(rows(6).and(rows(0)).and(rows(1 << 40)));
    refuses(
        rows(5),
        Rule::SliceHeightBelowRows,
        "destination slice height 5 is below the 6 rows that a slice takes",
    );
    let text =
        "destination index of the last row 4294967296 does not fit in the 32 bits that the driver keeps";
    for (z, depth) in [(0, 2), (1, 1)] {
        let rows = |rows| changed(|c| (c.dstY, c.dstZ, c.dstHeight, c.Depth) = (2, z, rows, depth));
        passes(rows(BITS_32 - 5));
        refuses(rows(BITS_32 - 4), Rule::Truncated, text);
    }
    passes(changed(|c| (c.Height, c.Depth) = (1 << 33, 1)));
}

#[test]
fn a_zero_pitch_holds_the_origin() {
    // Rows of 3 + 8 B in slices of 1 + 4, so the source ends (2 * 5 + 5) * 11 B after its base.
    let from = |base| changed(|c| (c.srcHost.0, c.srcXInBytes, c.srcY, c.srcZ) = (base, 3, 1, 1));
    passes(from(FAR as usize - 165));
    let text = "the source and destination share bytes";
    refuses(from(FAR as usize - 164), Rule::Overlap, text);
}

/// `size` between array 1 and device memory, packed.
fn download(size: [usize; 3]) -> CUDA_MEMCPY3D {
    with(upload(), |c| {
        (c.srcMemoryType, c.srcArray) = (CU_MEMORYTYPE_ARRAY, CUarray(1));
        [c.WidthInBytes, c.Height, c.Depth] = size;
    })
}

fn reversed(c: CUDA_MEMCPY3D) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType: c.dstMemoryType,
        srcDevice: c.dstDevice,
        srcPitch: c.dstPitch,
        srcHeight: c.dstHeight,
        dstMemoryType: c.srcMemoryType,
        dstArray: c.srcArray,
        ..c
    }
}

fn to_host(copy: CUDA_MEMCPY3D) -> CUDA_MEMCPY3D {
    with(copy, |c| (c.dstMemoryType, c.dstHost.0) = (CU_MEMORYTYPE_HOST, c.dstDevice.0 as usize))
}

fn to_array(copy: CUDA_MEMCPY3D, handle: usize) -> CUDA_MEMCPY3D {
    with(copy, |c| (c.dstMemoryType, c.dstArray) = (CU_MEMORYTYPE_ARRAY, CUarray(handle)))
}

/// Gives `array` for both ends; that of a linear end must be ignored.
fn joint(copy: CUDA_MEMCPY3D, array: ArrayInfo) -> Result<(), Violation> {
    (&copy, [Some(&array); 2]).check(H100)
}

#[test]
fn boxes_in_arrays() {
    let array = info([4, 3, 2], F32, PLAIN);
    passes(joint(download([16, 3, 2]), array).and(joint(download([99, 0, 1]), array)));
    passes((&download([99, 9, 9]), [None; 2]).check(H100));
    let at =
        |x, y, z| joint(with(download([8, 2, 1]), |c| (c.srcXInBytes, c.srcY, c.srcZ) = (x, y, z)), array);
    passes(at(8, 1, 1));
    refuses(at(12, 1, 1), Rule::OutOfBounds, "source x + width is 5, outside a size of 4");
    refuses(at(8, 2, 1), Rule::OutOfBounds, "source y + height is 4, outside a size of 3");
    refuses(at(8, 1, 2), Rule::OutOfBounds, "source z + depth is 3, outside a size of 2");
    refuses(at(8, usize::MAX, 1), Rule::SizeOverflow, "source y + height does not fit in 64 bits");
    refuses(at(2, 0, 0), Rule::PartialElement, "source x 2 B is not a whole number of 4 B elements");
    let text = "destination width 6 B is not a whole number of 4 B elements";
    refuses(joint(reversed(download([6, 1, 1])), array), Rule::PartialElement, text);

    let blocks = info([10, 10, 0], BC7, PLAIN);
    passes(joint(download([48, 3, 1]), blocks));
    refuses(
        joint(download([48, 4, 1]), blocks),
        Rule::OutOfBounds,
        "source y + height is 4, outside a size of 3",
    );
    let text = "source format CU_AD_FORMAT_NV12 is stored in 2 planes";
    refuses(joint(download([1; 3]), info([4, 4, 0], NV12, VIDEO)), Rule::PlanarAccess, text);
    let yuy2 = info([4, 4, 0], (CU_AD_FORMAT_YUY2, 4), VIDEO);
    assert_eq!(joint(to_host(download([4, 1, 1])), yuy2).unwrap_err().rule, Rule::HalfBacked);
}

#[test]
fn the_pitch_beside_an_array() {
    let copy = |pitch| with(download([8, 1, 1]), |c| c.dstPitch = pitch);
    passes(copy((1 << 31) - 1).check(H100));
    let text = "pitch 2147483648 B is above the 2147483647 B that a copy to or from an array takes";
    refuses(copy(1 << 31).check(&Limits::ANY_DEVICE), Rule::ArrayCopyPitch, &format!("destination {text}"));
    refuses(reversed(copy(1 << 31)).check(H100), Rule::ArrayCopyPitch, &format!("source {text}"));
}

#[test]
fn two_arrays() {
    let between = |source, destination| {
        let [source, destination] = [source, destination].map(|pixel| info([16, 16, 0], pixel, PLAIN));
        (&to_array(download([16, 1, 1]), 2), [Some(&source), Some(&destination)]).check(H100)
    };
    passes(between(U8, F32).and(between(BC7, (F32.0, 4))));
    refuses(
        between(BC7, F32),
        Rule::UnlikeArrays,
        "destination element size is 4 B, but the source's is 16 B",
    );

    let moved = |handle, x, z, array| {
        joint(with(to_array(download([16, 1, 1]), handle), |c| (c.dstXInBytes, c.dstZ) = (x, z)), array)
    };
    for flags in [LAYERED, CUBE] {
        let array = info([32, 32, 6], U8, flags);
        passes(moved(1, 16, 0, array).and(moved(2, 0, 1, array)).and(moved(
            1,
            0,
            1,
            info([32, 32, 6], BC7, flags),
        )));
        refuses(moved(1, 15, 0, array), Rule::Overlap, "the source and destination share bytes");
        let text = "source z is 0 and the other end's 1, in one layered array or cubemap";
        refuses(moved(1, 0, 1, array), Rule::LayersOfOneArray, text);
    }
    passes(moved(1, 0, 1, info([32, 32, 6], U8, PLAIN)).and(moved(1, 0, 1, info([32, 0, 6], U8, LAYERED))));
}

#[test]
fn what_only_host_copies_get_right() {
    let video = info([4, 4, 0], AYUV, VIDEO);
    let copy = download([4, 1, 1]);
    passes(joint(to_host(copy), video));
    let text = "source format CU_AD_FORMAT_AYUV is packed video, which the driver copies correctly only to and from the host";
    refuses(joint(copy, video), Rule::PackedVideoCopy, text);

    let layers = info([8, 0, 2], U8, LAYERED);
    let spaced = |depth| with(download([8, 1, depth]), |c| c.dstHeight = 2);
    passes(
        joint(download([8, 1, 2]), layers)
            .and(joint(spaced(1), layers))
            .and(joint(to_host(spaced(2)), layers)),
    );
    passes(joint(spaced(2), info([8, 1, 2], U8, LAYERED)));
    let text = "slice height is 2, but beside a 1D layered array the driver takes it as 1";
    refuses(joint(spaced(2), layers), Rule::LayerStep, &format!("destination {text}"));
    refuses(joint(reversed(spaced(2)), layers), Rule::LayerStep, &format!("source {text}"));
}

#[test]
fn wide_rows_must_stay_aligned() {
    let bytes = info([40_000, 2, 2], U8, PLAIN);
    let wide = |size, x, offset, pitch, rows| {
        with(download(size), |c| {
            (c.srcXInBytes, c.dstDevice.0, c.dstPitch, c.dstHeight) = (x, FAR + offset, pitch, rows)
        })
    };
    let text =
        "destination width 32772 B is above 32768 B, in rows that are not aligned to 4 B like the array's";
    for good in [
        wide([32_768, 1, 1], 0, 1, 0, 0),
        wide([32_772, 1, 1], 1, 5, 40_001, 1),
        wide([32_772, 2, 2], 0, 0, 40_004, 3),
        wide([32_772, 1, 2], 0, 0, 40_002, 2),
    ] {
        passes(joint(good, bytes));
    }
    for bad in [
        wide([32_772, 1, 1], 0, 2, 0, 0),
        wide([32_772, 1, 1], 1, 3, 0, 0),
        wide([32_772, 2, 1], 0, 0, 40_002, 0),
        wide([32_772, 1, 2], 0, 0, 40_002, 3),
    ] {
        refuses(joint(bad, bytes), Rule::WideUnalignedRows, text);
        passes(joint(to_host(bad), bytes).and(joint(reversed(bad), bytes)));
    }
    let shifted = wide([32_772, 1, 1], 0, 2, 0, 0);
    passes(joint(shifted, info([9000, 0, 0], F32, PLAIN)));
    refuses(joint(shifted, info([9000, 1, 0], F32, PLAIN)), Rule::WideUnalignedRows, text);
    refuses(joint(shifted, info([20_000, 0, 0], (U8.0, 2), PLAIN)), Rule::WideUnalignedRows, text);
}

pub fn pointer(address: u64, row_length: usize, layer_height: usize) -> CUmemcpy3DOperand {
    let arm = OperandPointer {
        ptr: CUdeviceptr(address),
        rowLength: row_length,
        layerHeight: layer_height,
        ..Default::default()
    };
    CUmemcpy3DOperand { r#type: CU_MEMCPY_OPERAND_TYPE_POINTER, op: arm.into(), ..Default::default() }
}

fn in_array(handle: usize, x: usize) -> CUmemcpy3DOperand {
    let arm = OperandArray { array: CUarray(handle), offset: CUoffset3D { x, y: 0, z: 0 } };
    CUmemcpy3DOperand { r#type: CU_MEMCPY_OPERAND_TYPE_ARRAY, op: arm.into(), ..Default::default() }
}

/// 8 x 4 x 2 elements.
pub fn member(src: CUmemcpy3DOperand, dst: CUmemcpy3DOperand) -> CUDA_MEMCPY3D_BATCH_OP {
    let extent = CUextent3D { width: 8, height: 4, depth: 2 };
    CUDA_MEMCPY3D_BATCH_OP {
        src,
        dst,
        extent,
        srcAccessOrder: CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
        flags: MemcpyFlags::all(),
    }
}

#[test]
fn members_of_batches() {
    let from = |source| member(source, pointer(FAR, 0, 0)).check(H100);
    passes(from(pointer(1, 8, 4)).and(from(pointer(FAR - 64, 0, 0))).and(from(pointer(1, 8, BITS_32 - 3))));
    refuses(from(pointer(FAR - 63, 0, 0)), Rule::Overlap, "the source and destination share bytes");
    refuses(from(pointer(0, 8, 4)), Rule::NullAddress, "source pointer is null");
    refuses(from(in_array(0, 0)), Rule::UncheckedNull, "source array is null");
    refuses(
        from(pointer(1, 7, 4)),
        Rule::PitchBelowRow,
        "source pitch 7 B is below the 8 B that a row takes",
    );
    refuses(
        from(pointer(1, 8, 3)),
        Rule::SliceHeightBelowRows,
        "source slice height 3 is below the 4 rows that a slice takes",
    );
    assert_eq!(from(pointer(1, 8, BITS_32 - 2)).unwrap_err().rule, Rule::Truncated);
    refuses(
        from(CUmemcpy3DOperand::default()),
        Rule::UnknownValue,
        "source operand type 0 is not a known value",
    );

    let good = member(pointer(1, 0, 0), pointer(FAR, 0, 0));
    refuses(with(good, |m| m.extent.depth = 0).check(H100), Rule::ZeroSize, "depth is 0");
    for order in [0, 4] {
        let text = format!("source access order {order} is not a known value");
        refuses(with(good, |m| m.srcAccessOrder.0 = order).check(H100), Rule::UnknownValue, &text);
    }
    let flagged = with(good, |m| m.flags = MemcpyFlags::from_bits_retain(3));
    refuses(flagged.check(H100), Rule::UnknownFlags, "flags has the unknown bits 0x2");

    let hinted = |kind, version| {
        let arm = with(good.dst.op.ptr(), |arm| arm.locHint.r#type.0 = kind);
        with(good, |m| m.dst.op = arm.into()).check(&with(*H100, |limits| limits.driver_version = version))
    };
    passes(hinted(4, 13_000).and(hinted(5, 13_020)));
    refuses(
        hinted(5, 13_000),
        Rule::Undocumented,
        "destination location hint 0x5 has no documented meaning here",
    );
    // In an array operand, z lies where the hint would.
    let deep = with(in_array(1, 0), |end| end.op = with(end.op.array(), |arm| arm.offset.z = 99).into());
    passes(from(deep));
}

#[test]
fn a_batch_counts_its_arrays_elements() {
    let floats = info([10, 4, 2], F32, PLAIN);
    let bytes = info([10, 4, 2], U8, PLAIN);
    let joint = |src, dst| (&member(src, dst), [Some(&floats), Some(&bytes)]).check(H100);
    passes(
        joint(in_array(1, 2), pointer(1, (1 << 29) - 1, 0))
            .and(joint(pointer(1, 1 << 29, 0), in_array(1, 2))),
    );
    refuses(
        joint(in_array(1, 3), pointer(1, 0, 0)),
        Rule::OutOfBounds,
        "source x + width is 11, outside a size of 10",
    );
    assert_eq!(joint(in_array(1, 0), pointer(1, 1 << 29, 0)).unwrap_err().rule, Rule::ArrayCopyPitch);
    let text = "destination element size is 1 B, but the source's is 4 B";
    refuses(joint(in_array(1, 0), in_array(2, 0)), Rule::UnlikeArrays, text);
}

#[test]
fn fills() {
    let good = CUDA_MEMSET_NODE_PARAMS {
        dst: CUdeviceptr(0x1002),
        pitch: 6,
        value: 0,
        elementSize: 2,
        width: 3,
        height: 2,
    };
    let changed = |change: fn(&mut CUDA_MEMSET_NODE_PARAMS)| with(good, change).check(H100);
    passes(changed(|f| f.value = 0xffff).and(changed(|f| (f.pitch, f.height) = (1, 1))));
    passes(changed(|f| (f.elementSize, f.value) = (1, 0xff)));
    passes(changed(|f| (f.elementSize, f.value, f.dst.0, f.pitch) = (4, u32::MAX, 4, 12)));
    refuses(changed(|f| f.elementSize = 3), Rule::FillElementSize, "element size is 3 B");
    refuses(changed(|f| f.value = 0x1_0000), Rule::FillValue, "value 0x10000 does not fit in 2 B");
    refuses(
        changed(|f| (f.elementSize, f.value) = (1, 0x100)),
        Rule::FillValue,
        "value 0x100 does not fit in 1 B",
    );
    refuses(changed(|f| f.width = 0), Rule::ZeroSize, "width is 0");
    refuses(changed(|f| f.height = 0), Rule::ZeroSize, "height is 0");
    refuses(changed(|f| f.dst.0 = 0), Rule::NullAddress, "address is null");
    refuses(changed(|f| f.dst.0 = 9), Rule::FillAlignment, "address 9 is not a multiple of the 2 B element");
    refuses(changed(|f| f.pitch = 7), Rule::FillAlignment, "pitch 7 is not a multiple of the 2 B element");
    refuses(changed(|f| f.pitch = 4), Rule::PitchBelowRow, "pitch 4 B is below the 6 B that a row takes");
}
