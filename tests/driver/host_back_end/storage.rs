//! The memory behind allocations and arrays.

use cuda_params::raw::*;
use cuda_params::{Encoding, Format};

use crate::calls::blank;
use crate::memory::write_combined;
use crate::scene::*;

#[test]
fn new_memory_is_aligned_junk() {
    let scene = host_scene();
    for len in [1, 1000, 64 << 20] {
        let memory = make!(scene, cuMemAlloc(_, len), cuMemFree);
        assert!(memory.0 % 512 == 0 && download(memory, 1) != [0], "{len} B at {memory:?}");
    }
}

#[test]
fn huge_sizes_are_out_of_memory() {
    let _scene = host_scene();
    let codes = [
        code!(cuMemAlloc(&mut blank(), usize::MAX)),
        code!(cuMemAllocHost(&mut std::ptr::null_mut(), 1 << 50)),
        code!(cuMemAllocPitch(&mut blank(), &mut 0, usize::MAX, 2, 4)),
        code!(cuArray3DCreate(&mut blank(), &descriptor(CU_AD_FORMAT_FLOAT, [16384; 3]))),
    ];
    assert_eq!(codes, [CUDA_ERROR_OUT_OF_MEMORY; 4]);
}

#[test]
fn a_fill_longer_than_a_page_keeps_its_phase() {
    let scene = host_scene();
    let memory = scene.device(&[0; 10_008]);
    call!(cuMemsetD32(past(memory, 4), 0x0403_0201, 2500));
    assert_eq!(download(memory, 10_008), [vec![0; 4], [1, 2, 3, 4].repeat(2500), vec![0; 4]].concat());
}

/// Whether a box of this many bytes and rows fits; if so, it must read back.
fn holds(array: CUarray, width: usize, height: usize) -> bool {
    let sent = pattern(width * height);
    let mut received = vec![0; width * height];
    let size = CUDA_MEMCPY2D { WidthInBytes: width, Height: height, ..Default::default() };
    let host = CU_MEMORYTYPE_HOST;
    let tag = CU_MEMORYTYPE_ARRAY;
    let up = CUDA_MEMCPY2D {
        srcMemoryType: host,
        srcHost: sent.as_ptr().into(),
        dstMemoryType: tag,
        dstArray: array,
        ..size
    };
    let down = CUDA_MEMCPY2D {
        srcMemoryType: tag,
        srcArray: array,
        dstMemoryType: host,
        dstHost: received.as_mut_ptr().into(),
        ..size
    };
    let fits = code!(cuMemcpy2D(&up)) == CUDA_SUCCESS;
    if fits {
        call!(cuMemcpy2D(&down));
        assert_eq!(received, sent);
    }
    fits
}

fn holds_exactly(array: CUarray, width: usize, height: usize) -> bool {
    holds(array, width, height) && !holds(array, width + 1, height) && !holds(array, width, height + 1)
}

#[test]
fn every_format_holds_its_elements_and_no_more() {
    let scene = host_scene();
    for format in Format::all() {
        let mut wanted = CUDA_ARRAY3D_DESCRIPTOR {
            NumChannels: format.channels(),
            ..descriptor(format.code(), [12, 8, 0])
        };
        let is_video = format.planes() > 0 || format.encoding() == Encoding::PackedVideo;
        wanted.Flags.set(ArrayFlags::VIDEO_ENCODE_DECODE, is_video);
        let array = scene.array(wanted);
        let (array, bytes) = match format.element_bytes() {
            Some(bytes) => (array, bytes),
            None => (get!(cuArrayGetPlane(_, array, 0)), format.scalar().bytes()),
        };
        let (width, height) = if format.encoding() == Encoding::Compressed { (3, 2) } else { (12, 8) };
        assert!(holds_exactly(array, width * bytes, height), "{format:?}");
    }
}

#[test]
fn compressed_levels_round_up_to_blocks() {
    let scene = host_scene();
    let wanted =
        CUDA_ARRAY3D_DESCRIPTOR { NumChannels: 4, ..descriptor(CU_AD_FORMAT_BC7_UNORM, [10, 10, 0]) };
    let mipmap = make!(scene, cuMipmappedArrayCreate(_, &wanted, 9), cuMipmappedArrayDestroy);
    for (level, (width, height)) in (0..).zip([(48, 3), (32, 2), (16, 1), (16, 1)]) {
        assert!(
            holds_exactly(get!(cuMipmappedArrayGetLevel(_, mipmap, level)), width, height),
            "level {level}"
        );
    }
    assert_eq!(code!(cuMipmappedArrayGetLevel(&mut blank(), mipmap, 4)), CUDA_ERROR_INVALID_VALUE);
}

#[test]
fn each_end_takes_its_own_address_of_write_combined_memory() {
    let scene = host_scene();
    let (memory, device) = write_combined(&scene, 4);
    let src = scene.device(&[7; 2]);
    let host = memory.address();
    let as_host = |address: CUdeviceptr| HostPtr(address.0 as usize).as_ptr();
    let refused = [
        code!(cuMemcpyDtoH(as_host(device), src, 1)),
        code!(cuMemcpyDtoD(host, src, 1)),
        code!(cuMemsetD8(host, 1, 1)),
        code!(cuMemcpyDtoD(past(device, 3), src, 2)),
    ];
    assert_eq!(refused, [CUDA_ERROR_INVALID_VALUE; 4]);
    call!(cuMemcpyDtoH(as_host(host), src, 1));
    call!(cuMemcpyDtoD(past(device, 1), src, 1));
    call!(cuMemcpy(past(host, 2), src, 1));
    call!(cuMemcpy(past(device, 3), src, 1));
    assert_eq!(memory.read(), [7; 4]);
}
