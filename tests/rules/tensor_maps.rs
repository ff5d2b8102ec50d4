//! Tiled tensor maps.

use cuda_params::Check;

use crate::*;

/// 40 x 4 x 5 halves, in boxes of 16 x 2 x 2. Whatever lies beyond the rank is junk.
pub fn good() -> TensorMapTiledArgs {
    TensorMapTiledArgs {
        tensorDataType: CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        tensorRank: 3,
        globalAddress: CUdeviceptr(0x1000),
        globalDim: [40, 4, 5, 0, 9],
        globalStrides: [128, 512, 7, 7],
        boxDim: [16, 2, 2, 0, 999],
        elementStrides: [1, 1, 1, 0, 99],
        ..Default::default()
    }
}

fn changed(change: impl FnOnce(&mut TensorMapTiledArgs)) -> Result<(), Violation> {
    with(good(), change).check(H100)
}

#[test]
fn enums() {
    passes(changed(|a| (a.swizzle.0, a.l2Promotion.0, a.oobFill.0) = (3, 3, 1)));
    refuses(changed(|a| a.tensorDataType.0 = 16), Rule::UnknownValue, "data type 16 is not a known value");
    refuses(changed(|a| a.interleave.0 = 3), Rule::UnknownValue, "interleave 3 is not a known value");
    refuses(changed(|a| a.swizzle.0 = 7), Rule::UnknownValue, "swizzle 7 is not a known value");
    refuses(changed(|a| a.l2Promotion.0 = 4), Rule::UnknownValue, "L2 promotion 4 is not a known value");
    refuses(changed(|a| a.oobFill.0 = 2), Rule::UnknownValue, "out-of-bounds fill 2 is not a known value");
    refuses(changed(|a| a.swizzle.0 = 4), Rule::NotOnThisDevice, "swizzle 4 is not available on this device");
    refuses(
        changed(|a| a.tensorDataType.0 = 15),
        Rule::NotOnThisDevice,
        "data type 15 is not available on this device",
    );
    let text = "a tensor map of rank 3 is not available on this device";
    refuses(good().check(&with(*H100, |limits| limits.tensor_maps = false)), Rule::NotOnThisDevice, text);
}

#[test]
fn data_types() {
    for (code, bytes) in (0..).zip([1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4]) {
        let typed = with(good(), |a| a.tensorDataType.0 = code);
        passes(typed.check(H100));
        let text = format!("box row {bytes} B is not a multiple of 16 B; use 16 B");
        refuses(with(typed, |a| a.boxDim[0] = 1).check(H100), Rule::TensorBoxRow, &text);
        let nan = with(typed, |a| a.oobFill.0 = 1).check(H100).map_err(|violation| violation.rule);
        assert_eq!(nan, if code < 6 { Err(Rule::TensorNanFill) } else { Ok(()) });
    }
}

#[test]
fn the_tensor() {
    let rank = |rank, interleave| {
        changed(|a| {
            (a.tensorRank, a.interleave.0) = (rank, interleave);
            (a.globalDim, a.globalStrides, a.boxDim, a.elementStrides) = ([1; 5], [0; 4], [8; 5], [1; 5]);
        })
    };
    passes(rank(1, 0).and(rank(5, 0)).and(rank(3, 1)));
    for (count, interleave) in [(0, 0), (6, 0), (2, 1)] {
        refuses(rank(count, interleave), Rule::TensorRank, &format!("rank is {count}"));
    }
    passes(changed(|a| {
        (a.globalAddress.0, a.globalDim[2], a.globalStrides[1]) = ((1 << 57) - 16, 1 << 32, (1 << 40) - 16)
    }));
    refuses(changed(|a| a.globalAddress.0 = 0), Rule::UncheckedNull, "address is null");
    let text = "address 144115188075855872 is above 144115188075855871";
    refuses(changed(|a| a.globalAddress.0 = 1 << 57), Rule::TensorRange, text);
    let text = "address 0x8 is not a multiple of 16 B, as tensor maps require";
    refuses(changed(|a| a.globalAddress.0 = 8), Rule::TensorAlignment, text);
    refuses(changed(|a| a.globalDim[2] = 0), Rule::ZeroSize, "dimension 2 is 0");
    refuses(
        changed(|a| a.globalDim[0] = (1 << 32) + 1),
        Rule::TensorRange,
        "dimension 0 4294967297 is above 4294967296",
    );
    let text = "stride of axis 2 1099511627776 is above 1099511627775";
    refuses(changed(|a| a.globalStrides[1] = 1 << 40), Rule::TensorRange, text);
    let text = "stride of axis 1 1022 B is not a multiple of 16 B, as tensor maps require; pad to 1024 B";
    refuses(changed(|a| a.globalStrides[0] = 1022), Rule::TensorStride, text);
    let interleaved = |interleave| changed(|a| (a.interleave.0, a.globalStrides[0]) = (interleave, 48));
    passes(interleaved(1));
    refuses(
        interleaved(2),
        Rule::TensorStride,
        "stride of axis 1 48 B is not a multiple of 32 B, as tensor maps require",
    );
}

#[test]
fn the_box() {
    passes(changed(|a| (a.boxDim[2], a.elementStrides[0]) = (256, 8)));
    refuses(changed(|a| a.boxDim[2] = 0), Rule::ZeroSize, "box size 2 is 0");
    refuses(changed(|a| a.boxDim[1] = 257), Rule::TensorRange, "box size 1 257 is above 256");
    refuses(changed(|a| a.elementStrides[0] = 0), Rule::ZeroSize, "element stride is 0");
    refuses(changed(|a| a.elementStrides[2] = 9), Rule::TensorRange, "element stride 9 is above 8");
    let text = "box row 8 B is not a multiple of 16 B";
    refuses(changed(|a| (a.boxDim[0], a.interleave.0) = (4, 1)), Rule::TensorBoxRow, text);
    for (swizzle, span) in [(1, 32), (2, 64), (3, 128)] {
        let row = |bytes: u32, interleave| {
            changed(|a| (a.swizzle.0, a.boxDim[0], a.interleave.0) = (swizzle, bytes / 2, interleave))
        };
        passes(row(span, 0).and(row(span + 16, 1)));
        refuses(
            row(span + 16, 0),
            Rule::TensorSwizzleSpan,
            &format!("box row {} B exceeds the swizzle's {span} B", span + 16),
        );
    }
}

#[test]
fn the_box_fits_in_shared_memory() {
    let sized = |last, strides: [u32; 3], interleave| {
        changed(|a| {
            (a.boxDim, a.interleave.0) = ([256, 228, last, 0, 0], interleave);
            a.elementStrides[..3].copy_from_slice(&strides);
        })
    };
    passes(sized(2, [1; 3], 0).and(sized(4, [1, 1, 2], 0)).and(sized(4, [2, 1, 1], 1)));
    refuses(
        sized(3, [1; 3], 0),
        Rule::TooLarge,
        "box size in bytes 350208 is above this device's limit of 233472",
    );
    let text = "box size in bytes 350208 is above the 233472 B of shared memory";
    refuses(sized(5, [1, 1, 2], 0), Rule::TensorStridedBox, text);
    refuses(sized(3, [2, 1, 1], 0), Rule::TensorStridedBox, text);
}

#[test]
fn stores() {
    passes(good().check_store());
    let text = "row size 50 B is not a multiple of 16 B, so a store writes past each row's end; widen the view to 64 B a row";
    refuses(with(good(), |a| a.globalDim[0] = 25).check_store(), Rule::TensorStoreTail, text);
}

#[test]
fn sub_byte_types() {
    let limits =
        with(*H100, |limits| (limits.compute_capability_major, limits.shared_memory_bytes) = (10, 512));
    let typed = |code, change: fn(&mut TensorMapTiledArgs)| {
        with(with(good(), |a| (a.tensorDataType.0, a.globalDim[0], a.boxDim[0]) = (code, 256, 128)), change)
            .check(&limits)
    };
    let calls_for = |outcome, field, value: u32, wanted: u32| {
        refuses(
            outcome,
            Rule::TensorPacking,
            &format!("{field} is {value}, but the sub-byte data type calls for {wanted}"),
        );
    };
    passes(typed(13, |a| (a.globalDim[0], a.boxDim[0], a.swizzle.0, a.globalAddress.0) = (6, 256, 5, 16)));
    calls_for(typed(13, |a| a.globalDim[0] = 7), "dimension 0 modulo 2", 1, 0);
    for code in [14, 15] {
        passes(
            typed(code, |_| {}).and(typed(code, |a| a.swizzle.0 = 3)).and(typed(code, |a| a.swizzle.0 = 4)),
        );
        calls_for(typed(code, |a| a.globalDim[0] = 192), "dimension 0 modulo 128", 64, 0);
        calls_for(typed(code, |a| a.boxDim[0] = 64), "box size 0", 64, 128);
        calls_for(typed(code, |a| a.swizzle.0 = 5), "swizzle", 5, 3);
        assert_eq!(typed(code, |a| a.globalAddress.0 = 16).unwrap_err().rule, Rule::TensorAlignment);
        // In shared memory each value is padded to a byte.
        refuses(
            typed(code, |a| a.boxDim[1] = 3),
            Rule::TooLarge,
            "box size in bytes 768 is above this device's limit of 512",
        );
    }
    passes(typed(15, |a| a.swizzle.0 = 6).and(typed(14, |a| a.interleave.0 = 1)));
    calls_for(typed(14, |a| a.swizzle.0 = 6), "swizzle", 6, 3);
    calls_for(typed(15, |a| a.interleave.0 = 1), "interleave", 1, 0);
}
