//! Checks a kernel's parameters against the header that the kernel is compiled with.
//!
//! `cargo run -p layout-tests --example kernel_params`. In your own crate, make `main` a `#[test]`.

use cuda_params::{
    c_struct,
    raw::{CUdeviceptr, layout},
};

c_struct! {
    #[derive(Clone, Copy)]
    pub struct Tile {
        pub x: i32,
        pub y: i32,
    }
}

c_struct! {
    #[derive(Clone, Copy)]
    pub struct BlurParams {
        pub source: CUdeviceptr,
        pub destination: CUdeviceptr,
        pub pitch: usize,
        pub origin: Tile,
        pub radius: u8,
        pub weights: [f32; 9],
    }
}

fn main() {
    let header = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/blur.h");
    layout_tests::Header::new(header).assert_matches(&[layout::of::<BlurParams>()]);
    println!("BlurParams agrees with blur.h: {} bytes", size_of::<BlurParams>());
}
