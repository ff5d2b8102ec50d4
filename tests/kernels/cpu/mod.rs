//! Gives the host back end the copy kernels' own source, compiled for the CPU.
//!
//! A launch that touches memory outside the allocations, or misaligned, ends the process with the kernel's line.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, Once};

use cuda_params::host::{KernelCall, define_kernel};
use libloading::Library;

/// Names a folder whose kernels take the place of those in `src/kernels`, for mutants.py.
const SOURCE_VARIABLE: &str = "CUDA_PARAMS_TEST_KERNELS";

/// The start of its twin in library.cpp.
#[repr(C)]
struct Kernel {
    name: *const c_char,
    /// Zero after the last.
    argument_bytes: [usize; 3],
}

/// It has a twin in device.h.
#[repr(C)]
struct Launch {
    blocks: u32,
    threads: u32,
    shared_bytes: u32,
    seed: u32,
    arguments: *const *const u8,
    allocations: *const [usize; 2],
    allocation_count: usize,
    ends: *const [usize; 2],
    end_count: usize,
    label: *const c_char,
    note: unsafe extern "C" fn(*const c_char),
}

type FindKernel = unsafe extern "C" fn(usize) -> Option<&'static Kernel>;
type Launcher = unsafe extern "C" fn(*const Kernel, &Launch);

/// What is known of the work that this thread waits for.
#[derive(Default)]
struct Work {
    ends: Vec<[usize; 2]>,
    label: CString,
    seed: u32,
}

thread_local! {
    static WORK: RefCell<Work> = RefCell::default();
    static VARIANTS: RefCell<Vec<String>> = RefCell::default();
}

/// Contexts that open after this have the kernels.
pub fn define() {
    define_with(Path::new(env!("CARGO_MANIFEST_DIR")), "c++");
}

/// [`define`] from another package of the repository at `root`, or with another `compiler` and its options.
pub fn define_with(root: &Path, compiler: &str) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("kernels.so");
        compile(root, compiler, &file);
        // SAFETY: these are its functions' types, it is never unloaded, and a launch checks each access.
        unsafe {
            let library = ManuallyDrop::new(Library::new(&file).unwrap());
            let find = *library.get::<FindKernel>(c"kernel").unwrap();
            let launcher = *library.get::<Launcher>(c"launch").unwrap();
            for (number, kernel) in (0..).map_while(|number| find(number)).enumerate() {
                let sizes = Vec::from_iter(kernel.argument_bytes.into_iter().take_while(|&bytes| bytes > 0));
                let run = move |call: &KernelCall| launch(launcher, find(number).unwrap(), call);
                define_kernel(CStr::from_ptr(kernel.name), &sizes, run);
            }
        }
    });
}

fn compile(root: &Path, compiler: &str, output: &Path) {
    let source = std::env::var_os(SOURCE_VARIABLE).map_or(root.join("src/kernels"), PathBuf::from);
    let mut words = compiler.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args("-std=c++17 -O1 -shared -fPIC -w -fno-strict-aliasing".split(' '));
    // An index past the end of an array traps.
    command.args(["-fsanitize=bounds", "-fsanitize-undefined-trap-on-error"]);
    command.arg("-I").arg(source).arg("-o").arg(output).arg(root.join("tests/kernels/cpu/library.cpp"));
    let status = command.status().unwrap_or_else(|error| panic!("the kernels need `{compiler}`: {error}"));
    assert!(status.success(), "the kernels do not compile");
}

fn pairs(ranges: &[Range<usize>]) -> Vec<[usize; 2]> {
    ranges.iter().map(|range| [range.start, range.end]).collect()
}

/// # Safety
/// The `launcher` is the library's, and the `call` is of this `kernel`.
unsafe fn launch(launcher: Launcher, kernel: &Kernel, call: &KernelCall) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

    unsafe extern "C" fn note(variant: *const c_char) {
        // SAFETY: the library passes a C string.
        let variant = unsafe { CStr::from_ptr(variant) };
        VARIANTS.with_borrow_mut(|variants| variants.push(variant.to_string_lossy().into()));
    }

    let arguments = Vec::from_iter(call.arguments.iter().map(Vec::as_ptr));
    let allocations = pairs(call.memory);
    WORK.with_borrow_mut(|work| {
        work.seed = work.seed.wrapping_add(1);
        let launch = Launch {
            blocks: call.grid[0],
            threads: call.block[0],
            shared_bytes: call.shared_bytes,
            seed: work.seed,
            arguments: arguments.as_ptr(),
            allocations: allocations.as_ptr(),
            allocation_count: allocations.len(),
            ends: work.ends.as_ptr(),
            end_count: work.ends.len(),
            label: work.label.as_ptr(),
            note,
        };
        let _turn = ONE_AT_A_TIME.lock().unwrap();
        // SAFETY: the lists outlive the call, and no other launch is running.
        unsafe { launcher(kernel, &launch) };
    });
}

/// Runs `work`, which waits for its launches. In an allocation that holds one of the `ends` or a table, those may touch
/// no other byte. The `seed` orders their threads, and a fault is told with the `label`.
///
/// Beside the result, it gives the variants of the kernels that each launch took.
pub fn confined<R>(
    ends: &[Range<usize>],
    seed: u32,
    label: &str,
    work: impl FnOnce() -> R,
) -> (R, Vec<String>) {
    WORK.set(Work { ends: pairs(ends), label: CString::new(label).unwrap(), seed });
    let result = work();
    WORK.take();
    (result, VARIANTS.take())
}
