//! The copy kernels' own source, run on the CPU with the launches that are planned for it.
//!
//! The `.cu` and `.ptx` files beside this one are kernels that other tests load on a GPU.
#![cfg(target_os = "linux")]

mod case;
mod check;
mod cpu;

use std::collections::BTreeMap;

use arbitrary::Unstructured;
use case::{Case, End, Member, Memory};

const CASES: u64 = 2000;

/// Every way that a launch can take through a kernel, as cpu/library.cpp names them.
fn all_variants() -> Vec<String> {
    let pieces = ["1 B", "2 B", "4 B", "8 B", "16 B"];
    let lists = ["gather by 32 bits", "gather by 64 bits", "scatter by 32 bits", "scatter by 64 bits"];
    let kernels: [(&str, &[&[&str]]); 4] = [
        ("copy_units", &[&pieces, &lists]),
        ("copy_runs", &[&pieces, &lists, &["realigned"]]),
        (
            "copy_runs with a table",
            &[&pieces, &lists, &["realigned", "chains", "shared copies", "unlike copies"]],
        ),
        (
            "copy_tiles",
            &[
                &["1 B single", "2 B single", "4 B single", "8 B single", "16 B single"],
                &["1 B joined", "2 B joined", "4 B joined", "8 B joined"],
                &["1 B ragged", "2 B ragged", "several to a block"],
            ],
        ),
    ];
    let named = |(kernel, groups): (&'static str, &[&[&'static str]])| {
        groups.concat().into_iter().map(move |variant| format!("{kernel}: {variant}"))
    };
    kernels.into_iter().flat_map(named).chain(["put_value".into()]).collect()
}

fn check(case: &Case) -> Vec<String> {
    cpu::define();
    check::check(case).unwrap()
}

#[test]
fn every_variant_moves_the_right_bytes_and_touches_no_others() {
    let mut launches = BTreeMap::from_iter(all_variants().into_iter().map(|variant| (variant, 0)));
    let mut input = [0; 256];
    for seed in 0..CASES {
        fastrand::Rng::with_seed(seed).fill(&mut input);
        for variant in check(&Case::draw(&mut Unstructured::new(&input)).unwrap()) {
            *launches.get_mut(&variant).unwrap_or_else(|| panic!("{variant} is not listed")) += 1;
        }
    }
    launches.iter().for_each(|(variant, count)| println!("{count:6} {variant}"));
    launches.retain(|_, count| *count < 3);
    assert!(launches.is_empty(), "these are too rare: {launches:?}");
}

fn tensor(memory: Memory, first: usize, shape: &[usize], strides: &[usize]) -> End {
    let reach: usize = shape.iter().zip(strides).map(|(length, stride)| (length - 1) * stride).sum();
    let strides = strides.iter().map(|stride| stride.cast_signed()).collect();
    End { memory, span: first..first + reach + 1, first, shape: shape.into(), strides, list: None }
}

fn check_by_kernel(member: Member, is_queued: bool, kernel: &str) {
    let variants =
        check(&Case { members: vec![member], is_queued, forces_kernel: true, is_cramped: false, seed: 0 });
    assert!(variants.iter().any(|variant| variant.starts_with(kernel)), "{variants:?}");
}

/// How a tile's rows lie in shared memory depends on where they start within a word.
#[test]
fn transposes_have_pitches_of_every_alignment() {
    for element in [1, 2, 4, 8, 16] {
        for gap in (0..16).step_by(element) {
            for ([rows, columns], first) in [([128, 128], 0), ([67, 131], element), ([1100, 9], 16 - element)]
            {
                let shape = [rows, columns, element];
                let src = tensor(Memory::Device, first, &shape, &[columns * element + gap, element, 1]);
                let dst = tensor(Memory::Device, gap, &shape, &[element, rows * element + first, 1]);
                check_by_kernel(Member { ends: [src, dst], slices: 1 }, false, "copy_tiles");
            }
        }
    }
}

/// They have fewer blocks than short ones, and those have fewer threads.
#[test]
fn long_copies_cross_the_bus() {
    for memories in [[Memory::Device, Memory::Pinned], [Memory::Pinned, Memory::Device]] {
        for (is_queued, slices, pitch) in
            [(true, 1, 20_496), (false, 1, 20_481), (true, 70, 20_496), (true, 3, 20_481)]
        {
            let [src, dst] = [(0, pitch), (1, 20_480)]
                .map(|(side, pitch)| tensor(memories[side], 0, &[210, 20_480], &[pitch, 1]));
            check_by_kernel(Member { ends: [src, dst], slices }, is_queued, "copy_runs");
        }
    }
}

#[test]
fn the_fuzzers_corpus_passes() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/corpus/kernels")).unwrap() {
        let input = std::fs::read(file.unwrap().path()).unwrap();
        check(&Case::draw(&mut Unstructured::new(&input)).unwrap());
    }
}
