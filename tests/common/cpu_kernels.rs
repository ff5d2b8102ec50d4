//! Gives the host back end the copy kernels' own source, compiled for the CPU.

use std::process::Command;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cuda_params::host::{KernelCall, define_kernel};
use libloading::Library;

type Launcher = unsafe extern "C" fn(u32, u32, u32, u32, *const *const u8, *const [usize; 2], usize, u32);
type ArgumentBytes = unsafe extern "C" fn(u32, u32) -> usize;

/// Contexts that open after this have the kernels.
pub fn define() {
    static ONCE: Once = Once::new();
    static LAUNCHES: AtomicU32 = AtomicU32::new(1);
    ONCE.call_once(|| {
        let folder = tempfile::tempdir().unwrap();
        let library = folder.path().join("kernels.so");
        let mut compiler = Command::new("c++");
        compiler.args("-std=c++17 -O1 -shared -fPIC -w -fno-strict-aliasing -o".split(' ')).arg(&library);
        compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/kernels/tests/on_cpu.cpp"));
        assert!(compiler.status().expect("these tests need a C++ compiler").success());
        // SAFETY: these are its functions' types, and it is never unloaded. The back end runs one launch at a time.
        unsafe {
            let library = Box::leak(Box::new(Library::new(&library).unwrap()));
            let launch = *library.get::<Launcher>(c"launch").unwrap();
            let argument_bytes = *library.get::<ArgumentBytes>(c"argument_bytes").unwrap();
            for (kernel, name) in (0..).zip([c"copy_runs", c"copy_tiles", c"put_value", c"copy_units"]) {
                let sizes = Vec::from_iter(
                    (0..).map(|index| argument_bytes(kernel, index)).take_while(|&bytes| bytes > 0),
                );
                define_kernel(name, &sizes, move |call: &KernelCall| {
                    let arguments = Vec::from_iter(call.arguments.iter().map(Vec::as_ptr));
                    let memory = Vec::from_iter(call.memory.iter().map(|range| [range.start, range.end]));
                    let seed = LAUNCHES.fetch_add(1, Relaxed);
                    launch(
                        kernel,
                        call.grid[0],
                        call.block[0],
                        call.shared_bytes,
                        arguments.as_ptr(),
                        memory.as_ptr(),
                        memory.len(),
                        seed,
                    );
                });
            }
        }
    });
}
