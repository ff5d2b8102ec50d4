//! Tiled and im2col tensor maps.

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
            (a.globalDim, a.globalStrides, a.boxDim, a.elementStrides) =
                ([1; 5], [0; 4], [8, 1, 8, 8, 8], [1; 5]);
        })
    };
    passes(rank(1, 0).and(rank(5, 0)).and(rank(3, 1)));
    for (count, interleave) in [(0, 0), (6, 0), (2, 1)] {
        refuses(rank(count, interleave), Rule::TensorRank, &format!("rank is {count}"));
    }
    passes(changed(|a| {
        (a.globalAddress.0, a.globalDim[2], a.globalStrides[1]) = ((1 << 57) - 16, 1 << 31, (1 << 40) - 16)
    }));
    refuses(changed(|a| a.globalAddress.0 = 0), Rule::UncheckedNull, "address is null");
    let text = "address is 144115188075855872, above 144115188075855871";
    refuses(changed(|a| a.globalAddress.0 = 1 << 57), Rule::TensorRange, text);
    let text = "address 0x8 is not a multiple of 16 B, as tensor maps require";
    refuses(changed(|a| a.globalAddress.0 = 8), Rule::TensorAlignment, text);
    refuses(changed(|a| a.globalDim[2] = 0), Rule::ZeroSize, "dimension 2 is 0");
    refuses(
        changed(|a| a.globalDim[0] = (1 << 31) + 1),
        Rule::TensorDimension,
        "dimension 0 is 2147483649, above the 2147483648 that kernels can take",
    );
    let text = "stride of axis 2 is 1099511627776 B, above 1099511627775 B";
    refuses(changed(|a| a.globalStrides[1] = 1 << 40), Rule::TensorRange, text);
    let text = "stride of axis 1 is 1022 B, not a multiple of 16 B, as tensor maps require; pad to 1024 B";
    refuses(changed(|a| a.globalStrides[0] = 1022), Rule::TensorStride, text);
    let interleaved =
        |interleave| changed(|a| (a.interleave.0, a.globalStrides[0], a.boxDim[1]) = (interleave, 48, 1));
    passes(interleaved(1));
    refuses(
        interleaved(2),
        Rule::TensorStride,
        "stride of axis 1 is 48 B, not a multiple of 32 B, as tensor maps require",
    );
}

#[test]
fn the_box() {
    passes(changed(|a| (a.boxDim[2], a.elementStrides[1]) = (256, 8)));
    let text = "the element stride of axis 0 is 2, but the hardware ignores it and acts as if it were 1";
    refuses(changed(|a| a.elementStrides[0] = 2), Rule::TensorIgnored, text);
    refuses(changed(|a| a.boxDim[2] = 0), Rule::ZeroSize, "box size 2 is 0");
    refuses(changed(|a| a.boxDim[1] = 257), Rule::TensorRange, "box size 1 is 257, above 256");
    refuses(changed(|a| a.elementStrides[0] = 0), Rule::ZeroSize, "element stride is 0");
    refuses(changed(|a| a.elementStrides[2] = 9), Rule::TensorRange, "element stride is 9, above 8");
    let text = "box size 0 times the element's size, 8 B is not a multiple of 16 B";
    refuses(changed(|a| (a.boxDim[0], a.interleave.0) = (4, 1)), Rule::TensorBoxRow, text);
    for (swizzle, span) in [(1, 32), (2, 64), (3, 128)] {
        let row = |bytes: u32, interleave| {
            changed(|a| {
                (a.swizzle.0, a.boxDim, a.interleave.0) = (swizzle, [bytes / 2, 1, 1, 0, 0], interleave)
            })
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
    let sized = |last, strides: [u32; 3]| {
        changed(|a| {
            a.boxDim = [256, 227, last, 0, 0];
            a.elementStrides[..3].copy_from_slice(&strides);
        })
    };
    passes(sized(2, [1; 3]).and(sized(4, [1, 1, 2])));
    refuses(
        sized(3, [1; 3]),
        Rule::TooLarge,
        "box size in bytes is 348672 B, above this device's limit of 233472 B",
    );
    let text = "box size in bytes is 348672 B, above the 232448 B of shared memory that a block can have";
    let whole_multiprocessor = changed(|a| a.boxDim = [256, 228, 2, 0, 0]);
    refuses(whole_multiprocessor, Rule::TensorStridedBox, &text.replace("348672", "233472"));
    refuses(sized(5, [1, 1, 2]), Rule::TensorStridedBox, text);
    let swizzled = |last| changed(|a| (a.boxDim, a.swizzle.0) = ([8, 227, last, 0, 0], 3));
    passes(swizzled(8));
    refuses(swizzled(12), Rule::TensorStridedBox, text);
}

#[test]
fn stores() {
    passes(good().check_store());
    let text = "row size 50 B is not a multiple of 16 B, so a store writes past each row's end; widen the view to 64 B a row";
    refuses(with(good(), |a| a.globalDim[0] = 25).check_store(), Rule::TensorStoreTail, text);
}

#[test]
fn sub_byte_types() {
    let limits = with(*H100, |limits| {
        (limits.compute_capability_major, limits.shared_memory_bytes, limits.block_shared_bytes) =
            (10, 512, 512)
    });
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
            typed(code, |a| a.boxDim[1..3].copy_from_slice(&[5, 1])),
            Rule::TensorStridedBox,
            "box size in bytes is 640 B, above the 512 B of shared memory that a block can have",
        );
    }
    passes(typed(15, |a| a.swizzle.0 = 6));
    calls_for(typed(14, |a| a.swizzle.0 = 6), "swizzle", 6, 3);
    let interleaved = |code| {
        with(good(), |a| {
            (a.tensorDataType.0, a.globalDim[0], a.boxDim, a.interleave.0) = (code, 256, [128, 1, 1, 0, 0], 1)
        })
    };
    passes(interleaved(14).check(&Limits::ANY_DEVICE));
    calls_for(interleaved(15).check(&Limits::ANY_DEVICE), "interleave", 1, 0);
}

/// Images of 6 pixels along each spatial axis, with 16 halves each.
fn im2col(rank: u32, change: impl FnOnce(&mut TensorMapIm2colArgs)) -> TensorMapIm2colArgs {
    let args = TensorMapIm2colArgs {
        tensorDataType: CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        tensorRank: rank,
        globalAddress: CUdeviceptr(0x1000),
        globalDim: [16, 6, 6, 6, 6],
        globalStrides: [32, 192, 1152, 6912],
        channelsPerPixel: 16,
        pixelsPerColumn: 8,
        elementStrides: [1; 5],
        ..Default::default()
    };
    with(args, change)
}

#[test]
fn im2col_ranks_and_boxes() {
    refuses(im2col(2, |_| {}).check(H100), Rule::Im2colRank, "rank is 2");
    refuses(im2col(6, |_| {}).check(H100), Rule::Im2colRank, "rank is 6");
    let sized = |channels, pixels| {
        im2col(4, |a| (a.channelsPerPixel, a.pixelsPerColumn) = (channels, pixels)).check(H100)
    };
    passes(sized(8, 1024).and(sized(256, 454)));
    refuses(sized(0, 1), Rule::ZeroSize, "channel count is 0");
    refuses(sized(264, 1), Rule::TensorRange, "channel count is 264, above 256");
    refuses(sized(8, 1025), Rule::TensorRange, "pixel count is 1025, above 1024");
    refuses(sized(4, 1), Rule::TensorBoxRow, "box row 8 B is not a multiple of 16 B");
    refuses(
        sized(256, 457),
        Rule::TooLarge,
        "box size in bytes is 233984 B, above this device's limit of 233472 B",
    );
}

#[test]
fn im2col_corners() {
    for (rank, axis, limit) in [(3, "W", 32768), (4, "H", 128), (5, "D", 16)] {
        let last = rank as usize - 3;
        let corners = |lower, upper| {
            im2col(rank, |a| (a.pixelBoxLowerCorner[last], a.pixelBoxUpperCorner[last]) = (lower, upper))
                .check(H100)
        };
        passes(corners(-limit, -limit).and(corners(limit - 1, limit - 1)).and(corners(2, -3)));
        for (name, value, verdict) in
            [("lower", -limit - 1, corners(-limit - 1, 0)), ("upper", limit, corners(0, limit))]
        {
            let text = format!(
                "the {name} corner of {axis} is {value}, but at this rank it must be at least -{limit} and below {limit}"
            );
            refuses(verdict, Rule::Im2colCorner, &text);
        }
        refuses(corners(3, -3), Rule::Im2colEmpty, &format!("the filter does not fit along {axis}"));
    }
    let longest =
        |upper| im2col(3, |a| (a.globalDim[1], a.pixelBoxUpperCorner[0]) = (1 << 31, upper)).check(H100);
    passes(longest(-1));
    refuses(
        longest(0),
        Rule::TensorRange,
        "a spatial size plus its upper corner is 2147483648, above 2147483647",
    );
}

#[test]
fn wide_im2col() {
    let blackwell = with(*H100, |limits| limits.compute_capability_major = 10);
    let wide = |mode, swizzle, interleave| {
        let args = im2col(4, |a| {
            (a.swizzle.0, a.interleave.0, a.pixelBoxLowerCorner) = (swizzle, interleave, [0, 999, 0])
        });
        TensorMapIm2colWideArgs { args, mode: CUtensorMapIm2ColWideMode(mode), ..Default::default() }
    };
    passes([2, 3, 4].into_iter().try_for_each(|swizzle| wide(1, swizzle, 0).check(&blackwell)));
    refuses(wide(2, 3, 0).check(&blackwell), Rule::UnknownValue, "mode 2 is not a known value");
    for (verdict, what) in [
        (wide(0, 1, 0).check(&blackwell), "swizzle 1"),
        (wide(0, 3, 2).check(&blackwell), "interleave 2"),
        (wide(0, 3, 0).check(H100), "compute capability 9"),
    ] {
        refuses(verdict, Rule::Im2colWide, &format!("{what} does not go with a wide im2col map"));
    }
}
