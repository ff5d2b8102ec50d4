//! The library, the device and its primary context.

use cuda_params::raw::*;

use crate::calls::blank;
use crate::scene::*;

#[test]
fn init_takes_only_zero() {
    let _scene = checks("cuInit");
    assert_eq!([code!(cuInit(0)), code!(cuInit(1))], [CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE]);
}

#[test]
fn version_is_a_release() {
    let _scene = checks("cuDriverGetVersion");
    let version = get!(cuDriverGetVersion(_));
    assert!((11030..100_000).contains(&version) && version % 10 == 0, "{version}");
}

#[test]
fn ordinals_end_at_the_count() {
    let _scene = checks("cuDeviceGetCount cuDeviceGet");
    let count = get!(cuDeviceGetCount(_));
    assert_eq!(get!(cuDeviceGet(_, count - 1)), CUdevice(count - 1));
    assert_eq!(code!(cuDeviceGet(&mut blank(), count)), CUDA_ERROR_INVALID_DEVICE);
}

#[test]
fn name_is_text() {
    let _scene = checks("cuDeviceGetName");
    let mut bytes = [0xff_u8; 256];
    call!(cuDeviceGetName(bytes.as_mut_ptr().cast(), 256, DEVICE));
    let name = std::ffi::CStr::from_bytes_until_nul(&bytes).expect("a terminator");
    assert!(name.count_bytes() > 3 && name.to_bytes().is_ascii(), "{name:?}");
}

#[test]
fn total_memory_agrees_with_the_context() {
    let _scene = checks("cuDeviceTotalMem");
    let of_device = get!(cuDeviceTotalMem(_, DEVICE));
    let of_context = get!(cuMemGetInfo(&mut 0, _));
    assert!(of_device.abs_diff(of_context) < of_context / 10, "{of_device} B against {of_context} B");
}

#[test]
fn attributes_have_their_known_values() {
    let _scene = checks("cuDeviceGetAttribute");
    let attributes = [CU_DEVICE_ATTRIBUTE_WARP_SIZE, CU_DEVICE_ATTRIBUTE_MAX_PITCH];
    assert_eq!(attributes.map(|which| get!(cuDeviceGetAttribute(_, which, DEVICE))), [32, i32::MAX]);
}

#[test]
fn linear_texture_width_is_at_least_the_attribute() {
    let _scene = checks("cuDeviceGetTexture1DLinearMaxWidth");
    let attribute = get!(cuDeviceGetAttribute(_, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, DEVICE));
    let width = get!(cuDeviceGetTexture1DLinearMaxWidth(_, CU_AD_FORMAT_FLOAT, 1, DEVICE));
    assert!((attribute as usize..=1 << 32).contains(&width), "{width} against {attribute}");
}

#[test]
fn a_device_is_not_its_own_peer() {
    let _scene = scene();
    assert_eq!(get!(cuDeviceCanAccessPeer(_, DEVICE, DEVICE)), 0);
}

#[test]
fn a_device_has_no_link_to_itself() {
    let _scene = scene();
    let code =
        code!(cuDeviceGetP2PAttribute(&mut 0, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, DEVICE, DEVICE));
    assert_eq!(code, CUDA_ERROR_INVALID_DEVICE);
}

fn primary_state() -> (ContextFlags, i32) {
    let mut flags = blank();
    let mut active = blank();
    call!(cuDevicePrimaryCtxGetState(DEVICE, &mut flags, &mut active));
    (flags, active)
}

/// Releases even if the test fails, so that the next one finds the primary context inactive.
struct Retained(CUcontext);

impl Retained {
    fn new() -> Self {
        Self(get!(cuDevicePrimaryCtxRetain(_, DEVICE)))
    }
}

impl Drop for Retained {
    fn drop(&mut self) {
        let code = code!(cuDevicePrimaryCtxRelease(DEVICE));
        assert!(code == CUDA_SUCCESS || std::thread::panicking(), "the release gave {code:?}");
    }
}

#[test]
fn primary_context_is_active_until_its_last_release() {
    let _scene = checks("cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease cuDevicePrimaryCtxGetState");
    let before = primary_state().1;
    let first = Retained::new();
    let second = Retained::new();
    assert_eq!(first.0, second.0);
    drop(first);
    let between = primary_state().1;
    drop(second);
    assert_eq!([before, between, primary_state().1], [0, 1, 0]);
}

#[test]
fn primary_context_takes_its_flags() {
    let _scene = checks("cuDevicePrimaryCtxSetFlags");
    call!(cuDevicePrimaryCtxSetFlags(DEVICE, ContextFlags::SCHED_YIELD));
    let primary = Retained::new();
    let seen = [primary_state().0, within(primary.0, || get!(cuCtxGetFlags(_)))];
    assert!(seen.iter().all(|flags| flags.contains(ContextFlags::SCHED_YIELD)), "{seen:?}");
}

#[test]
fn reset_ends_the_primary_context_and_no_other() {
    let scene = checks("cuDevicePrimaryCtxReset");
    let memory = scene.device(&pattern(16));
    let _primary = Retained::new();
    let before = primary_state().1;
    call!(cuDevicePrimaryCtxReset(DEVICE));
    assert_eq!([before, primary_state().1], [1, 0]);
    assert_eq!(download(memory, 16), pattern(16));
}
