//! Functions on the CPU that stand in for kernels.

use std::ffi::{CStr, CString};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::Answer;
use super::block::Block;
use crate::raw::{CUDA_ERROR_NOT_SUPPORTED, CUfunction};

/// A launch that a stream has reached. See [`define_kernel`].
#[derive(Debug)]
#[non_exhaustive]
pub struct KernelCall<'a> {
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// The threads of a block along x, y and z.
    pub block: [u32; 3],
    /// The dynamic shared memory of a block.
    pub shared_bytes: u32,
    /// The bytes of each argument.
    pub arguments: &'a [Vec<u8>],
    /// The allocations that it may touch, in order of address.
    pub memory: &'a [Range<usize>],
}

pub(super) struct Definition {
    name: CString,
    pub argument_bytes: Vec<usize>,
    run: Box<dyn Fn(&KernelCall) + Send + Sync>,
}

fn definitions() -> MutexGuard<'static, Vec<Arc<Definition>>> {
    static ALL: Mutex<Vec<Arc<Definition>>> = Mutex::new(Vec::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has `run` carry out each launch of the kernel with this `name`, whose arguments have these sizes.
///
/// From then on `cuModuleLoadDataEx` takes any image, `cuModuleGetFunction` finds the name in it, and `cuLaunchKernel` and
/// graphs queue its launches. A context that opens once the crate's own kernels are defined copies by the routes of a GPU.
///
/// # Safety
/// `run` touches only the memory that the kernel would. It makes no call to the back end.
pub unsafe fn define_kernel(
    name: &CStr,
    argument_bytes: &[usize],
    run: impl Fn(&KernelCall) + Send + Sync + 'static,
) {
    definitions().push(Arc::new(Definition {
        name: name.into(),
        argument_bytes: argument_bytes.into(),
        run: Box::new(run),
    }));
}

/// A kernel with no name, which only its handle leads to.
///
/// # Safety
/// `run` touches only the memory that the kernel would, and makes no call to the back end. This is called once.
pub(crate) unsafe fn define_own_kernel(argument_bytes: &[usize], run: fn(&KernelCall)) -> CUfunction {
    // SAFETY: `run` touches only the kernel's memory, and does not call the back end.
    unsafe { define_kernel(c"", argument_bytes, run) };
    Definition::handle_of(b"").unwrap_or_default()
}

pub(crate) fn has_kernels() -> bool {
    definitions().iter().any(|each| !each.name.is_empty())
}

impl Definition {
    pub fn handle_of(name: &[u8]) -> Option<CUfunction> {
        definitions().iter().rposition(|each| each.name.as_bytes() == name).map(|index| CUfunction(index + 1))
    }

    pub fn behind(function: CUfunction) -> Answer<Arc<Self>> {
        definitions().get(function.0.wrapping_sub(1)).cloned().ok_or(CUDA_ERROR_NOT_SUPPORTED)
    }
}

pub(super) struct Launch {
    pub kernel: Arc<Definition>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub arguments: Vec<Vec<u8>>,
    /// All that there was when it was queued, in order of address.
    pub blocks: Vec<Weak<Block>>,
}

impl Launch {
    pub fn run(&self) {
        let blocks =
            self.blocks.iter().filter_map(Weak::upgrade).filter(|block| block.is_usable.load(Relaxed));
        let memory = &Vec::from_iter(blocks.map(|block| block.address..block.end()));
        let Self { grid, block, shared_bytes, ref arguments, .. } = *self;
        (self.kernel.run)(&KernelCall { grid, block, shared_bytes, arguments, memory });
    }
}
