//! Mistakes that would be undefined behaviour on a GPU are refused and reported.

use std::ptr::{null, null_mut};

use cuda_params::host::Probe;
use cuda_params::raw::*;

use crate::calls::blank;
use crate::scene::*;

#[track_caller]
pub fn assert_fault(expected: CUresult, words: &str, misuse: impl FnOnce() -> CUresult) {
    let probe = Probe::start();
    assert_eq!(misuse(), expected);
    let faults = probe.faults();
    assert!(faults.len() == 1 && faults[0].contains(words), "{faults:?}");
}

fn texture_of(resource: CUresourcetype, arm: impl Into<ResourceUnion>) -> CUtexObject {
    let resource = CUDA_RESOURCE_DESC { resType: resource, res: arm.into(), ..Default::default() };
    get!(cuTexObjectCreate(_, &resource, &CUDA_TEXTURE_DESC::default(), null()))
}

#[test]
fn a_double_free() {
    let _scene = host_scene();
    let memory = get!(cuMemAlloc(_, 16));
    let event = get!(cuEventCreate(_, EventFlags::empty()));
    call!(cuMemFree(memory));
    call!(cuEventDestroy(event));
    assert_fault(CUDA_ERROR_INVALID_VALUE, "cuMemFree: ", || code!(cuMemFree(memory)));
    assert_fault(CUDA_ERROR_INVALID_HANDLE, "double free", || code!(cuEventDestroy(event)));
}

#[test]
fn a_free_under_another_context() {
    let scene = host_scene();
    let memory = scene.device(&[1]);
    let other = scene.other_context(ContextFlags::empty());
    assert_fault(CUDA_ERROR_INVALID_VALUE, "another context", || within(other, || code!(cuMemFree(memory))));
    assert_eq!(download(memory, 1), [1]);
}

#[test]
fn a_free_by_the_wrong_function() {
    let scene = host_scene();
    let pinned = scene.pinned(&[1]).address();
    assert_fault(CUDA_ERROR_INVALID_VALUE, "another kind", || code!(cuMemFree(pinned)));
}

#[test]
fn a_dead_handle_or_one_of_another_kind() {
    let scene = host_scene();
    let dead = get!(cuStreamCreate(_, StreamFlags::empty()));
    call!(cuStreamDestroy(dead));
    for stream in [dead, CUstream(scene.event().0)] {
        assert_fault(CUDA_ERROR_INVALID_HANDLE, "dead or unknown", || code!(cuStreamSynchronize(stream)));
    }
}

#[test]
fn memory_freed_under_queued_work() {
    let scene = host_scene();
    let stream = scene.stream();
    let result = scene.pinned(&[0; 4]);
    let memory = get!(cuMemAlloc(_, 4));
    let array = get!(cuArray3DCreate(_, &descriptor(CU_AD_FORMAT_FLOAT, [1, 0, 0])));
    let wait = || code!(cuStreamSynchronize(stream));

    call!(cuMemcpyDtoHAsync(result.pointer, memory, 4, stream));
    call!(cuMemFree(memory));
    // The address may well come back, which must not hide the fault.
    scene.device(&[1; 4]);
    assert_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "freed before", wait);

    call!(cuMemcpyAtoHAsync(result.pointer, array, 0, 4, stream));
    call!(cuArrayDestroy(array));
    assert_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "freed before", wait);
    assert_eq!(result.read(), [0; 4]);
}

#[test]
fn freed_memory_shows_when_the_context_ends_though_nothing_waited() {
    let _scene = host_scene();
    let context = get!(cuCtxCreate(_, ContextFlags::empty(), DEVICE));
    let memory = get!(cuMemAlloc(_, 4));
    call!(cuMemsetD8(memory, 0, 4));
    call!(cuMemFree(memory));
    assert_fault(CUDA_SUCCESS, "freed before", || code!(cuCtxDestroy(context)));
}

#[test]
fn an_array_destroyed_under_its_texture() {
    let _scene = host_scene();
    let array = get!(cuArray3DCreate(_, &descriptor(CU_AD_FORMAT_FLOAT, [4, 4, 0])));
    texture_of(CU_RESOURCE_TYPE_ARRAY, ResourceArray { hArray: array });
    assert_fault(CUDA_SUCCESS, "under live texture", || code!(cuArrayDestroy(array)));
}

#[test]
fn a_texture_larger_than_its_memory() {
    let scene = host_scene();
    let memory = scene.device(&[0; 64]);
    let linear =
        ResourceLinear { devPtr: memory, format: CU_AD_FORMAT_FLOAT, numChannels: 1, sizeInBytes: 68 };
    assert_fault(CUDA_SUCCESS, "past its allocation", || {
        code!(cuTexObjectDestroy(texture_of(CU_RESOURCE_TYPE_LINEAR, linear)))
    });
}

#[test]
fn a_mip_level_destroyed_or_used_without_its_parent() {
    let _scene = host_scene();
    let mipmap = get!(cuMipmappedArrayCreate(_, &descriptor(CU_AD_FORMAT_FLOAT, [4, 4, 0]), 2));
    let level = get!(cuMipmappedArrayGetLevel(_, mipmap, 1));
    assert_fault(CUDA_ERROR_INVALID_VALUE, "its parent", || code!(cuArrayDestroy(level)));
    call!(cuMipmappedArrayDestroy(mipmap));
    assert_fault(CUDA_ERROR_INVALID_HANDLE, "dead", || code!(cuArray3DGetDescriptor(&mut blank(), level)));
}

#[test]
fn null_pointers_are_refused_and_leak_nothing() {
    let _scene = host_scene();
    let probe = Probe::start();
    let codes = [
        code!(cuMemAlloc(null_mut(), 16)),
        code!(cuMemcpy3D(null())),
        code!(cuArrayCreate(&mut blank(), null())),
    ];
    assert_eq!((codes, probe.live_objects()), ([CUDA_ERROR_INVALID_VALUE; 3], 0));
}

#[test]
fn no_block_of_wild_numbers_leaves_its_memory() {
    let scene = host_scene();
    let src = scene.device(&pattern(256));
    let dst = scene.device(&[0; 256]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut number =
        || [0, 1, 2, 3, 16, 1 << 32, 1 << 63, usize::MAX][random.usize(..8).min(random.usize(..8))];
    let mut accepted = 0;
    for _ in 0..20_000 {
        let block = CUDA_MEMCPY3D {
            srcMemoryType: CU_MEMORYTYPE_DEVICE,
            srcDevice: src,
            dstMemoryType: CU_MEMORYTYPE_DEVICE,
            dstDevice: dst,
            dstXInBytes: number(),
            dstY: number(),
            dstZ: number(),
            dstPitch: number(),
            dstHeight: number(),
            WidthInBytes: number().max(1),
            Height: number().max(1),
            Depth: number().max(1),
            ..Default::default()
        };
        let code = code!(cuMemcpy3D(&block));
        if code == CUDA_ERROR_INVALID_VALUE {
            continue;
        }
        let or = |given: usize, packed: usize| (if given == 0 { packed } else { given }) as u128;
        let [x, y, z, w, h, d] =
            [block.dstXInBytes, block.dstY, block.dstZ, block.WidthInBytes, block.Height, block.Depth]
                .map(|n| n as u128);
        let last_row = (z + d - 1) * or(block.dstHeight, block.Height) + y + h - 1;
        let end = last_row.saturating_mul(or(block.dstPitch, block.WidthInBytes)).saturating_add(x + w);
        assert!(code == CUDA_SUCCESS && end <= 256, "{code:?} for {block:?}");
        accepted += 1;
    }
    assert!(accepted > 500, "only {accepted} blocks ran");
}
