//! Each rule at its boundary: the last value that passes, and the text for the first that does not.

mod arrays;
mod copies;
mod findings;
mod geometry;
mod imports;
mod reference;
mod tensor_maps;
mod textures;

use std::fmt::Debug;

use cuda_params::raw::*;
use cuda_params::{ArrayInfo, Limits, Rule, Violation};

const H100: &Limits = &Limits::SM_90;
const BITS_32: usize = u32::MAX as usize;

/// Asserts the rule, and that the line is `text` or `text` followed by the fix.
#[track_caller]
fn refuses<T: Debug>(outcome: Result<T, Violation>, rule: Rule, text: &str) {
    let violation = outcome.unwrap_err();
    let line = violation.to_string();
    assert!(line == text || line.starts_with(&format!("{text}; ")), "got `{line}`");
    assert_eq!(violation.rule, rule);
}

#[track_caller]
fn passes<T: Debug>(outcome: Result<T, Violation>) {
    outcome.unwrap();
}

/// `value` after `change`.
fn with<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

type Pixel = (CUarray_format, u32);

const U8: Pixel = (CU_AD_FORMAT_UNSIGNED_INT8, 1);
const F32: Pixel = (CU_AD_FORMAT_FLOAT, 1);
const BC7: Pixel = (CU_AD_FORMAT_BC7_UNORM, 4);
const NV12: Pixel = (CU_AD_FORMAT_NV12, 3);
const AYUV: Pixel = (CU_AD_FORMAT_AYUV, 4);

const PLAIN: ArrayFlags = ArrayFlags::empty();
const LAYERED: ArrayFlags = ArrayFlags::LAYERED;
const CUBE: ArrayFlags = ArrayFlags::CUBEMAP;
const CUBES: ArrayFlags = CUBE.union(LAYERED);
const SURFACE: ArrayFlags = ArrayFlags::SURFACE_LDST;
const VIDEO: ArrayFlags = ArrayFlags::VIDEO_ENCODE_DECODE;

fn descriptor(
    [width, height, depth]: [usize; 3],
    (format, channels): Pixel,
    flags: ArrayFlags,
) -> CUDA_ARRAY3D_DESCRIPTOR {
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: depth,
        Format: format,
        NumChannels: channels,
        Flags: flags,
        ..Default::default()
    }
}

fn info(size: [usize; 3], pixel: Pixel, flags: ArrayFlags) -> ArrayInfo {
    ArrayInfo::new(&descriptor(size, pixel, flags), None).unwrap()
}

fn mipmapped(array: ArrayInfo, levels: u32) -> ArrayInfo {
    with(array, |array| array.levels = Some(levels))
}
