//! This one compiles, given a build of the crate that the others can be held against.

fn main() {
    let _ = cuda_params::Context::host;
}
