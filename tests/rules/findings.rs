//! All the findings of a block, and messages that point at the mistake behind a number.

use cuda_params::raw::*;
use cuda_params::{Check, Rule, Severity};

use crate::{F32, H100, LAYERED, PLAIN, descriptor, passes, refuses, with};

fn rules_of(block: &impl Check) -> Vec<Rule> {
    let mut rules = Vec::new();
    block.findings(H100, &mut |finding| rules.push(finding.rule));
    rules
}

fn copy() -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcDevice: CUdeviceptr(1 << 20),
        srcPitch: 64,
        srcHeight: 4,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstDevice: CUdeviceptr(1 << 30),
        dstPitch: 64,
        dstHeight: 4,
        WidthInBytes: 64,
        Height: 4,
        Depth: 2,
        ..Default::default()
    }
}

#[test]
fn each_fault_of_a_block_is_found_and_check_gives_the_first() {
    assert_eq!(rules_of(&copy()), []);
    let twice_wrong = CUDA_MEMCPY3D { srcPitch: 32, dstHeight: 3, ..copy() };
    assert_eq!(rules_of(&twice_wrong), [Rule::PitchBelowRow, Rule::SliceHeightBelowRows]);
    assert_eq!(twice_wrong.check(H100).unwrap_err().rule, Rule::PitchBelowRow);
    let array = descriptor([1 << 20, 1 << 20, 0], (CU_AD_FORMAT_FLOAT, 3), PLAIN);
    assert_eq!(rules_of(&array), [Rule::ChannelCount, Rule::TooLarge, Rule::TooLarge]);
}

#[test]
fn a_zero_that_is_seldom_meant_passes_with_a_warning() {
    for (block, rule) in [
        (CUDA_MEMCPY3D { srcPitch: 0, ..copy() }, Rule::ImpliedPitch),
        (CUDA_MEMCPY3D { dstHeight: 0, ..copy() }, Rule::ImpliedSliceHeight),
        (CUDA_MEMCPY3D { WidthInBytes: 0, ..copy() }, Rule::EmptyCopy),
    ] {
        passes(block.check(H100));
        assert_eq!((rules_of(&block), rule.severity()), (vec![rule], Severity::Warning));
    }
    let one_row =
        with(copy(), |copy| (copy.Height, copy.Depth, copy.srcPitch, copy.srcHeight) = (1, 1, 0, 0));
    assert_eq!(rules_of(&one_row), []);
}

#[test]
fn a_size_above_a_limit_says_what_it_counts() {
    let text = "Depth 1 makes the array 3D, where 0 gives 2D, and its height is 40000, above this device's limit of 16384";
    refuses(descriptor([8, 40000, 1], F32, PLAIN).check(H100), Rule::TooLarge, text);
    passes(descriptor([8, 40000, 0], F32, PLAIN).check(H100));
    let text = "the number of layers is 2049, above this device's limit of 2048";
    refuses(descriptor([8, 8, 2049], F32, LAYERED).check(H100), Rule::TooLarge, text);
}

#[test]
fn a_negative_pitch_is_named() {
    let refusal = CUDA_MEMCPY3D { srcPitch: (-64_isize).cast_unsigned(), ..copy() }.check(H100).unwrap_err();
    assert!(refusal.to_string().contains("pitch is negative"), "{refusal}");
}

#[test]
fn the_rules_after_a_zero_or_huge_tensor_number_still_apply() {
    for (number, rule) in [(0, Rule::ZeroSize), (u32::MAX, Rule::TensorRange)] {
        for interleave in [CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_INTERLEAVE_16B] {
            let map = TensorMapTiledArgs {
                tensorRank: 3,
                globalDim: [16; 5],
                globalStrides: [256; 4],
                interleave,
                ..Default::default()
            };
            for (side, step) in [(number, 1), (16, number), (number, number)] {
                let rules =
                    rules_of(&TensorMapTiledArgs { boxDim: [side; 5], elementStrides: [step; 5], ..map });
                assert!(rules.starts_with(&[Rule::UncheckedNull, rule]), "{rules:?}");
            }
        }
    }
}
