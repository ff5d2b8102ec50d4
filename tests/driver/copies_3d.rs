//! Each 2D, 3D and batched copy moves a box between two volumes with different pitches.

use cuda_params::host;
use cuda_params::raw::*;

use crate::calls::{DRIVER, blank};
use crate::scene::*;

/// Both volumes have this many bytes.
const LEN: usize = 16384;

/// A copy between two new device buffers. Pitches are multiples of 512, which every call takes.
fn block(scene: &Scene, depth: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcDevice: scene.device(&pattern(LEN)),
        srcXInBytes: 4,
        srcY: 1,
        srcZ: depth - 1,
        srcPitch: 512,
        srcHeight: 5,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstDevice: scene.device(&[0; LEN]),
        dstXInBytes: 8,
        dstY: 2,
        dstZ: 2 * (depth - 1),
        dstPitch: 1024,
        dstHeight: 4,
        WidthInBytes: 12,
        Height: 2,
        Depth: depth,
        ..Default::default()
    }
}

fn flat(b: &CUDA_MEMCPY3D) -> CUDA_MEMCPY2D {
    CUDA_MEMCPY2D {
        srcMemoryType: b.srcMemoryType,
        srcDevice: b.srcDevice,
        srcXInBytes: b.srcXInBytes,
        srcY: b.srcY,
        srcPitch: b.srcPitch,
        dstMemoryType: b.dstMemoryType,
        dstDevice: b.dstDevice,
        dstXInBytes: b.dstXInBytes,
        dstY: b.dstY,
        dstPitch: b.dstPitch,
        WidthInBytes: b.WidthInBytes,
        Height: b.Height,
        ..Default::default()
    }
}

/// Where a row of the box starts in the source and in the destination.
fn offsets(b: &CUDA_MEMCPY3D, y: usize, z: usize) -> (usize, usize) {
    (
        ((b.srcZ + z) * b.srcHeight + b.srcY + y) * b.srcPitch + b.srcXInBytes,
        ((b.dstZ + z) * b.dstHeight + b.dstY + y) * b.dstPitch + b.dstXInBytes,
    )
}

/// The destination holds the box and is zero elsewhere. A failure lists offsets and their bytes.
#[track_caller]
fn assert_copied(block: &CUDA_MEMCPY3D) {
    let source = pattern(LEN);
    let mut expected = Vec::new();
    for z in 0..block.Depth {
        for y in 0..block.Height {
            let (from, to) = offsets(block, y, z);
            expected.extend((0..block.WidthInBytes).map(|x| (to + x, source[from + x])));
        }
    }
    let written = download(block.dstDevice, LEN).into_iter().enumerate().filter(|(_, byte)| *byte != 0);
    assert_eq!(written.take(200).collect::<Vec<_>>(), expected, "{block:?}");
}

#[track_caller]
fn copies(scene: &Scene, block: CUDA_MEMCPY3D, copy: impl FnOnce(&CUDA_MEMCPY3D, CUstream)) {
    let stream = scene.stream();
    copy(&block, stream);
    call!(cuStreamSynchronize(stream));
    assert_copied(&block);
}

#[test]
fn rectangle() {
    let scene = checks("cuMemcpy2D");
    copies(&scene, block(&scene, 1), |block, _| call!(cuMemcpy2D(&flat(block))));
}

#[test]
fn rectangle_async() {
    let scene = checks("cuMemcpy2DAsync");
    copies(&scene, block(&scene, 1), |block, stream| call!(cuMemcpy2DAsync(&flat(block), stream)));
}

#[test]
fn rectangle_with_odd_pitches() {
    let scene = checks("cuMemcpy2DUnaligned");
    let odd = CUDA_MEMCPY3D { srcPitch: 37, dstPitch: 23, srcXInBytes: 3, ..block(&scene, 1) };
    copies(&scene, odd, |block, _| call!(cuMemcpy2DUnaligned(&flat(block))));
}

#[test]
fn volume() {
    let scene = checks("cuMemcpy3D");
    copies(&scene, block(&scene, 2), |block, _| call!(cuMemcpy3D(block)));
}

#[test]
fn volume_async() {
    let scene = checks("cuMemcpy3DAsync");
    copies(&scene, block(&scene, 2), |block, stream| call!(cuMemcpy3DAsync(block, stream)));
}

fn from_other_context(scene: &Scene) -> (CUDA_MEMCPY3D, CUDA_MEMCPY3D_PEER) {
    let other = scene.other_context(ContextFlags::empty());
    let block = CUDA_MEMCPY3D { srcDevice: within(other, || scene.device(&pattern(LEN))), ..block(scene, 2) };
    (block, block.between(other, scene.context))
}

#[test]
fn volume_between_contexts() {
    let scene = checks("cuMemcpy3DPeer");
    let (block, peer) = from_other_context(&scene);
    copies(&scene, block, |_, _| call!(cuMemcpy3DPeer(&peer)));
}

#[test]
fn volume_between_contexts_async() {
    let scene = checks("cuMemcpy3DPeerAsync");
    let (block, peer) = from_other_context(&scene);
    copies(&scene, block, |_, stream| call!(cuMemcpy3DPeerAsync(&peer, stream)));
}

#[test]
fn volume_through_an_array() {
    let scene = checks("cuMemcpy3D cuArray3DCreate");
    let array = scene.array(descriptor(CU_AD_FORMAT_UNSIGNED_INT32, [8, 4, 3]));
    copies(&scene, block(&scene, 2), |block, _| {
        let tag = CU_MEMORYTYPE_ARRAY;
        let into = CUDA_MEMCPY3D {
            dstMemoryType: tag,
            dstArray: array,
            dstXInBytes: 20,
            dstY: 2,
            dstZ: 1,
            ..*block
        };
        let out = CUDA_MEMCPY3D {
            srcMemoryType: tag,
            srcArray: array,
            srcXInBytes: 20,
            srcY: 2,
            srcZ: 1,
            ..*block
        };
        call!(cuMemcpy3D(&into));
        call!(cuMemcpy3D(&out));
    });
}

#[test]
fn mistakes_are_refused() {
    let scene = scene();
    let good = block(&scene, 2);
    let pageable = pattern(LEN);
    let small = scene.array(descriptor(CU_AD_FORMAT_UNSIGNED_INT8, [19, 4, 4]));
    let mistakes = [
        ("row past its pitch", CUDA_MEMCPY3D { srcXInBytes: 501, ..good }),
        ("rows past their slice", CUDA_MEMCPY3D { srcY: 4, ..good }),
        ("box past its allocation", CUDA_MEMCPY3D { dstZ: 3, ..good }),
        (
            "box outside its array",
            CUDA_MEMCPY3D { dstMemoryType: CU_MEMORYTYPE_ARRAY, dstArray: small, ..good },
        ),
        ("no memory type", CUDA_MEMCPY3D { srcMemoryType: CUmemorytype(0), ..good }),
        (
            "pageable tagged device",
            CUDA_MEMCPY3D { srcDevice: CUdeviceptr(pageable.as_ptr() as u64), ..good },
        ),
    ];
    let answers = mistakes.map(|(mistake, block)| (mistake, code!(cuMemcpy3D(&block))));
    assert_eq!(answers, mistakes.map(|(mistake, _)| (mistake, CUDA_ERROR_INVALID_VALUE)));
}

fn member(block: &CUDA_MEMCPY3D) -> CUDA_MEMCPY3D_BATCH_OP {
    let operand = |ptr, pitch, rows| CUmemcpy3DOperand {
        r#type: CU_MEMCPY_OPERAND_TYPE_POINTER,
        op: OperandPointer { ptr, rowLength: pitch, layerHeight: rows, ..Default::default() }.into(),
        ..Default::default()
    };
    let (from, to) = offsets(block, 0, 0);
    CUDA_MEMCPY3D_BATCH_OP {
        src: operand(past(block.srcDevice, from), block.srcPitch, block.srcHeight),
        dst: operand(past(block.dstDevice, to), block.dstPitch, block.dstHeight),
        extent: CUextent3D { width: block.WidthInBytes, height: block.Height, depth: block.Depth },
        srcAccessOrder: CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
        flags: MemcpyFlags::empty(),
    }
}

#[track_caller]
fn copies_batch(scene: &Scene, copy: impl FnOnce(*mut CUDA_MEMCPY3D_BATCH_OP, CUstream)) {
    let blocks = [block(scene, 2), block(scene, 1)];
    let mut members = blocks.each_ref().map(member);
    copies(scene, blocks[0], |_, stream| copy(members.as_mut_ptr(), stream));
    assert_copied(&blocks[1]);
}

#[test]
fn batch() {
    let scene = checks("cuMemcpy3DBatchAsync_v2");
    copies_batch(&scene, |members, stream| call!(cuMemcpy3DBatchAsync_v2(2, members, ULongLong(0), stream)));
}

/// A newer GPU driver still serves the 12.8 signature; the host does so only as that version.
fn use_batches_of_12_8() {
    if !on_gpu() {
        DRIVER.set(Some(host::driver_of_version(12080)));
    }
}

#[test]
fn batch_of_12_8() {
    let scene = checks("cuMemcpy3DBatchAsync");
    use_batches_of_12_8();
    copies_batch(&scene, |members, stream| {
        call!(cuMemcpy3DBatchAsync(2, members, &mut 0, ULongLong(0), stream))
    });
}

#[test]
fn batch_of_12_8_names_its_bad_member() {
    let scene = checks("cuMemcpy3DBatchAsync");
    use_batches_of_12_8();
    let mut members = [block(&scene, 1), block(&scene, 1)].each_ref().map(member);
    let stream = scene.stream();
    let mut index = blank();
    members[1].srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_INVALID;
    let code = code!(cuMemcpy3DBatchAsync(2, members.as_mut_ptr(), &mut index, ULongLong(0), stream));
    assert_eq!((code, index), (CUDA_ERROR_INVALID_VALUE, 1));
}
