//! Checks a kernel's parameters against the header that the kernel is compiled with.
//!
//! `cargo run -p layout-tests --example kernel_params`. In your own crate, make `main` a `#[test]`.

use cuda_params::raw::CUdeviceptr;

#[repr(C)]
pub struct Tile {
    pub x: i32,
    pub y: i32,
}

#[repr(C)]
pub struct BlurParams {
    pub source: CUdeviceptr,
    pub destination: CUdeviceptr,
    pub pitch: usize,
    pub origin: Tile,
    pub radius: u8,
    pub weights: [f32; 9],
}

fn main() {
    let header = layout_tests::Header::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/blur.h"));
    let report = header.check_type::<BlurParams>("BlurParams").unwrap_or_else(|error| panic!("{error}"));
    assert!(report.passes(true), "{report}");
    println!("BlurParams agrees with blur.h: {} bytes", size_of::<BlurParams>());
}
