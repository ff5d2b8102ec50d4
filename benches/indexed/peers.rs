//! The contenders of peers.cu.

use std::process::Command;

use cuda_params::raw::{CUdeviceptr, CUgraphExec, CUstream};
use libloading::Library;

use crate::common::Outcome;

type Address = CUdeviceptr;

pub struct Peers {
    pub blocks: unsafe extern "C" fn(CUstream, Address, u32, Address, Address, usize, usize) -> i32,
    pub cub_blocks: unsafe extern "C" fn(CUstream, Address, Address, Address, Address, usize, usize) -> i32,
    pub halo_graph: unsafe extern "C" fn(CUstream, Address, u32, u32) -> CUgraphExec,
}

impl Peers {
    /// Loads a `library` that was made from peers.cu, or has nvcc make one.
    pub fn load(library: Option<&str>) -> Outcome<Self> {
        let folder = tempfile::tempdir()?;
        let source = folder.path().join("peers.cu");
        let built = folder.path().join("peers.so");
        if library.is_none() {
            std::fs::write(&source, include_str!("peers.cu"))?;
            let mut nvcc = Command::new("nvcc");
            nvcc.args("-O3 -std=c++17 -arch=native -shared -Xcompiler -fPIC -o".split(' '))
                .args([&built, &source]);
            if !nvcc.status().map_err(|error| format!("cannot run nvcc: {error}"))?.success() {
                return Err("nvcc could not build the peers".into());
            }
        }
        // SAFETY: these are its functions' types, and it is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(library.map_or(built, Into::into))?));
            Ok(Self {
                blocks: *library.get(c"blocks")?,
                cub_blocks: *library.get(c"cub_blocks")?,
                halo_graph: *library.get(c"halo_graph")?,
            })
        }
    }
}

pub fn succeeded(code: i32) -> Outcome {
    if code == 0 { Ok(()) } else { Err(format!("a peer failed with the CUDA runtime's error {code}").into()) }
}
