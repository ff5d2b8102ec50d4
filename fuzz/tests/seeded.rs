//! The fuzzers' properties on seeded inputs and on the corpus, with no fuzzer.

use std::fs;
use std::path::Path;

use cuda_params_fuzz::{Property, Tally};

/// Names the input if its property panics.
struct Running<'a>(&'a [u8]);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the input was {:?}", self.0);
        }
    }
}

fn check(name: &str, property: Property, inputs: u64, length: usize) {
    let mut tally = Tally::default();
    let mut input = vec![0; length];
    for seed in 0..inputs {
        fastrand::Rng::with_seed(seed).fill(&mut input);
        tally.run(property, Running(&input).0);
    }
    println!("{name}: {tally}");
    assert!((25..=80).contains(&tally.percent_accepted()), "one verdict is rare: {tally}");

    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name)).unwrap() {
        tally.run(property, Running(&fs::read(file.unwrap().path()).unwrap()).0);
    }
}

macro_rules! targets {
    ($($name:ident: $inputs:literal inputs of $length:literal bytes,)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), cuda_params_fuzz::$name::property, $inputs, $length);
        }
    )*};
}

targets! {
    views: 10_000 inputs of 128 bytes,
    copies: 5_000 inputs of 96 bytes,
    objects: 3_000 inputs of 96 bytes,
    mirrors: 20_000 inputs of 256 bytes,
    sequences: 500 inputs of 1024 bytes,
    staging: 300 inputs of 512 bytes,
    strided: 2_000 inputs of 160 bytes,
    threads: 150 inputs of 512 bytes,
}
