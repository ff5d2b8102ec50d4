//! The types that the crate's examples and tests share with their kernels.
#![allow(dead_code, reason = "the types are only measured")]

#[path = "../../../tests/kernels/sampling.rs"]
mod sampling;
#[path = "../../../examples/common/tma.rs"]
mod tma;

use layout_tests::Header;

fn kernels(path: &str) -> Header {
    Header::new(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).arg("-arch=sm_90")
}

#[test]
fn the_request_of_the_tensor_map_examples() {
    kernels("examples/kernels/tma.cu").assert_type::<tma::Request>("Request");
}

#[test]
fn the_arguments_of_the_sampling_tests() {
    let kernels = kernels("tests/kernels/sampling.cu");
    kernels.assert_type::<sampling::Kind>("Kind");
    kernels.assert_type::<sampling::Point>("Point");
}
