//! The driver calls that make a tensor map.

use crate::driver::{Driver, DriverError};
use crate::raw::{CU_TENSOR_MAP_ALLOC_CLASS_SMALL, CUtensorMap, HostPtr};
use crate::rules::{AnyMap, Limits};
use crate::runtime::out;

/// The compute capabilities of Blackwell, whose encoding of the allocation class is known.
const BLACKWELL: std::ops::RangeInclusive<u32> = 10..=12;
/// In the large class, a box that leaves the tensor may make the hardware ask for so many bytes from its address on.
const LARGE_CLASS_BYTES: usize = 128 << 10;
/// Bit 85 of a map, in its second word. NVIDIA's release notes for driver 595.71.05 name it.
const LARGE_CLASS_BIT: u64 = 1 << 21;

/// # Safety
/// The map's rank is checked.
pub(super) unsafe fn encode(
    driver: &Driver,
    AnyMap { args, im2col }: &AnyMap,
) -> Result<CUtensorMap, DriverError> {
    macro_rules! call {
        ($function:ident, [$($box:expr),*] $(, $mode:expr)?) => {
            // SAFETY: the rank is checked, so the call reads within the arrays. It only writes the map.
            out(|map| unsafe {
                driver.$function(
                    map,
                    args.tensorDataType,
                    args.tensorRank,
                    HostPtr(args.globalAddress.0 as usize).as_ptr(),
                    args.globalDim.as_ptr(),
                    args.globalStrides.as_ptr(),
                    $($box,)*
                    args.elementStrides.as_ptr(),
                    args.interleave,
                    $($mode,)?
                    args.swizzle,
                    args.l2Promotion,
                    args.oobFill,
                )
            })
        };
    }
    let Some(corners) = im2col else { return call!(cuTensorMapEncodeTiled, [args.boxDim.as_ptr()]) };
    let lower = &corners.lower;
    let upper = &corners.upper;
    let [channels, pixels, ..] = args.boxDim;
    match corners.wide {
        None => call!(cuTensorMapEncodeIm2col, [lower.as_ptr(), upper.as_ptr(), channels, pixels]),
        Some(mode) => call!(cuTensorMapEncodeIm2colWide, [lower[0], upper[0], channels, pixels], mode),
    }
}

/// Keeps the hardware's requests within a tensor of this span.
///
/// Some drivers choose the large class by a tensor's elements, which may overlap, and not by its memory. Which
/// drivers do is not documented, and the small class is always right. No Blackwell device has run this.
pub(super) fn confine(
    driver: &Driver,
    limits: &Limits,
    span_bytes: usize,
    map: &mut CUtensorMap,
) -> Result<(), DriverError> {
    let major = limits.compute_capability_major;
    if span_bytes >= LARGE_CLASS_BYTES || major < *BLACKWELL.start() {
        return Ok(());
    }
    // SAFETY: the call only changes the map, and its last argument may be null.
    match unsafe {
        driver.cuTensorMapSetAllocationClass(map, CU_TENSOR_MAP_ALLOC_CLASS_SMALL, std::ptr::null_mut())
    } {
        Err(DriverError::MissingFunction { .. }) => {
            if BLACKWELL.contains(&major) {
                map.opaque[1] &= !LARGE_CLASS_BIT;
            }
            Ok(())
        }
        result => result,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::{Probe, driver_of_version};

    #[test]
    fn only_a_small_tensor_on_blackwell_is_confined_and_by_the_drivers_own_call_if_it_has_one() {
        let confined = |version, compute_capability_major, span_bytes| {
            let mut map = CUtensorMap { opaque: [u64::MAX; 16] };
            let probe = Probe::start();
            let limits = Limits { compute_capability_major, ..Limits::SM_90 };
            confine(driver_of_version(version), &limits, span_bytes, &mut map).unwrap();
            let cleared = (0..1024).filter(|bit| map.opaque[bit / 64] >> (bit % 64) & 1 == 0);
            (Vec::from_iter(cleared), probe.calls())
        };
        for major in [10, 11, 12] {
            assert_eq!(confined(13020, major, 131_071), (vec![85], vec![]));
            assert_eq!(confined(13050, major, 131_071), (vec![], vec!["cuTensorMapSetAllocationClass"]));
        }
        for (version, major, span_bytes) in
            [(13020, 10, 131_072), (13020, 9, 16), (13050, 9, 16), (13020, 13, 16)]
        {
            assert_eq!(confined(version, major, span_bytes), (vec![], vec![]));
        }
    }
}
