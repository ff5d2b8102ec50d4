//! Contexts and their settings.

use cuda_params::raw::*;

use crate::calls::blank;
use crate::scene::*;

#[test]
fn a_new_context_is_current_until_destroyed() {
    let scene = checks("cuCtxCreate cuCtxDestroy cuCtxGetCurrent");
    let context = get!(cuCtxCreate(_, ContextFlags::empty(), DEVICE));
    let during = get!(cuCtxGetCurrent(_));
    call!(cuCtxDestroy(context));
    assert_ne!(context, scene.context);
    assert_eq!([during, get!(cuCtxGetCurrent(_))], [context, scene.context]);
}

#[test]
fn push_and_pop_keep_a_stack() {
    let scene = checks("cuCtxPushCurrent cuCtxPopCurrent");
    let other = scene.other_context(ContextFlags::empty());
    call!(cuCtxPushCurrent(other));
    let seen = [get!(cuCtxGetCurrent(_)), get!(cuCtxPopCurrent(_)), get!(cuCtxGetCurrent(_))];
    assert_eq!(seen, [other, other, scene.context]);
}

#[test]
fn set_current_replaces_the_top_of_the_stack() {
    let scene = checks("cuCtxSetCurrent");
    let other = scene.other_context(ContextFlags::empty());
    call!(cuCtxPushCurrent(scene.context));
    call!(cuCtxSetCurrent(other));
    assert_eq!([get!(cuCtxPopCurrent(_)), get!(cuCtxGetCurrent(_))], [other, scene.context]);
}

#[test]
fn another_thread_has_no_current_context() {
    let _scene = scene();
    let driver = crate::calls::driver();
    let thread = std::thread::spawn(move || {
        crate::calls::DRIVER.set(Some(driver));
        (get!(cuCtxGetCurrent(_)), code!(cuMemAlloc(&mut blank(), 16)))
    });
    assert_eq!(thread.join().unwrap(), (CUcontext(0), CUDA_ERROR_INVALID_CONTEXT));
}

#[test]
fn a_context_knows_its_device() {
    let _scene = checks("cuCtxGetDevice");
    assert_eq!(get!(cuCtxGetDevice(_)), DEVICE);
}

#[test]
fn a_context_keeps_its_flags() {
    let scene = checks("cuCtxGetFlags");
    let flags = within(scene.other_context(ContextFlags::SCHED_BLOCKING_SYNC), || get!(cuCtxGetFlags(_)));
    assert_eq!(flags.bits() & 0b111, ContextFlags::SCHED_BLOCKING_SYNC.bits(), "{flags:?}");
}

#[test]
fn api_version_is_that_of_the_creating_call() {
    let scene = checks("cuCtxGetApiVersion");
    assert_eq!(get!(cuCtxGetApiVersion(scene.context, _)), 3020);
}

#[test]
fn synchronize_finishes_every_stream() {
    let scene = checks("cuCtxSynchronize");
    let memory = scene.device(&pattern(64));
    let results = [scene.pinned(&[0; 64]), scene.pinned(&[0; 64])];
    for result in results {
        let stream = scene.stream();
        call!(cuMemcpyDtoHAsync(result.pointer, memory, 64, stream));
    }
    call!(cuCtxSynchronize());
    assert_eq!(results.map(Mapped::read), [pattern(64), pattern(64)]);
}

#[test]
fn a_limit_reads_back() {
    let scene = checks("cuCtxSetLimit cuCtxGetLimit");
    within(scene.other_context(ContextFlags::empty()), || {
        call!(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 32 << 20));
        assert_eq!(get!(cuCtxGetLimit(_, CU_LIMIT_MALLOC_HEAP_SIZE)), 32 << 20);
    });
}

#[test]
fn cache_config_reads_back() {
    let _scene = checks("cuCtxSetCacheConfig cuCtxGetCacheConfig");
    for config in [CU_FUNC_CACHE_PREFER_L1, CU_FUNC_CACHE_PREFER_NONE] {
        call!(cuCtxSetCacheConfig(config));
        assert_eq!(get!(cuCtxGetCacheConfig(_)), config);
    }
}

#[test]
fn bank_size_is_fixed() {
    let _scene = checks("cuCtxSetSharedMemConfig cuCtxGetSharedMemConfig");
    let before = get!(cuCtxGetSharedMemConfig(_));
    assert!(before.0 <= CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE.0, "{before:?}");
    call!(cuCtxSetSharedMemConfig(CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE));
    assert_eq!(get!(cuCtxGetSharedMemConfig(_)), before);
}

#[test]
fn greater_priorities_are_lower_numbers() {
    let _scene = checks("cuCtxGetStreamPriorityRange");
    let mut least = blank();
    let mut greatest = blank();
    call!(cuCtxGetStreamPriorityRange(&mut least, &mut greatest));
    assert!(least == 0 && (-100..0).contains(&greatest), "least {least}, greatest {greatest}");
}

#[test]
fn contexts_of_one_device_cannot_be_peers() {
    let scene = scene();
    let other = scene.other_context(ContextFlags::empty());
    assert_eq!(code!(cuCtxEnablePeerAccess(other, 0)), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
}

#[test]
fn peer_access_that_is_off_cannot_be_disabled() {
    let scene = scene();
    let other = scene.other_context(ContextFlags::empty());
    assert_eq!(code!(cuCtxDisablePeerAccess(other)), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}
